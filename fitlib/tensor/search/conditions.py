"""The turnings of the search, with their thresholds. `route` has the map."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fitlib.tensor.data import Data
from fitlib.tensor.determined import mostly_hidden
from fitlib.tensor.residual import holds_signal
from fitlib.tensor.run import EXACT, Run
from fitlib.tensor.search.compress import Compression, most_cells
from fitlib.tensor.terms import CANCELLING, CLEAR, overlaps

if TYPE_CHECKING:
    from fitlib.tensor.search.restarts import Task

_SHRINKS = 0.5
"""A core with more than this share of the cells saves less than it costs to make and to confirm."""

_NEARLY_RIGHT = 1.5
"""Times the squared error outside a core. A right model leaves the noise inside it as well."""

_FILL_WHITE, _FILL_ELSE = 0.25, 0.005
"""The misfit that filled gaps may have, as a share of the squared error. Beside white noise it is
only more noise, and moves terms by under half a standard error. Else it could tip a contest."""

_FILL_BIAS = 1.5e-3
"""The most for that misfit times the share of gaps, which is a bias and may stay in the fit."""

_STRONG, _RECOVERED = 10, 0.5
"""Terms stand far above the noise from this margin. One sweep has then done all if it gains less
than this much of the margin, in shares of the noise: further sweeps gain less than half a share."""

_MOST_RECOVERED = 0.2
"""If it gains more than this share of the error, the core left out signal, and more may be left."""

_SWOLLEN = 2
"""A term this many times the size of the data is being cancelled, and its margin means little."""

_KEPT = 0.9
"""A term is still the same if its squared congruence with its start is above this."""

_ALIKE, _BARELY = 0.5, 2
"""A run can pause with a term split in two. The halves have a congruence above the first, and can
seem needed, by a margin of up to the second times `CLEAR`."""

_NEARLY_EXACT, _STUCK_EXACT, _FAINT = 1e-8, 1e-4, 1e-3
"""A fit may be exact but for spare terms if it ends below the first error, or is stuck below the
second. A term may be spare if noise of the third size could hide it."""


def compressible(whole: Task) -> bool:
    return whole.data.norm > 0 and max(whole.data.shape) >= whole.rank


def core_pays(whole: Task) -> bool:
    """Whether the tensor is large, its core much smaller, and any gaps few."""
    data = whole.data
    shrinks = most_cells(data.shape, whole.rank) <= _SHRINKS * data.values.size
    large = data.values.size * whole.rank >= whole.haste.core_from
    return large and shrinks and (not data.gaps or has_few_gaps(data))


def has_few_gaps(data: Data) -> bool:
    return data.gaps is not None and data.gaps.few


def has_room(compression: Compression) -> bool:
    """Whether the rank seems to hold every term, so that a core can be fitted at any scaling."""
    return compression.white


def zeros_will_do(data: Data) -> bool:
    """Whether the gaps are so few and scattered that young terms can take them for zeros."""
    return has_few_gaps(data) and not has_empty_fibres(data)


def is_nearly_right(guess: Run, compression: Compression) -> bool:
    """Whether a model of the whole tensor leaves little more than its compression does."""
    return guess.error**2 < _NEARLY_RIGHT * compression.core.floor


def fill_holds(misfit: float, run: Run, only_noise: bool) -> bool:
    """Whether the values in the gaps will do, if their squared `misfit` to a later run is this."""
    missing = 1 - run.data.observed / run.data.values.size
    allowed = min(_FILL_WHITE, _FILL_BIAS / missing) if only_noise else _FILL_ELSE
    return misfit < allowed * run.error**2 + EXACT**2


def is_dear(task: Task) -> bool:
    """Whether a start costs enough to be worth mending, as it does at a high rank."""
    return task.data.norm > 0 and not task.cheap


def one_sweep_did_all(whole: Task, start: Run, run: Run) -> bool:
    """Whether the terms stand so far above the noise that a first sweep has finished them.

    What compression lost lies outside the core, where the modes do not interact to first order.
    That is not so of a constraint, or of a firm restraint.
    """
    if any(whole.nonneg) or has_empty_fibres(whole.data) or run.terms.margin < _STRONG:
        return False
    allowed = min(_RECOVERED * run.terms.margin * whole.share, _MOST_RECOVERED)
    return start.error - run.error < allowed * run.error


def overfits_harmlessly(whole: Task, run: Run) -> bool:
    """Whether a term is wasted, and so hardly moves the error that it may be left rough."""
    return whole.share < whole.haste.negligible and wastes_a_term(run)


def wastes_a_term(run: Run) -> bool:
    """Whether some term does no more than fit noise, or double another."""
    return run.largest_term < _SWOLLEN and run.terms.margin < CLEAR


def only_overfits(run: Run) -> bool:
    """Whether a run has ended with a term to spare, and nothing left for that term to find."""
    return run.met and run.terms.margin < CLEAR and not holds_signal(run)


def borne_out(compression: Compression, winner: Run, start: Run, end: Run) -> bool:
    """Whether the core's winner is confirmed by a run on the whole tensor, from `start` to `end`.

    That must keep each term, and need them all. And if the winner left signal in the core, though
    none lies outside it, then the core is askew: its bases have missed part of a term.
    """
    askew = compression.white and not compression.leaves_noise(winner)
    overlap = partial(overlaps, end.data, start.stack)
    kept = overlap(end.stack) ** 2 > _KEPT * overlap(start.stack) * end.terms.squares
    return not askew and bool(kept.all()) and _needs_every_term(end)


def is_crowded(whole: Task, compression: Compression) -> bool:
    """Whether the core may have left out terms as strong as those it holds, and that matters."""
    return compression.crowded and whole.haste.wants_strongest


def has_empty_fibres(data: Data) -> bool:
    return data.gaps is not None and data.gaps.has_empty_fibres


def thinly_observed(data: Data) -> bool:
    return data.gaps is not None and data.gaps.thin


def is_stuck(run: Run) -> bool:
    """Whether a run may have a term to spare while its residual still holds one."""
    spare = may_be_knotted(run) or not _needs_every_term(run)
    return not run.exact and spare and holds_signal(run)


def is_sound(run: Run) -> bool:
    """Whether a run has ended with every term needed, and nothing but noise left."""
    return run.exact or (run.met and _needs_every_term(run) and not holds_signal(run))


def all_agree(runs: list[Run]) -> bool:
    """Whether every start found one minimum, in which no term is idle. The best is first."""
    return len(runs) > 1 and not runs[0].beats(runs[-1]) and _needs_every_term(runs[0])


def may_be_knotted(run: Run) -> bool:
    """Whether the rank is too high for an eigenproblem, since random starts tie knots."""
    return len(run.stack) > sorted(run.data.shape)[-2]


def may_creep(run: Run) -> bool:
    """Whether a term of an inexact fit is mostly cancelled by others, or may be half of one."""
    terms = run.terms
    alike = np.triu(terms.cosines.prod(axis=0), 1).max() > _ALIKE
    on_whole = not run.data.floor  # a margin in a core says little
    split = on_whole and alike and CLEAR < terms.margin < _BARELY * CLEAR
    return not run.exact and bool(split or terms.remainders.min() < CANCELLING)


def has_spare_terms(run: Run) -> bool:
    """Terms to spare in an exact fit can be anything, and may even keep it from converging."""
    nearly_exact = run.error < (_NEARLY_EXACT if run.met else _STUCK_EXACT)
    return len(run.stack) > 1 and nearly_exact and replace(run.terms, error=_FAINT).margin < 1


def _needs_every_term(run: Run) -> bool:
    """Whether each term does something of its own, on cells that are observed."""
    return run.terms.margin > CLEAR and mostly_hidden(run.terms) is None
