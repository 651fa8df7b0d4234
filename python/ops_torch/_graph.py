"""The two steps of graph attention: a softmax over each node's edges, and a weighted sum."""

from ctypes import c_int64
from typing import Any

import torch
from torch import Tensor

from ._abi import GatherOptions, SegmentOptions
from ._arguments import alike, check_tensor, dense_like, flag
from ._library import Function, given, with_options
from ._operator import Operator, last_derivative
from ._segment import check_ids, check_plan, plan_segments, segment_count

_GROUPING = "Tensor ids, SymInt segments, Tensor? plan, bool sorted"


def _softmax_operator(name: str, c_name: str, inputs: str) -> Operator[Tensor]:
    def arrange(tensors: list[Any], names: tuple[str, ...], segments: int, is_sorted: bool) -> Any:
        *read, written, options = with_options(tensors, names, SegmentOptions, sorted=is_sorted)
        return [*read, c_int64(segments), written, options]

    function = Function(c_name, arrange)

    def fill(output: Tensor, *arguments: Any) -> None:
        *read, segments, plan, is_sorted = arguments
        plans, names = given(plan=plan)
        function((*read, output, *plans), names, segments, is_sorted)

    return Operator(f"{name}({inputs}, {_GROUPING}) -> Tensor", dense_like, fill)


_softmax = _softmax_operator("segment_softmax", "segment_softmax_forward", "Tensor data")
_softmax_backward = _softmax_operator(
    "segment_softmax_backward", "segment_softmax_backward", "Tensor y, Tensor dy"
)
_softmax.differentiate(
    lambda y, _data, *grouping: (y, *grouping),
    lambda grad, y, *grouping: last_derivative(
        "segment_softmax", lambda: _softmax_backward(y, grad, *grouping), y, grad
    ),
)


def _arrange(tensors: list[Any], names: tuple[str, ...] = (), is_sorted: bool = False) -> Any:
    return with_options(tensors, names, GatherOptions, sorted=is_sorted)


_sum_function = Function("gather_segment_sum_forward", _arrange)
_dot_function = Function("gather_segment_sum_backward", _arrange)


def _fill_sum(
    output: Tensor,
    x: Tensor,
    weight: Tensor | None,
    sources: Tensor,
    ids: Tensor,
    _segments: int,
    plan: Tensor | None,
    is_sorted: bool,
    _source_plan: Tensor | None,
) -> None:
    options, names = given(weight=weight, plan=plan)
    _sum_function((x, sources, ids, output, *options), names, is_sorted)


_sum: Operator[Tensor] = Operator(
    f"gather_segment_sum(Tensor x, Tensor? weight, Tensor sources, {_GROUPING}, "
    "Tensor? source_plan) -> Tensor",
    lambda x, _weight, _sources, _ids, segments, *_: x.new_empty(size=(segments, *x.shape[1:])),
    _fill_sum,
)
_dot: Operator[Tensor] = Operator(
    "gather_segment_sum_backward(Tensor x, Tensor dy, Tensor sources, Tensor ids, int rank) "
    "-> Tensor",
    lambda x, _dy, _sources, ids, rank: x.new_empty(size=(*ids.shape, *x.shape[1:rank])),
    lambda dweight, x, dy, sources, ids, _rank: _dot_function((x, dy, sources, ids, dweight)),
)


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
        _sum(grad, weight, ids, sources, rows, source_plan, False, plan) if of_x else None,
        _dot(x, grad, sources, ids, weight.ndim) if of_weight and weight is not None else None,
    )


_sum.differentiate(
    lambda _output, x, weight, sources, ids, _segments, plan, _sorted, source_plan: (
        *(x.shape[0], None if weight is None else x),
        *(weight, sources, ids, plan, source_plan),
    ),
    _sum_gradient,
    choosing=2,
)
_dot.differentiate(
    lambda _dweight, *arguments: arguments[:4],
    lambda grad, x, dy, sources, ids: (
        _sum(dy, grad, ids, sources, x.shape[0], None, False, None),
        _sum(x, grad, sources, ids, dy.shape[0], None, False, None),
    ),
)


def segment_softmax(
    data: Tensor,
    ids: Tensor,
    num_segments: int,
    *,
    plan: Tensor | None = None,
    sorted: bool = False,
) -> Tensor:
    """The softmax of each column over the rows that share an id.

    It is 0 where an id is out of range and where `data` is -inf. A `plan`, or the promise that the
    ids are `sorted`, saves the sort.
    """
    check_tensor(data, "data")
    segments = segment_count(ids, num_segments)
    check_plan(plan, "plan")
    is_recorded = data.requires_grad and torch.is_grad_enabled()
    if not flag(sorted, "sorted") and plan is None and is_recorded:
        plan = plan_segments(ids, segments)  # which the gradient then shares
    return _softmax(data, ids, segments, plan, sorted)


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
) -> Tensor:
    """out[ids[e]] += weight[e] · x[sources[e]], without storing those rows.

    `weight` is [edges], or also has the first dims of a row, such as [edges, heads]. An edge with
    either end out of range is dropped. `plan` and `sorted` speak of `ids`. `source_plan` is
    `plan_segments(sources, len(x))`, and saves the sort in the gradient of x.
    """
    check_tensor(x)
    check_ids(sources, "sources")
    segments = segment_count(ids, num_segments)
    check_plan(plan, "plan")
    check_plan(source_plan, "source_plan")
    if source_plan is not None and x.ndim > 0:
        length = sources.numel() + x.shape[0] + 1
        if source_plan.shape != (length,):
            raise RuntimeError(
                f"source_plan has shape {list(source_plan.shape)}, expected [{length}]"
            )
    if weight is not None:
        check_tensor(weight, "weight")
        x, weight = alike(x, weight)
    return _sum(x, weight, sources, ids, segments, plan, flag(sorted, "sorted"), source_plan)
