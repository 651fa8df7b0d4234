"""`ops_torch.scatter`, against loops that follow the rules of `torch_scatter`."""

import itertools
import math
from functools import partial

import pytest
import torch
from common import DEVICE, check_all, check_batch, gradient, needs_gpu, random, tensor
from torch.testing import assert_close

import ops_torch as ops
from ops_torch import _scatter, scatter

FOLDS = {
    "sum": torch.sum,
    "mul": torch.prod,
    "mean": torch.mean,
    "min": torch.amin,
    "max": torch.amax,
    "logsumexp": lambda x: x.logsumexp(0),
    "std": lambda x: x.std() if len(x) > 1 else 0 * x.sum(),
}


def segments_of(src, index, dim, size):
    """Each place of the result, its line of `src`, and the steps of that which belong to it."""
    dim %= src.ndim
    if index.ndim == 1:
        index = index.view(*[1] * dim, -1)
    index = index.view(*index.shape, *[1] * (src.ndim - index.ndim)).expand_as(src)
    for place in itertools.product(*map(range, resized(src, dim, size))):
        line = (*place[:dim], slice(None), *place[dim + 1 :])
        yield place, line, (index[line] == place[dim]).nonzero()[:, 0]


def resized(src, dim, size):
    return [size if d == dim % src.ndim else n for d, n in enumerate(src.shape)]


def model(reduce, src, index, dim, size):
    result = src.new_full(resized(src, dim, size), int(reduce == "mul"))
    for place, line, steps in segments_of(src, index, dim, size):
        if len(steps):
            result[place] = FOLDS[reduce](src[line][steps])
    return result


def model_places(reduce, src, index, dim, size):
    result = torch.full(resized(src, dim, size), src.shape[dim], device=DEVICE)
    for place, line, steps in segments_of(src, index, dim, size):
        if len(steps):
            result[place] = steps[getattr(src[line][steps], f"arg{reduce}")()]
    return result


def assert_same(ours, expected, src):
    src = src.requires_grad_()
    wanted = expected(src)
    dy = torch.randn_like(wanted)
    assert_close(ours(src.detach()), wanted)
    assert_close(ours(src), wanted)
    assert ours(src).is_contiguous()
    assert_close(gradient(ours, src, dy), torch.autograd.grad(wanted, src, dy)[0])


def values_of(function):
    def call(*arguments, **options):
        result = function(*arguments, **options)
        return result[0] if isinstance(result, tuple) else result

    return call


def some_index(*shape):
    return torch.randint(3, shape, device=DEVICE)


# For a src of [2, 5, 3]: the index and its dim.
INDICES = {
    "first": lambda: (some_index(2), 0),
    "middle": lambda: (some_index(5).int(), 1),
    "last": lambda: (some_index(3), -1),
    "one": lambda: (some_index(1), 1),
    "batched": lambda: (some_index(2, 5), 1),
    "expanded": lambda: (some_index(1, 5, 1).expand(2, 5, 3), 1),
    "columns": lambda: (some_index(1, 5, 3), -2),
    "full": lambda: (some_index(2, 5, 3), 0),
}


@pytest.mark.parametrize("kind", INDICES)
@pytest.mark.parametrize("reduce", FOLDS)
def test_scatter(reduce, kind):
    src, (index, dim) = random(2, 5, 3), INDICES[kind]()
    named = getattr(scatter, f"scatter_{reduce}")
    expected = partial(model, reduce, index=index, dim=dim, size=4)
    assert_same(lambda x: values_of(named)(x, index, dim, None, 4), expected, src)
    if reduce not in ("logsumexp", "std"):
        assert_same(lambda x: scatter.scatter(x, index, dim, None, 4, reduce), expected, src)
    if reduce in ("min", "max"):
        tied = src.detach().round()
        assert_close(named(tied, index, dim, None, 4)[1], model_places(reduce, tied, index, dim, 4))


@pytest.mark.parametrize("kind", INDICES)
def test_softmaxes(kind):
    src, (index, dim) = random(2, 5, 3), INDICES[kind]()

    def logs(x):
        result = torch.empty_like(x)
        for _, line, steps in segments_of(x, index, dim, 3):
            result[line][steps] = x[line][steps].log_softmax(0)
        return result

    assert_same(lambda x: scatter.scatter_log_softmax(x, index, dim), logs, src)
    assert_same(lambda x: scatter.scatter_softmax(x, index, dim), lambda x: logs(x).exp(), src)


def test_log_softmax_keeps_its_digits():
    logs = scatter.scatter_log_softmax(tensor([1e8, 1e8, -math.inf, 5]), tensor([0, 0, 0, -1]))
    assert_close(logs, tensor([-math.log(2), -math.log(2), -math.inf, 0]))


