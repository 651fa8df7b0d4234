"""The formula of include/ops/policy/model.hpp, for many kernels at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .library import Counted
from .timings import Device, FitError, Timing

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# A term is a member of `Weights`, and the member of that if it has any.
Term = tuple[str, str]

# The sum into which each member of `Weights` goes.
SERIAL, ISSUE, MEMORY, CROWDING = range(4)
SUMS = {"issue": ISSUE, "memory": MEMORY, "crowding": CROWDING}


def _terms(work: dict[str, Any], device: Device) -> dict[Term, float]:
    """What each weight is multiplied by."""
    thread, traffic, threads = work["thread"], work["traffic"], work["threads"]
    resident = math.ceil(work["blocks"] / device.multiprocessors) * threads
    uncached = min(max((work["footprint"] or traffic["bytes"]) / device.cache_bytes, 0.5), 1)
    return {
        ("launch", ""): 1,
        ("further_launch", ""): work["launches"] - 1,
        **{("latency", name): 1e-3 * count for name, count in thread.items()},
        **{("issue", name): 1e-6 * resident * count for name, count in thread.items()},
        **{("memory", name): 1e-6 * uncached * count for name, count in traffic.items()},
        ("crowding", "large"): threads / 256,
        ("crowding", "small"): 256 / threads,
        ("crowding", "tile"): work["tile_bytes"] / (16 << 10),
    }


@dataclass
class Sample:
    device: Device
    timing: Timing
    counted: Counted


class Data:
    """Problems, whose instances are consecutive, and the kernels of those. An instance that was
    not timed is left out."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.problems: list[Timing] = []
        rows, names, instances, starts, us = [], [], [], [], list[float]()
        for sample in samples:
            timed = [name for name in sample.counted if name in sample.timing.us]
            if len(timed) < 2 or not all(sample.counted[name]["kernels"] for name in timed):
                continue
            self.problems.append(sample.timing)
            starts.append(len(us))
            for name in timed:
                for work in sample.counted[name]["kernels"]:
                    rows.append(_terms(work, sample.device))
                    names.append(work["kernel"])
                    instances.append(len(us))
                us.append(sample.timing.us[name])
        if not rows:
            raise FitError("no problem has times for two instances of this build")

        self.terms = list(rows[0])
        self.sums: Indices = np.array([SUMS.get(group, SERIAL) for group, _ in self.terms])
        self.counts: Floats = np.array([list(row.values()) for row in rows], dtype=float)
        self.kernels = sorted(set(names))
        self.kernel: Indices = np.searchsorted(self.kernels, names)  # of each row of `counts`
        self.instance: Indices = np.array(instances)  # the same
        self.starts: Indices = np.array(starts)
        self.problem: Indices = np.repeat(np.arange(len(starts)), np.diff([*starts, len(us)]))
        self.log_us: Floats = np.log(us)
        self.regret = self.log_us - self.least(self.log_us)

    def least(self, values: Floats) -> Floats:
        """For each instance, the least among those of its problem."""
        return np.minimum.reduceat(values, self.starts)[self.problem]

    def predict(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each instance's µs, and for each of `counts` the share of that which moves with it: the
        derivative of the time's logarithm by its weight's."""
        parts = self.counts * weights[self.kernel]
        serial, issue, memory, crowding = (parts @ np.eye(4)[self.sums]).T
        roofline = np.sqrt(np.hypot(issue**2, memory**2)) + 1e-12
        us = np.bincount(self.instance, serial + roofline * (1 + crowding))
        slopes = np.stack(
            [
                np.ones_like(serial),
                (issue / roofline) ** 3 * (1 + crowding),
                (memory / roofline) ** 3 * (1 + crowding),
                roofline,
            ],
            axis=1,
        )
        parts *= (slopes / us[self.instance, None])[:, self.sums]
        return us, parts

    def behind_best(self, weights: Floats) -> Floats:
        """For each problem, the time of the pick over that of the best instance."""
        us = self.predict(weights)[0]
        picked = np.where(us == self.least(us), self.regret, -np.inf)
        return np.exp(np.maximum.reduceat(picked, self.starts))
