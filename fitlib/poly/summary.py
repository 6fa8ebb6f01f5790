"""What a fit says about itself: the printed summary, and the doubts in its `note`."""

import math
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import chdtr

from fitlib.poly.curve import Curve, least_squares
from fitlib.poly.noise import Noise, separate
from fitlib.poly.noise.neighbours import neighbour_correlation, worst_stretch, x_order

if TYPE_CHECKING:
    from fitlib.poly.fit import PolyFit

_WIDTH = 80
_LISTED = 6  # wild points that are named
_CONTRADICTS = 1.5  # a sigma is reported if the residuals are this many times larger or smaller,
_CHANCE = 1e-3  # and a true sigma would give such residuals less often than this
_UNFOLLOWED = 2  # residuals this many times the scatter between neighbours are not noise,
_NARROW, _MOSTLY = 0.05, 0.7  # if so narrow a part of the range of x holds this much of them,
_SMOOTH = 0.3  # and neighbours there have this correlation


def describe(fit: PolyFit) -> str:
    sample, found = fit._fits.sample, fit._noise
    how = f'chosen by "{fit.rule}" from 0 to {fit._fits.top}' if fit.rule else "as given"
    if fit.damped:
        how = 'chosen by "auto", and damped'
    given = found.sample
    incomplete = 0 if given.used is None else len(given.used) - given.points
    if sample.sigma is not None:
        sigma = f"{fit.sigma:.3g}, as given" if sample.weights is None else "given by point"
    elif sample.weights is not None:
        first, last = found.scatter(fit._curve, np.array([-1.0, 1.0])) * sample.scale
        sigma = f"{first:.3g} at the least x to {last:.3g} at the greatest; weighted to suit"
    elif fit._curve.freedom:
        sigma = f"{fit.sigma:.3g}, estimated from the residuals"
    else:
        sigma = "unknown: the curve passes through every point"
    rows = {
        "points": f"{fit.points:,}" + f" ({incomplete:,} incomplete, left out)" * bool(incomplete),
        "wild": _wild(found) and f"{_wild(found)}, set aside",
        "x": sample.axis.meaning,
        "y": sample.y_axis.meaning,
        "sigma": sigma,
        "noise": _correlated(found, fit._curve) or _may_drift(fit),
        "damped": "least squares would miss the points or swing between them" * fit.damped,
        "note": fit.note,
    }
    lines = [
        textwrap.fill(text, _WIDTH, initial_indent=f"  {name:<8}", subsequent_indent=" " * 10)
        for name, text in rows.items()
        if text
    ]
    return "\n".join([f"PolyFit of degree {fit.degree}, {how}", *lines])


def doubts(fit: PolyFit) -> Iterator[str]:
    """Each thing in the data that speaks against the fit."""
    fits, curve = fit._fits, fit._curve
    if not fit.damped and fits.is_exact(fit.degree):
        return
    if fit.rule == "auto" and (row := _unfollowed(curve)) is not None:
        yield (
            f"no polynomial follows the points near row {row}; try a change of variable, such as "
            "log x, or fit the parts separately"
        )
    elif fit.rule == "discrepancy":
        if curve.rss > fits.threshold(fit._tau):
            yield (
                f"no degree up to {fits.top} met the discrepancy threshold; sigma or tau may be "
                "too small, or max_degree too low"
            )
    elif fit.rule and not fits.complete:
        at_top = fit.degree == fits.top
        if at_top or (fit.rule == "auto" and fits.belief.wants_more(fits.top)):
            yield f"the choice ran into max_degree = {fits.top}; a higher degree may fit better"
    if fit._noise.cycles is None:
        yield from _contradicted_sigma(curve)
    if not fit._noise.examined:
        yield from _overlooked(fit)


def _wild(found: Noise) -> str:
    rows = found.outliers
    listed = ", ".join(map(str, rows[:_LISTED])) + ", ..." * (len(rows) > _LISTED)
    s = "s" * (len(rows) > 1)
    return f"{len(rows):,} point{s} (row{s} {listed})" if len(rows) else ""


def _correlated(found: Noise, curve: Curve) -> str:
    kinds = ["drift"] * found.drifts
    if found.cycles is not None:
        period, unit = 2 / curve.sample.stretch / found.cycles.repeats, curve.sample.axis.unit
        kinds.insert(0, f"a cycle of period {period:.4g}" + f" {unit}s" * bool(unit))
    if not kinds:
        return ""
    return f"{' and '.join(kinds)}; correlation {found.correlation(curve):.2f} between neighbours"


def _may_drift(fit: PolyFit) -> str:
    margin = fit._fits.margin
    return f"may drift, so the errors are widened {margin:.1f} times" * (margin > 1)


def _overlooked(fit: PolyFit) -> Iterator[str]:
    """What noise="auto" would have found."""
    fits, found = separate(fit._noise.sample, fit.degree, None if fit.rule else fit.degree)
    if wild := _wild(found):
        yield f'{wild} may be wild, which noise="auto" would set aside'
    degree = min(int(fits.belief.degree[0]) if fit.rule else fit.degree, fits.top)
    if correlated := _correlated(found, least_squares(fits, degree)):
        yield (
            f"the residuals are not independent ({correlated}), so the errors are not to be "
            'trusted; either the degree is too low, or noise="auto" would allow for this'
        )


def _contradicted_sigma(curve: Curve) -> Iterator[str]:
    if curve.sample.sigma is None or not curve.spare:
        return
    ratio = math.sqrt(curve.rss / curve.spare) / curve.noise
    below = chdtr(curve.spare, curve.spare * ratio * ratio)
    if min(below, 1 - below) < _CHANCE and not 1 / _CONTRADICTS < ratio < _CONTRADICTS:
        yield f"the residuals are {ratio:.3g} times the given sigma, which the errors rest on"


def _unfollowed(curve: Curve) -> int | None:
    """The worst row in a narrow part of the range where the data change faster than the curve."""
    order = x_order(curve.sample)
    residuals = curve.residuals()[order]
    part, share = worst_stretch(curve.sample.t[order], residuals, _NARROW)
    if share < _MOSTLY or neighbour_correlation(residuals[part]) < _SMOOTH:
        return None
    scatter = np.median(np.abs(np.diff(residuals))) / 0.954  # a Gaussian's standard deviation
    if residuals.std() < _UNFOLLOWED * scatter:
        return None
    return int(curve.sample.rows[order[part][np.abs(residuals[part]).argmax()]])
