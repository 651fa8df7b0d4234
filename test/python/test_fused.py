"""A training step is its kernels: torch copies and computes nothing of the input's size."""

import pytest
import torch
from common import DEVICE, OURS, model_recurrence, random, tensor
from torch.autograd import gradcheck
from torch.nn.functional import multilabel_soft_margin_loss
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import ops_torch as ops

SHAPE = (6, 5, 7)
# These make their own inputs with torch, or join their outputs with it.
COMPOSED = ("streamed", "_mean", "recurrence", "loss", "diag")
MAKE_WEIGHTS = ("layer_norm", "rms_norm", "add_rms_norm", "cross_entropy_soft")


class LargeResults(TorchDispatchMode):
    """Lists the operators that return new memory of `SHAPE` or more, and those results."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operator, _types, arguments=(), options=None):
        result = operator(*arguments, **options or {})
        if not operator.is_view:
            large = (each for each in tree_leaves(result) if isinstance(each, torch.Tensor))
            self.found += [(operator, each) for each in large if each.numel() >= 6 * 5 * 7]
        return result


def step(function, *inputs):
    """The result, the gradients of the inputs that want one, and the large tensors on the way."""
    leaves = [each for each in inputs if each.requires_grad]
    dy = torch.randn_like(function(*inputs))
    with LargeResults() as mode:
        y = function(*inputs)
        slopes = torch.autograd.grad(y, leaves, dy)
    assert [str(operator) for operator, _ in mode.found if operator.namespace == "aten"] == []
    return y, dy, slopes, [each for _, each in mode.found]


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in OURS
        if name == "segment_mean" or not (name in MAKE_WEIGHTS or any(x in name for x in COMPOSED))
    ],
)
def test_a_gradient_is_a_kernel(name):
    step(OURS[name], random(*SHAPE, dtype=torch.bfloat16, requires_grad=True))


def test_weights_and_soft_targets_are_read_by_the_kernels():
    x, other = (random(*SHAPE, dtype=torch.bfloat16, requires_grad=True) for _ in range(2))
    w, b = (random(7, dtype=torch.bfloat16, requires_grad=True) for _ in range(2))
    assert len(step(lambda x, w, b: ops.layer_norm(x, (7,), w, b), x, w, b)[-1]) == 2  # y and dx
    assert len(step(lambda x, w: ops.rms_norm(x, (7,), w), x, w)[-1]) == 2
    assert len(step(lambda *given: ops.add_rms_norm(*given)[0], x, other, w)[-1]) == 3
    assert len(step(ops.cross_entropy, x, other.detach().sigmoid())[-1]) == 1


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummax", "logcumsumexp"])
def test_a_state_makes_no_wide_copy(name):
    def scan(x, initial):
        y = getattr(ops, name)(x, 1, initial=initial)
        return y.values if name == "cummax" else y

    x = random(*SHAPE, dtype=torch.bfloat16, requires_grad=True)
    large = step(scan, x, random(6, 7, requires_grad=True))[-1]
    assert {each.dtype for each in large} - {torch.int64} == {torch.bfloat16}


@pytest.mark.parametrize("shape", [(), (7,), (6, 1, 7), (5, 1), (6, 5, 1)])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_broadcast_gate_has_a_gradient_of_its_own_size(shape, reverse):
    def run(a, b, initial):
        return ops.linear_recurrence(a, b, 1, initial=initial, reverse=reverse)

    inputs = [random(*each, requires_grad=True) for each in (shape, SHAPE, (6, 7))]
    assert len(step(run, *inputs)[-1]) == 2  # h and db
    assert gradcheck(run, inputs, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_gradient_of_a_broadcast_gate_is_rounded_once(dtype):
    """h stays at 1/2. db is [2, 2 - 2^15, 2 - 2^16, 2 - 2^15, 2, ...], which needs more bits."""
    a = tensor([1], dtype=dtype).requires_grad_()
    dh = tensor([2**15] * 2 + [-(2**15)] * 4 + [2**15] * 2 + [2], dtype=dtype)
    h = ops.linear_recurrence(a, torch.zeros_like(dh), 0, initial=tensor(0.5, dtype=dtype))
    h.backward(dh)
    assert a.grad.item() == 9


@pytest.mark.parametrize("of_gate", [torch.float32, torch.bfloat16])
def test_a_broadcast_gate_beside_narrow_inputs_widens_nothing(of_gate):
    a = random(7, dtype=of_gate, requires_grad=True)
    b = random(*SHAPE, dtype=torch.bfloat16, requires_grad=True)
    large = step(lambda *both: ops.linear_recurrence(*both, 1), a, b)[-1]
    assert [each.dtype for each in large] == [of_gate, torch.bfloat16]  # h and db


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_a_number_is_a_gate(dtype):
    b = random(2, 40, dtype=dtype)
    exact = model_recurrence(torch.full_like(b, 0.999, dtype=torch.float64), b.double(), 1)
    assert_close(ops.linear_recurrence(0.999, b, 1), exact.to(dtype))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_wide_gates_beside_narrow_inputs(dtype):
    a = random(*SHAPE, dtype=torch.float32, requires_grad=True)
    b = random(*SHAPE, dtype=dtype, requires_grad=True)
    h, dh, slopes, large = step(lambda *both: ops.linear_recurrence(*both, 1), a, b)
    assert len(large) == 3  # h, da and db
    model = model_recurrence(a, b.float(), 1)
    assert_close((h, slopes), (model, torch.autograd.grad(model, (a, b), dh)))


@pytest.mark.parametrize("of_target", [torch.bool, torch.int8, torch.int64, torch.float32])
@pytest.mark.parametrize("autocast", [False, True])
def test_the_loss_reads_its_tensors_as_they_are(of_target, autocast):
    x = random(*SHAPE, dtype=torch.bfloat16, requires_grad=True)
    target = (random(*SHAPE) > 0).to(of_target)
    with torch.autocast(DEVICE, torch.bfloat16, enabled=autocast):
        y, dy, slopes, large = step(ops.multilabel_soft_margin_loss, x, target)
    assert len(large) == 1  # dx
    assert y.dtype == (torch.float32 if autocast or of_target is torch.float32 else x.dtype)
    model = multilabel_soft_margin_loss(x.float(), target.float())
    assert_close((y, slopes), (model.to(y.dtype), torch.autograd.grad(model, x, dy.float())))
