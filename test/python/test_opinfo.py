"""PyTorch's own OpInfo samples, under `accelerate()`, against PyTorch."""

import pytest
import torch
from common import DEVICE
from test_torch_features import Recorder
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.testing._internal.common_dtype import integral_types
from torch.utils._pytree import tree_leaves, tree_map

import ops_torch as ops
from ops_torch import _accelerate

pytest.importorskip("expecttest", reason="PyTorch's OpInfo database needs expecttest")
from torch.testing._internal.common_methods_invocations import op_db

# It warns of every variance without degrees of freedom.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAMES = """sum prod mean amax amin argmax argmin logsumexp var std var_mean std_mean max min cumsum
cumprod cummax cummin logcumsumexp diag diag_embed diagflat diagonal_copy norm linalg.vector_norm
nn.functional.multilabel_soft_margin_loss softmax log_softmax nn.functional.cross_entropy
nn.functional.layer_norm nn.functional.rms_norm
nn.functional.binary_cross_entropy_with_logits""".split()  # noqa: SIM905
INFOS = [
    info
    for info in op_db
    if info.name in NAMES and info.variant_test_name not in ("binary", "nuc")  # no reductions
]


def each_info(condition=lambda info: True):
    chosen = [info for info in INFOS if condition(info)]
    return pytest.mark.parametrize("info", chosen, ids=[info.full_name for info in chosen])


def calls(info, dtype, **options):
    """Each sample, as a function of its input and that input."""
    for sample in info.sample_inputs(DEVICE, dtype, **options):
        if (sample.kwargs.get("eps") or 0) < 0:
            continue  # which stays with torch

        def function(x, sample=sample, convert=None, **more):
            given = sample.args, sample.kwargs
            arguments, keywords = tree_map(convert, given) if convert else given
            return info.op(x, *arguments, **keywords, **more)

        yield function, sample.input


def accelerated(function):
    def call(*arguments, **keywords):
        with ops.accelerate():
            return function(*arguments, **keywords)

    return call


def ran_ops(function, x):
    with Recorder() as recorder:
        accelerated(function)(x)
    return any(operator.namespace == "ops_torch" for operator, _ in recorder.calls)


def test_every_name_has_samples():
    assert {info.name for info in INFOS} == set(NAMES)


@each_info()
@pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float32, *integral_types(), torch.bool], ids=str
)
def test_values_dtypes_and_shapes(info, dtype, monkeypatch):
    # ops takes these by a copy, so `accelerate()` would leave them to torch.
    monkeypatch.setattr(_accelerate, "_DTYPES", (*_accelerate._DTYPES, torch.uint8, torch.int16))
    if not info.supports_dtype(dtype, DEVICE):
        return  # which is then torch's error, or more than torch offers
    for function, x in calls(info, dtype):
        assert ran_ops(function, x)
        found, expected = accelerated(function)(x), function(x)
        assert type(found) is type(expected)
        assert_close(found, expected, equal_nan=True, rtol=1e-5, atol=1e-4)


@each_info()
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_16_bit_values_are_rounded_once(info, dtype):
    def double(each):
        if each is dtype:
            return torch.float64
        return each.double() if isinstance(each, torch.Tensor) and each.dtype is dtype else each

    for function, x in calls(info, dtype):
        assert ran_ops(function, x)
        wide = tree_leaves(function(x.double(), convert=double))
        for found, expected in zip(tree_leaves(accelerated(function)(x)), wide, strict=True):
            assert_close(found, expected.to(found.dtype), equal_nan=True)


def test_linalg_norm_takes_vector_norms_and_leaves_matrix_norms():
    info = next(each for each in op_db if each.full_name == "linalg.norm")
    routes = set()
    for function, x in calls(info, torch.float64):
        routes.add(ran_ops(function, x))
        assert_close(accelerated(function)(x), function(x), equal_nan=True)
    assert routes == {False, True}


@each_info(lambda info: info.supports_dtype(torch.complex64, DEVICE))
def test_complex_dtypes_stay_with_torch(info):
    function, x = next(calls(info, torch.complex64))
    assert not ran_ops(function, x)


@each_info(lambda info: info.supports_autograd)
def test_derivatives(info):
    def differentiable(function):
        def call(x):
            outputs = tree_leaves(accelerated(function)(x))
            return tuple(each for each in outputs if each.is_floating_point())

        return call

    options = {"fast_mode": True, "check_undefined_grad": False}
    for function, x in calls(info, torch.float64, requires_grad=True):
        if all(each.isfinite().all() for each in tree_leaves(function(x))):
            assert gradcheck(differentiable(function), x, check_forward_ad=True, **options)
            assert gradgradcheck(differentiable(function), x, check_fwd_over_rev=True, **options)


@each_info()
def test_vmap(info):
    for function, x in calls(info, torch.float64):
        batch = torch.stack([x, x.cos()])
        expected = tree_map(lambda *each: torch.stack(each), *map(function, batch))
        assert_close(accelerated(torch.vmap(function))(batch), expected, equal_nan=True)


@each_info(lambda info: info.supports_out and info.name != "diagonal_copy")
def test_out(info):
    for function, x in calls(info, torch.float64):
        expected = function(x)
        out = tree_map(lambda each: each.new_empty(0), expected)
        out = out if isinstance(out, torch.Tensor) else tuple(out)
        try:
            function(x, out=tree_map(torch.clone, out))
        except TypeError:  # an overload without out
            continue
        assert ran_ops(lambda x, function=function, out=out: function(x, out=out), x)
        assert_close(tree_leaves(out), tree_leaves(expected), equal_nan=True)
