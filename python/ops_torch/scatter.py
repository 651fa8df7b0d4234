"""The functions of `torch_scatter`, with its signatures, and the same bits on each run."""

from torch import Tensor

from ._arguments import flag, real
from ._public import public
from ._scatter import (
    by_index,
    by_offsets,
    by_sorted_index,
    gather_by_index,
    gather_by_offsets,
    last_dim,
)

__all__ = [
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]

_REDUCTIONS = "sum", "add", "mean", "min", "max"


def _check_reduce(reduce: str, *others: str) -> None:
    if reduce not in _REDUCTIONS and reduce not in others:
        raise ValueError(f"reduce is {reduce!r}; the choices are {', '.join(_REDUCTIONS + others)}")


def _overwrite(out: Tensor | None, result: Tensor) -> Tensor:
    return result if out is None else out.copy_(result)


@public
def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the elements of `src` that share an index along `dim`, into `out` if that is given.

    `reduce` is "sum", "add", "mul", "mean", "min" or "max". Without `out` or `dim_size` the call
    waits for the device to find the largest index.
    """
    _check_reduce(reduce, "mul")
    return by_index(src, index, dim, out, dim_size).by_name(reduce, out)


@public
def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sums, which are added to `out`."""
    return by_index(src, index, dim, out, dim_size).sum(out)


@public
def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The products, which multiply `out`. An empty segment gives 1."""
    return by_index(src, index, dim, out, dim_size).product(out)


@public
def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The means. Those of integers are rounded down."""
    return by_index(src, index, dim, out, dim_size).mean(out)


@public
def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The minima and their places. An empty segment gives 0 and `src.size(dim)`."""
    return by_index(src, index, dim, out, dim_size).extreme("min", out)


@public
def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The maxima and their places. An empty segment gives 0 and `src.size(dim)`."""
    return by_index(src, index, dim, out, dim_size).extreme("max", out)


@public
def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter` along the last dim of `index`, in which that must be sorted."""
    _check_reduce(reduce)
    return by_sorted_index(src, index, out, dim_size).by_name(reduce, out)


@public
def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """`scatter_sum` for a sorted index."""
    return by_sorted_index(src, index, out, dim_size).sum(out)


@public
def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """`scatter_mean` for a sorted index."""
    return by_sorted_index(src, index, out, dim_size).mean(out)


@public
def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """`scatter_min` for a sorted index."""
    return by_sorted_index(src, index, out, dim_size).extreme("min", out)


@public
def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """`scatter_max` for a sorted index."""
    return by_sorted_index(src, index, out, dim_size).extreme("max", out)


@public
def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """The element of `src` at each index, along the last dim of `index`."""
    return gather_by_index(src, index, last_dim(src, index, "index"), out)


@public
def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces `src` between the offsets, along the last dim of `indptr`. It overwrites `out`."""
    _check_reduce(reduce)
    return _overwrite(out, by_offsets(src, indptr, out).by_name(reduce, None, "trunc"))


@public
def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The sums between the offsets."""
    return segment_csr(src, indptr, out, "sum")


@public
def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The means between the offsets. Those of integers are rounded towards 0."""
    return segment_csr(src, indptr, out, "mean")


@public
def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The minima between the offsets, and their places as in `scatter_min`."""
    values, places = by_offsets(src, indptr, out).extreme("min", None)
    return _overwrite(out, values), places


@public
def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The maxima between the offsets, and their places as in `scatter_max`."""
    values, places = by_offsets(src, indptr, out).extreme("max", None)
    return _overwrite(out, values), places


@public
def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats each element of `src` over its segment.

    Without `out` the call waits for the device to read the last offset.
    """
    return gather_by_offsets(src, indptr, out)


@public
def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax over the elements that share an index."""
    return by_index(src, index, dim, None, dim_size).softmax()


@public
def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of `scatter_softmax`. `eps` has no effect, since no logarithm of 0 is taken."""
    real(eps, "eps")
    return by_index(src, index, dim, None, dim_size).log_softmax()


@public
def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The log-sum-exps, with `out` as one more term. An empty one is 0. `eps` has no effect."""
    real(eps, "eps")
    return by_index(src, index, dim, out, dim_size).logsumexp(out)


@public
def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviations. A segment of one element or none gives 0."""
    return by_index(src, index, dim, out, dim_size).std(out, flag(unbiased, "unbiased"))


scatter_add = scatter_sum
segment_add_coo = segment_sum_coo
segment_add_csr = segment_sum_csr
