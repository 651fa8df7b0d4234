// One call with its tensors and a stream of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "test/support/trial.hpp"

namespace ops::test {

class OwnStream {
  public:
    OwnStream() { throw_on_error(create_stream(&handle)); }
    OwnStream(OwnStream&&) = delete;
    ~OwnStream() { static_cast<void>(destroy_stream(handle)); }

    Stream handle{};
};

/// Where a run finds its workspace.
enum class Scratch { given, allocated };

/// `enqueue` and `compare` use only the job's stream. The other members allocate, free or use the
/// default stream: they would wait for every other stream, and break a capture.
class Job {
  public:
    explicit Job(const Case& call, std::uint32_t seed = 1);

    Stream stream() const { return stream_.handle; }

    /// Those that take the call.
    const std::vector<const BaseOperator*>& instances() const { return instances_; }

    /// The names of those that would take it if it allowed nondeterministic results.
    const std::vector<std::string>& left_out() const { return left_out_; }

    /// Gives the inputs other values, the ids too.
    void draw(std::uint32_t seed) const { subject_.draw(buffers_.slots, seed); }

    /// Puts the call on the stream. If it takes a plan, that is made first and counts as a result.
    void enqueue(const BaseOperator& instance, Scratch scratch) const;

    /// Expects the results to be the reference's, in the lines of about so many elements.
    void expect_right(std::int64_t elements = INT64_MAX) const;

    /// Fills the results and the workspace with NaN.
    void poison() const;

    /// Makes the results the ones to compare with, and then calls `poison`.
    void keep() const;

    /// Puts on the stream a comparison of the results with those kept, which also poisons them.
    void compare() const;

    /// Whether all the comparisons since `keep` found equal bits.
    bool bits_were_equal() const { return differs_.to_host()[0] == 0; }

  private:
    struct Result {
        OutputTensor tensor;
        DeviceBuffer<std::byte> kept;
    };

    Case call_;
    profiler::Subject subject_;
    profiler::Buffers buffers_;
    std::vector<Result> results_;
    std::vector<const BaseOperator*> instances_;
    std::vector<std::string> left_out_;
    profiler::DeviceTensor workspace_{OPS_I8, {0}, {1}};
    DeviceBuffer<int> differs_{1};
    OwnStream stream_;
};

/// The scaled problems of a variant's reference.
std::vector<Case> scaled_cases(const Variant& variant, std::int64_t scale);

/// Makes a job of each call, all of one variant, and has `test` try each instance that takes it.
/// Expects that this leaves none out, but for atomic ones if the calls do not allow them.
void for_each_instance(const std::vector<Case>& calls,
                       const std::function<void(const Job&, const BaseOperator&)>& test);

}  // namespace ops::test
