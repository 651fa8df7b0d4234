// The arithmetic of a segment reduction is a monoid. These are the ones that no functor supplies.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/reduce/monoid.hpp"
#include "ops/segment/device_segment.hpp"

namespace ops::detail {

template <class T>
struct MeanMonoid {
    using Value = T;

    struct State {
        T sum, count;
    };

    OPS_DEVICE static State identity() { return {0, 0}; }
    OPS_DEVICE static State lift(T value) { return {value, 1}; }
    OPS_DEVICE static State merge(State a, State b) { return {a.sum + b.sum, a.count + b.count}; }
    OPS_DEVICE static State append(State a, T value) { return merge(a, lift(value)); }
    OPS_DEVICE static T lower(State state) { return state.count > 0 ? state.sum / state.count : 0; }
};

/// `M` for a pass whose values are the states that an earlier one left.
template <class M>
struct OfStates : M {
    using State = typename M::State;

    OPS_DEVICE static State lift(State state) { return state; }
    OPS_DEVICE static State append(State a, State b) { return M::merge(a, b); }
};

/// The program with which the reduce engine finishes the elements of the output. They count through
/// the columns and then the segments.
template <class M, class T>
struct SegmentFinisher {
    using Whole = M;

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

    OPS_DEVICE void finish(std::int64_t element, typename M::State state) const {
        output[places.offset(0, element)] = convert<T>(M::lower(state));
    }
};

}  // namespace ops::detail
