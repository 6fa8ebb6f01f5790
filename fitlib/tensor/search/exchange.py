"""Leave a local minimum by exchanging terms, where a new start would throw the good ones away.

In most local minima a term is missing, and another is wasted. The wasted one fits noise, or doubles
a second term, or is tied up in a *knot*: a few terms that do the work of one fewer. If
instead the data hold more terms than the rank, any choice among them is a local minimum.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fitlib._checks import Floats
from fitlib.tensor.residual import further_term, holds_signal, leftover
from fitlib.tensor.run import SAME, Run
from fitlib.tensor.search import conditions as when
from fitlib.tensor.search.restarts import MAX_STARTS, Task
from fitlib.tensor.search.start import feasible
from fitlib.tensor.terms import CLEAR, TINY

ROUGH = 0.01
"""The tolerance while terms may be missing. Finding one saves more than this share of the error."""

_KNOT = 3
"""Terms to exchange together if one is not enough, since the rest tie the knot again."""

_CLOSE_RANKS = 30
"""Sweeps in which the other terms take over what a dropped one was doing."""

_GROW, _SHRINK = 6, 2
"""The sweeps after a term is added to choose among, and after one is dropped."""

_WEAK, _LIKE, _UNLIKE = 3, 0.5, 0.05
"""Terms are added until so many have gained less than the first share of the weakest that was held,
or one has gained less than the second, or than it could from noise."""

_MOST_TIMES, _MOST_MORE = 2, 12
"""Nor does the model grow beyond so many times its rank, plus so many terms."""

_TRIES = 4
"""Starts for one fresh term in thinly observed data, where about half of them find it."""

_JITTER = 0.1
"""The size of the random part of a fresh term, without which a zero in it would stay zero."""


def renew(task: Task, run: Run) -> Run:
    """Exchange a run's terms for as long as that helps. If it never does, this is the same run."""

    def trials(run: Run, number: int) -> Iterator[Run]:
        yield _replaced(task, run, run.terms.own_parts, 1, MAX_STARTS + number)
        if task.haste.wants_strongest and not when.wastes_a_term(run):
            yield _pruned(task, run, MAX_STARTS + number)

    return _improved(run, trials, SAME)


def mended(task: Task, run: Run) -> Run:
    """Carry a start on roughly, and give it the terms that it has missed before it is finished.

    Among many terms a start nearly always misses one or two, and crawls.
    """
    rough = replace(task, tol=ROUGH)

    def trials(run: Run, number: int) -> Iterator[Run]:
        if not run.exact and holds_signal(run):
            for count in sorted({1, min(_KNOT, task.rank)}):
                yield _replaced(rough, run, run.terms.own_shares, count, number)

    return task.converge(_improved(rough.converge(run), trials, ROUGH))


def grown(task: Task) -> Run:
    """A run that gains its terms one at a time, each aimed at what the others have left.

    From a random start, every term goes to the strongest in the data, and the weak stay hidden.
    """
    run = Run.begin(task.data, task.draw(0)[:0])
    for number in range(task.rank):
        run = task.converge(with_more(task, run, number), _CLOSE_RANKS)
    return run if run.met else task.converge(run)


def with_more(task: Task, run: Run, number: int) -> Run:
    """A start with one more term, aimed at what the run has missed."""
    if when.thinly_observed(task.data):  # zeros in so many gaps would mislead a guess
        rest = replace(task, data=leftover(run), rank=1)
        tries = (rest.young(number * _TRIES + k) for k in range(_TRIES))
        fresh = min(tries, key=lambda run: run.objective).stack
    else:
        fresh = task.data.stack(feasible(further_term(run), task.nonneg))
        fresh += _JITTER * task.draw(number)[:1]
    return Run.begin(task.data, np.concatenate([run.stack, fresh]), run.error)


def _improved(run: Run, trials: Callable[[Run, int], Iterator[Run]], gain: float) -> Run:
    """Move to the first of a run's trials that beats it by `gain`, and so on until none does."""
    for number in range(len(run.stack)):
        better = next((trial for trial in trials(run, number) if trial.beats(run, gain)), None)
        if better is None:
            break
        run = better
    return run


def _replaced(task: Task, run: Run, worth: Floats, count: int, number: int) -> Run:
    """Drop so many terms of least worth. Once the others have closed ranks, add fresh ones."""
    run = task.converge(_without(run, worth.argsort()[:count]), _CLOSE_RANKS)
    for _ in range(count):
        run = task.converge(with_more(task, run, number))
    return run


def _pruned(task: Task, run: Run, number: int) -> Run:
    """Add a few terms, and drop as many of the least useful: idle ones first.

    A single fresh term seldom finds the strongest that was left out.
    """
    weakest, weak = float(run.terms.losses.min()) + TINY, 0
    while weak < _WEAK and len(run.stack) < _MOST_TIMES * task.rank + _MOST_MORE:
        before, run = run.error, task.converge(with_more(task, run, number), _GROW)
        gain = before**2 - run.error**2
        if gain < max(_UNLIKE * weakest, run.terms.by_noise):
            break
        weak += gain < _LIKE * weakest
    while len(run.stack) > task.rank:
        worth = run.terms.own_parts if run.terms.margin < CLEAR else run.terms.losses
        run = task.converge(_without(run, worth.argmin()), _SHRINK)
    return task.converge(run)


def _without(run: Run, terms: ArrayLike) -> Run:
    return Run.begin(run.data, np.delete(run.stack, np.asarray(terms), axis=0), run.error)
