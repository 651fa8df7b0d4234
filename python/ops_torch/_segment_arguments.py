"""What the segment functions share: ids or offsets, along any dim.

The operators take the rows first, and give the segments first.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ._arguments import (
    alike,
    check_ids,
    check_optional,
    check_tensor,
    flag,
    segment_count,
    wrap_dim,
)
from ._batching import renumbered
from ._segment_operators import Grouping


class Layout:
    """Takes a caller's tensors to the operators and back. This one has nothing to move."""

    def rows_first(self, x: Tensor) -> Tensor:
        return x

    def segments_first(self, x: Tensor) -> Tensor:
        return x

    def rows_back(self, x: Tensor) -> Tensor:
        return x

    def segments_back(self, x: Tensor) -> Tensor:
        return x

    def indices_back(self, rows: Tensor) -> Tensor:
        """`segments_back` for results that number the rows."""
        return self.segments_back(rows)


AS_GIVEN = Layout()


def _leading(dims: Sequence[int]) -> tuple[int, ...]:
    return tuple(range(len(dims)))


@dataclass
class _Moved(Layout):
    """The ids run over `row_dims` of the data, and number `segment_dims` of the result."""

    row_dims: tuple[int, ...]
    segment_dims: tuple[int, ...]
    segment_lengths: tuple[int, ...]

    def rows_first(self, x: Tensor) -> Tensor:
        return x.movedim(self.row_dims, _leading(self.row_dims))

    def segments_first(self, x: Tensor) -> Tensor:
        dims = self.segment_dims
        return x.movedim(dims, _leading(dims)).flatten(0, len(dims) - 1)

    def rows_back(self, x: Tensor) -> Tensor:
        return x.movedim(_leading(self.row_dims), self.row_dims).contiguous()

    def segments_back(self, x: Tensor) -> Tensor:
        dims = self.segment_dims
        return (
            x.reshape(*self.segment_lengths, *x.shape[1:])
            .movedim(_leading(dims), dims)
            .contiguous()
        )


@dataclass
class _PerElement(_Moved):
    """Ids of these `lengths`, of which the caller reduces the dim at `position` alone."""

    lengths: tuple[int, ...]
    position: int

    def indices_back(self, rows: Tensor) -> Tensor:
        length, inner = self.lengths[self.position], math.prod(self.lengths[self.position + 1 :])
        steps = rows // max(inner, 1) % max(length, 1)
        return self.segments_back(steps.masked_fill(rows == math.prod(self.lengths), length))


def along_dim(dim: int, rank: int, segments: int) -> Layout:
    """For ids of that rank, which start at `dim`."""
    return _Moved(tuple(range(dim, dim + rank)), (dim,), (segments,)) if dim else AS_GIVEN


def varying(index: Tensor, dim: int) -> tuple[Tensor, tuple[int, ...]]:
    """Leaves out the dims other than `dim` that only repeat it. It also gives those that remain."""
    shape, strides = index.shape, index.stride()
    repeats = [
        d != dim and (shape[d] == 1 or (strides[d] == 0 and shape[d] > 0))
        for d in range(index.ndim)
    ]
    kept = index[tuple([0 if each else slice(None) for each in repeats])]
    return kept, tuple([d for d, each in enumerate(repeats) if not each])


def by_element(
    shape: Sequence[int], ids: Tensor, segments: int, dim: int, sorted: bool
) -> tuple[Grouping, Layout]:
    """For ids that broadcast to data of that shape. Each line along `dim` that has ids of its own
    gets segments of its own, and the other dims make the rows."""
    if ids.ndim != len(shape) or any(
        n != 1 and n != full for n, full in zip(ids.shape, shape, strict=True)
    ):
        raise RuntimeError(
            f"ids of shape {list(ids.shape)} do not broadcast to the data's shape {list(shape)}"
        )
    ids, dims = varying(ids.expand(shape), dim)
    if len(dims) == 1:
        return Grouping(ids, segments, None, sorted), along_dim(dim, 1, segments)
    position = dims.index(dim)
    lengths = (*ids.shape[:position], segments, *ids.shape[position + 1 :])
    stay_sorted = sorted and position == len(dims) - 1
    group = Grouping(renumbered(ids, lengths, position), math.prod(lengths), None, stay_sorted)
    return group, _PerElement(dims, dims, lengths, tuple(ids.shape), position)


