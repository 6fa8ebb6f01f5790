"""How far from the others' curve a point must lie to be wild. Points are in the order of x.

It must pass three tests: the limit of the noise (`_limits`); that limit widened by what is unknown
of the curve there (`_doubt`, `_leeway`); and standing clear of its neighbours (`_standing_clear`).
At the first and the last point `ends` may overrule these, and so may replicates wherever there are
some.

References
----------
statsmodels' documentation of `outlier_test`: studentised residuals, held to Student's quantile
with Bonferroni's correction for the number of points.
"""

import numpy as np
from scipy.ndimage import median, median_filter, uniform_filter1d
from scipy.special import stdtrit

from fitlib._checks import Floats
from fitlib.poly._kernels import EPS
from fitlib.poly._kernels.series import column_squares
from fitlib.poly.basis import legendre
from fitlib.poly.curve import Curve, inferred
from fitlib.poly.fits import Fits
from fitlib.poly.noise.ends import judge_end
from fitlib.poly.noise.neighbours import Mask, Order, ranked
from fitlib.poly.sample import Sample

_FALSE_ALARMS = 0.004  # the chance that a set with Gaussian noise loses a point
LONGEST_RUN = 10  # more wild points than this in a row are a feature of the curve
REPLICATES = 3  # so many points at one x can judge each other, even at an end
_GROSS = 4  # so many limits from their median, a point is wild whatever the curve may do
_SPREADS = 8  # and within so many median distances it is not: the noise is large at that x
_ORDINARY = 5  # residuals within this many robust standard deviations measure the noise
_NEIGHBOURS = 40  # points that measure the noise at one place, to about a tenth
_WINDOWS = 8  # among few points, the neighbours on each side are one in this many
_FLANK = 0.5  # beside a real peak or step, the next residual is over this share of the last
_WIDER_PRIOR = 10  # times the variance, since a bend at an end shows in few points but the last
_DOUBT = 0.6  # few points are extrapolated, so that error need only reach 4 sigma, not 5
_SHARPER = 6  # a kink, or a root at zero, bends this many times as much as the curve through it
_GAP, _WIDE_GAP = 20, 0.4  # across more typical spacings, or more of t, a curve may turn unseen,
_UNSEEN = 100  # and move by its range, or by this many times the noise, for each unit of t
_ODD = 3  # standard deviations; an end that is closer to the curve needs no second opinion
_HUGE = 1e100  # times the other points, which can still be squared
_MEDIAN_SIZE, _FOUR_IN_FIVE = 0.674, 1.28  # quantiles of a standard Gaussian's absolute value
_EXACT = 1e-9  # of the range of y; the inferred curve is no closer than this to exact data


def judge(sample: Sample, measured: Floats, order: Order, rest: Fits) -> tuple[Mask, Mask]:
    """Which points are too far from the others' curve for noise, and which of those are wild."""
    curve = inferred(rest, rest.belief.curve)
    t, weights = sample.t[order], sample.weighted(np.ones(sample.points))[order]
    with np.errstate(over="ignore"):
        rescaled = np.array([sample.y[order], measured[order]]) * sample.scale / rest.sample.scale
    y, measured = np.clip(rescaled, -_HUGE, _HUGE)
    fitted = curve.basis.evaluate(t.copy(), curve.coef, 1.0)
    residuals = (y - fitted) * weights
    noise, sigmas = _limits(residuals, curve, measured)
    limit = noise * sigmas
    far = np.abs(residuals) > limit
    wild = far.copy()
    if far.any():
        wider = limit[far] * np.sqrt(1 + _DOUBT * weights[far] ** 2 * _doubt(rest, t[far]))
        wider += _leeway(t, fitted, far, np.sign(residuals[far]), noise[far]) * weights[far]
        wild[far] = np.abs(residuals[far]) > wider
        centre, spread = _replicates(t, y, far)
        wild[far] |= np.abs(y[far] - centre) * weights[far] > _GROSS * limit[far]
        wild = _standing_clear(residuals, measured, weights, wild)
    per_term = len(t) / (rest.sample.points - curve.spare)
    for way in (slice(None), slice(None, None, -1)):
        level = noise[way][0]
        if abs(residuals[way][0]) > _ODD * level:
            judge_end(wild[way], t[way], y[way], weights[way] / level, sigmas[way][0], per_term)
    if far.any():
        wild[far] &= np.abs(y - fitted)[far] >= _SPREADS * spread
    return far | wild, wild


