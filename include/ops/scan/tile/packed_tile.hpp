// Short lines, laid end to end: a thread's run may hold several, or parts of two. No thread idles
// whatever the length, and dense tensors move in vectors even if a line is not a whole number of
// them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "ops/core/traversal.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/scan/tile/packed_paths.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

template <class Program, int Threads, int Items>
class PackedTile {
    static constexpr int N = Program::Problem::operands;
    static constexpr int capacity = Threads * Items;
    static constexpr int width = Vector<typename Program::Element>::size;
    static_assert(Items <= 32, "the starts of lines are bits of one word");

  public:
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool has_seats = false;

    /// Element p of a tile is at p · stride + ⌊p / length⌋ · skip.
    struct Route {
        int stride;
        int skip;
        bool dense;
        bool across;  // neighbouring lines are closer than neighbouring steps
        RunLayout runs;
        int vector_groups;  // how many of a sheet's tiles move in vectors
        bool in_bundles;    // it is read in vectors across the lines
    };

    struct Plan {
        Lines<N> lines;
        Tiling tiling{};
        Divisor length{};
        Divisor groups_per_sheet{};    // a sheet is the lines of the fastest batch dim
        int log2_lines = 0;            // in a tile, if an operand runs across them
        int last_lines = 0;            // in a sheet's last tile
        std::uint32_t starts = 0;      // the bits at multiples of the length
        std::uint32_t reciprocal = 0;  // ⌈2^32 / length⌉, which divides any place in a tile exactly
        int mirrored = 0;              // 1 if a tile's lines go last to first, as reversed steps do
        int lead_mask = 0;             // if not 0, each tile starts early, on a vector
        int phase = 0;                 // of the first tile, in elements
        Array<Route, N> routes{};
    };

    static Plan plan(const Lines<N>& lines, TileLimits /*limits*/) {
        Plan plan{lines, {.threads = Threads}};
        Tiling& tiling = plan.tiling;
        const Axis<N>& sheet = lines.batch[0];
        if (lines.count > INT32_MAX) tiling.refusal = "there are 2^31 lines or more";
        if (lines.step.length > capacity) tiling.refusal = "a line is longer than a tile";
        if (tiling.refusal != nullptr) return plan;
        const int length = static_cast<int>(lines.step.length);

        const auto is_across = [&](int k) { return length > 1 && lines.runs_across(k); };
        tiling.lines = lines_in_tile(length, lines.element_size[0]);
        const int with_lead = drifts_together(lines) ? (capacity - (width - 1)) / length : 0;
        if (!is_whole(tiling.lines * length) || 16 * tiling.lines < 15 * with_lead) {
            tiling.lines = with_lead > 0 ? with_lead : tiling.lines;
        }
        plan.log2_lines =
            static_cast<int>(std::bit_width(static_cast<unsigned>(capacity / length))) - 1;
        for (int k = 0; k < N; ++k) {
            if (is_across(k)) tiling.lines = 1 << plan.log2_lines;
        }
        const std::int64_t groups_per_sheet = ceil_div<std::int64_t>(sheet.length, tiling.lines);
        tiling.groups = groups_per_sheet * (lines.count / sheet.length);

        plan.length = Divisor(length);
        plan.reciprocal = UINT32_MAX / static_cast<std::uint32_t>(length) + 1;
        plan.groups_per_sheet = Divisor(groups_per_sheet);
        plan.last_lines = static_cast<int>(sheet.length - (groups_per_sheet - 1) * tiling.lines);
        for (int i = 0; i < Items; i += length) plan.starts |= 1U << i;
        plan.mirrored = (lines.step.stride[0] < 0) != (sheet.stride[0] < 0);
        for (int k = 0; k < N; ++k) {
            const std::int64_t across = plan.mirrored ? -sheet.stride[k] : sheet.stride[k];
            const std::int64_t along = length > 1 ? lines.step.stride[k] : across;
            // Offsets within a tile are ints. A course across the lines uses none past a line's
            // end.
            const std::int64_t steps = is_across(k) ? length : capacity;
            if (std::abs(along) > INT32_MAX / (4 * steps) ||
                std::abs(across) > INT32_MAX / (4 * capacity)) {
                tiling.refusal = "the strides are too large";
                return plan;
            }
            const std::int64_t skip = sheet.length > 1 ? across - along * length : 0;
            plan.routes[k] = {static_cast<int>(along),
                              static_cast<int>(skip),
                              std::abs(along) == 1 && skip == 0,
                              is_across(k),
                              RunLayout(lines.data[k], lines.element_size[k], along, Items),
                              0,
                              fits_bundles(plan, k) && is_aligned(lines.data[k])};
            plan.routes[k].vector_groups = count_vector_groups(plan, k);
        }
        if (tiling.lines <= with_lead) take_leads(plan);
        return plan;
    }

