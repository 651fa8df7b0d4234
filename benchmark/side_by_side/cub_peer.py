"""The cases that CUB has, through benchmark/cub_peer.cpp."""

import ctypes
import math
from collections.abc import Sequence
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

import torch
from torch import Tensor

from .case import Case
from .inputs import Call


def _rows(case: Case) -> int:
    return 1 if case.dim is None else math.prod(case.shape[:-1])


def takes(case: Case) -> bool:
    if case.dim not in (None, -1, len(case.shape) - 1):
        return False
    one_row_only = case.function in ("argmax", "cumsum", "logcumsumexp")
    return case.function in ("sum", "amax") or (one_row_only and _rows(case) == 1)


def bind(library: Path, case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    entry = ctypes.CDLL(str(library)).cub_peer_run
    entry.argtypes = (c_char_p, c_bool, *[c_void_p] * 2, *[c_int] * 2, *[c_void_p] * 3)
    rows, size = _rows(case), c_size_t()

    def run(x: Tensor, y: Tensor, workspace: int | None) -> None:
        what = case.function.encode(), case.dtype == "bf16"
        data = x.data_ptr(), y.data_ptr(), rows, x.numel() // rows
        if error := entry(
            *what, *data, workspace, byref(size), torch.cuda.current_stream().cuda_stream
        ):
            raise RuntimeError(f"CUB failed with CUDA error {error}")

    def bind_one(x: Tensor) -> Call:
        if case.function == "argmax":
            y = x.new_empty(2, dtype=torch.int64)
            result = y[1]
        else:
            y = result = x.new_empty(x.shape if "cumsum" in case.function else rows)
        run(x, y, None)
        workspace = x.new_empty(size.value, dtype=torch.uint8)

        def call() -> Tensor:
            run(x, y, workspace.data_ptr())
            return result

        return call

    return [bind_one(x) for (x,) in sets]
