"""The "auto" rule: the degree whose expected error over the whole interval is least.

A curve is a vector of Legendre coefficients, and the points see it through the matrix `seen`: the
data's coefficients are `curve @ seen` plus noise. The rule takes three steps.

1. `weigh` scores each hypothesis of `prior` by how well it explains the data's coefficients, and
   blends them into one prior variance for each Legendre term.
2. Under that prior, ridge regression gives the curve's mean and covariance: `Belief.posterior`.
3. `believe` finds each degree's expected distance from that curve, and takes the least.

Correlated noise gives each coefficient a variance of its own, the `spectrum`. Dividing by its root
makes the noise white again, so the steps are the same.

The loops are compiled. tests/poly/test_auto.py has the three steps in plain NumPy, and holds this
module to them: read that first.

References
----------
scikit-learn's documentation of `BayesianRidge`: ridge regression whose prior and noise are chosen
by marginal likelihood.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib.poly._kernels.evidence import TERMS, blend, tabulate
from fitlib.poly._kernels.posterior import expected_errors, infer
from fitlib.poly._kernels.series import connection
from fitlib.poly.basis import expand, legendre
from fitlib.poly.prior import AMPLITUDES, Prior, prior

if TYPE_CHECKING:
    from fitlib.poly.fits import Fits

DEPTH = 40  # the rule looks at least this far, so as not to mistake unfitted signal for noise
_UNSEEN = 20  # terms past a complete basis, which the points can only see as lower ones
_RESOLVED = 0.1  # the points resolve a term if this much of it is unlike all lower terms there
_HEADROOM = 10  # the curve's variance is at most this many times the square of half y's range
_TRUST = 100  # a given sigma counts for as much as this many residuals
_SUDDEN = 1e6  # a polynomial's last term cuts the RSS by this factor; a smooth curve's never does
_LEAST_MISFIT, _LEAST_CEILING = 1e-200, 1e-60  # in place of zero, for y that is zero or flat
_DRAWS = 128  # weighed at a time, which stay in the cache


class Blend(NamedTuple):
    """The prior that the data favour, with a row for each draw."""

    variances: Floats  # of the Legendre terms, over the noise's
    noise_variance: Floats
    evidence: Floats  # in logs


class Posterior(NamedTuple):
    """The curve as Legendre coefficients, which are on the scale of the data's own."""

    mean: Floats
    root: Floats  # root @ root.T is the covariance, over the noise's variance
    seen: Floats


class Belief(NamedTuple):
    """What the data say about the curve. Draws are the columns of `errors`."""

    errors: Floats  # each degree's expected mean squared error over the interval
    degree: NDArray[np.intp]  # the choice, if every degree of the basis is allowed
    complete: bool  # the distinct x allow no higher degree
    seen: Floats  # row j holds Legendre polynomial j in the data's basis
    polynomials: Floats  # row k holds the Legendre coefficients of the data's polynomial k
    spectrum: Floats
    coef: Floats  # this and the rest are the last draw's
    tail: float  # the RSS that `coef` leaves
    variances: Floats  # of the prior, over the noise's
    noise_variance: float
    evidence: float

    def posterior(self, variances: Floats | None = None) -> Posterior:
        """The curve under the blended prior, or another."""
        variances = self.variances if variances is None else variances
        return posterior(self.seen, self.coef, variances, self.spectrum)

    def wants_more(self, max_degree: int) -> bool:
        """Whether the choice lies past `max_degree`, or the basis ends before the signal does."""
        top = len(self.coef) - 1
        signal = self.variances[top] * self.seen[top, top] ** 2 / self.spectrum[top]
        # An even or odd curve gains only from every other degree, so it can stop one short.
        unspent = self.degree[-1] >= top - 1 or signal > 1
        return bool(self.degree[-1] > max_degree or (unspent and not self.complete))


def posterior(seen: Floats, coef: Floats, variances: Floats, spectrum: Floats) -> Posterior:
    """Ridge regression of the data's coefficients, under a prior with these variances."""
    deviations = np.sqrt(spectrum)
    solution = infer(seen / deviations, coef / deviations, variances)
    return Posterior(solution[:, -1].copy(), solution[:, :-1], seen[: len(solution)])


def believe(fits: "Fits") -> Belief:
    """Infer each draw's curve, and choose its degree."""
    basis, points = fits.basis, fits.sample.points
    spectrum = np.ones(basis.size) if fits.spectrum is None else fits.spectrum
    terms = fits.blend.variances.shape[1] if fits.blend else basis.size + _UNSEEN * fits.complete
    interval = legendre(terms)
    seen = connection(interval.recurrence, basis.recurrence)
    polynomials = connection(basis.recurrence, interval.recurrence)
    variances, noise, evidence = fits.blend or weigh(fits, seen, spectrum)

    deviations, errors = np.sqrt(spectrum), np.empty(fits.coef_by_draw.shape[::-1])
    whitened = np.divide(fits.coef_by_draw.T, deviations, order="C")
    expected_errors(
        seen / deviations, polynomials * deviations[:, None], whitened, variances, noise, errors
    )
    degree = _unless_exact(errors.argmin(axis=1), fits)
    errors /= points
    return Belief(
        errors.T,
        degree,
        fits.complete,
        seen,
        polynomials,
        spectrum,
        coef=fits.coef_by_draw[:, -1],
        tail=fits.rss[-1, -1],
        variances=variances[-1],
        noise_variance=noise[-1],
        evidence=evidence[-1],
    )


