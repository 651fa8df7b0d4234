"""The indices and the variances of segments, and the mean and the extremes of gathered rows."""

import math
from functools import partial

import pytest
import torch
from common import gradient, model_gather_reduce, random, tensor
from test_higher_derivatives import check_all
from test_torch_features import Recorder
from test_vmap import batch_of_ids, check_batch
from torch.func import vmap
from torch.testing import assert_close

import ops_torch as ops

inf, nan = math.inf, math.nan
each_reduce = pytest.mark.parametrize("reduce", ["sum", "mean", "max", "min"])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8, torch.int64])
@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_an_index_is_the_first_tie_or_the_number_of_rows(name, dtype):
    x, ids = (random(200, 3).abs() * 2).floor().to(dtype), batch_of_ids(200)
    groups = [(ids == s).nonzero().squeeze(1) for s in range(3)]
    expected = [rows[getattr(torch, name)(x[rows], 0)] for rows in groups]
    function = getattr(ops, f"segment_{name}")
    assert_close(function(x, ids, 4), torch.stack([*expected, tensor([200] * 3)]))
    assert_close(function(x.T, ids, 4, dim=1), function(x, ids, 4).T)
    assert_close(function(x, ids, 4, plan=ops.plan_segments(ids, 4)), function(x, ids, 4))


def test_an_index_counts_along_the_whole_dim():
    x = tensor([[9, 1, nan, 5, nan, 2, 7, 9]], requires_grad=True)
    assert ops.segment_argmin(x, offsets=tensor([1, 5, 5, 7]), dim=1).tolist() == [[2, 8, 5]]
    x, ids = tensor([[1.0, 4], [3, 2]]), tensor([[0, 1], [0, 1]])
    assert ops.segment_argmax(x, ids, 2, per_element=True).tolist() == [[1, 2], [2, 0]]


@pytest.mark.parametrize("dims", [(0, 0), (None, 0), (0, None)])
def test_an_index_counts_within_its_entry_of_a_batch(dims):
    x = random(3, 4, 2)
    cuts = tensor([[0, 2, 2, 4], [1, 1, 3, 3], [0, 1, 2, 3]])
    for names, function in (
        (batch_of_ids(3, 4), lambda x, ids: ops.segment_argmax(x, ids, 4)),
        (cuts, lambda x, offsets: ops.segment_argmax(x, offsets=offsets)),
    ):
        pairs = list(zip((x, names), dims, strict=True))
        entries = [[each[0 if dim is None else i] for each, dim in pairs] for i in range(3)]
        found = vmap(function, dims)(*(each[0] if dim is None else each for each, dim in pairs))
        assert_close(found, torch.stack([function(*entry) for entry in entries]))


@pytest.mark.parametrize("name", ["var", "std"])
def test_a_variance_is_that_of_the_segment_alone(name):
    x, offsets = random(9, 2, dtype=torch.float32).round() + 1e6, tensor([1, 5, 5, 8])
    function = partial(getattr(ops, f"segment_{name}"), offsets=offsets, fill=7)

    def model(x):
        first, last = (getattr(torch, name)(each, 0) for each in (x[1:5], x[5:8]))
        return torch.stack([first, torch.full_like(first, 7), last])

    assert_close(function(x), model(x.double()).float())
    assert_close(gradient(function, x), gradient(model, x.double()).float())
    check_all(function, random(9, 2))


def test_a_lone_row_has_no_variance_and_spoils_no_other():
    function = partial(ops.segment_var, ids=tensor([0, 1, 1]), num_segments=3)
    x = tensor([5.0, 1, 3])
    assert_close(function(x), tensor([nan, 2, 0]), equal_nan=True)
    assert gradient(lambda x: function(x)[1], x).tolist() == [0, -2, 2]
    curvature = torch.autograd.functional.hessian(lambda x: function(x)[1], x)
    assert curvature.tolist() == [[0, 0, 0], [0, 1, -1], [0, -1, 1]]


