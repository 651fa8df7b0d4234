"""Holds the default picks on the benchmark's shapes to their budgets, which are the counts stored
beside this file, on a page for each target."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .cards import CARDS, WAVE, Block, Card, Launch
from .interpreter import Interpreter, Pick
from .names import kernel_name
from .objects import Unreadable
from .report import Audit, table

FEWEST_WAVES = 4
SMALL_BYTES = 50e6
DTYPES = ("f32", "bf16")

# The counts of another compiler differ.
COMPILER = "clang version 22."

# A count may exceed the stored one by this share, or else by one.
SLACK = 0.05

HEADLINES = (
    "sum --shape 65536x4096 --dim 1",
    "sum --shape 65536x4096 --dim 0",
    "amax --shape 65536x4096 --dim 1",
    "logsumexp --shape 65536x4096 --dim 1",
    "var --shape 65536x4096 --dim 1",
    "cumsum --shape 65536x4096 --dim -1",
    "cumsum --shape 268435456 --dim -1",
    "logcumsumexp --shape 512x256x28x28 --dim -1",
    "logcumsumexp --shape 512x256x28x28 --dim -1 --backward",
    "logcumsumexp --shape 256x28x28x512 --dim -1",
    "logcumsumexp --shape 256x28x28x512 --dim -1 --backward",
    "logcumsumexp --shape 268435456 --dim 0",
    "logcumsumexp --shape 64x4096x768 --dim 1",
    "linear_recurrence --shape 64x768x4096 --dim -1",
    "softmax --shape 65536x4096 --dim -1",
    "softmax --shape 65536x4096 --dim -1 --backward",
    "cross_entropy --shape 65536x4096 --dim -1 --reduction mean",
    "layer_norm --shape 65536x4096 --dim -1 --weight --bias",
    "rms_norm --shape 65536x4096 --dim -1 --weight",
    "unsorted_segment_sum --shape 2315598x128 --segments 169343 --offsets",
    "multilabel_soft_margin_loss --shape 912345x14 --reduction mean",
)

HEADER = ("Call", "Dtype", "Waves", "Limit", "Vector", "Scalar", "Vector trips", "Scalar trips")
BUDGETED = 4  # the first column that has a budget

INTRODUCTION = """\
# Counts on {target}

