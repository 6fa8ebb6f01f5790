"""The "auto" rule: the degree whose expected error over the whole interval is least.

A curve is a vector of Legendre coefficients, and the points see it through the matrix `seen`: the
data's coefficients are `curve @ seen` plus noise. Those are y's coefficients in the Arnoldi basis,
and row j of `seen` is Legendre polynomial j in that basis. The rule takes three steps.

1. `weigh` scores each hypothesis of `prior` by how well it explains the data's coefficients, and
   blends them into one prior variance for each Legendre term.
2. `infer` finds the curve's mean and covariance under that prior, by ridge regression.
3. `expected_errors` gives each degree's expected distance from that curve. `believe`, which takes
   all three steps, chooses the least.

Correlated noise gives each coefficient a variance of its own, the `spectrum`. Dividing by its root
makes the noise white again, so the steps are the same.

tests/poly/test_auto.py has the three steps for one draw, with no short cuts.

References
----------
scikit-learn's documentation of `BayesianRidge`: ridge regression whose prior and noise are chosen
by marginal likelihood.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from fitlib._checks import Floats
from fitlib.poly._kernels.posterior import many_errors
from fitlib.poly._kernels.series import connection
from fitlib.poly.basis import expand, legendre
from fitlib.poly.prior import AMPLITUDES, Prior, prior

if TYPE_CHECKING:
    from fitlib.poly.fits import Fits

DEPTH = 40  # the rule looks at least this far, so as not to mistake unfitted signal for noise
_UNSEEN = 20  # terms past a complete basis, which the points can only see as lower ones
_RESOLVED = 0.1  # the points resolve a term if this much of it is unlike all lower terms there
_SLOW_DECAY = 0.65  # of the variance from one unresolved term to the next; set so that bands cover
_HEADROOM = 10  # the curve's variance is at most this many times the square of half y's range
_TRUST = 100  # a given sigma counts for as much as this many residuals
_SUDDEN = 1e6  # a polynomial's last term cuts the RSS by this factor; a smooth curve's never does
_LEAST_MISFIT, _LEAST_CEILING = 1e-200, 1e-60  # in place of zero, for y that is zero or flat
_FAINT = 1e-5  # the variance that stands for "absent" in a geometric mean
_ABSENT = 1e-3  # last terms with so little prior variance, beside the noise's, change nothing
_NEGLIGIBLE = 7  # a hypothesis this far below the best, in log evidence, has under 0.1% of a say
_NO_VARIANCE = 1e-250  # in place of zero, which the kernel divides by
_DRAWS, _CACHED = 128, 2**19  # draws, and values of their triangles, that are held at a time


class Blend(NamedTuple):
    """The prior that the data favour, with a column for each draw."""

    variances: Floats  # of the Legendre terms, over the noise's
    noise_variance: Floats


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
    curve: Posterior

    def posterior(self, variances: Floats) -> Posterior:
        """The curve under another prior."""
        return infer(self.seen, self.coef, variances, self.spectrum)

    def rougher(self) -> Floats:
        """The prior's variances, if the terms that the points do not resolve die away slowly.

        The blend is fitted to what the points show, and says little of what lies between them.
        """
        first = int(np.append(self.seen.diagonal() > _RESOLVED, False).argmin())
        # Two terms, since an even or odd curve has only every other one.
        level, variances = self.variances[max(first - 2, 0) : first].max(), self.variances.copy()
        slowly = level * _SLOW_DECAY ** np.arange(1, len(variances) - first + 1)
        variances[first:] = np.maximum(variances[first:], slowly)
        return variances

    def wants_more(self, max_degree: int) -> bool:
        """Whether the choice lies past `max_degree`, or the basis ends before the signal does."""
        top = len(self.coef) - 1
        signal = self.variances[top] * self.seen[top, top] ** 2 / self.spectrum[top]
        # An even or odd curve gains only from every other degree, so it can stop one short.
        unspent = self.degree[-1] >= top - 1 or signal > 1
        return bool(self.degree[-1] > max_degree or (unspent and not self.complete))


def believe(fits: Fits) -> Belief:
    """Infer each draw's curve, and choose its degree."""
    basis, coef = fits.basis, fits.coef_by_draw
    spectrum = np.ones(basis.size) if fits.spectrum is None else fits.spectrum
    terms = len(fits.blend.variances) if fits.blend else basis.size + _UNSEEN * fits.complete
    interval = legendre(terms)
    seen = connection(interval.recurrence, basis.recurrence)
    polynomials = connection(basis.recurrence, interval.recurrence)
    variances, noise = fits.blend or weigh(fits, seen, spectrum)
    curve = infer(seen, coef[:, -1], variances[:, -1], spectrum)
    if len(noise) == 1:
        errors = expected_errors(curve, polynomials, coef, noise[0])
    else:  # `degree_path`, whose noise is white
        errors = _errors_of_many(seen, polynomials, coef, Blend(variances, noise))
    errors = np.fmin(errors / fits.sample.points, np.inf)  # NaN comes only from an overflow
    return Belief(
        errors,
        _unless_exact(errors.argmin(axis=0), fits),
        fits.complete,
        seen,
        polynomials,
        spectrum,
        coef=coef[:, -1],
        tail=fits.rss[-1, -1],
        variances=variances[:, -1],
        noise_variance=noise[-1],
        curve=curve,
    )


