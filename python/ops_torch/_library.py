"""Calls libops on torch's tensors, with torch's stream and allocator."""

import ctypes
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from ctypes import Structure, byref, c_char_p, c_int64, c_size_t, c_void_p, pointer
from functools import lru_cache
from pathlib import Path
from threading import get_ident
from typing import Any

import torch  # before libops, which then finds torch's HIP runtime loaded
from torch import Tensor

from ._abi import DTYPES, INVALID_DATA, MAX_RANK, UNSUPPORTED, Descriptor

libops = ctypes.CDLL(str(Path(__file__).with_name("libops.so")))
for _name in ("ops_version", "ops_backend", "ops_last_error", "ops_last_instance"):
    getattr(libops, _name).restype = c_char_p
libops.ops_load_tuning.argtypes = (c_char_p,)
libops.ops_synchronize.argtypes = (c_void_p,)
libops.ops_set_stream.argtypes = (c_void_p, c_void_p)
libops.ops_set_workspace.argtypes = (c_void_p, c_void_p, c_size_t)

VERSION: str = libops.ops_version().decode()
BACKEND: str = libops.ops_backend().decode()
ON_GPU = BACKEND != "host"
DEVICE_TYPE = "cuda" if ON_GPU else "cpu"  # ROCm builds of torch say "cuda" too

Layout = tuple[Sequence[int], Sequence[int], torch.dtype, torch.device]

# Makes what a C function takes after the handle, from its tensors' descriptors and its settings.
Arrange = Callable[..., Sequence[Any]]


def given(**options: Tensor | None) -> tuple[tuple[Tensor, ...], tuple[str, ...]]:
    """The optional tensors that a call has, and their names."""
    found = {name: each for name, each in options.items() if each is not None}
    return tuple(found.values()), tuple(found)


def with_options(
    tensors: Sequence[Descriptor], names: Sequence[str], options: Callable[..., Any], **fields: Any
) -> list[Any]:
    """The arguments of a C function, if the last tensors are its options of these names."""
    count = len(tensors) - len(names)
    optional = {name: pointer(each) for name, each in zip(names, tensors[count:], strict=True)}
    return [*tensors[:count], options(**fields, **optional)]


class InvalidDataError(IndexError, RuntimeError):
    """What a kernel found. For a bad index torch's `index_add` raises either, by rank and dtype."""


_ERRORS = {UNSUPPORTED: NotImplementedError, INVALID_DATA: InvalidDataError}


def _check(status: int) -> None:
    if status != 0:
        error = _ERRORS.get(status, RuntimeError)
        raise error(libops.ops_last_error().decode(errors="replace"))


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


class _Prepared:
    """A call that lacks only its addresses. It serves one thread, as its handle does."""

    def __init__(
        self, function: "Function", settings: Sequence[Any], layouts: Sequence[Layout]
    ) -> None:
        self.handle = handle = c_void_p()
        self.destroy = libops.ops_destroy
        _check_devices([layout[3] for layout in layouts])
        _check(libops.ops_create(byref(handle)))
        _check(libops.ops_allow_nondeterministic(handle, function.nondeterministic))
        self.device = layouts[0][3]
        self.index = self.device.index
        self.stream = 0
        self.entry = getattr(libops, function.name)
        self.descriptors = [_describe(layout) for layout in layouts]
        arguments = function.arrange(self.descriptors, *settings)
        self.arguments = [byref(a) if isinstance(a, Structure) else a for a in arguments]

        size = c_size_t()
        query = getattr(libops, function.name + "_workspace_size")
        with torch.cuda.device(self.index) if ON_GPU else nullcontext():  # whose picks apply
            _check(query(handle, *self.arguments, byref(size)))
            if hasattr(arguments[-1], "instance"):  # so that no call has to pick again
                arguments[-1].instance = libops.ops_last_instance(handle)
                _check(query(handle, *self.arguments, byref(size)))  # a named one may need less
        self.workspace_bytes = size.value

    def __del__(self) -> None:
        self.destroy(self.handle)

    def run(self, tensors: Sequence[Tensor]) -> None:
        if ON_GPU:
            if self.index != torch._C._cuda_getDevice():
                with torch.cuda.device(self.index):
                    return self.run(tensors)
            stream = torch._C._cuda_getCurrentRawStream(self.index)
            if stream != self.stream:
                libops.ops_set_stream(self.handle, stream)
                self.stream = stream
        for descriptor, tensor in zip(self.descriptors, tensors):  # noqa: B905
            descriptor.data = tensor.data_ptr()
        if self.workspace_bytes:
            # Freed on return: the allocator hands it out again only to later work on this stream.
            workspace = torch.empty(self.workspace_bytes, dtype=torch.uint8, device=self.device)
            libops.ops_set_workspace(self.handle, workspace.data_ptr(), self.workspace_bytes)
        if status := self.entry(self.handle, *self.arguments):
            _check(status)


def _new_cache() -> Callable[..., _Prepared]:
    @lru_cache(maxsize=4096)
    def prepare(
        _thread: int, function: "Function", settings: Sequence[Any], *layouts: Layout
    ) -> _Prepared:
        return _Prepared(function, settings, layouts)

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
    _check(libops.ops_load_tuning(name))
    # Clearing the old cache would not do: another thread may be about to put an old pick in it.
    _prepare = _new_cache()


def synchronize() -> None:
    """Waits for every stream of the current device, and raises the error that a kernel found.

    That is an id that is too large, or a false `sorted`. Otherwise a later call raises it.
    """
    if ON_GPU:
        torch.cuda.synchronize()
    _check(libops.ops_synchronize(torch.cuda.current_stream().cuda_stream if ON_GPU else None))


class Function:
    """The C function `ops_<name>`, called with a tuple of tensors and hashable settings."""

    def __init__(self, name: str, arrange: Arrange, nondeterministic: bool = False) -> None:
        self.name = "ops_" + name
        self.arrange = arrange
        self.nondeterministic = nondeterministic

    def __call__(self, tensors: Sequence[Tensor], *settings: Any) -> None:
        layouts = [(each.shape, each.stride(), each.dtype, each.device) for each in tensors]
        _prepare(get_ident(), self, settings, *layouts).run(tensors)
