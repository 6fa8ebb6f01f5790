"""Evaluate the polynomials of a recurrence, and sums of them."""

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import cached, compiled

_LANES = 512  # points that Clenshaw's recurrence takes at a time, which stay in the cache
_NO_SLACK = 1e-11  # 1 − leverage is known to about this, so less of it is none

UNANCHORED = np.empty(0), np.empty((0, 0))  # for `table`

_ordered = cached(nogil=True, error_model="numpy", fastmath={"contract"})  # sums keep their order


@_ordered
def table(
    t: Floats, recurrence: Floats, anchors: Floats, anchored: Floats, size: int, order: int
) -> Floats:
    """The `order`-th derivatives of the first `size` polynomials at `t`, one to a row.

    At the sorted points `anchors`, values are read from the columns of `anchored`.
    """
    values = lower = np.empty((size, len(t)))
    for n in range(order + 1):
        if n:
            lower, values = values, np.empty((size, len(t)))
        first, row = 0.0 if n else 1 / recurrence[1, 0], values[0]
        for i in range(len(t)):
            row[i] = first + 0 * t[i]  # a missing t stays missing at degree 0
        for k in range(1, size):
            a, scale = recurrence[0, k - 1], 1 / recurrence[1, k]
            b = recurrence[1, k - 1] if k > 1 else 0.0
            row, last, old, below = values[k], values[k - 1], values[max(k - 2, 0)], lower[k - 1]
            for i in range(len(t)):
                row[i] = ((t[i] - a) * last[i] - b * old[i] + n * below[i]) * scale
        for i in range(len(t) if len(anchors) and not n else 0):
            low, count = 0, len(anchors)
            while count > 1:  # a binary search with no branch to mispredict
                half = count // 2
                low += half * (anchors[low + half] <= t[i])
                count -= half
            if anchors[low] == t[i]:
                for k in range(size):
                    values[k, i] = anchored[k, low]
    return values


@compiled
def column_squares(values: Floats) -> Floats:
    """The sum of squares down each column, which `numpy.einsum` is slow to find."""
    sums = np.zeros(values.shape[1])
    for k in range(len(values)):
        for i in range(len(sums)):
            sums[i] += values[k, i] * values[k, i]
    return sums


@_ordered
def clenshaw(t: Floats, recurrence: Floats, coef: Floats, factor: float) -> None:
    """Overwrite `t` with factor × Σ coefₖ pₖ(t), storing no table."""
    size, lanes = len(coef), min(len(t), _LANES)
    last, old = np.empty(lanes), np.empty(lanes)
    for start in range(0, len(t), _LANES):
        x = t[start : start + _LANES]
        for i in range(len(x)):
            last[i] = old[i] = 0.0
        for k in range(size - 1, -1, -1):
            a, scale, c = recurrence[0, k], 1 / recurrence[1, k], coef[k]
            b = recurrence[1, k + 1] if k + 1 < size else 0.0
            for i in range(len(x)):
                old[i] = ((x[i] - a) * last[i] + (c - b * old[i])) * scale
            last, old = old, last
        for i in range(len(x)):
            x[i] = factor * last[i]


@_ordered
def differentiate(recurrence: Floats, coef: Floats) -> Floats:
    """The coefficients of a series' derivative, in the same polynomials."""
    size, alpha, beta = len(coef), recurrence[0], recurrence[1]
    slopes, out = np.zeros((size + 1, size + 1)), np.zeros(size)  # row k + 1 holds pₖ′
    for k in range(1, size):
        for j in range(k):
            step = (alpha[j] - alpha[k - 1]) * slopes[k, j] + beta[j + 1] * slopes[k, j + 1]
            step += beta[j] * slopes[k, j - 1] - beta[k - 1] * slopes[k - 1, j] + (j == k - 1)
            slopes[k + 1, j] = step / beta[k]
            out[j] += coef[k] * slopes[k + 1, j]
    return out


@compiled
def connection(source: Floats, target: Floats) -> Floats:
    """Row k holds polynomial k of the recurrence `source`, in the polynomials of `target`."""
    rows, size = source.shape[1], target.shape[1]
    out = np.zeros((rows, size))
    out[0, 0] = 1
    alpha, beta = target[0], target[1]
    for k in range(1, rows):
        old, b = max(k - 2, 0), source[1, k - 1] if k > 1 else 0.0
        a, scale = source[0, k - 1], 1 / source[1, k]
        for j in range(min(k + 1, size)):
            value = (alpha[j] - a) * out[k - 1, j] - b * out[old, j]
            value += beta[j + 1] * out[k - 1, j + 1] if j + 1 < size else 0.0
            value += beta[j] * out[k - 1, j - 1] if j else 0.0
            out[k, j] = value * scale
    return out


@compiled
def leave_one_out(columns: Floats, coef: Floats, residual: Floats) -> Floats:
    """Σ (rᵢ / (1 − hᵢ))² over the points that `columns`, shaped (degrees, points), covers.

    `residual` comes in as y, shaped (draws, points), and is overwritten. The sum is infinite once
    some 1 − hᵢ is lost in rounding: that point alone fixes the curve there.
    """
    score, slack = np.empty(coef.shape), np.ones(columns.shape[1])
    gain = np.empty(len(slack))
    for k in range(len(coef)):
        q, lost = columns[k], 0
        for i in range(len(q)):
            slack[i] -= q[i] ** 2
            gain[i] = 1 / slack[i]
            lost += slack[i] < _NO_SLACK
        for draw in range(len(residual)):
            r, c, total = residual[draw], coef[k, draw], 0.0
            for i in range(len(q)):
                r[i] -= c * q[i]
                total += (r[i] * gain[i]) ** 2
            score[k, draw] = np.inf if lost else total
    return score
