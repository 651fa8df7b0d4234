// Plans and launches a program. The tile and the order of every merge follow from the length, the
// dtype and whether x is column-major, so over a contiguous axis the results are batch-invariant.
// For that reason an operation has one instance.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/core/for_each.hpp"
#include "ops/reduce/combine.hpp"
#include "ops/rowwise/column_sums.hpp"
#include "ops/rowwise/kernel/merge_tiles.hpp"
#include "ops/rowwise/kernel/rows.hpp"
#include "ops/tile/thread_tile.hpp"
#include "ops/tile/warp_tile.hpp"

namespace ops::detail {

struct RowTuning {
    SpanLimits limits;
    int vectors;    // of each operand, in a thread
    int registers;  // a budget per thread
};

inline std::size_t part_bytes(std::int64_t count, std::size_t size) {
    return padded(static_cast<std::size_t>(count) * size);
}

/// The room for the states that `combine_parts` is given, and for its own. There is always some.
inline std::size_t bytes_to_combine(std::int64_t lines, std::int64_t parts, int size,
                                    bool invariant = false) {
    return std::max(
        padded(estimate_combining(lines, parts, size, invariant).workspace_bytes),
        part_bytes(std::max<std::int64_t>(lines * parts, 1), static_cast<std::size_t>(size)));
}

template <class Program, class Tile, int Registers>
class RowSchedule {
    using Kernel = RowKernel<Program, Tile, Registers>;
    using Reduce = typename Kernel::Reduce;
    using State = typename Kernel::State;

    /// The rows that a thread adds in turn to its column sums, which bounds their error.
    static constexpr int most_turns = 128;

    /// Of each input, on a multiprocessor. With more, a prefetch costs 10% on an H100.
    static constexpr int enough_bytes_loading = 24 << 10;

    /// Of all inputs, between a block's loads and its prefetch. On an H100 2 to 4 MB are alike, and
    /// from 8 MB lines leave L2 before they are used.
    static constexpr int bytes_ahead = 3 << 20;

  public:
    RowSchedule(const RowProblem& problem, const RowTuning& tuning)
        : problem_(problem), plan_(Tile::plan(problem.lines, tuning.limits)) {
        const Tiling& tiling = plan_.tiling;
        const bool is_split = Program::accumulates && tiling.along > 1;
        waits_ = is_split && Program::maps &&
                 tiling.along <= Reduce::most_tiles_per_lane * Reduce::lanes_for(plan_.map);
        merges_ = is_split && !waits_;

        groups_ = tiling.across;
        // An empty tensor may have rows of any length.
        const std::int64_t steps = problem.lines.count > 0 ? problem.lines.step.length : 0;
        const std::int64_t row_bytes = steps * problem.lines.element_size[of_x];
        if (Program::column_sums > 0) {
            // Blocks that loop fill the GPU a whole number of times, and prefetch their next turn.
            // A CU of AMD's has twice the registers, and its compiler takes nearly twice as many.
            const int together = 65536 / tuning.registers / tiling.threads;
            const int resident = current_gpu().size.multiprocessors * together;
            const std::int64_t at_once = std::max<std::int64_t>(resident / tiling.along, 1);
            groups_ = std::min(groups_, ceil_div(groups_, at_once * most_turns) * at_once);
            if (is_split || together * tiling.lines * row_bytes < enough_bytes_loading) {
                rows_ahead_ = groups_ * tiling.lines;
            }
        } else if (plan_.map.warps > 1 && row_bytes > 0 && !merges_) {
            // The spans of a row wait for the slowest of their loads, which then come from L2.
            rows_ahead_ = scaled_to_cache(bytes_ahead) / (row_bytes * Program::inputs);
        }
    }

    std::size_t workspace_bytes() const { return state_bytes() + partial_bytes(); }

    RuntimeError run(const Program& program, void* workspace, Stream stream) const {
        auto* partials = reinterpret_cast<typename Kernel::ColumnSum*>(
            has_sums() ? static_cast<std::byte*>(workspace) + state_bytes() : nullptr);
        if (problem_.lines.count > 0) {
            if (auto error = run_rows(program, workspace, partials, stream)) return error;
        }
        if constexpr (Program::column_sums > 0) {
            using Columns = ColumnSums<typename Program::Element, Program::column_sums>;
            if (has_sums()) {
                return combine_parts(Columns(problem_, plan_.map), partials, columns(), parts(),
                                     stream);
            }
        }
        return {};
    }

