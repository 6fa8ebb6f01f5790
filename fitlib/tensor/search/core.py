"""From the whole tensor to a first run on its core, and back."""

import math
from dataclasses import replace

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor.data import Data, sum_of_squares
from fitlib.tensor.residual import filled
from fitlib.tensor.run import EXACT, Run
from fitlib.tensor.search import conditions as when
from fitlib.tensor.search.compress import Compression, compress
from fitlib.tensor.search.exchange import ROUGH, mended
from fitlib.tensor.search.regress import regressed
from fitlib.tensor.search.restarts import Task
from fitlib.tensor.search.start import algebraic_start, feasible

_FILLS = 4
"""The most times that a few gaps are filled. Each cuts their squared misfit about a hundredfold."""

_LEVEL_SWEEPS = 30
"""The most sweeps on a levelled core. Where they help, they are done in under ten."""


def first_run(whole: Task) -> tuple[Compression, Run]:
    """Compress the tensor, and make a first run on its core. A few gaps are filled beforehand."""
    if when.has_few_gaps(whole.data):
        return _with_gaps_filled(whole)
    return _compressed(whole, whole.data)


def expanded(whole: Task, compression: Compression, run: Run) -> Run:
    """A run on the core, as a start on the whole tensor."""
    first, *others = compression.expand(run.stack)
    scale = run.data.norm / whole.data.norm  # filled gaps add to the norm, and to the error
    stack = whole.data.stack(feasible([scale * first, *others], whole.nonneg))
    square = (scale * run.error) ** 2 - compression.in_gaps
    return Run.begin(whole.data, stack, math.sqrt(max(square, 0.0)))


def _compressed(whole: Task, data: Data, guess: Run | None = None) -> tuple[Compression, Run]:
    """A core, and a run on it: from a `guess` if that is nearly right."""
    compression = compress(data, whole.rank, whole.seed)
    task = whole.unconstrained(compression.core)
    if guess and when.is_nearly_right(guess, compression):
        stack = task.data.stack(compression.shrink(guess))
    else:
        stack = _levelled_start(task) if when.has_room(compression) else _start(task)
    run = task.converge(Run.begin(task.data, stack))
    if when.is_dear(task) and not compression.leaves_noise(run):
        run = mended(task, run)
    return compression, run


def _start(task: Task) -> Floats:
    """A stack for a core: from an eigenproblem, or at random where there is none."""
    factors = algebraic_start(task.data, task.rank)
    return task.data.stack(factors) if factors else task.draw(0)


def _levelled_start(task: Task) -> Floats:
    """A rough fit of a core whose slices along one mode are scaled to one size, scaled back.

    Such scaling keeps the rank, and makes the terms about equally strong. Without it, weak terms
    are drawn off to mend the start's errors in strong ones, and stay tied up with them.
    """
    core = task.data
    mode = int(np.argmax(core.shape))
    others = tuple(axis for axis in core.positions if axis != core.positions[mode])
    sizes = np.sqrt(np.square(core.values).sum(others, keepdims=True)) + EXACT * core.norm
    values = core.values / sizes
    level = replace(task, data=Data(values, None, core.axes, math.sqrt(sum_of_squares(values))))
    stack = level.converge(Run.begin(level.data, _start(level)), _LEVEL_SWEEPS, ROUGH).stack
    factors = core.unstack(stack)
    factors[mode] = factors[mode] * sizes.reshape(-1, 1) * (level.data.norm / core.norm)
    return core.stack(factors)


def _with_gaps_filled(whole: Task) -> tuple[Compression, Run]:
    """`_compressed` with guesses in the gaps, and then a model's values, until the core agrees.

    References
    ----------
    Tomasi and Bro, "PARAFAC and missing values", Chemometrics and Intelligent Laboratory Systems 75
    (2005) 163-180.
    """
    free = whole.unconstrained(whole.data)
    fill, guess = regressed(whole.data, whole.rank, whole.seed), None
    for _ in range(_FILLS):
        with filled(whole.data, fill) as complete:
            compression, first = _compressed(free, complete, guess)
        start = expanded(free, compression, first)
        misfit = sum_of_squares(start.terms.fill - fill)
        if when.fill_holds(misfit, start, compression.leaves_noise(first)):
            return replace(compression, in_gaps=misfit), first
        guess = free.converge(start, 1)
        fill = guess.terms.fill
    return replace(compression, white=False), first
