"""What the search and the status need to know about each term of a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor import noise
from fitlib.tensor._kernels.cells import at_cells
from fitlib.tensor._kernels.driver import ROUNDING
from fitlib.tensor.data import Data
from fitlib.tensor.diagnostics import contract

CLEAR = 1.5
"""A term with a margin above this is needed by the data. Noise alone gives margins up to 1."""

CANCELLING = 0.2
"""A term with a remainder below this is mostly cancelled by others."""

OPPOSED = CANCELLING - 1
"""The same limit, as the congruence of two terms."""

TINY = 1e-300
"""Added to a divisor that is zero for a term that has vanished."""

_SINGULAR = 1e-12
"""Added to the diagonal of a matrix of cosines, so that dependent terms leave it invertible."""


@dataclass(frozen=True, eq=False)
class Terms:
    """A model of `data` that leaves `error`. Most measures have an entry for each term."""

    data: Data
    stack: Floats
    error: float

    @cached_property
    def _grams(self) -> Floats:
        return np.array([factor.T.dot(factor) for factor in self.data.unstack(self.stack)])

    @cached_property
    def squares(self) -> Floats:
        """The squared norm, as a share of the data's."""
        return self._grams.diagonal(0, 1, 2).prod(axis=0)

    @property
    def fill(self) -> Floats:
        """The model's value in each missing cell."""
        return self._in_gaps[0]

    @cached_property
    def _in_gaps(self) -> tuple[Floats, Floats]:
        """`fill`, and each term's square there."""
        assert self.data.gaps
        return at_cells(self.stack.T.copy(), self.data.gaps.columns)

    @cached_property
    def observed_squares(self) -> Floats:
        """The squared norm over the observed cells alone."""
        gaps = self.data.gaps
        if gaps is None:
            return self.squares
        if gaps.few:
            return self.squares - self._in_gaps[1]
        factors = self.data.unstack(self.stack**2)
        return contract(gaps.mask, [factors[mode] for mode in self.data.axes])

    @cached_property
    def cosines(self) -> Floats:
        """In each mode, the cosine with each other term: (modes, terms, terms)."""
        lengths = np.sqrt(self._grams.diagonal(0, 1, 2) + TINY)
        return self._grams / (lengths[:, :, None] * lengths[:, None, :])

    @cached_property
    def remainders(self) -> Floats:
        """How little survives cancellation, from 0 (nothing) upwards.

        This is 1 plus the most negative congruence with another term. Three or more terms can
        cancel when no two do, so it is also no more than the data's sum of squares over the term's.
        """
        room = self.data.values.size / self.data.observed
        return np.minimum(1 + self.cosines.prod(axis=0).min(axis=0), room / (self.squares + TINY))

    @property
    def losses(self) -> Floats:
        """What dropping a term would add to the squared error, if the others were only rescaled."""
        return self.observed_squares * _outside(self.cosines.prod(axis=0, keepdims=True))[0]

    @cached_property
    def own_shares(self) -> Floats:
        """The share of a term's square that is its own: what it does that the others could not.

        In a model with a term too many, the columns of every factor matrix are nearly dependent.
        So take the share of a term's vector that lies outside the span of the others', times the
        like share of its product over the remaining modes, in the mode that favours it most.
        """
        modes, rank = self.cosines.shape[:2]
        left_out = np.eye(modes, dtype=bool)[:, :, None, None]
        remaining = np.where(left_out, 1.0, self.cosines).prod(axis=1)
        if rank > max(self.data.shape):  # then every mode's vectors are dependent anyway
            return _outside(remaining).min(axis=0)
        outside = _outside(np.concatenate([self.cosines, remaining]))
        return (outside[:modes] * outside[modes:]).max(axis=0)

    @property
    def own_parts(self) -> Floats:
        """The same, as a share of the data's square."""
        return self.observed_squares * self.own_shares

    @property
    def variance(self) -> float:
        """The noise's variance, if the error is all noise."""
        freedom = self.data.observed - len(self.stack) * noise.parameters(self.data.shape)
        return max(self.error, ROUNDING) ** 2 / max(freedom, 1)

    @property
    def by_noise(self) -> float:
        """The most that a term can take from such noise."""
        return self.variance * noise.reach(self.data.shape)

    @cached_property
    def margin(self) -> float:
        """The least useful term's own part, over that."""
        return float(self.own_parts.min()) / self.by_noise


def _outside(cosines: Floats) -> Floats:
    """For each matrix of cosines, the share of each vector's square outside the others' span."""
    inverses = np.linalg.inv(cosines + _SINGULAR * np.eye(cosines.shape[1]))
    return 1 / np.abs(inverses.diagonal(0, 1, 2))


def overlaps(data: Data, stack: Floats, other: Floats) -> Floats:
    """The inner product of each term of one stack with the same term of another."""
    starts = data.offsets[:-1].astype(np.intp)
    return np.add.reduceat(stack * other, starts, axis=1).prod(axis=1)


def orientation(factor: Floats) -> Floats:
    """For each column, the sign that holds most of its sum of squares."""
    return np.where((factor * np.abs(factor)).sum(axis=0) < 0, -1.0, 1.0)


def oriented(factors: list[Floats], carrier: int) -> list[Floats]:
    """The same model with mostly positive columns, but for mode `carrier`, which has the signs."""
    turned = list(factors)
    for mode, factor in enumerate(factors):
        if mode != carrier:
            signs = orientation(factor)
            turned[mode], turned[carrier] = factor * signs, turned[carrier] * signs
    return turned
