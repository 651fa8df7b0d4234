"""Second derivatives and forward mode."""

import math
from functools import partial

import pytest
import torch
from common import MODELS, OURS, check_all, each_function, finite, gradient, ids_for, random, tensor
from torch.autograd import forward_ad
from torch.func import grad, hessian, jacfwd, jacrev, jvp, vjp
from torch.testing import assert_close

import ops_torch as ops

inf, nan = math.inf, math.nan


def tangent(function, x, v):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(x, v))).tangent


@each_function
def test_against_differences(name):
    check_all(finite(name), random(5, 3, 2))


@each_function
def test_every_nesting_gives_one_hessian(name):
    x = random(3, 3, 1).expand(3, 3, 2) + random(3, 3, 2)

    def total(function):
        return lambda x: function(x).nan_to_num(math.nan, 0, 0).sin().sum()

    expected = torch.autograd.functional.hessian(total(MODELS[name]), x)
    if "logcumsumexp" in name or expected.isnan().any():  # torch's own is NaN beside -inf
        expected = jacrev(jacrev(total(OURS[name])))(x)
    for outer, inner in ((jacfwd, jacrev), (jacrev, jacfwd), (jacfwd, jacfwd)):
        assert_close(outer(inner(total(OURS[name])))(x), expected)


@each_function
def test_a_pullback_of_a_gradient_runs_after_its_transform(name):
    slopes = grad(lambda x: finite(name)(x).sin().sum())
    x, v = random(4, 3, 2), random(4, 3, 2)
    expected, pullback = jvp(slopes, (x,), (v,))[1], vjp(slopes, x)[1]
    assert_close(pullback(v)[0], expected)
    assert_close(jvp(pullback, (x,), (v,))[1][0], expected)


@each_function
def test_a_bf16_tangent_is_near_the_float64_one(name):
    x, v = (random(7, 5, 3, dtype=torch.bfloat16) for _ in range(2))
    found, exact = tangent(OURS[name], x, v), tangent(OURS[name], x.double(), v.double())
    assert_close(found, exact.bfloat16(), rtol=2e-2, atol=2e-2)


@pytest.mark.parametrize("name", [name for name in OURS if "prod" in name])
def test_products_at_zeros(name):
    check_all(OURS[name], random(8, 4, 2) * (random(8, 4, 2) > 0))


@pytest.mark.parametrize(
    "product", [ops.prod, lambda x: ops.segment_reduce(x, tensor([0] * 3), 1, "prod")[0]]
)
def test_a_product_of_three_zeros_has_a_third_derivative(product):
    third = jacrev(hessian(product))(tensor([0.0, 0, 0]))
    assert third[0, 1, 2] == 1
    assert third.sum() == 6


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("shapes", [((2, 4), (2, 4), (2,)), ((), (3, 2), ())])
def test_recurrence_by_gates_terms_and_state(shapes, reverse):
    def scan(a, b, initial):
        return ops.linear_recurrence(a, b, -1, initial=initial, reverse=reverse, return_state=True)

    check_all(scan, *(random(*shape) for shape in shapes))


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("name", ["cumsum", "cumprod", "logcumsumexp"])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_scans_by_their_state(shape, name, exclusive):
    def scan(x, initial):
        return getattr(ops, name)(x, -1, exclusive=exclusive, initial=initial, return_state=True)

    check_all(scan, random(*shape), random(*shape[:-1]))


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_loss_by_input_target_and_weight(reduction):
    loss = partial(ops.multilabel_soft_margin_loss, reduction=reduction)
    check_all(loss, random(2, 3, 2), random(3, 2), tensor([0, 0.5], dtype=torch.float64))


def test_gather_by_rows_and_weights():
    ids = ids_for(random(6))
    gather = partial(ops.gather_segment_sum, sources=ids.flip(0), ids=ids, num_segments=4)
    check_all(lambda x, weight: gather(x, weight=weight), random(3, 2, 2), random(6, 2))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([-700, 700, 0], [2, 3, 3]),
        ([1e8, 1e8, 1e8], [2, 2.5, 10 / 3]),
        ([-inf, 0, -inf], [0, 3, 3]),
    ],
)
def test_the_tangent_of_logcumsumexp_is_stable(x, expected, dtype):
    x, v, expected = (tensor(each, dtype=dtype) for each in (x, [2, 3, 5], expected))
    assert_close(jvp(lambda x: ops.logcumsumexp(x, 0), (x,), (v,))[1], expected)


def test_the_hessian_of_a_cox_model_survives_large_scores():
    def loss(scores):
        return (ops.logcumsumexp(scores, 0) - scores).sum()

    scores = random(6, dtype=torch.float32).round()
    expected = hessian(lambda x: (x.logcumsumexp(0) - x).sum())(scores.double()).float()
    assert_close(hessian(loss)(scores + 1e6), expected)
    assert_close(torch.autograd.functional.hessian(loss, scores + 1e6), expected)


def test_padding_stays_out_of_a_gradient_penalty():
    def penalty(x):
        y = ops.segment_softmax(x, tensor([0, 0, -1, 0]), 1)
        (slope,) = torch.autograd.grad(y[0], x, create_graph=True)
        return slope.square().sum()

    def model(x):
        return torch.autograd.grad(x.softmax(0)[0], x, create_graph=True)[0].square().sum()

    first, second = gradient(model, tensor([1.0, 2]))
    assert_close(gradient(penalty, tensor([1, 2, math.nan, -inf])), tensor([first, second, 0, 0]))


