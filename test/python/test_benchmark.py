"""The side-by-side benchmark, on its own cases made small."""

import json
import math
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from common import DEVICE

import ops_torch
from side_by_side import (
    aggregations,
    check,
    cusparse_peer,
    graph_peers,
    ours,
    ragged,
    rows,
    scan_peers,
    steps,
    torch_peers,
)
from side_by_side.case import Case
from side_by_side.inputs import bytes_moved, draw_inputs
from side_by_side.results import BenchmarkError, Results, Run, Target
from side_by_side.sweep import Peer, plan, sweep

BUILD = Path(ops_torch.__file__).absolute().parents[2]
LISTING = json.loads(subprocess.check_output([BUILD / "bin/ops_benchmark", "--list"]))
RAGGED = ragged.titles(LISTING)
RUN = Run("a card", "0123", 3e12, 3e12, {}, {})


def shrunk(fields, dtype="f32"):
    """The same options on a small shape. A strided matrix becomes a transposed one."""
    shape = (70, 60, 2, 3)[: len(fields["shape"])]
    small = {"shape": shape, "segments": 9}
    for key in ("input_strides", "output_strides"):
        small[key] = (1, shape[0]) if fields[key] else ()
    return Case(dtype=dtype, **fields | small | {"dims": tuple(fields["dims"])})


def kinds(dtype):
    listed = (each for title, each in LISTING["cases"].items() if title not in RAGGED)
    listed = (each for each in listed if not rows.takes(each["function"]))
    return list(dict.fromkeys(shrunk(fields, dtype) for fields in listed))


@pytest.fixture(autouse=True)
def _own_stream():
    with torch.cuda.stream(torch.cuda.Stream() if DEVICE == "cuda" else None):
        yield


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_the_check_passes_our_results_and_fails_a_changed_one(dtype):
    for case in kinds(dtype):
        inputs = draw_inputs(case)
        output = ours.bind(case, inputs)()
        assert check.largest_error(case, inputs, output) <= check.BOUND, case
        last = (-1,) * output.ndim
        output[last] += 1 + output[last].abs() // 16
        assert check.largest_error(case, inputs, output) > check.BOUND, case


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("dtype", steps.DTYPES)
def test_the_check_passes_our_steps_and_fails_a_changed_one(dtype):
    for step in steps.all_steps((70, 60), (70, 8), 9):
        drawn = steps.draw(step, dtype)
        found = steps.bind(step, step.ours, drawn)()
        assert steps.is_right(step, drawn, found), step.title
        assert not steps.is_right(step, drawn, (*found[:-1], found[-1] * 1.05)), step.title


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_the_check_passes_our_rows_and_fails_a_changed_one(dtype):
    cases = {
        title: each for title, each in LISTING["cases"].items() if rows.takes(each["function"])
    }
    cases = {
        title: each for title, each in cases.items() if "65536x4096" in title or each["planned"]
    }
    assert {each["function"] for each in cases.values()} >= {
        *rows.CONTESTS,
        *aggregations.FUNCTIONS,
    }
    for title, fields in cases.items():
        case = shrunk(fields, dtype)
        contest = rows.contest_of(title, case)
        drawn = rows.draw(contest, case)
        found = rows.bind(contest, rows.ours_in(contest), drawn)()
        assert rows.is_right(contest, drawn, found), title
        changed = found[-1] * 1.05 if found[-1].is_floating_point() else found[-1] + 1
        assert not rows.is_right(contest, drawn, (*found[:-1], changed)), title


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_the_check_passes_our_ragged_cases_and_fails_a_changed_one(dtype):
    cases = (shrunk(LISTING["cases"][title], dtype) for title in sorted(RAGGED))
    for case in {(each.function, each.offsets, each.ids): each for each in cases}.values():
        drawn, offsets = ragged.draw(case), ragged.draw_offsets(case)
        first, *rest = ragged.bind(case, drawn, offsets=offsets)()
        assert ragged.is_right(case, drawn, offsets, (first, *rest)), case
        assert not ragged.is_right(case, drawn, offsets, (first * 1.05, *rest)), case


