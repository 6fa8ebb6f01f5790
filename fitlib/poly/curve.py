"""The one curve that `polyfit` returns: a least-squares fit, or a damped one."""

import math
from dataclasses import dataclass

import numpy as np

from fitlib._checks import Floats
from fitlib.poly._kernels.series import column_squares
from fitlib.poly.auto import Posterior
from fitlib.poly.basis import Basis, legendre
from fitlib.poly.fits import Fits
from fitlib.poly.sample import Sample

_UNDETERMINED = 0.3  # a term is so if, at the points, less than this of it is unlike lower terms
_WORTH_DAMPING = 1.5  # least squares must be expected to have this many times the squared error
_EXTRAPOLATED = 10  # terms' worth of doubt in a drift's plateau; set so that bands cover
MOST_MARGIN = 2.5  # on standard errors, for all doubts about a drift; more covers little more
_NEGLIGIBLE = 0.1  # last terms are dropped while they add only this share to the squared error


@dataclass(frozen=True, eq=False)
class Curve:
    """Σ coefₖ pₖ in the sample's units, and how noise moves it."""

    sample: Sample
    basis: Basis
    coef: Floats
    root: Floats  # of the coefficients' covariance, per unit of noise; its diagonal, unless damped
    rss: float
    spare: float  # the points, less the terms that were fitted; a damped term counts in part
    noise: float  # the standard deviation: as given, or else estimated, or else NaN
    freedom: float  # how many independent residuals stand behind `noise`
    margin: float  # the factor on standard errors for a spectrum that is itself uncertain
    damped: bool

    @property
    def degree(self) -> int:
        return len(self.coef) - 1

    def __call__(self, t: Floats, order: int = 0) -> Floats:
        return evaluate(self.sample, self.basis, self.coef, t, min(order, self.degree + 1))

    def residuals(self) -> Floats:
        """What it leaves of each point, weighted, in the sample's units."""
        sample = self.sample
        return sample.weighted(sample.y - self.basis.evaluate(sample.t.copy(), self.coef, 1.0))

    def variance(self, table: Floats) -> Floats:
        """The variance of `coef @ table` per unit of noise. May overwrite `table`."""
        if self.damped:
            return column_squares(self.root.T @ table)
        return self.root**2 @ np.square(table, out=table)


@np.errstate(over="ignore", invalid="ignore")  # a high degree may be vast away from the points
def evaluate(sample: Sample, basis: Basis, coef: Floats, t: Floats, order: int = 0) -> Floats:
    """A series or its derivative, in the caller's units. May overwrite `t`."""
    factor = sample.scale
    for _ in range(order):
        factor = factor * sample.stretch
    values = basis.evaluate(t.ravel(), coef, factor, order)
    if sample.y_axis.origin and not order:
        values += sample.y_axis.origin
    return values.reshape(t.shape + coef.shape[1:])[()]


def least_squares(fits: Fits, degree: int) -> Curve:
    terms = degree + 1
    root = np.ones(terms) if fits.spectrum is None else np.sqrt(fits.spectrum[:terms])
    coef, rss = fits.coef[:terms], fits.rss[degree, 0]
    return _with_noise(fits, fits.basis, coef, root, rss, terms, damped=False)


def inferred(fits: Fits, posterior: Posterior) -> Curve:
    """The posterior mean as a curve."""
    (mean, root, seen), belief = posterior, fits.belief
    rss = belief.tail + _square(belief.coef - mean @ seen)
    # Each term counts in full, less the share of its prior variance that the points have left.
    terms = len(mean) - _square(root[1:] / np.sqrt(belief.variances[1 : len(mean), None]))
    unit = math.sqrt(fits.sample.points)
    return _with_noise(fits, legendre(len(mean)), mean / unit, root / unit, rss, terms, damped=True)


def damped(fits: Fits, degree: int, max_degree: int) -> Curve | None:
    """The posterior mean of "auto", if least squares at its chosen degree is plainly worse.

    Where the points are sparse, a high degree swings between them, so "auto" settles for a low one
    that misses the points where they are dense. The posterior mean need not choose: it follows
    the points, and holds back only those combinations of terms that they cannot see.
    """
    belief = fits.belief
    if fits.is_exact(degree) or _is_determined(belief.seen):
        return None
    best = belief.curve
    if _is_determined(best.seen):
        return None
    # Every squared error here is a pair: over the interval, and at the points.
    doubt = belief.noise_variance * np.array([_square(best.root), _square(best.root.T @ best.seen)])

    def error(between: Floats, at_points: Floats) -> Floats:
        misses = _distance(between, best.mean), _distance(at_points, best.mean @ best.seen)
        return doubt + misses

    # Row k of each is what goes if the series is cut before term k.
    at_points = np.cumsum((best.mean[:, None] * best.seen)[::-1], axis=0)
    lost = np.c_[np.cumsum(best.mean[::-1] ** 2), (at_points**2).sum(axis=1)][::-1]
    needed = int(np.flatnonzero((lost > _NEGLIGIBLE * doubt).any(axis=1)).max(initial=0))
    mean, root, seen = belief.posterior(belief.variances[: min(needed, max_degree) + 1])

    plain = fits.coef[: degree + 1]
    loss = error(plain @ belief.polynomials[: degree + 1], plain) / error(mean, mean @ seen)
    # Damping must gain much in one of the pair, and more than it loses in the other.
    worthwhile = loss.max() > _WORTH_DAMPING and loss.prod() > 1
    return inferred(fits, Posterior(mean, root, seen)) if worthwhile else None


def _with_noise(
    fits: Fits, basis: Basis, coef: Floats, root: Floats, rss: float, terms: float, damped: bool
) -> Curve:
    """Estimate the noise of a curve that spent `terms` degrees of freedom and left `rss`."""
    sample = fits.sample
    spare = freedom = max(sample.points - terms, 0)
    noise, margin = math.sqrt(rss / spare) if spare else math.nan, fits.margin
    if spare and fits.spectrum is not None:
        # The fit has taken the largest part of a drift, and few residuals tell of what it took.
        left = fits.spectrum[min(round(terms), len(fits.spectrum) - 1) :]
        noise = math.sqrt(rss / (sample.points - fits.spectrum.sum() + left.sum()))
        freedom = min(left.sum() ** 2 / _square(left), spare / 2)
        margin = min(margin * (1 + min((_EXTRAPOLATED + terms) / freedom, 1)), MOST_MARGIN)
    if sample.scaled_sigma is not None:
        noise, freedom = float(sample.scaled_sigma), math.inf
    return Curve(sample, basis, coef, root, rss, spare, noise, freedom, margin, damped)


def _is_determined(seen: Floats) -> bool:
    return len(seen) <= seen.shape[1] and bool(seen.diagonal().min() > _UNDETERMINED)


def _square(values: Floats) -> float:
    return float(np.vdot(values, values))


def _distance(a: Floats, b: Floats) -> float:
    """The squared distance between two series, which may differ in length."""
    common = min(len(a), len(b))
    return _square(a[:common] - b[:common]) + _square(a[common:]) + _square(b[common:])
