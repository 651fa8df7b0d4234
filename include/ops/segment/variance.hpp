// The variance and the standard deviation of each segment, and their gradients: the operations,
// their schemas and one-call functions. strategy/variance.hpp has their arithmetic.
#pragma once

#include <cmath>
#include <optional>

#include "ops/reduce/variance.hpp"
#include "ops/segment/functions.hpp"
#include "ops/segment/schemas.hpp"

namespace ops {

/// The variance is Σ (x - mean)² / max(n - `correction`, 0) over the n rows of a segment. The other
/// members are as in `SegmentOptions`. The gradients ignore `fill`.
struct SegmentVarianceOptions {
    double correction = 1;
    bool sorted = false;
    std::optional<InputTensor> plan{};
    std::optional<OutputTensor> dropped{};
    bool drop_out_of_range = false;
    std::optional<double> fill{};
    bool offsets = false;
};

namespace detail {

inline SegmentOptions grouping_of(const SegmentVarianceOptions& all) {
    return {all.sorted, all.plan, all.dropped, all.drop_out_of_range, all.fill, all.offsets};
}

template <class Base>
struct SegmentSpreadProblem : Base {
    Spread spread;
    double correction;
};

template <class T, Spread What>
struct SegmentVariance {
    using Problem = SegmentSpreadProblem<SegmentProblem>;

    static Described<Problem> describe(const InputTensor& data, const InputTensor& ids,
                                       const OutputTensor& output,
                                       const SegmentVarianceOptions& options) {
        if (std::isnan(options.correction)) return {invalid("correction is NaN")};
        const char* name = What == Spread::variance ? "segment_var" : "segment_std";
        return extended<Problem>(
            describe_segment_reduction({name}, data, ids, {"output", output, Role::output},
                                       grouping_of(options), float_dtype_of<T>()),
            What, options.correction);
    }
};

template <class T, Spread What>
struct SegmentVarianceBackward {
    using Problem = SegmentSpreadProblem<SegmentGradientProblem>;

    static Described<Problem> describe(const InputTensor& data, const InputTensor& dy,
                                       const InputTensor& ids, const OutputTensor& dx,
                                       const SegmentVarianceOptions& options) {
        if (std::isnan(options.correction)) return {invalid("correction is NaN")};
        const char* name =
            What == Spread::variance ? "segment_var_backward" : "segment_std_backward";
        const Operand rows[] = {{"data", data}, {"dx", dx, Role::output}};
        return extended<Problem>(
            describe_segment_gradient({name}, rows, dy, ids, grouping_of(options),
                                      float_dtype_of<T>()),
            What, options.correction);
    }
};

template <class Way, Spread What>
struct SegmentVarianceFunction {
    template <class X, class Id, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& data, const TensorView<Id>& ids,
                                  const TensorView<Y>& output,
                                  const SegmentVarianceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = SegmentVariance<decltype(segment_element<X, Id, Y>()), What>;
        return Way::template of<Operation>(execution, data, ids, output, options);
    }
};

template <class Way, Spread What>
struct SegmentVarianceBackwardFunction {
    template <class X, class Id, class Dx>
    [[nodiscard]] auto operator()(const TensorView<X>& data, const InputTensor& dy,
                                  const TensorView<Id>& ids, const TensorView<Dx>& dx,
                                  const SegmentVarianceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = SegmentVarianceBackward<decltype(segment_element<X, Id, Dx>()), What>;
        return Way::template of<Operation>(execution, data, dy, ids, dx, options);
    }
};

}  // namespace detail

/// `segment_var(data, ids, output, options, execution)` and `segment_std` are called as
/// `segment_reduce` is, on floating-point tensors. Each segment gets what `var` or `std` gives for
/// its rows alone, and an empty one gets 0.
OPS_ONE_CALL(segment_var, SegmentVarianceFunction, detail::Spread::variance);
OPS_ONE_CALL(segment_std, SegmentVarianceFunction, detail::Spread::deviation);

/// `segment_var_backward(data, dy, ids, dx, options, execution)` and `segment_std_backward` are
/// `var_backward` and `std_backward` within each segment and column. A dropped row gets 0.
OPS_ONE_CALL(segment_var_backward, SegmentVarianceBackwardFunction, detail::Spread::variance);
OPS_ONE_CALL(segment_std_backward, SegmentVarianceBackwardFunction, detail::Spread::deviation);

/// Those as device ops: `MakeArgumentPointer` takes what the function takes.
template <class T>
using DeviceSegmentVar =
    detail::SpreadOperator<detail::SegmentVariance, T, detail::Spread::variance>;
template <class T>
using DeviceSegmentStd =
    detail::SpreadOperator<detail::SegmentVariance, T, detail::Spread::deviation>;
template <class T>
using DeviceSegmentVarBackward =
    detail::SpreadOperator<detail::SegmentVarianceBackward, T, detail::Spread::variance>;
template <class T>
using DeviceSegmentStdBackward =
    detail::SpreadOperator<detail::SegmentVarianceBackward, T, detail::Spread::deviation>;

namespace schema {

inline constexpr Parameters to_segment_spread{
    "ops_segment_variance_options",
    {input("data"), ids, output("output", Shape::segments), correction<SegmentVarianceOptions>,
     sorted<SegmentVarianceOptions>, plan<SegmentVarianceOptions>,
     dropped_of<SegmentVarianceOptions>, drop_out_of_range<SegmentVarianceOptions>,
     fill<SegmentVarianceOptions>, ids_are_offsets<SegmentVarianceOptions>}};

inline constexpr Parameters from_segment_spread{
    "ops_segment_variance_options",
    {input("data"), input("dy", Shape::segments), ids, output("dx"),
     correction<SegmentVarianceOptions>, sorted<SegmentVarianceOptions>,
     plan<SegmentVarianceOptions>, dropped_of<SegmentVarianceOptions>,
     drop_out_of_range<SegmentVarianceOptions>, no_fill, ids_are_offsets<SegmentVarianceOptions>}};

inline constexpr Schema segment_var{"The variance of the rows that share an id", to_segment_spread};
inline constexpr Schema segment_std{"The standard deviation of the rows that share an id",
                                    to_segment_spread};
inline constexpr Schema segment_var_backward{"", from_segment_spread, gradient_of("segment_var")};
inline constexpr Schema segment_std_backward{"", from_segment_spread, gradient_of("segment_std")};

}  // namespace schema

}  // namespace ops