@pytest.mark.parametrize(("function", "passes"), [("amax", 3), ("cumsum", 4), ("cummax", 7)])
def test_a_step_moves_the_bytes_of_both_calls(function, passes):
    step = next(each for each in steps.all_steps((2, 1000)) if each.function == function)
    assert steps.bytes_moved(step, steps.draw(step, "f32")) // 8000 == passes


def test_the_check_passes_a_subnormal_that_is_rounded_and_fails_one_that_is_wrong():
    exact = torch.tensor([1e-7, 3e-9], dtype=torch.float64)
    assert steps.are_close([exact.half()], [exact], 2**-6)
    assert not steps.are_close([exact.half() + 2e-6], [exact], 2**-6)


def test_the_check_holds_f64_to_its_own_bound():
    case = Case("sum", "f64", (4, 5), (1,))
    (x,) = draw_inputs(case)
    assert check.largest_error(case, [x], x.sum(1) + 1e-14) <= check.BOUND
    assert check.largest_error(case, [x], x.sum(1) + 1e-10) > check.BOUND


def test_the_check_fails_a_nan():
    case = Case("sum", "f32", (4, 5), (1,))
    inputs = draw_inputs(case)
    assert check.largest_error(case, inputs, inputs[0].sum(1) * math.nan) == math.inf


def plain_kinds():
    return [case for case in kinds("f32") if not (case.exclusive or case.reverse or case.carries)]


def joined(found, convert=torch.as_tensor):
    """A peer's gradient is a tuple, and ours stacks those of two inputs."""
    return (
        torch.stack([convert(each) for each in found]).squeeze(0)
        if type(found) is tuple
        else convert(found)
    )


def test_pytorch_computes_what_we_do():
    for case in plain_kinds():
        inputs = draw_inputs(case)
        (call,) = torch_peers.bind_eager(case, [inputs])
        torch.testing.assert_close(joined(call()), ours.bind(case, inputs)(), atol=1e-3, rtol=1e-4)


def assert_computes_what_we_do(takes, bind):
    """`bind` gives the calls of each of a peer's ways. A gradient is that of the last input."""
    cases = list(filter(takes, plain_kinds()))
    assert cases
    for case in cases:
        inputs = draw_inputs(case)
        expected = ours.bind(case, inputs)()
        found = [call() for (call,) in bind(case, [inputs])]
        assert found
        if case.is_gradient:
            found = [each[-1] for each in found]
            expected = expected[-1] if case.differentiated > 1 else expected
        for each in found:
            torch.testing.assert_close(each.view_as(expected), expected, atol=1e-3, rtol=1e-4)


def test_torch_geometric_computes_what_we_do():
    pytest.importorskip("torch_geometric")
    assert_computes_what_we_do(
        graph_peers.takes_geometric, lambda *given: [graph_peers.bind_geometric(*given)]
    )


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_the_sparse_product_is_what_we_compute():
    """Without cuSPARSE, PyTorch multiplies the same operands."""

    def in_torch(case, sets):
        yield [partial(torch.sparse.mm, *cusparse_peer.operands(case, each)) for each in sets]

    bind = cusparse_peer.bind if ops_torch.backend == "cuda" else in_torch
    assert_computes_what_we_do(cusparse_peer.takes, bind)


@pytest.mark.parametrize(
    ("function", "shape", "dim", "peers"),
    [
        ("linear_recurrence", (4, 8, 16), -1, (True, False)),
        ("linear_recurrence_backward", (4, 8, 16), 1, (False, True)),
        ("cumsum", (4, 8), -1, (False, True)),
        ("cumsum", (32,), -1, (False, False)),
        ("cumprod", (4, 8), -1, (False, False)),
    ],
)
def test_the_scan_peers_take_the_axes_that_they_have(function, shape, dim, peers):
    case = Case(function, "f32", shape, (dim,))
    assert (scan_peers.takes_accelerated(case), scan_peers.takes_fla(case)) == peers


