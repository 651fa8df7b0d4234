"""The types of ops.h, for ctypes."""

from ctypes import POINTER, Structure, c_char_p, c_double, c_int, c_int64, c_uint64, c_void_p

import torch

MAX_RANK = 8
UNSUPPORTED = 2
INVALID_DATA = 4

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


def _options(name: str, reserved: int = 8, /, **fields: type) -> type[Structure]:
    members = [("instance", c_char_p), *fields.items(), ("reserved", c_uint64 * reserved)]
    return type(name, (Structure,), {"_fields_": members})


_Tensor = POINTER(Descriptor)
ReduceOptions = _options(
    "ReduceOptions", dim_count=c_int, dims=c_int * MAX_RANK, alpha=c_void_p, beta=c_double
)
ScanOptions = _options(
    "ScanOptions", 6, dim=c_int, exclusive=c_int, reverse=c_int, initial=_Tensor, final=_Tensor
)
RecurrenceGradientOptions = _options(
    "RecurrenceGradientOptions",
    dim=c_int,
    reverse=c_int,
    initial=_Tensor,
    d_final=_Tensor,
    d_initial=_Tensor,
)
SegmentOptions = _options(
    "SegmentOptions", 7, sorted=c_int, plan=_Tensor, dropped=_Tensor, drop_out_of_range=c_int
)
GatherOptions = _options(
    "GatherOptions", 7, weight=_Tensor, sorted=c_int, plan=_Tensor, drop_out_of_range=c_int
)
LossOptions = _options("LossOptions", weight=_Tensor, reduction=c_int)
DiagonalOptions = _options("DiagonalOptions", offset=c_int64, dim1=c_int, dim2=c_int)
