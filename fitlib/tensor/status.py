"""How a run ended, and the evidence for saying so."""

from enum import Enum

import numpy as np

from fitlib.tensor._kernels.driver import OBJECTIVE, ROUNDING
from fitlib.tensor.residual import holds_signal
from fitlib.tensor.run import Run
from fitlib.tensor.terms import CANCELLING, CLEAR, TINY, overlaps

_GROWTH = 0.05
"""A term is growing if its square has risen by this times its remainder: the nearer terms come to
cancelling, the more slowly they grow."""

_SPENT, _HUGE = 1e-3, 30
"""With a remainder below the first, growth is too slow to see. In an exact fit that is harmless,
unless a term is more than the second times the size of the data."""

_STILL, _FAR = 1e-6, 0.1
"""A term that has moved by less than the first, as a share of its size, is still. One that is
likely to move by more than the second is not final."""

_SLOWEST = 0.02
"""Steps that shrink by less than this share are taken to shrink by this much."""


class Status(Enum):
    """How a run ended. Each member's value says what to do next.

    The terms at the end are compared with those from about three quarters through the run.
    "Final" means final to the stopping rule's tolerance, and a local minimum can be final.

    Attributes
    ----------
    UNDETERMINED
        Other terms would fit the observed cells as well. There are fewer cells than parameters, in
        all or in one slice; or the gaps cut the tensor into islands, or hide most of a term; or the
        tensor, or the sum of two terms, is only a matrix. The fit's `notes` say which, and
        `to_tensor` has NaN in the missing cells that can have no estimate.
    DIVERGING
        Some terms cancel (their congruence is below -0.8, or one is over twice the size of the
        data) and are still growing; or they cancel almost exactly. Usually no best fit of this
        rank exists, and those terms mean nothing.
    MAX_SWEEPS
        Otherwise, the stopping rule was not met, or there was none.
    SETTLED
        The rule was met, but the terms are not final. Either their steps shrink too slowly to end
        within 10% of where they are, or one of them still moves and does nothing that the others
        could not, beyond fitting noise; or one does nothing while the residual holds a term.
        The error can be trusted; the terms cannot.
    CONVERGED
        The rule was met, and none of that holds.
    """

    CONVERGED = "The error and the terms are final."
    SETTLED = (
        "The error is final, but the terms still drift. Probably a term too many: try one fewer."
    )
    DIVERGING = (
        "Terms grow and cancel, so do not read them. Try fewer terms, or non-negative factors."
    )
    MAX_SWEEPS = "The sweeps ran out before the error was final. Try fewer terms, or more sweeps."
    UNDETERMINED = "The observed cells do not fix these terms, so do not read them."

    def __repr__(self) -> str:
        return str(self)


def judge(run: Run) -> Status:
    """The status that a run's own course shows. UNDETERMINED is for `result` to say."""
    if not run.data.norm:
        return Status.CONVERGED
    if _diverging(run):
        return Status.DIVERGING
    if not run.met:
        return Status.MAX_SWEEPS
    if run.error < ROUNDING:
        return Status.CONVERGED
    if (drift := _drift(run)) < _STILL:
        stuck = not run.exact and run.terms.margin < CLEAR and holds_signal(run)
        return Status.SETTLED if stuck else Status.CONVERGED
    unsettled = run.terms.margin < CLEAR or _far_to_go(run, drift)
    return Status.SETTLED if unsettled else Status.CONVERGED


def _diverging(run: Run) -> bool:
    remainders = run.terms.remainders
    if remainders.min() >= CANCELLING:
        return False
    if run.error < ROUNDING:
        return bool(run.largest_term > _HUGE and remainders.min() < _SPENT)
    before = overlaps(run.data, run.earlier, run.earlier)
    growing = run.terms.squares > before * (1 + _GROWTH * remainders)
    return bool(np.any((remainders < _SPENT) | (remainders < CANCELLING) & growing))


def _drift(run: Run) -> float:
    """The furthest that a term has moved in the last quarter of the run, as a share of its size."""
    now, before = run.terms.squares, overlaps(run.data, run.earlier, run.earlier)
    moved = np.abs(now + before - 2 * overlaps(run.data, run.stack, run.earlier))
    return float((moved / (now + TINY)).max()) ** 0.5


def _far_to_go(run: Run, drift: float) -> bool:
    """Whether the steps to come add up to a long way, if they shrink as the gains have."""
    recent = run.history[-2 - run.sweeps // 4 :, OBJECTIVE].tolist()
    if len(recent) < 3:
        return False
    last, mean = abs(recent[-2] - recent[-1]), abs(recent[0] - recent[-1]) / (len(recent) - 1)
    return drift * last > _FAR * max(mean - last, _SLOWEST * last)
