"""Runs a call of ops_torch again, with an instance that is named."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock

from torch import Tensor

from ops_torch import _abi, _library


@dataclass
class Replay:
    """One call of a C function. It writes the same `output` each time."""

    function: _library.Function
    tensors: Sequence[Any]
    settings: Sequence[Any]
    output: Tensor

    @classmethod
    def of(cls, call: Callable[[], Tensor]) -> "Replay":
        with mock.patch.object(_library.Function, "__call__", autospec=True) as entry:
            output = call()
        ((function, tensors, settings),) = (each.args for each in entry.call_args_list)
        entry.reset_mock()  # which holds the tensors in a cycle
        return cls(function, tensors, settings, output)

    def instances(self) -> list[str]:
        names, count = ctypes.POINTER(ctypes.c_char_p)(), ctypes.c_int()
        dtype = _abi.DTYPES[self.tensors[0].dtype]
        listed = self.function.operation.encode(), dtype, ctypes.byref(names), ctypes.byref(count)
        _abi.check(_abi.libops.ops_list_instances(*listed))
        return [name.decode() for name in names[: count.value]]

    def default(self) -> str:
        return _abi.libops.ops_last_instance(self._prepare(None).handle).decode()  # type: ignore[no-any-return]

    def bind(self, instance: str) -> Callable[[], Tensor]:
        """Raises NotImplementedError if the instance does not take the problem."""
        prepared = self._prepare(instance)

        def call() -> Tensor:
            prepared.run(self.tensors)
            return self.output

        return call

    def _prepare(self, instance: str | None) -> _library._Prepared:
        named = replace(self.function, fixed={**self.function.fixed, "instance": instance})
        layouts = [
            x if x is None else (x.shape, x.stride(), x.dtype, x.device) for x in self.tensors
        ]
        return _library._Prepared(named, self.settings, layouts)
