"""Scans along one dim."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ._arguments import cast, check_tensor, flag, held_wide, total_dtype, widened, wrap_dim
from ._operator import Operator, last_derivative
from ._recurrence import linear_recurrence
from ._scaled import divisors, ldexp, scaled_product, split
from ._segment import unsorted_segment_sum
from ._state import EXTREME_WORDS, as_extreme_state, as_state, gradient_with_state
from ._trace import traceable

__all__ = ["cummax", "cummin", "cumprod", "cumsum", "logcumsumexp"]

_OPTIONS = "dim exclusive reverse"


class RunningExtremes(NamedTuple):
    """What `cummax` and `cummin` return."""

    values: Tensor
    indices: Tensor


def _scan(name: str) -> Operator[Tensor]:
    return Operator(name, f"x {_OPTIONS}")


def _carried(name: str, options: str = _OPTIONS) -> Operator[tuple[Tensor, ...]]:
    """The form of a scan that goes on from a state, and whose last output is its own."""
    return Operator(name, f"x initial {options}", name=f"{name}_carried", also={"final": None})


def _next_step(x: Tensor, dim: int, reverse: bool) -> Tensor:
    """At each step the value of the next one, and at the last 0."""
    widths = [0, 0] * (x.ndim - 1 - dim) + ([1, 0] if reverse else [0, 1])
    return pad(x, widths).narrow(dim, 0 if reverse else 1, x.shape[dim])


def _later_products(grad: Tensor, x: Tensor, divisor: Tensor, dim: int, reverse: bool) -> Tensor:
    """At step i the sum of dy_j · y_j / divisor_i over j ≥ i, where y is the cumprod of x. It is
    in float64, and a dy of 0 suppresses its term."""
    if x.dtype is not torch.float64:
        terms = torch.where(grad == 0, 0, grad * _cumprod(x.double(), dim, False, reverse))
        return _cumsum(terms, dim, False, not reverse) / divisor

    def fold(name: str, steps: Tensor) -> Tensor:
        return (_cumsum if name == "sum" else _cumprod)(steps, dim, False, reverse)

    y, slope, own = scaled_product(x, fold), split(grad), split(divisor)
    terms = torch.where(grad == 0, 0, slope.mantissa * y.mantissa)
    # Each sum is in units of its largest term, and the gates of a recurrence change the unit.
    exponent = slope.exponent + y.exponent
    sizes = (exponent + terms.abs().log2().round()).nan_to_num(1e18, 1e18, -1e18)
    unit = _cummax(sizes, dim, not reverse)[0]
    gates = (_next_step(unit, dim, reverse) - unit).clamp(max=0).exp2()
    sums = linear_recurrence(gates, ldexp(terms, exponent - unit), dim, reverse=not reverse)
    return ldexp(sums / own.mantissa, unit - own.exponent)


def _cumprod_gradient(grad: Tensor, x: Tensor, dim: int, exclusive: bool, reverse: bool) -> Tensor:
    """x_i is divided out of the outputs that hold it. That fails for a line's first 0, inf or NaN,
    which gets its gradient from the line with ±1 in its place."""
    if x.ndim == 0:
        return torch.zeros_like(grad) if exclusive else grad
    if exclusive:
        grad = _next_step(grad, dim, reverse)
    x = widened(x)
    divisor = divisors(x)
    special = divisor != x
    first = special & (_cumsum(special.to(x.dtype), dim, True, reverse) == 0)
    at_first = _later_products(grad, torch.where(first, divisor, x), divisor, dim, reverse)
    return torch.where(first, at_first, _later_products(grad, x, divisor, dim, reverse))


def _extreme_gradient(grad: Tensor, indices: Tensor, dim: int) -> Tensor:
    """A segment sum, whose ids are sorted: the indices of a line never fall."""
    if grad.ndim == 0 or grad.numel() == 0:
        return grad
    lines = grad.movedim(dim, -1)
    starts = torch.arange(0, grad.numel(), grad.shape[dim], device=grad.device)
    ids = indices.movedim(dim, -1) + starts.view(*lines.shape[:-1], 1)
    totals = unsorted_segment_sum(lines, ids, grad.numel(), sorted=True)
    return totals.view(lines.shape).movedim(-1, dim)


def _scan_with_index(name: str) -> Operator[tuple[Tensor, Tensor]]:
    operator: Operator[tuple[Tensor, Tensor]] = Operator(name, "x dim reverse")
    operator.differentiate(lambda outputs, _x, dim, _: (outputs[1], dim), _extreme_gradient)
    return operator


_cumsum = _scan("cumsum")
_cumprod = _scan("cumprod")
_logcumsumexp = _scan("logcumsumexp")
_cummax = _scan_with_index("cummax")
_cummin = _scan_with_index("cummin")
_logcumsumexp_backward: Operator[Tensor] = Operator("logcumsumexp_backward", f"x dy {_OPTIONS}")


def _once(name: str, gradient: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda grad, x, *options: last_derivative(
        name, lambda: gradient(grad, x, *options), x, grad
    )


_cumprod_slope = _once("cumprod", _cumprod_gradient)
_logcumsumexp_slope = _once(
    "logcumsumexp", lambda grad, x, *options: _logcumsumexp_backward(x, grad, *options)
)

_cumsum.differentiate(
    lambda _y, _x, *options: options,
    lambda grad, dim, exclusive, reverse: _cumsum(grad, dim, exclusive, not reverse),
)
_cumprod.differentiate(lambda _y, *arguments: arguments, _cumprod_slope)
_logcumsumexp.differentiate(lambda _y, *arguments: arguments, _logcumsumexp_slope)


def _carried_with_gradient(
    name: str, identity: float, slope: Callable[..., Tensor], words: int = 0
) -> Operator[tuple[Tensor, ...]]:
    """`slope` is the gradient of the plain scan. Of a state's words only the first has one."""

    def gradient(
        grads: tuple[Tensor, ...], x: Tensor, initial: Tensor | None, *options: Any
    ) -> Any:
        d_final = grads[-1]
        first = torch.full_like(d_final, identity) if initial is None else initial
        if words:
            options = options[0], False, options[1]  # an extreme is never exclusive
            first, d_final = first[..., 0], d_final[..., 0]
        dx, d_first = gradient_with_state(slope, grads[0], d_final, x, first, *options)
        if initial is None:
            return dx
        return dx, pad(d_first.unsqueeze(-1), (0, words - 1)) if words else d_first

    operator = _carried(name, "dim reverse" if words else _OPTIONS)
    operator.differentiate(lambda _outputs, *arguments: arguments, gradient, every_output=True)
    return operator


