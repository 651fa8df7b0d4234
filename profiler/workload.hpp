// Measures the instances of any operation.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ops/core/device_operation.hpp"

namespace ops::profiler {

/// One problem of one operation, with its data on the device.
class Workload {
  public:
    virtual ~Workload() = default;

    /// Fills the outputs of the first argument with NaN, or with what a call should find there.
    virtual void reset() const = 0;

    /// The largest error in those outputs. Only about `elements` of them need to be looked at.
    virtual double error(std::int64_t elements) const = 0;

    std::string title;
    double bytes = 0;  // each input read once and each output written once
    double error_bound = 0;
    bool reads_output = false;  // so each run builds on the last
    std::vector<std::unique_ptr<BaseOperator>> instances;
    std::vector<std::unique_ptr<BaseArgument>> arguments;  // one for each set of buffers
};

struct MeasureOptions {
    std::string instance{};              // if not empty, the only one to run
    bool default_only = false;           // run just the default pick
    std::int64_t verified_elements = 0;  // 0 to skip verification
    bool compares_with_copy = true;      // which takes 2 GiB more memory
};

struct Measurement {
    std::string instance;
    bool is_default = false;
    double seconds = 0;
    double bytes_per_second = 0;
    std::size_t workspace_bytes = 0;
    std::optional<double> share_of_copy{};
    std::optional<double> error{};
    bool wrong = false;
};

/// Times the chosen instances that take the problem, and returns them fastest first.
std::vector<Measurement> measure(const Workload& workload, const MeasureOptions& options);

}  // namespace ops::profiler
