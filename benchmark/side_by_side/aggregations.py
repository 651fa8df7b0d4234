"""The aggregations of graph networks that `rows` times: its inputs, our call and PyTorch's.

Each call takes the data or x, any sources, the ids, and our plans, which PyTorch has no use for.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

import ops_torch

from .case import Case
from .inputs import DEVICE, DTYPES

FUNCTIONS = ("segment_argmax", "segment_var", "gather_segment_mean", "gather_segment_max")


def draw(case: Case) -> list[Tensor]:
    (edges, width), nodes = case.shape, case.segments
    gathers = case.forward.startswith("gather")
    ends = [torch.randint(nodes, (edges,), device=DEVICE).int() for _ in range(1 + gathers)]
    x = torch.randn(nodes if gathers else edges, width, dtype=DTYPES[case.dtype], device=DEVICE)
    return [x, *ends, *(ops_torch.plan_segments(each, nodes) for each in ends)]


def ours(case: Case) -> Callable[..., Tensor]:
    if not case.forward.startswith("gather"):
        function = getattr(ops_torch, case.forward)
        function = partial(function, correction=0) if case.forward == "segment_var" else function
        return lambda x, ids, plan: function(x, ids, case.segments, plan=plan)
    reduce = case.forward.removeprefix("gather_segment_")
    return lambda x, sources, ids, source_plan, plan: ops_torch.gather_segment_reduce(
        x, sources, ids, case.segments, reduce, fill=0, plan=plan, source_plan=source_plan
    )


def theirs(case: Case) -> Callable[..., Tensor]:
    def scatter(x: Tensor, ids: Tensor, reduce: str, empty: float = 0) -> Tensor:
        start = x.new_full((case.segments, x.shape[1]), empty)
        index = ids.long().unsqueeze(1).expand_as(x)
        return start.scatter_reduce(0, index, x, reduce, include_self=False)

    def argmax(x: Tensor, ids: Tensor, _plan: Tensor) -> Tensor:
        rows = torch.arange(len(x), device=x.device).unsqueeze(1)
        winners = torch.where(x == scatter(x, ids, "amax")[ids], rows, len(x))
        return scatter(winners, ids, "amin", len(x))

    def var(x: Tensor, ids: Tensor, _plan: Tensor) -> Tensor:
        return scatter((x - scatter(x, ids, "mean")[ids]).square(), ids, "mean")

    def gather(x: Tensor, sources: Tensor, ids: Tensor, *_plans: Tensor) -> Tensor:
        return scatter(x[sources], ids, "mean" if case.forward.endswith("mean") else "amax")

    return {"segment_argmax": argmax, "segment_var": var}.get(case.forward, gather)
