"""Each case as a call of ops_torch."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

import ops_torch
from ops_torch import _recurrence, _scan_operators

from .case import Case
from .inputs import initial_state, place

_operators = torch.ops.ops_torch


def _logcumsumexp(case: Case, inputs: Sequence[Tensor]) -> Callable[[], Tensor]:
    """These cases also lay out the output, which only the operator's own `fill` allows."""
    forward, backward = _scan_operators.logcumsumexp, _scan_operators.BACKWARD["logcumsumexp"]
    operator = backward if case.is_gradient else forward
    output = place(case, case.output_strides, torch.empty)

    def call() -> Tensor:
        operator.fill([output], (*inputs, case.dim, case.exclusive, case.reverse))
        return output

    return call


def _logcumsumexp_saving(case: Case, inputs: Sequence[Tensor]) -> Callable[[], Tensor]:
    """Through autograd, which saves the checkpoints of lines as long as these cases have."""
    x = inputs[0].detach().requires_grad_()
    scan = partial(ops_torch.logcumsumexp, exclusive=case.exclusive, reverse=case.reverse)
    forward = partial(scan, x, case.dims[0])
    if not case.is_gradient:
        return lambda: forward().detach()
    y = forward()
    return lambda: torch.autograd.grad(y, x, inputs[1], retain_graph=True)[0]


def _recurrence_gradients(case: Case, inputs: Sequence[Tensor]) -> Callable[[], Tensor]:
    """The output is da and db, stacked."""
    both = inputs[0].new_empty((2, *case.shape))
    outputs = both[0], both[1], None

    def call() -> Tensor:
        options = case.dim, case.reverse, both.dtype
        _recurrence._gradients.fill(outputs, (*inputs, None, None, *options))
        return both

    return call


def saved(case: Case, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """What our call takes. Two gradients start from their forward pass's result."""
    if case.function == "linear_recurrence_backward":
        a, b, dh = inputs
        return a, ops_torch.linear_recurrence(a, b, case.dims[0]), dh
    if case.function == "segment_softmax_backward":
        data, ids, dy = inputs
        return ops_torch.segment_softmax(data, ids, case.segments), ids, dy
    return inputs


def _plan(case: Case, ids: Tensor) -> Tensor | None:
    return ops_torch.plan_segments(ids, case.segments) if case.planned else None


def bind(case: Case, inputs: Sequence[Tensor]) -> Callable[[], Tensor]:
    inputs = saved(case, inputs)
    x = inputs[0]
    if case.carries:
        scan = partial(getattr(ops_torch, case.function), initial=initial_state(case))
        return lambda: scan(*inputs, case.dim, return_state=True)[0]
    weight = inputs[2] if case.weighted else None
    match case.function:
        case "logcumsumexp" | "logcumsumexp_backward":
            return (_logcumsumexp_saving if case.saved else _logcumsumexp)(case, inputs)
        case "unsorted_segment_sum":
            return partial(
                ops_torch.unsorted_segment_sum,
                x,
                inputs[1],
                case.segments,
                plan=_plan(case, inputs[1]),
                allow_nondeterministic=case.nondeterministic,
            )
        case "unsorted_segment_sum_backward":
            return partial(_operators.unsorted_segment_sum_backward, *inputs, None, False, 0, True)
        case "linear_recurrence":
            return partial(ops_torch.linear_recurrence, x, inputs[1], case.dims[0])
        case "linear_recurrence_backward":
            return _recurrence_gradients(case, inputs)
        case "segment_softmax":
            plan = _plan(case, inputs[1])
            return partial(ops_torch.segment_softmax, x, inputs[1], case.segments, plan=plan)
        case "segment_softmax_backward":
            grouping = inputs[1], case.segments, _plan(case, inputs[1]), False, False
            return partial(_operators.segment_softmax_backward, x, inputs[2], *grouping)
        case "gather_segment_sum":
            weight, x, sources, ids = inputs
            gather = partial(
                ops_torch.gather_segment_sum,
                plan=_plan(case, ids),
                allow_nondeterministic=case.nondeterministic,
            )
            return partial(gather, x, sources, ids, case.segments, weight)
        case "gather_segment_sum_backward":
            _, x, sources, ids, dy = inputs
            return partial(_operators.gather_segment_sum_backward, x, dy, sources, ids, False, 1)
        case "multilabel_soft_margin_loss":
            loss = ops_torch.multilabel_soft_margin_loss
            return partial(loss, x, inputs[1], weight, case.reduction)
        case "multilabel_soft_margin_loss_backward":
            gradient = _operators.multilabel_soft_margin_loss_backward
            return partial(gradient, x, inputs[1], weight, case.reduction, inputs[-1])
        case "cummax":
            return lambda: ops_torch.cummax(x, case.dims[0])[0]
        case "diag" | "diagonal" | "diag_embed":
            return partial(getattr(ops_torch, case.function), x, case.offset)
        case "norm2":
            return partial(ops_torch.vector_norm, x, 2, case.dim)
    return partial(getattr(ops_torch, case.function), x, case.dim)
