"""Sweeps from one start, made in bursts short enough for Ctrl-C."""

from dataclasses import dataclass

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor._kernels.driver import DONE, ERROR, LARGEST, OBJECTIVE, State, iterate
from fitlib.tensor._kernels.layout import Problem, allocate
from fitlib.tensor.data import Data
from fitlib.tensor.terms import Terms

EXACT = 1e-11
"""Errors below this are as good as zero."""

SAME = 2e-4
"""Runs whose errors differ by less than this share have found the same minimum."""

_BURST = 2e8
"""Multiplications between two returns to Python, where Ctrl-C is noticed."""

_LONGEST_BURST = 2000
"""In sweeps, since even the smallest sweep has a fixed cost."""

_SUBTRACT_FROM = 1000
"""On more cells than this, it pays to find the error by subtraction and not from the residual."""

_PRECISION, _FINE, _TOO_FINE = 1e-7, 1e-9, 1e-13
"""The relative precision of a squared error: at worst, with no rule, and beyond subtraction."""


@dataclass(frozen=True, eq=False)
class Run:
    """A model of `data`, and the sweeps that led to it. `met` says that a tolerance ended them.

    The model is one array, the `stack`: a row for each term, with its vectors end to end. It is in
    units in which the data have norm 1, and `Data.unstack` gives its factor matrices.
    """

    terms: Terms
    state: State
    history: Floats  # a row for each sweep, with columns ERROR, LARGEST and OBJECTIVE
    lead: Floats  # the same for the runs, in a core or under another restraint, that gave the start
    met: bool = False

    @classmethod
    def begin(cls, data: Data, stack: Floats, error: float = 1.0) -> Run:
        """A run that is yet to make a sweep. Any restraint begins from the guess at its `error`."""
        last, none = np.array([error, 0.0, np.inf]), np.empty((0, 3))
        state = State(stack, stack, np.array([stack, stack]), np.zeros(3, np.int64), last)
        return cls(Terms(data, stack, error), state, none, none)

    def continued_as(self, data: Data, stack: Floats) -> Run:
        """This run, carried over to another form of its model that has the same error."""
        start = Run.begin(data, stack, self.error)
        state = start.state._replace(last=self.state.last)
        return Run(start.terms, state, start.history, self.whole_history, self.met)

    @property
    def data(self) -> Data:
        return self.terms.data

    @property
    def whole_history(self) -> Floats:
        return np.concatenate([self.lead, self.history])

    @property
    def stack(self) -> Floats:
        return self.terms.stack

    @property
    def earlier(self) -> Floats:
        """The stack as it was about three quarters through the run."""
        return self.state.marks[0]

    @property
    def sweeps(self) -> int:
        return len(self.history)

    @property
    def error(self) -> float:
        return self.terms.error

    @property
    def largest_term(self) -> float:
        return float(self.state.last[LARGEST])

    @property
    def objective(self) -> float:
        """The root of what is minimised: the error, and any penalty."""
        return float(self.state.last[OBJECTIVE])

    @property
    def exact(self) -> bool:
        return self.error < EXACT

    def beats(self, other: Run, by: float = SAME) -> bool:
        """Whether this run has found a lower minimum than another, by more than such a share."""
        return self.objective * (1 + by) + EXACT < other.objective

    def advance(
        self, problem: Problem, sweeps: int, tol: float | None = None, accelerate: bool = False
    ) -> Run:
        """This run after so many more sweeps, or sooner if one gains less than `tol`."""
        state = State._make(map(np.ndarray.copy, self.state))
        scratch = allocate(problem, len(self.stack))
        # A solve costs about eight times as much for each number in the stack.
        work = self.data.vectors(len(self.stack)) * (problem.matrix.size + 8 * self.stack.size)
        burst = min(1 + int(_BURST / work), _LONGEST_BURST)
        least_gain = -1.0 if tol is None else tol  # a negative one is never met
        precision = _precision(problem, tol)
        parts, met, done, limit = [self.history], False, self.sweeps, self.sweeps + sweeps
        while done < limit and not met:
            rows = np.empty((min(burst, limit - done), 3))
            met = iterate(problem, scratch, state, rows, least_gain, precision, accelerate)
            parts.append(rows[: state.counts[DONE] - done])
            done += len(parts[-1])
        terms = Terms(self.data, state.stack, float(state.last[ERROR]))
        return Run(terms, state, np.concatenate(parts), self.lead, met)


def _precision(problem: Problem, tol: float | None) -> float:
    """How precise a squared error must be. Zero has every one taken from the residual itself."""
    needed = _FINE if tol is None else min(tol, _PRECISION)
    subtract = problem.matrix.size > _SUBTRACT_FROM and problem.unit > 0 and needed > _TOO_FINE
    return needed if subtract else 0.0
