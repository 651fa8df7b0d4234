"""script/qualify and script/test, in a copy whose builds, tools and programs are stand-ins."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STEPS = ["setup", "build", "policy", "tests", "audit", "tuning", "benchmark"]

TOOLS = {
    "dpkg-query": "echo installed",
    "cmake": "echo cmake version 3.25",
    "ctest": "echo all tests passed",
    "python3": "exit 1",
    "hipconfig": "echo 6.4.1",
    "rocminfo": "echo '  Marketing Name:   Pretend Card'",
    "nvcc": "echo release 13.0",
    "nvidia-smi": "echo Pretend Card",
}
AUDIT = 'echo "| audit summary |"; echo "| kernel table |" >"$3"'
PROFILER = 'sed "s/^/tuned /" "$2"; echo {} >"$4"'
BENCHMARK = """case $1 in
--calls) echo ops_profiler sum --shape 8 ;;
*) echo "| speeds ${OPS_TUNING:-untuned} |"; echo each case >&2 ;;
esac"""


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.output = root / "the report"
        (root / "script").mkdir(parents=True)
        for name in ("qualify", "setup", "test"):
            shutil.copy(ROOT / "script" / name, root / "script")
        for name, body in TOOLS.items():
            self.stand_in(f"tools/{name}", body)
        self.stand_in("script/audit", AUDIT)
        self.stand_in("script/fit_policy", 'echo "$2 is 1% behind the best"')
        for preset in ("hip", "cuda", "host", "emulated"):
            self.stand_in(f"build/{preset}/bin/ops_profiler", PROFILER)
            self.stand_in(f"build/{preset}/bin/ops_benchmark", BENCHMARK)
            self.stand_in(f"build/{preset}/Testing/Temporary/LastTest.log", "")

    def stand_in(self, name: str, body: str) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def qualify(self, preset: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs it from the folder above the checkout, in a process group of its own."""
        script = self.root / "script/qualify"
        output = self.output.relative_to(self.root.parent)
        path = f"{self.root / 'tools'}:{os.environ['PATH']}"
        return subprocess.run(
            [script, "--preset", preset, "--output", output, *arguments],
            cwd=self.root.parent,
            env=os.environ | {"PATH": path, "OPS_PYTHON": "", "OPS_TUNING": "old.json"},
            capture_output=True,
            text=True,
            start_new_session=True,
        )

    def test(self, python: str = "") -> subprocess.CompletedProcess[str]:
        path = f"{self.root / 'tools'}:{os.environ['PATH']}"
        return subprocess.run(
            [self.root / "script/test", "host"],
            env=os.environ | {"PATH": path, "OPS_PYTHON": python},
            capture_output=True,
            text=True,
        )

    def report(self) -> str:
        return (self.output / "report.md").read_text()

    def outcomes(self) -> dict[str, str]:
        rows = re.findall(
            rf"^\| ({'|'.join(STEPS)}) \| \**(not run|\w+)\b.*\|.*\|", self.report(), re.M
        )
        return dict(rows)


@pytest.fixture
def checkout(tmp_path: Path) -> Checkout:
    return Checkout(tmp_path / "a checkout")


def passed_but(**others: str) -> dict[str, str]:
    return dict.fromkeys(STEPS, "passed") | others


def test_reports_every_step(checkout: Checkout) -> None:
    assert checkout.qualify("hip").returncode == 0
    assert checkout.outcomes() == passed_but()
    for text in (
        "Marketing Name: Pretend Card",
        "HIP 6.4.1",
        "\n| speeds untuned |\n",
        "\n    tuned ops_profiler sum --shape 8\n",
        "\n    build/hip is 1% behind the best\n",
        "\n| audit summary |\n",
        "\n| kernel table |\n",
    ):
        assert text in checkout.report()
    assert (checkout.output / "tuning.json").read_text() == "{}\n"
    assert (checkout.output / "benchmark.log").read_text() == "each case\n"


def test_cuda_has_no_audit(checkout: Checkout) -> None:
    assert checkout.qualify("cuda").returncode == 0
    assert checkout.outcomes() == passed_but(audit="skipped")
    assert "Pretend Card" in checkout.report()


def test_a_trimmed_build_fits_no_policy(checkout: Checkout) -> None:
    assert checkout.qualify("hip", "-DOPS_DTYPES=f32").returncode == 0
    assert checkout.outcomes() == passed_but(policy="skipped")


@pytest.mark.parametrize(("arguments", "tuning"), [([], "skipped"), (["calls"], "passed")])
def test_the_host_tunes_only_a_given_log(
    checkout: Checkout, arguments: list[str], tuning: str
) -> None:
    (checkout.root.parent / "calls").write_text("ops_profiler amax --shape 4\n")
    assert checkout.qualify("host", *arguments).returncode == 0
    assert checkout.outcomes() == passed_but(
        policy="skipped", audit="skipped", tuning=tuning, benchmark="skipped"
    )
    assert "No GPU is used" in checkout.report()


