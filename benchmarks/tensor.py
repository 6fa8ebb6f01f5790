"""The tensor jobs of the speed table.

Each peer gets its data in its own type before the clock starts. pytensorlab runs with its defaults.
TensorLy and pyttb run once, from one Gaussian start, to a tolerance that suits the noise; TensorLy
also runs from its default start where that is not far slower. A peer counts only if it comes within
0.1% of the best peer's error.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pytensorlab
import pyttb
import tensorly
import tlviz
from pyttb.gcp.fg_setup import Objectives
from pyttb.gcp.optimizers import LBFGSB
from tensorly.datasets import load_covid19_serology, load_IL2data
from tensorly.decomposition import non_negative_parafac_hals, parafac

import fitlib
from benchmarks.harness import Call, Job
from benchmarks.tensor_problems import fluorescence, planted
from fitlib._checks import Floats

SEED = 2027
WITHIN = 1e-3
_PATIENCE = 8  # starts


def jobs() -> Iterator[Job]:
    yield _sweeps((6, 6, 6), 4, 1000)
    for shape in (100, 100, 100), (50, 100, 200), (32, 32, 32, 32):
        yield _sweeps(shape, 10, 30)

    for side, rank in (50, 5), (50, 20), (100, 10), (200, 20):
        yield _planted("easy", (side,) * 3, rank, 0.1)
    for side, rank in (50, 20), (100, 10):
        yield _planted("collinear", (side,) * 3, rank, 0.01, cosine=0.9)
    yield _planted("rank above the sides", (12, 11, 10), 16, 0.02)
    yield _high_rank((50, 50, 50), 100)
    yield _high_rank((45, 35, 40), 70)
    yield _planted("order 4", (30, 28, 26, 24), 8, 0.1)
    yield _planted("noise 300%", (80, 70, 60), 6, 3.0)
    yield _planted("60% missing", (70, 60, 50), 6, 0.1, missing=0.6)
    yield _planted("non-negative", (100, 90, 80), 8, 0.1, nonneg=True)
    # Every peer counts here: the least error belongs to terms that swell under the mask.
    yield replace(_cp("masked scatter", fluorescence(SEED, 4)[0], 4, 1e-7), within=None)
    yield _cp("COVID-19 serology", load_covid19_serology().tensor, 2, 1e-6)
    yield _cp("IL-2, non-negative", load_IL2data().tensor, 3, 1e-6, nonneg=True)

    yield _few_gaps("one cell", (100, 100, 100), 60, 1)
    yield _few_gaps("1%", (100, 100, 100), 60, 10_000)
    yield _few_gaps("1%", (150, 90, 70), 12, 9450)
    yield _few_gaps("1%, collinear", (200, 60, 40), 15, 4800, 0.01, cosine=0.9)
    yield _few_gaps("1%", (64, 128, 96), 24, 7864)
    yield _few_gaps("1%", (30, 28, 26, 24), 8, 5242)
    yield _few_gaps("1%", (50, 50, 50), 100, 1250)
    yield _few_gaps("1%, collinear, 0.1% noise", (90, 60, 110), 10, 5940, 0.001, cosine=0.9)
    yield _few_gaps("1%, sizes 1 to 20, 0.3% noise", (96, 88, 54), 15, 4561, 0.003, spread=0.05)
    yield _few_gaps("1%, collinear, 30% noise", (99, 109, 59), 19, 6366, 0.3, cosine=0.9)

    yield _scan((12, 11, 10), 3, 6)
    yield _scan((30, 40, 25), 4, 5)
    yield _scan((80, 70, 60), 5, 8)
    yield _scores((500, 100, 60), 5)
    yield _to_tensor((500, 100, 60), 5)


def _sweeps(shape: tuple[int, ...], rank: int, count: int) -> Job:
    X, start = planted(SEED, shape, rank - 1, 0.01)[0], _start(shape, rank)
    held = pyttb.tensor(X)
    return Job(
        f"als, {count:,} sweeps, {_size(shape, rank)}",
        lambda: fitlib.als(X, rank, start=start, stop=None, max_sweeps=count),
        {
            "TensorLy": lambda: parafac(
                X, rank, count, init=_model(start), tol=0, return_errors=True
            )[0],
            "pyttb": lambda: pyttb.cp_als(held, rank, 0, count, init=_ktensor(start), printitn=0)[
                0
            ],
        },
        partial(_error, X),
    )


def _planted(kind: str, shape: tuple[int, ...], rank: int, noise: float, **options: Any) -> Job:
    X = planted(SEED, shape, rank, noise, **options)[0]
    return _cp(kind, X, rank, 1e-5 * min(noise, 1.0), nonneg=options.get("nonneg", False))


def _high_rank(shape: tuple[int, ...], rank: int) -> Job:
    """A peer's start often misses a term here, so it starts again until it has our error."""
    X = planted(SEED, shape, rank, 0.1)[0]
    held, enough = pyttb.tensor(X), cache(lambda: (1 + WITHIN) * fitlib.cp(X, rank).error)

    def until_right(fit: Callable[[list[Floats]], Any]) -> Any:
        for seed in range(_PATIENCE):
            model = fit(_start(shape, rank, seed))
            if _error(X, model) < enough():
                break
        return model

    solvers = {
        "TensorLy": lambda start: parafac(X, rank, 300, _model(start), tol=1e-6, linesearch=True),
        "pyttb": lambda start: pyttb.cp_als(
            held, rank, 1e-6, 300, init=_ktensor(start), printitn=0
        )[0],
    }
    return Job(
        f"cp, rank above the sides, {_size(shape, rank)}",
        lambda: fitlib.cp(X, rank),
        {name: partial(until_right, fit) for name, fit in solvers.items()},
        partial(_error, X),
        WITHIN,
    )


