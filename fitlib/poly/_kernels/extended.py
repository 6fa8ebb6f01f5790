"""Loops in double-double arithmetic, which carries about 32 digits.

A number is a pair of floats whose sum is its value. The steps depend on each operation being
rounded exactly as written, so nothing here may be compiled with fast-math.
"""

import numpy as np
from numba.extending import register_jitable

from fitlib._checks import Floats
from fitlib._compile import cached

type Pair = tuple[float, float]

_LANES = 128  # points in flight, each with running sums of its own
_step = register_jitable(error_model="numpy")  # with no entry from Python, it compiles sooner
_exact = cached(nogil=True, error_model="numpy")


@_step
def _add(a: Pair, b: Pair) -> Pair:
    high = a[0] + b[0]
    part = high - a[0]
    low = (a[0] - (high - part)) + (b[0] - part) + (a[1] + b[1])
    total = high + low
    return total, low - (total - high)


@_step
def _halves(value: float) -> Pair:
    spread = (2.0**27 + 1) * value
    high = spread - (spread - value)
    return high, value - high


@_step
def _times(a: Pair, b: Pair) -> Pair:
    """Dekker's product."""
    high, (a1, a2), (b1, b2) = a[0] * b[0], _halves(a[0]), _halves(b[0])
    return high, (a1 * b1 - high) + a1 * b2 + a2 * b1 + a2 * b2 + (a[0] * b[1] + a[1] * b[0])


@_step
def _next(t_times_last: Pair, old: Pair, b: float, scale: float) -> Pair:
    return _times(_add(t_times_last, _times(old, (-b, 0.0))), (scale, 0.0))


@_exact
def refine(
    u: Floats, y: Floats, mass: Floats, stretch: float, shifts: Floats, beta: Floats, coef: Floats
) -> tuple[float, float]:
    """Add the residual's projection to the pairs `coef`; return its squared norm and the RSS.

    The polynomials follow βₖ₊₁ pₖ₊₁ = (stretch × u − shiftₖ) pₖ − βₖ pₖ₋₁, with `shifts` in pairs.
    """
    size, lanes = len(beta), min(len(u), _LANES)
    high, low = np.zeros((size + 1, lanes)), np.zeros((size + 1, lanes))  # row k + 1 holds pₖ
    sums, carries = np.zeros((size, lanes)), np.zeros((size, lanes))
    t, dt, r, dr = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(lanes)
    rss = 0.0
    for start in range(0, len(u), lanes):
        count = min(lanes, len(u) - start)
        for i in range(count):
            t[i], dt[i] = _times((u[start + i], 0.0), (stretch, 0.0))
            r[i], dr[i], high[1, i] = y[start + i], 0.0, 1 / beta[0]
        for k in range(size):
            p, dp, c = high[k + 1], low[k + 1], (-coef[k, 0], -coef[k, 1])
            for i in range(count):
                r[i], dr[i] = _add((r[i], dr[i]), _times((p[i], dp[i]), c))
            if k + 1 < size:
                new, dnew, old, dold = high[k + 2], low[k + 2], high[k], low[k]
                shift, b, scale = (-shifts[k, 0], -shifts[k, 1]), beta[k], 1 / beta[k + 1]
                for i in range(count):
                    product = _times(_add((t[i], dt[i]), shift), (p[i], dp[i]))
                    new[i], dnew[i] = _next(product, (old[i], dold[i]), b, scale)
        for i in range(count):
            rss += mass[start + i] * r[i] ** 2
            r[i], dr[i] = _times((r[i], dr[i]), (mass[start + i], 0.0))
        for k in range(size):
            p, dp, total, carry = high[k + 1], low[k + 1], sums[k], carries[k]
            for i in range(count):
                term = _times((p[i], dp[i]), (r[i], dr[i]))
                total[i], carry[i] = _add((total[i], carry[i]), term)
    change = 0.0
    for k in range(size):
        step = (0.0, 0.0)
        for i in range(lanes):
            step = _add(step, (sums[k, i], carries[k, i]))
        coef[k, 0], coef[k, 1] = _add((coef[k, 0], coef[k, 1]), step)
        change += step[0] ** 2
    return change, max(rss - change, 0.0)


@_exact
def shifted(alpha: Floats, centre: float, offset: float, stretch: float) -> Floats:
    """αₖ + (centre + offset) × stretch, in pairs."""
    shift = _times(_add((centre, 0.0), (offset, 0.0)), (stretch, 0.0))
    shifts = np.empty((len(alpha), 2))
    for k in range(len(alpha)):
        shifts[k, 0], shifts[k, 1] = _add(shift, (alpha[k], 0.0))
    return shifts


@_exact
def monomials(stretch: float, shifts: Floats, beta: Floats, coef: Floats) -> Floats:
    """The coefficients of 1, u, u², ... in Σ coefₖ pₖ, above a row of those in each pₖ."""
    size = len(beta)
    high, low = np.zeros((size + 1, size + 1)), np.zeros((size + 1, size + 1))
    high[1, 1] = 1 / beta[0]  # pₖ's coefficient of uʲ is at [k + 1, j + 1]
    for k in range(1, size):
        shift = (-shifts[k - 1, 0], -shifts[k - 1, 1])
        for j in range(1, k + 2):
            raised = _times((high[k, j - 1], low[k, j - 1]), (stretch, 0.0))
            product = _add(raised, _times((high[k, j], low[k, j]), shift))
            old = (high[k - 1, j], low[k - 1, j])
            high[k + 1, j], low[k + 1, j] = _next(product, old, beta[k - 1], 1 / beta[k])
    for j in range(size):
        total = (0.0, 0.0)
        for k in range(j, size):
            term = (high[k + 1, j + 1], low[k + 1, j + 1])
            total = _add(total, _times(term, (coef[k, 0], coef[k, 1])))
        high[0, j + 1] = total[0]
    return high[:, 1:]
