"""torch's ways of calling, and `accelerate()`."""

import inspect
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from common import DEVICE, gradient, random, tensor
from test_torch_features import Recorder
from torch.nn.functional import multilabel_soft_margin_loss
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint

import ops_torch as ops

inf, nan = math.inf, math.nan


def test_the_names_that_torch_takes_from_numpy():
    x = random(2, 3)
    for name in ("input", "x", "a"):
        assert_close(ops.sum(**{name: x}, axis=np.int32(1), keepdims=True), x.sum(1, True))
    assert_close(ops.var(x, correction=np.float32(0.5)), x.var(correction=0.5))
    assert_close(ops.vector_norm(x, np.int64(1)), x.abs().sum())
    assert ops.cumsum(x.float(), axis=0, dtype=float).dtype == torch.float64
    with pytest.raises(TypeError, match="two names"):
        ops.sum(x, dim=0, axis=1)


def takes_a_dim(function):
    return inspect.isfunction(function) and "dim" in inspect.signature(function).parameters


@pytest.mark.parametrize("function", [*filter(takes_a_dim, vars(ops).values())])
def test_a_dim_may_be_a_numpy_integer(function):
    x = random(2, 3)
    given = [x, x] if function is ops.linear_recurrence else [x]
    ids = torch.zeros_like(x[0], dtype=torch.int64)
    needed = {"sources": ids, "ids": ids, "num_segments": 1}
    given += [
        each for name, each in needed.items() if name in inspect.signature(function).parameters
    ]
    assert_close(function(*given, dim=np.int64(1)), function(*given, dim=1))


@pytest.mark.parametrize(
    ("x", "order", "expected"),
    [
        ([3e30, 4e30, 5e30], 3, 6e30),
        ([3e-30, 4e-30, 5e-30], 3, 6e-30),
        ([1e-30, 1e-30], -1, 5e-31),
        ([0, 0], 0.5, 0),
        ([0, 2], -2, 0),
        ([1, inf], 3, inf),
        ([2, inf], -3, 2),
        ([1, nan], 3, nan),
        ([0, nan, -inf, 2], 0, 3),
        ([-3, 2], -inf, 2),
        ([], 3, 0),
    ],
)
def test_a_norm_of_any_order(x, order, expected):
    found = ops.vector_norm(tensor(x, dtype=torch.float32), order)
    assert_close(found, tensor(float(expected)), rtol=1e-6, atol=0, equal_nan=True)


@pytest.mark.parametrize("order", [0.5, 1, 2, 3, -1, 0, inf, -inf])
@pytest.mark.parametrize("dy", [1.0, inf, nan])
def test_a_norm_has_the_gradient_0_at_0(order, dy):
    found = gradient(lambda x: ops.vector_norm(x, order), tensor([0.0, 0]), tensor(dy))
    assert found.tolist() == [0, 0]
    assert gradient(lambda x: ops.vector_norm(x, order), tensor([0.0, 2]))[0] == 0


def test_max_with_a_dim_sends_the_gradient_to_the_first_tie():
    x = tensor([[1.0, 3, 3], [nan, 0, nan]])
    assert ops.max(x, 1).indices.tolist() == [1, 0]
    assert gradient(lambda x: ops.max(x, 1).values, x).tolist() == [[0, 1, 0], [1, 0, 0]]
    assert gradient(ops.max, x[0]).tolist() == [0, 0.5, 0.5]


def test_a_target_or_a_weight_may_broadcast_the_input():
    x, target, weight = random(1, 4), random(3, 4), random(3, 1)
    for others in ((target,), (target[0], weight)):
        ours = gradient(lambda x, others=others: ops.multilabel_soft_margin_loss(x, *others), x)
        assert_close(ours, gradient(lambda x, y=others: multilabel_soft_margin_loss(x, *y), x))


def test_out_is_written_whole_or_not_at_all():
    x = random(2, 3)
    values, indices = x.new_zeros(2), x.new_zeros(2)
    with pytest.raises(RuntimeError, match="out has dtype"):
        ops.max(x, 1, out=(values, indices))
    with pytest.raises(RuntimeError, match="no gradient"):
        ops.amax(x.clone().requires_grad_(), 1, out=values)
    assert values.tolist() == [0, 0]
    with pytest.warns(UserWarning, match="resized"):
        assert ops.sum(x, 0, out=values) is values
    assert_close(values, x.sum(0))
    assert_close(ops.cumsum(x.clone(), 1), ops.cumsum(x, 1, out=x))


