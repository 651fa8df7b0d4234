import math
from functools import partial

import pytest
import torch
from common import OURS, each_function, finite, gradient, random, tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import ops_torch as ops

inf, nan = math.inf, math.nan


@each_function
def test_first_derivative(name):
    assert gradcheck(finite(name), random(5, 3, 2, requires_grad=True))


# Each has a rounded tensor on the way: its result, its target's gradient or its sum.
ROUNDED = ("softmax", "segment_softmax", "cross_entropy_soft", "add_rms_norm")


@pytest.mark.parametrize("name", [name for name in OURS if name not in ROUNDED])
def test_a_bf16_gradient_is_the_float64_one_rounded(name):
    x = random(7, 5, 3, dtype=torch.bfloat16)
    assert_close(gradient(OURS[name], x), gradient(OURS[name], x.double()).bfloat16())


@pytest.mark.parametrize(
    "softmax",
    [lambda x: ops.softmax(x, 0), lambda x: ops.segment_softmax(x, tensor([0] * 50), 1)],
)
def test_a_bf16_softmax_has_the_gradient_of_its_rounded_result(softmax):
    x, dy = (random(50, 3, dtype=torch.bfloat16) for _ in range(2))
    y = softmax(x).double()
    assert_close(gradient(softmax, x, dy), (y * (dy - (y * dy).sum(0))).bfloat16())


def test_bf16_gradients_beside_a_soft_target_and_a_residual():
    x, other = (random(50, 3, dtype=torch.bfloat16) for _ in range(2))
    target = other.sigmoid()
    exact = gradient(partial(ops.cross_entropy, target=target.double()), x.double())
    assert_close(gradient(partial(ops.cross_entropy, target=target), x), exact.bfloat16())
    exact = gradient(lambda x: torch.rms_norm(x, (3,), None, 0.5), (x + other).double())
    assert_close(gradient(lambda x: ops.add_rms_norm(x, other, None, 0.5)[0], x), exact.bfloat16())


@pytest.mark.parametrize("name", [name for name in OURS if "prod" in name])
def test_products_at_zeros(name):
    x = random(8, 4, 2) * (random(8, 4, 2) > -0.5)
    assert gradcheck(OURS[name], x.requires_grad_())


def one_segment(reduce):
    return lambda x: ops.segment_reduce(x, tensor([0] * len(x)), 1, reduce)


@pytest.mark.parametrize("function", [ops.logsumexp, one_segment("logsumexp")])
def test_logsumexp_of_one_element_has_no_curvature(function):
    assert gradgradcheck(function, random(1, requires_grad=True))


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: ops.logcumsumexp(x, 0), [-inf, -inf, 0, 0], [0, 0, 1.5, 0.5]),
        (lambda x: ops.logcumsumexp(x, 0), [1e8] * 4, [25 / 12, 13 / 12, 7 / 12, 1 / 4]),
        (lambda x: ops.cumprod(x, 0), [2, 0, 3], [1, 8, 0]),
        (lambda x: ops.cummax(x, 0).values, [1, 3, 3, 2, 3], [1, 1, 2, 0, 1]),
        (lambda x: ops.cummax(x, 0, reverse=True).values, [1, 3, 3, 2], [0, 2, 1, 1]),
        (ops.prod, [2, 0, 3], [0, 6, 0]),
        (ops.amax, [3, 1, 3], [0.5, 0, 0.5]),
        (ops.amin, [3, nan, 1], [nan] * 3),
        (ops.amax, [3, nan, inf], [nan] * 3),
        (ops.amax, [inf, 1, inf], [0.5, 0, 0.5]),
        (ops.logsumexp, [0, inf, 1, -inf], [0, nan, 0, 0]),
        (ops.logsumexp, [0, nan, 1], [nan] * 3),
        (ops.logsumexp, [-inf, -inf], [0, 0]),
        (ops.logsumexp, [1e8] * 4, [0.25] * 4),
        (ops.vector_norm, [0, 0], [0, 0]),
        (ops.vector_norm, [3e20, 4e20], [0.6, 0.8]),
        (lambda x: ops.vector_norm(x, inf), [-3, 1, 3], [-0.5, 0, 0.5]),
        (lambda x: ops.vector_norm(x, inf), [-3, nan, 0], [nan] * 3),
        (ops.mean, [3e38] * 4, [0.25] * 4),
        (one_segment("mean"), [3e38] * 4, [0.25] * 4),
        (one_segment("logsumexp"), [0, inf, 1, -inf], [0, nan, 0, 0]),
        (one_segment("logsumexp"), [0, nan, 1], [nan] * 3),
        (one_segment("prod"), [2, 0, 3], [0, 6, 0]),
        (one_segment("max"), [-inf, -inf], [0.5, 0.5]),
        (one_segment("logsumexp"), [-inf, -inf], [0, 0]),
        (one_segment("logsumexp"), [1e8] * 4, [0.25] * 4),
    ],
)
def test_edge_cases(function, x, expected):
    x, expected = (tensor(each, dtype=torch.float32) for each in (x, expected))
    assert_close(gradient(function, x), expected, equal_nan=True)


