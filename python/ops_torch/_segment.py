"""Reductions of the rows that share an id, or that lie between two offsets."""

import torch
from torch import Tensor

from ._arguments import cast, flag, held_wide, real
from ._public import public
from ._segment_arguments import admits_atomics, grouped
from ._segment_operators import REDUCTIONS

__all__ = ["segment_reduce", "unsorted_segment_sum"]


@public
def segment_reduce(
    data: Tensor,
    ids: Tensor | None = None,
    num_segments: int | None = None,
    reduce: str = "sum",
    *,
    offsets: Tensor | None = None,
    dim: int = 0,
    fill: float | None = None,
    per_element: bool = False,
    plan: Tensor | None = None,
    sorted: bool = False,
    drop_out_of_range: bool = False,
    allow_nondeterministic: bool = False,
) -> Tensor:
    """Reduces into row s every `data[i]` whose `ids[i]` is s, or `data[offsets[s]:offsets[s + 1]]`.

    A negative id is padding, as is a row outside the offsets. An id that is too large raises
    `IndexError`, on a GPU from a later call or from `synchronize`; with `drop_out_of_range` it is
    padding too.

    The rows run along `dim`. With `per_element` the ids broadcast to the data, and each line along
    `dim` is reduced by its own ids, as in `torch.scatter_reduce`.

    `reduce` is "sum", "mean", "prod", "max", "min" or "logsumexp", and `fill` is the result of an
    empty segment. A `plan`, or the promise that the ids are `sorted`, saves the sort.
    `allow_nondeterministic` admits atomic additions, unless torch is set to use deterministic
    algorithms.
    """
    data, group, layout = grouped(data, ids, num_segments, offsets, dim, plan, sorted, per_element)
    drop = flag(drop_out_of_range, "drop_out_of_range")
    if reduce not in REDUCTIONS:
        raise RuntimeError(f"reduce is {reduce!r}; the choices are {', '.join(REDUCTIONS)}")
    if fill is not None:
        fill = real(fill, "fill")
    lenient = admits_atomics(allow_nondeterministic)
    dtype = data.dtype
    if not dtype.is_floating_point:
        if reduce in ("sum", "prod") and not dtype.is_complex:
            dtype = torch.int64
        data = held_wide(cast(data, dtype))
    result = REDUCTIONS[reduce](data, *group.arguments(), lenient, fill, drop, plan is not None)
    if result.dtype is not dtype:  # an empty segment holds a limit of the wider dtype
        limits = (0, 1) if dtype is torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
        result = result.clamp(*limits).to(dtype)
    return layout.segments_back(result)


def unsorted_segment_sum(
    data: Tensor,
    ids: Tensor | None = None,
    num_segments: int | None = None,
    *,
    offsets: Tensor | None = None,
    dim: int = 0,
    per_element: bool = False,
    plan: Tensor | None = None,
    sorted: bool = False,
    drop_out_of_range: bool = False,
    allow_nondeterministic: bool = False,
) -> Tensor:
    """`segment_reduce` with "sum". Integers widen to int64."""
    return segment_reduce(
        data,
        ids,
        num_segments,
        "sum",
        offsets=offsets,
        dim=dim,
        per_element=per_element,
        plan=plan,
        sorted=sorted,
        drop_out_of_range=drop_out_of_range,
        allow_nondeterministic=allow_nondeterministic,
    )
