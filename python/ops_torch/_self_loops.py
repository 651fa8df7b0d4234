"""PyG's layers add or remove the self-loops of a graph in each call. This does it once."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ._internals import is_watched, raw_stream
from ._library import DEVICE_TYPE, ON_GPU

Theirs = Callable[..., Any]

# For the memory of some edges: how they were last changed, a copy of them, and the result.
_last: weakref.WeakKeyDictionary[UntypedStorage, tuple[Any, Tensor, Tensor]] = (
    weakref.WeakKeyDictionary()
)


def _remembered(edges: Tensor, name: Any, make: Callable[[], Tensor]) -> Tensor:
    """The edges are compared with their copy, since a version misses writes from outside torch.
    That waits for the device, as PyG's own mask does. Another stream would not wait for the copy.
    """
    if (
        torch.compiler.is_compiling()
        or type(edges) is not Tensor
        or is_watched()
        or edges.device.type != DEVICE_TYPE
    ):
        return make()
    memory = edges.untyped_storage()
    key = name, edges.dtype, raw_stream(edges.get_device()) if ON_GPU else 0
    known = _last.get(memory)
    if known is None or known[0] != key or not torch.equal(known[1], edges):
        _last[memory] = known = key, edges.clone(), make()
    return known[2].clone()


def add_remaining_self_loops(
    theirs: Theirs,
    edge_index: Tensor,
    edge_attr: Tensor | None = None,
    fill_value: Any = None,
    num_nodes: Any = None,
) -> Any:
    if edge_attr is not None or type(num_nodes) is not int:
        return theirs(edge_index, edge_attr, fill_value, num_nodes)
    name = theirs, num_nodes
    return _remembered(edge_index, name, lambda: theirs(edge_index, None, None, num_nodes)[0]), None


def remove_self_loops(theirs: Theirs, edge_index: Tensor, edge_attr: Tensor | None = None) -> Any:
    if edge_attr is not None:
        return theirs(edge_index, edge_attr)
    return _remembered(edge_index, theirs, lambda: theirs(edge_index)[0]), None