def operators_of(function, *arguments):
    with Recorder() as recorder:
        function(*arguments)
    return [op.name().partition("::")[2] for op, _ in recorder.calls if op.namespace == "ops_torch"]


def model(x):
    """Its results differ from torch's own, at the masked first step."""
    scores = (x + tensor([-inf, 0, 0], dtype=x.dtype)).logcumsumexp(1)[:, 1:]
    scores = scores / scores.norm(dim=1, keepdim=True)
    return scores.max(0).values.sum() + torch.linalg.norm(x.var(0))


def model_on_ops(x):
    scores = ops.logcumsumexp(x + tensor([-inf, 0, 0], dtype=x.dtype), 1)[:, 1:]
    scores = scores / ops.vector_norm(scores, dim=1, keepdim=True)
    return ops.sum(ops.max(scores, 0).values) + ops.vector_norm(ops.var(x, 0))


def accelerated(x):
    with ops.accelerate():
        return model(x)


def test_a_model_runs_on_ops_unedited():
    x = random(4, 3)
    assert operators_of(accelerated, x) == operators_of(model_on_ops, x)
    assert_close(gradient(accelerated, x), gradient(model_on_ops, x))
    assert operators_of(model, x) == []


def test_the_call_log_shows_the_forward_and_the_backward_pass(tmp_path):
    program = f"""
import torch, ops_torch
with ops_torch.accelerate():
    torch.randn(5, 7, device="{DEVICE}", requires_grad=True).logcumsumexp(1).amax().backward()
"""
    log = tmp_path / "calls.txt"
    subprocess.run([sys.executable, "-c", program], env={**os.environ, "OPS_LOG": log}, check=True)
    calls = [line for line in log.read_text().splitlines() if "--shape 5x7" in line]
    assert any("amax" in line for line in calls)
    assert ["--backward" in line for line in calls if "logcumsumexp" in line] == [False, True]


class Subclass(torch.Tensor):
    pass


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.diagonal(),
        lambda x: x.to(torch.complex64).sum(),
        lambda x: x.to("meta").sum(),
        lambda x: x.to_sparse().sum(),
        lambda x: x.as_subclass(Subclass).sum(),
        lambda x: x.view(*[1] * 8, -1).sum(),
        lambda x: torch.max(x, x[0, 0]),
        lambda x: torch.max(x.long(), x[0, 0].long()),
        lambda x: x.min(other=x),
        lambda x: torch.linalg.norm(x, 2),
        lambda x: x.norm("nuc"),
        lambda x: multilabel_soft_margin_loss(x[:, :1], x),
        lambda x: multilabel_soft_margin_loss(x, x, 2.0),
        lambda x: multilabel_soft_margin_loss(x, 1.0),
        lambda x: x.mean(1, dtype=torch.complex64),
        lambda x: TwoTensor(x, x.clone()).logsumexp(0),
    ],
)
def test_what_stays_with_torch(function):
    x = random(3, 3)
    with ops.accelerate():
        assert operators_of(function, x) == []


@pytest.mark.parametrize("function", [torch.logsumexp, torch.var, torch.std])
def test_torch_converts_to_a_wider_out(function):
    x = random(3, 4).float()
    expected = function(x, 0, out=random(4).double())
    with ops.accelerate():
        assert_close(function(x, 0, out=random(4).double()), expected)


@pytest.mark.parametrize("function", [ops.logsumexp, ops.vector_norm])
def test_autocast_passes_over_a_call_with_out(function):
    x = random(3, 4).bfloat16()
    expected = function(x, dim=0)
    with torch.autocast(DEVICE, torch.bfloat16):
        assert_close(function(x, dim=0, out=x.new_empty(0)), expected, rtol=0, atol=0)


@pytest.mark.parametrize("strict", [False, True])
def test_it_exports(strict):
    module = type("Model", (torch.nn.Module,), {"forward": lambda _, x: accelerated(x)})()
    x = random(4, 3)
    program = torch.export.export(module, (x,), strict=strict)
    assert operators_of(program.module(), x) == operators_of(model_on_ops, x)


