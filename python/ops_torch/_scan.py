"""Scans along one dim."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._abi import Descriptor, ScanOptions
from ._arguments import cast, check_tensor, flag, held_wide, total_dtype, widened, wrap_dim
from ._library import Function
from ._operator import Operator, last_derivative
from ._segment import unsorted_segment_sum

_OPTIONS = "int dim, bool exclusive, bool reverse"


class RunningExtremes(NamedTuple):
    """What `cummax` and `cummin` return."""

    values: Tensor
    indices: Tensor


def _arrange(tensors: list[Descriptor], dim: int, exclusive: bool, reverse: bool) -> list[Any]:
    return [*tensors, ScanOptions(dim=dim, exclusive=exclusive, reverse=reverse)]


def _allocate(x: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(x, memory_format=torch.contiguous_format)


def _scan(name: str) -> Operator[Tensor]:
    function = Function(f"{name}_forward", _arrange)
    return Operator(
        f"{name}(Tensor x, {_OPTIONS}) -> Tensor",
        _allocate,
        lambda y, x, *options: function((x, y), *options),
    )


def _cumprod_gradient(grad: Tensor, x: Tensor, dim: int, exclusive: bool, reverse: bool) -> Tensor:
    """dx_i is the sum of dy_j · y_j / x_i over the outputs j that hold x_i. A line's first zero
    counts as 1 to get its own gradient, and all that follows it has none."""
    x = widened(x)
    zero = x == 0
    after_zero = _cumsum(zero.long(), dim, True, reverse) > 0
    holds_zero = after_zero if exclusive else after_zero | zero
    factors = x.masked_fill(zero & ~after_zero, 1)
    terms = grad * _cumprod(factors, dim, exclusive, reverse)
    at_zero = _cumsum(terms, dim, exclusive, not reverse)
    before_zero = _cumsum(terms.masked_fill(holds_zero, 0), dim, exclusive, not reverse) / x
    return torch.where(zero, at_zero, before_zero).masked_fill(after_zero, 0)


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
    function = Function(f"{name}_forward", _arrange)
    operator = Operator(
        f"{name}(Tensor x, int dim, bool reverse) -> (Tensor, Tensor)",
        lambda x, *_: (_allocate(x), x.new_empty(size=x.shape, dtype=torch.int64)),
        lambda outputs, x, dim, reverse: function((x, *outputs), dim, False, reverse),
    )
    operator.differentiate(lambda outputs, _x, dim, _: (outputs[1], dim), _extreme_gradient)
    return operator


_cumsum = _scan("cumsum")
_cumprod = _scan("cumprod")
_logcumsumexp = _scan("logcumsumexp")
_cummax = _scan_with_index("cummax")
_cummin = _scan_with_index("cummin")

_gradient_function = Function("logcumsumexp_backward", _arrange)
_logcumsumexp_backward = Operator(
    f"logcumsumexp_backward(Tensor x, Tensor dy, {_OPTIONS}) -> Tensor",
    _allocate,
    lambda dx, x, dy, *options: _gradient_function((x, dy, dx), *options),
)

_cumsum.differentiate(
    lambda _y, _x, *options: options,
    lambda grad, dim, exclusive, reverse: _cumsum(grad, dim, exclusive, not reverse),
)
_cumprod.differentiate(
    lambda _y, *arguments: arguments,
    lambda grad, x, *options: last_derivative(
        "cumprod", lambda: _cumprod_gradient(grad, x, *options), x, grad
    ),
)
_logcumsumexp.differentiate(
    lambda _y, *arguments: arguments,
    lambda grad, x, *options: last_derivative(
        "logcumsumexp", lambda: _logcumsumexp_backward(x, grad, *options), x, grad
    ),
)


def _options(x: Tensor, dim: int, exclusive: bool, reverse: bool) -> tuple[int, bool, bool]:
    check_tensor(x)
    return wrap_dim(dim, x.ndim), flag(exclusive, "exclusive"), flag(reverse, "reverse")


def _running_total(
    operator: Operator[Tensor], x: Tensor, dtype: torch.dtype | None, *options: Any
) -> Tensor:
    dtype = total_dtype(x, dtype)
    return cast(operator(held_wide(cast(x, dtype)), *options), dtype)


def _running_extremes(
    operator: Operator[tuple[Tensor, Tensor]], x: Tensor, dim: int, reverse: bool
) -> RunningExtremes:
    dim, _, reverse = _options(x, dim, False, reverse)
    values, indices = operator(held_wide(x), dim, reverse)
    return RunningExtremes(cast(values, x.dtype), indices)


def cumsum(
    x: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """Running sums. An `exclusive` one leaves out its own input. Integers widen to int64."""
    return _running_total(_cumsum, x, dtype, *_options(x, dim, exclusive, reverse))


def cumprod(
    x: Tensor,
    dim: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """Running products. An `exclusive` one leaves out its own input. Integers widen to int64."""
    return _running_total(_cumprod, x, dtype, *_options(x, dim, exclusive, reverse))


def logcumsumexp(x: Tensor, dim: int, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """y_j = ln Σ exp(x_i) over i ≤ j. An element of -inf has the gradient 0."""
    return _logcumsumexp(x, *_options(x, dim, exclusive, reverse))


def cummax(x: Tensor, dim: int, *, reverse: bool = False) -> RunningExtremes:
    """Running maxima, and the index of the last NaN or else the last tie visited."""
    return _running_extremes(_cummax, x, dim, reverse)


def cummin(x: Tensor, dim: int, *, reverse: bool = False) -> RunningExtremes:
    """Running minima, and the index of the last NaN or else the last tie visited."""
    return _running_extremes(_cummin, x, dim, reverse)
