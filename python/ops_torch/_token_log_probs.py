"""The log-probabilities of tokens, and the entropy of their rows."""

from typing import Any

import torch
from torch import Tensor

from ._arguments import along, check_tensor, class_indices, flag, real, wide_dtype, widened
from ._autograd import Tangents
from ._operator import GradientLikeInput
from ._public import public
from ._reduce import amax, check_floating
from ._rowwise import RowOperator, along_row, row_sum
from ._softmax import log_probabilities

__all__ = ["token_log_probs"]


def _slopes(x: Tensor, target: Tensor, dim: int, temperature: float) -> tuple[Tensor, Tensor]:
    """Those of the log-probability and of the entropy. Large logits lose no digit to the division,
    since the largest is taken off first."""
    gaps = widened(x) - amax(x.detach(), dim, True) if x.shape[dim] else widened(x)
    logs = log_probabilities(gaps / temperature, dim)
    p, logs = logs.exp(), logs.masked_fill(logs.isneginf(), 0)
    classes = along_row(torch.arange(x.shape[dim], device=x.device), x, dim)
    hits = (classes == target.unsqueeze(dim)).to(p.dtype)
    return (hits - p) / temperature, p * (row_sum(p * logs, dim) - logs) / temperature


def _formula(x: Tensor, _saved: Tensor, dy: Tensor, dentropy: Tensor | None, *rest: Any) -> Tensor:
    dim = rest[1]
    of_y, of_entropy = _slopes(x, *rest)
    dx = of_y * dy.unsqueeze(dim)
    return dx if dentropy is None else dx + of_entropy * dentropy.unsqueeze(dim)


_backward = GradientLikeInput(
    "token_log_probs_backward", "x saved dy dentropy target dim temperature", _formula
)


def _gradient(grads: tuple[Tensor | None, ...], x: Tensor, *kept: Any) -> Tensor:
    *rest, has_entropy, dtype, saved = kept
    if saved is None:
        (saved,) = _forward.saved(x, *rest, False, dtype)
    dy = saved.new_zeros(()).expand(rest[0].shape) if grads[0] is None else grads[0]
    return _backward(x, saved, dy, grads[1] if has_entropy else None, *rest)


def _tangent(v: Tangents, x: Tensor, target: Tensor, dim: int, *rest: Any) -> tuple[Tensor, ...]:
    temperature, has_entropy, _ = rest
    slopes = _slopes(x, target, dim, temperature)[: 1 + has_entropy]
    found = tuple([row_sum(along(each, widened(v[0])), dim).squeeze(dim) for each in slopes])
    return found if has_entropy else (found[0], found[0].new_zeros(0))


_forward: RowOperator = RowOperator(
    "token_log_probs",
    "x target dim temperature return_entropy dtype",
    "saved",
    lambda _y, *arguments: arguments,
    _gradient,
    _tangent,
    also={"entropy": "return_entropy"},
)


@public
def token_log_probs(
    logits: Tensor, target: Tensor, *, temperature: float = 1.0, return_entropy: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    """log_softmax(logits / temperature) at `target`, over the last dim, from one read of the
    logits. With `return_entropy` the entropy of each row follows. Both are f32, or f64 for f64."""
    check_tensor(logits, "logits")
    check_floating(logits.dtype, "token_log_probs")
    if logits.ndim == 0:
        raise IndexError("logits is a scalar, but its last dim must hold the tokens")
    dim = logits.ndim - 1
    options = real(temperature, "temperature"), flag(return_entropy, "return_entropy")
    target = class_indices(target, logits, dim)
    y, entropy = _forward(logits, target, dim, *options, wide_dtype(logits.dtype))
    return (y, entropy) if return_entropy else y
