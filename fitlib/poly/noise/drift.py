"""Find noise with a memory, from the variance that it gives to each coefficient.

A coefficient's variance is the curve's part plus the noise's. `prior` holds hypotheses about the
first and `spectra` about the second, and `_weigh_pairs` scores every pair by how well it explains
the data. The noise's spectrum is then the mean of those that drift, unless they are outweighed.

The coefficients cannot show where along x their variance comes from. So a drift must also pass a
test at the points, `_is_spread`.

References
----------
statsmodels' documentation of `GLSAR`: regression whose errors are an autoregression.
"""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from fitlib._checks import Floats
from fitlib.poly import auto
from fitlib.poly._kernels.evidence import pair_sums
from fitlib.poly.curve import MOST_MARGIN
from fitlib.poly.fits import USUAL_MAX_DEGREE, Fits
from fitlib.poly.noise.neighbours import Order, neighbour_correlation, worst_stretch
from fitlib.poly.noise.spectra import Spectra, spectra
from fitlib.poly.prior import AMPLITUDES

_FEWEST_TERMS = 16  # fewer distinct x cannot show a plateau beside a curve
_LOW_DEGREE, _POINTS_A_TERM = 15, 20  # a fit within both leaves most of a drift in its residuals
_BLOCKS = 200  # means of neighbours, which show a drift that white noise hides from single points
_FREE = 1e30  # the variance of a term that the caller asked for
_PROBES, _NEAR = 11, 3  # a curve must come so near the best, in logs, under one spectrum in so many
_DIFFERENCES = 4  # of y, which leave almost nothing of a smooth curve
_PARTS, _LEAST_PART = 6, 35  # of the points, each with its own volatility; and points in one
_CALMEST = 0.03  # the least volatility, as a share of the greatest

# These were set by simulation and on public series; benchmarks/noise_quality.py judges them afresh.
_TERMS, _TERMS_IF_WHITE = 14, 25  # a curve that needs more terms is probably following a drift,
_PRICE = 0.5  # so each one more costs this, in logs
# A drift that claims more of y's variance than white noise would, up to so many times, has its odds
# divided by a power of that claim: the first against white noise, the second against lesser drifts.
_MOST_CLAIM, _MODESTY = 10, (1.25, 5)
_LEAST_MARGIN = 1.15  # a smaller one is dropped, leaving the textbook's errors
_STRETCH, _LOCAL = 0.1, 0.5  # what has so much of its energy in such a stretch is no drift,
_QUIET = 0.25  # nor is what has, in the median stretch, under this share of its mean,
_FAINT = 0.1  # unless it has under this share of the noise's variance, too little to be placed


def with_drift(fits: Fits, order: Order, degree: int | None) -> Fits:
    """The fits with a drift's `spectrum`, if there is one, and a `margin` for a larger one.

    What may be either a bump or a drift is followed, as a bump, but the errors allow for both. If
    the caller gave a `degree`, whatever that cannot follow is noise.
    """
    if not _may_drift(fits, order, degree):
        return fits
    noises = spectra(fits.top + 1, fits.sample.points)
    priors, weights, levels = _weigh(fits, noises, degree)
    chances = weights.sum(axis=0)
    claims = np.clip(levels / levels[0], 1, _MOST_CLAIM) if degree is None else 1.0
    drifting = noises.drifts * chances
    if np.sum(drifting / claims ** _MODESTY[0]) < 1 - drifting.sum():
        found, taken = copy(fits), np.eye(1, len(chances))[0]  # white noise
    else:
        taken = drifting / claims ** _MODESTY[1]
        taken /= taken.sum()
        found = replace(fits, spectrum=taken @ noises.variances)
        if degree is None:
            variances = auto.blended(priors, (weights @ (taken / chances))[:, None])
            found.blend = auto.Blend(variances, np.atleast_1d(taken @ levels))
            white = float(taken @ noises.beyond)
            if white < 1 - _FAINT and not _is_spread(found, white, order):
                return fits

    # The margin compares the variance of the fit's terms under all spectra and under that taken.
    terms = 1 + (found.belief.degree[0] if degree is None else degree)
    variances = np.where(noises.drifts, levels * noises.variances[:, :terms].mean(1), levels[0])
    margin = math.sqrt(chances @ variances / (taken @ variances))
    found.margin = min(margin, MOST_MARGIN) if margin > _LEAST_MARGIN else 1.0
    return found


def _may_drift(fits: Fits, order: Order, degree: int | None) -> bool:
    """Whether there is noise, enough of it to judge, and some sign of a drift or room for one."""
    points = fits.sample.points
    if fits.top < max(_FEWEST_TERMS, 2 * (degree or 0)):
        return False
    if points > fits.top + 1 and fits.is_exact(fits.top):
        return False
    if degree is None:
        degree = int(fits.belief.degree[0])
        if degree >= min(_LOW_DEGREE, points / _POINTS_A_TERM):
            return True  # so many terms may have absorbed it
    return _is_correlated(fits.residuals(fits.coef[: degree + 1])[order])


