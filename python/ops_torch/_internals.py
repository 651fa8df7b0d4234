"""Every private name of torch that the package uses."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C._dynamo import eval_frame
from torch._C._functorch import TransformType
from torch._compile import _disable_dynamo
from torch._functorch.utils import enable_single_level_autograd_function
from torch._higher_order_ops.wrap import tag_activation_checkpoint
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad, profiler
from torch.autograd.function import _SingleLevelFunction
from torch.utils import _device, _pytree, checkpoint

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

# Modes. One is on if its test holds, or if its variable has another value than this.

are_transforms_active = torch._C._are_functorch_transforms_active
is_of_a_transform = torch._C._functorch.is_functorch_wrapped_tensor  # also one that has ended
unwrap_if_ended = torch._C._functorch.unwrap_if_dead
has_function_mode = torch._C._is_torch_function_mode_enabled
MODE_TESTS = (are_transforms_active, torch._C._len_torch_dispatch_stack, has_function_mode)
MODE_VARIABLES = (
    (vars(forward_ad), "_current_level", -1),
    (vars(profiler), "_is_profiler_enabled", False),
)
function_modes = torch.overrides._get_current_function_mode_stack
push_function_mode = torch._C._push_on_torch_function_stack
pop_function_mode = torch._C._pop_torch_function_stack
DefaultDeviceMode = _device.DeviceContext
tracing_state = torch._C._get_tracing_state


def is_watched() -> bool:
    """Whether a transform, a dispatch mode or a trace stands between a call and its kernel."""
    return bool(are_transforms_active() or torch._C._len_torch_dispatch_stack() or tracing_state())


def in_forward_mode() -> bool:
    """It misses a dual level that a compiled graph has entered."""
    transforms = torch._C._functorch.get_interpreter_stack() if are_transforms_active() else ()
    in_dual_level = forward_ad._current_level >= 0
    return in_dual_level or any(each.key() == TransformType.Jvp for each in transforms)


# Tensors and devices.

# False in torch 2.10, and true in 2.14.
AUTOCAST_WIDENS_RMS_NORM = torch._C._dispatch_has_kernel_for_dispatch_key(
    "aten::rms_norm", "AutocastCUDA"
)
TRACING_TENSOR_TYPES = FakeTensor, FunctionalTensor
is_zero_tensor = Tensor._is_zerotensor
current_gpu = getattr(torch._C, "_cuda_getDevice", None)  # None if torch is built for the CPU
raw_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)  # of a device


def version_of(x: Tensor) -> int | None:
    """It counts the writes."""
    return None if x.is_inference() else x._version


# Autograd kernels.

SingleLevelFunction = _SingleLevelFunction
single_level_functions = enable_single_level_autograd_function
is_forward_grad_enabled = torch._C._is_fwd_grad_enabled
set_forward_grad_enabled = forward_ad._set_fwd_grad_enabled


def below_autograd(overload: Any, keys: Any, *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return overload.redispatch(keys & torch._C._after_autograd_keyset, *arguments)


def bare_apply(function: Any) -> Callable[..., Any]:
    """`function.apply` without its Python wrapper, which serves `torch.func`."""
    return super(torch.autograd.Function, function).apply  # type: ignore[no-any-return]


# The compiler. Its public decorators would load it with this package.

never_compiled = _disable_dynamo


def run_while_compiling(function: Decorated) -> Decorated:
    """`torch.compiler.assume_constant_result`: the compiler calls it, and does not trace it."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def compiled_only_inlined(function: Decorated) -> Decorated:
    """Where its caller is not compiled, neither is this function, nor what it calls."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


# Checkpoints.

CheckpointFrame = checkpoint._CheckpointFrame
compiled_checkpoint = tag_activation_checkpoint


def with_side_effects(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Calls it in a compiled subgraph, which would otherwise refuse them."""
    unchecked = torch._dynamo.utils._disable_side_effect_safety_checks_for_current_subtracer
    return unchecked(function, *arguments, **keywords)


# Nested results.

tree_flatten = _pytree.tree_flatten
tree_map = _pytree.tree_map
tree_unflatten = _pytree.tree_unflatten
