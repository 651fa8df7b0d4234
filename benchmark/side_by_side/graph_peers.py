"""What graph networks use in place of a segment softmax and of a sum of gathered rows."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from .case import Call, Case
from .torch_peers import bind_eager


def takes_geometric(case: Case) -> bool:
    return case.forward == "segment_softmax"


def bind_geometric(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """It needs int64 ids, which are made before the timing."""
    from torch_geometric.utils import softmax

    widened = [(data, ids.long(), *rest) for data, ids, *rest in sets]
    return bind_eager(case, widened, partial(softmax, num_nodes=case.segments))


def takes_sparse(case: Case) -> bool:
    return case.function == "gather_segment_sum"


def bind_sparse(case: Case, sets: Sequence[Sequence[Tensor]]) -> list[Call]:
    """The CSR matrix is made before the timing, as our plan is."""

    def matrix(weight: Tensor, x: Tensor, sources: Tensor, ids: Tensor) -> Tensor:
        edges = torch.stack((ids, sources)).long()
        shape = (case.segments, len(x))
        return torch.sparse_coo_tensor(edges, weight, shape, check_invariants=True).to_sparse_csr()

    return [partial(torch.sparse.mm, matrix(*inputs), inputs[1]) for inputs in sets]
