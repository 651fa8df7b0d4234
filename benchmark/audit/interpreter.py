"""Asks the interpreter, through the programs of an emulated build."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from programs import Programs

from .cards import Block, Launch


@dataclass(frozen=True)
class Pick:
    """The default pick for a command of the profiler."""

    call: str
    elements: int
    bytes: float
    launches: tuple[Launch, ...]


class Interpreter:
    def __init__(self, folder: Path, target: str) -> None:
        self.target = target
        self._programs = Programs(folder, {"OPS_EMULATED_TARGET": target})

    def benchmark_picks(self) -> list[Pick]:
        """It runs no kernel."""
        lines = self._programs.lines("ops_count_calls", given=self._programs.benchmark_calls())
        return [_pick(json.loads(line)) for line in lines]

    def count(self, wanted: Sequence[tuple[Pick, Launch]]) -> list[Block]:
        """A typical block of each launch."""

        def one(pick: Pick, launch: Launch) -> Block:
            index = pick.launches.index(launch)
            request = [f"{index} {pick.call}"]
            (line,) = self._programs.lines("ops_count_calls", "--execute", given=request)
            return Block(**json.loads(line)["launches"][index]["block"])

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [*pool.map(lambda each: one(*each), wanted)]


def _pick(fields: dict[str, Any]) -> Pick:
    launches = tuple(Launch(**each) for each in fields.pop("launches"))
    return Pick(**fields, launches=launches)
