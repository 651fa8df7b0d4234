"""`accelerate()`: torch's own functions and tensor methods, on ops."""

from collections.abc import Callable, Sequence
from functools import cache, partial, wraps
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils import checkpoint

from . import _cross_entropy, _diagonal, _layer_norm, _loss, _norm, _reduce, _scan, _softmax
from ._abi import DTYPES, MAX_RANK
from ._arguments import HALVES, check_optional, check_tensor
from ._internals import (
    TRACING_TENSOR_TYPES,
    CheckpointFrame,
    compiled_checkpoint,
    compiled_only_inlined,
    function_modes,
    run_while_compiling,
    with_side_effects,
)
from ._library import DEVICE_TYPE, ON_GPU, PLAIN_TENSOR_TYPES
from ._public import bypassed_modes

_TENSOR_TYPES = *PLAIN_TENSOR_TYPES, *TRACING_TENSOR_TYPES
_DTYPES = *DTYPES, torch.bool


def _norm_of(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Any = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`torch.norm`, which is a vector norm but for "nuc"."""
    if p == "nuc":
        raise NotImplementedError
    order: Any = 2 if p is None or p == "fro" else p
    return _norm.vector_norm(input, order, dim, keepdim, dtype=dtype, out=out)


def _linalg_norm(
    input: Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, **others: Any
) -> Tensor:
    """With an `ord` and two dims it is a matrix norm."""
    dims = input.ndim if dim is None else len(dim) if isinstance(dim, Sequence) else 1
    if ord is not None and dims != 1:
        raise NotImplementedError
    return _norm.vector_norm(input, 2 if ord is None else ord, dim, keepdim, **others)


def _soft_margin(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """torch counts the classes in `input` alone, even if another tensor broadcasts it."""
    check_tensor(target, "target")
    check_optional(weight, "weight")
    shape = torch.broadcast_shapes(*(x.shape for x in (input, target, weight) if x is not None))
    keeps_classes = len(shape) == input.ndim and shape[-1:] == input.shape[-1:]
    if size_average is not None or reduce is not None or not keeps_classes:
        raise NotImplementedError
    return _loss.multilabel_soft_margin_loss(input, target, weight, reduction)


def _norm_with_eps(norm: Callable[..., Tensor], position: int) -> Callable[..., Tensor]:
    """torch also takes a negative eps."""

    def call(*arguments: Any, **keywords: Any) -> Tensor:
        eps = arguments[position] if len(arguments) > position else keywords.get("eps")
        if eps is not None and not 0 <= eps <= 1e30:
            raise NotImplementedError
        return norm(*arguments, **keywords)

    return call


def _functional(softmax: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Without a dim torch guesses one, and warns."""

    def call(input: Tensor, dim: Any = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
        return softmax(input, dim, dtype)

    return call


def _cross_entropy_of(input: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
    """torch has results of its own for no classes, and takes a negative smoothing as 0."""
    smoothing = arguments[6] if len(arguments) > 6 else keywords.get("label_smoothing", 0)
    if guard_or_false(input.numel() == 0) or smoothing < 0:
        raise NotImplementedError
    return _cross_entropy.cross_entropy(input, *arguments, **keywords)


def _with_indices(function: Callable[..., Any]) -> Callable[..., Any]:
    """Returns torch's named tuple in place of ours."""
    named = getattr(torch.return_types, function.__name__)

    def call(*arguments: Any, **keywords: Any) -> Any:
        results = function(*arguments, **keywords)
        return results if isinstance(results, Tensor) else named(tuple(results))

    return call


def _routes() -> dict[Any, Callable[..., Any]]:
    """`diagonal` stays torch's, whose result is a view."""
    same = {
        name: getattr(each, name) for each in (_reduce, _scan, _softmax) for name in each.__all__
    }
    same |= {name: getattr(_diagonal, name) for name in ("diag", "diag_embed", "diagflat")}
    same |= {name: _with_indices(same[name]) for name in ("max", "min", "cummax", "cummin")}
    return {
        **{getattr(torch, name): ours for name, ours in same.items()},
        **{getattr(Tensor, name): ours for name, ours in same.items() if hasattr(Tensor, name)},
        torch.special.logsumexp: _reduce.logsumexp,
        torch.diagonal_copy: _diagonal.diagonal,
        torch.norm: _norm_of,
        Tensor.norm: _norm_of,
        torch.linalg.norm: _linalg_norm,
        torch.linalg.vector_norm: _norm.vector_norm,
        torch.special.softmax: _softmax.softmax,
        torch.special.log_softmax: _softmax.log_softmax,
        functional.softmax: _functional(_softmax.softmax),
        functional.log_softmax: _functional(_softmax.log_softmax),
        functional.cross_entropy: _cross_entropy_of,
        **dict.fromkeys(
            (torch.layer_norm, functional.layer_norm), _norm_with_eps(_layer_norm.layer_norm, 4)
        ),
        **dict.fromkeys(
            (torch.rms_norm, functional.rms_norm), _norm_with_eps(_layer_norm.rms_norm, 3)
        ),
        functional.multilabel_soft_margin_loss: _soft_margin,
        functional.binary_cross_entropy_with_logits: _loss.binary_cross_entropy_with_logits,
    }


# By name, since the compiler gives a tensor's method a new hash and id at each use.
_ROUTES: dict[str, list[tuple[Any, Callable[..., Any]]]] = {}
for _theirs, _ours in _routes().items():
    _ROUTES.setdefault(_theirs.__name__, []).append((_theirs, _ours))


def _route(function: Callable[..., Any]) -> Callable[..., Any] | None:
    # Without `str`, a strict export by torch 2.11 cannot hash the name of an operator such as +.
    for theirs, ours in _ROUTES.get(str(getattr(function, "__name__", "")), ()):
        if function is theirs:
            return ours
    return None


def _takes(x: object) -> bool:
    if not isinstance(x, Tensor):
        return not isinstance(x, torch.dtype) or x in _DTYPES
    if type(x) not in _TENSOR_TYPES:  # torch lists no subclass that has only `__torch_dispatch__`
        return False
    # On the CPU, torch's autocast widens other functions than on a GPU.
    widens_otherwise = not ON_GPU and x.dtype in HALVES and torch.is_autocast_enabled("cpu")
    return (
        x.device.type == DEVICE_TYPE
        and x.dtype in _DTYPES
        and x.layout is torch.strided
        and not x.is_nested
        and x.ndim < MAX_RANK  # `diag_embed` adds a dim
        and not widens_otherwise
    )


def _takes_all(types: Sequence[type], values: Sequence[object]) -> bool:
    """A subclass of tensors keeps its own way of running a function."""
    return all(each is Tensor for each in types) and all(_takes(each) for each in values)


class _Accelerated(TorchFunctionMode):
    # The compiler does not guard on which method of a tensor it is given, so a graph of this
    # function alone would run `sum` for a later `mean`.
    @compiled_only_inlined
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Sequence[type],
        arguments: Sequence[Any] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        keywords = keywords or {}
        ours = _route(function)
        if ours is not None and _takes_all(types, (*arguments, *keywords.values())):
            try:
                return ours(*arguments, **keywords)
            except (TypeError, NotImplementedError):  # an overload or a dtype that ops lacks
                pass
        elif function is compiled_checkpoint:
            return _compiled_checkpoint(*arguments, **keywords)
        return function(*arguments, **keywords)


bypassed_modes.add(_Accelerated)


@compiled_only_inlined
def _accelerated(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    with _Accelerated():
        return function(*arguments, **keywords)


def _compiled_checkpoint(body: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """The compiler would trace the body with no mode, and takes entering one for a side effect."""

    def call(*given: Any, **named: Any) -> Any:
        return with_side_effects(_accelerated, body, *given, **named)

    return checkpoint.checkpoint(call, *arguments, **keywords)


def _as_now(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, accelerated if this thread is."""
    is_on = any(type(mode) is _Accelerated for mode in function_modes())
    return partial(_accelerated, function) if is_on else function


@cache
def _wrap_checkpoints() -> None:
    """A checkpoint recomputes during the backward pass, where no function mode is active. It must
    run the same functions as before, so each of its two kinds is made to remember the mode."""
    reentrant: Any = checkpoint.CheckpointFunction
    frame: Any = CheckpointFrame
    forward, initialise = reentrant.forward, frame.__init__

    @wraps(forward)
    def forward_and_remember(ctx: Any, *arguments: Any) -> Any:
        outputs = forward(ctx, *arguments)
        ctx.run_function = _as_now(ctx.run_function)
        return outputs

    @wraps(initialise)
    def initialise_and_remember(self: Any, *arguments: Any, **keywords: Any) -> None:
        initialise(self, *arguments, **keywords)
        self.recompute_fn = _as_now(self.recompute_fn)

    reentrant.forward, frame.__init__ = staticmethod(forward_and_remember), initialise_and_remember


@run_while_compiling
def _follow_checkpoints() -> None:
    """Compiled code needs it too: a checkpoint that breaks the graph runs eagerly."""
    _wrap_checkpoints()


def accelerate() -> TorchFunctionMode:
    """A context in which this thread's calls of torch run on ops, gradients included.

    A call that ops cannot take, or would answer with another dtype, shape or aliasing, stays
    torch's.
    """
    _follow_checkpoints()
    return _Accelerated()
