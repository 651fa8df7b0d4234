// The arguments of a loss, their checks, and their form for the reduce and map engines.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ops/core/loss_reduction.hpp"
#include "ops/core/traversal.hpp"
#include "ops/reduce/maps.hpp"
#include "ops/reduce/problem.hpp"

namespace ops {

/// How a loss is taken. `weight` multiplies each term, and broadcasts to the shape of x: [C] weighs
/// the classes, and [N, 1] the rows. It has the dtype of the losses.
struct LossOptions {
    std::optional<InputTensor> weight{};
    LossReduction reduction = LossReduction::mean;
};

namespace detail {

/// What each element of a loss is made of.
template <class Term>
struct LossInputs {
    Traversal x{}, target{};
    std::optional<Traversal> weight{};
    Assignable<Term> term{};
    std::optional<Traversal> pos_weight{};

    bool are_aligned() const { return x.is_aligned() && target.is_aligned(); }

    bool are_mixed() const {
        return target.dtype != x.dtype || (weight && weight->dtype != x.dtype);
    }
};

/// Shrinks each term before it is added, so that the sum overflows only if the loss does. A power
/// of two rounds nothing, and the multiplication fuses with the addition.
struct Shrink {
    float factor = 1;

    template <class T>
    OPS_HOST_DEVICE T operator()(T term) const {
        return term * factor;
    }
};

/// The terms are a dense tensor that is never stored, and `layout` is that of its reduction.
template <class Term>
struct LossProblem : MappedProblem<Maps<Shrink>> {
    LossInputs<Term> inputs;
};

template <class Term>
struct LossGradientProblem {
    LossInputs<Term> inputs;
    Traversal dy, output;
    double scale;
};

/// The tensors that the two passes share. `losses` is y or dy.
struct LossArguments {
    const InputTensor& x;
    const InputTensor& target;
    Operand losses;
    LossOptions options;
    std::optional<InputTensor> pos_weight{};
    bool has_classes = true;  // else each element is a row

    bool keeps_rows() const { return options.reduction == LossReduction::none; }
    int row_rank() const { return x.lengths.size() - (has_classes ? 1 : 0); }

    /// If it `mixes`, the target may have any dtype, and the losses that of the accumulator.
    Status check(ops_dtype dtype, bool mixes) const {
        const Operand alike[] = {{"x", x}, {"target", target}};
        if (Status status = check_alike(alike, dtype, mixes ? "target" : ""); !status.ok()) {
            return status;
        }
        if (row_rank() < 0) return invalid("x has rank 0, and so no dim of classes");
        if (Status status = check_loss_reduction(options.reduction); !status.ok()) return status;
        if (mixes && dtype_size(dtype) == 2 && losses.tensor.dtype == OPS_F32) dtype = OPS_F32;
        if (Status status = check_layout(losses, dtype); !status.ok()) return status;
        const Dims expected = keeps_rows() ? Dims(rows()) : Dims{};
        if (losses.tensor.lengths != expected) {
            return invalid(losses.name, " has shape ", losses.tensor.lengths,
                           " but the loss of x of shape ", x.lengths, " has shape ", expected,
                           " under this reduction");
        }
        Status status = check_weight("weight", options.weight, dtype);
        return status.ok() ? check_weight("pos_weight", pos_weight, dtype) : status;
    }

    /// The factor of the sum of the terms. If there are none it is infinite, which makes their 0 a
    /// NaN, unless the result is a sum of no rows.
    double scale() const {
        double count = 1;
        for (const std::int64_t length : rows()) count *= static_cast<double>(length);
        if (options.reduction == LossReduction::sum && count == 0) return 1;
        if (options.reduction != LossReduction::mean) count = 1;
        if (has_classes) count *= static_cast<double>(x.lengths[row_rank()]);
        return count == 0 ? highest<double> : 1 / count;
    }

    /// x is not empty.
    template <class Term>
    LossInputs<Term> inputs(const DimOrder& order, const Term& term) const {
        const auto spread = [&](const auto& weight) -> std::optional<Traversal> {
            if (!weight) return std::nullopt;
            return broadcast(order, *weight, x.lengths.size() - weight->lengths.size());
        };
        return {order.traverse(x), order.traverse(target), spread(options.weight), term,
                spread(pos_weight)};
    }

    /// A tensor whose dims stand for those of x from `first` on, broadcast over the others.
    Traversal broadcast(const DimOrder& order, const InputTensor& tensor, int first) const {
        Dims strides;
        for (int dim = -first; strides.size() < x.lengths.size(); ++dim) {
            const bool moves = dim >= 0 && dim < tensor.lengths.size() && tensor.lengths[dim] > 1;
            strides.push_back(moves ? tensor.strides[dim] : 0);
        }
        return {tensor.data, order.fold(strides), tensor.dtype};
    }