`script/audit --counts update` wrote this. These are the interpreter's counts of machine code, set
beside the data sheet of an {card}. **None is a measured speed.**
[AMD GPUs](../../docs/contributing/amd.md#counts) explains the columns."""

Row = tuple[str, ...]
Use = tuple[Pick, Launch]


def _split(call: str) -> tuple[str, str]:
    """The call without its dtype, and that."""
    before, dtype, after = re.split(r" --dtype (\w+)", call)
    return before + after, dtype


def _headline_uses(picks: Sequence[Pick]) -> list[Use]:
    """Of each call, the launch with the most threads."""
    by_call = {_split(pick.call): pick for pick in picks}
    keys = [(call, dtype) for call in HEADLINES for dtype in DTYPES]
    found = [by_call[key] for key in keys if key in by_call]
    return [(pick, max(pick.launches, key=lambda it: it.blocks * it.threads)) for pick in found]


def _headline_row(card: Card, use: Use, block: Block) -> Row:
    pick, launch = use
    call, dtype = _split(pick.call)
    per_element = WAVE * launch.blocks / pick.elements
    return (
        f"`{call}`",
        dtype,
        f"{card.waves_per_simd(launch):g}",
        f"{card.slots_per_byte * pick.bytes / pick.elements:.1f}",
        f"{block.vector_slots * per_element:.1f}",
        f"{block.scalar * per_element:.1f}",
        str(block.vector_trips),
        str(block.scalar_trips),
    )


def _uses_with_few_waves(card: Card, picks: Sequence[Pick]) -> list[Use]:
    """For each kernel and size of block, its smallest such launch. A small call that the card holds
    at once is left out, since more waves would have no work."""
    uses: dict[tuple[str, int], Use] = {}
    for pick in sorted(picks, key=lambda each: each.bytes):
        for launch in pick.launches:
            is_small = pick.bytes < SMALL_BYTES and card.holds_at_once(launch)
            if card.waves_per_simd(launch) < FEWEST_WAVES and not is_small:
                uses.setdefault((launch.symbol, launch.threads), (pick, launch))
    return [*uses.values()]


def _few_waves_row(card: Card, use: Use, block: Block, audit: Audit) -> Row:
    pick, launch = use
    return (
        f"`{kernel_name(audit.code.names[launch.symbol])}`",
        f"`{pick.call}`",
        str(launch.vgprs),
        str(launch.lds),
        f"{card.waves_per_simd(launch):g}",
        f"{math.floor(10 * card.cover(launch, block)) / 10}",
    )


def over_budget(headlines: Sequence[Row], few_waves: Sequence[Row], page: str) -> Iterator[str]:
    """A row of the page is known by its first two cells."""
    cells = [line.strip("| ").split(" | ") for line in page.splitlines()]
    stored = {tuple(each[:2]): each for each in cells}
    for row in headlines:
        if row[:2] not in stored:
            yield f"{row[0]} in {row[1]} has no budget"
            continue
        for name, count, budget in [*zip(HEADER, row, stored[row[:2]], strict=True)][BUDGETED:]:
            if float(count) > max(float(budget) * (1 + SLACK), float(budget) + 1):
                yield f"{row[0]} in {row[1]} counts {count} under {name!r}, not {budget}"
    for row in few_waves:
        least = min(float(stored.get(row[:2], "1")[-1]), 1)
        if float(row[-1]) < least:
            yield f"{row[0]} fits {row[-2]} waves, with a cover of {row[-1]}, not {least:g}"


def _check_target(interpreter: Interpreter, audit: Audit, update: bool) -> Iterator[str]:
    target = interpreter.target
    card, page = CARDS[target], Path(__file__).with_name(f"{target}.md")
    picks = interpreter.benchmark_picks()
    launched = {launch.symbol for pick in picks for launch in pick.launches}
    for symbol in sorted(launched):
        if audit.targets[target][symbol].flat:
            yield f"{audit.described(symbol)} has flat_ accesses"

    main, few = _headline_uses(picks), _uses_with_few_waves(card, picks)
    uses = [*dict.fromkeys(main + few)]
    blocks = dict(zip(uses, interpreter.count(uses), strict=True))
    headlines = [_headline_row(card, use, blocks[use]) for use in main]
    few_waves = [_few_waves_row(card, use, blocks[use], audit) for use in few]
    few_waves.sort(key=lambda row: (float(row[-1]), row))

    text = "\n\n".join(
        [
            INTRODUCTION.format(target=target, card=card.name),
            table(HEADER, headlines),
            f"The benchmark's default picks launch {len(launched)} kernels. Of those, "
            f"{len({launch.symbol for _, launch in few})} can fit fewer than {FEWEST_WAVES} waves "
            "a SIMD, other than in a small call that the card holds at once:",
            table(("Kernel", "Call", "VGPRs", "LDS", "Waves", "Cover"), few_waves),
        ]
    )
    print(f"\n{text}")
    if not update:
        yield from over_budget(headlines, few_waves, page.read_text("utf-8"))
    elif len(headlines) < len(HEADLINES) * len(DTYPES):
        raise Unreadable(f"an update needs a build of every family, in {' and '.join(DTYPES)}")
    else:
        page.write_text(f"{text}\n", "utf-8")


def check_budgets(build: Path, audit: Audit, update: bool) -> list[str]:
    """Prints the counts on each target whose card it knows, and returns the faults."""
    if COMPILER not in audit.code.compiler:
        print(f"\nSkipping the counts: the budgets are not those of {audit.code.compiler}.")
        return []
    return [
        f"on {target}, {fault}"
        for target in sorted(CARDS.keys() & audit.targets.keys())
        for fault in _check_target(Interpreter(build / "bin", target), audit, update)
    ]
