"""The steps of one compiled sweep. `fitlib.tensor.als.sweep` says the same in a dozen lines.

The design matrix is never formed. Its normal matrix is the entrywise product of the other modes'
Gram matrices, and its product with the data is made in two stages: one matrix product that serves
every mode on a side of the unfolding, and a small one for each mode. So a sweep reads the data
twice, whatever the order.
"""

from typing import Any

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import inlined, uncounted
from fitlib.tensor._kernels.layout import U0, U1, U2, U3, Indices, Problem, Products, Scratch
from fitlib.tensor._kernels.products import gram, multiply
from fitlib.tensor._kernels.solve import descend, gain, solve


@inlined
def update(
    problem: Problem, scratch: Scratch, stack: Floats, step: int, shrink: float, score: bool
) -> float:
    """Refit one mode, with a penalty of `shrink * |model|²`. With `score`, return the `gain`."""
    mode = problem.order[step]
    start, stop = problem.offsets[mode], problem.offsets[mode + U1]
    masked = len(scratch.pairs) > 0
    matrix, vectors, room = problem.matrix, stack, scratch.targets
    for _ in range(1 + masked):  # a second call would be compiled a second time
        _contract(problem, matrix, vectors, room, scratch.line, step)
        matrix, vectors, room = problem.gaps.mask, scratch.pairs, scratch.systems
    _without_gaps(scratch.grams, mode)
    total = 0.0
    while start < stop:
        end = _sharing(problem, start, stop)
        _normal_matrix(problem, scratch, stack, mode, start, shrink)
        if problem.least[mode] == 0.0:
            descend(problem, scratch, stack, start, end)
        else:
            solve(problem, scratch, stack, start, end)
        if score:
            total += gain(problem, scratch, stack, start, end)
        start = end
    refresh(problem, scratch, stack, mode)
    return total


@inlined
def _sharing(problem: Problem, start: Any, stop: Any) -> Any:
    """The end of the slices, from `start` on, that have one normal matrix: those with no gaps."""
    if not len(problem.gaps.seen):
        return stop
    bounds, end = problem.gaps.bounds, start + U1
    while len(bounds) and end < stop and bounds[end + U1] == bounds[start]:
        end += U1
    return end


@inlined
def _normal_matrix(
    problem: Problem, scratch: Scratch, stack: Floats, mode: Any, column: Any, shrink: float
) -> None:
    """Put one slice's normal matrix, over its observed cells, in the lower half of `system`."""
    whole, system = scratch.grams[mode], scratch.system
    if len(problem.gaps.cells):
        _missing_part(problem, scratch, stack, mode, column)
    pair = U0
    for r in range(np.uint64(len(stack))):
        if len(scratch.pairs):
            for s in range(r + U1):
                system[r, s] = scratch.systems.result[pair + s, column] + shrink * whole[r, s]
            pair += r + U1
        else:
            for s in range(r + U1):
                system[r, s] = whole[r, s] + (shrink * whole[r, s] - scratch.lost[r, s])


@inlined
def _without_gaps(grams: Floats, mode: Any) -> None:
    """Put a whole slice's normal matrix in place of its mode's Gram matrix, until `refresh`."""
    for r in range(grams.shape[1]):
        for s in range(r + 1):
            entry = 1.0
            for other in range(np.uint64(len(grams))):
                if other != mode:
                    entry *= grams[other, r, s]
            grams[mode, r, s] = entry


@inlined
def _missing_part(
    problem: Problem, scratch: Scratch, stack: Floats, mode: Any, column: Any
) -> None:
    """Put in `lost` what a slice's missing cells would have added to its normal matrix."""
    cells, design = problem.gaps.cells, scratch.design
    first = problem.gaps.bounds[column]
    count = problem.gaps.bounds[column + U1] - first
    modes = np.uint64(len(cells))
    one, two = cells[(mode + U1) % modes, first:], cells[(mode + U2) % modes, first:]
    for r in range(np.uint64(len(stack))):
        for n in range(count):
            design[r, n] = stack[r, one[n]] * stack[r, two[n]]
        for further in range(mode + U3, mode + modes):
            at = cells[further % modes, first:]
            for n in range(count):
                design[r, n] *= stack[r, at[n]]
    gram(design, (U0, count), scratch.lost)


