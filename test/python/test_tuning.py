import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from common import DEVICE, random

import ops_torch as ops

PROFILER = Path(ops.__file__).parents[2] / "bin" / "ops_profiler"
PROBLEM = "cumsum --shape 2x3000 --dim 1 --dtype f32"


@pytest.fixture(autouse=True)
def _unload():
    yield
    ops.load_tuning(None)


def architecture():
    if DEVICE == "cpu":
        return "host"
    card = torch.cuda.get_device_properties()
    return (
        card.gcnArchName.partition(":")[0] if torch.version.hip else f"sm_{card.major}{card.minor}"
    )


def load(path, instance):
    picks = {architecture(): {PROBLEM: {"instance": instance}}}
    path.write_text(json.dumps({"format": 1, "architectures": picks}))
    ops.load_tuning(path)


def test_a_load_reaches_calls_that_were_prepared_before_it(tmp_path, capfd):
    x = random(2, 3000, dtype=torch.float32)
    untuned = ops.cumsum(x, 1)

    # It adds in another order, and needs a larger workspace.
    load(tmp_path / "t.json", "strided")
    tuned = ops.cumsum(x, 1)
    assert not torch.equal(tuned, untuned)
    torch.testing.assert_close(tuned, untuned, atol=1e-3, rtol=0)

    with pytest.raises(RuntimeError, match=r"absent\.json: No such file"):
        ops.load_tuning(tmp_path / "absent.json")
    with pytest.raises(ValueError, match="null byte"):
        ops.load_tuning("t.json\0")
    assert torch.equal(ops.cumsum(x, 1), tuned)

    ops.load_tuning(None)
    assert torch.equal(ops.cumsum(x, 1), untuned)

    load(tmp_path / "t.json", "retired")
    assert torch.equal(ops.cumsum(x, 1), untuned)
    assert "no instance is called 'retired'" in capfd.readouterr().err


@pytest.mark.skipif(not PROFILER.exists(), reason="needs the build directory")
def test_a_training_step_is_logged_and_replayed(tmp_path):
    step = f"""
import torch, ops_torch
x = torch.ones(6, 50, device="{DEVICE}", requires_grad=True)
for _ in range(2):
    ops_torch.logcumsumexp(x, -1).sum().backward()
"""
    log, tuning = tmp_path / "calls.txt", tmp_path / "t.json"
    subprocess.run([sys.executable, "-c", step], env={**os.environ, "OPS_LOG": log}, check=True)
    forward = "logcumsumexp --shape 6x50 --dim 1 --dtype f32"
    problems = [forward, forward + " --strides-of dy=0,0 --backward"]
    assert log.read_text().splitlines() == ["ops_profiler " + each for each in problems]

    subprocess.run([PROFILER, "replay", log, "--save-tuning", tuning], check=True)
    assert list(json.loads(tuning.read_text())["architectures"][architecture()]) == problems


def test_a_gather_and_its_gradient_pass_on_their_leave_to_use_atomics():
    x = random(7, 3, dtype=torch.float32).requires_grad_()
    ids = torch.arange(23, device=DEVICE) % 5
    prepare, seen = ops._native.Launch, []
    with mock.patch.object(ops._native, "Launch", lambda *a: seen.append(a[4]) or prepare(*a)):
        for lenient in (True, False):
            y = ops.gather_segment_sum(x, ids + 2, ids, 5, allow_nondeterministic=lenient)
            y.backward(torch.ones_like(y))
            torch.testing.assert_close(y, x[2:] * ids.bincount()[:, None])
    assert seen == [True, True, False, False]
