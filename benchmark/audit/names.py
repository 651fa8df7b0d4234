"""Names each kernel, and finds the instances that can launch it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .objects import Code

DTYPES = {
    "float": "f32",
    "half": "f16",
    "bfloat16": "bf16",
    "double": "f64",
    "signed char": "i8",
    "int": "i32",
    "long": "i64",
}

ENTRY = "void ops::detail::entry<"


class User(NamedTuple):
    """An instance that can launch a kernel."""

    function: str
    dtype: str
    instance: str


def shortened(name: str) -> str:
    """A C++ name without the project's namespaces, and with the dtypes' own names."""
    name = re.sub(r"\b(ops|detail|reduce|map|ROCPRIM_\w+)::", "", name)
    name = name.replace(", Maps<PassThrough, PassThrough>", "")
    return re.sub(rf"(?<!unsigned )\b({'|'.join(DTYPES)})\b", lambda m: DTYPES[m[1]], name)


def kernel_name(name: str) -> str:
    if name.startswith(ENTRY):
        return shortened(name.removeprefix(ENTRY).rpartition(">(")[0])
    # The arguments of rocPRIM's kernels would fill a screen.
    return re.split(r"[<(]", shortened(name).removeprefix("void "))[0]


def reachable(code: Code, roots: Iterable[str]) -> set[str]:
    seen, waiting = set(roots), list(roots)
    while waiting:
        found = code.references.get(waiting.pop(), set()) - seen
        seen |= found
        waiting += found
    return seen


def users_of(code: Code) -> dict[str, list[User]]:
    """The instances that lead to each symbol, through the calls in the host's code."""
    users = defaultdict(list)
    for symbol, name in code.names.items():
        # src/instances.cpp.in defines these.
        if named := re.match(r"auto named::(\w+)<(\w+), (\w+), ", shortened(name)):
            function, dtype, value = named.groups()
            # As in the profiler, f32>f64 is a reduction with a wider output.
            dtype += f">{value}" if value != dtype and value.endswith("64") else ""
            lists = (code.references[each] & code.lists.keys() for each in code.references[symbol])
            for table in set().union(*lists):
                for instance, roots in code.lists[table].items():
                    for reached in reachable(code, roots):
                        users[reached].append(User(function, dtype, instance))
    return users


def grouped(users: Iterable[User]) -> list[tuple[str, str, str]]:
    """Functions, dtypes and instances, in rows whose every combination is one of `users`."""
    rows = [(user.function, user.dtype, user.instance) for user in users]
    for _ in range(3):
        merged = defaultdict(list)
        for first, second, last in rows:
            merged[first, second].append(last)
        rows = [(", ".join(dict.fromkeys(lasts)), *others) for others, lasts in merged.items()]
    return rows
