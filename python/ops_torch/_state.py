"""The state that one call of a scan leaves and the next goes on from."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from ._arguments import cast, check_tensor
from ._schema import lines as lines_of
from ._schema import state_dtype

# The last dim of the state of `cummax` and `cummin`: the extreme, its index, and the next index.
EXTREME_WORDS = 3


def _check_initial(initial: Tensor, x: Tensor) -> None:
    check_tensor(initial, "initial")
    if initial.is_complex() or (initial.is_floating_point() and not x.is_floating_point()):
        raise RuntimeError(f"initial has dtype {initial.dtype}, but the scan is of {x.dtype}")


def _broadcasts(initial: Tensor, shape: tuple[int, ...]) -> bool:
    pairs = zip(reversed(initial.shape), reversed(shape), strict=False)
    return initial.ndim <= len(shape) and all(own == 1 or own == full for own, full in pairs)


def as_state(initial: Tensor | None, x: Tensor, dim: int) -> Tensor | None:
    """`initial` in a dtype that libops takes, broadcast over the lines."""
    if initial is None:
        return None
    _check_initial(initial, x)
    if initial.dtype is not x.dtype:
        initial = cast(initial, state_dtype(x))
    shape = lines_of(x.shape, dim)
    if initial.shape == shape:
        return initial
    if not _broadcasts(initial, shape):
        raise RuntimeError(f"initial has shape {list(initial.shape)}, expected {list(shape)}")
    return initial.expand(shape)


def as_extreme_state(initial: Tensor | None, x: Tensor, dim: int, reverse: bool) -> Tensor | None:
    """A whole state as it is, or the state of one value a line, a step before the first.

    A state does not broadcast: it could not be told from the values of three lines.
    """
    if initial is None:
        return None
    _check_initial(initial, x)
    initial = cast(initial, state_dtype(x))
    lines = lines_of(x.shape, dim)
    whole = (*lines, EXTREME_WORDS)
    if initial.ndim == len(whole) and initial.shape == whole:
        return initial
    if not _broadcasts(initial, lines):
        raise RuntimeError(
            f"initial has shape {list(initial.shape)}, expected {list(lines)} for one value a "
            f"line, or {list(whole)} for a state"
        )
    if x.dtype is torch.bool:
        initial = initial.clamp(0, 1)
    elif not x.is_floating_point():  # or it would wrap around
        initial = initial.clamp(torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
    steps = x.shape[dim] if x.ndim else 1
    indices = (steps, steps - 1) if reverse else (-1, 0)
    return torch.stack([initial.expand(lines), *(initial.new_full(lines, i) for i in indices)], -1)


def next_step(x: Tensor, dim: int, reverse: bool, last: float = 0) -> Tensor:
    """At each step the value of the next one, and at the end `last`."""
    widths = [0, 0] * (x.ndim - 1 - dim) + ([1, 0] if reverse else [0, 1])
    return pad(x, widths, value=last).narrow(dim, 0 if reverse else 1, x.shape[dim])


class LineWithState:
    """A line with its state as one more step in front, at the state's precision."""

    def __init__(self, x: Tensor, dim: int, reverse: bool) -> None:
        self.shape, self.dim, self.reverse = x.shape, dim, reverse
        self.steps = x.shape[dim] if x.ndim else 1

    def join(self, state: Tensor, x: Tensor, at_end: bool = False) -> Tensor:
        """With `at_end` the state comes after the last step."""
        parts = state.double().unsqueeze(self.dim), x.double().reshape(self.shape or (1,))
        return torch.cat(parts[::-1] if self.reverse != at_end else parts, self.dim)

    def split(self, line: Tensor, at_end: bool = False) -> tuple[Tensor, Tensor]:
        """Undoes `join`."""
        is_high = self.reverse != at_end
        x = line.narrow(self.dim, 0 if is_high else 1, self.steps).reshape(self.shape)
        return line.select(self.dim, -1 if is_high else 0), x


def gradient_with_state(
    gradient: Callable[..., Tensor],
    dy: Tensor,
    d_final: Tensor,
    x: Tensor,
    initial: Tensor,
    dim: int,
    exclusive: bool,
    reverse: bool,
) -> tuple[Tensor, Tensor]:
    """Those of x and of `initial`, from the `gradient` of the plain scan."""
    line, zeros = LineWithState(x, dim, reverse), torch.zeros_like(dy)
    outputs = line.join(torch.zeros_like(initial), dy, at_end=exclusive)
    outputs = outputs + line.join(d_final, zeros, at_end=True)
    steps = line.join(initial, x)
    if exclusive:  # only the final state holds the last step, whose NaN must not come from nowhere
        unused = line.join(d_final == 0, zeros, at_end=True).bool()
        steps = steps.masked_fill(unused & ~steps.isfinite(), 0)
    d_initial, dx = line.split(gradient(outputs, steps, dim, False, reverse))
    return dx, d_initial


def tangent_with_state(
    tangent: Callable[..., Tensor],
    v: Tensor,
    v_initial: Tensor,
    x: Tensor,
    initial: Tensor,
    dim: int,
    exclusive: bool,
    reverse: bool,
) -> tuple[Tensor, Tensor]:
    """Those of the result and of the final state, from the `tangent` of the plain scan."""
    line = LineWithState(x, dim, reverse)
    both = tangent(line.join(v_initial, v), line.join(initial, x), dim, False, reverse)
    return line.split(both, at_end=exclusive)[1], line.split(both, at_end=True)[0]
