"""What the binary cross-entropy has beyond the tests of every function."""

import math

import pytest
import torch
from common import DEVICE, random, tensor
from test_fused import SHAPE, step
from test_vmap import check_batch
from torch.autograd import gradcheck, gradgradcheck
from torch.func import jvp
from torch.nn.functional import binary_cross_entropy_with_logits as model
from torch.testing import assert_close

from ops_torch import binary_cross_entropy_with_logits as ours

each_reduction = pytest.mark.parametrize("reduction", ["mean", "sum", "none"])


def of_four(reduction, function=ours):
    return lambda x, t, w, p: function(x, t, w, reduction=reduction, pos_weight=p)


def four(*shapes):
    x, target, weight, pos_weight = (random(*shape) for shape in (shapes[0], *shapes))
    return x, target.cos().abs(), weight, pos_weight.exp()


@each_reduction
@pytest.mark.parametrize("shapes", [((), (), ()), ((2, 3), (2, 1), (3,)), ((0, 3), (3,), (1,))])
def test_values_and_every_derivative(shapes, reduction):
    inputs, loss = four(*shapes), of_four(reduction)
    assert_close(loss(*inputs), of_four(reduction, model)(*inputs), equal_nan=True)
    if inputs[0].numel() > 0:
        leaves = [each.requires_grad_() for each in inputs]
        assert gradcheck(loss, leaves, check_forward_ad=True, fast_mode=True)
        assert gradgradcheck(loss, leaves, check_fwd_over_rev=True, fast_mode=True)


@each_reduction
def test_batches(reduction):
    check_batch(of_four(reduction), *four((2,), (2,), (2,)))
    check_batch(of_four(reduction), *four((4, 3), (3,), (2, 4, 1)), dims=(None, None, None, 0))


def test_a_factor_of_zero_masks_in_every_derivative():
    nan, inf = math.nan, math.inf
    values = [nan, 1, 1, inf, 0], [1, nan, 1, 0, 1], [0, 0, 0, 0, 1], [1, 1, nan, 1, 2]
    inputs = tuple(tensor(each).double().requires_grad_() for each in values)
    y, tangent = jvp(of_four("sum"), inputs, tuple(map(torch.ones_like, inputs)))
    assert y.item() == pytest.approx(2 * math.log(2))
    slopes = torch.stack(torch.autograd.grad(y, inputs))
    assert not slopes[:, :4].any()
    assert_close(tangent, slopes.sum())


@pytest.mark.parametrize("of_input", [torch.bfloat16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("of_target", [torch.bfloat16, torch.float32, torch.float64], ids=str)
def test_the_result_has_the_dtype_of_the_target(of_input, of_target):
    x, target, weight, pos_weight = four((3, 8), (8,), (8,))
    inputs = x.to(of_input), target.to(of_target), weight > 0, pos_weight.float()
    found = of_four("none")(*inputs)
    assert found.dtype == of_four("none", model)(*inputs).dtype
    expected = of_four("none", model)(*(each.double() for each in inputs))
    assert_close(found, expected.to(of_target), rtol=8e-3 if found.itemsize == 2 else 1e-5, atol=0)


@pytest.mark.parametrize(("reduction", "large"), [("mean", 1), ("none", 2)])
def test_autocast_reads_the_logits_as_they_are(reduction, large):
    x, target, _, pos_weight = (each.float() for each in four(SHAPE, (), SHAPE[-1:]))
    x = x.bfloat16().requires_grad_()
    with torch.autocast(DEVICE, torch.bfloat16):
        y, dy, slopes, made = step(of_four(reduction), x, target, tensor(1).float(), pos_weight)
        assert ours(x, x.detach()).dtype is torch.float32
    assert len(made) == large
    expected = model(x.float(), target, reduction=reduction, pos_weight=pos_weight)
    assert_close((y, slopes), (expected, torch.autograd.grad(expected, x, dy)))


def test_the_losses_keep_the_layout_of_the_input():
    x = random(4, 3).T
    assert ours(x, x, reduction="none").stride() == x.stride()


@pytest.mark.filterwarnings("ignore:size_average and reduce")
@pytest.mark.parametrize("legacy", [(False, None), (None, False), (True, True), (None, True)])
def test_the_deprecated_arguments_override_the_reduction(legacy):
    x = random(3)
    assert_close(ours(x, x, None, *legacy, "sum"), model(x, x, None, *legacy, "sum"))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda f, x: f(x, x[:1])),
        (ValueError, lambda f, x: f(x, x, reduction="all")),
        (RuntimeError, lambda f, x: f(x, x.long())),
        (RuntimeError, lambda f, x: f(x.long(), x)),
        (RuntimeError, lambda f, x: f(x, x, x[:2])),
        (RuntimeError, lambda f, x: f(x, x, pos_weight=x[None])),
        (TypeError, lambda f, x: f(x, x, pos_weight=2.0)),
    ],
)
def test_errors_are_torchs(error, call):
    for function in (model, ours):
        with pytest.raises(error):
            call(function, random(3))
