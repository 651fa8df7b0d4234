"""Products for gradients, in which nothing but the result overflows or underflows.

float64 has the range for a product of a few narrower numbers. A product of float64 numbers keeps
its power of two apart, as a `Scaled`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ._line import next_in_segment
from ._recurrence import linear_recurrence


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


def quotient(first: Tensor, *others: Tensor, divisor: int) -> Tensor:
    """The product of a few tensors of one dtype over a count, in float64."""
    if first.dtype is not torch.float64:
        return math.prod(others, start=first.double() / divisor)
    mantissa, exponent = split(first)
    for each in map(split, others):
        mantissa, exponent = mantissa * each.mantissa, exponent + each.exponent
    return ldexp(mantissa / divisor, exponent)


class Balanced(NamedTuple):
    """x = factors · 2^shifts, where the running products of the factors stay near 2^±128 or within.
    Those of x are 2^exponents times as large. Only the factors have a derivative."""

    factors: Tensor
    shifts: Tensor
    exponents: Tensor


def balance(x: Tensor, dim: int, reverse: bool, offsets: Tensor | None) -> Balanced:
    """In float64. A factor that is 0 or not finite counts as 1."""
    x = x.double()
    logs = x.detach().abs().log2().nan_to_num(0, 0, 0)
    running = linear_recurrence(1, logs, dim, reverse=reverse, offsets=offsets)
    exponents = (running - running.clamp(-128, 128)).round()
    shifts = exponents - next_in_segment(exponents, dim, not reverse, offsets)
    return Balanced(ldexp(x, -shifts), shifts, exponents)


def saturated(exponents: Tensor, dtype: torch.dtype) -> Tensor:
    """Still far outside the range of a narrower dtype, but finite in float64, so that a derivative
    that also has a factor of 0 is 0."""
    return exponents if dtype is torch.float64 else exponents.clamp(-600, 600)


# From x, dim, reverse and the offsets, the exclusive running products.
ProductsBefore = Callable[[Tensor, int, bool, Tensor | None], Tensor]


def other_factors(before: ProductsBefore, x: Tensor, dim: int, offsets: Tensor | None) -> Tensor:
    """At each step the product of the others in its line or segment. It does not divide, so that
    its derivatives are right at zeros."""
    up, down = (balance(x, dim, reverse, offsets) for reverse in (False, True))
    mantissa = before(up.factors, dim, False, offsets) * before(down.factors, dim, True, offsets)
    exponent = up.exponents - up.shifts + down.exponents - down.shifts
    return ldexp(mantissa, saturated(exponent, x.dtype))
