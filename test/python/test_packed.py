"""Scans with offsets. The tests that take every function cover more of torch's transforms."""

import math
from functools import partial
from itertools import pairwise

import pytest
import torch
from common import DEVICE, by_segments, gradient, needs_gpu, random, tensor
from test_higher_derivatives import check_all, tangent
from test_vmap import check_batch
from torch.testing import assert_close

import ops_torch as ops

inf, nan = math.inf, math.nan
ENDS = [2, 3, 3, 40, 41, 97]  # of 100 steps


def recurrence(x, dim, **options):
    return ops.linear_recurrence(x.cos(), x, dim, **options)


def fading(x, dim, **options):
    return ops.linear_recurrence(0.75, x, dim, **options)


def values(scan, x, dim, **options):
    found = scan(x, dim, **options)
    if not options.get("return_state"):
        return found.values
    return found[0].values, found[1][..., 0]


SCANS = {
    **{name: getattr(ops, name) for name in ("cumsum", "cumprod", "logcumsumexp")},
    **{
        f"{name}_exclusive": partial(getattr(ops, name), exclusive=True)
        for name in ("cumsum", "cumprod", "logcumsumexp")
    },
    "cummax": partial(values, ops.cummax),
    "cummin": partial(values, ops.cummin),
    "recurrence": recurrence,
    "fading": fading,
}
each_scan = pytest.mark.parametrize("name", SCANS)
each_way = pytest.mark.parametrize("reverse", [False, True])


@each_scan
@each_way
@pytest.mark.parametrize(("dim", "dtype"), [(0, torch.int32), (1, torch.int64)])
def test_each_segment_is_scanned_alone(name, reverse, dim, dtype):
    x, dy = (random(100, 3).movedim(0, dim).contiguous() for _ in range(2))
    offsets = tensor(ENDS, dtype=dtype)
    scan = partial(SCANS[name], dim=dim, reverse=reverse)
    ours, model = partial(scan, offsets=offsets), partial(by_segments, scan, dim, offsets)
    assert_close(ours(x), model(x))
    assert_close(gradient(ours, x, dy), gradient(model, x, dy))
    assert_close(tangent(ours, x, dy), tangent(model, x, dy))


@each_scan
@each_way
def test_each_segment_has_a_state(name, reverse):
    x, initial, scan = random(2, 100), random(2, 5), partial(SCANS[name], reverse=reverse)
    y, final = scan(x, 1, offsets=tensor(ENDS), initial=initial, return_state=True)
    for s, (i, j) in enumerate(pairwise(ENDS)):
        alone = scan(x[:, i:j], 1, initial=initial[:, s], return_state=True)
        assert_close((y[:, i:j], final[:, s]), alone)


@each_scan
@each_way
def test_derivatives_by_the_steps_and_the_states(name, reverse):
    scan = partial(SCANS[name], reverse=reverse, offsets=tensor([1, 4, 4, 6]), return_state=True)

    def finite(x, initial):
        return tuple(each.nan_to_num(nan, 0, 0) for each in scan(x, 1, initial=initial))

    check_all(finite, random(2, 7), random(2, 3))
    tensors = random(2, 7, requires_grad=True), random(2, 3, requires_grad=True)
    assert torch.autograd.gradcheck(finite, tensors, fast_mode=True)


@pytest.mark.parametrize("name", [name for name in SCANS if name != "recurrence"])
@each_way
def test_nothing_crosses_a_boundary(name, reverse):
    """Nor does it in the derivatives of the gradient."""
    scan = partial(SCANS[name], dim=0, reverse=reverse, offsets=tensor([1, 3, 6, 8]))

    def results(x, dy):
        x = x.requires_grad_()
        y = scan(x)
        (dx,) = torch.autograd.grad(y, x, dy, create_graph=True)
        second = [torch.autograd.grad(dx.sum(), x)[0]] if dx.requires_grad else []
        return torch.stack([y, dx, tangent(scan, x.detach(), dy), *second])

    x, dy, kept = random(9), random(9), tensor([0, 3, 4, 5, 8])
    spoilt = [each.index_fill(0, tensor([0, 1, 2, 6, 7, 8]), nan) for each in (x, dy)]
    found = results(*spoilt)
    assert_close(found[:, kept], results(x, dy)[:, kept])
    assert found[:, [0, 8]].eq(0).all()


