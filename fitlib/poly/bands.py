"""How far the true curve may lie from a fit.

References
----------
SAS/STAT's documentation of Bayesian confidence limits for generalised additive models: a band from
the posterior covariance of a penalised fit, for which it cites Wahba (1983) and Nychka (1988).
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebpts1
from scipy.special import stdtrit

from fitlib._checks import Floats
from fitlib.poly._kernels.series import column_squares
from fitlib.poly.auto import Belief
from fitlib.poly.basis import Basis, chebyshev, legendre
from fitlib.poly.curve import Curve

# The posterior is narrower than it should be, since its prior was fitted to the same data. These
# two allowances were set by simulation, and benchmarks/curve_quality.py measures them afresh.
_WIDER_PRIOR = 2.0
_MARGIN = 1.15
_SOUND = 1e-4  # of the greatest variance; an interpolated one that is smaller has lost digits


@np.errstate(over="ignore", invalid="ignore")  # a high degree may be vast away from the points
def band(
    curve: Curve, belief: Belief | None, t: Floats, level: float, scatter: Floats | float
) -> tuple[Floats, Floats]:
    """The low and high edges at `t`, in the caller's units; see `PolyFit.band`.

    `belief` is given if the data chose the degree, and `scatter` is that of a new observation.
    """
    if not curve.freedom:
        raise ValueError(
            f"degree {curve.degree} passes through all {curve.sample.points} points, so the noise "
            "cannot be estimated; give sigma, or a lower degree"
        )
    if isinstance(level, bool) or not isinstance(level, float | np.floating) or not 0 < level < 1:
        raise ValueError(f"level must be a fraction between 0 and 1, such as 0.95, not {level!r}")
    shape, t = t.shape, t.ravel()
    centre = curve.basis.evaluate(t.copy(), curve.coef, 1.0)
    variance = _variance(curve.basis, curve.degree + 1, curve.variance, t)
    variance *= curve.noise**2
    margin = curve.margin
    if belief is not None:
        variance = _with_choice(curve, belief, t, centre, variance)
        margin *= _MARGIN
    variance += (scatter / margin) ** 2
    half = np.sqrt(variance, out=variance)
    # A damped fit can leave a fraction of one residual, for which the quantile would be absurd.
    half *= -stdtrit(max(curve.freedom, 1), (1 - level) / 2) * margin
    half *= curve.sample.scale
    centre *= curve.sample.scale
    centre += curve.sample.y_axis.origin
    vast = np.flatnonzero(~np.isfinite(centre + half) & ~np.isnan(t))
    centre[vast], half[vast] = 0, np.inf
    low, high = centre - half, np.add(centre, half, out=centre)
    return low.reshape(shape)[()], high.reshape(shape)[()]


def _with_choice(
    curve: Curve, belief: Belief, t: Floats, centre: Floats, variance: Floats
) -> Floats:
    """The fit's mean squared error, given the terms that it left out."""
    mean, root, _ = belief.posterior(_WIDER_PRIOR * belief.rougher())
    basis, unit = legendre(len(mean)), 1 / np.sqrt(curve.sample.points)
    root = root.T * (curve.noise * unit)
    doubt = _variance(basis, len(mean), lambda table: column_squares(root @ table), t)
    miss = basis.evaluate(t.copy(), mean, unit)
    miss -= centre
    miss *= miss
    miss += np.maximum(variance, doubt, out=doubt)
    return miss


def _variance(basis: Basis, size: int, of_table: Callable[[Floats], Floats], t: Floats) -> Floats:
    """A variance at `t`, which `of_table` finds from a table of the first `size` polynomials.

    It is itself a polynomial, so it is quicker to interpolate it from a few points. But
    outside the interval, or where it is small, that would magnify rounding.
    """

    def directly(t: Floats) -> Floats:
        return np.concatenate([t[:0], *(of_table(table) for _, table in basis.blocks(t, size))])

    nodes = chebpts1(2 * size - 1)
    known, series = directly(nodes), chebyshev(len(nodes))
    coef = series.table(nodes, len(nodes)) @ known
    variance = series.evaluate(t.copy(), coef, 1 / len(nodes))
    rounded = np.flatnonzero(~(variance > _SOUND * known.max()) | (np.abs(t) > 1))
    variance[rounded] = directly(t[rounded])
    return variance
