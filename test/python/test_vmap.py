"""`vmap`, which makes one call of a batch, and `functionalize`."""

from functools import partial

import pytest
import torch
from common import OURS, check_batch, each_function, finite, gradient, ids_for, random, tensor
from test_torch_features import Recorder
from torch.func import functionalize, grad, vmap
from torch.testing import assert_close

import ops_torch as ops


@each_function
def test_a_batch_gives_what_its_entries_do(name):
    check_batch(finite(name), random(5, 3, 3, 2), dims=2)


@each_function
def test_a_larger_batch_takes_no_more_calls(name):
    def calls(size):
        with Recorder() as recorder:
            vmap(grad(lambda x: OURS[name](x).sum()))(random(size, 5, 3, 2))
        return [operator for operator, _ in recorder.calls if operator.namespace == "ops_torch"]

    assert calls(2) == calls(4) != []


@each_function
def test_an_empty_batch(name):
    x, function = random(0, 3, 2, 2), vmap(OURS[name])
    assert function(x).shape == (0, *OURS[name](random(3, 2, 2)).shape)
    assert gradient(function, x).shape == x.shape


@pytest.mark.parametrize(
    "function",
    [
        partial(ops.sum, keepdim=True),
        partial(ops.var, correction=0),
        partial(ops.logcumsumexp, dim=0),
        lambda x: ops.cummax(x, 0, initial=x - 1).values,
        lambda x: ops.linear_recurrence(x, x, 0, initial=x),
        lambda x: ops.segment_softmax(x, tensor(0), 1),
        ops.diagflat,
    ],
)
def test_a_batch_of_scalars(function):
    check_batch(function, random(3))


def test_indices_count_within_an_entry():
    x = random(3, 4, 5)
    assert_close(vmap(ops.argmax)(x), x.flatten(1).argmax(1))


def test_entries_of_the_highest_rank():
    check_batch(partial(ops.logcumsumexp, dim=-1), random(2, *[1] * 7, 3))


BY_IDS = {
    **{name: partial(ops.segment_reduce, reduce=name) for name in ("sum", "mean", "prod")},
    "softmax": ops.segment_softmax,
    "planned": lambda x, ids, n: ops.unsorted_segment_sum(
        x, ids, n, plan=ops.plan_segments(ids, n)
    ),
    "sorted": lambda x, ids, n: ops.unsorted_segment_sum(x[0, 0], ids[0, 0], n, sorted=True),
}


def batch_of_ids(*shape):
    return torch.randint(-1, 3, shape).to(random().device)


@pytest.mark.parametrize("dims", [(0, 0), (None, 0), (0, None)])
@pytest.mark.parametrize("name", BY_IDS)
def test_a_batch_of_ids(name, dims):
    both = zip((random(3, 4, 2, 2), batch_of_ids(3, 4, 2)), dims, strict=True)
    arguments = [each[0] if dim is None else each for each, dim in both]
    check_batch(lambda x, ids: BY_IDS[name](x, ids, 3), *arguments, dims=dims)


@pytest.mark.parametrize("batched", ["weight", "x", "sources", "ids", "weight x sources ids"])
def test_a_batch_of_graphs(batched):
    def gather(weight, x, sources, ids):
        return ops.gather_segment_sum(x, sources, ids, 4, weight)

    given = {"weight": random(2, 6, 2), "x": random(2, 3, 2, 2)}
    given |= {"sources": batch_of_ids(2, 6), "ids": batch_of_ids(2, 6).int()}
    dims = tuple(0 if name in batched.split() else None for name in given)
    arguments = [each if name in batched.split() else each[0] for name, each in given.items()]
    check_batch(gather, *arguments, dims=dims)


def test_an_id_that_is_too_large_does_not_reach_the_next_entry():
    def pool(ids, **options):
        return ops.unsorted_segment_sum(tensor([1.0, 2]), ids, 2, **options)

    ids = tensor([[0, 2], [1, 1]])
    assert vmap(partial(pool, drop_out_of_range=True))(ids).tolist() == [[1, 0], [0, 3]]
    with pytest.raises(IndexError, match="the id"):
        vmap(pool)(ids)
        ops.synchronize()


def test_an_empty_batch_of_ids():
    x = random(5, 2)
    assert vmap(lambda ids: BY_IDS["planned"](x, ids, 4))(ids_for(x).expand(0, 5)).shape == (
        0,
        4,
        2,
    )


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("rows", [(), (2, 3)])
def test_a_batch_of_loss_weights(rows, reduction):
    loss = partial(ops.multilabel_soft_margin_loss, reduction=reduction)
    check_batch(loss, random(*rows, 4), random(4), random(2, 4), dims=(None, None, 0))


def test_an_empty_batch_gives_a_loss_weight_no_gradient():
    by_weight = grad(ops.multilabel_soft_margin_loss, 2)
    x = random(0, 3, 4)
    assert vmap(by_weight, (0, 0, None))(x, x, random(4)).shape == (0, 4)


@each_function
def test_functionalize(name):
    def total(x):
        return finite(name)(x.clone().mul_(2)).sin().sum()

    x = random(5, 3, 2)
    assert_close(functionalize(total)(x), total(x))
    assert_close(grad(functionalize(total))(x), gradient(total, x))
    assert_close(functionalize(grad(total))(x), gradient(total, x))
