"""The operators of the reductions, and their derivatives. They shadow `sum` in this module."""

import math
from collections.abc import Callable
from typing import Any, Generic

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

from ._abi import MAX_RANK
from ._arguments import along, exp_below, held, softmax_divisor, widened
from ._autograd import Tangents, as_tuple
from ._operator import Gradient, GradientLikeInput, Operator, Result
from ._scaled import other_factors
from ._scan_operators import products_before
from ._schema import parameters_of, reduced

Dims = tuple[int, ...]


def _total(terms: Tensor, dims: Dims, keepdim: bool = True) -> Tensor:
    """A sum of bools counts them."""
    return sum(
        held(terms), dims, keepdim, torch.int64 if terms.dtype is torch.bool else terms.dtype
    )


def _count(shape: torch.Size, dims: Dims) -> int:
    return math.prod([shape[dim] for dim in dims])


def _linear_reduction(name: str, averages: bool) -> Operator[Tensor]:
    """Its gradient keeps no tensor alive, and is a view of one row."""

    def gradient(grad: Tensor, shape: torch.Size, dtype: torch.dtype, dims: Dims) -> Tensor:
        if averages:
            grad = widened(grad) / _count(shape, dims)
        return grad.to(dtype).reshape(reduced(shape, dims, keepdim=True)).expand(shape)

    operator: Operator[Tensor] = Operator(name, "x dims keepdim dtype")
    operator.differentiate(
        lambda _y, x, dims, *_: (x.shape, x.dtype, dims), gradient, operator.linear
    )
    return operator


class Reduction(Generic[Result]):
    """An operator on x, `dims` and other options. If it is to have a gradient, it runs in a form
    that also returns what that needs of each line.

    `gradient(grad, x, saved, dims, *options)` may be given None for that.
    """

    def __init__(
        self,
        name: str,
        options: str,
        gradient: Callable[..., Tensor],
        tangent: Callable[..., Any],
        every_output: bool = False,
    ) -> None:
        def with_zeros(tangents: Tangents, outputs: tuple[Tensor, ...], *given: Any) -> Any:
            return *as_tuple(tangent(tangents, *given)), torch.zeros_like(outputs[-1])

        def from_saved(grad: Any, x: Tensor, saved: Tensor, *rest: Any) -> Tensor:
            """A second derivative comes from x alone, and must not pass through this node again."""
            return gradient(grad, x, saved.detach() if torch.is_grad_enabled() else saved, *rest)

        self.name = name
        self.plain: Operator[Result] = Operator(name, f"x dims {options}")
        self.plain.differentiate(
            lambda _y, x, *rest: (x, None, *rest),
            gradient,
            lambda tangents, _y, *given: tangent(tangents, *given),
            every_output,
        )
        self.saving: Operator[Any] | None = None
        if "saved" in self.plain.parameters:
            self.saving = Operator(
                name, f"x dims {options}", name=f"{name}_saving", also={"saved": None}
            )
            self.saving.differentiate(
                lambda outputs, x, *rest: (x, outputs[-1], *rest),
                from_saved,
                with_zeros,
                every_output,
            )

    def __call__(self, x: Tensor, *options: Any) -> Result:
        is_recorded = x.requires_grad and torch.is_grad_enabled()
        if self.saving is None or not is_recorded or x.ndim == MAX_RANK:  # `saved` adds a dim
            return self.plain(x, *options)
        outputs = self.saving(x, *options)
        return outputs[0] if len(outputs) == 2 else outputs[:-1]  # type: ignore[no-any-return]


def _reduction(name: str, slopes: Callable[[Tensor, Dims], Tensor]) -> Reduction[Tensor]:
    """`slopes(x, dims)` is the formula of dy/dx."""

    def formula(x: Tensor, dy: Tensor, dims: Dims, _saved: object = None) -> Tensor:
        kept = dy.reshape(reduced(x.shape, dims, keepdim=True))
        return kept * (x if guard_or_false(x.numel() == 0) else slopes(widened(x), dims))

    saves = "saved" in parameters_of(name)
    backward = GradientLikeInput(f"{name}_backward", "x dy dims" + " saved" * saves, formula)

    def gradient(grad: Tensor, x: Tensor, saved: Tensor | None, dims: Dims, *_: Any) -> Tensor:
        return backward(x, grad, dims, saved) if saves else backward(x, grad, dims)

    def tangent(tangents: Tangents, x: Tensor, dims: Dims, keepdim: bool, _dtype: object) -> Tensor:
        wide = widened(x)
        by_element = gradient(wide.new_ones(reduced(x.shape, dims, False)), wide, None, dims)
        return _total(along(by_element, tangents[0]), dims, keepdim)

    return Reduction(name, "keepdim dtype", gradient, tangent)


def _other_factors(x: Tensor, dims: Dims) -> Tensor:
    last = tuple(range(x.ndim - len(dims), x.ndim))
    moved = x.movedim(dims, last)
    lines = moved.flatten(last[0]) if dims else moved.unsqueeze(-1)
    others = other_factors(products_before, lines, lines.ndim - 1, None)
    return others.reshape(moved.shape).movedim(last, dims)


