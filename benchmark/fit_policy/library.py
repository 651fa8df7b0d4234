"""Asks the library, through the programs of a build."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from programs import Programs

from .timings import Device, FitError

# By the name of each instance: the `Work` of its "kernels", and its "us" by a table.
Counted = dict[str, dict[str, Any]]


class Library:
    def __init__(self, folder: Path) -> None:
        self._programs = Programs(folder)

    def device(self) -> Device:
        described = json.loads(self._programs.lines("ops_policy", "device")[0])
        if not described.pop("is_gpu"):
            raise FitError("timing needs a GPU; --refit uses the stored timings")
        return Device(**described)

    def benchmark_calls(self) -> list[str]:
        """f16 has the kernels of bf16."""
        return [call for call in self._programs.benchmark_calls() if "--dtype f16" not in call]

    def count(self, calls: Sequence[str], device: Device) -> list[Counted]:
        """As on that device, whatever this machine has."""
        flags = (
            f"--architecture={device.architecture}",
            f"--multiprocessors={device.multiprocessors}",
            f"--cache-bytes={device.cache_bytes}",
            f"--wave-size={device.wave_size}",
        )
        lines = self._programs.lines("ops_policy", "count", *flags, given=calls)
        return [json.loads(line) for line in lines]

    def time(self, calls: Sequence[str]) -> list[dict[str, float]]:
        """In µs, to four digits."""
        lines = self._programs.lines("ops_policy", "time", given=calls)
        return [
            json.loads(line, parse_float=lambda us: float(f"{float(us):.4g}")) for line in lines
        ]
