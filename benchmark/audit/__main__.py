"""Reports what each kernel of a HIP build uses on each AMD target, in Markdown. It needs no GPU.

It exits with 1 if a kernel uses scratch memory, is missing from a target, or is over its budget,
and with 2 if it cannot read the build.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from programs import ProgramError

from .budgets import check_budgets
from .objects import Unreadable, read_build
from .report import LEGEND, Audit, summary


def holds_something_else(path: Path) -> bool:
    """Than the tables of an earlier audit."""
    if not path.is_file():
        return False
    opening = LEGEND.encode()[:20]
    with path.open("rb") as file:
        return file.read(len(opening)) not in (b"", opening)


def main() -> int:
    parser = argparse.ArgumentParser(prog="script/audit", description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path, metavar="BUILD", help="a build directory")
    parser.add_argument(
        "--tables", type=Path, metavar="FILE", help="write the tables there; print only the summary"
    )
    parser.add_argument(
        "--require", nargs="+", default=[], metavar="TARGET", help="fail if no build holds these"
    )
    parser.add_argument(
        "--counts",
        nargs="?",
        const="check",
        choices=("check", "update"),
        help="count the default picks of an emulated build, and check or update their budgets",
    )
    arguments = parser.parse_args()
    faults: list[str] = []
    try:
        if arguments.tables and holds_something_else(arguments.tables):
            parser.error(f"--tables: {arguments.tables} holds something other than tables")
        audits = [Audit(read_build(build)) for build in arguments.builds]
        tables = "\n\n".join([LEGEND, *(each for audit in audits for each in audit.tables())])
        print(summary(audits))
        if arguments.tables:
            arguments.tables.write_text(f"{tables}\n", encoding="utf-8")
        else:
            print(f"\n{tables}")
        for build, audit in zip(arguments.builds, audits, strict=True):
            if arguments.counts:
                faults += check_budgets(build, audit, update=arguments.counts == "update")
    except (Unreadable, ProgramError, OSError, subprocess.CalledProcessError) as error:
        print(f"audit: {error}", file=sys.stderr)
        return 2

    held = {target.partition(":")[0] for audit in audits for target in audit.targets}
    faults += [f"no build holds {target}" for target in arguments.require if target not in held]
    faults += [fault for audit in audits for fault in audit.faults()]
    for fault in faults:
        print(f"audit: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
