"""The microseconds for which a small call holds the calling thread, as in benchmark/host_cost.c."""

import statistics
import timeit
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import multilabel_soft_margin_loss

import ops_torch

from .inputs import Call

Function = Callable[[Tensor], object]


def _cost(call: Call) -> float:
    batches = timeit.repeat(call, setup=torch.cuda.synchronize, repeat=31, number=50)
    return round(statistics.median(batches) / 50 * 1e6, 2)


def python_costs() -> dict[str, dict[str, float]]:
    plain = torch.zeros(64, 256, device="cuda")
    tracked = torch.zeros_like(plain, requires_grad=True)
    ids = torch.zeros(64, dtype=torch.int32, device="cuda")
    pairs: dict[str, tuple[Function, Function]] = {
        "sum": (lambda x: ops_torch.sum(x, 1), lambda x: torch.sum(x, 1)),
        "logcumsumexp": (lambda x: ops_torch.logcumsumexp(x, 1), lambda x: x.logcumsumexp(1)),
        "unsorted_segment_sum": (
            lambda x: ops_torch.unsorted_segment_sum(x, ids, 64),
            lambda x: torch.zeros_like(x).index_add_(0, ids, x),
        ),
        "multilabel_soft_margin_loss": (
            lambda x: ops_torch.multilabel_soft_margin_loss(x, plain, reduction="none"),
            lambda x: multilabel_soft_margin_loss(x, plain, reduction="none"),
        ),
        "diag": (ops_torch.diag, torch.diag),
    }
    return {
        name: {
            "python": _cost(partial(ours, plain)),
            "python_autograd": _cost(partial(ours, tracked)),
            "torch": _cost(partial(theirs, plain)),
            "torch_autograd": _cost(partial(theirs, tracked)),
        }
        for name, (ours, theirs) in pairs.items()
    }
