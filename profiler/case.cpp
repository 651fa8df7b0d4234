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
    for (const std::int64_t length : which.shape | std::views::drop(which.segment.id_rank))
        shape.push_back(length);
    return shape;
}

std::string options_of(const Case& which) {
    const Family family = which.function().family;
    if (family == Family::segment) {
        return which.segment.planned         ? ".plan = plan"
               : which.segment.assume_sorted ? ".sorted = true"
                                             : "";
    }
    std::string options = family == Family::scan
                              ? fmt::format(".dim = {}", which.scan.dim)
                              : fmt::format(".dims = {{{}}}", fmt::join(which.reduce.dims, ", "));
    if (which.scan.exclusive) options += ", .exclusive = true";
    if (which.scan.reverse) options += ", .reverse = true";
    if (which.reduce.alpha != 1) options += fmt::format(", .alpha = {}", which.reduce.alpha);
    if (which.reduce.beta != 0) options += fmt::format(", .beta = {}", which.reduce.beta);
    return options;
}

std::string arguments_of(const Case& which) {
    const Function& function = which.function();
    const bool by_segment = function.family == Family::segment;
    if (by_segment && function.is_gradient()) return "dy, ids, dx";
    const char* tensors = by_segment               ? "data, ids, output"
                          : function.is_gradient() ? "x, dy, dx"
                          : !function.indexed      ? "x, y"
                          : function.has_values()  ? "x, values, indices"
                                                   : "x, indices";
    return fmt::format("{}, {{{}}}", tensors, options_of(which));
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

Dims Case::output_shape() const {
    if (function().family == Family::scan) return shape;
    if (function().family == Family::segment) {
        return function().is_gradient() ? shape : segmented_shape(*this);
    }
    const detail::DimSet reduced = steps();
    Dims kept;
    for (std::size_t dim = 0; dim < std::min(shape.size(), reduced.size()); ++dim) {
        if (!reduced[dim]) kept.push_back(shape[dim]);
    }
    return kept;
}

Dims Case::input_shape() const {
    const bool gathers = function().family == Family::segment && function().is_gradient();
    return gathers ? segmented_shape(*this) : shape;
}

Dims Case::id_shape() const {
    return std::span(shape).first(static_cast<std::size_t>(segment.id_rank));
}

std::int64_t Case::id_count() const {
    const Dims lengths = id_shape();
    if (detail::is_empty(lengths)) return 0;
    return std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

std::int64_t Case::segments() const { return segment.segments.value_or(id_count()); }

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
    add(which.reduce.alpha != 1, "alpha", which.reduce.alpha);
    add(which.reduce.beta != 0, "beta", which.reduce.beta);
    const SegmentCase& segment = which.segment;
    add(segment.segments.has_value(), "segments", segment.segments.value_or(0));
    add(segment.ids != IdPattern::uniform, "ids",
        id_pattern_names.at(static_cast<std::size_t>(segment.ids)));
    add(segment.id_rank != 1, "id-rank", segment.id_rank);
    add(segment.id_dtype != OPS_I32, "id-dtype", dtype_name(segment.id_dtype));
    add(segment.assume_sorted, "assume-sorted");
    add(segment.planned, "plan");
    add(which.allow_nondeterministic, "allow-nondeterministic");
    add(!function.variant.empty(), function.variant);
    return text;
}

std::string cpp_call(const Case& which, const std::string& instance) {
    return fmt::format(
        "ops::Status status = ops::{}({},\n    {{.stream = stream, {}.instance = \"{}\"}});",
        which.name, arguments_of(which),
        which.allow_nondeterministic ? ".allow_nondeterministic = true, " : "", instance);
}

}  // namespace ops::profiler
