"""The state that one call of a scan leaves and the next goes on from."""

from collections.abc import Callable

import torch
from torch import Tensor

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
    """Those of x and of `initial`, from the `gradient` of the plain scan. The state is one more
    step before the line, and the line takes its precision."""

    def join(first: Tensor, then: Tensor) -> Tensor:
        return torch.cat((then, first) if reverse else (first, then), dim)

    steps, dy = (each.double().reshape(x.shape or (1,)) for each in (x, dy))
    first = initial.double().unsqueeze(dim)
    zero = torch.zeros_like(first)
    outputs = join(dy, zero) if exclusive else join(zero, dy)
    outputs = outputs + join(torch.zeros_like(dy), d_final.unsqueeze(dim))
    line = join(first, steps)
    if exclusive:  # only the final state holds the last step, whose NaN must not come from nowhere
        unused = join(torch.zeros_like(dy, dtype=torch.bool), d_final.unsqueeze(dim) == 0)
        line = line.masked_fill(unused, 0)
    both = gradient(outputs, line, dim, False, reverse)
    dx = both.narrow(dim, 0 if reverse else 1, steps.shape[dim])
    return dx.reshape(x.shape), both.select(dim, -1 if reverse else 0)
