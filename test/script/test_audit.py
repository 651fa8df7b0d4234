"""script/audit, on small builds of audited.cpp.

They borrow the compiler and flags of a configured HIP build: OPS_HIP_BUILD, or else build/emulated.
"""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
AUDIT = ROOT / "script/audit"
# One for each wave size, and for each spelling of the loads and of scratch accesses.
TARGETS = ["gfx90a", "gfx942", "gfx1201"]


def configure(build: Path, *flags: str) -> list[str]:
    """Makes `build` a build of audited.cpp, and returns the command that compiles it."""
    lender = Path(os.environ.get("OPS_HIP_BUILD", ROOT / "build/emulated"))
    entries = json.loads((lender / "compile_commands.json").read_text())
    words = next(shlex.split(e["command"]) for e in entries if "instance_objects" in e["command"])
    command = [word for word in words[: words.index("-o")] if "--offload-arch" not in word]
    command += [f"--offload-arch={target}" for target in TARGETS]
    command += [*flags, "-o", "ops_instance_objects.dir/audited.o"]
    command += ["-x", "hip", "-c", str(ROOT / "test/script/audited.cpp")]
    (build / "ops_instance_objects.dir").mkdir()
    entry = {"directory": str(build), "command": shlex.join(command)}
    (build / "compile_commands.json").write_text(json.dumps([entry]))
    return command


def audit(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([AUDIT, *arguments], capture_output=True, text=True)


# This one's host code is optimised and the faulty one's is not, so that both kinds are read.
@pytest.fixture(scope="module")
def sound(tmp_path_factory: pytest.TempPathFactory) -> Path:
    build = tmp_path_factory.mktemp("sound")
    subprocess.run(configure(build, "-O3"), cwd=build, check=True)
    return build


@pytest.fixture(scope="module")
def faulty(tmp_path_factory: pytest.TempPathFactory) -> subprocess.CompletedProcess[str]:
    build = tmp_path_factory.mktemp("faulty")
    command = configure(build, "-DFAULTY", "-O0", "-Xarch_device", "-O3")
    subprocess.run(command, cwd=build, check=True)
    return audit(build)


def test_reports_a_shared_kernel_on_each_target(sound: Path) -> None:
    result = audit(sound, "--require", *TARGETS)
    assert (result.returncode, result.stderr) == (0, "")
    row = (
        r"\| probe \| f32 \| first, second \| `WideKernel` \| [1-9]\d? \| [1-9]\d? \| 0 \| 256 \| "
    )
    for target in TARGETS:
        assert re.search(rf"### {target}\n\n.*\n.*\n{row}16×1 \| 2×1 \| 0 \|\n", result.stdout)


def test_writes_the_tables_apart(sound: Path, tmp_path: Path) -> None:
    result = audit(sound, "--tables", tmp_path / "tables.md")
    assert "| gfx942 | f32 | 1 | 0 |" in result.stdout
    assert "WideKernel" not in result.stdout
    assert "WideKernel" in (tmp_path / "tables.md").read_text()


def test_writes_the_tables_over_nothing_else(tmp_path: Path) -> None:
    other = tmp_path / "tuning.json"
    other.write_text("{}")
    assert "holds something other than tables" in audit(tmp_path, "--tables", other).stderr
    assert other.read_text() == "{}"


def test_fails_on_scratch(faulty: subprocess.CompletedProcess[str]) -> None:
    assert faulty.returncode == 1
    for target in TARGETS:
        fault = rf"{target} uses scratch memory, 4\d\d\d bytes, in `SpillingKernel` of probe"
        assert re.search(rf"{fault} \(f32; spilling\)", faulty.stderr)
    assert "WideKernel" not in faulty.stderr


def test_fails_on_a_kernel_that_a_target_lacks(faulty: subprocess.CompletedProcess[str]) -> None:
    for target in TARGETS:
        assert f"{target} lacks `UnstableKernel<0>` of probe (f32; unstable)" in faulty.stderr


def test_fails_on_a_missing_target(sound: Path) -> None:
    result = audit(sound, "--require", "gfx1100")
    assert (result.returncode, result.stderr) == (1, "audit: no build holds gfx1100\n")


def test_refuses_what_it_cannot_read(tmp_path: Path) -> None:
    def refusal() -> str:
        result = audit(tmp_path)
        assert result.returncode == 2
        return result.stderr

    assert "compile_commands.json" in refusal()
    (tmp_path / "compile_commands.json").write_text("[]")
    assert "is not a HIP build" in refusal()
    configure(tmp_path)
    assert "is not built yet" in refusal()
