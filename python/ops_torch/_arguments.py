"""Checks and conversions that the operations share. Errors have the types that torch gives them."""

import operator
from numbers import Real

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

from ._library import DEVICE_TYPE

HALVES = (torch.float16, torch.bfloat16)

# The integers that have no kernels, and a type that holds each.
_HOLDERS = {torch.bool: torch.int8, torch.uint8: torch.int32, torch.int16: torch.int32}
_PYTHON_TYPES = {float: torch.float64, int: torch.int64, bool: torch.bool}


def check_tensor(value: object, name: str = "input") -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a Tensor, not {type(value).__name__}")


def integer(value: int, name: str) -> int:
    if type(value) is int:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    return operator.index(value)


def flag(value: bool, name: str) -> bool:
    if type(value) is not bool:
        raise TypeError(f"{name} must be a bool, not {type(value).__name__}")
    return value


def real(value: float, name: str) -> float:
    if not isinstance(value, (int, float, Real)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def given_dtype(dtype: torch.dtype) -> torch.dtype:
    if isinstance(dtype, type) and dtype in _PYTHON_TYPES:
        return _PYTHON_TYPES[dtype]
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"dtype must be a torch.dtype, not {type(dtype).__name__}")
    return dtype


def wrap_dim(dim: int, rank: int, name: str = "dim") -> int:
    """A scalar counts as a vector of one element."""
    if type(dim) is not int:
        dim = integer(dim, name)
    rank = rank or 1
    if not -rank <= dim < rank:
        raise IndexError(f"{name} {dim} is out of range: expected {-rank} to {rank - 1}")
    return dim % rank


def check_ids(ids: Tensor, name: str) -> None:
    check_tensor(ids, name)
    if ids.dtype is not torch.int64 and ids.dtype is not torch.int32:
        raise RuntimeError(f"{name} has dtype {ids.dtype}, expected int32 or int64")


def class_indices(target: Tensor, logits: Tensor, dim: int) -> Tensor:
    """Checks that there is one for each row."""
    check_tensor(target, "target")
    rows = logits.shape[:dim] + logits.shape[dim + 1 :]
    if target.shape != rows:
        shapes = f"{list(target.shape)}, but logits of {list(logits.shape)} have rows {list(rows)}"
        raise ValueError(f"target has shape {shapes}")
    target = target.int() if target.dtype is torch.uint8 else target
    check_ids(target, "target")
    return target


def loss_reduction(
    reduction: str, size_average: bool | None = None, reduce: bool | None = None
) -> str:
    """torch's two older flags override `reduction`."""
    if size_average is not None or reduce is not None:
        if reduce is not None and not reduce:
            return "none"
        return "mean" if size_average is None or size_average else "sum"
    if reduction == "elementwise_mean":  # an older name too
        return "mean"
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction is {reduction!r}; the choices are mean, sum and none")
    return reduction


def check_optional(value: Tensor | None, name: str) -> None:
    if value is not None:
        check_tensor(value, name)


def segment_count(ids: Tensor, num_segments: int, name: str = "num_segments") -> int:
    """Checks the ids and their number of segments, and returns that."""
    check_ids(ids, "ids")
    if not isinstance(num_segments, torch.SymInt):
        num_segments = integer(num_segments, name)
    if guard_or_false(num_segments < 0):
        raise RuntimeError(f"{name} is {num_segments}, which is negative")
    return num_segments


def cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """`x.to(dtype)`, which takes a microsecond even to do nothing."""
    return x if x.dtype is dtype else x.to(dtype)


def alike(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Both in a dtype that holds the two."""
    if a.dtype is b.dtype:
        return a, b
    dtype = torch.promote_types(a.dtype, b.dtype)
    return cast(a, dtype), cast(b, dtype)


def held(x: Tensor) -> Tensor:
    """The same values in a dtype that the reductions take."""
    return x.to(_HOLDERS[x.dtype]) if x.dtype in _HOLDERS else x


def held_wide(x: Tensor) -> Tensor:
    """The same for scans and segments, which take no i8."""
    return x.int() if x.dtype in _HOLDERS or x.dtype is torch.int8 else x


def wide_dtype(dtype: torch.dtype) -> torch.dtype:
    """That of a float's accumulator."""
    return torch.float32 if dtype in HALVES else dtype


def widened(x: Tensor) -> Tensor:
    """Gradients of 16-bit tensors are composed in f32. Autograd rounds them once."""
    return x.float() if x.dtype in HALVES else x


def or_zeros(tangent: Tensor | None, like: Tensor) -> Tensor:
    return torch.zeros_like(like) if tangent is None else tangent


def along(slopes: Tensor, tangent: Tensor) -> Tensor:
    """Their product, in which a 0 masks what is not finite."""
    is_masked = ((slopes == 0) & ~tangent.isfinite()) | ((tangent == 0) & ~slopes.isfinite())
    return torch.where(is_masked, 0, slopes) * torch.where(is_masked, 0, tangent)


def autocast_dtype(dtype: torch.dtype) -> torch.dtype:
    """For the operations that torch's autocast runs in f32 on a GPU."""
    return torch.float32 if dtype in HALVES and torch.is_autocast_enabled(DEVICE_TYPE) else dtype


def total_dtype(x: Tensor, dtype: torch.dtype | None) -> torch.dtype:
    """The dtype of a sum or a product."""
    if dtype is not None:
        return given_dtype(dtype)
    own = x.dtype
    if own in HALVES:
        return autocast_dtype(own)
    return own if own.is_floating_point or own.is_complex else torch.int64


def exp_below(x: Tensor, peak: Tensor) -> Tensor:
    """exp(x - peak), and 0 where both are -inf. The terms of a softmax."""
    return (x - peak.detach().clamp(min=torch.finfo(x.dtype).min)).exp()


def softmax_divisor(total: Tensor) -> Tensor:
    """The total of `exp_below`, or 1 where it is 0 or NaN, so that a term of 0 stays 0 beside -inf
    and +inf. Unlike a clamp it keeps every slope."""
    return torch.where(total > 0, total, 1)
