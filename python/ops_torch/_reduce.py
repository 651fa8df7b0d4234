"""Reductions. They shadow `sum` in this module."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

from ._abi import DTYPES
from ._arguments import (
    HALVES,
    autocast_dtype,
    cast,
    check_tensor,
    exp_below,
    flag,
    given_dtype,
    held,
    softmax_divisor,
    total_dtype,
    widened,
    wrap_dim,
)
from ._autograd import Tangents, differentiated_as
from ._operator import Gradient, Operator
from ._scaled import product_of_others
from ._scan import cumprod
from ._schema import reduced
from ._trace import traceable

__all__ = [
    "amax",
    "amin",
    "argmax",
    "argmin",
    "logsumexp",
    "mean",
    "prod",
    "std",
    "std_mean",
    "sum",
    "var",
    "var_mean",
    "vector_norm",
]

Dim = int | Sequence[int] | None
Dims = tuple[int, ...]


def _dims(x: Tensor, dim: Dim) -> Dims:
    """The reduced dims in rising order. A scalar has none."""
    check_tensor(x)
    rank = x.ndim
    if isinstance(dim, (tuple, list)) and dim:
        dims = tuple(sorted([wrap_dim(each, rank) for each in dim]))
        if len(set(dims)) < len(dims):
            raise RuntimeError(f"dim {dim} names a dim twice")
    elif dim is None or isinstance(dim, (tuple, list)):
        dims = tuple(range(rank))
    else:
        dims = (wrap_dim(dim, rank),)  # type: ignore[arg-type]
    return dims if rank else ()


def _reduction(name: str, gradient: Callable[..., Tensor] | None = None) -> Operator[Tensor]:
    """`gradient(dy, x, y, dims)` is given dy and y with their dims kept."""
    operator: Operator[Tensor] = Operator(name, "x dims keepdim dtype")
    if gradient is None:
        return operator

    def with_dims_kept(grad: Tensor, x: Tensor, y: Tensor, dims: Dims) -> Tensor:
        if guard_or_false(x.numel() == 0):
            return torch.zeros_like(x)
        kept = reduced(x.shape, dims, keepdim=True)
        return gradient(grad.reshape(kept), x, y.reshape(kept), dims)

    def tangent(tangents: Tangents, y: Tensor, x: Tensor, dims: Dims, *_: Any) -> Tensor:
        slopes = with_dims_kept(torch.ones_like(widened(y)), x, y, dims)
        return sum(slopes * tangents[0], dims).reshape(y.shape)

    operator.differentiate(lambda y, x, dims, *_: (x, y, dims), with_dims_kept, tangent)
    return operator


def _sloped_reduction(name: str, slope: Callable[..., Tensor]) -> Operator[Tensor]:
    """`slope(x, y, dims)` is dy/dx."""
    return _reduction(name, lambda grad, *kept: grad * slope(*kept))


def _linear_reduction(name: str, averages: bool) -> Operator[Tensor]:
    """Its gradient keeps no tensor alive, and is a view of one row."""

    def gradient(grad: Tensor, shape: torch.Size, dtype: torch.dtype, dims: Dims) -> Tensor:
        if averages:
            grad = widened(grad) / math.prod([shape[dim] for dim in dims])
        return grad.to(dtype).reshape(reduced(shape, dims, keepdim=True)).expand(shape)

    operator = _reduction(name)
    operator.differentiate(
        lambda _y, x, dims, *_: (x.shape, x.dtype, dims), gradient, operator.linear
    )
    return operator


def _prod_gradient(grad: Tensor, x: Tensor, _y: Tensor, dims: Dims) -> Tensor:
    def fold(name: str, terms: Tensor) -> Tensor:
        return (sum if name == "sum" else prod)(terms, dims, keepdim=True)

    def without_division() -> Tensor:
        """Its derivatives are right at zeros."""
        last = tuple(range(x.ndim - len(dims), x.ndim))
        moved = x.double().movedim(dims, last)
        lines = moved.flatten(last[0]) if dims else moved
        before: Tensor = cumprod(lines, -1, exclusive=True)
        after: Tensor = cumprod(lines, -1, exclusive=True, reverse=True)
        return grad * (before * after).reshape(moved.shape).movedim(last, dims)

    gradient: Tensor = differentiated_as(
        lambda: product_of_others(grad, x, fold, lambda results: results), without_division
    )
    return gradient


def _share_of_ties(x: Tensor, y: Tensor, dims: Dims) -> Tensor:
    """Nothing ties with NaN, so its whole line gets 0 / 0."""
    chosen = x == y
    return chosen / sum(chosen, dims, keepdim=True).to(widened(y).dtype)


def _softmax(x: Tensor, _y: Tensor, dims: Dims) -> Tensor:
    """From x alone: a large y has lost the digits that exp(x - y) needs."""
    terms = exp_below(widened(x), widened(amax(x.detach(), dims, keepdim=True)))
    return terms / softmax_divisor(sum(terms, dims, keepdim=True))


def _direction(x: Tensor, y: Tensor, dims: Dims) -> Tensor:
    if y.dtype in HALVES:
        y = _norm2(x, dims, True, torch.float32)
    return widened(x) / y.masked_fill(y == 0, math.inf)


def _spread(name: str) -> tuple[Operator[Tensor], Operator[tuple[Tensor, Tensor]]]:
    """`var` or `std`, alone and with the mean."""

    def slopes(x: Tensor, dims: Dims, correction: float) -> Tensor:
        gaps = widened(x) - mean(widened(x), dims, True)
        slope = gaps / max(math.prod([x.shape[dim] for dim in dims]) - correction, 0)
        if name == "var":
            return 2 * slope
        root = alone(widened(x), dims, correction, True)
        return slope / root.masked_fill(root == 0, math.inf)

    def formula(x: Tensor, dy: Tensor, dmean: Tensor | None, dims: Dims, correction: float) -> Any:
        kept, count = reduced(x.shape, dims, True), math.prod([x.shape[dim] for dim in dims])
        shift = 0 if dmean is None else widened(dmean).reshape(kept) / count
        return slopes(x, dims, correction) * dy.reshape(kept) + shift

    def keep(_outputs: object, x: Tensor, dims: Dims, correction: float, _keepdim: bool) -> Any:
        return x, dims, correction

    def tangent(
        tangents: Tangents, _y: object, x: Tensor, dims: Dims, correction: float, keepdim: bool
    ) -> Tensor:
        return sum(slopes(x, dims, correction) * tangents[0], dims, keepdim)

    backward: Gradient[Tensor] = Gradient(f"{name}_backward", "x dy dmean dims correction", formula)
    alone: Operator[Tensor] = Operator(name, "x dims correction keepdim")
    both: Operator[tuple[Tensor, Tensor]] = Operator(f"{name}_mean", "x dims correction keepdim")
    alone.differentiate(keep, lambda dy, x, *options: backward(x, dy, None, *options), tangent)
    both.differentiate(
        keep,
        lambda grads, x, *options: backward(x, *grads, *options),
        lambda v, y, x, dims, correction, keepdim: (
            tangent(v, y, x, dims, correction, keepdim),
            mean(v[0], dims, keepdim),
        ),
        every_output=True,
    )
    return alone, both


_var, _var_mean = _spread("var")
_std, _std_mean = _spread("std")
_sum = _linear_reduction("sum", averages=False)
_mean = _linear_reduction("mean", averages=True)
_prod = _reduction("prod", _prod_gradient)
_amax = _sloped_reduction("amax", _share_of_ties)
_amin = _sloped_reduction("amin", _share_of_ties)
_argmax: Operator[Tensor] = Operator("argmax", "x dims keepdim")
_argmin: Operator[Tensor] = Operator("argmin", "x dims keepdim")
_logsumexp = _sloped_reduction("logsumexp", _softmax)
_norm1 = _sloped_reduction("norm1", lambda x, _y, _dims: x.sign())
_norm2 = _sloped_reduction("norm2", _direction)
_abs_max = _sloped_reduction(
    "abs_max", lambda x, y, dims: x.sign() * _share_of_ties(x.abs(), y, dims)
)

# The conversions that a kernel makes as it reads.
_WIDENINGS = {
    (torch.float16, torch.float32),
    (torch.bfloat16, torch.float32),
    (torch.bool, torch.int64),
    (torch.int8, torch.int32),
    (torch.int8, torch.int64),
    (torch.int32, torch.int64),
}


def _reduce_as(
    operator: Operator[Tensor], x: Tensor, dims: Dims, keepdim: bool, dtype: torch.dtype
) -> Tensor:
    """Reduces `x.to(dtype)`."""
    own = x.dtype
    flag(keepdim, "keepdim")
    if (own, dtype) in _WIDENINGS or (own is dtype and own in DTYPES):
        return operator(held(x), dims, keepdim, dtype)
    x = held(cast(x, dtype))
    return cast(operator(x, dims, keepdim, x.dtype), dtype)


def _check_not_empty(x: Tensor, dims: Dims, name: str, error: type[Exception]) -> None:
    if guard_or_false(x.numel() == 0) and any(x.shape[dim] == 0 for dim in dims):
        raise error(f"{name} of an empty axis has no result: x has shape {tuple(x.shape)}")


def _check_floating(dtype: torch.dtype, name: str) -> None:
    if not dtype.is_floating_point:
        raise RuntimeError(f"{name} needs a floating-point dtype, not {dtype}")


def _extreme(operator: Operator[Tensor], x: Tensor, dim: Dim, keepdim: bool) -> Tensor:
    dims = _dims(x, dim)
    _check_not_empty(x, dims, operator.name, RuntimeError if dim in (None, (), []) else IndexError)
    return _reduce_as(operator, x, dims, keepdim, x.dtype)


def _index(operator: Operator[Tensor], x: Tensor, dim: Dim, keepdim: bool) -> Tensor:
    dims = _dims(x, dim)
    _check_not_empty(x, dims, operator.name, IndexError)
    x = held(x.detach() if x.requires_grad else x)
    return operator(x, dims, flag(keepdim, "keepdim"))


def _spread_options(x: Tensor, dim: Dim, correction: float, keepdim: bool) -> tuple[Any, ...]:
    dims = _dims(x, dim)
    _check_floating(x.dtype, "a variance")
    if not isinstance(correction, (int, float, Real)):
        raise TypeError(f"correction must be a number, not {type(correction).__name__}")
    return dims, float(correction), flag(keepdim, "keepdim")


@traceable
def sum(
    x: Tensor, dim: Dim = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    """The sum over `dim`, or over all dims. Integers widen to int64."""
    dims = _dims(x, dim)
    if dtype is torch.bool:  # which must not wrap around
        return _reduce_as(_sum, x.bool(), dims, keepdim, torch.int64).bool()
    return _reduce_as(_sum, x, dims, keepdim, total_dtype(x, dtype))


@traceable
def prod(
    x: Tensor, dim: Dim = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    """The product over `dim`, or over all dims. Integers widen to int64."""
    return _reduce_as(_prod, x, _dims(x, dim), keepdim, total_dtype(x, dtype))


@traceable
def mean(
    x: Tensor, dim: Dim = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    """The mean over `dim`, or over all dims."""
    dims = _dims(x, dim)
    dtype = x.dtype if dtype is None else given_dtype(dtype)
    _check_floating(dtype, "mean")
    return _reduce_as(_mean, x, dims, keepdim, dtype)


@traceable
def var(x: Tensor, dim: Dim = None, *, correction: float = 1, keepdim: bool = False) -> Tensor:
    """Σ (x - mean)² / max(n - `correction`, 0) over `dim`, or over all dims."""
    return _var(x, *_spread_options(x, dim, correction, keepdim))


@traceable
def std(x: Tensor, dim: Dim = None, *, correction: float = 1, keepdim: bool = False) -> Tensor:
    """The square root of `var`, which does not overflow on the way."""
    return _std(x, *_spread_options(x, dim, correction, keepdim))


@traceable
def var_mean(
    x: Tensor, dim: Dim = None, *, correction: float = 1, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """`var` and `mean`, from one read."""
    return _var_mean(x, *_spread_options(x, dim, correction, keepdim))


@traceable
def std_mean(
    x: Tensor, dim: Dim = None, *, correction: float = 1, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """`std` and `mean`, from one read."""
    return _std_mean(x, *_spread_options(x, dim, correction, keepdim))


@traceable
def amax(x: Tensor, dim: Dim = None, keepdim: bool = False) -> Tensor:
    """The largest element. Ties share the gradient evenly."""
    return _extreme(_amax, x, dim, keepdim)


@traceable
def amin(x: Tensor, dim: Dim = None, keepdim: bool = False) -> Tensor:
    """The smallest element. Ties share the gradient evenly."""
    return _extreme(_amin, x, dim, keepdim)


@traceable
def argmax(x: Tensor, dim: Dim = None, keepdim: bool = False) -> Tensor:
    """The index of the first NaN or else the first largest element, through the reduced dims."""
    return _index(_argmax, x, dim, keepdim)


@traceable
def argmin(x: Tensor, dim: Dim = None, keepdim: bool = False) -> Tensor:
    """The index of the first NaN or else the first smallest element, through the reduced dims."""
    return _index(_argmin, x, dim, keepdim)


@traceable
def logsumexp(x: Tensor, dim: Dim = None, keepdim: bool = False) -> Tensor:
    """ln Σ exp(x). An element of -inf has the gradient 0."""
    dims = _dims(x, dim)
    exact = not (x.dtype.is_floating_point or x.dtype.is_complex)
    dtype = torch.get_default_dtype() if exact else autocast_dtype(x.dtype)
    return _reduce_as(_logsumexp, x, dims, keepdim, dtype)


@traceable
def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """The norm of order 1, 2 or inf. That of order 2 does not overflow on the way."""
    dims = _dims(x, dim)
    _check_floating(x.dtype, "vector_norm")
    if dtype is None:
        dtype = autocast_dtype(x.dtype)
    elif torch.promote_types(x.dtype, dtype) != dtype:
        raise RuntimeError(f"vector_norm cannot narrow {x.dtype} to {dtype}")
    if not isinstance(ord, (int, float, Real)):
        raise TypeError(f"ord must be a number, not {type(ord).__name__}")
    if ord == math.inf:
        _check_not_empty(x, dims, "the norm of order inf", RuntimeError)
    elif ord not in (1, 2):
        raise NotImplementedError(f"ord is {ord}; the choices are 1, 2 and inf")
    operator = _norm2 if ord == 2 else _norm1 if ord == 1 else _abs_max
    return _reduce_as(operator, x, dims, keepdim, dtype)
