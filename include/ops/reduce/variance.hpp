// The variance, the standard deviation and their gradients: the operations, their schemas and
// one-call functions, and then their arithmetic.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "ops/core/schema.hpp"
#include "ops/reduce/device_reduce.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/core/for_each.hpp"
#include "ops/reduce/instances.hpp"
#endif

namespace ops {

/// The variance is Σ (x - mean)² / max(n - `correction`, 0) over the n elements in `dims`, which
/// are as in `ReduceOptions`.
struct VarianceOptions {
    Dims dims{};
    double correction = 1;
};

/// `dims` and `correction` are those of the forward call. `dmean` is the gradient of its mean.
struct VarianceGradientOptions {
    Dims dims{};
    double correction = 1;
    std::optional<InputTensor> dmean{};
};

namespace detail {

/// What the first output is: for a gradient, a `LineSpread` in the workspace.
enum class Spread { variance, deviation, kept };

struct VarianceProblem : ReduceProblem {
    Spread spread;
    bool has_mean;
    double freedom;  // the divisor
};

struct VarianceGradientProblem {
    VarianceProblem statistics;
    bool of_deviation;
    Batch<5> elements;  // in dx, x, the workspace, dy and dmean
    const void *x, *dy, *dmean;
    void* dx;
    std::int64_t first_line;  // in the workspace
};

template <class T>
Described<VarianceProblem> describe_variance(const InputTensor& x, std::vector<Operand> outputs,
                                             const Dims& dims, double correction, Spread spread) {
    static_assert(!std::is_integral_v<T>, "a variance needs floating-point tensors");
    if (std::isnan(correction)) return {invalid("correction is NaN")};
    // The second output has the dtype of the first.
    const ops_dtype dtype = outputs.front().tensor.dtype;
    const bool has_mean = outputs.size() > 1;
    const Status second = check_layout(outputs.back(), dtype);
    auto [layouts, addresses, empty, repeatable, problem, tensors] =
        describe_reduction(x, std::move(outputs), Maps<>{}, {dims},
                           {dtype_of<T>, dtype_of<accumulator_t<T>>, false, false});
    const double freedom =
        std::max(static_cast<double>(problem.layout.steps.count) - correction, 0.0);
    return {layouts.ok() ? second : layouts,      addresses,         empty, repeatable,
            {problem, spread, has_mean, freedom}, std::move(tensors)};
}

template <class T, Spread What>
struct Variance {
    using Problem = VarianceProblem;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y,
                                       const VarianceOptions& options) {
        return describe_variance<T>(x, {{"y", y, Role::output}}, options.dims, options.correction,
                                    What);
    }
};

template <class T, Spread What>
struct VarianceWithMean {
    using Problem = VarianceProblem;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y,
                                       const OutputTensor& mean, const VarianceOptions& options) {
        return describe_variance<T>(x, {{"y", y, Role::output}, {"mean", mean, Role::output}},
                                    options.dims, options.correction, What);
    }
};

/// Folds x, dx and the tensors that have one element a line, in the order of the memory of dx.
inline void fold_gradient(VarianceGradientProblem& problem, const InputTensor& x,
                          const InputTensor& dx, DimSet reduced,
                          const Array<const InputTensor*, 3>& by_line) {
    AxisList<5> axes;
    for (int dim = 0, squeezed = 0; dim < x.lengths.size(); ++dim) {
        Axis<5> axis{x.lengths[dim], {{dx.strides[dim], x.strides[dim]}}};
        if (!reduced[static_cast<std::size_t>(dim)]) {
            for (int k = 0; k < 3; ++k) {
                const InputTensor& each = *by_line[k];
                axis.stride[2 + k] =
                    each.strides[each.lengths.size() == x.lengths.size() ? dim : squeezed];
            }
            ++squeezed;
        }
        axes.add(axis);
    }
    const auto shift = axes.follow_memory();
    problem.elements = axes.fold<5>();
    problem.dx = moved(dx, shift[0]);
    problem.x = moved(x, shift[1]);
    problem.first_line = shift[2];
    problem.dy = moved(*by_line[1], shift[3]);
    problem.dmean = moved(*by_line[2], shift[4]);
}

