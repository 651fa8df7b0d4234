// What programs do with any tile: prefetch, load several operands, pad, and move one value a line.
#pragma once

#include "ops/tile/tile.hpp"

namespace ops::detail {

/// Stands in for a tile in a program's `load`, and turns each load into a prefetch to L2.
template <LineTile Tile>
struct Prefetcher {
    Tile tile;

    template <class Element>
    OPS_DEVICE bool load(int operand) const {
        tile.template prefetch<Element>(operand);
        return true;
    }

    template <class Element>
    OPS_DEVICE static Scalar<Element> load_halo(int /*operand*/) {
        return {};
    }
};

/// Loads the first `Count` operands but a `skipped` one, with all their loads in flight together.
template <class T, int Count, class Tile>
OPS_DEVICE auto load_operands(const Tile& tile, int skipped = -1) {
    Array<decltype(tile.template load<T>(0)), Count> loaded{};
    OPS_UNROLL
    for (int k = 0; k < Count; ++k) {
        if constexpr (TwoPhaseTile<Tile>) {
            if (k != skipped) loaded[k] = tile.template issue<T>(k);
        } else {
            if (k != skipped) loaded[k] = tile.template load<T>(k);
        }
    }
    if constexpr (TwoPhaseTile<Tile>) {
        OPS_UNROLL
        for (int k = 0; k < Count; ++k) {
            if (k != skipped) loaded[k] = tile.template wait<T>(k, loaded[k]);
        }
    }
    return loaded;
}

/// Whether a thread should keep `Count` operands in pairs, because their values would take 64
/// registers.
template <class Tile, class T, int Count = 1>
concept SuitsPairs = LineTile<Tile> && is_float16<T> && Count * Tile::items >= 64;

/// The same for operands whose `pairs()` will be read, if the tile suits those.
template <class T, int Count, class Tile>
OPS_DEVICE auto load_for_pairs(const Tile& tile) {
    if constexpr (SuitsPairs<Tile, T, Count> && !TwoPhaseTile<Tile>) {
        return generate_array<Count>([&](int k) { return tile.template load_pairs<T>(k); });
    } else {
        return load_operands<T, Count>(tile);
    }
}

/// `values` with `identity` in the items that are not `valid`.
template <class Value, int Items>
OPS_DEVICE Array<Value, Items> pad_items(Array<Value, Items> values, Range valid, Value identity) {
    if (valid.covers(Items)) return values;
    return generate_array<Items>([&](int i) { return valid.holds(i) ? values[i] : identity; });
}

/// `identity` must be exact in `T`.
template <class T, int Items>
OPS_DEVICE Pairs<T, Items> pad_items(Pairs<T, Items> pairs, Range valid, float identity) {
    if (valid.covers(Items)) return pairs;
    const std::uint32_t padding = pack<T>(identity, identity);
    OPS_UNROLL
    for (int i = 0; i < Items; ++i) {
        const std::uint32_t half = 0xffffU << i % 2 * 16;
        std::uint32_t& word = pairs.words[i / 2];
        if (!valid.holds(i)) word = (word & ~half) | (padding & half);
    }
    return pairs;
}

/// The same for the peel alone. That is enough for a scan, where no output depends on later items.
template <BlockTile Tile, class Loaded, class Value>
OPS_DEVICE auto pad_peel(const Tile& tile, const Loaded& loaded, Value identity) {
    constexpr int most = Tile::items < 8 ? Tile::items : 7;
    auto values = loaded.values();
    if (tile.peel() > 0) {
        OPS_UNROLL
        for (int i = 0; i < most; ++i) values[i] = i < tile.peel() ? identity : values[i];
    }
    return values;
}

/// Calls `action(item, line)` at the first valid item of each line that the thread has a part of.
template <BlockTile Tile, class Action>
OPS_DEVICE void for_each_line(const Tile& tile, const Action& action) {
    const Range valid = tile.valid_items();
    auto line = tile.line();
    OPS_UNROLL
    for (int i = 0; i < (LineTile<Tile> ? 1 : Tile::items); ++i) {
        if constexpr (!LineTile<Tile>) line += i > 0 && tile.heads().at(i) ? tile.line_step() : 0;
        const bool is_valid = LineTile<Tile> ? valid.end > 0 : valid.holds(i);
        if (is_valid && (i == 0 || tile.heads().at(i))) action(i, line);
    }
}

/// Gives each valid item `read(line)` of its line.
template <BlockTile Tile, class Read>
OPS_DEVICE auto load_per_line(const Tile& tile, const Read& read) {
    Array<decltype(read(tile.line())), Tile::items> values{};
    for_each_line(tile, [&](int item, auto line) { values[item] = read(line); });
    OPS_UNROLL
    for (int i = 1; i < Tile::items; ++i) {
        if (!tile.heads().at(i)) values[i] = values[i - 1];
    }
    return values;
}

/// Calls `write(item, line)` once for each line, in the thread that holds its first step.
template <BlockTile Tile, class Write>
OPS_DEVICE void store_per_line(const Tile& tile, const Write& write) {
    for_each_line(tile, [&](int item, auto line) {
        if (item > 0 || tile.first_step() <= 0) write(item, line);
    });
}

}  // namespace ops::detail
