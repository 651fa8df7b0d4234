"""Registers operators with torch, which gives them autograd, fake tensors and compilation."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._pytree import tree_map

from ._library import ON_GPU, Function, check_one_device
from ._schema import Arguments, Parameter, allocator, parameters_of, picker

Result = TypeVar("Result")

_registry = torch.library.Library("ops_torch", "DEF")

_PLAIN_TENSORS = {Tensor, torch.nn.Parameter}
_PLAIN_VALUES = {int, float, bool, str, tuple, torch.Size, torch.dtype, type(None)}


class _LastDerivative(torch.autograd.Function):
    """Passes a gradient on as one that depends on `sources` and cannot be differentiated."""

    generate_vmap_rule = True

    @staticmethod
    def forward(name: str, gradient: Tensor, *sources: Tensor) -> Tensor:
        return gradient.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.operator = inputs[0]

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> None:
        raise NotImplementedError(f"{ctx.operator} has no second derivative")


def last_derivatives(
    name: str, compute: Callable[[], tuple[Tensor, ...]], *sources: Tensor | None
) -> tuple[Tensor, ...]:
    """Computes gradients from `sources` in a way that autograd must not see through."""
    with torch.no_grad():
        gradients = compute()
    if torch.is_grad_enabled():
        gradients = tuple(_LastDerivative.apply(name, each, *sources) for each in gradients)
    return gradients


def last_derivative(name: str, compute: Callable[[], Tensor], *sources: Tensor | None) -> Tensor:
    return last_derivatives(name, lambda: (compute(),), *sources)[0]


class _Substitute(torch.autograd.Function):
    """Has the value of its first argument and the derivatives of its second."""

    generate_vmap_rule = True

    @staticmethod
    def forward(value: Tensor, formula: Tensor) -> Tensor:
        return value.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, grad


def differentiated_as(compute: Callable[[], Tensor], formula: Callable[[], Tensor]) -> Tensor:
    """Computes a gradient whose own derivatives, if they are recorded, are those of `formula`."""
    with torch.no_grad():
        gradient = compute()
    if torch.is_grad_enabled():
        gradient = _Substitute.apply(gradient, formula())
    return gradient


def _is_watched() -> bool:
    """Whether something expects to see each operator that runs."""
    return bool(
        torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
        or torch.autograd.profiler._is_profiler_enabled
    )


def _is_plain(x: Tensor) -> bool:
    """Whether its memory holds its values, where libops can read them."""
    on_device = x.is_cuda if ON_GPU else x.is_cpu
    return on_device and torch._C._has_storage(x) and not (x.is_neg() or x._is_zerotensor())


def _autograd_function(name: str, **members: Any) -> Any:
    function: Any = type(name, (torch.autograd.Function,), members)
    return function.apply


_TYPES = {"flag": "bool", "dims": "int[]", "real": "float", "choice": "str"}

# The arguments that an operator may have beside its operation's.
_OWN_TYPES = {
    "keepdim": "bool",
    "dtype": "ScalarType",  # of the results
    "shape": "SymInt[]",  # the full one
    "segments": "SymInt",
    "rank": "int",  # of a prefix
    "return_state": "bool",
    "nondeterministic": "bool",
    "verify_plan": "bool",
    "source_plan": "Tensor?",
}


def _type_of(parameter: Parameter) -> str:
    if parameter.kind == "tensor":
        return "Tensor?" if parameter.optional else "Tensor"
    return _TYPES.get(parameter.kind, "int")


def _returned(outputs: Sequence[Any]) -> tuple[Tensor, ...]:
    """An operator always has the same outputs, so one that is not wanted is empty."""
    return tuple([outputs[0].new_empty(size=(0,)) if each is None else each for each in outputs])


class Operator(Generic[Result]):
    """`torch.ops.ops_torch.<name>`, which runs an operation of libops on arguments of these names.

    It returns the operation's outputs, and then the optional ones in `also`. If one of those maps
    to an argument that is False or None, it is empty. `fixed` are options with one value.
    """

    def __init__(
        self,
        operation: str,
        arguments: str,
        *,
        name: str = "",
        also: Mapping[str, str | None] | None = None,
        **fixed: Any,
    ) -> None:
        self.name = name or operation
        self.names = names = arguments.split()
        known = parameters_of(operation)
        written = {each.name: None for each in known.values() if each.written and not each.optional}
        outputs: dict[str, str | None] = {**written, **(also or {})}
        self._allocators = [allocator(known[each], known[names[0]], names) for each in outputs]
        self._switches = [
            (i, names.index(switch)) for i, switch in enumerate(outputs.values()) if switch
        ]

        inputs = [each for each in names if each in known and known[each].kind == "tensor"]
        settings = [e for e in names if (e in known and e not in inputs) or e == "nondeterministic"]
        self._function = Function(operation, (*inputs, *outputs), settings, fixed)
        self._inputs = picker([names.index(each) for each in inputs])
        self._settings = picker([names.index(each) for each in settings])

        declared = [f"{_OWN_TYPES.get(each) or _type_of(known[each])} {each}" for each in names]
        schema = f"{self.name}({', '.join(declared)}) -> ({', '.join(['Tensor'] * len(outputs))})"
        _registry.define(schema, tags=torch.Tag.pt2_compliant_tag)
        _registry.impl(self.name, self._dispatched, "CompositeExplicitAutograd")
        self.overload = getattr(torch.ops.ops_torch, self.name).default
        self.recorded = self.overload  # for plain tensors that need a gradient
        self.transformed = self.overload  # for those of torch.func
        torch.library.register_fake(self.overload, self._fake, lib=_registry)
        torch.library.register_vmap(self.overload, self._loop, lib=_registry)

    def differentiate(
        self,
        keep: Callable[..., tuple[Any, ...]],
        gradient: Callable[..., Any],
        every_output: bool = False,
        choosing: int = 0,
    ) -> None:
        """Gives the operator a gradient.

        `keep(outputs, *arguments)` returns the values that it needs, and `gradient(grad, *kept)`
        returns the gradient of the first argument, or a tuple for the leading ones. `grad` is that
        of the first output, or with `every_output` a tuple. After the kept values it is told, for
        each of the first `choosing` arguments, whether that needs a gradient.
        """

        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Result) -> None:
            kept = keep(output, *inputs)
            ctx.save_for_backward(*(each if isinstance(each, Tensor) else None for each in kept))
            ctx.values = [None if isinstance(each, Tensor) else each for each in kept]
            ctx.arity = len(inputs)

        def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
            grad = grads if every_output else grads[0]
            pairs = zip(ctx.saved_tensors, ctx.values, strict=True)
            kept = (value if saved is None else saved for saved, value in pairs)
            found = gradient(grad, *kept, *ctx.needs_input_grad[:choosing])
            leading = found if isinstance(found, tuple) else (found,)
            return (*leading, *[None] * (ctx.arity - len(leading)))

        def forward(ctx: Any, *inputs: Any) -> Result:
            output = self.run(*inputs)
            setup_context(ctx, inputs, output)
            return output

        torch.library.register_autograd(
            self.overload, backward, setup_context=setup_context, lib=_registry
        )
        self.recorded = _autograd_function(self.name, forward=forward, backward=backward)
        # A `setup_context` makes each call slower, and only torch.func needs one.
        self.transformed = _autograd_function(
            self.name,
            forward=lambda *inputs: self.overload(*inputs),
            setup_context=setup_context,
            backward=backward,
            generate_vmap_rule=True,
        )

    def allocate(self, given: Arguments) -> list[Any]:
        """The outputs, for real or fake tensors. Those that are not wanted are None."""
        if not self._switches:
            return [make(given) for make in self._allocators]
        unwanted = [i for i, k in self._switches if given[k] is None or given[k] is False]
        return [None if i in unwanted else make(given) for i, make in enumerate(self._allocators)]

    def fill(self, outputs: Sequence[Tensor | None], given: Arguments) -> None:
        self._function((*self._inputs(given), *outputs), self._settings(given))

    def run(self, *arguments: Any) -> Result:
        outputs = self.allocate(arguments)
        self.fill(outputs, arguments)
        return outputs[0] if len(outputs) == 1 else _returned(outputs)  # type: ignore[return-value]

    def _dispatched(self, *arguments: Any) -> Result:
        return self.run(*[tuple(each) if type(each) is list else each for each in arguments])

    def _fake(self, *arguments: Any) -> Result:
        """torch also comes here if only one of the tensors is on the meta device."""
        check_one_device([each.device for each in arguments if isinstance(each, Tensor)])
        outputs = self.allocate(arguments)
        return outputs[0] if len(outputs) == 1 else _returned(outputs)  # type: ignore[return-value]

    def _loop(self, info: Any, dims: tuple[Any, ...], *arguments: Any) -> tuple[Any, Any]:
        """The rule for `vmap`. torch's own loop cannot find the shapes of an empty batch."""

        def entry(take: Callable[[Tensor], Tensor]) -> list[Any]:
            return [
                take(each.movedim(dim, 0)) if isinstance(dim, int) else each
                for each, dim in zip(arguments, dims, strict=True)
            ]

        if info.batch_size == 0:
            sample = self._fake(*entry(lambda batch: batch.new_empty(batch.shape[1:])))
            return tree_map(lambda each: each.new_empty((0, *each.shape)), sample), 0
        results = [self.overload(*entry(itemgetter(i))) for i in range(info.batch_size)]
        return tree_map(lambda *each: torch.stack(each), *results), 0

    def __call__(self, *arguments: Any) -> Result:
        if forward_ad._current_level >= 0:
            self._refuse_tangents(arguments)
        route = self.overload if torch.compiler.is_compiling() else self._route(arguments)
        return route(*arguments)  # type: ignore[no-any-return]

    def _refuse_tangents(self, arguments: tuple[Any, ...]) -> None:
        """torch would drop them in silence. A compiler or a transform can hide one."""
        hidden = torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()
        tensors = (each for each in arguments if isinstance(each, Tensor))
        if hidden or any(forward_ad.unpack_dual(each).tangent is not None for each in tensors):
            raise NotImplementedError(f"{self.name} has no forward-mode derivative")

    def _route(self, arguments: tuple[Any, ...]) -> Any:
        """The dispatcher takes as long as the rest of a call, and plain tensors can do without."""
        if torch._C._are_functorch_transforms_active():
            return self.transformed
        tracked = False
        for each in arguments:
            if type(each) in _PLAIN_TENSORS and _is_plain(each):
                tracked |= each.requires_grad
            elif type(each) not in _PLAIN_VALUES:
                return self.overload
        if _is_watched():
            return self.overload
        return self.recorded if tracked and torch.is_grad_enabled() else self.run
