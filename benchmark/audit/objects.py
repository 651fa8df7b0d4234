"""Reads the kernels of a build, and the calls that lead to them, from its object files."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# The suffixes of loads and stores on gfx9. Later targets give the number of bits.
WIDTHS = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}

# By an instruction of its own, through a flat address, or in a function that is called.
SCRATCH_ACCESS = re.compile(r"scratch_|buffer_(load|store|atomic)|private_base|s_swappc|s_call")


class Unreadable(Exception):
    """The build is not one that can be audited."""


@dataclass
class Kernel:
    """What a kernel uses on one target. `loads` and `stores` count instructions by their bytes."""

    vgprs: int
    sgprs: int
    scratch: int
    dynamic_stack: bool
    lds: int
    loads: Counter[int] = field(default_factory=Counter)
    stores: Counter[int] = field(default_factory=Counter)
    flat: int = 0
    reaches_scratch: bool = False

    @property
    def uses_scratch(self) -> bool:
        """Clang can leave a frame that nothing touches, when it moves a spill to a register."""
        return (self.scratch > 0 and self.reaches_scratch) or self.dynamic_stack


@dataclass
class Code:
    """What some object files hold. Everything is keyed by mangled symbol."""

    compiler: str = ""  # the first line of its version
    names: dict[str, str] = field(default_factory=dict)
    references: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # For each instance list, the functions of each instance.
    lists: dict[str, dict[str, list[str]]] = field(default_factory=lambda: defaultdict(dict))
    targets: dict[str, dict[str, Kernel]] = field(default_factory=lambda: defaultdict(dict))

    def absorb(self, other: "Code") -> None:
        self.names |= other.names
        self.references |= other.references
        self.lists |= other.lists
        for target, kernels in other.targets.items():
            known = self.targets[target]
            for symbol, kernel in kernels.items():
                # Several files can hold a kernel, and the linker may keep any of them.
                if symbol not in known or kernel.uses_scratch:
                    known[symbol] = kernel


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Llvm:
    """The tools that came with the build's compiler, and so know its targets."""

    def __init__(self, compiler: str) -> None:
        self.readelf, self.objcopy, self.objdump, self.bundler = (
            output_of(compiler, f"-print-prog-name={tool}").strip()
            for tool in ("llvm-readelf", "llvm-objcopy", "llvm-objdump", "clang-offload-bundler")
        )


class Section(NamedTuple):
    name: str
    offset: int
    relocates: int


class Symbol(NamedTuple):
    mangled: str
    name: str
    section: int | None
    start: int
    size: int


def sections_of(llvm: Llvm, path: Path) -> dict[int, Section]:
    row = r"^ *\[ *(\d+)\] (\S+) +\S+ +\w+ (\w+) .* (\d+) +\d+$"
    rows = re.findall(row, output_of(llvm.readelf, "--wide", "--sections", path), re.M)
    return {int(index): Section(name, int(at, 16), int(info)) for index, name, at, info in rows}


def symbols_of(llvm: Llvm, path: Path) -> list[Symbol]:
    row = r"^ *\d+: (\w+) +(\d+) \w+ +\w+ +\w+ +(\w+) ?(.*)$"
    mangled, plain = (
        re.findall(row, output_of(llvm.readelf, "--wide", "--symbols", *flags, path), re.M)
        for flags in ([], ["--demangle"])
    )
    return [
        Symbol(symbol, name, int(index) if index.isdigit() else None, int(start, 16), int(size))
        for (start, size, index, symbol), (*_, name) in zip(mangled, plain, strict=True)
    ]


def relocations_of(
    llvm: Llvm, path: Path, sections: dict[int, Section]
) -> Iterator[tuple[Symbol, Symbol, int]]:
    """Yields each function or table, a symbol that it refers to, and the offset from that."""
    symbols = symbols_of(llvm, path)
    defined = defaultdict(list)
    for symbol in symbols:
        defined[symbol.section].append(symbol)
    relocated = {section.offset: section.relocates for section in sections.values()}
    listing = output_of(llvm.readelf, "--wide", "--relocs", path)
    for block in listing.split("Relocation section ")[1:]:
        owners = defined[relocated[int(re.findall(r"at offset (\w+)", block)[0], 16)]]
        for at, index, addend in re.findall(r"^(\w{16}) +(\w{8}).* ([+-] \w+)$", block, re.M):
            for owner in owners:
                if 0 <= int(at, 16) - owner.start < owner.size:
                    yield owner, symbols[int(index, 16)], int(addend.replace(" ", ""), 16)


