// Makes a segmented scan of any program. The program runs on a `SegmentedTile`, whose head flags
// restart a thread's own items, and the kernel scans its states with a head flag beside each.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/scan/program.hpp"
#include "ops/scan/tile_scan.hpp"
#include "ops/tile/segmented_tile.hpp"

namespace ops::detail {

/// Stands between a program and its kernel's callback.
template <class Program, class Callback>
struct SegmentedCallback {
    using PrefixOp = typename Program::PrefixOp;

    Callback& kernel;
    int mark = 1;  // not 0. `before` leaves that of the last earlier thread with a head, or 0

    template <class Tile>
    OPS_DEVICE auto before(const SegmentedTile<Tile>& tile, typename PrefixOp::State total) {
        const auto heads = tile.boundaries_before();
        const auto prefix = kernel.before(tile, {total, heads != 0 ? mark : 0});
        const auto kept = [&](const auto& earlier) {
            mark = earlier.has_head;
            return has_bit(heads, 0) ? PrefixOp::identity() : earlier.value;
        };
        if constexpr (Monotone<PrefixOp>) {
            return typename PrefixOp::Ends{kept(prefix.before), prefix.after.value};
        } else {
            return kept(prefix);
        }
    }

    template <class Tile>
    OPS_DEVICE auto after(const SegmentedTile<Tile>& tile,
                          typename ChainMonoid<Program>::State total) const {
        const auto tails = tile.boundaries_after();
        const auto suffix = kernel.after(tile, {total, tails != 0 ? 1 : 0});
        return has_bit(tails, Tile::items - 1) ? ChainMonoid<Program>::identity() : suffix.value;
    }
};

template <class Program>
struct SegmentedPass {
    using Element = typename Program::Element;
    using PrefixOp = Segmented<typename Program::PrefixOp>;
    static constexpr Pass pass = Program::pass;

    Program program;
    Boundaries boundaries;

    OPS_DEVICE auto preload(auto load) const { return load(program, boundaries); }

    template <int Count, class Items>
    struct Inputs {
        BoundaryWords<Count> words;
        Items items;
    };

    template <LineTile Tile>
    OPS_DEVICE auto load(const Tile& tile) const {
        const auto words = boundaries.load<Tile::items>(tile.first_step());
        return Inputs<Tile::items, decltype(program.load(tile))>{words, program.load(tile)};
    }

    template <class Tile>
    OPS_DEVICE void load(const Prefetcher<Tile>& prefetcher) const {
        boundaries.prefetch(prefetcher.tile.first_step());
        program.load(prefetcher);
    }

    template <class Tile, class Items, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs<Tile::items, Items>& inputs,
                               Callback& callback) const {
        SegmentedCallback<Program, Callback> segmented{callback};
        program(SegmentedTile<Tile>(tile, inputs.words), inputs.items, segmented);
    }
};

/// What a kernel needs of a program that is no upsweep.
template <class Program, bool = Program::pass == Pass::gradient>
struct SegmentedProgram : SegmentedPass<Program> {
    using Problem = typename Program::Problem;
    static constexpr int instructions = Program::instructions + 2;
};

template <class Program>
struct SegmentedProgram<Program, true> : SegmentedProgram<Program, false> {
    using SuffixOp = Segmented<typename Program::SuffixOp>;
    using Upsweep = SegmentedPass<typename Program::Upsweep>;

    Upsweep upsweep() const { return {this->program.upsweep(), this->boundaries}; }
};

}  // namespace ops::detail