def weigh(fits: Fits, seen: Floats, spectrum: Floats) -> Blend:
    """Blend the hypotheses of `prior` for each draw: a geometric mean, weighted by evidence.

    A hypothesis's evidence is its odds times its likelihood with the noise's level integrated out,
    taking the data's coefficients as independent. That is cost ** (−freedom / 2), where the cost is
    a weighted sum of the squared coefficients. So one matrix product gives every draw's costs.
    """
    spare = fits.sample.points - len(spectrum)
    # The noise's variance in the terms past the basis, given that the mean over all terms is 1.
    beyond = (fits.sample.points - spectrum.sum()) / spare if spare else 1.0
    (left, freedom), ceilings = unexplainable(fits, beyond), ceiling(fits)
    squares = fits.coef_by_draw**2 / spectrum[:, None]
    squares[0] = left + _LEAST_MISFIT  # the constant is free, so its row holds the misfit
    squares /= ceilings
    margin = np.exp(2 * _NEGLIGIBLE / freedom)
    priors, factors, limits = _contenders(seen, spectrum, squares, freedom, margin)

    variances, misfits = np.empty((len(seen), len(left))), np.empty(len(left))
    for start in range(0, len(left), _DRAWS):
        draws = slice(start, start + _DRAWS)
        costs = factors @ squares[:, draws]
        np.putmask(costs, costs > limits[:, None], np.inf)
        least = costs.min(axis=0)
        heard = costs < least * margin
        some = np.flatnonzero(heard.any(axis=1))
        costs = np.where(heard[some], costs[some], least)
        weights = heard[some] * (costs / least) ** (-freedom / 2)
        weights /= weights.sum(axis=0)
        variances[:, draws] = blended(priors[some], weights)
        misfits[draws] = (1 / factors[some, 0]) @ (weights * costs)
    return Blend(variances, misfits * ceilings / freedom)


def blended(priors: Floats, weights: Floats) -> Floats:
    """The geometric mean of the rows of `priors`, for each column of `weights`."""
    return np.exp(np.log(_FAINT + priors).T @ weights)


