"""The seconds that a call takes. Each function rotates through the calls that it is given."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .inputs import DEVICE, Call

WARM_UP_SECONDS = 0.03
LONG_SECONDS = 1  # of queued calls that are timed only once
SLOWEST_CLEARING = 250e9  # bytes a second; an H100 clears about 500 GB


def _rotate(calls: Sequence[Call], rounds: int, outputs: list[object]) -> None:
    """An output lives until its call's next turn, so that the outputs rotate too."""
    for _ in range(rounds):
        for turn, call in enumerate(calls):
            outputs[turn] = call()


def _median(sample: Callable[[], float]) -> float:
    warm = first = sample()
    while warm < WARM_UP_SECONDS:
        warm += sample()
    return statistics.median(sample() for _ in range(9 if first < WARM_UP_SECONDS else 3))


def _capture(calls: Sequence[Call], rounds: int, outputs: list[object]) -> Callable[[], float]:
    graph = torch.cuda.CUDAGraph()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # `torch.cuda.graph` would first empty the allocator's cache. In the default mode, a call by
    # any thread of a peer can spoil the capture.
    graph.capture_begin(capture_error_mode="relaxed")
    try:
        _rotate(calls, rounds, outputs)
    finally:
        graph.capture_end()

    def replay() -> float:
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3

    return replay


def device_time(calls: Sequence[Call]) -> tuple[float, Any]:
    """From replays of a graph of a millisecond or more, on the current stream, which must not be
    the default one. It also returns what the first call wrote in the last replay."""
    if DEVICE == "cpu":
        return queued_time(calls, lambda _: None), calls[0]()
    outputs = [call() for call in calls]  # compiles and loads the kernels
    rounds = 1
    replay = _capture(calls, rounds, outputs)
    # The first replay of a graph uploads it. A short one is mostly the cost of starting it.
    while (seconds := min(replay(), replay())) < 1e-3:
        rounds = math.ceil(rounds * 1.3e-3 / seconds)
        replay = _capture(calls, rounds, outputs)
    return _median(replay) / (rounds * len(calls)), outputs[0]


def queued_time(calls: Sequence[Call], wait: Callable[[Any], object]) -> float:
    """By the host's clock, for calls that cannot be captured: 20 ms of them, and then one wait."""
    outputs = [call() for call in calls]
    wait(outputs)

    def sample(rounds: int) -> float:
        start = time.perf_counter()
        _rotate(calls, rounds, outputs)
        wait(outputs)
        return time.perf_counter() - start

    if (first := sample(1)) > LONG_SECONDS:
        return first / len(calls)
    rounds = math.ceil(0.02 / min(first, sample(1)))
    return _median(lambda: sample(rounds)) / (rounds * len(calls))


def release_memory() -> None:
    """The pools of old graphs go back to the device only when asked. The driver then clears them
    in the background, which takes a sixth of the memory's speed from whatever runs."""
    if (
        DEVICE == "cuda"
        and (held := torch.cuda.memory_reserved()) > torch.cuda.mem_get_info()[1] / 4
    ):
        torch.cuda.empty_cache()
        time.sleep(held / SLOWEST_CLEARING)