def _few_gaps(
    kind: str, shape: tuple[int, ...], rank: int, cells: int, noise: float = 0.1, **options: Any
) -> Job:
    """Timed against our own fit of the complete tensor, so the aim is a ratio of a quarter."""
    X = planted(SEED, shape, rank, noise, **options)[0]
    gapped = X.copy()
    gapped.flat[np.random.default_rng(SEED).choice(X.size, cells, replace=False)] = np.nan
    return Job(
        f"cp, gaps: {kind}, {_size(shape, rank)}",
        lambda: fitlib.cp(gapped, rank),
        {"fitlib, with no gaps": lambda: fitlib.cp(X, rank)},
        partial(_error, gapped),
    )


def _cp(kind: str, X: Floats, rank: int, tol: float, nonneg: bool = False) -> Job:
    return Job(
        f"cp, {kind}, {_size(X.shape, rank)}",
        lambda: fitlib.cp(X, rank, nonneg=nonneg),
        (_non_negative_peers if nonneg else _peers)(X, rank, tol),
        partial(_error, X),
        WITHIN,
    )


def _peers(X: Floats, rank: int, tol: float) -> dict[str, Call]:
    start, seen = _start(X.shape, rank), ~np.isnan(X)
    complete = seen.all()
    filled, held = np.nan_to_num(X), pyttb.tensor(np.nan_to_num(X))
    own = X if complete else pytensorlab.IncompleteTensor.from_dense(X)
    mask = None if complete else seen
    run = partial(parafac, filled, rank, 1000, tol=tol, mask=mask, linesearch=True, random_state=0)
    peers: dict[str, Call] = {
        "pytensorlab": lambda: pytensorlab.cpd(own, rank, print_steps=False)[0]
    }
    if X.size <= 10**6 or rank <= 10:  # beyond this the others take many seconds
        peers["TensorLy"] = lambda: run(init=_model(start))
        peers["pyttb"] = (
            (lambda: pyttb.cp_als(held, rank, tol, init=_ktensor(start), printitn=0)[0])
            if complete
            else _gcp(X, start, Objectives.GAUSSIAN)
        )
    if X.size < 500_000:
        peers["TensorLy, SVD start"] = _quiet(run)
    return peers


def _non_negative_peers(X: Floats, rank: int, tol: float) -> dict[str, Call]:
    start = [np.abs(factor) for factor in _start(X.shape, rank)]
    peers = {"pyttb": _gcp(X, start, (lambda x, m: (m - x) ** 2, lambda x, m: 2 * (m - x), 0.0))}
    seen = ~np.isnan(X)
    if seen.all():
        peers["TensorLy"] = lambda: non_negative_parafac_hals(X, rank, 1000, _model(start), tol=tol)
    else:  # of TensorLy's two non-negative solvers, only this one takes a mask
        solve, filled = tensorly.decomposition.non_negative_parafac, np.nan_to_num(X)
        peers["TensorLy"] = lambda: solve(filled, rank, 5000, _model(start), tol=tol, mask=seen)
    return peers


