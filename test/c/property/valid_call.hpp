// A random valid call of the C API, with its tensors in guarded device memory.
#pragma once

#include <memory>
#include <vector>

#include "test/c/property/request.hpp"
#include "test/support/trial.hpp"

namespace ops::test {

class ValidCall {
  public:
    ValidCall(const table::Operation& operation, Generator& random);

    const Case& problem() const { return trial_.call; }
    const Request& request() const { return request_; }
    ops_handle handle() const { return handle_.get(); }

    /// Expects that only outputs have changed, and that they hold the reference's results.
    void expect_done() const;

    /// Expects that no tensor has changed, nor anything around one.
    void expect_nothing_written() const { expect_unchanged(true); }

  private:
    void set_options(Generator& random);
    void pick_instance(Generator& random);
    void expect_unchanged(bool outputs_too) const;

    Trial trial_;
    Tensors tensors_;
    std::vector<GuardedTensor::Image> before_;
    Request request_;
    std::unique_ptr<ops_context, void (*)(ops_handle)> handle_{nullptr, ops_destroy};
};

}  // namespace ops::test
