"""Lines with their states as more steps, on which a plain scan's derivatives serve any other."""

from collections.abc import Callable

import torch
from torch import Tensor

from ._schema import lines
from ._state import next_step


def _along(steps: Tensor, x: Tensor, dim: int) -> Tensor:
    """A vector, shaped to broadcast along a dim of x."""
    return steps.view(steps.shape[0], *[1] * (x.ndim - 1 - dim))


def _ids(offsets: Tensor, steps: int) -> Tensor:
    """The segment of each step. The padding has -1, or the number of segments."""
    every = torch.arange(steps, device=offsets.device)
    return torch.searchsorted(offsets.long().contiguous(), every, right=True) - 1


def next_in_segment(
    x: Tensor, dim: int, reverse: bool, offsets: Tensor | None, last: float = 0
) -> Tensor:
    """`next_step`, with `last` at the end of each segment."""
    shifted = next_step(x, dim, reverse, last)
    if offsets is None:
        return shifted
    ids = _ids(offsets, x.shape[dim])
    return torch.where(_along(ids == next_step(ids, 0, reverse), x, dim), shifted, last)


def without_padding(
    x: Tensor, dim: int, steps: int, offsets: Tensor | None, fill: Tensor | int = 0
) -> Tensor:
    """x, broadcast to so many steps, with `fill` in those that no segment holds."""
    if offsets is None:
        return x
    every = _along(torch.arange(steps, device=offsets.device), x, dim)
    return torch.where((every >= offsets[0]) & (every < offsets[-1]), x, fill)


class LineWithState:
    """A line with its state as one more step in front, at the state's precision."""

    offsets: Tensor | None = None  # of the longer line

    def __init__(self, x: Tensor, dim: int, reverse: bool) -> None:
        self.shape, self.dim, self.reverse = x.shape, dim, reverse
        self.steps = x.shape[dim] if x.ndim else 1
        self.state_shape = lines(x.shape, dim)

    def join(self, state: Tensor, x: Tensor, at_end: bool = False) -> Tensor:
        """With `at_end` the state comes after the last step."""
        parts = state.double().unsqueeze(self.dim), x.double().reshape(self.shape or (1,))
        return torch.cat(parts[::-1] if self.reverse != at_end else parts, self.dim)

    def split(self, line: Tensor, at_end: bool = False) -> tuple[Tensor, Tensor]:
        """Undoes `join`."""
        is_high = self.reverse != at_end
        x = line.narrow(self.dim, 0 if is_high else 1, self.steps).reshape(self.shape)
        return line.select(self.dim, -1 if is_high else 0), x


class SegmentsWithStates(LineWithState):
    """The same for each segment of a line. Its padding is 0."""

    def __init__(self, x: Tensor, dim: int, reverse: bool, offsets: Tensor) -> None:
        super().__init__(x, dim, reverse)
        self.state_shape = lines(x.shape, dim, offsets)
        self._given = offsets
        self.offsets = self._longer = offsets + torch.arange(offsets.shape[0], device=x.device)

    def _places(self, at_end: bool) -> tuple[Tensor, Tensor]:
        """Of the states and of the steps, in the longer line. Bad offsets keep them in range."""
        is_high, count = self.reverse != at_end, self._given.shape[0] - 1
        states = self._longer[1:] - 1 if is_high else self._longer[:-1]
        earlier = (_ids(self._given, self.steps) + (0 if is_high else 1)).clamp(0, count)
        steps = torch.arange(self.steps, device=earlier.device) + earlier
        return states.clamp(0, self.steps + count - 1), steps

    def join(self, state: Tensor, x: Tensor, at_end: bool = False) -> Tensor:
        places = torch.cat(self._places(at_end))
        every = torch.arange(places.shape[0], device=places.device)
        parts = state.double(), without_padding(x.double(), self.dim, self.steps, self._given)
        return torch.cat(parts, self.dim).index_select(self.dim, every.scatter(0, places, every))

    def split(self, line: Tensor, at_end: bool = False) -> tuple[Tensor, Tensor]:
        states, x = (line.index_select(self.dim, each) for each in self._places(at_end))
        return states, without_padding(x, self.dim, self.steps, self._given)


def line_with_states(
    x: Tensor, dim: int, reverse: bool, offsets: Tensor | None = None
) -> LineWithState:
    if offsets is None:
        return LineWithState(x, dim, reverse)
    return SegmentsWithStates(x, dim, reverse, offsets)


# From a gradient or a tangent, x, dim, reverse and the offsets, that of an inclusive scan.
Inclusive = Callable[[Tensor, Tensor, int, bool, Tensor | None], Tensor]


def gradient_with_state(
    gradient: Inclusive,
    dy: Tensor,
    d_final: Tensor,
    x: Tensor,
    initial: Tensor,
    line: LineWithState,
    exclusive: bool,
) -> tuple[Tensor, Tensor]:
    """Those of x and of `initial`."""
    zeros = torch.zeros_like(dy)
    outputs = line.join(torch.zeros_like(initial), dy, at_end=exclusive)
    outputs = outputs + line.join(d_final, zeros, at_end=True)
    steps = line.join(initial, x)
    if exclusive:  # only the final state holds the last step, whose NaN must not come from nowhere
        unused = line.join(d_final == 0, zeros, at_end=True).bool()
        steps = steps.masked_fill(unused & ~steps.isfinite(), 0)
    d_initial, dx = line.split(gradient(outputs, steps, line.dim, line.reverse, line.offsets))
    return dx, d_initial


def tangent_with_state(
    tangent: Inclusive,
    v: Tensor,
    v_initial: Tensor,
    x: Tensor,
    initial: Tensor,
    line: LineWithState,
    exclusive: bool,
) -> tuple[Tensor, Tensor]:
    """Those of the result and of the final state."""
    given = line.join(v_initial, v), line.join(initial, x)
    both = tangent(*given, line.dim, line.reverse, line.offsets)
    return line.split(both, at_end=exclusive)[1], line.split(both, at_end=True)[0]
