"""What is particular to the row-wise functions. common.py gives them the tests of all functions."""

import math
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from common import DEVICE, gradient, model_tokens, random, tensor
from test_torch_features import Recorder
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import ops_torch as ops

inf, nan = math.inf, math.nan


def test_masked_logits_get_no_gradient():
    x = tensor([-inf, 0, 0])
    assert ops.softmax(x, 0).tolist() == [0, 0.5, 0.5]
    assert gradient(lambda x: ops.softmax(x, 0), x, tensor([inf, 1, 3])).tolist() == [0, -0.5, 0.5]

    def entropy(x):
        return ops.token_log_probs(x, tensor(1), return_entropy=True)[1]

    assert_close(entropy(x), tensor(math.log(2)))
    assert gradient(entropy, x).tolist() == [0, 0, 0]
    assert torch.func.hessian(entropy)(x).isfinite().all()


@pytest.mark.parametrize("smoothing", [0.0, 0.5])
def test_an_ignored_row_counts_for_nothing_in_any_derivative(smoothing):
    x, target = tensor([[nan, inf], [1.0, 2.0]]), tensor([-100, 1])

    def loss(x):
        return ops.cross_entropy(x, target[-len(x) :], label_smoothing=smoothing)

    for derivative in (lambda f: f, torch.func.grad, torch.func.jacfwd, torch.func.hessian):
        both, alone = derivative(loss)(x), derivative(loss)(x[1:])
        assert_close(both.abs().sum(), alone.abs().sum())


def test_the_gradient_of_a_16_bit_log_softmax_is_rounded_once():
    x, dy = (random(2, 5000, dtype=torch.bfloat16) for _ in "xy")
    dy = (dy > 3).to(dy.dtype)
    exact = gradient(lambda x: x.log_softmax(1), x.double(), dy.double())
    found = gradient(lambda x: ops.log_softmax(x, 1), x, dy)
    assert_close(found.double(), exact, rtol=2**-8 + 1e-5, atol=0)


@pytest.mark.parametrize("x", [[1e6 + 1, 1e6 + 2, 1e6 + 4], [1e30, 2e30, 4e30]], ids=str)
def test_every_derivative_of_a_layer_norm_survives_large_values(x):
    x, along = tensor(x), tensor([1.0, -2, 0.5])

    def derivatives(norm, x):
        def function(x):
            return norm(x, (3,))

        tangent = torch.func.jvp(function, (x,), (along.to(x.dtype),))
        return *tangent, gradient(function, x, along.to(x.dtype))

    exact = derivatives(functional.layer_norm, x.double())
    for found, expected in zip(derivatives(ops.layer_norm, x), exact, strict=True):
        assert_close(found.double(), expected, rtol=0, atol=1e-5 * float(expected.abs().max()))


class Allocations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.sizes = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        results = operator(*arguments, **(keywords or {}))
        if not operator.is_view:
            self.sizes += [each.numel() for each in tree_leaves(results) if torch.is_tensor(each)]
        return results


@pytest.mark.parametrize("kind", ["classes", "probabilities", "tokens"])
def test_only_the_gradient_has_the_size_of_the_logits(kind):
    x = random(6, 300, dtype=torch.bfloat16, requires_grad=True)
    classes, weight = torch.arange(6, device=DEVICE), random(300, dtype=torch.float32).abs()
    target = random(6, 300, dtype=torch.float32).softmax(1) if kind == "probabilities" else classes
    with Allocations() as seen, torch.autocast(DEVICE, torch.bfloat16):
        if kind == "tokens":
            loss = sum(ops.token_log_probs(x, target, return_entropy=True)).sum()
        else:
            loss = ops.cross_entropy(x, target, weight, label_smoothing=0.1)
        (dx,) = torch.autograd.grad(loss, x)
    assert (loss.dtype, dx.dtype) == (torch.float32, torch.bfloat16)
    assert sum(size >= x.numel() for size in seen.sizes) == 1


