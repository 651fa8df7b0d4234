"""The generated parts of the performance pages, as Markdown. Each takes the words of its marker."""

import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import geometric_mean

from .results import NAMES, STEPS, Pick, Results, Target, Timing

DTYPES = ("f32", "f16", "bf16")
BOUND_OF = {"f32": 0, "f16": 1, "bf16": 1, "f64": 2}
SAMPLED_DTYPES = ("f32", "bf16")
ABSENT = "–"
MOST_BEHIND_BEST = 1.25
MOST_BEHIND_TORCH = 1.1
MOST_BEHIND_ATOMICS = 2


def _text(value: object) -> str:
    """Words from the results file, which must not become markup."""
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(str(value).split()))


def _code(value: str) -> str:
    return "`" + " ".join(re.sub(r"[`|<]", " ", value).split()) + "`"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def _us(time: float) -> str:
    return f"{time:,.1f}" if time < 1000 else f"{time:,.0f}"


def _times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×"


def _figures(results: Results, target: Target, dtype: str) -> Iterator[float]:
    for index, case in enumerate(target.cases):
        timing = results.timings[case, dtype]
        if target.figure == "time":
            yield timing.us["ops"]
        elif target.figure == "the sum's time":
            yield 100 * timing.us["ops"] / results.timings[target.plain[index], dtype].us["ops"]
        elif target.figure == "plain":
            yield 100 * timing.speed() / results.timings[target.plain[index], dtype].speed()
        else:
            yardstick = timing.run.copy if target.figure == "copy" else timing.run.fill
            yield 100 * timing.speed() / yardstick


def _cell(results: Results, target: Target, dtype: str) -> str:
    timed = all((case, dtype) in results.timings for case in (*target.cases, *target.plain))
    if not timed or not target.runs_in(dtype):
        return ABSENT
    is_time = target.figure.endswith("time")

    def against(value: float, bounds: Sequence[float]) -> str:
        shown = f"{_us(value)} µs" if target.figure == "time" else f"{value:.1f}%"
        if not (bound := bounds[BOUND_OF[dtype]]):
            return shown
        met = value <= bound if is_time else value >= bound
        return f"{shown} ({'' if met else 'misses '}{bound:g})"

    figures = list(_figures(results, target, dtype))
    mean = against(geometric_mean(figures), target.mean)
    worst = against(max(figures) if is_time else min(figures), target.worst)
    return mean if len(figures) == 1 else f"{mean}, worst {worst}"


def run(results: Results) -> str:
    """The device and the software."""
    versions = {name: number for each in results.runs for name, number in each.versions.items()}
    software = ", ".join(f"{name} {number}" for name, number in versions.items())
    last = results.runs[-1]
    speeds = f"{last.copy / 1e9:,.0f} GB/s", f"{last.fill / 1e9:,.0f} GB/s"
    return _table(
        ["Device", "Copy", "Fill", "Software"], [[_text(last.device), *speeds, _text(software)]]
    )


def targets(results: Results, *groups: str) -> str:
    """Our figures beside their targets."""
    chosen = [each for each in results.targets if each.group in groups]
    dtypes = (*DTYPES, "f64") if any(each.runs_in("f64") for each in chosen) else DTYPES
    return _table(
        ["Function", "Cases", "Of", *dtypes],
        (
            [_code(each.function), _text(each.name), _text(each.figure)]
            + [_cell(results, each, dtype) for dtype in dtypes]
            for each in chosen
        ),
    )


def published_timings(results: Results) -> dict[str, list[Timing]]:
    """For each function, its published cases that eager PyTorch ran."""
    found: dict[str, list[Timing]] = {}
    for target in (each for each in results.targets if "published" in each.name):
        timings = (results.timings.get((case, dtype)) for case in target.cases for dtype in DTYPES)
        if ran := [each for each in timings if each and "torch" in each.us]:
            found.setdefault(target.function, []).extend(ran)
    return found


def published(results: Results) -> str:
    """The speed-up over eager PyTorch."""
    rows = []
    for function, timings in published_timings(results).items():
        ratios = [each.us["torch"] / each.us["ops"] for each in timings]
        summary = geometric_mean(ratios), min(ratios), max(ratios)
        rows.append([_code(function), str(len(ratios)), *map(_times, summary)])
    return _table(["Function", "Cases", "Mean", "Worst", "Best"], rows)


def _contest(timing: Timing | None) -> list[str]:
    if timing is None or timing.best_peer is None:
        return [ABSENT] * 3
    ours, theirs = timing.us["ops"], timing.us[timing.best_peer]
    return [_us(ours), f"{_us(theirs)}, {NAMES[timing.best_peer]}", _times(theirs / ours)]


def peers(results: Results) -> str:
    """The cases but the steps that had more peers than eager PyTorch, beside the fastest."""
    steps = {case for each in results.targets if each.group == STEPS for case in each.cases}
    contested = (
        case
        for (case, _), each in results.timings.items()
        if case not in steps and each.us.keys() - {"ops", "torch"}
    )
    rows = (
        [_code(case)]
        + [
            cell
            for dtype in SAMPLED_DTYPES
            for cell in _contest(results.timings.get((case, dtype)))
        ]
        for case in dict.fromkeys(contested)
    )
    head = [cell for dtype in SAMPLED_DTYPES for cell in (dtype, "Best peer", "Speed-up")]
    return _table(["Case", *head], rows)


