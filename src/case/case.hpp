#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ops/diagonal/shapes.hpp"
#include "ops/reduce/problem.hpp"
#include "ops/scan/problem.hpp"
#include "src/case/functions.hpp"
#include "src/case/loss_case.hpp"
#include "src/case/segment_case.hpp"

namespace ops::profiler {

/// One call of one function: what a command line says. Empty strides mean dense and row-major.
struct Case {
    std::string name;  // of the function
    std::vector<std::int64_t> shape{};
    ScanOptions scan{.dim = -1};
    ReduceOptions reduce{};
    std::vector<std::int64_t> input_strides{};
    std::vector<std::int64_t> output_strides{};
    int misalign = 0;  // elements by which every tensor is off alignment
    ops_dtype dtype = OPS_F32;
    std::optional<ops_dtype> output_dtype{};  // of the values, if not `dtype`
    bool allow_nondeterministic = false;
    SegmentCase segment{};
    LossCase loss{};
    DiagonalOptions diagonal{};
    bool carries = false;  // a scan takes a state and leaves one

    // What the members above cannot say, by the names of the tensors.
    std::set<std::string, std::less<>> without{};  // the states that `carries` leaves out
    std::map<std::string, std::vector<std::int64_t>, std::less<>> strides_of{};
    std::map<std::string, ops_dtype, std::less<>> dtype_of{};

    const Function& function() const;

    /// The dims that a line runs through.
    detail::DimSet steps() const;

    /// How many steps those make.
    std::int64_t line_length() const;

    /// The lengths of the other dims, which count the lines.
    Dims lines_shape() const;

    /// The shape of each output. A reduction's leaves the reduced dims out.
    Dims output_shape() const;

    /// The shape of the first input. That is `shape`, unless the first input is dy.
    Dims input_shape() const;

    /// The shape of the output of the forward pass.
    Dims result_shape() const;

    Dims weight_shape() const;

    DiagonalFunction diagonal_function() const;
    detail::DiagonalShapes diagonal_shapes() const;
    bool builds_matrices() const;

    Dims id_shape() const;
    std::int64_t id_count() const;
    std::int64_t segments() const;
    std::int64_t sources() const;
};

/// The text of no call comes to half of this.
inline constexpr std::size_t max_command_bytes = 4096;

/// The arguments with which the profiler runs a case.
std::string command_line(const Case& which);

}  // namespace ops::profiler
