#include "profiler/segment_workload.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "ops/segment.hpp"
#include "profiler/device_tensor.hpp"
#include "profiler/timing.hpp"
#include "profiler/verify.hpp"

namespace ops::profiler {
namespace {

/// The input, the ids and the output, with no data.
std::vector<OutputTensor> layouts_of(const Case& which) {
    const SegmentCase& segment = which.segment;
    if (segment.id_rank > std::ssize(which.shape)) {
        throw std::invalid_argument(fmt::format("--id-rank is {}, but the shape has rank {}",
                                                segment.id_rank, which.shape.size()));
    }
    if (segment.assume_sorted && segment.ids != IdPattern::sorted &&
        segment.ids != IdPattern::same) {
        throw std::invalid_argument("--assume-sorted needs --ids sorted or --ids same");
    }
    const OutputTensor ids = layout_of(segment.id_dtype, which.id_shape());
    throw_on_error(detail::check_ids(ids));
    return {layout_of(which.dtype, which.input_shape(), which.input_strides), ids,
            layout_of(which.dtype, which.output_shape(), which.output_strides)};
}

template <class Id>
void write_ids(const DeviceTensor& tensor, const std::vector<std::int64_t>& ids) {
    const std::vector<Id> narrow(ids.begin(), ids.end());
    throw_on_error(copy_memory(const_cast<void*>(tensor.view().data), narrow.data(),
                               narrow.size() * sizeof(Id)));
}

template <class T>
TensorView<T> typed(const DeviceTensor& tensor) {
    return {static_cast<T*>(const_cast<void*>(tensor.view().data)), tensor.view().lengths};
}

class SegmentWorkload final : public Workload {
  public:
    explicit SegmentWorkload(const Case& which) : case_(which) {
        const Binding& binding = binding_of(which);
        const std::vector<OutputTensor> layouts = layouts_of(which);
        throw_on_error(binding.check_layouts(layouts, which));
        const std::int64_t segments = which.segments();
        if (detail::is_empty(which.shape) || segments == 0) {
            throw std::invalid_argument("the shape has no elements to time");
        }
        if (which.segment.id_dtype == OPS_I32 && segments - 1 > INT32_MAX) {
            throw std::invalid_argument(fmt::format("{} segments need --id-dtype i64", segments));
        }
        title = command_line(which);
        error_bound = profiler::error_bound(which);
        instances = binding.instances();

        const auto ids = draw_ids(which.segment.ids, which.id_count(), segments);
        std::vector<std::int64_t> counts(static_cast<std::size_t>(segments));
        for (const std::int64_t id : ids) ++counts[static_cast<std::size_t>(id)];

        // The gradient does not read the rows of empty segments.
        const double empty =
            static_cast<double>(std::ranges::count(counts, 0)) / static_cast<double>(segments);
        for (const OutputTensor& layout : layouts) bytes += distinct_bytes(layout);
        if (which.function().is_gradient()) bytes -= empty * distinct_bytes(layouts[0]);

        const std::int64_t factors =
            which.function().fold == OPS_FOLD_PROD ? std::ranges::max(counts) : 0;
        sets_.resize(static_cast<std::size_t>(buffer_sets(bytes)));
        std::uint32_t seed = 0;
        for (std::vector<DeviceTensor>& set : sets_) {
            for (const OutputTensor& each : layouts) {
                set.emplace_back(each.dtype, each.lengths, each.strides, which.misalign);
            }
            set[0].randomize(++seed, factors);
            if (which.segment.id_dtype == OPS_I32) {
                prepare<std::int32_t>(set, ids);
            } else {
                prepare<std::int64_t>(set, ids);
            }
            arguments.push_back(binding.make_argument(views_of(set), which));
            arguments.back()->allow_nondeterministic = which.allow_nondeterministic;
        }
    }

    void reset() const override { sets_.front()[2].poison(); }

    double error(std::int64_t elements) const override {
        return largest_segment_error(case_, views_of(sets_.front()), elements);
    }

  private:
    /// Writes the ids, and adds their plan if the case has one.
    template <class Id>
    void prepare(std::vector<DeviceTensor>& set, const std::vector<std::int64_t>& ids) const {
        write_ids<Id>(set[1], ids);
        if (!case_.segment.planned) return;
        set.emplace_back(OPS_I64, Dims{segment_plan_length(std::ssize(ids), case_.segments())},
                         Dims{1});
        throw_on_error(
            plan_segments(typed<Id>(set[1]), case_.segments(), typed<std::int64_t>(set[3])));
    }

    Case case_;
    std::vector<std::vector<DeviceTensor>> sets_;
};

}  // namespace

std::unique_ptr<Workload> make_segment_workload(const Case& which) {
    return std::make_unique<SegmentWorkload>(which);
}

}  // namespace ops::profiler