def _limits(residuals: Floats, curve: Curve, y: Floats) -> tuple[Floats, Floats]:
    """The noise's size at each point, and how many times that it may go, given its skew."""
    points, size, sample = len(residuals), np.abs(residuals), curve.sample
    window = min(max(points // _WINDOWS, LONGEST_RUN), _NEIGHBOURS // 2, (points - 1) // 2) * 2 + 1
    robust = np.maximum(
        _inside(median_filter(size, window), window) / _MEDIAN_SIZE,
        ranked(size, 0.8) / _FOUR_IN_FIVE,
    )
    ordinary = size <= _ORDINARY * robust
    squares = np.where(ordinary, size, 0) ** 2
    local = uniform_filter1d(squares, window) / uniform_filter1d(ordinary + 1e-9, window)
    spare = max(ordinary.sum() - sample.points + curve.spare, 1)
    variance = np.maximum(local, squares.sum() / ordinary.sum()) * ordinary.sum() / spare
    rounding = _EXACT * np.ptp(sample.y) + 100 * EPS
    noise = np.maximum(np.sqrt(variance), max(rounding, sample.scaled_sigma or 0))

    limit = -stdtrit(min(spare, _NEIGHBOURS), _FALSE_ALARMS / 2 / points)
    if (size <= limit * noise).all():
        return noise, np.full(points, limit)
    noise = np.maximum(noise, _lattice(y) / np.sqrt(12))  # the standard deviation of rounding
    skew = _skew((residuals / noise)[ordinary])
    stretched = np.expm1(min(abs(skew) * limit, np.log(_HUGE))) / abs(skew) if skew else limit
    return noise, np.where(residuals * skew > 0, stretched, limit)


def _inside(running: Floats, window: int) -> Floats:
    """Near the ends, give a running statistic the value of the last window that fits."""
    half = window // 2
    running[:half], running[-half:] = running[half], running[-half - 1]
    return running


def _leeway(t: Floats, fitted: Floats, far: Mask, side: Floats, noise: Floats) -> Floats:
    """How far a real curve may pass the smooth one: at a sharp bend, or alone beyond a gap."""
    distinct = np.flatnonzero(np.diff(t, prepend=-np.inf))
    if len(distinct) < 3 or far.all():
        return 0 * side
    u, curve, here = t[distinct], fitted[distinct], t[far]
    place = u.searchsorted(here)
    left = np.where(place > 0, place - 1, 2)
    right = np.where(place < len(u) - 1, place + 1, len(u) - 3)
    chord = curve[left] + (curve[right] - curve[left]) * (here - u[left]) / (u[right] - u[left])
    bend = np.maximum((fitted[far] - chord) * side, 0)

    near = t[~far]
    beside = near.take([near.searchsorted(here, "right") - 1, near.searchsorted(here)], mode="clip")
    gap = np.abs(beside - here).max(axis=0)
    alone = gap > min(_GAP * ranked(np.diff(u), 0.5), _WIDE_GAP)
    return _SHARPER * bend + np.maximum(np.ptp(curve), _UNSEEN * noise) * gap * alone


def _replicates(t: Floats, y: Floats, far: Mask) -> tuple[Floats, Floats]:
    """For each far point, the median y at its x and the median distance from that.

    With too few points there, these are its own y and zero.
    """
    centre, spread = y.copy(), np.zeros(len(y))
    counts = t.searchsorted(t[far], "right") - t.searchsorted(t[far])
    if len(places := t[far][counts >= REPLICATES]):
        some = np.isin(t, places)
        groups = np.unique(t[some], return_inverse=True)[1]
        each = np.arange(groups[-1] + 1)
        centre[some] = np.take(median(y[some], groups, each), groups)
        spread[some] = np.take(median(np.abs(y - centre)[some], groups, each), groups)
    return centre[far], spread[far]


def _skew(values: Floats) -> float:
    """The s for which exp(s × Gaussian) is as skewed, less what chance could give.

    It comes from the L-skewness, which a stray value moves little. That is about s / 2.
    """
    count = len(values)
    place, values = (2 * np.arange(count) + 1) / count - 1, np.sort(values) - values.mean()
    skew = values @ (3 * place**2 - 1) / (values @ place or 1.0)
    return float(np.sign(skew) * max(abs(skew) - 0.5 / np.sqrt(count), 0))


def _lattice(y: Floats) -> float:
    """The step between the values of y, if they are counts or coarsely rounded; otherwise 0."""
    values, counts = np.unique(y, return_counts=True)
    steps = np.diff(values[counts > 1])
    return float(steps.min()) if len(steps) and 2 * len(values) <= len(y) else 0.0


def _doubt(rest: Fits, t: Floats) -> Floats:
    """The curve's variance at `t` over the noise's, if it may be rougher than it seems."""
    variances = _WIDER_PRIOR * rest.belief.variances
    variances[2:] = np.maximum(variances[2:], variances[:-2])
    variances[1:3] = np.maximum(variances[1:3], _WIDER_PRIOR * rest.sample.points)
    root = rest.belief.posterior(variances).root
    tables = legendre(len(root)).blocks(t, len(root))
    return np.concatenate([column_squares(root.T @ p) for _, p in tables]) / rest.sample.points


def _standing_clear(residuals: Floats, y: Floats, weights: Floats, wild: Mask) -> Mask:
    """Acquit each run that looks like a feature of the curve, in place."""
    for start, stop in (
        np.flatnonzero(np.diff(wild, prepend=False, append=False)).reshape(-1, 2).tolist()
    ):
        top, feature, tapers = max(residuals[start:stop], key=abs), stop - start > LONGEST_RUN, True
        for edge, beside in ((start, start - 1), (stop - 1, stop)):
            if 0 <= beside < len(wild):
                peak = residuals[beside] / residuals[edge] > _FLANK
                step = abs((y[edge] - y[beside]) * weights[edge] / residuals[edge]) < _FLANK / 2
                feature = feature or peak or step
                tapers = tapers and 0 < residuals[edge] / top < _FLANK
        wild[start:stop] = not (feature or tapers)
    return wild