def test_token_log_probs_of_a_slice_with_either_output_unused():
    logits, target = random(2, 5, 131)[:, :-1], torch.randint(131, (2, 4), device=DEVICE)
    for i in range(2):
        found = gradient(
            lambda x, i=i: ops.token_log_probs(x, target, temperature=0.7, return_entropy=True)[i],
            logits,
        )
        assert_close(found, gradient(lambda x, i=i: model_tokens(x, target, 0.7)[i], logits))
    assert_close(ops.token_log_probs(logits, target), model_tokens(logits, target)[0])


@pytest.mark.parametrize("used", [0, 1])
def test_add_rms_norm_with_one_output_unused(used):
    x, residual, weight = (random(*shape, requires_grad=True) for shape in ((3, 8), (8,), (8,)))
    both = x + residual
    expected = functional.rms_norm(both, (8,), weight), both
    leaves, dy = (x, residual, weight), random(3, 8)
    found = torch.autograd.grad(ops.add_rms_norm(*leaves)[used], leaves, dy, allow_unused=True)
    assert_close(found, torch.autograd.grad(expected[used], leaves, dy, allow_unused=True))


def test_a_bias_alone_gets_its_gradient():
    x, dy = random(5, 8), random(5, 8)
    assert_close(gradient(lambda bias: ops.layer_norm(x, (8,), None, bias), x[0], dy), dy.sum(0))


def test_a_wider_weight_is_not_rounded():
    x, weight = random(4, 64, dtype=torch.bfloat16), random(64, dtype=torch.float32)
    exact = functional.rms_norm(x.double(), (64,), weight.double(), 1e-6)
    assert_close(ops.rms_norm(x, (64,), weight, 1e-6).double(), exact, rtol=2**-8 + 1e-5, atol=0)


def test_gradients_for_each_sample():
    x, weight, target = random(4, 3, 8), random(8), torch.randint(8, (4, 3), device=DEVICE)

    def by_sample(f):
        def loss(weight, x, target):
            return f.cross_entropy(f.rms_norm(f.layer_norm(x, (8,), weight), (8,), weight), target)

        return torch.vmap(torch.func.grad(loss), (None, 0, 0))(weight, x, target)

    assert_close(by_sample(ops), by_sample(functional))


