"""Noise as it is measured: y = curve + cycles + drift + white noise, except at a few wild points.

`separate` looks for each part in turn, and keeps it only on strong evidence. On white noise it
finds none, and the fits are those of plain least squares; on few points, a drift that it cannot
rule out may still widen their errors.

========  =========================================  ===========================================
Module    Finds                                      And then
========  =========================================  ===========================================
`wild`    points far from what the rest predict      they are set aside
`cycles`  sharp peaks in the periodogram             they are subtracted from y
`uneven`  noise that grows or shrinks along x        the points are weighted
`drift`   low coefficients that are all too large    each coefficient gets its own noise variance
========  =========================================  ===========================================
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib.poly.curve import Curve
from fitlib.poly.fits import Fits, fit_all, fit_enough, usual_max_degree
from fitlib.poly.noise.cycles import Cycles, find_cycles, is_the_curve
from fitlib.poly.noise.drift import with_drift
from fitlib.poly.noise.neighbours import Mask, Order, neighbour_correlation, x_order
from fitlib.poly.noise.uneven import find_unevenness
from fitlib.poly.noise.wild import find_codes, find_strays, find_wild
from fitlib.poly.sample import Sample, weights_for


@dataclass(frozen=True, eq=False)
class Noise:
    """What was found in a sample, besides the curve and white noise."""

    sample: Sample  # as it was given
    wild: Mask | None = None
    cycles: Cycles | None = None
    drifts: bool = False
    examined: bool = True  # False with noise="white"

    @property
    def outliers(self) -> NDArray[np.intp]:
        return np.empty(0, np.intp) if self.wild is None else self.sample.rows[self.wild]

    def scatter(self, curve: Curve, t: Floats | None = None) -> Any:
        """The standard deviation of a point about the curve, at `t` or over all the points."""
        sample, variance = curve.sample, np.square(curve.noise)
        if sample.sigma is not None:
            return curve.noise
        if sample.weights is not None:  # they were found, not given
            order = sample.t.argsort()
            local = sample.weights[order] ** -2
            variance = variance * (
                local.mean() if t is None else np.interp(t, sample.t[order], local)
            )
        return np.sqrt(variance + (self.cycles.values.var() if self.cycles else 0))

    def correlation(self, curve: Curve) -> float:
        """Between neighbours' distances from the curve, cycles included."""
        if self.cycles is None and not self.drifts:
            return 0.0
        left = curve.residuals()
        if self.cycles is not None:
            left += curve.sample.weighted(self.cycles.values)
        return neighbour_correlation(left[x_order(curve.sample)])


def separate(sample: Sample, top: int, degree: int | None) -> tuple[Fits, Noise]:
    """The fits up to `top`, made to suit the noise, and what was found in it.

    If the caller gave a `degree`, whatever that cannot follow is noise.
    """
    depth = max(top, usual_max_degree(sample.points))
    fits = fit_enough(sample, depth)
    if _is_polynomial(fits, degree):
        return _deepened(fits, depth).up_to(top), Noise(sample)

    order = x_order(sample)
    for find in (find_codes, find_strays, find_wild):
        fits, order = _set_aside(fits, order, find(fits, order), depth)
    fits = _deepened(fits, depth)
    exact = _is_polynomial(fits, degree)  # it may be, now that the wild points are gone
    cycles = None if exact else find_cycles(fits)
    if exact or (cycles and degree is None and is_the_curve(cycles, fits)):
        return fits.up_to(top), Noise(sample, _wild_points(sample, fits.sample))

    if cycles:  # their swing can hide wild points, so look again without it
        hidden = find_wild(_without_cycles(fits, cycles, depth), order, fits.sample.y)
        if hidden.any():
            fits, order = _set_aside(fits, order, hidden, depth)
            cycles = find_cycles(fits)
    if cycles:
        fits = _without_cycles(fits, cycles, depth)
    if (sizes := find_unevenness(fits, order)) is not None:
        fits = fit_all(replace(fits.sample, weights=weights_for(sizes)), depth)
    fits = with_drift(fits, order, degree)
    found = Noise(sample, _wild_points(sample, fits.sample), cycles, fits.spectrum is not None)
    return fits.up_to(top), found


def _is_polynomial(fits: Fits, degree: int | None) -> bool:
    """Whether the degree given, or else that of "auto", leaves no noise to examine.

    A degree that "auto" takes through every point proves nothing: one of them may be wild.
    """
    if not fits.is_exact(fits.top):
        return False
    if degree is not None:
        return fits.is_exact(min(degree, fits.top))
    chosen = int(fits.belief.degree[0])
    return chosen < fits.sample.points - 1 and fits.is_exact(chosen)


def _deepened(fits: Fits, depth: int) -> Fits:
    return fits if fits.complete or fits.top == depth else fit_all(fits.sample, depth)


def _set_aside(fits: Fits, order: Order, wild: Mask, depth: int) -> tuple[Fits, Order]:
    if not wild.any():
        return fits, order
    rest = fits.sample.without(wild)
    return fit_all(rest, depth), x_order(rest)


def _without_cycles(fits: Fits, cycles: Cycles, depth: int) -> Fits:
    return fit_all(replace(fits.sample, y=fits.sample.y - cycles.values), depth)


def _wild_points(whole: Sample, rest: Sample) -> Mask | None:
    """Which points of the whole sample were set aside, if any."""
    return None if rest.used is None or rest.points == whole.points else ~rest.used[whole.rows]
