#include "src/case/canonical.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace ops::profiler {
namespace {

[[noreturn]] void refuse_key(const auto&... parts) { throw Error(detail::invalid(parts...)); }

/// A tensor's strides at a shape that differs from its own by dims of length 1, if at all. Such
/// dims have no use for a stride, and get the dense one.
Dims strides_at(const InputTensor& tensor, const Dims& shape) {
    Dims strides = contiguous_strides(shape);
    for (int dim = 0, own = 0; dim < shape.size(); ++dim) {
        if (shape[dim] == 1) continue;
        while (tensor.lengths[own] == 1) ++own;
        strides[dim] = tensor.strides[own++];
    }
    return strides;
}

class Reader {
  public:
    explicit Reader(const table::Call& call) : operation_(*call.operation), case_(operation_) {
        for (const Parameter& parameter : operation_.parameters()) {
            const auto& [tensor, value] = call.arguments[operation_.index_of(parameter)];
            if (!parameter.is_taken()) continue;
            if (tensor) tensors_.push_back({parameter.name, *tensor});
            if (!parameter.is_tensor()) read_option(parameter, value);
        }
    }

    std::optional<Case> read() {
        const auto is_empty = [](const Slot& slot) {
            return detail::is_empty(slot.tensor.lengths);
        };
        if (std::ranges::any_of(tensors_, is_empty)) return {};
        for (const Slot& slot : tensors_) read_extents(*operation_.find(slot.name), slot.tensor);
        if (has_dtype(operation_)) case_.dtype = tensors_.front().tensor.dtype;
        if (case_.output_dtype == case_.dtype) case_.output_dtype.reset();
        if (case_.shape.size() == 0) {  // a command line cannot say "scalar"
            case_.shape = {1};
            case_.id_rank = 1;
        }
        if (case_.segment_count == 0) return {};
        if (case_.number("sorted") != 0) case_.ids = IdPattern::sorted;
        for (const Parameter& parameter : operation_.parameters()) {
            if (parameter.is_taken()) settle(parameter);
        }
        settle_diagonals();
        read_layouts();
        return case_;
    }

  private:
    void read_option(const Parameter& option, const schema::Value& value) {
        if (!option.is_member) {
            case_.segment_count = std::get<std::int64_t>(value);
        } else if (const schema::Value keyed = in_key(option, value); keyed.index() != 0) {
            case_.options.emplace(option.name, keyed);
        }
    }

    /// The inverse of the shape rules.
    void read_extents(const Parameter& parameter, const InputTensor& tensor) {
        if (parameter.shape == Shape::full) case_.shape = tensor.lengths;
        if (parameter.shape == Shape::ids) case_.id_rank = tensor.lengths.size();
        if (parameter.shape == Shape::segments) case_.segment_count = tensor.lengths[0];
        if (parameter.shape == Shape::offsets) case_.segment_count = tensor.lengths[0] - 1;
        if (parameter.shape == Shape::prefix) {  // which dims of length 1 may follow
            const auto end = std::ranges::mismatch(tensor.lengths, case_.shape).in1;
            case_.weight_rank = static_cast<int>(end - tensor.lengths.begin());
        }
        if (parameter.shape == Shape::sources) {
            case_.source_count = tensor.lengths[0];
            case_.shape = tensor.lengths;
            case_.shape[0] = slot_named(tensors_, "sources")->tensor.lengths[0];
        }
        if (parameter.content == Content::ids || parameter.content == Content::offsets) {
            case_.id_dtype = tensor.dtype;
        }
        if (parameter.content == Content::results) case_.output_dtype = tensor.dtype;
        if (parameter.content == Content::state) case_.carries = true;
        if (!parameter.flag.empty()) case_.with.emplace(parameter.name);
    }

    /// Gives dims one spelling, and notes the optional tensors that are left out.
    void settle(const Parameter& parameter) {
        const std::string name(parameter.name);
        const auto given = std::ranges::find(tensors_, name, &Slot::name);
        if (parameter.kind == Kind::dim || parameter.kind == Kind::dims) {
            Dims dims;
            const detail::DimSet steps = case_.steps();
            for (int dim = 0; dim < case_.shape.size(); ++dim) {
                if (steps[static_cast<std::size_t>(dim)]) dims.push_back(dim);
            }
            case_.options[name] = dims.size() < case_.shape.size() ? dims : Dims{};
            if (parameter.kind == Kind::dim) case_.options[name] = dims[0];
        } else if (given != tensors_.end()) {
            if (parameter.shape == Shape::broadcast) settle_broadcast(parameter, given->tensor);
        } else if (parameter.shape == Shape::prefix && parameter.flag.empty()) {
            case_.weight_rank = 0;
        } else if (parameter.content == Content::state && case_.carries) {
            case_.without.insert(name);
        }
    }