    static Effort<N> effort(const Plan& plan) {
        const int length = plan.length.value();
        Effort<N> effort{4.0, 20.0 + 1.01 * block_scan_instructions(ceil_div(length - 1, Items)),
                         0.6};
        for (int k = 0; k < N; ++k) {
            const Route& route = plan.routes[k];
            const int size = plan.tiling.lines * length;
            const bool whole = size * plan.lines.element_size[k] % vector_bytes == 0 ||
                               (drifts_together(plan.lines) && size + width <= capacity + 1);
            if (route.dense) {
                effort.access[k] = {whole && plan.lines.keeps_alignment(k, 1) ? 1.1 : 3.0,
                                    INT32_MAX};
            } else {
                const bool adjacent =
                    std::abs(route.across ? plan.lines.batch[0].stride[k] : route.stride) <= 1;
                const int stripe = route.across
                                       ? clamp_count(plan.lines.batch[0].length, plan.tiling.lines)
                                       : length;
                effort.access[k] = {!route.across           ? 9.0
                                    : fits_bundles(plan, k) ? 10.0
                                                            : 20.0,
                                    adjacent ? stripe : 1};
                effort.wait_us += 0.1;
            }
        }
        return effort;
    }

    OPS_DEVICE PackedTile(const Plan& plan, int group) : plan_(plan) {
        const int sheet = plan.groups_per_sheet.divide(group);
        group_ = group - sheet * plan.groups_per_sheet.value();
        const int held =
            group_ + 1 == plan.groups_per_sheet.value() ? plan.last_lines : plan.tiling.lines;
        first_line_ = sheet * static_cast<int>(plan.lines.batch[0].length) +
                      group_ * plan.tiling.lines + plan.mirrored * (held - 1);
        size_ = held * plan.length.value();

        const auto start =
            static_cast<unsigned>(first_line_) * static_cast<unsigned>(plan.length.value());
        place_ = own() - ((static_cast<int>(start % width) + plan.phase) & plan.lead_mask);
        step_ = plan.length.remainder(place_ + plan.length.value());
        const int next_start = plan.length.value() - step_;
        starts_ = next_start < Items ? plan.starts << next_start & UINT32_MAX >> (32 - Items) : 0;
    }

