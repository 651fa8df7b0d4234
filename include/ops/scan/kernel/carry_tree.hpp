// How the tiles of a line, each in its own block, learn the state of all tiles before them.
//
// The tiles are the leaves of a tree of fixed shape. Each publishes one node: the total of the
// largest subtree that ends with it. A tile's carry is, for each digit of its number, that many
// sibling subtrees. No block ever takes a shortcut that depends on timing, so the bits are the same
// in every run, and a value goes through a number of roundings logarithmic in the length.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/backend/device.hpp"
#include "ops/core/array.hpp"
#include "ops/scan/monotone.hpp"

namespace ops::detail {

/// A state that one block writes and others wait for. Each word holds 32 bits of it and a mark, so
/// a word that has arrived vouches for itself and neither side needs a fence. It starts as zeros.
/// If the state's 32-bit parts come in threes, two words share each third part.
template <class State>
struct Node {
    static constexpr int count = (sizeof(State) + 3) / 4;
    static constexpr int size = count % 3 == 0 ? count / 3 * 2 : count;
    static constexpr std::uint64_t mark = std::uint64_t{1} << 48;

    std::uint64_t words[size];

    OPS_DEVICE void publish(State state) {
        std::uint32_t parts[count] = {};
        __builtin_memcpy(parts, &state, sizeof(State));
        OPS_UNROLL
        for (int i = 0; i < size; ++i) {
            std::uint64_t half = 0;
            if constexpr (size < count) half = parts[size + i / 2] >> i % 2 * 16 & 0xffffU;
            store_atomic(&words[i], mark | half << 32 | parts[i]);
        }
    }

    OPS_DEVICE State await() const {
        std::uint32_t parts[count];
        for (;; back_off()) {
            std::uint64_t marks = mark;
            OPS_UNROLL
            for (int i = 0; i < size; ++i) {
                const std::uint64_t word = load_atomic(&words[i]);
                marks &= word;
                parts[i] = static_cast<std::uint32_t>(word);
                if constexpr (size < count) {
                    const auto half = static_cast<std::uint32_t>(word >> 32) & 0xffffU;
                    std::uint32_t& third = parts[size + i / 2];
                    third = i % 2 == 0 ? half : third | half << 16;
                }
            }
            if (marks != 0) break;
        }
        State state;
        __builtin_memcpy(static_cast<void*>(&state), parts, sizeof(State));
        return state;
    }
};

/// The trees of all lines. A team of 2^`log2_radix` consecutive lanes serves one line.
template <class M>
struct CarryTree {
    using State = typename M::State;

    Node<State>* nodes;  // [tile][line]; the last tile has no reader and no node
    std::int64_t lines;
    int log2_radix;

    /// Publishes a tile's node, given the tile's `total` in the team's first lane. It waits only
    /// for the nodes below it. In both calls every lane of the wave takes part, and a team without
    /// a line passes `line` < 0.
    OPS_DEVICE void publish(std::int64_t line, int tile, State total) const {
        OPS_NO_UNROLL
        for (int level = 0; digit(tile, level) == last_digit(); ++level) {
            total = M::merge(siblings(line, tile, level), total);
        }
        if (team_lane() == 0 && line >= 0) node(tile, line).publish(total);
    }

    /// Returns, in the team's first lane, the part of a tile's carry that comes from levels `first`
    /// to `last` - 1. Higher levels hold earlier tiles.
    OPS_DEVICE State gather(std::int64_t line, int tile, int first, int last) const {
        State carry = M::identity();
        OPS_NO_UNROLL
        for (int level = first; level < last; ++level) {
            carry = M::merge(siblings(line, tile, level), carry);
        }
        return carry;
    }

  private:
    OPS_DEVICE int last_digit() const { return (1 << log2_radix) - 1; }
    OPS_DEVICE int team_lane() const { return lane_index() & last_digit(); }
    OPS_DEVICE int digit(int tile, int level) const {
        return tile >> level * log2_radix & last_digit();
    }

    OPS_DEVICE Node<State>& node(int tile, std::int64_t line) const {
        return nodes[tile * lines + line];
    }

    /// The total of the subtrees at one level that come before the tile's own.
    OPS_DEVICE State siblings(std::int64_t line, int tile, int level) const {
        const int shift = level * log2_radix;
        const int count = digit(tile, level);
        State total = M::identity();
        if (team_lane() < count && line >= 0) {
            total = node((((tile >> shift) - count + team_lane() + 1) << shift) - 1, line).await();
        }
        if constexpr (Monotone<M>) {
            return in_series(total, count);
        } else {
            OPS_NO_UNROLL
            for (int distance = 1; distance < count; distance *= 2) {
                total = M::merge(total, shuffle_down(total, distance));
            }
            return total;
        }
    }

    /// The next tile's sum of siblings is then this one's plus one more. The shuffles overlap.
    OPS_DEVICE static State in_series(State own, int count) {
        constexpr int batch = 4;
        State total = M::identity();
        OPS_NO_UNROLL
        for (int first = 0; first < count; first += batch) {
            OPS_UNROLL
            for (int i = 0; i < batch; ++i) {
                const State next = shuffle_down(own, first + i);
                if (first + i < count) total = M::merge(total, next);
            }
        }
        return total;
    }
};

}  // namespace ops::detail
