// Vector loads and stores for a span that starts anywhere, which leave each element in the lane
// that would hold it if the span were aligned. Memory moves in aligned vectors, and a funnel shift
// with the next lane's vector makes up the difference. The two partial ones at the ends have one
// vector's elements between them, and move singly. With vectors of four:
//
//     memory     | . a b c | d e f g | h i j k | l . . . |
//     loaded       l a b c   d e f g   h i j k                 the ends, and then the body
//     shifted      a b c d   e f g h   i j k l
#pragma once

#include <cstdint>

#include "ops/core/vector_io.hpp"

namespace ops::detail {

/// `count` vectors' worth of consecutive elements, striped over a logical warp. Every lane of the
/// wave must call `realign` and `store`.
template <class T, int Size>
struct StripedSpan {
    static constexpr int width = Vector<T>::size;
    using Vectors = Array<Vector<T>, Size>;

    int lane, log2_lanes;
    int count;
    int most;  // the largest `count` in the wave, or more

    OPS_DEVICE int lanes() const { return 1 << log2_lanes; }
    OPS_DEVICE int index(int v) const { return (v << log2_lanes) + lane; }
    OPS_DEVICE bool holds(int v) const { return v < among(count); }

    /// The lane's v-th vector, given its first. It takes one multiply-add.
    template <class U>
    OPS_DEVICE U* at(U* own, int v) const {
        return own + std::int64_t{lanes()} * (v * width);
    }

    /// Starts the loads of the aligned vectors that lie wholly within the span.
    OPS_DEVICE void issue(const T* first, Vectors& vectors) const {
        const int peel = peel_of(first);
        const T* own = opaque(first + (lane * width - peel));
        OPS_UNROLL
        for (int v = 0; v < Size; ++v) {
            if (holds(v) && (v > 0 || lane > 0 || peel == 0)) {
                vectors[v] = Vector<T>::load(at(own, v));
            }
        }
    }

    /// Adds the ends to what `issue` loaded, and shifts it. An aligned span needs none of this.
    OPS_DEVICE void realign(const T* first, Vectors& vectors) const {
        const int peel = count > 0 ? peel_of(first) : 0;
        Vector<T> ends{};
        if (peel > 0) {
            const T* start = opaque(first - peel);
            const auto to_end = static_cast<unsigned>(count * width);
            ends = Vector<T>::of(generate_array<width>([&](int i) {
                return Scalar<T>::load(start + opaque(i < peel ? to_end : 0U) + i);
            }));
            copy_if(lane == 0, ends, vectors[0]);
        }
        shift(vectors, ends, peel);
    }

    OPS_DEVICE void store_aligned(T* first, const Vectors& vectors) const {
        T* own = opaque(first + lane * width);
        OPS_UNROLL
        for (int v = 0; v < Size; ++v) {
            if (holds(v)) vectors[v].store(at(own, v));
        }
    }

    /// The last vector, once it is shifted, holds the two ends.
    OPS_DEVICE void store(T* first, Vectors vectors) const {
        const int head = count > 0 ? -peel_of(first) & (width - 1) : 0;
        shift(vectors, shuffle_from(vectors[0], lane_index() - lane), head);
        T* own = opaque(first + (lane * width + head));
        const int whole = among(head > 0 ? count - 1 : count);
        Vector<T> ends{};
        OPS_UNROLL
        for (int v = 0; v < Size; ++v) {
            if (v < whole) vectors[v].store(at(own, v));
            copy_if(v == whole, vectors[v], ends);
        }
        if (whole == among(count)) return;
        T* start = first + (head - width);
        ends.scatter(start + count * width, 1, {0, width - head});
        ends.scatter(start, 1, {width - head, width});
    }

  private:
    static constexpr int words = Vector<T>::word_count;
    static constexpr int per_word = Vector<T>::per_word;

    OPS_DEVICE static int peel_of(const T* first) {
        return static_cast<int>(reinterpret_cast<std::uintptr_t>(first) / sizeof(T) % width);
    }

    /// Word by word, so that it takes neither a branch nor an address.
    OPS_DEVICE static void copy_if(bool condition, const Vector<T>& from, Vector<T>& to) {
        OPS_UNROLL
        for (int i = 0; i < words; ++i) {
            const Word<T> given = from.words[i], kept = to.words[i];
            to.words[i] = condition ? given : kept;
        }
    }

    /// How many of the first `vectors` are this lane's.
    OPS_DEVICE int among(int vectors) const { return (vectors - lane + lanes() - 1) >> log2_lanes; }

    /// Moves the span so many elements down, and fills it up from `after`. Registers cannot be
    /// indexed, so each number of whole words has code of its own. A wave of one row runs one.
    /// Branching for each vector would add half to that code, and overflow the instruction cache.
    template <int Whole = 0>
    OPS_DEVICE void shift(Vectors& vectors, const Vector<T>& after, int elements) const {
        constexpr int taken = Whole + per_word - 1;  // words of the next vector
        if constexpr (taken > 0) {
            const bool is_own = elements > 0 && elements / per_word == Whole;
            if (ballot(is_own) != 0) {
                OPS_UNROLL
                for (int v = 0; v < Size; ++v) {
                    if (v > 0 && v % 4 == 0 && v << log2_lanes >= most) break;
                    const auto moved = funnel_shift<Whole>(
                        vectors[v], next_words<taken>(vectors, v, after), elements % per_word * 16);
                    copy_if(is_own, moved, vectors[v]);
                }
            }
        }
        if constexpr (Whole + 1 < words) shift<Whole + 1>(vectors, after, elements);
    }

    /// The first words of the vector that follows the lane's v-th.
    template <int Count>
    OPS_DEVICE auto next_words(const Vectors& vectors, int v, const Vector<T>& after) const {
        const auto offered = generate_array<Count>([&](int i) {
            const Word<T> own = vectors[v].words[i];
            const Word<T> later = vectors[v + 1 < Size ? v + 1 : v].words[i];
            return lane == 0 ? later : own;
        });
        const auto next = shuffle_from(offered, lane_index() - lane + ((lane + 1) & (lanes() - 1)));
        return generate_array<Count>([&](int i) {
            const Word<T> within = next[i];
            const Word<T> beyond = after.words[i];
            return v < among(count - 1) ? within : beyond;
        });
    }

    template <int Whole, class Next>
    OPS_DEVICE static Vector<T> funnel_shift(const Vector<T>& vector, const Next& next, int bits) {
        Vector<T> moved;
        const auto word = [&](int i) {
            return i < words ? vector.words[i % words] : next[(i - words) % Next::size];
        };
        OPS_UNROLL
        for (int i = 0; i < words; ++i) {
            if constexpr (per_word == 1) {
                moved.words[i] = word(i + Whole);
            } else {
                const std::uint64_t pair =
                    std::uint64_t{word(i + Whole + 1)} << 32 | word(i + Whole);
                moved.words[i] = static_cast<std::uint32_t>(pair >> (bits & 16));
            }
        }
        return moved;
    }
};

}  // namespace ops::detail
