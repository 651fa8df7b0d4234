"""The row-wise operations, the binary cross-entropy and `aggregations`, beside PyTorch and Liger.

Every contestant's gradient runs through autograd, from what its forward pass saved.
"""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._functorch import config as functorch_config
from torch.nn import functional

import ops_torch

from . import aggregations
from .case import Case
from .inputs import DEVICE, DTYPES, Call, buffer_sets
from .results import BenchmarkError, Results
from .steps import are_close, in_float64
from .sweep import with_peers
from .timing import device_time, queued_time, release_memory

EPS = 1e-5

Function = Callable[..., Any]


@dataclass(frozen=True)
class Contest:
    """`inputs` has a letter for each: x like the case, w along a row, c a class for each row, p
    probabilities, t labels, and i ids or a plan. The leading x and w have a gradient. `torch` is
    given `torch.nn.functional`, or ops_torch for our time, and `liger` its own functions."""

    inputs: str
    torch: Function
    liger: Function | None = None
    ours: Function | None = None

    @property
    def leaves(self) -> int:
        return len(self.inputs) - len(self.inputs.lstrip("xw"))


def _tokens(_: object, x: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    logs = x.log_softmax(-1, dtype=torch.promote_types(x.dtype, torch.float32))
    return logs.gather(-1, target.unsqueeze(-1)).squeeze(-1), -(logs.exp() * logs).sum(-1)


def _add_rms_norm(f: Any, x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    return f.rms_norm(both := x + residual, weight.shape, weight, EPS), both


CONTESTS = {
    "softmax": Contest("x", lambda f, x: f.softmax(x, -1), lambda f, x: f.liger_softmax(x)),
    "log_softmax": Contest("x", lambda f, x: f.log_softmax(x, -1)),
    "cross_entropy": Contest(
        "xc",
        lambda f, x, target: f.cross_entropy(x, target),
        lambda f, x, target: f.liger_cross_entropy(x, target),
    ),
    "soft_cross_entropy": Contest("xp", lambda f, x, target: f.cross_entropy(x, target)),
    "token_log_probs": Contest(
        "xc", _tokens, ours=partial(ops_torch.token_log_probs, return_entropy=True)
    ),
    "layer_norm": Contest(
        "xww",
        lambda f, x, weight, bias: f.layer_norm(x, weight.shape, weight, bias, EPS),
        lambda f, x, weight, bias: f.liger_layer_norm(x, weight, bias, EPS),
    ),
    "rms_norm": Contest(
        "xw",
        lambda f, x, weight: f.rms_norm(x, weight.shape, weight, EPS),
        lambda f, x, weight: f.liger_rms_norm(x, weight, EPS, in_place=False),
    ),
    "add_rms_norm": Contest(
        "xxw",
        _add_rms_norm,
        lambda f, *inputs: f.liger_fused_add_rms_norm(*inputs, EPS, in_place=False),
        partial(ops_torch.add_rms_norm, eps=EPS),
    ),
}
BINARY = "binary_cross_entropy_with_logits"


def takes(function: str) -> bool:
    return function.removesuffix("_backward") in (*CONTESTS, BINARY, *aggregations.FUNCTIONS)


def contest_of(title: str, case: Case) -> Contest:
    def binary(f: Any, x: Tensor, target: Tensor, pos_weight: Tensor | None = None) -> Any:
        return getattr(f, BINARY)(x, target, reduction=case.reduction, pos_weight=pos_weight)

    if case.forward == BINARY:
        return Contest("xtw" if "--pos-weight" in title else "xt", binary)
    if case.forward in aggregations.FUNCTIONS:
        theirs, inputs = aggregations.theirs(case), "xiiii" if "gather" in case.forward else "xii"
        return Contest(inputs, lambda _, *given: theirs(*given), ours=aggregations.ours(case))
    return CONTESTS[case.forward]


def ours_in(contest: Contest) -> Function:
    return contest.ours or partial(contest.torch, ops_torch)


def _outputs(function: Function, *inputs: Tensor) -> tuple[Tensor, ...]:
    found = function(*inputs)
    return (found,) if isinstance(found, Tensor) else tuple(found)


def draw(contest: Contest, case: Case) -> list[Tensor]:
    """The inputs, and for a gradient then those of the outputs."""
    rows, length = case.shape
    normal = partial(torch.randn, dtype=DTYPES[case.dtype], device=DEVICE)
    makers: dict[str, Callable[[], Tensor]] = {
        "x": lambda: normal(rows, length),
        "w": lambda: normal(length),
        "c": lambda: torch.randint(length, (rows,), device=DEVICE),
        "p": lambda: normal(rows, length).softmax(-1),
        "t": lambda: normal(rows, length).sigmoid_(),
    }
    has_ids = "i" in contest.inputs
    inputs = aggregations.draw(case) if has_ids else [makers[each]() for each in contest.inputs]
    outputs = _outputs(ours_in(contest), *inputs) if case.is_gradient else ()
    return [*inputs, *(torch.randn_like(each) for each in outputs)]


def bind(contest: Contest, function: Function, drawn: Sequence[Tensor]) -> Call:
    """The call returns the outputs, or the gradients."""
    inputs, grads = drawn[: len(contest.inputs)], drawn[len(contest.inputs) :]
    if not grads:
        return partial(_outputs, function, *inputs)
    leaves = [each.detach().requires_grad_() for each in inputs[: contest.leaves]]
    outputs = _outputs(function, *leaves, *inputs[contest.leaves :])
    grads = [grad.to(y.dtype) for grad, y in zip(grads, outputs, strict=True)]
    return lambda: torch.autograd.grad(outputs, leaves, grads, retain_graph=True)


def is_right(contest: Contest, drawn: Sequence[Tensor], found: Sequence[Tensor]) -> bool:
    exact: Any = bind(contest, partial(contest.torch, functional), in_float64(drawn))()
    if not found[0].is_floating_point():
        return torch.equal(found[0], exact[0])
    return are_close(found, exact, 2**-6 if drawn[0].element_size() == 2 else 1e-5)


def _liger_loss_time(function: Function, case: Case, sets: Sequence[Sequence[Tensor]]) -> float:
    """It waits for the device, and writes its gradient over the logits during the forward pass. So
    the time of that gradient is what a whole step takes beyond a forward pass alone."""

    def step(x: Tensor, target: Tensor) -> object:
        return torch.autograd.grad(function(x, target), x)

    def time(calls: Sequence[Call]) -> float:
        return queued_time(calls, lambda _: torch.cuda.synchronize())

    alone = time([partial(function, *each[:2]) for each in sets])
    if not case.is_gradient:
        return alone
    return time([partial(step, x.clone().requires_grad_(), t) for x, t, _ in sets]) - alone


def peer_time(peer: str, contest: Contest, case: Case, sets: Sequence[Sequence[Tensor]]) -> float:
    function: Function = partial(contest.torch, functional)
    if peer == "compile":
        torch.compiler.reset()
        function = torch.compile(function, fullgraph=True, dynamic=False)
    elif peer == "liger" and contest.liger:
        module = importlib.import_module("liger_kernel.transformers.functional")
        function = partial(contest.liger, module)
    if (peer, case.forward) == ("liger", "cross_entropy"):
        return _liger_loss_time(function, case, sets)
    with functorch_config.patch(donated_buffer=False):  # or the gradient could run only once
        return device_time([bind(contest, function, each) for each in sets])[0]


def sweep(cases: Sequence[tuple[str, Case]], peers: Sequence[str], results: Results) -> None:
    """Times the cases that the results still lack, and prints a line for each."""
    for title, case in cases:
        if (title, case.dtype) in results.timings:
            continue
        torch.manual_seed(0)
        contest = contest_of(title, case)
        sets = [draw(contest, case)]
        found: Any = bind(contest, ours_in(contest), sets[0])()
        moved = sum(each.nbytes for each in (*sets[0], *found))
        sets += [draw(contest, case) for _ in range(1, buffer_sets(moved))]

        seconds, found = device_time([bind(contest, ours_in(contest), each) for each in sets])
        if not is_right(contest, sets[0], found):
            raise BenchmarkError(f"wrong result: {title} --dtype {case.dtype}")
        names = ["torch"]
        if case.dtype != "f16":
            names += ["compile", "liger"] if contest.liger else ["compile"]
        timers = {n: partial(peer_time, n, contest, case, sets) for n in names if n in peers}
        us, failed = with_peers({"ops": seconds}, timers)
        results.add(title, case.dtype, moved, us, failed)
        release_memory()
        times = ", ".join(f"{name} {each:.1f}" for name, each in us.items())
        print(f"{title} --dtype {case.dtype}: {times} µs", flush=True)
