"""Polynomials that are orthonormal on a sample's points, and the data's coefficients in them.

These are the columns of `fitlib.poly.arnoldi`, found without storing them. `expand` first tries the
three-term recurrence, which needs a few vectors' memory. Where that would lose orthogonality, as
on uneven x, `condense` finds a small sample with the same sums, which is reorthogonalised in full.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from fitlib._checks import Floats
from fitlib.poly._kernels import series
from fitlib.poly._kernels.recurrence import reorthogonalised
from fitlib.poly.condense import Condensed, condense, distinct_nodes, three_term

type Block = tuple[slice, Floats]

_BLOCK = 2**15  # values tabulated at a time, which stay in the cache
_VECTOR = 8  # nodes are padded to a multiple of this, so that loops run in whole vectors
_NO_ANCHORS, _NO_VALUES = series.UNANCHORED


class Basis(NamedTuple):
    """The polynomials p₀, p₁, ... on [−1, 1].

    At a point that stands far from its neighbours a high-degree polynomial is too steep for the
    recurrence to evaluate. So a basis that had to be reorthogonalised keeps its values, `anchored`,
    at the nodes it was built on, `anchors`. The first `steady` polynomials do not need them.
    """

    recurrence: Floats
    steady: float = math.inf
    anchors: Floats = _NO_ANCHORS
    anchored: Floats = _NO_VALUES

    @property
    def size(self) -> int:
        return self.recurrence.shape[1]

    def table(self, t: Floats, size: int, order: int = 0) -> Floats:
        """The first `size` polynomials, or their derivatives, at `t`: (size, points)."""
        anchors = self.anchors if size > self.steady else _NO_ANCHORS
        return series.table(t, self.recurrence, anchors, self.anchored, size, order)

    def blocks(self, t: Floats, size: int, order: int = 0) -> Iterator[Block]:
        """The table in pieces of bounded size, each with the slice of `t` that it covers."""
        step = _BLOCK // size
        for start in range(0, len(t), step):
            part = slice(start, start + step)
            yield part, self.table(t[part], size, order)

    def columns(self, t: Floats, weights: Floats | None, size: int) -> Iterator[Block]:
        """The blocks times the points' weights, which makes their rows orthonormal vectors."""
        for part, table in self.blocks(t, size):
            yield part, table if weights is None else table * weights[part]

    def evaluate(self, t: Floats, coef: Floats, factor: Any, order: int = 0) -> Floats:
        """factor × Σ coefₖ pₖ(t), or a derivative, for each column of `coef`. May overwrite `t`."""
        if coef.ndim == 1 and len(coef) <= self.steady:
            for _ in range(order):
                coef = series.differentiate(self.recurrence, coef)
            series.clenshaw(t, self.recurrence, coef, factor)
            return t
        values = np.empty(t.shape + coef.shape[1:])
        for part, table in self.blocks(t, len(coef), order):
            np.matmul(table.T, coef, out=values[part])
        values *= factor
        return values


@lru_cache(maxsize=16)
def legendre(size: int) -> Basis:
    """Legendre's polynomials, scaled to a mean square of 1 on [−1, 1]."""
    j = np.arange(1.0, size)
    return Basis(np.array([np.zeros(size), [1, *(j / np.sqrt(4 * j**2 - 1))]]))


def chebyshev(size: int) -> Basis:
    """Chebyshev's polynomials, scaled to a mean square of 1 on the roots of any higher one."""
    return Basis(np.array([np.zeros(size), [1, 0.5**0.5, *[0.5] * size][:size]]))


def expand(
    t: Floats, weights: Floats | None, y: Floats, size: int
) -> tuple[Basis, Floats, Floats | float]:
    """Build the basis, and return it with y's coefficients and the last residual sum of squares.

    The basis has fewer than `size` polynomials if there are fewer distinct points.
    """
    y = y if weights is None else (y.T * weights).T
    one = y if y.ndim == 1 else None  # a single draw is projected along the way
    recurrence, coef, rss = three_term(t, weights, one, size)
    if len(coef) == size:
        basis = Basis(recurrence)
        return (basis, *_project(basis, t, weights, y)) if one is None else (basis, coef, rss)
    few = condense(t, weights, one, size)
    basis = _anchored(few, size, steady=len(coef))
    if one is None:
        return basis, *_project(basis, t, weights, y)
    coef, rest = _project(basis, few.t, few.weights, few.y)
    return basis, coef, few.rss + rest


def _anchored(sample: Condensed, size: int, steady: int) -> Basis:
    """The basis by Arnoldi's process in full, where the recurrence kept `steady` polynomials."""
    nodes, mass = distinct_nodes(sample, size)
    size, lanes = min(size, len(nodes)), len(nodes) + -len(nodes) % _VECTOR
    padded, recurrence, columns = np.zeros((2, lanes)), np.empty((2, size)), np.empty((size, lanes))
    padded[:, : len(nodes)] = nodes, np.sqrt(mass)
    size = reorthogonalised(padded[0], padded[1], recurrence, columns)
    values = columns[:size, : len(nodes)] / np.sqrt(mass)
    return Basis(recurrence[:, :size].copy(), steady, nodes, values)


def _project(
    basis: Basis, t: Floats, weights: Floats | None, y: Floats
) -> tuple[Floats, Floats | float]:
    """y's coefficients and last RSS. A small table is kept, and serves a few draws at a time."""
    size = basis.size
    if len(t) * size > _BLOCK:
        return _twice(basis.columns(t, weights, size), basis.columns(t, weights, size), y)
    kept = list(basis.columns(t, weights, size))
    if y.ndim == 1:
        return _twice(kept, kept, y)
    coef, rss, step = np.empty((size, y.shape[1])), np.empty(y.shape[1]), _BLOCK // len(t)
    for start in range(0, len(rss), step):
        draws = slice(start, start + step)
        coef[:, draws], rss[draws] = _twice(kept, kept, y[:, draws])
    return coef, rss


def _twice(blocks: Iterable[Block], again: Iterable[Block], y: Floats) -> tuple[Floats, Any]:
    """Project twice: the second time recovers what rounding left in the first residual."""
    first: Any = reduce(np.add, (q @ y[part] for part, q in blocks))
    second: Any = 0.0
    rss = 0.0
    for part, q in again:
        residual = q.T @ first
        np.subtract(y[part], residual, out=residual)
        second += q @ residual
        rss += _squared_norm(residual)
    return first + second, np.maximum(rss - _squared_norm(second), 0)


def _squared_norm(values: Floats) -> Any:
    return values.dot(values) if values.ndim == 1 else series.column_squares(values)
