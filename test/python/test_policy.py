"""script/fit_policy, and the tables that it has written."""

import json
import math
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ops_torch
from fit_policy import __main__ as tool
from fit_policy.library import Library
from fit_policy.model import Data, Sample
from fit_policy.problems import draw_problems
from fit_policy.timings import Device, FitError, Timing, Timings
from programs import ProgramError
from side_by_side.random_cases import draw_cases, title

ROOT = Path(__file__).parents[2]
BUILD = Path(ops_torch.__file__).absolute().parents[2]
LIBRARY = Library(BUILD / "bin")
STORED = sorted((ROOT / "benchmark/timings").glob("*.jsonl"))
CARD = Device("A */ card\\", "gfx0", 132, 50 << 20, 32)


def behind_best(timing, counted):
    picked = min(counted.keys() & timing.us.keys(), key=lambda name: counted[name]["us"])
    return timing.us[picked] / min(timing.us.values())


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_table_suits_the_kernels_and_their_counts(path):
    """If this fails after a change to either, run script/fit_policy."""
    timings = Timings.read(path)
    held_out = [each for each in timings.problems if each.role == "held out"]
    counted = LIBRARY.count([each.call for each in held_out], timings.device)
    assert np.log([*map(behind_best, held_out, counted)]).mean() < math.log(1.02)


def test_plans_and_counts_follow_the_size_of_the_device():
    def first_kernel(call, instance, **sizes):
        return LIBRARY.count([call], replace(CARD, **sizes))[0][instance]["kernels"][0]

    def blocks(multiprocessors):
        call = "sum --shape 268435456"
        return first_kernel(call, "split_rows", multiprocessors=multiprocessors)["blocks"]

    def loads(wave_size):
        call = "cumsum --shape 4096x65536 --dim 0"
        return first_kernel(call, "long_columns", wave_size=wave_size)["traffic"]["loads"]

    assert blocks(264) == 2 * blocks(132)
    if ops_torch.backend != "cuda":
        assert loads(64) == loads(32) / 2


def test_every_kernel_that_is_counted_has_weights():
    def kernels(*headers):
        text = "".join(each.read_text() for each in headers)
        return {*re.findall(r'"((?!options)[a-z]+\.[a-z_]+)"', text)}

    counted = kernels(*(ROOT / "include/ops").glob("[!p]*/**/*.hpp"))
    assert counted == kernels(ROOT / "include/ops/policy/generic.hpp")


def test_the_fit_sees_none_of_the_benchmarks_random_problems():
    problems = draw_problems(2000)
    assert problems == draw_problems(2000)
    assert not {*problems} & {title(case) for case in draw_cases(0, 300)}


@pytest.fixture(scope="module")
def invented():
    """Sums of rows on a card whose `strided` is quicker under 10^5 elements, and else slower."""
    calls = [f"sum --shape {round(1.1**k)}x64 --dim 1" for k in range(20, 140)]
    problems = []
    for number, call in enumerate(calls):
        elements = 64 * round(1.1 ** (20 + number))
        us = {"strided": 1 + 2e-5 * elements, "wave_rows": 2 + 1e-5 * elements}
        problems.append(Timing(call, "random" if number % 5 else "held out", us))
    return Timings(CARD, problems)


def refit(root):
    tool.main(["--refit", "--build", str(BUILD), "--root", str(root)])


def test_a_new_card_gets_a_table_that_the_headers_use(invented, tmp_path, capsys):
    invented.write(tmp_path / "benchmark/timings/gfx0.jsonl")
    refit(tmp_path)
    assert "gfx0, 24 held out problems: 0.0% behind" in capsys.readouterr().out

    # The formula in C++ must give the times that were fitted.
    lines = []
    for timing in invented.problems[::30]:
        for name, each in LIBRARY.count([timing.call], CARD)[0].items():
            if name in timing.us:
                (work,) = each["kernels"]
                text = json.dumps([[*v.values()] if type(v) is dict else v for v in work.values()])
                lines.append((text.replace("[", "{").replace("]", "}"), timing.us[name]))
    (tmp_path / "client.cpp").write_text(
        '#include <cstdio>\n#include "ops/policy/policy.hpp"\nusing namespace ops::detail;\n'
        "int main() {\n"
        + "".join(
            f'printf("%g ", microseconds(Work{work}, policy_for("gfx0"), {{}}));\n'
            for work, _ in lines
        )
        + "}\n"
    )
    includes = [f"-I{folder}/include" for folder in (tmp_path, ROOT)]
    flags = ["-std=c++20", "-DOPS_BACKEND_HOST", *includes, "client.cpp", "-lboost_context"]
    if ops_torch.backend != "host":
        pytest.skip("the client is for the host backend")
    subprocess.run(["c++", *flags], cwd=tmp_path, check=True)
    found = subprocess.check_output(tmp_path / "a.out").split()
    assert [*map(float, found)] == pytest.approx([us for _, us in lines], rel=0.1)


def test_the_slopes_are_those_of_the_formula(invented):
    calls = draw_problems(60)
    samples = [
        Sample(CARD, Timing(call, "random", dict.fromkeys(counted, 1.0)), counted)
        for call, counted in zip(calls, LIBRARY.count(calls, CARD), strict=True)
    ]
    data = Data(samples)
    random = np.random.default_rng(0)
    weights = random.uniform(0.1, 1, (len(data.kernels), len(data.terms)))
    step = 1e-6 * random.normal(size=weights.shape)
    us, shares = data.predict(weights)
    moved = np.log(data.predict(weights * np.exp(step))[0] / us)
    expected = np.bincount(data.instance, (shares * step[data.kernel]).sum(1))
    assert moved == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda text: text[:-9], FitError, r"gfx0.jsonl:121: "),
        (lambda text: text.replace("gfx0", "../x"), FitError, "which must name the file"),
        (
            lambda text: text.replace('"strided":', '"strided":-', 1),
            FitError,
            ":2: .*positive times",
        ),
        (
            lambda text: text.replace("sum --", "total --", 1),
            ProgramError,
            "no operation is called 'total'",
        ),
        (lambda text: text.splitlines()[0], FitError, "holds no timings"),
    ],
)
def test_bad_timings_name_the_cause_and_nothing_is_written(
    invented, tmp_path, spoil, error, message
):
    invented.write(path := tmp_path / "benchmark/timings/gfx0.jsonl")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(error, match=message):
        refit(tmp_path)
    assert not (tmp_path / "include").exists()


def test_timings_open_as_an_editor_saves_them(invented, tmp_path):
    invented.write(path := tmp_path / "gfx0.jsonl")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n") + b"\r\n")
    assert Timings.read(path) == invented


def test_every_instance_that_is_counted_is_timed(monkeypatch):
    calls = ["cumsum --shape 3x50 --dim 1", "unsorted_segment_sum --shape 40x2 --segments 3"]
    assert [{*each} for each in LIBRARY.time(calls)] == [
        {*each} for each in LIBRARY.count(calls, CARD)
    ]

    monkeypatch.setattr(Library, "device", lambda _: CARD)
    monkeypatch.setattr(Library, "benchmark_calls", lambda _: [calls[0], "softmax --shape 3x4"])
    monkeypatch.setattr(tool, "draw_problems", lambda _: [calls[1], calls[0]])
    measured = [replace(each, us={}) for each in tool.measure(LIBRARY, 2).problems]
    assert measured == [Timing(calls[0], "benchmark", {}), Timing(calls[1], "held out", {})]
