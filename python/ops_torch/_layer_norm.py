"""layer_norm, rms_norm and add_rms_norm."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._arguments import alike, autocast_dtype, cast, check_optional, check_tensor, real, widened
from ._autograd import Tangents
from ._batching import by_rows
from ._internals import AUTOCAST_WIDENS_RMS_NORM
from ._operator import Gradient
from ._public import public
from ._reduce import check_floating
from ._rowwise import RowOperator, along_row, column_sums, row_mean

__all__ = ["add_rms_norm", "layer_norm", "rms_norm"]

Optional = Tensor | None
Grads = tuple[Optional, ...]


class _Standardised:
    """x̂ by a formula that has every derivative, keeps a large mean's digits and cannot overflow."""

    def __init__(self, x: Tensor, dim: int, eps: float, is_centred: bool) -> None:
        self.dim, self.is_centred = dim, is_centred
        # Halves are never too far apart to subtract.
        gaps, root_eps = self._centred(self._centred(widened(x) / 2)), math.sqrt(eps) / 2
        least = max(root_eps, torch.finfo(gaps.dtype).tiny)
        unit = row_mean(gaps.detach().abs(), dim).clamp(min=least)
        gaps = gaps / unit
        factor = (row_mean(gaps * gaps, dim) + (root_eps / unit) ** 2).rsqrt()
        self.values, self.factor = gaps * factor, factor / 2 / unit

    def _centred(self, x: Tensor) -> Tensor:
        return x - row_mean(x, self.dim) if self.is_centred else x

    def through(self, change: Tensor) -> Tensor:
        """The product with the Jacobian, which is symmetric."""
        along = self.values * row_mean(self.values * change, self.dim)
        return (self._centred(change) - along) * self.factor

    def tangent(self, of_x: Optional, weight: Optional, of_weight: Optional) -> Tensor:
        change = torch.zeros_like(self.values) if of_x is None else self.through(widened(of_x))
        change = _weighted(change, weight, self.dim)
        return change if of_weight is None else change + _weighted(self.values, of_weight, self.dim)


def _weighted(x: Tensor, weight: Optional, dim: int) -> Tensor:
    return x if weight is None else x * along_row(weight, x, dim)


def _shifted(x: Tensor, bias: Optional, dim: int) -> Tensor:
    return x if bias is None else x + along_row(bias, x, dim)


def _gradients(
    is_centred: bool, first: int, x: Tensor, dy: Tensor, weight: Optional, dim: int, *rest: Any
) -> tuple[Tensor, ...]:
    """The sums leave out the dims before `first`."""
    standard, dy = _Standardised(x, dim, rest[0], is_centred), widened(dy)
    sums = [
        column_sums(terms, dim, first) if is_wanted else terms.new_zeros(0)
        for terms, is_wanted in zip((dy * standard.values, dy), rest[1:], strict=False)
    ]
    return standard.through(_weighted(dy, weight, dim)), *sums


def _layer_formula(x: Tensor, _saved: Tensor, *rest: Any, first: int = 0) -> tuple[Tensor, ...]:
    return tuple([each.to(x.dtype) for each in _gradients(True, first, x, *rest)])


def _rms_formula(
    x: Tensor, _saved: Tensor, dsum: Optional, *rest: Any, first: int = 0
) -> tuple[Tensor, ...]:
    dx, dweight = _gradients(False, first, x, *rest)
    return (dx if dsum is None else dx + dsum).to(x.dtype), dweight.to(x.dtype)


_layer_backward: Gradient[tuple[Tensor, ...]] = Gradient(
    "layer_norm_backward",
    "x saved dy weight dim eps wants_dweight wants_dbias",
    _layer_formula,
    also={"dweight": "wants_dweight", "dbias": "wants_dbias"},
)
_rms_backward: Gradient[tuple[Tensor, ...]] = Gradient(
    "rms_norm_backward",
    "x saved dsum dy weight dim eps wants_dweight",
    _rms_formula,
    also={"dweight": "wants_dweight"},
)
_layer_backward.batched = by_rows(partial(_layer_formula, first=1))
_rms_backward.batched = by_rows(partial(_rms_formula, first=1))


def _layer_gradient(
    grads: Grads, x: Tensor, weight: Optional, dim: int, eps: float, saved: Optional, *needed: bool
) -> Grads:
    if saved is None:
        (saved,) = _layer.saved(x, None, None, dim, eps)
    dx, dweight, dbias = _layer_backward(x, saved, grads[0], weight, dim, eps, *needed[1:])
    return dx, dweight if needed[1] else None, dbias if needed[2] else None


def _rms_gradient(
    grads: Grads,
    x: Tensor,
    weight: Optional,
    dim: int,
    eps: float,
    saved: Optional,
    *needed: bool,
    dsum: Optional = None,
) -> Grads:
    if grads[0] is None:
        return dsum, None
    if saved is None:
        (saved,) = _rms.saved(x, None, dim, eps)
    dx, dweight = _rms_backward(x, saved, dsum, grads[0], weight, dim, eps, needed[-1])
    return dx, dweight if needed[-1] else None


def _add_gradient(grads: Grads, *kept: Any) -> Grads:
    dx, dweight = _rms_gradient(grads, *kept, dsum=grads[1])
    return dx, dx, dweight


def _layer_tangent(v: Tangents, x: Tensor, weight: Optional, _bias: Optional, *rest: Any) -> Tensor:
    change = _Standardised(x, rest[0], rest[1], True).tangent(v[0], weight, v[1])
    return _shifted(change, v[2], rest[0])


