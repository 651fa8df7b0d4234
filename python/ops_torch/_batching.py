"""The rules for `vmap`. Each turns a batch of calls into one call, by the operation's schema.

A rule takes the operator, the size of the batch, and by name the arguments and their batch dims. It
returns the outputs and the batch dim of each.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ._autograd import as_tuple, batch_at
from ._internals import tree_map

if TYPE_CHECKING:
    from ._operator import Operator

Named = Mapping[str, Any]
Batched = tuple[Any, Any]


def batches_first(size: int, given: Named, dims: Named) -> dict[str, Any]:
    return {
        name: batch_at(0, each, dims[name], size) if isinstance(each, Tensor) else each
        for name, each in given.items()
    }


def _returned(outputs: list[Tensor], dims: list[int | None]) -> Batched:
    return (outputs[0], dims[0]) if len(outputs) == 1 else (tuple(outputs), tuple(dims))


def in_a_loop(operator: "Operator[Any]", size: int, given: Named, dims: Named) -> Batched:
    """torch's own loop cannot find the shapes of an empty batch."""
    batches = batches_first(size, given, dims)

    def entry(i: int) -> list[Any]:
        return [
            each if not isinstance(dims[name], int) else batches[name][i]
            for name, each in given.items()
        ]

    if size > 0:
        results = [operator(*entry(i)) for i in range(size)]
        return tree_map(lambda *each: torch.stack(each), *results), 0
    sample = [x.new_empty(x.shape[1:]) if isinstance(x, Tensor) else x for x in batches.values()]
    return tree_map(lambda each: each.new_empty((0, *each.shape)), operator.fake(*sample)), 0


def as_more_lines(operator: "Operator[Any]", size: int, given: Named, dims: Named) -> Batched:
    """The batch becomes the first dim of every tensor but those that all lines share. A scalar
    becomes a line of one step. Entries with offsets of their own run one by one."""
    if dims.get("offsets") is not None:
        return in_a_loop(operator, size, given, dims)
    moved = batches_first(size, given, dims)
    moved |= {name: given[name] for name in _shared(operator, given)}
    is_scalar = moved[operator.names[0]].ndim == 1 and "shape" not in given
    if "shape" in given:
        moved["shape"] = (size, *given["shape"])
    if is_scalar and "keepdim" in given:
        moved["keepdim"] = False
    for name, parameter in operator.parameters.items():
        if name not in given:
            continue
        if parameter.kind in ("dim", "optional_dim"):
            moved[name] += 1
        elif parameter.kind == "dims":
            moved[name] = tuple(dim + 1 for dim in given[name] or (0,))
        elif is_scalar and parameter.shape == "full":
            moved[name] = moved[name].unsqueeze(1)
    results = as_tuple(operator(*moved.values()))
    outputs = [
        each.squeeze(1) if is_scalar and parameter.shape == "full" else each
        for each, parameter in zip(results, operator.outputs, strict=True)
    ]
    unwanted = operator.unwanted(tuple(given.values()))
    is_shared = [i in unwanted or each.shape in _SHARED for i, each in enumerate(operator.outputs)]
    return _returned(outputs, [None if each else 0 for each in is_shared])


def _shared(operator: "Operator[Any]", given: Named) -> list[str]:
    return [
        name
        for name, each in operator.parameters.items()
        if each.shape in _SHARED and name in given
    ]


def by_rows(composed: Callable[..., Any]) -> Callable[..., Batched]:
    """More lines, unless each entry has weights or sums of its own. It then runs `composed`, which
    gives the operator's outputs from its arguments, all with a first dim for the batch."""

    def rule(operator: "Operator[Any]", size: int, given: Named, dims: Named) -> Batched:
        unwanted = operator.unwanted(tuple(given.values()))
        shapes = [each.shape for i, each in enumerate(operator.outputs) if i not in unwanted]
        has_sums = "along" in shapes or given.get("reduction", "none") != "none"
        if not has_sums and all(dims[name] is None for name in _shared(operator, given)):
            return as_more_lines(operator, size, given, dims)
        moved = batches_first(size, given, dims) | {"dim": given["dim"] + 1}
        outputs = list(as_tuple(composed(*moved.values())))
        return _returned(outputs, [None if i in unwanted else 0 for i in range(len(outputs))])

    return rule


