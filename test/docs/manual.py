"""Reads the manual into pages of prose and fenced blocks."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FENCE = re.compile(
    r"^ *(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<code>(?s:.*?))^ *(?P=fence) *$", re.M
)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # of its first line of code
    language: str
    code: str

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    def excerpt_lines(self) -> list[tuple[Path, str]]:
        """If the block opens with a comment that is a path, each line and the file it quotes."""
        lines, source = [], None
        for line in self.code.splitlines():
            if path := re.fullmatch(r"(?://|#) ((?:[\w.]+/)+[\w.]+)", line):
                source = ROOT / path[1]
            elif source is None:
                break
            elif line:
                lines.append((source, line.strip()))
        return lines


def pages() -> list[Path]:
    return [
        *(ROOT / name for name in ("README.md", "CHANGELOG.md", "benchmark/results.md")),
        *sorted(ROOT.glob("docs/**/*.md")),
    ]


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text("utf-8")
    blocks = []
    for match in FENCE.finditer(text):
        code = textwrap.dedent(match["code"])
        language = match["language"].strip()
        blocks.append(Block(page, text.count("\n", 0, match.start("code")) + 1, language, code))
    return blocks


def examples(language: str) -> list[Block]:
    """The blocks of a language, other than excerpts."""
    blocks = [block for page in pages() for block in blocks_of(page)]
    return [each for each in blocks if each.language == language and not each.excerpt_lines()]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text("utf-8"))


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives the page's headings."""
    found: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        name = base = anchor(heading)
        repeats = 0
        while name in found:
            repeats += 1
            name = f"{base}-{repeats}"
        found.add(name)
    return found


def preamble(page: Path, suffix: str) -> Path | None:
    path = HERE / "preambles" / f"{page.stem}.{suffix}"
    return path if path.exists() else None
