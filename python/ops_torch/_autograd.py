"""Gives an operator its derivatives, in reverse and in forward mode.

`torch.library.register_autograd` has no forward mode and does not work under `torch.func`. So an
operator gets an autograd kernel as torch's own have, which each transform calls at its own level.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._internals import (
    SingleLevelFunction,
    are_transforms_active,
    bare_apply,
    below_autograd,
    compiled_only_inlined,
    in_forward_mode,
    is_forward_grad_enabled,
    is_of_a_transform,
    set_forward_grad_enabled,
    single_level_functions,
    unwrap_if_ended,
)
from ._native import split

registry = torch.library.Library("ops_torch", "DEF")

Tangents = tuple[Any, ...]


def are_derivatives_recorded() -> bool:
    """In a gradient: whether something may differentiate that too."""
    return torch.is_grad_enabled() or in_forward_mode()


def may_be_differentiated(x: Tensor) -> bool:
    """Under a transform a tensor does not tell, and the compiler may be tracing one."""
    if (x.requires_grad and torch.is_grad_enabled()) or torch.compiler.is_compiling():
        return True
    return are_transforms_active() or in_forward_mode()


@contextmanager
def _modes(reverse: bool, forward: bool) -> Iterator[None]:
    with torch.set_grad_enabled(reverse), set_forward_grad_enabled(forward):
        yield


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _restore(ctx: Any, others: tuple[Any, ...]) -> list[Any]:
    """Undoes `split`."""
    saved = iter(ctx.saved_tensors)
    return [next(saved) if each is ... else each for each in others]


def _filled(grad: Tensor | None, layout: tuple[Any, ...]) -> Tensor | None:
    """The gradient of a floating-point output that was not used is 0."""
    shape, dtype, device = layout
    is_missing = grad is None and dtype.is_floating_point
    return torch.zeros(shape, dtype=dtype, device=device) if is_missing else grad


def _unpack(argument: Any) -> tuple[Any, Tensor | None]:
    """An argument without its tangent, and that in its dtype."""
    if not isinstance(argument, Tensor):
        return argument, None
    primal, tangent = forward_ad.unpack_dual(argument, level=0)  # the only one
    return primal, None if tangent is None else tangent.to(primal.dtype)


@dataclass(frozen=True)
class Derivatives:
    """Both rules must be made of functions that have derivatives in turn.

    `keep(outputs, *arguments)` returns the values that the gradient needs. `gradient(grad, *kept)`
    returns that of the first argument, or a tuple for the leading ones. `grad` is that of the first
    output, or with `every_output` a tuple, in which an unused output has zeros if it `fills`, and
    else None. After the kept values it is told, for each of the first `choosing` arguments, whether
    that needs a gradient.

    `tangent(tangents, outputs, *arguments)` is given a tangent or None for each argument. It
    returns that of the first output, or a tuple for the leading ones, in any floating-point dtype.
    """

    keep: Callable[..., tuple[Any, ...]]
    gradient: Callable[..., Any]
    tangent: Callable[..., Any]
    every_output: bool = False
    choosing: int = 0
    fills: bool = True

    def _record(self, ctx: Any, outputs: Any, arguments: tuple[Any, ...]) -> None:
        tensors, ctx.kept = split(self.keep(outputs, *arguments))
        if tensors:
            ctx.save_for_backward(*tensors)
        if type(outputs) is not tuple:
            return
        if not (self.every_output and self.fills):
            ctx.set_materialize_grads(False)
        elif any(each.dtype is torch.int64 for each in outputs):  # which torch would fill too
            ctx.set_materialize_grads(False)
            ctx.layouts = [(each.shape, each.dtype, each.device) for each in outputs]

    def _backward(self) -> Callable[..., Any]:
        """A plain function, since compiled autograd takes no method."""

        @compiled_only_inlined  # a guard would unpack a checkpoint's tensors a second time
        def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
            needed = ctx.needs_input_grad
            if self.every_output and hasattr(ctx, "layouts"):
                grads = tuple(map(_filled, grads, ctx.layouts))
            grad = grads if self.every_output else grads[0]
            if grad is None or (not self.fills and all(each is None for each in grads)):
                return (None,) * len(needed)
            chosen = (*needed, *[False] * self.choosing)[: self.choosing]
            found = as_tuple(self.gradient(grad, *_restore(ctx, ctx.kept), *chosen))
            return (*found, *[None] * (len(needed) - len(found)))

        return backward

    def _jvp(self, ctx: Any, *given: Tensor | None) -> Any:
        # torch turns forward mode off here, which would lose the tangents of an outer `jvp`.
        with set_forward_grad_enabled(True):
            values = _restore(ctx, ctx.everything)
            count = len(given) - 1
            duals = [_unpack(each) for each in values[:count]]
            arguments, tangents = zip(*duals, strict=True)
            outputs = tuple(values[count:])
            results = outputs if len(outputs) > 1 else outputs[0]
            found = as_tuple(self.tangent(tangents, results, *arguments))
            return tuple(
                each.to(output.dtype) if output.is_floating_point() else None
                for each, output in zip(found, outputs, strict=True)
            )

    def eager(self, name: str) -> Callable[..., Any]:
        """Its last argument is a function and that one's arguments. It gives the result a gradient,
        for plain tensors outside forward mode and any transform."""

        def forward(ctx: Any, *given: Any) -> Any:
            run, arguments = given[-1]
            outputs = run(*arguments)
            self._record(ctx, outputs, arguments)
            return outputs

        members = {"forward": forward, "backward": staticmethod(self._backward())}
        return bare_apply(type(name, (torch.autograd.Function,), members))

    def register(self, name: str) -> None:
        """Gives them to `torch.ops.ops_torch.<name>`."""
        overload = getattr(torch.ops.ops_torch, name).default

        def forward(ctx: Any, *given: Any) -> Any:
            outputs, arguments = given[-1](), given[:-1]
            self._record(ctx, outputs, arguments)
            tensors, ctx.everything = split((*arguments, *as_tuple(outputs)))
            ctx.save_for_forward(*tensors)
            return outputs

        rules = {"forward": forward, "backward": self._backward(), "jvp": self._jvp}
        members = {key: staticmethod(rule) for key, rule in rules.items()}
        function: Any = type(name, (SingleLevelFunction,), members)

        def kernel(keys: Any, *given: Any) -> Any:
            arguments = [tuple(each) if type(each) is list else each for each in given]
            modes = torch.is_grad_enabled(), is_forward_grad_enabled()

            def redispatch() -> Any:
                """An outer transform needs the modes that a `Function` turns off."""
                with _modes(*modes):
                    return below_autograd(overload, keys, *given)

            if not any(modes):  # only a `Function` can tell cheaply whether there are tangents
                return redispatch()
            with single_level_functions():
                return function.apply(*arguments, redispatch)

        registry.impl(name, kernel, "Autograd", with_keyset=True)


def _batched_substitute(info: Any, dims: tuple[Any, ...], *both: Tensor) -> tuple[Tensor, int]:
    pairs = zip(both, dims, strict=True)
    return _substitute(*(batch_at(0, x, dim, info.batch_size) for x, dim in pairs)), 0


def batch_at(position: int, x: Tensor, dim: int | None, size: int) -> Tensor:
    """An argument of a `vmap` rule, with its batch moved to a position, or broadcast there."""
    return (x.expand(size, *x.shape) if dim is None else x).movedim(dim or 0, position)


# It has the value of its first argument and the derivatives of its second.
registry.define("substitute(Tensor value, Tensor formula) -> Tensor")
registry.impl("substitute", lambda value, _formula: value.clone(), "CompositeExplicitAutograd")
_substitute: Callable[[Tensor, Tensor], Tensor] = torch.ops.ops_torch.substitute.default
torch.library.register_vmap(_substitute, _batched_substitute, lib=registry)  # type: ignore[arg-type]
Derivatives(
    lambda *_: (),
    lambda grad: (None, grad),
    lambda tangents, *_: tangents[1],
).register("substitute")


def differentiated_as(compute: Callable[[], Any], formula: Callable[[], Any]) -> Any:
    """Computes gradients whose own derivatives, if they are recorded, are those of `formula`."""
    with _modes(False, False):
        values = compute()
    if not are_derivatives_recorded():
        return values
    if isinstance(values, Tensor):
        return _substitute(values, formula())
    found = tuple(map(_substitute, values, formula()))
    return (*found, *values[len(found) :])  # outputs that were not wanted


def pull_back(
    function: Callable[[dict[int, Tensor]], tuple[Tensor, ...]],
    tensors: dict[int, Tensor],
    grads: tuple[Tensor, ...],
) -> dict[int, Tensor]:
    """The gradients of a function, inside a backward pass. `grads` may be more than its outputs.

    An unused tensor gets zeros, since compiled autograd cannot add None.
    """
    # What `torch.func.vjp` returns runs after its transform, whose tensors then record nothing.
    if are_transforms_active() or any(map(is_of_a_transform, tensors.values())):
        primals = {i: unwrap_if_ended(each) for i, each in tensors.items()}
        outputs, vjp = torch.func.vjp(function, primals)[:2]
        return vjp(grads[: len(outputs)])[0]  # type: ignore[no-any-return]
    # `torch.func` refuses to run under saved-tensor hooks.
    is_recorded = torch.is_grad_enabled()
    with torch.enable_grad():
        wanted = {i: each.view_as(each) for i, each in tensors.items() if each.requires_grad}
        pairs = [
            pair for pair in zip(function(wanted), grads, strict=False) if pair[0].requires_grad
        ]
        if not pairs:
            return {i: torch.zeros_like(each) for i, each in wanted.items()}
        outputs, grads = zip(*pairs, strict=True)
    found = torch.autograd.grad(
        outputs, [*wanted.values()], grads, None, is_recorded, materialize_grads=True
    )
    return dict(zip(wanted, found, strict=True))
