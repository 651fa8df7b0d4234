"""softmax and log_softmax."""

import torch
from torch import Tensor

from ._arguments import HALVES, cast, check_tensor, given_dtype, widened, wrap_dim
from ._autograd import Tangents
from ._operator import GradientLikeInput, Operator
from ._out import autocast_unless, into
from ._public import public
from ._reduce import check_floating
from ._rowwise import row_sum

__all__ = ["log_softmax", "softmax"]


def _total(x: Tensor, dim: int) -> Tensor:
    return row_sum(x, dim) if x.ndim else x


def _masked(p: Tensor, values: Tensor) -> Tensor:
    """A probability of 0 masks what is not finite."""
    return widened(values).masked_fill((p == 0) & ~values.isfinite(), 0)


def _through_softmax(y: Tensor, dy: Tensor, dim: int) -> Tensor:
    """The Jacobian is symmetric, so this is the tangent too."""
    y, dy = widened(y), _masked(y, dy)
    return y * _masked(y, dy - _total(y * dy, dim))


def _through_log_softmax(x: Tensor, dy: Tensor, dim: int) -> Tensor:
    return dy - probabilities(widened(x), dim) * _total(widened(dy), dim)


def _tangent_of_log(tangents: Tangents, _y: Tensor, x: Tensor, dim: int) -> Tensor:
    p = probabilities(widened(x), dim)
    return tangents[0] - _total(p * _masked(p, tangents[0]), dim)  # type: ignore[no-any-return]


probabilities: Operator[Tensor] = Operator("softmax", "x dim")
_backward = GradientLikeInput("softmax_backward", "y dy dim", _through_softmax)
probabilities.differentiate(
    lambda y, _x, dim: (y, dim),
    lambda dy, y, dim: _backward(y, dy, dim),
    lambda tangents, y, _x, dim: _through_softmax(y, tangents[0], dim),
)

log_probabilities: Operator[Tensor] = Operator("log_softmax", "x dim")
_log_backward = GradientLikeInput("log_softmax_backward", "x dy dim", _through_log_softmax)
# y has the softmax of x, and is what torch keeps. In 16 bits it has too few digits.
log_probabilities.differentiate(
    lambda y, x, dim: (x if x.dtype in HALVES else y, dim),
    lambda dy, x, dim: _log_backward(x, dy, dim),
    _tangent_of_log,
)


def _run(
    operator: Operator[Tensor], x: Tensor, dim: int, dtype: torch.dtype | None, out: Tensor | None
) -> Tensor:
    check_tensor(x)
    dtype = autocast_unless(out, x.dtype) if dtype is None else given_dtype(dtype)
    check_floating(dtype, operator.name)
    return into(out, operator(cast(x, dtype), wrap_dim(dim, x.ndim)))


@public
def softmax(
    input: Tensor, dim: int, dtype: torch.dtype | None = None, *, out: Tensor | None = None
) -> Tensor:
    """exp(x) over its sum along `dim`. A logit of -inf gives 0, and gets the gradient 0."""
    return _run(probabilities, input, dim, dtype, out)


@public
def log_softmax(
    input: Tensor, dim: int, dtype: torch.dtype | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The logarithm of `softmax`. A result near 0 keeps its digits."""
    return _run(log_probabilities, input, dim, dtype, out)