def _weigh(fits: Fits, noises: Spectra, degree: int | None) -> tuple[Floats, Floats, Floats]:
    """The curves' priors, each pair's chance, and the noise's variance under each spectrum."""
    if degree is None:
        priors, signals, log_odds = _curves(fits, noises)
    else:
        priors = signals = np.where(np.arange(fits.top + 1) <= [[degree]], _FREE, 0)
        log_odds = np.zeros(1)
    evidence, levels = _weigh_pairs(fits, signals, noises, degree)
    evidence += log_odds[:, None]
    weights = np.exp(np.maximum(evidence - evidence.max(), -50))  # exp is slow where it underflows
    return priors, weights / weights.sum(), np.average(levels, axis=0, weights=weights)


def _curves(fits: Fits, noises: Spectra) -> tuple[Floats, Floats, Floats]:
    """Hypotheses of `prior`: their variances, those that they give the coefficients, their odds."""
    white = fits.belief
    shapes, log_odds = auto.hypotheses(white.seen)
    # No curve is much larger than y, nor any drift much smaller than the white noise would be.
    count = 1 + AMPLITUDES.searchsorted(fits.rss[0, 0] / white.noise_variance)
    shape, amplitude = np.indices(log_odds[:, :count].shape).reshape(2, -1)
    sizes, log_odds = AMPLITUDES[amplitude, None], log_odds[shape, amplitude]
    signals = sizes * auto.signals(shapes, white.seen)[shape]
    # Most curves suit no spectrum, and a few spectra are enough to show which.
    probes = Spectra._make(field[::_PROBES] for field in noises)
    evidence = log_odds[:, None] + _weigh_pairs(fits, signals, probes, None)[0]
    near = (evidence > evidence.max(axis=0) - _NEAR).any(axis=1)
    return sizes[near] * shapes[shape[near]], signals[near], log_odds[near]


def _weigh_pairs(
    fits: Fits, signals: Floats, noises: Spectra, degree: int | None
) -> tuple[Floats, Floats]:
    """The log evidence and the noise's variance, for each curve (row) and spectrum (column)."""
    size = min(fits.top, USUAL_MAX_DEGREE) + 1  # a product of more variances could overflow
    variances, signals = noises.variances[:, 1:size].T.copy(), signals[:, 1:size].copy()
    typical = np.exp(np.log(variances).mean(axis=0))
    misfits, products, terms = pair_sums(fits.coef[1:size] ** 2, signals, variances, 1 / typical)
    left, freedom = auto.unexplainable(fits, noises.beyond)
    misfits += left + (1 / noises.variances[:, size:]) @ fits.coef[size:] ** 2
    freedom -= degree or 0

    logs = np.log(products) + np.log1p(signals).sum(axis=1, keepdims=True)
    logs += (
        (size - 1) * np.log(typical)
        + np.log(noises.variances[:, size:]).sum(axis=1)
        + (fits.sample.points - fits.top - 1) * np.log(noises.beyond)
    )
    evidence = noises.log_odds - (logs + freedom * np.log(misfits)) / 2
    if degree is None:
        evidence -= _PRICE * np.maximum(terms - np.where(noises.drifts, _TERMS, _TERMS_IF_WHITE), 0)
    return evidence, misfits / freedom


def _is_spread(fits: Fits, white: float, order: Order) -> bool:
    """Whether the drift gets fresh parts all along x. Steps and kinks have them in a few places."""
    (mean, _, seen), spectrum = fits.belief.curve, fits.belief.spectrum
    fresh = (fits.coef - mean @ seen) * (1 - white / spectrum) / np.sqrt(spectrum)
    fresh = fits.at_points(fresh)[order] / _volatility(fits.sample.weighted(fits.sample.y)[order])
    by_rank = worst_stretch(np.linspace(0, 1, len(fresh)), fresh, _STRETCH)[1]
    by_x = worst_stretch(fits.sample.t[order], fresh, _STRETCH / 2)[1]
    energies = np.add.reduceat(fresh**2, (np.arange(0, 1, _STRETCH) * len(fresh)).astype(np.intp))
    return max(by_rank, by_x) < _LOCAL and np.median(energies) > _QUIET * energies.mean()


def _volatility(y: Floats) -> Floats:
    """The typical size of y's finest wiggles, along x. A drift may grow with it, as prices do."""
    parts = np.array_split(
        np.abs(np.diff(y, _DIFFERENCES)), np.clip(len(y) // _LEAST_PART, 1, _PARTS)
    )
    sizes = np.array([np.median(part) for part in parts])
    places = (np.arange(len(parts)) + 0.5) / len(parts)
    return np.interp(np.linspace(0, 1, len(y)), places, sizes) + (_CALMEST * sizes.max() or 1.0)


def _is_correlated(residuals: Floats) -> bool:
    """Whether neighbours agree, by a standard error."""
    starts = np.arange(0, len(residuals), max(len(residuals) // _BLOCKS, 1))
    scales = residuals, np.add.reduceat(residuals, starts)
    return any(neighbour_correlation(values) > 1 / np.sqrt(len(values)) for values in scales)
