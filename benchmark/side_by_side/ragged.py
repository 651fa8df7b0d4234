"""The cases with offsets, and the plain scans that only they are set against. No peer runs them.

Gradients run through autograd. The check is our own call without offsets, in float64.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

import ops_torch

from .case import Case
from .inputs import DEVICE, Call, buffer_sets, draw_factors, draw_ids, place
from .results import BenchmarkError, Results, microseconds
from .steps import are_close, in_float64
from .timing import device_time, release_memory


def titles(listing: Mapping[str, Any]) -> set[str]:
    """Those of its cases."""
    own: set[str] = set()
    others: set[str] = set()
    for target in listing["targets"]:
        has_offsets = listing["cases"][target["cases"][0]]["offsets"]
        (own if has_offsets else others).update(target["cases"], target["plain"])
    return own - others


def draw_offsets(case: Case) -> Tensor | None:
    if not case.offsets:
        return None
    ids = draw_ids(replace(case, shape=(case.steps if case.is_scan else case.shape[0],)))
    return pad(ids.bincount(minlength=case.segments).cumsum(0), (1, 0)).int()


def _function(case: Case) -> Callable[..., Any]:
    if case.forward.startswith("unsorted_segment_"):
        reduce = case.forward.removeprefix("unsorted_segment_")
        return partial(ops_torch.segment_reduce, reduce=reduce)
    if case.forward == "gather_segment_sum":
        return lambda x, weight, sources, **grouping: ops_torch.gather_segment_sum(
            x, sources, weight=weight, **grouping
        )
    return partial(getattr(ops_torch, case.forward), dim=case.dims[0] if case.is_scan else 0)


def draw(case: Case) -> list[Tensor]:
    """The inputs, and for a gradient then dy."""

    def normal(*shape: int) -> Tensor:
        return place(replace(case, shape=shape), ())

    by_segment = case.segments, *case.shape[1:]
    if case.forward == "gather_segment_sum":
        sources = torch.randint(case.segments, case.shape[:1], device=DEVICE).int()
        inputs = [normal(*by_segment), normal(case.shape[0]), sources]
    elif case.forward == "linear_recurrence":
        inputs = [normal(*case.shape).sigmoid_(), normal(*case.shape)]
    elif case.forward == "cumprod":
        inputs = [place(case, (), partial(draw_factors, steps=case.steps))]
    else:
        inputs = [normal(*case.shape)]
    is_reduced = not case.is_scan and case.forward != "segment_softmax"
    return (
        [*inputs, normal(*(by_segment if is_reduced else case.shape))]
        if case.is_gradient
        else inputs
    )


def bind(case: Case, drawn: Sequence[Tensor], **grouping: Any) -> Call:
    """The call returns the outputs, or the gradients."""

    def outputs(*inputs: Tensor) -> tuple[Tensor, ...]:
        found = _function(case)(*inputs, **grouping)
        return (found,) if isinstance(found, Tensor) else tuple(found)

    if not case.is_gradient:
        return partial(outputs, *drawn)
    leaves = [each.detach().requires_grad_() for each in drawn[:-1]]
    y = outputs(*leaves)[0]
    return lambda: torch.autograd.grad(y, leaves, drawn[-1], retain_graph=True)


def is_right(
    case: Case, drawn: Sequence[Tensor], offsets: Tensor | None, found: Sequence[Tensor]
) -> bool:
    """Of a scan it takes the longest segment, and the first and last that are not empty."""
    roundings = case.steps * 2**-24 if case.forward == "cumprod" else 0
    bound = max(2**-6 if drawn[0].element_size() == 2 else 1e-5, roundings)
    bounds = torch.tensor([0, case.steps]) if offsets is None else offsets.long()
    lengths = bounds.diff()

    def agree(got: Sequence[Tensor], inputs: Sequence[Tensor], **grouping: Any) -> bool:
        exact: Any = bind(case, in_float64(inputs), **grouping)()
        count = sum(each.is_floating_point() for each in got)
        return are_close(got[:count], exact[:count], bound)

    if not case.is_scan:
        return agree(found, drawn, ids=torch.repeat_interleave(lengths), num_segments=case.segments)
    used = lengths.nonzero()
    for segment in {int(used[0]), int(lengths.argmax()), int(used[-1])}:
        span = case.dims[0], int(bounds[segment]), int(lengths[segment])
        if not agree([each.narrow(*span) for each in found], [x.narrow(*span) for x in drawn]):
            return False
    return True


def sweep(cases: Sequence[tuple[str, Case]], results: Results) -> None:
    """Times the cases that the results still lack, and prints a line for each."""
    for title, case in cases:
        if (title, case.dtype) in results.timings:
            continue
        torch.manual_seed(0)
        offsets, sets = draw_offsets(case), [draw(case)]
        found: Any = bind(case, sets[0], offsets=offsets)()
        read = sets[0][1:] if case.function == "unsorted_segment_sum_backward" else sets[0]
        moved = sum(each.nbytes for each in (*read, *found, offsets) if each is not None)
        sets += [draw(case) for _ in range(1, buffer_sets(moved))]

        seconds, found = device_time([bind(case, each, offsets=offsets) for each in sets])
        if not is_right(case, sets[0], offsets, found):
            raise BenchmarkError(f"wrong result: {title} --dtype {case.dtype}")
        results.add(title, case.dtype, moved, {"ops": microseconds(seconds)}, {})
        release_memory()
        print(f"{title} --dtype {case.dtype}: ops {seconds * 1e6:.1f} µs", flush=True)
