"""Accelerated runs on one tensor, from as many starts as it takes to trust the best."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor import noise
from fitlib.tensor._kernels.layout import Problem
from fitlib.tensor.data import Constraints, Data, sum_of_squares
from fitlib.tensor.parallel import spread
from fitlib.tensor.run import Run
from fitlib.tensor.search import conditions as when
from fitlib.tensor.search.start import random_start

MAX_STARTS = 12

TRIAL_SWEEPS, FINAL_SWEEPS = 250, 5000
"""The most sweeps for each start, and the most that the winner may add."""

_CHEAP = 1e5
"""A sweep of fewer multiplications takes less time than compressing, or than calling a worker."""

_EFFORT = 1e9
"""Multiplications in sweeps after which no third or later start is begun: about a second."""

_WATCH = 10, 100
"""The fewest and most sweeps in which to watch doubtful terms, within a tenth of `_EFFORT`."""

_YOUNG_RESTRAINT, _YOUNG_TOL, _YOUNG_SWEEPS = 1.0, 1e-3, 30
"""Young terms run away where nothing is observed, unless held back firmly until they take shape."""


class Haste(NamedTuple):
    """How readily a search takes its short cuts."""

    core_from: float  # the least cells times terms for which the contest is held in a core
    negligible: float  # a term on noise is left rough if its share of the error is below this
    wants_strongest: bool  # whether it matters which of many like terms too low a rank keeps
    tries_fewer: bool = True  # whether fewer terms may fit exactly, as far as the caller knows


CAREFUL = Haste(_CHEAP, 1e-3, True)
"""For `cp`. It keeps the error within 0.1% of the best."""

BRISK = Haste(_CHEAP / 10, 1.0, False)
"""For `choose_rank`. It keeps the error within a fraction of what the last term has gained."""


@dataclass(frozen=True)
class Task:
    """One fitting problem. Start number k depends on nothing but the seed and k."""

    data: Data
    rank: int
    nonneg: Constraints
    tol: float  # the relative gain of a sweep that ends a run
    restraint: float  # on terms that grow in gaps: about the share that it adds to the RSS
    haste: Haste
    seed: int
    n_jobs: int | None

    @property
    def cheap(self) -> bool:
        """Whether a start costs so little that a contest is held even if the first looks right."""
        return self.data.values.size * self.rank < _CHEAP

    @property
    def work(self) -> float:
        """Roughly, the multiplications in half a sweep."""
        return self.data.values.size * self.data.vectors(self.rank)

    @property
    def share(self) -> float:
        """The share of the squared error that one more term's parameters would take from noise."""
        return noise.share(self.data.shape, self.data.observed, self.rank)

    @property
    def observed_share(self) -> float:
        return self.data.observed / self.data.values.size

    @cached_property
    def problem(self) -> Problem:
        share = self.observed_share if self.data.gaps else 0.0
        return self.data.problem(self.nonneg, restraint=self.restraint * share)

    def unconstrained(self, data: Data) -> Task:
        """The same task on these data, with no constraint. A core can have none."""
        return replace(self, data=data, nonneg=(False,) * len(self.nonneg))

    def converge(self, run: Run, limit: int = TRIAL_SWEEPS, tol: float | None = None) -> Run:
        """Sweep until it meets the task's tolerance, or `tol`, or has made `limit` sweeps."""
        if not len(run.stack):
            return run
        return run.advance(self.problem, limit, tol or self.tol, accelerate=True)

    def draw(self, number: int) -> Floats:
        """The stack of random start `number`."""
        factors = random_start(
            self.data.shape, self.rank, np.random.default_rng([self.seed, number])
        )
        pairs = zip(factors, self.nonneg, strict=True)
        return self.data.stack([np.abs(factor) if bound else factor for factor, bound in pairs])

    def young(self, number: int) -> Run:
        """Random start `number` on data with gaps, held back there until its terms take shape."""
        data = _tamed(self.data) if when.thinly_observed(self.data) else self.data
        if when.zeros_will_do(data):
            data = replace(data, gaps=None)
        nursery = replace(self, data=data, restraint=_YOUNG_RESTRAINT)
        return nursery.converge(Run.begin(data, self.draw(number)), _YOUNG_SWEEPS, _YOUNG_TOL)

    def random(self, number: int) -> Run:
        """A run from random start `number`."""
        if not self.data.gaps:
            return self.converge(Run.begin(self.data, self.draw(number)))
        young = self.young(number)
        return self.converge(Run.begin(self.data, young.stack, young.error))

    def restart(self, first: Run, repeats: int, good_enough: Callable[[Run], bool]) -> list[Run]:
        """Add starts until one is good enough or the best is found `repeats` times; best first."""
        runs, numbers = [first], range(1, MAX_STARTS)
        if good_enough(first):
            return runs
        later: Iterator[Run] = map(self.random, numbers)
        if self.work >= _CHEAP and self.n_jobs != 1:
            later = spread(self.random, numbers, self.n_jobs, "start")
        for run in later:
            runs = sorted([*runs, run], key=lambda run: run.objective)
            recurred = sum(not runs[0].beats(run) for run in runs)
            # The less is observed, the more starts fail, so the more effort is allowed.
            effort = self.work * self.observed_share * sum(run.sweeps for run in runs)
            if recurred >= repeats or effort > _EFFORT or (run is runs[0] and good_enough(run)):
                break
        return runs

    def finish(self, run: Run) -> Run:
        """Give the winning run the sweeps that it needs for its status to be judged."""
        if not run.met:
            run = self.converge(run, FINAL_SWEEPS)
        if run.met and when.may_creep(run):
            # Only more sweeps can show whether these terms have stopped moving.
            more = int(np.clip(_EFFORT / 10 / self.work, *_WATCH))
            run = self.converge(run.advance(self.problem, more, accelerate=True), FINAL_SWEEPS)
        return run


def _tamed(data: Data) -> Data:
    """The fourth roots of the cells, with their signs, in which one term is still one term.

    Where few cells are observed, a young term would sooner fit the largest few than any pattern.
    """
    values = np.abs(data.values)
    np.copysign(np.sqrt(np.sqrt(values, out=values), out=values), data.values, out=values)
    return replace(data, values=values, norm=math.sqrt(sum_of_squares(values)))
