"""`accelerate_pyg()`: PyG's layers give what they did, and aggregate on ops alone."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from common import DEVICE, random, tensor
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import ops_torch as ops

pyg = pytest.importorskip("torch_geometric", reason="needs torch_geometric")
from torch_geometric.utils import degree, scatter, segment, softmax  # noqa: E402

from graph_epochs import LAYERS  # noqa: E402

NODES = 9


@pytest.fixture(autouse=True)
def _restored():
    yield
    ops.accelerate_pyg(False)


def some_edges():
    """The last node is isolated, and some edges are repeated or loops."""
    return torch.randint(NODES - 1, (2, 30), device=DEVICE)


def made(name, edges):
    return LAYERS[name](4, 8, degree(edges[1], NODES, torch.long).bincount()).to(DEVICE).double()


def results(function, x, *others):
    """The output and every gradient."""
    x = x.detach().requires_grad_()
    y = function(x, *others)
    weights = function.parameters() if isinstance(function, torch.nn.Module) else ()
    leaves = [x, *weights, *(each for each in others if getattr(each, "requires_grad", False))]
    return y, *torch.autograd.grad(y.sin().sum(), leaves)


def assert_unchanged(*call):
    ops.accelerate_pyg(False)
    expected = results(*call)
    ops.accelerate_pyg()
    assert_close(results(*call), expected)


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        self.names.add(operator.name())
        return operator(*arguments, **(options or {}))

    def scatters(self):
        words = "aten::scatter", "aten::index_add", "aten::index_reduce", "aten::segment_reduce"
        return {name for name in self.names if name.startswith(words)}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("planned", [False, True])
def test_a_layer_gives_the_same_outputs_and_gradients(name, planned, monkeypatch):
    monkeypatch.setattr(ops._scatter, "FEWEST_PLANNED_IDS", 0 if planned else 100)
    edges = some_edges()
    layer, x = made(name, edges), random(NODES, 4)
    assert_unchanged(layer, x, edges)
    edges.data[1, :10] = 0  # which its version does not count
    assert_unchanged(layer, x, edges)
    assert_unchanged(layer, random(NODES + 1, 4), edges)
    assert_unchanged(layer, x, edges[:, :0])
    assert_unchanged(layer, x, pyg.EdgeIndex(edges, sparse_size=(NODES, NODES)).sort_by("row")[0])


@pytest.mark.parametrize("name", LAYERS)
def test_torch_scatters_nothing_until_it_is_undone(name):
    edges = some_edges()
    layer = made(name, edges)
    for on in (True, True, False):
        ops.accelerate_pyg(on)
        with Operators() as seen:
            results(layer, random(NODES, 4), edges)
        assert bool(seen.scatters()) != on
        assert any(name.startswith("ops_torch::") for name in seen.names) == on


PROGRAM = """
import torch, ops_torch
{first}
ops_torch.accelerate_pyg()
from graph_epochs import LAYERS

edges = torch.stack([torch.arange(30) % 4, 4 + torch.arange(30) % 5]).to("{device}")
for name, make in LAYERS.items():
    x = torch.randn(9 + list(LAYERS).index(name), 4, device="{device}", requires_grad=True)
    make(4, 8, torch.ones(3)).to("{device}")(x, edges).sum().backward()
