"""Plans: making one, and checking that it is the plan of a call's ids."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ._arguments import segment_count
from ._batching import in_a_loop
from ._internals import are_transforms_active, version_of
from ._library import ON_GPU
from ._operator import Operator
from ._public import public
from ._schema import Arguments, plan_length

__all__ = ["plan_segments"]

# For the memory of each live plan, the `_stamp` with which it was last made or checked. An
# attribute of the tensor would go along into copies and pickles, where it is no longer true.
_stamps: weakref.WeakKeyDictionary[UntypedStorage, tuple[Any, ...]] = weakref.WeakKeyDictionary()


def _stamp(plan: Tensor, ids: Tensor, segments: int) -> tuple[Any, ...]:
    """Equal for views of the same memory that nothing wrote in between. It ends with the version
    of the ids. Their address alone would not do, because the allocator reuses it."""
    view = weakref.ref(ids.untyped_storage()), ids.data_ptr(), ids.shape, ids.stride(), ids.dtype
    return plan.data_ptr(), version_of(plan), segments, view, version_of(ids)


def _stamped(plan: Tensor, ids: Tensor, segments: int) -> Tensor:
    _stamps[plan.untyped_storage()] = _stamp(plan, ids, segments)
    return plan


class _Planner(Operator[Tensor]):
    def run(self, *arguments: Any) -> Tensor:
        return _stamped(Operator.run(self, *arguments), *arguments)

    def prepare(self, *arguments: Any) -> Callable[..., Tensor]:
        launch = self.launch(*arguments)
        return lambda *given: _stamped(launch(*given), *given)


_plan = _Planner("plan_segments", "ids segments")
_plan.batched = in_a_loop


def shared_plan(ids: Tensor, segments: int) -> Tensor | None:
    """One sort for several calls. Under `vmap` the ids may be a batch, which takes no plan."""
    if not torch.compiler.is_compiling() and are_transforms_active():
        return None
    return _plan(ids, segments)


def _verify(
    plan: Tensor, ids: Tensor, segments: int, name: str = "plan", ids_name: str = "ids"
) -> None:
    """Refuses the plan of other ids. It takes real tensors, so it belongs in an operator's `fill`.

    A new stamp proves nothing: either tensor may be a copy, or the write may have gone to another
    row of the same memory. So the ids are then planned again, which waits for the device.
    """
    memory, stamp = plan.untyped_storage(), _stamp(plan, ids, segments)
    known = _stamps.get(memory)
    if known == stamp:
        return
    length = plan_length(ids.numel(), segments)
    if plan.shape != (length,):
        raise RuntimeError(f"{name} has shape {list(plan.shape)}, expected [{length}]")
    if plan.dtype is not torch.int64:
        raise RuntimeError(f"{name} has dtype {plan.dtype}, expected int64")
    if plan.device != ids.device:
        raise RuntimeError(f"{name} is on {plan.device}, but {ids_name} is on {ids.device}")
    written = known is not None and known[:-1] == stamp[:-1]
    if ON_GPU and torch.cuda.is_current_stream_capturing():  # which cannot wait
        if not written:
            return
    elif torch.equal(plan, _plan.run(ids, segments)):
        _stamps[memory] = stamp
        return
    cause = f"{ids_name} changed in place since it was made" if written else "it is of other ids"
    raise RuntimeError(f"{name} is not plan_segments({ids_name}, {segments}): {cause}")


class Planned(Operator[Tensor]):
    """An operator whose last argument says whether to verify its plan."""

    def fill(self, outputs: Sequence[Any], given: Arguments) -> None:
        if given[-1]:
            self.verify(**dict(zip(self.names, given, strict=True)))
        Operator.fill(self, outputs, given)

    def only_launches(self, given: Arguments) -> bool:
        return not given[-1] and self.inherits_from(Planned)

    def verify(self, plan: Tensor | None, ids: Tensor, segments: int, **others: Any) -> None:
        if plan is not None:
            _verify(plan, ids, segments)
        if (source_plan := others.get("source_plan")) is not None and others["x"].ndim > 0:
            rows = others["x"].shape[0]
            _verify(source_plan, others["sources"], rows, "source_plan", "sources")


@public
def plan_segments(ids: Tensor, num_segments: int) -> Tensor:
    """Sorts the ids once, for any number of calls with `plan=`. A plan is not for storing.

    An id that is too large is an error of the call that uses the plan.
    """
    return _plan(ids, segment_count(ids, num_segments))
