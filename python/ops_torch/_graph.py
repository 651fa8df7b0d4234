"""The two steps of graph attention: a softmax over each node's edges, and a weighted sum."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._arguments import alike, check_ids, check_optional, check_tensor, flag, segment_count, widened
from ._autograd import Tangents
from ._operator import Gradient, Operator
from ._plan import Planned, shared_plan
from ._public import public
from ._segment import Grouping

__all__ = ["gather_segment_sum", "segment_softmax"]

_GROUPING = "ids segments plan sorted"
# A gradient drops an id that is too large and verifies no plan: its forward call has reported both.
_CHECKS = "drop_out_of_range verify_plan"


def _softmax_formula(y: Tensor, dy: Tensor, *grouping: Any) -> Tensor:
    group = Grouping(*grouping)
    y, dy = widened(y), group.replace_dropped(widened(dy), 0)
    return y * (dy - group.spread(group.reduce("sum", y * dy)))


_softmax = Planned("segment_softmax", f"data {_GROUPING} {_CHECKS}")
_softmax_backward: Gradient[Tensor] = Gradient(
    "segment_softmax_backward", f"y dy {_GROUPING}", _softmax_formula, drop_out_of_range=True
)
_softmax.differentiate(  # its Jacobian is symmetric
    lambda y, _data, *grouping: (y, *grouping[:4]),
    lambda grad, y, *grouping: _softmax_backward(y, grad, *grouping),
    lambda tangents, y, _data, *grouping: _softmax_backward(y, tangents[0], *grouping[:4]),
)

_sum = Planned("gather_segment_sum", f"x weight sources {_GROUPING} source_plan {_CHECKS}")
_dot: Operator[Tensor] = Operator(
    "gather_segment_sum_backward", "x dy sources ids rank", drop_out_of_range=True
)


def _resend(
    x: Tensor,
    weight: Tensor | None,
    sources: Tensor,
    ids: Tensor,
    segments: int,
    plan: Tensor | None = None,
    source_plan: Tensor | None = None,
) -> Tensor:
    """The sum as part of a gradient."""
    return _sum(x, weight, sources, ids, segments, plan, False, source_plan, True, False)


def _sum_gradient(
    grad: Tensor,
    rows: int,
    x: Tensor | None,
    weight: Tensor | None,
    sources: Tensor,
    ids: Tensor,
    plan: Tensor | None,
    source_plan: Tensor | None,
    of_x: bool,
    of_weight: bool,
) -> tuple[Tensor | None, Tensor | None]:
    """That of x sends the gradient back along the same edges."""
    return (
        _resend(grad, weight, ids, sources, rows, source_plan, plan) if of_x else None,
        _dot(x, grad, sources, ids, weight.ndim) if of_weight and weight is not None else None,
    )


def _bilinear(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The tangent of what is linear in each of its first two arguments."""

    def tangent(tangents: Tangents, _output: Tensor, a: Tensor, b: Tensor, *rest: Any) -> Tensor:
        of_a, of_b = tangents[:2]
        if of_a is None or of_b is None:
            return product(a, of_b, *rest) if of_a is None else product(of_a, b, *rest)
        return product(of_a, b, *rest) + product(a, of_b, *rest)

    return tangent


_sum.differentiate(
    lambda _output, x, weight, sources, ids, _segments, plan, _sorted, source_plan, *_: (
        *(x.shape[0], None if weight is None else x),
        *(weight, sources, ids, plan, source_plan),
    ),
    _sum_gradient,
    _bilinear(lambda *arguments: _resend(*arguments[:6])),
    choosing=2,
)
_dot.differentiate(
    lambda _dweight, *arguments: arguments[:4],
    lambda grad, x, dy, sources, ids: (
        _resend(dy, grad, ids, sources, x.shape[0]),
        _resend(x, grad, sources, ids, dy.shape[0]),
    ),
    _bilinear(_dot),
)


@public
def segment_softmax(
    data: Tensor,
    ids: Tensor,
    num_segments: int,
    *,
    plan: Tensor | None = None,
    sorted: bool = False,
    drop_out_of_range: bool = False,
) -> Tensor:
    """The softmax of each column over the rows that share an id.

    It is 0 where an id is padding and where `data` is -inf. The ids and the keywords are those of
    `segment_reduce`.
    """
    check_tensor(data, "data")
    segments = segment_count(ids, num_segments)
    check_optional(plan, "plan")
    checks = flag(drop_out_of_range, "drop_out_of_range"), plan is not None
    is_recorded = data.requires_grad and torch.is_grad_enabled()
    if not flag(sorted, "sorted") and plan is None and is_recorded:
        plan = shared_plan(ids, segments)  # which the gradient then shares
    return _softmax(data, ids, segments, plan, sorted, *checks)


@public
def gather_segment_sum(
    x: Tensor,
    sources: Tensor,
    ids: Tensor,
    num_segments: int,
    weight: Tensor | None = None,
    *,
    plan: Tensor | None = None,
    sorted: bool = False,
    source_plan: Tensor | None = None,
    drop_out_of_range: bool = False,
) -> Tensor:
    """out[ids[e]] += weight[e] · x[sources[e]], without storing those rows.

    `weight` is [edges], or also has the first dims of a row, such as [edges, heads]. An edge with
    a negative end is padding. An end that is too large raises `IndexError`, or is padding with
    `drop_out_of_range`. `plan` and `sorted` speak of `ids`. `source_plan` is
    `plan_segments(sources, len(x))`, and saves the sort in the gradient of x.
    """
    check_tensor(x, "x")
    check_ids(sources, "sources")
    segments = segment_count(ids, num_segments)
    check_optional(plan, "plan")
    check_optional(source_plan, "source_plan")
    flag(sorted, "sorted")
    drop = flag(drop_out_of_range, "drop_out_of_range")
    verify = plan is not None or source_plan is not None
    if weight is not None:
        check_tensor(weight, "weight")
        x, weight = alike(x, weight)
    return _sum(x, weight, sources, ids, segments, plan, sorted, source_plan, drop, verify)
