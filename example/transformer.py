"""Trains one small transformer twice from the same start: as it is, and under `accelerate()`. The
model is plain PyTorch, whose norms and loss then run on ops.

The task is to name the next token of a sequence that counts up in a large vocabulary.
"""

import argparse
import copy
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

import ops_torch

ON_GPU = ops_torch.backend != "host"
DEVICE = "cuda" if ON_GPU else "cpu"
BATCH, LENGTH, WIDTH, VOCABULARY = (32, 512, 512, 50_304) if ON_GPU else (2, 16, 32, 1_000)
LAYERS, HEADS, USED_TOKENS = 4 if ON_GPU else 1, 4, 256 if ON_GPU else 16


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.attend(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        fed: Tensor = self.feed(x)
        return x + fed


def make_model() -> nn.Module:
    blocks = (Block() for _ in range(LAYERS))
    head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)
    return nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks, *head).to(DEVICE)


def draw_batch() -> Tensor:
    """A fifth of the tokens are noise, so that the loss has a floor."""
    shape = BATCH, LENGTH + 1
    counts = torch.randint(USED_TOKENS, (BATCH, 1)) + torch.arange(LENGTH + 1)
    noisy = torch.where(torch.rand(shape) < 0.2, torch.randint(USED_TOKENS, shape), counts)
    return (noisy % USED_TOKENS).to(DEVICE)


class Run(NamedTuple):
    losses: Tensor
    seconds: float  # the median of the steps, by the wall clock
    peak_bytes: int


def train(start: nn.Module, batches: list[Tensor], context: AbstractContextManager[Any]) -> Run:
    model = copy.deepcopy(start)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.15 / WIDTH, fused=True)
    if ON_GPU:
        torch.cuda.reset_peak_memory_stats()
    losses, seconds = [], []
    for tokens in batches:
        began = time.perf_counter()
        with context, torch.autocast(DEVICE, torch.bfloat16, enabled=ON_GPU):
            loss = cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())  # which waits for the GPU
        seconds.append(time.perf_counter() - began)
    peak = torch.cuda.max_memory_allocated() if ON_GPU else 0
    return Run(torch.tensor(losses), float(torch.tensor(seconds).median()), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50, choices=range(10, 10_001), metavar="N")
    steps = parser.parse_args().steps

    torch.manual_seed(0)
    start, batches = make_model(), [draw_batch() for _ in range(steps)]
    plain = train(start, batches, nullcontext())
    ours = train(start, batches, ops_torch.accelerate())

    print(
        f"{BATCH} sequences of {LENGTH} tokens of {VOCABULARY}, on the {ops_torch.backend} backend"
    )
    print("step      PyTorch  accelerated")
    for step in (*range(0, steps - 1, steps // 10), steps - 1):
        print(f"{step:4} {plain.losses[step]:12.5f} {ours.losses[step]:12.5f}")
    print(f"ms   {1e3 * plain.seconds:12.2f} {1e3 * ours.seconds:12.2f}")
    if ON_GPU:
        print(f"GB   {plain.peak_bytes / 1e9:12.2f} {ours.peak_bytes / 1e9:12.2f}")
    else:
        print("The host backend is for testing: its times say nothing about a GPU.")
    # Under autocast PyTorch rounds the log-probabilities to bf16, and ops does not.
    if not torch.allclose(ours.losses, plain.losses, rtol=2**-8 if ON_GPU else 1e-4):
        sys.exit("The two curves differ by more than rounding.")
    if ours.losses[-1] > 0.75 * ours.losses[0]:
        sys.exit("The loss did not fall by a quarter.")


if __name__ == "__main__":
    main()
