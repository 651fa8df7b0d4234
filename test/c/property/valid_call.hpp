// A random valid call of the C API, with its tensors in guarded device memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "profiler/operands.hpp"
#include "test/c/property/request.hpp"
#include "test/support/generator.hpp"

namespace ops::test {

class ValidCall {
  public:
    ValidCall(const Operation& operation, Generator& random);

    const profiler::Case& problem() const { return problem_; }
    const Request& request() const { return request_; }
    ops_handle handle() const { return handle_.get(); }

    /// Whether the call makes a plan.
    bool plans() const { return user_.has_value(); }

    /// Expects that only outputs have changed, and that they hold the reference's results.
    void expect_done() const;

    /// Expects that no tensor has changed, nor anything around one.
    void expect_nothing_written() const;

  private:
    void add_tensor(const profiler::Slot& slot, Generator& random);
    Values draw_names(const profiler::Slot& slot, Generator& random) const;
    void set_options(Generator& random);
    void prepare_plan(bool is_the_call);
    void pick_instance(const Operation& operation, Generator& random);
    void expect_unchanged(bool outputs_too) const;

    profiler::Case problem_;
    std::vector<GuardedTensor> tensors_;
    std::vector<Values> before_;
    std::vector<bool> is_written_;
    std::optional<GuardedTensor> prior_;   // what a reduction with a beta finds in its output
    std::optional<std::int64_t> dropped_;  // what the last tensor should count
    Request request_;
    std::optional<Request> user_;  // of the plan that `request_` makes
    std::unique_ptr<ops_context, void (*)(ops_handle)> handle_{nullptr, ops_destroy};
};

}  // namespace ops::test