def _share_of_ties(x: Tensor, dims: Dims) -> Tensor:
    """Among the largest. Nothing ties with NaN, so its whole line gets 0 / 0."""
    chosen = x == amax(x, dims, True, x.dtype)
    return chosen / _total(chosen, dims).to(x.dtype)


def _softmax(x: Tensor, dims: Dims) -> Tensor:
    terms = exp_below(x, amax(x.detach(), dims, True, x.dtype))
    return terms / softmax_divisor(_total(terms, dims))


def _direction(x: Tensor, dims: Dims) -> Tensor:
    y = norm2(x, dims, True, x.dtype)
    return x / y.masked_fill(y == 0, math.inf)


def _with_index(name: str) -> Operator[tuple[Tensor, Tensor]]:
    """An extreme over at most one dim, whose gradient goes to its index."""

    def formula(dy: Tensor, indices: Tensor, shape: torch.Size, dims: Dims) -> Tensor:
        kept = reduced(shape, dims, keepdim=True)
        return dy.new_zeros(shape).scatter(dims[0], indices.reshape(kept), dy.reshape(kept))

    backward: Gradient[Tensor] = Gradient(
        f"{name}_with_index_backward", "dy indices shape dims", formula
    )

    def gradient(grad: Tensor, indices: Tensor, shape: torch.Size, dims: Dims) -> Tensor:
        return backward(grad, indices, shape, dims) if dims else grad

    def tangent(v: Tangents, outputs: Any, x: Tensor, dims: Dims, *_: Any) -> tuple[Tensor, None]:
        indices = outputs[1].reshape(reduced(x.shape, dims, keepdim=True))
        chosen = v[0].gather(dims[0], indices) if dims else v[0].clone()
        return chosen.reshape(outputs[0].shape), None

    operator: Operator[tuple[Tensor, Tensor]] = Operator(f"{name}_with_index", "x dims keepdim")
    operator.differentiate(lambda y, x, dims, _: (y[1], x.shape, dims), gradient, tangent)
    return operator


def _spread(name: str) -> tuple[Reduction[Tensor], Reduction[tuple[Tensor, Tensor]]]:
    """`var` or `std`, alone and with the mean."""

    def slopes(x: Tensor, dims: Dims, correction: float) -> Tensor:
        gaps = wide = widened(x)
        for _ in range(2):  # a large mean is rounded, and the gaps then hold what it lost
            gaps = gaps - mean(gaps, dims, True, wide.dtype)
        slope = gaps / max(_count(x.shape, dims) - correction, 0)
        if name == "var":
            return 2 * slope
        root = alone(wide, dims, correction, True)
        return slope / root.masked_fill(root == 0, math.inf)

    def formula(
        x: Tensor, dy: Tensor, dmean: Tensor | None, _saved: object, dims: Dims, correction: float
    ) -> Tensor:
        kept = reduced(x.shape, dims, True)
        shift = 0 if dmean is None else widened(dmean).reshape(kept) / _count(x.shape, dims)
        # As in the kernel, a variance that is no number does no harm unless it is used.
        dy = dy.reshape(kept)
        is_masked = (dy == 0) & ~std(widened(x.detach()), dims, correction, True).isfinite()
        by_element = slopes(x.masked_fill(is_masked, 0), dims, correction)
        return by_element.masked_fill(is_masked, 0) * dy + shift

    def tangent(v: Tangents, x: Tensor, dims: Dims, correction: float, keepdim: bool) -> Tensor:
        return _total(slopes(x, dims, correction) * v[0], dims, keepdim)

    backward = GradientLikeInput(f"{name}_backward", "x dy dmean saved dims correction", formula)
    alone: Reduction[Tensor] = Reduction(
        name, "correction keepdim", lambda dy, x, *rest: backward(x, dy, None, *rest[:3]), tangent
    )
    both: Reduction[tuple[Tensor, Tensor]] = Reduction(
        f"{name}_mean",
        "correction keepdim",
        lambda grads, x, *rest: backward(x, *grads[:2], *rest[:3]),
        lambda v, x, dims, correction, keepdim: (
            tangent(v, x, dims, correction, keepdim),
            mean(v[0], dims, keepdim, x.dtype),
        ),
        every_output=True,
    )
    return alone, both


var, var_mean = _spread("var")
std, std_mean = _spread("std")
sum = _linear_reduction("sum", averages=False)
mean = _linear_reduction("mean", averages=True)
prod = _reduction("prod", _other_factors)
amax = _reduction("amax", _share_of_ties)
amin = _reduction("amin", lambda x, dims: _share_of_ties(-x, dims))
argmax: Operator[Tensor] = Operator("argmax", "x dims keepdim")
argmin: Operator[Tensor] = Operator("argmin", "x dims keepdim")
logsumexp = _reduction("logsumexp", _softmax)
norm1 = _reduction("norm1", lambda x, _dims: x.sign())
norm2 = _reduction("norm2", _direction)
abs_max = _reduction("abs_max", lambda x, dims: x.sign() * _share_of_ties(x.abs(), dims))
max_with_index = _with_index("max")
min_with_index = _with_index("min")
