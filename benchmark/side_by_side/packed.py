"""Packed sequences, beside the kernels of fla that take `cu_seqlens`.

With `fla-core` and a GPU, run `python -m side_by_side.packed` in this folder's parent.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import torch
from fla.ops.hgrn import fused_recurrent_hgrn
from fla.ops.utils import chunk_global_cumsum
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

import ops_torch

from . import tables
from .inputs import DTYPES
from .timing import device_time

TOKENS = 65536

# From the offsets and the inputs, to a result.
Function = Callable[..., Tensor]

# Ours, and fla's.
Calls = list[Callable[[], Tensor]]


def _spreads() -> Iterator[tuple[str, Tensor]]:
    """The lengths of the documents."""
    yield "one", torch.tensor([TOKENS])
    yield "16 even", torch.full((16,), TOKENS // 16)
    weights = 1 / torch.arange(1, 257)
    yield "256 Zipf", torch.multinomial(weights, TOKENS, True).bincount(minlength=256)
    yield "1024 even", torch.full((1024,), TOKENS // 1024)


def _step(function: Function, offsets: Tensor, dy: Tensor, *inputs: Tensor) -> Tensor:
    """Returns the gradient of the last input."""
    tracked = [each.detach().requires_grad_() for each in inputs]
    return torch.autograd.grad(function(offsets, *tracked), tracked, dy)[-1]


def _our_recurrence(offsets: Tensor, gates: Tensor, x: Tensor) -> Tensor:
    h: Tensor = ops_torch.linear_recurrence(gates, x, 1, offsets=offsets)
    return h


def _their_recurrence(offsets: Tensor, log_gates: Tensor, x: Tensor) -> Tensor:
    h: Tensor = fused_recurrent_hgrn(x, log_gates, cu_seqlens=offsets)[0]
    return h


def _recurrences(offsets: Tensor, dtype: torch.dtype, with_backward: bool) -> Calls:
    """Each side gets its gates in the form that it takes."""
    x, dy, logits = torch.randn(3, 1, TOKENS, 1024, device="cuda").to(dtype)
    sides = {_our_recurrence: logits.sigmoid(), _their_recurrence: logsigmoid(logits)}
    if with_backward:
        return [partial(_step, side, offsets, dy, gates, x) for side, gates in sides.items()]
    return [partial(side, offsets, gates, x) for side, gates in sides.items()]


def _sums(offsets: Tensor, dtype: torch.dtype, token: tuple[int, ...]) -> Calls:
    x = torch.randn(1, TOKENS, *token, device="cuda").to(dtype)
    return [
        partial(ops_torch.cumsum, x, 1, offsets=offsets),
        partial(chunk_global_cumsum, x, cu_seqlens=offsets, output_dtype=dtype),
    ]


FUNCTIONS: dict[str, Callable[[Tensor, torch.dtype], Calls]] = {
    "recurrence_1024": partial(_recurrences, with_backward=False),
    "recurrence_1024_step": partial(_recurrences, with_backward=True),
    "cumsum_8x128": partial(_sums, token=(8, 128)),
    "cumsum_32": partial(_sums, token=(32,)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--function", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    parser.add_argument("--dtype", nargs="+", choices=tables.DTYPES, default=["f32", "bf16"])
    chosen = parser.parse_args()
    torch.manual_seed(0)
    torch.cuda.set_stream(torch.cuda.Stream())
    print(f"{torch.cuda.get_device_name()}, {TOKENS} tokens. Times are in microseconds.\n")
    print("| Function | Documents | Dtype | ops | fla | Speed-up |\n" + "|---" * 6 + "|")
    for name, dtype, (spread, lengths) in product(chosen.function, chosen.dtype, _spreads()):
        calls = FUNCTIONS[name](pad(lengths.cumsum(0), (1, 0)).int().cuda(), DTYPES[dtype])
        (ours, found), (theirs, wanted) = (device_time([call]) for call in calls)
        error = (found - wanted).abs().max() / wanted.abs().max()
        if not error < (1e-4 if dtype == "f32" else 3e-2):
            raise RuntimeError(f"{name}, {spread}, {dtype}: the results differ by {error}")
        times = f"{1e6 * ours:.1f} | {1e6 * theirs:.1f} | {theirs / ours:.2f}"
        print(f"| {name} | {spread} | {dtype} | {times} |", flush=True)


if __name__ == "__main__":
    main()
