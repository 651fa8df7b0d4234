"""Products for gradients, in which nothing but the result overflows or underflows.

float64 has the range for a product of a few narrower numbers. A product of float64 numbers keeps
its power of two apart, as a `Scaled`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# `fold("sum", x)` and `fold("prod", x)`, by a reduction, a segment reduction or a scan.
Fold = Callable[[str, Tensor], Tensor]


class Scaled(NamedTuple):
    """mantissa · 2^exponent, both in float64. 0, inf and NaN are their own mantissas."""

    mantissa: Tensor
    exponent: Tensor


def ldexp(x: Tensor, exponent: Tensor) -> Tensor:
    """x · 2^exponent, in two steps because that power alone may be out of range."""
    exponent = exponent.clamp(-2000, 2000)
    half = (exponent / 2).floor()
    return x * half.exp2() * (exponent - half).exp2()


def split(x: Tensor) -> Scaled:
    """Exact, with a mantissa near ±1."""
    exponent = x.abs().log2().round().nan_to_num(0, 0, 0)
    return Scaled(ldexp(x, -exponent), exponent)


def scaled_product(x: Tensor, fold: Fold) -> Scaled:
    """The kernel's product where that is in range, and elsewhere one from a sum of logarithms."""
    product, parts = fold("prod", x), split(x)
    logarithm = fold("sum", parts.mantissa.abs().log2())
    whole = logarithm.round().nan_to_num(0, 0, 0)
    exponent = fold("sum", parts.exponent) + whole
    in_range = (exponent.abs() < 1000) & logarithm.isfinite()
    estimate = (logarithm - whole).exp2().copysign(product)
    return Scaled(torch.where(in_range, ldexp(product, -exponent), estimate), exponent)


def quotient(first: Tensor, *others: Tensor, divisor: int) -> Tensor:
    """The product of a few tensors of one dtype over a count, in float64."""
    if first.dtype is not torch.float64:
        return math.prod(others, start=first.double() / divisor)
    mantissa, exponent = split(first)
    for each in map(split, others):
        mantissa, exponent = mantissa * each.mantissa, exponent + each.exponent
    return ldexp(mantissa / divisor, exponent)


def divisors(x: Tensor) -> Tensor:
    """x with ±1 in place of 0, ±inf and NaN, which cannot be divided out of a product."""
    return torch.where(x == 0, 1, x.nan_to_num(1, 1, -1))


def product_of_others(
    grad: Tensor, x: Tensor, fold: Fold, spread: Callable[[Tensor], Tensor]
) -> Tensor:
    """The gradient of `fold("prod", x)`, in float64. `spread` gives each element its result.

    An element is divided out of the product of the `divisors`. Zeros and infinities among the
    others are counted, and NaN counts as one of each.
    """

    def no_other(marked: Tensor) -> Tensor:
        return spread(fold("sum", marked)) <= marked

    size, factors = x.abs(), divisors(x)
    # 1, or inf beside a zero, 0 beside an infinity, and NaN beside both.
    inverse = no_other(~(size < math.inf)).to(x.dtype) / no_other(~(size > 0))
    if x.dtype is torch.float64:
        total, slope, own = scaled_product(factors, fold), split(grad), split(factors)
        mantissa = spread(slope.mantissa * total.mantissa) / (own.mantissa * inverse)
        return ldexp(mantissa, spread(slope.exponent + total.exponent) - own.exponent)
    product = fold("prod", factors.double())
    # Past these limits every result rounds to 0 or inf anyway, and within them 0 times it is 0.
    product = product.abs().clamp(2.0**-600, 2.0**600).copysign(product)
    return spread(grad * product) / (factors * inverse)
