"""Sums over a plan as products with a CSR matrix, by the cuSPARSE that PyTorch has loaded."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ctypes import byref, c_float, c_int64, c_size_t, c_void_p
from functools import cache

import torch
from torch import Tensor

from .case import Case
from .inputs import Call

# From cusparse.h and library_types.h.
CSR_ALGORITHMS = (4, 6, 12)
DATA_TYPES = {torch.float32: 0, torch.float16: 2, torch.bfloat16: 14}
INDEX_32I, BASE_ZERO, ORDER_ROW, NON_TRANSPOSE, NOT_SUPPORTED = 2, 0, 2, 0, 10


def takes(case: Case) -> bool:
    return case.planned and case.function in ("gather_segment_sum", "unsorted_segment_sum")


def operands(case: Case, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The CSR matrix, which is made before the timing as our plan is, and the dense one."""
    if case.function == "gather_segment_sum":
        weight, x, sources, ids = inputs
    else:
        x, ids = inputs
        weight, sources = x.new_ones(len(x)), torch.arange(len(x), device=x.device)
    edges, shape = torch.stack((ids.long(), sources.long())), (case.segments, len(x))
    matrix = torch.sparse_coo_tensor(edges, weight, shape, check_invariants=True)
    return matrix.to_sparse_csr(), x.flatten(1)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcusparse.so.12")


def _call(name: str, *arguments: object) -> None:
    """Raises NotImplementedError for a dtype that an algorithm lacks."""
    if status := getattr(_library(), f"cusparse{name}")(*arguments):
        kind = NotImplementedError if status == NOT_SUPPORTED else RuntimeError
        raise kind(f"cusparse{name} failed with status {status}")


def _create(name: str, *arguments: object) -> c_void_p:
    made = c_void_p()
    _call(f"Create{name}", byref(made), *arguments)
    return made


@cache
def _handle() -> c_void_p:
    return _create("")


def _address(tensor: Tensor) -> c_void_p:
    return c_void_p(tensor.data_ptr())


def _dense(matrix: Tensor) -> c_void_p:
    sizes = map(c_int64, (*matrix.shape, matrix.stride(0)))
    return _create("DnMat", *sizes, _address(matrix), DATA_TYPES[matrix.dtype], ORDER_ROW)


class _Product:
    """cusparseSpMM at its best: with 32-bit indices, row-major, and after its preprocessing."""

    def __init__(self, matrix: Tensor, x: Tensor, algorithm: int) -> None:
        self.csr = matrix.crow_indices().int(), matrix.col_indices().int(), matrix.values()
        self.x, self.y = x, x.new_empty((len(matrix), x.shape[1]))
        sizes = map(c_int64, (*matrix.shape, len(matrix.values())))
        types = INDEX_32I, INDEX_32I, BASE_ZERO, DATA_TYPES[x.dtype]
        a = _create("Csr", *sizes, *map(_address, self.csr), *types)
        terms = byref(c_float(1)), a, _dense(x), byref(c_float(0)), _dense(self.y)
        self.problem = NON_TRANSPOSE, NON_TRANSPOSE, *terms, DATA_TYPES[torch.float32], algorithm
        size = c_size_t()
        self._run("SpMM_bufferSize", byref(size))
        self.workspace = x.new_empty(size.value + 1, dtype=torch.uint8)
        self._run("SpMM_preprocess", _address(self.workspace))
        self()

    def __call__(self) -> Tensor:
        self._run("SpMM", _address(self.workspace))
        return self.y

    def _run(self, name: str, last: object) -> None:
        _call("SetStream", _handle(), c_void_p(torch.cuda.current_stream().cuda_stream))
        _call(name, _handle(), *self.problem, last)


def bind(case: Case, sets: Sequence[Sequence[Tensor]]) -> Iterator[list[Call]]:
    """The calls of each algorithm that takes the dtype."""
    pairs = [operands(case, inputs) for inputs in sets]
    for algorithm in CSR_ALGORITHMS:
        with suppress(NotImplementedError):
            yield [_Product(*pair, algorithm) for pair in pairs]
