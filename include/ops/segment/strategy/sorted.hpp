// The instance `sorted`: makes a plan unless it is given one, and runs the passes of
// `SortedKernel`. The workspace holds that plan, then the sort's scratch, which the partials reuse.
// For offsets the plan is only their partition into chunks, and a copy of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ops/segment/cost.hpp"
#include "ops/segment/device_segment.hpp"
#include "ops/segment/kernel/sorted.hpp"
#include "ops/segment/program.hpp"

namespace ops::detail {

/// Short chunks give a small problem enough tasks, and long ones leave fewer partials, or none if
/// they hold the usual segment. Those take about 4% of the data, or 16 bytes for each id, or 8 MiB,
/// whichever is most.
inline Level first_level(const SegmentLayout& layout, int state_bytes) {
    const double bytes = layout.bytes(by_id);
    const double growth = static_cast<double>(state_bytes) / layout.element_size;
    const double room =
        std::max({0.04 * bytes, 16.0 * static_cast<double>(layout.ids.count()), 0x1p23});
    const auto row_bytes = static_cast<double>(layout.width() * layout.element_size);
    const double thread_rows = bytes / std::min(row_bytes, 32.0);  // at 32 bytes per thread
    const double longest = 128 * std::min(growth, 2.0);
    Level level{0, 4, 0, layout.ids.count()};
    const auto chunk = [&] { return static_cast<double>(level.chunk()); };
    const double usual =
        8 * static_cast<double>(level.items) / static_cast<double>(layout.ids.segments + 1);
    const auto enough_threads = [&] { return chunk() < usual && usual <= longest ? 3e4 : 2e5; };
    while (growth * bytes / chunk() > room ||
           (chunk() < longest && thread_rows / chunk() > enough_threads())) {
        ++level.log2_chunk;
    }
    return level;
}

/// Launches a pass.
template <class M, class T>
struct SortedPass {
    SegmentLayout layout;
    RowOrder order;
    Level level;
    SortedOutput output;
    typename M::State* partials;
    Reporter reporter;
    Stream stream;
    Fill<T> fill{};
    FinishOf<M> finish{};

    RuntimeError reduce_rows() const {
        return layout.moves_in(vector_bytes) ? start<M, T, Vector<T>>(PlainRows{})
                                             : start<M, T, Scalar<T>>(PlainRows{});
    }

    /// The same in `SplitRows` where a task has enough work to pay for being found twice. That is
    /// a kernel more, so only the commonest operations ask for it.
    RuntimeError reduce_rows_by_length() const {
        const bool has_work = sizeof(typename M::State) > sizeof(accumulator_t<T>) ||
                              layout.width() * layout.element_size >= 256;
        const bool splits = has_work && layout.ids.count() >= 8 * layout.ids.segments &&
                            layout.moves_in(vector_bytes);
        return splits ? start<M, T, Vector<T>>(SplitRows{}) : reduce_rows();
    }

    /// `sources` is null if each row is its own.
    RuntimeError reduce_scaled_rows(const Factors& factors, const SegmentIds* sources) const {
        const auto with = [&]<class Unit, class Factor>(Unit /*unit*/, Factor /*factor*/) {
            const bool gathers = sources != nullptr;
            return start<M, T, Unit>(
                ScaledRows<T, Factor>{factors, gathers, gathers ? *sources : SegmentIds{}},
                gathers ? validation_blocks(*sources) : 0);
        };
        if (layout.moves_in(vector_bytes)) {
            if (factors.is_broadcast_over(Vector<T>::size)) return with(Vector<T>{}, Scalar<T>{});
            if (factors.moves_in_vectors(Vector<T>::size)) return with(Vector<T>{}, Vector<T>{});
        }
        return with(Scalar<T>{}, Scalar<T>{});
    }

