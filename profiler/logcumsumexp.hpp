#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ops/scan/problem.hpp"
#include "profiler/workload.hpp"

namespace ops::profiler {

/// A logcumsumexp to profile. Empty strides mean dense and row-major.
struct ScanCase {
    std::vector<std::int64_t> shape;
    ScanOptions options{.dim = -1};
    std::vector<std::int64_t> input_strides{};
    std::vector<std::int64_t> output_strides{};
    int misalign = 0;  // elements by which every tensor is off alignment
    ops_dtype dtype = OPS_F32;
    bool backward = false;
};

/// The arguments with which the profiler runs a case.
std::string command_line(const ScanCase& scan);

std::vector<std::unique_ptr<BaseOperator>> logcumsumexp_instances(ops_dtype dtype, bool backward);

/// Checks the case, then allocates and fills its tensors.
std::unique_ptr<Workload> logcumsumexp_workload(const ScanCase& scan);

}  // namespace ops::profiler
