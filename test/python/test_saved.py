"""The checkpoints that autograd saves for the gradient of a long logcumsumexp."""

import math
from functools import partial

import pytest
import torch
from common import gradient, model_scan, random
from torch.func import grad, jvp, vmap
from torch.testing import assert_close

import ops_torch as ops

scan = partial(ops.logcumsumexp, dim=0)
model = partial(torch.logcumsumexp, dim=0)


def kept_shapes(x, dim):
    shapes = []

    def pack(tensor):
        shapes.append(tuple(tensor.shape))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        ops.logcumsumexp(x.requires_grad_(), dim)
    return shapes[1:]


def test_only_lines_longer_than_a_tile_save():
    assert kept_shapes(random(2, 8193), 1) == [(2, 128)]
    assert kept_shapes(random(2, 257, 3), 1) == [(2, 4, 3)]
    assert kept_shapes(random(2, 8192), 1) == kept_shapes(random(256, 3), 0) == []


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("shape", [(8200,), (700, 40)])
def test_the_gradient(shape, exclusive, reverse):
    x, dy = random(*shape), random(*shape)
    options = {"dim": 0, "exclusive": exclusive, "reverse": reverse}
    ours = partial(ops.logcumsumexp, **options)
    theirs = partial(model_scan, torch.logcumsumexp, -math.inf, **options)
    assert_close(gradient(ours, x, dy), gradient(theirs, x, dy))


def test_large_values_keep_their_digits():
    x = random(600, 40, dtype=torch.float32).round() * 8
    ones = torch.ones_like(x)
    assert_close(gradient(scan, x + 1e8, ones), gradient(model, x.double(), ones.double()).float())


def test_transforms_and_higher_derivatives():
    def results(function, x, v):
        slope = grad(lambda x: function(x).sin().sum())
        return (
            vmap(slope, in_dims=2)(x),
            jvp(slope, (x,), (v,)),
            grad(lambda x: (slope(x) * v).sum())(x),
        )

    x, v = random(300, 2, 3), random(300, 2, 3)
    assert_close(results(scan, x, v), results(model, x, v))


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiles(dynamic):
    torch.compiler.reset()
    compiled = torch.compile(
        lambda x: scan(x), fullgraph=True, dynamic=dynamic, backend="aot_eager"
    )
    for length in (300, 700, 9):
        x, dy = random(length, 3), random(length, 3)
        assert torch.equal(gradient(compiled, x, dy), gradient(scan, x, dy))


def test_exports_for_any_length():
    class Scan(torch.nn.Module):
        def forward(self, x):
            return scan(x)

    sample, x = random(300, 3, requires_grad=True), random(9, 3)
    program = torch.export.export(Scan(), (sample,), dynamic_shapes=({0: torch.export.Dim("n")},))
    assert_close(program.module()(x), model(x))
