"""Times every instance on this machine's GPU, stores the times under benchmark/timings, and writes
the tables of the default picks under include/ops/policy."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from programs import ProgramError

from . import tables
from .fit import fit
from .library import Library
from .model import Data, Floats, Sample
from .problems import draw_problems
from .timings import FitError, Timing, Timings, replace_file

PROBLEMS = 16_000
MOST_PROBLEMS = 1_000_000
HELD_OUT_EVERY = 10

# What a problem counts for in a fit. The close calls among the benchmark's cases differ from card
# to card, so those count for less in the generic table.
OWN = {"random": 1, "benchmark": 6}
GENERIC = {"random": 1, "benchmark": 2}

# A pick cannot see ids, so a problem in which one id has all the rows stands for every skew.
ONE_ID = 3


def measure(library: Library, count: int) -> Timings:
    device = library.device()
    roles = dict.fromkeys(library.benchmark_calls(), "benchmark")
    for number, call in enumerate(draw_problems(count)):
        roles.setdefault(call, "random" if number % HELD_OUT_EVERY else "held out")
    calls = [
        call
        for call, each in zip(roles, library.count([*roles], device), strict=True)
        if len(each) > 1
    ]
    print(f"Timing {len(calls)} problems on {device.device}.", flush=True)
    times = zip(calls, library.time(calls), strict=True)
    return Timings(device, [Timing(call, roles[call], us) for call, us in times])


def samples_of(library: Library, timings: Timings) -> list[Sample]:
    counted = library.count([each.call for each in timings.problems], timings.device)
    return [Sample(timings.device, *each) for each in zip(timings.problems, counted, strict=True)]


def _summary(name: str, data: Data, weights: Floats) -> str:
    behind, lines = data.behind_best(weights), []
    for role in ("held out", "random", "benchmark"):
        own = behind[[each.role == role for each in data.problems]]
        if len(own) > 0:
            mean, misses = np.exp(np.log(own).mean()) - 1, (own > 1.25).sum()
            lines.append(
                f"{name}, {len(own)} {role} problems: {mean:.1%} behind the best on average, "
                f"{own.max() - 1:.0%} at worst, and {misses} over 25%"
            )
    return "\n".join(lines)


def _fitted(name: str, samples: Sequence[Sample], by_role: Mapping[str, int]) -> list[str]:
    def importance(timing: Timing) -> float:
        has_one_id = "--ids same" in timing.call and "--offsets" not in timing.call
        return by_role.get(timing.role, 0) * (ONE_ID if has_one_id else 1)

    data = Data(samples)
    counting = np.array([*map(importance, data.problems)], dtype=float)
    weights = fit(data, counting)
    print(_summary(name, data, weights), flush=True)
    devices = " and ".join(sorted({each.device.device for each in samples}))
    source = f"{np.count_nonzero(counting):,} problems on {devices}"
    return [*tables.table(name, source, data, weights)]


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= MOST_PROBLEMS:
        raise argparse.ArgumentTypeError(f"expected 1 to {MOST_PROBLEMS}, but got {text!r}")
    return int(text)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="script/fit_policy", description=__doc__)
    add = parser.add_argument
    add("--refit", action="store_true", help="time nothing, and so need no GPU")
    add("--problems", type=_count, default=PROBLEMS, metavar="N", help="default: %(default)s")
    add("--build", type=Path, required=True, help="the folder of a build; the script makes one")
    add("--root", type=Path, default=Path(__file__).parents[2], help="default: this checkout")
    options = parser.parse_args(arguments)
    library, store = Library(options.build / "bin"), options.root / "benchmark" / "timings"

    stored = {path.stem: Timings.read(path) for path in sorted(store.glob("*.jsonl"))}
    if not options.refit:
        timings = measure(library, options.problems)
        stored[timings.device.architecture] = timings
        timings.write(store / f"{timings.device.architecture}.jsonl")
    if not stored:
        raise FitError(f"{store} holds no timings")

    samples = {name: samples_of(library, timings) for name, timings in stored.items()}
    headers = {name: _fitted(name, each, OWN) for name, each in samples.items()}
    headers["generic"] = _fitted("generic", [s for each in samples.values() for s in each], GENERIC)
    headers["tables"] = [*tables.index([*stored])]
    folder = options.root / "include" / "ops" / "policy"
    for name, lines in headers.items():
        replace_file(folder / f"{name}.hpp", lines)
    print(f"The tables are in {folder}. The next build uses them.")


if __name__ == "__main__":
    try:
        main()
    except (FitError, ProgramError, OSError) as error:
        sys.exit(f"script/fit_policy: {error}")
    except KeyboardInterrupt:
        sys.exit("\nStopped.")
