"""Results and dtypes, against torch."""

import math

import pytest
import torch
from common import DEVICE, MODELS, OURS, each_function, random, tensor
from torch.testing import assert_close

import ops_torch as ops

INTEGERS = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]


@each_function
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_is_the_float64_result_rounded(name, dtype):
    x = random(7, 5, 3, dtype=dtype)
    assert_close(OURS[name](x), MODELS[name](x.double()).to(dtype))


@each_function
def test_takes_views(name):
    base = random(9, 11, 8)
    views = (
        base[1:8, ::2, 3:6],
        base.permute(2, 0, 1)[:, :4, :3],
        base[:7, :1, :3].expand(7, 4, 3),
    )
    for view in (*views, torch._neg_view(base[:7, :4, :3])):
        assert_close(OURS[name](view), MODELS[name](view))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", ["sum", "prod", "amax", "amin", "logsumexp", "cumsum", "cumprod"])
def test_integers_promote_as_in_torch(name, dtype):
    x = tensor([[100, 120, 1, 127], [0, 3, 0, 2]]).to(dtype)
    assert_close(getattr(ops, name)(x, 1), getattr(torch, name)(x, 1))


@pytest.mark.parametrize("source", [torch.float64, torch.bfloat16, *INTEGERS])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32, torch.int16])
@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod"])
def test_dtype_converts_the_input_first(name, dtype, source):
    x = tensor([[100.5, 120, 1.75, 127], [0, 3, 0, 2]]).to(source)
    expected = getattr(torch, name)(x.cpu().to(dtype), 1, dtype=dtype)
    assert_close(getattr(ops, name)(x, 1, dtype=dtype).cpu(), expected)


@pytest.mark.parametrize("dtype", [torch.float32, *INTEGERS[1:]])
def test_indices_break_ties_as_in_torch(dtype):
    x = tensor([[1, 3, 3, 2, 3], [4, 0, 0, 4, 1]], dtype=dtype)
    for name in ("argmax", "argmin"):
        for options in ({}, {"dim": 1}, {"dim": 0, "keepdim": True}, {"keepdim": True}):
            assert_close(getattr(ops, name)(x, **options), getattr(torch, name)(x, **options))
    for name in ("cummax", "cummin"):
        assert_close(tuple(getattr(ops, name)(x, 1)), tuple(getattr(torch, name)(x, 1)))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (0, 3), (1,) * 8])
@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "logsumexp", "cumsum", "cumprod", "logcumsumexp"]
)
def test_scalars_and_empty_tensors(name, shape):
    x = random(*shape, requires_grad=True)
    ours, theirs = getattr(ops, name)(x, -1), getattr(torch, name)(x, -1)
    assert_close(ours, theirs, equal_nan=True)
    assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_diagonals_keep_every_dtype(dtype):
    x = tensor([[1, 0, 3], [4, 5, 6]]).to(dtype)
    for name in ("diag", "diagonal", "diag_embed", "diagflat"):
        for offset in (-4, 0, 1, 3):
            assert_close(getattr(ops, name)(x, offset), getattr(torch, name)(x, offset))


def test_the_lowest_offset_is_past_the_edge():
    x = random(2, 2, requires_grad=True)
    for function in (ops.diag, ops.diagonal):
        y = function(x, -(2**63))
        assert y.shape == (0,)
        assert not torch.autograd.grad(y.sum(), x)[0].any()
    for function in (ops.diag, ops.diag_embed, ops.diagflat):
        for offset in (-(2**63), 2**63 - 1):
            with pytest.raises(RuntimeError, match="overflow"):
                function(x[0], offset)


def test_norm_does_not_overflow():
    assert_close(ops.vector_norm(tensor([1e20, 1, 1])), tensor(1e20))


def test_a_segment_of_bf16_ones_does_not_stall():
    ones = torch.ones(4096, dtype=torch.bfloat16, device=DEVICE)
    ids = torch.zeros(4096, dtype=torch.int32, device=DEVICE)
    for lenient in (False, True):
        total = ops.unsorted_segment_sum(ones, ids, 2, allow_nondeterministic=lenient)
        assert total.tolist() == [4096, 0]


def test_segment_sums_of_integers_widen():
    data, ids = tensor([2**31 - 1, 7, 1], dtype=torch.int32), tensor([0, 1, 0])
    assert_close(ops.unsorted_segment_sum(data, ids, 2), tensor([2**31, 7]))
    assert_close(ops.segment_reduce(data, ids, 2, "min"), tensor([1, 7], dtype=torch.int32))


@pytest.mark.parametrize(
    ("dtype", "least", "most"),
    [
        (torch.bool, 0, 1),
        (torch.uint8, 0, 255),
        (torch.int8, -128, 127),
        (torch.int16, -32768, 32767),
    ],
)
def test_an_empty_segment_holds_a_limit_of_its_dtype(dtype, least, most):
    data, ids = tensor([1, 0]).to(dtype), tensor([0, 0])
    assert ops.segment_reduce(data, ids, 2, "max").tolist() == [1, least]
    assert ops.segment_reduce(data, ids, 2, "min").tolist() == [0, most]


def test_a_bool_sum_does_not_wrap_around():
    assert_close(ops.sum(tensor([True] * 256), dtype=torch.bool), tensor(True))


def test_a_plan_or_sorted_ids_change_nothing():
    data = random(30, 40, 2, requires_grad=True)
    ids = torch.randint(-1, 800, (1200,), device=DEVICE).sort().values.view(30, 40)
    plain = ops.segment_reduce(data, ids, 800, "max")
    slope = torch.autograd.grad(plain, data, torch.ones_like(plain))
    for known in ({"plan": ops.plan_segments(ids, 800)}, {"sorted": True}):
        result = ops.segment_reduce(data, ids, 800, "max", **known)
        assert_close(result, plain)
        assert_close(torch.autograd.grad(result, data, torch.ones_like(plain)), slope)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int64, torch.float64])
@pytest.mark.parametrize("shape", [None, (), (5,), (3, 1), (3, 5)])
def test_loss_module_matches_torch(dtype, shape):
    x = random(3, 5, dtype=torch.float32)
    target = (random(3, 5) > 0).to(dtype)
    weight = None if shape is None else random(*shape, dtype=torch.float32).abs()
    theirs = torch.nn.MultiLabelSoftMarginLoss(weight, reduction="none")
    ours = ops.MultiLabelSoftMarginLoss(None if weight is None else 0 * weight, reduction="none")
    ours.load_state_dict(theirs.state_dict())
    assert_close(ours(x, target), theirs(x, target * 1), rtol=1e-6, atol=1e-6)


def test_loss_of_extreme_logits():
    x, target = tensor([[1e4], [math.inf], [20]]), tensor([[0], [1], [1]])
    loss = ops.multilabel_soft_margin_loss(x, target, reduction="none")
    assert_close(loss, tensor([1e4, 0, 2.0611536e-9]), rtol=1e-5, atol=0)
