"""Time one job beside its peers, and turn the result into a row of the speed table."""

import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

type Call = Callable[[], Any]

HEADER = (
    "| Job | fitlib | Fastest peer | Its time | Ratio | Error: ours, peer's "
    "| Peak MB: ours, peer's |\n|---|--:|---|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Job:
    """One task, as fitlib and each peer would be asked to do it.

    `error` measures any contestant's result. With `within` set, a peer counts only if its error
    is at most `1 + within` times the least error of any peer.
    """

    name: str
    ours: Call
    peers: Mapping[str, Call]
    error: Callable[[Any], float]
    within: float | None = None


@dataclass(frozen=True)
class Timing:
    seconds: float
    error: float


def measure(call: Call, error: Callable[[Any], float], budget: float = 0.5) -> Timing:
    """The median time of repeated calls, after one that warms caches and compiles."""
    time.sleep(0.15)  # lets the previous contestant's BLAS threads stop spinning
    result = call()
    times: list[float] = []
    began = time.perf_counter()
    while time.perf_counter() - began < budget * (4 if len(times) < 3 else 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return Timing(median(times), error(result))


def peak_megabytes(call: Call) -> float:
    """The most memory that one call holds at once, as traced through NumPy and Numba."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def row(job: Job) -> str:
    ours = measure(job.ours, job.error)
    peers = {name: measure(call, job.error) for name, call in job.peers.items()}
    if job.within is not None:
        bar = (1 + job.within) * min(peer.error for peer in peers.values())
        peers = {name: peer for name, peer in peers.items() if peer.error <= bar}
    name = min(peers, key=lambda name: peers[name].seconds)
    peer = peers[name]
    cells = (
        job.name,
        duration(ours.seconds),
        name,
        duration(peer.seconds),
        f"{peer.seconds / ours.seconds:.1f}×",
        f"{ours.error:.4g}, {peer.error:.4g}",
        f"{peak_megabytes(job.ours):.1f}, {peak_megabytes(job.peers[name]):.1f}",
    )
    return f"| {' | '.join(cells)} |"
