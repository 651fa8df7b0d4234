"""Writes the headers under include/ops/policy."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .model import Data, Floats, Term

GENERATED = "// Written by script/fit_policy. Do not edit."


def _row(kernel: str, weights: dict[Term, float]) -> Iterator[str]:
    """Without its zeros. Lines break only between designators."""
    groups = defaultdict(list)
    for (group, name), weight in weights.items():
        if weight > 0:
            groups[name and group].append(f".{name or group}~=~{weight:g}")
    members = [", ".join([f'{{.kernel~=~"{kernel}"', *groups.pop("", [])])]
    members += [f" .{group}{{{', '.join(each)}}}" for group, each in groups.items()]
    for member, end in zip(members, [","] * (len(members) - 1) + ["},"], strict=True):
        indent = " " * (5 + member.index("{"))
        lines = textwrap.wrap(
            f"    {member}{end}", 100, subsequent_indent=indent, break_on_hyphens=False
        )
        yield from (line.replace("~", " ") for line in lines)


def table(name: str, source: str, data: Data, weights: Floats) -> Iterator[str]:
    """`source` says what it is fitted to."""
    plain = re.sub(r"[^\w ,.()-]", " ", source, flags=re.ASCII)
    about = f"Fitted to {plain}. model.hpp has the formula and the units."
    yield GENERATED
    yield from textwrap.wrap(about, 100, initial_indent="// ", subsequent_indent="// ")
    yield '#pragma once\n\n#include "ops/policy/model.hpp"\n\nnamespace ops::detail::policy {\n'
    yield f"// clang-format off\ninline constexpr Weights {name}[] = {{"
    for kernel, row in zip(data.kernels, weights, strict=True):
        yield from _row(kernel, dict(zip(data.terms, row, strict=True)))
    yield "};\n// clang-format on\n\n}  // namespace ops::detail::policy"


def index(architectures: Sequence[str]) -> Iterator[str]:
    yield f"{GENERATED}\n#pragma once\n"
    yield from (f'#include "ops/policy/{name}.hpp"' for name in sorted(["generic", *architectures]))
    yield "\nnamespace ops::detail::policy {\n\n/// The generic one is first."
    yield "inline constexpr Policy all[] = {"
    yield from (f'    {{"{name}", {name}}},' for name in ["generic", *sorted(architectures)])
    yield "};\n\n}  // namespace ops::detail::policy"
