import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from common import DEVICE, gradient, random

import ops_torch as ops


@pytest.fixture(autouse=True)
def _switch_off():
    yield
    ops.set_batch_invariant(False)


def equal_rows():
    return random(1, 101, dtype=torch.float32).repeat(40, 1)


def has_equal_rows(y):
    return torch.equal(y, y[:1].expand_as(y))


def scan(x):
    return ops.cumsum(x, -1)


def test_the_switch_reaches_calls_that_were_prepared_before_it():
    x = equal_rows()
    usual = scan(x)
    assert not has_equal_rows(usual)

    ops.set_batch_invariant(True)
    assert torch.equal(scan(x), scan(x[:1]).expand_as(x))
    assert torch.equal(ops.sum(x, -1), ops.sum(x[:1], -1).expand(40))
    with ThreadPoolExecutor(1) as pool:
        assert has_equal_rows(pool.submit(scan, x).result())

    ops.set_batch_invariant(False)
    assert torch.equal(scan(x), usual)
    with pytest.raises(TypeError, match="on must be a bool"):
        ops.set_batch_invariant("0")


@pytest.mark.parametrize("function", [ops.cumsum, ops.logcumsumexp, ops.logsumexp, ops.std])
def test_gradients_are_invariant(function):
    ops.set_batch_invariant(True)
    x = equal_rows()
    alone = gradient(lambda x: function(x, -1), x[:1])
    assert torch.equal(gradient(lambda x: function(x, -1), x), alone.expand_as(x))


def test_a_gradient_from_checkpoints_is_invariant():
    ops.set_batch_invariant(True)
    x = random(1, 8301, dtype=torch.float32).repeat(5, 1)
    alone = gradient(lambda x: ops.logcumsumexp(x, -1), x[:1])
    assert torch.equal(gradient(lambda x: ops.logcumsumexp(x, -1), x), alone.expand_as(x))


def test_code_that_was_compiled_before_follows_the_switch():
    compiled = torch.compile(scan, fullgraph=True, backend="aot_eager")
    x = equal_rows()
    assert not has_equal_rows(compiled(x))
    ops.set_batch_invariant(True)
    assert has_equal_rows(compiled(x))


def test_the_switch_overrides_the_variable():
    program = f"""
import torch, ops_torch
torch.manual_seed(0)
x = torch.randn(1, 101, device="{DEVICE}").repeat(40, 1)
assert len(ops_torch.cumsum(x, 1).unique(dim=0)) == 1
ops_torch.set_batch_invariant(False)
assert len(ops_torch.cumsum(x, 1).unique(dim=0)) > 1
"""
    environment = {**os.environ, "OPS_BATCH_INVARIANT": "1"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
