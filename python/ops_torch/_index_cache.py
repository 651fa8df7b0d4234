"""Keeps beside an index what was worked out from it, for callers that cannot pass a `plan`."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ._internals import base_of, is_watched, raw_stream, version_of
from ._library import DEVICE_TYPE, ON_GPU
from ._plan import shared_plan

# A plan for each row of an `edge_index`, and two ways to add its self-loops. Slices of a long index
# must not pile up.
ENTRIES_PER_STORAGE = 4
# A call sorts fewer ids in one launch, which costs the host no more than finding their plan.
FEWEST_PLANNED_IDS = 2**15

_entries: weakref.WeakKeyDictionary[UntypedStorage, dict[Any, Any]] = weakref.WeakKeyDictionary()


def _is_trackable(index: Tensor) -> bool:
    """Whether its version tells of writes. A graph replays with whatever it then holds, and
    autograd could not save what is made in inference mode."""
    return (
        not torch.compiler.is_compiling()
        and type(index) is Tensor
        and not is_watched()
        and index.device.type == DEVICE_TYPE
        and not (index.is_inference() or torch.is_inference_mode_enabled())
        and not (ON_GPU and torch.cuda.is_current_stream_capturing())
    )


def remembered(index: Tensor, name: Any, make: Callable[[], Any]) -> Any:
    """The tensor that `make` gives for this index and name, kept while the index's memory lives
    and until either of the two is written.

    Only a tensor and its views share a version, so an entry names their base. It also names its
    stream, since another would not wait for its kernels.
    """
    if not _is_trackable(index):
        return make()
    base, version, memory = base_of(index), version_of(index), index.untyped_storage()
    stream = raw_stream(index.get_device()) if ON_GPU else 0
    key = name, index.data_ptr(), index.shape, index.stride(), index.dtype, stream
    known = _entries.get(memory, {})
    if key in known:
        result, owner, versions = known[key]
        if owner() is base and versions == (version, version_of(result)):
            return result
    result = make()
    entry = result, weakref.ref(base), (version, version_of(result))
    others = [each for each in known.items() if each[0] != key][1 - ENTRIES_PER_STORAGE :]
    _entries[memory] = {**dict(others), key: entry}  # in one step, for other threads
    return result


def cached_plan(ids: Tensor, segments: int) -> Tensor | None:
    """The lengths alone decide whether there is one, so every call adds in the same order."""
    if ids.shape[0] < FEWEST_PLANNED_IDS:
        return None
    plan: Tensor | None = remembered(ids, segments, lambda: shared_plan(ids, segments))
    return plan
