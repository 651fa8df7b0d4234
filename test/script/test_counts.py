"""The counts of script/audit. The interpreter is that of OPS_HIP_BUILD, or else build/emulated."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from audit.budgets import over_budget
from audit.cards import CARDS, Block, Launch
from audit.interpreter import Interpreter

BUILD = Path(os.environ.get("OPS_HIP_BUILD", Path(__file__).parents[2] / "build/emulated"))
MI300X = CARDS["gfx942"]
LAUNCH = Launch("", blocks=10_000, threads=256, vgprs=32, lds=0)


@pytest.mark.parametrize(
    ("threads", "vgprs", "lds", "waves"),
    [
        (256, 32, 0, 8),
        (256, 128, 16_384, 4),
        (256, 129, 0, 3),
        (256, 32, 16_400, 3),
        (320, 128, 0, 3.75),
        (64, 32, 29_200, 0.5),
    ],
)
def test_waves_on_a_simd(threads: int, vgprs: int, lds: int, waves: float) -> None:
    assert MI300X.waves_per_simd(replace(LAUNCH, threads=threads, vgprs=vgprs, lds=lds)) == waves


def test_cover_is_littles_law() -> None:
    """A CU's share of 5,300 bytes a nanosecond, for 700 ns, is 12,204 bytes."""
    alone = replace(LAUNCH, lds=65_536)
    block = Block(0, 0, 0, 0, 0, bytes=12_204, vector_trips=1, scalar_trips=0)
    assert MI300X.cover(alone, block) == pytest.approx(1, abs=1e-3)
    assert MI300X.cover(LAUNCH, replace(block, vector_trips=2)) == pytest.approx(4, abs=1e-2)


@pytest.mark.parametrize(("function", "exponentials"), [("sum", 0), ("logsumexp", 1)])
def test_the_interpreter_counts_a_block_at_the_real_size(function: str, exponentials: int) -> None:
    interpreter = Interpreter(BUILD / "bin", "gfx942")
    call = f"{function} --shape 65536x4096 --dim 1 --dtype f32"
    (pick,) = (each for each in interpreter.benchmark_picks() if each.call == call)
    (launch,) = pick.launches
    (block,) = interpreter.count([(pick, launch)])
    per_element = 64 * launch.blocks / pick.elements
    assert block.bytes * launch.blocks == pick.bytes == 4 * 65_536 * 4_097
    # The merges of threads add less than one, and one addition can take two elements.
    assert int(block.transcendental * per_element) == exponentials
    assert block.vector * per_element >= 0.5
    # A thread has four loads of 16 bytes in flight.
    batches = pick.elements // (launch.blocks * launch.threads * 16)
    assert batches <= block.vector_trips <= 2 * batches


PAGE = """
| `sum` | f32 | 8 | 30.8 | 40.0 | 8.0 | 2 | 3 |
| `Short` | `call` | 200 | 0 | 2 | 0.8 |
| `Covered` | `call` | 200 | 0 | 2 | 2.5 |
"""


@pytest.mark.parametrize(
    ("counts", "fault"),
    [
        (("42.0", "9.0", "3", "4"), None),
        (("42.1", "8.0", "2", "3"), "counts 42.1 under 'Vector', not 40.0"),
        (("40.0", "8.0", "2", "5"), "counts 5 under 'Scalar trips', not 3"),
    ],
)
def test_a_count_has_a_budget(counts: tuple[str, ...], fault: str | None) -> None:
    found = [*over_budget([("`sum`", "f32", "8", "30.8", *counts)], [], PAGE)]
    assert found == ([f"`sum` in f32 {fault}"] if fault else [])


@pytest.mark.parametrize(
    ("kernel", "cover", "passes"),
    [
        ("New", "1.0", True),
        ("New", "0.9", False),
        ("Short", "0.8", True),
        ("Short", "0.7", False),
        ("Covered", "1.0", True),
        ("Covered", "0.9", False),
    ],
)
def test_few_waves_must_cover_the_latency(kernel: str, cover: str, passes: bool) -> None:
    row = (f"`{kernel}`", "`call`", "200", "0", "2", cover)
    assert (not [*over_budget([], [row], PAGE)]) == passes
