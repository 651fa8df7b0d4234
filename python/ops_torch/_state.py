"""The state that one call of a scan leaves and the next goes on from."""

from collections.abc import Callable

import torch
from torch import Tensor

from ._arguments import cast, check_tensor

# The last dim of the state of `cummax` and `cummin`: the extreme, its index, and the next index.
EXTREME_WORDS = (3,)


def _shape(x: Tensor, dim: int, words: tuple[int, ...]) -> tuple[int, ...]:
    return (*x.shape[:dim], *x.shape[dim + 1 :], *words)


def _dtype(x: Tensor) -> torch.dtype:
    return torch.float64 if x.is_floating_point() else torch.int64


def allocate_state(x: Tensor, dim: int, words: tuple[int, ...] = ()) -> Tensor:
    return x.new_empty(size=_shape(x, dim, words), dtype=_dtype(x))


def as_state(
    initial: Tensor | None, x: Tensor, dim: int, words: tuple[int, ...] = ()
) -> Tensor | None:
    """`initial` in a dtype that libops takes, broadcast over the lines."""
    if initial is None:
        return None
    check_tensor(initial, "initial")
    if initial.is_complex() or (initial.is_floating_point() and not x.is_floating_point()):
        raise RuntimeError(f"initial has dtype {initial.dtype}, but the scan is of {x.dtype}")
    if words or initial.dtype is not x.dtype:
        initial = cast(initial, _dtype(x))
    shape = _shape(x, dim, words)
    if initial.shape == shape:
        return initial
    pairs = zip(reversed(initial.shape), reversed(shape), strict=False)
    fits = initial.ndim <= len(shape) and all(own == 1 or own == full for own, full in pairs)
    if not fits or (words and initial.shape[-1:] != words):
        raise RuntimeError(f"initial has shape {list(initial.shape)}, expected {list(shape)}")
    return initial.expand(shape)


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
    both = gradient(outputs, join(first, steps), dim, False, reverse)
    dx = both.narrow(dim, 0 if reverse else 1, steps.shape[dim])
    return dx.reshape(x.shape), both.select(dim, -1 if reverse else 0)
