"""A fit in other forms: the coefficients of 1, x, x², ..., and NumPy's Chebyshev series."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.polynomial import polyval

from fitlib._checks import Floats
from fitlib.poly._kernels import EPS, extended
from fitlib.poly.curve import Curve

_VISIBLE = 1e-6  # a change in the curve, as a share of its range
_HARMLESS = 0.01  # a change in the curve, as a share of its standard error
_ROUNDING = 1000 * EPS  # for each term, a miss that even a well-scaled form can have
_SETTLED = 1e-13  # a refinement that moves the fit so little, beside y, leaves about its square
_REFINEMENTS = 4  # one or two do, unless the points are too uneven for the recurrence
_CHECKED_POINTS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Powers:
    """A polynomial as the coefficients of 1, x, x², ..., as `PolyFit.powers` returns them.

    Attributes
    ----------
    coef : ndarray
        Lowest power first, which is the reverse of `numpy.polyfit`'s order.
    stderr : ndarray
        The standard error of each, taking the degree as given and allowing for any drift or
        damping. It is NaN if the fit has no point to spare and sigma is unknown.
    x_is : str
        What x stands for, such as "days since 2024-03-01"; empty for plain numbers.
    """

    coef: Floats
    stderr: Floats
    x_is: str

    def __repr__(self) -> str:
        terms = ["1", "x", *(f"x^{j}" for j in range(2, len(self.coef)))]
        rows = [f"{'term':<6}{'coef':>18}{'stderr':>12}"]
        rows += [
            f"{term:<6}{coef:>18.10g}{stderr:>12.3g}"
            for term, coef, stderr in zip(terms, self.coef, self.stderr, strict=False)
        ]
        return "\n".join(rows + [f"x is in {self.x_is}"] * bool(self.x_is))


def to_powers(curve: Curve) -> Powers:
    """Expand the curve in powers of x, in extended precision."""
    sample = curve.sample
    alpha, beta = curve.basis.recurrence[:, : curve.degree + 1].copy()
    # Dividing x by a power of two is exact, and keeps its powers within a float's range.
    exponent = -math.frexp(sample.stretch)[1]
    unit = math.ldexp(1.0, exponent)
    centre, stretch = sample.centre / unit, sample.stretch * unit

    pairs, noise = np.c_[curve.coef, np.zeros(len(beta))], curve.noise
    if not curve.damped:  # the last digits of least squares are lost unless it is refined
        u, mass = sample.x / unit, sample.weighted(np.ones(sample.points)) ** 2
        shifts = extended.shifted(alpha, centre, 0.0, stretch)
        for _ in range(_REFINEMENTS):
            change, rss = extended.refine(u, sample.y, mass, stretch, shifts, beta, pairs)
            if change < _SETTLED**2 * sample.points:
                break
        if curve.freedom == sample.points - len(beta) > 0:  # the noise came from this very RSS
            noise = math.sqrt(rss / curve.freedom)

    shifts = extended.shifted(alpha, centre, sample.axis.offset / unit, stretch)
    table = extended.monomials(stretch, shifts, beta, pairs)
    coef, polynomials = table[0], table[1:]
    exponents = math.frexp(sample.scale)[1] - 1 - exponent * np.arange(len(beta))
    with np.errstate(all="ignore"):
        sizes = np.abs(polynomials).max(axis=0)  # whose squares could overflow
        stderr = noise * curve.margin * sizes * np.sqrt(curve.variance(polynomials / sizes))
        coef, stderr = np.ldexp([coef, stderr], exponents)
    _check_holds(curve, lambda x: polyval(x, coef), "powers of x")
    coef[0] += sample.y_axis.origin
    return Powers(coef, stderr, sample.axis.meaning)


@np.errstate(all="ignore")  # `_check_holds` refuses what has overflowed
def to_chebyshev(curve: Curve) -> Chebyshev:
    nodes = chebpts1(curve.degree + 1)  # Chebyshev's polynomials are orthogonal on these
    values = curve.basis.evaluate(nodes.copy(), curve.coef, curve.sample.scale)
    coef = values @ chebvander(nodes, curve.degree) * (2 / len(nodes))
    coef[0] /= 2
    low, high = curve.sample.ends
    domain = np.add((low, high) if low < high else (low - 1, high + 1), curve.sample.axis.offset)
    series = Chebyshev(coef, domain)
    _check_holds(curve, series, "a Chebyshev series in x")
    return series + curve.sample.y_axis.origin


def _check_holds(curve: Curve, other: Callable[[Floats], Any], form: str) -> None:
    """Refuse a form whose rounding moves the curve by a visible share of its size or its error."""
    sample, terms = curve.sample, curve.degree + 1
    x = np.concatenate([sample.x[:: 1 + sample.points // _CHECKED_POINTS], sample.ends])
    fit = curve.basis.evaluate((x - sample.centre) * sample.stretch, curve.coef, 1.0)
    with np.errstate(all="ignore"):
        miss = np.abs(other(x + sample.axis.offset) / sample.scale - fit).max()
    rounding, error = _ROUNDING * terms, math.sqrt(curve.rss * terms) / sample.points
    if not miss <= max(rounding, _VISIBLE * np.ptp(fit), _HARMLESS * error):
        raise ValueError(
            f"{form} cannot hold this curve in double precision: the miss would be "
            f"{miss * sample.scale:.2g}. Call the fit itself to evaluate it, or fit a lower degree "
            "or an x that is centred and scaled to about ±1"
        )
