"""What a few missing cells cost `cp`, on tensors of random shapes and kinds, and on measured ones.

``python -m benchmarks.tensor_gaps`` prints the figures in about ten minutes.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from tensorly.datasets import load_covid19_serology, load_indian_pines, load_kinetic

import fitlib
from benchmarks.harness import measure
from benchmarks.tensor_problems import planted
from fitlib._checks import Floats

KINDS: list[dict[str, Any]] = [{}, {}, {"cosine": 0.5}, {"cosine": 0.9}, {"spread": 0.05}]
NOISES = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0
AIM = 4
STARTS = 5
FIRST_SEED = 40_000

type Case = tuple[Floats, int]  # a complete tensor, and the rank to fit
type Draw = Callable[[int, np.random.Generator], Case]


def any_kind(seed: int, rng: np.random.Generator) -> Case:
    shape = tuple((rng.integers(30, 130, 3) if seed % 6 else rng.integers(15, 36, 4)).tolist())
    rank = min(int(rng.integers(2, 25)), *shape)
    return planted(seed, shape, rank, rng.choice(NOISES), **KINDS[seed % len(KINDS)])[0], rank


def unequal(seed: int, rng: np.random.Generator) -> Case:
    shape = tuple((rng.integers(25, 45, 3) if seed % 2 else rng.integers(15, 36, 4)).tolist())
    rank = min(int(rng.integers(10, 30)), *shape)
    return planted(seed, shape, rank, rng.choice(NOISES[:3]), spread=0.05)[0], rank


def high_rank(seed: int, rng: np.random.Generator) -> Case:
    shape = tuple(rng.integers(10, 35, 3).tolist())
    rank = int(rng.integers(min(shape), max(shape) + 10))
    return planted(seed, shape, rank, rng.choice(NOISES[:5]), spread=0.2 + seed % 2 * 0.8)[0], rank


def one_long_side(seed: int, rng: np.random.Generator) -> Case:
    sides = [rng.integers(200, 5000), rng.integers(3, 12), rng.integers(8, 40)]
    shape, rank = tuple(rng.permutation(sides).tolist()), int(rng.integers(2, 8))
    return planted(seed, shape, rank, rng.choice(NOISES[:6]))[0], rank


def drawn(draw: Draw, count: int) -> Iterator[Case]:
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        yield draw(seed, np.random.default_rng(seed))


def measured() -> Iterator[Case]:
    """TensorLy's tensors: serology, kinetic fluorescence, and a corner of a hyperspectral image."""
    pines = load_indian_pines().tensor[:60, :60]
    for tensor in load_covid19_serology().tensor, load_kinetic().tensor, pines:
        yield from ((np.array(tensor, float), rank) for rank in range(2, 6))


def costs(X: Floats, rank: int, in_fibres: bool) -> list[float]:
    """The time with 1% of cells missing over that with none, for each `rng` of the fit."""
    gapped, rng = X.copy(), np.random.default_rng(X.size)
    parts = gapped.reshape(-1, X.shape[-1] if in_fibres else 1)
    parts[rng.choice(len(parts), len(parts) // 100, replace=False)] = np.nan

    def seconds(tensor: Floats, start: int) -> float:
        call = partial(fitlib.cp, tensor, rank, rng=start)
        return measure(call, lambda fit: fit.error, 0.1).seconds

    return [seconds(gapped, start) / seconds(X, start) for start in range(STARTS)]


def row(name: str, cases: Iterable[Case], in_fibres: bool = False) -> None:
    ratios = np.array([costs(X, rank, in_fibres) for X, rank in cases])
    typical = np.median(ratios, axis=1)
    print(
        f"| {len(ratios)} {name} | {np.median(typical):.1f}× | {typical.max():.1f}× "
        f"| {np.sum(ratios <= AIM)} of {ratios.size} | {ratios.max():.1f}× |",
        flush=True,
    )


def main() -> None:
    print(f"| Tensors | Median | Slowest tensor | Fits within {AIM}× | Slowest fit |")
    print("|---|--:|--:|--:|--:|")
    row("of any shape and kind", drawn(any_kind, 100))
    row("of those, with whole fibres missing", drawn(any_kind, 20), in_fibres=True)
    row("with 10 to 29 terms of sizes 1 to 20, and little noise", drawn(unequal, 20))
    row("with a rank near or above the sides", drawn(high_rank, 20))
    row("with one long side", drawn(one_long_side, 20))
    row("measured: three tensors at ranks 2 to 5", measured())


if __name__ == "__main__":
    main()
