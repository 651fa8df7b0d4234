"""The two steps of graph attention: a softmax over each node's edges, and a weighted sum."""

from ctypes import c_int64
from typing import Any

import torch
from torch import Tensor

from ._abi import GatherOptions, SegmentOptions
from ._arguments import (
    alike,
    check_ids,
    check_optional,
    check_tensor,
    dense_like,
    flag,
    segment_count,
)
from ._library import Function, given, with_options
from ._operator import Operator, last_derivative
from ._plan import plan_segments, verify_plan
from ._trace import traceable

_GROUPING = "Tensor ids, SymInt segments, Tensor? plan, bool sorted"
# A gradient drops an id that is too large and verifies no plan: its forward call has reported both.
_CHECKS = "bool drop_out_of_range, bool verify_plan"


def _arrange_softmax(
    tensors: list[Any], names: tuple[str, ...], segments: int, is_sorted: bool, drop: bool
) -> Any:
    *read, written, options = with_options(
        tensors, names, SegmentOptions, sorted=is_sorted, drop_out_of_range=drop
    )
    return [*read, c_int64(segments), written, options]


_softmax_function = Function("segment_softmax_forward", _arrange_softmax)
_softmax_backward_function = Function("segment_softmax_backward", _arrange_softmax)


def _fill_softmax(y: Tensor, data: Tensor, ids: Tensor, segments: int, *known: Any) -> None:
    plan, is_sorted, drop, verify = known
    if verify:
        verify_plan(plan, ids, segments)
    plans, names = given(plan=plan)
    _softmax_function((data, ids, y, *plans), names, segments, is_sorted, drop)


def _fill_softmax_backward(dx: Tensor, y: Tensor, dy: Tensor, ids: Tensor, *known: Any) -> None:
    segments, plan, is_sorted = known
    plans, names = given(plan=plan)
    _softmax_backward_function((y, dy, ids, dx, *plans), names, segments, is_sorted, True)


_softmax: Operator[Tensor] = Operator(
    f"segment_softmax(Tensor data, {_GROUPING}, {_CHECKS}) -> Tensor", dense_like, _fill_softmax
)
_softmax_backward: Operator[Tensor] = Operator(
    f"segment_softmax_backward(Tensor y, Tensor dy, {_GROUPING}) -> Tensor",
    dense_like,
    _fill_softmax_backward,
)
_softmax.differentiate(
    lambda y, _data, *grouping: (y, *grouping[:4]),
    lambda grad, y, *grouping: last_derivative(
        "segment_softmax", lambda: _softmax_backward(y, grad, *grouping), y, grad
    ),
)


def _arrange(
    tensors: list[Any], names: tuple[str, ...] = (), is_sorted: bool = False, drop: bool = True
) -> Any:
    return with_options(tensors, names, GatherOptions, sorted=is_sorted, drop_out_of_range=drop)


_sum_function = Function("gather_segment_sum_forward", _arrange)
_dot_function = Function("gather_segment_sum_backward", _arrange)


def _fill_sum(
    output: Tensor,
    x: Tensor,
    weight: Tensor | None,
    sources: Tensor,
    ids: Tensor,
    segments: int,
    plan: Tensor | None,
    is_sorted: bool,
    source_plan: Tensor | None,
    drop: bool,
    verify: bool,
) -> None:
    if verify and plan is not None:
        verify_plan(plan, ids, segments)
    if verify and source_plan is not None and x.ndim > 0:
        verify_plan(source_plan, sources, x.shape[0], "source_plan", "sources")
    options, names = given(weight=weight, plan=plan)
    _sum_function((x, sources, ids, output, *options), names, is_sorted, drop)


_sum: Operator[Tensor] = Operator(
    f"gather_segment_sum(Tensor x, Tensor? weight, Tensor sources, {_GROUPING}, "
    f"Tensor? source_plan, {_CHECKS}) -> Tensor",
    lambda x, _weight, _sources, _ids, segments, *_: x.new_empty(size=(segments, *x.shape[1:])),
    _fill_sum,
)
_dot: Operator[Tensor] = Operator(
    "gather_segment_sum_backward(Tensor x, Tensor dy, Tensor sources, Tensor ids, int rank) "
    "-> Tensor",
    lambda x, _dy, _sources, ids, rank: x.new_empty(size=(*ids.shape, *x.shape[1:rank])),
    lambda dweight, x, dy, sources, ids, _rank: _dot_function((x, dy, sources, ids, dweight)),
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


_sum.differentiate(
    lambda _output, x, weight, sources, ids, _segments, plan, _sorted, source_plan, *_: (
        *(x.shape[0], None if weight is None else x),
        *(weight, sources, ids, plan, source_plan),
    ),
    _sum_gradient,
    choosing=2,
)
_dot.differentiate(
    lambda _dweight, *arguments: arguments[:4],
    lambda grad, x, dy, sources, ids: (
        _resend(dy, grad, ids, sources, x.shape[0]),
        _resend(x, grad, sources, ids, dy.shape[0]),
    ),
)


@traceable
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
        plan = plan_segments(ids, segments)  # which the gradient then shares
    return _softmax(data, ids, segments, plan, sorted, *checks)


@traceable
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
    check_tensor(x)
    check_ids(sources, "sources")
    segments = segment_count(ids, num_segments)
    check_optional(plan, "plan")
    check_optional(source_plan, "source_plan")
    flag(sorted, "sorted")
    drop = flag(drop_out_of_range, "drop_out_of_range")
    if weight is not None:
        check_tensor(weight, "weight")
        x, weight = alike(x, weight)
    return _sum(x, weight, sources, ids, segments, plan, sorted, source_plan, drop, True)
