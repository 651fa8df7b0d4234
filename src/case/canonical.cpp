#include "src/case/canonical.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "src/case/slots.hpp"

namespace ops::profiler {
namespace {

/// The strides with which a tensor is seen at a shape that it broadcasts to; 0 where nothing moves.
Dims spread(const InputTensor& tensor, const Dims& shape) {
    Dims strides;
    for (int dim = tensor.lengths.size() - shape.size(); dim < tensor.lengths.size(); ++dim) {
        strides.push_back(dim >= 0 && tensor.lengths[dim] > 1 ? tensor.strides[dim] : 0);
    }
    return strides;
}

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
    Reader(std::string_view function, const Settings& settings,
           std::span<const detail::Operand> tensors)
        : case_{std::string(function)},
          function_(case_.function()),
          settings_(settings),
          tensors_(tensors.begin(), tensors.end()) {}

    std::optional<Case> read() {
        const InputTensor* main = find(main_name());
        if (main == nullptr) return {};
        case_.shape.assign(main->lengths.begin(), main->lengths.end());
        if (case_.shape.empty()) case_.shape = {1};  // a command line cannot say "scalar"
        if (!function_.is_plan()) case_.dtype = main->dtype;
        if (function_.family == Family::reduce) read_reduction();
        if (function_.family == Family::scan) read_scan();
        if (function_.family == Family::segment && !read_segments(*main)) return {};
        if (function_.family == Family::loss) read_loss();
        if (function_.family == Family::diagonal) read_diagonals();
        return read_layouts() ? std::optional(case_) : std::nullopt;
    }

  private:
    InputTensor* find(std::string_view name) {
        const auto found = std::ranges::find(tensors_, name, &detail::Operand::name);
        return found != tensors_.end() ? &found->tensor : nullptr;
    }

    /// Of the tensor that gives the case its shape.
    std::string_view main_name() const {
        if (function_.is_recurrence()) return "a";
        if (function_.is_plan()) return "ids";
        if (function_.is_gather()) return "x";
        if (function_.is_gradient()) return "dx";
        return function_.family == Family::segment ? "data" : "x";
    }

    void read_reduction() {
        case_.reduce = {settings_.dims, 1, settings_.has_beta ? 1.0 : 0.0};
        const detail::DimSet reduced = case_.steps();
        case_.reduce.dims = {};
        for (std::size_t dim = 0; reduced.count() < case_.shape.size() && dim < reduced.size();
             ++dim) {
            if (reduced[dim]) case_.reduce.dims.push_back(static_cast<std::int64_t>(dim));
        }
        const InputTensor* values = find(function_.indexed ? "values" : "y");
        if (values != nullptr && values->dtype != case_.dtype) case_.output_dtype = values->dtype;
    }

    void read_scan() {
        const std::int64_t dim = settings_.dims[0];
        case_.scan = {static_cast<int>(dim < 0 ? dim + std::ssize(case_.shape) : dim),
                      settings_.exclusive, settings_.reverse};
        const std::size_t stateless = slots_of(case_).size();
        case_.carries = tensors_.size() > stateless;
        for (const Slot& slot : slots_of(case_)) {
            if (find(slot.name) == nullptr) case_.without.emplace(slot.name);
        }
    }

    bool read_segments(const InputTensor& main) {
        const InputTensor* ids = find("ids");
        const InputTensor* by_segment = find(function_.is_gradient() ? "dy" : "output");
        if (ids == nullptr || (by_segment == nullptr && !function_.is_plan())) return false;
        SegmentCase& segment = case_.segment;
        segment.segments = settings_.segments ? *settings_.segments : by_segment->lengths[0];
        segment.id_dtype = ids->dtype;
        segment.assume_sorted = settings_.sorted;
        if (settings_.sorted) segment.ids = IdPattern::sorted;
        segment.counts_dropped = find("dropped") != nullptr;
        if (!function_.is_plan()) {
            segment.planned = find("plan") != nullptr;
            if (main.lengths.size() > 0) segment.id_rank = ids->lengths.size();
        }
        if (function_.is_gather()) {
            segment.sources = main.lengths[0];
            case_.shape[0] = ids->lengths[0];
            const InputTensor* weight = find(function_.is_gradient() ? "dweight" : "weight");
            segment.weight_rank = weight != nullptr ? weight->lengths.size() : 0;
        }
        return case_.segments() > 0;
    }

    /// A weight counts by how it is read, whatever its shape. Any can be said as one for each
    /// element, with strides.
    void read_loss() {
        case_.loss.reduction = settings_.reduction;
        InputTensor* weight = find("weight");
        if (weight == nullptr) return;
        const Dims strides = spread(*weight, case_.shape);
        for (const Weighting kind : {Weighting::classes, Weighting::rows, Weighting::elements}) {
            case_.loss.weight = kind;
            *weight = layout_of(case_.dtype, case_.weight_shape());
            if (spread(*weight, case_.shape) == strides) return;
        }
        weight->strides = strides;
    }

    void read_diagonals() {
        case_.diagonal = settings_.diagonal;
        const detail::DiagonalShapes shapes = case_.diagonal_shapes();
        const int first = shapes.builds ? shapes.result.size() - 2 : 0;
        case_.diagonal = {settings_.diagonal.offset};
        if (shapes.dim1 == first && shapes.dim2 == first + 1) return;
        case_.diagonal.dim1 = shapes.dim1;
        case_.diagonal.dim2 = shapes.dim2;
    }

    /// Notes where the tensors differ from the dense ones that the case has so far.
    bool read_layouts() {
        std::vector<Slot> slots = slots_of(case_);
        for (Slot& slot : slots) {
            const InputTensor* tensor = find(slot.name);
            if (tensor == nullptr) return false;
            if (tensor->dtype != slot.layout.dtype) {
                case_.dtype_of.emplace(slot.name, tensor->dtype);
            }
            slot.layout.strides = strides_at(*tensor, slot.layout.lengths);
        }
        for (const Slot& slot : slots) {
            const Dims& strides = slot.layout.strides;
            if (strides == contiguous_strides(slot.layout.lengths)) continue;
            const bool is_shared =
                slot.group != Group::none && std::ranges::all_of(slots, [&](const Slot& other) {
                    return other.group != slot.group || other.layout.strides == strides;
                });
            auto& place = !is_shared                    ? case_.strides_of[std::string(slot.name)]
                          : slot.group == Group::inputs ? case_.input_strides
                                                        : case_.output_strides;
            place.assign(strides.begin(), strides.end());
        }
        return true;
    }

    Case case_;
    const Function& function_;
    const Settings& settings_;
    std::vector<detail::Operand> tensors_;
};

}  // namespace

std::optional<Case> canonical_case(std::string_view function, const Settings& settings,
                                   std::span<const detail::Operand> tensors) {
    return Reader(function, settings, tensors).read();
}

}  // namespace ops::profiler
