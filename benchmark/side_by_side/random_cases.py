"""Seeded random problems, of shapes and layouts that no target has."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from .case import Case

FAMILIES = {
    "reduce": ("sum", "mean", "amax", "argmax", "norm2", "logsumexp"),
    "scan": (
        "cumsum",
        "cummax",
        "logcumsumexp",
        "logcumsumexp_backward",
        "linear_recurrence",
        "linear_recurrence_backward",
    ),
    "segment": (
        "unsorted_segment_sum",
        "unsorted_segment_sum_backward",
        "segment_softmax",
        "gather_segment_sum",
        "gather_segment_sum_backward",
    ),
    "loss": ("multilabel_soft_margin_loss", "multilabel_soft_margin_loss_backward"),
    "diagonal": ("diag", "diagonal", "diag_embed"),
}
FAMILY_OF = {function: family for family, names in FAMILIES.items() for function in names}

LOG2_ELEMENTS = (12, 26)

# PyTorch takes about a second for each call on a longer line, or with more rows to a segment.
LONGEST_SCAN = 1 << 20
MOST_ROWS_PER_SEGMENT = 1 << 12


def _log_uniform(random: Random, low: float, high: float) -> int:
    return round(math.exp(random.uniform(math.log(low), math.log(high))))


def _shape(random: Random, elements: int, rank: int) -> list[int]:
    """Half of the lengths are round in binary, as those of models are."""
    cuts = [0, *sorted(random.random() for _ in range(rank - 1)), 1]
    shape = [max(2, round(elements ** (cuts[i + 1] - cuts[i]))) for i in range(rank)]
    for dim, length in enumerate(shape):
        if random.random() < 0.5:
            unit = 1 << max(1, length.bit_length() - 2)
            shape[dim] = length // unit * unit
    return shape


def _strides(shape: Sequence[int], order: Sequence[int]) -> list[int]:
    """Of a dense tensor whose dims lie in memory in this order."""
    return [math.prod(shape[d] for d in order[order.index(dim) + 1 :]) for dim in range(len(shape))]


def _lay_out(random: Random, case: Case) -> Case:
    shape, order = list(case.shape), list(range(len(case.shape)))
    match random.choice(("dense", "dense", "slice", "transpose", "unaligned")):
        case "slice":
            dim = random.choice(order[1:] or order)
            shape[dim] += _log_uniform(random, 1, shape[dim])
            step = 2 if random.random() < 0.2 else 1
            return replace(case, input_strides=[step * each for each in _strides(shape, order)])
        case "transpose" if len(shape) > 1:
            a, b = random.sample(order, 2)
            order[a], order[b] = b, a
            return replace(case, input_strides=_strides(shape, order))
        case "unaligned":
            return replace(case, misalign=random.randint(1, 3))
    return case


def _reduction(random: Random, case: Case) -> Case:
    rank = len(case.shape)
    counts = (0, 1, 1, 1, 1) if case.function == "argmax" or rank < 3 else (0, 1, 1, 1, 1, 2, 2)
    return replace(case, dims=sorted(random.sample(range(rank), random.choice(counts))))


def _scan(random: Random, case: Case) -> Case:
    dim = random.randrange(len(case.shape))
    shape = list(case.shape)
    if shape[dim] > LONGEST_SCAN:
        shape[dim] = random.randint(LONGEST_SCAN // 2, LONGEST_SCAN)
    return replace(case, shape=shape, dims=[dim])


def _segments(random: Random, case: Case, elements: int) -> Case:
    is_gather = case.forward == "gather_segment_sum"
    shape = _shape(random, elements, 2 if is_gather else random.choice((1, 2, 2, 2, 2, 3)))
    segments = _log_uniform(random, max(2, shape[0] // MOST_ROWS_PER_SEGMENT), shape[0])
    ids = random.choice(("uniform", "uniform", "sorted"))
    atomic = case.function == "unsorted_segment_sum" and random.random() < 0.4
    return replace(case, shape=shape, segments=segments, ids=ids, nondeterministic=atomic)


def _diagonal(random: Random, case: Case, elements: int) -> Case:
    """`elements` are those of the matrices."""
    side = _log_uniform(random, 2, math.sqrt(elements))
    batch = max(2, elements // side**2)
    shape = {
        "diag": _shape(random, elements, 2),
        "diagonal": [side, side + random.randrange(side), batch],
        "diag_embed": [batch, side],
    }[case.function]
    reach = min(2, *(length - 1 for length in shape[:2]))
    return replace(case, shape=shape, offset=random.choice((0, random.randint(-reach, reach))))


def draw_case(random: Random, function: str, log2_elements: tuple[int, int]) -> Case:
    elements = round(2 ** random.uniform(*log2_elements))
    shape = _shape(random, elements, random.choice((1, 2, 2, 2, 3, 3, 3, 4)))
    case = Case(function, random.choice(("f32", "f32", "f16", "bf16")), shape)
    match FAMILY_OF[function]:
        case "reduce":
            case = _reduction(random, case)
        case "scan":
            case = _scan(random, case)
        case "segment":
            case = _segments(random, case, elements)
            if function not in ("unsorted_segment_sum", "segment_softmax"):
                return case  # whose inputs have another shape, and are drawn dense
        case "loss":
            shape = _shape(random, elements, random.choice((2, 2, 3)))
            reduction = random.choice(("mean", "none"))
            case = replace(case, shape=shape, reduction=reduction, weighted=random.random() < 0.25)
        case "diagonal":
            case = _diagonal(random, case, elements)
    return _lay_out(random, case)


def draw_cases(seed: int, count: int) -> list[Case]:
    random = Random(seed)
    return [draw_case(random, random.choice(list(FAMILY_OF)), LOG2_ELEMENTS) for _ in range(count)]


def title(case: Case) -> str:
    """Its profiler command."""

    def joined(values: Sequence[int], by: str = ",") -> str:
        return by.join(map(str, values))

    flags = {
        "shape": joined(case.shape, "x"),
        "dim": joined(case.dims),
        "dtype": case.dtype,
        "strides": joined(case.input_strides),
        "misalign": case.misalign,
        "segments": case.segments,
        "ids": case.ids != "uniform" and case.ids,
        "reduction": FAMILY_OF[case.function] == "loss" and case.reduction,
        "weight": case.weighted and "classes",
        "offset": case.offset,
    }
    command = "vector_norm --ord=2" if case.function == "norm2" else case.forward
    given = "".join(f" --{flag} {value}" for flag, value in flags.items() if value)
    switches = {"allow-nondeterministic": case.nondeterministic, "backward": case.is_gradient}
    return command + given + "".join(f" --{flag}" for flag, is_on in switches.items() if is_on)
