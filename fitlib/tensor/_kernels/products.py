"""The product of an unfolded tensor with some vectors, where a large fit spends most of its time."""

from typing import Any

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import counted, uncounted
from fitlib.tensor._kernels.layout import U0, U1, U2, U3, U4

THREADS_PAY = 3e6
"""From this many cells times vectors, BLAS's threads speed a product up. Below it they are off."""

_FEW = 7
"""BLAS copies the matrix before it multiplies. For up to so many vectors, a loop is faster by half
or more."""

_STRIP = np.uint64(256)
"""Columns of which four rows, and all the vectors, fit in the fastest cache."""


@uncounted
def multiply(matrix: Floats, left: Floats, right: Floats, into_left: bool) -> None:
    """Put `right @ matrix.T` in `left`, or else `left @ matrix` in `right`."""
    if len(left) <= _FEW and matrix.size * len(left) < THREADS_PAY:
        (left if into_left else right).fill(0.0)
        rows, columns = np.uint64(matrix.shape[0]), np.uint64(matrix.shape[1])
        for start in range(U0, columns, _STRIP):
            for p in range(U0, rows, U4):
                _add_four_rows(matrix, left, right, into_left, p, start)
    else:
        _by_blas(matrix, left, right, into_left)


@uncounted
def _add_four_rows(
    matrix: Floats, left: Floats, right: Floats, into_left: bool, p: Any, start: Any
) -> None:
    """Add what one strip of the rows from `p` gives. Past the end, the last row stands in."""
    last, stop = np.uint64(len(matrix) - 1), min(start + _STRIP, np.uint64(matrix.shape[1]))
    s, t, u = min(p + U1, last), min(p + U2, last), min(p + U3, last)
    for r in range(np.uint64(len(left))):
        a, b, c, d = left[r, p], left[r, s], left[r, t], left[r, u]
        if into_left:
            for q in range(start, stop):
                a += right[r, q] * matrix[p, q]
                b += right[r, q] * matrix[s, q]
                c += right[r, q] * matrix[t, q]
                d += right[r, q] * matrix[u, q]
            left[r, p], left[r, s], left[r, t], left[r, u] = a, b, c, d
        else:
            b, c, d = b * (s > p), c * (t > s), d * (u > t)
            for q in range(start, stop):
                right[r, q] += (
                    a * matrix[p, q] + b * matrix[s, q] + c * matrix[t, q] + d * matrix[u, q]
                )


@counted
def _by_blas(matrix: Floats, left: Floats, right: Floats, into_left: bool) -> None:
    if into_left:
        np.dot(right, matrix.T, left)
    else:
        np.dot(left, matrix, right)