template <class T, Spread What>
struct VarianceBackward {
    using Problem = VarianceGradientProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& dy,
                                       const OutputTensor& dx,
                                       const VarianceGradientOptions& options) {
        std::vector<Operand> tensors{{"x", x}, {"dy", dy}};
        if (options.dmean) tensors.push_back({"dmean", *options.dmean});
        DimSet reduced;
        const Operand alike[] = {{"x", x}, {"dx", dx, Role::output}};
        Described<Problem> described{check_alike(alike, dtype_of<T>)};
        if (!described.layouts.ok()) return described;
        described.layouts =
            check_reduction(tensors[0], std::span(tensors).subspan(1), {options.dims},
                            {dtype_of<T>, dtype_of<T>, false, false}, reduced);
        if (described.layouts.ok() && std::isnan(options.correction)) {
            described.layouts = invalid("correction is NaN");
        }
        described.empty = is_empty(x.lengths);
        if (!described.layouts.ok() || described.empty) return described;

        const InputTensor kept{nullptr, dy.dtype, dy.lengths, contiguous_strides(dy.lengths)};
        Problem& problem = described.problem;
        VarianceProblem& statistics = problem.statistics;
        fold_reduction(x, kept, kept, reduced, false, statistics.layout, statistics.outputs);
        statistics.spread = Spread::kept;
        statistics.freedom =
            std::max(static_cast<double>(statistics.layout.steps.count) - options.correction, 0.0);
        problem.of_deviation = What == Spread::deviation;
        fold_gradient(problem, x, dx, reduced,
                      {{&kept, &dy, options.dmean ? &*options.dmean : &kept}});
        tensors.push_back(alike[1]);
        check_operands(described, std::move(tensors));
        return described;
    }
};

template <class X, class... Ys>
constexpr auto variance_element() {
    static_assert(
        ((dtype_of<Ys> == dtype_of<X> || dtype_of<Ys> == dtype_of<accumulator_t<X>>) && ...),
        "the outputs of a variance have the dtype of the input or of its accumulator");
    return element_t<X>{};
}

template <class Way, Spread What>
struct VarianceFunction {
    template <class X, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& y,
                                  const VarianceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = Variance<decltype(variance_element<X, Y>()), What>;
        return Way::template of<Operation>(execution, x, y, options);
    }
};

template <class Way, Spread What>
struct VarianceWithMeanFunction {
    template <class X, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& y,
                                  const TensorView<Y>& mean, const VarianceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = VarianceWithMean<decltype(variance_element<X, Y>()), What>;
        return Way::template of<Operation>(execution, x, y, mean, options);
    }
};

template <class Way, Spread What>
struct VarianceBackwardFunction {
    template <class X, class Dy, class Dx>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Dy>& dy,
                                  const TensorView<Dx>& dx,
                                  const VarianceGradientOptions& options = {},
                                  const Execution& execution = {}) const {
        return Way::template of<VarianceBackward<element_t<X>, What>>(execution, x, dy, dx,
                                                                      options);
    }
};

template <template <class, Spread> class Operation, class T, Spread What>
using SpreadOperator = DeviceOperation<Operation<element_t<T>, What>>;

}  // namespace detail

/// `var(x, y, options, execution)` writes the variance of floating-point tensors, from one read.
/// `y` is shaped as for `reduction`, and has the dtype of `x` or of its accumulator.
OPS_ONE_CALL(var, VarianceFunction, detail::Spread::variance);

/// `std(x, y, options, execution)` writes its square root, which is finite if that fits.
OPS_ONE_CALL(std, VarianceFunction, detail::Spread::deviation);

/// `var_mean(x, y, mean, options, execution)` and `std_mean` also write the mean.
OPS_ONE_CALL(var_mean, VarianceWithMeanFunction, detail::Spread::variance);
OPS_ONE_CALL(std_mean, VarianceWithMeanFunction, detail::Spread::deviation);

