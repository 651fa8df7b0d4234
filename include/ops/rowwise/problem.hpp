// The tensors of a row-wise operation, their checks, and their form for the engine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/core/instance.hpp"
#include "ops/core/lines.hpp"
#include "ops/core/schema.hpp"
#include "ops/reduce/saved.hpp"

namespace ops {

/// The rows run along `dim`, which counts from the end if negative.
struct RowwiseOptions {
    int dim = -1;
};

namespace detail {

/// NaN is not.
constexpr bool is_within(double value, double least, double most) {
    return value >= least && value <= most;
}

/// The place of each tensor among the operands. No operation has two that share one.
enum RowOperand : int {
    // Inputs of the shape of x.
    of_x = 0,
    of_dy = 1,
    of_residual = 1,
    of_labels = 1,
    of_dsum = 2,
    // Vectors that all rows share.
    of_weight = 3,
    of_bias = 4,
    // Outputs of the shape of x.
    of_y = 5,
    of_dx = 5,
    of_sum = 6,
    // Those of each row, and totals.
    of_class = 7,
    of_saved = 8,
    of_loss = 9,
    of_dweight = 9,
    of_entropy = 10,
    of_divisor = 10,
    of_dbias = 10,
};

inline constexpr int row_operands = 11;

/// Which dims of x a tensor has.
enum class Extent { full, along, per_row, scalar };

/// A tensor has the dtype of x, or may have that of its accumulator, or must, or holds indices.
enum class Precision { like_x, may_be_wide, wide, index };

/// All operands are seen at the shape of x. One that is left out has an element size of 0. There
/// may be no lines, or no steps.
struct RowProblem {
    Lines<row_operands> lines;
    std::int64_t word_stride;  // of `saved`

    bool has(int operand) const { return lines.element_size[operand] != 0; }
};

/// Gathers and checks the tensors of a call. After an error it passes over the rest.
class RowArguments {
  public:
    RowArguments(const Operand& x, ops_dtype dtype, int dim) : x_(x), dtype_(dtype), dim_(dim) {
        require(check_layout(x, dtype));
        if (status_.ok()) require(wrap_dim(dim_, x));
        read(of_x, x.name, x.tensor);
    }

    void require(Status status) {
        if (status_.ok()) status_ = std::move(status);
    }

    void read(int operand, std::string_view name, const std::optional<InputTensor>& tensor,
              Extent extent = Extent::full, Precision dtype = Precision::like_x, int words = 0) {
        if (tensor) add(operand, {name, *tensor}, extent, dtype, words);
    }

    void write(int operand, std::string_view name, const std::optional<OutputTensor>& tensor,
               Extent extent = Extent::full, Precision dtype = Precision::like_x, int words = 0) {
        if (tensor) add(operand, {name, *tensor, Role::output}, extent, dtype, words);
    }

    /// For an operation that looks one step up in each row.
    void require_classes() {
        if (!status_.ok() || length() > 0 || is_empty(shape_of(Extent::per_row))) return;
        require(invalid("dim ", dim_, " of ", x_.name, ", of shape ", x_.tensor.lengths,
                        ", is empty and so has no classes"));
    }

    /// Adds the tensors, of which the inputs must have come first, to an operation's settings.
    template <class Problem>
    Described<Problem> describe(const Problem& settings) {
        Described<Problem> described;
        described.problem = settings;
        described.empty = std::ranges::all_of(tensors_, [](const Operand& each) {
            return each.role == Role::input || is_empty(each.tensor.lengths);
        });
        if (status_.ok() && !described.empty && is_empty(x_.tensor.lengths)) {
            const Dims rows = shape_of(Extent::per_row);
            require(
                check_layout({x_.name, {nullptr, dtype_, rows, contiguous_strides(rows)}}, dtype_));
        }
        described.layouts = std::move(status_);
        if (!described.layouts.ok() || described.empty) return described;
        fold(described.problem);
        check_operands(described, std::move(tensors_));
        return described;
    }

  private:
    int rank() const { return x_.tensor.lengths.size(); }
    std::int64_t length() const { return rank() > 0 ? x_.tensor.lengths[dim_] : 1; }

    bool spans(Extent extent, int dim) const {
        return extent == Extent::full || extent == (dim == dim_ ? Extent::along : Extent::per_row);
    }

    Dims shape_of(Extent extent) const {
        if (extent == Extent::along) return {length()};
        Dims shape;
        for (int dim = 0; dim < rank(); ++dim) {
            if (spans(extent, dim)) shape.push_back(x_.tensor.lengths[dim]);
        }
        return shape;
    }