def _rms_tangent(v: Tangents, x: Tensor, weight: Optional, dim: int, eps: float) -> Tensor:
    return _Standardised(x, dim, eps, False).tangent(v[0], weight, v[1])


def _add_tangent(v: Tangents, x: Tensor, residual: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    of_sum = sum([each for each in v[:2] if each is not None], torch.zeros_like(x))
    return _rms_tangent((of_sum, v[2]), x + residual, *rest), of_sum


def _layer_composed(x: Tensor, weight: Optional, bias: Optional, *rest: Any) -> tuple[Tensor, ...]:
    y, saved = _layer.saving(widened(x), None, None, *rest)
    return _shifted(_weighted(y, weight, rest[0]), bias, rest[0]).to(x.dtype), saved


def _rms_composed(x: Tensor, weight: Optional, dim: int, eps: float) -> tuple[Tensor, ...]:
    y, saved = _rms.saving(widened(x), None, dim, eps)
    return _weighted(y, weight, dim).to(x.dtype), saved


def _add_composed(x: Tensor, residual: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    y, saved = _rms_composed(both := x + residual, *rest)
    return y, both, saved


_norm = partial(RowOperator, saves="saved")
_layer: RowOperator = _norm(
    "layer_norm",
    "x weight bias dim eps",
    keep=lambda _y, x, weight, _bias, *rest: (x, weight, *rest),
    gradient=_layer_gradient,
    tangent=_layer_tangent,
    choosing=3,
    composed=_layer_composed,
)
_rms: RowOperator = _norm(
    "rms_norm",
    "x weight dim eps",
    keep=lambda _y, *arguments: arguments,
    gradient=_rms_gradient,
    tangent=_rms_tangent,
    choosing=2,
    composed=_rms_composed,
)
_add = _norm(
    "add_rms_norm",
    "x residual weight dim eps",
    keep=lambda outputs, _x, _residual, *rest: (outputs[1], *rest),
    gradient=_add_gradient,
    tangent=_add_tangent,
    choosing=3,
    composed=_add_composed,
)


def _trailing_dims(x: Tensor, shape: Sequence[int], **vectors: Optional) -> int:
    """How many dims make a row."""
    if not isinstance(shape, (tuple, list)):
        raise TypeError(f"normalized_shape must be a sequence of ints, not {type(shape).__name__}")
    shape = tuple(shape)
    if not shape or x.shape[-len(shape) :] != shape:
        raise RuntimeError(f"normalized_shape {list(shape)} is no end of the shape {list(x.shape)}")
    for name, vector in vectors.items():
        check_optional(vector, name)
        if vector is not None and vector.shape != shape:
            raise RuntimeError(f"{name} has shape {list(vector.shape)}, expected {list(shape)}")
    return len(shape)


def _normalise(
    operator: RowOperator,
    dims: int,
    eps: float,
    dtype: torch.dtype,
    rows: tuple[Tensor, ...],
    vectors: tuple[Optional, ...],
) -> Sequence[Tensor]:
    """The results have `dtype`. Wider weights are not rounded to it: the call is widened."""
    check_floating(dtype, operator.plain.name)
    x, eps = rows[0], eps if type(eps) is float else real(eps, "eps")
    tensors: Any = *rows, *vectors
    wide, is_plain = dtype, dims == 1
    for each in tensors:
        if each is not None and each.dtype is not dtype:
            wide, is_plain = torch.promote_types(wide, each.dtype), False
    if is_plain:
        return operator(*tensors, x.ndim - 1, eps)
    flat: Any = [each if each is None else cast(each, wide).flatten(-dims) for each in tensors]
    return [cast(each, dtype).view(x.shape) for each in operator(*flat, x.ndim - dims, eps)]


def _default_eps(dtype: torch.dtype) -> float:
    """The spacing of the accumulator at 1, as in torch."""
    return 2.0**-52 if dtype is torch.float64 else 2.0**-23


@public
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """(x − mean) / √(variance + eps) · weight + bias, over the trailing `normalized_shape`."""
    check_tensor(input)
    dims = _trailing_dims(input, normalized_shape, weight=weight, bias=bias)
    return _normalise(_layer, dims, eps, autocast_dtype(input.dtype), (input,), (weight, bias))[0]


@public
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """x / √(mean of x² + eps) · weight, over the trailing `normalized_shape`."""
    check_tensor(input)
    dims = _trailing_dims(input, normalized_shape, weight=weight)
    dtype = autocast_dtype(input.dtype) if AUTOCAST_WIDENS_RMS_NORM else input.dtype
    eps = _default_eps(dtype) if eps is None else eps
    return _normalise(_rms, dims, eps, dtype, (input,), (weight,))[0]


@public
def add_rms_norm(
    x: Tensor, residual: Tensor, weight: Tensor | None, eps: float | None = None
) -> tuple[Tensor, Tensor]:
    """`rms_norm` of x + residual, and that sum, in one pass. A row has the shape of `weight`, or
    else is the last dim."""
    check_tensor(x, "x")
    check_tensor(residual, "residual")
    check_optional(weight, "weight")
    x, residual = alike(x, residual)
    if x.shape != residual.shape:
        x, residual = torch.broadcast_tensors(x, residual)
    shape = x.shape[-1:] if weight is None else weight.shape
    eps = _default_eps(x.dtype) if eps is None else eps
    if weight is not None and torch.promote_types(weight.dtype, x.dtype) is not x.dtype:
        both = x + residual  # which must be rounded before it is widened
        return _normalise(_rms, _trailing_dims(x, shape), eps, x.dtype, (both,), (weight,))[0], both
    y, both = _normalise(_add, _trailing_dims(x, shape), eps, x.dtype, (x, residual), (weight,))
    return y, both
