// A program is what each thread does with its items. It knows nothing of layouts or of blocks:
//
//   of(problem)                       makes one
//   load(tile)                        issues the loads of the inputs
//   program(tile, inputs, callback)   computes and stores the outputs
//
// Every thread calls `callback.before(tile, total)` once, with the total of its items, and gets
// that of all earlier steps of its line, in the monoid `PrefixOp`. A gradient then calls `after`
// for the later steps, in `SuffixOp`. `instructions` is about how many an item takes. A program
// that takes and leaves a state has a `Carry`, and a member `carried`. With offsets the same
// program runs on a `SegmentedTile` (segmented.hpp). Without them, one whose total is cheap
// `may_look_ahead` (kernel/look_ahead.hpp), and returns early if the callback `only_reduces`.
#pragma once

#include <cstddef>
#include <type_traits>

#include "ops/reduce/monoid.hpp"
#include "ops/scan/checkpoints.hpp"
#include "ops/scan/fixed_max.hpp"
#include "ops/scan/functor_carry.hpp"
#include "ops/scan/problem.hpp"
#include "ops/scan/thread_scan.hpp"
#include "ops/scan/wave_scan.hpp"
#include "ops/tile/operands.hpp"

namespace ops::detail {

/// How a program's tiles depend on each other. A gradient that scans both ways takes two launches
/// on a line of several tiles: its `upsweep()`, and then itself, from the last tile to the first.
/// With checkpoints it skips the first, and `before` gives only the prefix within the tile.
enum class Pass {
    scan,      // calls `before`
    upsweep,   // calls `before` only to leave the tiles' totals in the workspace
    gradient,  // calls `before`, which reads those, and then `after`
};

/// Whether a gradient's tiles get their prefixes from an upsweep.
template <class Program>
OPS_HOST_DEVICE bool needs_upsweep(const Tiling& tiling) {
    return Program::pass == Pass::gradient && tiling.along > 1 && !is_checkpointed<Program>(tiling);
}

/// The order in which a program's tiles run.
template <class Program>
inline constexpr Direction tile_order =
    Program::pass == Pass::gradient ? Direction::backward : Direction::forward;

/// The monoid whose states pass from tile to tile in that order.
template <class Program, bool = Program::pass == Pass::gradient>
struct ChainMonoid : Program::PrefixOp {};
template <class Program>
struct ChainMonoid<Program, true> : Program::SuffixOp {};

/// The callback of a kernel for lines of several tiles, if they have no offsets.
template <class Callback>
concept HasLongLines = requires { requires Callback::has_long_lines; };

template <class Program>
concept MayLookAhead = requires { requires Program::may_look_ahead; };

template <class Callback>
OPS_DEVICE bool only_reduces([[maybe_unused]] const Callback& callback) {
    if constexpr (requires { callback.only_reduces(); }) {
        return callback.only_reduces();
    } else {
        return false;
    }
}

/// The callback of a chained scan without offsets, in which nearly every thread is far into a line.
template <class Callback>
concept IsChained = requires { requires Callback::is_chained; };

/// The fewest steps in a tile for which its `bytes` of workspace stay within 1/16 of its input.
template <class Program>
constexpr int steps_for_workspace(std::size_t bytes) {
    return static_cast<int>(16 * bytes / sizeof(typename Program::Element));
}

/// The base of a program whose inputs are its first `Count` operands.
template <class T, int Count = 1>
struct Reads {
    using Element = T;

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        return load_operands<T, Count>(tile);
    }
};

template <class Functor, class Value>
auto choose_scan_monoid() {
    if constexpr (std::is_floating_point_v<Value> && ActsAs<Functor, reduce::Add, Value>) {
        return MonotoneSum<Value>{};
    } else if constexpr (std::is_floating_point_v<Value> && ActsAs<Functor, reduce::Mul, Value>) {
        return NormalizedProduct<Value>{};
    } else {
        return choose_monoid<Functor, Value>();
    }
}

/// Operand 1 becomes the scan of operand 0.
template <class T, class Functor>
struct ScanProgram {
    using Element = T;
    using Problem = ScanProblem<2>;
    using Value = accumulator_t<T>;
    using PrefixOp = decltype(choose_scan_monoid<Functor, Value>());
    using Carry = FunctorCarry<T, Functor>;
    using Saved = std::conditional_t<saves_checkpoints<Functor>, Checkpoints<Value>, NoCheckpoints>;
    static constexpr Pass pass = Pass::scan;
    static constexpr bool is_light = sizeof(FunctorState<T, Functor>) <= sizeof(Value);
    static constexpr int instructions = is_light ? 4 : sizeof(T) == 8 ? 120 : 25;
    static constexpr bool may_look_ahead = Monotone<PrefixOp>;

    bool exclusive;
    Saved checkpoints;
    Carried<Carry> carried{};

    OPS_DEVICE auto preload(auto load) const { return load(exclusive, checkpoints, carried); }

