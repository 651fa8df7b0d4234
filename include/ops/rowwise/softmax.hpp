// softmax, log_softmax and their gradients: the checks, the functions and the schemas.
#pragma once

#include "ops/core/device_operation.hpp"
#include "ops/rowwise/problem.hpp"

namespace ops {

namespace detail {

struct RowSoftmaxProblem : RowProblem {
    bool is_log;
};

template <class T, bool IsLog>
struct AnySoftmax {
    using Problem = RowSoftmaxProblem;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y,
                                       const RowwiseOptions& options) {
        RowArguments arguments({"x", x}, row_dtype<T>(), options.dim);
        arguments.write(of_y, "y", y);
        return arguments.describe(Problem{{}, IsLog});
    }
};

template <class T, bool IsLog>
struct AnySoftmaxBackward {
    using Problem = RowProblem;

    static Described<Problem> describe(const InputTensor& kept, const InputTensor& dy,
                                       const OutputTensor& dx, const RowwiseOptions& options) {
        RowArguments arguments({IsLog ? "x" : "y", kept}, row_dtype<T>(), options.dim);
        arguments.read(of_dy, "dy", dy);
        arguments.write(of_dx, "dx", dx);
        return arguments.describe(Problem{});
    }
};

template <class T>
using RowSoftmax = AnySoftmax<T, false>;
template <class T>
using LogSoftmax = AnySoftmax<T, true>;
template <class T>
using SoftmaxBackward = AnySoftmaxBackward<T, false>;
template <class T>
using LogSoftmaxBackward = AnySoftmaxBackward<T, true>;

}  // namespace detail

/// `softmax(x, y, options, execution)` is exp(x) over its sum along the row.
OPS_ONE_CALL(softmax, RowFunction, detail::RowSoftmax);

/// `log_softmax(x, y, options, execution)` is its logarithm.
OPS_ONE_CALL(log_softmax, RowFunction, detail::LogSoftmax);

/// `softmax_backward(y, dy, dx, options, execution)` starts from the result: y · (dy − Σ y · dy).
OPS_ONE_CALL(softmax_backward, RowFunction, detail::SoftmaxBackward);

/// `log_softmax_backward(x, dy, dx, options, execution)` is dy − softmax(x) · Σ dy. The result y
/// serves in place of x, but in 16 bits it has lost digits.
OPS_ONE_CALL(log_softmax_backward, RowFunction, detail::LogSoftmaxBackward);

/// Those four as device ops, whose `MakeArgumentPointer` takes the same arguments.
template <class T>
using DeviceSoftmax = detail::DeviceOperation<detail::RowSoftmax<detail::element_t<T>>>;
template <class T>
using DeviceLogSoftmax = detail::DeviceOperation<detail::LogSoftmax<detail::element_t<T>>>;
template <class T>
using DeviceSoftmaxBackward =
    detail::DeviceOperation<detail::SoftmaxBackward<detail::element_t<T>>>;
template <class T>
using DeviceLogSoftmaxBackward =
    detail::DeviceOperation<detail::LogSoftmaxBackward<detail::element_t<T>>>;

namespace schema {

inline constexpr Parameter softmax_dim = row_dim<&RowwiseOptions::dim>();
inline constexpr Parameters to_softmax{"ops_rowwise_options",
                                       {input("x"), output("y"), softmax_dim}};

constexpr Parameters softmax_gradient_from(std::string_view kept) {
    return {"ops_rowwise_options", {input(kept), input("dy"), output("dx"), softmax_dim}};
}

inline constexpr Schema softmax{"exp(x) over its sum along a row", to_softmax};
inline constexpr Schema softmax_backward{"", softmax_gradient_from("y"), gradient_of("softmax")};
inline constexpr Schema log_softmax{"x less the logsumexp of its row", to_softmax};
inline constexpr Schema log_softmax_backward{"", softmax_gradient_from("x"),
                                             gradient_of("log_softmax")};

}  // namespace schema
}  // namespace ops
