"""The linear recurrence."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._arguments import (
    HALVES,
    alike,
    cast,
    check_tensor,
    flag,
    or_zeros,
    real,
    wide_dtype,
    widened,
    wrap_dim,
)
from ._autograd import Tangents
from ._operator import Gradient, Operator
from ._public import public
from ._schema import Arguments, lines
from ._state import LineWithState, as_state

__all__ = ["linear_recurrence"]

_ARGUMENTS = "a b initial dim reverse return_state"
_FINAL = {"final": "return_state"}


class _Broadcasting(Operator[tuple[Tensor, Tensor]]):
    """Its gates have the rank of b and broadcast to it. Autograd sees no expanded view of them, for
    which it would want a gradient of the full size."""

    def allocate(self, given: Arguments) -> list[Any]:
        return super().allocate((given[0].expand_as(given[1]), *given[1:]))

    def fill(self, outputs: Sequence[Any], given: Arguments) -> None:
        super().fill(outputs, (given[0].expand_as(given[1]), *given[1:]))


_alike: Operator[tuple[Tensor, Tensor]] = Operator("linear_recurrence", _ARGUMENTS, also=_FINAL)
_broadcasting = _Broadcasting(
    "linear_recurrence", _ARGUMENTS, name="linear_recurrence_broadcasting", also=_FINAL
)


def _recurrence(a: Tensor, b: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return (_alike if a.shape == b.shape else _broadcasting)(a, b, *rest)


def _earlier(h: Tensor, initial: Tensor | None, line: LineWithState) -> Tensor:
    """The h before each step."""
    first = h.new_zeros(lines(h.shape, line.dim)) if initial is None else initial
    return line.split(line.join(first, h), at_end=True)[1]


def _gradient_formula(
    a: Tensor,
    h: Tensor,
    dh: Tensor,
    initial: Tensor | None,
    d_final: Tensor | None,
    dim: int,
    reverse: bool,
    _dtype: torch.dtype,
) -> tuple[Tensor, ...]:
    """What a step hands back, a · g, is a recurrence the other way. It starts from `d_final`."""
    gates, back = a.double(), LineWithState(h, dim, not reverse)
    start = None if d_final is None else d_final.double()
    handed, d_initial = _recurrence(gates, gates * dh, start, dim, not reverse, True)
    g = dh + _earlier(handed, start, back)
    da = (g * _earlier(h, initial, LineWithState(h, dim, reverse))).sum_to_size(a.shape)
    return (da, g) if initial is None else (da, g, d_initial)


class _Gradients(Gradient[tuple[Tensor, Tensor, Tensor]]):
    """da has the shape of a, which may be broadcast, and db has the given dtype."""

    def allocate(self, given: Arguments) -> list[Any]:
        a, h, _, initial, _, dim, _, dtype = given
        return [
            a.new_empty(a.shape),
            h.new_empty(h.shape, dtype=dtype),
            None if initial is None else h.new_empty(lines(h.shape, dim), dtype=torch.float64),
        ]

    def fill(self, outputs: Sequence[Any], given: Arguments) -> None:
        (a, h), da = given[:2], outputs[0]
        if a.shape != h.shape:
            a, da = a.expand_as(h), (da if h.numel() else da.zero_()).expand_as(h)
        super().fill((da, *outputs[1:]), (a, *given[1:]))


_gradients = _Gradients(
    "linear_recurrence_backward",
    "a h dh initial d_final dim reverse dtype",
    _gradient_formula,
    also={"d_initial": "initial"},
)


def _gradient(
    grads: tuple[Tensor, Tensor],
    h: Tensor,
    a: Tensor,
    of_b: torch.dtype,
    initial: Tensor | None,
    dim: int,
    reverse: bool,
    return_state: bool,
) -> tuple[Tensor, ...]:
    """The gradient of a broadcast gate is summed from db, which must then have its precision."""
    d_final, dtype = grads[1] if return_state else None, of_b if a.shape == h.shape else a.dtype
    found = _gradients(a, h, grads[0], initial, d_final, dim, reverse, dtype)
    return found[:2] if initial is None else found


def _tangent(
    tangents: Tangents,
    outputs: tuple[Tensor, Tensor],
    a: Tensor,
    b: Tensor,
    initial: Tensor | None,
    dim: int,
    reverse: bool,
    return_state: bool,
) -> tuple[Tensor, Tensor]:
    of_a, of_b, of_initial = tangents[:3]
    terms = widened(or_zeros(of_b, b))
    if of_a is not None:
        earlier = _earlier(outputs[0], initial, LineWithState(b, dim, reverse))
        terms = terms + of_a * earlier.to(terms.dtype)
    start = None if of_initial is None else of_initial.double()
    return _recurrence(widened(a), terms, start, dim, reverse, return_state)


for _operator in (_alike, _broadcasting):
    _operator.differentiate(
        lambda outputs, a, b, *rest: (outputs[0], a, b.dtype, *rest),
        _gradient,
        _tangent,
        every_output=True,
    )


@public
def linear_recurrence(
    a: Tensor | float,
    b: Tensor,
    dim: int,
    *,
    initial: Tensor | None = None,
    reverse: bool = False,
    return_state: bool = False,
) -> Any:
    """h_t = a_t · h_{t-1} + b_t along `dim`, from `initial` or else from 0. `a` and `b` broadcast.

    h has a dtype that holds both, or that of `b` if `a` is a number. With `return_state` it returns
    h and the final state, which is not rounded to that dtype.
    """
    check_tensor(b, "b")
    if isinstance(a, Tensor):
        dtype = a.dtype if a.dtype is b.dtype else torch.promote_types(a.dtype, b.dtype)
    else:
        dtype = b.dtype
        a = b.new_full((), real(a, "a"), dtype=wide_dtype(dtype))
    if a.dtype is not torch.float32 or b.dtype not in HALVES:
        a, b = alike(a, b)
    if a.shape != b.shape:
        b = torch.broadcast_tensors(a, b)[1]
        a = a.view(*[1] * (b.ndim - a.ndim), *a.shape)
    dim = wrap_dim(dim, b.ndim)
    options = dim, flag(reverse, "reverse"), flag(return_state, "return_state")
    like = a if initial is None or a.shape == b.shape else a.expand_as(b)
    h, final = _recurrence(a, b, as_state(initial, like, dim), *options)
    return (cast(h, dtype), final) if return_state else cast(h, dtype)
