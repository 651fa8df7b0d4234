"""The segment functions with `offsets`, `dim`, `fill`, `per_element` and broadcast weights."""

import math
from functools import partial

import pytest
import torch
from common import DEVICE, check_all, check_batch, gradient, model_gather, random, tensor
from torch.func import vmap
from torch.testing import assert_close

import ops_torch as ops

REDUCTIONS = "sum", "mean", "prod", "max", "min", "logsumexp"
OFFSETS, IDS = [1, 3, 3, 6], [-1, 0, 0, 2, 2, 2, -1]


def weighted(x, *ids, dim=0, **options):
    sources = torch.arange(x.shape[dim], device=DEVICE).flip(0) // 2
    weight = x.movedim(dim, 0).flatten(1)[:, 0]
    return ops.gather_segment_sum(x, sources, *ids, weight=weight, dim=dim, **options)


FUNCTIONS = {
    **{name: partial(ops.segment_reduce, reduce=name, fill=0.5) for name in REDUCTIONS},
    "unsorted_sum": ops.unsorted_segment_sum,
    "softmax": ops.segment_softmax,
    "gather": weighted,
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def assert_same(ours, model, x):
    dy = torch.randn_like(model(x))
    assert_close(ours(x), model(x))
    assert_close(gradient(ours, x, dy), gradient(model, x, dy))


@each_function
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_offsets_give_what_their_ids_do(function, dtype):
    ours = partial(function, offsets=tensor(OFFSETS, dtype=dtype))
    assert_same(ours, lambda x: function(x, tensor(IDS), 3), random(7, 2, 3))


@each_function
def test_derivatives_with_offsets(function):
    check_all(partial(function, offsets=tensor(OFFSETS), dim=1), random(2, 7))


@each_function
@pytest.mark.parametrize("dims", [(0, 0), (None, 0), (0, None)])
def test_a_batch_with_offsets(function, dims):
    both = random(3, 7, 2), tensor([OFFSETS, [0, 0, 7, 7], [2, 4, 5, 5]])
    arguments = [each[0] if dim is None else each for each, dim in zip(both, dims, strict=True)]
    check_batch(lambda x, offsets: function(x, offsets=offsets), *arguments, dims=dims)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "softmax", "gather"])
def test_offsets_compile_once_for_any_lengths(name):
    def function(x, offsets):
        return FUNCTIONS[name](x, offsets=offsets, dim=1)

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager", dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for x, offsets in ((random(2, 7), OFFSETS), (random(3, 9), [0, 1, 5, 5, 9])):
            offsets, x = tensor(offsets), x.requires_grad_()
            assert_same(partial(compiled, offsets=offsets), partial(function, offsets=offsets), x)


@each_function
def test_no_segments_and_no_rows(function):
    x, padding = random(7, 2), tensor([-1] * 7)
    assert_same(partial(function, offsets=tensor([4])), lambda x: function(x, padding, 0), x)
    assert_close(function(x[:0], offsets=tensor([0, 0])), function(x[:0], padding[:0], 1))


@each_function
@pytest.mark.parametrize("offsets", [[0, 4, 3], [-1, 2, 3], [0, 2, 8]])
def test_bad_offsets_are_an_error(function, offsets):
    x = random(7, 2)
    with pytest.raises(RuntimeError, match="offset"):
        function(x, offsets=tensor(offsets))
        ops.synchronize()
    with pytest.raises(RuntimeError, match="offset"):
        vmap(lambda each: function(x, offsets=each))(tensor([offsets, [5, 6, 7]]))
        ops.synchronize()


@each_function
@pytest.mark.parametrize("dim", [1, -1])
def test_dim(function, dim):
    ids = tensor(IDS).flip(0)
    ours, x = lambda x: function(x, ids, 3, dim=dim), random(2, 7, 7)
    assert_same(ours, lambda x: function(x.movedim(dim, 0), ids, 3).movedim(0, dim), x)
    assert ours(x).is_contiguous()


def test_ids_of_two_dims_start_at_dim():
    x, ids = random(2, 3, 2, 4), tensor([[0, 1], [1, -1], [4, 0]])
    expected = torch.stack([ops.unsorted_segment_sum(each, ids, 5) for each in x])
    assert_close(ops.unsorted_segment_sum(x, ids, 5, dim=1), expected)
    expected = torch.stack([ops.segment_softmax(each, ids, 5) for each in x])
    assert_close(ops.segment_softmax(x, ids, 5, dim=1), expected)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_fill_replaces_only_an_empty_segment(reduce):
    x, ids = tensor([-math.inf, math.inf]), tensor([0, 2])
    result = ops.segment_reduce(x, ids, 3, reduce, fill=-7)
    assert result.tolist() == [-math.inf, -7, math.inf]


