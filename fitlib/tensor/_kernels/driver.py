"""Sweep after sweep in compiled code, since a small sweep takes less time than a Python call.

References
----------
Mitchell, Ye and De Sterck, "Nesterov acceleration of alternating least squares for canonical tensor
decomposition: momentum step size selection and restart mechanisms", Numerical Linear Algebra with
Applications (2020), doi:10.1002/nla.2297.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib._compile import OPTIONS, cached, inlined
from fitlib.tensor._kernels.layout import Problem, Scratch
from fitlib.tensor._kernels.sweep import balance, overlap, refresh, residual, update

ERROR, LARGEST, OBJECTIVE = range(3)
"""The columns of a history: the error, the largest term, and the root of what is minimised."""

DONE, STREAK, NEXT_MARK = range(3)
"""A run's counters: its sweeps, those since the momentum was dropped, and when to take a mark."""

ROUNDING = 1e-13
"""A relative error below this is rounding."""

_CANCELLATION = 1e-14
"""How wrong a squared error found by subtraction can be, over the largest square involved."""

_DRAG = 1.5
"""The momentum after a streak of k sweeps is k / (k + this), which rises towards 1."""

_MARK_SPACING = 5
"""A mark is taken each time a run has grown by one part in this many."""


class State(NamedTuple):
    """A run so far: all that `iterate` needs to carry on with it."""

    stack: Floats
    trial: Floats  # the stack that a sweep works on
    marks: Floats  # two earlier stacks; the first is from about three quarters through the run
    counts: NDArray[np.int64]
    last: Floats  # the row of history that describes `stack`


@cached(**OPTIONS, _nrt=False)  # see `uncounted`
def iterate(
    problem: Problem,
    scratch: Scratch,
    state: State,
    history: Floats,
    tol: float,
    precision: float,
    accelerate: bool,
) -> bool:
    """Fill a row of `history` with each sweep, or stop early on meeting `tol` and return True.

    `tol` is met by a smaller relative change in the objective, or by an exact fit; a negative one
    is never met. Each squared error is right to about `precision` of itself.

    With `accelerate`, each sweep starts beyond the last result, by Nesterov's momentum. One that
    ends higher than the last is undone. That, or a change below `tol`, drops the momentum, and
    only a sweep without any can end the run.
    """
    trial, counts, last = state.trial, state.counts, state.last
    rescale = accelerate or problem.ridge > 0.0
    for row in range(len(history)):
        if row == 0 or rescale:
            for mode in range(np.uint64(len(scratch.grams))):
                refresh(problem, scratch, trial, mode)
        square, largest, energy = _sweep(problem, scratch, trial, last[ERROR], precision)
        now = np.sqrt(square + (balance(problem, scratch, trial) if rescale else 0.0))
        if problem.restraint > 0.0:
            now *= np.exp(0.5 * problem.restraint * energy)

        small = abs(last[OBJECTIVE] - now) < tol * now
        coasting = counts[STREAK] > 1
        counts[DONE] += 1
        if coasting and not now <= last[OBJECTIVE]:
            counts[STREAK] = 0
            _copy(state.stack, trial)
        else:
            last[ERROR], last[LARGEST], last[OBJECTIVE] = np.sqrt(square), np.sqrt(largest), now
            counts[STREAK] = counts[STREAK] + 1 if accelerate and not small else 0
            _accept(problem, state)
        for column in range(len(last)):
            history[row, column] = last[column]
        if (small and not coasting) or (tol >= 0.0 and last[OBJECTIVE] < ROUNDING):
            return True
    return False


@inlined
def _sweep(
    problem: Problem, scratch: Scratch, stack: Floats, error: float, precision: float
) -> tuple[float, float, float]:
    """Refit each mode. Returns the squares of the error, the largest term and the whole model."""
    # The logarithm of the objective lies below its tangent, so this penalty lowers it.
    shrink = problem.restraint * error**2
    steps, square = len(problem.order), 1.0
    for step in range(steps):
        score = precision > 0.0 and step == steps - 1
        square -= update(problem, scratch, stack, step, shrink, score)
    largest = energy = 0.0
    for r in range(len(stack)):
        largest = max(largest, overlap(scratch.grams, r, r))
        for s in range(r + 1 if problem.restraint > 0.0 else 0):
            energy += (1.0 if s == r else 2.0) * overlap(scratch.grams, r, s)
    square -= shrink * energy
    if square * precision < _CANCELLATION * max(largest, 1.0):
        square = residual(problem, scratch, stack) + problem.floor
    return square, largest, energy


@inlined
def _accept(problem: Problem, state: State) -> None:
    """Take the trial as the model, and start the next one beyond it, along the step just made."""
    stack, trial, counts = state.stack, state.trial, state.counts
    if counts[DONE] >= counts[NEXT_MARK]:
        counts[NEXT_MARK] = counts[DONE] + 1 + counts[DONE] // _MARK_SPACING
        _copy(state.marks[1], state.marks[0])
        _copy(trial, state.marks[1])
    momentum = counts[STREAK] / (counts[STREAK] + _DRAG) if counts[STREAK] > 1 else 0.0
    for r in range(len(stack)):
        for mode in range(len(problem.least)):
            for i in range(problem.offsets[mode], problem.offsets[mode + 1]):
                step = trial[r, i] - stack[r, i]
                stack[r, i] = trial[r, i]
                trial[r, i] = max(trial[r, i] + momentum * step, problem.least[mode])


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for r in range(source.shape[0]):
        for i in range(source.shape[1]):
            target[r, i] = source[r, i]