def _gcp(X: Floats, start: list[Floats], objective: Any) -> Call:
    held = pyttb.tensor(np.nan_to_num(X))
    mask = np.asfortranarray(~np.isnan(X), dtype=float) if np.isnan(X).any() else None
    rank = start[0].shape[1]
    logging.disable(logging.WARNING)  # it warns of a copy at every step
    return lambda: pyttb.gcp_opt(
        held, rank, objective, LBFGSB(factr=1e9), _ktensor(start), mask, printitn=0
    )[0]


def _scan(shape: tuple[int, ...], rank: int, max_rank: int) -> Job:
    """No peer chooses a rank, so they gather the usual evidence: two starts, and TLViz's."""
    X = planted(SEED, shape, rank, 0.1)[0]

    def by_hand(fit: Callable[[int, int], Any]) -> Any:
        best = {}
        for k in range(1, max_rank + 1):
            models = sorted((_pair(fit(k, seed)) for seed in (0, 1)), key=partial(_error, X))
            tlviz.factor_tools.factor_match_score(*models)
            tlviz.model_evaluation.core_consistency(models[0], X)
            best[k] = models[0]
        return best[rank]

    held = pyttb.tensor(X)
    solvers = {
        "TensorLy": lambda k, seed: parafac(
            X, k, init="random", random_state=seed, tol=1e-6, linesearch=True
        ),
        "pyttb": lambda k, seed: pyttb.cp_als(
            held, k, 1e-6, 100, init=_ktensor(_start(shape, k, seed)), printitn=0
        )[0],
    }
    return Job(
        f"choose_rank to {max_rank}, {_size(shape, rank)}",
        lambda: fitlib.choose_rank(X, max_rank).fit,
        {f"{name} and TLViz": partial(by_hand, fit) for name, fit in solvers.items()},
        partial(_error, X),
        WITHIN,
    )


def _scores(shape: tuple[int, ...], rank: int) -> Job:
    X = planted(SEED, shape, rank, 0.1)[0]
    fit, held = fitlib.cp(X, rank), pyttb.tensor(X)
    start = [np.ones((shape[0], rank)), *fit.factors[1:]]
    return Job(
        f"fit.scores, {_size(shape, rank)}",
        lambda: (None, [fit.scores(X), *fit.factors[1:]]),
        {
            "TensorLy": _quiet(
                lambda: parafac(X, rank, 1, _model(start), tol=0, fixed_modes=[1, 2])
            ),
            "pyttb": lambda: pyttb.cp_als(
                held, rank, maxiters=1, optdims=[0], init=_ktensor(start), printitn=0
            )[0],
        },
        partial(_error, X),
    )


def _to_tensor(shape: tuple[int, ...], rank: int) -> Job:
    X = planted(SEED, shape, rank, 0.1)[0]
    fit = fitlib.cp(X, rank)
    model = tensorly.cp_tensor.CPTensor(fit)
    ktensor = pyttb.ktensor(fit.factors, fit.weights)
    polyadic = pytensorlab.PolyadicTensor([fit.factors[0] * fit.weights, *fit.factors[1:]])
    return Job(
        f"fit.to_tensor, {_size(shape, rank)}",
        fit.to_tensor,
        {
            "TensorLy": model.to_tensor,
            "pyttb": lambda: ktensor.full().data,
            "pytensorlab": lambda: np.asarray(polyadic),
        },
        lambda dense: float(np.linalg.norm(X - dense) / np.linalg.norm(X)),
    )


def _start(shape: tuple[int, ...], rank: int, seed: int = 0) -> list[Floats]:
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((length, rank)) for length in shape]


def _model(factors: list[Floats]) -> tuple[Floats, list[Floats]]:
    return np.ones(factors[0].shape[1]), [factor.copy() for factor in factors]


def _ktensor(factors: list[Floats]) -> Any:
    return pyttb.ktensor(factors)


def _pair(model: Any) -> Any:
    """Any contestant's model as weights and factors."""
    if isinstance(model, pyttb.ktensor):
        return model.weights, model.factor_matrices
    if isinstance(model, pytensorlab.PolyadicTensor):
        return None, list(model.factors)
    return tuple(model)


def _error(X: Floats, model: Any) -> float:
    residual = X - tensorly.cp_to_tensor(_pair(model))
    return float(np.sqrt(np.nansum(residual**2) / np.nansum(X**2)))


def _quiet(call: Call) -> Call:
    def quietly() -> Any:
        with warnings.catch_warnings(action="ignore"):
            return call()

    return quietly


def _size(shape: tuple[int, ...], rank: int) -> str:
    return f"{'×'.join(map(str, shape))}, rank {rank}"
