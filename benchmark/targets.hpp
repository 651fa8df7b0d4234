// Speed targets: groups of cases, and the figures that each group is held to.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "src/case/flags.hpp"

namespace ops::benchmark {

/// What the cases of a target are measured in.
enum class Figure {
    share_of_copy,
    share_of_fill,   // of the speed of writing zeros
    share_of_plain,  // speed per byte, over that of the case's plain form
    microseconds,
};

constexpr const char* name_of(Figure figure) {
    return std::array{"copy", "fill", "plain", "time"}.at(static_cast<std::size_t>(figure));
}

/// A bound for each size of dtype; 0 for none. Times are upper bounds.
struct Bounds {
    double f32 = 0;
    double sixteen_bit = 0;
    double f64 = 0;

    double of(ops_dtype dtype) const {
        return dtype == OPS_F32 ? f32 : dtype == OPS_F64 ? f64 : sixteen_bit;
    }
};

/// The profiler's flags.
struct Case {
    std::string call;
    std::string plain{};  // only for `share_of_plain`
};

struct Target {
    std::string group;  // chosen with --group
    std::string name;
    std::string function;
    Figure figure;
    Bounds mean;  // geometric
    Bounds worst;
    std::vector<Case> cases;

    /// Only a target with a bound for f64 runs in it.
    bool runs_in(ops_dtype dtype) const { return dtype != OPS_F64 || mean.f64 != 0; }
};

/// Those of the references, and then the sweeps and comparisons below, as far as this build has
/// their operations.
std::vector<Target> built_targets();

profiler::Case case_of(const Target& target, const std::string& flags, ops_dtype dtype = OPS_F32);

/// The flag of a shape.
std::string shaped(const Dims& lengths);

std::vector<Target> logcumsumexp_targets();
std::vector<Target> scan_offsets_targets();
std::vector<Target> rowwise_targets();
std::vector<Target> segment_targets();
std::vector<Target> pattern_targets();
std::vector<Target> loss_targets();
std::vector<Target> diagonal_targets();
std::vector<Target> f64_targets();

}  // namespace ops::benchmark