def read_host_code(llvm: Llvm, path: Path, sections: dict[int, Section]) -> Code:
    code = Code()
    contents = path.read_bytes()
    for owner, symbol, addend in relocations_of(llvm, path, sections):
        code.names[owner.mangled] = owner.name
        # A section's symbol stands for unrelated things in different files.
        if not symbol.mangled.startswith("."):
            code.references[owner.mangled].add(symbol.mangled)
        if not owner.name.endswith("::all"):
            continue
        # An entry of an instance list points to its name, and then to its functions.
        instances = code.lists[owner.mangled]
        if symbol.section and sections[symbol.section].name.startswith(".rodata.str"):
            start = sections[symbol.section].offset + symbol.start + addend
            instances[contents[start : contents.index(0, start)].decode()] = []
        elif instances:
            instances[next(reversed(instances))].append(symbol.mangled)
    return code


def width_of(suffix: str) -> int:
    if bits := re.search(r"(?:^|_)[bui](\d+)$", suffix):
        return int(bits[1]) // 8
    return WIDTHS[re.findall(r"byte|short|dword(?:x\d)?", suffix)[0]]


def read_kernels(llvm: Llvm, path: Path) -> dict[str, Kernel]:
    kernels = {}
    for entry in re.split(r"^  - (?=\.)", output_of(llvm.readelf, "--notes", path), flags=re.M)[1:]:
        keys = dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", entry, re.M))
        kernels[keys["name"]] = Kernel(
            vgprs=int(keys["vgpr_count"]),
            sgprs=int(keys["sgpr_count"]),
            scratch=int(keys["private_segment_fixed_size"]),
            dynamic_stack=keys.get("uses_dynamic_stack") == "true",
            lds=int(keys["group_segment_fixed_size"]),
        )
    listing = output_of(llvm.objdump, "--disassemble", path)
    _, *parts = re.split(r"\n[0-9a-f]{16} <(\S+)>:", listing)
    for symbol, body in zip(parts[::2], parts[1::2], strict=True):
        if kernel := kernels.get(symbol):
            kernel.reaches_scratch = SCRATCH_ACCESS.search(body) is not None
            for space, kind, suffix in re.findall(r"\t(global|flat)_(load|store)_(\w+)", body):
                (kernel.loads if kind == "load" else kernel.stores)[width_of(suffix)] += 1
                kernel.flat += space == "flat"
    return kernels


def read_object(llvm: Llvm, path: Path) -> Code:
    sections = sections_of(llvm, path)
    code = read_host_code(llvm, path, sections)
    if all(section.name != ".hip_fatbin" for section in sections.values()):
        return code
    with tempfile.TemporaryDirectory() as work:
        bundle, device = Path(work, "bundle"), Path(work, "device")
        output_of(llvm.objcopy, f"--dump-section=.hip_fatbin={bundle}", path, Path(work, "copy"))
        bundler = [llvm.bundler, "--type=o", f"--input={bundle}"]
        for entry, target in re.findall(r"^(hip.*-(gfx\S+))$", output_of(*bundler, "--list"), re.M):
            output_of(*bundler, "--unbundle", f"--targets={entry}", f"--output={device}")
            kernels = code.targets[target] = read_kernels(llvm, device)
            if unnamed := kernels.keys() - code.names.keys():
                symbols = symbols_of(llvm, device)
                code.names |= {s.mangled: s.name for s in symbols if s.mangled in unnamed}
    return code


def read_build(build: Path) -> Code:
    """Reads the instances that the build compiles now; its folder may hold older objects too."""
    objects = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words[words.index("-o") + 1]
        if "ops_instance_objects.dir" in output and "-DOPS_BACKEND_HIP" in words:
            compiler = words[0]
            objects.append(Path(entry["directory"], output))
    if not objects:
        raise Unreadable(f"{build} is not a HIP build of the instances")
    if missing := [path for path in objects if not path.exists()]:
        raise Unreadable(f"{missing[0]} is not built yet: build the target ops_c")
    llvm = Llvm(compiler)
    code = Code(output_of(compiler, "--version").splitlines()[0])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for part in pool.map(lambda path: read_object(llvm, path), objects):
            code.absorb(part)
    return code
