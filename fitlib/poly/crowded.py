"""A second look at the prior, where x is so crowded that the first may be far out.

`auto.weigh` takes the data's coefficients as independent, which is quick and serves on most
samples. On x that doubles from point to point it does not: it cannot see that a rough curve would
explain the crowded points, and calls them noise. Here a few rough priors get their exact evidence.

References
----------
scikit-learn's documentation of `BayesianRidge`: a prior's size, chosen by marginal likelihood.
"""

from dataclasses import replace

import numpy as np

from fitlib._checks import Floats
from fitlib.poly import auto
from fitlib.poly._kernels.series import connection
from fitlib.poly.basis import legendre
from fitlib.poly.fits import Fits
from fitlib.poly.noise.neighbours import neighbour_correlation, x_order

_INDISTINCT = 1e-3  # on crowded x, some term differs from all lower ones by less than this,
_CROWDED = 0.1  # and this share of the range holds half of the points
_SLIGHT = 0.1  # of the noise's sum of squares; no prior is worth seeking for a smaller gain
_FEW = 30  # points, whose residuals cannot show whether the curve misses them
_MISFIT = 0.1  # the correlation between neighbouring residuals at which it may
_RATES = (1.5, 2, 3)  # coefficients fall as these powers of the degree for log x, √x and milder
_WIDTHS = (4, 8, 16, 32)  # or by a factor of e over this many degrees
_AMPLITUDES = np.logspace(0, 16, 33)
_CLEAR = 3  # in log evidence, about the price of choosing among so many priors


def second_look(fits: Fits, max_degree: int) -> Fits:
    """The same fits, with a rougher prior if x is crowded and that explains them clearly better."""
    deep, belief = fits.deep, fits.belief
    if deep.spectrum is not None or deep.is_exact(int(belief.degree[0])) or not _is_crowded(deep):
        return fits
    j = np.arange(1.0, max(max_degree + 1, len(belief.seen)) + 1)
    seen = connection(legendre(len(j)).recurrence, deep.basis.recurrence)
    shapes = [j ** (-2 * rate) for rate in _RATES] + [np.exp(-2 * j / w) for w in _WIDTHS]
    rough = [_weigh_exactly(deep, seen, shape, _AMPLITUDES) for shape in shapes]
    evidence, best = max(rough, key=lambda weighed: weighed[0])
    if evidence > _weigh_exactly(deep, belief.seen, belief.variances, np.ones(1))[0] + _CLEAR:
        return replace(deep, blend=best).up_to(fits.top)
    return fits


def _is_crowded(fits: Fits) -> bool:
    """Whether the points are crowded, and the first prior may have missed them."""
    belief = fits.belief
    missed = belief.coef - belief.curve.mean @ belief.curve.seen  # all that another prior can gain
    if belief.seen.diagonal().min() > _INDISTINCT or missed @ missed < _SLIGHT * belief.tail:
        return False
    order, half = x_order(fits.sample), fits.sample.points // 2
    t = fits.sample.t[order]
    if (t[half:] - t[:-half]).min() > 2 * _CROWDED:
        return False
    return len(t) <= _FEW or neighbour_correlation(fits.unexplained[order]) > _MISFIT


def _weigh_exactly(
    fits: Fits, seen: Floats, shape: Floats, amplitudes: Floats
) -> tuple[float, auto.Blend]:
    """The log evidence of a shape at its best amplitude, and that prior.

    Along singular vectors, the coefficients are truly independent.
    """
    _, values, vectors = np.linalg.svd(np.sqrt(shape)[:, None] * seen[:, 1:], full_matrices=False)
    variances = 1 + amplitudes[:, None] * values**2
    left, freedom = auto.unexplainable(fits, 1.0)
    noise = (left + ((vectors @ fits.coef[1:]) ** 2 / variances).sum(axis=1)) / freedom
    evidence = -(np.log(variances).sum(axis=1) + freedom * np.log(noise)) / 2
    if len(amplitudes) > 1:  # a lone one is the first prior, blended from under the ceiling
        evidence[amplitudes * shape[1:].sum() * noise > auto.ceiling(fits)] = -np.inf
    best = evidence.argmax()
    return evidence[best], auto.Blend(amplitudes[best] * shape[:, None], noise[[best]])
