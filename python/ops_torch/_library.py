"""Calls libops on torch's tensors, with torch's stream and allocator."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
from typing import Any

import torch
from torch import Tensor

from . import _internals, _native
from ._abi import DTYPES, ERRORS, MAX_RANK
from ._schema import Parameter, parameters_of

VERSION = _native.VERSION
BACKEND = _native.BACKEND
ON_GPU = BACKEND != "host"
DEVICE_TYPE = "cuda" if ON_GPU else "cpu"  # ROCm builds of torch say "cuda" too
PLAIN_TENSOR_TYPES = Tensor, torch.nn.Parameter

_native.bind(
    exchange=Tensor.__dlpack_c_exchange_api__,
    tensor_type=Tensor,
    plain_tensor_types=PLAIN_TENSOR_TYPES,
    plain_value_types=(bool, int, tuple, torch.dtype, type(None), float, str, torch.Size),
    device_attribute=f"is_{DEVICE_TYPE}",
    # The memory of such a tensor does not hold its values, and DLPack does not say so.
    lazy_tests=(Tensor.is_neg, _internals.is_zero_tensor),
    mode_tests=_internals.MODE_TESTS,
    mode_variables=_internals.MODE_VARIABLES,
    is_grad_enabled=torch.is_grad_enabled,
    is_inference_mode=torch.is_inference_mode_enabled,
    current_device=_internals.current_gpu if ON_GPU else None,
    device_guard=torch.cuda.device,
    errors=ERRORS,
)


def check_one_device(devices: Sequence[torch.device]) -> None:
    for device in devices:
        if device != devices[0]:
            raise RuntimeError(f"expected tensors on one device, but got {devices[0]} and {device}")


def _check_devices(devices: Sequence[torch.device]) -> None:
    for device in devices:
        if device.type != DEVICE_TYPE:
            raise RuntimeError(
                f"this ops_torch is built for the {BACKEND} backend and takes {DEVICE_TYPE} "
                f"tensors, but one is on {device}"
            )
    check_one_device(devices)
    platform = "hip" if torch.version.hip else "cuda"
    if ON_GPU and platform != BACKEND:
        raise RuntimeError(f"ops_torch is built for {BACKEND}, but torch is built for {platform}")


def _describe(parameter: Parameter, position: int, x: Tensor) -> tuple[Any, ...]:
    dtype = torch.int8 if x.dtype is torch.bool and not parameter.written else x.dtype
    if dtype not in DTYPES:
        raise NotImplementedError(f"this operation does not take {dtype}")
    if x.ndim > MAX_RANK:
        raise RuntimeError(f"a tensor has rank {x.ndim}; the limit is {MAX_RANK}")
    x.data_ptr()  # It refuses a tensor without memory, as DLPack would with a C++ backtrace.
    return parameter.name, position, DTYPES[dtype], x.shape, x.stride()


def _option(parameter: Parameter, value: Any) -> tuple[str, Any]:
    if parameter.kind == "real":
        return parameter.name, float(value)
    if parameter.kind == "dims":
        return parameter.name, tuple(value)
    return parameter.name, parameter.choices.index(value) if parameter.choices else value


def _allocator(output: Tensor, first: Tensor) -> Callable[[Tensor], Tensor]:
    """The quickest way to a tensor like `output` from one like `first`."""
    layout = tuple(output.shape), output.stride()
    if output.dtype is not first.dtype:
        return methodcaller("new_empty_strided", *layout, dtype=output.dtype)
    if layout == (first.shape, first.stride()):
        return torch.empty_like
    return methodcaller("new_empty_strided", *layout)


def load_tuning(path: str | os.PathLike[str] | None) -> None:
    """Makes later calls use the picks in a file that `ops_profiler replay` saved.

    They replace those of an earlier load or of `OPS_TUNING`; `None` leaves none. A file that
    cannot be loaded raises `RuntimeError`, and the earlier picks stay.
    """
    name = None if path is None else os.fsencode(path)
    if name is not None and b"\0" in name:
        raise ValueError("the path holds a null byte")
    _native.load_tuning(name)


def set_batch_invariant(on: bool) -> None:
    """Whether reductions and scans of contiguous lines give a line the same bits in any batch.

    It holds for later calls of every thread, gradients and compiled code included, and overrides
    `OPS_BATCH_INVARIANT`. A graph that is already captured keeps the kernels that it has.
    """
    if not isinstance(on, bool):
        raise TypeError(f"on must be a bool, not {type(on).__name__}")
    _native.set_batch_invariant(on)


def synchronize() -> None:
    """Waits for every stream of the current device, and raises the error that a kernel found.

    That is an id or a class out of range, or a false `sorted`. Otherwise a later call raises it.
    """
    if ON_GPU:
        torch.cuda.synchronize()
    _native.synchronize(torch.cuda.current_stream().cuda_stream if ON_GPU else 0)


@dataclass(eq=False)
class Function:
    """An operation, called with these of its tensors, or None, and hashable values of `settings`.

    Those are its options, and may also be "nondeterministic" and "instance".
    """

    operation: str
    tensors: Sequence[str]
    settings: Sequence[str]
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, tensors: Sequence[Tensor | None], values: tuple[Any, ...]) -> None:
        _native.prepared(self, (*tensors, *values))(*tensors)

    def prepare(self, *arguments: Any) -> _native.Launch:
        """Takes the tensors and then the values. The launch takes the tensors."""
        count = len(self.tensors)
        return self.launch(arguments[:count], arguments[count:], range(count))

    def launch(
        self,
        tensors: Sequence[Tensor | None],
        values: Sequence[Any],
        positions: Sequence[int],
        outputs: Sequence[Tensor] = (),
    ) -> _native.Launch:
        """For tensors like these. It makes outputs like `outputs`, and finds each tensor at its
        position among its own arguments and then those."""
        parameters = parameters_of(self.operation)
        given = [
            (parameters[name], position, x)
            for name, position, x in zip(self.tensors, positions, tensors, strict=True)
            if x is not None
        ]
        devices = [x.device for _, _, x in given]
        _check_devices(devices)
        settings = {**self.fixed, **dict(zip(self.settings, values, strict=True))}
        settings = {name: value for name, value in settings.items() if value is not None}
        instance = settings.pop("instance", None)
        nondeterministic = settings.pop("nondeterministic", False)
        with torch.cuda.device(devices[0].index) if ON_GPU else nullcontext():  # whose picks apply
            return _native.Launch(
                self.operation,
                tuple([_describe(*each) for each in given]),
                tuple([_option(parameters[name], value) for name, value in settings.items()]),
                instance,
                nondeterministic,
                tuple([_allocator(each, given[0][2]) for each in outputs]),
                partial(torch.empty, dtype=torch.uint8, device=devices[0]),
            )