# For a src of [2, 5, 3]: offsets, and the same as a sorted index.
SORTED = {
    "vector": ([0, 0, 2, 2], [1, 1]),
    "broadcast": ([[0, 2, 2, 5]], [[0, 0, 2, 2, 2]]),
    "batched": ([[0, 2, 2, 5], [0, 1, 5, 5]], [[0, 0, 2, 2, 2], [0, 1, 1, 1, 1]]),
    "last": ([[[0, 1, 3, 3]], [[0, 0, 0, 3]]], [[[0, 1, 1]], [[2, 2, 2]]]),
}


@pytest.mark.parametrize("kind", SORTED)
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_sorted_segments(reduce, kind):
    src, (indptr, index) = random(2, 5, 3), map(tensor, SORTED[kind])
    dim = index.ndim - 1
    expected = partial(model, reduce, index=index, dim=dim, size=3)
    for form, options in (("coo", {"index": index, "dim_size": 3}), ("csr", {"indptr": indptr})):
        named = partial(getattr(scatter, f"segment_{reduce}_{form}"), **options)
        general = partial(getattr(scatter, f"segment_{form}"), reduce=reduce, **options)
        assert_same(values_of(named), expected, src)
        assert_same(general, expected, src)
        if reduce in ("min", "max"):
            assert_close(named(src)[1], model_places(reduce, src, index, dim, 3))


@pytest.mark.parametrize("kind", SORTED)
def test_gathers(kind):
    indptr, index = map(tensor, SORTED[kind])
    dim, rows = index.ndim - 1, random(2, 5, 3)
    full = index.view(*index.shape, *[1] * (2 - dim)).expand_as(rows)
    for ours in (
        partial(scatter.gather_coo, index=index),
        partial(scatter.gather_csr, indptr=indptr),
    ):
        src = random(*resized(rows, dim, 3))
        assert_same(ours, lambda x: x.gather(dim, full), src)
        assert ours(src.detach(), out=rows) is rows
        assert_close(rows, src.gather(dim, full))


def test_rows_outside_the_offsets():
    src, indptr = tensor([[1.0, 2, 4, 8]] * 2), tensor([[1, 2, 3], [0, 0, 2]])
    sums = scatter.segment_csr(src, indptr)
    assert sums.tolist() == [[2, 4], [0, 3]]
    assert scatter.gather_csr(sums, indptr).tolist() == [[0, 2, 4], [3, 3, 0]]
    assert scatter.gather_csr(sums, indptr, -src).tolist() == [[-1, 2, 4, -8], [3, 3, -4, -8]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("scatter_add", [6, -1, 13]),
        ("scatter_mul", [6, -1, 36]),
        ("scatter_mean", [3, -1, 13]),
        ("scatter_max", [3, -1, 9]),
        ("scatter_min", [1, -1, 4]),
        ("scatter_std", [2, math.nan, 3]),
        ("scatter_logsumexp", [3.4076059, -1, 9.0067153]),
        ("segment_add_coo", [6, -1, 13]),
        ("segment_mean_coo", [3, -1, 13]),
        ("segment_max_coo", [3, -1, 9]),
        ("segment_add_csr", [4, 0, 4]),
        ("segment_mean_csr", [2, 0, 4]),
        ("segment_max_csr", [3, 0, 4]),
    ],
)
def test_out(name, expected):
    index = tensor([0, 2, 2, 3] if name.endswith("csr") else [0, 0, 2])
    function, src, out = (
        values_of(getattr(scatter, name)),
        tensor([1.0, 3, 4]),
        tensor([2.0, -1, 9]),
    )
    assert function(src, index, out=out) is out
    assert_close(out, tensor(expected, dtype=out.dtype), equal_nan=True)
    check_all(lambda x, start: function(x, index, out=start.exp() + 0), random(3), random(3))


def test_one_extreme_takes_the_gradient():
    src, index = tensor([5.0, 5, 1, 2]), tensor([0, 0, 1, 3])
    assert gradient(lambda x: scatter.scatter(x, index, reduce="max"), src).tolist() == [1, 0, 1, 1]
    _, places = scatter.scatter_max(src, index, out=tensor([0.0, 1, 7, 7]))
    assert places.tolist() == [0, 4, 4, 4], "out wins a tie"


@pytest.mark.parametrize("dtype", [torch.int8, torch.int16, torch.int32, torch.int64])
def test_integers_keep_their_dtype(dtype):
    ints = partial(tensor, dtype=dtype)
    src, index, indptr = ints([-3, -4, 100, 101]), tensor([0, 0, 2, 2]), tensor([0, 2, 2, 4])
    assert_close(scatter.scatter_sum(src, index), tensor([-7, 0, 201]).to(dtype))
    assert_close(scatter.scatter_mean(src, index), ints([-4, 0, 100]))
    assert_close(scatter.segment_mean_coo(src, index), ints([-4, 0, 100]))
    assert_close(scatter.segment_mean_csr(src, indptr), ints([-3, 0, 100]))
    assert_close(scatter.scatter(src, index, reduce="min"), ints([-4, 0, 100]))
    assert_close(scatter.scatter_max(src, index), (ints([-3, 0, 101]), tensor([0, 4, 3])))
    assert_close(scatter.gather_csr(src[:3], indptr), ints([-3, -3, 100, 100]))


