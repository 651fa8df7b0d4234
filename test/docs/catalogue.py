"""What a build and the Python package say of the operations, for generate.py."""

import ast
import ctypes
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manual import ROOT

Parameter = dict[str, Any]  # an entry of `parameters` in `ops_schema`


@dataclass(frozen=True)
class Operation:
    name: str
    cpp_function: str
    c_function: str
    c_options: str  # the struct, or empty
    command: list[str]  # of the profiler, with the flag that picks this operation
    dtypes: list[str]
    parameters: list[Parameter]
    instances: dict[str, list[str]]  # by dtype; "f32>f64" is f32 with an output of f64

    @property
    def arguments(self) -> list[Parameter]:
        return [each for each in self.parameters if not each["optional"]]

    @property
    def options(self) -> list[Parameter]:
        return [each for each in self.parameters if each["optional"]]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def schemas(libops: Path) -> list[dict[str, Any]]:
    library = ctypes.CDLL(str(libops.resolve()))
    names, count, text = ctypes.POINTER(ctypes.c_char_p)(), ctypes.c_int(), ctypes.c_char_p()
    library.ops_operations(ctypes.byref(names), ctypes.byref(count))
    found = []
    for name in names[: count.value]:
        library.ops_schema(name, ctypes.byref(text))
        found.append(json.loads(text.value or b""))
    return found


def operations(libops: Path, profiler: Path) -> list[Operation]:
    """The profiler lists them in the order of libops, and prints their calls in C++ and C."""
    listed: dict[tuple[str, str], dict[str, list[str]]] = {}
    for line in output_of(profiler, "list").splitlines():
        name, variant, dtype, *names = line.split()
        listed.setdefault((name, variant), {})[dtype] = names
    found = []
    for schema, ((name, variant), instances) in zip(schemas(libops), listed.items(), strict=True):
        command = [name, *(f"--{each}" for each in variant.split(",") if each != "forward")]
        general = next(iter(instances.values()))[0]
        report = output_of(profiler, *command, "--shape", "2x2", "--instance", general)
        cpp_function, c_function = re.findall(r"status = ([\w:<>]+)\(", report)
        if c_function != schema["c_function"]:
            raise ValueError(f"{profiler} and {libops} are not of one build")
        c_options = "".join(re.findall(r"const (\w+) options", report))
        described = schema["dtypes"], schema["parameters"], instances
        found.append(
            Operation(schema["name"], cpp_function, c_function, c_options, command, *described)
        )
    return found


def flags(profiler: Path, command: str) -> list[tuple[str, str]]:
    """Each flag of a command with its value, and its help."""
    text = output_of(profiler, command, "--help")
    found = re.findall(r"^  (--\S+(?: (?:[A-Z=]{3,}|:\S+|\.\.\.)(?!\S))*)\s+(.*)", text, re.M)
    return [(re.sub(r" REQUIRED|:", "", flag), meaning) for flag, meaning in found]


def python_functions() -> dict[str, str]:
    """The parameters of each function in an `__all__` of ops_torch, read without torch."""
    found = {}
    for path in sorted(ROOT.glob("python/ops_torch/_*.py")):
        body = ast.parse(path.read_text("utf-8")).body
        public = [
            name
            for node in body
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
            for name in ast.literal_eval(node.value)
        ]
        for node in body:
            if isinstance(node, ast.FunctionDef) and node.name in public:
                for argument in (*node.args.args, *node.args.kwonlyargs):
                    argument.annotation = None
                found[node.name] = ast.unparse(node.args)
    return found
