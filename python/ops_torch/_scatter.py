"""The rules of `torch_scatter` for indices, dtypes and `out=`, on the segment operators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._arguments import (
    cast,
    check_ids,
    check_tensor,
    held_wide,
    segment_count,
    widened,
    wrap_dim,
)
from ._autograd import may_be_differentiated
from ._graph import SOFTMAX
from ._segment_arguments import Layout, along_dim, by_element, grouping, varying
from ._segment_indices import ARGMAX, ARGMIN
from ._segment_operators import REDUCTIONS, Grouping, ids_of_offsets, with_rank
from ._segment_variance import STD, VAR

# A call sorts fewer ids in one launch, which costs the host less than making a plan.
FEWEST_PLANNED_IDS = 2**15


def planned(group: Grouping, *inputs: Tensor | None) -> tuple[Any, ...]:
    """The arguments of an operator whose gradient would sort the ids again."""
    if group.ids.numel() >= FEWEST_PLANNED_IDS:
        group.share_plan(*inputs)
    return group.arguments()


@dataclass
class Segments:
    """`src`, cut along `dim`. Every result has its dtype, and is laid out as it is."""

    src: Tensor
    dim: int
    group: Grouping
    layout: Layout

    def _reduced(self, name: str, rows: Tensor, fill: float | None = None) -> Tensor:
        grouping = self.group.arguments() if name == "sum" else planned(self.group, rows)
        return REDUCTIONS[name](rows, *grouping, False, fill, False, False)

    def _rows(self) -> Tensor:
        return self.layout.rows_first(self.src)

    def _float_rows(self, function: str) -> Tensor:
        if not self.src.is_floating_point():
            raise ValueError(f"{function} needs a floating-point src, not {self.src.dtype}")
        return self._rows()

    def _sizes(self) -> Tensor:
        """They broadcast to a result."""
        rank = self._rows().ndim - self.group.ids.ndim + 1
        return self.layout.segments_back(with_rank(self.group.sizes(), rank))

    def reduce(self, name: str, fill: float | None = None) -> Tensor:
        """Integers wrap, and the ties of an extreme share its gradient."""
        result = self._reduced(name, held_wide(self._rows()), fill)
        return self.layout.segments_back(cast(result, self.src.dtype))

    def sum(self, out: Tensor | None) -> Tensor:
        return self.reduce("sum") if out is None else out.add_(self.reduce("sum"))

    def product(self, out: Tensor | None) -> Tensor:
        return self.reduce("prod") if out is None else out.mul_(self.reduce("prod"))

    def mean(self, out: Tensor | None, rounding: str = "floor") -> Tensor:
        """What `out` holds is part of the sum, but is not counted."""
        is_float = self.src.is_floating_point()
        if is_float and out is None:
            return self.reduce("mean")
        rows = widened(self._rows()) if is_float else self._rows().long()
        total = self.layout.segments_back(self._reduced("sum", rows))
        total = total if out is None else total + out
        mean = total.div(self._sizes().clamp(min=1), rounding_mode=None if is_float else rounding)
        return cast(mean, self.src.dtype) if out is None else out.copy_(mean)

    def extreme(self, name: str, out: Tensor | None) -> tuple[Tensor, Tensor]:
        """The "max" or "min", and its first place, which takes the whole gradient."""
        length = self.src.shape[self.dim]
        find, rows = ARGMAX if name == "max" else ARGMIN, held_wide(self._rows().detach())
        places = self.layout.indices_back(find(rows, *self.group.arguments(), False, False))
        is_empty = places == length
        if length == 0:
            values = self.reduce("sum")
        else:
            values = self.src.gather(self.dim, places.clamp(max=length - 1)).masked_fill(
                is_empty, 0
            )
        if out is None:
            return values, places
        stays = is_empty | out.isnan() | (out >= values if name == "max" else out <= values)
        return out.copy_(torch.where(stays, out, values)), places.masked_fill(stays, length)

    def extreme_value(self, name: str, out: Tensor | None) -> Tensor:
        if out is None and not may_be_differentiated(self.src):
            return self.reduce(name, 0.0)
        return self.extreme(name, out)[0]

    def by_name(self, reduce: str, out: Tensor | None, rounding: str = "floor") -> Tensor:
        if reduce in ("sum", "add"):
            return self.sum(out)
        if reduce == "mul":
            return self.product(out)
        return self.mean(out, rounding) if reduce == "mean" else self.extreme_value(reduce, out)

    def softmax(self) -> Tensor:
        rows = self._float_rows("scatter_softmax")
        return self.layout.rows_back(SOFTMAX(rows, *planned(self.group, rows), False, False))

    def log_softmax(self) -> Tensor:
        """Without its maximum a segment keeps its digits at large values."""
        group, rows = self.group, widened(self._float_rows("scatter_log_softmax"))
        planned(group, rows)
        rows = rows - group.spread(self._reduced("max", rows.detach()))
        logs = group.replace_dropped(rows - group.spread(group.reduce("logsumexp", rows)), 0)
        return self.layout.rows_back(cast(logs, self.src.dtype))

    def logsumexp(self, out: Tensor | None) -> Tensor:
        self._float_rows("scatter_logsumexp")
        if out is None:
            return self.reduce("logsumexp", 0.0)
        totals = self.reduce("logsumexp")
        adds_nothing = totals.isneginf()  # where the tangent of `logaddexp` would be NaN
        both = torch.logaddexp(out.clone(), totals.masked_fill(adds_nothing, 0))
        return out.copy_(torch.where(adds_nothing, out, both))

    def variance(self) -> Tensor:
        """The biased one, and 0 for an empty segment."""
        result = VAR(self._rows(), *planned(self.group, self.src), 0.0, 0.0, False, False)
        return self.layout.segments_back(result)

    def std(self, out: Tensor | None, unbiased: bool) -> Tensor:
        """The divisor is at least 1, and `out` is added to the sum of squares."""
        rows, sizes = widened(self._float_rows("scatter_std")), self._sizes()
        divisors = (sizes - int(unbiased)).clamp(min=1).to(rows.dtype)
        biased = self.layout.segments_back(
            STD(rows, *planned(self.group, rows), 0.0, 0.0, False, False)
        )
        if out is None:
            return cast(biased * (sizes / divisors).sqrt(), self.src.dtype)
        return out.copy_(((out + biased.square() * sizes) / divisors).sqrt())


def _check_src(src: Tensor) -> None:
    check_tensor(src, "src")
    if src.ndim == 0:
        raise RuntimeError("src is a scalar, which has no dim to index")


def _check_out(out: Tensor, src: Tensor, dim: int, length: int | None = None) -> None:
    """It is like src, but for its length along `dim`."""
    check_tensor(out, "out")
    if out.dtype is not src.dtype or out.device != src.device:
        raise RuntimeError(
            f"out is {out.dtype} on {out.device}, but src is {src.dtype} on {src.device}"
        )
    expected = [*src.shape]
    if out.ndim == src.ndim:
        expected[dim] = out.shape[dim] if length is None else length
    if [*out.shape] != expected:
        raise RuntimeError(f"out has shape {list(out.shape)}, expected {expected}")


def last_dim(src: Tensor, index: Tensor, name: str) -> int:
    """That of a sorted index or of offsets, which is the one that they cut."""
    _check_src(src)
    check_ids(index, name)
    if not 0 < index.ndim <= src.ndim:
        raise RuntimeError(f"{name} has {index.ndim} dims, expected 1 to the {src.ndim} of src")
    return index.ndim - 1


def _by_index(
    shape: Sequence[int], index: Tensor, segments: int, dim: int, sorted: bool
) -> tuple[Grouping, Layout]:
    """A vector runs along `dim`, and any other index lacks only trailing dims."""
    if index.ndim == 1 and index.shape[0] == shape[dim]:
        return Grouping(index, segments, None, sorted), along_dim(dim, 1, segments)
    index = with_rank(index[(None,) * dim] if index.ndim == 1 else index, len(shape))
    return by_element(shape, index, segments, dim, sorted)


def by_index(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    sorted: bool = False,
) -> Segments:
    _check_src(src)
    check_ids(index, "index")
    dim = wrap_dim(dim, src.ndim)
    if out is not None:
        _check_out(out, src, dim)
        dim_size = out.shape[dim]
    elif dim_size is None:
        dim_size = max(int(varying(index, -1)[0].max()) + 1, 0) if index.numel() > 0 else 0
    segments = segment_count(index, dim_size, "dim_size")
    return Segments(src, dim, *_by_index(src.shape, index, segments, dim, sorted))


def by_sorted_index(
    src: Tensor, index: Tensor, out: Tensor | None, dim_size: int | None
) -> Segments:
    return by_index(src, index, last_dim(src, index, "index"), out, dim_size, True)


def _by_offsets(shape: Sequence[int], indptr: Tensor) -> tuple[Grouping, Layout]:
    """Offsets that differ between lines become ids."""
    dim = indptr.ndim - 1
    if any(n != 1 and n != full for n, full in zip(indptr.shape[:dim], shape, strict=False)):
        raise RuntimeError(
            f"indptr of shape {list(indptr.shape)} does not broadcast to src's {list(shape[:dim])}"
        )
    if indptr.shape[dim] == 0:
        indptr = indptr.new_zeros((*indptr.shape[:dim], 1))
    offsets, dims = varying(indptr, dim) if dim else (indptr, (0,))
    if len(dims) == 1:
        group = grouping(None, None, offsets, None, False)
        group.rows = shape[dim]
        return group, along_dim(dim, 1, group.segments)
    lengths = [shape[d] if d in dims else 1 for d in range(len(shape))]
    ids = ids_of_offsets(offsets, shape[dim]).view(lengths)
    return by_element(shape, ids, indptr.shape[dim] - 1, dim, True)


def by_offsets(src: Tensor, indptr: Tensor, out: Tensor | None) -> Segments:
    dim = last_dim(src, indptr, "indptr")
    if out is not None:
        _check_out(out, src, dim, max(indptr.shape[dim] - 1, 0))
    return Segments(src, dim, *_by_offsets(src.shape, indptr))


def _with_length(src: Tensor, dim: int, length: int) -> tuple[int, ...]:
    return (*src.shape[:dim], length, *src.shape[dim + 1 :])


def gather_by_index(src: Tensor, index: Tensor, dim: int, out: Tensor | None = None) -> Tensor:
    """The index need not be sorted."""
    length = index.shape[-1]
    if out is not None:
        _check_out(out, src, dim, length)
    shape = _with_length(src, dim, length)
    group, layout = _by_index(shape, index, src.shape[dim], dim, False)
    rows = layout.rows_back(_spread(src, group, layout))
    return rows if out is None else out.copy_(rows)


def _spread(src: Tensor, group: Grouping, layout: Layout) -> Tensor:
    return cast(group.spread(held_wide(layout.segments_first(src)), False), src.dtype)


def gather_by_offsets(src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor:
    """Rows of `out` outside every segment stay as they are."""
    dim = last_dim(src, indptr, "indptr")
    if src.shape[dim] != max(indptr.shape[dim] - 1, 0):
        raise RuntimeError(
            f"indptr has {indptr.shape[dim]} values, but src has {src.shape[dim]} segments"
        )
    if out is not None:
        _check_out(out, src, dim)
        length = out.shape[dim]
    else:
        length = max(int(indptr[..., -1].max()), 0) if indptr.numel() > 0 else 0
    group, layout = _by_offsets(_with_length(src, dim, length), indptr)
    rows = _spread(src, group, layout)
    if out is None:
        return layout.rows_back(rows)
    is_outside = layout.rows_back(with_rank(group.row_ids() < 0, rows.ndim))
    return out.copy_(torch.where(is_outside, out, layout.rows_back(rows)))
