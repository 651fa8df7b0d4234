"""Holds a result against float64, by the accuracy bounds of the manual."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from .case import Case
from .inputs import initial_state
from .ours import saved
from .torch_peers import formula, segment_sum

BOUND = 1e-5
F64_BOUND = 1e-12
SCANNED_ELEMENTS = 1 << 24

# The exact result, and the scale that its error is measured against.
Expected = tuple[Tensor, Tensor]


def _running_sum(x: Tensor, exclusive: bool, reverse: bool) -> Tensor:
    y = (x.flip(-1) if reverse else x).cumsum(-1)
    y = pad(y[..., :-1], (1, 0)) if exclusive else y
    return y.flip(-1) if reverse else y


def _initial(case: Case) -> Tensor:
    """Every line has the same."""
    return initial_state(case).flatten()[0] * case.carries


def _product(case: Case, exact: Tensor) -> Expected:
    """One rounding for each factor."""
    return exact, exact.abs() * (case.steps * 2**-24 / BOUND)


def _steps(a: Tensor, b: Tensor, h: Tensor) -> Tensor:
    """Each round doubles the number of steps that a map h -> a h + b stands for."""
    for reach in (1 << k for k in range((a.shape[-1] - 1).bit_length())):
        b = b + a * pad(b[..., :-reach], (reach, 0))
        a = a * pad(a[..., :-reach], (reach, 0), value=1)
    return a * h + b


def _recurrence(case: Case, a: Tensor, second: Tensor, dh: Tensor | None = None) -> Expected:
    """Along the last dim, for positive a. The `second` input is b, or in the gradient h."""
    initial = _initial(case)
    if dh is None:
        return _steps(a, second, initial), _steps(a, second.abs(), initial)
    later_a, earlier_h = pad(a[..., 1:], (0, 1)).flip(-1), pad(second[..., :-1], (1, 0))
    db, scale = (_steps(later_a, each.flip(-1), initial).flip(-1) for each in (dh, dh.abs()))
    return torch.stack((db * earlier_h, db)), torch.stack((scale * earlier_h.abs(), scale))


def _edges(case: Case, x: Tensor, *rest: Tensor) -> Expected:
    """The segment softmax and the sum of gathered rows."""
    if case.function == "segment_softmax":
        exact = formula(case)(x, *rest)
        return exact, exact * (-exact.log()).clamp(min=1)
    if case.function == "segment_softmax_backward":
        ids, dy = rest
        dots, scale = (segment_sum(case.segments, t, ids)[ids] for t in (x * dy, x * dy.abs()))
        return x * (dy - dots), x * (dy.abs() + scale)
    rows, sources, ids = rest[:3]
    if case.is_gradient:
        terms = rows[sources] * rest[3][ids]
        return terms.sum(1), terms.abs().sum(1)
    return formula(case)(x, *rest), formula(case)(x.abs(), rows.abs(), sources, ids)


def _scan(case: Case, x: Tensor, dy: Tensor | None = None) -> Expected:
    """Along the last dim. The exponentials of normal data cannot overflow."""
    if case.function == "cumsum":
        return x.cumsum(-1), x.abs().cumsum(-1)
    if case.function == "cumprod":
        return _product(case, x.cumprod(-1))
    if case.function == "cummax":
        return x.cummax(-1).values, x.new_zeros(())
    totals = _running_sum(x.exp(), case.exclusive, case.reverse)
    if case.carries:
        totals += _initial(case).exp()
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
    if case.forward == "linear_recurrence":
        return _recurrence(case, x, *rest)
    if case.is_scan:
        return _scan(case, x, *rest)
    if case.forward in ("segment_softmax", "gather_segment_sum"):
        return _edges(case, x, *rest)
    if case.forward == "multilabel_soft_margin_loss":
        return _loss(case, x, *rest)
    function = formula(case)
    exact = function(x, *rest)
    if case.function in ("sum", "mean", "unsorted_segment_sum"):
        return exact, function(x.abs(), *rest)
    if case.function == "prod":
        return _product(case, exact)
    if case.function == "logsumexp":
        return exact, exact.abs().clamp(min=1)
    selects = case.function in ("amax", "argmax") or case.function.startswith("diag")
    return exact, exact.new_zeros(()) if selects or case.is_gradient else exact.abs()


def _some_lines(x: Tensor, dim: int) -> Tensor:
    """Evenly spaced lines along `dim`, as rows."""
    lines = x.movedim(dim, -1).reshape(-1, x.shape[dim])
    return lines[:: math.ceil(x.numel() / SCANNED_ELEMENTS)].contiguous()


def largest_error(case: Case, inputs: Sequence[Tensor], output: Tensor) -> float:
    """It leaves out one rounding to a 16-bit dtype, and scales an error in f64 to `BOUND`."""
    inputs = saved(case, inputs)
    if case.is_scan:
        lines = partial(_some_lines, dim=case.dims[0])
        inputs = [lines(each) for each in inputs]
        is_stacked = output.ndim > len(case.shape)
        output = torch.stack([lines(each) for each in output]) if is_stacked else lines(output)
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
    return float(errors.max()) * (BOUND / F64_BOUND if case.dtype == "f64" else 1)