def test_a_biased_std():
    result = scatter.scatter_std(tensor([1.0, 3, 5]), tensor([0, 0, 2]), unbiased=False)
    assert result.tolist() == [1, 0, 0]


@pytest.mark.parametrize("reduce", FOLDS)
def test_nothing_to_reduce(reduce):
    function, index = values_of(getattr(scatter, f"scatter_{reduce}")), some_index(0)
    assert function(random(0, 2), index, 0).shape == (0, 2)
    result = function(random(0, 2, requires_grad=True), index, 0, dim_size=1)
    assert result.tolist() == [[reduce == "mul"] * 2] and result.requires_grad
    assert function(random(0, 3), some_index(0, 3), dim_size=2).shape == (0, 2)


def test_no_offsets():
    assert scatter.segment_csr(random(0, 2), some_index(0)).shape == (0, 2)
    assert scatter.gather_csr(random(0, 2), some_index(0)).shape == (0, 2)


def of_every_kind(src, index):
    options = {"index": index, "dim": 0, "dim_size": 3}
    names = "sum", "mean", "max", "std", "softmax", "log_softmax"
    results = [values_of(getattr(scatter, f"scatter_{name}"))(src, **options) for name in names]
    return torch.cat([*results, scatter.gather_coo(src, index[:, 0] if index.ndim > 1 else index)])


@pytest.mark.parametrize("index", [[0, 2, 0, 2], [[0, 1], [1, 1], [0, 0], [1, 0]]])
def test_transforms_and_the_compiler(index, monkeypatch):
    monkeypatch.setattr(_scatter, "FEWEST_PLANNED_IDS", 0)
    src, index = random(4, 2), tensor(index)
    function = partial(of_every_kind, index=index)
    check_all(function, src)
    check_batch(of_every_kind, random(2, 4, 2), torch.stack([index, index.flip(0)]))
    torch.compiler.reset()
    assert_same(torch.compile(function, fullgraph=True, backend="aot_eager"), function, src)


def test_a_write_that_torch_does_not_count_is_seen(monkeypatch):
    monkeypatch.setattr(_scatter, "FEWEST_PLANNED_IDS", 0)
    src, index = random(5, 2).requires_grad_(), some_index(5)
    for _ in range(2):
        assert_close(scatter.scatter_mean(src, index, 0, None, 3), model("mean", src, index, 0, 3))
        index.data.copy_(2 - index)


@needs_gpu
def test_a_graph_replays_with_a_new_index():
    src, index, graph = random(50, 2), some_index(50), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda.synchronize()
        scatter.scatter_sum(src, index, 0, None, 3)
    with torch.cuda.graph(graph, stream=stream):
        result = scatter.scatter_sum(src, index, 0, None, 3)
    index.copy_(2 - index)
    graph.replay()
    assert_close(result, model("sum", src, index, 0, 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, i: scatter.scatter(x, i, reduce="any"), ValueError, "'any'"),
        (lambda x, i: scatter.segment_coo(x, i[:2], reduce="mul"), ValueError, "'mul'"),
        (lambda x, i: scatter.scatter(x, i, 2), IndexError, "dim 2"),
        (lambda x, i: scatter.scatter(x, i, 0), RuntimeError, "do not broadcast"),
        (lambda x, i: scatter.scatter(x, i.float()), RuntimeError, "index has dtype"),
        (lambda x, i: scatter.scatter(x, i, dim_size=-1), RuntimeError, "dim_size is -1"),
        (lambda x, i: scatter.scatter(x, i, dim_size=2), IndexError, "the id 2"),
        (lambda x, i: scatter.scatter(x, i, out=x[:1]), RuntimeError, "out has shape"),
        (lambda x, i: scatter.scatter(x, i, out=x.float()), RuntimeError, "out is torch.float32"),
        (lambda x, i: scatter.scatter(x[0, 0], i), RuntimeError, "scalar"),
        (lambda x, i: scatter.scatter_softmax(i, i), ValueError, "floating-point"),
        (lambda x, i: scatter.segment_csr(x, i[None, None]), RuntimeError, "indptr has 3 dims"),
        (lambda x, i: scatter.segment_csr(x, i.repeat(3, 1)), RuntimeError, "not broadcast"),
        (lambda x, i: scatter.segment_csr(x, i, x[:1]), RuntimeError, "out has shape"),
        (lambda x, i: scatter.segment_csr(x, i.repeat(2, 1) * 2), RuntimeError, "offset"),
        (lambda x, i: scatter.gather_csr(x, i[:2]), RuntimeError, "src has 2 segments"),
        (lambda x, i: scatter.gather_coo(x, i), IndexError, "the id 2"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    src = random(2, 3)
    before = src.clone()
    with pytest.raises(error, match=message):
        call(src, tensor([0, 1, 2]))
        ops.synchronize()
    assert_close(src, before)
