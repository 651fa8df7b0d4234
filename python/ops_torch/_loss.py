"""The multilabel soft margin loss, and the binary cross-entropy of logits."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from ._abi import DTYPES
from ._arguments import (
    along,
    autocast_dtype,
    cast,
    check_tensor,
    loss_reduction,
    wide_dtype,
    widened,
)
from ._autograd import Tangents, differentiated_as
from ._batching import Batched, Named, batches_first
from ._operator import GradientLikeInput, Operator
from ._public import public
from ._reduce import mean
from ._reduce import sum as total
from ._scaled import quotient
from ._schema import Arguments

__all__ = [
    "MultiLabelSoftMarginLoss",
    "binary_cross_entropy_with_logits",
    "multilabel_soft_margin_loss",
]


def _terms(x: Tensor, target: Tensor, pos_weight: Tensor | None) -> Tensor:
    wide = wide_dtype(x.dtype)
    pos_weight = None if pos_weight is None else cast(pos_weight, wide)
    return _cross_entropy.forward(x, target, None, pos_weight, "none", wide)


def _slopes(
    argument: int,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The derivative of each weighted term by one of the four tensors."""
    x, target = widened(x), target.to(wide_dtype(x.dtype))
    if weight is not None:  # of which 0 masks what is no number
        masked = (weight == 0) & ~(x.isfinite() & target.isfinite())
        if pos_weight is not None:
            masked = masked | ((weight == 0) & ~pos_weight.isfinite())
            pos_weight = torch.where(masked, 0, pos_weight)
        x, target = (each.masked_fill(masked, 0) for each in (x, target))
        if argument == 2:
            return _terms(x, target, pos_weight).masked_fill(masked, 0)
    if argument == 0:
        # The derivative of torch's sigmoid cancels at a large x, and that of logsigmoid does not.
        positive = target if pos_weight is None else along(target, pos_weight)
        slopes = (1 - target) * logsigmoid(x).exp() - positive * logsigmoid(-x).exp()
    elif argument == 1:
        slopes = -x if pos_weight is None else logsigmoid(-x) - along(logsigmoid(x), pos_weight)
    else:
        slopes = -along(logsigmoid(x), target)
    return slopes if weight is None else slopes * weight


class _TermsLikeTarget(Operator[Tensor]):
    """The losses of the elements have the layout of the target, as in torch."""

    def allocate(self, given: Arguments) -> list[Tensor]:
        x, target, *_, reduction, dtype = given
        keeps = reduction == "none"
        return [
            torch.empty_like(target, dtype=dtype) if keeps else x.new_empty(size=(), dtype=dtype)
        ]

    def only_launches(self, given: Arguments) -> bool:
        return self.inherits_from(_TermsLikeTarget)


