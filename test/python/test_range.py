"""Results in f32 that would show how a parallel operation groups its terms."""

import math

import pytest
import torch
from common import DEVICE, gradient, tensor
from torch.testing import assert_close

import ops_torch as ops

inf, nan = math.inf, math.nan


def count(n):
    return torch.arange(n, dtype=torch.float32, device=DEVICE)


def test_a_product_with_a_zero_is_zero():
    assert not ops.cumprod(count(41), 0).any()
    assert ops.prod(count(60)).item() == 0
    assert ops.segment_reduce(count(128), tensor([0] * 128), 1, "prod").item() == 0


def test_a_running_product_comes_back_into_range():
    assert_close(ops.cumprod(tensor([0.1] * 32 + [10] * 64), 0)[-1].item(), 1e32, rtol=1e-5, atol=0)
    y, state = ops.cumprod(tensor([10.0] * 50), 0, initial=tensor(1e-30), return_state=True)
    assert_close([y[-1].item(), state.item()], [1e20] * 2, rtol=1e-5, atol=0)


@pytest.mark.parametrize(("gate", "steps"), [(2.0, 130), (1.05, 2100)])
def test_growing_gates_over_zeros(gate, steps):
    a, b = tensor([gate] * steps).requires_grad_(), tensor([0.0] * (steps - 1) + [1])
    h, final = ops.linear_recurrence(a, b.requires_grad_(), 0, return_state=True)
    assert_close(h, b)
    assert final.item() == 1
    first = b.detach().flip(0)
    assert_close(torch.autograd.grad(h, (a, b), first), (torch.zeros_like(a), first))


def test_a_cumsum_of_probabilities_never_falls():
    y = ops.cumsum(tensor([1 / 11] * 11 + [0, 0]), 0)
    assert (y.diff() >= 0).all()
    assert y[-1] == y[-2] == y[-3]


def test_a_mean_of_finite_values_is_finite():
    x = tensor([2e38] * 3)
    assert_close(ops.mean(x), x[0])
    assert_close(ops.segment_reduce(x, tensor([0] * 3), 1, "mean"), x[:1])
    x = tensor([[5e37] * 4] * 2)
    assert_close(ops.multilabel_soft_margin_loss(x, torch.zeros_like(x)), x[0, 0])


def test_a_finite_element_gets_nothing_from_an_infinite_logcumsumexp():
    slope = gradient(lambda x: ops.logcumsumexp(x, 0), tensor([0, inf, inf, 1]))
    assert_close(slope, tensor([1, nan, nan, 0]), equal_nan=True)


def test_a_weight_of_zero_masks_a_nan_label():
    def loss(x):
        return ops.multilabel_soft_margin_loss(x, tensor([nan, 1]), tensor([0.0, 2]))

    assert_close(loss(tensor([0.0, 0])), tensor(math.log(2)))
    assert_close(gradient(loss, tensor([0.0, 0])), tensor([0, -0.5]))
