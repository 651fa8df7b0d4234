"""The tables of a build's kernels, and their faults."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator

from .names import DTYPES, ENTRY, grouped, kernel_name, users_of
from .objects import Code

LEGEND = """\
A row is one kernel, with every instance whose code can launch it: **the functions, dtypes and
instances in a row share that kernel**. The instances of a reduction or a loss differ in their plans
and share one launcher, so each lists all its kernels, though a call runs only some. A kernel that
no instance launches has `none` for its functions.

Scratch is bytes for each thread, and LDS for each block. VGPRs include AGPRs. Loads and stores are
the vector-memory instructions in the code, as bytes×count: `16×4 2×8` is four of 16 bytes and eight
of 2. They cover all of a kernel's paths, so narrow ones stand beside the wide. Flat is how many of
them are `flat_` instructions, where the compiler could not tell that an address is global."""


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    first, *others = ("| " + " | ".join(map(str, row)) + " |" for row in (header, *rows))
    return "\n".join([first, "|---" * (first.count("|") - 1) + "|", *others])


def widths(counts: Counter[int]) -> str:
    return " ".join(f"{width}×{counts[width]}" for width in sorted(counts, reverse=True))


class Audit:
    """One build's kernels, with their names."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.targets = dict(sorted(code.targets.items()))
        self.users = users_of(code)

    def labels(self, symbol: str) -> list[tuple[str, str, str, str]]:
        name = kernel_name(self.code.names[symbol])
        return [(*row, f"`{name}`") for row in grouped(self.users[symbol]) or [("none", "", "")]]

    def described(self, symbol: str) -> str:
        functions, dtypes, instances, name = self.labels(symbol)[0]
        return f"{name} of {functions} ({dtypes}; {instances})"

    def faults(self) -> Iterator[str]:
        if not self.targets:
            yield "the build holds no kernels"
        # A kernel whose name depends on the wave size links, and then is missing at run time.
        launched = {s for s, n in self.code.names.items() if n.startswith(ENTRY)}
        expected = launched.union(*self.targets.values())
        for target, kernels in self.targets.items():
            if not kernels:
                yield f"{target} holds no kernels"
            for symbol in sorted(expected - kernels.keys()):
                yield f"{target} lacks {self.described(symbol)}"
            for symbol, kernel in kernels.items():
                if kernel.uses_scratch:
                    amount = f"{kernel.scratch} bytes" if kernel.scratch else "a dynamic stack"
                    yield f"{target} uses scratch memory, {amount}, in {self.described(symbol)}"

    def summary_rows(self) -> Iterator[list[object]]:
        held = {user.dtype for users in self.users.values() for user in users}
        for target, by_symbol in self.targets.items():
            if kernels := by_symbol.values():
                yield [
                    target,
                    ", ".join(dtype for dtype in DTYPES.values() if dtype in held),
                    len(kernels),
                    sum(kernel.uses_scratch for kernel in kernels),
                    statistics.median_high(kernel.vgprs for kernel in kernels),
                    max(kernel.vgprs for kernel in kernels),
                    sum(kernel.vgprs > 128 for kernel in kernels),
                    max(kernel.sgprs for kernel in kernels),
                    max(kernel.lds for kernel in kernels),
                    sum(16 in kernel.loads for kernel in kernels),
                ]

    def tables(self) -> Iterator[str]:
        header = ["Functions", "Dtypes", "Instances", "Kernel"]
        header += ["VGPRs", "SGPRs", "Scratch", "LDS", "Loads", "Stores", "Flat"]
        for target, kernels in self.targets.items():
            rows = []
            for symbol, kernel in kernels.items():
                scratch = f"{kernel.scratch}{' and a dynamic stack' * kernel.dynamic_stack}"
                figures = (kernel.vgprs, kernel.sgprs, scratch, kernel.lds)
                moves = (widths(kernel.loads), widths(kernel.stores), kernel.flat)
                rows += [(*label, *figures, *moves) for label in self.labels(symbol)]
            yield f"### {target}\n\n{table(header, sorted(rows))}"


def summary(audits: list[Audit]) -> str:
    header = ["Target", "Dtypes", "Kernels", "With scratch", "Median VGPRs", "Most VGPRs"]
    header += ["Over 128 VGPRs", "Most SGPRs", "Most LDS", "With 16-byte loads"]
    return table(header, (row for audit in audits for row in audit.summary_rows()))