/// `var_backward(x, dy, dx, options, execution)` and `std_backward` are the gradients, and with
/// `options.dmean` those of `var_mean` and `std_mean`. They work from `x`, because a saved mean has
/// lost digits that they need. A deviation of 0 has the gradient 0, and a `dy` of 0 suppresses its
/// term even beside NaN.
OPS_ONE_CALL(var_backward, VarianceBackwardFunction, detail::Spread::variance);
OPS_ONE_CALL(std_backward, VarianceBackwardFunction, detail::Spread::deviation);

/// `ops::var` and the others as device ops: `MakeArgumentPointer` takes what the function takes.
template <class T>
using DeviceVar = detail::SpreadOperator<detail::Variance, T, detail::Spread::variance>;
template <class T>
using DeviceStd = detail::SpreadOperator<detail::Variance, T, detail::Spread::deviation>;
template <class T>
using DeviceVarMean = detail::SpreadOperator<detail::VarianceWithMean, T, detail::Spread::variance>;
template <class T>
using DeviceStdMean =
    detail::SpreadOperator<detail::VarianceWithMean, T, detail::Spread::deviation>;
template <class T>
using DeviceVarBackward =
    detail::SpreadOperator<detail::VarianceBackward, T, detail::Spread::variance>;
template <class T>
using DeviceStdBackward =
    detail::SpreadOperator<detail::VarianceBackward, T, detail::Spread::deviation>;

namespace schema {

template <class Options = VarianceOptions>
inline constexpr Parameter correction =
    option<&Options::correction>("correction")
        .with_flag("correction", "What to take from the count of elements (default: 1)")
        .by_default(1)
        .in_key(Key::never);

inline constexpr Parameter spread = output("y", Shape::reduced, Content::results);
inline constexpr Parameter variance_dims = reduced_dims<&VarianceOptions::dims>();
inline constexpr Parameters to_spread{"ops_variance_options",
                                      {input("x"), spread, variance_dims, correction<>}};
inline constexpr Parameters to_spread_and_mean{
    "ops_variance_options",
    {input("x"), spread, output("mean", Shape::reduced, Content::results), variance_dims,
     correction<>}};
inline constexpr Parameters from_spread{
    "ops_variance_gradient_options",
    {input("x"), input("dy", Shape::reduced), output("dx"),
     reduced_dims<&VarianceGradientOptions::dims>(), correction<VarianceGradientOptions>,
     option<&VarianceGradientOptions::dmean>("dmean", Shape::reduced)
         .with_flag("dmean", "With --backward: take a gradient of the mean too")}};

inline constexpr Schema var{"The variance of x", to_spread};
inline constexpr Schema std{"The standard deviation of x", to_spread};
inline constexpr Schema var_mean{"The variance and the mean of x", to_spread_and_mean};
inline constexpr Schema std_mean{"The standard deviation and the mean of x", to_spread_and_mean};
inline constexpr Schema var_backward{"", from_spread, gradient_of("var")};
inline constexpr Schema std_backward{"", from_spread, gradient_of("std")};

}  // namespace schema

#if OPS_COMPILES_KERNELS
namespace detail {

/// The count, the mean and the sum of squared deviations, merged as Chan, Golub and LeVeque do.
///
/// The mean is two floats, as deviations may be as small as the last digit of one. It is that of
/// the halved values, whose differences cannot overflow. The squares are added at three scales, one
/// of which is always in range.
template <class T>
struct Moments {
    using Value = T;

    struct State {
        T count, high, low;
        T shrunk, plain, grown;
    };

    OPS_DEVICE static State identity() { return {}; }
    OPS_DEVICE static State lift(T value) { return {1, value / 2, 0, 0, 0, 0}; }
    OPS_DEVICE static State append(State state, T value) { return merge(state, lift(value)); }

