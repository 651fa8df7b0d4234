#include "profiler/case.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ops::profiler {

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
    const detail::DimSet reduced = steps();
    Dims kept;
    for (std::size_t dim = 0; dim < std::min(shape.size(), reduced.size()); ++dim) {
        if (!reduced[dim]) kept.push_back(shape[dim]);
    }
    return kept;
}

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
    add(which.allow_nondeterministic, "allow-nondeterministic");
    add(!function.variant.empty(), function.variant);
    return text;
}

std::string cpp_call(const Case& which, const std::string& instance) {
    const Function& function = which.function();
    const char* tensors = function.is_gradient()  ? "x, dy, dx"
                          : !function.indexed     ? "x, y"
                          : function.has_values() ? "x, values, indices"
                                                  : "x, indices";
    std::string options = function.family == Family::scan
                              ? fmt::format(".dim = {}", which.scan.dim)
                              : fmt::format(".dims = {{{}}}", fmt::join(which.reduce.dims, ", "));
    if (which.scan.exclusive) options += ", .exclusive = true";
    if (which.scan.reverse) options += ", .reverse = true";
    if (which.reduce.alpha != 1) options += fmt::format(", .alpha = {}", which.reduce.alpha);
    if (which.reduce.beta != 0) options += fmt::format(", .beta = {}", which.reduce.beta);
    return fmt::format(
        "ops::Status status = ops::{}({}, {{{}}},\n    {{.stream = stream, {}.instance = "
        "\"{}\"}});",
        function.name, tensors, options,
        which.allow_nondeterministic ? ".allow_nondeterministic = true, " : "", instance);
}

}  // namespace ops::profiler
