"""The linear recurrence."""

from typing import Any

import torch
from torch import Tensor

from ._arguments import alike, check_tensor, flag, or_zeros, widened, wrap_dim
from ._autograd import Tangents
from ._operator import Gradient, Operator
from ._public import public
from ._schema import lines
from ._state import LineWithState, as_state

__all__ = ["linear_recurrence"]

_recurrence: Operator[tuple[Tensor, Tensor]] = Operator(
    "linear_recurrence", "a b initial dim reverse return_state", also={"final": "return_state"}
)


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
) -> tuple[Tensor, ...]:
    """What a step hands back, a · g, is a recurrence the other way. It starts from `d_final`."""
    gates, back = a.double(), LineWithState(a, dim, not reverse)
    start = None if d_final is None else d_final.double()
    handed, d_initial = _recurrence(gates, gates * dh, start, dim, not reverse, True)
    g = dh + _earlier(handed, start, back)
    da = g * _earlier(h, initial, LineWithState(a, dim, reverse))
    return (da, g) if initial is None else (da, g, d_initial)


_gradients: Gradient[tuple[Tensor, Tensor, Tensor]] = Gradient(
    "linear_recurrence_backward",
    "a h dh initial d_final dim reverse",
    _gradient_formula,
    also={"d_initial": "initial"},
)


def _gradient(
    grads: tuple[Tensor, Tensor],
    h: Tensor,
    a: Tensor,
    initial: Tensor | None,
    dim: int,
    reverse: bool,
    return_state: bool,
) -> tuple[Tensor, ...]:
    found = _gradients(a, h, grads[0], initial, grads[1] if return_state else None, dim, reverse)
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
        earlier = _earlier(outputs[0], initial, LineWithState(a, dim, reverse))
        terms = terms + of_a * earlier.to(terms.dtype)
    start = None if of_initial is None else of_initial.double()
    return _recurrence(widened(a), terms, start, dim, reverse, return_state)


_recurrence.differentiate(
    lambda outputs, a, _b, *rest: (outputs[0], a, *rest), _gradient, _tangent, every_output=True
)


@public
def linear_recurrence(
    a: Tensor,
    b: Tensor,
    dim: int,
    *,
    initial: Tensor | None = None,
    reverse: bool = False,
    return_state: bool = False,
) -> Any:
    """h_t = a_t · h_{t-1} + b_t along `dim`, from `initial` or else from 0. `a` and `b` broadcast.

    With `return_state` it returns h and the final state, which is not rounded to the dtype of h.
    """
    check_tensor(a, "a")
    check_tensor(b, "b")
    a, b = alike(a, b)
    if a.shape != b.shape:
        a, b = torch.broadcast_tensors(a, b)
    dim = wrap_dim(dim, a.ndim)
    options = dim, flag(reverse, "reverse"), flag(return_state, "return_state")
    h, final = _recurrence(a, b, as_state(initial, a, dim), *options)
    return (h, final) if return_state else h
