"""Stand a few weighted nodes in for many points, without changing their orthonormal polynomials.

The first `size` polynomials depend on the points only through the sums of tʲ for j < 2 size. A
Gauss rule has the same sums with `size` nodes, which are the eigenvalues of the recurrence's
tridiagonal matrix.

References
----------
NAG Library, `dim1_gauss_wrec`: a Gauss rule from a recurrence, by Golub and Welsch's method.
PolyChaos.jl's documentation of `lanczos`: the way back, from nodes to a recurrence, for which it
cites W. B. Gragg and W. J. Harrod, Numerische Mathematik 44 (1984), 317-335.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal

from fitlib._checks import Floats
from fitlib.poly._kernels import EPS
from fitlib.poly._kernels.recurrence import lanczos, rotate_in
from fitlib.poly._kernels.series import UNANCHORED, column_squares, table

_MOST_VALUES = 2**21  # nodes × polynomials that may be stored: 16 MB, and under a second's work
_STEEP_NODES = 4  # for each polynomial; only about one node can be cut off by each
_STEP = 1024  # nodes for one call of a kernel, so that Ctrl-C is heard
_SMALLEST_PIECE = 256  # points; with under size² / 8 more, the three-term recurrence fails anyway
_POINTS_A_CELL = 4  # in the search for ties, so that untied points cannot pass for half of them
_CELLS = 64  # in which a piece's density is measured
_DENSE = 0.2  # times size²: the recurrence holds on so many points, at a piece's least density
_LOW_DEGREE = 24  # rounding grows as the square of the degree, but below this the sums set it

_Piece = tuple[Floats, Floats, Floats]  # t, weights and weighted y


class Condensed(NamedTuple):
    """A smaller sample with the same least-squares fits, whose RSS all fall short by `rss`."""

    t: Floats
    weights: Floats
    y: Floats  # times the weights
    rss: float


def three_term(
    t: Floats, weights: Floats | None, y: Floats | None, size: int
) -> tuple[Floats, Floats, float]:
    """The recurrence, y's coefficients and its RSS, as far as the columns stay orthogonal."""
    # Even points lose this much by their rounding alone, so a tighter bound would help no one.
    tolerance = 2 * EPS * (size + _LOW_DEGREE) ** 2
    recurrence, coef = np.empty((2, size)), np.empty(size)
    first = np.ones(len(t)) if weights is None else weights.copy()
    residual = np.zeros(len(t)) if y is None else y.copy()
    steady, rss = lanczos(t, first, residual, recurrence, coef, tolerance)
    return recurrence[:, :steady], coef[:steady], rss


def condense(t: Floats, weights: Floats | None, y: Floats | None, size: int) -> Condensed:
    """Cut the sample until each piece is small, or even enough to have its Gauss rule found.

    On such a piece, y gives way to the values of its own least-squares fit.
    """
    small = _SMALLEST_PIECE + size**2 // 8
    piece = t, np.ones(len(t)) if weights is None else weights, 0 * t if y is None else y
    if len(t) <= small:
        return Condensed(*piece, 0.0)
    piece, rss = _without_ties(piece)
    pieces, finished = _cut(piece, size), []  # the whole has failed already
    while pieces:
        piece = pieces.pop()
        t, weights, y = piece
        if len(t) <= small:
            finished.append(piece)
            continue
        low, high = t.min(), t.max()
        centre, half = (low + high) / 2, (high - low) / 2
        terms = size if half > EPS else 1
        recurrence, coef, left = three_term((t - centre) / max(half, EPS), weights, y, terms)
        if len(coef) < terms:
            pieces += _cut(piece, size)
            continue
        nodes = eigvalsh_tridiagonal(recurrence[0], recurrence[1, 1:], lapack_driver="sterf")
        values = table(nodes, recurrence, *UNANCHORED, terms, 0)
        weights = column_squares(values) ** -0.5
        finished.append((centre + half * nodes, weights, coef @ values * weights))
        rss += left
    t, weights, y = np.concatenate(finished, axis=1)
    return Condensed(t, weights, y, rss)