@pytest.mark.parametrize(("reduce", "others"), [("max", [0, 1]), ("min", [1, 0])])
def test_nan_spoils_the_gradient_of_its_own_segment_and_column(reduce, others):
    x, ids = tensor([[1, 4], [nan, 4], [2, 2], [3, 3], [0, nan]]), tensor([0, 0, 1, 1, -1])
    slope = gradient(lambda x: ops.segment_reduce(x, ids, 2, reduce), x)
    expected = [[nan, 0.5], [nan, 0.5], *([each] * 2 for each in others), [0, 0]]
    assert_close(slope, tensor(expected), equal_nan=True)


@pytest.mark.parametrize("last", [inf, nan])
@pytest.mark.parametrize(("name", "expected"), [("logcumsumexp", [0.5, 0]), ("cumprod", [0, 0])])
def test_an_unused_final_state_adds_nothing(name, expected, last):
    def scan(x):
        return getattr(ops, name)(x, 0, exclusive=True, initial=tensor(0.0))

    assert_close(gradient(scan, tensor([0, last])), tensor(expected, dtype=torch.float32))


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "min", "logsumexp"])
def test_dropped_rows_have_no_gradient_whatever_they_hold(reduce):
    x, ids = tensor([nan, inf, 0, 2, -inf]), tensor([-1, 7, 1, 0, 1], dtype=torch.int32)
    slope = gradient(lambda x: ops.segment_reduce(x, ids, 1, reduce, drop_out_of_range=True), x)
    assert slope.tolist() == [0, 0, 0, 1, 0]


def test_many_f16_ties_share_the_gradient():
    x = random(2**17, dtype=torch.float16) * 0
    assert gradient(ops.amax, x, tensor(1024.0).half()).unique().tolist() == [2**-7]


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 4), (3, 4), (4,)),
        ((2, 3, 2), (2,), (3, 1)),
        ((4,), (4,), ()),
    ],
)
def test_loss_by_input_target_and_weight(reduction, shapes):
    tensors = [random(*shape, requires_grad=True) for shape in shapes]
    assert gradcheck(lambda *each: ops.multilabel_soft_margin_loss(*each, reduction), tensors)


def loss_gradients(dy, *tensors):
    tensors = [each.requires_grad_() for each in tensors]
    return torch.autograd.grad(ops.multilabel_soft_margin_loss(*tensors), tensors[1:], dy)


@pytest.mark.parametrize(
    ("dtype", "large"), [(torch.float32, 2.0**126), (torch.float64, 2.0**1022)]
)
@pytest.mark.parametrize("powers", [(1, 1, -1), (-1, 1, 1), (1, -1, 1), (-1, -1, 1), (-1, 1, 0)])
def test_the_target_has_a_gradient_near_the_limit(powers, dtype, large):
    dy, x, weight = (tensor(large**power, dtype=dtype) for power in powers)
    x = x.repeat(3)
    by_target, _ = loss_gradients(dy, x, torch.zeros_like(x), weight)
    assert_close(by_target, torch.full_like(x, -(large ** sum(powers)) / 3), rtol=1e-6, atol=0)


@pytest.mark.parametrize(("dtype", "large"), [(torch.float32, 3e38), (torch.float64, 1e308)])
def test_the_weight_has_a_gradient_near_the_limit(dtype, large):
    x = tensor([[large] * 4] * 2, dtype=dtype)
    _, by_weight = loss_gradients(x.new_ones(()), x, torch.zeros_like(x), x.new_ones(()))
    assert_close(by_weight, x[0, 0])


def test_a_weight_of_zero_masks_the_other_gradients():
    x, target = tensor([0, inf, 0, 4]), tensor([nan, 0, 1, 1])
    by_target, by_weight = loss_gradients(tensor(4.0), x, target, tensor([0.0, 0, 0, 1]))
    assert by_target.tolist() == [0, 0, 0, -4]
    assert_close(by_weight, tensor([0, 0, math.log(2), math.log1p(math.exp(-4))]))


def test_an_input_changed_before_the_backward_pass_is_noticed():
    x = random(4, requires_grad=True) * 1
    y = ops.logcumsumexp(x, 0)
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_sum_may_be_changed_in_place():
    x = random(4, requires_grad=True)
    ops.sum(x).mul_(2).backward()
    assert x.grad.tolist() == [2] * 4


@each_function
@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_torch_func_and_batched_gradients(name):
    x, function = random(3, 2, 2), finite(name)
    expected = torch.autograd.functional.jacobian(function, x)
    assert_close(torch.func.jacrev(function)(x), expected)
    assert_close(torch.autograd.functional.jacobian(function, x, vectorize=True), expected)


@each_function
def test_a_gradient_passes_through_vmap(name):
    x, function = random(2, 3, 2, 2), finite(name)
    expected = torch.stack([gradient(function, each) for each in x])
    assert_close(gradient(torch.vmap(function), x), expected)


def test_a_gradient_of_zeros_that_has_no_memory():
    assert gradient(lambda x: ops.cumsum(x, 0).sgn(), random(3)).tolist() == [0] * 3
