"""Rewrites the generated parts of docs/reference from a host build with every dtype.

A part stands between `<!-- generated: KIND WORD... -->` and `<!-- end -->`, and the method KIND of
`Reference` makes it from the words.
"""

import argparse
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

import catalogue
from catalogue import Operation, Parameter
from manual import ROOT, anchor

DTYPES = ("f32", "f16", "bf16", "f64", "i8", "i32", "i64")
PART = re.compile(r"^(<!-- generated: (\w+)(.*) -->\n)(?s:.*?)^(?=<!-- end -->)", re.M)
ENTRY = re.compile(r"^## (.*)\n(?:(?!## ).*\n)*?<!-- generated: entry (.*) -->", re.M)

# The rules of include/ops/core/schema.hpp in words. S is the problem's shape, and T its dtype.
SHAPES = {
    "full": "S",
    "reduced": "S with `dims` left out or set to 1",
    "lines": "S without `dim`",
    "along": "A vector as long as `dim`",
    "total": "A scalar, or S without the dim of the classes if `reduction` is `none`",
    "terms": "A scalar, or S if `reduction` is `none`",
    "broadcast": "Any that broadcasts to S",
    "ids": "The leading dims of S",
    "segments": "The number of segments, then the dims of S that the ids lack",
    "sources": "Any number of rows, then S without its first dim",
    "prefix": "The first one or more dims of S",
    "plan": "A dense vector of `segment_plan_length`",
    "source_plan": "A plan of the sources into the rows of x",
    "checkpoints": "S with [`scan_saved_length`](scans.md#saved-checkpoints) along `dim`",
    "scalar": "One element",
    "diag": "A square if S is a vector, and a vector if S is a matrix",
    "diagonal": "S without `dim1` and `dim2`, then the length of the diagonal",
    "diag_embed": "S without its last dim, with the sides of a square at `dim1` and `dim2`",
    "diagflat": "A square",
    "offsets": "A vector with one entry more than there are segments",
}
CONTENTS = {
    **dict.fromkeys(("values", "factors"), "T"),
    **dict.fromkeys(("ids", "sources", "classes", "offsets"), "i32 or i64"),
    **dict.fromkeys(("indices", "count", "plan"), "i64"),
    "labels": "Any",
    "saved": "T's accumulator",
    "results": "T or its accumulator",
    "state": "That of a [state](scans.md#carried-state)",
}


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {' | '.join(head)} |", "|---" * len(head) + "|", *lines])


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def cpp_call(operation: Operation, arguments: Iterable[str], value: str, execution: str) -> str:
    options = ", ".join(f".{each['name']}{value}" for each in operation.options)
    listed = [*arguments, *([f"{{{options}}}"] if options else []), execution]
    return f"{operation.cpp_function}({', '.join(listed)})"


def c_parameters(operation: Operation, arguments: Iterable[str]) -> str:
    options = [f"const {operation.c_options}*"] if operation.c_options else []
    return ", ".join(["ops_handle", *arguments, *options])


def assertions(operation: Operation) -> str:
    """C++ that compiles only if the headers have the signatures that the entry shows."""

    def types(parameter: Parameter) -> tuple[str, str]:
        if parameter["kind"] != "tensor":
            return "std::int64_t", "std::int64_t"
        element = "std::int64_t" if "i64" in CONTENTS[parameter["content"]] else "float"
        constness = "" if parameter["written"] else "const "
        return f"ops::TensorView<{constness}{element}>", "const ops_tensor*"

    in_cpp, in_c = zip(*map(types, operation.arguments), strict=True)
    values = (f"std::declval<{each}>()" for each in in_cpp)
    pairs = {
        cpp_call(operation, values, " = {}", "ops::Execution{}"): "ops::Status",
        operation.c_function: f"ops_status({c_parameters(operation, in_c)})",
    }
    return "".join(
        f"static_assert(std::is_same_v<decltype({a}), {b}>);\n" for a, b in pairs.items()
    )


def dtypes_of(operation: Operation) -> str:
    return ", ".join(operation.dtypes)


def widenings_of(operation: Operation) -> str:
    return ", ".join(each.replace(">", " to ") for each in operation.instances if ">" in each)


