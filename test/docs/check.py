"""Checks one kind of block in the manual. CMakeLists.txt makes a test of each kind.

The names that the blocks of PAGE.md take for granted come from preambles/PAGE.cpp, .c, .py or .sh.
A page whose blocks stand alone needs none. A C or C++ preamble is a list of statements, which come
before each block; one in Python or shell runs once, and the page's blocks follow in order.

A C++ block may give its tensors in comments: `// in: x = [1, 2]; ids = [0, 0]` on its first line,
and `// out: y = [3]` on its last. They are then declared, and the outputs are compared.
"""

import argparse
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from generate import Reference, assertions
from manual import HERE, ROOT, Block, anchors, blocks_of, examples, pages, preamble, prose

CODE = {"cpp", "c", "python", "cmake", "sh", "json"}
PICTURES = {"text", "mermaid"}  # diagrams, and what programs print

INCLUDE = re.compile(r"^#include.*", re.M)
DEFINITION = re.compile(r"^(?:struct|template|__global__|int main)\b(?s:.*?)^};?$", re.M)
CALL = re.compile(r"(^ *|= )(?=ops::(?!throw_on_error)[a-z]\w*(?:<[\w:, ]+>)?\()", re.M)
TENSORS = re.compile(r"^// (in|out): (.*)", re.M)
INTEGERS = {"ids", "sources", "indices"}  # the tensors in such comments that are not of floats
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wno-unused-result"]


def require(holds: object, message: str) -> None:
    if not holds:
        sys.exit(message)


def run(*command: object, about: object, **options: Any) -> None:
    done = subprocess.run([str(word) for word in command], check=False, **options)
    require(done.returncode == 0, f"{about}: {command[0]} exited with {done.returncode}")


def some(blocks: list[Block]) -> list[Block]:
    require(blocks, "there is no such block, so the manual was misread")
    print("Checking", *blocks, flush=True)
    return blocks


def by_page(language: str) -> Iterator[tuple[Path, Iterator[Block]]]:
    return itertools.groupby(some(examples(language)), lambda block: block.page)


def faults_of_links(page: Path) -> Iterator[str]:
    text = prose(page)
    if re.search(r"^ *(```|~~~)", text, re.M):
        yield "a fence is not closed"
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", text)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"the link {link} leads nowhere"


def faults_of_block(block: Block) -> Iterator[str]:
    if block.language not in CODE | PICTURES:
        yield f"nothing checks '{block.language}'; the languages are {sorted(CODE | PICTURES)}"
    for source, line in block.excerpt_lines():
        if not source.exists() or line not in source.read_text("utf-8"):
            yield f"{source.relative_to(ROOT)} does not hold: {line}"
    if block.language == "json":
        try:
            json.loads(block.code)
        except ValueError as error:
            yield str(error)


def check_text(_build: argparse.Namespace) -> None:
    """Links resolve, the README reaches every page, and excerpts are in the files they name."""
    readme, *others = pages()
    faults = [
        f"README.md: no link to {page.relative_to(ROOT)}"
        for page in others
        if f"]({page.relative_to(ROOT)}" not in prose(readme)
    ]
    for page in pages():
        faults += [f"{page.relative_to(ROOT)}: {fault}" for fault in faults_of_links(page)]
        for block in blocks_of(page):
            faults += [f"{block}: {fault}" for fault in faults_of_block(block)]
    require(not faults, "\n".join(faults))


def located(block: Block, code: str, skipped: int = 0) -> str:
    """So that the compiler's messages point into the page."""
    return f'#line {block.line + skipped} "{block.page}"\n{code}\n'


def statements(block: Block, code: str) -> str:
    """A function body in which the block may hide names of its preamble."""
    path = preamble(block.page, block.language)
    before = f'#include "{path}"\n' if path else ""
    return f"{{\n{before}{{\n{located(block, INCLUDE.sub('', code))}}}\n}}\n"


def includes(blocks: list[Block]) -> str:
    return "".join(f"{line}\n" for block in blocks for line in INCLUDE.findall(block.code))


def literal(value: Any) -> tuple[list[int], list[float]]:
    """The shape and the elements of nested lists."""
    if not isinstance(value, list):
        return [], [value]
    shapes, parts = zip(*map(literal, value), strict=True)
    return [len(value), *shapes[0]], [element for part in parts for element in part]