@uncounted
def _outer(stack: Floats, r: int, offsets: Indices, first: Any, last: Any, out: Floats) -> Any:
    """Flatten the outer product of term `r` over modes `first` to `last - 1`; return its size."""
    out[0] = 1.0
    size = U1
    for back in range(last - first):
        start = offsets[last - back - U1]
        length = offsets[last - back] - start
        if back == 0:
            for i in range(length):
                out[i] = stack[r, start + i]
        else:
            for i in range(U1, length):
                value = stack[r, start + i]
                for j in range(size):
                    out[i * size + j] = value * out[j]
            value = stack[r, start]
            for j in range(size):
                out[j] *= value
        size *= length
    return size


@uncounted
def _contract(
    problem: Problem, matrix: Floats, stack: Floats, room: Products, line: Floats, step: int
) -> None:
    """Contract the tensor in `matrix` with each term, along all modes but this step's."""
    offsets, split, mode = problem.offsets, problem.split, problem.order[step]
    modes = np.uint64(len(offsets) - 1)
    on_left = mode < split
    near, far = (room.left, room.right) if on_left else (room.right, room.left)
    first, last = (U0, split) if on_left else (split, modes)
    if step == 0 or on_left != (problem.order[step - 1] < split):
        far_first, far_last = (split, modes) if on_left else (U0, split)
        for r in range(len(stack)):
            _outer(stack, r, offsets, far_first, far_last, far[r])
        multiply(matrix, room.left, room.right, on_left)
    result = room.result
    start = offsets[mode]
    length = offsets[mode + U1] - start
    for r in range(len(stack)):
        after = _outer(stack, r, offsets, mode + U1, last, line)
        before = _outer(stack, r, offsets, first, mode, line[after:])
        for i in range(length):
            result[r, start + i] = 0.0
        for b in range(before):
            head = line[after + b]
            if after == 1:
                head *= line[0]
                for i in range(length):
                    result[r, start + i] += head * near[r, b * length + i]
            else:
                for i in range(length):
                    total = 0.0
                    for a in range(after):
                        total += near[r, (b * length + i) * after + a] * line[a]
                    result[r, start + i] += head * total


@uncounted
def refresh(problem: Problem, scratch: Scratch, stack: Floats, mode: Any) -> None:
    """Bring one mode's products of pairs of terms up to date."""
    start, stop = problem.offsets[mode], problem.offsets[mode + U1]
    gram(stack, (start, stop), scratch.grams[mode])
    pair = 0
    for r in range(len(stack) if len(scratch.pairs) else 0):
        for s in range(r + 1):
            for i in range(start, stop):
                scratch.pairs[pair, i] = stack[r, i] * stack[s, i]
            pair += 1


@inlined
def residual(problem: Problem, scratch: Scratch, stack: Floats) -> float:
    """The squared error, from the residual itself."""
    matrix, seen, line = problem.matrix, problem.gaps.seen, scratch.line
    left, right = scratch.targets.left, scratch.targets.right
    for r in range(len(stack)):
        _outer(stack, r, problem.offsets, U0, problem.split, left[r])
        _outer(stack, r, problem.offsets, problem.split, np.uint64(len(scratch.grams)), right[r])
    rows, columns = matrix.shape
    total = 0.0
    for p in range(rows):
        for q in range(columns):
            line[q] = problem.unit * matrix[p, q]
        for r in range(len(stack)):
            value = left[r, p]
            for q in range(columns):
                line[q] -= value * right[r, q]
        if len(seen):
            for q in range(columns):
                line[q] *= seen[p, q]
        for q in range(columns):
            total += line[q] * line[q]
    return total


@uncounted
def overlap(grams: Floats, r: int, s: int) -> float:
    """The inner product of terms `r` and `s`, for `s` up to `r`."""
    product = 1.0
    for mode in range(len(grams)):
        product *= grams[mode, r, s]
    return product


@inlined
def balance(problem: Problem, scratch: Scratch, stack: Floats) -> float:
    """Give each term's vectors one length, which is least in the penalty; return the penalty."""
    modes = len(scratch.grams)
    penalty = 0.0
    for r in range(len(stack)):
        square = overlap(scratch.grams, r, r) ** (1.0 / modes)
        penalty += problem.ridge * modes * square
        for mode in range(modes):
            scale = np.sqrt(square / scratch.grams[mode, r, r]) if square > 0.0 else 1.0
            for i in range(problem.offsets[mode], problem.offsets[mode + 1]):
                stack[r, i] *= scale
    return penalty
