"""The fits of every degree in the sample's own units, on which the public results are built."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitlib._checks import Floats, whole_number
from fitlib.poly import auto, rules
from fitlib.poly._kernels.series import leave_one_out
from fitlib.poly.basis import Basis, expand
from fitlib.poly.inputs import column, floats
from fitlib.poly.sample import Sample, positive

USUAL_MAX_DEGREE = 100
MAX_DEGREE = 500
MAX_WORK = 10**9  # points × (degree + 1)
_LAST_TERMS = 10  # the coefficients that are tested for signal
_SPENT = 2.5  # their mean square, over the noise's variance, seldom passes this if they hold none


@dataclass(eq=False)
class Fits:
    """The least-squares fits of degrees 0 to `top`. That of degree d is `coef[: d + 1]`.

    Arrays by degree are shaped (degrees, draws), except `coef`, which has y's dimensions.
    """

    sample: Sample
    basis: Basis
    coef: Floats
    tail: Floats | float  # the RSS at the top degree
    top: int
    complete: bool  # the distinct x allow no higher degree
    spectrum: Floats | None = None  # of the noise, if it is not white: see `noise.drift`
    margin: float = 1.0  # on standard errors, for a larger drift than was proven
    blend: auto.Blend | None = None  # a prior in place of the usual: see `crowded` and `drift`
    parent: Fits | None = None  # a longer path of the same data

    @property
    def coef_by_draw(self) -> Floats:
        """`coef` with a column for each draw, even if there is only one."""
        return self.coef.reshape(len(self.coef), -1)

    @cached_property
    def rss(self) -> Floats:
        """Summed upwards from the last residual, so that nothing cancels."""
        steps = np.empty(self.coef_by_draw.shape)
        steps[0] = self.tail
        np.square(self.coef_by_draw[:0:-1], out=steps[1:])
        return np.add.accumulate(steps, out=steps)[::-1]

    @cached_property
    def rounding(self) -> Floats:
        return rules.rounding(self.rss, self.coef_by_draw)

    @cached_property
    def leave_one_out(self) -> Floats:
        sample, score = self.sample, np.zeros(self.coef_by_draw.shape)
        y = sample.weighted(sample.y.reshape(sample.points, -1).T)
        for part, q in self.basis.columns(sample.t, sample.weights, len(score)):
            score += leave_one_out(q, self.coef_by_draw, y[:, part].copy())
        return score

    @property
    def deep(self) -> Fits:
        """A path long enough for "auto" to tell the curve from the noise; kept in `parent`."""
        if self.parent is None and self.top < auto.DEPTH and not self.complete:
            self.parent = fit_all(self.sample, auto.DEPTH)
        return self.parent or self

    @cached_property
    def belief(self) -> auto.Belief:
        """The result of the "auto" rule, which the tests of the noise also lean on."""
        return auto.believe(self) if self.deep is self else self.deep.belief

    @cached_property
    def unexplained(self) -> Floats:
        """The residuals of the one draw from the curve that `belief` expects."""
        mean, _, seen = self.belief.curve
        return self.deep.residuals(mean @ seen)

    def at_points(self, coef: Floats) -> Floats:
        """A series in this basis at the points, weighted."""
        return self.sample.weighted(self.basis.evaluate(self.sample.t.copy(), coef, 1.0))

    def residuals(self, coef: Floats) -> Floats:
        return self.sample.weighted(self.sample.y) - self.at_points(coef)

    def up_to(self, top: int) -> Fits:
        """The one draw's fits, cut at `top`. "auto" still sees them all, through `parent`."""
        if top >= self.top:
            return self
        coef, tail = self.coef[: top + 1], float(self.rss[top, 0])
        return replace(self, coef=coef, tail=tail, top=top, complete=False, parent=self)

    def is_exact(self, degree: int) -> bool:
        """Whether this degree leaves nothing of the one draw but rounding."""
        return bool(self.rss[degree, 0] <= self.rounding[degree, 0])

    def first_exact(self) -> NDArray[np.intp]:
        """For each draw, the first degree that leaves only rounding, or else the last."""
        return rules.discrepancy(self.rss, self.rounding)

    def score(self, rule: str) -> Floats:
        if rule == "auto":
            return self.belief.errors[: self.top + 1]
        if rule == "loo":
            return self.leave_one_out
        return (rules.gcv if rule == "gcv" else rules.bic)(self.rss, self.sample.points)

    def choose(self, rule: str, tau: float) -> NDArray[np.intp]:
        """The degree that a rule takes for each draw."""
        if rule == "auto":
            free = self.belief.degree  # chosen on the `deep` path, so it may lie past `top`
            if len(self.belief.errors) == self.top + 1:
                return free.copy()
            return np.where(free <= self.top, free, self.score(rule).argmin(axis=0))
        if rule == "discrepancy":
            degree = rules.discrepancy(self.rss, self.threshold(tau))
        else:
            degree = self.score(rule).argmin(axis=0)
        return np.minimum(degree, self.first_exact())

    def threshold(self, tau: float) -> Floats:
        """The RSS that "discrepancy" asks for."""
        if self.sample.scaled_sigma is None:
            raise ValueError('rule "discrepancy" needs sigma, the noise\'s standard deviation')
        factor = floats(column(tau, "tau"), "tau")
        if factor.ndim:
            raise ValueError(f"tau must be one number, but its shape is {factor.shape}")
        return self.sample.points * (positive(factor, "tau")[0] * self.sample.scaled_sigma) ** 2

    def with_noise(self, sigma: ArrayLike) -> Fits:
        sample = self.sample.with_noise(sigma)
        if sample.weights is not None or self.sample.weights is not None:
            return fit_all(sample, self.top)
        parent = self.parent and replace(self.parent, sample=sample)
        return replace(self, sample=sample, parent=parent)

    def check_reached(self, degree: int, name: str) -> None:
        if degree > self.top:
            raise ValueError(
                f"{name} is {degree}, but {self.top + 1} distinct x allow{'s' * (self.top == 0)} "
                f"degree {self.top} at most"
            )


def check_degree(value: Any, name: str, points: int) -> int:
    """`value` as a degree that is within the limits, once cut to what the points allow."""
    degree = whole_number(value, name, 0)
    needed = min(degree, points - 1)
    if needed > MAX_DEGREE:
        raise ValueError(f"{name} is {degree}, but the limit is {MAX_DEGREE}")
    if points * (needed + 1) > MAX_WORK:
        raise ValueError(
            f"{name} {degree} on {points:,} points passes the limit of {MAX_WORK:,} on "
            "points × (degree + 1); lower it, or average the data in bins"
        )
    return degree


def usual_max_degree(points: int) -> int:
    return min(USUAL_MAX_DEGREE, MAX_WORK // points - 1)


def fit_all(sample: Sample, max_degree: int) -> Fits:
    """The fits as far as `max_degree`, or as far as the distinct x allow."""
    points = sample.points
    basis, coef, tail = expand(sample.t, sample.weights, sample.y, min(max_degree + 1, points))
    top = len(coef) - 1
    return Fits(sample, basis, coef, tail, top, complete=top < max_degree or top == points - 1)


def fit_enough(sample: Sample, max_degree: int) -> Fits:
    """Fits that stop short of `max_degree`, to save time, if their last terms are mere noise."""
    fits = fit_all(sample, min(auto.DEPTH, max_degree))
    if fits.complete or fits.top == max_degree:
        return fits
    last, noise = fits.coef[-_LAST_TERMS:], fits.tail / (sample.points - fits.top - 1)
    return fits if last @ last <= _SPENT * len(last) * noise else fit_all(sample, max_degree)
