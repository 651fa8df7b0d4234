"""The operators of the reductions, and their derivatives. They shadow `sum` in this module."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

from ._arguments import HALVES, along, exp_below, held, softmax_divisor, widened
from ._autograd import Tangents, differentiated_as
from ._operator import Gradient, Operator
from ._scaled import product_of_others
from ._scan_operators import cumprod
from ._schema import reduced

Dims = tuple[int, ...]


def _total(terms: Tensor, dims: Dims, keepdim: bool = True) -> Tensor:
    """A sum of bools counts them."""
    return sum(
        held(terms), dims, keepdim, torch.int64 if terms.dtype is torch.bool else terms.dtype
    )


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
        return _total(along(slopes, tangents[0]), dims).reshape(y.shape)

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
        return _total(terms, dims) if name == "sum" else prod(terms, dims, True, terms.dtype)

    def without_division() -> Tensor:
        """Its derivatives are right at zeros."""
        last = tuple(range(x.ndim - len(dims), x.ndim))
        moved = x.double().movedim(dims, last)
        lines = moved.flatten(last[0]) if dims else moved.unsqueeze(-1)
        before = cumprod(lines, lines.ndim - 1, True, False)
        after = cumprod(lines, lines.ndim - 1, True, True)
        return grad * (before * after).reshape(moved.shape).movedim(last, dims)

    gradient: Tensor = differentiated_as(
        lambda: product_of_others(grad, x, fold, lambda results: results), without_division
    )
    return gradient


def _share_of_ties(x: Tensor, y: Tensor, dims: Dims) -> Tensor:
    """Nothing ties with NaN, so its whole line gets 0 / 0."""
    chosen = x == y
    return chosen / _total(chosen, dims).to(widened(y).dtype)


def _softmax(x: Tensor, _y: Tensor, dims: Dims) -> Tensor:
    """From x alone: a large y has lost the digits that exp(x - y) needs."""
    terms = exp_below(widened(x), widened(amax(x.detach(), dims, True, x.dtype)))
    return terms / softmax_divisor(_total(terms, dims))


def _direction(x: Tensor, y: Tensor, dims: Dims) -> Tensor:
    if y.dtype in HALVES:
        y = norm2(x, dims, True, torch.float32)
    return widened(x) / y.masked_fill(y == 0, math.inf)


def _with_index(name: str) -> Operator[tuple[Tensor, Tensor]]:
    """An extreme over at most one dim, whose gradient goes to its index."""

    def gradient(grad: Tensor, indices: Tensor, shape: torch.Size, dims: Dims) -> Tensor:
        if not dims:
            return grad
        kept = reduced(shape, dims, keepdim=True)
        return grad.new_zeros(shape).scatter(dims[0], indices.reshape(kept), grad.reshape(kept))

    def tangent(v: Tangents, outputs: Any, x: Tensor, dims: Dims, *_: Any) -> tuple[Tensor, None]:
        indices = outputs[1].reshape(reduced(x.shape, dims, keepdim=True))
        chosen = v[0].gather(dims[0], indices) if dims else v[0].clone()
        return chosen.reshape(outputs[0].shape), None

    operator: Operator[tuple[Tensor, Tensor]] = Operator(f"{name}_with_index", "x dims keepdim")
    operator.differentiate(lambda y, x, dims, _: (y[1], x.shape, dims), gradient, tangent)
    return operator


def _spread(name: str) -> tuple[Operator[Tensor], Operator[tuple[Tensor, Tensor]]]:
    """`var` or `std`, alone and with the mean."""

    def slopes(x: Tensor, dims: Dims, correction: float) -> Tensor:
        gaps = wide = widened(x)
        for _ in range(2):  # a large mean is rounded, and the gaps then hold what it lost
            gaps = gaps - mean(gaps, dims, True, wide.dtype)
        slope = gaps / max(math.prod([x.shape[dim] for dim in dims]) - correction, 0)
        if name == "var":
            return 2 * slope
        root = alone(wide, dims, correction, True)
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
        return _total(slopes(x, dims, correction) * tangents[0], dims, keepdim)

    backward: Gradient[Tensor] = Gradient(f"{name}_backward", "x dy dmean dims correction", formula)
    alone: Operator[Tensor] = Operator(name, "x dims correction keepdim")
    both: Operator[tuple[Tensor, Tensor]] = Operator(f"{name}_mean", "x dims correction keepdim")
    alone.differentiate(keep, lambda dy, x, *options: backward(x, dy, None, *options), tangent)
    both.differentiate(
        keep,
        lambda grads, x, *options: backward(x, *grads, *options),
        lambda v, y, x, dims, correction, keepdim: (
            tangent(v, y, x, dims, correction, keepdim),
            mean(v[0], dims, keepdim, x.dtype),
        ),
        every_output=True,
    )
    return alone, both


var, var_mean = _spread("var")
std, std_mean = _spread("std")
sum = _linear_reduction("sum", averages=False)
mean = _linear_reduction("mean", averages=True)
prod = _reduction("prod", _prod_gradient)
amax = _sloped_reduction("amax", _share_of_ties)
amin = _sloped_reduction("amin", _share_of_ties)
argmax: Operator[Tensor] = Operator("argmax", "x dims keepdim")
argmin: Operator[Tensor] = Operator("argmin", "x dims keepdim")
logsumexp = _sloped_reduction("logsumexp", _softmax)
norm1 = _sloped_reduction("norm1", lambda x, _y, _dims: x.sign())
norm2 = _sloped_reduction("norm2", _direction)
abs_max = _sloped_reduction(
    "abs_max", lambda x, y, dims: x.sign() * _share_of_ties(x.abs(), y, dims)
)
max_with_index = _with_index("max")
min_with_index = _with_index("min")