def _extreme_slope(operator: Operator[tuple[Tensor, Tensor]]) -> Callable[..., Tensor]:
    return lambda grad, x, dim, _exclusive, reverse: _extreme_gradient(
        grad, operator(x, dim, reverse)[1], dim
    )


# Each plain scan's form with a state.
_CARRIED = {
    "cumsum": _carried("cumsum"),
    "cumprod": _carried_with_gradient("cumprod", 1, _cumprod_slope),
    "logcumsumexp": _carried_with_gradient("logcumsumexp", -math.inf, _logcumsumexp_slope),
    "cummax": _carried_with_gradient("cummax", -math.inf, _extreme_slope(_cummax), EXTREME_WORDS),
    "cummin": _carried_with_gradient("cummin", math.inf, _extreme_slope(_cummin), EXTREME_WORDS),
}
_CARRIED["cumsum"].differentiate(
    lambda _outputs, _x, initial, *options: (1 if initial is None else 2, *options),
    lambda grads, count, dim, exclusive, reverse: _CARRIED["cumsum"](
        *grads, dim, exclusive, not reverse
    )[:count],
    every_output=True,
)


def _options(x: Tensor, dim: int, exclusive: bool, reverse: bool) -> tuple[int, bool, bool]:
    check_tensor(x)
    return wrap_dim(dim, x.ndim), flag(exclusive, "exclusive"), flag(reverse, "reverse")


def _running_total(
    operator: Operator[Tensor],
    x: Tensor,
    dtype: torch.dtype,
    options: tuple[int, bool, bool],
    initial: Tensor | None,
    return_state: bool,
) -> Tensor | tuple[Tensor, Tensor]:
    x = held_wide(cast(x, dtype))
    if not flag(return_state, "return_state") and initial is None:
        return cast(operator(x, *options), dtype)
    y, final = _CARRIED[operator.name](x, as_state(initial, x, options[0]), *options)
    return (cast(y, dtype), final) if return_state else cast(y, dtype)


def _running_extremes(
    operator: Operator[tuple[Tensor, Tensor]],
    x: Tensor,
    dim: int,
    reverse: bool,
    initial: Tensor | None,
    return_state: bool,
) -> RunningExtremes | tuple[RunningExtremes, Tensor]:
    dim, _, reverse = _options(x, dim, False, reverse)
    held = held_wide(x)
    if not flag(return_state, "return_state") and initial is None:
        values, indices = operator(held, dim, reverse)
        return RunningExtremes(cast(values, x.dtype), indices)
    state = as_extreme_state(initial, x, dim, reverse)
    values, indices, final = _CARRIED[operator.name](held, state, dim, reverse)
    extremes = RunningExtremes(cast(values, x.dtype), indices)
    return (extremes, final) if return_state else extremes


@traceable
def cumsum(
    x: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
    initial: Tensor | None = None,
    return_state: bool = False,
) -> Any:
    """Running sums. An `exclusive` one leaves out its own input. Integers widen to int64.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    """
    options = _options(x, dim, exclusive, reverse)
    return _running_total(_cumsum, x, total_dtype(x, dtype), options, initial, return_state)


@traceable
def cumprod(
    x: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
    initial: Tensor | None = None,
    return_state: bool = False,
) -> Any:
    """Running products. An `exclusive` one leaves out its own input. Integers widen to int64.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    """
    options = _options(x, dim, exclusive, reverse)
    return _running_total(_cumprod, x, total_dtype(x, dtype), options, initial, return_state)


@traceable
def logcumsumexp(
    x: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    initial: Tensor | None = None,
    return_state: bool = False,
) -> Any:
    """y_j = ln Σ exp(x_i) over i ≤ j. An element of -inf has the gradient 0.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    """
    options = _options(x, dim, exclusive, reverse)
    return _running_total(_logcumsumexp, x, x.dtype, options, initial, return_state)


@traceable
def cummax(
    x: Tensor,
    dim: int,
    *,
    reverse: bool = False,
    initial: Tensor | None = None,
    return_state: bool = False,
) -> Any:
    """Running maxima, and the index of the last NaN or else the last tie visited.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    """
    return _running_extremes(_cummax, x, dim, reverse, initial, return_state)


@traceable
def cummin(
    x: Tensor,
    dim: int,
    *,
    reverse: bool = False,
    initial: Tensor | None = None,
    return_state: bool = False,
) -> Any:
    """Running minima, and the index of the last NaN or else the last tie visited.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    """
    return _running_extremes(_cummin, x, dim, reverse, initial, return_state)
