"""The operators of the scans, and their derivatives.

The `formula` of a gradient's kernel and a `tangent` are those of the inclusive scan without a
state. Every other form makes its own from them.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.nn.functional import pad

from ._arguments import along, exp_below, or_zeros, softmax_divisor, widened
from ._autograd import Tangents
from ._line import (
    Inclusive,
    LineWithState,
    gradient_with_state,
    line_with_states,
    next_in_segment,
    tangent_with_state,
)
from ._operator import Gradient, Operator
from ._recurrence import linear_recurrence
from ._scaled import balance, ldexp, saturated
from ._segment import unsorted_segment_sum
from ._state import next_step

Carried = Operator[tuple[Tensor, ...]]

_OPTIONS = "dim exclusive reverse"

cumsum: Operator[Tensor] = Operator("cumsum", f"x {_OPTIONS}")
cumprod: Operator[Tensor] = Operator("cumprod", f"x {_OPTIONS}")
logcumsumexp: Operator[Tensor] = Operator("logcumsumexp", f"x {_OPTIONS}")
cummax: Operator[tuple[Tensor, Tensor]] = Operator("cummax", "x dim reverse")
cummin: Operator[tuple[Tensor, Tensor]] = Operator("cummin", "x dim reverse")


def _without_last(x: Tensor, dim: int, reverse: bool) -> Tensor:
    """The last step is in no exclusive output, so what it holds must not matter."""
    return next_step(next_step(x, dim, not reverse), dim, reverse, last=1)


def _plain_gradient(
    inclusive: Inclusive, grad: Tensor, x: Tensor, dim: int, exclusive: bool, reverse: bool
) -> Tensor:
    """An exclusive output is the inclusive one of the step before. A scalar is its own scan."""
    if x.ndim == 0:
        return torch.zeros_like(grad) if exclusive else grad
    if exclusive:
        grad, x = next_step(grad, dim, reverse), _without_last(x, dim, reverse)
    return inclusive(grad, x, dim, reverse, None)


def _plain_tangent(
    inclusive: Inclusive, v: Tensor, x: Tensor, dim: int, exclusive: bool, reverse: bool
) -> Tensor:
    if x.ndim == 0:
        return torch.zeros_like(v) if exclusive else v.clone()
    if not exclusive:
        return inclusive(v, x, dim, reverse, None)
    result = inclusive(v, _without_last(x, dim, reverse), dim, reverse, None)
    return next_step(result, dim, not reverse)


def products_before(x: Tensor, dim: int, reverse: bool, offsets: Tensor | None) -> Tensor:
    if offsets is None:
        return cumprod(x, dim, True, reverse)
    return SEGMENTED["cumprod"](x, None, dim, True, reverse, offsets, False)[0]


def _extremes(
    scan: Operator[tuple[Tensor, Tensor]],
    x: Tensor,
    dim: int,
    reverse: bool,
    offsets: Tensor | None,
) -> tuple[Tensor, ...]:
    if offsets is None:
        return scan(x, dim, reverse)
    return SEGMENTED[scan.name](x, None, dim, reverse, offsets, False)


def _cumprod_formula(
    grad: Tensor, x: Tensor, dim: int, reverse: bool, offsets: Tensor | None
) -> Tensor:
    factors, shifts, exponents = balance(x, dim, reverse, offsets)
    gates = next_in_segment(factors, dim, reverse, offsets)
    terms = ldexp(grad, saturated(exponents, x.dtype))
    later = linear_recurrence(gates, terms, dim, reverse=not reverse, offsets=offsets)
    return ldexp(products_before(factors, dim, reverse, offsets) * later, -shifts)


def _cumprod_tangent(
    v: Tensor, x: Tensor, dim: int, reverse: bool, offsets: Tensor | None
) -> Tensor:
    factors, shifts, exponents = balance(x, dim, reverse, offsets)
    terms = ldexp(v, -shifts) * products_before(factors, dim, reverse, offsets)
    tangent = linear_recurrence(factors, terms, dim, reverse=reverse, offsets=offsets)
    return ldexp(tangent, saturated(exponents, x.dtype))


def _running_softmax(
    x: Tensor, dim: int, reverse: bool, offsets: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """The terms exp(x - m) for the running maximum m, the gates that rescale a sum as m rises, and
    the running sums. No exponent is positive."""
    x = widened(x)
    peaks = _extremes(cummax, x.detach(), dim, reverse, offsets)[0]
    terms = exp_below(x, peaks)
    gates = exp_below(next_in_segment(peaks, dim, not reverse, offsets, -math.inf), peaks)
    sums = linear_recurrence(gates, terms, dim, reverse=reverse, offsets=offsets)
    return terms, gates, softmax_divisor(sums)


def _logcumsumexp_formula(
    grad: Tensor, x: Tensor, dim: int, reverse: bool, offsets: Tensor | None
) -> Tensor:
    terms, gates, sums = _running_softmax(x, dim, reverse, offsets)
    later = next_in_segment(gates, dim, reverse, offsets)
    shares: Tensor = linear_recurrence(
        later, grad / sums, dim, reverse=not reverse, offsets=offsets
    )
    return terms * shares


def _logcumsumexp_tangent(
    v: Tensor, x: Tensor, dim: int, reverse: bool, offsets: Tensor | None
) -> Tensor:
    terms, gates, sums = _running_softmax(x, dim, reverse, offsets)
    weighted: Tensor = linear_recurrence(
        gates, along(terms, v), dim, reverse=reverse, offsets=offsets
    )
    return weighted / sums


def _extreme_formula(grad: Tensor, indices: Tensor, dim: int, are_sorted: bool) -> Tensor:
    """A segment sum. The indices of a line never fall, unless it has padding."""
    if grad.ndim == 0 or grad.numel() == 0:
        return grad
    lines = grad.movedim(dim, -1)
    starts = torch.arange(0, grad.numel(), grad.shape[dim], device=grad.device)
    ids = indices.movedim(dim, -1) + starts.view(*lines.shape[:-1], 1)
    totals = unsorted_segment_sum(lines, ids, grad.numel(), sorted=are_sorted)
    return totals.view(lines.shape).movedim(-1, dim)


def _extreme_tangent(v: Tensor, indices: Tensor, dim: int) -> Tensor:
    return v.gather(dim, indices) if v.ndim else v.clone()


def _carried(name: str, options: str = _OPTIONS) -> Carried:
    """The form of a scan that goes on from a state, and whose last output is its own."""
    return Operator(name, f"x initial {options}", name=f"{name}_carried", also={"final": None})


def _segmented(name: str, options: str = _OPTIONS) -> Carried:
    """The same with offsets. The states may be many, so it writes them only if they are wanted."""
    arguments = f"x initial {options} offsets return_state"
    return Operator(name, arguments, name=f"{name}_segmented", also={"final": "return_state"})


def _with_state(
    operator: Carried, name: str, identity: float, formula: Inclusive, tangent: Inclusive
) -> None:
    """Differentiates either form. Of a state's words only the first has a derivative. A scan with
    several is never exclusive, and its gradient is piecewise constant."""
    words = operator.parameters["initial"].words
    options = [each for each in operator.names[2:] if each != "return_state"]
    count = len(options)

    def value(state: Tensor) -> Tensor:
        return state[..., 0] if words else state

    def as_words(first: Tensor) -> Tensor:
        return pad(first.unsqueeze(-1), (0, words - 1)) if words else first

    def start(
        x: Tensor, initial: Tensor | None, *rest: Any
    ) -> tuple[Tensor, Tensor, LineWithState, bool]:
        dim, exclusive, *others = (rest[0], False, *rest[1:]) if words else rest
        line = line_with_states(x, dim, *others)
        if initial is None:
            return x, x.new_full(line.state_shape, identity, dtype=torch.float64), line, exclusive
        return x, value(initial), line, exclusive

    def value_or_zeros(state: Tensor | None, like: Tensor) -> Tensor:
        return torch.zeros_like(like) if state is None else value(state)

    def formulas(
        x: Tensor, dy: Tensor, initial: Tensor | None, d_final: Tensor | None, *rest: Any
    ) -> Any:
        line = start(x, initial, *rest)
        dx, d_initial = gradient_with_state(formula, dy, value_or_zeros(d_final, line[1]), *line)
        return (dx,) if initial is None else (dx, as_words(d_initial))

    def gradients(grads: tuple[Tensor, ...], x: Tensor, initial: Tensor | None, *rest: Any) -> Any:
        if words:
            x, initial = x.detach(), None if initial is None else initial.detach()
        d_final = grads[-1] if all(rest[count:]) else None
        return backward(x, grads[0], initial, d_final, *rest[:count])[: 1 if initial is None else 2]

    def tangents(v: Tangents, outputs: Any, x: Tensor, initial: Tensor | None, *rest: Any) -> Any:
        line = start(x, initial, *rest[:count])
        of_x, of_initial = or_zeros(v[0], x), value_or_zeros(v[1], line[1])
        of_y, of_final = tangent_with_state(tangent, of_x, of_initial, *line)
        of_final = as_words(of_final) if all(rest[count:]) else torch.zeros_like(outputs[-1])
        return (of_y, None, of_final) if words else (of_y, of_final)

    backward: Gradient[tuple[Tensor, Tensor]] = Gradient(
        f"{name}_backward",
        f"x dy initial d_final {' '.join(options)}",
        formulas,
        name=f"{operator.name}_backward",
        also={"d_initial": "initial"},
    )
    operator.differentiate(lambda _y, *given: given, gradients, tangents, every_output=True)


def _add_forms(
    name: str, options: str, identity: float, formula: Inclusive, tangent: Inclusive
) -> None:
    CARRIED[name], SEGMENTED[name] = _carried(name, options), _segmented(name, options)
    for operator in (CARRIED[name], SEGMENTED[name]):
        _with_state(operator, name, identity, formula, tangent)


def _differentiate(
    scan: Operator[Tensor], identity: float, formula: Inclusive, tangent: Inclusive
) -> None:
    backward = BACKWARD[scan.name] = Gradient(
        f"{scan.name}_backward",
        f"x dy {_OPTIONS}",
        lambda x, dy, *rest: _plain_gradient(formula, dy, x, *rest),
    )
    scan.differentiate(
        lambda _y, *given: given,
        lambda grad, x, *options: backward(x, grad, *options),
        lambda v, _y, *given: _plain_tangent(tangent, v[0], *given),
    )
    _add_forms(scan.name, _OPTIONS, identity, formula, tangent)


def _saving_form() -> Operator[tuple[Tensor, Tensor]]:
    """The logcumsumexp that also returns the checkpoints from which its gradient starts."""
    name = "logcumsumexp_saving"
    saving: Operator[tuple[Tensor, Tensor]] = Operator(
        "logcumsumexp", f"x {_OPTIONS}", name=name, also={"saved": None}
    )
    backward: Gradient[Tensor] = Gradient(
        "logcumsumexp_backward",
        f"x dy saved {_OPTIONS}",
        lambda x, dy, _saved, *rest: _plain_gradient(_logcumsumexp_formula, dy, x, *rest),
        name=f"{name}_backward",
    )

    def tangents(v: Tangents, outputs: tuple[Tensor, Tensor], *given: Any) -> Any:
        return _plain_tangent(_logcumsumexp_tangent, v[0], *given), torch.zeros_like(outputs[1])

    saving.differentiate(
        lambda outputs, x, *options: (x, outputs[1], *options),
        # A second derivative comes from x alone, and must not pass through this node again.
        lambda grad, x, saved, *options: backward(x, grad, saved.detach(), *options),
        tangents,
    )
    return saving


def is_worth_saving(x: Tensor, dim: int) -> bool:
    """Whether x will have a gradient, and lines longer than the tiles of that. The number of lines
    has no say, for batch invariance. An exported program may not depend on a length."""
    if not (x.requires_grad and torch.is_grad_enabled()) or x.ndim == 0:
        return False
    if torch.compiler.is_exporting():
        return False
    longest = 256 if guard_or_false(x.stride(dim) > 1) else 8192
    return guard_or_false(x.shape[dim] > longest)


def _differentiate_extreme(scan: Operator[tuple[Tensor, Tensor]], identity: float) -> None:
    def formula(grad: Tensor, x: Tensor, dim: int, reverse: bool, offsets: Tensor | None) -> Tensor:
        indices = _extremes(scan, x, dim, reverse, offsets)[1]
        return _extreme_formula(grad, indices, dim, offsets is None)

    def tangent(v: Tensor, x: Tensor, dim: int, reverse: bool, offsets: Tensor | None) -> Tensor:
        return _extreme_tangent(v, _extremes(scan, x, dim, reverse, offsets)[1], dim)

    backward = BACKWARD[scan.name] = Gradient(
        f"{scan.name}_backward",
        "x dy dim reverse",
        lambda x, dy, dim, reverse: formula(dy, x, dim, reverse, None),
    )
    scan.differentiate(
        lambda _outputs, *given: given,
        lambda grad, x, *options: backward(x.detach(), grad, *options),
        lambda v, outputs, _x, dim, _: (_extreme_tangent(v[0], outputs[1], dim), None),
    )
    _add_forms(scan.name, "dim reverse", identity, formula, tangent)


def _differentiate_sum(operator: Carried) -> None:
    """The gradient is the same scan the other way, from that of the final state."""

    def gradients(
        grads: Any, has_initial: bool, dim: int, exclusive: bool, reverse: bool, *rest: Any
    ) -> Any:
        d_final = grads[1] if not rest or rest[1] else None
        others = (rest[0], has_initial) if rest else ()
        found = operator(grads[0], d_final, dim, exclusive, not reverse, *others)
        return found[: 2 if has_initial else 1]

    operator.differentiate(
        lambda _outputs, _x, initial, *options: (initial is not None, *options),
        gradients,
        lambda v, _outputs, x, _initial, *options: operator(or_zeros(v[0], x), v[1], *options),
        every_output=True,
    )


# Each plain scan's gradient, its form with a state, and that with offsets too.
BACKWARD: dict[str, Gradient[Tensor]] = {}
CARRIED = {"cumsum": _carried("cumsum")}
SEGMENTED = {"cumsum": _segmented("cumsum")}

_differentiate(cumprod, 1, _cumprod_formula, _cumprod_tangent)
_differentiate(logcumsumexp, -math.inf, _logcumsumexp_formula, _logcumsumexp_tangent)
logcumsumexp_saving = _saving_form()
_differentiate_extreme(cummax, -math.inf)
_differentiate_extreme(cummin, math.inf)
_differentiate_sum(CARRIED["cumsum"])
_differentiate_sum(SEGMENTED["cumsum"])
cumsum.differentiate(
    lambda _y, _x, *options: options,
    lambda grad, dim, exclusive, reverse: cumsum(grad, dim, exclusive, not reverse),
    cumsum.linear,
)