    OPS_DEVICE static State merge(State a, State b) {
        if (a.count == 0) return b;
        const T count = a.count + b.count;
        const T share = b.count * reciprocal(count);
        const T gap = (b.high - a.high) + (b.low - a.low);
        const T move = gap * share + a.low;
        const bool is_finite = std::fabs(gap) < highest<T>;
        const T high = a.high + (is_finite ? move : b.high);
        const T weight = a.count * share;
        const T down = gap * (1 / scale());
        const T up = gap * (share > 0 ? scale() : 0);
        return {count,
                high,
                is_finite ? move - (high - a.high) : 0,
                down * weight * down + (a.shrunk + b.shrunk),
                gap * weight * gap + (a.plain + b.plain),
                up * weight * up + (a.grown + b.grown)};
    }

    /// The deviations of a few values are taken from the first, which is near enough to their mean
    /// that the sum of squares keeps its digits. It nearly always needs no scale.
    template <int Size>
    OPS_DEVICE static State append_batch(State state, const Array<T, Size>& values, int count) {
        static_assert(Size <= 8);
        T sum = 0;
        T squares = 0;
        OPS_UNROLL
        for (int i = 1; i < Size; ++i) {
            const T deviation = i < count ? values[i] - values[0] : 0;
            sum += deviation;
            squares += deviation * deviation;
        }
        if (squares >= small() && squares < highest<T>) [[likely]] {
            const auto terms = static_cast<T>(count < Size ? count : Size);
            const T half = sum * (reciprocal(terms) / 2);
            const T plain = squares / 4 - half * (sum / 2);
            return merge(state, {terms, values[0] / 2, half, plain * (1 / scale()) * (1 / scale()),
                                 plain, highest<T>});
        }
        return merge(state, exactly(values, count));
    }

    /// The variance, or its square root.
    OPS_DEVICE static T spread(State state, T freedom, bool root) {
        const bool underflows = state.plain < small() / 64;  // which no batch above does
        const bool overflows = !(state.plain < highest<T>);
        const T unit = underflows ? 2 / scale() : overflows ? 2 * scale() : 2;
        const T squares = underflows ? state.grown : overflows ? state.shrunk : state.plain;
        const T quotient = squares / freedom + 0 * mean(state);
        return root ? std::sqrt(quotient) * unit : quotient * unit * unit;
    }

    OPS_DEVICE static T mean(State state) {
        return state.count > 0 ? 2 * (state.high + state.low) : state.count / state.count;
    }

  private:
    OPS_DEVICE static constexpr T scale() {
        return static_cast<T>(sizeof(T) == 4 ? 0x1p90 : 0x1p600);
    }

    /// Below this, 2^37 squares that underflow could matter.
    OPS_DEVICE static constexpr T small() {
        return static_cast<T>(sizeof(T) == 4 ? 0x1p-56 : 0x1p-900);
    }

    template <int Size>
    OPS_DEVICE static State exactly(Array<T, Size> values, int count) {
        State state = lift(values[0]);
        bool is_constant = std::fabs(values[0]) < highest<T>;
        OPS_UNROLL
        for (int i = 1; i < Size; ++i) is_constant &= i >= count || values[i] == values[0];
        count = count < Size ? count : Size;
        if (is_constant) return {static_cast<T>(count), state.high, 0, 0, 0, 0};
        // Turning the values round keeps them in registers, in a loop that is not unrolled.
        OPS_NO_UNROLL
        for (int done = 1; done < count; ++done) {
            OPS_UNROLL
            for (int i = 1; i < Size; ++i) values[i - 1] = values[i];
            state = append(state, values[0]);
        }
        return state;
    }
};

/// What the gradient needs of a line: half its mean, and 2 over its deviation, or 0 if that is 0.
template <class T>
struct alignas(workspace_alignment) LineSpread {
    T high, low, inverse;
};

template <class X>
class VarianceProgram {
    using Value = accumulator_t<X>;

