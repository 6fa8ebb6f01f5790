"""Find noise with a memory, from the variance that it gives to each coefficient.

A coefficient's variance is the curve's part plus the noise's. `prior` holds hypotheses about the
first and `spectra` about the second, and `_weigh_pairs` scores every pair by how well it explains
the data. The noise's spectrum is then the mean of those that drift, unless they are outweighed.

References
----------
statsmodels' documentation of `GLSAR`: regression whose errors are an autoregression.
"""

import math
from dataclasses import replace

import numpy as np

from fitlib._checks import Floats
from fitlib.poly import auto
from fitlib.poly._kernels.evidence import pair_sums
from fitlib.poly.fits import USUAL_MAX_DEGREE, Fits
from fitlib.poly.noise.neighbours import Order, neighbour_correlation, worst_stretch
from fitlib.poly.noise.spectra import Spectra, spectra
from fitlib.poly.prior import AMPLITUDES

_FEWEST_TERMS = 16  # fewer distinct x cannot show a plateau beside a curve
_LOW_DEGREE, _POINTS_A_TERM = 15, 20  # a fit within both leaves most of a drift in its residuals
_BLOCKS = 200  # means of neighbours, which show a drift that white noise hides from single points
_FREE = 1e30  # the variance of a term that the caller asked for
_PROBES, _NEAR = 11, 3  # a curve must come so near the best, in logs, under one spectrum in so many

# These were set by simulation; benchmarks/noise_quality.py judges them on other curves and noises.
_TERMS, _TERMS_IF_WHITE = 14, 25  # a curve that needs more terms is probably following a drift,
_PRICE = 0.5  # so each one more costs this, in logs
_MODESTY, _MOST_CLAIM = 3, 10  # the odds fall as this power of the variance claimed, up to so much
_MARGINS = 1.1, 3  # a smaller one is dropped, which leaves the textbook's errors; and the greatest
_STRETCH, _LOCAL = 0.1, 0.5  # what has so much of its energy in such a stretch is no drift,
_QUIET = 0.25  # nor is what has, in the median stretch, under this share of its mean


def with_drift(fits: Fits, order: Order, degree: int | None) -> Fits:
    """The fits with a drift's `spectrum`, if there is one, and a `margin` for a larger one.

    If the caller gave a `degree`, whatever that cannot follow is noise.
    """
    if not _may_drift(fits, order, degree):
        return fits
    noises = spectra(fits.top + 1, fits.sample.points)
    chances, levels = _weigh_spectra(fits, noises, degree)
    # What may be either a bump or a drift is followed, as a bump, but the errors allow for both.
    claim = np.clip(levels / levels[0], 1, _MOST_CLAIM) if degree is None else 1.0
    drifting = noises.drifts * chances / claim**_MODESTY
    plateaus = np.where(noises.drifts, levels * noises.variances[:, 2], levels[0])
    if drifting.sum() < chances[~noises.drifts].sum():
        return _with_margin(fits, chances @ plateaus / plateaus[0])

    drifting /= drifting.sum()
    found = replace(fits, spectrum=drifting @ noises.variances)
    found = _with_margin(found, chances @ plateaus / (drifting @ plateaus))
    if not _is_correlated(found, order, degree):
        return fits
    spread = degree is not None or _is_spread(found, float(drifting @ noises.beyond), order)
    return found if spread else fits


def _may_drift(fits: Fits, order: Order, degree: int | None) -> bool:
    """Whether there is noise, enough of it to judge, and some sign or room for a drift."""
    points = fits.sample.points
    if fits.top < max(_FEWEST_TERMS, 2 * (degree or 0)):
        return False
    if points > fits.top + 1 and fits.is_exact(fits.top):
        return False
    terms = fits.belief.degree[0] if degree is None else degree
    return terms >= min(_LOW_DEGREE, points / _POINTS_A_TERM) or _is_correlated(fits, order, degree)


def _with_margin(fits: Fits, variance_ratio: float) -> Fits:
    least, most = _MARGINS
    margin = min(math.sqrt(variance_ratio), most)
    return replace(fits, margin=margin) if margin > least else fits


def _weigh_spectra(fits: Fits, noises: Spectra, degree: int | None) -> tuple[Floats, Floats]:
    """Each spectrum's chance whatever the curve, and the noise's variance if it is the one."""
    if degree is None:
        signals, log_odds = _curves(fits)
        # Most curves suit no spectrum, and a few spectra are enough to show which.
        probes = Spectra._make(field[::_PROBES] for field in noises)
        evidence = log_odds[:, None] + _weigh_pairs(fits, signals, probes, None)[0]
        near = (evidence > evidence.max(axis=0) - _NEAR).any(axis=1)
        signals, log_odds = signals[near], log_odds[near]
    else:
        signals, log_odds = np.where(np.arange(fits.top + 1) <= [[degree]], _FREE, 0), np.zeros(1)
    evidence, levels = _weigh_pairs(fits, signals, noises, degree)
    evidence += log_odds[:, None]
    weights = np.exp(np.maximum(evidence - evidence.max(), -50))  # exp is slow where it underflows
    chances = weights.sum(axis=0)
    return chances / chances.sum(), (weights * levels).sum(axis=0) / chances


def _curves(fits: Fits) -> tuple[Floats, Floats]:
    """The variance that each hypothesis of `prior` gives each coefficient, and its odds."""
    white = fits.belief
    shapes, log_odds = auto.hypotheses(white.seen)
    # No curve is much larger than y, nor any drift much smaller than the white noise would be.
    count = 1 + AMPLITUDES.searchsorted(fits.rss[0, 0] / white.noise_variance)
    signals = auto.signals(shapes, white.seen)[:, None] * AMPLITUDES[:count, None]
    return signals.reshape(-1, fits.top + 1), log_odds[:, :count].ravel()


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
    fresh = fits.at_points(fresh)[order]
    by_rank = worst_stretch(np.linspace(0, 1, len(fresh)), fresh, _STRETCH)[1]
    by_x = worst_stretch(fits.sample.t[order], fresh, _STRETCH / 2)[1]
    energies = np.add.reduceat(fresh**2, (np.arange(0, 1, _STRETCH) * len(fresh)).astype(np.intp))
    return max(by_rank, by_x) < _LOCAL and np.median(energies) > _QUIET * energies.mean()


def _is_correlated(fits: Fits, order: Order, degree: int | None) -> bool:
    """Whether neighbouring residuals agree. Uneven noise can lift the plateau too."""
    left = fits.unexplained if degree is None else fits.residuals(fits.coef[: degree + 1])
    residuals = left[order]
    starts = np.arange(0, len(residuals), max(len(residuals) // _BLOCKS, 1))
    scales = residuals, np.add.reduceat(residuals, starts)
    return any(neighbour_correlation(values) > 1 / np.sqrt(len(values)) for values in scales)
