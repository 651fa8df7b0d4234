"""Recurrences, carried states, the segment softmax and the sum of gathered rows."""

import math
import os
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from common import DEVICE, gradient, model_gather, model_recurrence, random, tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import ops_torch as ops

inf, nan = math.inf, math.nan
EXAMPLES = Path(__file__).parents[2] / "example"
both_ways = pytest.mark.parametrize("reverse", [False, True])


@both_ways
@pytest.mark.parametrize("dim", [0, -1])
def test_a_recurrence_and_its_three_gradients(dim, reverse):
    a = (random(4, 3, 4) * (random(4, 3, 4) > -0.5)).requires_grad_()
    b = random(4, 3, 4, requires_grad=True)
    initial = torch.randn_like(b.select(dim, 0)).requires_grad_()

    def run(a, b, initial=None):
        return ops.linear_recurrence(a, b, dim, initial=initial, reverse=reverse, return_state=True)

    h, final = run(a, b, initial)
    assert_close(h, model_recurrence(a, b, dim, initial, reverse))
    assert_close(final, h.select(dim, 0 if reverse else -1))
    assert gradcheck(run, (a, b, initial), fast_mode=True)
    assert gradcheck(run, (a, b), fast_mode=True)


def test_a_recurrence_broadcasts_and_promotes():
    decay, start = (random(3, dtype=torch.float32, requires_grad=True) for _ in range(2))
    b = random(2, 9, 3, dtype=torch.bfloat16)
    ours = ops.linear_recurrence(decay, b, 1, initial=start)
    model = model_recurrence(decay.expand(b.shape), b.float(), 1, start)
    assert_close(ours, model)
    slopes = [torch.autograd.grad(h.sum(), (decay, start)) for h in (ours, model)]
    assert_close(*slopes)


def test_a_long_recurrence_keeps_its_digits():
    a, b = (random(4096, 2, dtype=torch.float32).sigmoid() for _ in range(2))
    exact = model_recurrence(a.double().cpu(), b.double().cpu(), 0)
    assert_close(ops.linear_recurrence(a, b, 0).double().cpu(), exact, rtol=5e-7, atol=0)


@both_ways
@pytest.mark.parametrize("name", ["cumsum", "cumprod", "logcumsumexp"])
@pytest.mark.parametrize("exclusive", [False, True])
def test_both_states_have_gradients(name, exclusive, reverse):
    def scan(x, initial):
        options = {"exclusive": exclusive, "reverse": reverse, "return_state": True}
        return getattr(ops, name)(x, 1, initial=initial, **options)

    for length in (3, 0):
        inputs = random(2, length, requires_grad=True), random(2, requires_grad=True)
        assert gradcheck(scan, inputs, fast_mode=True)


@pytest.mark.parametrize(
    ("name", "total"), [("cumsum", lambda x: x.sum(0)), ("logcumsumexp", lambda x: x.logsumexp(0))]
)
def test_a_stream_of_bf16_steps_does_not_drift(name, total):
    x = torch.full((600, 2), 0.1, dtype=torch.bfloat16, device=DEVICE)
    state = None
    for step in x.split(1):
        y, state = getattr(ops, name)(step, 0, initial=state, return_state=True)
    assert_close(state, total(x.double()), rtol=1e-12, atol=0)
    assert_close(y[0], state.bfloat16())


@pytest.mark.parametrize("dtype", [torch.float32, torch.int16])
def test_streamed_indices_count_from_the_first_piece(dtype):
    x = (4 * random(3, 40)).to(dtype)
    state, pieces = None, []
    for piece in x.tensor_split([5, 5, 17], 1):
        extremes, state = ops.cummax(piece, 1, initial=state, return_state=True)
        pieces.append(extremes)
    whole = x.cummax(1)
    assert_close([torch.cat(each, 1) for each in zip(*pieces, strict=True)], list(whole))
    assert state.tolist() == [
        [v, i, 40] for v, i in zip(*(each[:, -1].tolist() for each in whole), strict=True)
    ]


def test_running_extremes_go_on_from_one_value_a_line():
    x, start = tensor([[0.0, 6]] * 3), tensor([5.0, 6, 7])
    values, indices = ops.cummax(x, 1, initial=start)
    assert values.tolist() == [[5, 6], [6, 6], [7, 7]]
    assert indices.tolist() == [[-1, 1], [-1, 1], [-1, -1]]
    values, indices = ops.cummin(x, 1, initial=tensor(5), reverse=True)
    assert (values.tolist(), indices.tolist()) == ([[0, 5]] * 3, [[0, 2]] * 3)
    assert gradient(lambda v: ops.cummax(x, 1, initial=v).values, start).tolist() == [1, 1, 2]


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32])
def test_an_initial_extreme_does_not_wrap_around(dtype):
    x = tensor([-5, -3], dtype=dtype)
    assert ops.cummax(x, 0, initial=tensor(-(2**40))).values.tolist() == [-5, -3]


def test_a_scalar_carries_a_state():
    y, state = ops.cumsum(tensor(2), 0, initial=tensor(5), return_state=True)
    assert (y.tolist(), state.tolist(), state.dtype) == (7, 7, torch.int64)
    slope = gradient(lambda x: ops.cumprod(x, 0, initial=tensor(5.0)), tensor(2.0))
    assert slope.tolist() == 5


