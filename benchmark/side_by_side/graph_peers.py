"""What graph networks use in place of a segment softmax."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor

from .case import Case
from .inputs import Call
from .torch_peers import bind_eager


def takes_geometric(case: Case) -> bool:
    return case.forward == "segment_softmax"


def bind_geometric(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """It needs int64 ids, which are made before the timing."""
    from torch_geometric.utils import softmax

    widened = [(data, ids.long(), *rest) for data, ids, *rest in sets]
    return bind_eager(case, widened, partial(softmax, num_nodes=case.segments))
