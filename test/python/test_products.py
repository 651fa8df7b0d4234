"""The gradients of products, against exact fractions."""

import math
from fractions import Fraction

import pytest
import torch
from common import gradient, random, tensor
from torch.autograd import gradgradcheck
from torch.func import grad, hessian, jvp, vmap
from torch.testing import assert_close

import ops_torch as ops

inf, nan = math.inf, math.nan
FLOATS = [torch.float32, torch.float64, torch.bfloat16, torch.float16]
PRODUCTS = {
    "prod": lambda x: ops.prod(x, 0, keepdim=True),
    "segment": lambda x: ops.segment_reduce(x, tensor([0] * len(x)), 1, "prod"),
    "cumprod": lambda x: ops.cumprod(x, 0)[-1:],
    "state": lambda x: ops.cumprod(x[1:], 0, initial=x[0], return_state=True)[1].to(x.dtype)[None],
}
each_product = pytest.mark.parametrize("name", PRODUCTS)


def exact_gradient(x, dy):
    """Of the cumprod of a vector, rounded to its dtype."""
    factors, slopes = ([Fraction(each) for each in t.tolist()] for t in (x, dy))
    later, sums = Fraction(0), []
    for factor, slope in zip([0, *factors[:0:-1]], slopes[::-1], strict=True):
        sums.append(later := slope + factor * later)
    earlier, result = Fraction(1), []
    for factor, total in zip(factors, sums[::-1], strict=True):
        value, earlier = earlier * total, earlier * factor
        result.append(float(value) if abs(value) < 2**1024 else inf if value > 0 else -inf)
    return tensor(result, dtype=torch.float64).to(x.dtype)


def assert_is_exact(found, x, dy):
    limits = torch.finfo(x.dtype)
    roundings = 1 if x.element_size() == 2 else len(x)
    tolerance = {"rtol": roundings * limits.eps, "atol": limits.tiny * limits.eps}
    assert_close(found, exact_gradient(x, dy), **tolerance)


def hard_lines(dtype):
    """(x, dy) whose partial products leave the range of the dtype, or that of float64 too."""
    large = torch.finfo(dtype).max ** 0.8
    small = 1 / large
    for x, dy in (
        ([0, 0, 3, large, large], 1),
        ([large, large, 0, 3], small),
        ([small, small, 5], 1),
        ([small, -small, small], large),
        ([large, -large, 3], small),
        ([large] * 12 + [-3] + [small] * 12, 1),
        ([small] * 12 + [0] + [large] * 12, 1),
        ([large] * 30, 0),
    ):
        yield tensor(x, dtype=dtype), tensor([dy], dtype=dtype)


@each_product
@pytest.mark.parametrize("dtype", FLOATS)
def test_no_partial_product_leaves_the_range(name, dtype):
    for x, dy in hard_lines(dtype):
        of_last = torch.cat([torch.zeros_like(x[1:]), dy])
        assert_is_exact(gradient(PRODUCTS[name], x, dy), x, of_last)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("exclusive", [False, True])
def test_every_output_of_a_cumprod_counts(exclusive, reverse, dtype):
    def scan(x):
        y = ops.cumprod(x.flip(0) if reverse else x, 0, exclusive=exclusive, reverse=reverse)
        return y.flip(0) if reverse else y

    for x, _ in hard_lines(dtype):
        x = x.abs()  # so that no sum cancels
        dy = (torch.rand_like(x) + 0.5) * (torch.rand_like(x) > 0.3)
        inclusive = torch.cat([dy[1:], 0 * dy[:1]]) if exclusive else dy
        assert_is_exact(gradient(scan, x, dy), x, inclusive)


@each_product
@pytest.mark.parametrize("dtype", FLOATS[:2])
@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([2, inf, -3], [-inf, -6, inf]),
        ([-inf, 2, inf], [inf, -inf, -inf]),
        ([2, nan, 3], [nan, 6, nan]),
        ([1e-30] * 12 + [inf], [inf] * 12 + [0]),
    ],
)
def test_the_product_of_the_others_beside_an_infinity(name, dtype, x, expected):
    slope = gradient(PRODUCTS[name], tensor(x, dtype=dtype))
    assert_close(slope, tensor(expected, dtype=dtype), equal_nan=True)


@each_product
@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_a_zero_beside_an_infinity(name, dtype):
    slope = gradient(PRODUCTS[name], tensor([2, 0, inf], dtype=dtype))
    assert_close(slope, tensor([nan, inf, 0], dtype=dtype), equal_nan=True)


@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_finite_outputs_of_a_cumprod_keep_their_gradient(dtype):
    x, dy = tensor([2, 3, inf, 5], dtype=dtype), tensor([1, 1, 0, 0], dtype=dtype)
    assert gradient(lambda x: ops.cumprod(x, 0), x, dy).tolist() == [4, 2, 0, 0]
    assert gradient(lambda x: ops.cumprod(x, 0), x).tolist() == [inf, inf, 36, inf]


def test_the_second_derivative_of_prod_at_zeros():
    x = random(4, 3) * tensor([[1, 1, 1], [0, 1, 1], [0, 1, 0], [0, 0, 0]])
    assert gradgradcheck(lambda x: ops.prod(x, 1), x.requires_grad_())


def there_and_back(dtype):
    """Lines whose product is 1, and whose partial products leave the range of float64."""
    for factor, count in ((2.0**100, 12), (2.0**-100, 12), (-2.0, 1100)):
        yield tensor([factor] * count + [1 / factor] * count, dtype=dtype)


def curvatures(product, x, v):
    """The Hessian times v, by each nesting of the two modes."""

    def total(x):
        return product(x).sum()

    yield jvp(grad(total), (x,), (v,))[1]
    yield grad(lambda x: (grad(total)(x) * v).sum())(x)
    yield grad(lambda x: jvp(total, (x,), (v,))[1])(x)


@each_product
@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_tangents_and_second_derivatives_keep_their_range(name, dtype):
    for x in there_and_back(dtype):
        assert jvp(PRODUCTS[name], (x,), (x,))[1].item() == len(x)
        for found in curvatures(PRODUCTS[name], x, x):
            assert_close(found, (len(x) - 1) / x, rtol=1e-6, atol=0)


@pytest.mark.parametrize("name", ["prod", "segment", "cumprod"])
def test_a_second_derivative_with_a_factor_of_0_is_0(name):
    x = tensor([2.0**100] * 14 + [0], dtype=torch.float32)
    for found in curvatures(PRODUCTS[name], x, torch.ones_like(x) * (x != 0)):
        assert found.tolist() == [0] * 14 + [inf]


def test_a_long_segment_has_a_second_derivative():
    x = tensor([2.0, 0.5] * 1100)
    for found in curvatures(PRODUCTS["segment"], x, x):
        assert_close(found, (len(x) - 1) / x)


@pytest.mark.filterwarnings("ignore:torch.searchsorted")  # of the copy that vmap causes
@pytest.mark.parametrize("entries", [0, 3])
def test_a_batch_of_ids_has_second_derivatives(entries):
    def curvature(x, ids):
        return hessian(lambda x: ops.segment_reduce(x, ids, 2, "prod").sum())(x)

    x, ids = random(entries, 4, 2), tensor([[0, 1, -1, 1], [1, 1, 1, 0], [-1, 0, 0, 0]])[:entries]
    found = vmap(curvature)(x, ids)
    assert found.shape == (entries, 4, 2, 4, 2)
    assert_close(list(found), list(map(curvature, x, ids)))
