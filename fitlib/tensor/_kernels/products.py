"""Matrix products with few vectors, which are most of a large fit.

The loops take four rows at a time, so that each number that they load is used more than once.
"""

from typing import Any

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import counted, uncounted
from fitlib.tensor._kernels.layout import U0, U1, U2, U3, U4

THREADS_PAY = 3e6
"""From this many cells times vectors, BLAS's threads speed a product up. Below it they are off."""

_FEW = 7
"""BLAS copies the matrix before it multiplies. For up to so many vectors a loop is as fast, and
often twice as fast."""

_STRIP = np.uint64(256)
"""Columns of which four rows, and all the vectors, fit in the fastest cache."""


@uncounted
def multiply(matrix: Floats, left: Floats, right: Floats, into_left: bool) -> None:
    """Put `right @ matrix.T` in `left`, or else `left @ matrix` in `right`."""
    if len(left) > _FEW or matrix.size * len(left) >= THREADS_PAY:
        _by_blas(matrix, left, right, into_left)
        return
    (left if into_left else right).fill(0.0)
    rows, columns = np.uint64(matrix.shape[0]), np.uint64(matrix.shape[1])
    for start in range(U0, columns, _STRIP):
        strip = start, min(start + _STRIP, columns)
        for p in range(U0, rows, U4):
            if into_left:
                _add_dots(left, right, U0, matrix, p, strip)
            else:
                _add_mixes(right, left, matrix, p, strip)


@uncounted
def gram(vectors: Floats, columns: Any, out: Floats) -> None:
    """Put in the lower half of `out` the inner products of some rows, over a range of columns."""
    out.fill(0.0)
    for p in range(U0, np.uint64(len(vectors)), U4):
        _add_dots(out, vectors, p, vectors, p, columns)


@uncounted
def _add_dots(out: Floats, vectors: Floats, first: Any, matrix: Floats, p: Any, strip: Any) -> None:
    """Add the inner products of each vector, from the `first`, with four rows of the matrix."""
    s, t, u = _next_three(matrix, p)
    for r in range(first, np.uint64(len(vectors))):
        a, b, c, d = out[r, p], out[r, s], out[r, t], out[r, u]
        for q in range(strip[0], strip[1]):
            a += vectors[r, q] * matrix[p, q]
            b += vectors[r, q] * matrix[s, q]
            c += vectors[r, q] * matrix[t, q]
            d += vectors[r, q] * matrix[u, q]
        out[r, p], out[r, s], out[r, t], out[r, u] = a, b, c, d


@uncounted
def _add_mixes(out: Floats, weights: Floats, matrix: Floats, p: Any, strip: Any) -> None:
    """Add to each row of `out` its own mixture of four rows of the matrix."""
    s, t, u = _next_three(matrix, p)
    for r in range(np.uint64(len(weights))):
        a, b = weights[r, p], weights[r, s] * (s > p)
        c, d = weights[r, t] * (t > s), weights[r, u] * (u > t)
        for q in range(strip[0], strip[1]):
            out[r, q] += a * matrix[p, q] + b * matrix[s, q] + c * matrix[t, q] + d * matrix[u, q]


@uncounted
def _next_three(matrix: Floats, p: Any) -> tuple[Any, Any, Any]:
    """The rows after row `p`. Past the end, the last one stands in."""
    last = np.uint64(len(matrix) - 1)
    return min(p + U1, last), min(p + U2, last), min(p + U3, last)


@counted
def _by_blas(matrix: Floats, left: Floats, right: Floats, into_left: bool) -> None:
    if into_left:
        np.dot(right, matrix.T, left)
    else:
        np.dot(left, matrix, right)