def grouping(
    ids: Tensor | None,
    num_segments: int | None,
    offsets: Tensor | None,
    plan: Tensor | None,
    sorted: bool,
) -> Grouping:
    """Checks a call's ids or its offsets. For offsets the caller then sets the number of rows."""
    flag(sorted, "sorted")
    check_optional(plan, "plan")
    if offsets is None:
        if ids is None or num_segments is None:
            raise TypeError("give ids and num_segments, or offsets")
        return Grouping(ids, segment_count(ids, num_segments), plan, sorted)
    if ids is not None or num_segments is not None:
        raise TypeError("offsets take the place of ids and num_segments: give one or the other")
    if plan is not None:
        raise RuntimeError("plan is for ids: offsets need none")
    check_ids(offsets, "offsets")
    if offsets.ndim != 1 or offsets.shape[0] == 0:
        raise RuntimeError(
            f"offsets has shape {list(offsets.shape)}, expected one more value than segments"
        )
    return Grouping(offsets, offsets.shape[0] - 1, None, False, True)


def grouped(
    data: Tensor,
    ids: Tensor | None,
    num_segments: int | None,
    offsets: Tensor | None,
    dim: int,
    plan: Tensor | None,
    sorted: bool,
    per_element: bool = False,
) -> tuple[Tensor, Grouping, Layout]:
    """Checks those arguments of a segment function. The data comes back with its rows first."""
    check_tensor(data, "data")
    group = grouping(ids, num_segments, offsets, plan, sorted)
    if type(dim) is int and dim == 0 and per_element is False and offsets is None:
        return data, group, AS_GIVEN
    dim = wrap_dim(dim, data.ndim)
    if data.ndim == 0:
        raise RuntimeError("data is a scalar, which has no dim to cut into segments")
    if flag(per_element, "per_element"):
        if offsets is not None or plan is not None:
            raise RuntimeError("per_element takes neither offsets nor a plan")
        group, layout = by_element(data.shape, group.ids, group.segments, dim, sorted)
        return layout.rows_first(data), group, layout
    if offsets is not None:
        group.rows = data.shape[dim]
    elif group.ids.shape != data.shape[dim : dim + group.ids.ndim]:
        raise RuntimeError(
            f"ids has shape {list(group.ids.shape)}, which is not that of data, "
            f"{list(data.shape)}, from dim {dim} on"
        )
    layout = along_dim(dim, group.ids.ndim, group.segments)
    return layout.rows_first(data), group, layout


def _edge_weights(weight: Tensor, x: Tensor, edges: int, dim: int) -> Tensor:
    """With the edges first, and the first dims of the gathered rows. x has its rows first."""
    if weight.ndim > x.ndim or 1 < weight.ndim <= dim:
        raise RuntimeError(
            f"weight has shape {list(weight.shape)}, expected [edges], or the first dims of x "
            f"with the edges at dim {dim}"
        )
    if weight.ndim > 1 and dim:
        weight = weight.movedim(dim, 0)
    while weight.ndim > 1 and weight.shape[-1] == 1:
        weight = weight.squeeze(-1)
    if weight.ndim == 0:
        return weight.expand(edges)
    if not any(length == 1 for length in weight.shape):
        return weight
    full = edges, *x.shape[1:]
    return weight.expand(
        [n if own == 1 else own for own, n in zip(weight.shape, full, strict=False)]
    )


def gathered(
    x: Tensor,
    sources: Tensor,
    ids: Tensor | None,
    num_segments: int | None,
    weight: Tensor | None,
    offsets: Tensor | None,
    dim: int,
    plan: Tensor | None,
    sorted: bool,
) -> tuple[Tensor, Tensor | None, Grouping, Layout]:
    """`grouped` for a function of gathered rows. x and the weight come back in one dtype."""
    check_tensor(x, "x")
    check_ids(sources, "sources")
    if sources.ndim != 1:
        raise RuntimeError(f"sources has shape {list(sources.shape)}, expected a vector")
    group = grouping(ids, num_segments, offsets, plan, sorted)
    if offsets is not None:
        group.rows = sources.shape[0]
    dim = wrap_dim(dim, x.ndim)
    layout = along_dim(dim, 1, group.segments)
    x = layout.rows_first(x)
    if weight is not None:
        check_tensor(weight, "weight")
        x, weight = alike(x, _edge_weights(weight, x, sources.shape[0], dim))
    return x, weight, group, layout


def admits_atomics(allow_nondeterministic: bool) -> bool:
    allowed = flag(allow_nondeterministic, "allow_nondeterministic")
    return allowed and not torch.are_deterministic_algorithms_enabled()
