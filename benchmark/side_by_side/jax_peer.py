"""Each dense case in JAX, on the memory of torch's tensors."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor

from .case import Case
from .inputs import Call

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # torch needs the memory too

VERSION: str = jax.__version__
wait = jax.block_until_ready


def on_gpu() -> bool:
    return str(jax.default_backend()) == "gpu"


def _loss(reduction: str, x: Any, target: Any, weight: Any = 1) -> Any:
    terms = target * jax.nn.log_sigmoid(x) + (1 - target) * jax.nn.log_sigmoid(-x)
    rows = -(weight * terms).mean(-1)
    return rows if reduction == "none" else getattr(rows, reduction)()


def _recurrence(axis: int | None, a: Any, b: Any) -> Any:
    def compose(first: Any, then: Any) -> Any:
        return then[0] * first[0], then[0] * first[1] + then[1]

    return jax.lax.associative_scan(compose, (a, b), axis=axis)[1]


def _segment_softmax(segments: int, data: Any, ids: Any) -> Any:
    peaks = jax.ops.segment_max(jax.lax.stop_gradient(data), ids, segments)
    terms = jnp.exp(data - peaks[ids])
    return terms / jax.ops.segment_sum(terms, ids, segments)[ids]


def _gather_sum(segments: int, weight: Any, x: Any, sources: Any, ids: Any) -> Any:
    return jax.ops.segment_sum(weight[:, None] * x[sources], ids, segments)


def _formula(case: Case) -> Callable[..., Any]:
    axis = None if case.dim is None else case.dims[0] % len(case.shape)
    if case.function == "unsorted_segment_sum_backward":
        return lambda dy, ids: dy[ids]
    diag = partial(jnp.diag, k=case.offset)
    formulas: dict[str, Callable[..., Any]] = {
        "amax": partial(jnp.max, axis=axis),
        "var": partial(jnp.var, axis=axis, ddof=1),
        "norm2": partial(jnp.linalg.vector_norm, axis=axis),
        "logsumexp": partial(jax.nn.logsumexp, axis=axis),
        "logcumsumexp": partial(jax.lax.cumlogsumexp, axis=axis or 0),
        "unsorted_segment_sum": partial(jax.ops.segment_sum, num_segments=case.segments),
        "linear_recurrence": partial(_recurrence, axis),
        "segment_softmax": partial(_segment_softmax, case.segments),
        "gather_segment_sum": partial(_gather_sum, case.segments),
        "multilabel_soft_margin_loss": partial(_loss, case.reduction),
        "diag": diag,
        "diag_embed": jnp.vectorize(diag, signature="(n)->(m,m)"),
    }
    forward = formulas.get(case.forward) or partial(getattr(jnp, case.forward), axis=axis)
    if not case.is_gradient:
        return forward
    count = case.differentiated

    def gradient(*inputs: Any) -> Any:
        return jax.vjp(lambda *x: forward(*x, *inputs[count:-1]), *inputs[:count])[1](inputs[-1])

    return gradient


def bind(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """A gradient starts from the inputs, as ours does."""
    if sets[0][0].is_cuda:
        torch.cuda.synchronize()
    compiled = jax.jit(_formula(case))
    return [partial(compiled, *map(jnp.from_dlpack, inputs)) for inputs in sets]