  public:
    using Element = X;
    using Problem = VarianceProblem;
    using Local = Moments<Value>;
    using Global = Local;
    using State = typename Local::State;
    static constexpr bool adds_atomically = false;
    static constexpr bool adds_batches = true;
    static constexpr int instructions = 8;

    explicit VarianceProgram(const Problem& problem)
        : outputs_(problem.outputs),
          freedom_(static_cast<Value>(problem.freedom)),
          spread_(problem.spread),
          has_mean_(problem.has_mean),
          wide_(problem.wide) {}

    OPS_DEVICE static State add(State state, Value value, int /*step*/) {
        return Local::append(state, value);
    }

    template <int Size, class Elements>
    OPS_DEVICE static State add_batch(State state, const Elements& element, int count = Size) {
        return Local::append_batch(state, generate_array<Size>(element), count);
    }

    OPS_DEVICE static State close(State state, const auto& /*index_of*/) { return state; }

    template <class Line>
    OPS_DEVICE void finish(Line line, State state) const {
        const Value result = Local::spread(state, freedom_, spread_ != Spread::variance);
        const std::int64_t place = outputs_.places.offset(0, line);
        if (spread_ == Spread::kept) {
            static_cast<LineSpread<Value>*>(outputs_.values)[place] = {
                state.high, state.low, result == 0 ? 0 : 2 / result};
            return;
        }
        store(outputs_.values, place, result);
        if (has_mean_) store(outputs_.indices, outputs_.places.offset(1, line), Local::mean(state));
    }

  private:
    OPS_DEVICE void store(void* tensor, std::int64_t place, Value value) const {
        if (std::is_same_v<X, Value> || wide_) {
            static_cast<Value*>(tensor)[place] = value;
        } else {
            static_cast<X*>(tensor)[place] = convert<X>(value);
        }
    }

    ReduceOutputs outputs_;
    Value freedom_;
    Spread spread_;
    bool has_mean_, wide_;
};

/// Writes one unit of dx: a single element, or a vector of consecutive ones.
template <class T, class Unit>
struct VarianceGradient {
    using Value = accumulator_t<T>;

    Batch<5> elements;
    std::int64_t first;  // element
    const T *x, *dy, *dmean;
    T* dx;
    const LineSpread<Value>* lines;
    Value per_freedom, per_step;
    bool of_deviation;

    struct Slope {
        Value high, low, unit, factor, shift;

        OPS_DEVICE Value at(Value value) const {
            return (factor == 0 ? 0 : (value / 2 - high - low) * unit * factor) + shift;
        }
    };

    using Place = Coordinate<5, std::int64_t>;

    OPS_DEVICE void operator()(std::int64_t i) const {
        const std::int64_t element = first + i * Unit::size;
        const Place place = elements.locate(element);
        const Unit read = Unit::load(x + place.offsets[1]);
        const auto write = [&](const auto& slope) {
            Unit::generate([&](int k) {
                return slope(k).at(read.get(k));
            }).store(dx + place.offsets[0]);
        };
        const Slope own = slope_of(place, 0);
        if (Unit::size == 1 || (place.left >= Unit::size && elements.batch[0].stride[2] == 0)) {
            write([&](int /*k*/) { return own; });
        } else if (place.left >= Unit::size) {
            write([&](int k) { return slope_of(place, k); });
        } else {
            write([&](int k) { return slope_of(elements.locate(element + k), 0); });
        }
    }

    /// That of the element `k` steps along the first dim.
    OPS_DEVICE Slope slope_of(const Place& place, int k) const {
        const auto at = [&](int operand) {
            return place.offsets[operand] + k * elements.batch[0].stride[operand];
        };
        const LineSpread<Value> line = lines[at(2)];
        const auto slope = convert<Value>(dy[at(3)]);
        return {line.high, line.low, of_deviation ? line.inverse : 1,
                slope == 0 ? 0 : slope * per_freedom,
                dmean != nullptr ? convert<Value>(dmean[at(4)]) * per_step : 0};
    }
};

/// A pass of the forward program leaves each line's spread in the workspace, and a second pass over
/// x writes dx.
template <class T>
struct VarianceGradientStrategy {
    using Problem = VarianceGradientProblem;
    using Value = accumulator_t<T>;
    using Statistics = ReduceStrategy<VarianceProgram<T>>;

