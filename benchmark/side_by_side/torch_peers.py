"""Each case in PyTorch, eager and compiled."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import multilabel_soft_margin_loss

from .case import Case
from .inputs import Call


def _recurrence(dim: int, a: Tensor, b: Tensor) -> Tensor:
    """The form that minGRU uses, for positive a and b."""
    decay = a.log().cumsum(dim)
    return (decay + (b.log() - decay).logcumsumexp(dim)).exp()


def segment_sum(segments: int, data: Tensor, ids: Tensor) -> Tensor:
    return data.new_zeros((segments, *data.shape[1:])).index_add_(0, ids, data)


def _segment_softmax(segments: int, data: Tensor, ids: Tensor) -> Tensor:
    peaks = data.new_full((segments, *data.shape[1:]), -torch.inf)
    peaks = peaks.index_reduce_(0, ids, data.detach(), "amax")
    terms = (data - peaks.index_select(0, ids)).exp()
    return terms / segment_sum(segments, terms, ids).index_select(0, ids)


def _gather_sum(segments: int, weight: Tensor, x: Tensor, sources: Tensor, ids: Tensor) -> Tensor:
    return segment_sum(segments, weight.unsqueeze(1) * x.index_select(0, sources), ids)


def formula(case: Case) -> Callable[..., Tensor]:
    """The function of the inputs. For a gradient that autograd makes, it is the forward pass."""
    dim = case.dim
    if case.function == "unsorted_segment_sum_backward":
        return lambda dy, ids: dy.index_select(0, ids)
    match case.forward:
        case "unsorted_segment_sum":
            return partial(segment_sum, case.segments)
        case "segment_softmax":
            return partial(_segment_softmax, case.segments)
        case "gather_segment_sum":
            return partial(_gather_sum, case.segments)
        case "linear_recurrence":
            return partial(_recurrence, case.dims[0])
        case "multilabel_soft_margin_loss":
            return partial(multilabel_soft_margin_loss, reduction=case.reduction)
        case "cummax":
            return lambda x: x.cummax(case.dims[0]).values
        case "diagonal":
            return lambda x: torch.diagonal_copy(x, case.offset)
        case "norm2":
            return lambda x: torch.linalg.vector_norm(x, dim=dim)
        case "prod" if dim is None:
            return torch.prod
        case "logsumexp":
            return lambda x: x.flatten().logsumexp(0) if dim is None else x.logsumexp(dim)
    function = getattr(torch, case.forward)
    option = case.offset if case.forward.startswith("diag") else dim
    return lambda x: function(x, option)


def _uses_autograd(case: Case) -> bool:
    return case.is_gradient and case.forward != "unsorted_segment_sum"


def bind_eager(
    case: Case, sets: Sequence[Sequence[Tensor]], own: Callable[..., Tensor] | None = None
) -> list[Call]:
    """A gradient starts from what the forward pass saved. `own` replaces the formula."""
    function, count = own or formula(case), case.differentiated

    def gradient(*inputs: Tensor) -> Call:
        leaves = [each.detach().requires_grad_() for each in inputs[:count]]
        y = function(*leaves, *inputs[count:-1])
        return lambda: torch.autograd.grad(y, leaves, inputs[-1], retain_graph=True)

    return [gradient(*each) if _uses_autograd(case) else partial(function, *each) for each in sets]


def bind_compiled(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """A gradient starts from the inputs, as ours does."""
    function, count = formula(case), case.differentiated

    def gradient(*inputs: Tensor) -> object:
        pull = torch.func.vjp(lambda *x: function(*x, *inputs[count:-1]), *inputs[:count])[1]
        return pull(inputs[-1])

    torch.compiler.reset()  # or a function that has seen too many shapes would run eagerly
    chosen = gradient if _uses_autograd(case) else function
    compiled = torch.compile(chosen, fullgraph=True, dynamic=False)
    return [partial(compiled, *inputs) for inputs in sets]
