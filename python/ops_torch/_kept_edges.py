"""`GCNConv` and `GATConv` prepare the edges of a graph in each call. This does it once."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ._internals import is_watched, raw_stream
from ._library import DEVICE_TYPE, ON_GPU

Theirs = Callable[..., Any]

# For the memory of some edges: how they were last prepared, a copy of them, and the results.
_last: weakref.WeakKeyDictionary[UntypedStorage, tuple[Any, Tensor, Any]] = (
    weakref.WeakKeyDictionary()
)


def _kept(edges: Any, how: Any, prepare: Callable[[], Any]) -> Any:
    """The edges are compared with their copy, since a version misses writes from outside torch.
    That waits for the device, as PyG's own mask does. Another stream would not wait for the copy.
    """
    if (
        torch.compiler.is_compiling()
        or type(edges) is not Tensor
        or edges.layout is not torch.strided
        or edges.device.type != DEVICE_TYPE
        or is_watched()
    ):
        return prepare()
    memory = edges.untyped_storage()
    dtypes = edges.dtype, torch.get_default_dtype(), torch.is_autocast_enabled(DEVICE_TYPE)
    key = how, dtypes, raw_stream(edges.get_device()) if ON_GPU else 0
    known = _last.get(memory)
    if known is None or known[0] != key or not torch.equal(known[1], edges):
        _last[memory] = known = key, edges.clone(), prepare()
    return tuple([None if each is None else each.clone() for each in known[2]])


def gcn_norm(
    theirs: Theirs,
    edge_index: Any,
    edge_weight: Tensor | None = None,
    num_nodes: int | None = None,
    improved: bool = False,
    add_self_loops: bool = True,
    flow: str = "source_to_target",
    dtype: torch.dtype | None = None,
) -> Any:
    """Without self-loops it would return the caller's own edges, and never wait."""
    options = num_nodes, improved, add_self_loops, flow, dtype
    if edge_weight is not None or not add_self_loops:
        return theirs(edge_index, edge_weight, *options)
    return _kept(edge_index, options, lambda: theirs(edge_index, None, *options))


def remove_self_loops(theirs: Theirs, edge_index: Tensor, edge_attr: Tensor | None = None) -> Any:
    """`GATConv` goes on to `add_self_loops`, which takes both steps if there are no attributes."""
    return (edge_index, None) if edge_attr is None else theirs(edge_index, edge_attr)


def add_self_loops(
    remove: Theirs,
    theirs: Theirs,
    edge_index: Tensor,
    edge_attr: Tensor | None = None,
    fill_value: Any = None,
    num_nodes: Any = None,
) -> Any:
    if edge_attr is not None:
        return theirs(edge_index, edge_attr, fill_value, num_nodes)
    return _kept(edge_index, num_nodes, lambda: theirs(*remove(edge_index), None, num_nodes))
