"""The linear recurrence."""

from typing import Any

import torch
from torch import Tensor

from ._abi import RecurrenceGradientOptions, ScanOptions
from ._arguments import alike, check_tensor, dense_like, flag, wrap_dim
from ._library import Function, given, with_options
from ._operator import Operator, last_derivatives
from ._state import allocate_state, as_state
from ._trace import traceable


def _function(name: str, options: Any) -> Function:
    return Function(
        name,
        lambda tensors, states, dim, reverse: with_options(
            tensors, states, options, dim=dim, reverse=reverse
        ),
    )


_forward = _function("linear_recurrence_forward", ScanOptions)
_backward = _function("linear_recurrence_backward", RecurrenceGradientOptions)


def _state_if(wanted: bool, a: Tensor, dim: int) -> Tensor:
    """An operator always has the same outputs, so one that is not wanted is empty."""
    return allocate_state(a, dim) if wanted else a.new_empty(size=(0,))


def _fill(
    outputs: tuple[Tensor, Tensor],
    a: Tensor,
    b: Tensor,
    initial: Tensor | None,
    dim: int,
    reverse: bool,
    return_state: bool,
) -> None:
    h, final = outputs
    states, names = given(initial=initial, final=final if return_state else None)
    _forward((a, b, h, *states), names, dim, reverse)


def _fill_gradients(
    outputs: tuple[Tensor, Tensor, Tensor],
    a: Tensor,
    h: Tensor,
    dh: Tensor,
    initial: Tensor | None,
    d_final: Tensor | None,
    dim: int,
    reverse: bool,
) -> None:
    da, db, d_initial = outputs
    states, names = given(
        initial=initial, d_final=d_final, d_initial=None if initial is None else d_initial
    )
    _backward((a, h, dh, da, db, *states), names, dim, reverse)


_recurrence: Operator[tuple[Tensor, Tensor]] = Operator(
    "linear_recurrence(Tensor a, Tensor b, Tensor? initial, int dim, bool reverse, "
    "bool return_state) -> (Tensor, Tensor)",
    lambda a, _b, _initial, dim, _reverse, wanted: (dense_like(a), _state_if(wanted, a, dim)),
    _fill,
)
_gradients: Operator[tuple[Tensor, Tensor, Tensor]] = Operator(
    "linear_recurrence_backward(Tensor a, Tensor h, Tensor dh, Tensor? initial, Tensor? d_final, "
    "int dim, bool reverse) -> (Tensor, Tensor, Tensor)",
    lambda a, _h, _dh, initial, _d_final, dim, _reverse: (
        dense_like(a),
        dense_like(a),
        _state_if(initial is not None, a, dim),
    ),
    _fill_gradients,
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
