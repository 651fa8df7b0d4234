"""The operators under the compiler, autocast, modes, threads, streams and graphs."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from common import DEVICE, OURS, each_function, finite, gradient, ids_for, needs_gpu, random
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import ops_torch as ops
from ops_torch import _internals


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        self.calls.append((operator, arguments))
        return operator(*arguments, **(options or {}))


def planned(x):
    return ops.unsorted_segment_sum(x, ids_for(x), 4, plan=ops.plan_segments(ids_for(x), 4))


def weighted(x):
    return ops.gather_segment_sum(x, ids_for(x).abs(), ids_for(x), 4, x[:, :, 0])


def fading(x):
    return ops.linear_recurrence(x[:, :1], x, 1)


def at_extremes(x):
    along_rows = ops.max(x, 0).values + ops.min(x, 0).values
    return along_rows + x.flatten()[ops.argmax(x)] + x.flatten()[ops.argmin(x)]


def at_segment_extremes(x):
    places = ops.segment_argmax(x, ids_for(x), 4), ops.segment_argmin(x, ids_for(x), 4)
    return x.gather(0, torch.cat(places).clamp(max=len(x) - 1))


def test_opcheck_passes_for_every_operator():
    with Recorder() as recorder:
        for function in (
            *OURS.values(),
            planned,
            at_extremes,
            at_segment_extremes,
            weighted,
            fading,
        ):
            function(random(5, 3, 2))  # a reduction then saves nothing
            gradient(function, random(5, 3, 2))
        gradient(lambda x: ops.logcumsumexp(x, 0), random(300, 2))  # which is long enough to save
    calls = dict(reversed(recorder.calls))
    names = torch._C._dispatch_get_all_op_names()
    names = {name.removeprefix("ops_torch::") for name in names if "ops_torch::" in name}
    for name in sorted(names - {"traced", "substitute"}):  # which have no kernels of their own
        operator = getattr(torch.ops.ops_torch, name).default
        last = name.removeprefix("segment_").startswith("arg")  # it has no gradient
        arguments = [
            each.detach().requires_grad_(each.is_floating_point() and not last)
            if isinstance(each, torch.Tensor)
            else each
            for each in calls[operator]
        ]
        assert set(torch.library.opcheck(operator, tuple(arguments)).values()) == {"SUCCESS"}


@each_function
def test_compiles_as_one_graph(name):
    torch.compiler.reset()
    function = finite(name)
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    x = random(5, 3, 2)
    assert_close(compiled(x.requires_grad_()), function(x))
    assert_close(gradient(compiled, x), gradient(function, x))


@pytest.mark.parametrize("name", ["logsumexp", "cummax"])
def test_compiled_autograd_takes_a_graph_that_was_recorded_eagerly(name):
    torch.compiler.reset()
    x = random(5, 3, 2, requires_grad=True)
    total = finite(name)(x).sin().sum()
    with torch._dynamo.config.patch(compiled_autograd=True):
        torch.compile(lambda y: y.backward(), backend="aot_eager")(total)
    assert_close(x.grad, torch.autograd.grad(finite(name)(x).sin().sum(), x)[0])


def check_compiled_autograd(function, x, fullgraph):
    """The forward pass is eager."""
    x = x.detach().requires_grad_()
    total = function(x).sin().sum()
    compiler = torch.compile(backend="aot_eager", fullgraph=fullgraph)
    with torch._dynamo.compiled_autograd._enable(compiler):
        total.backward()
    assert_close(x.grad, gradient(lambda x: function(x).sin(), x))


@each_function
def test_compiled_autograd_takes_a_gradient_as_one_graph(name):
    torch.compiler.reset()
    check_compiled_autograd(finite(name), random(5, 3, 2), fullgraph=True)


@pytest.mark.parametrize("name", ["logsumexp", "amax", "norm_1", "cumprod", "segment_max"])
def test_compiled_autograd_takes_a_gradient_penalty(name):
    def first(x):
        return torch.autograd.grad(finite(name)(x).sin().sum(), x, create_graph=True)[0]

    torch.compiler.reset()
    check_compiled_autograd(first, random(5, 3, 2), fullgraph=False)


@pytest.mark.parametrize("function", [ops.sum, ops.mean, ops.logsumexp, ops.cumprod])
def test_compiled_autograd_follows_a_dim_that_changes(function):
    torch.compiler.reset()
    for dim in (1, 0, 2, 1):
        check_compiled_autograd(partial(function, dim=dim), random(3, 3, 3), fullgraph=True)


def test_functions_in_a_frame_that_the_compiler_gives_up_on():
    def results(x):
        for _ in range(1):
            torch._dynamo.graph_break()
        return [function(x) for function in OURS.values()]

    torch.compiler.reset()
    x = random(5, 3, 2)
    assert_close(torch.compile(results, backend="eager")(x), results(x))


def model(x):
    hidden = ops.logcumsumexp(x.sin().transpose(0, 1), 1).transpose(0, 1)
    pooled = ops.segment_reduce(hidden, ids_for(x).abs(), x.shape[0], "mean")
    loss = ops.multilabel_soft_margin_loss(ops.diagonal(pooled, 1), x[0].T[:, :1] > 0)
    return loss + ops.vector_norm(ops.cummax(x, 0).values) + ops.sum(planned(x))


def test_one_inductor_graph_serves_every_size():
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    for rows, stance in ((9, "default"), (12, "fail_on_recompile")):
        x = random(rows, 6, 3)
        with torch.compiler.set_stance(stance):
            assert_close(gradient(compiled, x), gradient(model, x))


@torch._dynamo.config.patch(capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True)
def test_compiles_with_sizes_that_depend_on_data():
    def function(x):
        totals = ops.unsorted_segment_sum(x, ids, ids.max().item() + 1)
        return ops.sum(totals) + ops.amax(x[x > 0], 0)

    x, ids = random(20), ids_for(random(20))
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_close(gradient(compiled, x), gradient(function, x))


@each_function
def test_meta_tensors_give_shapes(name):
    x = random(5, 3, 2)
    assert OURS[name](x.to("meta")).shape == OURS[name](x).shape


@each_function
def test_autocast_widens_what_torch_does_on_a_gpu(name):
    widens = name.startswith(("sum", "prod", "logsumexp", "norm", "cumsum", "cumprod", "loss"))
    widens |= name.startswith(("softmax", "log_softmax", "layer_norm", "cross_entropy"))
    widens |= name == "rms_norm" and _internals.AUTOCAST_WIDENS_RMS_NORM
    x = random(5, 3, 2, dtype=torch.bfloat16, requires_grad=True)
    with torch.autocast(DEVICE, torch.bfloat16):
        y = OURS[name](x)
    assert_close(y, OURS[name](x.float() if widens else x))
    assert torch.autograd.grad(y, x, torch.ones_like(y))[0].dtype == torch.bfloat16


def test_a_view_is_not_copied():
    view = random(8, 6, 4).permute(2, 0, 1)[1:, ::2]
    with Recorder() as recorder:
        ops.logcumsumexp(view, 1)
        ops.sum(view, (0, 2))
        ops.multilabel_soft_margin_loss(view, view)
    assert [operator.namespace for operator, _ in recorder.calls] == ["ops_torch"] * 3


def test_modes_and_transforms_see_the_operators():
    x = random(3, 4)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ops.cumsum(x, 1)
    assert "ops_torch::cumsum" in {event.name for event in profile.events()}
    assert_close(torch.vmap(lambda row: ops.cumsum(row, 0))(x), x.cumsum(1))
    with torch.inference_mode():
        assert_close(ops.cumsum(x * 1, 1), x.cumsum(1))


def of_any_shape(x):
    """Calls every function with dims from the end, or with sizes of x."""
    ids, rows = ids_for(x), x.shape[0]
    extremes, state = ops.cummax(x, -1, initial=x.select(-1, 0), return_state=True)
    reductions = ops.sum, ops.prod, ops.mean, ops.amax, ops.amin, ops.argmax, ops.argmin
    return (
        *(each(x, -1) for each in (*reductions, ops.logsumexp, ops.cumprod, ops.logcumsumexp)),
        *(extremes.values, state, ops.cummin(x, -1).indices, ops.sum(x)),
        ops.cumsum(x, dim=-1, dtype=torch.float64),
        ops.vector_norm(x, torch.inf, (0, -1), keepdim=True),
        ops.linear_recurrence(x[:1], x, -1, initial=x.select(-1, 0)),
        ops.unsorted_segment_sum(x, ids, rows, plan=ops.plan_segments(ids, rows)),
        ops.segment_reduce(x, ids, num_segments=rows + 1, reduce="mean"),
        ops.segment_softmax(x, ids, rows),
        ops.gather_segment_sum(x, ids, ids, rows),
        ops.MultiLabelSoftMarginLoss(reduction="none")(x, x[:1]),
        *(
            ops.diagonal(x, 1 - rows, -2, -1),
            ops.diag_embed(x),
            ops.diagflat(x),
            ops.diag(x.flatten()),
        ),
    )


@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
def test_a_trace_freezes_no_size_dim_or_dtype():
    def total(function):
        return lambda x: sum(each.sum() for each in function(x))

    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(of_any_shape, random(3, 2, dtype=torch.float32)), file)
    file.seek(0)
    traced, x = torch.jit.load(file), random(5, 3, 2)
    assert_close(traced(x), of_any_shape(x))
    assert_close(gradient(total(traced), x), gradient(total(of_any_shape), x))


def test_each_function_compiles_on_its_own():
    torch.compiler.reset()
    with torch._dynamo.config.patch(recompile_limit=1):
        for function in (ops.sum, ops.mean):
            torch.compile(function, fullgraph=True, backend="eager")(random(3))


def test_threads_with_one_shape_keep_their_own_tensors():
    def totals(value):
        x = torch.full((300,), value, device=DEVICE)
        return {ops.sum(x).item() for _ in range(100)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(totals, range(4))) == [{300 * value} for value in range(4)]


@needs_gpu
def test_runs_on_the_current_stream():
    x = torch.zeros(1 << 22, device=DEVICE)
    for value in (1, 2):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            x.fill_(value)
            assert ops.cumsum(x, 0)[-1].item() == value << 22


@pytest.mark.skipif(DEVICE == "cpu" or torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_runs_on_the_device_of_its_tensors():
    assert ops.sum(torch.ones(5, device="cuda:1")).item() == 5
    assert torch.cuda.current_device() == 0


@needs_gpu
@each_function
def test_replays_from_a_graph(name):
    x = 1 + random(3000, 3, 2) / 100
    gradient(OURS[name], x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y, slope = OURS[name](x), gradient(OURS[name], x)
    x.copy_(random(*x.shape))
    graph.replay()
    assert_close((y, slope), (OURS[name](x), gradient(OURS[name], x)), rtol=0, atol=0)
