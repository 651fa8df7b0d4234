"""Trains one small minGRU from the same start with `ops_torch.linear_recurrence`, and in plain
PyTorch, which gets the recurrence from `cumsum` and `logcumsumexp`, in f32 and in f64.

The task is to name, at every step, the last marked token of a random document. Documents have any
length. We pack them into one row with their offsets, and PyTorch pads each to the longest.
"""

import argparse
import copy
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid, pad

import ops_torch

DEVICE = "cpu" if ops_torch.backend == "host" else "cuda"
TOKENS = 8


class Batch(NamedTuple):
    """Packed documents."""

    tokens: Tensor
    answers: Tensor
    offsets: Tensor  # where each document starts, and where the last ends
    places: Tensor  # of the tokens in the padded batch, flattened
    padded_shape: torch.Size


# From the gates' logits and the candidates' logits to the states.
Mixer = Callable[[Tensor, Tensor, Batch], Tensor]


def directly(gate: Tensor, candidate: Tensor, batch: Batch) -> Tensor:
    """h_t = (1 - z_t) · h_{t-1} + z_t · c_t, for z and c the sigmoids of the logits."""
    z = gate.sigmoid()
    h: Tensor = ops_torch.linear_recurrence(
        1 - z, z * candidate.sigmoid(), 0, offsets=batch.offsets
    )
    return h


def through_logarithms(gate: Tensor, candidate: Tensor, batch: Batch) -> Tensor:
    """The same, as exp(A_t + ln Σ exp(ln b_i - A_i)) for A the running sum of ln a."""

    def padded(x: Tensor) -> Tensor:
        rows = x.new_zeros(batch.padded_shape.numel(), x.shape[1]).index_copy(0, batch.places, x)
        return rows.view(*batch.padded_shape, -1)

    decay = padded(logsigmoid(-gate)).cumsum(1)
    terms = padded(logsigmoid(gate) + logsigmoid(candidate)) - decay
    return (decay + terms.logcumsumexp(1)).flatten(0, 1).index_select(0, batch.places).exp()


def in_f64(gate: Tensor, candidate: Tensor, batch: Batch) -> Tensor:
    """The yardstick: over thousands of steps the logarithms lose half of f32's digits."""
    return through_logarithms(gate.double(), candidate.double(), batch).float()


class MinGru(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(2 * TOKENS, width)
        self.project = nn.Linear(width, 2 * width)
        self.read = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, TOKENS))

    def forward(self, batch: Batch, mix: Mixer) -> Tensor:
        gate, candidate = self.project(self.embed(batch.tokens)).chunk(2, -1)
        logits: Tensor = self.read(mix(gate, candidate, batch))
        return logits


def draw_batch(batch: int, length: int) -> Batch:
    tokens = torch.randint(TOKENS, (batch, length), device=DEVICE)
    marked = torch.rand(batch, length, device=DEVICE) < 1 / 8
    marked[:, 0] = True
    latest = (marked * torch.arange(length, device=DEVICE)).cummax(1).values
    lengths = torch.randint(1, length + 1, (batch,), device=DEVICE)
    kept = torch.arange(length, device=DEVICE) < lengths.unsqueeze(1)
    places = kept[:, : int(lengths.max())]
    return Batch(
        (tokens + TOKENS * marked)[kept],
        tokens.gather(1, latest)[kept],
        pad(lengths.cumsum(0), (1, 0)),
        places.flatten().nonzero().squeeze(1),
        places.shape,
    )


def train(model: MinGru, mix: Mixer, batches: list[Batch]) -> tuple[Tensor, float]:
    """Returns each step's loss, and the median of their seconds."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.32 / model.embed.embedding_dim)
    losses, seconds = [], []
    for batch in batches:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = cross_entropy(model(batch, mix), batch.answers)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())  # which waits for the GPU
        seconds.append(time.perf_counter() - start)
    return torch.tensor(losses), float(torch.tensor(seconds).median())


def main() -> None:
    batch, length, width = (8, 64, 16) if DEVICE == "cpu" else (32, 4096, 256)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100, choices=range(10, 10_001), metavar="N")
    steps = parser.parse_args().steps

    torch.manual_seed(0)
    start = MinGru(width).to(DEVICE)
    batches = [draw_batch(batch, length) for _ in range(steps)]
    ours, our_time = train(copy.deepcopy(start), directly, batches)
    plain, plain_time = train(copy.deepcopy(start), through_logarithms, batches)
    exact, exact_time = train(start, in_f64, batches)

    print(f"{batch} documents of up to {length} tokens, {width} wide, {ops_torch.backend} backend")
    print("step  ops_torch   PyTorch    in f64")
    for step in (*range(0, steps - 1, steps // 10), steps - 1):
        print(f"{step:4} {ours[step]:10.5f} {plain[step]:9.5f} {exact[step]:9.5f}")
    print(f"ms   {1e3 * our_time:10.2f} {1e3 * plain_time:9.2f} {1e3 * exact_time:9.2f}")
    if DEVICE == "cpu":
        print("The host backend is for testing: its times say nothing about a GPU.")
    if not torch.allclose(ours, exact, rtol=1e-3):
        sys.exit("Our curve is more than 0.1% from the one in f64.")
    if ours[-1] > ours[0] / 2:
        sys.exit("The loss did not halve.")


if __name__ == "__main__":
    main()
