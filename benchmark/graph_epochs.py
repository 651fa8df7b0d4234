"""Times an epoch of four networks of PyTorch Geometric, with and without `accelerate_pyg()`.

An epoch is one full-batch step: the forward pass, the loss, the backward pass and Adam.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn

import ops_torch

DEVICE = "cpu" if ops_torch.backend == "host" else "cuda"
HEADS = 4

# Each takes its inputs, its outputs and the histogram of the degrees.
LAYERS: dict[str, Callable[[int, int, Tensor], Any]] = {
    "GCN": lambda inputs, outputs, _: nn.GCNConv(inputs, outputs),
    "GAT": lambda inputs, outputs, _: nn.GATConv(inputs, outputs // HEADS, HEADS),
    "SAGE-max": lambda inputs, outputs, _: nn.SAGEConv(inputs, outputs, "max"),
    "PNA": lambda inputs, outputs, degrees: nn.PNAConv(
        inputs,
        outputs,
        ["mean", "min", "max", "std"],
        ["identity", "amplification", "attenuation"],
        degrees,
    ),
}


@dataclass(frozen=True)
class Graph:
    nodes: int
    edges: int
    features: int
    hidden: int
    classes: int


# Random graphs, with the sizes of Cora and of undirected ogbn-arxiv.
GRAPHS = {"small": Graph(2708, 10556, 1433, 64, 7), "large": Graph(169343, 2315598, 128, 128, 40)}


def trainer(layer: str, graph: Graph, new_edges: bool) -> Callable[[], None]:
    """Two graph layers between two linear ones. The edges are uniform and in no order."""
    torch.manual_seed(0)
    with torch.device(DEVICE):
        edges = torch.randint(graph.nodes, (2, graph.edges))
        x = torch.randn(graph.nodes, graph.features)
        labels = torch.randint(graph.classes, (graph.nodes,))
    degrees = edges[1].bincount(minlength=graph.nodes).bincount().cpu()
    first = torch.nn.Linear(graph.features, graph.hidden)
    middle = [LAYERS[layer](graph.hidden, graph.hidden, degrees) for _ in range(2)]
    last = torch.nn.Linear(graph.hidden, graph.classes)
    optimizer = torch.optim.Adam(
        torch.nn.ModuleList([first, *middle, last]).to(DEVICE).parameters()
    )

    def epoch() -> None:
        hidden, index = first(x), edges.clone() if new_edges else edges
        for each in middle:
            hidden = each(hidden, index).relu()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(last(hidden), labels).backward()
        optimizer.step()

    return epoch


def seconds_each(epoch: Callable[[], None], on_ops: bool, seconds: float) -> list[float]:
    """By the host's clock, after one epoch that is not timed."""
    ops_torch.accelerate_pyg(on_ops)
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        epoch()
        ops_torch.synchronize()
        times.append(time.perf_counter() - start)
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", nargs="+", choices=GRAPHS, default=[*GRAPHS])
    parser.add_argument("--layer", nargs="+", choices=LAYERS, default=[*LAYERS])
    parser.add_argument(
        "--new-edges", action="store_true", help="a new tensor in each step, as of a mini-batch"
    )
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*torch-scatter")
    print(
        "| Nodes | Edges | Layer | PyG, ms | With ops, ms | Speed-up |\n|---|---|---|---|---|---|"
    )
    for graph in (GRAPHS[name] for name in options.graph):
        for layer in options.layer:
            epoch = trainer(layer, graph, options.new_edges)
            times: dict[bool, list[float]] = {False: [], True: []}
            for on_ops in (False, True) * 4:  # in turns, since the speed of a host drifts
                times[on_ops] += seconds_each(epoch, on_ops, 0.1)
            theirs, ours = (1e3 * statistics.median(each) for each in times.values())
            sizes = f"{graph.nodes:,} | {graph.edges:,}"
            print(f"| {sizes} | {layer} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.2f}× |")


if __name__ == "__main__":
    main()
