#include "profiler/snippet.hpp"

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/operands.hpp"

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

/// Whether a slot is passed among the options.
bool is_option(const Slot& slot) {
    return slot.content == Content::plan || slot.name == "weight" || slot.name == "dropped" ||
           slot.name.ends_with("initial") || slot.name.ends_with("final");
}

/// The arguments before the options. `prefix` goes before each tensor.
std::string arguments_of(const Case& which, std::string_view prefix) {
    std::vector<std::string> all;
    for (const Slot& slot : slots_of(which)) {
        if (!is_option(slot)) all.push_back(fmt::format("{}{}", prefix, slot.name));
    }
    if (which.function().is_softmax() || which.function().is_plan()) {
        all.insert(all.end() - 1, fmt::to_string(which.segments()));
    }
    return fmt::format("{}", fmt::join(all, ", "));
}

std::string cpp_name(const Case& which) {
    if (!which.function().is_extreme_with_index()) return which.name;
    return fmt::format("reduce_with_index<ops::reduce::{}>",
                       which.name.starts_with("max") ? "Max" : "Min");
}

/// The options that are tensors, and `sorted`, in their order.
void add_slots(Fields& fields, const Case& which, std::string_view prefix, std::string_view yes) {
    for (const Slot& slot : slots_of(which)) {
        fields.add(is_option(slot) && slot.content != Content::plan && slot.name != "dropped",
                   slot.name, fmt::format("{}{}", prefix, slot.name));
    }
    fields.add(which.segment.assume_sorted, "sorted", yes);
    fields.add(which.segment.planned, "plan", fmt::format("{}plan", prefix));
    fields.add(which.segment.counts_dropped, "dropped", fmt::format("{}dropped", prefix));
}

std::string_view c_options_name(const Function& function) {
    constexpr std::array families{"reduce", "scan", "segment", "loss", "diagonal"};
    if (function.is_recurrence() && function.is_gradient()) return "recurrence_gradient";
    return function.is_gather() ? "gather" : families.at(static_cast<std::size_t>(function.family));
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
    add_slots(fields, which, "", "true");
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
    add_slots(fields, which, "&", "1");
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
    const bool has_options = function.family != Family::segment || function.is_softmax() ||
                             !(function.is_gradient() || function.is_plan());
    return fmt::format(
        "ops::Status status = ops::{}({}{},\n    {{.stream = stream, {}.instance = \"{}\"}});",
        cpp_name(which), arguments_of(which, ""), has_options ? ", " + cpp_options(which) : "",
        which.allow_nondeterministic ? ".allow_nondeterministic = true, " : "", instance);
}

std::string c_call(const Case& which, const std::string& instance) {
    const Function& function = which.function();
    if (function.is_plan()) {
        return fmt::format("ops_status status = ops_plan_segments(handle, {});",
                           arguments_of(which, "&"));
    }
    return fmt::format(
        "{}const ops_{}_options options = {};\nops_status status = ops_{}{}(handle, {}, "
        "&options);",
        which.allow_nondeterministic ? "ops_allow_nondeterministic(handle, 1);\n" : "",
        c_options_name(function), c_options(which, instance), which.name,
        function.is_gradient() ? "" : "_forward", arguments_of(which, "&"));
}

}  // namespace ops::profiler
