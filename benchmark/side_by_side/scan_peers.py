"""The Triton scans of sequence models: accelerated-scan's along the last dim, and those of fla."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from torch import Tensor

from .case import Case
from .inputs import Call
from .torch_peers import bind_eager


def _folded(case: Case) -> tuple[int, int, int]:
    """The sequences, their steps, and the channels of a step."""
    dim = case.dims[0] % len(case.shape)
    return math.prod(case.shape[:dim]), case.shape[dim], math.prod(case.shape[dim + 1 :])


def _viewed(sets: Sequence[Sequence[Tensor]], *shape: int) -> list[list[Tensor]]:
    return [[each.view(shape) for each in inputs] for inputs in sets]


def takes_accelerated(case: Case) -> bool:
    return case.forward == "linear_recurrence" and _folded(case)[2] == 1


def bind_accelerated(case: Case, sets: Sequence[Sequence[Tensor]]) -> Iterator[list[Call]]:
    from accelerated_scan.scalar import scan

    yield bind_eager(case, _viewed(sets, -1, 1, case.steps), scan)


def takes_fla(case: Case) -> bool:
    """Its cumsum has a block for each line, and its recurrences a thread for each channel."""
    if case.function == "cumsum":
        return math.prod(case.shape) > case.steps
    return case.forward == "linear_recurrence" and _folded(case)[2] > 1


def bind_fla(case: Case, sets: Sequence[Sequence[Tensor]]) -> Iterator[list[Call]]:
    """The calls of each of its kernels. The logarithms of the gates are made before the timing."""
    from fla.ops.hgrn import chunk_hgrn, fused_recurrent_hgrn
    from fla.ops.utils import chunk_global_cumsum

    folded = _viewed(sets, *_folded(case))
    if case.function == "cumsum":
        yield [partial(chunk_global_cumsum, x, output_dtype=x.dtype) for (x,) in folded]
        return
    in_logs = [(a.log(), *rest) for a, *rest in folded]
    for kernel in (fused_recurrent_hgrn, chunk_hgrn):
        yield bind_eager(case, in_logs, lambda gates, x, kernel=kernel: kernel(x, gates)[0])
