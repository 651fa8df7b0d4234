// Short lines, laid end to end: a thread's run may hold several, or parts of two. No thread idles
// whatever the length, and dense tensors move in vectors even if a line is not a whole number of
// them.
#pragma once

#include <cstdint>

#include "ops/scan/block_scan.hpp"
#include "ops/scan/program.hpp"
#include "ops/scan/tile/packed_paths.hpp"
#include "ops/scan/tile/packed_plan.hpp"

namespace ops::detail {

template <class Program, int Threads, int Items>
class PackedTile {
    static constexpr int N = Program::Problem::operands;
    static constexpr int capacity = Threads * Items;
    static constexpr int width = Vector<typename Program::Element>::size;
    static_assert(Items <= 32, "the starts of lines are bits of one word");

    // A lead costs a 16-bit gradient 5%, so its small tile leaves odd lines to its large one.
    static constexpr bool takes_leads = Program::pass != Pass::unwind || width < 8 || Threads > 128;

  public:
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool has_seats = false;

    using Plan = PackedPlan<N, width, capacity, Items, takes_leads>;

    static Plan plan(const Lines<N>& lines, TileLimits /*limits*/) { return Plan::of(lines); }
    static Effort<N> effort(const Plan& plan) { return plan.effort(); }

    OPS_DEVICE PackedTile(const Plan& plan, int group) : plan_(plan) {
        const int sheet = plan.groups_per_sheet.divide(group);
        group_ = group - sheet * plan.groups_per_sheet.value();
        const int held =
            group_ + 1 == plan.groups_per_sheet.value() ? plan.last_lines : plan.tiling.lines;
        first_line_ = sheet * static_cast<int>(plan.lines.batch[0].length) +
                      group_ * plan.tiling.lines + plan.mirrored * (held - 1);
        size_ = held * plan.length.value();

        if (takes_leads && plan.lead_mask != 0) {
            const std::int64_t start = std::int64_t{first_line_} * plan.length.value() + plan.phase;
            lead_ = static_cast<int>(start & plan.lead_mask);
        }
        step_ = plan.length.remainder(own_place() + (takes_leads ? plan.length.value() : 0));
        const int next_start = plan.length.value() - step_;
        starts_ = next_start < Items ? plan.starts << next_start & UINT32_MAX >> (32 - Items) : 0;
    }

