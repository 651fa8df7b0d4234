"""The two steps of graph attention: a softmax over each node's edges, and a weighted sum."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from ._arguments import check_optional, flag, widened
from ._autograd import Tangents
from ._operator import Gradient, Operator
from ._plan import Planned
from ._public import public
from ._segment_arguments import admits_atomics, gathered, grouped
from ._segment_operators import CHECKS, GROUPING, Grouping, ids_of_offsets

__all__ = ["gather_segment_sum", "segment_softmax"]


def _softmax_formula(y: Tensor, dy: Tensor, *grouping: Any) -> Tensor:
    group = Grouping.of(y, *grouping)
    y, dy = widened(y), group.replace_dropped(widened(dy), 0)
    return y * (dy - group.spread(group.reduce("sum", y * dy)))


SOFTMAX = Planned("segment_softmax", f"data {GROUPING} {CHECKS}")
_softmax_backward: Gradient[Tensor] = Gradient(
    "segment_softmax_backward", f"y dy {GROUPING}", _softmax_formula, drop_out_of_range=True
)
SOFTMAX.differentiate(  # its Jacobian is symmetric
    lambda y, _data, *grouping: (y, *grouping[:5]),
    lambda grad, y, *grouping: _softmax_backward(y, grad, *grouping),
    lambda tangents, y, _data, *grouping: _softmax_backward(y, tangents[0], *grouping[:5]),
)

GATHER_SUM = Planned(
    "gather_segment_sum", f"x weight sources {GROUPING} source_plan nondeterministic {CHECKS}"
)
_dot: Operator[Tensor] = Operator(
    "gather_segment_sum_backward", "x dy sources ids offsets rank", drop_out_of_range=True
)


def _send_back(
    dy: Tensor,
    weight: Tensor | None,
    sources: Tensor,
    ids: Tensor,
    offsets: bool,
    rows: int,
    plan: Tensor | None = None,
    source_plan: Tensor | None = None,
    lenient: bool = False,
) -> Tensor:
    """The gradient by x, which has that many rows: the sum along the reversed edges."""
    ids = ids_of_offsets(ids, sources.shape[0]) if offsets else ids
    grouping = sources, rows, source_plan, False, False
    return GATHER_SUM(dy, weight, ids, *grouping, plan, lenient, True, False)


def _sum_gradient(
    grad: Tensor,
    rows: int,
    x: Tensor | None,
    weight: Tensor | None,
    sources: Tensor,
    ids: Tensor,
    offsets: bool,
    plan: Tensor | None,
    source_plan: Tensor | None,
    lenient: bool,
    of_x: bool,
    of_weight: bool,
) -> tuple[Tensor | None, Tensor | None]:
    edges = sources, ids, offsets
    return (
        _send_back(grad, weight, *edges, rows, plan, source_plan, lenient) if of_x else None,
        _dot(x, grad, *edges, weight.ndim) if of_weight and weight is not None else None,
    )


def bilinear(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The tangent of what is linear in each of its first two arguments."""

    def tangent(tangents: Tangents, _output: Tensor, a: Tensor, b: Tensor, *rest: Any) -> Tensor:
        of_a, of_b = tangents[:2]
        if of_a is None or of_b is None:
            return product(a, of_b, *rest) if of_a is None else product(of_a, b, *rest)
        return product(of_a, b, *rest) + product(a, of_b, *rest)

    return tangent


GATHER_SUM.differentiate(
    lambda _output, x, weight, sources, ids, _segments, plan, _sorted, offsets, *others: (
        *(x.shape[0], None if weight is None else x),
        *(weight, sources, ids, offsets, plan, *others[:2]),
    ),
    _sum_gradient,
    bilinear(lambda *arguments: GATHER_SUM(*arguments[:-2], True, False)),
    choosing=2,
)
_dot.differentiate(
    lambda _dweight, *arguments: arguments[:5],
    lambda grad, x, dy, sources, ids, offsets: (
        _send_back(dy, grad, sources, ids, offsets, x.shape[0]),
        GATHER_SUM(
            x, grad, sources, ids, dy.shape[0], None, False, offsets, None, False, True, False
        ),
    ),
    bilinear(_dot),
)


@public
def segment_softmax(
    data: Tensor,
    ids: Tensor | None = None,
    num_segments: int | None = None,
    *,
    offsets: Tensor | None = None,
    dim: int = 0,
    per_element: bool = False,
    plan: Tensor | None = None,
    sorted: bool = False,
    drop_out_of_range: bool = False,
) -> Tensor:
    """The softmax of each column over the rows of a segment.

    It is 0 in a row that is padding and where `data` is -inf. The ids and the keywords are those of
    `segment_reduce`.
    """
    data, group, layout = grouped(data, ids, num_segments, offsets, dim, plan, sorted, per_element)
    checks = flag(drop_out_of_range, "drop_out_of_range"), plan is not None
    group.share_plan(data)
    return layout.rows_back(SOFTMAX(data, *group.arguments(), *checks))


@public
def gather_segment_sum(
    x: Tensor,
    sources: Tensor,
    ids: Tensor | None = None,
    num_segments: int | None = None,
    weight: Tensor | None = None,
    *,
    offsets: Tensor | None = None,
    dim: int = 0,
    plan: Tensor | None = None,
    sorted: bool = False,
    source_plan: Tensor | None = None,
    drop_out_of_range: bool = False,
    allow_nondeterministic: bool = False,
) -> Tensor:
    """out[ids[e]] += weight[e] · x[sources[e]], without storing those rows.

    `offsets` run over the sources, as in a CSR matrix, and the rows of x run along `dim`. `weight`
    is [edges], or has the first dims of x with the edges at `dim`, such as [edges, heads]. Its dims
    of length 1 broadcast.

    An edge with a negative end is padding. An end that is too large raises `IndexError`, or is
    padding with `drop_out_of_range`. `plan` and `sorted` speak of `ids`. `source_plan` is
    `plan_segments(sources, x.shape[dim])`, and saves the sort in the gradient of x.
    `allow_nondeterministic` is that of `segment_reduce`, and holds for that gradient too.
    """
    x, weight, group, layout = gathered(
        x, sources, ids, num_segments, weight, offsets, dim, plan, sorted
    )
    check_optional(source_plan, "source_plan")
    drop = flag(drop_out_of_range, "drop_out_of_range")
    verify = plan is not None or source_plan is not None
    lenient = admits_atomics(allow_nondeterministic)
    result = GATHER_SUM(x, weight, sources, *group.arguments(), source_plan, lenient, drop, verify)
    return layout.segments_back(result)
