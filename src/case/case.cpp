#include "src/case/case.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <ranges>
#include <stdexcept>

namespace ops::profiler {
namespace {

/// The shape with a row for each segment.
Dims segmented_shape(const Case& which) {
    Dims shape{which.segments()};
    for (const std::int64_t length : which.shape | std::views::drop(which.segment.id_rank)) {
        shape.push_back(length);
    }
    return shape;
}

}  // namespace

const Function& Case::function() const {
    const auto* found = std::ranges::find(functions, name, &Function::name);
    if (found == std::end(functions)) throw std::invalid_argument("no function is called " + name);
    return *found;
}

// A dim that is out of range is passed over: the library reports it.
detail::DimSet Case::steps() const {
    const Dims dims = function().family == Family::scan ? Dims{scan.dim} : reduce.dims;
    detail::DimSet set;
    for (std::size_t dim = 0; dim < std::min(shape.size(), set.size()); ++dim) {
        const auto from_start = static_cast<std::int64_t>(dim);
        set[dim] = dims.size() == 0 || std::ranges::count(dims, from_start) > 0 ||
                   std::ranges::count(dims, from_start - std::ssize(shape)) > 0;
    }
    return set;
}

std::int64_t Case::line_length() const {
    const detail::DimSet dims = steps();
    std::int64_t length = 1;
    for (std::size_t dim = 0; dim < std::min(shape.size(), dims.size()); ++dim) {
        if (dims[dim]) length *= shape[dim];
    }
    return length;
}

Dims Case::lines_shape() const {
    const detail::DimSet dims = steps();
    Dims kept;
    for (std::size_t dim = 0; dim < std::min(shape.size(), dims.size()); ++dim) {
        if (!dims[dim]) kept.push_back(shape[dim]);
    }
    return kept;
}

Dims Case::result_shape() const {
    const Family family = function().family;
    if (family == Family::scan) return shape;
    if (family == Family::segment) return segmented_shape(*this);
    if (family == Family::diagonal) return diagonal_shapes().result;
    if (family == Family::loss) {
        return std::span(shape).first(loss.reduction == LossReduction::none ? shape.size() - 1 : 0);
    }
    return lines_shape();
}

Dims Case::output_shape() const { return function().is_gradient() ? shape : result_shape(); }

Dims Case::input_shape() const {
    const Family family = function().family;
    const bool needs_no_x = family == Family::segment || family == Family::diagonal;
    return needs_no_x && function().is_gradient() ? result_shape() : shape;
}

Dims Case::weight_shape() const {
    if (loss.weight == Weighting::classes) return {shape.back()};
    std::vector lengths = shape;
    if (loss.weight == Weighting::rows) lengths.back() = 1;
    return lengths;
}

DiagonalFunction Case::diagonal_function() const {
    const std::string_view command = function().command;
    return command == "diag"         ? DiagonalFunction::diag
           : command == "diagonal"   ? DiagonalFunction::diagonal
           : command == "diag_embed" ? DiagonalFunction::diag_embed
                                     : DiagonalFunction::diagflat;
}

detail::DiagonalShapes Case::diagonal_shapes() const {
    const detail::Operand x{"x", {nullptr, dtype, shape, contiguous_strides(shape)}};
    throw_on_error(detail::check_layout(x, dtype));
    detail::DiagonalShapes shapes = detail::shapes_of(diagonal_function(), x, diagonal);
    throw_on_error(shapes.status);
    return shapes;
}

bool Case::builds_matrices() const { return diagonal_shapes().builds != function().is_gradient(); }

Dims Case::id_shape() const {
    if (function().is_plan()) return shape;
    return std::span(shape).first(static_cast<std::size_t>(segment.id_rank));
}

std::int64_t Case::id_count() const {
    const Dims lengths = id_shape();
    if (detail::is_empty(lengths)) return 0;
    return std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

std::int64_t Case::segments() const { return segment.segments.value_or(id_count()); }

std::int64_t Case::sources() const { return segment.sources.value_or(segments()); }

}  // namespace ops::profiler
