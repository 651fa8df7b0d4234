"""A logcumsumexp and a segment sum whose data is split between processes.

    torchrun --standalone --nproc-per-node 2 example/sharded.py

A GPU build needs a GPU for each process, and talks over NCCL or RCCL. The host build uses gloo.
"""

import os
import sys

import torch
import torch.distributed as dist
from torch import Tensor

import ops_torch


def sharded_logcumsumexp(piece: Tensor, dim: int) -> Tensor:
    """This rank's piece of the scan of all pieces, in the order of the ranks.

    A state is the scan's last value in float64, so the states are combined by the same scan. No
    rank waits for another's result, only for its total.
    """
    _, total = ops_torch.logcumsumexp(piece, dim, return_state=True)
    totals = [torch.empty_like(total) for _ in range(dist.get_world_size())]
    dist.all_gather(totals, total)
    before = ops_torch.logcumsumexp(torch.stack(totals), 0, exclusive=True)[dist.get_rank()]
    result: Tensor = ops_torch.logcumsumexp(piece, dim, initial=before)
    return result


def sharded_segment_sum(rows: Tensor, ids: Tensor, segments: int) -> Tensor:
    """The sums over all ranks' rows, on every rank. They are added in the order of the ranks, so
    the bits do not depend on the way in which the library would do an all-reduce."""
    own = ops_torch.unsorted_segment_sum(rows, ids, segments)
    parts = [torch.empty_like(own) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, own)
    return ops_torch.sum(torch.stack(parts), 0)


def compare(device: torch.device) -> bool:
    """Every rank draws the same whole problem, to set its share against one device's result."""
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    x = (5 * torch.randn(3, 10_001)).to(device)
    x[0, :7000] = -torch.inf  # padding that fills the first piece
    rows, ids = torch.randn(5001, 16).to(device), torch.randint(-1, 40, (5001,)).to(device)

    def own(whole: Tensor, dim: int) -> Tensor:
        return whole.tensor_split(ranks, dim)[rank]

    results = {
        "logcumsumexp": (sharded_logcumsumexp(own(x, 1), 1), own(ops_torch.logcumsumexp(x, 1), 1)),
        "segment sum": (
            sharded_segment_sum(own(rows, 0), own(ids, 0), 40),
            ops_torch.unsorted_segment_sum(rows, ids, 40),
        ),
    }
    matches = {name: torch.allclose(*pair, rtol=1e-5, atol=1e-5) for name, pair in results.items()}
    for name, match in matches.items():
        verdict = "matches" if match else "differs from"
        print(f"rank {rank} of {ranks}: the {name} {verdict} that of one device\n", end="")
    return all(matches.values())


def main() -> None:
    if "LOCAL_RANK" not in os.environ:
        sys.exit(__doc__)
    on_gpu = ops_torch.backend != "host"
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if on_gpu else "gloo")  # ROCm builds of torch say "nccl" too
    matches = compare(device)
    dist.destroy_process_group()
    sys.exit(0 if matches else 1)


if __name__ == "__main__":
    main()
