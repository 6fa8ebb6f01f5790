"""Leave a local minimum by exchanging terms, where a new start would throw the good ones away."""

from dataclasses import replace

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor.residual import further_term, holds_signal, leftover
from fitlib.tensor.run import Run
from fitlib.tensor.search.restarts import MAX_STARTS, Task, better, thinly_observed
from fitlib.tensor.search.start import feasible
from fitlib.tensor.terms import CLEAR, TINY

_CLOSE_RANKS = 30
"""Sweeps in which the other terms take over what a dropped one was doing."""

_GROW, _SHRINK = 6, 2
"""The sweeps after a term is added to choose among, and after one is dropped."""

_WEAK, _LIKE, _UNLIKE = 3, 0.5, 0.05
"""Terms are added until so many have gained less than the first share of the weakest that was held,
or one has gained less than the second."""

_MOST_TIMES, _MOST_MORE = 2, 12
"""Nor does the model grow beyond so many times its rank, plus so many terms."""

ROUGH, _FOUND = 1e-3, 0.01
"""The tolerance while terms may be missing, and the share of the error that finding one saves."""

_TRIES = 4
"""Starts for one fresh term in thinly observed data, where about half of them find it."""

_JITTER = 0.1
"""The size of the random part of a fresh term, without which a zero in it would stay zero."""

_SWOLLEN = 2
"""A term this many times the size of the data is being cancelled, and its margin means little."""


def renew(task: Task, runs: list[Run]) -> list[Run]:
    """Exchange the best run's least useful terms for fresh ones, for as long as that helps.

    In most local minima one term is wasted and another is missing. Once the others have closed
    ranks, a fresh term finds the missing one.
    """
    for number in range(MAX_STARTS, MAX_STARTS + task.rank):
        best = runs[0]
        run = task.converge(_with_fewer(best, best.terms.own_parts), _CLOSE_RANKS)
        run = task.converge(with_more(task, run, number))
        if not better(run, best) and not wastes_a_term(best):
            run = _pruned(task, best, number)
        if not better(run, best):
            break
        runs = [run, *runs]
    return runs


def mended(task: Task, run: Run) -> Run:
    """Carry a start on roughly, and give it the terms that it has missed before it is finished.

    Among many terms a start nearly always misses one or two, and crawls. Each is found in a few
    sweeps by a fresh term, which leaves idle the one that stood in for it.
    """
    rough = replace(task, tol=ROUGH)
    run = rough.converge(run)
    for number in range(task.rank):
        if run.exact or not holds_signal(run):
            break
        trial = rough.converge(with_more(task, run, number), _GROW)
        trial = rough.converge(_with_fewer(trial, -trial.terms.likeness))
        if trial.error > (1 - _FOUND) * run.error:
            break
        run = trial
    return task.converge(run)


def grown(task: Task) -> Run:
    """A run that gains its terms one at a time, each aimed at what the others have left.

    From a random start, every term goes to the strongest in the data, and the weak stay hidden.
    """
    run = Run.begin(task.data, task.draw(0)[:0])
    for number in range(task.rank):
        run = task.converge(with_more(task, run, number), _CLOSE_RANKS)
    return run if run.met else task.converge(run)


def wastes_a_term(run: Run) -> bool:
    """Whether some term does no more than fit noise, or double another."""
    return run.largest_term < _SWOLLEN and run.terms.margin < CLEAR


def _pruned(task: Task, run: Run, number: int) -> Run:
    """Add a few terms, and drop as many of the least useful.

    If the data hold more terms than the rank, any choice among them is a local minimum, and a
    single fresh term seldom finds the strongest that was left out.
    """
    weakest, weak = run.terms.losses.min() + TINY, 0
    while weak < _WEAK and len(run.stack) < _MOST_TIMES * task.rank + _MOST_MORE:
        before, run = run.error, task.converge(with_more(task, run, number), _GROW)
        gain = (before**2 - run.error**2) / weakest
        weak += _WEAK if gain < _UNLIKE else gain < _LIKE
    while len(run.stack) > task.rank:
        run = task.converge(_with_fewer(run, run.terms.losses), _SHRINK)
    return task.converge(run)


def with_more(task: Task, run: Run, number: int) -> Run:
    """A start with one more term, aimed at what the run has missed."""
    if thinly_observed(task.data):  # a fibre holds too few cells to guess from
        rest = replace(task, data=leftover(run), rank=1)
        tries = (rest.young(number * _TRIES + k) for k in range(_TRIES))
        fresh = min(tries, key=lambda run: run.objective).stack
    else:
        fresh = task.data.stack(feasible(further_term(run), task.nonneg))
        fresh += _JITTER * task.draw(number)[:1]
    return Run.begin(task.data, np.concatenate([run.stack, fresh]), run.error)


def _with_fewer(run: Run, worth: Floats) -> Run:
    """A start without an idle term if there is one, and else without the one of least `worth`."""
    least = (run.terms.own_parts if run.terms.margin < CLEAR else worth).argmin()
    return Run.begin(run.data, np.delete(run.stack, least, axis=0), run.error)
