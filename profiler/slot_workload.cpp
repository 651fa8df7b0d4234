#include "profiler/slot_workload.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "ops/segment.hpp"
#include "profiler/device_tensor.hpp"
#include "profiler/operands.hpp"
#include "profiler/timing.hpp"
#include "profiler/verify.hpp"

namespace ops::profiler {
namespace {

/// Writes a dense tensor of i32, i64 or f64.
template <class Value>
void write(const InputTensor& tensor, const std::vector<Value>& values) {
    const auto as = [&]<class T>(T /*element*/) {
        const std::vector<T> converted(values.begin(), values.end());
        throw_on_error(copy_memory(const_cast<void*>(tensor.data), converted.data(),
                                   converted.size() * sizeof(T)));
    };
    if (tensor.dtype == OPS_I32) return as(std::int32_t{});
    return tensor.dtype == OPS_I64 ? as(std::int64_t{}) : as(double{});
}

void write_plan([[maybe_unused]] const InputTensor& ids, [[maybe_unused]] std::int64_t segments,
                [[maybe_unused]] const OutputTensor& plan) {
#if defined(OPS_WITH_SEGMENT)
    throw_on_error(detail::Call::of<detail::SegmentPlan<std::int64_t>>({}, ids, segments, plan));
#endif
}

void check_segment_flags(const Case& which) {
    const SegmentCase& segment = which.segment;
    if (segment.assume_sorted && segment.ids != IdPattern::sorted &&
        segment.ids != IdPattern::same) {
        throw std::invalid_argument("--assume-sorted needs --ids sorted or --ids same");
    }
    const std::int64_t most = std::max(which.segments(), which.sources());
    if (segment.id_dtype == OPS_I32 && most - 1 > INT32_MAX) {
        throw std::invalid_argument(fmt::format("{} rows or segments need --id-dtype i64", most));
    }
}

class SlotWorkload final : public Workload {
  public:
    explicit SlotWorkload(const Case& which) : case_(which), slots_(slots_of(which)) {
        const Binding& binding = binding_of(which);
        std::vector<OutputTensor> layouts;
        layouts.reserve(slots_.size());
        for (const Slot& slot : slots_) layouts.push_back(slot.layout);
        throw_on_error(binding.check_layouts(layouts, which));
        if (detail::is_empty(which.shape)) {
            throw std::invalid_argument("the shape has no elements to time");
        }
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
        check_segment_flags(case_);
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
