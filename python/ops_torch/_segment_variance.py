"""The variance and the standard deviation of each segment."""

import math
from typing import Any

from torch import Tensor

from ._arguments import flag, real, widened
from ._autograd import Tangents
from ._operator import Gradient, Operator
from ._plan import Planned
from ._public import public
from ._segment_arguments import Layout, grouped
from ._segment_operators import CHECKS, GROUPING, Grouping, with_rank

__all__ = ["segment_std", "segment_var"]


def _deviations(x: Tensor, group: Grouping, correction: float) -> Tensor:
    return STD(x, *group.arguments(), correction, None, True, False)


def _operator(name: str) -> Operator[Tensor]:
    def slopes(x: Tensor, group: Grouping, correction: float) -> Tensor:
        gaps = x = group.replace_dropped(widened(x), 0)
        for _ in range(2):  # a large mean is rounded, and the gaps then hold what it lost
            means = group.reduce("mean", gaps)
            gaps = gaps - group.spread(means)
        freedom = with_rank((group.sizes().to(x.dtype) - correction).clamp(min=0), means.ndim)
        if name == "segment_var":
            divisor = freedom / 2
        else:
            root = _deviations(x, group, correction)
            divisor = freedom * root.masked_fill(root == 0, math.inf)
        return gaps / group.replace_dropped(group.spread(divisor), 1)

    def formula(x: Tensor, dy: Tensor, correction: float, ids: Tensor, *known: Any) -> Tensor:
        """As in the kernel, a variance that is no number does no harm unless it is used."""
        group, dy = Grouping.of(x, ids, dy.shape[0], *known), widened(dy)
        is_unused = (dy == 0) & ~_deviations(widened(x.detach()), group, correction).isfinite()
        is_masked = group.spread(is_unused.int()) != 0
        by_element = slopes(x.masked_fill(is_masked, 0), group, correction)
        return by_element.masked_fill(is_masked, 0) * group.spread(dy)

    def tangent(tangents: Tangents, _result: Tensor, x: Tensor, *rest: Any) -> Tensor:
        group = Grouping.of(x, *rest[:5])
        return group.reduce("sum", slopes(x, group, rest[5]) * tangents[0])

    backward: Gradient[Tensor] = Gradient(
        f"{name}_backward",
        "data dy correction ids plan sorted offsets",
        formula,
        drop_out_of_range=True,
    )
    operator = Planned(name, f"data {GROUPING} correction fill {CHECKS}")
    operator.differentiate(
        lambda _result, x, ids, _segments, *known: (x, known[3], ids, *known[:3]),
        lambda grad, x, *rest: backward(x, grad, *rest),
        tangent,
    )
    return operator


VAR, STD = _operator("segment_var"), _operator("segment_std")


def _spread(
    operator: Operator[Tensor],
    given: tuple[Tensor, Grouping, Layout],
    correction: float,
    fill: float | None,
    drop: bool,
) -> Tensor:
    data, group, layout = given
    numbers = real(correction, "correction"), None if fill is None else real(fill, "fill")
    checks = flag(drop, "drop_out_of_range"), group.plan is not None
    group.share_plan(data)
    return layout.segments_back(operator(data, *group.arguments(), *numbers, *checks))


@public
def segment_var(
    data: Tensor,
    ids: Tensor | None = None,
    num_segments: int | None = None,
    *,
    correction: float = 1,
    offsets: Tensor | None = None,
    dim: int = 0,
    fill: float | None = None,
    per_element: bool = False,
    plan: Tensor | None = None,
    sorted: bool = False,
    drop_out_of_range: bool = False,
) -> Tensor:
    """Σ (x - mean)² / max(n - correction, 0) over the n rows of each segment, as `var` gives it.

    So by default a segment of one row gets NaN. An empty one gets `fill`, or else 0. The ids and
    the other keywords are those of `segment_reduce`.
    """
    given = grouped(data, ids, num_segments, offsets, dim, plan, sorted, per_element)
    return _spread(VAR, given, correction, fill, drop_out_of_range)


@public
def segment_std(
    data: Tensor,
    ids: Tensor | None = None,
    num_segments: int | None = None,
    *,
    correction: float = 1,
    offsets: Tensor | None = None,
    dim: int = 0,
    fill: float | None = None,
    per_element: bool = False,
    plan: Tensor | None = None,
    sorted: bool = False,
    drop_out_of_range: bool = False,
) -> Tensor:
    """The square root of `segment_var`. Where it is 0, so is its gradient."""
    given = grouped(data, ids, num_segments, offsets, dim, plan, sorted, per_element)
    return _spread(STD, given, correction, fill, drop_out_of_range)
