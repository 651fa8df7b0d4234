"""What the row-wise operators share."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from ._autograd import Tangents, as_tuple
from ._batching import by_rows
from ._operator import Operator
from ._reduce_operators import mean
from ._reduce_operators import sum as total


def row_sum(x: Tensor, dim: int) -> Tensor:
    return total(x, (dim,), True, x.dtype)


def row_mean(x: Tensor, dim: int) -> Tensor:
    return mean(x, (dim,), True, x.dtype)


def along_row(vector: Tensor, x: Tensor, dim: int) -> Tensor:
    """A weight, or one for each entry of a batch, shaped to broadcast with x."""
    before = *vector.shape[:-1], *[1] * (dim + 1 - vector.ndim)
    return vector.reshape(*before, x.shape[dim], *[1] * (x.ndim - 1 - dim))


def column_sums(terms: Tensor, dim: int, first: int = 0) -> Tensor:
    """Over the dims from `first` on, except `dim`."""
    others = tuple([each for each in range(first, terms.ndim) if each != dim])
    return total(terms, others, False, terms.dtype) if others else terms.clone()


class RowOperator:
    """An operator that, if it is to have a gradient, runs in a form that also returns the tensors
    named in `saves`. A call returns a tuple without those.

    `keep(outputs, *arguments)` returns the arguments of `gradient(grads, *kept, *saves, *needed)`,
    which may be given None for any of the `grads` and for all the `saves`. `composed` is for
    `by_rows`, and returns the `saves` too.
    """

    def __init__(
        self,
        name: str,
        arguments: str,
        saves: str,
        keep: Callable[..., tuple[Any, ...]],
        gradient: Callable[..., Any],
        tangent: Callable[..., Any],
        choosing: int = 0,
        composed: Callable[..., tuple[Tensor, ...]] | None = None,
        also: Mapping[str, str] | None = None,
    ) -> None:
        names = saves.split()
        count = len(names)
        extra = {**(also or {}), **dict.fromkeys(names)}
        self.plain: Operator[Any] = Operator(name, arguments, also=also)
        self.saving: Operator[Any] = Operator(name, arguments, name=f"{name}_saving", also=extra)
        self._results = len(self.plain.outputs)

        def from_saved(grads: tuple[Any, ...], *values: Any) -> Any:
            """A second derivative must not pass through what was saved to this node again."""
            if not torch.is_grad_enabled():
                return gradient(grads, *values)
            end = len(values) - choosing
            saved = [each.detach() for each in values[end - count : end]]
            return gradient(grads, *values[: end - count], *saved, *values[end:])

        def with_zeros(tangents: Tangents, outputs: tuple[Tensor, ...], *given: Any) -> Any:
            return *as_tuple(tangent(tangents, *given)), *map(torch.zeros_like, outputs[-count:])

        options = {"every_output": True, "fills": False, "choosing": choosing}
        self.plain.differentiate(
            lambda y, *given: (*keep(as_tuple(y), *given), *[None] * count),
            gradient,
            lambda tangents, _y, *given: tangent(tangents, *given),
            **options,
        )
        self.saving.differentiate(
            lambda y, *given: (*keep(y, *given), *y[-count:]), from_saved, with_zeros, **options
        )
        if composed is not None:
            self.saving.batched = by_rows(composed)
            self.plain.batched = by_rows(lambda *given: composed(*given)[: self._results])

    def saved(self, *arguments: Any) -> tuple[Tensor, ...]:
        """For a gradient whose forward call did not know of it."""
        return tuple([each.detach() for each in self.saving(*arguments)[self._results :]])

    def __call__(self, x: Tensor, other: Tensor | None, *rest: Any) -> tuple[Tensor, ...]:
        is_tracked = x.requires_grad or (other is not None and other.requires_grad)
        if is_tracked and torch.is_grad_enabled():
            return self.saving(x, other, *rest)[: self._results]  # type: ignore[no-any-return]
        return as_tuple(self.plain(x, other, *rest))
