"""The arrays that the compiled sweep works on.

The tensor is read in place as a matrix, its leading modes along the rows and the rest along the
columns. A model is one array, the *stack*, with a row for each term and that term's vectors end to
end along it, which lets one compiled version serve every order. So a column of the stack stands
for one index of one mode, and for the slice of the tensor at that index.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats

# Indices are unsigned, which spares Numba the test for a negative one and lets loops vectorise.
type Indices = NDArray[np.uint64]
U0, U1, U2, U3, U4 = np.arange(5, dtype=np.uint64)


class Gaps(NamedTuple):
    """The missing cells. A few are listed, and many are masked; arrays not in use are empty."""

    seen: NDArray[np.bool_]  # shaped like the matrix
    mask: Floats  # `seen` as 1 and 0, for BLAS
    cells: NDArray[np.uint32]  # (modes, n): each slice's missing cells, as columns of the stack
    bounds: Indices  # where each slice's part of `cells` starts, and n


class Problem(NamedTuple):
    """What is minimised, in units in which the data have norm 1."""

    matrix: Floats  # the data, zero where missing
    gaps: Gaps
    unit: float  # 1 over the norm of the data
    offsets: Indices  # where each mode starts in a row of the stack, and the row's length
    split: np.uint64  # the modes before this one index the matrix's rows
    order: Indices  # the modes, in the order in which a sweep refits them
    least: Floats  # the bound on each mode's entries: 0 or minus infinity
    ridge: float
    restraint: float  # the squared error is multiplied by exp(restraint * |model|²)
    floor: float  # squared error outside `matrix`, if that is a compressed tensor


class Products(NamedTuple):
    """Room to multiply a matrix by the Khatri-Rao product of all modes but one."""

    left: Floats  # (terms, matrix rows)
    right: Floats  # (terms, matrix columns)
    result: Floats  # shaped like the stack


class Scratch(NamedTuple):
    """Every working array. Those for pairs of terms are empty unless there is a mask."""

    targets: Products  # of the data with the terms: right-hand sides
    systems: Products  # of the mask with the pairs: normal matrices, one for each slice
    pairs: Floats  # a stack of the entrywise products of two terms
    grams: Floats  # (modes, rank, rank): inner products of the terms' vectors
    system: Floats  # (rank, rank): the normal matrix in hand
    design: Floats  # (rank, cells): the other modes' product at one slice's listed gaps
    lost: Floats  # (rank, rank): what those gaps have taken from the normal matrix
    tableau: Floats  # the normal matrix beside one mode's right-hand sides, while it is solved
    line: Floats  # the longest that any step needs


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view. A caller's or a worker's array may be one, and would compile afresh."""
    view = array.view()
    view.setflags(write=False)
    return view


def allocate(problem: Problem, rank: int) -> Scratch:
    (rows, columns), width = problem.matrix.shape, int(problem.offsets[-1])
    pairs = rank * (rank + 1) // 2 if problem.gaps.mask.size else 0
    listed = int(np.diff(problem.gaps.bounds).max()) if problem.gaps.cells.size else 0

    def products(count: int) -> Products:
        return Products(
            np.empty((count, rows)), np.empty((count, columns)), np.empty((count, width))
        )

    return Scratch(
        targets=products(rank),
        systems=products(pairs),
        pairs=np.empty((pairs, width)),
        grams=np.empty((len(problem.offsets) - 1, rank, rank)),
        system=np.empty((rank, rank)),
        design=np.empty((rank, listed)),
        lost=np.zeros((rank, rank)),
        tableau=np.empty((rank, rank + width)),
        line=np.empty(max(rows, columns, 2 * rank) + 1),
    )
