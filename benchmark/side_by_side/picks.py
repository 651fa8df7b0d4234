"""Sets the default pick against every other instance and PyTorch, on random problems."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from . import check, ours, torch_peers
from .case import Case
from .inputs import Call, buffer_sets, bytes_moved, draw_inputs
from .instances import Replay
from .random_cases import FAMILY_OF, title
from .results import BenchmarkError, Pick, Results, microseconds
from .timing import device_time, release_memory

ATOMIC_IN_TORCH = ("unsorted_segment_sum", "gather_segment_sum")


def _deterministic_time(calls: Sequence[Call]) -> float:
    """Without the fill of new memory that PyTorch's deterministic mode would add."""
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.use_deterministic_algorithms(True)
    try:
        return device_time(calls)[0]
    finally:
        torch.use_deterministic_algorithms(False)


def measure(case: Case) -> Pick:
    torch.manual_seed(0)
    sets = [draw_inputs(case)]
    replays = [Replay.of(ours.bind(case, sets[0]))]
    for _ in range(1, buffer_sets(bytes_moved(case, sets[0], replays[0].output))):
        sets.append(draw_inputs(case))
        replays.append(Replay.of(ours.bind(case, sets[-1])))

    default, us = replays[0].default(), {}
    for instance in sorted(replays[0].instances(), key=lambda name: name != default):
        try:
            calls = [each.bind(instance) for each in replays]
        except NotImplementedError:
            continue
        seconds, output = device_time(calls)
        us[instance] = microseconds(seconds)
        if (
            instance == default
            and (error := check.largest_error(case, sets[0], output)) > check.BOUND
        ):
            raise BenchmarkError(f"wrong result, by {error:.1e}: {title(case)}")
    peer = microseconds(device_time(torch_peers.bind_eager(case, sets))[0])
    pick = Pick(title(case), FAMILY_OF[case.function], default, us, peer)
    if case.function in ATOMIC_IN_TORCH and not case.nondeterministic:
        lenient = [ours.bind(replace(case, nondeterministic=True), each) for each in sets]
        pick.ours_in_any_order = microseconds(device_time(lenient)[0])
        pick.torch_in_order = microseconds(_deterministic_time(torch_peers.bind_eager(case, sets)))
    return pick


def sweep(cases: Sequence[Case], results: Results) -> None:
    """Times what the results still lack, and prints a line for each problem."""
    for number, case in enumerate(cases, 1):
        if title(case) not in results.picks:
            results.add_pick(pick := measure(case))
            release_memory()
            figures = f"{pick.behind_best:.2f} of the best, {pick.behind_torch:.2f} of PyTorch"
            print(f"[{number}/{len(cases)}] {pick.case}: {pick.default}, {figures}", flush=True)
