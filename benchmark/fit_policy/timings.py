"""The stored times of every instance: a file for each architecture, with a problem on each line."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path


class FitError(Exception):
    """Its message is for the user."""


@dataclass(frozen=True)
class Device:
    device: str
    architecture: str
    multiprocessors: int
    cache_bytes: int
    wave_size: int


@dataclass(frozen=True)
class Timing:
    """A `call` is a command of the profiler. Its `role` is "benchmark", "random" or "held out"."""

    call: str
    role: str
    us: dict[str, float]


@dataclass(frozen=True)
class Timings:
    device: Device
    problems: list[Timing]

    @classmethod
    def read(cls, path: Path) -> "Timings":
        device, problems = None, []
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                if line.strip() and device:
                    problems.append(_timing(line))
                elif line.strip():
                    device = _device(line, path.stem)
            except (TypeError, ValueError, AttributeError) as error:
                raise FitError(f"{path}:{number}: {error}") from None
        if not device or not problems:
            raise FitError(f"{path} holds no timings")
        return cls(device, problems)

    def write(self, path: Path) -> None:
        entries = (asdict(self.device), *map(asdict, self.problems))
        replace_file(path, (json.dumps(each, separators=(",", ":")) for each in entries))


def _device(line: bytes, stem: str) -> Device:
    device = Device(**json.loads(line))
    if device.architecture != stem or not stem.isidentifier() or stem in ("generic", "tables"):
        raise ValueError(f"the architecture is {device.architecture!r}, which must name the file")
    if min(device.multiprocessors, device.cache_bytes, device.wave_size) <= 0:
        raise ValueError("the device's sizes must be positive")
    return device


def _timing(line: bytes) -> Timing:
    timing = Timing(**json.loads(line))
    if not timing.call.isprintable() or not all(0 < us < 1e12 for us in timing.us.values()):
        raise ValueError("expected a call on one line, and positive times")
    return timing


def replace_file(path: Path, lines: Iterable[str]) -> None:
    """An interruption leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    draft.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    os.replace(draft, path)