def everyone(results: Results, *groups: str) -> str:
    """Each peer's µs on the cases of some groups, and our speed-up over it."""
    cases = (case for each in results.targets if each.group in groups for case in each.cases)
    found = {
        (case, dtype): timing
        for case in cases
        for dtype in SAMPLED_DTYPES
        if (timing := results.timings.get((case, dtype))) and timing.best_peer
    }
    names = [name for name in NAMES if any(name in each.us for each in found.values())]

    def cell(timing: Timing, name: str) -> str:
        if name not in timing.us:
            return ABSENT
        ratio = f" ({_times(timing.us[name] / timing.us['ops'])})"
        return _us(timing.us[name]) + ("" if name == "ops" else ratio)

    return _table(
        ["Case", "Dtype", *(NAMES[name] for name in names)],
        (
            [_code(case), dtype, *(cell(timing, name) for name in names)]
            for (case, dtype), timing in found.items()
        ),
    )


def losses(results: Results, below: str = "1") -> str:
    """Every case with a speed-up below this, and below 1 every one that a peer failed to run."""
    lost = [
        (timing.us[timing.best_peer] / timing.us["ops"], case, dtype)
        for (case, dtype), timing in results.timings.items()
        if timing.best_peer and timing.us[timing.best_peer] < float(below) * timing.us["ops"]
    ]
    rows = (
        [_code(case), _text(dtype), *_contest(results.timings[case, dtype])]
        for _, case, dtype in sorted(lost)
    )
    text = _table(["Case", "Dtype", "ops", "Best peer", "Speed-up"], rows) if lost else "None."
    failures = [
        [_code(case), _text(dtype), NAMES[peer], _text(why)]
        for (case, dtype), timing in results.timings.items()
        for peer, why in timing.failed.items()
    ]
    if failures and float(below) == 1:
        text += "\n\n" + _table(["Case", "Dtype", "Peer that failed", "Error"], failures)
    return text


def host(results: Results) -> str:
    """The host's time for a call, in µs."""
    columns = {
        "c_query": "C, without the launch",
        "c_call": "C",
        "python": "`ops_torch`",
        "torch": "PyTorch",
        "python_autograd": "`ops_torch`, with autograd",
        "torch_autograd": "PyTorch, with autograd",
    }
    return _table(
        ["Function", *columns.values()],
        (
            [_code(function), *(f"{costs[key]:.1f}" for key in columns)]
            for function, costs in results.runs[-1].host_cost.items()
        ),
    )


def _loses(pick: Pick) -> bool:
    return pick.behind_equal > MOST_BEHIND_TORCH or pick.behind_torch > MOST_BEHIND_ATOMICS


def picks(results: Results) -> str:
    """The default pick on random problems, against the best instance and against PyTorch."""

    def row(name: str, some: Sequence[Pick]) -> list[str]:
        behind = [each.behind_best for each in some]
        ahead = [1 / each.behind_torch for each in some]
        return [
            _text(name),
            str(len(some)),
            *(f"{each - 1:.1%}" for each in (geometric_mean(behind), max(behind))),
            str(sum(each >= MOST_BEHIND_BEST for each in behind)),
            *map(_times, (geometric_mean(ahead), min(ahead))),
            str(sum(_loses(each) for each in some)),
        ]

    if not (every := list(results.picks.values())):
        return "None were timed."
    families = sorted({each.family for each in every})
    rows = [row(name, [each for each in every if each.family == name]) for name in families]
    head = ["Family", "Problems", "Behind the best", "Worst", "25% behind"]
    return _table([*head, "Over PyTorch", "Worst", "Miss their bound"], [*rows, row("All", every)])


def missed_picks(results: Results) -> str:
    """The random problems that miss either bound, in µs."""

    def timed(pick: Pick, instance: str) -> str:
        return f"{_us(pick.us[instance])}, {_code(instance)}"

    rows = [
        [
            _code(pick.case),
            timed(pick, pick.default),
            timed(pick, min(pick.us, key=pick.us.__getitem__)),
            _us(pick.torch),
            *(_us(t) if t else ABSENT for t in (pick.ours_in_any_order, pick.torch_in_order)),
        ]
        for pick in sorted(results.picks.values(), key=lambda each: -each.behind_torch)
        if pick.behind_best >= MOST_BEHIND_BEST or _loses(pick)
    ]
    head = [
        "Problem",
        "Default",
        "Best",
        "PyTorch",
        "Ours, nondeterministic",
        "PyTorch, deterministic",
    ]
    return _table(head, rows) if rows else "None."


def ordered_sums(results: Results) -> str:
    """Our speed over PyTorch's, on the random problems that it sums with atomics."""
    found = [
        (each.torch / ours, theirs / ours, each.torch / lenient)
        for each in results.picks.values()
        if (ours := each.us[each.default])
        and (theirs := each.torch_in_order)
        and (lenient := each.ours_in_any_order)
    ]
    names = ("Deterministic, against atomics", "Both deterministic", "Neither deterministic")
    rows = [
        [name, str(len(each)), _times(geometric_mean(each)), _times(min(each))]
        for name, each in zip(names, zip(*found, strict=True), strict=False)
    ]
    return _table(["Comparison", "Problems", "Mean", "Worst"], rows) if rows else "None were timed."


BY_NAME = {
    each.__name__: each
    for each in (
        run,
        targets,
        published,
        peers,
        everyone,
        losses,
        picks,
        missed_picks,
        ordered_sums,
        host,
    )
}