    template <class T>
    OPS_DEVICE Run<T, Items> load(int operand) const {
        const PackedRoute& route = plan_.routes[operand];
        const bool descending = route.runs.descending();
        if (group_ < route.vector_groups) {
            return Run<T, Items>::load(run<T>(operand, thread_index()), descending,
                                       readable_items());
        }
        if (is_float16<T> && route.in_bundles) {
            return Stage<T>::load(bundle_path<T>(operand), false, own());
        }
        if (route.dense) {
            return Stage<T>::load(dense_path<T>(operand), false, own_in_memory(descending),
                                  descending);
        }
        return route.across ? Stage<T>::load(across_path<T>(operand), false, own())
                            : Stage<T>::load(strided_path<T>(operand), false, own());
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_next(int operand) const {
        const PackedRoute& route = plan_.routes[operand];
        const int place = own_place() + Items;
        const int line = plan_.length.divide(place);
        if (place >= size_ || place == line * plan_.length.value()) return {};
        const std::int64_t offset =
            std::int64_t{place} * route.stride + std::int64_t{line} * route.skip;
        return Scalar<T>::load(origin<T>(operand) + offset);
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        const PackedRoute& route = plan_.routes[operand];
        const bool descending = route.dense && route.runs.descending();
        const auto packed = Run<T, Items>::of(values, descending);
        if (group_ < route.vector_groups) {
            packed.store(run<T>(operand, thread_index()), own_items());
        } else if (route.dense) {
            Stage<T>::store(dense_path<T>(operand), false, own_in_memory(descending), packed);
        } else if (route.across) {
            Stage<T>::store(across_path<T>(operand), false, own(), packed);
        } else {
            Stage<T>::store(strided_path<T>(operand), false, own(), packed);
        }
    }

    OPS_DEVICE static int lead() { return 0; }
    OPS_DEVICE std::int64_t first_step() const { return step_; }
    OPS_DEVICE Starts starts() const { return {starts_, plan_.length.value()}; }

    template <class M, Direction D>
    OPS_DEVICE auto scan(typename M::State total) const {
        const int length = plan_.length.value();
        int behind = takes_leads ? clamp_count(step_, own())
                                 : step_;  // steps of the entering line in other threads
        if constexpr (D == Direction::backward) {
            behind = length - 1 - plan_.length.remainder(own_place() + Items - 1);
            behind = clamp_count(behind, capacity - Items - own());
        }
        const Segment segment{threads_for(behind), starts_ != 0, threads_for(length - 1)};
        auto& wave_totals = shared<WaveTotals<M, Threads>, ScanTag<M, D>>();
        return scan_threads<M, D, Threads>(total, segment, wave_totals);
    }

  private:
    template <class T>
    using Stage = Staging<T, Items, capacity>;

    OPS_DEVICE static int own() { return thread_index() * Items; }

    /// Among the elements of the tile; negative in a lead.
    OPS_DEVICE int own_place() const { return own() - lead_; }

    OPS_DEVICE Range own_items() const { return {-own_place(), size_ - own_place()}; }

    /// A vector that the tile shares with a neighbour is read whole, which is much quicker.
    /// What that brings of other lines is not used.
    OPS_DEVICE Range readable_items() const {
        Range range = own_items();
        if (!takes_leads || plan_.lead_mask == 0) return range;
        if (group_ > 0) range.first = 0;
        if (group_ + 1 < plan_.groups_per_sheet.value()) {
            range.last = (range.last + width - 1) & -width;
        }
        return range;
    }

    OPS_DEVICE static int own_in_memory(bool descending) {
        return descending ? capacity - Items - own() : own();
    }

    OPS_DEVICE static int threads_for(int steps) {
        return static_cast<int>(ceil_div<unsigned>(static_cast<unsigned>(steps), Items));
    }

    template <class T>
    OPS_DEVICE T* run(int operand, int thread) const {
        return plan_.routes[operand].runs.template run<T>(
            plan_.lines.offset(operand, first_line_) - lead_, thread);
    }

    template <class T>
    OPS_DEVICE AcrossBundles<T, Threads> bundle_path(int operand) const {
        const int length = plan_.length.value();
        return {{{origin<T>(operand), plan_.routes[operand].stride, length,
                  plan_.length.divide(size_), plan_.log2_lines}}};
    }

    template <class T>
    OPS_DEVICE ScalarPath<T, DenseCourse<T, Threads>> dense_path(int operand) const {
        const bool descending = plan_.routes[operand].runs.descending();
        return {{run<T>(operand, descending ? Threads - 1 : 0) + thread_index(),
                 thread_index() - (descending ? capacity - size_ : 0), size_}};
    }

    template <class T>
    OPS_DEVICE ScalarPath<T, StridedCourse<T, Threads>> strided_path(int operand) const {
        const PackedRoute& route = plan_.routes[operand];
        return {{origin<T>(operand), route.stride, route.skip, size_, plan_.reciprocal}};
    }

    template <class T>
    OPS_DEVICE ScalarPath<T, AcrossCourse<T, Threads>> across_path(int operand) const {
        const PackedRoute& route = plan_.routes[operand];
        const int length = plan_.length.value();
        return {{origin<T>(operand), route.stride, route.stride * length + route.skip, length,
                 plan_.length.divide(size_), plan_.log2_lines}};
    }

    template <class T>
    OPS_DEVICE T* origin(int operand) const {
        return opaque(
            plan_.lines.template at<T>(operand, plan_.lines.offset(operand, first_line_)));
    }

    const Plan& plan_;
    int group_;  // in its sheet
    int first_line_;
    int size_;  // elements in the tile
    int lead_ = 0;
    int step_;  // of this thread's first item, in its line
    std::uint32_t starts_;
};

}  // namespace ops::detail