    template <class T>
    OPS_DEVICE Run<T, Items> load(int operand) const {
        const Route& route = plan_.routes[operand];
        const bool descending = route.runs.descending();
        if (group_ < route.vector_groups) {
            return Run<T, Items>::load(own_run<T>(operand), descending, readable_items());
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
        const Route& route = plan_.routes[operand];
        const int place = place_ + Items;
        const int line = plan_.length.divide(place);
        if (place >= size_ || place == line * plan_.length.value()) return {};
        const std::int64_t offset =
            std::int64_t{place} * route.stride + std::int64_t{line} * route.skip;
        return Scalar<T>::load(origin<T>(operand) + offset);
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        const Route& route = plan_.routes[operand];
        const bool descending = route.dense && route.runs.descending();
        const auto packed = Run<T, Items>::of(values, descending);
        if (group_ < route.vector_groups) {
            packed.store(own_run<T>(operand), own_items());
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
    OPS_DEVICE typename M::State scan(typename M::State total) const {
        const int length = plan_.length.value();
        int behind = clamp_count(step_, own());  // steps of the entering line in other threads
        if constexpr (D == Direction::backward) {
            behind = length - 1 - plan_.length.remainder(place_ + Items - 1);
            behind = clamp_count(behind, capacity - Items - own());
        }
        const Segment segment{threads_for(behind), starts_ != 0, threads_for(length - 1)};
        auto& wave_totals = shared<WaveTotals<M, Threads>, ScanTag<M, D>>();
        return scan_threads<M, D, Threads>(total, segment, wave_totals);
    }

  private:
    template <class T>
    using Stage = Staging<T, Items, capacity>;

    /// A tile of whole vectors keeps the next one aligned. Whole memory sectors are better still,
    /// if they cost only a few lines.
    static int lines_in_tile(int length, int element_size) {
        const int most = capacity / length;
        const auto filling = [&](int bytes) {
            return most - most % (bytes / std::gcd(bytes, length * element_size));
        };
        for (const int bytes : {64, 32}) {
            if (32 * filling(bytes) >= 31 * most) return filling(bytes);
        }
        return filling(vector_bytes) > 0 ? filling(vector_bytes) : most;
    }

    static bool is_whole(std::int64_t elements) { return elements % width == 0; }

    /// Whether all operands are dense, rising and alike, and a lead is shorter than a line.
    static bool drifts_together(const Lines<N>& lines) {
        bool together = lines.rank == 1 && lines.step.length >= width;
        for (int k = 0; k < N; ++k) {
            together &= lines.element_size[k] * width == vector_bytes &&
                        lines.step.stride[k] == 1 && lines.batch[0].stride[k] == lines.step.length;
        }
        return together;
    }

    /// If such operands are equally far off alignment, every tile moves in vectors. To the
    /// program, its lead is the end of another line.
    static void take_leads(Plan& plan) {
        const auto misalignment = [](const Route& each) { return each.runs.lowest % vector_bytes; };
        const auto first = misalignment(plan.routes[0]);
        if (std::ranges::count(plan.routes.items, first, misalignment) < N) return;
        plan.lead_mask = width - 1;
        plan.phase = static_cast<int>(first) / plan.lines.element_size[0];
        for (Route& each : plan.routes.items) each.vector_groups = plan.groups_per_sheet.value();
    }

    /// Only 2-byte elements are short enough of instructions to need this.
    static bool fits_bundles(const Plan& plan, int operand) {
        const Lines<N>& lines = plan.lines;
        return lines.element_size[operand] == 2 && lines.step.length > 1 &&
               lines.runs_across(operand) && plan.mirrored == 0 && is_whole(plan.tiling.lines) &&
               lines.is_made_of_vectors(width, operand) && is_whole(lines.step.stride[operand]);
    }

    /// A dense operand moves in vectors in the tiles whose first element is aligned. That may
    /// leave out a sheet's last tile if it is mirrored.
    static int count_vector_groups(const Plan& plan, int operand) {
        const Lines<N>& lines = plan.lines;
        const Route& route = plan.routes[operand];
        const int size = lines.element_size[operand];
        const auto fills_vectors = [&](int held) {
            return held * lines.step.length * size % vector_bytes == 0;
        };
        const std::int64_t across = lines.batch[0].stride[operand];
        const std::uintptr_t lowest =
            route.runs.lowest - static_cast<std::uintptr_t>(plan.mirrored * across * size);
        const int groups = plan.groups_per_sheet.value();
        if (!route.dense || lowest % vector_bytes != 0 || !lines.keeps_alignment(operand, 1) ||
            (groups > 1 && !fills_vectors(plan.tiling.lines))) {
            return 0;
        }
        return plan.mirrored == 0 || fills_vectors(plan.last_lines) ? groups : groups - 1;
    }

    OPS_DEVICE static int own() { return thread_index() * Items; }

    OPS_DEVICE Range own_items() const { return {-place_, size_ - place_}; }

    /// A vector that the tile shares with a neighbour is read whole, which is much quicker.
    /// What that brings of other lines is not used.
    OPS_DEVICE Range readable_items() const {
        Range items = own_items();
        if (plan_.lead_mask != 0 && group_ > 0) items.first = 0;
        if (group_ + 1 < plan_.groups_per_sheet.value()) {
            items.last = (items.last + plan_.lead_mask) & ~plan_.lead_mask;
        }
        return items;
    }

    OPS_DEVICE static int own_in_memory(bool descending) {
        return descending ? capacity - Items - own() : own();
    }

    OPS_DEVICE static int threads_for(int steps) {
        return static_cast<int>(ceil_div<unsigned>(static_cast<unsigned>(steps), Items));
    }

    template <class T>
    OPS_DEVICE T* run(int operand, int thread) const {
        return plan_.routes[operand].runs.template run<T>(plan_.lines.offset(operand, first_line_),
                                                          thread);
    }

    template <class T>
    OPS_DEVICE T* own_run(int operand) const {
        return run<T>(operand, thread_index()) - (own() - place_);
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
        const Route& route = plan_.routes[operand];
        return {{origin<T>(operand), route.stride, route.skip, size_, plan_.reciprocal}};
    }

    template <class T>
    OPS_DEVICE ScalarPath<T, AcrossCourse<T, Threads>> across_path(int operand) const {
        const Route& route = plan_.routes[operand];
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
    int size_;   // elements in the tile
    int place_;  // of this thread's first item; negative in a lead
    int step_;   // of that item, in its line
    std::uint32_t starts_;
};

}  // namespace ops::detail
