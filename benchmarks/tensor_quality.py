"""How often `cp` and its statuses are right.

``python -m benchmarks.tensor_quality`` prints the tables, in a few minutes. The claims tests run
the same trials on other seeds.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import fitlib
from benchmarks.tensor_problems import planted
from fitlib._checks import Floats
from fitlib.tensor import noise as white
from fitlib.tensor.data import prepare
from fitlib.tensor.diagnostics import cosines, normalise, to_tensor
from fitlib.tensor.run import Run

type Kind = tuple[tuple[int, ...], int, float, dict[str, Any]]

KINDS: dict[str, Kind] = {
    "small": ((7, 5, 6), 3, 0.05, {}),
    "small, cosine 0.9": ((7, 5, 6), 3, 0.02, {"cosine": 0.9}),
    "medium": ((45, 35, 55), 7, 0.2, {}),
    "medium, cosine 0.9": ((45, 35, 55), 7, 0.03, {"cosine": 0.9}),
    "sizes 1 to 100": ((25, 45, 35), 5, 0.02, {"spread": 100.0}),
    "rank above the sides": ((9, 7, 8), 11, 0.03, {}),
    "order 4, cosine 0.9": ((7, 9, 6, 8), 4, 0.02, {"cosine": 0.9}),
    "noise 300%": ((35, 25, 30), 3, 3.0, {}),
    "70% missing": ((14, 18, 11), 4, 0.05, {"missing": 0.7}),
    "non-negative": ((16, 11, 13), 5, 0.05, {"nonneg": True}),
}


HARD: dict[str, Kind] = {
    "100³, 99% missing": ((100, 100, 100), 3, 0.01, {"missing": 0.99}),
    "60³, 98.5% missing": ((60, 60, 60), 3, 0.01, {"missing": 0.985}),
    "sizes 1 to 10⁶, 30% missing": ((40, 40, 40), 7, 1e-7, {"missing": 0.3, "spread": 1e-6}),
    "50³, rank 100": ((50, 50, 50), 100, 0.1, {}),
}

KNOTTY: dict[str, Kind] = {
    "20×25×15, rank 30, sizes 1 to 10": ((20, 25, 15), 30, 0.02, {"spread": 0.1}),
    "40×30×35, rank 50, sizes 1 to 5": ((40, 30, 35), 50, 0.1, {"spread": 0.2}),
    "13×16×15, rank 21, sizes 1 to 25": ((13, 16, 15), 21, 0.015, {"spread": 0.04}),
}
"""Unequal terms at a rank above the sides, where a few terms often do the work of one fewer."""

LIKE_TERMS = [((60, 50, 70), 20, 6), ((40, 40, 40), 12, 4), ((30, 25, 20), 10, 5)]
"""Shapes, their terms, and ranks that are too low for them."""


def continued(X: Floats, model: Any, sweeps: int, nonneg: bool = False) -> tuple[float, Any]:
    """The error and the model after many more accelerated sweeps, with no penalty."""
    data = prepare(X)
    weights, factors = normalise(model)
    stack = data.stack([factors[0] * weights / data.norm, *factors[1:]])
    run = Run.begin(data, stack).advance(
        data.problem(data.checked_nonneg(nonneg)), sweeps, 1e-15, True
    )
    weights, factors = normalise((None, data.unstack(run.stack)))
    return run.error, (weights * data.norm, factors)


def excess(kind: Kind, seed: int) -> float:
    """How far default `cp` is above the best known error, as a share of it.

    The best known is the least from the true factors, from `cp`'s own answer carried on, and from
    `cp` with another seed.
    """
    shape, rank, noise, options = kind
    X, factors = planted(seed, shape, rank, noise, **options)
    nonneg = options.get("nonneg", False)
    fit = fitlib.cp(X, rank, nonneg=nonneg)
    known = [continued(X, model, 100, nonneg)[0] for model in ((None, factors), fit)]
    return fit.error / min(*known, fitlib.cp(X, rank, nonneg=nonneg, rng=1).error) - 1


def excess_over_truth(kind: Kind, seed: int) -> tuple[float, fitlib.Status]:
    """How far `cp` is above the error of plain ALS from the true factors, and its status."""
    shape, rank, noise, options = kind
    X, factors = planted(seed, shape, rank, noise, **options)
    fit, best = fitlib.cp(X, rank), fitlib.als(X, rank, start=factors, stop=None, max_sweeps=15)
    return fit.error / best.error - 1, fit.status


def excess_at_low_rank(shape: tuple[int, ...], terms: int, rank: int, seed: int) -> float:
    """How far `cp` is above the least from the strongest true terms, and from another seed."""
    X, factors = planted(seed, shape, terms, 0.05)
    strongest = np.argsort(-normalise((None, factors))[0])[:rank]
    known = continued(X, (None, [factor[:, strongest] for factor in factors]), 20)[0]
    return fitlib.cp(X, rank).error / min(known, fitlib.cp(X, rank, rng=1).error) - 1


def thirty_fits(seed: int, noise: float, solver: Any = fitlib.als) -> tuple[int, float]:
    """The sweeps for five four-term fits to each of six tensors of rank 3.

    Also the least ratio of a best four-term error to the three-term error, which must stay near 1
    for the rank to be read as 3.
    """
    sweeps, ratios = 0, []
    for number in range(6):
        X = planted([seed, number], (6, 6, 6), 3, noise)[0]
        fits = [solver(X, 4, rng=start) for start in range(5)]
        sweeps += sum(fit.sweeps for fit in fits)
        ratios.append(min(fit.error for fit in fits) / fitlib.cp(X, 3).error)
    return sweeps, min(ratios)


def status_trial(seed: int) -> tuple[str, fitlib.Status, bool]:
    """A case, the status of `cp` on it, and whether 2,000 more sweeps bear that out.

    CONVERGED is right if no term then moves by a tenth of its size. SETTLED is right if the error
    falls by less than one term's share of the noise, and the rank is too high or a term moves.
    DIVERGING is right if cancelling terms grow by a tenth, or cancel to 0.1% already.
    UNDETERMINED is wrong of the true rank, whose terms are always determined here.
    """
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(5, 13, 3).tolist())
    rank, noise = int(rng.integers(2, 5)), float(rng.choice([0.001, 0.01, 0.1]))
    case = ("true rank", "a term too many", "no best fit")[seed % 3]
    X, (a, b, c) = planted(seed, shape, rank, noise)
    if case == "no best fit":  # the limit of two terms, plus noise, which sometimes cures it
        limit = to_tensor((None, [a[:, [1, 0, 0]], b[:, [0, 1, 0]], c[:, [0, 0, 1]]]))
        X, rank = limit + noise * limit.std() * rng.standard_normal(shape), 2
    fit = fitlib.cp(X, rank + (case == "a term too many"))
    error, later = continued(X, fit, 2000)
    growth = later[0] / fit.weights
    alike = cosines(fit, later).prod(axis=0).diagonal()
    moved = np.max(1 + growth**2 - 2 * growth * alike) > 0.1**2
    opposed = cosines(later).prod(axis=0).min(axis=0)
    final = 1 - (error / fit.error) ** 2 < white.share(shape, X.size, fit.rank)
    right = {
        fitlib.Status.CONVERGED: not moved,
        fitlib.Status.SETTLED: final and (moved or case == "a term too many"),
        fitlib.Status.DIVERGING: np.any((opposed < -0.8) & (growth > 1.1) | (opposed < -0.999)),
        fitlib.Status.MAX_SWEEPS: not final,
        fitlib.Status.UNDETERMINED: case != "true rank",
    }
    return case, fit.status, bool(right[fit.status])


def _table(header: str, rows: Iterable[Iterable[Any]]) -> None:
    print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _hard(seeds: range) -> Iterator[list[Any]]:
    overs = [excess_at_low_rank(*case, seed) for case in LIKE_TERMS for seed in seeds[:20]]
    yield ["too low a rank, like terms", len(overs), sum(over > 1e-3 for over in overs), ""]
    for name, kind in (HARD | KNOTTY).items():
        found = [excess_over_truth(kind, seed) for seed in seeds]
        misses = [status for over, status in found if over > 1e-3]
        yield [name, len(found), len(misses), misses.count(fitlib.Status.CONVERGED)]


def main() -> None:
    seeds = range(10_000, 10_100)
    _table(
        f"Tensors, {len(seeds)} of each | Within 0.1% of the best known error",
        (
            (name, f"{np.mean([excess(kind, seed) <= 1e-3 for seed in seeds]):.1%}")
            for name, kind in KINDS.items()
        ),
    )

    rows = []
    for solver in fitlib.als, fitlib.cp:
        for noise in 0.001, 0.01, 0.03:
            sweeps = np.array([thirty_fits(seed, noise, solver)[0] for seed in seeds[:20]])
            rows.append(
                [solver.__name__, noise, int(np.median(sweeps)), f"{np.mean(sweeps <= 3000):.0%}"]
            )
    _table("Thirty four-term fits | Noise | Median sweeps | Sets within 3,000", rows)

    trials = [status_trial(seed) for seed in range(10_000, 10_900)]
    given = Counter((status, case) for case, status, _ in trials)
    cases = list(dict.fromkeys(case for case, _, _ in trials))
    verdicts = {s: [right for _, status, right in trials if status is s] for s in fitlib.Status}
    _table(
        f"Status | {' | '.join(cases)} | Right",
        (
            (status.name, *(given[status, case] for case in cases), f"{sum(right)} of {len(right)}")
            for status, right in verdicts.items()
        ),
    )

    _table(
        "Hard kinds | Tensors | Over 0.1% above the best | Of those, CONVERGED",
        _hard(range(11_000, 11_100)),
    )


if __name__ == "__main__":
    main()
