"""A first guess at a few missing cells, from other cells of their fibres.

Every fibre along one mode mixes the same `rank` vectors. So in a *piece* of a fibre that has more
cells than that, each follows from the others, by a linear rule that pieces without gaps show. The
guess is off by little more than the noise, where zeros or a rough model would drown the weak terms.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib.tensor._kernels.cells import SPIKE, solve_pieces
from fitlib.tensor._kernels.layout import read_only
from fitlib.tensor.data import Data
from fitlib.tensor.terms import TINY

_TIMES, _MORE = 1.5, 10
"""A piece has about so many times the rank in cells, and so many more. A guess's error then has
twice the noise's variance. Longer pieces are less often free of gaps."""

_SAMPLED, _ENOUGH = 10, 2
"""Fibres for each cell of a piece: those sampled, and the fewest to learn a rule from."""

_RIDGE = 1e-13
"""This share of the pieces' sum of squares stands for noise, so that exact data have a rule too."""


def regressed(data: Data, rank: int, seed: int) -> Floats:
    """Values for `data.gaps.cells`, in units in which the data have norm 1."""
    gaps, shape = data.gaps, data.values.shape
    assert gaps
    axis = _best_axis(data, rank)
    length, fibres = shape[axis], data.values.size // shape[axis]
    wanted = min(length, int(_TIMES * rank) + _MORE, math.ceil(fibres / _ENOUGH**2))
    # The piece at place p has cells p, p + step and so on, so a run of gaps is shared among many.
    step = length // wanted
    size = length // step
    pieces = np.arange(step + length % step)[:, None] + step * np.arange(size)

    others = [other for other in data.positions if other != axis]
    chosen = np.random.default_rng(seed).choice(fibres, min(fibres, _SAMPLED * size), replace=False)
    at = np.unravel_index(chosen, [shape[other] for other in others])
    values, seen = (
        array.transpose(*others, axis)[at].T[pieces] for array in (data.values, gaps.seen)
    )
    precisions = _precisions(values, seen)

    cells, stride = np.ravel_multi_index(gaps.cells, shape), step * math.prod(shape[axis + 1 :])
    spots = np.minimum(gaps.cells[axis] // step, size - 1)
    places = gaps.cells[axis] - step * spots
    values, seen = read_only(data.values.ravel()), read_only(gaps.seen.ravel())
    return solve_pieces(values, seen, cells, stride, places, spots, precisions) / data.norm


def _best_axis(data: Data, rank: int) -> int:
    """The shortest that is twice the rank, since a long one takes many rules; or else the longest.

    An empty fibre gives nothing to go on. Ties go by the caller's order, whatever the layout.
    """

    def merit(axis: int) -> tuple[bool, int, int]:
        assert data.gaps
        length = data.values.shape[axis]
        return bool(data.gaps.fibres[axis].all()), min(length, max(2 * rank, _MORE)), -length

    return max(data.positions, key=merit)


def _precisions(pieces: Floats, seen: NDArray[np.bool_]) -> Floats:
    """For each place, the inverse of the second moments of its pieces with the fewest gaps.

    The axes of `pieces`, which is overwritten, are places, cells and fibres.
    """
    _, size, fibres = pieces.shape
    squares = pieces**2
    spiked = squares.max(axis=1) > SPIKE * squares.sum(axis=1)
    missing = size * (1 + spiked) - np.count_nonzero(seen, axis=1)  # a spike is worse than any gaps
    most = np.sort(missing)[:, min(_ENOUGH * size, fibres) - 1, None]
    pieces *= (missing <= most)[:, None]
    moments = pieces @ pieces.mT
    moments /= np.linalg.trace(moments)[:, None, None] + TINY
    return np.linalg.inv(moments + _RIDGE * np.eye(size))
