"""Decides who runs which case, and times them."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import check, ours
from .case import Case
from .inputs import buffer_sets, bytes_moved, draw_inputs
from .results import BenchmarkError, Results, Target, microseconds
from .timing import device_time, release_memory

# A compiler takes seconds for each case, so it runs only these shapes of a target with many.
SAMPLED_SHAPES = {
    (512, 64, 112, 112),
    (512, 256, 28, 28),
    (512, 512, 7, 7),
    (256, 28, 28, 512),
    (1024, 100, 1024),
    (100, 100, 100, 100),
    (389124, 19),
}


@dataclass
class Peer:
    """`time(case, sets)` gives the seconds of a call. A `sampled` peer runs a part of the cases."""

    time: Callable[[Case, Sequence[Sequence[Tensor]]], float]
    sampled: bool = True
    takes: Callable[[Case], bool] = lambda _: True


@dataclass
class Job:
    name: str
    case: Case
    contestants: list[str]


def plan(
    listing: Mapping[str, Any], peers: Mapping[str, Peer], every_case: bool = False
) -> list[Job]:
    """No peer runs a variation that is measured against our own plain form."""
    jobs: dict[tuple[str, str], Job] = {}
    for target in (Target(**each) for each in listing["targets"]):
        for name in (*target.cases, *target.plain):
            for dtype in filter(target.runs_in, listing["dtypes"]):
                case = Case(dtype=dtype, **listing["cases"][name])
                job = jobs.setdefault((name, dtype), Job(name, case, ["ops"]))
                if target.plain:
                    continue
                chosen = every_case or len(target.cases) == 1 or tuple(case.shape) in SAMPLED_SHAPES
                in_sample = chosen and dtype in ("f32", "bf16") and not case.input_strides
                job.contestants += [
                    key
                    for key, peer in peers.items()
                    if (in_sample or not peer.sampled)
                    and peer.takes(case)
                    and key not in job.contestants
                ]
    return list(jobs.values())


def _run(job: Job, missing: Sequence[str], peers: Mapping[str, Peer], results: Results) -> None:
    case = job.case
    torch.manual_seed(0)
    sets = [draw_inputs(case)]
    moved = bytes_moved(case, sets[0], ours.bind(case, sets[0])())
    sets += [draw_inputs(case) for _ in range(1, buffer_sets(moved))]

    seconds = {}
    if "ops" in missing:
        seconds["ops"], output = device_time([ours.bind(case, inputs) for inputs in sets])
        if (error := check.largest_error(case, sets[0], output)) > check.BOUND:
            raise BenchmarkError(f"wrong result, by {error:.1e}: {job.name} --dtype {case.dtype}")
    timers = {name: partial(peers[name].time, case, sets) for name in missing if name != "ops"}
    results.add(job.name, case.dtype, moved, *with_peers(seconds, timers))


def with_peers(
    ours_seconds: Mapping[str, float], timers: Mapping[str, Callable[[], float]]
) -> tuple[dict[str, float], dict[str, str]]:
    """Everyone's µs, and why each other peer failed, which is a result too."""
    seconds, failed = {**ours_seconds}, {}
    for name, timer in timers.items():
        try:
            seconds[name] = timer()
        except Exception as error:
            failed[name] = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            print(f"{name} failed: {failed[name]}", file=sys.stderr)
    return {name: microseconds(each) for name, each in seconds.items()}, failed


def sweep(jobs: Sequence[Job], peers: Mapping[str, Peer], results: Results) -> None:
    """Times what the results still lack, and prints a line for each case."""
    start = time.monotonic()
    for number, job in enumerate(jobs, 1):
        key = job.name, job.case.dtype
        known = results.timings[key].us if key in results.timings else {}
        if missing := [name for name in job.contestants if name not in known]:
            _run(job, missing, peers, results)
            release_memory()
            times = ", ".join(f"{name} {us:.1f}" for name, us in results.timings[key].us.items())
            progress = f"[{number}/{len(jobs)}, {time.monotonic() - start:.0f} s]"
            print(f"{progress} {job.name} --dtype {job.case.dtype}: {times} µs", flush=True)
