"""Asks the library, through the programs of a build."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .timings import Device, FitError

# By the name of each instance: the `Work` of its "kernels", and its "us" by a table.
Counted = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Library:
    programs: Path

    def _lines(self, program: str, *flags: str, calls: Sequence[str] = ()) -> list[str]:
        given = "".join(f"{call}\n" for call in calls)
        done = subprocess.run(
            [self.programs / program, *flags], input=given, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise FitError(done.stderr.strip() or f"{program} ended with {done.returncode}")
        return done.stdout.splitlines()

    def device(self) -> Device:
        described = json.loads(self._lines("ops_policy", "device")[0])
        if not described.pop("is_gpu"):
            raise FitError("timing needs a GPU; --refit uses the stored timings")
        return Device(**described)

    def benchmark_calls(self) -> list[str]:
        """f16 has the kernels of bf16."""
        lines = self._lines("ops_benchmark", "--calls")
        return [line.removeprefix("ops_profiler ") for line in lines if "--dtype f16" not in line]

    def count(self, calls: Sequence[str], device: Device) -> list[Counted]:
        """As on that device, whatever this machine has."""
        flags = (
            f"--architecture={device.architecture}",
            f"--multiprocessors={device.multiprocessors}",
            f"--cache-bytes={device.cache_bytes}",
            f"--wave-size={device.wave_size}",
        )
        lines = self._lines("ops_policy", "count", *flags, calls=calls)
        return [json.loads(line) for line in lines]

    def time(self, calls: Sequence[str]) -> list[dict[str, float]]:
        """In µs, to four digits."""
        lines = self._lines("ops_policy", "time", calls=calls)
        return [
            json.loads(line, parse_float=lambda us: float(f"{float(us):.4g}")) for line in lines
        ]
