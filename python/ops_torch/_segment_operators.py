"""The operators that reduce segments and gather their results, with their derivatives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._arguments import along, exp_below, softmax_divisor, widened
from ._autograd import Tangents
from ._line import next_in_segment
from ._operator import Gradient, Operator
from ._plan import Planned, shared_plan
from ._recurrence import linear_recurrence
from ._scaled import other_factors

# The arguments of an operator that say which rows make a segment, as in `Grouping.arguments`.
GROUPING = "ids segments plan sorted offsets"
# A gradient drops an id that is too large and verifies no plan: its forward call has reported both.
CHECKS = "drop_out_of_range verify_plan"


@dataclass
class Grouping:
    """The segments of one call, and what is known of them. With `offsets`, `ids` holds the offsets
    into that many `rows`.

    Its methods make gradients, so they drop an id that is too large and verify no plan.
    """

    ids: Tensor
    segments: int
    plan: Tensor | None = None
    is_sorted: bool = False
    offsets: bool = False
    rows: int = 0

    @staticmethod
    def of(
        data: Tensor, ids: Tensor, segments: int, plan: Tensor | None, sorted: bool, offsets: bool
    ) -> "Grouping":
        """From a tensor that has the rows, and an operator's `GROUPING`."""
        return Grouping(ids, segments, plan, sorted, offsets, data.shape[0] if offsets else 0)

    def arguments(self) -> tuple[Tensor, int, Tensor | None, bool, bool]:
        return self.ids, self.segments, self.plan, self.is_sorted, self.offsets

    def share_plan(self, *inputs: Tensor | None) -> None:
        """Sorts the ids once for a call and its gradient, if one of its inputs will have one."""
        if self.plan is not None or self.is_sorted or self.offsets or not torch.is_grad_enabled():
            return
        if any(each is not None and each.requires_grad for each in inputs):
            self.plan = shared_plan(self.ids, self.segments)

    def reduce(self, name: str, data: Tensor, nondeterministic: bool = False) -> Tensor:
        """A sum of bools counts them."""
        data = data.long() if data.dtype is torch.bool else data
        return REDUCTIONS[name](data, *self.arguments(), nondeterministic, None, True, False)

    def spread(self, results: Tensor, drop_out_of_range: bool = True) -> Tensor:
        """Each row's result, or 0 if it is padding."""
        return _gather(results, self.ids, self.plan, self.offsets, self.rows, drop_out_of_range)

    def sizes(self) -> Tensor:
        """The number of rows in each segment."""
        one = self.ids.new_ones((), dtype=torch.int64)
        return self.reduce("sum", one.expand((self.rows,) if self.offsets else self.ids.shape))

    def row_ids(self) -> Tensor:
        return ids_of_offsets(self.ids, self.rows) if self.offsets else self.ids

    def replace_dropped(self, data: Tensor, value: float) -> Tensor:
        ids = self.row_ids()
        dropped = (ids < 0) | (ids.long() >= self.segments)
        return data.masked_fill(with_rank(dropped, data.ndim), value)


def ids_of_offsets(offsets: Tensor, rows: int) -> Tensor:
    """Each row's segment, or -1. Dims before the last are a batch, whose entries are laid end to
    end with the padding between two of them as one more segment."""
    *batch, count = offsets.shape
    entries = math.prod(batch)
    labels = torch.arange(1, max(entries * count, 1), device=offsets.device)
    if batch and entries == 0:
        return labels.new_empty((*batch, rows))
    if batch:
        starts = torch.arange(entries, device=offsets.device).view(*batch, 1) * rows
        offsets, labels = offsets.long(), labels % count
        is_valid = (offsets >= 0) & (offsets <= rows)
        offsets = torch.where(is_valid, offsets + starts, -1).flatten()  # -1 is still an error
    return _gather(labels, offsets, None, True, entries * rows, True).view(*batch, rows) - 1


def with_rank(x: Tensor, rank: int) -> Tensor:
    return x.reshape(tuple(x.shape) + (1,) * (rank - x.ndim))


def _mean_formula(grad: Tensor, ids: Tensor, *known: Any) -> Tensor:
    group = Grouping(ids, grad.shape[0], *known)
    return group.spread(widened(grad) / with_rank(group.sizes().clamp(min=1), grad.ndim))


def maximum_formula(grad: Tensor, group: Grouping, x: Tensor) -> Tensor:
    result = group.reduce("max", x)
    extremes = group.spread(result)
    chosen = (x == extremes) | extremes.isnan()
    counts = group.reduce("sum", chosen).clamp(min=1).to(x.dtype)
    return group.spread(grad / counts.masked_fill(result.isnan(), math.nan)).masked_fill(~chosen, 0)


