"""Find the wild points: those that lie far from what the other points predict.

A flexible curve bends to meet a wild point, most easily at an end, and so hides it. We therefore
fit without the suspects, judge every point against that fit, and repeat until the verdict stands.
`limits` does the judging. Two grosser faults need no fit to be seen: codes, and stray x.

References
----------
MATLAB's documentation of `hampel`: points far from a running median, which here are only suspects.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from fitlib._checks import Floats
from fitlib.poly.fits import Fits, fit_enough, usual_max_degree
from fitlib.poly.noise.drift import with_drift
from fitlib.poly.noise.limits import LONGEST_RUN, REPLICATES, judge
from fitlib.poly.noise.neighbours import Mask, Order, neighbour_correlation, ranked, x_order
from fitlib.poly.sample import Sample

_FEWEST_POINTS = 8  # with fewer, a wild point cannot be told from a bend
_MOST_WILD = 1 / 8  # more than this share of the points are the noise itself
_SUSPECT = 2.5  # typical steps between neighbours (about one sigma), from the running median
_CALM = 4.5  # if no point is this many from it, none will pass the limit, which is 5 or more
_CODE = 3  # times the range of the other y; no measured value repeats exactly so far out
_REMOTE = 20  # times the range of the rest; degree 100 then has about a dozen terms for them
_POINTS_A_STRAY = 20  # one stray x is allowed at each end, and one more for so many points
_MISSED = 0.3  # the correlation between neighbouring residuals of a curve that misses the points
_POINTS_A_RUN = 10  # among few points, a run of over one in this many is a feature of the curve
_POINTS_AN_END = 16  # one more point at each end is suspected for so many, leaving most to fit
_ROUNDS = 6  # the verdict nearly always stands after two or three


def find_wild(fits: Fits, order: Order, measured: Floats | None = None) -> Mask:
    """Mark the wild points. If cycles have been taken out of y, `measured` is y with them."""
    sample = fits.sample
    measured = sample.y if measured is None else measured
    verdict = np.zeros(sample.points, bool)
    if sample.points < _FEWEST_POINTS:
        return verdict
    most = int(np.ceil(_MOST_WILD * sample.points))
    aside = _suspects(fits, order, most)
    if not aside.any():
        return verdict
    for turn in range(_ROUNDS):
        verdict[order] = aside
        rest = _fit_without(sample, verdict)
        far, wild = judge(sample, measured, order, rest)
        if (far & ~wild).any():  # a curve that follows a drift is needlessly unsure of its ends
            drifting = with_drift(rest, x_order(rest.sample), None)
            if drifting.spectrum is not None:
                wild |= judge(sample, measured, order, drifting)[1]
        # A far point is not cleared while good points are still returning to sharpen the fit.
        returning = (aside & ~far & ~wild).any() and turn < _ROUNDS - 2
        following = far | wild if returning else wild
        foreseen = (far == wild).all() and aside[wild].all()  # so no wild point bent this fit
        stands, too_many = foreseen or (wild == aside).all(), following.sum() > 2 * most
        if stands or too_many or not following.any():
            break
        aside = following
    verdict[order] = wild if wild.sum() <= most else False
    return verdict


def find_codes(fits: Fits, order: Order) -> Mask:
    """Mark a repeated y far beyond all the others, such as −999, however long its runs."""
    y = fits.sample.y
    for value in (y.min(), y.max()):
        code = y == value
        if 1 < np.count_nonzero(code) < len(y) / 2:
            rest = np.unique(y[~code])
            if len(rest) >= _FEWEST_POINTS and abs(rest - value).min() > _CODE * np.ptp(rest):
                return code
    return np.zeros(len(y), bool)


def find_strays(fits: Fits, order: Order) -> Mask:
    """Mark the few x so remote that no polynomial can reach them and still follow the rest."""
    t, few = fits.sample.t, 1 + fits.sample.points // _POINTS_A_STRAY
    if len(t) < _FEWEST_POINTS:
        return np.zeros(len(t), bool)
    low, high = t[order[few]], t[order[-1 - few]]
    beyond = np.maximum(low - t, t - high) / (high - low or np.inf)
    stray = beyond > _REMOTE
    apart = stray.any() and (beyond[~stray] < 1).all()  # and not the end of a long tail
    return stray & (apart and neighbour_correlation(fits.unexplained[order]) > _MISSED)


def _suspects(fits: Fits, order: Order, most: int) -> Mask:
    """The points far from a running median, and those at the ends, where it lags."""
    sample, points = fits.sample, fits.sample.points
    t, y, weights = sample.t[order], sample.y[order], sample.weighted(np.ones(points))[order]
    reach = min(max(points // _POINTS_A_RUN, 2), LONGEST_RUN)  # the median ignores such runs
    # A median of values that rise steeply is the middle one, wild or not. So take out the rise.
    smooth = median_filter(y, 2 * reach + 1, mode="mirror") * weights
    columns = fits.basis.columns(t, weights, min(fits.top, reach) + 1)
    y -= fits.basis.evaluate(t, np.sum([q @ smooth[part] for part, q in columns], axis=0), 1.0)
    distance = np.abs(y - median_filter(y, 2 * reach + 1, mode="mirror")) * weights
    step = ranked(np.abs(np.diff(y)) * np.minimum(weights[1:], weights[:-1]), 0.5)
    # The top degree's typical residual is less than a step where the curve is steep.
    scatter = np.sqrt(fits.rss[-1, 0] / max(points - fits.top - 1, 1))
    if reach == LONGEST_RUN and distance.max() < _CALM * min(step, scatter):
        return np.zeros(points, bool)
    suspect = distance > max(_SUSPECT * step, ranked(distance, 1 - most / points))
    # Mirrored, a run at an end counts twice.
    ends = min(1 + points // _POINTS_AN_END, LONGEST_RUN // 2)
    for end in (np.arange(ends), np.arange(points - ends, points)):
        replicates = t.searchsorted(t[end], "right") - t.searchsorted(t[end])
        suspect[end[replicates < REPLICATES]] = True
    return suspect


def _fit_without(sample: Sample, aside: Mask) -> Fits:
    """Fit the other points, with their t unchanged, so that the interval holds them all."""
    rest = replace(sample.without(aside), t=sample.t[~aside])
    return fit_enough(rest, usual_max_degree(rest.points))
