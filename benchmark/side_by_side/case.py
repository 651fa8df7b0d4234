"""A case of `ops_benchmark --list`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """The fields mean what the profiler's flags do. Empty strides are dense."""

    function: str
    dtype: str
    shape: Sequence[int]
    dims: Sequence[int] = ()
    input_strides: Sequence[int] = ()
    output_strides: Sequence[int] = ()
    misalign: int = 0
    exclusive: bool = False
    reverse: bool = False
    carries: bool = False
    segments: int = 0
    ids: str = "uniform"
    planned: bool = False
    saved: bool = False
    offsets: bool = False
    nondeterministic: bool = False
    reduction: str = "mean"
    weighted: bool = False
    offset: int = 0

    @property
    def forward(self) -> str:
        return self.function.removesuffix("_backward")

    @property
    def is_gradient(self) -> bool:
        return self.forward != self.function

    @property
    def differentiated(self) -> int:
        """How many of the leading inputs have a gradient."""
        return 2 if self.forward == "linear_recurrence" else 1

    @property
    def dim(self) -> int | Sequence[int] | None:
        """As PyTorch takes it."""
        return self.dims[0] if len(self.dims) == 1 else tuple(self.dims) or None

    @property
    def steps(self) -> int:
        """The length of a line."""
        return math.prod([self.shape[dim] for dim in self.dims] or self.shape)

    @property
    def is_scan(self) -> bool:
        return "cum" in self.function or self.forward == "linear_recurrence"
