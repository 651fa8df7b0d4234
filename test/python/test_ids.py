"""Ids out of range, false promises, and plans."""

import copy
import io
from functools import partial

import pytest
import torch
from common import DEVICE, gradient, needs_gpu, random, tensor
from torch.testing import assert_close

import ops_torch as ops


def gather(x, ids, segments, **options):
    return ops.gather_segment_sum(x, torch.zeros_like(ids), ids, segments, x[:, 0], **options)


FUNCTIONS = {
    "unsorted_sum": ops.unsorted_segment_sum,
    "softmax": ops.segment_softmax,
    "gather": gather,
    **{
        name: partial(ops.segment_reduce, reduce=name)
        for name in ("mean", "prod", "max", "min", "logsumexp")
    },
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
each_operator = pytest.mark.parametrize(
    "function", [ops.unsorted_segment_sum, ops.segment_softmax, gather]
)


def some_ids(count=6):
    return torch.arange(count, device=DEVICE) % 3


def no_waiting(monkeypatch):
    """Makes it an error to compare a plan by value."""
    monkeypatch.setattr(torch, "equal", None)


@each_function
@pytest.mark.parametrize("planned", [False, True])
def test_an_id_that_is_too_large_is_an_error_once(function, planned):
    x, ids = random(6, 2), some_ids() + 1
    plan = ops.plan_segments(ids, 3) if planned else None
    ops.synchronize()
    with pytest.raises(IndexError, match="3") as raised:
        function(x, ids, 3, plan=plan)
        ops.synchronize()
    assert isinstance(raised.value, RuntimeError)
    ops.synchronize()

    def dropping(x):
        return function(x, ids, 3, plan=plan, drop_out_of_range=True)

    padded = ids.masked_fill(ids == 3, -1)
    assert_close(dropping(x), function(x, padded, 3))
    assert_close(gradient(dropping, x), gradient(lambda x: function(x, padded, 3), x))
    ops.synchronize()


def test_a_source_that_is_too_large_is_an_error():
    x, sources, ids = tensor([1.0, 2]), tensor([1, 2]), tensor([0, 0])
    with pytest.raises(IndexError, match="2"):
        ops.gather_segment_sum(x, sources, ids, 1)
        ops.synchronize()
    assert ops.gather_segment_sum(x, sources, ids, 1, drop_out_of_range=True).item() == 2


@needs_gpu
@each_function
def test_a_gradient_does_not_report_an_id_again(function):
    x = random(6, 2, requires_grad=True)
    y = function(x, some_ids() + 1, 3)
    with pytest.raises(IndexError):
        ops.synchronize()
    y.backward(torch.ones_like(y))
    ops.synchronize()


@needs_gpu
def test_a_later_call_raises_the_error():
    ops.unsorted_segment_sum(random(6), some_ids(), 2)
    torch.cuda.synchronize()
    with pytest.raises(IndexError):
        ops.sum(random(3))
    ops.sum(random(3))


def test_sorted_ids_may_end_in_padding_but_not_fall():
    x, ids = torch.ones(9000, 40, device=DEVICE), torch.arange(9000, device=DEVICE) // 900
    padded = ids.masked_fill(ids == 9, -1)
    assert (ops.unsorted_segment_sum(x, padded, 9, sorted=True) == 900).all()
    few = ops.unsorted_segment_sum(x[::15], ids[::15].flip(0), 10, sorted=True)
    assert (few == 60).all(), "a call that does not rely on the promise is right without it"
    with pytest.raises(RuntimeError, match="sorted"):  # in f64 the only instance relies on it
        ops.unsorted_segment_sum(x.double(), ids.flip(0), 10, sorted=True)
        ops.synchronize()


@each_operator
@pytest.mark.parametrize("count", [6, 600])
def test_a_plan_is_refused_once_its_ids_have_changed(function, count):
    x, edges = random(count, 2), some_ids(count).repeat(2, 1)
    plan = ops.plan_segments(edges[1], 3)
    edges[0, 0] = 1
    assert_close(function(x, edges[1], 3, plan=plan), function(x, edges[1], 3))
    edges[1, 0] = 1
    with pytest.raises(RuntimeError, match="ids changed in place"):
        function(x, edges[1], 3, plan=plan)


@each_operator
@pytest.mark.parametrize("inference", [False, True])
def test_the_plan_of_other_ids_is_refused(function, inference):
    with torch.inference_mode(inference):
        x, edges = random(6, 2), torch.stack([some_ids(), some_ids().flip(0)])
        plan = ops.plan_segments(edges[0], 3)
        function(x, edges[0], 3, plan=plan)
        for each in (plan, plan.clone()):
            with pytest.raises(RuntimeError, match="of other ids"):
                function(x, edges[1], 3, plan=each)


def test_new_ids_at_an_old_address_are_other_ids():
    x, plan = random(6), ops.plan_segments(some_ids(), 3)
    for _ in range(4):
        with pytest.raises(RuntimeError, match="of other ids"):
            ops.unsorted_segment_sum(x, some_ids() // 2, 3, plan=plan)


def test_the_plan_of_the_ids_is_no_source_plan():
    ids = some_ids()
    plan = ops.plan_segments(ids, 3)
    with pytest.raises(RuntimeError, match=r"source_plan is not plan_segments\(sources, 3\)"):
        ops.gather_segment_sum(random(3), ids.flip(0), ids, 3, plan=plan, source_plan=plan)


@each_function
def test_a_plan_with_its_own_ids_never_waits(function, monkeypatch):
    no_waiting(monkeypatch)
    x, edges = random(6, 2), some_ids().repeat(2, 1)
    plan = ops.plan_segments(edges[1], 3)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, torch.clone):
        gradient(lambda x: function(x, edges[1], 3, plan=plan), x)
    with torch.inference_mode():
        function(x, edges[1], 3, plan=plan)


class Pool(torch.nn.Module):
    def __init__(self, ids):
        super().__init__()
        self.register_buffer("ids", ids)
        self.register_buffer("plan", ops.plan_segments(ids, 3))

    def forward(self, x):
        return ops.unsorted_segment_sum(x, self.ids, 3, plan=self.plan)


def test_a_plan_travels_with_its_module(monkeypatch):
    x, pool, loaded = random(6), Pool(some_ids()), Pool(some_ids().flip(0))
    file = io.BytesIO()
    torch.save(pool.state_dict(), file)
    file.seek(0)
    loaded.load_state_dict(torch.load(file))
    copies = loaded, copy.deepcopy(pool).cpu().to(DEVICE)
    for each in copies:
        assert_close(each(x), pool(x))
    assert_close(ops.unsorted_segment_sum(x, pool.ids.int(), 3, plan=pool.plan), loaded(x))
    no_waiting(monkeypatch)
    for each in copies:
        each(x)


def test_a_compiled_call_checks_its_plan():
    x, pool = random(6), Pool(some_ids())
    compiled = torch.compile(pool, fullgraph=True, backend="aot_eager")
    assert_close(gradient(compiled, x), gradient(pool, x))
    pool.ids[0] = 1
    with pytest.raises(RuntimeError, match="changed in place"):
        compiled(x.requires_grad_())


@needs_gpu
def test_a_plan_under_capture():
    x, pool = random(6), Pool(some_ids())
    expected, unchecked, graph = pool(x), copy.deepcopy(pool), torch.cuda.CUDAGraph()
    pool.ids[0] = 1
    with torch.cuda.graph(graph):
        y = unchecked(x)
        with pytest.raises(RuntimeError, match="changed in place"):
            pool(x)
    graph.replay()
    assert_close(y, expected)
