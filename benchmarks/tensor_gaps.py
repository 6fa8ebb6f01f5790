"""What a few missing cells cost `cp`, on tensors of random shapes and kinds.

``python -m benchmarks.tensor_gaps`` prints the figures in about seven minutes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import fitlib
from benchmarks.harness import measure
from benchmarks.tensor_problems import planted
from fitlib._checks import Floats

KINDS: list[dict[str, Any]] = [{}, {}, {"cosine": 0.5}, {"cosine": 0.9}, {"spread": 0.05}]
NOISES = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0
AIM = 4
STARTS = 5


type Case = tuple[tuple[int, ...], int, float, dict[str, Any]]


def of_any_kind(seed: int, rng: np.random.Generator) -> Case:
    shape = tuple((rng.integers(30, 130, 3) if seed % 6 else rng.integers(15, 36, 4)).tolist())
    rank, noise = min(int(rng.integers(2, 25)), *shape), float(rng.choice(NOISES))
    return shape, rank, noise, KINDS[seed % len(KINDS)]


def of_the_slowest_kind(seed: int, rng: np.random.Generator) -> Case:
    """Many terms for such short sides, of sizes 1 to 20, and at most 1% noise."""
    shape = tuple((rng.integers(25, 45, 3) if seed % 2 else rng.integers(15, 36, 4)).tolist())
    rank, noise = min(int(rng.integers(10, 30)), *shape), float(rng.choice(NOISES[:3]))
    return shape, rank, noise, {"spread": 0.05}


def costs(draw: Callable[[int, np.random.Generator], Case], seed: int) -> list[float]:
    """The time with 1% of cells missing over that with none, for each `rng` of the fit."""
    rng = np.random.default_rng(seed)
    shape, rank, noise, kind = draw(seed, rng)
    X = planted(seed, shape, rank, noise, **kind)[0]
    gapped = X.copy()
    gapped.flat[rng.choice(X.size, X.size // 100, replace=False)] = np.nan

    def seconds(tensor: Floats, start: int) -> float:
        call = partial(fitlib.cp, tensor, rank, rng=start)
        return measure(call, lambda fit: fit.error, 0.1).seconds

    return [seconds(gapped, start) / seconds(X, start) for start in range(STARTS)]


def main() -> None:
    print(f"| Tensors | Median | Slowest tensor | Fits within {AIM}× | Slowest fit |")
    print("|---|--:|--:|--:|--:|")
    for draw, count in (of_any_kind, 100), (of_the_slowest_kind, 20):
        ratios = np.array([costs(draw, seed) for seed in range(20_000, 20_000 + count)])
        typical = np.median(ratios, axis=1)
        print(
            f"| {count} {draw.__name__.replace('_', ' ')} | {np.median(typical):.1f}× "
            f"| {typical.max():.1f}× | {np.sum(ratios <= AIM)} of {ratios.size} "
            f"| {ratios.max():.1f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