    /// Launches the passes after this one.
    RuntimeError reduce_all_partials() const {
        RuntimeError error{};
        for (SortedPass pass = *this; !error && pass.level.chunks() > 0;) {
            error = pass.reduce_partials();
        }
        return error;
    }

    /// Launches this one over any terms, in column tiles of at most `widest` columns.
    template <class Monoid, class Element, class Unit, class Terms>
    RuntimeError start(const Terms& terms, int validators = 0,
                       std::int64_t widest = INT64_MAX) const {
        using Kernel = SortedKernel<Monoid, Element, Unit, T, Terms>;
        constexpr int items = Kernel::Reduce::columns;
        const SegmentThreadMap map =
            SegmentThreadMap::covering(std::min(layout.width(), widest), items);
        const std::int64_t tasks =
            level.chunks() + (level.shift == 0 ? layout.ids.segments : level.items);
        const std::int64_t column_tiles = map.column_tiles(layout.width(), items);
        if (level.shift == 0 && layout.ids.is_planned()) validators = std::max(validators, 1);
        const std::int64_t row_tiles = map.row_tiles(tasks);
        const Divisor inner_tiles(Kernel::is_blocked ? row_tiles : column_tiles);
        return launch(Kernel{layout, order, level, map, inner_tiles, output, validators, partials,
                             terms, finish, fill, reporter},
                      static_cast<std::uint32_t>(validators + row_tiles * column_tiles), stream);
    }

  private:
    /// Becomes the pass over the partials that this one left, and launches that.
    RuntimeError reduce_partials() {
        using State = typename M::State;
        level = level.next();
        layout = layout.with_dense(by_id, partials, level.items);
        partials += level.items * layout.width();
        return start<OfStates<M>, State, Scalar<State>>(PlainRows{});
    }
};

/// If it `Scales`, its first pass is over scaled rows.
template <class M, class T, bool Scales = false>
class Sorted {
    using State = typename M::State;

  public:
    static Estimate estimate(const SegmentProblem& problem) { return estimate_with(problem, 0); }

    /// The workspace ends with `spare` bytes, which are free once the plan is made.
    static Estimate estimate_with(const SegmentProblem& problem, std::size_t spare) {
        const SegmentLayout& layout = problem.layout;
        const bool is_ordered = layout.ids.is_planned() || problem.offsets;
        Estimate estimate = is_ordered ? Estimate{} : planner(problem).estimate;
        std::size_t partials = 0;
        const Level first = first_level(layout, sizeof(State));
        estimate.work.add(work(problem, first));
        for (Level level = first; level.items > 0; level = level.next()) {
            partials += static_cast<std::size_t>(level.chunks() * layout.width()) * sizeof(State);
            if (level.shift > 0) estimate.work.add_short(1);
        }
        estimate.workspace_bytes =
            plan_bytes(problem) + std::max(estimate.workspace_bytes, padded(partials) + spare);
        return estimate;
    }

    static RuntimeError run(const SegmentProblem& problem, void* workspace, Stream stream) {
        return run_with(problem, SortedOutput::results, workspace, stream, [](const auto& pass) {
            if constexpr (std::is_same_v<M, reduce::Monoid<reduce::Add, float>>) {
                return pass.reduce_rows_by_length();
            } else {
                return pass.reduce_rows();
            }
        });
    }

    /// Leaves the unrounded states, in a dense matrix by segment that holds those.
    static RuntimeError run_to_states(const SegmentProblem& problem, void* workspace,
                                      Stream stream) {
        return run_with(problem, SortedOutput::states, workspace, stream,
                        [](const SortedPass<M, T>& pass) { return pass.reduce_rows_by_length(); });
    }

    /// `read(pass)` launches the first pass.
    template <class Read>
    static RuntimeError run_with(const SegmentProblem& problem, SortedOutput output,
                                 void* workspace, Stream stream, const Read& read,
                                 const FinishOf<M>& finish = {}) {
        return with_first_pass(problem, output, workspace, stream, [&](SortedPass<M, T> pass) {
            pass.finish = finish;
            const RuntimeError error = read(pass);
            return error ? error : pass.reduce_all_partials();
        });
    }

