// A block loads a tile, accumulates it, learns the state of its rows, and maps the items that it
// still holds. If the program has column sums, the block goes on to the same tile of later rows,
// and keeps those sums in registers. With two tiles to a row and two groups of blocks:
//
//     row 0   [ block 0 ][ block 1 ]
//     row 1   [ block 2 ][ block 3 ]
//     row 2   [ block 0 ][ block 1 ]
#pragma once

#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/rowwise/kernel/row_reduce.hpp"
#include "ops/rowwise/program.hpp"

namespace ops::detail {

/// A row of too many tiles for them to wait for each other takes two launches, and is read twice.
enum class RowPass { both, accumulate, map };

template <class Program, class Tile, int Registers>
struct RowKernel {
    using T = typename Program::Element;
    using State = typename Program::M::State;
    using Reduce = RowReduce<typename Program::M, Tile>;
    using ColumnSum = Array<typename Program::Value, Program::column_sums == 2 ? 2 : 1>;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;

    Program program;
    RowPass pass;
    Divisor tiles;  // in a row
    int groups;
    std::int64_t rows_ahead;  // to the tile that the block prefetches, or 0
    Reduce reduce;
    State* states;        // [row][tile] from a pass that accumulates, and [row] for one that maps
    ColumnSum* partials;  // see column_sums.hpp
    std::int64_t word_stride;
    typename Tile::Plan plan;

    OPS_DEVICE auto preload(auto load) const {
        const auto& lines = plan.lines;
        return load(tiles, plan.tiling.lines, plan.tiling.across, plan.map, lines.count, lines.rank,
                    lines.data[of_x], lines.batch[0].stride[of_x]);
    }

    OPS_DEVICE void operator()() const {
        const int group = tiles.divide(static_cast<int>(block_index()));
        const int own = static_cast<int>(block_index()) - group * tiles.value();
        Held held{};

        // After a fallback the block holds another tile, and must load its own again.
        int along = own;
        bool has_weight = false;
        int patience = Reduce::full_patience;
        OPS_NO_UNROLL
        for (int across = group; across < plan.tiling.across;) {
            const Tile tile(plan, across, along);
            const bool writes = along == 0 && is_first(tile);
            const Row<T> row{plan.lines, word_stride, tile.offsets(), tile.line(), writes};
            load(tile, row, has_weight, held);
            State state{};
            int missing = -1;
            if constexpr (Program::accumulates) {
                if (Program::maps && pass == RowPass::map) {
                    state = states[tile.coord().valid ? row.index : 0];
                } else {
                    state = program.accumulate(tile, held.given, held.in);
                    missing = row_reduce()(plan, tile, across, along, patience, state);
                }
            }
            if (missing >= 0 || along != own) {
                along = missing >= 0 ? missing : own;
                has_weight = false;
                patience = 0;
                continue;
            }
            finish(tile, row, along, state, held);
            if constexpr (Program::column_sums == 0) return;
            across += groups;
            has_weight = true;
            patience = Reduce::full_patience;
        }
        if constexpr (Program::column_sums > 0) store_sums(Tile(plan, group, own), own, held);
    }

  private:
    /// What a thread keeps in its registers.
    struct Held {
        Array<typename Tile::Items, of_weight + 1> in;
        typename Program::Given given;
        Array<ColumnSum, Tile::items> sums;
    };

    OPS_DEVICE static bool is_first(const Tile& tile) {
        const SpanCoord coord = tile.coord();
        return coord.valid && coord.warp == 0 && coord.lane == 0;
    }

    OPS_DEVICE Reduce row_reduce() const {
        Reduce own = reduce;
        if constexpr (!Program::maps) own.tiles = 1;  // which leaves out the code that waits
        return own;
    }

    OPS_DEVICE void load(const Tile& tile, const Row<T>& row, bool has_weight, Held& held) const {
        constexpr bool loops = Program::column_sums > 0;
        if (loops && !has_weight) held.in[of_weight] = tile.template load_or<1>(of_weight);
        held.given = program.read(row);
        OPS_UNROLL
        for (int k = 0; k < Program::inputs; ++k) held.in[k] = tile.issue(k);
        Program::prefetch(tile);
        OPS_UNROLL
        for (int k = 0; k < Program::inputs; ++k) {
            if (Program::maps && rows_ahead > 0) tile.prefetch(k, rows_ahead);
        }
        OPS_UNROLL
        for (int k = 0; k < Program::inputs; ++k) tile.wait(k, held.in[k]);
        program.prepare(tile, held.in);
    }

    OPS_DEVICE void finish(const Tile& tile, const Row<T>& row, int along, const State& state,
                           Held& held) const {
        if (Program::accumulates && pass == RowPass::accumulate) {
            if (is_first(tile)) states[row.index * tiles.value() + along] = state;
        } else if constexpr (Program::maps) {
            program.map(tile, program.finish(row, held.given, state), held.in, held.sums);
        } else if (row.writes) {
            program.finish(row, held.given, state);
        }
    }

    /// In the order of the threads, which coalesces.
    OPS_DEVICE void store_sums(const Tile& tile, int along, const Held& held) const {
        const SpanCoord coord = tile.coord();
        if (partials == nullptr || !coord.valid) return;
        const int per_line = plan.map.threads();
        ColumnSum* own = partials +
                         (tile.line() * tiles.value() + along) * (Tile::items * per_line) +
                         ((coord.warp << plan.map.log2_lanes) + coord.lane);
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) own[i * per_line] = held.sums[i];
    }
};

}  // namespace ops::detail
