// layer_norm, rms_norm and their gradients: the checks, the functions and the schemas.
#pragma once

#include <optional>

#include "ops/core/device_operation.hpp"
#include "ops/rowwise/problem.hpp"

namespace ops {

/// The rows run along `dim`. `eps` is added to a row's variance, or to its mean square. `weight`
/// and `bias` have an element for each step, and the dtype of x. Only `layer_norm` has a bias.
///
/// `saved` receives what the gradient needs of each row, which is not for storing: 3 words for
/// `layer_norm` and 1 for the others, in the dtype of the accumulator.
struct NormOptions {
    int dim = -1;
    double eps = 1e-5;
    std::optional<InputTensor> weight{};
    std::optional<InputTensor> bias{};
    std::optional<OutputTensor> saved{};
};

/// `dim` and `weight` are those of the forward call. `dweight` and `dbias` receive sums over all
/// the rows. `dsum`, for `rms_norm_backward`, is added to dx.
struct NormGradientOptions {
    int dim = -1;
    std::optional<InputTensor> weight{};
    std::optional<InputTensor> dsum{};
    std::optional<OutputTensor> dweight{};
    std::optional<OutputTensor> dbias{};
};

namespace detail {

struct NormProblem : RowProblem {
    double eps;
};

constexpr int norm_words(bool is_centred) { return is_centred ? 3 : 1; }

/// `all` has the other inputs.
inline Described<NormProblem> describe_norm(RowArguments& all, bool is_centred,
                                            const OutputTensor& y,
                                            const std::optional<OutputTensor>& sum,
                                            const NormOptions& options) {
    if (!is_within(options.eps, 0, 1e30)) {
        all.require(invalid("eps ", options.eps, " is out of range: expected 0 to 1e30"));
    }
    if (!is_centred && options.bias) all.require(invalid("bias is set, but rms_norm has none"));
    all.read(of_weight, "weight", options.weight, Extent::along);
    all.read(of_bias, "bias", options.bias, Extent::along);
    all.write(of_y, "y", y);
    all.write(of_sum, "sum", sum);
    all.write(of_saved, "saved", options.saved, Extent::per_row, Precision::wide,
              norm_words(is_centred));
    return all.describe(NormProblem{{}, options.eps});
}

template <class T, bool IsCentred>
struct Norm {
    using Problem = NormProblem;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y,
                                       const NormOptions& options) {
        RowArguments all({"x", x}, row_dtype<T>(), options.dim);
        return describe_norm(all, IsCentred, y, std::nullopt, options);
    }
};

template <class T>
struct AddRmsNorm {
    using Problem = NormProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& residual,
                                       const OutputTensor& y, const OutputTensor& sum,
                                       const NormOptions& options) {
        RowArguments all({"x", x}, row_dtype<T>(), options.dim);
        all.read(of_residual, "residual", residual);
        return describe_norm(all, false, y, sum, options);
    }
};

template <class T, bool IsCentred>
struct NormBackward {
    using Problem = RowProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& saved,
                                       const InputTensor& dy, const OutputTensor& dx,
                                       const NormGradientOptions& options) {
        RowArguments all({"x", x}, row_dtype<T>(), options.dim);
        if (IsCentred && options.dsum) all.require(invalid("dsum is set, but it is for rms_norm"));
        if (!IsCentred && options.dbias) {
            all.require(invalid("dbias is set, but rms_norm has no bias"));
        }
        all.read(of_saved, "saved", saved, Extent::per_row, Precision::wide, norm_words(IsCentred));
        all.read(of_dy, "dy", dy);
        all.read(of_weight, "weight", options.weight, Extent::along);
        all.read(of_dsum, "dsum", options.dsum);
        all.write(of_dx, "dx", dx);
        all.write(of_dweight, "dweight", options.dweight, Extent::along);
        all.write(of_dbias, "dbias", options.dbias, Extent::along);
        return all.describe(RowProblem{});
    }
};

