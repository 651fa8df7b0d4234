#include "src/case/case.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>

#include "ops/core/offsets.hpp"
#include "ops/diagonal/schemas.hpp"
#include "ops/scan/saved.hpp"
#include "ops/segment/problem.hpp"
#include "src/case/flags.hpp"

namespace ops::profiler {
namespace {

using detail::DimSet;

[[noreturn]] void refuse_case(const auto&... parts) { throw Error(detail::invalid(parts...)); }

DimSet leading(int dims) { return (1U << dims) - 1; }

/// The lengths of some of the dims.
Dims some_of(const Dims& shape, DimSet dims) {
    Dims lengths;
    for (int dim = 0; dim < std::min<int>(shape.size(), OPS_MAX_RANK); ++dim) {
        if (dims[static_cast<std::size_t>(dim)]) lengths.push_back(shape[dim]);
    }
    return lengths;
}

std::int64_t product(const Dims& lengths) {
    if (detail::is_empty(lengths)) return 0;
    return std::accumulate(lengths.begin(), lengths.end(), std::int64_t{1}, std::multiplies{});
}

Dims with_rows(std::int64_t rows, const Dims& row) {
    Dims shape{rows};
    for (const std::int64_t length : row) shape.push_back(length);
    return shape;
}

/// Whether it is a state with an entry for each segment of a line.
bool is_segmented_state(const Case& which, const Parameter& tensor) {
    return tensor.content == Content::state && which.has_offsets();
}

/// The full shape with another length in place of the steps. A scalar is a line of one step.
Dims with_steps(const Case& which, std::int64_t length) {
    Dims lengths = which.shape;
    if (lengths.size() == 0) return {length};
    for (int dim = 0; dim < std::min<int>(lengths.size(), OPS_MAX_RANK); ++dim) {
        if (which.steps()[static_cast<std::size_t>(dim)]) lengths[dim] = length;
    }
    return lengths;
}

ops_dtype dtype_of(const Case& which, const Parameter& tensor) {
    if (const auto own = which.dtype_of.find(tensor.name); own != which.dtype_of.end()) {
        return own->second;
    }
    switch (tensor.content) {
        case Content::results:
            return which.output_dtype.value_or(which.dtype);
        case Content::ids:
        case Content::sources:
        case Content::offsets:
            return which.id_dtype;
        case Content::classes:
        case Content::indices:
        case Content::count:
        case Content::plan:
            return OPS_I64;
        case Content::saved:
            return which.dtype == OPS_F64 ? OPS_F64 : OPS_F32;
        case Content::state:
            return which.dtype == OPS_I32 || which.dtype == OPS_I64 ? OPS_I64 : OPS_F64;
        default:
            return which.dtype;
    }
}

DimSet steps_of(const Case& which, const Parameter& tensor, int rank) {
    switch (tensor.shape) {
        case Shape::full:
        case Shape::broadcast:
            return which.steps();
        case Shape::checkpoints:
            return which.shape.size() > 0 ? which.steps() : leading(1);
        case Shape::total:
            return {};
        case Shape::terms:
            return rank > 0 ? which.steps() : DimSet{};
        case Shape::reduced:
        case Shape::lines: {
            const DimSet words = tensor.words > 0 ? 1U << (rank - 1) : 0;
            if (!is_segmented_state(which, tensor)) return words;
            return words | (which.shape.size() > 0 ? which.steps() : leading(1));
        }
        case Shape::segments:
        case Shape::sources:
        case Shape::prefix:
            return leading(1);
        default:
            return leading(OPS_MAX_RANK);
    }
}

Slot slot_of(const Case& which, const Parameter& tensor) {
    Dims strides;
    if (const auto shared = shared_strides(*which.operation, tensor)) strides = which.*shared;
    if (const auto own = which.strides_of.find(tensor.name); own != which.strides_of.end()) {
        strides = own->second;
    }
    const Dims shape = which.shape_of(tensor);
    return {tensor.name, layout_of(dtype_of(which, tensor), shape, strides),
            steps_of(which, tensor, shape.size()), tensor.is_written, which.content_of(tensor)};
}

void check_rank(const Case& which, Shape rule, std::string_view flag, int rank) {
    if (which.operation->find(rule) == nullptr || rank <= which.shape.size()) return;
    refuse_case(flag, " is ", rank, ", but the shape has rank ", which.shape.size());
}

void check_name(const Case& which, std::string_view flag, std::string_view name, bool of_states) {
    std::string known;
    for (const Parameter& each : which.operation->parameters()) {
        if (!each.is_tensor() || !each.is_taken()) continue;
        if (of_states ? each.content != Content::state : !which.has(each)) continue;
        if (each.name == name) return;
        known.append(" ").append(each.name);
    }
    refuse_case(flag, " names '", name, "', but the ", of_states ? "states" : "tensors",
                " are:", known);
}

}  // namespace

Case::Case(std::string_view name, const Dims& lengths, std::string_view flags)
    : Case(table::operation(name), lengths) {
    read_flags(*this, flags);
}

schema::Value Case::value(const Parameter& option) const {
    if (!option.is_member) return segments();
    if (const auto given = options.find(option.name); given != options.end()) return given->second;
    if (option.key != schema::Key::always) return {};
    return static_cast<std::int64_t>(option.preset);
}

double Case::number(std::string_view option) const {
    const Parameter* found = operation->find(option);
    if (found == nullptr || found->is_tensor()) return 0;
    const schema::Value given = value(*found);
    if (const auto* whole = std::get_if<std::int64_t>(&given)) return static_cast<double>(*whole);
    return std::holds_alternative<double>(given) ? std::get<double>(given) : found->preset;
}

bool Case::has(const Parameter& tensor) const {
    if (!tensor.is_tensor() || !tensor.is_taken()) return false;
    if (!tensor.is_member) return true;
    if (tensor.content == Content::state) return carries && !without.contains(tensor.name);
    if (tensor.shape == Shape::prefix) {
        return weight_rank > 0 && (tensor.flag.empty() || with.contains(tensor.name));
    }
    if (tensor.shape == Shape::broadcast && tensor.flag.empty()) {
        return weighting != Weighting::none;
    }
    return with.contains(tensor.name);
}

Dims Case::shape_of(const Parameter& tensor) const {
    Dims lengths = shape;
    switch (tensor.shape) {
        case Shape::full:
            return shape;
        case Shape::reduced:
        case Shape::lines:
            lengths = is_segmented_state(*this, tensor) ? with_steps(*this, segments())
                                                        : some_of(shape, ~steps());
            if (tensor.words > 0) lengths.push_back(tensor.words);
            return lengths;
        case Shape::checkpoints:
            return with_steps(*this, has_offsets() ? 0 : scan_saved_length(line_length()));
        case Shape::along:
            return {line_length()};
        case Shape::total:
        case Shape::terms: {
            const auto names = operation->find("reduction")->choices.names;
            if (names[static_cast<std::size_t>(number("reduction"))] != "none") return {};
            return tensor.shape == Shape::terms ? shape : some_of(shape, ~steps());
        }
        case Shape::broadcast:
            if (!tensor.flag.empty()) return shape;
            if (weighting == Weighting::classes) return some_of(shape, steps());
            if (weighting == Weighting::rows && shape.size() > 0) lengths[shape.size() - 1] = 1;
            return lengths;
        case Shape::ids:
            if (content_of(tensor) == Content::offsets) return {segments() + 1};
            return some_of(shape, leading(id_rank));
        case Shape::segments:
            return with_rows(segments(), some_of(shape, ~leading(id_rank)));
        case Shape::sources:
            return with_rows(sources(), some_of(shape, ~leading(1)));
        case Shape::prefix:
            return some_of(shape, leading(weight_rank));
        case Shape::plan:
            return {segment_plan_length(id_count(), segments())};
        case Shape::source_plan:
            return {segment_plan_length(id_count(), sources())};
        case Shape::offsets:
            return {segments() + 1};
        case Shape::scalar:
            return {};
        default:
            return diagonals().value_or(detail::DiagonalShapes{}).result;
    }
}

// A dim that is out of range is passed over: the library reports it.
DimSet Case::steps() const {
    if (const Parameter* names = operation->find(Content::ids)) {
        return leading(names->shape == Shape::full ? OPS_MAX_RANK : id_rank);
    }
    Dims dims{-1};
    if (const Parameter* list = operation->find(Kind::dims)) {
        const schema::Value given = value(*list);
        dims = given.index() == 0 ? Dims{} : std::get<Dims>(given);
    } else if (const Parameter* one = operation->find(Kind::dim)) {
        dims = {std::get<std::int64_t>(value(*one))};
    }
    DimSet set;
    for (int dim = 0; dim < std::min<int>(shape.size(), OPS_MAX_RANK); ++dim) {
        set[static_cast<std::size_t>(dim)] = dims.size() == 0 ||
                                             std::ranges::count(dims, dim) > 0 ||
                                             std::ranges::count(dims, dim - shape.size()) > 0;
    }
    return set;
}

std::int64_t Case::line_length() const { return product(some_of(shape, steps())); }

std::int64_t Case::id_count() const { return line_length(); }

std::optional<detail::DiagonalShapes> Case::diagonals() const {
    for (const Parameter& tensor : operation->parameters()) {
        const auto function = schema::diagonal_function(tensor.shape);
        if (!function) continue;
        DiagonalOptions settings;
        for (const auto& [name, given] : options) {
            operation->find(name)->store(&settings, {{}, given});
        }
        const detail::Operand x{"x", layout_of(dtype, shape)};
        throw_on_error(detail::check_layout(x, dtype));
        detail::DiagonalShapes shapes = detail::shapes_of(*function, x, settings);
        throw_on_error(shapes.status);
        return shapes;
    }
    return {};
}

const table::Variant& Case::variant() const {
    const ops_dtype input = has_dtype(*operation) ? dtype : id_dtype;
    const ops_dtype output = output_dtype.value_or(input);
    const table::Variant& found = operation->variant(input, output);
    if (output != input && output != found.accumulator) {
        refuse_case(operation->name, " of ", dtype_name(input),
                    " has no instances for output dtype ", dtype_name(output));
    }
    return found;
}

Dims Case::* shared_strides(const table::Operation& operation, const Parameter& tensor) {
    if (tensor.is_member || tensor.content == Content::plan) return nullptr;
    if (tensor.is_written) return &Case::output_strides;
    return tensor.shape == operation.parameters()[0].shape ? &Case::input_strides : nullptr;
}

std::vector<Slot> slots_of(const Case& which) {
    throw_on_error(detail::check_layout({"--shape", layout_of(OPS_F32, which.shape)}, OPS_F32));
    check_rank(which, Shape::ids, "--id-rank", which.id_rank);
    if (which.has_offsets() && which.id_rank != 1) {
        refuse_case("--id-rank is ", which.id_rank, ", but offsets count along one dim");
    }
    check_rank(which, Shape::prefix, "--weight-rank", which.weight_rank);
    for (const std::string& name : which.without) check_name(which, "--without", name, true);
    for (const auto& each : which.strides_of) check_name(which, "--strides-of", each.first, false);
    for (const auto& each : which.dtype_of) check_name(which, "--dtype-of", each.first, false);

    std::vector<Slot> slots;
    for (const Parameter& tensor : which.operation->parameters()) {
        if (!which.has(tensor)) continue;
        const Slot& slot = slots.emplace_back(slot_of(which, tensor));
        if (slot.content == Content::ids || slot.content == Content::sources) {
            throw_on_error(detail::check_ids(slot.tensor, slot.name));
        }
        if (slot.content == Content::offsets) throw_on_error(detail::check_offsets(slot.tensor));
    }
    return slots;
}

const Slot* slot_named(std::span<const Slot> slots, std::string_view name) {
    const auto found = std::ranges::find(slots, name, &Slot::name);
    return found != slots.end() ? &*found : nullptr;
}

table::Call call_of(const Case& which, std::span<const Slot> slots) {
    table::Call call(*which.operation);
    for (const Parameter& parameter : which.operation->parameters()) {
        if (!parameter.is_taken()) continue;
        schema::Argument& argument = call.arguments[which.operation->index_of(parameter)];
        if (!parameter.is_tensor()) {
            argument.value = which.value(parameter);
        } else if (const Slot* slot = slot_named(slots, parameter.name)) {
            argument.tensor = slot->tensor;
        }
    }
    return call;
}

}  // namespace ops::profiler
