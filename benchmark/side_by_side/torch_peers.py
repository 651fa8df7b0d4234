"""Each case in PyTorch, eager and compiled."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import multilabel_soft_margin_loss

from .case import Call, Case


def formula(case: Case) -> Callable[..., Tensor]:
    """The function of the inputs. For a gradient that autograd makes, it is the forward pass."""
    dim = case.dim
    if case.function == "unsorted_segment_sum_backward":
        return lambda dy, ids: dy.index_select(0, ids)
    match case.forward:
        case "unsorted_segment_sum":
            shape = (case.segments, *case.shape[1:])
            return lambda data, ids: data.new_zeros(shape).index_add_(0, ids, data)
        case "multilabel_soft_margin_loss":
            return partial(multilabel_soft_margin_loss, reduction=case.reduction)
        case "norm2":
            return lambda x: torch.linalg.vector_norm(x, dim=dim)
        case "logsumexp":
            return lambda x: x.flatten().logsumexp(0) if dim is None else x.logsumexp(dim)
    function = getattr(torch, case.forward)
    option = case.offset if case.forward.startswith("diag") else dim
    return lambda x: function(x, option)


def _uses_autograd(case: Case) -> bool:
    return case.is_gradient and case.forward != "unsorted_segment_sum"


def bind_eager(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """A gradient starts from what the forward pass saved."""
    function = formula(case)

    def gradient(x: Tensor, *rest: Tensor) -> Call:
        x = x.detach().requires_grad_()
        y = function(x, *rest[:-1])
        return lambda: torch.autograd.grad(y, x, rest[-1], retain_graph=True)[0]

    return [gradient(*each) if _uses_autograd(case) else partial(function, *each) for each in sets]


def bind_compiled(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """A gradient starts from the inputs, as ours does."""
    function = formula(case)

    def gradient(x: Tensor, *rest: Tensor) -> object:
        return torch.func.vjp(lambda x: function(x, *rest[:-1]), x)[1](rest[-1])[0]

    torch.compiler.reset()  # or a function that has seen too many shapes would run eagerly
    chosen = gradient if _uses_autograd(case) else function
    compiled = torch.compile(chosen, fullgraph=True, dynamic=False)
    return [partial(compiled, *inputs) for inputs in sets]
