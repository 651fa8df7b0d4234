"""What libops says of each operation, and the outputs that follow from it."""

import inspect
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor

from . import _native

Arguments = tuple[Any, ...]
Lengths = Sequence[int]


@dataclass(frozen=True)
class Parameter:
    """An entry of `ops_schema`."""

    name: str
    kind: str
    optional: bool
    written: bool = False
    content: str = ""
    shape: str = ""
    words: int = 0
    choices: Sequence[str] = ()


@cache
def parameters_of(operation: str) -> dict[str, Parameter]:
    listed = json.loads(_native.schema(operation))["parameters"]
    return {each["name"]: Parameter(**each) for each in listed}


def picker(positions: Sequence[int]) -> Callable[[Arguments], Arguments]:
    """Takes these entries of a tuple, as a tuple."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


def reduced(full: Lengths, dims: Sequence[int], keepdim: bool) -> Lengths:
    """The compiler may make a dim a symbol, which torch 2.10 would not find with `in`."""
    lengths: list[int | None] = [*full]
    for dim in dims:
        if 0 <= dim < len(full):  # libops refuses any other
            lengths[dim] = 1 if keepdim else None
    return [length for length in lengths if length is not None]


def lines(full: Lengths, dim: int, offsets: Tensor | None = None) -> tuple[int, ...]:
    """Without `dim`, or with the segments of the `offsets` there."""
    segments = () if offsets is None else (offsets.shape[0] - 1,)
    return (*full[:dim], *segments, *full[dim + 1 :])


def _total(full: Lengths, reduction: str, dim: int | None = None) -> Lengths:
    return lines(full, len(full) - 1 if dim is None else dim) if reduction == "none" else ()


def plan_length(ids: int, segments: int) -> int:
    """`ops_segment_plan_length`, written out because a fake tensor's sizes may be symbols."""
    return 2 * ids + segments + 4


def _checkpoints(full: Lengths, dim: int) -> Lengths:
    """`ops_scan_saved_length` along `dim`, written out for the same reason."""
    length: Any = torch.sym_max(full[dim] - 1, 0) // 128 * 2 if full else 0
    return (*full[:dim], length, *full[dim + 1 :])


def _diagonals(full: Lengths, offset: int, dim1: int, dim2: int) -> Lengths:
    rows, columns = full[dim1] + min(offset, 0), full[dim2] - max(offset, 0)
    length: Any = torch.sym_max(torch.sym_min(rows, columns), 0)
    return [*reduced(full, (dim1, dim2), False), length]


def _matrices(full: Lengths, offset: int, dim1: int, dim2: int) -> Lengths:
    *lengths, diagonal = full
    if abs(offset) >= 2**62:  # torch reports smaller overflows itself
        raise RuntimeError(f"offset {offset} overflows the size of the result")
    for dim in sorted((dim1, dim2)):
        lengths.insert(dim, diagonal + abs(offset))
    return lengths


# Each rule takes the full shape, and then the operator's arguments of the same names.
_SHAPES: dict[str, Callable[..., Lengths]] = {
    "full": lambda full: full,
    "reduced": reduced,
    "lines": lines,
    "along": lambda full, dim: (full[dim],),
    "total": _total,
    "terms": lambda full, reduction: full if reduction == "none" else (),
    "scalar": lambda _full: (),
    "segments": lambda full, ids, segments: (segments, *full[ids.ndim :]),
    "sources": lambda _full, x: x.shape,
    "prefix": lambda full, rank: full[:rank],
    "plan": lambda _full, ids, segments: (plan_length(ids.numel(), segments),),
    "checkpoints": _checkpoints,
    "diagonal": _diagonals,
    "diag_embed": _matrices,
    "diagflat": lambda full, offset: _matrices((math.prod(full),), offset, 0, 1),
}


def state_dtype(x: Tensor) -> torch.dtype:
    return torch.float64 if x.is_floating_point() else torch.int64


def _full_shape(first: Parameter, names: Sequence[str]) -> Callable[[Arguments], Lengths]:
    if first.shape == "full":
        return lambda given: given[0].shape
    if "shape" in names:
        return itemgetter(names.index("shape"))
    ids = names.index("sources" if "sources" in names else "ids")
    if "rows" not in names:
        return lambda given: (*given[ids].shape, *given[0].shape[1:])
    offsets, rows = names.index("offsets"), names.index("rows")
    return lambda given: (
        *((given[rows],) if given[offsets] else given[ids].shape),
        *given[0].shape[1:],
    )


def _dtype(output: Parameter, names: Sequence[str]) -> Callable[[Arguments], torch.dtype | None]:
    """None for that of the first argument, which is the quickest to allocate."""
    if output.content == "results" and "dtype" in names:
        wanted = names.index("dtype")
        return lambda given: None if given[wanted] is given[0].dtype else given[wanted]
    if output.content == "state":
        return lambda given: state_dtype(given[0])
    if output.content == "saved":
        return lambda given: torch.float64 if given[0].dtype is torch.float64 else torch.float32
    fixed = None if output.content in ("values", "results") else torch.int64
    return lambda _given: fixed


def allocator(
    output: Parameter, first: Parameter, names: Sequence[str]
) -> Callable[[Arguments], Tensor]:
    """Makes an output, from real or fake arguments that have these names."""
    if (first.shape, output.shape, output.content) == ("full", "full", "values"):
        return lambda given: torch.empty_like(given[0], memory_format=torch.contiguous_format)
    rule = _SHAPES[output.shape]
    _, *needed = inspect.signature(rule).parameters
    pick = picker([names.index(name) for name in needed if name in names])
    full_of, dtype_of = _full_shape(first, names), _dtype(output, names)
    words = output.words

    def allocate(given: Arguments) -> Tensor:
        like: Tensor = given[0]
        shape = rule(full_of(given), *pick(given))
        shape = (*shape, words) if words else shape
        dtype = dtype_of(given)
        if dtype is None:
            return like.new_empty(size=shape)
        return like.new_empty(size=shape, dtype=dtype)

    return allocate
