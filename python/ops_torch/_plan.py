"""Plans: making one, and checking that it is the plan of a call's ids."""

import weakref
from ctypes import c_int64
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ._arguments import segment_count
from ._library import ON_GPU, Function
from ._operator import Operator
from ._trace import traceable

_function = Function(
    "plan_segments", lambda tensors, segments: (tensors[0], c_int64(segments), tensors[1])
)

# For the memory of each live plan, the `_stamp` with which it was last made or checked. An
# attribute of the tensor would go along into copies and pickles, where it is no longer true.
_stamps: weakref.WeakKeyDictionary[UntypedStorage, tuple[Any, ...]] = weakref.WeakKeyDictionary()


def _version(x: Tensor) -> int | None:
    return None if x.is_inference() else x._version


def _stamp(plan: Tensor, ids: Tensor, segments: int) -> tuple[Any, ...]:
    """Equal for views of the same memory that nothing wrote in between. It ends with the version
    of the ids. Their address alone would not do, because the allocator reuses it."""
    view = weakref.ref(ids.untyped_storage()), ids.data_ptr(), ids.shape, ids.stride(), ids.dtype
    return plan.data_ptr(), _version(plan), segments, view, _version(ids)


def _length(ids: Tensor, segments: int) -> int:
    """`ops_segment_plan_length`, written out because a fake tensor's sizes may be symbols."""
    return 2 * ids.numel() + segments + 4


def _fill(plan: Tensor, ids: Tensor, segments: int) -> None:
    _function((ids, plan), segments)
    _stamps[plan.untyped_storage()] = _stamp(plan, ids, segments)


_plan: Operator[Tensor] = Operator(
    "plan_segments(Tensor ids, SymInt segments) -> Tensor",
    lambda ids, segments: ids.new_empty(size=(_length(ids, segments),), dtype=torch.int64),
    _fill,
)


def verify_plan(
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
    length = _length(ids, segments)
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


@traceable
def plan_segments(ids: Tensor, num_segments: int) -> Tensor:
    """Sorts the ids once, for any number of calls with `plan=`. A plan is not for storing.

    An id that is too large is an error of the call that uses the plan.
    """
    return _plan(ids, segment_count(ids, num_segments))
