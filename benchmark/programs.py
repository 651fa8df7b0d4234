"""Runs the programs of a build, which read and write lines."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


class ProgramError(Exception):
    """A program is missing, or has failed."""


@dataclass(frozen=True)
class Programs:
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    def lines(self, program: str, *flags: str, given: Sequence[str] = ()) -> list[str]:
        if not (self.folder / program).exists():
            raise ProgramError(f"the build has no {self.folder / program}")
        done = subprocess.run(
            [self.folder / program, *flags],
            input="".join(f"{line}\n" for line in given),
            env={**os.environ, **self.environment},
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise ProgramError(done.stderr.strip() or f"{program} ended with {done.returncode}")
        return done.stdout.splitlines()

    def benchmark_calls(self) -> list[str]:
        """The profiler's arguments for each of the benchmark's cases."""
        logged = self.lines("ops_benchmark", "--calls")
        return [line.removeprefix("ops_profiler ") for line in logged]
