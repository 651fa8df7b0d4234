// The program and the instances of a user's own row-wise operation.
#pragma once

#include "ops/rowwise/custom.hpp"
#include "ops/rowwise/tunings.hpp"

namespace ops::detail {

template <class T, class Op>
struct RowwiseProgram : RowProgram<T> {
    using Value = accumulator_t<T>;
    using M = reduce::Monoid<typename Op::Functor, Value>;

    Op op;

    explicit RowwiseProgram(const RowwiseProblem<Op>& problem) : op(*problem.op) {}

    OPS_DEVICE typename M::State accumulate(const auto& tile, Nothing, const auto& in) const {
        auto state = M::identity();
        tile.for_each([&](int i) {
            if constexpr (requires { op.before(in[of_x][i]); }) {
                state = M::append(state, op.before(in[of_x][i]));
            } else {
                state = M::append(state, in[of_x][i]);
            }
        });
        // A user's merge need not be commutative to the bit.
        return first_lane(tile, reduce_lanes<M>(state, tile.lanes()));
    }

    OPS_DEVICE auto finish(const Row<T>& row, Nothing, typename M::State state) const {
        return op.finish(static_cast<Value>(M::lower(state)), row.length());
    }

    OPS_DEVICE void map(const auto& tile, const auto& finished, const auto& in,
                        auto& /*sums*/) const {
        tile.store(of_y, tile.fill([&](int i) -> Value { return op(in[of_x][i], finished); }));
    }
};

/// A user's arithmetic may need any number of registers.
template <class T, class Op>
struct InstanceList<Rowwise<T, Op>> : RowInstances<RowwiseProblem<Op>, RowwiseProgram<T, Op>,
                                                   unless_f64<T>({{256, 256, 4}, 8, 0})> {};

}  // namespace ops::detail
