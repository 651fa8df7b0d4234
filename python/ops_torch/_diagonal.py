"""Taking diagonals out of matrices, and building matrices around them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._abi import DTYPES, Descriptor, DiagonalOptions
from ._arguments import check_tensor, integer, wrap_dim
from ._library import Function
from ._operator import Operator
from ._trace import traceable

_OPTIONS = "int offset, int dim1, int dim2"

# Only bits move, so a dtype without kernels goes as another of its size.
_STAND_INS = {1: torch.int8, 2: torch.float16, 4: torch.float32, 8: torch.float64}


def _arrange(tensors: list[Descriptor], offset: int, dim1: int, dim2: int) -> list[Any]:
    return [*tensors, DiagonalOptions(offset=offset, dim1=dim1, dim2=dim2)]


def _mover(name: str) -> Callable[..., None]:
    function = Function(name, _arrange)

    def move(output: Tensor, source: Tensor, *options: Any) -> None:
        if source.dtype not in DTYPES and not source.dtype.is_complex:
            stand_in = _STAND_INS[source.element_size()]
            source, output = source.view(stand_in), output.view(stand_in)
        function((source, output), *options[-3:])

    return move


def _diagonals(shape: Sequence[int], offset: int, dim1: int, dim2: int) -> list[Any]:
    rows, columns = shape[dim1] + min(offset, 0), shape[dim2] - max(offset, 0)
    others = [length for dim, length in enumerate(shape) if dim not in (dim1, dim2)]
    return [*others, torch.sym_max(torch.sym_min(rows, columns), 0)]


def _matrices(shape: Sequence[int], offset: int, dim1: int, dim2: int) -> list[int]:
    *lengths, diagonal = shape
    if abs(offset) >= 2**62:  # torch reports smaller overflows itself
        raise RuntimeError(f"offset {offset} overflows the size of the result")
    for dim in sorted((dim1, dim2)):
        lengths.insert(dim, diagonal + abs(offset))
    return lengths


def _pair(name: str, shape_of: Callable[..., list[int]]) -> Operator[Tensor]:
    """An operation and its gradient, each of which is the gradient of the other."""
    forward: Operator[Tensor] = Operator(
        f"{name}(Tensor x, {_OPTIONS}) -> Tensor",
        lambda x, *options: x.new_empty(size=shape_of(x, *options)),
        _mover(f"{name}_forward"),
    )
    backward: Operator[Tensor] = Operator(
        f"{name}_backward(Tensor dy, SymInt[] shape, {_OPTIONS}) -> Tensor",
        lambda dy, shape, *_: dy.new_empty(size=shape),
        _mover(f"{name}_backward"),
    )
    forward.differentiate(lambda _y, x, *options: (x.shape, *options), backward)
    backward.differentiate(lambda _dx, _dy, _shape, *options: options, forward)
    return forward


_diagonal = _pair("diagonal", lambda x, *options: _diagonals(x.shape, *options))
_diag_embed = _pair("diag_embed", lambda x, *options: _matrices(x.shape, *options))
_diagflat = _pair("diagflat", lambda x, offset, *_: _matrices((x.numel(),), offset, 0, 1))


def _options(rank: int, offset: int, dim1: int, dim2: int) -> tuple[int, int, int]:
    """Checks the options for matrices of this rank."""
    offset = integer(offset, "offset")
    if not -(2**63) <= offset < 2**63:
        raise ValueError(f"offset {offset} overflows")
    first, second = wrap_dim(dim1, rank, "dim1"), wrap_dim(dim2, rank, "dim2")
    if first == second:
        raise RuntimeError(f"dim1 and dim2 are both dim {first}")
    return offset, first, second


@traceable
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy of the diagonals of the matrices in `dim1` and `dim2`, along the last dim."""
    check_tensor(input, "input")
    return _diagonal(input, *_options(input.ndim, offset, dim1, dim2))


@traceable
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices in `dim1` and `dim2` of the result, with the last dim as their diagonals."""
    check_tensor(input, "input")
    return _diag_embed(input, *_options(input.ndim + 1, offset, dim1, dim2))


@traceable
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """A square matrix with all the elements on one diagonal."""
    check_tensor(input, "input")
    return _diagflat(input, _options(2, offset, 0, 1)[0], 0, 0)


@traceable
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """A square matrix from a vector, or a diagonal of a matrix."""
    check_tensor(input, "input")
    if input.ndim not in (1, 2):
        raise RuntimeError(f"diag takes a vector or a matrix, not shape {tuple(input.shape)}")
    operator = _diag_embed if input.ndim == 1 else _diagonal
    return operator(input, *_options(2, diagonal, 0, 1))
