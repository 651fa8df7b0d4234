"""Scans along one dim."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _scan_operators as operators
from ._arguments import cast, check_tensor, flag, held_wide, total_dtype, wrap_dim
from ._operator import Operator
from ._out import dtype_for, into
from ._public import public
from ._state import as_extreme_state, as_segmented, as_state

__all__ = ["cummax", "cummin", "cumprod", "cumsum", "logcumsumexp"]


class RunningExtremes(NamedTuple):
    """What `cummax` and `cummin` return."""

    values: Tensor
    indices: Tensor


def _options(x: Tensor, dim: int, exclusive: bool, reverse: bool) -> tuple[int, bool, bool]:
    check_tensor(x)
    dim = wrap_dim(dim, x.ndim)
    if type(exclusive) is type(reverse) is bool:
        return dim, exclusive, reverse
    return dim, flag(exclusive, "exclusive"), flag(reverse, "reverse")


def _running_total(
    operator: Operator[Tensor],
    x: Tensor,
    dtype: torch.dtype,
    options: tuple[int, bool, bool],
    initial: Tensor | None,
    return_state: bool,
    offsets: Tensor | None,
    out: Any,
) -> Tensor | tuple[Tensor, Tensor]:
    is_native = x.dtype is dtype and dtype.is_floating_point
    x = x if is_native else held_wide(cast(x, dtype))
    if initial is None and return_state is False and offsets is None:
        saves = operator is operators.logcumsumexp and operators.is_worth_saving(x, options[0])
        y = operators.logcumsumexp_saving(x, *options)[0] if saves else operator(x, *options)
        return into(out, y if is_native else cast(y, dtype))
    flag(return_state, "return_state")
    if offsets is None:
        y, final = operators.CARRIED[operator.name](x, as_state(initial, x, options[0]), *options)
    else:
        line = as_segmented(x, offsets)
        state = as_state(initial, line, options[0], offsets)
        y, final = operators.SEGMENTED[operator.name](line, state, *options, offsets, return_state)
        y = y if x.ndim else y[0]
    y = into(out, cast(y, dtype))
    return (y, final) if return_state else y


def _running_extremes(
    operator: Operator[tuple[Tensor, Tensor]],
    x: Tensor,
    dim: int,
    reverse: bool,
    initial: Tensor | None,
    return_state: bool,
    offsets: Tensor | None,
    out: Any,
) -> RunningExtremes | tuple[RunningExtremes, Tensor]:
    dim, _, reverse = _options(x, dim, False, reverse)
    held = held_wide(x)
    if not flag(return_state, "return_state") and initial is None and offsets is None:
        values, indices = operator(held, dim, reverse)
        return into(out, RunningExtremes(cast(values, x.dtype), indices))
    if offsets is None:
        state = as_extreme_state(initial, x, dim, reverse)
        values, indices, final = operators.CARRIED[operator.name](held, state, dim, reverse)
    else:
        line = as_segmented(held, offsets)
        state = as_extreme_state(initial, x, dim, reverse, offsets)
        scan = operators.SEGMENTED[operator.name]
        values, indices, final = scan(line, state, dim, reverse, offsets, return_state)
        values, indices = (values, indices) if x.ndim else (values[0], indices[0])
    extremes = into(out, RunningExtremes(cast(values, x.dtype), indices))
    return (extremes, final) if return_state else extremes


@public
def cumsum(
    input: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
    initial: Tensor | None = None,
    return_state: bool = False,
    offsets: Tensor | None = None,
    out: Any = None,
) -> Any:
    """Running sums. An `exclusive` one leaves out its own input. Integers widen to int64.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    With `offsets` it scans each segment alone.
    """
    options = _options(input, dim, exclusive, reverse)
    dtype = total_dtype(input, dtype_for(out, dtype))
    return _running_total(
        operators.cumsum, input, dtype, options, initial, return_state, offsets, out
    )


@public
def cumprod(
    input: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
    initial: Tensor | None = None,
    return_state: bool = False,
    offsets: Tensor | None = None,
    out: Any = None,
) -> Any:
    """Running products. An `exclusive` one leaves out its own input. Integers widen to int64.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    With `offsets` it scans each segment alone.
    """
    options = _options(input, dim, exclusive, reverse)
    dtype = total_dtype(input, dtype_for(out, dtype))
    return _running_total(
        operators.cumprod, input, dtype, options, initial, return_state, offsets, out
    )


@public
def logcumsumexp(
    input: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    initial: Tensor | None = None,
    return_state: bool = False,
    offsets: Tensor | None = None,
    out: Any = None,
) -> Any:
    """y_j = ln Σ exp(x_i) over i ≤ j. An element of -inf has the gradient 0.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    With `offsets` it scans each segment alone.
    """
    options = _options(input, dim, exclusive, reverse)
    return _running_total(
        operators.logcumsumexp, input, input.dtype, options, initial, return_state, offsets, out
    )


@public
def cummax(
    input: Tensor,
    dim: int,
    *,
    reverse: bool = False,
    initial: Tensor | None = None,
    return_state: bool = False,
    offsets: Tensor | None = None,
    out: Any = None,
) -> Any:
    """Running maxima, and the index of the last NaN or else the last tie visited.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    With `offsets` it scans each segment alone.
    """
    return _running_extremes(
        operators.cummax, input, dim, reverse, initial, return_state, offsets, out
    )


@public
def cummin(
    input: Tensor,
    dim: int,
    *,
    reverse: bool = False,
    initial: Tensor | None = None,
    return_state: bool = False,
    offsets: Tensor | None = None,
    out: Any = None,
) -> Any:
    """Running minima, and the index of the last NaN or else the last tie visited.

    It goes on from `initial`, and with `return_state` returns its result and its final state.
    With `offsets` it scans each segment alone.
    """
    return _running_extremes(
        operators.cummin, input, dim, reverse, initial, return_state, offsets, out
    )
