"""The results file: one JSON object on each line, appended as the benchmark goes."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FORMAT = 1
STEPS = "steps"  # the group of the training steps

# The contestants, and what the report calls them.
NAMES = {
    "ops": "ops",
    "torch": "PyTorch",
    "compile": "torch.compile",
    "jax": "JAX",
    "cub": "CUB",
    "liger": "Liger",
    "geometric": "torch_geometric",
    "cusparse": "cuSPARSE",
    "accelerated": "accelerated-scan",
    "fla": "fla",
}


class BenchmarkError(Exception):
    """Its text is for the user."""


@dataclass
class Target:
    """A target of `ops_benchmark --list`. Its bounds are for f32, 16 bits and, if it has a third,
    f64; 0 is none."""

    group: str
    name: str
    function: str
    figure: str
    mean: list[float]
    worst: list[float]
    cases: list[str]
    plain: list[str]

    def runs_in(self, dtype: str) -> bool:
        """Only a target with a bound for f64 runs in it."""
        return dtype != "f64" or any(self.mean[2:])


@dataclass
class Run:
    """Written each time that the benchmark starts. Speeds are in bytes per second."""

    device: str
    library: str  # a digest
    copy: float
    fill: float
    versions: dict[str, str]
    host_cost: dict[str, dict[str, float]]


@dataclass
class Timing:
    """One case in one dtype, beside the copy and the fill of its run."""

    moved: int
    run: Run
    us: dict[str, float] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def speed(self, contestant: str = "ops") -> float:
        return self.moved / self.us[contestant] * 1e6

    @property
    def best_peer(self) -> str | None:
        return min(self.us.keys() - {"ops"}, key=lambda peer: (self.us[peer], peer), default=None)


@dataclass
class Pick:
    """A random problem: the µs of each instance that takes it, and of eager PyTorch.

    Where we keep an order that PyTorch's atomics do not, it also has the µs of `torch_in_order`,
    which is its deterministic mode, and of `ours_in_any_order`.
    """

    case: str
    family: str
    default: str
    us: dict[str, float]
    torch: float
    torch_in_order: float | None = None
    ours_in_any_order: float | None = None

    @property
    def behind_best(self) -> float:
        return self.us[self.default] / min(self.us.values())

    @property
    def behind_torch(self) -> float:
        return self.us[self.default] / self.torch

    @property
    def behind_equal(self) -> float:
        """The worst of the comparisons in which both sides promise the same."""
        if self.torch_in_order is None or self.ours_in_any_order is None:
            return self.behind_torch
        return max(self.us[self.default] / self.torch_in_order, self.ours_in_any_order / self.torch)


def microseconds(seconds: float) -> float:
    return float(f"{seconds * 1e6:.5g}")


def _positive(value: Any) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{value!r} is not a positive number")
    return value


class Results:
    """What a file holds. A file that is missing or empty holds nothing yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.targets: list[Target] = []
        self.runs: list[Run] = []
        self.timings: dict[tuple[str, str], Timing] = {}
        self.picks: dict[str, Pick] = {}
        self._size = 0  # of the whole lines
        self._open_line = False
        for number, line in enumerate(path.read_bytes().splitlines(True) if path.exists() else []):
            try:
                if text := line.decode("utf-8-sig").strip():
                    self._take(json.loads(text))
            except (ValueError, TypeError, KeyError, AttributeError) as error:
                cut_short = isinstance(error, json.JSONDecodeError) and not line.endswith(b"\n")
                if cut_short and self.targets:
                    break  # by a run that was killed as it wrote
                cause = f"{error} is missing" if isinstance(error, KeyError) else error
                raise BenchmarkError(f"{path}:{number + 1}: not a result: {cause}") from None
            self._size += len(line)
            self._open_line = not line.endswith(b"\n")

    def start(self, targets: list[Target], run: Run, again: Sequence[str] = ()) -> None:
        """Begins the file, or resumes it. It forgets the cases to be timed `again`, and then
        takes a changed library and changed targets."""
        for part in ("device",) if again else ("device", "library"):
            if self.runs and getattr(self.runs[-1], part) != getattr(run, part):
                raise BenchmarkError(f"{self.path} is of another {part}; name another --output")
        if self.targets != targets:
            if self.targets and not again:
                raise BenchmarkError(f"{self.path} is of other cases; name another --output")
            self._append({"format": FORMAT, "targets": [asdict(each) for each in targets]})
        self._append({"run": asdict(run), "again": again} if again else {"run": asdict(run)})

    def add(
        self, case: str, dtype: str, moved: int, us: dict[str, float], failed: dict[str, str]
    ) -> None:
        record = {"case": case, "dtype": dtype, "bytes": moved, "us": us}
        self._append({**record, "failed": failed} if failed else record)

    def add_pick(self, pick: Pick) -> None:
        self._append({"pick": asdict(pick)})

    def _append(self, record: dict[str, Any]) -> None:
        line = b"\n" * self._open_line + json.dumps(record, separators=(",", ":")).encode() + b"\n"
        with self.path.open("ab") as file:
            file.truncate(self._size)
            file.write(line)
        self._size += len(line)
        self._open_line = False
        self._take(record)

    def _take(self, record: dict[str, Any]) -> None:
        if not self.targets or "format" in record:
            if record["format"] != FORMAT:
                raise ValueError(f"the format is {record['format']!r}; this release reads {FORMAT}")
            self.targets = [Target(**each) for each in record["targets"]]
        elif "run" in record:
            self.runs.append(run := Run(**record["run"]))
            _positive(run.copy), _positive(run.fill)
            again = set(record.get("again", ()))
            self.timings = {key: each for key, each in self.timings.items() if key[0] not in again}
            self.picks = {case: each for case, each in self.picks.items() if case not in again}
        elif not self.runs:
            raise KeyError("run")
        elif "pick" in record:
            pick = Pick(**record["pick"])
            others = (t for t in (pick.torch_in_order, pick.ours_in_any_order) if t is not None)
            for time in (*pick.us.values(), pick.us[pick.default], pick.torch, *others):
                _positive(time)
            self.picks[pick.case] = pick
        else:
            us = {name: _positive(time) for name, time in record["us"].items()}
            failed = record.get("failed", {})
            if unknown := {*us, *failed} - NAMES.keys():
                raise ValueError(f"no contestant is called {min(unknown)!r}")
            fresh = Timing(int(_positive(record["bytes"])), self.runs[-1])
            timing = self.timings.setdefault((record["case"], record["dtype"]), fresh)
            timing.us.update(us)
            _ = timing.us["ops"]
            timing.failed = {n: why for n, why in (timing.failed | failed).items() if n not in us}