class _Loss:
    """The two operators of a loss, and their rules. Each takes x, the target, the `weights` and the
    reduction. A row is the last dim if the loss `has_classes`, and else one element."""

    def __init__(self, name: str, weights: str, has_classes: bool) -> None:
        self.has_classes = has_classes
        self.weights = weights.split()
        self.inputs = inputs = 2 + len(self.weights)
        shared = f"x target {weights} reduction"
        kind = Operator if has_classes else _TermsLikeTarget
        self.forward: Operator[Tensor] = kind(name, f"{shared} dtype")
        self.backward = GradientLikeInput(
            f"{name}_backward", f"{shared} dy", partial(self._formula, 0)
        )
        self.forward.differentiate(
            lambda _y, *given: given[:-1], self._gradients, self._tangent, choosing=inputs
        )
        self.forward.batched = self._batched
        self.backward.batched = self._batched_backward

    def _share(self, x: Tensor, reduction: str, dy: Tensor) -> tuple[Tensor, int]:
        """The gradient of each term is the first over the second."""
        count = x.numel() if reduction == "mean" else x.shape[-1] if self.has_classes else 1
        return dy.unsqueeze(-1) if self.has_classes else dy, count

    def _formula(self, argument: int, *given: Any) -> Tensor:
        *inputs, reduction, dy = given
        dy, count = self._share(inputs[0], reduction, dy)
        by_term = widened(dy) / count * _slopes(argument, *inputs)
        return by_term if argument < 2 else by_term.sum_to_size(inputs[argument].shape)

    def _gradient(self, argument: int, *given: Any) -> Tensor:
        """The value of `_formula`, for any input but x, without overflow on the way."""
        x, target, weight, *others, reduction, dy = given
        pos_weight = others[0] if others else None
        if argument == 2:
            terms = _terms(x, target, pos_weight)
            # A weight of 0 has a slope too, unless what it masks is no number.
            factors = [torch.where(weight == 0, terms.nan_to_num(0, 0, 0), terms)]
        else:
            plain = _slopes(argument, x, target, None, pos_weight)
            factors = [plain] if weight is None else [weight, plain.masked_fill(weight == 0, 0)]
        dy, count = self._share(x, reduction, dy)
        by_term = quotient(dy, *factors, divisor=count)
        return by_term if argument < 2 else by_term.sum_to_size(given[argument].shape)

    def _gradients(self, grad: Tensor, *kept: Any) -> tuple[Tensor | None, ...]:
        given, needed = (*kept[: -self.inputs], grad), kept[-self.inputs :]

        def by(i: int) -> Any:
            if i == 0:
                return self.backward(*given)
            return differentiated_as(
                partial(self._gradient, i, *given), partial(self._formula, i, *given)
            )

        return tuple([by(i) if is_needed else None for i, is_needed in enumerate(needed)])

    def _tangent(self, tangents: Tangents, _y: Tensor, *arguments: Any) -> Tensor:
        *inputs, reduction, _ = arguments
        first, *others = (
            along(_slopes(i, *inputs), each) for i, each in enumerate(tangents) if each is not None
        )
        terms = sum(others, first)
        rows = mean(terms, -1) if self.has_classes else terms
        return rows if reduction == "none" else mean(rows) if reduction == "mean" else total(rows)

    def _more_rows(
        self, size: int, given: Named, dims: Named
    ) -> tuple[dict[str, Any], list[Any], torch.Size]:
        """The arguments with the batch in front, the inputs among them, and an entry's rows."""
        moved = batches_first(size, given, dims)
        x = moved["x"]
        inputs = [x, moved["target"]]
        for weight in (moved[name] for name in self.weights):
            if weight is not None:
                weight = weight.reshape(size, *[1] * (x.ndim - weight.ndim), *weight.shape[1:])
            inputs.append(weight)
        return moved, inputs, x.shape[1:-1] if self.has_classes else x.shape[1:]

    def _batched(self, _operator: object, size: int, given: Named, dims: Named) -> Batched:
        _, inputs, rows = self._more_rows(size, given, dims)
        if given["reduction"] == "none" or not rows:
            return self.forward(*inputs, "none", given["dtype"]), 0
        losses = self.forward(*_with_wide_weights(*inputs), "none", wide_dtype(inputs[0].dtype))
        fold = mean if given["reduction"] == "mean" else total
        return fold(losses.flatten(1), 1).to(given["dtype"]), 0

    def _batched_backward(self, _operator: object, size: int, given: Named, dims: Named) -> Batched:
        moved, inputs, rows = self._more_rows(size, given, dims)
        dy = moved["dy"]
        if given["reduction"] == "none":
            return self.backward(*inputs, "none", dy), 0
        dy = widened(dy) / (rows.numel() if given["reduction"] == "mean" else 1)
        dy = dy.reshape(size, *[1] * len(rows)).expand(size, *rows)
        return self.backward(*_with_wide_weights(*inputs), "none", dy), 0


def _with_wide_weights(x: Tensor, target: Tensor, *weights: Tensor | None) -> list[Tensor | None]:
    return [x, target, *(None if each is None else widened(each) for each in weights)]


_soft_margin = _Loss("multilabel_soft_margin_loss", "weight", has_classes=True)
_cross_entropy = _Loss("binary_cross_entropy_with_logits", "weight pos_weight", has_classes=False)


def _logit_dtype(input: Tensor) -> torch.dtype:
    dtype = input.dtype
    if not dtype.is_floating_point:
        raise NotImplementedError(f"input has dtype {dtype}, but logits are floating-point")
    return dtype