def test_a_class_out_of_range_is_an_error():
    with pytest.raises(IndexError, match="the target 3, but the number of classes is 3"):
        ops.cross_entropy(random(2, 3), tensor([0, 3]))
        ops.synchronize()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: ops.softmax(x.long(), 0), RuntimeError, "floating-point"),
        (lambda x: ops.layer_norm(x, (2,)), RuntimeError, r"normalized_shape \[2\]"),
        (lambda x: ops.layer_norm(x, (3,), x), RuntimeError, r"weight has shape \[2, 3\]"),
        (lambda x: ops.rms_norm(x, (3,), eps=-1), RuntimeError, "eps -1"),
        (lambda x: ops.cross_entropy(x, x[0].long()), ValueError, r"target has shape \[3\]"),
        (lambda x: ops.cross_entropy(x, x[:, 0]), RuntimeError, "expected int32 or int64"),
        (lambda x: ops.cross_entropy(x, x, ignore_index=0), RuntimeError, "probabilities"),
        (lambda x: ops.cross_entropy(x, x, x[:, 0]), RuntimeError, r"weight has shape \[2\]"),
        (lambda x: ops.cross_entropy(x, x, reduction="all"), ValueError, "the choices are"),
        (lambda x: ops.token_log_probs(x, x[:, 0].long(), temperature=0), RuntimeError, "temper"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call(torch.zeros(2, 3, device=DEVICE))


def test_modules_run_on_ops_when_accelerated():
    nn = torch.nn
    model = nn.Sequential(nn.LayerNorm(8), nn.RMSNorm(8), nn.Softmax(1), nn.LogSoftmax(1))
    with Recorder() as recorder, ops.accelerate():
        logits = model.to(DEVICE)(random(4, 8, dtype=torch.float32))
        loss = nn.CrossEntropyLoss()(logits, torch.arange(4, device=DEVICE))
        (loss + nn.BCEWithLogitsLoss()(logits, torch.ones_like(logits))).backward()
    ran = {operator.name() for operator, _ in recorder.calls}
    names = "layer_norm rms_norm softmax log_softmax cross_entropy binary_cross_entropy_with_logits"
    assert ran >= {f"ops_torch::{name}_backward" for name in names.split()}


def test_the_transformer_learns_as_it_does_in_pytorch():
    example = Path(__file__).parents[2] / "example" / "transformer.py"
    assert "accelerated" in subprocess.check_output([sys.executable, example], text=True)


def test_a_negative_eps_stays_with_torch():
    x = random(3, 8) * 10
    expected = torch.layer_norm(x, (8,), eps=-0.5), torch.rms_norm(x, (8,), None, -0.5)
    with ops.accelerate():
        found = torch.layer_norm(x, (8,), eps=-0.5), torch.rms_norm(x, (8,), None, -0.5)
    assert_close(found, expected)


def test_a_negative_smoothing_stays_with_torch():
    x, target = random(3, 8), tensor([1, 2, 3])
    with ops.accelerate():
        found = functional.cross_entropy(x, target, label_smoothing=-0.1)
    assert_close(found, functional.cross_entropy(x, target))


def test_the_binary_losses_have_the_layout_of_torch():
    x, target = random(4, 5).t(), random(5, 4).sigmoid()
    for given in ((x, target), (target, x.sigmoid())):
        found, expected = (
            each.binary_cross_entropy_with_logits(*given, reduction="none")
            for each in (ops, functional)
        )
        assert_close(found, expected, check_stride=True)


def test_a_row_without_shares_has_its_own_gradients_of_target_and_weight():
    x, zeros = tensor([[0, -inf, 1]]), tensor([[0.0, 0, 0]])
    assert_close(torch.func.grad(partial(ops.cross_entropy, x))(zeros), -x.log_softmax(1))

    def by_weight(x, target, weight):
        loss = partial(ops.cross_entropy, tensor(x), tensor(target), reduction="sum")
        return torch.func.grad(loss)(tensor(weight))

    assert by_weight([[nan, 0, 1], [1, 2, 3]], [0, 1], [0.0, 1, 1])[0] == 0
    assert by_weight([[0.0, 2, 1]], [[0.5, nan, 0.5]], [1.0, 0, 1])[1] == 0


def test_a_batch_of_means_has_the_edges_of_one():
    x = tensor([[0, -3e38]] * 4).float()
    loss = partial(ops.cross_entropy, target=tensor([1] * 4))
    assert_close(torch.vmap(loss)(x[None])[0], -x[0, 1])
    weight = tensor([0.0, 1, 1])
    loss = partial(ops.cross_entropy, target=tensor(0), weight=weight, label_smoothing=0.1)
    assert not torch.vmap(torch.func.grad(loss))(tensor([[0.0, 2, 1]])).isfinite().any()


def test_forward_mode_at_a_low_temperature():
    x = tensor([[0.0, 1, 2, 3]]).float()
    log_prob = partial(ops.token_log_probs, target=tensor([0]), temperature=1e-8)
    assert_close(torch.func.jacfwd(log_prob)(x * 1e-8)[0] * 1e-8, (x == 0).float() - x.softmax(1))


def test_the_formula_of_a_norm_takes_the_widest_row():
    x = tensor([3e38, -3e38, -3e38]).float()
    ones = torch.ones_like(x)
    _, tangent = torch.func.jvp(lambda weight: ops.layer_norm(x, (3,), weight), (ones,), (ones,))
    assert_close(tangent, ops.layer_norm(x, (3,)))


def test_a_complex_weight_is_refused():
    with pytest.raises(NotImplementedError, match="complex"):
        ops.cross_entropy(random(2, 3), tensor([0, 1]), random(3) * 1j)
