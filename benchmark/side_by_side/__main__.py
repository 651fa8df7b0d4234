"""Times ops and its peers on the same data, and checks our results. Run it again to resume."""

import argparse
import hashlib
import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

import ops_torch
from programs import ProgramError, Programs

from . import (
    cub_peer,
    cusparse_peer,
    graph_peers,
    picks,
    ragged,
    rows,
    scan_peers,
    steps,
    torch_peers,
)
from .host_cost import python_costs
from .inputs import Call
from .random_cases import draw_cases, title
from .results import NAMES, STEPS, BenchmarkError, Results, Run, Target
from .sweep import Peer, plan, sweep
from .timing import device_time, queued_time

PACKAGE = Path(ops_torch.__file__).absolute().parent
BUILD = PACKAGE.parent.parent
MOST_RANDOM_PROBLEMS = 1_000_000
CUDA_PEERS = ("cub", "cusparse")
PEERS = [
    name
    for name in NAMES
    if name != "ops" and (name not in CUDA_PEERS or ops_torch.backend == "cuda")
]
DISTRIBUTIONS = {
    "geometric": "torch_geometric",
    "liger": "liger_kernel",
    "accelerated": "accelerated_scan",
    "fla": "fla_core",
}


def _ask(program: str, *flags: str) -> Any:
    return json.loads("\n".join(Programs(BUILD / "bin").lines(program, *flags)))


def _fastest(bind: Callable[..., Iterable[Sequence[Call]]]) -> Callable[..., float]:
    """For a peer that may have several ways to run a case."""
    return lambda *given: min(device_time(calls)[0] for calls in bind(*given))


def _peer(name: str, versions: dict[str, str]) -> Peer:
    if name == "torch":
        return Peer(lambda *given: device_time(torch_peers.bind_eager(*given))[0], sampled=False)
    if name == "compile":
        return Peer(lambda *given: device_time(torch_peers.bind_compiled(*given))[0])
    if name == "cub":
        library = BUILD / "lib" / "libops_cub_peer.so"
        return Peer(
            lambda *given: device_time(cub_peer.bind(library, *given))[0], takes=cub_peer.takes
        )
    if name == "cusparse":
        return Peer(_fastest(cusparse_peer.bind), takes=cusparse_peer.takes)
    if name in DISTRIBUTIONS:
        package = DISTRIBUTIONS[name]
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            raise BenchmarkError(f"install {package}, or name the others with --peer") from None
    if name == "liger":  # which only `rows` runs
        return Peer(lambda *_: math.nan, takes=lambda _: False)
    if name == "geometric":
        bind = graph_peers.bind_geometric
        return Peer(lambda *given: device_time(bind(*given))[0], takes=graph_peers.takes_geometric)
    if name == "accelerated":
        return Peer(_fastest(scan_peers.bind_accelerated), takes=scan_peers.takes_accelerated)
    if name == "fla":
        return Peer(_fastest(scan_peers.bind_fla), takes=scan_peers.takes_fla)
    try:
        from . import jax_peer
    except ImportError as error:
        raise BenchmarkError(f"{error}; install JAX, or name the others with --peer") from None
    if not jax_peer.on_gpu():
        raise BenchmarkError("this JAX has no GPU; name the other peers with --peer")
    versions["JAX"] = jax_peer.VERSION
    return Peer(lambda *given: queued_time(jax_peer.bind(*given), jax_peer.wait))


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= MOST_RANDOM_PROBLEMS:
        raise argparse.ArgumentTypeError(f"expected 1 to {MOST_RANDOM_PROBLEMS}, but got {text!r}")
    return int(text)


def _parse(listing: Any) -> argparse.Namespace:
    operations = list(dict.fromkeys(name.split()[0] for name in listing["cases"]))
    operations.append(STEPS)
    groups = list(dict.fromkeys(target["group"] for target in listing["targets"]))
    parser = argparse.ArgumentParser(prog="script/benchmark", description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=BUILD / "results.jsonl", help="default: %(default)s")
    add("--op", action="extend", nargs="+", choices=operations, help="only these, or the steps")
    add("--group", action="extend", nargs="+", choices=groups, help="only these groups of targets")
    add("--peer", action="extend", nargs="+", choices=[*PEERS, "none"], help="only these peers")
    add("--every-case", action="store_true", help="give the compilers every dense published shape")
    add("--random", type=_count, metavar="N", help="in place of the targets, N random problems")
    add("--seed", type=int, default=0, help="of the random problems; default: %(default)s")
    add("--again", action="store_true", help="replace earlier times, as after a change to a kernel")
    options = parser.parse_args()
    if options.random and (options.op or options.group or options.peer or options.every_case):
        parser.error("--random does not go with --op, --group, --peer or --every-case")
    return options


def main() -> None:
    listing = _ask("ops_benchmark", "--list")
    options = _parse(listing)
    results = Results(options.output)
    yardsticks = _ask("ops_benchmark", "--yardsticks")
    if not torch.cuda.is_available():
        raise BenchmarkError(f"PyTorch {torch.__version__} has no GPU")

    versions = {"ops": ops_torch.__version__, "PyTorch": str(torch.__version__)}
    wanted = () if options.random else options.peer or PEERS
    peers = {name: _peer(name, versions) for name in PEERS if name in wanted}
    problems = draw_cases(options.seed, options.random or 0)
    chosen = [e for e in listing["targets"] if not options.group or e["group"] in options.group]
    jobs = [] if problems else plan(listing | {"targets": chosen}, peers, options.every_case)
    jobs = [job for job in jobs if not options.op or job.name.split()[0] in options.op]

    training = steps.all_steps()
    targets = [*(Target(**each) for each in listing["targets"]), *steps.targets(training)]
    if problems or options.group or (options.op and STEPS not in options.op):
        training = []

    in_c = _ask("ops_host_cost")
    host_cost = {name: in_c[name] | costs for name, costs in python_costs().items()}
    library = hashlib.sha256((PACKAGE / "libops.so.0").read_bytes()).hexdigest()[:16]
    run = Run(**yardsticks, library=library, versions=versions, host_cost=host_cost)
    titles = {
        *(job.name for job in jobs),
        *map(title, problems),
        *(each.title for each in training),
    }
    results.start(targets, run, sorted(titles) if options.again else [])
    with torch.cuda.stream(torch.cuda.Stream()):
        by_offsets = ragged.titles(listing)
        ragged.sweep([(job.name, job.case) for job in jobs if job.name in by_offsets], results)
        jobs = [job for job in jobs if job.name not in by_offsets]
        sweep([job for job in jobs if not rows.takes(job.case.function)], peers, results)
        by_rows = [(job.name, job.case) for job in jobs if rows.takes(job.case.function)]
        rows.sweep(by_rows, [*peers], results)
        steps.sweep(training, [*peers], results)
        picks.sweep(problems, results)
    print(f"The results are in {options.output}. script/report makes the tables and charts.")


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, ProgramError, OSError) as error:
        sys.exit(f"script/benchmark: {error}")
    except KeyboardInterrupt:
        sys.exit("\nStopped. The same command resumes.")