SOURCES, IDS = [0, 2, -1, 1, 1, 0, -1, 2], [0, 0, 0, 1, 1, 1, 2, -1]


@each_reduce
@pytest.mark.parametrize("shape", [(8,), (8, 2), (8, 2, 3)])
def test_gathered_rows_by_x_and_the_weight(reduce, shape):
    edges = tensor(SOURCES), tensor(IDS), 4, reduce

    def ours(x, weight):
        return ops.gather_segment_reduce(x, *edges, weight, fill=3)

    inputs = random(3, 2, 3, requires_grad=True), random(*shape, requires_grad=True)
    found, expected = ours(*inputs), model_gather_reduce(inputs[0], *edges, inputs[1], fill=3)
    assert_close(found, expected)
    dy = torch.randn_like(found)
    assert_close(*(torch.autograd.grad(y, inputs, dy) for y in (found, expected)))
    check_all(ours, *inputs)


@each_reduce
def test_offsets_and_plans_give_what_ids_do(reduce):
    sources, ids, x, weight = tensor(SOURCES), tensor(IDS), random(3, 4), random(8, 1)
    plans = {"plan": ops.plan_segments(ids, 4), "source_plan": ops.plan_segments(sources, 3)}

    def step(*grouping, **options):
        inputs = x.detach().requires_grad_(), weight.detach().requires_grad_()
        y = ops.gather_segment_reduce(
            inputs[0], sources, *grouping, reduce=reduce, weight=inputs[1], **options
        )
        return y, torch.autograd.grad(y, inputs, torch.ones_like(y))

    assert_close(step(offsets=tensor([0, 3, 6, 7, 7])), step(ids, 4))
    assert_close(step(ids, 4, **plans), step(ids, 4))


def test_ties_split_the_gradient_of_a_gathered_maximum():
    def largest(x):
        return ops.gather_segment_reduce(x, tensor([0, 1, 1, 2]), tensor([0] * 4), 1, "max")

    assert gradient(largest, tensor([5.0, 5, 1]), tensor([3.0])).tolist() == [1, 2, 0]


@each_reduce
def test_a_step_stores_no_row_for_each_edge(reduce):
    x, weight = random(4, 16, requires_grad=True), random(100, requires_grad=True)
    with Recorder() as recorder:
        y = ops.gather_segment_reduce(x, batch_of_ids(100), batch_of_ids(100), 3, reduce, weight)
        torch.autograd.grad(y, (x, weight), torch.ones_like(y))
    tensors = [each for _, given in recorder.calls for each in given if torch.is_tensor(each)]
    assert max(each.numel() for each in tensors) < 100 * 16


@pytest.mark.parametrize("reduce", ["mean", "max"])
@pytest.mark.parametrize("batched", ["weight", "x", "ids", "weight x sources ids"])
def test_a_batch_of_graphs(batched, reduce):
    def gather(weight, x, sources, ids):
        return ops.gather_segment_reduce(x * weight[0, 0], sources, ids, 4, reduce, weight, fill=0)

    given = {"weight": random(2, 6, 2), "x": random(2, 3, 2, 2)}
    given |= {"sources": batch_of_ids(2, 6), "ids": batch_of_ids(2, 6).int()}
    dims = tuple(0 if name in batched.split() else None for name in given)
    arguments = [each if name in batched.split() else each[0] for name, each in given.items()]
    check_batch(gather, *arguments, dims=dims)


def test_bad_arguments_are_named():
    x, ids = random(3, 2), tensor([0, 1, 2])
    with pytest.raises(RuntimeError, match="the choices are sum, mean, max, min"):
        ops.gather_segment_reduce(x, ids, ids, 3, "prod")
    with pytest.raises(TypeError, match="correction must be a number"):
        ops.segment_std(x, ids, 3, correction=None)
    with pytest.raises(IndexError, match="the source 3"):
        ops.gather_segment_reduce(x, ids + 1, ids, 3, "max")
        ops.synchronize()