def by_ids(operator: "Operator[Any]", size: int, given: Named, dims: Named) -> Batched:
    """With one set of ids the batch becomes more columns, and else more segments."""
    if any(isinstance(dims.get(name), int) for name in ("ids", "sources", "plan", "source_plan")):
        return _as_more_segments(operator, size, given, dims)

    def position(shape: str) -> int:
        return given["ids"].ndim if shape == "full" else 1

    moved = {**given, **({"rank": given["rank"] + 1} if "rank" in given else {})}
    for name, parameter in operator.parameters.items():
        if isinstance(given.get(name), Tensor) and parameter.content in ("values", "factors"):
            moved[name] = batch_at(position(parameter.shape), given[name], dims[name], size)
    outputs = list(as_tuple(operator(*moved.values())))
    unwanted = operator.unwanted(tuple(given.values()))
    shapes = enumerate(each.shape for each in operator.outputs)
    return _returned(outputs, [None if i in unwanted else position(shape) for i, shape in shapes])


def renumbered(ids: Tensor, lengths: Sequence[int], dim: int) -> Tensor:
    """Ids that index `dim` of a tensor of these lengths, as row-major places in it. In every other
    dim an id keeps its own position. One that is too large still is."""
    ids, total = ids.long(), math.prod(lengths)
    places = ids * math.prod(lengths[dim + 1 :])
    for d, length in enumerate(lengths):
        if d != dim:
            steps = torch.arange(length, device=ids.device) * math.prod(lengths[d + 1 :])
            places = places + steps.view(length, *[1] * (ids.ndim - d - 1))
    return torch.where(ids < 0, -1, torch.where(ids < lengths[dim], places, ids.clamp(min=total)))


def _with_ids(moved: Named) -> dict[str, Any]:
    """The arguments of a batch, with ids in place of its offsets."""
    from ._segment_operators import ids_of_offsets  # whose operators take their rules from here

    by_row = next((moved[name] for name in ("sources", "data", "y") if name in moved), None)
    rows = moved["rows"] if by_row is None else by_row.shape[1]
    known = {"sorted": True} if "sorted" in moved else {}
    return {**moved, **known, "ids": ids_of_offsets(moved["ids"], rows), "offsets": False}


def _as_more_segments(operator: "Operator[Any]", size: int, given: Named, dims: Named) -> Batched:
    """Each entry's ids count on from the segments of the entry before, and likewise its sources."""
    plans = {name: None for name in ("plan", "source_plan") if name in given}
    moved = batches_first(size, {**given, **plans}, dims)
    if given.get("offsets"):
        moved = _with_ids(moved)
    shapes = {name: each.shape for name, each in operator.parameters.items() if name in given}
    counts = {shape: moved[name].shape[1] for name, shape in shapes.items() if shape in _BY_ROW}
    if "segments" in given:
        counts["segments"], moved["segments"] = given["segments"], size * given["segments"]

    for name, rows in (("ids", "segments"), ("sources", "sources")):
        if name in given:
            moved[name] = renumbered(moved[name], (size, counts[rows]), 1)

    lead = moved["ids"].shape[:2]  # of the tensors that have a row for each id
    for name, shape in shapes.items():
        if isinstance(moved[name], Tensor):
            moved[name] = moved[name].flatten(0, 1 if shape in _BY_ROW else len(lead) - 1)
    outputs = list(as_tuple(operator(*moved.values())))
    unwanted = operator.unwanted(tuple(given.values()))
    for i, each in enumerate(operator.outputs):
        if i not in unwanted:
            lengths = (size, counts[each.shape]) if each.shape in _BY_ROW else lead
            outputs[i] = outputs[i].unflatten(0, lengths)
    return _returned(outputs, [None if i in unwanted else 0 for i in range(len(outputs))])


_SHARED = ("along", "scalar", "offsets")
_BY_ROW = ("segments", "sources")
