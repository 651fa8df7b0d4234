"""The row at which each segment has its largest or smallest value."""

import math
from typing import Any

from torch import Tensor

from ._arguments import flag, held_wide
from ._batching import Batched, Named, batches_first, by_ids
from ._operator import Operator
from ._plan import Planned
from ._public import public
from ._segment_arguments import Layout, grouped
from ._segment_operators import CHECKS, GROUPING, Grouping

__all__ = ["segment_argmax", "segment_argmin"]


def _within_entries(operator: Operator[Any], size: int, given: Named, dims: Named) -> Batched:
    """A batch that becomes more segments has its rows numbered through all its entries."""
    rows, position = by_ids(operator, size, given, dims)
    if position > 0:
        return rows, position
    moved = batches_first(size, given, dims)
    count = moved["data"].shape[1] if given["offsets"] else math.prod(moved["ids"].shape[1:])
    return (rows % max(count, 1)).masked_fill(rows == size * count, count), 0


def _operator(name: str) -> Operator[Tensor]:
    operator = Planned(name, f"data {GROUPING} {CHECKS}")
    operator.batched = _within_entries
    return operator


ARGMAX, ARGMIN = _operator("segment_argmax"), _operator("segment_argmin")


def _indices(
    operator: Operator[Tensor], data: Tensor, group: Grouping, layout: Layout, drop: bool
) -> Tensor:
    checks = flag(drop, "drop_out_of_range"), group.plan is not None
    return layout.indices_back(operator(held_wide(data.detach()), *group.arguments(), *checks))


@public
def segment_argmax(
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
) -> Tensor:
    """For each segment and column, the row that has the first NaN or else the first maximum.

    Rows count through the ids in row-major order, or with `per_element` along `dim`. An empty
    segment gets the number of rows. The ids and the keywords are those of `segment_reduce`.
    """
    given = grouped(data, ids, num_segments, offsets, dim, plan, sorted, per_element)
    return _indices(ARGMAX, *given, drop_out_of_range)


@public
def segment_argmin(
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
) -> Tensor:
    """`segment_argmax` for the minimum. The first NaN wins here too."""
    given = grouped(data, ids, num_segments, offsets, dim, plan, sorted, per_element)
    return _indices(ARGMIN, *given, drop_out_of_range)
