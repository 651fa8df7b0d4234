"""Each dense case in JAX, on the memory of torch's tensors."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor

from .case import Call, Case

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # torch needs the memory too

VERSION: str = jax.__version__
wait = jax.block_until_ready


def on_gpu() -> bool:
    return str(jax.default_backend()) == "gpu"


def _loss(reduction: str, x: Any, target: Any, weight: Any = 1) -> Any:
    terms = target * jax.nn.log_sigmoid(x) + (1 - target) * jax.nn.log_sigmoid(-x)
    rows = -(weight * terms).mean(-1)
    return rows if reduction == "none" else getattr(rows, reduction)()


def _formula(case: Case) -> Callable[..., Any]:
    axis = None if case.dim is None else case.dim % len(case.shape)
    if case.function == "unsorted_segment_sum_backward":
        return lambda dy, ids: dy[ids]
    diag = partial(jnp.diag, k=case.offset)
    formulas: dict[str, Callable[..., Any]] = {
        "sum": partial(jnp.sum, axis=axis),
        "amax": partial(jnp.max, axis=axis),
        "argmax": partial(jnp.argmax, axis=axis),
        "norm2": partial(jnp.linalg.vector_norm, axis=axis),
        "logsumexp": partial(jax.nn.logsumexp, axis=axis),
        "cumsum": partial(jnp.cumsum, axis=axis),
        "logcumsumexp": partial(jax.lax.cumlogsumexp, axis=axis or 0),
        "unsorted_segment_sum": partial(jax.ops.segment_sum, num_segments=case.segments),
        "multilabel_soft_margin_loss": partial(_loss, case.reduction),
        "diag": diag,
        "diag_embed": jnp.vectorize(diag, signature="(n)->(m,m)"),
    }
    forward = formulas[case.forward]
    if not case.is_gradient:
        return forward
    return lambda x, *rest: jax.vjp(lambda x: forward(x, *rest[:-1]), x)[1](rest[-1])[0]


def bind(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """A gradient starts from the inputs, as ours does."""
    if sets[0][0].is_cuda:
        torch.cuda.synchronize()
    compiled = jax.jit(_formula(case))
    return [partial(compiled, *map(jnp.from_dlpack, inputs)) for inputs in sets]
