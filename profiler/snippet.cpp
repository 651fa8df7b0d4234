#include "profiler/snippet.hpp"

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ops::profiler {
namespace {

/// The members of a designated initialiser.
class Fields {
  public:
    void add(bool given, std::string_view name, const auto& value) {
        if (given) fields_.push_back(fmt::format(".{} = {}", name, value));
    }

    std::string text() const { return fmt::format("{{{}}}", fmt::join(fields_, ", ")); }

  private:
    std::vector<std::string> fields_;
};

std::string braced(const Dims& dims) { return fmt::format("{{{}}}", fmt::join(dims, ", ")); }

std::vector<std::string_view> tensors_of(const Function& function) {
    using Names = std::vector<std::string_view>;
    const bool is_gradient = function.is_gradient();
    if (function.family == Family::segment) {
        return is_gradient ? Names{"dy", "ids", "dx"} : Names{"data", "ids", "output"};
    }
    if (function.family == Family::loss) {
        return is_gradient ? Names{"x", "target", "dy", "dx"} : Names{"x", "target", "y"};
    }
    if (is_gradient && function.family == Family::diagonal) return {"dy", "dx"};
    if (is_gradient) return {"x", "dy", "dx"};
    if (!function.indexed) return {"x", "y"};
    return function.has_values() ? Names{"x", "values", "indices"} : Names{"x", "indices"};
}

std::string cpp_options(const Case& which) {
    const Family family = which.function().family;
    Fields fields;
    fields.add(family == Family::scan, "dim", which.scan.dim);
    fields.add(family == Family::reduce, "dims", braced(which.reduce.dims));
    fields.add(which.scan.exclusive, "exclusive", true);
    fields.add(which.scan.reverse, "reverse", true);
    fields.add(which.reduce.alpha != 1, "alpha", which.reduce.alpha);
    fields.add(which.reduce.beta != 0, "beta", which.reduce.beta);
    fields.add(which.segment.assume_sorted, "sorted", true);
    fields.add(which.segment.planned, "plan", "plan");
    fields.add(which.loss.is_weighted(), "weight", "weight");
    fields.add(family == Family::loss, "reduction",
               fmt::format("ops::LossReduction::{}", name_of(which.loss.reduction)));
    fields.add(which.diagonal.offset != 0, "offset", which.diagonal.offset);
    fields.add(which.diagonal.dim1.has_value(), "dim1", which.diagonal.dim1.value_or(0));
    fields.add(which.diagonal.dim2.has_value(), "dim2", which.diagonal.dim2.value_or(0));
    return fields.text();
}

std::string c_options(const Case& which, const std::string& instance) {
    constexpr std::array reductions{"OPS_LOSS_MEAN", "OPS_LOSS_SUM", "OPS_LOSS_NONE"};
    const Family family = which.function().family;
    const ReduceOptions& reduce = which.reduce;
    Fields fields;
    fields.add(true, "instance", '"' + instance + '"');
    fields.add(family == Family::scan, "dim", which.scan.dim);
    fields.add(reduce.dims.size() > 0, "dim_count", reduce.dims.size());
    fields.add(reduce.dims.size() > 0, "dims", braced(reduce.dims));
    fields.add(which.scan.exclusive, "exclusive", 1);
    fields.add(which.scan.reverse, "reverse", 1);
    fields.add(reduce.alpha != 1, "alpha", fmt::format("&(double){{{}}}", reduce.alpha));
    fields.add(reduce.beta != 0, "beta", reduce.beta);
    fields.add(which.segment.assume_sorted, "sorted", 1);
    fields.add(which.segment.planned, "plan", "&plan");
    fields.add(which.loss.is_weighted(), "weight", "&weight");
    fields.add(family == Family::loss, "reduction",
               reductions.at(static_cast<std::size_t>(which.loss.reduction)));

    // C takes both dims or neither.
    const auto& [offset, dim1, dim2] = which.diagonal;
    const int first = which.function().command == "diag_embed" ? -2 : 0;
    fields.add(offset != 0, "offset", offset);
    fields.add(dim1 || dim2, "dim1", dim1.value_or(first));
    fields.add(dim1 || dim2, "dim2", dim2.value_or(first + 1));
    return fields.text();
}

}  // namespace

std::string cpp_call(const Case& which, const std::string& instance) {
    const Function& function = which.function();
    const bool has_options = function.family != Family::segment || !function.is_gradient();
    return fmt::format(
        "ops::Status status = ops::{}({}{},\n    {{.stream = stream, {}.instance = \"{}\"}});",
        which.name, fmt::join(tensors_of(function), ", "),
        has_options ? ", " + cpp_options(which) : "",
        which.allow_nondeterministic ? ".allow_nondeterministic = true, " : "", instance);
}

std::string c_call(const Case& which, const std::string& instance) {
    constexpr std::array families{"reduce", "scan", "segment", "loss", "diagonal"};
    const Function& function = which.function();
    return fmt::format(
        "{}const ops_{}_options options = {};\nops_status status = ops_{}{}(handle, &{}, "
        "&options);",
        which.allow_nondeterministic ? "ops_allow_nondeterministic(handle, 1);\n" : "",
        families.at(static_cast<std::size_t>(function.family)), c_options(which, instance),
        which.name, function.is_gradient() ? "" : "_forward",
        fmt::join(tensors_of(function), ", &"));
}

}  // namespace ops::profiler
