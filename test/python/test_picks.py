"""The random problems on which the default pick is judged."""

import json
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import ops_torch
from side_by_side import ours, picks, random_cases, tables
from side_by_side.case import Case
from side_by_side.inputs import draw_inputs
from side_by_side.instances import Replay
from side_by_side.random_cases import FAMILY_OF, draw_cases, title
from side_by_side.results import BenchmarkError, Pick, Results, Run, Target

BIN = Path(ops_torch.__file__).absolute().parents[2] / "bin"
TARGET = Target("reduce", "one", "sum", "copy", [0, 0], [0, 0], ["a"], [])
RUN = Run("a card", "0123", 1e12, 1e12, {}, {})


@pytest.fixture
def results(tmp_path):
    started = Results(tmp_path / "results.jsonl")
    started.start([TARGET], RUN)
    return started


@pytest.fixture
def small(monkeypatch):
    """A tiny problem of each function, and a timer that calls once."""
    monkeypatch.setattr(random_cases, "LOG2_ELEMENTS", (6, 8))
    monkeypatch.setattr(picks, "device_time", lambda calls: (1e-6, calls[0]()))
    return list({case.function: replace(case, dtype="f32") for case in draw_cases(1, 200)}.values())


def test_a_seed_gives_the_same_varied_problems_and_none_of_a_target():
    cases = draw_cases(0, 300)
    assert cases == draw_cases(0, 300) != draw_cases(1, 300)
    assert {case.function for case in cases} == set(FAMILY_OF)
    assert {case.dims[0] for case in cases if case.dims} == {0, 1, 2, 3}
    assert any(case.misalign for case in cases) and any(case.shape[-1] % 2 for case in cases)
    assert {case.input_strides[-1] for case in cases if case.input_strides} > {1, 2}
    listed = json.loads(subprocess.check_output([BIN / "ops_benchmark", "--list"]))["cases"]
    known = {(each["function"], *each["shape"]) for each in listed.values()}
    assert not known & {(case.function, *case.shape) for case in cases}


def test_the_title_gives_the_profiler_the_same_instances_and_pick(small, tmp_path):
    for case in small:
        pick, report = picks.measure(case), tmp_path / "report.json"
        command = [BIN / "ops_profiler", *shlex.split(title(case)), "--json", report]
        subprocess.run(command, check=True, capture_output=True)
        found = {
            each["name"]: each["default"] for each in json.loads(report.read_text())["instances"]
        }
        assert found == {name: name == pick.default for name in pick.us}, title(case)


def test_a_replay_runs_the_instance_that_it_names():
    case = Case("sum", "f32", (5, 40), (1,))
    (x,) = draw_inputs(case)
    replay = Replay.of(ours.bind(case, [x]))
    torch.testing.assert_close(replay.bind("strided")(), x.sum(1))
    with pytest.raises(NotImplementedError, match="instance columns does not take"):
        replay.bind("columns")


def test_a_sweep_resumes_and_stops_at_a_wrong_result(small, results, monkeypatch):
    picks.sweep(small[:2], results)
    monkeypatch.setattr(picks.check, "largest_error", lambda *_: 1.0)
    with pytest.raises(BenchmarkError, match="wrong result") as error:
        picks.sweep(small, Results(results.path))
    assert title(small[2]) in str(error.value)
    assert list(Results(results.path).picks) == [title(case) for case in small[:2]]


def test_the_tables_show_means_and_every_miss(results):
    results.add_pick(Pick("good", "scan", "a", {"a": 1, "b": 2}, 4))
    results.add_pick(Pick("late", "scan", "a", {"a": 4, "b": 1}, 4))
    results.add_pick(Pick("lost", "loss", "a", {"a": 2}, 1))
    stored = Results(results.path)
    assert "| scan | 2 | 100.0% | 300.0% | 1 | 2.00× | 1.00× | 0 |" in tables.picks(stored)
    assert "| All | 3 | 58.7% | 300.0% | 1 | 1.26× | 0.50× | 1 |" in tables.picks(stored)
    misses = tables.missed_picks(stored)
    assert "| `late` | 4.0, `a` | 1.0, `b` | 4.0 |" in misses
    assert "`lost`" in misses and "`good`" not in misses


@pytest.mark.parametrize(
    ("ours", "in_order", "in_any_order", "misses"),
    [(1.9, 2, 1, False), (2.1, 3, 1, True), (1.9, 1.5, 1, True), (1.9, 2, 1.2, True)],
)
def test_a_deterministic_sum_has_three_bounds(results, ours, in_order, in_any_order, misses):
    results.add_pick(Pick("sum", "segment", "a", {"a": ours}, 1, in_order, in_any_order))
    stored = Results(results.path)
    assert ("`sum`" in tables.missed_picks(stored)) == misses
    assert f"| Both deterministic | 1 | {in_order / ours:.2f}× |" in tables.ordered_sums(stored)


def test_a_pick_without_its_default_is_an_error(results):
    with results.path.open("a") as file:
        file.write('{"pick":{"case":"c","family":"scan","default":"z","us":{"a":1},"torch":1}}\n')
    with pytest.raises(BenchmarkError, match=r":3: not a result: 'z' is missing"):
        Results(results.path)