def test_the_interpreter_tests_each_target_and_claims_no_speed(checkout: Checkout) -> None:
    checkout.stand_in("script/fetch_rocm", "echo rocm")
    checkout.stand_in("rocm/versions.txt", "libamdhip64-dev 7.2.4")
    checkout.stand_in("build/emulated/CMakeCache.txt", "CMAKE_HIP_ARCHITECTURES:STRING=gfx1;gfx2")
    checkout.stand_in("test/emulator/calls.txt", "ops_profiler amax --shape 4")
    checkout.stand_in("tools/ctest", 'echo "tested $OPS_EMULATED_TARGET"')
    assert checkout.qualify("emulated").returncode == 0
    assert checkout.outcomes() == passed_but(policy="skipped", benchmark="skipped")
    tests = (checkout.output / "tests.log").read_text()
    assert re.findall("tested (.*)", tests) == ["gfx1", "gfx2"]
    for text in ("never on a card", "libamdhip64-dev 7.2.4", "tuned ops_profiler amax"):
        assert text in checkout.report()


def test_a_toolchain_that_cannot_be_fetched_fails_the_setup(checkout: Checkout) -> None:
    checkout.stand_in("script/fetch_rocm", "exit 1")
    assert checkout.qualify("emulated").returncode == 1
    assert list(checkout.outcomes().values()) == ["failed", *["not run"] * 6]


@pytest.mark.parametrize(
    ("program", "failing"),
    [
        ("tools/ctest", ["tests"]),
        ("script/fit_policy", ["policy"]),
        ("script/audit", ["audit"]),
        ("build/hip/bin/ops_profiler", ["tuning"]),
        ("build/hip/bin/ops_benchmark", ["tuning", "benchmark"]),
    ],
)
def test_a_failure_does_not_stop_the_later_steps(
    checkout: Checkout, program: str, failing: list[str]
) -> None:
    checkout.stand_in(program, "echo it broke >&2; exit 7")
    assert checkout.qualify("hip").returncode == 1
    assert checkout.outcomes() == passed_but(**dict.fromkeys(failing, "failed"))
    assert "**failed** with status 7" in checkout.report()
    assert "\n    it broke\n" in checkout.report()


@pytest.mark.parametrize("failing", ["--preset", "--build"])
def test_a_failed_build_runs_no_older_program(checkout: Checkout, failing: str) -> None:
    checkout.stand_in("tools/cmake", f'[ "$1" != {failing} ]')
    checkout.stand_in("tools/rocminfo", "exit 1")
    assert checkout.qualify("hip").returncode == 1
    assert list(checkout.outcomes().values()) == ["passed", "failed", *["not run"] * 5]


def test_a_failed_setup_is_reported(checkout: Checkout) -> None:
    assert checkout.qualify("vulkan").returncode == 1
    assert list(checkout.outcomes().values()) == ["failed", *["not run"] * 6]
    assert "There is no preset 'vulkan'" in checkout.report()


def test_an_interrupted_run_is_reported(checkout: Checkout) -> None:
    checkout.stand_in("tools/ctest", "kill -TERM 0")
    assert checkout.qualify("hip").returncode == -signal.SIGTERM
    assert list(checkout.outcomes().values())[3:] == ["interrupted", *["not run"] * 3]


def test_a_users_text_stays_text(checkout: Checkout) -> None:
    name, option = "calls $(touch made) `x`.txt", "-DA=b c;$HOME\n# heading"
    (checkout.root.parent / name).write_text("<b>\r# heading\n")
    checkout.stand_in("tools/cmake", 'printf "[%s]" "$@"')
    assert checkout.qualify("hip", option, name).returncode == 0
    assert f"[{option}]" in (checkout.output / "build.log").read_text()
    assert "\n    tuned <b>\n    # heading\n" in checkout.report()
    assert "\n# heading" not in checkout.report()
    assert not list(checkout.root.parent.rglob("made"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.txt"], "cannot read the call log"),
        (["--fast"], "there is no option '--fast'"),
        (["--output"], "--output needs a value"),
        (["--output", "a checkout"], "is not empty"),
    ],
)
def test_refuses_bad_arguments(checkout: Checkout, arguments: list[str], message: str) -> None:
    result = checkout.qualify("hip", *arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert not list(checkout.root.rglob("report.md"))


def test_a_python_without_torch_fails_the_tests(checkout: Checkout) -> None:
    done = checkout.test(python="false")
    assert done.returncode != 0
    assert "OPS_PYTHON cannot run the tests" in done.stderr


@pytest.mark.parametrize(("name", "may_skip"), [("HugeTensor.Losses", True), ("Log.Opens", False)])
def test_only_listed_tests_may_skip(checkout: Checkout, name: str, may_skip: bool) -> None:
    (checkout.root / "test").mkdir()
    shutil.copy(ROOT / "test/skips.txt", checkout.root / "test")
    checkout.stand_in("build/host/Testing/Temporary/LastTest.log", f"[  SKIPPED ] {name} (0 ms)")
    done = checkout.test()
    assert f"host {name}" in done.stdout
    assert (done.returncode == 0) == may_skip
