"""Fit one rank after another, and measure the evidence for each."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from fitlib.tensor import noise
from fitlib.tensor.data import Data
from fitlib.tensor.diagnostics import agreement, core_consistency
from fitlib.tensor.model import CPFit
from fitlib.tensor.parallel import spread
from fitlib.tensor.result import no_terms, result
from fitlib.tensor.run import EXACT, Run
from fitlib.tensor.search.conditions import has_few_gaps
from fitlib.tensor.search.restarts import BRISK, Haste
from fitlib.tensor.search.route import rival, search
from fitlib.tensor.threads import calm_threads
from fitlib.tensor.verdict import Evidence, has_ended


class Ladder:
    """The fits of one tensor, from rank 0 up to as far as it has been climbed.

    The fit of each rank depends on the seed and on those below it, and not on `max_rank`: that
    only says how many ranks are sure to be needed, and so may be handed to workers. The `zeroed`
    cells were set aside, and hold no noise.
    """

    def __init__(
        self, data: Data, zeroed: int, nonneg: Any, seed: int, max_rank: int, n_jobs: int | None
    ) -> None:
        self.data, self.cells = data, data.observed - zeroed
        self.fits = [no_terms(data, nonneg)]
        self.rows: list[Evidence] = []
        self._task = partial(_fit, data, nonneg, seed)
        self._ahead = spread(self._task, range(1, max_rank + 1), n_jobs, "rank")

    def climb(self) -> None:
        """Add a rank. Past the highest that any tensor of this shape has, the fit is the same."""
        rank, below = len(self.fits), self.fits[-1]
        haste = BRISK._replace(tries_fewer=below.error < EXACT)  # workers cannot know that
        if rank > self.data.full_rank:
            fit, measures = below, [1.0, 0.0]
        else:
            fit, *measures = next(self._ahead, None) or self._task(rank, None, haste)
        row = self._evidence(fit, *measures)
        # Even noise gives a term its share. A stuck fit would pass for the end of the terms, and
        # once they have ended it need only be no worse than the one below.
        due = 1.0 if has_ended(self.rows) else row.predicted
        if 1 < fit.rank == row.rank and row.ratio > due and row.error > EXACT:
            again, *measures = self._task(rank, below, haste)
            if again.error < fit.error:
                fit, row = again, self._evidence(again, *measures)
        self.fits.append(fit)
        self.rows.append(row)

    def _evidence(self, fit: CPFit, agreed: float, core: float) -> Evidence:
        rank, shape = len(self.fits), self.data.shape
        before, after = max(self.fits[-1].error, EXACT), max(fit.error, EXACT)
        # A term earns no credit for making up ground that a lower rank's fit lost.
        least = max(min(lower.error for lower in self.fits), EXACT)
        return Evidence(
            rank=rank,
            error=fit.error,
            ratio=after / before,
            predicted=math.sqrt(1.0 - noise.share(shape, self.cells, rank - 1)),
            strength=noise.strength(least, after, shape, self.cells, rank),
            agreement=agreed,
            collinearity=fit.collinearity,
            core_consistency=core,
            status=fit.status,
            congruence=fit.congruence,
        )


def rivalled_fit(
    data: Data, rank: int, nonneg: Any, seed: int, below: CPFit | None = None, haste: Haste = BRISK
) -> tuple[CPFit, float]:
    """A fit for a scan of ranks, and its agreement with the best from any other start.

    If `below`, a fit with one term fewer, is given, the first start adds a term to it.
    """
    bounds, start = data.checked_nonneg(nonneg), None
    if has_few_gaps(data):  # the search writes in them, while other ranks may be at work
        data = replace(data, values=data.values.copy())
    if below is not None:
        first, *others = below.factors
        stack = data.stack([first * (below.weights / data.scale / data.norm), *others])
        start = Run.begin(data, stack, error=below.error)
    found = search(data, rank, bounds, seed, n_jobs=1, haste=haste, below=start)
    models = ((None, run.data.unstack(run.stack)) for run in (found.runs[0], rival(found)))
    return result(found.run, bounds), agreement(*models)


def _fit(
    data: Data, nonneg: Any, seed: int, rank: int, below: CPFit | None = None, haste: Haste = BRISK
) -> tuple[CPFit, float, float]:
    """One worker's task: a rank's fit, its starts' agreement, and its core consistency."""
    with calm_threads(data.values.size, rank):
        fit, agreed = rivalled_fit(data, rank, nonneg, seed, below, haste)
        model = fit.weights / data.scale, [fit.factors[mode] for mode in data.axes]
        return fit, agreed, core_consistency(data.with_gaps(), model)
