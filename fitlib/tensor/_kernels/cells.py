"""Passes over missing cells, which NumPy would make with a temporary array at each step."""

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib._compile import compiled, inlined

SPIKE = 0.8
"""A cell with more than this share of its piece's sum of squares may be a spike, which would echo
in each guess. So it counts as a gap."""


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


@compiled
def solve_pieces(
    values: Floats,
    seen: NDArray[np.bool_],
    cells: NDArray[np.intp],
    stride: int,
    places: NDArray[np.intp],
    spots: NDArray[np.intp],
    precisions: Floats,
) -> Floats:
    """The likeliest value in each missing cell of a flat tensor, which is zero in those `cells`.

    They are in order. Each lies at one of the `spots` of a piece x of a fibre, whose cells are
    `stride` apart. Its place picks a matrix P from `precisions`, and its gaps minimise x'Px.
    """
    size = precisions.shape[1]
    guesses, done = np.empty(len(cells)), np.zeros(len(cells), np.bool_)
    system, piece, holes = np.empty((size, size + 1)), np.empty(size), np.empty(size, np.intp)
    for k in range(len(cells)):
        if done[k]:
            continue
        precision, first, count = precisions[places[k]], cells[k] - spots[k] * stride, 0
        square = 0.0
        for i in range(size):
            piece[i] = values[first + i * stride]
            square += piece[i] ** 2
        for i in range(size):
            if piece[i] ** 2 > SPIKE * square or (piece[i] == 0.0 and not seen[first + i * stride]):
                piece[i], holes[count] = 0.0, i
                count += 1
        for r in range(count):
            total = 0.0
            for i in range(size):
                total -= precision[holes[r], i] * piece[i]
            system[r, count] = total
            for s in range(count):
                system[r, s] = precision[holes[r], holes[s]]
        _diagonalise(system, count)
        for r in range(count):
            cell = first + holes[r] * stride
            j = k if cell == cells[k] else np.searchsorted(cells, cell)
            if not seen[cell] and places[j] == places[k]:  # pieces may overlap
                guesses[j], done[j] = system[r, count] / system[r, r], True
    return guesses


@inlined
def _diagonalise(system: Floats, count: int) -> None:
    """Gauss-Jordan elimination of so many positive definite equations, each with its right side."""
    for s in range(count):
        for r in range(count):
            multiple = 0.0 if r == s else system[r, s] / system[s, s]
            for t in range(s + 1, count + 1):
                system[r, t] -= multiple * system[s, t]
