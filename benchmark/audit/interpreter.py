"""Asks the interpreter, through the programs of an emulated build."""

import json
import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cards import Block, Launch
from .objects import Unreadable


@dataclass(frozen=True)
class Pick:
    """The default pick for a command of the profiler."""

    call: str
    instance: str
    elements: int
    bytes: float
    launches: tuple[Launch, ...]


@dataclass(frozen=True)
class Interpreter:
    programs: Path
    target: str

    def _lines(self, program: str, *flags: str, given: Sequence[str] = ()) -> list[str]:
        if not (self.programs / program).exists():
            raise Unreadable(f"--counts needs {self.programs / program}, of an emulated build")
        done = subprocess.run(
            [self.programs / program, *flags],
            input="".join(f"{line}\n" for line in given),
            env=os.environ | {"OPS_EMULATED_TARGET": self.target},
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise Unreadable(done.stderr.strip() or f"{program} ended with {done.returncode}")
        return done.stdout.splitlines()

    def benchmark_picks(self) -> list[Pick]:
        """It runs no kernel."""
        logged = self._lines("ops_benchmark", "--calls")
        calls = [line.removeprefix("ops_profiler ") for line in logged]
        return [_pick(json.loads(line)) for line in self._lines("ops_count_calls", given=calls)]

    def count(self, wanted: Sequence[tuple[Pick, Launch]]) -> list[Block]:
        """A typical block of each launch."""

        def one(pick: Pick, launch: Launch) -> Block:
            index = pick.launches.index(launch)
            (line,) = self._lines("ops_count_calls", "--execute", given=[f"{index} {pick.call}"])
            return Block(**json.loads(line)["launches"][index]["block"])

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [*pool.map(lambda each: one(*each), wanted)]


def _pick(fields: dict[str, Any]) -> Pick:
    launches = tuple(Launch(**each) for each in fields.pop("launches"))
    return Pick(**fields, launches=launches)
