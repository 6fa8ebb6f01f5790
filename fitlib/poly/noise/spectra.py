"""What `drift` expects of the noise before it sees the data, as `prior` does for the curve.

White noise gives every coefficient the same variance. A polynomial of degree k is a wave that
repeats about k / π times, so noise that drifts slowly lifts the low coefficients to a plateau,
which falls away past some corner. Those variances, scaled so that the mean over a complete basis
is 1, are the noise's *spectrum*. Each one here is white noise plus a height times a shape.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats

# The kinds of drift: each value keeps a share of the last; so does each step, as in a country's
# output; or an instrument has smoothed the noise. A corner at degree k is a memory of 1 / 2k of the
# range of x. Below the least, a drift is the same thing as a bump in the curve.
_LEAST_CORNERS = 5.5, 10, 28
_OCTAVES = 1 / 2, 1 / 2, 1 / 8  # between corners, which must be close where the fall is steep
_CHANCES = 0.6, 0.25, 0.15
_HEIGHTS = 2.0 ** np.r_[-1:8, 8:34:2]  # of the plateau, over the white part
_ANGLES = (np.arange(8) + 0.5) * np.pi / 16  # a polynomial's energy is even in arccos x
_BURIED = 160  # a drift this far above the white part at every degree needs no greater height
_WAVES = np.array([7, 10, 13, 17, 21])  # no drift, but a rival: under seven waves in the curve

# These were set by simulation; benchmarks/noise_quality.py judges them on other curves and noises.
_WHITE_ODDS = 1.0  # in logs, against all drifts together
_WAVE_ODDS = -1.0  # likewise
# Where white noise shows under a far larger smooth part, that part is what was being measured.
_SHOWS = 0.3  # it shows if the smooth part has fallen to this share of it, halfway to the top
_MODEST, _STEEP = 3, 4  # past this ratio of their variances, the odds fall as this power


class Spectra(NamedTuple):
    """Hypotheses about the noise, one to a row. The first is white noise."""

    variances: Floats  # of the coefficients in the basis
    beyond: Floats  # of each one past it
    log_odds: Floats
    drifts: NDArray[np.bool_]


@lru_cache(maxsize=8)
def spectra(size: int, points: int) -> Spectra:
    """The hypotheses for a basis of `size` polynomials."""
    k = np.arange(size)
    # A polynomial turns faster towards the ends, until it turns at every point.
    chord = k / np.hypot(np.sin(_ANGLES), np.outer(k / points, np.cos(_ANGLES))).T
    arc = points * np.arcsin(chord / points)  # the same frequency, as a smoother sees it
    shapes = (
        lambda corner: 1 / (1 + (chord / corner) ** 2),
        lambda corner: 1 / (1 + (chord / corner) ** 2) ** 2,
        lambda corner: np.exp(-((arc / corner) ** 2)),
    )
    waves = _at_every_height(np.exp(-((k / _WAVES[:, None]) ** 6)))
    rows = [np.zeros((1, size)), waves]
    odds = [np.array([_WHITE_ODDS]), np.full(len(waves), _WAVE_ODDS - np.log(len(waves)))]

    for shape, least, step, chance in zip(shapes, _LEAST_CORNERS, _OCTAVES, _CHANCES, strict=True):
        corners = least * 2 ** np.arange(0, np.log2(3 * size / least), step)
        drift = _at_every_height(shape(corners[:, None, None]).mean(axis=1))
        drift = drift[drift[:, -1] < _BURIED * points / size]
        rows.append(drift)
        shows = drift[:, min(size - 1, points // 2)] < _SHOWS
        excess = np.maximum(shows * drift.sum(axis=1) / points / _MODEST, 1)
        odds.append(np.log(chance / len(drift)) - _STEEP * np.log(excess))

    variances = 1 + np.concatenate(rows)
    beyond = points / (variances.sum(axis=1) + points - size)
    drifts = np.arange(len(beyond)) > len(waves)
    return Spectra(variances * beyond[:, None], beyond, np.concatenate(odds), drifts)


def _at_every_height(shapes: Floats) -> Floats:
    return (shapes[:, None] * _HEIGHTS[:, None]).reshape(-1, shapes.shape[1])