def curvature(function, x):
    """The Hessian times a vector of ones, by two backward passes."""
    return gradient(lambda x: torch.autograd.grad(function(x).sum(), x, create_graph=True)[0], x)


@pytest.mark.parametrize("function", [ops.var, ops.std])
def test_a_variance_survives_a_large_mean(function):
    x = tensor([1.0, 2, 4])
    assert_close(jacfwd(function)(x + 1e7), jacrev(function)(x))
    assert_close(hessian(function)(x + 1e7), hessian(function)(x))


@pytest.mark.parametrize("function", [ops.var_mean, ops.std_mean])
def test_an_unused_variance_that_is_nan_stays_out_of_a_hessian(function):
    def squared_means(x):
        return function(x, 1)[1].square().sum()

    x = tensor([[1.0], [2]])
    assert hessian(squared_means)(x).flatten().tolist() == [2, 0, 0, 2]
    assert torch.autograd.functional.hessian(squared_means, x).flatten().tolist() == [2, 0, 0, 2]


def test_a_second_derivative_does_not_need_the_forward_node():
    x = random(5, requires_grad=True)
    (first,) = torch.autograd.grad(sum(ops.var_mean(x)), x, create_graph=True, retain_graph=False)
    assert_close(torch.autograd.grad(first[0], x)[0], hessian(torch.var)(x)[0])


@pytest.mark.parametrize("order", [1, inf])
def test_a_penalty_on_the_gradient_of_a_flat_norm_has_the_gradient_0(order):
    x = random(4, requires_grad=True)
    (first,) = torch.autograd.grad(ops.vector_norm(x, order), x, create_graph=True)
    assert torch.autograd.grad(first.square().sum(), x)[0].tolist() == [0] * 4


def segment_product(ids):
    return lambda x: ops.segment_reduce(x, tensor(ids), max(ids) + 1, "prod")


def test_a_small_factor_is_not_divided_out():
    found = hessian(segment_product([0, 0, 0]))(tensor([1e-20, 0.5, 0.25]))[0]
    expected = tensor([[0, 0.25, 0.5], [0.25, 0, 1e-20], [0.5, 1e-20, 0]])
    assert_close(found, expected, rtol=1e-6, atol=0)


@pytest.mark.parametrize("bad", [inf, nan])
def test_a_second_derivative_stays_in_its_segment(bad):
    found = curvature(segment_product([0, 0, 1, 1, 2, 2]), tensor([0, 3, bad, 2, 4, 5]))
    assert found.tolist() == [1] * 6


@pytest.mark.parametrize("last", [inf, nan])
@pytest.mark.parametrize("scan", [ops.cumprod, ops.logcumsumexp])
def test_an_exclusive_scan_ignores_its_last_step(scan, last):
    def function(x):
        return scan(x, 0, exclusive=True)[1:].square()

    expected = curvature(function, tensor([0.5, 2, 3, 1]))
    assert_close(curvature(function, tensor([0.5, 2, 3, last])), expected)


@pytest.mark.parametrize(
    "function",
    [
        ops.amax,
        ops.logsumexp,
        lambda x: ops.logcumsumexp(x, 0)[-1],
        lambda x: ops.segment_reduce(x, tensor([0, 0]), 1, "max")[0],
    ],
)
def test_a_masked_element_adds_nothing_to_a_tangent(function):
    assert tangent(function, tensor([-inf, 1]), tensor([inf, 3])) == 3


def test_the_loss_keeps_the_tails_of_its_curvature():
    x = tensor([20.0, -20])
    found = curvature(lambda x: ops.multilabel_soft_margin_loss(x, torch.zeros_like(x)), x)
    assert_close(found, torch.full_like(x, math.exp(-20) / 2), rtol=1e-5, atol=0)


@each_function
def test_a_second_derivative_under_saved_tensor_hooks(name):
    x = random(5, 3, 2)
    with torch.autograd.graph.save_on_cpu():
        found = curvature(lambda x: finite(name)(x).sin(), x)
    assert_close(found, curvature(lambda x: finite(name)(x).sin(), x))


def test_a_tangent_of_an_outer_level_is_kept():
    def outer(a):
        return jvp(lambda b: b * ops.sum(a), (x,), (x,))[1]

    x = random(3)
    assert_close(jvp(outer, (x,), (x,))[1], x * x.sum())


def in_dual_level(function):
    return lambda x: tangent(function, x, x.cos())


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@pytest.mark.parametrize("transform", [jacfwd, jacrev, hessian, in_dual_level])
def test_transforms_compile(transform, backend):
    torch.compiler.reset()
    slopes, x = transform(lambda x: ops.logcumsumexp(x, 0) + x), random(3)
    assert_close(torch.compile(slopes, fullgraph=True, backend=backend)(x), slopes(x))


@pytest.mark.parametrize("scan", [ops.cumprod, ops.logcumsumexp])
def test_a_scan_of_a_scalar_has_no_curvature(scan):
    assert torch.autograd.functional.hessian(lambda x: scan(x, 0), tensor(2.0)) == 0
