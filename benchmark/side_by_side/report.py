"""Rewrites the tables and charts of the performance pages from a results file."""

import argparse
import re
import sys
from pathlib import Path

from . import charts, tables
from .results import BenchmarkError, Results

ROOT = Path(__file__).resolve().parents[2]
PAGES = ("docs/performance.md", "benchmark/results.md")
RESULTS = ROOT / "benchmark" / "h100.jsonl"

_TABLE = re.compile(r"^(<!-- table: (\w+)(.*) -->\n)(?s:.*?)^(?=<!-- end -->)", re.MULTILINE)


def fill(page: str, results: Results) -> str:
    """Replaces what stands between each `<!-- table: NAME WORD... -->` and `<!-- end -->`."""

    def table(found: re.Match[str]) -> str:
        marker, name, words = found.groups()
        return f"{marker}\n{tables.BY_NAME[name](results, *words.split())}\n\n"

    return _TABLE.sub(table, page)


def write(source: Path, directory: Path) -> None:
    results = Results(source)
    if not results.timings and not results.picks:
        raise BenchmarkError(f"{source} {'holds no times' if source.exists() else 'is missing'}")
    try:
        files = {page: fill((ROOT / page).read_text("utf-8"), results) for page in PAGES}
        files |= {f"docs/{name}": text for name, text in charts.draw(results).items()}
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise BenchmarkError(f"{source} has a damaged target or run: {error!r}") from None
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="script/report", description=__doc__)
    add = parser.add_argument
    add("results", nargs="?", type=Path, default=RESULTS, help="default: benchmark/h100.jsonl")
    add(
        "--to",
        type=Path,
        default=ROOT,
        help="where docs/ and benchmark/ go; default: this checkout",
    )
    options = parser.parse_args()
    try:
        write(options.results, options.to)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"script/report: {error}")


if __name__ == "__main__":
    main()
