"""Passes over missing cells, which NumPy would make with a temporary array at each step."""

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib._compile import compiled


@compiled
def zero_gaps(flat: Floats, values: Floats, seen: NDArray[np.bool_]) -> float:
    """Copy to `values`, with zero for NaN; mark the rest as `seen`; return their sum of squares."""
    total = 0.0
    for k in range(len(flat)):
        seen[k] = not np.isnan(flat[k])
        values[k] = flat[k] if seen[k] else 0.0
        total += values[k] * values[k]
    return total


@compiled
def at_cells(factors: Floats, cells: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """A model's value in each cell, and each term's sum of squares over them.

    The factor matrices lie one above another, and each column of `cells` names a row of each.
    """
    (modes, count), rank = cells.shape, factors.shape[1]
    values, squares, terms = np.empty(count), np.zeros(rank), np.empty(rank)
    for cell in range(count):
        terms.fill(1.0)
        for mode in range(modes):
            row = cells[mode, cell]
            for r in range(rank):
                terms[r] *= factors[row, r]
        total = 0.0
        for r in range(rank):
            total += terms[r]
            squares[r] += terms[r] * terms[r]
        values[cell] = total
    return values, squares
