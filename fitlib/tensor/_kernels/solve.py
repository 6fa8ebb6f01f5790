"""One set of normal equations: `scratch.system`, with right-hand sides in `scratch.targets`."""

from typing import Any

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import inlined, uncounted
from fitlib.tensor._kernels.layout import U0, U1, U2, U3, U4, Problem, Scratch

_PULL = 1e-13
"""Each solve is pulled this hard towards the previous factor, which settles singular systems.
It is a share of the diagonal before any gaps were subtracted, and so outweighs their rounding."""

_TINY = 1e-200
"""A term with a smaller squared size has vanished, and dividing by that could overflow."""

_PASSES, _SLOWED = 20, 1e-3
"""A pass of `descend` costs little beside the products before it, so passes are repeated: this many
times, or until the squared step is this share of the first."""


@inlined
def solve(problem: Problem, scratch: Scratch, stack: Floats, start: Any, stop: Any) -> None:
    """Solve for columns `start` to `stop - 1` of the stack, by Gaussian elimination.

    A row of `tableau` is an equation, followed by its right-hand sides. The system is symmetric, so
    the upper half is enough, and holds the multipliers too.
    """
    system, tableau, targets = scratch.system, scratch.tableau, scratch.targets.result
    rank: Any = np.uint64(len(stack))
    count = stop - start
    inverse, multiples = scratch.line, scratch.line[rank:]  # of the pivots; of the rows above
    for r in range(rank):
        pull = _PULL * (system[r, r] + scratch.lost[r, r]) + _TINY
        for s in range(r, rank):
            tableau[r, s] = system[s, r]
        tableau[r, r] += problem.ridge + pull
        for i in range(count):
            tableau[r, rank + i] = problem.unit * targets[r, start + i] + pull * stack[r, start + i]
        for s in range(r):
            multiples[s] = tableau[s, r] * inverse[s]
        _subtract(tableau, r, multiples, (U0, r), (r, rank + count))
        inverse[r] = 1.0 / max(tableau[r, r], pull)
    for back in range(rank):
        r = rank - U1 - back
        _subtract(tableau, r, tableau[r], (r + U1, rank), (rank, rank + count))
        for i in range(count):
            tableau[r, rank + i] *= inverse[r]
            stack[r, start + i] = tableau[r, rank + i]


@uncounted
def _subtract(table: Floats, r: Any, multiples: Floats, rows: Any, columns: Any) -> None:
    """Take multiples of a range of rows from row `r`, in a range of columns: four rows at once."""
    (first, last), (start, stop) = rows, columns
    rest = last - (last - first) % U4
    for s in range(first, rest, U4):
        t, u, v = s + U1, s + U2, s + U3
        a, b, c, d = multiples[s], multiples[t], multiples[u], multiples[v]
        for i in range(start, stop):
            table[r, i] -= a * table[s, i] + b * table[t, i] + c * table[u, i] + d * table[v, i]
    for s in range(rest, last):
        a = multiples[s]
        for i in range(start, stop):
            table[r, i] -= a * table[s, i]


@inlined
def descend(problem: Problem, scratch: Scratch, stack: Floats, start: Any, stop: Any) -> None:
    """Improve the same columns as `solve`, keeping them non-negative, one term at a time.

    References
    ----------
    Gillis and Glineur, "Accelerated multiplicative updates and hierarchical ALS algorithms for
    nonnegative matrix factorization", Neural Computation 24 (2012) 1085-1105.
    """
    system, targets, line = scratch.system, scratch.targets.result, scratch.line
    first_move = 0.0
    for _ in range(_PASSES):
        move = 0.0
        for r in range(len(stack)):
            if system[r, r] < _PULL * scratch.lost[r, r] + _TINY:
                continue
            for i in range(start, stop):
                line[i - start] = problem.unit * targets[r, i]
            for s in range(len(stack)):
                entry = 0.0 if s == r else system[max(r, s), min(r, s)]
                for i in range(start, stop):
                    line[i - start] -= entry * stack[s, i]
            scale = 1.0 / (system[r, r] + problem.ridge)
            for i in range(start, stop):
                value = max(line[i - start] * scale, 0.0)
                move += (value - stack[r, i]) ** 2
                stack[r, i] = value
        first_move = max(first_move, move)
        if move <= _SLOWED * first_move:
            break


@inlined
def gain(problem: Problem, scratch: Scratch, stack: Floats, start: Any, stop: Any) -> float:
    """What these columns of the stack take off the squared error of the zero model."""
    gain = 0.0
    for r in range(len(stack)):
        for i in range(start, stop):
            gain += 2.0 * problem.unit * scratch.targets.result[r, i] * stack[r, i]
        for s in range(r + 1):
            total = 0.0
            for i in range(start, stop):
                total += stack[r, i] * stack[s, i]
            gain -= (1.0 if s == r else 2.0) * scratch.system[r, s] * total
    return gain