def test_a_softmax_of_masked_large_and_dropped_scores():
    x = tensor([-inf, -inf, 1e8, 1e8, -inf, nan, 0])
    ids = tensor([0, 0, 1, 1, 1, 7, 2])
    softmax = partial(ops.segment_softmax, ids=ids, num_segments=3, drop_out_of_range=True)
    assert softmax(x).tolist() == [0, 0, 0.5, 0.5, 0, 0, 1]
    slope = gradient(softmax, x, tensor([1.0, 2, 4, 0, 5, nan, 3]))
    assert slope.tolist() == [0, 0, 1, -1, 0, 0, 0]


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_gathered_rows_and_their_gradients(rank):
    sources, ids = tensor([0, 4, 4, -1, 2, 5, 1]), tensor([2, 0, 2, 1, 3, 0, 2], dtype=torch.int32)
    x = random(5, 3, 2, requires_grad=True)
    weight = random(*(7, 3, 2)[:rank], requires_grad=True)
    plans = {"plan": ops.plan_segments(ids, 3), "source_plan": ops.plan_segments(sources, 5)}
    for options in ({}, plans):

        def run(x, weight, options=options):
            return ops.gather_segment_sum(
                x, sources, ids, 3, weight, drop_out_of_range=True, **options
            )

        assert_close(run(x, weight), model_gather(x, sources, ids, 3, weight))
        assert gradcheck(run, (x, weight), fast_mode=True)
        assert gradgradcheck(run, (x, weight), fast_mode=True)


def test_unweighted_rows_may_change_before_the_gradient():
    leaf = random(3, requires_grad=True)
    x = leaf * 1
    y = ops.gather_segment_sum(x, tensor([2, 2, 0]), tensor([0, 1, 1]), 2)
    x.relu_()
    assert torch.autograd.grad(y.sum(), leaf)[0].tolist() == [1, 0, 2]


def attention(scores, x, decay):
    edges = torch.arange(len(scores), device=DEVICE)
    sources, ids = edges * 3 % len(x), edges % len(x)
    mixed = ops.gather_segment_sum(
        x, sources, ids, len(x), ops.segment_softmax(scores, ids, len(x))
    )
    h, state = ops.linear_recurrence(decay, mixed, 0, initial=x[0], return_state=True)
    return h.square().sum() + ops.logcumsumexp(x, 0, initial=state).sum()


def test_the_patterns_compile_together_for_every_size():
    torch.compiler.reset()
    compiled = torch.compile(attention, fullgraph=True, dynamic=True, backend="aot_eager")
    for edges, nodes, stance in ((11, 5, "default"), (17, 7, "fail_on_recompile")):
        inputs = [random(*shape, requires_grad=True) for shape in ((edges, 3), (nodes, 3, 4), (4,))]
        with torch.compiler.set_stance(stance):
            assert_close(*(torch.autograd.grad(f(*inputs), inputs) for f in (compiled, attention)))


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype, device=DEVICE)


def edges(*shape):
    return ones(*shape, dtype=torch.int64)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.cumsum(ones(2, 3), 1, initial=ones(3)), RuntimeError, r"expected \[2\]"),
        (lambda: ops.cummax(ones(2, 3), 1, initial=ones(3)), RuntimeError, r"or \[2, 3\] for a"),
        (lambda: ops.cummin(ones(2, 3), 0, initial=ones(1, 3)), RuntimeError, "one value a line"),
        (lambda: ops.cumsum(edges(3), 0, initial=ones()), RuntimeError, "initial has dtype"),
        (lambda: ops.cumsum(ones(3), 0, initial=0.0), TypeError, "initial must be a Tensor"),
        (lambda: ops.cumsum(ones(3), 0, return_state=1), TypeError, "return_state must be"),
        (lambda: ops.linear_recurrence(ones(2), ones(3), 0), RuntimeError, "size"),
        (lambda: ops.linear_recurrence(ones(2), ones(2), 1), IndexError, "dim 1"),
        (lambda: ops.linear_recurrence(edges(2), edges(2), 0), NotImplementedError, "i64"),
        (
            lambda: ops.gather_segment_sum(ones(2), edges(3), edges(3), 2, source_plan=edges(5)),
            RuntimeError,
            r"source_plan has shape \[5\], expected \[12\]",
        ),
        (lambda: ops.segment_softmax(ones(2, 3), edges(3), 1), RuntimeError, "ids has shape"),
        (lambda: ops.gather_segment_sum(ones(2), ones(2), edges(2), 1), RuntimeError, "sources"),
        (
            lambda: ops.gather_segment_sum(ones(2), edges(3), edges(2), 1),
            RuntimeError,
            "one length",
        ),
        (
            lambda: ops.gather_segment_sum(ones(2, 4), edges(3), edges(3), 1, ones(3, 2)),
            RuntimeError,
            "weight has shape",
        ),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_min_gru_learns_as_it_does_in_pytorch():
    printed = subprocess.check_output([sys.executable, EXAMPLES / "min_gru.py"], text=True)
    assert "ops_torch   PyTorch" in printed


def test_sharded_results_match_those_of_one_device():
    ranks = 2 if DEVICE == "cpu" else min(torch.cuda.device_count(), 2)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={port}", EXAMPLES / "sharded.py"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    printed = subprocess.check_output(launch, text=True, env=loopback, timeout=300)
    assert printed.count("matches that of one device") == 2 * ranks
