// The arithmetic of a segment reduction is a monoid. These are the ones that no functor supplies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include "ops/segment/problem.hpp"

namespace ops::detail {

/// The sum is kept divided by the power of two that its count rounds up to. So it is about the size
/// of the mean and cannot overflow, and scaling it rounds nothing.
template <class T>
struct MeanMonoid {
    using Value = T;

    struct State {
        T sum, count;
    };

    OPS_DEVICE static State identity() { return {0, 0}; }
    OPS_DEVICE static State lift(T value) { return {value, 1}; }
    OPS_DEVICE static State append(State a, T value) { return merge(a, lift(value)); }

    OPS_DEVICE static State merge(State a, State b) {
        const T count = a.count + b.count;
        const T inverse = inverse_of(ceiling(count));
        return {a.sum * (ceiling(a.count) * inverse) + b.sum * (ceiling(b.count) * inverse), count};
    }

    OPS_DEVICE static T lower(State state) {
        return state.count > 0 ? state.sum / (state.count * inverse_of(ceiling(state.count))) : 0;
    }

  private:
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    static constexpr Bits fraction = (Bits{1} << (std::numeric_limits<T>::digits - 1)) - 1;

    /// The next power of two, or 0 for 0.
    OPS_DEVICE static T ceiling(T count) {
        return bit_cast<T>((bit_cast<Bits>(count) + fraction) & ~fraction);
    }

    /// That of 0 is finite.
    OPS_DEVICE static T inverse_of(T power) {
        return bit_cast<T>(2 * bit_cast<Bits>(T{1}) - bit_cast<Bits>(power));
    }
};

/// How a state becomes a result, unless the monoid has a `Finish` of its own, which may hold
/// options.
template <class M>
struct Lower {
    OPS_DEVICE auto operator()(typename M::State state) const { return M::lower(state); }
};

template <class M>
auto choose_finish() {
    if constexpr (requires { typename M::Finish; }) {
        return typename M::Finish{};
    } else {
        return Lower<M>{};
    }
}

template <class M>
using FinishOf = decltype(choose_finish<M>());

/// What takes the place of an empty segment's result of `T`.
template <class T>
struct Fill {
    using Value = accumulator_t<T>;

    Value value;
    bool is_set;

    /// Of one that is checked.
    static Fill of(std::optional<double> fill) {
        if (std::is_integral_v<T> && fill == 0x1p63) {
            return {std::numeric_limits<Value>::max(), true};
        }
        return {static_cast<Value>(fill.value_or(0)), fill.has_value()};
    }

    OPS_DEVICE Value unless(bool has_rows, Value result) const {
        return has_rows || !is_set ? result : value;
    }
};

/// `M` for a pass whose values are the states that an earlier one left.
template <class M>
struct OfStates {
    using State = typename M::State;
    using Finish = FinishOf<M>;

    OPS_DEVICE static State identity() { return M::identity(); }
    OPS_DEVICE static State merge(State a, State b) { return M::merge(a, b); }
    OPS_DEVICE static State lift(State state) { return state; }
    OPS_DEVICE static State append(State a, State b) { return M::merge(a, b); }
};

/// The program with which the reduce engine finishes the elements of the output. They count through
/// the columns and then the segments.
template <class M, class T>
struct SegmentFinisher {
    using Global = M;

    T* output;
    Batch<1> places;

    static SegmentFinisher of(const SegmentLayout& layout) {
        Array<Axis<1>, OPS_MAX_RANK> axes{};
        const int rank = layout.columns.rank;
        for (int dim = 0; dim < rank; ++dim) {
            const Axis<2>& axis = layout.columns.batch[dim];
            axes[dim] = {axis.length, {{axis.stride[by_segment]}}};
        }
        axes[rank] = {layout.ids.segments, {{layout.segment_stride}}};
        return {static_cast<T*>(layout.data[by_segment]),
                Batch<1>::of({axes.items, static_cast<std::size_t>(rank) + 1})};
    }

    template <class Index>
    OPS_DEVICE void finish(Index element, typename M::State state) const {
        output[places.offset(0, element)] = convert<T>(M::lower(state));
    }
};

}  // namespace ops::detail
