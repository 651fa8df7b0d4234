"""The results file, and the pages that are made from it."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from side_by_side import report, tables
from side_by_side.results import BenchmarkError, Results, Run, Target

TARGET = Target("reduce", "2 published", "sum", "copy", [60, 0], [30, 0], ["a", "b"], [])
RUN = Run("a card", "0123", 1e12, 2e12, {"ops": "1"}, {})


@pytest.fixture
def path(tmp_path):
    """a runs at the speed of a copy and wins. b runs at a quarter of it and loses."""
    results = Results(tmp_path / "results.jsonl")
    results.start([TARGET], RUN)
    results.add("a", "f32", 10**6, {"ops": 1, "torch": 8, "jax": 3}, {})
    results.add("b", "f32", 10**6, {"ops": 4, "torch": 2}, {"cub": "no memory"})
    return results.path


def stored_pages():
    return [(report.ROOT / page).read_text("utf-8") for page in report.PAGES]


def pages(path):
    return [report.fill(page, Results(path)) for page in stored_pages()]


def test_figures_stand_beside_their_targets(path):
    row = "| `sum` | 2 published | copy | 50.0% (misses 60), worst 25.0% (misses 30) | – | – |"
    assert row in tables.targets(Results(path), "reduce")
    assert "| `sum` | 2 | 2.00× | 0.50× | 8.00× |" in tables.published(Results(path))
    assert "| `a` | 1.0 | 3.0, JAX | 3.00× |" in tables.peers(Results(path))


def test_a_target_with_a_bound_for_f64_gets_a_column(tmp_path):
    results = Results(tmp_path / "results.jsonl")
    results.start([replace(TARGET, mean=[0, 0, 85], worst=[0, 0, 0], cases=["a"])], RUN)
    results.add("a", "f64", 10**6, {"ops": 2}, {})
    assert "| copy | – | – | – | 50.0% (misses 85) |" in tables.targets(results, "reduce")


def test_losses_and_failures_stay_in(path):
    text = tables.losses(Results(path))
    assert "| `b` | f32 | 4.0 | 2.0, PyTorch | 0.50× |" in text
    assert "| `b` | f32 | CUB | no memory |" in text
    assert "`a`" not in text
    assert "0.50×" in tables.losses(Results(path), "0.6")
    assert "0.50×" not in tables.losses(Results(path), "0.4")


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"  \n\n"),
        lambda data: data.rstrip(),
        lambda data: data + b'{"case":"a","dty',
    ],
    ids=["mark", "crlf", "blank lines", "no last newline", "killed as it wrote"],
)
def test_a_file_reads_and_resumes_however_it_was_saved(path, save):
    clean = pages(path)
    path.write_bytes(save(path.read_bytes()))
    assert pages(path) == clean
    results = Results(path)
    results.start([TARGET], RUN)
    results.add("b", "f32", 10**6, {"cub": 5}, {})
    timing = Results(path).timings["b", "f32"]
    assert (timing.us, timing.failed) == ({"ops": 4, "torch": 2, "cub": 5}, {})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":2', ":1: .*the format is 2"),
        ('"copy":1000000000000.0', '"copy":0', ":2: .*0 is not a positive"),
        ('"ops":1,', "", ":3: .*'ops' is missing"),
        ('"ops":1,', '"ops":NaN,', ":3: .*nan is not a positive"),
        ('"jax"', '"jox"', ":3: .*no contestant is called 'jox'"),
        ('"case":"a"', '"case":a', ":3: not a result"),
        ('"mean":[60,0]', '"mean":[]', "damaged target"),
    ],
)
def test_damage_is_named_and_nothing_is_written(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BenchmarkError, match=message):
        report.write(path, path.parent / "page")
    assert not (path.parent / "page").exists()


@pytest.mark.parametrize(
    ("target", "run", "message"),
    [
        (TARGET, replace(RUN, device="another card"), "another device"),
        (TARGET, replace(RUN, library="4567"), "another library"),
        (replace(TARGET, cases=["a"]), RUN, "other cases"),
    ],
)
def test_a_run_does_not_resume_another(path, target, run, message):
    before = path.read_bytes()
    with pytest.raises(BenchmarkError, match=message):
        Results(path).start([target], run)
    assert path.read_bytes() == before


def test_a_changed_library_may_time_cases_again(path):
    changed = replace(RUN, library="4567")
    Results(path).start([TARGET], changed, again=["b"])
    results = Results(path)
    assert list(results.timings) == [("a", "f32")]
    results.start([TARGET], changed)
    results.add("b", "f32", 10**6, {"ops": 3}, {})
    assert Results(path).timings["b", "f32"].us == {"ops": 3}


def test_cases_that_are_timed_again_may_be_new(path):
    wider = [TARGET, replace(TARGET, group="new", cases=["c"])]
    results = Results(path)
    results.start(wider, RUN, again=["c"])
    results.add("c", "f32", 10**6, {"ops": 2, "cusparse": 5}, {})
    results = Results(path)
    assert (results.targets, len(results.timings)) == (wider, 3)
    assert "| `c` | f32 | 2.0 | 5.0 (2.50×) |" in tables.everyone(results, "new")


def test_words_from_the_file_stay_words(path):
    path.write_text(path.read_text().replace('"a card"', json.dumps("<b>|$x\n<!-- end -->")))
    report.write(path, path.parent)
    page = (path.parent / "docs/performance.md").read_text("utf-8")
    assert r"| \<b\>\|$x \<!-- end --\> |" in page
    chart = ElementTree.parse(path.parent / "docs/share_of_copy.svg").getroot()
    assert "<b>|$x" in "".join(chart.itertext())


def test_the_axes_have_plain_labels(tmp_path):
    report.write(report.RESULTS, tmp_path)
    labels = list(ElementTree.parse(tmp_path / "docs/speed_up.svg").getroot().itertext())
    assert {"1 MB", "10×"} <= set(labels)
    assert "$" not in "".join(labels)


def test_the_manual_shows_the_stored_results():
    assert pages(report.RESULTS) == stored_pages()
