"""The C extension, from python/native. It links libops, and knows torch only through `bind`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from torch import Tensor

VERSION: str
BACKEND: str

_Prepared_co = TypeVar("_Prepared_co", covariant=True)

class _Preparing(Protocol[_Prepared_co]):
    def prepare(self, *arguments: Any) -> _Prepared_co: ...

class Launch:
    """A call of `ops_run` that lacks only its addresses. It is picked for the current device.

    A tensor is its name, its position among the arguments and then the outputs, its dtype, its
    lengths and its strides. The type of an option's value says which kind it is. An allocator makes
    an output from the first argument.
    """

    def __init__(
        self,
        operation: str,
        tensors: tuple[tuple[str, int, int, tuple[int, ...], tuple[int, ...]], ...],
        options: tuple[tuple[str, int | float | tuple[int, ...]], ...],
        instance: str | None,
        nondeterministic: bool,
        allocators: tuple[Callable[[Tensor], Tensor], ...],
        allocate_workspace: Callable[[int], Tensor],
        /,
    ) -> None: ...
    @property
    def instance(self) -> str: ...
    def __call__(self, *arguments: Any) -> Any:
        """Allocates the outputs, launches, and returns the one output or a tuple. The tensors must
        have the layouts that it was made for."""

def bind(
    *,
    exchange: object,
    tensor_type: type,
    plain_tensor_types: tuple[type, ...],
    plain_value_types: tuple[type, ...],
    device_attribute: str,
    lazy_tests: tuple[Callable[[Tensor], bool], ...],
    mode_tests: tuple[Callable[[], object], ...],
    mode_variables: tuple[tuple[dict[str, Any], str, object], ...],
    is_grad_enabled: Callable[[], bool],
    is_inference_mode: Callable[[], bool],
    current_device: Callable[[], int] | None,
    device_guard: Callable[[int], AbstractContextManager[Any]],
    errors: dict[int, type[Exception]],
) -> None:
    """Comes before any other call. `exchange` is the capsule of DLPack's C exchange API."""

def prepared(owner: _Preparing[_Prepared_co], arguments: tuple[Any, ...], /) -> _Prepared_co:
    """`owner.prepare(*arguments)`, remembered by the tensors' layouts and the other values."""

def call(operator: _Preparing[Any], arguments: tuple[Any, ...], /) -> Any:
    """Calls `run`, which is `prepared(operator, arguments)`, with the arguments. If they need a
    gradient, it calls `operator.recorded(*leading, (run, arguments))`, where the leading arguments
    end with the last tensor.

    It calls `operator.overload` instead under a mode, for an argument that is not of a plain type,
    and for a tensor that is lazy, without memory or on another kind of device.
    """

def split(values: tuple[Any, ...], /) -> tuple[list[Tensor], tuple[Any, ...]]:
    """The tensors among the values, and the values with `...` in place of each of those."""

def operations() -> list[str]: ...
def instances(operation: str, dtype: int, /) -> list[str]: ...
def schema(operation: str, /) -> str: ...
def load_tuning(path: bytes | None, /) -> None:
    """Also forgets what was prepared."""

def set_batch_invariant(on: bool, /) -> None:
    """A change also forgets what was prepared."""

def synchronize(stream: int, /) -> None: ...
