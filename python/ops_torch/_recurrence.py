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
from ._line import LineWithState, line_with_states, without_padding
from ._operator import Gradient, Operator
from ._public import public
from ._schema import Arguments, lines
from ._state import as_segmented, as_state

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


def _forms(name: str, arguments: str) -> tuple[Operator[tuple[Tensor, Tensor]], _Broadcasting]:
    return (
        Operator("linear_recurrence", arguments, name=name, also=_FINAL),
        _Broadcasting("linear_recurrence", arguments, name=f"{name}_broadcasting", also=_FINAL),
    )


_whole = _forms("linear_recurrence", _ARGUMENTS)
_segmented = _forms("linear_recurrence_segmented", f"{_ARGUMENTS} offsets")


def _recurrence(a: Tensor, b: Tensor, *rest: Any, offsets: Tensor | None) -> tuple[Tensor, Tensor]:
    form = 0 if a.shape == b.shape else 1
    return _whole[form](a, b, *rest) if offsets is None else _segmented[form](a, b, *rest, offsets)


def _earlier(h: Tensor, initial: Tensor | None, line: LineWithState) -> Tensor:
    """The h before each step."""
    first = h.new_zeros(line.state_shape) if initial is None else initial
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
    offsets: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """What a step hands back, a · g, is a recurrence the other way. It starts from `d_final`."""
    back = line_with_states(h, dim, not reverse, offsets)
    gates, dh = (without_padding(each, dim, back.steps, offsets) for each in (a.double(), dh))
    start = None if d_final is None else d_final.double()
    handed, d_initial = _recurrence(
        gates, gates * dh, start, dim, not reverse, True, offsets=offsets
    )
    g = dh + _earlier(handed, start, back)
    da = (g * _earlier(h, initial, line_with_states(h, dim, reverse, offsets))).sum_to_size(a.shape)
    return (da, g) if initial is None else (da, g, d_initial)


class _Gradients(Gradient[tuple[Tensor, Tensor, Tensor]]):
    """da has the shape of a, which may be broadcast, and db has the given dtype."""

    def allocate(self, given: Arguments) -> list[Any]:
        a, h, _, initial, _, dim, _, dtype, *offsets = given
        state = lines(h.shape, dim, *offsets)
        return [
            a.new_empty(a.shape),
            h.new_empty(h.shape, dtype=dtype),
            None if initial is None else h.new_empty(state, dtype=torch.float64),
        ]

    def fill(self, outputs: Sequence[Any], given: Arguments) -> None:
        (a, h), da = given[:2], outputs[0]
        if a.shape != h.shape:
            a, da = a.expand_as(h), (da if h.numel() else da.zero_()).expand_as(h)
        super().fill((da, *outputs[1:]), (a, *given[1:]))


_gradients, _segmented_gradients = (
    _Gradients(
        "linear_recurrence_backward",
        f"a h dh initial d_final dim reverse dtype {more}",
        _gradient_formula,
        name=f"{forms[0].name}_backward",
        also={"d_initial": "initial"},
    )
    for forms, more in ((_whole, ""), (_segmented, "offsets"))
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
    offsets: Tensor | None = None,
) -> tuple[Tensor, ...]:
    given = a, h, grads[0], initial, grads[1] if return_state else None, dim, reverse, of_b
    found = _gradients(*given) if offsets is None else _segmented_gradients(*given, offsets)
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
    offsets: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    of_a, of_b, of_initial = tangents[:3]
    terms = widened(or_zeros(of_b, b))
    if of_a is not None:
        earlier = _earlier(outputs[0], initial, line_with_states(b, dim, reverse, offsets))
        terms = terms + of_a * earlier.to(terms.dtype)
    start = None if of_initial is None else of_initial.double()
    return _recurrence(widened(a), terms, start, dim, reverse, return_state, offsets=offsets)


for _operator in (*_whole, *_segmented):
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
    offsets: Tensor | None = None,
) -> Any:
    """h_t = a_t · h_{t-1} + b_t along `dim`, from `initial` or else from 0. `a` and `b` broadcast.

    h has a dtype that holds both, or that of `b` if `a` is a number. With `return_state` it returns
    h and the final state, which is not rounded to that dtype. With `offsets` each segment is a
    recurrence of its own.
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
    is_scalar = b.ndim == 0
    if offsets is not None:
        a, b = as_segmented(a, offsets), as_segmented(b, offsets)
    like = a if initial is None or a.shape == b.shape else a.expand_as(b)
    h, final = _recurrence(a, b, as_state(initial, like, dim, offsets), *options, offsets=offsets)
    h = cast(h[0] if is_scalar and offsets is not None else h, dtype)
    return (h, final) if return_state else h
