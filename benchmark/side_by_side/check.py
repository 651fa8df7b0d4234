"""Holds a result against float64, by the accuracy bounds of the manual."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from .case import Case
from .torch_peers import formula

BOUND = 1e-5
SCANNED_ELEMENTS = 1 << 24

# The exact result, and the scale that its error is measured against.
Expected = tuple[Tensor, Tensor]


def _running_sum(x: Tensor, exclusive: bool, reverse: bool) -> Tensor:
    y = (x.flip(-1) if reverse else x).cumsum(-1)
    y = pad(y[..., :-1], (1, 0)) if exclusive else y
    return y.flip(-1) if reverse else y


def _scan(case: Case, x: Tensor, dy: Tensor | None = None) -> Expected:
    """Along the last dim. The exponentials of normal data cannot overflow."""
    if case.function == "cumsum":
        return x.cumsum(-1), x.abs().cumsum(-1)
    totals = _running_sum(x.exp(), case.exclusive, case.reverse)
    if dy is None:
        return totals.log(), totals.log().abs().clamp(min=1)
    terms = (dy / totals).masked_fill(totals == 0, 0)
    dx, scale = (_running_sum(t, case.exclusive, not case.reverse) for t in (terms, terms.abs()))
    return dx * x.exp(), scale * x.exp()


def _loss(case: Case, x: Tensor, target: Tensor, *rest: Tensor) -> Expected:
    factor = (rest[0] if case.weighted else x.new_ones(())) / x.shape[-1]
    if case.reduction == "mean":
        factor = factor / math.prod(x.shape[:-1])
    if case.is_gradient:
        factor = factor * rest[-1].unsqueeze(-1)
        rising, falling = (1 - target) * x.sigmoid(), target * (-x).sigmoid()
        return factor * (rising - falling), factor.abs() * (rising + falling)
    terms = -factor * (target * logsigmoid(x) + (1 - target) * logsigmoid(-x))
    dim = -1 if case.reduction == "none" else None
    return terms.sum(dim), terms.abs().sum(dim)


def _expected(case: Case, x: Tensor, *rest: Tensor) -> Expected:
    if "cumsum" in case.function:
        return _scan(case, x, *rest)
    if case.forward == "multilabel_soft_margin_loss":
        return _loss(case, x, *rest)
    function = formula(case)
    exact = function(x, *rest)
    if case.function in ("sum", "unsorted_segment_sum"):
        return exact, function(x.abs(), *rest)
    if case.function == "logsumexp":
        return exact, exact.abs().clamp(min=1)
    return exact, exact if case.function == "norm2" else exact.new_zeros(())


def _some_lines(x: Tensor, dim: int) -> Tensor:
    """Evenly spaced lines along `dim`, as rows."""
    lines = x.movedim(dim, -1).reshape(-1, x.shape[dim])
    return lines[:: math.ceil(x.numel() / SCANNED_ELEMENTS)].contiguous()


def largest_error(case: Case, inputs: Sequence[Tensor], output: Tensor) -> float:
    """It leaves out one rounding to a 16-bit dtype."""
    if "cumsum" in case.function:
        *inputs, output = (_some_lines(each, case.dims[0]) for each in (*inputs, output))
    exact, scale = _expected(case, *(x.double() if x.is_floating_point() else x for x in inputs))
    if output.shape != exact.shape:
        return math.inf
    got = output.double()
    excess = (got - exact).abs()
    if output.element_size() == 2:
        limits = torch.finfo(output.dtype)
        size = got.abs().clamp(min=limits.tiny)
        next_power = size / size.frexp().mantissa  # a GPU's log2 can fall short at a power of two
        excess -= next_power * limits.eps / 4
    right = (excess <= 0) | (output == exact.to(output.dtype))
    errors = (excess / scale).masked_fill(right, 0).nan_to_num(nan=math.inf, posinf=math.inf)
    return float(errors.max())
