// The row at which each segment has its largest or smallest value: the operations, their schemas
// and one-call functions. strategy/arg_extreme.hpp has their arithmetic.
#pragma once

#include <cstdint>

#include "ops/segment/functions.hpp"
#include "ops/segment/schemas.hpp"

namespace ops {

namespace detail {

struct SegmentArgProblem : SegmentProblem {
    Extremum extremum;
};

template <class T, Extremum Which>
struct SegmentArgExtreme {
    using Problem = SegmentArgProblem;

    static Described<Problem> describe(const InputTensor& data, const InputTensor& ids,
                                       const OutputTensor& indices, const SegmentOptions& options) {
        static_assert(sizeof(T) > 1, "segment reductions do not take i8");
        if (options.fill) return {invalid("fill is given, but an index takes none")};
        const char* name = Which == Extremum::largest ? "segment_argmax" : "segment_argmin";
        return extended<Problem>(
            describe_segment_reduction({name}, data, ids, {"indices", indices, Role::indices},
                                       options, dtype_of<T>),
            Which);
    }
};

template <class Way, Extremum Which>
struct SegmentArgFunction {
    template <class X, class Id, class Index>
    [[nodiscard]] auto operator()(const TensorView<X>& data, const TensorView<Id>& ids,
                                  const TensorView<Index>& indices,
                                  const SegmentOptions& options = {},
                                  const Execution& execution = {}) const {
        static_assert(dtype_of<Index> == OPS_I64, "indices are 64-bit integers");
        using Operation = SegmentArgExtreme<decltype(segment_element<X, Id, X>()), Which>;
        return Way::template of<Operation>(execution, data, ids, indices, options);
    }
};

}  // namespace detail

/// `segment_argmax(data, ids, indices, options, execution)` and `segment_argmin` are called as
/// `segment_reduce` is, but take no `fill`. For each segment and column they write the i64 number
/// of the row that has the first NaN, or else the first extreme. Rows count through the ids in
/// row-major order, and an empty segment gets the number of rows.
OPS_ONE_CALL(segment_argmax, SegmentArgFunction, detail::Extremum::largest);
OPS_ONE_CALL(segment_argmin, SegmentArgFunction, detail::Extremum::smallest);

/// Those as device ops: `MakeArgumentPointer(data, ids, indices, options)`.
template <class T>
using DeviceSegmentArgmax = detail::DeviceOperation<
    detail::SegmentArgExtreme<detail::element_t<T>, detail::Extremum::largest>>;
template <class T>
using DeviceSegmentArgmin = detail::DeviceOperation<
    detail::SegmentArgExtreme<detail::element_t<T>, detail::Extremum::smallest>>;

namespace schema {

inline constexpr Parameters to_segment_indices{
    "ops_segment_options",
    {input("data"), ids, output("indices", Shape::segments, Content::indices), sorted<>, plan<>,
     dropped, drop_out_of_range<>, fill<>.only_if(false), ids_are_offsets<>}};

inline constexpr Schema segment_argmax{
    "The row with the largest value among those that share an id", to_segment_indices};
inline constexpr Schema segment_argmin{
    "The row with the smallest value among those that share an id", to_segment_indices};

}  // namespace schema

}  // namespace ops