def test_an_infinity_stays_in_its_document():
    a, b = tensor([0, 0.5, 0, 0.5]), tensor([1, inf, 1, 1])
    h = ops.linear_recurrence(a, b, 0, offsets=tensor([0, 2, 4]))
    assert h.tolist() == [1, inf, 1, 1.5]


def test_indices_count_along_the_whole_axis():
    x, offsets = tensor([9.0, 1, 5, 2, 7, 9]), tensor([1, 3, 5])
    assert ops.cummax(x, 0, offsets=offsets).indices.tolist() == [0, 1, 2, 3, 4, 0]
    assert ops.cummin(x, 0, offsets=offsets, reverse=True).indices.tolist() == [0, 1, 2, 3, 4, 0]
    (_, indices), state = ops.cummax(x, 0, offsets=offsets, initial=tensor(6.0), return_state=True)
    assert indices.tolist() == [0, 0, 0, 2, 4, 0]
    assert state.tolist() == [[6, 0, 3], [7, 4, 5]]


@each_scan
def test_no_segments_no_steps_and_a_scalar(name):
    scan = partial(SCANS[name], dim=0, return_state=True)
    y, final = scan(random(3, 2), offsets=tensor([1]))
    assert y.eq(0).all()
    assert final.shape == (0, 2)
    initial = random(2, 3)
    assert_close(scan(random(0, 3), offsets=tensor([0, 0, 0]), initial=initial)[1], initial)
    x = random()
    y, final = scan(x, offsets=tensor([0, 1]))
    assert_close((y, final[0]), scan(x))


@each_scan
def test_a_batch_of_offsets(name):
    def scan(x, offsets):
        return SCANS[name](x, 0, offsets=offsets).nan_to_num(nan, 0, 0)

    check_batch(scan, random(2, 6), tensor([[0, 2, 6], [1, 1, 5]]))


@each_scan
def test_a_batch_of_states(name):
    def final(initial, x):
        return SCANS[name](x, 0, offsets=tensor([1, 1, 5]), initial=initial, return_state=True)[1]

    check_batch(final, random(3, 2), random(3, 6))


def test_compiles_for_any_number_of_segments():
    def scan(x, offsets):
        return recurrence(x, 0, offsets=offsets, initial=x[0], return_state=True)

    compiled = torch.compile(scan, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_close(compiled(*(given := (random(9, 2), tensor([0, 4, 8])))), scan(*given))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_close(compiled(*(given := (random(12, 2), tensor([1, 2, 2, 7, 12])))), scan(*given))


@pytest.mark.parametrize(
    ("offsets", "error", "message"),
    [
        ([0, 4], TypeError, "offsets must be a Tensor"),
        (torch.zeros(2, device=DEVICE), RuntimeError, "expected int32 or int64"),
        (torch.zeros(0, dtype=torch.int64, device=DEVICE), RuntimeError, "one entry more"),
        (torch.zeros(1, 2, dtype=torch.int64, device=DEVICE), RuntimeError, "expected a vector"),
        (tensor([0, 3, 2]), RuntimeError, "the offset 2 after 3"),
        (tensor([0, 5]), RuntimeError, "the offset 5, but"),
    ],
)
def test_bad_offsets(offsets, error, message):
    def call(scan):
        scan(random(4), 0, offsets=offsets)
        ops.synchronize()

    for scan in SCANS.values():
        with pytest.raises(error, match=message):
            call(scan)


@needs_gpu
def test_a_graph_replays_with_new_offsets():
    x, offsets = random(50_000, 4), tensor([0, 10, 50_000])
    recurrence(x, 0, offsets=offsets)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        h = recurrence(x, 0, offsets=offsets)
    offsets.copy_(tensor([7, 30_001, 49_000]))
    graph.replay()
    assert_close(h, by_segments(partial(recurrence, dim=0), 0, offsets, x))
