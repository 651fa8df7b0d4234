"""cross_entropy, of class indices or of probabilities."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._arguments import (
    along,
    autocast_dtype,
    cast,
    check_optional,
    check_tensor,
    class_indices,
    integer,
    loss_reduction,
    real,
    wide_dtype,
    widened,
)
from ._batching import by_rows
from ._operator import GradientLikeInput
from ._public import public
from ._reduce import check_floating
from ._rowwise import RowOperator, along_row, column_sums, row_sum
from ._softmax import log_probabilities, probabilities

__all__ = ["cross_entropy"]


@dataclass(frozen=True)
class _Loss:
    """The arguments of a call, and formulas of it that have every derivative. The loss of a row is
    the sum over its classes of a *share* times −log_softmax(x)."""

    x: Tensor
    target: Tensor
    weight: Tensor | None
    dim: int
    reduction: str
    smoothing: float
    ignore_index: int | None = None  # for class indices
    first: int = 0  # dim of a call; under `vmap` a batch of calls comes before it

    def _total(self, terms: Tensor) -> Tensor:
        return row_sum(terms.unsqueeze(-1).flatten(self.first), self.first).squeeze(self.first)

    def _counts(self) -> Tensor:
        """Whether each row does, with its dim kept."""
        if self.ignore_index is None:
            return self.x.new_ones((), dtype=torch.bool)
        return (self.target != self.ignore_index).unsqueeze(self.dim)

    def _labels(self) -> Tensor:
        dtype = wide_dtype(self.x.dtype)
        if self.ignore_index is None:
            return self.target.to(dtype)
        classes = torch.arange(self.x.shape[self.dim], device=self.x.device)
        is_hit = along_row(classes, self.x, self.dim) == self.target.unsqueeze(self.dim)
        return (is_hit & self._counts()).to(dtype)

    def _weighted(self, terms: Tensor) -> Tensor:
        if self.weight is None:
            return terms
        return along(along_row(widened(self.weight), self.x, self.dim), terms)

    def shares(self) -> Tensor:
        labels = self._labels()
        spread = self._counts().to(labels.dtype) * (self.smoothing / max(self.x.shape[self.dim], 1))
        return self._weighted((1 - self.smoothing) * labels + spread)

    def _is_masked(self, shares: Tensor) -> Tensor:
        """A row without shares may hold anything. These have no softmax."""
        is_idle = row_sum(shares.detach().abs(), self.dim) == 0
        return is_idle & row_sum(probabilities(self.x.detach(), self.dim), self.dim).isnan()

    def _surprises(self) -> Tensor:
        is_masked = self._is_masked(self.shares())
        logits = widened(self.x).masked_fill(is_masked, 0)
        return -log_probabilities(logits, self.dim).masked_fill(is_masked, 0)

    def divisor(self) -> Tensor | int:
        if self.reduction != "mean":
            return 1
        if self.ignore_index is None:
            return (
                self.x.shape[self.first : self.dim].numel() * self.x.shape[self.dim + 1 :].numel()
            )
        return self._total(self._weighted(self._labels()))

    def _reduced(self, terms: Tensor) -> Tensor:
        rows = row_sum(terms, self.dim).squeeze(self.dim)
        if self.reduction == "none":
            return rows
        # The sum may overflow where the mean does not.
        count = max(rows.shape[self.first :].numel(), 1) if self.reduction == "mean" else 1
        return self._total(rows / count) / (self.divisor() / count)

    def of_shares(self, shares: Tensor) -> Tensor:
        return self._reduced(along(shares, self._surprises()))

    def value(self) -> Tensor:
        return self.of_shares(self.shares())

    def _slopes(self) -> Tensor:
        shares = self.shares()
        logits = widened(self.x).masked_fill(self._is_masked(shares), 0)
        return row_sum(shares, self.dim) * probabilities(logits, self.dim) - shares

    def _of_rows(self, dy: Tensor) -> Tensor:
        """The gradient of each row's loss, shaped to broadcast with x."""
        if self.reduction == "none":
            return widened(dy).unsqueeze(self.dim)
        divisor = self.divisor()
        if isinstance(divisor, Tensor):
            divisor = divisor.masked_fill(self._total(self.shares().detach().abs()) == 0, 1)
        return (widened(dy) / divisor).reshape(*dy.shape, *[1] * (self.x.ndim - dy.ndim))

    def gradient(self, dy: Tensor) -> Tensor:
        return along(self._slopes(), self._of_rows(dy)).to(self.x.dtype)

    def _share_gradient(self, dy: Tensor) -> Tensor:
        return along(self._surprises(), self._of_rows(dy))

    def target_gradient(self, dy: Tensor) -> Tensor:
        return self._weighted((1 - self.smoothing) * self._share_gradient(dy))

    def weight_gradient(self, dy: Tensor) -> Tensor:
        terms = along(replace(self, weight=None).shares(), self._share_gradient(dy))
        if self.reduction == "mean" and self.ignore_index is not None:
            terms = terms - along(self._labels(), self.value() * self._of_rows(dy))
        is_masked = self._weighted(torch.ones_like(terms)) == 0
        return column_sums(terms.masked_fill(is_masked & ~terms.isfinite(), 0), self.dim)

    def tangent(
        self, of_x: Tensor | None, of_target: Tensor | None, of_weight: Tensor | None
    ) -> Any:
        changes: list[Tensor] = []
        if of_x is not None:
            changes.append(self._reduced(along(self._slopes(), widened(of_x))))
        if of_target is not None:
            changes.append(
                self.of_shares(self._weighted((1 - self.smoothing) * widened(of_target)))
            )
        if of_weight is not None:
            moved = replace(self, weight=of_weight)
            changes.append(self.of_shares(moved.shares()))
            if self.reduction == "mean" and self.ignore_index is not None:
                changes.append(-self.value() * moved.divisor() / self.divisor())
        return sum(changes[1:], changes[0])


