"""Find noise that grows or shrinks along x, so that the points can be weighted.

Where x is skewed, the noise often grows with it. Unweighted, the few noisy points in the tail then
look like detail in the curve.

References
----------
The R package skedastic's documentation of `avm.fwls`: feasible weighted least squares, whose
weights come from a second model, of the noise's variance.
"""

import numpy as np
from scipy.special import ndtri

from fitlib._checks import Floats
from fitlib.poly.fits import Fits
from fitlib.poly.noise.neighbours import Order

_FEWEST_POINTS = 30  # fewer cannot show how the noise changes
_SURE = 4  # standard errors by which the steps between neighbours must grow or shrink
_LEAST_RATIO = 3  # of the noise at two places; under this, weights gain too little
_MOST_RATIO = 10  # of the typical noise to the least, so that no few points take all the weight
_GROUPS, _LEAST_GROUP = 20, 5  # of neighbours, whose mean steps give the trend; and steps in one
_SHARED = 1.45  # neighbouring steps share a point, which raises the variance of their sum so much


def find_unevenness(fits: Fits, order: Order) -> Floats | None:
    """Each point's noise up to a factor, or None if it is about even."""
    sample = fits.sample
    if sample.points < _FEWEST_POINTS or sample.sigma is not None:
        return None
    steps = np.abs(np.diff(fits.unexplained[order]))
    trend = np.linspace(-1, 1, len(steps))
    error = steps.std() * np.sqrt(_SHARED * trend @ trend)
    if abs(steps @ trend) <= _SURE * error:
        return None

    # Take log(noise) as linear in the normal score of x's rank. It is so if noise is in
    # proportion to a lognormal x, and nearly so if it changes steadily over an even x.
    t = sample.t[order]
    scores = ndtri((t.searchsorted(t) + t.searchsorted(t, "right")) / (2 * sample.points))
    groups = min(_GROUPS, len(steps) // _LEAST_GROUP)
    starts = np.linspace(0, len(steps), groups + 1).astype(np.intp)
    means = np.add.reduceat([steps, scores[1:]], starts[:-1], axis=1) / np.diff(starts)
    sizes, places = np.log(np.maximum(means[0], steps.mean() / _MOST_RATIO)), means[1]
    if not np.ptp(places):
        return None
    slope = np.cov(places, sizes)[0, 1] / np.var(places, ddof=1)
    if abs(slope) * np.ptp(places) < np.log(_LEAST_RATIO):
        return None
    noise = np.empty(sample.points)
    noise[order] = np.exp(np.maximum(slope * scores, -abs(slope)))
    return noise
