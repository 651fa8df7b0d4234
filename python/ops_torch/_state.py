"""The state that one call of a scan leaves and the next goes on from."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ._arguments import cast, check_ids, check_tensor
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


def as_segmented(x: Tensor, offsets: Tensor) -> Tensor:
    """Checks the offsets of a scan, for which a scalar is a line of one step."""
    check_ids(offsets, "offsets")
    if offsets.ndim != 1 or offsets.shape[0] == 0:
        expected = "a vector with one entry more than there are segments"
        raise RuntimeError(f"offsets has shape {list(offsets.shape)}, expected {expected}")
    return x if x.ndim else x.unsqueeze(0)


def as_state(
    initial: Tensor | None, x: Tensor, dim: int, offsets: Tensor | None = None
) -> Tensor | None:
    """`initial` in a dtype that libops takes, broadcast over the lines and any segments."""
    if initial is None:
        return None
    _check_initial(initial, x)
    if initial.dtype is not x.dtype:
        initial = cast(initial, state_dtype(x))
    shape = lines_of(x.shape, dim, offsets)
    if initial.shape == shape:
        return initial
    if not _broadcasts(initial, shape):
        raise RuntimeError(f"initial has shape {list(initial.shape)}, expected {list(shape)}")
    return initial.expand(shape)


def as_extreme_state(
    initial: Tensor | None, x: Tensor, dim: int, reverse: bool, offsets: Tensor | None = None
) -> Tensor | None:
    """A whole state as it is, or the state of one value a line, a step before the first.

    A state does not broadcast: it could not be told from the values of three lines.
    """
    if initial is None:
        return None
    _check_initial(initial, x)
    initial = cast(initial, state_dtype(x))
    lines = lines_of(x.shape, dim, offsets)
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
