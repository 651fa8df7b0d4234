// The instance of `segment_argmax` and `segment_argmin`: `sorted`, over values that carry the
// number of their row.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "ops/reduce/indexed.hpp"
#include "ops/segment/arg_extreme.hpp"
#include "ops/segment/instances.hpp"

namespace ops::detail {

template <class T>
inline constexpr bool is_bulky<Indexed<T, std::int64_t>> = true;

/// The first row with the largest key.
template <class T>
struct FirstMax : FirstExtreme<reduce::Max, T, std::int64_t> {
    using Base = FirstExtreme<reduce::Max, T, std::int64_t>;
    using State = typename Base::State;

    struct Finish {
        std::int64_t rows;

        OPS_DEVICE std::int64_t operator()(State state) const {
            return state.index == Base::none ? rows : state.index;
        }
    };

    OPS_DEVICE static State lift(State term) { return term; }

    /// A segment's rows come in rising order.
    OPS_DEVICE static State append(State state, State term) {
        return Base::append(state, term.value, term.index);
    }
};

/// Each value's key, with its row. Flipping a float's sign bit reverses their order, and so does
/// flipping all the bits of an integer.
template <class T>
struct IndexedRows : PlainRows {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

    Bits flip;

    static IndexedRows of(Extremum extremum) {
        const Bits reversal = std::is_integral_v<T> ? ~Bits{0} : ExtremeKey<T>::sign;
        return {{}, extremum == Extremum::smallest ? reversal : 0};
    }

    template <class Indices>
    struct Rows : PlainRows::Rows<Indices> {
        Bits flip;

        template <class Unit>
        OPS_DEVICE Indexed<T, std::int64_t> value(const Unit& unit, int d, int /*u*/, int i) const {
            return {bit_cast<T>(bit_cast<Bits>(unit.get(i)) ^ flip), this->rows[d]};
        }
    };

    template <class Columns, class Indices>
    OPS_DEVICE Rows<Indices> issue(const Columns& /*columns*/, const Indices& rows) const {
        return {{rows}, flip};
    }
};

template <class T>
struct ArgExtreme : Sorted<FirstMax<accumulator_t<T>>, std::int64_t, true> {
    using M = FirstMax<accumulator_t<T>>;

    static RuntimeError run(const SegmentArgProblem& problem, void* workspace, Stream stream) {
        const auto terms = IndexedRows<accumulator_t<T>>::of(problem.extremum);
        const auto read = [&](const SortedPass<M, std::int64_t>& pass) {
            return pass.layout.moves_in(vector_bytes) ? pass.template start<M, T, Vector<T>>(terms)
                                                      : pass.template start<M, T, Scalar<T>>(terms);
        };
        return ArgExtreme::run_with(problem, SortedOutput::results, workspace, stream, read,
                                    {problem.layout.ids.count()});
    }
};

template <class T, Extremum Which>
struct InstanceList<SegmentArgExtreme<T, Which>> {
    static constexpr std::array all{segment_instance<ArgExtreme<T>, SegmentArgProblem>("sorted")};
};

}  // namespace ops::detail
