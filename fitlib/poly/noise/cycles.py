"""Find cycles in the noise, such as the seasons: sharp peaks in the periodogram.

References
----------
SciPy's documentation of `scipy.signal.lombscargle`: the periodogram of uneven x as a sinusoid
fitted at each frequency.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from fitlib._checks import Floats
from fitlib.poly.basis import Block
from fitlib.poly.fits import Fits
from fitlib.poly.noise.neighbours import ranked

_FEWEST_REPEATS = 7  # a wave that repeats less often over the range of x is part of the curve
_MOST_REPEATS = 4096  # faster cycles average out, like white noise
_MOST_CYCLES = 8  # enough for two seasons with a few harmonics each
_TREND = 10  # the degree that is taken out first, which can follow about three repeats
_OVERSAMPLING = 4  # frequencies tried for each whole number of repeats
_BESIDE = 10  # independent frequencies on each side of a peak, whose median is its background
_SHARP = 30  # times its background; white noise gives such a peak in under one set of a hundred
_STEPS = 4  # one for a wave's amplitude, and three of Gauss and Newton for its frequency
_DOMINANT = 10  # a wave with this many times the variance of the trend is what the data are about
_FOLLOWED = 0.01  # a polynomial follows a wave if it misses this share of its variance at most
_ALIASED = 1e-9  # a column with less than this share of the energy vanishes at these x


class Cycles(NamedTuple):
    values: Floats  # their sum at the points, in the sample's units
    repeats: float  # of the strongest, over the range of x


def find_cycles(fits: Fits) -> Cycles | None:
    """Take out the strongest sharp peak, then the next, until none is left."""
    sample = fits.sample
    distinct = fits.top + 1 if fits.complete else sample.points
    highest = min(distinct // 2, _MOST_REPEATS)
    if highest < 2 * _FEWEST_REPEATS:
        return None
    left, total = fits.residuals(fits.coef[: _TREND + 1]), np.zeros(sample.points)
    found: list[float] = []
    while len(found) < _MOST_CYCLES and (peak := _peak(sample.t, sample.weighted(left), highest)):
        guess, promised = peak
        repeats, wave, rest = _sinusoid(fits, left, guess)
        if left @ left - rest @ rest < promised / 2:
            break  # the peak came from rounding x to a grid
        left, total = rest, total + wave
        found.append(repeats)
    return Cycles(total, found[0]) if found else None


def is_the_curve(cycles: Cycles, fits: Fits) -> bool:
    """Whether the data show little but the cycle, and a polynomial can follow it."""
    belief, sample, variance = fits.belief, fits.sample, cycles.values.var()
    rest = sample.weighted(sample.y - cycles.values)
    trend = sum(q[1:] @ rest[part] for part, q in _low_terms(fits))
    dominant = variance > _DOMINANT * np.sum(trend**2) / sample.points
    # The curve that "auto" infers must reach the wave's degree, and be known between the points.
    reached = belief.variances[: int(np.pi * cycles.repeats)][-1] > 1
    known = belief.errors.min() < _FOLLOWED * variance + belief.noise_variance / 2
    return bool(dominant and reached and known and not belief.wants_more(fits.top))


def _peak(t: Floats, values: Floats, highest: int) -> tuple[float, float] | None:
    """The repeats and sum of squares of the strongest wave that towers over its neighbours."""
    cells = 1 << (3 * highest).bit_length()  # three or more to the shortest period
    grid = np.bincount(np.rint((t + 1) * (cells / 2)).astype(np.intp), values)
    power = np.abs(np.fft.rfft(grid, _OVERSAMPLING * cells)[: _OVERSAMPLING * highest + 1]) ** 2
    first, half = _OVERSAMPLING * _FEWEST_REPEATS, _OVERSAMPLING * _BESIDE // 2
    untouched = _OVERSAMPLING * _TREND // 3  # the trend has taken the power below this
    power, first = power[untouched:], first - untouched
    if power.max() < _SHARP / 2 * ranked(power, 0.5):
        return None  # it is flat, so no background need be found
    medians = np.pad(median_filter(power, 2 * half + 1), half, "edge")
    sharp = power > _SHARP * np.maximum(medians[: -2 * half], medians[2 * half :])
    best = int((power * sharp).argmax())
    if best < first or not sharp[best]:
        return None
    return (best + untouched) / _OVERSAMPLING, 2 * power[best] / len(t)


def _sinusoid(fits: Fits, left: Floats, repeats: float) -> tuple[float, Floats, Floats]:
    """Fit a sinusoid and the trend to `left`. Return its repeats, its values and what is left."""
    sample, t = fits.sample, fits.sample.t
    slope = np.zeros(sample.points)  # the wave's derivative with respect to its repeats
    for _ in range(_STEPS):
        cos, sin = np.cos(np.pi * repeats * t), np.sin(np.pi * repeats * t)
        columns = _detrended(fits, sample.weighted(np.array([cos, sin, slope])))
        a, b, step = np.linalg.lstsq(columns @ columns.T, columns @ left, rcond=_ALIASED)[0]
        wave, slope = a * cos + b * sin, np.pi * t * (b * cos - a * sin)
        repeats += np.clip(step, -1 / _OVERSAMPLING, 1 / _OVERSAMPLING)
    return repeats, wave, left - a * columns[0] - b * columns[1]


def _detrended(fits: Fits, rows: Floats) -> Floats:
    coef = sum(rows[:, part] @ q.T for part, q in _low_terms(fits))
    for part, q in _low_terms(fits):
        rows[:, part] -= coef @ q
    return rows


def _low_terms(fits: Fits) -> Iterator[Block]:
    return fits.basis.columns(fits.sample.t, fits.sample.weights, _TREND + 1)
