"""Trains one small minGRU from the same start with `ops_torch.linear_recurrence`, and in plain
PyTorch, which gets the recurrence from `cumsum` and `logcumsumexp`, in f32 and in f64.

The task is to name, at every step, the last marked token of a random sequence.
"""

import argparse
import copy
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid

import ops_torch

DEVICE = "cpu" if ops_torch.backend == "host" else "cuda"
TOKENS = 8

# From the gates' logits and the candidates' logits to the states.
Mixer = Callable[[Tensor, Tensor], Tensor]


def directly(gate: Tensor, candidate: Tensor) -> Tensor:
    """h_t = (1 - z_t) · h_{t-1} + z_t · c_t, for z and c the sigmoids of the logits."""
    z = gate.sigmoid()
    h: Tensor = ops_torch.linear_recurrence(1 - z, z * candidate.sigmoid(), 1)
    return h


def through_logarithms(gate: Tensor, candidate: Tensor) -> Tensor:
    """The same, as exp(A_t + ln Σ exp(ln b_i - A_i)) for A the running sum of ln a."""
    decay = logsigmoid(-gate).cumsum(1)
    return (decay + (logsigmoid(gate) + logsigmoid(candidate) - decay).logcumsumexp(1)).exp()


def in_f64(gate: Tensor, candidate: Tensor) -> Tensor:
    """The yardstick: over thousands of steps the logarithms lose half of f32's digits."""
    return through_logarithms(gate.double(), candidate.double()).float()


class MinGru(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(2 * TOKENS, width)
        self.project = nn.Linear(width, 2 * width)
        self.read = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, TOKENS))

    def forward(self, tokens: Tensor, mix: Mixer) -> Tensor:
        logits: Tensor = self.read(mix(*self.project(self.embed(tokens)).chunk(2, -1)))
        return logits


def draw_batch(batch: int, length: int) -> tuple[Tensor, Tensor]:
    tokens = torch.randint(TOKENS, (batch, length), device=DEVICE)
    marked = torch.rand(batch, length, device=DEVICE) < 1 / 8
    marked[:, 0] = True
    latest = (marked * torch.arange(length, device=DEVICE)).cummax(1).values
    return tokens + TOKENS * marked, tokens.gather(1, latest)


def train(model: MinGru, mix: Mixer, batches: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, float]:
    """Returns each step's loss, and the median of their seconds."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.32 / model.embed.embedding_dim)
    losses, seconds = [], []
    for tokens, answers in batches:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = cross_entropy(model(tokens, mix).flatten(0, 1), answers.flatten())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())  # which waits for the GPU
        seconds.append(time.perf_counter() - start)
    return torch.tensor(losses), float(torch.tensor(seconds).median())


def main() -> None:
    batch, length, width = (4, 64, 16) if DEVICE == "cpu" else (16, 4096, 256)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100, choices=range(10, 10_001), metavar="N")
    steps = parser.parse_args().steps

    torch.manual_seed(0)
    start = MinGru(width).to(DEVICE)
    batches = [draw_batch(batch, length) for _ in range(steps)]
    ours, our_time = train(copy.deepcopy(start), directly, batches)
    plain, plain_time = train(copy.deepcopy(start), through_logarithms, batches)
    exact, exact_time = train(start, in_f64, batches)

    print(f"{batch} sequences of {length} tokens, {width} wide, on the {ops_torch.backend} backend")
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
