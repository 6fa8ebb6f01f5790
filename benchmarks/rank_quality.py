"""How often `choose_rank` is right, and whether its doubts say when it is not.

``python -m benchmarks.rank_quality`` prints the table, in about five minutes. The claims tests run
the same kinds of tensor on other seeds.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from tensorly.datasets import load_covid19_serology, load_IL2data, load_kinetic

import fitlib
from benchmarks.tensor_problems import fluorescence, planted
from fitlib._checks import Floats
from fitlib.tensor import noise as white
from fitlib.tensor.diagnostics import normalise, to_tensor

type Case = tuple[Floats, int]
"""A tensor and its rank."""


def white_noise(seed: int, missing: float = 0.0) -> Case:
    """A planted rank from 1 to 6: orders 3 to 5, with noise from 0 to 20%.

    A tensor is drawn again unless its weakest term has three times the energy that a term can
    take from its noise, and it has three observed cells for each parameter.
    """
    rng, rank = np.random.default_rng(seed), 1 + seed % 6
    while True:
        order = int(rng.choice([3, 3, 4, 5]))
        shape = tuple(rng.integers(3, {3: 26, 4: 11, 5: 7}[order], order).tolist())
        noise = float(rng.choice([0.0, 0.001, 0.02, 0.1, 0.2]))
        X, factors = planted(seed, shape, rank, noise, missing=missing)
        cells = np.count_nonzero(~np.isnan(X))
        weakest = normalise((None, factors))[0].min() ** 2 * cells / X.size
        clear = weakest > 3 * white.reach(shape) * noise**2 * np.nanmean(X**2)
        if clear and cells >= 3 * rank * white.parameters(shape) and cells > 100:
            return X, rank


def only_noise(seed: int) -> Case:
    rng = np.random.default_rng(seed)
    return rng.standard_normal(rng.integers(4, 20, 3) if seed % 3 else rng.integers(3, 9, 4)), 0


def many_terms(seed: int) -> Case:
    """Rank 7 to 14. The factors are Gaussian, non-negative, alike, or of sizes from 1 to 30."""
    rng = np.random.default_rng(seed)
    shape, rank = tuple(rng.integers(15, 30, 3).tolist()), int(rng.integers(7, 15))
    options: list[dict[str, Any]] = [{}, {"nonneg": True}, {"cosine": 0.7}, {"spread": 30.0}]
    return planted(seed, shape, rank, 0.02, **options[seed % 4])[0], rank


def scatter(seed: int) -> Case:
    rank = 2 + seed % 5
    return fluorescence(seed, rank)[0], rank


def _mixture(rng: np.random.Generator) -> Case:
    """Two to five terms with no noise and a mean square of 1: peaks, or else random vectors."""
    shape, rank = rng.integers(10, 30, 3), int(rng.integers(2, 6))
    factors = [rng.standard_normal((length, rank)) for length in shape]
    if rng.random() < 0.5:
        factors[0] = rng.uniform(0.1, 1, factors[0].shape)
        for mode in 1, 2:
            centres = rng.permutation(np.linspace(0.2, 0.8, rank))
            offsets = np.linspace(0, 1, shape[mode])[:, None] - centres
            factors[mode] = np.exp(-0.5 * (offsets / rng.uniform(0.08, 0.16, rank)) ** 2)
    X = to_tensor((None, factors))
    return X / np.sqrt(np.mean(X**2)), rank


def coloured(kind: str, seed: int, levels: tuple[float, float] = (0.01, 0.2)) -> Case:
    """A mixture with noise that is not white, and of a relative norm between the two `levels`."""
    rng = np.random.default_rng(seed)
    (X, rank), level = _mixture(rng), np.exp(rng.uniform(*np.log(levels)))
    noise = rng.standard_normal(X.shape)
    if kind == "uneven":  # each index of two modes has a level of its own
        noise *= rng.lognormal(0, 0.5, (len(X), 1, 1)) * rng.lognormal(0, 0.5, X.shape[-1])
    elif kind == "proportional":
        noise *= X
    elif kind == "smooth":
        noise = np.sum([np.roll(noise, step, axis=1) for step in range(5)], axis=0)
    elif kind == "Poisson":
        X = X if X.min() >= 0 else planted(seed, X.shape, rank, nonneg=True)[0]
        return rng.poisson(X * X.mean() / np.mean(X**2) / level**2).astype(float), rank
    return X + level * noise / noise.std(), rank


def spikes(seed: int) -> Case:
    """A mixture in white noise, with one to ten cells off by 10 to 1,000 times the noise."""
    rng = np.random.default_rng(seed)
    (X, rank), level = _mixture(rng), rng.choice([0.01, 0.03, 0.1])
    X += level * rng.standard_normal(X.shape)
    cells = rng.choice(X.size, 1 + seed % 10, replace=False)
    X.flat[cells] += level * rng.choice([-1, 1], len(cells)) * 10 ** rng.uniform(1, 3, len(cells))
    return X, rank


def bad_samples(seed: int) -> Case:
    """A mixture in white noise, with one or two samples shifted, contaminated or very noisy."""
    rng = np.random.default_rng(seed)
    (X, rank), level = _mixture(rng), rng.choice([0.01, 0.03, 0.1])
    X += level * rng.standard_normal(X.shape)
    for sample in rng.choice(len(X), 1 + seed % 2, replace=False):
        X[sample] = [
            np.roll(X[sample], 3, axis=0),
            X[sample] + 3 * np.outer(rng.random(X.shape[1]), rng.random(X.shape[2])) ** 3,
            X[sample] + 10 * level * rng.standard_normal(X.shape[1:]),
        ][seed % 3]
    return X, rank


def faint(seed: int) -> Case:
    """A mixture in so much noise, of any colour, that its weakest term is often lost."""
    return coloured(("white", "uneven", "proportional", "smooth")[seed % 4], seed, (0.3, 1.5))


KINDS: dict[str, tuple[Callable[[int], Case], int]] = {
    "White noise": (white_noise, 300),
    "The same, half missing": (partial(white_noise, missing=0.5), 60),
    "Only noise (rank 0)": (only_noise, 200),
    "Ranks 7 to 14": (many_terms, 24),
    "Fluorescence with masked scatter": (scatter, 30),
    "Uneven noise": (partial(coloured, "uneven"), 50),
    "Proportional noise": (partial(coloured, "proportional"), 50),
    "Poisson noise": (partial(coloured, "Poisson"), 50),
    "Smooth noise": (partial(coloured, "smooth"), 50),
    "One to ten spikes": (spikes, 100),
    "One or two bad samples": (bad_samples, 60),
    "Noise of 30% to 150%": (faint, 100),
}
"""How to draw each kind of tensor from a seed, and how many the table uses."""


def outcome(X: Floats, rank: int) -> tuple[bool, bool, bool]:
    """Whether a scan was right, whether it had doubts, and whether it set anything aside."""
    scan = fitlib.choose_rank(X, rank + 1)
    aside = len(scan.outliers) + len(scan.outlying_slices)
    return scan.rank == rank, scan.mixed or scan.past_max_rank, aside > 0


def main() -> None:
    print("| Tensors | Sure, and right | Doubtful, and right | Something set aside |")
    print("|---|--:|--:|--:|")
    everything = []
    for name, (draw, count) in KINDS.items():
        outcomes = [outcome(*draw(seed)) for seed in range(10_000, 10_000 + count)]
        _row(name, outcomes)
        everything += outcomes
    _row("All", everything)

    cases = [draw(seed) for draw, _ in KINDS.values() for seed in range(20_000, 20_010)]
    moved = sum(len({scan.rank for scan in _by_seed(X, rank + 1)}) > 1 for X, rank in cases)
    print(f"\nThree seeds gave different ranks on {moved} of {len(cases)} tensors.\n")

    print(
        "| Measured tensor | Ranks and doubts, from three seeds | Seconds a scan |\n|---|--:|--:|"
    )
    kinetic = load_kinetic()
    for name, X, nonneg in [
        ("Kinetic", np.where(kinetic.missing_values_position, np.nan, kinetic.tensor), False),
        ("IL-2, non-negative", load_IL2data().tensor, True),
        ("Serology", load_covid19_serology().tensor, False),
    ]:
        began = time.perf_counter()
        ranks = [(scan.rank, scan.mixed) for scan in _by_seed(X, 6, nonneg)]
        print(f"| {name} | {ranks} | {(time.perf_counter() - began) / len(ranks):.1f} |")


def _by_seed(X: Floats, max_rank: int, nonneg: bool = False) -> list[fitlib.RankScan]:
    return [fitlib.choose_rank(X, max_rank, nonneg=nonneg, rng=seed) for seed in range(3)]


def _row(name: str, outcomes: list[tuple[bool, bool, bool]]) -> None:
    right = Counter(mixed for right, mixed, _ in outcomes if right)
    total = Counter(mixed for _, mixed, _ in outcomes)
    sure, doubtful = (f"{right[mixed]} of {total[mixed]}" for mixed in (False, True))
    print(f"| {name} | {sure} | {doubtful} | {sum(aside for *_, aside in outcomes)} |", flush=True)


if __name__ == "__main__":
    main()