"""


@pytest.mark.parametrize("first", ["", "import graph_epochs; graph_epochs.LAYERS['GCN'](1, 1, 0)"])
def test_the_call_log_holds_every_aggregation_and_softmax(first, tmp_path):
    """Each layer has a number of nodes of its own, by which its calls are known."""
    log, benchmark = tmp_path / "calls.txt", Path(__file__).parents[2] / "benchmark"
    paths = os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(benchmark)])
    program = PROGRAM.format(first=first, device=DEVICE)
    environment = {**os.environ, "OPS_LOG": log, "PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    calls = log.read_text().splitlines()
    expected = {
        9: [("unsorted_segment_sum", "39"), ("gather_segment_sum", "39x8")],
        10: [("segment_softmax", "40x4"), ("gather_segment_sum", "40x4x2")],
        11: [("gather_segment_max", "30x4")],
        12: [*((name, "30x1x4") for name in ("mean", "min", "max", "var")), ("sum", "30")],
    }
    for nodes, problems in expected.items():
        own = [line for line in calls if f"--segments {nodes} " in line + " "]
        for function, shape in problems:
            found = [line for line in own if function in line and f"--shape {shape} " in line]
            assert any("--backward" not in line for line in found), (function, shape, own)


def test_a_write_to_the_edges_with_self_loops_is_not_kept():
    edges, x = some_edges(), random(NODES, 4)
    layer = made("GAT", edges)
    ops.accelerate_pyg()
    y, (looped, _) = layer(x, edges, return_attention_weights=True)
    looped.zero_()
    assert_close(layer(x, edges), y)


def test_layers_with_other_options():
    edges, x, nn = some_edges(), random(NODES, 4), pyg.nn
    weight = random(30).abs().requires_grad_()
    for layer, *arguments in (
        (nn.GCNConv(4, 3), random(2, NODES, 4), edges, weight),
        (nn.GCNConv(4, 3, normalize=False), x, edges),
        (nn.GCNConv(4, 3, flow="target_to_source"), x, edges),
        (nn.GCNConv(4, 3, aggr="mean"), x, edges),
        (nn.GATConv(4, 3, 2, edge_dim=1), x, edges, weight),
        (nn.SAGEConv(4, 3, ["mean", "std", "softmax", "mul"]), x, edges),
        (nn.SAGEConv(4, 3), x, edges),
        (nn.SAGEConv(4, 3, "max", flow="target_to_source"), x, edges),
        (nn.TransformerConv(4, 3, 2), x, edges),
    ):
        assert_unchanged(layer.to(DEVICE).double(), *arguments)
    pairs = nn.GATConv((4, 4), 3, 2).to(DEVICE).double()
    assert_unchanged(lambda x: pairs((x[:-1], x), edges), x)
    assert_unchanged(lambda x: pairs((x, None), edges, size=(NODES, 8)), x)


def test_hooks_and_subclasses_still_see_the_messages():
    class Doubled(pyg.nn.GCNConv):
        def message(self, x_j, edge_weight):
            return 2 * super().message(x_j, edge_weight)

    edges, x = some_edges(), random(NODES, 4)
    ops.accelerate_pyg()
    hooked, doubled = made("GCN", edges), Doubled(4, 8).to(DEVICE).double()
    doubled.load_state_dict(hooked.state_dict())
    expected = 2 * copy.deepcopy(hooked)(x, edges)
    hooked.register_message_forward_hook(lambda _layer, _inputs, message: 2 * message)
    assert_close((hooked(x, edges), doubled(x, edges)), (expected, expected))


@pytest.mark.parametrize("name", ["GAT", "PNA"])
def test_a_layer_compiles(name):
    edges = some_edges()
    layer, x = made(name, edges), random(NODES, 4)
    layer.add_self_loops = False  # which gives a number of edges that depends on their values
    expected = results(layer, x, edges)
    ops.accelerate_pyg()
    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    assert_close(results(compiled, x, edges), expected)


def test_functions_that_were_imported_earlier():
    index, ptr, x = tensor([0, 0, 2, 2, 2]), tensor([0, 2, 2, 5]), random(5, 5)
    for function in (
        *(lambda x, r=r: scatter(x, index, -1, 4, r) for r in ("add", "mean", "mul", "amin")),
        *(lambda x, r=r: segment(x, ptr, r) for r in ("sum", "mean", "max")),
        lambda x: softmax(x, index, dim=1),
        lambda x: softmax(x, ptr=ptr),
        lambda x: x * degree(index, 5),
    ):
        assert_unchanged(function, x)
        with Operators() as seen:
            function(x)
        assert not seen.scatters() and any("ops_torch::" in name for name in seen.names)


def test_what_ops_cannot_take_stays_with_pyg():
    ops.accelerate_pyg()
    index = tensor([0, 0, 1])
    assert scatter(tensor([1, 2, 4]), index, reduce="mean").tolist() == [1.5, 4]
    assert scatter(tensor([1j, 2, 4]), index).tolist() == [2 + 1j, 4]
    assert scatter(tensor([3, 3, 4]), index, reduce="any").tolist() == [3, 4]
    assert degree(index.cpu()).tolist() == [2, 1]
    with pytest.raises(ValueError, match="one-dimensional"):
        scatter(random(3, 1), index[:, None])


def test_it_draws_no_random_number():
    ops._geometric._replacements.cache_clear()
    state = torch.get_rng_state()
    ops.accelerate_pyg()
    assert torch.equal(state, torch.get_rng_state())