def _operator(name: str, options: str) -> RowOperator:
    def formula(
        x: Tensor, _saved: Tensor, _divisor: Tensor, dy: Tensor, *rest: Any, first: int = 0
    ) -> Tensor:
        return replace(_Loss(x, *rest), first=first).gradient(dy)

    backward = GradientLikeInput(f"{name}_backward", f"x saved divisor dy {options}", formula)
    backward.batched = by_rows(partial(formula, first=1))

    def gradient(grads: tuple[Tensor, ...], x: Tensor, *values: Any) -> tuple[Tensor | None, ...]:
        rest, saves, needed = values[:-5], values[-5:-3], values[-3:]
        if saves[0] is None:
            saves = forward.saved(x, *rest, x.dtype)
        dy = grads[0]
        return (
            backward(x, *saves, dy, *rest) if needed[0] else None,
            _Loss(x, *rest).target_gradient(dy).to(rest[0].dtype) if needed[1] else None,
            _Loss(x, *rest).weight_gradient(dy).to(rest[1].dtype) if needed[2] else None,
        )

    def composed(
        x: Tensor, target: Tensor, weight: Tensor | None, *rest: Any
    ) -> tuple[Tensor, ...]:
        """The kernel checks the classes. Wherever this runs, the gradient is a formula too."""
        dim, _, *settings, dtype = rest
        _, saved, divisor = forward.saving(
            x.detach(), target.detach(), None, dim, "none", *settings, dtype
        )
        loss = replace(_Loss(x, target, weight, *rest[:-1]), first=1)
        return loss.value().to(dtype), saved, divisor.expand(len(x))

    forward: RowOperator = RowOperator(
        name,
        f"x {options} dtype",
        "saved divisor",
        lambda _y, *arguments: arguments[:-1],
        gradient,
        lambda tangents, *arguments: _Loss(*arguments[:-1]).tangent(*tangents[:3]),
        choosing=3,
        composed=composed,
    )
    return forward


_OPTIONS = "target weight dim reduction label_smoothing"
_of_classes = _operator("cross_entropy", f"{_OPTIONS} ignore_index")
_of_probabilities = _operator("soft_cross_entropy", _OPTIONS)


def _beside(x: Tensor, other: Tensor) -> Tensor:
    """In the dtype of x or of its accumulator, which the kernels read."""
    if other.is_complex():
        raise NotImplementedError(f"cross_entropy does not take {other.dtype}")
    return other if other.dtype is x.dtype else cast(other, wide_dtype(x.dtype))


@public
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The loss of logits whose classes are dim 1, or dim 0 of a vector. `target` holds class
    indices, or probabilities if it has the shape of `input`."""
    check_tensor(input)
    check_tensor(target, "target")
    check_optional(weight, "weight")
    check_floating(input.dtype, "cross_entropy")
    if input.ndim == 0:
        raise IndexError("input is a scalar, but a dim must hold the classes")
    dim, dtype = min(input.ndim - 1, 1), input.dtype
    ignore_index = integer(ignore_index, "ignore_index")
    options: tuple[Any, ...] = (
        dim,
        loss_reduction(reduction, size_average, reduce),
        real(label_smoothing, "label_smoothing"),
    )
    if target.ndim == input.ndim and target.shape == input.shape:
        if not target.is_floating_point():
            raise RuntimeError(f"target has the shape of input, but the dtype {target.dtype}")
        if ignore_index >= 0:
            raise RuntimeError(f"ignore_index is {ignore_index}, but target holds probabilities")
        for each in (target, weight):
            dtype = dtype if each is None else torch.promote_types(dtype, each.dtype)
        if wide_dtype(dtype) is not wide_dtype(input.dtype):
            input = cast(input, dtype)
        operator, target = _of_probabilities, _beside(input, target)
    else:
        if input.ndim == 1 and target.shape == (1,):
            target = target[0]
        operator, target = _of_classes, class_indices(target, input, dim)
        options = *options, ignore_index
    weight = None if weight is None else _beside(input, weight)
    return operator(input, target, weight, *options, autocast_dtype(dtype))[0]
