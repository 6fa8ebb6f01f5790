"""From the whole tensor to a first run on its core, and back."""

import math
from dataclasses import replace

from fitlib._checks import Floats
from fitlib.tensor.data import Data, sum_of_squares
from fitlib.tensor.residual import filled
from fitlib.tensor.run import Run
from fitlib.tensor.search import conditions as when
from fitlib.tensor.search.compress import PASSES, Compression, compress
from fitlib.tensor.search.exchange import mended, revived
from fitlib.tensor.search.restarts import Task
from fitlib.tensor.search.start import algebraic_start, feasible

_GUESS_TOL, _FILLS = 1e-3, 3
"""The tolerance for a first guess at a few gaps, and the most times that they are filled. Each time
cuts their squared misfit about a hundredfold."""

_ONE_TERM = 2
"""Sweeps that find a single term, if it is most of the data. If it is not, it matters little."""


def first_run(whole: Task) -> tuple[Compression, Run]:
    """Compress the tensor, and make a first run on its core. A few gaps are filled beforehand."""
    if when.has_few_gaps(whole.data) and when.is_large(whole):
        compression, run = _with_gaps_filled(whole)
    else:
        compression, run = _compressed(whole, whole.data)
    task = whole.unconstrained(compression.core)
    if when.is_dear(task) and not compression.leaves_noise(run):
        run = mended(task, run)
    return compression, run


def expanded(whole: Task, compression: Compression, run: Run) -> Run:
    """A run on the core, as a start on the whole tensor."""
    first, *others = compression.expand(run.stack)
    scale = run.data.norm / whole.data.norm  # filled gaps add to the norm, and to the error
    stack = whole.data.stack(feasible([scale * first, *others], whole.nonneg))
    square = (scale * run.error) ** 2 - compression.in_gaps
    return Run.begin(whole.data, stack, math.sqrt(max(square, 0.0)))


def _compressed(
    whole: Task, data: Data, passes: int = PASSES, guess: Run | None = None
) -> tuple[Compression, Run]:
    """A core, and a run from a `guess` that is nearly right, or an eigenproblem, or at random."""
    compression = compress(data, whole.rank, whole.seed, passes)
    task = whole.unconstrained(compression.core)
    if guess and when.is_nearly_right(guess, compression):
        factors: list[Floats] | None = compression.shrink(guess)
    else:
        factors = algebraic_start(task.data, task.rank)
    stack = task.data.stack(factors) if factors else task.draw(0)
    return compression, task.converge(Run.begin(task.data, stack))


def _with_gaps_filled(whole: Task) -> tuple[Compression, Run]:
    """The same with a model's values in the gaps, renewed until the core bears them out.

    References
    ----------
    Tomasi and Bro, "PARAFAC and missing values", Chemometrics and Intelligent Laboratory Systems 75
    (2005) 163-180.
    """
    free = whole.unconstrained(whole.data)
    start = _rough_start(replace(free, tol=_GUESS_TOL))
    for _ in range(_FILLS):
        guess = free.converge(start, 1)
        with filled(guess) as complete:
            compression, first = _fit_to_fill(free, complete, guess=guess)
        start = expanded(free, compression, first)
        misfit = sum_of_squares(start.terms.fill - guess.terms.fill)
        if when.fill_holds(misfit, start, compression.leaves_noise(first)):
            return replace(compression, in_gaps=misfit), first
    return replace(compression, white=False), first


def _rough_start(task: Task) -> Run:
    """A start from a core with one term's values in the gaps, which the next sweep forgets."""
    with filled(_one_term(task)) as complete:
        return expanded(task, *_fit_to_fill(task, complete, passes=1))


def _one_term(task: Task) -> Run:
    """A model of one term, which is most of data that are positive or whose terms are alike.

    Zeros in the gaps would drown what sets such terms apart, or make a pattern for one to fit.
    """
    return task.converge(Run.begin(task.data, task.draw(0)[:1]), _ONE_TERM)


def _fit_to_fill(
    whole: Task, data: Data, passes: int = PASSES, guess: Run | None = None
) -> tuple[Compression, Run]:
    """`_compressed`, with a quick search for missed terms, for which gaps would be filled again."""
    compression, run = _compressed(whole, data, passes, guess)
    return compression, revived(whole.unconstrained(compression.core), run)
