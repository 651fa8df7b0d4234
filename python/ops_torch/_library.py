"""Calls libops on torch's tensors, with torch's stream and allocator."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from ctypes import byref, c_int64, c_size_t, c_void_p, pointer
from dataclasses import dataclass, field
from functools import lru_cache
from threading import get_ident
from typing import Any

import torch
from torch import Tensor

from ._abi import DTYPES, MAX_RANK, Call, Descriptor, NamedTensor, Option, check, libops
from ._schema import Parameter, parameters_of

VERSION: str = libops.ops_version().decode()
BACKEND: str = libops.ops_backend().decode()
ON_GPU = BACKEND != "host"
DEVICE_TYPE = "cuda" if ON_GPU else "cpu"  # ROCm builds of torch say "cuda" too

Layout = tuple[Sequence[int], Sequence[int], torch.dtype, torch.device]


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


def _describe(layout: Layout) -> Descriptor:
    lengths, strides, dtype, _ = layout
    rank = len(lengths)
    if dtype not in DTYPES:
        raise NotImplementedError(f"this operation does not take {dtype}")
    if rank > MAX_RANK:
        raise RuntimeError(f"a tensor has rank {rank}; the limit is {MAX_RANK}")
    dims = c_int64 * rank
    return Descriptor(None, DTYPES[dtype], rank, dims(*lengths), dims(*strides))


def _option(parameter: Parameter, value: Any) -> Option:
    name = parameter.name.encode()
    if parameter.kind == "real":
        return Option(name, real=value)
    if parameter.kind == "dims":
        return Option(name, list=(c_int64 * len(value))(*value), count=len(value))
    return Option(name, integer=parameter.choices.index(value) if parameter.choices else value)


class _Prepared:
    """A call that lacks only its addresses. It serves one thread, as its handle does."""

    def __init__(
        self, function: "Function", values: Sequence[Any], layouts: Sequence[Layout | None]
    ) -> None:
        self.handle = handle = c_void_p()
        self.destroy = libops.ops_destroy
        given = {i: layout for i, layout in enumerate(layouts) if layout is not None}
        _check_devices([layout[3] for layout in given.values()])
        settings = {**function.fixed, **dict(zip(function.settings, values, strict=True))}
        check(libops.ops_create(byref(handle)))
        check(libops.ops_allow_nondeterministic(handle, settings.pop("nondeterministic", False)))
        self.device = given[0][3]
        self.index = self.device.index
        self.stream = 0
        self.descriptors = [(i, _describe(layout)) for i, layout in given.items()]

        instance = settings.pop("instance", None)
        parameters = parameters_of(function.operation)
        named = [NamedTensor(function.tensors[i].encode(), pointer(d)) for i, d in self.descriptors]
        options = [_option(parameters[name], value) for name, value in settings.items()]
        call = Call(
            function.operation.encode(),
            *((NamedTensor * len(named))(*named), len(named)),
            *((Option * len(options))(*options), len(options)),
            instance and instance.encode(),
        )
        self.call = byref(call)

        size = c_size_t()
        with torch.cuda.device(self.index) if ON_GPU else nullcontext():  # whose picks apply
            check(libops.ops_workspace_size(handle, self.call, byref(size)))
            # So that no call has to pick again. A named instance may need less.
            call.instance = libops.ops_last_instance(handle)
            check(libops.ops_workspace_size(handle, self.call, byref(size)))
        self.workspace_bytes = size.value

    def __del__(self) -> None:
        self.destroy(self.handle)

    def run(self, tensors: Sequence[Any]) -> None:
        if ON_GPU:
            if self.index != torch._C._cuda_getDevice():
                with torch.cuda.device(self.index):
                    return self.run(tensors)
            stream = torch._C._cuda_getCurrentRawStream(self.index)
            if stream != self.stream:
                libops.ops_set_stream(self.handle, stream)
                self.stream = stream
        for i, descriptor in self.descriptors:
            descriptor.data = tensors[i].data_ptr()
        if self.workspace_bytes:
            # Freed on return: the allocator hands it out again only to later work on this stream.
            workspace = torch.empty(self.workspace_bytes, dtype=torch.uint8, device=self.device)
            libops.ops_set_workspace(self.handle, workspace.data_ptr(), self.workspace_bytes)
        if status := libops.ops_run(self.handle, self.call):
            check(status)


def _new_cache() -> Callable[..., _Prepared]:
    @lru_cache(maxsize=4096)
    def prepare(
        _thread: int, function: "Function", values: Sequence[Any], *layouts: Layout | None
    ) -> _Prepared:
        return _Prepared(function, values, layouts)

    return prepare


_prepare = _new_cache()


def load_tuning(path: str | os.PathLike[str] | None) -> None:
    """Makes later calls use the picks in a file that `ops_profiler replay` saved.

    They replace those of an earlier load or of `OPS_TUNING`; `None` leaves none. A file that
    cannot be loaded raises `RuntimeError`, and the earlier picks stay.
    """
    global _prepare
    name = None if path is None else os.fsencode(path)
    if name is not None and b"\0" in name:
        raise ValueError("the path holds a null byte")
    check(libops.ops_load_tuning(name))
    # Clearing the old cache would not do: another thread may be about to put an old pick in it.
    _prepare = _new_cache()


def synchronize() -> None:
    """Waits for every stream of the current device, and raises the error that a kernel found.

    That is an id that is too large, or a false `sorted`. Otherwise a later call raises it.
    """
    if ON_GPU:
        torch.cuda.synchronize()
    check(libops.ops_synchronize(torch.cuda.current_stream().cuda_stream if ON_GPU else None))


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
        layouts = [x if x is None else (x.shape, x.stride(), x.dtype, x.device) for x in tensors]
        _prepare(get_ident(), self, values, *layouts).run(tensors)