def test_jax_computes_what_we_do():
    jax_peer = pytest.importorskip("side_by_side.jax_peer", exc_type=ImportError)
    dense = {(c.function, c.dim, c.reduction): c for c in plain_kinds() if not c.input_strides}
    for case in (replace(each, misalign=0) for each in dense.values()):
        inputs = draw_inputs(case)
        (call,) = jax_peer.bind(case, [inputs])
        expected = ours.bind(case, inputs)()
        found = joined(call(), torch.from_dlpack).to(expected.dtype)
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.skipif(ops_torch.backend != "cuda", reason="needs CUB")
def test_cub_computes_what_we_do():
    from side_by_side import cub_peer

    for case in filter(cub_peer.takes, plain_kinds()):
        inputs = draw_inputs(case)
        (call,) = cub_peer.bind(BUILD / "lib/libops_cub_peer.so", case, [inputs])
        expected = ours.bind(case, inputs)()
        torch.testing.assert_close(call().view_as(expected), expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (Case("sum", "bf16", (4, 5), (1,)), 2 * (20 + 4)),
        (Case("cumsum", "f32", (4, 5), (1,), input_strides=(9, 1)), 4 * (20 + 20)),
        (Case("diag", "f32", (4, 5)), 4 * (4 + 4)),
        (Case("unsorted_segment_sum_backward", "f32", (4, 5), segments=3, ids="same"), 4 * 29),
    ],
)
def test_bytes_are_those_that_must_move(case, expected):
    inputs = draw_inputs(case)
    assert bytes_moved(case, inputs, ours.bind(case, inputs)()) == expected


@pytest.mark.parametrize("seed", [0, 1])
def test_the_ends_of_an_edge_are_independent(seed):
    torch.manual_seed(seed)
    case = Case("gather_segment_sum", "f32", (1000, 2), segments=1000)
    _, _, sources, ids = draw_inputs(case)
    assert (sources == ids).sum() < 10


def test_eager_pytorch_runs_every_published_case_and_compilers_a_sample():
    listing = LISTING | {"dtypes": ["f32", "f16", "bf16"]}
    peers = {"torch": Peer(None, sampled=False), "jax": Peer(None)}
    jobs = {(job.name, job.case.dtype): job.contestants for job in plan(listing, peers)}
    for target in listing["targets"]:
        if "published" in target["name"]:
            assert all("torch" in jobs[case, "f16"] for case in target["cases"])
    assert jobs["sum --shape 268435456", "bf16"] == ["ops", "torch", "jax"]
    assert jobs["unsorted_segment_sum --shape 50x100", "f32"] == ["ops", "torch"]
    assert jobs["unsorted_segment_sum --shape 50x100 --ids same", "f32"] == ["ops"]


def test_only_the_large_sums_run_in_f64():
    peers = {"torch": Peer(None, sampled=False), "jax": Peer(None)}
    jobs = plan(LISTING | {"dtypes": ["f64"]}, peers)
    assert {job.case.function for job in jobs} == {"sum", "cumsum", "unsorted_segment_sum"}
    assert all(job.contestants == ["ops", "torch"] for job in jobs)


def small_sweep(path, peers):
    target = Target("reduce", "two", "sum", "time", [0, 0], [0, 0], ["a", "b"], [])
    cases = {name: {"function": "sum", "shape": [8]} for name in target.cases}
    listing = {"dtypes": ["f32"], "targets": [vars(target)], "cases": cases}
    results = Results(path)
    results.start([target], RUN)
    sweep(plan(listing, peers, every_case=True), peers, results)


def test_a_run_resumes_where_it_stopped(tmp_path, capsys):
    answers = iter([1e-6, KeyboardInterrupt(), MemoryError("full"), 2e-6])

    def answer(*_):
        if isinstance(given := next(answers), BaseException):
            raise given
        return given

    path, peers = tmp_path / "results.jsonl", {"jax": Peer(answer)}
    with pytest.raises(KeyboardInterrupt):
        small_sweep(path, peers)
    assert "[1/2" in capsys.readouterr().out
    small_sweep(path, peers)
    assert Results(path).timings["b", "f32"].failed == {"jax": "MemoryError: full"}
    small_sweep(path, peers)
    timings = Results(path).timings.values()
    assert [(each.us["jax"], each.failed) for each in timings] == [(1, {}), (2, {})]


def test_a_wrong_result_stops_the_run_and_is_not_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(ops_torch, "sum", lambda x, _: x.sum() + 1)
    with pytest.raises(BenchmarkError, match="wrong result"):
        small_sweep(tmp_path / "results.jsonl", {})
    assert not Results(tmp_path / "results.jsonl").timings