class Reference:
    def __init__(self, libops: Path, profiler: Path) -> None:
        self.profiler = profiler
        self.operations = {each.name: each for each in catalogue.operations(libops, profiler)}
        self.python = catalogue.python_functions()
        paths = sorted(ROOT.glob("docs/reference/*.md"))
        self.pages = {path: path.read_text("utf-8") for path in paths}
        self.links = {
            name: f"{path.name}#{anchor(heading)}"
            for path, text in self.pages.items()
            for heading, names in ENTRY.findall(text)
            for name in names.split()
        }

    def missing_dtypes(self) -> list[str]:
        held = {dtype for each in self.operations.values() for dtype in each.dtypes}
        return [dtype for dtype in DTYPES if dtype not in held]

    def stale_pages(self) -> dict[Path, str]:
        """The pages that differ from what they should be, with their right text."""
        known = self.operations.keys() | self.python.keys()
        if lacking := known - self.links.keys():
            sys.exit(f"docs/reference has no entry for {code(sorted(lacking))}")
        if unknown := self.links.keys() - known:
            sys.exit(f"docs/reference has entries for {code(sorted(unknown))}, which do not exist")

        def part(found: re.Match[str]) -> str:
            marker, kind, words = found.groups()
            return f"{marker}\n{getattr(self, kind)(*words.split())}\n\n"

        filled = {path: PART.sub(part, text) for path, text in self.pages.items()}
        return {path: text for path, text in filled.items() if text != self.pages[path]}

    def entry(self, *names: str) -> str:
        """The signatures, tensors and dtypes of some operations and Python functions."""
        some = [self.operations[name] for name in names if name in self.operations]
        arguments = {op.name: [each["name"] for each in op.arguments] for op in some}
        calls = {
            "C++": [cpp_call(op, arguments[op.name], "", "execution") for op in some],
            "C": [f"{op.c_function}({c_parameters(op, arguments[op.name])})" for op in some],
            "Python": [f"ops_torch.{n}({self.python[n]})" for n in names if n in self.python],
        }
        lines = [
            textwrap.fill(f"{'' if i else language:8}{call}", 110, subsequent_indent=" " * 12)
            for language, listed in calls.items()
            for i, call in enumerate(listed or ["none"])
        ]

        tensors: dict[tuple[str, str], tuple[list[str], list[str]]] = {}
        for each in (each for op in some for each in op.parameters if each["kind"] == "tensor"):
            shape = SHAPES[each["shape"]] + (f", then {each['words']}" if "words" in each else "")
            row = tensors.setdefault((shape, CONTENTS[each["content"]]), ([], []))
            row[each["written"]].append(each["name"])
        rows = [[code(read), code(written), *rules] for rules, (read, written) in tensors.items()]
        parts = ["```text\n" + "\n".join(lines) + "\n```"]
        parts.append(table(["Inputs", "Outputs", "Shape", "Dtype"], rows))

        if any(dtype == "T" for _, dtype in tensors):
            sentences: dict[str, list[str]] = {}
            for op in some:
                wider = f" The output may also widen: {widenings_of(op)}." * bool(widenings_of(op))
                sentences.setdefault(f"T is one of {dtypes_of(op)}.{wider}", []).append(op.name)
            several = len(sentences) > 1
            parts.append("\n".join(f"For {code(n)}, " * several + s for s, n in sentences.items()))
        return "\n\n".join(parts)

    def support(self) -> str:
        """Every operation, with its dtypes and its command in the profiler."""
        rows = (
            [f"[`{op.name}`]({self.links[op.name]})"]
            + ["✓" if dtype in op.dtypes else "" for dtype in DTYPES]
            + [widenings_of(op), code([" ".join(op.command)])]
            for op in self.operations.values()
        )
        return table(["Operation", *DTYPES, "Wider outputs", "Profiler command"], rows)

    def instances(self, *pages: str) -> str:
        """The instances of the operations on some pages. Each must be described in words too."""
        described = PART.sub("", self.pages[ROOT / "docs/reference/instances.md"])
        users: dict[str, list[str]] = {}
        for op in self.operations.values():
            if self.links[op.name].partition("#")[0] not in pages:
                continue
            dtypes: dict[str, list[str]] = {}
            for dtype, names in op.instances.items():
                if lacking := [name for name in names if f"`{name}`" not in described]:
                    sys.exit(f"docs/reference/instances.md does not describe {code(lacking)}")
                dtypes.setdefault(code(names), []).append(dtype)
            for listed, some in dtypes.items():
                only = f" in {' and '.join(some)}" if len(dtypes) > 1 else ""
                users.setdefault(listed, []).append(f"`{op.name}`{only}")
        return table(["Operations", "Instances"], ([", ".join(n), i] for i, n in users.items()))

    def flags(self) -> str:
        """The profiler's flags, with the commands that take each."""
        commands = list(dict.fromkeys(op.command[0] for op in self.operations.values()))
        takers: dict[tuple[str, str], list[str]] = {}
        for command in commands:
            for flag in catalogue.flags(self.profiler, command):
                takers.setdefault(flag, []).append(command)

        def which(some: list[str]) -> str:
            others = [each for each in commands if each not in some]
            if len(some) <= len(others):
                return code(some)
            return f"All but {code(others)}" if others else "All"

        ordered = sorted(takers.items(), key=lambda each: 2 * len(each[1]) <= len(commands))
        rows = ([f"`{flag}`", meaning, which(some)] for (flag, meaning), some in ordered)
        return table(["Flag", "Meaning", "Commands"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="script/manual", description=__doc__)
    default = ROOT / "build/host"
    parser.add_argument("build", nargs="?", type=Path, default=default, help="default: build/host")
    build = parser.parse_args().build
    libops, profiler = build / "lib/libops.so", build / "bin/ops_profiler"
    if not libops.exists() or not profiler.exists():
        sys.exit(f"script/manual: {build} lacks libops or the profiler; run script/test host first")
    reference = Reference(libops, profiler)
    if missing := reference.missing_dtypes():
        sys.exit(f"script/manual: {build} was built without {', '.join(missing)}")
    for path, text in reference.stale_pages().items():
        path.write_text(text, "utf-8")
        print("Rewrote", path.relative_to(ROOT))


if __name__ == "__main__":
    main()
