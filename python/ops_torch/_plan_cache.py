"""Keeps the plan of an index beside it, for callers whose signatures have no `plan`."""

import weakref
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ._internals import base_of, is_watched, raw_stream, version_of
from ._library import DEVICE_TYPE, ON_GPU
from ._plan import shared_plan

# Both rows of an `edge_index`, and as many again. Slices of a long index must not pile up.
PLANS_PER_STORAGE = 4

_plans: weakref.WeakKeyDictionary[UntypedStorage, dict[Any, Any]] = weakref.WeakKeyDictionary()


def _is_trackable(ids: Tensor) -> bool:
    """Whether its version tells of writes. A graph replays with whatever it then holds."""
    return (
        not torch.compiler.is_compiling()
        and type(ids) is Tensor
        and not is_watched()
        and ids.device.type == DEVICE_TYPE
        and not ids.is_inference()
        and not (ON_GPU and torch.cuda.is_current_stream_capturing())
    )


def cached_plan(ids: Tensor, segments: int) -> Tensor | None:
    """It lives as long as the memory of the ids, and is made again once they are written.

    Only a tensor and its views share a version, so an entry names their base. It also names its
    stream, since another would not wait for the sort, and the mode, since autograd cannot save a
    plan that was made in inference mode.
    """
    if not _is_trackable(ids):
        return shared_plan(ids, segments)
    base, version, memory = base_of(ids), version_of(ids), ids.untyped_storage()
    stream = raw_stream(ids.get_device()) if ON_GPU else 0
    mode = torch.is_inference_mode_enabled()
    key = ids.data_ptr(), ids.shape, ids.stride(), ids.dtype, segments, stream, mode
    known = _plans.get(memory, {})
    entry = known.get(key)
    if entry is not None and entry[0]() is base and entry[1] == version:
        return entry[2]  # type: ignore[no-any-return]
    plan = shared_plan(ids, segments)
    others = [each for each in known.items() if each[0] != key][1 - PLANS_PER_STORAGE :]
    _plans[memory] = {**dict(others), key: (weakref.ref(base), version, plan)}  # atomic for threads
    return plan