def weigh(fits: "Fits", seen: Floats, spectrum: Floats) -> Blend:
    """Blend the hypotheses of `prior` for each draw, by their evidence."""
    sample, spare = fits.sample, fits.sample.points - len(spectrum)
    # The noise's variance in the terms past the basis, given that the mean over all terms is 1.
    beyond = (sample.points - spectrum.sum()) / spare if spare else 1.0
    shapes, log_odds = hypotheses(seen)
    seen = seen / np.sqrt(spectrum)

    left, freedom = unexplainable(fits, beyond)
    ceilings = ceiling(fits)
    squares = np.square(fits.coef_by_draw.T, order="C")
    squares /= spectrum
    squares[:, 0] = left + _LEAST_MISFIT  # the constant term is free, so this takes its place
    squares /= ceilings[:, None]

    # What the draws share is tabulated once, so that one matrix product gives all their misfits.
    reach, least = shapes.dot(seen * seen), squares.min(axis=0)
    factors, table = np.empty((log_odds.size, len(least))), np.empty((len(TERMS), log_odds.size))
    count = tabulate(least, freedom, seen, reach, shapes, AMPLITUDES, log_odds, factors, table)
    variances, (misfit, evidence) = np.zeros((len(squares), len(seen))), np.zeros((2, len(squares)))
    for start in range(0, len(squares), _DRAWS):
        part = slice(start, start + _DRAWS)
        misfits = squares[part].dot(factors[:count].T)
        out = variances[part], misfit[part], evidence[part]
        blend(misfits, np.log(misfits), freedom, table, shapes, *out)
    evidence -= (np.log(spectrum[1:]).sum() + spare * math.log(beyond)) / 2
    return Blend(variances, misfit * ceilings / freedom, evidence)


def hypotheses(seen: Floats) -> Prior:
    return prior(len(seen), np.count_nonzero(seen.diagonal() > _RESOLVED))


def signals(shapes: Floats, seen: Floats) -> Floats:
    """The variance that each shape gives to each of the data's coefficients, but the constant's.

    Given the coefficients before it, that lies between what its own Legendre term contributes and
    what all terms do. The geometric mean chooses about as well as the exact likelihood, which
    would need a factorisation for each hypothesis.
    """
    variances = np.sqrt(shapes[:, : seen.shape[1]] * shapes.dot(seen * seen)) * seen.diagonal()
    variances[:, 0] = 0
    return variances


def unexplainable(fits: "Fits", variance: Floats | float) -> tuple[Floats, float]:
    """The misfit that no term can explain, and how many residuals the noise is judged by."""
    sample = fits.sample
    left, freedom = fits.rss[-1] / variance + fits.rounding[0], max(sample.points - 1.0, 1.0)
    if sample.scaled_sigma is None:
        return left, freedom
    return left + _TRUST * sample.scaled_sigma**2, freedom + _TRUST


def ceiling(fits: "Fits") -> Floats:
    """The greatest sum of squares that each draw's curve may have, about its mean."""
    sample = fits.sample
    return np.atleast_1d(_HEADROOM * sample.points / 4 * sample.spread**2 + _LEAST_CEILING)


def _unless_exact(degree: NDArray[np.intp], fits: "Fits") -> NDArray[np.intp]:
    """Data that drop to rounding in one step, with an x to spare, are a polynomial.

    Symmetry in the curve or in its errors can spare one x by itself, so past a parabola there
    must be two.
    """
    sample, rss, rounding = fits.sample, fits.rss, fits.rounding
    last = max(fits.top - fits.complete, 0)
    if not (rss[last] <= rounding[last]).any():
        return degree
    exact, draws = fits.first_exact(), np.arange(len(degree))
    level = rounding[exact, draws]
    sudden = (rss[exact, draws] <= level) & (fits.coef_by_draw[exact, draws] ** 2 > _SUDDEN * level)
    needed, distinct = exact + 2 + (exact > 2), fits.top + 1
    if not fits.complete and (sudden & (needed > distinct)).any():
        longer, _, _ = expand(sample.t, sample.weights, sample.t, min(distinct + 2, sample.points))
        distinct = longer.size
    return np.where(sudden & (needed <= distinct), exact, np.minimum(degree, exact))
