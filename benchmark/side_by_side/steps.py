"""Training steps: a function and its gradient through autograd, beside PyTorch's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import multilabel_soft_margin_loss

import ops_torch

from .case import Case
from .inputs import DEVICE, Call, buffer_sets, draw_inputs
from .results import STEPS, BenchmarkError, Results, Target
from .sweep import with_peers
from .timing import device_time, queued_time, release_memory
from .torch_peers import formula

DTYPES = ("f32", "bf16")
PEERS = ("torch", "compile")
MATRIX, EDGES, NODES = (16384, 4096), (2315598, 128), 169343

Function = Callable[..., Tensor]


@dataclass(frozen=True)
class Step:
    """`ours` and `theirs` take the inputs of `case`, once `prepare` has had them.

    `kept(inputs, y)` are the tensors that the gradient must read beside dy.
    """

    function: str
    name: str
    case: Case
    ours: Function
    theirs: Function
    shares: Sequence[float] = (0, 0)
    leaves: int = 1
    prepare: Callable[..., Sequence[Tensor]] = lambda *inputs: inputs
    kept: Callable[[Sequence[Tensor], Tensor], Sequence[Tensor]] = lambda inputs, _y: inputs

    @property
    def title(self) -> str:
        return f"a step of {self.function}, {self.name}"


def _on_matrix(shape: Sequence[int], dim: int, shares: Sequence[float]) -> Iterator[Step]:
    def step(function: str, like: str, ours: Function, theirs: Function | None = None) -> Step:
        case = Case(like, "f32", shape, (dim,))
        name = f"{shape[0]}x{shape[1]}, dim {dim}"
        return Step(function, name, case, ours, theirs or formula(case), shares)

    def named(function: str) -> Step:
        return step(function, function, partial(getattr(ops_torch, function), dim=dim))

    def with_state(function: str) -> Step:
        plain = named(function)
        line = plain.case.shape[1 - dim]
        state = partial(torch.ones, line, dtype=torch.float64, device=DEVICE)
        first = torch.mul if function == "cumprod" else torch.logaddexp
        return replace(
            plain,
            name=f"{plain.name}, from a state",
            ours=lambda x, initial: plain.ours(x, initial=initial),
            theirs=lambda x, initial: first(plain.theirs(x), initial.to(x.dtype).unsqueeze(dim)),
            leaves=2,
            prepare=lambda x: (x, state()),
        )

    yield from map(named, ("amax", "prod", "logsumexp", "var", "cumprod", "logcumsumexp"))
    yield from map(with_state, ("cumprod", "logcumsumexp"))
    for order in (1, 2):
        norms = ops_torch.vector_norm, torch.linalg.vector_norm
        yield step(f"norm{order}", "sum", *(partial(each, ord=order, dim=dim) for each in norms))
    yield step("cummax", "cummax", lambda x: ops_torch.cummax(x, dim).values)
    largest = step(
        "max", "sum", lambda x: ops_torch.max(x, dim).values, lambda x: x.max(dim).values
    )
    for each in (largest, named("cumsum")):
        yield replace(each, kept=lambda *_: ())


def _mixed(shape: Sequence[int]) -> Iterator[Step]:
    case, size = Case("linear_recurrence", "f32", shape, (1,)), f"{shape[0]}x{shape[1]}"

    def in_logarithms(a: Tensor, b: Tensor) -> Tensor:
        wide = torch.promote_types(a.dtype, torch.float32)  # in 16 bits it has no right digit
        return formula(case)(a.to(wide).expand_as(b), b.to(wide)).to(a.dtype)

    gates = {
        "a gate for each line": lambda a, b: (a[:, :1].contiguous(), b),
        "f32 gates": lambda a, b: (a.float(), b),
    }
    for name, prepare in gates.items():
        ours = partial(ops_torch.linear_recurrence, dim=1)
        step = Step(case.function, f"{size}, {name}", case, ours, in_logarithms, leaves=2)
        yield replace(step, prepare=prepare, kept=lambda inputs, h: (inputs[0], h))

    loss = Case("multilabel_soft_margin_loss", "f32", shape)
    targets = {
        "bool targets": lambda x, target: (x, target > 0.5),
        "f32 targets": lambda x, target: (x, target.float()),
    }
    for name, prepare in targets.items():
        yield Step(
            loss.function,
            f"{size}, {name}",
            loss,
            ops_torch.multilabel_soft_margin_loss,
            lambda x, t: multilabel_soft_margin_loss(x, t if t.is_floating_point() else t.to(x)),
            prepare=prepare,
        )


def _scatter(reduce: str, segments: int, x: Tensor, ids: Tensor) -> Tensor:
    if reduce == "logsumexp":
        peaks = _scatter("max", segments, x.detach(), ids)
        return _scatter("sum", segments, (x - peaks[ids]).exp(), ids).log() + peaks
    zeros = x.new_zeros((segments, *x.shape[1:]))
    if reduce == "sum":
        return zeros.index_add(0, ids, x)
    return zeros.index_reduce(0, ids.long(), x, reduce.replace("max", "amax"), include_self=False)


def _on_graph(edges: Sequence[int], nodes: int) -> Iterator[Step]:
    case = Case("unsorted_segment_sum", "f32", edges, segments=nodes)
    name = f"{edges[0]}x{edges[1]} into {nodes:,}"
    for reduce in ("sum", "mean", "prod", "max", "logsumexp"):
        ours = partial(ops_torch.segment_reduce, num_segments=nodes, reduce=reduce)
        step = Step(
            f"unsorted_segment_{reduce}", name, case, ours, partial(_scatter, reduce, nodes)
        )
        yield (
            replace(step, kept=lambda inputs, _y: inputs[1:]) if reduce in ("sum", "mean") else step
        )

    gather = replace(case, function="gather_segment_sum")
    yield Step(
        gather.function,
        name,
        gather,
        lambda weight, x, sources, ids: ops_torch.gather_segment_sum(
            x, sources, ids, nodes, weight
        ),
        formula(gather),
        leaves=2,
    )


def all_steps(
    matrix: Sequence[int] = MATRIX, edges: Sequence[int] = EDGES, nodes: int = NODES
) -> list[Step]:
    along = [*_on_matrix(matrix, 1, (85, 75)), *_on_matrix(matrix, 0, (70, 60))]
    return [*along, *_mixed(matrix), *_on_graph(edges, nodes)]


def targets(steps: Sequence[Step]) -> list[Target]:
    """A segment reduction may take 1.6 times as long as the sum."""
    (total,) = (each.title for each in steps if each.function == "unsorted_segment_sum")

    def target(step: Step) -> Target:
        figure, bounds, plain = "copy", [*step.shares], []
        if step.case.segments:
            figure = "time"
        if step.case.function == "unsorted_segment_sum" and step.title != total:
            figure, bounds, plain = "the sum's time", [160, 160], [total]
        return Target(STEPS, step.name, step.function, figure, bounds, [0, 0], [step.title], plain)

    return [target(each) for each in steps]


def draw(step: Step, dtype: str) -> list[Tensor]:
    """The inputs, and then dy."""
    inputs = step.prepare(*draw_inputs(replace(step.case, dtype=dtype)))
    return [*inputs, torch.randn_like(step.ours(*inputs))]


def bind(step: Step, function: Function, drawn: Sequence[Tensor]) -> Call:
    """The call returns the gradients."""
    *inputs, dy = drawn
    leaves = [each.detach().requires_grad_() for each in inputs[: step.leaves]]
    return lambda: torch.autograd.grad(function(*leaves, *inputs[step.leaves :]), leaves, dy)


def bytes_moved(step: Step, drawn: Sequence[Tensor]) -> int:
    """Those of the forward call and of the gradient."""
    *inputs, dy = drawn
    indices = 8 * dy.numel() if step.function in ("max", "cummax") else 0
    tensors = *inputs, dy, dy, *step.kept(inputs, dy), *inputs[: step.leaves]
    return indices + sum(each.nbytes for each in tensors)


def in_float64(drawn: Sequence[Tensor]) -> list[Tensor]:
    return [each.double() if each.is_floating_point() else each for each in drawn]


def are_close(found: Sequence[Tensor], exact: Sequence[Tensor], bound: float) -> bool:
    """Relative to the largest element of each tensor, or to the smallest normal number: in f16 the
    gradient of a large mean lies below that."""
    return all(
        (got - want).abs().max() <= bound * want.abs().max().clamp(torch.finfo(got.dtype).tiny)
        for got, want in zip(found, exact, strict=True)
    )


def is_right(step: Step, drawn: Sequence[Tensor], found: Sequence[Tensor]) -> bool:
    """Against PyTorch in float64."""
    exact: Sequence[Tensor] = bind(step, step.theirs, in_float64(drawn))()  # type: ignore[assignment]
    roundings = max(step.case.steps * 2**-24 if step.case.function.endswith("prod") else 0, 1e-5)
    bound = 2**-6 if min(each.element_size() for each in (*found, drawn[-1])) == 2 else roundings
    return are_close(found, exact, bound)


def _peer_time(peer: str, step: Step, sets: Sequence[Sequence[Tensor]]) -> float:
    """PyTorch's gradients of products wait for the device, and so cannot be captured."""
    torch.compiler.reset()
    function = step.theirs if peer == "torch" else torch.compile(step.theirs, dynamic=False)
    calls = [bind(step, function, each) for each in sets]
    if peer == "torch" and step.function.endswith("prod"):
        return queued_time(calls, lambda _: torch.get_device_module(DEVICE).synchronize())
    return device_time(calls)[0]


def sweep(steps: Sequence[Step], peers: Sequence[str], results: Results) -> None:
    """Times the steps that the results still lack, and prints a line for each."""
    for step, dtype in ((step, dtype) for step in steps for dtype in DTYPES):
        if (step.title, dtype) in results.timings:
            continue
        torch.manual_seed(0)
        sets = [draw(step, dtype)]
        moved = bytes_moved(step, sets[0])
        sets += [draw(step, dtype) for _ in range(1, buffer_sets(moved))]

        seconds, found = device_time([bind(step, step.ours, each) for each in sets])
        if not is_right(step, sets[0], found):
            raise BenchmarkError(f"wrong result: {step.title}, in {dtype}")
        timers = {name: partial(_peer_time, name, step, sets) for name in PEERS if name in peers}
        if step.function == "cumprod":  # which takes too long to compile
            timers.pop("compile", None)
        us, failed = with_peers({"ops": seconds}, timers)
        results.add(step.title, dtype, moved, us, failed)
        release_memory()
        times = ", ".join(f"{name} {each:.1f}" for name, each in us.items())
        print(f"{step.title}, in {dtype}: {times} µs", flush=True)
