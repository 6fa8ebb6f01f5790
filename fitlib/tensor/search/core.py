"""From the whole tensor to a first run on its core, and back."""

from dataclasses import replace

from fitlib.tensor.data import Data
from fitlib.tensor.residual import filled
from fitlib.tensor.run import Run
from fitlib.tensor.search import conditions as when
from fitlib.tensor.search.compress import Compression, compress
from fitlib.tensor.search.exchange import mended
from fitlib.tensor.search.restarts import Task
from fitlib.tensor.search.start import algebraic_start, feasible

_GUESS_TOL, _FILLS = 1e-3, 3
"""The tolerance for a first guess at a few gaps, and the most times that they are filled. Each time
cuts their squared misfit about a hundredfold."""


def compressed(whole: Task, data: Data, passes: int | None = None) -> tuple[Compression, Run]:
    """Compress the data, and make a first run on their core, from an eigenproblem if possible."""
    compression = compress(data, whole.rank, whole.seed, passes or whole.haste.passes)
    task = whole.unconstrained(compression.core)
    factors = algebraic_start(task.data, task.rank)
    stack = task.data.stack(factors) if factors else task.draw(0)
    run = task.converge(Run.begin(task.data, stack))
    if when.is_dear(task) and not compression.leaves_noise(run):
        run = mended(task, run)
    return compression, run


def compressed_with_gaps(whole: Task) -> tuple[Compression, Run]:
    """The same with a model's values in a few gaps, renewed until the core bears them out.

    References
    ----------
    Tomasi and Bro, "PARAFAC and missing values", Chemometrics and Intelligent Laboratory Systems 75
    (2005) 163-180.
    """
    free = whole.unconstrained(whole.data)
    start = _rough_start(replace(free, tol=_GUESS_TOL))
    for _ in range(_FILLS):
        guess = free.converge(start, 1)
        compression, first = compressed(whole, filled(guess))
        start = expanded(free, compression, first)
        if when.fill_holds(guess, start, compression.leaves_noise(first)):
            return compression, first
    return replace(compression, white=False), first


def expanded(whole: Task, compression: Compression, run: Run) -> Run:
    """A run on the core, as a start on the whole tensor."""
    first, *others = compression.expand(run.stack)
    first *= run.data.norm / whole.data.norm  # filled gaps add to the norm
    stack = whole.data.stack(feasible([first, *others], whole.nonneg))
    return Run.begin(whole.data, stack, run.error)


def _rough_start(task: Task) -> Run:
    """A start from a core with zeros in the gaps, which a sweep on the observed cells forgets."""
    data = task.data
    if when.zeros_would_mislead(task):
        single = replace(task, rank=1)
        data = filled(single.converge(_rough_start(single)))
    return expanded(task, *compressed(task, data, passes=1))