def with_tensors(code: str) -> str:
    """Turns the comments that give tensors into declarations and comparisons, line for line."""
    lines = {"in": "", "out": ""}
    for role, listed in TENSORS.findall(code):
        for name, text in (each.split(" = ") for each in listed.split("; ")):
            shape, elements = literal(
                json.loads(text.replace("inf", "Infinity").replace("nan", "NaN"))
            )
            values = ", ".join(map(str, elements)).replace("inf", "INFINITY").replace("nan", "NAN")
            lengths = ", ".join(map(str, shape))
            element = "std::int64_t" if name in INTEGERS else "float"
            given = f", {{{values}}}" if role == "in" else ""
            lines["in"] += f"const auto {name} = manual::example<{element}>({{{lengths}}}{given}); "
            if role == "out":
                lines["out"] += f"manual::expect({name}, {{{values}}}); "
    return TENSORS.sub(lambda match: lines[match[1]], code)


def cpp_program(blocks: list[Block]) -> str:
    """Definitions go in a namespace for the page, and the other lines in a function each."""
    parts = [f'#include "{HERE}/support.hpp"\n', includes(blocks)]
    calls = []
    for number, block in enumerate(blocks):
        space = "page_" + re.sub(r"\W", "_", block.page.stem)
        code = CALL.sub(r"\1manual::Succeeds{} << ", with_tensors(block.code))
        parts.append(f"namespace {space} {{\n")
        for match in DEFINITION.finditer(code):
            definition = match[0]
            if definition.startswith("int main"):
                definition = definition.replace("main", f"main_{number}", 1)[:-1] + "return 0; }"
                calls.append(f"if ({space}::main_{number}() != 0) return 1;\n")
            parts.append(located(block, definition, code.count("\n", 0, match.start())))
        rest = DEFINITION.sub(lambda match: "\n" * match[0].count("\n"), code)
        parts.append(f"void block_{number}() {statements(block, rest)}}}\n")
        calls.append(f"{space}::block_{number}();\n")
    return "".join([*parts, "int main() {\n", *calls, "}\n"])


def is_runnable(block: Block) -> bool:
    """Not if it defines a type or a kernel, whose code is slow to build."""
    return not re.search(r"^(struct|template|__global__)", block.code, re.M)


def compile_cpp(build: argparse.Namespace, program: str, *flags: object) -> None:
    source = build.work / "blocks.cpp"
    source.write_text(program, "utf-8")
    settings = [f"-I{each}" for each in build.include if each] + [f"-D{x}" for x in build.define]
    options = ["-std=c++20", "-DOPS_PRECOMPILED", *WARNINGS, *settings]
    run(build.cxx, *options, source, *flags, about=source)


def check_cpp_compiled(build: argparse.Namespace) -> None:
    """The blocks that are not run still instantiate every template that they use."""
    blocks = [each for each in examples("cpp") if not is_runnable(each)]
    compile_cpp(build, cpp_program(some(blocks)), "-DOPS_KERNEL_SOURCE", "-fsyntax-only")


def check_cpp_run(build: argparse.Namespace) -> None:
    """Every call of an operation succeeds, and gives the outputs that its block states."""
    program = build.work / "blocks"
    paths = [f"-Wl,-rpath,{library.parent}" for library in build.link]
    blocks = [each for each in examples("cpp") if is_runnable(each)]
    compile_cpp(build, cpp_program(some(blocks)), *build.link, *paths, "-o", program)
    run(program, about="C++", cwd=build.work)


def check_c(build: argparse.Namespace) -> None:
    """Each block is strict C11, and runs without leaving an error."""
    for number, block in enumerate(some(examples("c"))):
        source, program = build.work / f"{number}.c", build.work / str(number)
        source.write_text(
            f"#include <ops/ops.h>\n#include <stdio.h>\n{includes([block])}"
            f"int main(void) {{\n{statements(block, block.code)}"
            "fputs(ops_last_error(), stderr);\nreturn *ops_last_error() != 0;\n}\n",
            "utf-8",
        )
        options = ["-std=c11", "-pedantic-errors", *WARNINGS, f"-I{ROOT}/include"]
        libops = [build.libops, f"-Wl,-rpath,{build.libops.parent}"]
        run(build.cc, *options, source, *libops, "-o", program, about=block)
        run(program, about=block, cwd=build.work)


def check_python(build: argparse.Namespace) -> None:
    """A page's blocks run in one namespace, which starts with `torch` and `ops_torch`."""
    os.chdir(build.work)
    for page, blocks in by_page("python"):
        names: dict[str, object] = {}
        exec("import torch, ops_torch", names)
        if path := preamble(page, "py"):
            exec(compile(path.read_text("utf-8"), path, "exec"), names)
        for block in blocks:
            exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), names)


