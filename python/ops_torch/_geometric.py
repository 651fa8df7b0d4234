"""`accelerate_pyg()`: the aggregations, softmaxes and gathers of PyTorch Geometric, on ops.

Each replacement takes PyG's function and then that one's arguments. It leaves to PyG what ops
cannot take, and bad arguments, for which PyG has its own errors.
"""

import sys
from collections.abc import Callable, Mapping
from functools import cache, partial, wraps
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ._abi import DTYPES, MAX_RANK
from ._arguments import autocast_dtype, cast, flag
from ._autograd import may_be_differentiated
from ._gather_reduce import GATHER_REDUCTIONS
from ._graph import GATHER_SUM
from ._internals import TRACING_TENSOR_TYPES, tracing_state
from ._kept_edges import add_self_loops, gcn_norm, remove_self_loops
from ._library import DEVICE_TYPE, ON_GPU, PLAIN_TENSOR_TYPES
from ._scatter import by_index, by_offsets, gather_by_index, planned
from ._segment_arguments import gathered

Theirs = Callable[..., Tensor]

_TENSOR_TYPES = *PLAIN_TENSOR_TYPES, *TRACING_TENSOR_TYPES
_ON_DEVICE = f"is_{DEVICE_TYPE}"
# PyG's name of a reduction, and ours with the result of an empty segment.
_REDUCTIONS = {
    **dict.fromkeys(("sum", "add"), ("sum", None)),
    **dict.fromkeys(("max", "amax"), ("max", 0.0)),
    **dict.fromkeys(("min", "amin"), ("min", 0.0)),
    "mean": ("mean", None),
    "mul": ("prod", None),
}


def _takes(x: Any, dim: int = 0) -> bool:
    return (
        type(x) in _TENSOR_TYPES
        and getattr(x, _ON_DEVICE)
        and x.dtype in DTYPES
        and x.layout is torch.strided
        and -x.ndim <= dim < x.ndim < MAX_RANK
        and not tracing_state()  # an export to ONNX needs torch's operators
    )


def _plain(index: Any, rank: int = 1) -> Tensor | None:
    """The tensor itself or that in PyG's `Index` or `EdgeIndex`. None if ops cannot take it."""
    if type(index) is not Tensor and hasattr(index, "as_tensor"):
        index = index.as_tensor()
    is_index = _takes(index) and index.ndim == rank and index.dtype in (torch.int64, torch.int32)
    return index if is_index else None


def _ids_for(src: Tensor, index: Any, dim: int) -> Tensor | None:
    ids = _plain(index) if _takes(src, dim) else None
    return ids if ids is not None and ids.shape[0] == src.shape[dim] else None


def _reduces(src: Tensor, reduce: str) -> bool:
    """PyG's mean of integers is a float."""
    return reduce in _REDUCTIONS and (reduce != "mean" or src.is_floating_point())