def distinct_nodes(sample: Condensed, size: int) -> tuple[Floats, Floats]:
    """Sorted nodes and their masses, few enough to reorthogonalise on."""
    nodes, mass = _merged(sample.t, sample.weights**2)
    if len(nodes) * size <= _MOST_VALUES:
        return nodes, mass
    return _merged(*_by_rotation(nodes, mass, size))


def _without_ties(piece: _Piece) -> tuple[_Piece, float]:
    """If most points are tied, their means and the RSS about those. A few ties may remain."""
    t, count = piece[0], len(piece[0]) // _POINTS_A_CELL
    cells, nodes = _cells(t, count), np.zeros(count)
    nodes[cells] = t  # any one point stands for its cell, which is far quicker than sorting
    tied = nodes[cells] == t
    if np.count_nonzero(tied) < len(t) / 2:
        return piece, 0.0
    (_, weights, y), rest = _split(piece, tied)
    cells = cells[tied]
    mass = np.bincount(cells, weights**2, len(nodes))
    used, means = mass > 0, np.zeros(len(nodes))
    for _ in range(2):  # the second pass recovers what rounding left
        step = np.bincount(cells, weights * y, len(nodes)) / np.where(used, mass, 1)
        means += step
        y -= weights * step[cells]
    merged = np.array([nodes, mass**0.5, mass**0.5 * means])[:, used]
    t, weights, means = np.concatenate([merged, rest], axis=1)
    return (t, weights, means), float(y @ y)


def _cut(piece: _Piece, size: int) -> list[_Piece]:
    """Part the dense stretches from the sparse, which spoil the recurrence; or else halve it."""
    cells = _cells(piece[0], _CELLS)
    counts = np.bincount(cells)
    ranked = np.sort(counts)[::-1]
    enough = ranked[ranked * np.arange(1, len(ranked) + 1) >= _DENSE * size**2]
    sparse = (counts < enough.min(initial=len(cells)))[cells]
    return _split(
        piece, sparse if 0 < np.count_nonzero(sparse) < len(cells) / 2 else cells < _CELLS // 2
    )


def _cells(t: Floats, count: int) -> NDArray[np.intp]:
    """Which of `count` equal parts of their range the points are in."""
    low = t.min()
    cells = ((t - low) / (t.max() - low or 1.0) * count).astype(np.intp)
    return np.minimum(cells, count - 1, out=cells)


def _split(piece: _Piece, some: NDArray[np.bool_]) -> list[_Piece]:
    t, weights, y = piece
    sides = np.flatnonzero(some), np.flatnonzero(~some)
    return [(t[side], weights[side], y[side]) for side in sides]


def _merged(nodes: Floats, mass: Floats) -> tuple[Floats, Floats]:
    distinct, which = np.unique(nodes, return_inverse=True)
    return distinct, np.bincount(which, mass).astype(float)


def _by_rotation(nodes: Floats, mass: Floats, size: int) -> tuple[Floats, Floats]:
    """Keep the nodes where the polynomials are too steep to evaluate; Gauss's rule for the rest."""
    steepness = mass * _steepness(nodes, _rotated(nodes, mass, size))
    gentle, steep = np.split(steepness.argsort(), [-_STEEP_NODES * size])
    recurrence = _rotated(nodes[gentle], mass[gentle], size)
    gauss, vectors = eigh_tridiagonal(recurrence[0], recurrence[1, 1:])
    return np.r_[gauss, nodes[steep]], np.r_[(recurrence[1, 0] * vectors[0]) ** 2, mass[steep]]


def _rotated(nodes: Floats, mass: Floats, size: int) -> Floats:
    recurrence = np.zeros((2, size))
    for start in range(0, len(nodes), _STEP):
        rotate_in(nodes[start : start + _STEP], mass[start : start + _STEP], recurrence)
    return recurrence


def _steepness(t: Floats, recurrence: Floats) -> Floats:
    """At each t, the sum of squares of all the polynomials' derivatives."""
    parts = (t[start : start + _STEP] for start in range(0, len(t), _STEP))
    tables = (table(part, recurrence, *UNANCHORED, recurrence.shape[1], 1) for part in parts)
    return np.concatenate([column_squares(slopes) for slopes in tables])