def check_cmake(build: argparse.Namespace) -> None:
    """Each block builds as a project, against the installed package or with this checkout fetched.
    Its program is an `app.cpp` or an `app.c` that needs the target's include path."""
    for number, block in enumerate(some(examples("cmake"))):
        project = build.work / str(number)
        project.mkdir()
        (project / "CMakeLists.txt").write_text(block.code, "utf-8")
        (project / "app.cpp").write_text("#include <ops/backend/platform.hpp>\nint main() {}\n")
        (project / "app.c").write_text("#include <ops/ops.h>\nint main() { ops_version(); }\n")
        settings = {
            "CMAKE_C_COMPILER": build.cc,
            "CMAKE_CXX_COMPILER": build.cxx,
            "CMAKE_PREFIX_PATH": build.prefix,
            "FETCHCONTENT_SOURCE_DIR_OPS": ROOT,
            "FETCHCONTENT_FULLY_DISCONNECTED": "ON",
        }
        options = ["--no-warn-unused-cli", *(f"-D{key}={value}" for key, value in settings.items())]
        run(build.cmake, "-G", build.generator, "-Bbuild", *options, about=block, cwd=project)
        run(build.cmake, "--build", "build", "--target", "app", about=block, cwd=project)
        run(project / "build/app", about=block)


def shrunk(flag: str, value: str, dtypes: list[str]) -> str:
    """The value of a profiler's flag, for a problem that this build runs quickly on the CPU."""
    if flag in ("--shape", "--segments", "--sources"):
        return re.sub(r"\d+", lambda length: str(min(int(length[0]), 16)), value)
    trimmed = {"f16", "bf16", "f64", "i8", "i32", "i64"} - set(dtypes)
    return "f32" if flag in ("--dtype", "--output-dtype") and value in trimmed else value


def check_sh(build: argparse.Namespace) -> None:
    """Blocks parse, the scripts and presets that they name exist, and profiler commands succeed."""
    presets = json.loads((ROOT / "CMakePresets.json").read_text("utf-8"))["configurePresets"]
    for page, blocks in by_page("sh"):
        if path := preamble(page, "sh"):
            run("bash", "-e", path, about=path, cwd=build.work)
        for block in blocks:
            run("bash", "-n", "-c", block.code, about=block)
            for script in re.findall(r"(?<![\w/])(?:script|\.ci)/[\w/.-]*\w", block.code):
                require((ROOT / script).exists(), f"{block}: there is no {script}")
            for name in re.findall(r"--preset (\w+)", block.code):
                require(name in [each["name"] for each in presets], f"{block}: no preset {name}")
            joined = block.code.replace("\\\n", " ")
            for line in re.findall(r"^(?:\w+=\S* )*\S*ops_profiler( [^|>;&\n]*)", joined, re.M):
                # A synopsis runs without its [optional parts].
                command = re.sub(r"\[.*?\]", "", line).replace(" OP ", " sum ")
                words = shlex.split(command, comments=True)
                pairs = itertools.pairwise(["", *words])
                arguments = [shrunk(flag, value, build.dtypes) for flag, value in pairs]
                run(build.profiler, *arguments, about=block, cwd=build.work)


def check_generated(build: argparse.Namespace) -> None:
    """The generated parts are current, and the headers have the signatures that they show."""
    reference = Reference(build.libops, Path(build.profiler))
    if missing := reference.missing_dtypes():
        print(f"[  SKIPPED ] docs.generated needs every dtype, and lacks {', '.join(missing)}")
        return
    stale = [str(path.relative_to(ROOT)) for path in reference.stale_pages()]
    require(not stale, f"{', '.join(stale)}: out of date; run script/manual")
    checks = "".join(map(assertions, reference.operations.values()))
    compile_cpp(build, f"#include <ops/ops.h>\n#include <ops/ops.hpp>\n{checks}", "-fsyntax-only")


CHECKS = {
    "text": check_text,
    "generated": check_generated,
    "cpp_compiled": check_cpp_compiled,
    "cpp_run": check_cpp_run,
    "c": check_c,
    "python": check_python,
    "cmake": check_cmake,
    "sh": check_sh,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=CHECKS)
    for name in ("work", "libops"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("cc", "cxx", "cmake", "generator", "profiler", "prefix"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("include", "define", "dtypes"):
        parser.add_argument(f"--{name}", nargs="+", required=True)
    parser.add_argument("--link", nargs="+", type=Path, required=True)
    build = parser.parse_args()
    shutil.rmtree(build.work, ignore_errors=True)
    build.work.mkdir(parents=True)
    CHECKS[build.kind](build)


if __name__ == "__main__":
    main()