    /// A weight counts by how it is read, whatever its shape. Any can be said as one for each
    /// element, with strides, and one that has a flag of its own always is.
    void settle_broadcast(const Parameter& parameter, OutputTensor& weight) {
        const Dims strides = broadcast_strides(weight, case_.shape);
        if (!parameter.flag.empty()) {
            weight = layout_of(weight.dtype, case_.shape, strides);
            return;
        }
        for (const Weighting kind : {Weighting::classes, Weighting::rows, Weighting::elements}) {
            case_.weighting = kind;
            weight = layout_of(weight.dtype, case_.shape_of(parameter));
            if (broadcast_strides(weight, case_.shape) == strides) return;
        }
        weight.strides = strides;
    }

    void settle_diagonals() {
        const auto shapes = case_.diagonals();
        if (!shapes) return;
        case_.options.erase("dim1");
        case_.options.erase("dim2");
        const int first = shapes->builds ? shapes->result.size() - 2 : 0;
        if (shapes->dim1 == first && shapes->dim2 == first + 1) return;
        case_.options["dim1"] = std::int64_t{shapes->dim1};
        case_.options["dim2"] = std::int64_t{shapes->dim2};
    }

    /// Notes where the tensors differ from the dense ones that the case has so far.
    void read_layouts() {
        std::vector<Slot> slots = slots_of(case_);
        for (Slot& slot : slots) {
            const InputTensor& tensor = slot_named(tensors_, slot.name)->tensor;
            if (tensor.dtype != slot.tensor.dtype) case_.dtype_of.emplace(slot.name, tensor.dtype);
            slot.tensor.strides = strides_at(tensor, slot.tensor.lengths);
        }
        const auto group = [&](const Slot& slot) {
            return shared_strides(operation_, *operation_.find(slot.name));
        };
        for (const Slot& slot : slots) {
            const Dims& strides = slot.tensor.strides;
            if (strides == contiguous_strides(slot.tensor.lengths)) continue;
            const bool is_shared =
                group(slot) != nullptr && std::ranges::all_of(slots, [&](const Slot& other) {
                    return group(other) != group(slot) || other.tensor.strides == strides;
                });
            (is_shared ? case_.*group(slot) : case_.strides_of[std::string(slot.name)]) = strides;
        }
    }

    const table::Operation& operation_;
    Case case_;
    std::vector<Slot> tensors_;
};

void check_dims(const Case& which) {
    for (const auto& [name, value] : which.options) {
        const Kind kind = which.operation->find(name)->kind;
        if (kind != Kind::dim && kind != Kind::dims) continue;
        const int rank = which.shape.size();
        for (const std::int64_t dim :
             kind == Kind::dim ? Dims{std::get<std::int64_t>(value)} : std::get<Dims>(value)) {
            if (dim < -rank || dim >= rank) refuse_key("dim ", dim, " is out of range");
        }
    }
}

}  // namespace

schema::Value in_key(const Parameter& option, const schema::Value& value) {
    using schema::Key;
    if (option.key == Key::never) return {};
    if (option.key == Key::always && value.index() == 0) {
        return static_cast<std::int64_t>(option.has_default ? option.preset : 0);
    }
    if (option.key == Key::nonzero && value.index() != 0) {
        return std::get<double>(value) != 0 ? 1.0 : 0.0;
    }
    return value;
}

std::optional<Case> canonical_case(const table::Call& call) { return Reader(call).read(); }

// It does without the operation's own checks, of which a trimmed build may have none.
void check_key(std::string_view key) {
    if (key.size() > max_command_bytes) refuse_key("it has over ", max_command_bytes, " bytes");
    const Case which = case_in(key);
    if (which.shape.size() == 0 || detail::is_empty(which.shape)) refuse_key("it has no elements");
    check_dims(which);
    const std::vector<Slot> slots = slots_of(which);
    for (const Slot& slot : slots) {
        throw_on_error(detail::check_layout({slot.name, slot.tensor}, slot.tensor.dtype));
    }
    const auto canonical = canonical_case(call_of(which, slots));
    if (!canonical) refuse_key("it has no elements");
    const std::string text = command_line(*canonical);
    if (text != key) refuse_key("that problem is spelled \"", text, "\"");
}

}  // namespace ops::profiler
