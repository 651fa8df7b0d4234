"""The random inputs of a case."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

import ops_torch

from .case import Case

DEVICE = "cpu" if ops_torch.backend == "host" else "cuda"
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "f64": torch.float64}

# One call on one set of inputs. It returns the output.
Call = Callable[[], object]


def place(case: Case, strides: Sequence[int], draw: Callable[..., Tensor] = torch.randn) -> Tensor:
    """A tensor of the case's shape and alignment, in memory of its own."""
    strides = strides or torch.empty(case.shape, device="meta").stride()
    span = 1 + sum((n - 1) * stride for n, stride in zip(case.shape, strides, strict=True))
    memory = draw(span + case.misalign, dtype=DTYPES[case.dtype], device=DEVICE)
    return memory.as_strided(case.shape, strides, case.misalign)


def _labels(count: int, dtype: torch.dtype, device: str) -> Tensor:
    """A third are 0, a third 1 and the rest between."""
    return torch.empty(count, dtype=dtype, device=device).uniform_(-1, 2).clamp_(0, 1)


def draw_factors(count: int, dtype: torch.dtype, device: str, steps: int) -> Tensor:
    """So near ±1 that the product of a line stays in range."""
    normal = torch.randn(count, device=device)
    return (normal.mul(99).sin_() / math.sqrt(steps + 16)).exp_().copysign_(normal).to(dtype)


def draw_ids(case: Case, seed: int = 0) -> Tensor:
    """Every set has the same ones."""
    count, generator = case.shape[0], torch.Generator(DEVICE).manual_seed(seed)
    if case.ids == "same":
        return torch.full((count,), case.segments - 1, dtype=torch.int32, device=DEVICE)
    if case.ids == "zipf":
        weights = 1 / torch.arange(1, case.segments + 1, dtype=torch.float64, device=DEVICE)
        return torch.multinomial(weights, count, replacement=True, generator=generator).int()
    ids = torch.randint(case.segments, (count,), device=DEVICE, generator=generator).int()
    return ids.sort().values if case.ids == "sorted" else ids


def draw_inputs(case: Case) -> list[Tensor]:
    """The arguments of the forward pass, and for a gradient then dy. That of a segment sum has
    only dy and the ids. A recurrence has positive inputs, whose logarithms PyTorch needs."""

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, dtype=DTYPES[case.dtype], device=DEVICE)

    if case.function == "unsorted_segment_sum_backward":
        return [normal(case.segments, *case.shape[1:]), draw_ids(case)]
    if case.forward == "gather_segment_sum":
        edges, nodes = case.shape[0], (case.segments, *case.shape[1:])
        sources = draw_ids(
            replace(case, ids="uniform"), seed=1
        )  # the ids' seed would give only loops
        dy = [normal(*nodes)] if case.is_gradient else []
        return [normal(edges), normal(*nodes), sources, draw_ids(case), *dy]
    if case.forward == "linear_recurrence":
        inputs = [place(case, case.input_strides).sigmoid_() for _ in "ab"]
    elif case.function in ("prod", "cumprod"):
        inputs = [place(case, case.input_strides, partial(draw_factors, steps=case.steps))]
    else:
        inputs = [place(case, case.input_strides)]
    if case.forward in ("unsorted_segment_sum", "segment_softmax"):
        inputs.append(draw_ids(case))
    if case.forward == "multilabel_soft_margin_loss":
        inputs.append(place(case, case.input_strides, _labels))
        if case.weighted:
            inputs.append(normal(case.shape[-1]))
        if case.is_gradient:
            inputs.append(normal(*case.shape[:-1]) if case.reduction == "none" else normal())
    elif case.is_gradient:
        inputs.append(place(case, case.input_strides))
    return inputs


def initial_state(case: Case) -> Tensor:
    """What a case that carries a state starts from."""
    lines = torch.empty(case.shape, device="meta").select(case.dims[0], 0)
    return torch.ones(lines.shape, dtype=torch.float64, device=DEVICE)


def bytes_moved(case: Case, inputs: Sequence[Tensor], output: Tensor) -> int:
    """Each input read once and the output written once."""
    read = [each.nbytes for each in inputs]
    if case.function in ("diag", "diagonal"):
        read = [output.nbytes]
    elif case.function == "cummax":
        read.append(8 * output.numel())  # the indices that it writes
    elif case.function == "unsorted_segment_sum_backward":
        read[0] = read[0] // case.segments * len(inputs[1].unique())
    elif case.function == "gather_segment_sum_backward":
        read[0] = 0  # the weight
    return sum(read) + output.nbytes


def buffer_sets(moved: int) -> int:
    """Enough to keep a large case out of the cache. A small one is timed warm."""
    return math.ceil(400e6 / moved) if moved >= 50e6 else 1