  private:
    RuntimeError run_rows(const Program& program, void* workspace,
                          typename Kernel::ColumnSum* partials, Stream stream) const {
        const auto tiles = static_cast<int>(plan_.tiling.along);
        const auto start = [&](RowPass pass, State* states) {
            const Reduce reduce{log2_ceil(Reduce::lanes_for(plan_.map)), waits_ ? tiles : 1,
                                static_cast<TileStatus<typename Kernel::State>*>(workspace)};
            const Kernel kernel{program,
                                pass,
                                Divisor(tiles),
                                static_cast<int>(groups_),
                                rows_ahead_,
                                reduce,
                                states,
                                pass == RowPass::accumulate ? nullptr : partials,
                                problem_.word_stride,
                                plan_};
            return launch(kernel, static_cast<std::uint32_t>(groups_ * tiles), stream,
                          plan_.tiling.threads);
        };
        if constexpr (Program::accumulates) {
            if (merges_) {
                auto* states = static_cast<State*>(workspace);
                RuntimeError error = start(RowPass::accumulate, states);
                if (!error) error = merge_tiles(program, problem_, states, tiles, stream);
                return error || !Program::maps ? error : start(RowPass::map, states);
            }
            if (waits_) {
                if (auto error = zero_async(workspace, state_bytes(), stream)) return error;
            }
        }
        return start(RowPass::both, nullptr);
    }

    std::size_t state_bytes() const {
        const std::int64_t rows = problem_.lines.count;
        if (waits_) {
            return part_bytes(plan_.tiling.across * plan_.tiling.lines * plan_.tiling.along,
                              sizeof(TileStatus<typename Kernel::State>));
        }
        return merges_ ? part_bytes(rows * states_to_merge(plan_.tiling.along), sizeof(State)) : 0;
    }

    bool has_sums() const {
        return Program::column_sums > 0 && (problem_.has(of_dweight) || problem_.has(of_dbias));
    }

    std::int64_t columns() const { return plan_.tiling.along * Tile::items * plan_.map.threads(); }
    std::int64_t parts() const {
        return std::min(problem_.lines.count, groups_ * plan_.tiling.lines);
    }

    std::size_t partial_bytes() const {
        constexpr int size = sizeof(typename Kernel::ColumnSum);
        return has_sums() ? bytes_to_combine(columns(), parts(), size) : 0;
    }

    const RowProblem& problem_;
    typename Tile::Plan plan_;
    bool waits_, merges_;
    std::int64_t groups_;
    std::int64_t rows_ahead_ = 0;
};

template <class Program, RowTuning Tuning>
struct RowStrategy {
    using T = typename Program::Element;
    using Threads = ThreadTile<T, row_operands>;
    using Warps = WarpTile<T, row_operands, Tuning.limits.threads, Tuning.vectors>;

    /// Calls `use` with the schedule for the problem's tile.
    template <class Use>
    static auto with_schedule(const RowProblem& problem, const Use& use) {
        const std::int64_t length = problem.lines.step.length;
        constexpr int width = Vector<T>::size;
        const bool is_short =
            length < 2 * width || (length <= Threads::most_steps && length % width != 0);
        if (is_short || problem.lines.is_column_major(of_x)) {
            RowTuning tuning = Tuning;
            tuning.registers = 128;
            return use(RowSchedule<Program, Threads, 0>(problem, tuning));
        }
        return use(RowSchedule<Program, Warps, Tuning.registers>(problem, Tuning));
    }

    static std::size_t workspace_bytes(const RowProblem& problem) {
        return with_schedule(problem, [](const auto& each) { return each.workspace_bytes(); });
    }

    static RuntimeError run(const Program& program, const RowProblem& problem, void* workspace,
                            Stream stream) {
        return with_schedule(
            problem, [&](const auto& each) { return each.run(program, workspace, stream); });
    }
};

inline constexpr std::string_view row_instance = "by_length";

/// The instance list of an operation that is one program, which is made from its problem.
template <class Problem, class Program, RowTuning Tuning>
class RowInstances {
    using Strategy = RowStrategy<Program, Tuning>;

    static Estimate estimate(const Problem& problem) {
        return {nullptr, Strategy::workspace_bytes(problem)};
    }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        return Strategy::run(Program(problem), problem, workspace, stream);
    }

  public:
    static constexpr std::array all{Instance<Problem>{row_instance, &estimate, &run}};
};

}  // namespace ops::detail