    static ScanProgram of(const Problem& problem) {
        return {problem.exclusive, Saved{problem.saved}};
    }

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        return load_for_pairs<T, 1>(tile);
    }

    template <class Tile, class Inputs, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Callback& callback) const {
        const Value identity = Functor::template GetIdentityValue<Value>();
        constexpr bool fixes_max = IsChained<Callback> && is_log_add_exp<PrefixOp> && sizeof(T) < 8;
        if constexpr (SuitsPairs<Tile, T> && (fixes_max || Monotone<PrefixOp>)) {
            const auto x = pad_items(inputs[0].pairs(), tile.valid_items(), identity);
            if constexpr (fixes_max) {
                finish(tile, FixedMaxScan(x), callback);
            } else {
                finish(tile, ThreadScan<PrefixOp, Pairs<T, Tile::items>>({}, x, {}), callback);
            }
        } else if constexpr (fixes_max) {
            const auto x = pad_items(inputs[0].values(), tile.valid_items(), identity);
            finish(tile, FixedMaxScan(x), callback);
        } else {
            auto x = pad_peel(tile, inputs[0], identity);
            carried.pad(tile, x, identity);
            Range counted{0, all_items};
            if constexpr (!PadsWithIdentity<Functor, Value>) counted = carried.steps_in(tile);
            finish(tile, ThreadScan<PrefixOp, decltype(x)>(tile.heads(), x, counted), callback);
        }
    }

  private:
    using State = typename PrefixOp::State;

    template <class Tile, class Scan, class Callback>
    OPS_DEVICE void finish(const Tile& tile, const Scan& scan, Callback& callback) const {
        const auto total = scan.total();
        if constexpr (HasSegments<Tile>) mark_latest_start(tile, callback);
        const auto earlier = callback.before(tile, total);
        if (only_reduces(callback)) return;
        if constexpr (HasSegments<Tile>) {
            tile.template store<T>(1, scan_segments(tile, scan, earlier, callback.mark));
        } else {
            const auto prefix = carried.template enter<PrefixOp>(tile, earlier, total);
            tile.template store<T>(1, scan.outputs(prefix, exclusive));
            checkpoints.save(tile, earlier, scan.items());
        }
    }

    /// A segment's start stays out of the scan, as a line's does, so that its total is its own.
    /// The head flags carry its slot instead.
    template <class Tile, class Callback>
    OPS_DEVICE void mark_latest_start(const Tile& tile, Callback& callback) const {
        if (const auto firsts = carried.firsts_with_start(tile); firsts != 0) {
            callback.mark = carried.boundaries.slot(tile.first_step() + highest_bit(firsts)) + 1;
        }
    }

    template <class Tile, class Scan, class Prefix>
    OPS_DEVICE auto scan_segments(const Tile& tile, const Scan& scan, Prefix prefix,
                                  int mark) const {
        const State earlier = exclusive_prefix<PrefixOp>(prefix);
        const bool goes_on = has_bit(tile.inside() & ~tile.firsts(), 0) && mark != 0;
        if (carried.starts != nullptr && goes_on) {
            const std::int64_t place = (mark - 1) * carried.lines + tile.line();
            prefix = PrefixOp::merge(carried.starts[2 * place], prefix);
        }
        if constexpr (Monotone<PrefixOp>) {
            return sums_between_states(tile, scan, earlier, prefix);
        } else {
            if (carried.any() && (tile.firsts() | tile.lasts()) != 0) [[unlikely]] {
                return between_states(tile, scan.items(), earlier, prefix);
            }
            return scan.outputs(prefix, exclusive);
        }
    }

    /// A sum's outputs are its states, so it adds a start to those of a segment that begins here.
    template <class Tile, class Scan, class Prefix>
    OPS_DEVICE auto sums_between_states(const Tile& tile, const Scan& scan, State earlier,
                                        Prefix prefix) const {
        carried.leave_at_lasts(tile, [&](int i) {
            const bool began_earlier = (tile.firsts() & ~(~typename Tile::Bits{1} << i)) == 0;
            return (began_earlier ? earlier : 0) + select_item(scan.items(), i);
        });
        auto y = scan.outputs(prefix, exclusive);
        carried.for_each_first(tile, [&](int first, State start) {
            const auto own = tile.items_of_segment(first);
            OPS_UNROLL
            for (int i = 0; i < Tile::items; ++i) y[i] = has_bit(own, i) ? start + y[i] : y[i];
        });
        return y;
    }

    /// The outputs of a thread in which segments take or leave states, in a short loop that turns
    /// the items round once. `earlier` is its prefix without the start, and `base` with it.
    template <class Tile, class Values>
    OPS_DEVICE Values between_states(const Tile& tile, Values items, State earlier,
                                     State base) const {
        State own = PrefixOp::identity();
        OPS_NO_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            if (has_bit(tile.firsts(), i)) {
                earlier = own = base = PrefixOp::identity();
                if (carried.starts != nullptr) base = carried.start_of_first(tile, i);
            }
            const State before = own;
            own = PrefixOp::append(own, items[0]);
            shift_down(items, PrefixOp::lower(
                                  PrefixOp::merge(base, select_value(exclusive, before, own))));
            if (carried.totals != nullptr && has_bit(tile.lasts(), i)) {
                carried.total_before(tile, i + 1) = PrefixOp::merge(earlier, own);
            }
        }
        return items;
    }
};

}  // namespace ops::detail
