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

namespace ops::detail {

/// A state that one block writes and others wait for. Each word holds 32 bits of it and a mark, so
/// a word that has arrived vouches for itself and neither side needs a fence. It starts as zeros.
template <class State>
struct Node {
    static constexpr int size = (sizeof(State) + 3) / 4;
    static constexpr std::uint64_t mark = std::uint64_t{1} << 32;

    std::uint64_t words[size];

    OPS_DEVICE void publish(State state) {
        std::uint32_t parts[size] = {};
        __builtin_memcpy(parts, &state, sizeof(State));
        OPS_UNROLL
        for (int i = 0; i < size; ++i) store_atomic(&words[i], mark | parts[i]);
    }

    OPS_DEVICE State await() const {
        std::uint32_t parts[size];
        for (;; back_off()) {
            std::uint64_t marks = mark;
            OPS_UNROLL
            for (int i = 0; i < size; ++i) {
                const std::uint64_t word = load_atomic(&words[i]);
                marks &= word;
                parts[i] = static_cast<std::uint32_t>(word);
            }
            if (marks != 0) break;
        }
        State state;
        __builtin_memcpy(&state, parts, sizeof(State));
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

    /// Returns, in a team's first lane, the merged totals of tiles 0 to `tile` - 1. If `owes`, the
    /// tile's own node is published on the way, before waiting for anything that is not part of it;
    /// unless `wants_carry`, that is all. Every lane of the wave must make the call, and a team
    /// without a line passes `line` < 0.
    OPS_DEVICE State climb(std::int64_t line, int tile, State total, bool owes,
                           bool wants_carry) const {
        const int last_digit = (1 << log2_radix) - 1;
        const int lane = lane_index() & last_digit;
        State carry = M::identity();
        OPS_NO_UNROLL
        for (int above = tile, shift = 0;; above >>= log2_radix, shift += log2_radix) {
            const int digit = above & last_digit;
            if (owes && digit != last_digit) {
                if (lane == 0 && line >= 0) node(tile, line).publish(M::merge(carry, total));
                owes = false;
            }
            if (above == 0 || !(owes || wants_carry)) return carry;

            State siblings = M::identity();
            if (lane < digit && line >= 0) {
                siblings = node(((above - digit + lane + 1) << shift) - 1, line).await();
            }
            OPS_NO_UNROLL
            for (int distance = 1; distance < digit; distance *= 2) {
                siblings = M::merge(siblings, shuffle_down(siblings, distance));
            }
            carry = M::merge(siblings, carry);
        }
    }

  private:
    OPS_DEVICE Node<State>& node(int tile, std::int64_t line) const {
        return nodes[tile * lines + line];
    }
};

}  // namespace ops::detail
