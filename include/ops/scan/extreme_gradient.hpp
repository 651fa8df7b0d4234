// The gradient of cummax and cummin, from x and dy. A *record* is a step that is its own running
// extreme. It receives the dy of every step up to the next record, and the others receive 0:
//
//     x    1 3 2 2 5 4
//     dy   a b c d e f
//     dx   a (b+c+d) 0 0 (e+f) 0
//
// So one scan finds the records, and a segmented sum runs back from the line's end. Working from x
// moves fewer bytes than reading the 64-bit indices would.
#pragma once

#include <cstdint>

#include "ops/reduce/derivatives.hpp"
#include "ops/scan/program.hpp"
#include "ops/scan/tile_scan.hpp"

namespace ops::detail {

/// Only the first word of a state, the extreme, has a gradient.
template <class T>
struct ExtremeGradientCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using State = Value;

    struct Start {
        Value initial, d_final;
        std::uint8_t has_initial;  // no bool: under bad offsets an unwritten one may be read
    };

    OPS_DEVICE static Start open(const LineStates<T>& states) {
        return {static_cast<Value>(states.forward.get_or(0)),
                static_cast<Value>(states.entering.get_or(0)), states.forward.is_given()};
    }

    OPS_DEVICE static void close(const LineStates<T>& states, const State* sum) {
        states.leaving.set(sum != nullptr ? *sum : states.entering.get_or(0));
        states.leaving.set(0, 1);
        states.leaving.set(0, 2);
    }
};

/// Operands 0 and 1 are x and dy; operand 2 becomes dx.
template <class T>
struct ExtremeGradient : Reads<T, 2> {
    using Problem = ScanProblem<3>;
    using Value = accumulator_t<T>;
    using PrefixOp = PlainMonoid<reduce::Max, Value>;
    using SuffixOp = Segmented<PlainMonoid<reduce::Add, Value>>;
    using Carry = ExtremeGradientCarry<T>;
    static constexpr Pass pass = Pass::gradient;
    static constexpr int instructions = 12;

    ExtremeKey<Value> key;
    Carried<Carry> carried{};

    OPS_DEVICE auto preload(auto load) const { return load(carried); }

    static ExtremeGradient of(const Problem& problem) {
        return {{}, ExtremeKey<Value>::of(problem.extremum)};
    }

    struct Upsweep : Reads<T> {
        using PrefixOp = ExtremeGradient::PrefixOp;
        static constexpr Pass pass = Pass::upsweep;

        ExtremeKey<Value> key;
        Carried<Carry> carried;

        template <class Tile, class Inputs, class Callback>
        OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs,
                                   Callback& callback) const {
            auto keys = keys_of(tile, inputs[0], key);
            enter_segments(tile, keys, key, carried);
            callback.before(tile, SerialScan<PrefixOp>::total(tile.heads(), keys));
        }
    };

    Upsweep upsweep() const { return {{}, key, carried}; }

    template <class Tile, class Inputs, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Callback& callback) const {
        const auto* start = carried.start(tile);
        auto keys = keys_of(tile, inputs[0], key);
        const std::uint32_t beaten = enter_segments(tile, keys, key, carried);
        Value best = callback.before(tile, SerialScan<PrefixOp>::total(tile.heads(), keys));
        if (start != nullptr && start->has_initial != 0) {
            best = max_or_nan(best, key(start->initial));
        }
        const std::uint32_t records = find_records(tile, keys, best);

        auto dy = pad_items(inputs[1].values(), tile.valid_items(), Value{0});
        carried.for_each_last(tile, [&](int i, typename Carry::Start last) {
            replace_item(dy, i, select_item(dy, i) + last.d_final);
        });
        auto own = dy;
        const auto later = callback.after(tile, {collect(own, records, 0), records != 0});
        const Value d_final = start != nullptr && later.has_head == 0 ? start->d_final : 0;
        const Value rest = collect(dy, records, later.value + d_final);
        carried.leave_at_first_step(tile, [&] { return rest; });
        carried.leave_at_firsts(tile,
                                [&](int i) { return has_bit(beaten, i) ? select_item(dy, i) : 0; });
        for_each_bit(beaten, [&](int i) { replace_item(dy, i, Value{0}); });
        tile.template store<T>(2, dy);
    }

  private:
    template <class Tile, class Loaded>
    OPS_DEVICE static auto keys_of(const Tile& tile, const Loaded& loaded, ExtremeKey<Value> key) {
        const auto x = loaded.values();
        return pad_items(generate_array<Tile::items>([&](int i) { return key(x[i]); }),
                         tile.valid_items(), lowest<Value>);
    }

    /// A segment's initial state takes the place of a first step that it beats, and so collects
    /// that step's gradient. Returns a bit for each of those.
    template <class Tile, int K>
    OPS_DEVICE static std::uint32_t enter_segments(const Tile& tile, Array<Value, K>& keys,
                                                   ExtremeKey<Value> key,
                                                   const Carried<Carry>& carried) {
        std::uint32_t beaten = 0;
        carried.for_each_first(tile, [&](int i, typename Carry::Start start) {
            const Value own = select_item(keys, i);
            if (start.has_initial == 0 || own >= key(start.initial) || is_nan(own)) return;
            replace_item(keys, i, key(start.initial));
            beaten |= 1U << i;
        });
        return beaten;
    }

    /// A bit for each. The latest tie is one, as is every NaN and the first step of a line.
    template <class Tile, int K>
    OPS_DEVICE static std::uint32_t find_records(const Tile& tile, const Array<Value, K>& keys,
                                                 Value best) {
        static_assert(K <= 32);
        const HeadFlags heads = tile.heads();
        std::uint32_t records = 0;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            if (i > 0 && heads.at(i)) best = lowest<Value>;
            if (keys[i] >= best || is_nan(keys[i])) records |= 1U << i;
            best = max_or_nan(best, keys[i]);
        }
        return records & bits_below<K>(tile.valid_items().end) &
               ~bits_below<K>(tile.valid_items().first);
    }

    /// Turns dy into dx, given the `sum` of later steps. Returns what is left for an earlier
    /// record.
    template <int K>
    OPS_DEVICE static Value collect(Array<Value, K>& dy, std::uint32_t records, Value sum) {
        OPS_UNROLL
        for (int i = K - 1; i >= 0; --i) {
            const bool is_record = (records >> i & 1U) != 0;
            sum += dy[i];
            dy[i] = is_record ? sum : 0;
            if (is_record) sum = 0;
        }
        return sum;
    }
};

}  // namespace ops::detail