def _contenders(
    seen: Floats, spectrum: Floats, squares: Floats, freedom: float, margin: float
) -> tuple[Floats, Floats, Floats]:
    """The hypotheses whose cost may come within `margin` of the least, for some draw.

    For each: its variances, the factors that turn `squares` into its cost, and the cost past which
    its curve would pass the `ceiling`, and so has no weight. A constant never does.
    """
    shapes, log_odds = hypotheses(seen)
    with np.errstate(divide="ignore"):
        limits = freedom / (shapes[:, 1:].sum(axis=1, keepdims=True) * AMPLITUDES)
    possible = shape, amplitude = np.nonzero(limits >= squares[0].min())
    variances = signals(shapes, seen / np.sqrt(spectrum))[shape]
    variances *= AMPLITUDES[amplitude, None]
    variances += 1
    prices = np.exp((np.log(variances).sum(axis=1) - 2 * log_odds[possible]) / freedom)
    factors, limits = prices[:, None] / variances, prices * limits[possible]

    lowest, highest = factors @ squares.min(axis=1), factors @ squares.max(axis=1)
    kept = (lowest <= limits) & (lowest < margin * highest[highest <= limits].min(initial=np.inf))
    return AMPLITUDES[amplitude[kept], None] * shapes[shape[kept]], factors[kept], limits[kept]


def infer(seen: Floats, coef: Floats, variances: Floats, spectrum: Floats) -> Posterior:
    """Ridge regression of the data's coefficients, under a prior with these variances.

    It is solved by QR, because the variances span too many orders for the normal equations.
    """
    size = _present(variances)
    rows = min(size, len(coef))
    stacked, deviations = np.zeros((2 * size, size + 1), order="F"), np.sqrt(spectrum[:rows])
    stacked[:rows, :size] = (seen[:size, :rows] / deviations).T
    stacked[:rows, size] = coef[:rows] / deviations
    np.fill_diagonal(stacked[size + 1 :, 1:], variances[1:size] ** -0.5)  # the constant is free
    triangle = lapack.dgeqrf(stacked)[0][:size]  # zeros below the diagonal stay zero
    root = np.ascontiguousarray(lapack.dtrtri(triangle[:, :size])[0])
    return Posterior(root @ triangle[:, size], root, seen[:size])


def expected_errors(curve: Posterior, polynomials: Floats, coef: Floats, noise: float) -> Floats:
    """Each least-squares fit's squared distance from the curve's mean, plus the curve's doubt."""
    with np.errstate(over="ignore", invalid="ignore"):
        misses = np.cumsum(coef * polynomials, axis=0)
        misses[:, : len(curve.mean)] -= curve.mean
        return np.vecdot(misses, misses)[:, None] + noise * np.vdot(curve.root, curve.root)


def _errors_of_many(seen: Floats, polynomials: Floats, coef: Floats, blend: Blend) -> Floats:
    """`infer` and `expected_errors` for each draw, compiled."""
    errors, most = np.empty(coef.shape), _present(blend.variances.max(axis=1))
    step = int(np.clip(_CACHED // most**2, 1, _DRAWS))
    for start in range(0, coef.shape[1], step):
        draws = slice(start, start + step)
        variances = blend.variances[:most, draws]
        later = np.maximum.accumulate(variances[::-1])[::-1]
        variances = np.where(later < _ABSENT, _NO_VARIANCE, variances)[: _present(later.max(1))]
        own = coef[:, draws].copy(), variances, blend.noise_variance[draws]
        errors[:, draws] = many_errors(seen, polynomials, *own)
    return errors


def _present(variances: Floats) -> int:
    """The number of terms up to the last that is not absent. The constant never is."""
    return int(np.flatnonzero(variances >= _ABSENT).max(initial=0)) + 1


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


def unexplainable(fits: Fits, variance: Floats | float) -> tuple[Floats, float]:
    """The misfit that no term can explain, and how many residuals the noise is judged by."""
    sample = fits.sample
    left, freedom = fits.rss[-1] / variance + fits.rounding[0], max(sample.points - 1.0, 1.0)
    if sample.scaled_sigma is None:
        return left, freedom
    return left + _TRUST * sample.scaled_sigma**2, freedom + _TRUST


def ceiling(fits: Fits) -> Floats:
    """The greatest sum of squares that each draw's curve may have, about its mean."""
    sample = fits.sample
    return np.atleast_1d(_HEADROOM * sample.points / 4 * sample.spread**2 + _LEAST_CEILING)


def _unless_exact(degree: NDArray[np.intp], fits: Fits) -> NDArray[np.intp]:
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
