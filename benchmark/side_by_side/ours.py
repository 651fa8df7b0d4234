"""Each case as a call of ops_torch."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

import ops_torch
from ops_torch import _scan

from .case import Case

_operators = torch.ops.ops_torch


def _logcumsumexp(case: Case, inputs: Sequence[Tensor]) -> Callable[[], Tensor]:
    """These cases also lay out the output, which only the operator's own `fill` allows."""
    operator = _scan._logcumsumexp_backward if case.is_gradient else _scan._logcumsumexp
    output = case.place(case.output_strides, torch.empty)

    def call() -> Tensor:
        operator.fill(output, *inputs, case.dim, case.exclusive, case.reverse)
        return output

    return call


def bind(case: Case, inputs: Sequence[Tensor]) -> Callable[[], Tensor]:
    x = inputs[0]
    weight = inputs[2] if case.weighted else None
    match case.function:
        case "logcumsumexp" | "logcumsumexp_backward":
            return _logcumsumexp(case, inputs)
        case "unsorted_segment_sum":
            return partial(
                ops_torch.unsorted_segment_sum,
                x,
                inputs[1],
                case.segments,
                plan=ops_torch.plan_segments(inputs[1], case.segments) if case.planned else None,
                allow_nondeterministic=case.nondeterministic,
            )
        case "unsorted_segment_sum_backward":
            return partial(_operators.unsorted_segment_sum_backward, *inputs)
        case "multilabel_soft_margin_loss":
            loss = ops_torch.multilabel_soft_margin_loss
            return partial(loss, x, inputs[1], weight, case.reduction)
        case "multilabel_soft_margin_loss_backward":
            gradient = _operators.multilabel_soft_margin_loss_backward
            return partial(gradient, x, inputs[1], weight, case.reduction, inputs[-1])
        case "diag" | "diag_embed":
            return partial(getattr(ops_torch, case.function), x, case.offset)
        case "norm2":
            return partial(ops_torch.vector_norm, x, 2, case.dim)
    return partial(getattr(ops_torch, case.function), x, case.dim)
