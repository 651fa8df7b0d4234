#include "profiler/slot_workload.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ops/segment.hpp"
#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"
#include "profiler/operands.hpp"
#include "profiler/timing.hpp"
#include "profiler/verify.hpp"

namespace ops::profiler {
namespace {

/// Writes values that are in row-major order. Of those that share a place, the last stays.
template <class Value>
void write(const InputTensor& tensor, const std::vector<Value>& values) {
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    for (int dim = 0; dim < tensor.lengths.size(); ++dim) {
        const std::int64_t reach = (tensor.lengths[dim] - 1) * tensor.strides[dim];
        (reach < 0 ? lowest : highest) += reach;
    }
    with_element(tensor.dtype, [&]<class T>(T /*element*/) {
        std::vector<T> memory(static_cast<std::size_t>(highest - lowest + 1));
        std::array<std::int64_t, OPS_MAX_RANK> index{};
        std::int64_t at = -lowest;
        for (const Value value : values) {
            memory[static_cast<std::size_t>(at)] = convert<T>(value);
            for (int dim = tensor.lengths.size() - 1; dim >= 0; --dim) {
                std::int64_t& step = index[static_cast<std::size_t>(dim)];
                const std::int64_t next = step + 1 < tensor.lengths[dim] ? step + 1 : 0;
                at += (next - std::exchange(step, next)) * tensor.strides[dim];
                if (next > 0) break;
            }
        }
        throw_on_error(
            copy_memory(detail::moved(tensor, lowest), memory.data(), memory.size() * sizeof(T)));
    });
}

void write_plan([[maybe_unused]] const InputTensor& ids, [[maybe_unused]] std::int64_t segments,
                [[maybe_unused]] const OutputTensor& plan) {
#if defined(OPS_WITH_SEGMENT)
    throw_on_error(detail::Call::of<detail::SegmentPlan<std::int64_t>>({}, ids, segments, plan));
#endif
}

class SlotWorkload final : public Workload {
  public:
    explicit SlotWorkload(const Case& which) : case_(which), slots_(slots_of(which)) {
        const Binding& binding = binding_of(which);
        title = command_line(which);
        error_bound = profiler::error_bound(which);
        instances = binding.instances();
        for (const Slot& slot : slots_) {
            if (slot.content != Content::plan) bytes += distinct_bytes(slot.layout);
        }
        if (which.function().family == Family::segment) {
            draw_segments();
        } else {
            factors_ = which.line_length();
        }

        sets_.resize(static_cast<std::size_t>(buffer_sets(bytes)));
        for (std::vector<DeviceTensor>& set : sets_) {
            for (const Slot& slot : slots_) fill(set, slot);
            arguments.push_back(binding.make_argument(views_of(set), which));
            arguments.back()->allow_nondeterministic = which.allow_nondeterministic;
        }
    }

    void reset() const override {
        for (std::size_t i = 0; i < slots_.size(); ++i) {
            if (slots_[i].content == Content::output) sets_.front()[i].poison();
        }
    }

    double error(std::int64_t elements) const override {
        return largest_error(case_, views_of(sets_.front()), nullptr, elements);
    }

  private:
    void draw_segments() {
        ids_ = draw_names(case_, Content::ids);
        std::vector<std::int64_t> counts(static_cast<std::size_t>(case_.segments()));
        for (const std::int64_t id : ids_) ++counts[static_cast<std::size_t>(id)];
        factors_ = std::ranges::max(counts);

        // The gradient of a sum does not read the rows of empty segments.
        if (case_.name == "unsorted_segment_sum_backward") {
            bytes -= static_cast<double>(std::ranges::count(counts, 0)) /
                     static_cast<double>(counts.size()) * distinct_bytes(slots_[0].layout);
        }
    }

    /// Adds a slot's tensor to a set.
    void fill(std::vector<DeviceTensor>& set, const Slot& slot) {
        const OutputTensor& layout = slot.layout;
        const DeviceTensor& tensor =
            set.emplace_back(layout.dtype, layout.lengths, layout.strides, case_.misalign);
        const Content content = slot.content;
        if (content == Content::values || content == Content::factors) {
            tensor.randomize(++seed_, content == Content::factors ? factors_ : 0);
        } else if (content == Content::ids) {
            write(tensor.view(), ids_);
        } else if (content == Content::sources) {
            write(tensor.view(), draw_names(case_, content));
        } else if (content == Content::state) {
            write(tensor.view(), draw_state(case_, slot));
        } else if (content == Content::plan) {
            const auto ids =
                std::ranges::find(slots_, Content::ids, &Slot::content) - slots_.begin();
            write_plan(set[static_cast<std::size_t>(ids)].view(), case_.segments(), tensor.view());
        }
    }

    Case case_;
    std::vector<Slot> slots_;
    std::vector<std::int64_t> ids_;
    std::int64_t factors_ = 0;  // the most that are multiplied together
    std::uint32_t seed_ = 0;
    std::vector<std::vector<DeviceTensor>> sets_;
};

}  // namespace

std::unique_ptr<Workload> make_slot_workload(const Case& which) {
    return std::make_unique<SlotWorkload>(which);
}

}  // namespace ops::profiler