    template <Planner Plan>
    static Estimate estimate(const Problem& problem) {
        Estimate first = Statistics::template estimate<Plan>(problem.statistics);
        first.workspace_bytes += kept_bytes(problem);
        return first;
    }

    template <Planner Plan>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        auto* lines = static_cast<LineSpread<Value>*>(workspace);
        VarianceProblem statistics = problem.statistics;
        // The lines are written from the far end of any dim that x runs down.
        std::int64_t first = 0;
        for (int dim = 0; dim < statistics.outputs.places.rank; ++dim) {
            const Axis<2>& axis = statistics.outputs.places.batch[dim];
            if (axis.stride[0] < 0) first -= (axis.length - 1) * axis.stride[0];
        }
        statistics.outputs.values = lines + first;
        const bool is_cut = Statistics::template estimate<Plan>(statistics).workspace_bytes > 0;
        void* parts = is_cut ? static_cast<std::byte*>(workspace) + kept_bytes(problem) : nullptr;
        if (auto error = Statistics::template run<Plan>(statistics, parts, stream)) return error;

        constexpr int width = Vector<T>::size;
        const auto addresses = reinterpret_cast<std::uintptr_t>(problem.x) |
                               reinterpret_cast<std::uintptr_t>(problem.dx);
        const bool in_vectors = addresses % vector_bytes == 0 && has_vectors(problem.elements, 0) &&
                                has_vectors(problem.elements, 1);
        const std::int64_t count = problem.elements.count;
        const std::int64_t body = in_vectors ? count / width * width : 0;
        if (auto error = spread_out<Vector<T>>(problem, lines, 0, body, stream)) return error;
        return spread_out<Scalar<T>>(problem, lines, body, count, stream);
    }

  private:
    static std::size_t kept_bytes(const Problem& problem) {
        return static_cast<std::size_t>(problem.statistics.layout.lines.count) *
               sizeof(LineSpread<Value>);
    }

    /// The vectors of a dense tensor may run from one line into the next.
    static bool has_vectors(const Batch<5>& elements, int operand) {
        std::int64_t dense = 1;
        for (int dim = 0; dim < elements.rank; dense *= elements.batch[dim++].length) {
            if (elements.batch[dim].stride[operand] != dense) {
                return elements.is_made_of_vectors(Vector<T>::size, operand);
            }
        }
        return true;
    }

    template <class Unit>
    static RuntimeError spread_out(const Problem& problem, const LineSpread<Value>* lines,
                                   std::int64_t first, std::int64_t end, Stream stream) {
        if (first == end) return {};
        const VarianceGradient<T, Unit> action{
            problem.elements,
            first,
            static_cast<const T*>(problem.x),
            static_cast<const T*>(problem.dy),
            static_cast<const T*>(problem.dmean),
            static_cast<T*>(problem.dx),
            lines + problem.first_line,
            static_cast<Value>((problem.of_deviation ? 1 : 4) / problem.statistics.freedom),
            static_cast<Value>(1 / static_cast<double>(problem.statistics.layout.steps.count)),
            problem.of_deviation};
        constexpr int items = Unit::size == 1 ? 4 : 1;
        return for_each<items>((end - first) / Unit::size, action, stream);
    }
};

template <class T, Spread What>
struct InstanceList<Variance<T, What>> : ReduceInstances<VarianceProgram<T>> {};

template <class T, Spread What>
struct InstanceList<VarianceWithMean<T, What>> : ReduceInstances<VarianceProgram<T>> {};

template <class T, Spread What>
struct InstanceList<VarianceBackward<T, What>> {
    static constexpr auto all = stored_instances<VarianceGradientStrategy<T>>();
};

}  // namespace detail
#endif

}  // namespace ops
