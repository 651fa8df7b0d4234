"""The linear recurrence."""

from typing import Any

import torch
from torch import Tensor

from ._arguments import alike, check_tensor, flag, wrap_dim
from ._operator import Operator, last_derivatives
from ._state import as_state
from ._trace import traceable

__all__ = ["linear_recurrence"]

_recurrence: Operator[tuple[Tensor, Tensor]] = Operator(
    "linear_recurrence", "a b initial dim reverse return_state", also={"final": "return_state"}
)
_gradients: Operator[tuple[Tensor, Tensor, Tensor]] = Operator(
    "linear_recurrence_backward",
    "a h dh initial d_final dim reverse",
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
    tensors = a, h, grads[0], initial, grads[1] if return_state else None
    found = last_derivatives(
        "linear_recurrence", lambda: _gradients(*tensors, dim, reverse), *tensors
    )
    return found[:2] if initial is None else found


_recurrence.differentiate(
    lambda outputs, a, _b, *rest: (outputs[0], a, *rest), _gradient, every_output=True
)


@traceable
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