@public
def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The binary cross-entropy of logits, averaged over the last dim, and then by `reduction`.

    `target` may be soft, integer or bool. The three tensors broadcast together.
    """
    check_tensor(input, "input")
    check_tensor(target, "target")
    reduction = loss_reduction(reduction)
    if input.ndim == 0:
        raise IndexError("input is a scalar, but its last dim must hold the classes")
    dtype = _logit_dtype(input)
    if target.dtype is not dtype:
        dtype = _promoted(dtype, target)
    if weight is not None:
        check_tensor(weight, "weight")
        dtype = _promoted(dtype, weight)
    dtype = autocast_dtype(dtype)
    weight = None if weight is None else cast(weight, dtype)
    if wide_dtype(input.dtype) is not dtype:
        input = cast(input, dtype)
    if target.dtype not in DTYPES and target.dtype is not torch.bool:
        target = cast(target, dtype)
    if target.shape != input.shape or (weight is not None and weight.shape != input.shape[-1:]):
        input, target = torch.broadcast_tensors(input, target)
        if weight is not None:
            input, target = _broadcast_by(weight, input, target)
    return _soft_margin.forward(input, target, weight, reduction, dtype)


def _broadcast_by(weight: Tensor, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    for mine, theirs in zip(reversed(weight.shape), reversed(input.shape), strict=False):
        if mine != theirs and mine != 1 and theirs != 1:
            shapes = f"{list(weight.shape)}, which does not broadcast with {list(input.shape)}"
            raise RuntimeError(f"weight has shape {shapes}")
    input, target, _ = torch.broadcast_tensors(input, target, weight)
    return input, target


def _promoted(dtype: torch.dtype, other: Tensor) -> torch.dtype:
    """As in torch, a scalar does not widen a tensor."""
    return torch.promote_types(dtype, other.dtype) if other.ndim else dtype


class MultiLabelSoftMarginLoss(torch.nn.MultiLabelSoftMarginLoss):
    """torch's module, with the same arguments and state, on `multilabel_soft_margin_loss`."""

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return multilabel_soft_margin_loss(input, target, self.weight, self.reduction)


@public
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The binary cross-entropy of each logit, and then their `reduction`.

    `target` has the shape of `input`, and gives the result its dtype. `weight` multiplies each loss
    and `pos_weight` its positive term, and both broadcast to that shape. As in torch,
    `size_average` and `reduce` are deprecated, and override `reduction`.
    """
    check_tensor(input, "input")
    check_tensor(target, "target")
    reduction = loss_reduction(reduction, size_average, reduce)
    if target.shape != input.shape:
        shapes = f"({target.shape}) must be the same as input size ({input.shape})"
        raise ValueError(f"Target size {shapes}")
    if not target.dtype.is_floating_point:
        raise NotImplementedError(f"target has dtype {target.dtype}, but it must be floating-point")
    result = autocast_dtype(target.dtype)
    dtype = result if _logit_dtype(input) is result else torch.promote_types(input.dtype, result)
    for name, each in (("weight", weight), ("pos_weight", pos_weight)):
        if each is not None:
            _check_weight(each, name, input)
            if each.dtype is not dtype:  # which 16 bits may not hold
                dtype = wide_dtype(dtype)
    if wide_dtype(input.dtype) is not dtype:
        input = cast(input, dtype)
    weight = None if weight is None else cast(weight, dtype)
    pos_weight = None if pos_weight is None else cast(pos_weight, dtype)
    return cast(_cross_entropy.forward(input, target, weight, pos_weight, reduction, dtype), result)


def _check_weight(weight: Tensor, name: str, input: Tensor) -> None:
    check_tensor(weight, name)
    if weight.dtype.is_complex:
        raise NotImplementedError(f"{name} has dtype {weight.dtype}, but it must be real")
    fits = weight.ndim <= input.ndim
    for mine, theirs in zip(reversed(weight.shape), reversed(input.shape), strict=False):
        fits = fits and (mine == theirs or mine == 1)
    if not fits:
        shapes = f"{list(weight.shape)}, which does not broadcast to {list(input.shape)}"
        raise RuntimeError(f"{name} has shape {shapes}")