def _scatter(
    theirs: Theirs,
    src: Tensor,
    index: Tensor,
    dim: int = 0,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    ids = _ids_for(src, index, dim)
    if ids is None or not _reduces(src, reduce):
        return theirs(src, index, dim, dim_size, reduce)
    return by_index(src, ids, dim, None, dim_size).reduce(*_REDUCTIONS[reduce])


def _segment(theirs: Theirs, src: Tensor, ptr: Tensor, reduce: str = "sum") -> Tensor:
    offsets = _plain(ptr, ptr.ndim)
    if offsets is None or not _takes(src, ptr.ndim - 1) or not _reduces(src, reduce):
        return theirs(src, ptr, reduce)
    return by_offsets(src, offsets, None).reduce(*_REDUCTIONS[reduce])


def _softmax(
    theirs: Theirs,
    src: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Tensor:
    if _takes(src, dim) and src.is_floating_point():
        scores = cast(src, autocast_dtype(src.dtype)) if ON_GPU else src  # as `exp` does in PyG's
        if (offsets := _plain(ptr)) is not None:
            return by_offsets(scores, offsets[(None,) * (dim % src.ndim)], None).softmax()
        if (ids := _ids_for(src, index, dim)) is not None:
            return by_index(scores, ids, dim, None, num_nodes).softmax()
    return theirs(src, index, ptr, num_nodes, dim)


def _degree(
    theirs: Theirs, index: Tensor, num_nodes: int | None = None, dtype: torch.dtype | None = None
) -> Tensor:
    ids = _plain(index)
    if ids is None:
        return theirs(index, num_nodes, dtype)
    dtype = dtype or torch.get_default_dtype()
    ones = ids.new_ones(ids.shape, dtype=dtype if dtype in DTYPES else torch.int64)
    return cast(by_index(ones, ids, 0, None, num_nodes).reduce("sum"), dtype)


def _variance(
    theirs: Theirs,
    aggregation: Any,
    x: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    dim_size: int | None = None,
    dim: int = -2,
) -> Tensor:
    """In one call, where PyG takes the means of x and of its square."""
    ids = _ids_for(x, index, dim)
    if ids is None or aggregation.semi_grad or not x.is_floating_point():
        return theirs(aggregation, x, index, ptr, dim_size, dim)
    return by_index(x, ids, dim, None, dim_size).variance()


def _index_select(theirs: Theirs, layer: Any, src: Tensor, index: Tensor) -> Tensor:
    """It is the gradient that gains: torch's is a sum by atomics."""
    dim = layer.node_dim
    ids = _plain(index) if _takes(src, dim) and may_be_differentiated(src) else None
    return theirs(layer, src, index) if ids is None else gather_by_index(src, ids, dim % src.ndim)


def _is_unaltered(layer: Any) -> bool:
    """Whether nothing looks at its messages or changes them, so that they need not be stored."""
    hooks = (
        layer._propagate_forward_pre_hooks,
        layer._propagate_forward_hooks,
        layer._message_forward_pre_hooks,
        layer._message_forward_hooks,
        layer._aggregate_forward_pre_hooks,
        layer._aggregate_forward_hooks,
        layer.aggr_module._forward_pre_hooks,
        layer.aggr_module._forward_hooks,
        layer.aggr_module._backward_pre_hooks,
        layer.aggr_module._backward_hooks,
    )
    own = vars(layer)
    return (
        not any(hooks)
        and not layer.explain
        and not ("message" in own or "aggregate" in own or "update" in own)
    )


def _fused(
    layer_type: Any, reductions: Mapping[type, str], weight_name: str = "", weight_rank: int = 0
) -> Theirs:
    """The `propagate` of a layer whose message is its source's features, times any weight.

    `reductions` names ours for each class of aggregation.
    """

    def takes(layer: Any, edges: Tensor, x: Any, weight: Any) -> bool:
        dim = layer.node_dim
        return (
            type(layer) is layer_type
            and type(layer.aggr_module) in reductions
            and layer.flow == "source_to_target"
            and _is_unaltered(layer)
            and edges.shape[0] == 2
            and _takes(x, dim)
            and x.is_floating_point()
            and (
                weight is None
                or (_takes(weight) and weight.ndim == weight_rank == x.ndim - dim % x.ndim - 1)
            )
        )

    def propagate(
        theirs: Theirs, layer: Any, edge_index: Any, *others: Any, **given: Any
    ) -> Tensor:
        features: Any = given.get("x")
        weight, edges = given.get(weight_name), _plain(edge_index, 2)
        x, x_of_targets = features if isinstance(features, (tuple, list)) else (features, features)
        is_sized_by_x = not others and given.get("size") is None and x_of_targets is not None
        if edges is None or not is_sized_by_x or not takes(layer, edges, x, weight):
            return theirs(layer, edge_index, *others, **given)
        reduce, dim = reductions[type(layer.aggr_module)], layer.node_dim
        return _aggregate(reduce, x, weight, edges, x_of_targets.shape[dim], dim)

    return propagate


def _aggregate(
    reduce: str, x: Tensor, weight: Tensor | None, edges: Tensor, nodes: int, dim: int
) -> Tensor:
    """`gather_segment_reduce`, with a plan that needs no check."""
    sources, targets = edges.unbind()
    x, weight, group, layout = gathered(x, sources, targets, nodes, weight, None, dim, None, False)
    if reduce == "sum":
        sums = GATHER_SUM(x, weight, sources, *group.arguments(), None, False, False, False)
        return layout.segments_back(sums)
    arguments = x, weight, sources, *planned(group, x, weight), None
    return layout.segments_back(GATHER_REDUCTIONS[reduce](*arguments, 0.0, False, False))


def _in_place_of(theirs: Theirs, ours: Theirs) -> Theirs:
    def call(*arguments: Any, **keywords: Any) -> Tensor:
        return ours(theirs, *arguments, **keywords)

    # `torch.compile` counts recompilations by code object, so the functions must not share one.
    call.__code__ = call.__code__.replace(co_name=theirs.__name__)
    return wraps(theirs)(call)


@cache
def _replacements() -> tuple[list[tuple[Theirs, Theirs]], list[tuple[Any, str, Theirs, Theirs]]]:
    """PyG's and ours, of the functions that change everywhere and of single attributes."""
    try:
        from torch_geometric import nn, utils
    except ImportError as error:
        raise ImportError(f"accelerate_pyg needs torch_geometric: {error}") from error

    functions: list[tuple[Theirs, Theirs]] = [
        (utils.scatter, _scatter),
        (utils.segment, _segment),
        (utils.softmax, _softmax),
        (utils.degree, _degree),
    ]
    gcn, gat = (sys.modules[layer.__module__] for layer in (nn.GCNConv, nn.GATConv))
    members: list[tuple[Any, str, Theirs]] = [
        (nn.MessagePassing, "_index_select", _index_select),
        (nn.VarAggregation, "forward", _variance),
        (gcn, "gcn_norm", gcn_norm),
        (gat, "add_self_loops", partial(add_self_loops, utils.remove_self_loops)),
        (gat, "remove_self_loops", remove_self_loops),
    ]
    reductions = {
        getattr(nn, f"{name.title()}Aggregation"): name for name in ("sum", *GATHER_REDUCTIONS)
    }
    weights: dict[type, Any] = {
        nn.GCNConv: ("edge_weight", 1),
        nn.GATConv: ("alpha", 2),
        nn.SAGEConv: (),
    }
    for layer, weight in weights.items():
        with torch.device("meta"):  # which draws no random number
            layer(1, 1)  # PyG writes the `propagate` of a class with its first instance
        members.append((layer, "propagate", _fused(layer, reductions, *weight)))
    return (
        [(theirs, _in_place_of(theirs, ours)) for theirs, ours in functions],
        [
            (owner, name, getattr(owner, name), _in_place_of(getattr(owner, name), ours))
            for owner, name, ours in members
        ],
    )


def _rebind(pairs: list[tuple[Theirs, Theirs]]) -> None:
    """Puts the second of each pair wherever a module has imported the first."""
    new = {id(old): function for old, function in pairs}
    for module in [*sys.modules.values()]:
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")  # `vars` would load a lazy module
            names.update({name: new[id(x)] for name, x in [*names.items()] if id(x) in new})


def accelerate_pyg(on: bool = True) -> None:
    """Makes the layers of PyTorch Geometric aggregate on ops, or with False as they did before.

    It holds for every thread, and for layers and imports both earlier and later.
    """
    flag(on, "on")
    functions, members = _replacements()
    _rebind(functions if on else [(ours, theirs) for theirs, ours in functions])
    for owner, name, theirs, ours in members:
        setattr(owner, name, ours if on else theirs)
