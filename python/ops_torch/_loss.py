"""The multilabel soft margin loss."""

import torch
from torch import Tensor

from ._arguments import autocast_dtype, cast, check_tensor, widened
from ._operator import Operator, last_derivative
from ._scaled import quotient
from ._schema import Arguments
from ._trace import traceable

__all__ = ["MultiLabelSoftMarginLoss", "multilabel_soft_margin_loss"]

_NAME = "multilabel_soft_margin_loss"


class _Backward(Operator[Tensor]):
    def allocate(self, given: Arguments) -> list[Tensor]:
        """In the layout of x, so that the two are walked together."""
        return [torch.empty_like(given[0])]


_forward: Operator[Tensor] = Operator(_NAME, "x target weight reduction")
_backward = _Backward(f"{_NAME}_backward", "x target weight reduction dy")


def _gradients(
    grad: Tensor, x: Tensor, target: Tensor, weight: Tensor | None, reduction: str, *needed: bool
) -> tuple[Tensor | None, ...]:
    def by_term(*factors: Tensor) -> Tensor:
        count = x.numel() if reduction == "mean" else x.shape[-1]
        return quotient(grad.unsqueeze(-1), *factors, divisor=count)

    def by_x() -> Tensor:
        return _backward(x, target, weight, reduction, grad)

    def by_target() -> Tensor:
        return by_term(-x) if weight is None else by_term(-weight, x.masked_fill(weight == 0, 0))

    def by_weight() -> Tensor:
        assert weight is not None
        # A term is the loss of a row with one class.
        terms = _forward(widened(x).reshape(-1, 1), widened(target).reshape(-1, 1), None, "none")
        terms = terms.view(x.shape)
        # A weight of 0 has a slope too, unless what it masks is no number.
        terms = torch.where(weight == 0, terms.nan_to_num(0, 0, 0), terms)
        return by_term(terms).sum_to_size(weight.shape)

    return tuple(
        last_derivative(_NAME, compute, x, target, weight, grad) if wanted else None
        for compute, wanted in zip((by_x, by_target, by_weight), needed, strict=True)
    )


_forward.differentiate(lambda _y, *arguments: arguments, _gradients, choosing=3)


@traceable
def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The binary cross-entropy of logits, averaged over the last dim, and then by `reduction`.

    `target` may be soft, integer or bool. It and `weight` broadcast to the shape of `input`.
    """
    check_tensor(input, "input")
    check_tensor(target, "target")
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction is {reduction!r}; the choices are mean, sum and none")
    if input.ndim == 0:
        raise IndexError("input is a scalar, but its last dim must hold the classes")
    dtype = input.dtype
    if not dtype.is_floating_point:
        raise NotImplementedError(f"input has dtype {dtype}, but logits are floating-point")
    if target.dtype is not dtype:
        dtype = _promoted(dtype, target)
    if weight is not None:
        check_tensor(weight, "weight")
        dtype = _promoted(dtype, weight)
    dtype = autocast_dtype(dtype)
    target = cast(target, dtype)
    if target.shape != input.shape:
        target = target.expand(input.shape)
    weight = None if weight is None else cast(weight, dtype)
    return _forward(cast(input, dtype), target, weight, reduction)


def _promoted(dtype: torch.dtype, other: Tensor) -> torch.dtype:
    """As in torch, a scalar does not widen a tensor."""
    return torch.promote_types(dtype, other.dtype) if other.ndim else dtype


class MultiLabelSoftMarginLoss(torch.nn.MultiLabelSoftMarginLoss):
    """torch's module, with the same arguments and state, on `multilabel_soft_margin_loss`."""

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return multilabel_soft_margin_loss(input, target, self.weight, self.reduction)