def _logsumexp_formula(grad: Tensor, group: Grouping, x: Tensor) -> Tensor:
    x = group.replace_dropped(x, -math.inf)
    terms = exp_below(x, group.spread(group.reduce("max", x.detach())))
    return terms * group.spread(grad / softmax_divisor(group.reduce("sum", terms)))


def _products_before(x: Tensor, dim: int, reverse: bool, offsets: Tensor | None) -> Tensor:
    """By a recurrence, since the scans are built on this module."""
    heads = next_in_segment(torch.zeros_like(x), dim, not reverse, offsets, last=1)
    gates = next_in_segment(x, dim, not reverse, offsets)
    products: Tensor = linear_recurrence(gates, heads, dim, reverse=reverse, offsets=offsets)
    return products


def _prod_formula(grad: Tensor, group: Grouping, x: Tensor) -> Tensor:
    """Sorted by their ids, the rows are segments with offsets."""
    ids = group.row_ids()
    keys, order = ids.flatten().sort(stable=True)
    offsets = torch.searchsorted(keys, torch.arange(group.segments + 1, device=keys.device))
    rows = group.replace_dropped(x, 1).reshape(ids.numel(), *x.shape[ids.ndim :])[order]
    others = other_factors(_products_before, rows, 0, offsets)
    return group.spread(grad.double()) * others[order.argsort()].reshape(x.shape)


def _operator(name: str) -> Operator[Tensor]:
    return Planned(f"unsorted_segment_{name}", f"data {GROUPING} nondeterministic fill {CHECKS}")


def _linear_reduction(name: str, gradient: Callable[..., Tensor]) -> Operator[Tensor]:
    """`gradient(dy, ids, plan, sorted, offsets, rows)` needs no data."""

    def keep(_result: Tensor, data: Tensor, ids: Tensor, _segments: int, *known: Any) -> Any:
        return ids, *known[:3], data.shape[0] if known[2] else 0

    def tangent(tangents: Tangents, _result: Tensor, data: Tensor, *rest: Any) -> Tensor:
        return Grouping.of(data, *rest[:5]).reduce(name, tangents[0], rest[5])

    operator = _operator(name)
    operator.differentiate(keep, gradient, tangent)
    return operator


def _reduction(
    name: str, formula: Callable[[Tensor, Grouping, Tensor], Tensor], is_curved: bool = True
) -> Operator[Tensor]:
    """Unless it `is_curved`, its gradient is piecewise constant."""
    backward: Gradient[Tensor] = Gradient(
        f"unsorted_segment_{name}_backward",
        "data dy ids plan sorted offsets",
        lambda x, dy, ids, *known: formula(
            dy, Grouping.of(x, ids, dy.shape[0], *known), widened(x)
        ),
        drop_out_of_range=True,
    )

    def gradient(grad: Tensor, data: Tensor, *grouping: Any) -> Tensor:
        return backward(data if is_curved else data.detach(), grad, *grouping)

    def tangent(tangents: Tangents, result: Tensor, data: Tensor, *rest: Any) -> Tensor:
        group, ones = Grouping.of(data, *rest[:5]), torch.ones_like(widened(result))
        slopes = gradient(ones, widened(data), group.ids, *rest[2:5])
        return group.reduce("sum", along(slopes, tangents[0]), rest[5])

    operator = _operator(name)
    operator.differentiate(
        lambda _result, data, ids, _segments, *known: (data, ids, *known[:3]), gradient, tangent
    )
    return operator


_mean_backward: Gradient[Tensor] = Gradient(
    "unsorted_segment_mean_backward",
    "dy ids plan sorted offsets rows",
    _mean_formula,
    drop_out_of_range=True,
)
REDUCTIONS: dict[str, Operator[Tensor]] = {
    "sum": _linear_reduction(
        "sum", lambda dy, ids, plan, _sorted, *rows: _gather(dy, ids, plan, *rows, True)
    ),
    "mean": _linear_reduction("mean", _mean_backward),
    "prod": _reduction("prod", _prod_formula),
    "max": _reduction("max", maximum_formula, is_curved=False),
    "min": _reduction("min", lambda dy, group, x: maximum_formula(dy, group, -x), is_curved=False),
    "logsumexp": _reduction("logsumexp", _logsumexp_formula),
}
# The ids are its sources, whose plan only its gradient reads.
_gather: Operator[Tensor] = Operator(
    "unsorted_segment_sum_backward", "dy ids source_plan offsets rows drop_out_of_range"
)
_gather.differentiate(
    lambda _dx, dy, ids, plan, offsets, *_: (ids, dy.shape[0], plan, False, offsets),
    lambda grad, *grouping: REDUCTIONS["sum"](grad, *grouping, False, None, True, False),
    _gather.linear,
)
