"""`auto.infer` and `auto.expected_errors` for many draws, where LAPACK would need a call for each.

The steps are the same: a QR factorisation by Householder reflections, and a triangle's inverse.
The last index of every array is the draw, so that each step is taken for all the draws at once.
"""

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import compiled, inner


@inner
def _add_product(total: Floats, factor: float, a: Floats, b: Floats) -> None:
    for d in range(len(total)):
        total[d] += factor * a[d] * b[d]


@inner
def _triangle(seen: Floats, coef: Floats, variances: Floats) -> Floats:
    """R's columns, and then Qᵀ coef, for the data's rows stacked on the penalty's."""
    size, draws = variances.shape
    top, bottom = np.zeros((size + 1, size, draws)), np.zeros((size + 1, size, draws))
    head, scale, overlap = np.empty(draws), np.empty(draws), np.empty(draws)
    for j in range(size):
        for k in range(min(j + 1, len(coef))):
            for d in range(draws):
                top[j, k, d], top[size, k, d] = seen[j, k], coef[k, d]
    for j in range(1, size):
        for d in range(draws):
            bottom[j, j, d], overlap[d] = 1 / np.sqrt(variances[j, d]), top[j, j, d] ** 2
        for i in range(1, j + 1):
            _add_product(overlap, 1.0, bottom[j, i], bottom[j, i])
        for d in range(draws):
            norm = np.sqrt(overlap[d])
            head[d], top[j, j, d] = top[j, j, d] + norm, -norm
            scale[d] = 1 / (norm * head[d])
        for k in range(j + 1, size + 1):
            for d in range(draws):
                overlap[d] = head[d] * top[k, j, d]
            for i in range(1, j + 1):
                _add_product(overlap, 1.0, bottom[j, i], bottom[k, i])
            for d in range(draws):
                overlap[d] *= scale[d]
                top[k, j, d] -= overlap[d] * head[d]
            for i in range(1, j + 1):
                _add_product(bottom[k, i], -1.0, overlap, bottom[j, i])
    return top


@compiled
def many_errors(
    seen: Floats, polynomials: Floats, coef: Floats, variances: Floats, noise: Floats
) -> Floats:
    """Each degree's expected squared distance from the curve: (degrees, draws)."""
    (size, draws), top = variances.shape, _triangle(seen, coef, variances)
    gap, doubt = np.zeros((polynomials.shape[1], draws)), np.zeros(draws)
    for c in range(size + 1):  # solve for each column of R's inverse, and last for minus the mean
        for j in range(size):
            for d in range(draws):
                gap[j, d] = -top[size, j, d] if c == size else 1.0 * (j == c)
        for j in range(min(c, size - 1), -1, -1):
            for d in range(draws):
                gap[j, d] /= top[j, j, d]
            _add_product(doubt, 1.0 * (c < size), gap[j], gap[j])
            for i in range(j):
                _add_product(gap[i], -1.0, gap[j], top[j, i])
    errors = np.zeros(coef.shape)
    for k in range(len(coef)):
        error, term = errors[k], coef[k]
        _add_product(error, 1.0, noise, doubt)
        for j in range(max(k + 1, size)):
            miss, share = gap[j], polynomials[k, j]
            for d in range(draws):
                miss[d] += share * term[d]
                error[d] += miss[d] * miss[d]
    return errors
