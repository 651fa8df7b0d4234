"""libops and the types of ops.h, for ctypes."""

import ctypes
from ctypes import (
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path

import torch  # before libops, which then finds torch's HIP runtime loaded


def _check_rocm() -> None:
    """Under another major version, libops would find no HIP runtime, or one that is not torch's."""
    record = Path(__file__).with_name("rocm_major.txt")
    if torch.version.hip and record.exists():
        ours, theirs = record.read_text().strip(), torch.version.hip.partition(".")[0]
        if ours != theirs:
            raise ImportError(
                f"this ops_torch is built for ROCm {ours}, but torch is built for ROCm {theirs}: "
                f"build ops_torch again with ROCm {theirs}, or install a torch for ROCm {ours}"
            )


_check_rocm()
libops = ctypes.CDLL(str(Path(__file__).with_name("libops.so")))
for _name in ("ops_version", "ops_backend", "ops_last_error", "ops_last_instance"):
    getattr(libops, _name).restype = c_char_p
libops.ops_load_tuning.argtypes = (c_char_p,)
libops.ops_synchronize.argtypes = (c_void_p,)
libops.ops_set_stream.argtypes = (c_void_p, c_void_p)
libops.ops_set_workspace.argtypes = (c_void_p, c_void_p, c_size_t)

MAX_RANK = 8

DTYPES = {
    torch.float32: 0,
    torch.float16: 1,
    torch.bfloat16: 2,
    torch.float64: 3,
    torch.int8: 4,
    torch.int32: 5,
    torch.int64: 6,
}


class Descriptor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int),
        ("rank", c_int),
        ("lengths", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


class NamedTensor(Structure):
    _fields_ = (("name", c_char_p), ("tensor", POINTER(Descriptor)))


class Option(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("integer", c_int64),
        ("real", c_double),
        ("list", POINTER(c_int64)),
        ("count", c_int),
    )


class Call(Structure):
    _fields_ = (
        ("operation", c_char_p),
        ("tensors", POINTER(NamedTensor)),
        ("tensor_count", c_int),
        ("options", POINTER(Option)),
        ("option_count", c_int),
        ("instance", c_char_p),
        ("reserved", c_uint64 * 8),
    )


class InvalidDataError(IndexError, RuntimeError):
    """What a kernel found. For a bad index torch's `index_add` raises either, by rank and dtype."""


_UNSUPPORTED, _INVALID_DATA = 2, 4
_ERRORS = {_UNSUPPORTED: NotImplementedError, _INVALID_DATA: InvalidDataError}


def check(status: int) -> None:
    if status != 0:
        error = _ERRORS.get(status, RuntimeError)
        raise error(libops.ops_last_error().decode(errors="replace"))