def test_fill_of_integers():
    x = tensor([3, 4], dtype=torch.int16)
    result = ops.segment_reduce(x, offsets=tensor([0, 0, 2]), reduce="max", fill=-1)
    assert_close(result, tensor([-1, 4], dtype=torch.int16))


@pytest.mark.parametrize("dim", [0, 1, 2])
@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 4, 5), (3, 1, 5), (1, 4, 1)])
def test_one_id_an_element(shape, dim):
    x, ids = random(3, 4, 5), torch.randint(3, shape, device=DEVICE)
    lengths = [*x.shape[:dim], 4, *x.shape[dim + 1 :]]

    def model(x, reduce):
        start = x.new_full(lengths, 9)
        return start.scatter_reduce(dim, ids.expand_as(x), x, reduce, include_self=False)

    def softmax(x):
        return x.exp() / model(x.exp(), "sum").gather(dim, ids.expand_as(x))

    options = {"ids": ids, "num_segments": 4, "dim": dim, "per_element": True}
    ours = partial(ops.segment_reduce, reduce="max", fill=9, **options)
    assert_same(ours, partial(model, reduce="amax"), x)
    assert_same(partial(ops.segment_softmax, **options), softmax, x)


def test_a_bad_id_stays_in_its_line():
    x = tensor([[1.0, 2], [4, 8]])
    total = partial(ops.unsorted_segment_sum, x, num_segments=2, dim=1, per_element=True)
    assert total(tensor([[0, 2], [-1, 1]]), drop_out_of_range=True).tolist() == [[1, 0], [0, 8]]
    with pytest.raises(IndexError):
        total(tensor([[0, 2], [0, 1]]))
        ops.synchronize()
    assert ops.unsorted_segment_sum(x, tensor([[0, 1], [1, 1]]), 2).tolist() == [1, 14]


@pytest.mark.parametrize("shape", [(), (1,), (7, 1), (7, 2, 1), (7, 1, 1), (7, 1, 3), (1, 2)])
def test_weights_broadcast(shape):
    x, sources, ids = random(4, 2, 3), tensor([0, 3, 3, 1, 2, 0, 1]), tensor(IDS)

    def model(weight):
        full = weight.view(*shape, *[1] * (3 - len(shape))).expand(7, 2, 3)
        return model_gather(x, sources, ids, 3, full)

    assert_same(partial(ops.gather_segment_sum, x, sources, ids, 3), model, random(*shape))


def test_weights_have_their_edges_at_dim():
    x, sources, ids, weight = random(2, 4, 3), tensor(IDS).abs(), tensor(IDS), random(2, 7, 1)
    expected = torch.stack([model_gather(x[i], sources, ids, 3, weight[i, :, 0]) for i in (0, 1)])
    assert_close(ops.gather_segment_sum(x, sources, ids, 3, weight, dim=-2), expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, TypeError, "give ids and num_segments, or offsets"),
        ({"ids": IDS}, TypeError, "give ids and num_segments"),
        ({"offsets": OFFSETS, "num_segments": 3}, TypeError, "one or the other"),
        ({"offsets": OFFSETS, "plan": IDS}, RuntimeError, "plan is for ids"),
        ({"offsets": [OFFSETS]}, RuntimeError, "offsets has shape"),
        ({"offsets": [0.5]}, RuntimeError, "offsets has dtype"),
        ({"offsets": OFFSETS, "dim": 2}, IndexError, "dim 2 is out of range"),
        ({"offsets": OFFSETS, "fill": "0"}, TypeError, "fill must be a number"),
        ({"offsets": OFFSETS, "per_element": True}, RuntimeError, "neither offsets"),
        ({"ids": IDS, "num_segments": 3, "dim": 1}, RuntimeError, "from dim 1 on"),
        ({"ids": IDS, "num_segments": 3, "per_element": True}, RuntimeError, "do not broadcast"),
    ],
)
def test_errors_name_their_cause(options, error, message):
    options = {name: tensor(each) if type(each) is list else each for name, each in options.items()}
    with pytest.raises(error, match=message):
        ops.segment_reduce(random(7, 2), **options)