    ops_dtype expected(Precision rule, ops_dtype given) const {
        const ops_dtype accumulator = dtype_ == OPS_F64 ? OPS_F64 : OPS_F32;
        if (rule == Precision::index) return given == OPS_I32 ? OPS_I32 : OPS_I64;
        return rule == Precision::wide || (rule == Precision::may_be_wide && given == accumulator)
                   ? accumulator
                   : dtype_;
    }

    void add(int operand, const Operand& given, Extent extent, Precision dtype, int words) {
        const InputTensor& tensor = given.tensor;
        if (status_.ok()) require(check_layout(given, expected(dtype, tensor.dtype)));
        if (!status_.ok()) return;
        Dims shape = shape_of(extent);
        if (words > 0) shape.push_back(words);
        if (tensor.lengths != shape) {
            return require(invalid(given.name, " has shape ", tensor.lengths, ", expected ", shape,
                                   " for ", x_.name, " of shape ", x_.tensor.lengths, " and dim ",
                                   dim_));
        }
        tensors_.push_back(given);
        problem_.lines.data[operand] = const_cast<void*>(tensor.data);
        problem_.lines.element_size[operand] = dtype_size(tensor.dtype);
        if (is_empty(shape)) return;  // whose strides are not checked
        if (words > 1) problem_.word_stride = word_stride(tensor);
        for (int dim = 0, own = 0; dim < rank(); ++dim) {
            if (!spans(extent, dim)) continue;
            if (shape[own] > 1) axes_[dim].stride[operand] = tensor.strides[own];
            ++own;
        }
    }

    /// The rows count in the order of the memory of x.
    void fold(RowProblem& problem) {
        Lines<row_operands>& lines = problem_.lines;
        lines.step = {length(), axes_[dim_].stride};
        const bool has_rows = !is_empty(shape_of(Extent::per_row));
        Array<Axis<row_operands>, OPS_MAX_RANK> ordered;
        std::size_t count = 0;
        for (const std::int64_t each : has_rows ? order_lines({x_}, dim_) : Dims{}) {
            const auto dim = static_cast<int>(each);
            ordered.items[count++] = {x_.tensor.lengths[dim], axes_[dim].stride};
        }
        static_cast<Batch<row_operands>&>(lines) = Batch<row_operands>::of({ordered.items, count});
        if (!has_rows) lines.count = 0;
        problem = problem_;
    }

    Operand x_;
    ops_dtype dtype_;
    int dim_;
    Status status_;
    std::vector<Operand> tensors_;
    Array<Axis<row_operands>, OPS_MAX_RANK> axes_{};
    RowProblem problem_{};
};

/// The dtype of a row-wise operation on elements of `T`.
template <class T>
constexpr ops_dtype row_dtype() {
    static_assert(std::is_floating_point_v<accumulator_t<T>>,
                  "a row-wise operation needs floating-point tensors");
    return dtype_of<T>;
}

/// The one-call function of an operation whose first tensor gives its element type, and which
/// checks the dtypes of the others when it is called.
template <class Way, template <class> class Operation,
          class Describe = decltype(Operation<float>::describe)>
struct RowFunction;

template <class Way, template <class> class Operation, class Result, class... Tensors>
struct RowFunction<Way, Operation, Result(const InputTensor&, Tensors...)> {
    template <class X>
    [[nodiscard]] auto operator()(const TensorView<X>& x, Tensors... others,
                                  const Execution& execution = {}) const {
        return Way::template of<Operation<element_t<X>>>(execution, x, others...);
    }

    /// Without the options.
    template <class X, class... Others>
        requires(sizeof...(Others) + 1 == sizeof...(Tensors))
    [[nodiscard]] auto operator()(const TensorView<X>& x,
                                  const TensorView<Others>&... others) const {
        return (*this)(x, others..., {});
    }
};

}  // namespace detail

namespace schema {

/// The member `dim` of a row-wise operation's options.
template <auto Member>
constexpr Parameter row_dim() {
    return option<Member>("dim")
        .with_flag("dim", "The axis of the rows (default: the last)")
        .by_default(-1)
        .in_key(Key::always);
}

template <auto Member>
constexpr Parameter row_weight(Content content = Content::values) {
    return optional<Member>("weight", Shape::along, "Have a weight for each step", content);
}

/// What its forward call may save of each row, and what its gradient then takes.
template <auto Member>
constexpr Parameter row_saving(int words) {
    return optional<Member>("saved", Shape::lines, "Save what the gradient needs", Content::saved)
        .in_words(words);
}

constexpr Parameter row_saved(int words) {
    return input("saved", Shape::lines, Content::saved).in_words(words);
}

}  // namespace schema
}  // namespace ops
