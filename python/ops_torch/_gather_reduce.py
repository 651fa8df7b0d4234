"""The mean and the extremes of gathered rows.

Their gradients are kernels. Only the formulas here store a row for each edge, and those serve
second derivatives and the tangent of an extreme.
"""

from typing import Any

import torch
from torch import Tensor

from ._arguments import along, check_optional, flag, real, widened
from ._autograd import Tangents
from ._graph import GATHER_SUM, bilinear
from ._operator import Gradient, Operator
from ._plan import Planned
from ._public import public
from ._segment_arguments import gathered
from ._segment_operators import CHECKS, GROUPING, Grouping, maximum_formula, with_rank

__all__ = ["gather_segment_reduce"]


class _Edges:
    """The rows and the weights of the edges, and those that are kept, grouped by each end."""

    def __init__(self, x: Tensor, weight: Tensor | None, sources: Tensor, group: Grouping) -> None:
        self.by_source = Grouping(sources, x.shape[0])
        is_dropped = (sources < 0) | (sources.long() >= x.shape[0])
        self.by_id = Grouping(torch.where(is_dropped, -1, group.row_ids()), group.segments)
        self.rows = self.gather(x)
        self.weight = self.rows.new_ones(()) if weight is None else self.per_edge(weight)

    def gather(self, x: Tensor) -> Tensor:
        return self.by_id.replace_dropped(self.by_source.spread(widened(x)), 0)

    def per_edge(self, weight: Tensor) -> Tensor:
        return with_rank(self.by_id.replace_dropped(widened(weight), 0), self.rows.ndim)

    def shares(self, reduce: str, dy: Tensor) -> Tensor:
        """What each edge gets of dy."""
        if reduce == "mean":
            return self.by_id.spread(dy / with_rank(self.by_id.sizes().clamp(min=1), dy.ndim))
        terms = (self.weight * self.rows).detach()
        return maximum_formula(dy, self.by_id, terms if reduce == "max" else -terms)


def _operator(reduce: str) -> Operator[Tensor]:
    def formula(
        x: Tensor, dy: Tensor, weight: Tensor | None, sources: Tensor, ids: Tensor, *rest: Any
    ) -> tuple[Tensor, ...]:
        plan, is_sorted, offsets, _source_plan, rank, wants_dweight = rest
        group = Grouping.of(sources, ids, dy.shape[0], plan, is_sorted, offsets)
        edges = _Edges(x, weight, sources, group)
        shares = edges.shares(reduce, widened(dy))
        dx = edges.by_source.reduce("sum", along(shares, edges.weight))
        if not wants_dweight:
            return (dx,)
        return dx, along(shares, edges.rows).unsqueeze(-1).flatten(rank).sum(-1)

    backward: Gradient[tuple[Tensor, Tensor]] = Gradient(
        f"gather_segment_{reduce}_backward",
        "x dy weight sources ids plan sorted offsets source_plan rank wants_dweight",
        formula,
        also={"dweight": "wants_dweight"},
        drop_out_of_range=True,
    )

    def gradient(grad: Tensor, x: Tensor, weight: Tensor | None, *rest: Any) -> Any:
        *edges, _of_x, of_weight = rest
        rank = 1 if weight is None else weight.ndim
        dx, dweight = backward(x, grad, weight, *edges, rank, of_weight and weight is not None)
        return dx, dweight if of_weight and weight is not None else None

    def of_extreme(
        tangents: Tangents, y: Tensor, x: Tensor, weight: Tensor | None, sources: Tensor, *rest: Any
    ) -> Tensor:
        edges = _Edges(x, weight, sources, Grouping.of(sources, *rest[:5]))
        of_x, of_weight = tangents[:2]
        moves = torch.zeros_like(edges.rows)
        if of_x is not None:
            moves = moves + edges.weight * edges.gather(of_x)
        if of_weight is not None:
            moves = moves + edges.per_edge(of_weight) * edges.rows
        shares = edges.shares(reduce, torch.ones_like(widened(y)))
        return edges.by_id.reduce("sum", along(shares, moves))

    operator = Planned(
        f"gather_segment_{reduce}", f"x weight sources {GROUPING} source_plan fill {CHECKS}"
    )
    of_mean = bilinear(lambda *arguments: operator(*arguments[:-3], None, True, False))
    operator.differentiate(
        lambda _y, x, weight, sources, ids, _count, *known: (x, weight, sources, ids, *known[:4]),
        gradient,
        of_mean if reduce == "mean" else of_extreme,
        choosing=2,
    )
    return operator


GATHER_REDUCTIONS = {reduce: _operator(reduce) for reduce in ("mean", "max", "min")}


@public
def gather_segment_reduce(
    x: Tensor,
    sources: Tensor,
    ids: Tensor | None = None,
    num_segments: int | None = None,
    reduce: str = "sum",
    weight: Tensor | None = None,
    *,
    offsets: Tensor | None = None,
    dim: int = 0,
    fill: float | None = None,
    plan: Tensor | None = None,
    sorted: bool = False,
    source_plan: Tensor | None = None,
    drop_out_of_range: bool = False,
) -> Tensor:
    """Reduces into out[ids[e]] each weight[e] · x[sources[e]], without storing those rows.

    `reduce` is "sum", "mean", "max" or "min". An edge that is padding at either end does not count,
    and `fill` is the result of a segment that is left with none. Ties split the gradient evenly.
    The other arguments are those of `gather_segment_sum`.
    """
    x, weight, group, layout = gathered(
        x, sources, ids, num_segments, weight, offsets, dim, plan, sorted
    )
    if reduce != "sum" and reduce not in GATHER_REDUCTIONS:
        raise RuntimeError(
            f"reduce is {reduce!r}; the choices are sum, {', '.join(GATHER_REDUCTIONS)}"
        )
    check_optional(source_plan, "source_plan")
    verify = plan is not None or source_plan is not None
    checks = flag(drop_out_of_range, "drop_out_of_range"), verify
    fill = None if fill is None else real(fill, "fill")
    if reduce != "sum":
        group.share_plan(x, weight)
        result = GATHER_REDUCTIONS[reduce](
            x, weight, sources, *group.arguments(), source_plan, fill, *checks
        )
        return layout.segments_back(result)
    result = GATHER_SUM(x, weight, sources, *group.arguments(), source_plan, False, *checks)
    if fill is not None:
        counts = group.reduce("sum", (sources >= 0) & (sources.long() < x.shape[0]))
        result = result.masked_fill(with_rank(counts == 0, result.ndim), fill)
    return layout.segments_back(result)
