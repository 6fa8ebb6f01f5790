"""Products with a whole tensor, made in place and by the BLAS that the sweep uses.

*Slabs* are a tensor seen as a row of matrices, whose columns are its fibres along one mode.
"""

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import compiled
from fitlib.tensor._kernels.products import multiply

_THREADED = 2**20
"""On fewer cells, BLAS would wake threads that then spin through the whole of a small fit."""


@compiled
def project(slabs: Floats, rows: Floats) -> Floats:
    """`rows @ slab` for each slab."""
    count, length, width = slabs.shape
    out = np.empty((count, len(rows), width))
    if width == 1:
        np.dot(slabs.reshape(count, length), rows.T, out.reshape(count, len(rows)))
    else:
        for k in range(count):
            multiply(slabs[k], rows, out[k], False)
    return out


@compiled
def gather(slabs: Floats, others: Floats) -> Floats:
    """The sum of `slab @ other.T` over pairs of slabs."""
    count, length, width = slabs.shape
    size = others.shape[1]
    total, part = np.empty((length, size)), np.empty((length, size))
    if width == 1:
        np.dot(slabs.reshape(count, length).T, others.reshape(count, size), total)
    else:
        np.dot(slabs[0], others[0].T, total)
        for k in range(1, count):
            np.dot(slabs[k], others[k].T, part)
            for i in range(length):
                for j in range(size):
                    total[i, j] += part[i, j]
    return total


@compiled
def squares(flat: Floats) -> float:
    """The sum of squares."""
    if len(flat) > _THREADED:
        return np.dot(flat, flat)
    total = 0.0
    for k in range(len(flat)):
        total += flat[k] * flat[k]
    return total
