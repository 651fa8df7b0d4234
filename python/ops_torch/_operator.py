"""Registers operators with torch, which gives them autograd, fake tensors and compilation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from . import _native
from ._abi import MAX_RANK
from ._autograd import Derivatives, as_tuple, differentiated_as, pull_back, registry
from ._batching import as_more_lines, by_ids, in_a_loop
from ._internals import in_forward_mode, never_compiled
from ._library import Function, check_one_device
from ._schema import Arguments, Parameter, allocator, parameters_of, picker

Result = TypeVar("Result")

_TYPES = {"flag": "bool", "dims": "int[]", "real": "float", "choice": "str"}

# The arguments that an operator may have beside its operation's.
_OWN_TYPES = {
    "keepdim": "bool",
    "dtype": "ScalarType",  # of the results
    "shape": "SymInt[]",  # the full one
    "segments": "SymInt",
    "rows": "SymInt",  # over which offsets run
    "fill": "float?",
    "rank": "int",  # of a prefix
    "eps": "float",  # for the formula of a gradient
    "return_state": "bool",
    "return_entropy": "bool",
    "wants_dweight": "bool",
    "wants_dbias": "bool",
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
        self.parameters = known = parameters_of(operation)
        written = {each.name: None for each in known.values() if each.written and not each.optional}
        outputs: dict[str, str | None] = {**written, **(also or {})}
        self.outputs = [known[each] for each in outputs]
        self._allocators = [allocator(each, known[names[0]], names) for each in self.outputs]
        self._switches = [
            (i, names.index(switch)) for i, switch in enumerate(outputs.values()) if switch
        ]

        inputs = [each for each in names if each in known and known[each].kind == "tensor"]
        settings = [e for e in names if (e in known and e not in inputs) or e == "nondeterministic"]
        self._function = Function(operation, (*inputs, *outputs), settings, fixed)
        places = [names.index(each) for each in inputs]
        self._positions = [*places, *range(len(names), len(names) + len(outputs))]
        self._inputs = picker(places)
        self._settings = picker([names.index(each) for each in settings])

        declared = [f"{_OWN_TYPES.get(each) or _type_of(known[each])} {each}" for each in names]
        schema = f"{self.name}({', '.join(declared)}) -> ({', '.join(['Tensor'] * len(outputs))})"
        registry.define(schema, tags=torch.Tag.pt2_compliant_tag)
        registry.impl(self.name, self._dispatched, "CompositeExplicitAutograd")
        self.overload = getattr(torch.ops.ops_torch, self.name).default
        # For plain tensors that need a gradient. `_native.call` says what it is given.
        self.recorded: Callable[..., Any] = lambda *given: self.overload(*given[-1][1])
        self.batched: Callable[..., Any] = (
            by_ids if "ids" in names else as_more_lines
        )  # the rule for `vmap`
        torch.library.register_fake(self.overload, self.fake, lib=registry)
        torch.library.register_vmap(self.overload, self._vmap, lib=registry)

    def differentiate(self, *rules: Any, **options: Any) -> None:
        """Takes what `Derivatives` takes."""
        derivatives = Derivatives(*rules, **options)
        derivatives.register(self.name)
        self.recorded = derivatives.eager(self.name)

    def linear(self, tangents: Arguments, _outputs: Result, *given: Any) -> Result:
        """The `tangent` of an operator that is linear in its first argument."""
        return self(tangents[0], *given[1:])

    def unwanted(self, given: Arguments) -> list[int]:
        return [i for i, k in self._switches if given[k] is None or given[k] is False]

    def allocate(self, given: Arguments) -> list[Any]:
        """The outputs, for real or fake tensors. Those that are not wanted are None."""
        if not self._switches:
            return [make(given) for make in self._allocators]
        unwanted = self.unwanted(given)
        return [None if i in unwanted else make(given) for i, make in enumerate(self._allocators)]

    def fill(self, outputs: Sequence[Tensor | None], given: Arguments) -> None:
        self._function((*self._inputs(given), *outputs), self._settings(given))

    def run(self, *arguments: Any) -> Result:
        outputs = self.allocate(arguments)
        self.fill(outputs, arguments)
        return outputs[0] if len(outputs) == 1 else _returned(outputs)  # type: ignore[return-value]

    def _dispatched(self, *arguments: Any) -> Result:
        return self.run(*[tuple(each) if type(each) is list else each for each in arguments])

    def fake(self, *arguments: Any) -> Result:
        """torch also comes here if only one of the tensors is on the meta device."""
        check_one_device([each.device for each in arguments if isinstance(each, Tensor)])
        outputs = self.allocate(arguments)
        return outputs[0] if len(outputs) == 1 else _returned(outputs)  # type: ignore[return-value]

    def _vmap(self, info: Any, dims: tuple[Any, ...], *arguments: Any) -> tuple[Any, Any]:
        given, dim_of = (dict(zip(self.names, each, strict=True)) for each in (arguments, dims))
        tensors = [name for name in given if isinstance(given[name], Tensor)]
        rank = max(given[name].ndim + (dim_of[name] is None) for name in tensors)
        rule = self.batched if rank < MAX_RANK else in_a_loop  # an output may have one dim more
        return rule(self, info.batch_size, given, dim_of)

    def __call__(self, *arguments: Any) -> Result:
        """The dispatcher takes longer than the rest of a call, and plain tensors can do without."""
        if is_dynamo_compiling():
            return self.overload(*arguments)  # type: ignore[no-any-return]
        return _native.call(self, arguments)  # type: ignore[no-any-return]

    def prepare(self, *arguments: Any) -> Callable[..., Result]:
        """`run`, for all plain tensors that have these layouts and all equal values."""
        return self.launch(*arguments) if self.only_launches(arguments) else self.run

    def launch(self, *arguments: Any) -> Callable[..., Result]:
        """It makes the outputs and launches the kernel, with no Python on the way."""
        outputs = self.allocate(arguments)
        tensors, values = (*self._inputs(arguments), *outputs), self._settings(arguments)
        return self._function.launch(tensors, values, self._positions, _returned(outputs))

    def only_launches(self, given: Arguments) -> bool:
        """Whether `run` does no more for such arguments than it does in this class."""
        return self.inherits_from(Operator)

    def inherits_from(self, base: type) -> bool:
        """Whether it runs by the methods of that class."""
        steps = "run", "allocate", "fill"
        return all(getattr(type(self), step) is getattr(base, step) for step in steps)


class Gradient(Operator[Result]):
    """The kernel of a gradient. Its own derivatives are those of `formula`, which computes the same
    from the same arguments, and in reverse mode runs only once they are asked for."""

    def __init__(
        self, operation: str, arguments: str, formula: Callable[..., Any], **options: Any
    ) -> None:
        super().__init__(operation, arguments, **options)
        self.formula = formula
        self.differentiate(lambda _outputs, *given: given, self._pull_back, self._refuse, True)

    @never_compiled  # compiled autograd would trace it with tensors that require no gradient
    def _pull_back(self, grads: tuple[Tensor, ...], *given: Any) -> tuple[Tensor | None, ...]:
        def formula(tensors: dict[int, Tensor]) -> tuple[Tensor, ...]:
            results = self.formula(*(tensors.get(i, each) for i, each in enumerate(given)))
            results = as_tuple(results)
            return tuple(each.to(grad.dtype) for each, grad in zip(results, grads, strict=False))

        floats = {
            i: each
            for i, each in enumerate(given)
            if isinstance(each, Tensor) and each.is_floating_point()
        }
        found = pull_back(formula, floats, grads)
        return tuple(found.get(i) for i in range(len(given)))

    def _refuse(self, *_: Any) -> None:
        raise NotImplementedError(f"{self.name} has a forward mode only as part of a gradient")

    def __call__(self, *arguments: Any) -> Result:
        def kernel() -> Result:
            return Operator.__call__(self, *arguments)

        if not in_forward_mode():
            return kernel()
        return differentiated_as(kernel, lambda: self.formula(*arguments))  # type: ignore[no-any-return]


class GradientLikeInput(Gradient[Tensor]):
    """dx has the layout of x, so that the two are walked together."""

    def allocate(self, given: Arguments) -> list[Tensor]:
        return [torch.empty_like(given[0])]

    def only_launches(self, given: Arguments) -> bool:
        return self.inherits_from(GradientLikeInput)