    /// Those that the call touches.
    std::vector<Operand> tensors() const {
        if (is_empty(x.lengths)) return {losses};
        std::vector<Operand> all{{"x", x}, {"target", target}};
        if (options.weight) all.push_back({"weight", *options.weight});
        if (pos_weight) all.push_back({"pos_weight", *pos_weight});
        all.push_back(losses);
        return all;
    }

  private:
    std::span<const std::int64_t> rows() const {
        return {x.lengths.begin(), static_cast<std::size_t>(row_rank())};
    }

    Status check_weight(const char* name, const std::optional<InputTensor>& given,
                        ops_dtype dtype) const {
        if (!given) return {};
        const InputTensor& weight = *given;
        if (Status status = check_layout({name, weight}, dtype); !status.ok()) return status;
        const auto fits = [](std::int64_t own, std::int64_t full) {
            return own == 1 || own == full;
        };
        const int rank = weight.lengths.size();
        if (rank <= x.lengths.size() && std::equal(weight.lengths.begin(), weight.lengths.end(),
                                                   x.lengths.end() - rank, fits)) {
            return {};
        }
        return invalid(name, " has shape ", weight.lengths,
                       ", which does not broadcast to the shape ", x.lengths, " of x");
    }
};

/// Lays out the sum of the terms, for checked arguments whose y is not empty.
template <class Term>
void fold_loss(const LossArguments& arguments, const Term& term, LossProblem<Term>& problem) {
    const InputTensor& x = arguments.x;
    const InputTensor& y = arguments.losses.tensor;
    InputTensor terms{nullptr, x.dtype, x.lengths, x.strides};
    problem.inputs.term = term;
    if (!is_empty(x.lengths)) {
        const DimOrder order(x);
        terms.strides = order.dense_strides();
        problem.inputs = arguments.inputs(order, term);
    }
    DimSet reduced;
    reduced.set();
    if (arguments.keeps_rows()) reduced.reset().set(static_cast<std::size_t>(arguments.row_rank()));
    fold_reduction(terms, y, y, reduced, false, problem.layout, problem.outputs);
    // A lone step counts as contiguous, so that rows of one class are packed like other short ones.
    if (problem.layout.steps.count == 1) problem.layout.steps.batch[0].stride[0] = 1;
    const Shrink shrink{is_empty(x.lengths) ? 1 : std::ldexp(1.0F, std::ilogb(arguments.scale()))};
    problem.maps = Maps{shrink};
    problem.wide = y.dtype != x.dtype;
    problem.alpha = arguments.scale() / shrink.factor;
}

template <class Term>
Described<LossProblem<Term>> describe_loss(const InputTensor& x, const InputTensor& target,
                                           const OutputTensor& y, const Term& term,
                                           const LossOptions& options, ops_dtype dtype,
                                           bool mixes) {
    const LossArguments arguments{x, target, {"y", y, Role::output}, options};
    Described<LossProblem<Term>> described{arguments.check(dtype, mixes)};
    described.empty = is_empty(y.lengths);
    if (!described.layouts.ok() || described.empty) return described;

    fold_loss(arguments, term, described.problem);
    check_operands(described, arguments.tensors());
    return described;
}

template <class Term>
Described<LossGradientProblem<Term>> describe_loss_gradient(const LossArguments& arguments,
                                                            const OutputTensor& dx,
                                                            const Term& term, ops_dtype dtype,
                                                            bool mixes) {
    const InputTensor& x = arguments.x;
    const InputTensor& dy = arguments.losses.tensor;
    const Operand alike[] = {{"x", x}, {"dx", dx, Role::output}};
    Described<LossGradientProblem<Term>> described{arguments.check(dtype, mixes)};
    if (described.layouts.ok()) described.layouts = check_alike(alike, dtype);
    described.empty = is_empty(x.lengths);
    if (!described.layouts.ok() || described.empty) return described;

    const DimOrder order(dx);
    described.problem = {arguments.inputs(order, term), arguments.broadcast(order, dy, 0),
                         order.traverse(dx), arguments.scale()};
    std::vector<Operand> operands = arguments.tensors();
    operands.push_back(alike[1]);
    check_operands(described, std::move(operands));
    return described;
}

template <class Term>
Described<LossGradientProblem<Term>> describe_loss_gradient(
    const InputTensor& x, const InputTensor& target, const InputTensor& dy, const OutputTensor& dx,
    const Term& term, const LossOptions& options, ops_dtype dtype, bool mixes) {
    return describe_loss_gradient({x, target, {"dy", dy}, options}, dx, term, dtype, mixes);
}

}  // namespace detail
}  // namespace ops
