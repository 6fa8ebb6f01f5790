"""Choose a rank: climb through the ranks, set aside what is not shared, and read the evidence.

`ladder` makes the fits, `outliers` and `lone` find what to set aside, and `verdict` is the rule.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitlib._checks import Floats
from fitlib.tensor import lone, noise, outliers, verdict
from fitlib.tensor.data import Data, prepare
from fitlib.tensor.ladder import Ladder, rivalled_fit
from fitlib.tensor.lone import Place
from fitlib.tensor.model import CPFit
from fitlib.tensor.parallel import checked_jobs
from fitlib.tensor.search.start import seed_from
from fitlib.tensor.threads import calm_threads
from fitlib.tensor.verdict import Evidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROUNDS = 8
"""Scans that may set more aside. Most spikes show together, but heavy tails never run out."""

CRAMPED = 0.8
"""If a fit without the constraint has less than this share of the error, the data break it."""


@dataclass(frozen=True, eq=False, repr=False)
class RankScan:
    """The rank that `choose_rank` picked, and why.

    Attributes
    ----------
    rank : int
        The chosen rank; 0 if nothing stands above the noise.
    fit : CPFit
        The fit of that rank.
    reason : str
        The grounds for the choice, what was set aside, and any doubts.
    doubts : tuple of str
        What speaks against the choice.
    mixed : bool
        Whether there are doubts.
    past_max_rank : bool
        Whether the evidence points to a higher rank than was allowed.
    evidence : tuple of Evidence
        One row for each rank from 1 to `max_rank`; ``pandas.DataFrame(scan.evidence)`` is a table.
    fits : tuple of CPFit
        The fit of each rank from 0 to `max_rank`, so that ``fits[k]`` has k terms.
    outliers : ndarray of int, shape (cells, modes)
        The spikes that were set aside; ``X[tuple(scan.outliers.T)]`` are their values. Every fit
        treats them as missing.
    outlying_slices : tuple of (mode, index)
        The samples, or other slices, that were set aside because they needed terms of their own.
        They have no say in any fit or its error, and are scored afterwards like new samples.
    """

    rank: int
    reason: str
    doubts: tuple[str, ...]
    past_max_rank: bool
    evidence: tuple[Evidence, ...]
    fits: tuple[CPFit, ...]
    outliers: NDArray[np.intp]
    outlying_slices: tuple[tuple[int, int], ...]

    @property
    def mixed(self) -> bool:
        """Whether there are doubts."""
        return bool(self.doubts)

    @property
    def fit(self) -> CPFit:
        """The fit of the chosen rank."""
        return self.fits[self.rank]

    def plot(self) -> "Figure":  # noqa: UP037
        """Draw the evidence by rank, and return the matplotlib figure."""
        from fitlib.display.tensor import plot_scan

        return plot_scan(self)

    def __repr__(self) -> str:
        lines = textwrap.wrap(f"Rank {self.rank}. {self.reason}", 88)
        lines.append(
            "  rank     error  ratio  predicted  strength  agreement  collinearity  core %  status"
        )
        for row in self.evidence:
            core = "< -99" if row.core_consistency < -99 else f"{row.core_consistency:.1f}"
            lines.append(
                f"{'>' if row.rank == self.rank else ' '}{row.rank:5}{row.error:#10.3g}"
                f"{row.ratio:7.3f}{row.predicted:11.3f}{row.strength:10.1f}{row.agreement:z11.2f}"
                f"{row.collinearity:14.3f}{core:>8}  {row.status.name}"
            )
        return "\n".join(lines)


def choose_rank(
    X: ArrayLike, max_rank: int, *, nonneg: Any = False, rng: Any = 0, n_jobs: int | None = None
) -> RankScan:
    """Find how many rank-one terms a tensor holds, without being told its noise level.

    Parameters
    ----------
    X, nonneg, rng
        As for `cp`, whose limits apply.
    max_rank : int
        The highest rank to return and to list. It does not steer the choice: higher ranks are
        fitted as long as they could change it, usually two past the answer in white noise, and
        four to six in measured data.
    n_jobs : int, optional
        Workers to share the ranks, as in joblib. Inside ``joblib.parallel_config(backend="dask")``
        they go to a Dask cluster. The same starts are used whatever their number.

    Returns
    -------
    RankScan
        The rank, its fit, and the evidence for every rank.

    Notes
    -----
    Each rank is fitted from two starts at least, by the search of `cp` with more short cuts, so a
    fit with too few or too many terms can be a little worse than its. The *strength* of term k is
    ``(cells - k p) log(RSS[k - 1] / RSS[k])``, for p parameters a term, over the most that this
    reaches on white noise, which is the square of the sum of the roots of the sides.

    Terms are added until two in a row take no more than white noise would give. The rank is then
    the last that stands clear of the two after it. Measured data seldom get that far: scatter,
    drift and uneven noise give every further term something to fit. The rank is then where strength
    drops by the largest factor (of near ties, the last) or, if it never halves, the last fit with a
    core consistency above 70%; less any terms that cancel. The scan ends four fading terms later,
    or up to eight while they still cut the error by a fifth. Statuses and the agreement of starts
    have no say in this, but raise doubts.

    A cell that would earn a term by itself is set aside, as is a slice that holds 90% of a term
    that could be chosen, and the scan starts again. Whatever the new fit describes well is then
    taken back. So a compound that only one sample holds is named, but not counted. The first mode
    is taken to hold the samples: a slice of another stays out only if the rank is then clear.
    Nothing is set aside if that would take over a quarter of a mode, or leave no term at all.

    A term that is weaker than the noise's strongest is not found, and neither is one that leaves
    the model with as many parameters as there are cells.

    Examples
    --------
    >>> import numpy as np, fitlib
    >>> rng = np.random.default_rng(1)
    >>> X = np.einsum("ir,jr,kr->ijk", *rng.standard_normal((3, 10, 3)))
    >>> noise = 0.2 * rng.standard_normal(X.shape)
    >>> scan = fitlib.choose_rank(X + noise, max_rank=5)
    >>> scan.rank, scan.mixed, [row.strength > 2 for row in scan.evidence]
    (3, False, [True, True, True, False, False])
    >>> fitlib.choose_rank(noise, max_rank=3).rank
    0
    """
    data = prepare(X)
    max_rank, n_jobs = data.checked_rank(max_rank, "max_rank"), checked_jobs(n_jobs)
    with calm_threads(data.values.size, max_rank):
        return _scan(data, max_rank, nonneg, seed_from(rng), n_jobs)


def _scan(data: Data, max_rank: int, nonneg: Any, seed: int, n_jobs: int | None) -> RankScan:
    unit, data = data.scale, replace(data, scale=1.0)
    values = data.with_gaps().transpose(data.positions)
    begin = partial(Ladder, nonneg=nonneg, seed=seed, max_rank=max_rank, n_jobs=n_jobs)
    ladder, aside = _screened(data, values, begin, max_rank)

    found = verdict.choose(ladder.rows)
    rank = min(found, max_rank)
    said, doubts = _reasons(ladder, found, rank, seed)
    said += _lone_remarks(ladder, rank) + outliers.account(values, ladder.fits[rank], aside)
    said += [f"The evidence is mixed: {'; '.join(doubts)}."] * bool(doubts)

    while len(ladder.rows) < max_rank:
        ladder.climb()
    fits = [outliers.restored(values, fit, aside) for fit in ladder.fits[: max_rank + 1]]
    with np.errstate(over="ignore"):  # a term's norm can pass 1e308 when no cell does
        fits = [replace(fit, weights=fit.weights * unit) for fit in fits]
    cells = sorted(place for place in aside if None not in place)
    return RankScan(
        rank=rank,
        reason=" ".join(said),
        doubts=tuple(doubts),
        past_max_rank=found > rank,
        evidence=tuple(ladder.rows[:max_rank]),
        fits=tuple(fits),
        outliers=np.array(cells, dtype=np.intp).reshape(-1, values.ndim),
        outlying_slices=tuple(outliers.slices(aside)),
    )


def _reasons(ladder: Ladder, found: int, rank: int, seed: int) -> tuple[list[str], list[str]]:
    """The grounds and the doubts for returning `rank`, when the rule has `found` that or more."""
    if found == rank:
        said, doubts = [verdict.grounds(ladder.rows, rank)], verdict.doubts(ladder.rows, rank)
    else:
        said = [f"Term {found} still fits more than noise: the evidence points past max_rank."]
        stable = any(row.stable for row in ladder.rows[rank:found])
        said += ["Scan again with a higher one."] * stable
        doubts = ["no fit past max_rank is stable"] * (not stable)
    if _cramped(ladder, rank, seed):
        said = ["The constraint is what limits the fit: without nonneg the error is far lower."]
        doubts.append("the data are not a sum of non-negative terms, as when they are centred")
    return said, doubts


def _screened(
    data: Data, values: Floats, begin: Callable[[Data, int], Ladder], max_rank: int
) -> tuple[Ladder, set[Place]]:
    """Scan until nothing more is to be set aside or taken back. No place is suspected twice."""
    aside: set[Place] = set()
    suspected: set[Place] = set()
    rounds = ROUNDS
    while True:
        kept = prepare(outliers.without(values, aside)) if aside else data
        ladder = begin(replace(kept, labels=data.labels), outliers.cells_in_slices(values, aside))
        fresh: set[Place] = set()
        while not fresh and not verdict.is_decided(ladder.rows, max_rank):
            ladder.climb()
            if rounds > 0:
                fresh = outliers.spikes(values, ladder.fits[-1], aside) - suspected
                fresh = fresh or lone.lone_places(_in_play(ladder, max_rank)) - suspected
        if fresh:
            if outliers.can_spare(values, aside | fresh):
                aside, suspected, rounds = aside | fresh, suspected | fresh, rounds - 1
            else:
                aside, rounds = {place for place in aside if None not in place}, 0
        elif back := _to_take_back(ladder, values, aside):
            aside -= back
        else:
            return ladder, aside


def _to_take_back(ladder: Ladder, values: Floats, aside: set[Place]) -> set[Place]:
    """The places that a scan without them gives no cause to leave out."""
    rank = min(verdict.choose(ladder.rows), len(ladder.rows) - 1)
    if not aside or not rank:
        return set(aside)
    back = outliers.innocent(values, ladder.fits[rank], aside, ladder.rows[rank].strength)
    if not verdict.ends_clearly(ladder.rows, rank):
        # Beyond the first mode a slice may be a variable, and a term of its own a true feature.
        back |= {place for place in aside if place[0] is None}
    return back


def _in_play(ladder: Ladder, max_rank: int) -> CPFit:
    """The highest fit whose terms could be counted. Those past a clear end are of no concern."""
    rows, rank = ladder.rows, verdict.choose(ladder.rows)
    if verdict.ends_clearly(rows, rank):
        return ladder.fits[rank]
    # An end shows two ranks later.
    return ladder.fits[-1 if verdict.is_decided(rows, max_rank) else max(len(rows) - 2, 0)]


def _cramped(ladder: Ladder, rank: int, seed: int) -> bool:
    """Whether the same number of terms would fit far better with no constraint."""
    fit, data = ladder.fits[max(rank, 1)], ladder.data
    if fit.nonneg is False or fit.error < outliers.NOISELESS:
        return False
    free = max(rivalled_fit(data, fit.rank, False, seed)[0].error, outliers.NOISELESS)
    gain = noise.strength(fit.error, free, data.shape, ladder.cells, fit.rank)
    return free < CRAMPED * fit.error and gain > verdict.NOISE * fit.rank


def _lone_remarks(ladder: Ladder, rank: int) -> list[str]:
    """Name the lone terms that were counted, or else the one that the next rank would add."""
    said = lone.describe(ladder.fits[rank])
    if said or ladder.rows[rank].strength < verdict.NOISE:
        return said
    further = list(lone.lone_terms(ladder.fits[rank + 1]).values())[:1]
    return [f"A further term would be {lone.name(p, ladder.data.labels)} alone." for p in further]
