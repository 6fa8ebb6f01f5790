"""What each turning of `cp`'s search is worth: the tensors that need it, with it and without.

``python -m benchmarks.tensor_routes`` prints the table in about a minute. Work is counted in the
sweeps' multiplications, so the figures do not depend on the machine.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import fitlib
from benchmarks.tensor_problems import fluorescence, planted
from fitlib._checks import Floats
from fitlib.tensor.data import Data
from fitlib.tensor.diagnostics import agreement, normalise
from fitlib.tensor.run import Run
from fitlib.tensor.search import core

type Truth = list[Floats]


def above_best(X: Floats, truth: Truth, fit: fitlib.CPFit) -> bool:
    """Whether plain ALS, from the strongest planted terms, beats a fit by more than 0.1%."""
    strongest = np.argsort(-normalise((None, truth))[0])[: fit.rank]
    start = [factor[:, strongest] for factor in truth]
    best = fitlib.als(X, len(strongest), start=start, stop=None, max_sweeps=10)
    return fit.error > 1.001 * best.error + 1e-11


def wrong_terms(X: Floats, truth: Truth, fit: fitlib.CPFit) -> bool:
    return agreement(fit, (None, truth)) < 0.95


def arbitrary_terms(X: Floats, truth: Truth, fit: fitlib.CPFit) -> bool:
    return np.count_nonzero(fit.weights) > truth[0].shape[1]


def not_diverging(X: Floats, truth: Truth, fit: fitlib.CPFit) -> bool:
    return fit.status is not fitlib.Status.DIVERGING


def no_best_fit(seed: int) -> tuple[Floats, Truth]:
    """A tensor of three terms that two can approach but never reach, and a little noise."""
    a, b, c = planted(seed, (50, 40, 45), 2)[1]
    truth = [a[:, [1, 0, 0]], b[:, [0, 1, 0]], c[:, [0, 0, 1]]]
    X = np.einsum("ir,jr,kr->ijk", *truth)
    return X + 0.01 * X.std() * np.random.default_rng(seed).standard_normal(X.shape), truth


def spiked(seed: int) -> tuple[Floats, Truth]:
    """Twenty terms, and three cells that dwarf them."""
    X, truth = planted(seed, (5, 54, 56), 20, 0.001)
    X.flat[np.random.default_rng(seed).choice(X.size, 3)] = 1e6
    return X, truth


@dataclass(frozen=True)
class Route:
    """A name under `fitlib.tensor.search`, a stand-in that shuts its way, and who suffers."""

    function: str
    shut: Callable[..., Any] | int
    tensor: Callable[[int], tuple[Floats, Truth]]
    rank: int
    missed: Callable[[Floats, Truth, fitlib.CPFit], bool] = above_best
    seeds: int = 4  # enough for a test to tell the difference


def _never(*arguments: Any) -> None:
    return None


def _always(*arguments: Any) -> bool:
    return True


def _zeros(data: Data, fill: Floats) -> nullcontext[Data]:
    return nullcontext(replace(data, gaps=None))


def _no_guess(data: Data, rank: int, seed: int) -> Floats:
    return np.zeros(data.values.size - data.observed)


def _kind(shape: tuple[int, ...], terms: int, noise: float, **options: Any) -> Any:
    return partial(planted, shape=shape, rank=terms, noise=noise, **options)


_LIKE_TERMS = _kind((40, 40, 40), 20, 0.05)
_UNEQUAL = _kind((30, 30, 30), 15, 0.001, spread=0.05)
_MANY_UNEQUAL = _kind((30, 34, 33), 25, 0.01, spread=0.05)
_HARD_TO_FILL = _kind((36, 36, 36), 20, 0.002, cosine=0.85, missing=0.054)
_KNOTTY = _kind((12, 12, 12), 17, 0.002, spread=0.01)

FOR_QUALITY = [
    Route("conditions.borne_out", _always, _kind((35, 25, 30), 5, 0.1, cosine=0.97), 5, seeds=16),
    Route("conditions.is_crowded", _never, _kind((40, 40, 40), 12, 0.05), 4, seeds=30),
    Route("conditions.has_empty_fibres", _never, partial(fluorescence, rank=4), 4, wrong_terms),
    Route(
        "conditions.thinly_observed", _never, _kind((30,) * 3, 3, 0.01, missing=0.972), 3, seeds=8
    ),
    Route("conditions.is_stuck", _never, _kind((16, 15, 14), 7, 1e-7, spread=1e-6, missing=0.3), 7),
    Route("conditions.has_spare_terms", _never, _kind((6, 6, 6), 2, 0.0), 4, arbitrary_terms),
    Route("conditions.may_creep", _never, no_best_fit, 2, not_diverging, seeds=8),
    Route("conditions.may_be_knotted", _never, _KNOTTY, 17, seeds=2),
    Route("conditions._FILL_BIAS", 1, _HARD_TO_FILL, 20, seeds=8),
    Route("route.renew", lambda task, run: run, _LIKE_TERMS, 3, seeds=30),
    Route("exchange._pruned", lambda task, run, number: run, _LIKE_TERMS, 3, seeds=30),
]

FOR_SPEED = [
    Route("conditions.compressible", _never, _kind((50, 40, 45), 6, 0.01, spread=0.1), 6),
    Route("core.algebraic_start", _never, _UNEQUAL, 15),
    Route("core._levelled_start", core._start, _MANY_UNEQUAL, 25, seeds=8),
    Route("conditions.has_room", _always, spiked, 12),
    Route("conditions.core_pays", _never, _kind((40, 40, 40), 6, 0.01, cosine=0.9), 6),
    Route("conditions.one_sweep_did_all", _never, _kind((50, 50, 50), 5, 0.1), 5),
    Route("conditions.overfits_harmlessly", _never, _kind((80, 70, 60), 2, 0.1), 3),
    Route("conditions.is_dear", _never, _kind((30, 30, 30), 60, 0.1), 60),
    Route("exchange._KNOT", 1, _kind((40, 30, 35), 50, 0.1, spread=0.2), 50, seeds=8),
    Route("conditions.has_few_gaps", _never, _kind((80, 70, 60), 2, 0.1, missing=0.01), 3),
    Route("core.regressed", _no_guess, _kind((35, 30, 40), 15, 0.001, missing=0.01), 15),
    Route("conditions.zeros_will_do", _never, _kind((12, 12, 12), 17, 0.03, missing=0.01), 17),
    Route("conditions.is_nearly_right", _never, _kind((60,) * 3, 40, 0.1, missing=0.04), 40),
    Route("route.filled", _zeros, _kind((30, 30, 30), 70, 0.1, missing=0.01), 70),
    Route("conditions.fill_holds", _never, _kind((50, 50, 50), 5, 0.1, missing=0.01), 5),
    Route("conditions.all_agree", _never, _kind((15, 14, 13), 5, 0.1, spread=0.03), 2),
    Route("conditions.is_sound", _never, _kind((35, 30, 25), 4, 0.1, missing=0.3), 4),
]


def trial(route: Route, seeds: Iterable[int], shut: bool) -> tuple[int, float]:
    """The fits that missed, and the work that they all took."""
    misses, work, advance = 0, 0.0, Run.advance

    def counted(run: Run, *arguments: Any, **options: Any) -> Run:
        nonlocal work
        after = advance(run, *arguments, **options)
        data, rank = run.data, len(run.stack)
        solves = sum(data.shape) if data.gaps else len(data.shape)  # with gaps, one for each slice
        each = data.values.size * data.vectors(rank) + solves * rank**3 / 3
        work += (after.sweeps - run.sweeps) * each
        return after

    for seed in seeds:
        X, truth = route.tensor(seed)
        with ExitStack() as patches:
            patches.enter_context(patch.object(Run, "advance", counted))
            if shut:
                patches.enter_context(patch(f"fitlib.tensor.search.{route.function}", route.shut))
            fit = fitlib.cp(X, route.rank)
        misses += route.missed(X, truth, fit)
    return misses, work


def main() -> None:
    seeds = range(10_000, 10_030)
    print(f"| Route | Misses in {len(seeds)} | Without it | Work without it |\n|---|--:|--:|--:|")
    for route in FOR_QUALITY + FOR_SPEED:
        (misses, work), (more, harder) = (trial(route, seeds, shut) for shut in (False, True))
        name = route.function.partition(".")[2]
        print(f"| {name} | {misses} | {more} | {harder / work:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