template <class T>
using LayerNorm = Norm<T, true>;
template <class T>
using RmsNorm = Norm<T, false>;
template <class T>
using LayerNormBackward = NormBackward<T, true>;
template <class T>
using RmsNormBackward = NormBackward<T, false>;

}  // namespace detail

/// `layer_norm(x, y, options, execution)` is (x − mean) / √(variance + eps) · weight + bias.
OPS_ONE_CALL(layer_norm, RowFunction, detail::LayerNorm);

/// `rms_norm(x, y, options, execution)` is x / √(mean of x² + eps) · weight.
OPS_ONE_CALL(rms_norm, RowFunction, detail::RmsNorm);

/// `add_rms_norm(x, residual, y, sum, options, execution)` writes x + residual, and the `rms_norm`
/// of that sum as it is rounded.
OPS_ONE_CALL(add_rms_norm, RowFunction, detail::AddRmsNorm);

/// `layer_norm_backward(x, saved, dy, dx, options, execution)` gives the gradients, from what the
/// forward call saved.
OPS_ONE_CALL(layer_norm_backward, RowFunction, detail::LayerNormBackward);

/// The same for `rms_norm`. For `add_rms_norm`, x is its sum, and dx serves both its inputs.
OPS_ONE_CALL(rms_norm_backward, RowFunction, detail::RmsNormBackward);

/// Those five as device ops, whose `MakeArgumentPointer` takes the same arguments.
template <class T>
using DeviceLayerNorm = detail::DeviceOperation<detail::LayerNorm<detail::element_t<T>>>;
template <class T>
using DeviceRmsNorm = detail::DeviceOperation<detail::RmsNorm<detail::element_t<T>>>;
template <class T>
using DeviceAddRmsNorm = detail::DeviceOperation<detail::AddRmsNorm<detail::element_t<T>>>;
template <class T>
using DeviceLayerNormBackward =
    detail::DeviceOperation<detail::LayerNormBackward<detail::element_t<T>>>;
template <class T>
using DeviceRmsNormBackward =
    detail::DeviceOperation<detail::RmsNormBackward<detail::element_t<T>>>;

namespace schema {

constexpr Parameters to_norm(bool is_centred, auto... tensors) {
    return {"ops_norm_options",
            {tensors..., row_dim<&NormOptions::dim>(),
             option<&NormOptions::eps>("eps")
                 .with_flag("eps", "What is added under the root (default: 1e-5)")
                 .by_default(1e-5)
                 .in_key(Key::never),
             row_weight<&NormOptions::weight>(),
             optional<&NormOptions::bias>("bias", Shape::along, "Have a bias").only_if(is_centred),
             row_saving<&NormOptions::saved>(detail::norm_words(is_centred))}};
}

constexpr Parameters to_norm_gradient(bool is_centred) {
    using Options = NormGradientOptions;
    return {"ops_norm_gradient_options",
            {input("x"), row_saved(detail::norm_words(is_centred)), input("dy"), output("dx"),
             row_dim<&Options::dim>(), row_weight<&Options::weight>(),
             optional<&Options::dsum>("dsum", Shape::full,
                                      "With --backward: the gradient of add_rms_norm's sum too")
                 .only_if(!is_centred),
             optional<&Options::dweight>("dweight", Shape::along,
                                         "With --backward: write the weight's gradient"),
             optional<&Options::dbias>("dbias", Shape::along,
                                       "With --backward: write the bias's gradient")
                 .only_if(is_centred)}};
}

inline constexpr Schema layer_norm{"Each row less its mean, over its standard deviation",
                                   to_norm(true, input("x"), output("y"))};
inline constexpr Schema layer_norm_backward{"", to_norm_gradient(true), gradient_of("layer_norm")};
inline constexpr Schema rms_norm{"Each row over its root mean square",
                                 to_norm(false, input("x"), output("y"))};
inline constexpr Schema rms_norm_backward{"", to_norm_gradient(false), gradient_of("rms_norm")};
inline constexpr Schema add_rms_norm{
    "x + residual, and the rms_norm of that",
    to_norm(false, input("x"), input("residual"), output("y"), output("sum"))};

}  // namespace schema
}  // namespace ops