    /// Makes any plan, and leaves all the passes to `use(pass)`.
    template <class Use>
    static RuntimeError with_first_pass(const SegmentProblem& problem, SortedOutput output,
                                        void* workspace, Stream stream, const Use& use) {
        const SegmentLayout& layout = problem.layout;
        void* scratch = static_cast<std::byte*>(workspace) + plan_bytes(problem);
        auto* made = static_cast<std::int64_t*>(workspace);
        RowOrder order{};
        RuntimeError error{};
        if (problem.offsets) {
            const Partition path = partition(*problem.offsets, layout, workspace);
            auto* starts = reinterpret_cast<std::int64_t*>(path.coordinates + path.spans + 1);
            error = PartitionKernel<std::int64_t>::start(path, starts, problem.errors, stream);
            order = RowOrder::of(path, starts);
        } else if (layout.ids.is_planned()) {
            order = RowOrder::of(layout.ids, problem.starts, false);
        } else {
            error = planner(problem).instance->run(planning(problem, made), scratch, stream);
            order = RowOrder::of(layout.ids, made, skips_sort(problem));
        }
        if (error) return error;
        return use(SortedPass<M, T>{layout, order, first_level(layout, sizeof(State)), output,
                                    static_cast<State*>(scratch), problem.errors.reporter(), stream,
                                    Fill<T>::of(problem.fill)});
    }

  private:
    static Work work(const SegmentProblem& problem, const Level& level) {
        const SegmentLayout& layout = problem.layout;
        const int unit = unit_bytes(layout);
        const auto tasks = static_cast<double>(level.chunks() + layout.ids.segments);
        const auto row_units = static_cast<double>(layout.width() * layout.element_size) / unit;
        Work work = work_on(Scales ? "gather.sorted" : "segment.sorted", tasks * row_units);
        work = with_rows(work, layout, unit, Scales || !(problem.sorted || problem.offsets));
        work.launches = problem.offsets ? 2 : 1;
        work.thread.lookups = static_cast<double>(level.items) / (tasks + 1);
        work.thread.arithmetic = work.thread.lookups * unit / sizeof(T) * sizeof(State);
        work.thread.waits = static_cast<double>(std::min(level.chunk(), level.items));
        return work;
    }

    static Partition partition(const Offsets& offsets, const SegmentLayout& layout,
                               void* workspace) {
        return Partition::of(offsets, 0, first_level(layout, sizeof(State)).chunk(), workspace);
    }

    /// Few ids take less time to sort than to verify as sorted.
    static bool skips_sort(const SegmentProblem& problem) {
        const SegmentIds& ids = problem.layout.ids;
        return problem.sorted && !ids.is_planned() && ids.count() > 8192;
    }

    static SegmentPlanProblem planning(const SegmentProblem& problem, std::int64_t* starts) {
        return {problem.layout.ids, starts, nullptr, skips_sort(problem), Scales, problem.errors};
    }

    static Pick<SegmentPlanProblem> planner(const SegmentProblem& problem) {
        const Described<SegmentPlanProblem> described{.problem = planning(problem, nullptr)};
        return pick(instances<SegmentPlan<std::int64_t>>(), described, {});
    }

    static std::size_t plan_bytes(const SegmentProblem& problem) {
        const SegmentIds& ids = problem.layout.ids;
        if (problem.offsets) {
            return partition(*problem.offsets, problem.layout, nullptr).bytes() +
                   padded(static_cast<std::size_t>(ids.segments + 1) * sizeof(std::int64_t));
        }
        const auto words = static_cast<std::size_t>(ids.segments + 1 + ids.count());
        return ids.is_planned() ? 0 : padded(words * sizeof(std::int64_t) + sizeof(KeptRows));
    }
};

}  // namespace ops::detail