def test_other_threads_are_left_alone():
    with ops.accelerate(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(operators_of, model, random(4, 3)).result() == []


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("inside", [False, True])
def test_a_checkpoint_recomputes_on_ops(reentrant, inside):
    x = random(4, 3, requires_grad=True)
    with ops.accelerate():
        y = checkpoint(
            lambda x: checkpoint(model, x, use_reentrant=False), x, use_reentrant=reentrant
        )
        if inside:
            y.backward()
    if not inside:
        y.backward()
    assert_close(x.grad, gradient(model_on_ops, x))
    assert operators_of(lambda: checkpoint(model, x, use_reentrant=reentrant).backward()) == []


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_autocast_gives_the_dtypes_that_torch_does(dtype):
    def results(x):
        reductions = x.sum(), x.prod(), x.logsumexp(0), x.norm(), x.var(), x.mean(), x.amax()
        scans = x.cumsum(0), x.cumprod(0), x.logcumsumexp(0), x.cummax(0).values
        return [each.dtype for each in (*reductions, *scans, multilabel_soft_margin_loss(x, x))]

    x = random(4, 3, dtype=dtype)
    with torch.autocast(DEVICE, torch.bfloat16):
        expected = results(x)
        with ops.accelerate():
            assert results(x) == expected


@pytest.mark.parametrize("inside", [False, True])
def test_it_compiles_as_one_graph(inside):
    def checkpointed(x):
        return checkpoint(model, x, use_reentrant=False)

    torch.compiler.reset()
    x = random(4, 3)
    if inside:
        found = gradient(torch.compile(accelerated, fullgraph=True, backend="aot_eager"), x)
    else:
        with ops.accelerate():
            found = gradient(torch.compile(checkpointed, fullgraph=True, backend="aot_eager"), x)
    assert_close(found, gradient(model_on_ops, x))


def after_a_break_in_a_loop(x):
    for _ in range(1):
        torch._dynamo.graph_break()
    return x.sum(), x.mean(), x.sin(), x.cos()


def after_a_test_of_values(x):
    for _ in range(2):
        if x.sum() > 100:
            break
        x = x.sin() + x.cos()
    return x.amin(), x.amax()


@pytest.mark.parametrize("function", [after_a_break_in_a_loop, after_a_test_of_values])
def test_what_the_compiler_gives_up_on_runs_its_own_methods(function):
    torch.compiler.reset()
    x = random(3)
    with ops.accelerate():
        found = torch.compile(function, backend="aot_eager")(x)
    assert_close(found, function(x))


def test_a_compiled_backward_call_recomputes_each_checkpoint_s_own_method():
    def gradients(x):
        found = []
        for method in (torch.Tensor.sum, torch.Tensor.mean):
            leaf = x.clone().requires_grad_()
            with ops.accelerate():
                y = checkpoint(method, leaf, use_reentrant=True)
            y.backward()
            found.append(leaf.grad.tolist())
        return found

    torch.compiler.reset()
    for function in (gradients, torch.compile(gradients, backend="aot_eager")):
        assert function(random(2)) == [[1, 1], [0.5, 0.5]]


def test_a_checkpoint_recomputes_on_ops_if_the_first_context_is_compiled():
    program = f"""
import torch, ops_torch
from torch.utils.checkpoint import checkpoint

def body(x):
    torch._dynamo.graph_break()
    return x.logsumexp(0)

def step(x):
    with ops_torch.accelerate():
        return checkpoint(body, x, use_reentrant=False)

x = torch.full([2], -torch.inf, device="{DEVICE}", requires_grad=True)
torch.compile(step, backend="aot_eager")(x).backward()
assert x.grad.tolist() == [0, 0], x.grad
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_compiled_backward_call_unpacks_a_checkpoint_once():
    torch.compiler.reset()
    x = random(4, 3, requires_grad=True)
    y = checkpoint(model_on_ops, x, use_reentrant=False)
    torch.compile(lambda y: y.backward(), backend="aot_eager")(y)
    assert_close(x.grad, gradient(model_on_ops, x))
