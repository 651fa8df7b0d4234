#include "profiler/case.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <ranges>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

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
    return std::span(shape).first(static_cast<std::size_t>(segment.id_rank));
}

std::int64_t Case::id_count() const {
    const Dims lengths = id_shape();
    if (detail::is_empty(lengths)) return 0;
    return std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

std::int64_t Case::segments() const { return segment.segments.value_or(id_count()); }

std::int64_t Case::sources() const { return segment.sources.value_or(segments()); }

std::string command_line(const Case& which) {
    const Function& function = which.function();
    const Dims dims = function.family == Family::scan ? Dims{which.scan.dim} : which.reduce.dims;
    std::string text = fmt::format("{} --shape {}", function.command, fmt::join(which.shape, "x"));
    const auto add = [&](bool given, std::string_view flag, auto&&... values) {
        if (!given) return;
        text += fmt::format(" --{}", flag);
        ((text += fmt::format(" {}", std::forward<decltype(values)>(values))), ...);
    };
    add(dims.size() > 0, "dim", fmt::join(dims, ","));
    add(true, "dtype", dtype_name(which.dtype));
    add(which.output_dtype.has_value(), "output-dtype",
        dtype_name(which.output_dtype.value_or(which.dtype)));
    add(!which.input_strides.empty(), "strides", fmt::join(which.input_strides, ","));
    add(!which.output_strides.empty(), "output-strides", fmt::join(which.output_strides, ","));
    add(which.misalign != 0, "misalign", which.misalign);
    add(which.scan.exclusive, "exclusive");
    add(which.scan.reverse, "reverse");
    add(which.carries, "carry");
    add(which.reduce.alpha != 1, "alpha", which.reduce.alpha);
    add(which.reduce.beta != 0, "beta", which.reduce.beta);
    const SegmentCase& segment = which.segment;
    add(segment.segments.has_value(), "segments", segment.segments.value_or(0));
    add(segment.ids != IdPattern::uniform, "ids",
        id_pattern_names.at(static_cast<std::size_t>(segment.ids)));
    add(segment.id_rank != 1, "id-rank", segment.id_rank);
    add(segment.id_dtype != OPS_I32, "id-dtype", dtype_name(segment.id_dtype));
    add(segment.sources.has_value(), "sources", segment.sources.value_or(0));
    add(segment.weight_rank != 1, "weight-rank", segment.weight_rank);
    add(segment.assume_sorted, "assume-sorted");
    add(segment.planned, "plan");
    add(function.family == Family::loss, "reduction", name_of(which.loss.reduction));
    add(which.loss.is_weighted(), "weight",
        weighting_names.at(static_cast<std::size_t>(which.loss.weight)));
    add(which.diagonal.offset != 0, "offset", which.diagonal.offset);
    add(which.diagonal.dim1.has_value(), "dim1", which.diagonal.dim1.value_or(0));
    add(which.diagonal.dim2.has_value(), "dim2", which.diagonal.dim2.value_or(0));
    add(which.allow_nondeterministic, "allow-nondeterministic");
    add(!function.variant.empty(), function.variant);
    return text;
}

}  // namespace ops::profiler
