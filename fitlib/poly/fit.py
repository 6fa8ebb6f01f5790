"""One polynomial, with its degree chosen and its uncertainty.

`polyfit`, at the foot of this file, takes four steps:

1. `sample.read_sample` checks and scales the data.
2. `fits.fit_all` fits every degree, in the basis of `arnoldi`. With noise="auto", `noise.separate`
   does so, deals with wild points and correlated noise, and fits again.
3. `Fits.choose` takes a degree, by one of the classical `rules` or by `auto`, whose prior gets a
   second look if x is `crowded`. `auto` runs when `Fits.belief` is first read, often in step 2.
4. `curve.least_squares` makes the result, or `curve.damped` does where no degree is good enough.

`PolyFit` hands that curve to `bands`, `powers` and `summary`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike, NDArray

from fitlib._checks import Floats, whole_number
from fitlib.poly import bands, summary
from fitlib.poly.crowded import second_look
from fitlib.poly.curve import Curve, damped, least_squares
from fitlib.poly.fits import Fits, check_degree, fit_all, usual_max_degree
from fitlib.poly.noise import Noise, separate
from fitlib.poly.path import DegreePath
from fitlib.poly.powers import Powers, to_chebyshev, to_powers
from fitlib.poly.rules import check_rule
from fitlib.poly.sample import read_sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class PolyFit:
    """A polynomial, as `polyfit` returns it. Call it to evaluate it; print it for a summary.

    Attributes
    ----------
    degree : int
        The degree, given or chosen.
    rule : str or None
        The rule that chose it, or None if it was given.
    damped : bool
        Whether terms that the points do not determine were damped. If not, it is least squares.
    """

    degree: int
    rule: str | None
    damped: bool
    _curve: Curve
    _fits: Fits
    _noise: Noise
    _tau: float

    def __call__(self, x_new: ArrayLike) -> Floats:
        """The curve at `x_new`, which is of the fitted x's kind and of any shape."""
        return self._curve(self._fits.sample.locate(x_new))

    def __repr__(self) -> str:
        return summary.describe(self)

    @cached_property
    def note(self) -> str:
        """What in the data speaks against this fit; usually nothing."""
        return "; ".join(summary.doubts(self))

    @property
    def outliers(self) -> NDArray[np.intp]:
        """The positions, among the caller's rows, of the wild points that were set aside."""
        return self._noise.outliers

    @cached_property
    def correlation(self) -> float:
        """The correlation of the noise between neighbours in x; 0 if none was found."""
        return self._noise.correlation(self._curve)

    @cached_property
    def path(self) -> DegreePath:
        """The least-squares fits of all the degrees tried, without wild points or cycles."""
        return DegreePath(self._fits)

    @property
    def points(self) -> int:
        """How many rows were used: those that have both x and y, and are not wild."""
        return self._fits.sample.points

    @property
    def sigma(self) -> float:
        """The noise's standard deviation, as given or else √(RSS / (points − degree − 1)).

        It includes any cycle or drift. If one was given for each point, it is the value that has
        their mean weight, 1 / sigma².
        """
        sample = self._fits.sample
        return sample.sigma or float(self._noise.scatter(self._curve)) * sample.scale

    def band(
        self, x_new: ArrayLike, level: float = 0.95, *, observation: bool = False
    ) -> tuple[Floats, Floats]:
        """The low and high edges of an interval for the true curve, at each new x.

        Parameters
        ----------
        x_new : array_like
            Where to give the interval.
        level : float
            The chance that it covers the curve at a typical x; not at all of them at once.
        observation : bool
            Cover a new observation instead, with its noise.

        Notes
        -----
        At a degree that was given, this is the textbook band: the fit's standard error times
        Student's quantile, or the normal's if sigma was given. It takes that degree to be right.

        Once the data have chosen the degree, that band is too narrow: it leaves out the terms
        that were too faint to keep. So we take the posterior behind the "auto" rule (see
        `polyfit`), with its prior variances doubled. The squared standard error becomes the
        larger of the textbook and posterior variances, plus the squared distance from the fit to
        the posterior mean; the band then gets a margin of 15%. Terms that the points hardly
        see may be as large as those two degrees lower, which widens the band across a gap.
        These allowances were set by simulation, for smooth curves. Under a drift each coefficient
        has its own variance, and the margin grows as the independent residuals get fewer. Expect
        less coverage at a kink, outside the range of x, and where the points are too few to show
        the curve. Where the band passes a float's range, its edges are infinite.

        Examples
        --------
        >>> import fitlib
        >>> fit = fitlib.polyfit([0, 1, 2, 3, 4], [1, 3, 5, 7, 9], degree=1, sigma=0.5)
        >>> low, high = fit.band([2, 4])
        >>> low.round(2), high.round(2)
        (array([4.56, 8.24]), array([5.44, 9.76]))
        """
        t = self._fits.sample.locate(x_new)
        scatter = self._noise.scatter(self._curve, t.ravel()) if observation else 0.0
        return bands.band(self._curve, self._fits.belief if self.rule else None, t, level, scatter)

    def deriv(self, order: int = 1) -> Derivative:
        """The curve's derivative, as a function of x; per day for dates, per second for durations.

        Examples
        --------
        >>> import numpy as np
        >>> import fitlib
        >>> days = np.arange("2024-03-01", "2024-03-06", dtype="datetime64[D]")
        >>> slope = fitlib.polyfit(days, [1, 3, 5, 7, 9]).deriv()
        >>> slope
        Derivative of order 1 of a PolyFit of degree 1, per day
        >>> print(round(slope("2024-03-02"), 9))
        2.0
        """
        return Derivative(self._curve, whole_number(order, "order", 0))

    def powers(self) -> Powers:
        """The coefficients of 1, x, x², ... in the caller's own x, with their standard errors.

        They are refined in about 32 digits, and then rounded. For dates, x is in days since the
        earliest; for durations, in seconds.

        Raises
        ------
        ValueError
            If the rounded coefficients would give another curve, as at a high degree or when x is
            far from zero. The fit itself stays accurate there.

        Examples
        --------
        >>> import fitlib
        >>> fitlib.polyfit([0, 1, 2, 3, 4], [1, 3, 5, 7, 9], degree=1, sigma=0.5).powers()
        term                coef      stderr
        1                      1       0.387
        x                      2       0.158
        """
        return to_powers(self._curve)

    def to_numpy(self) -> Chebyshev:
        """The curve as a `numpy.polynomial.Chebyshev`, for roots, integrals and arithmetic.

        Its x is that of `powers`, and it raises the same error if rounding would change the curve.

        Examples
        --------
        >>> import fitlib
        >>> fitlib.polyfit([0, 1, 2, 3, 4], [3, 0, -1, 0, 3]).to_numpy().roots().real.round(9)
        array([1., 3.])
        """
        return to_chebyshev(self._curve)

    def plot(self) -> "Figure":  # noqa: UP037
        """Draw the data, wild points, curve and 95% band, above the evidence for the degree.

        Needs matplotlib. Returns the figure, which `matplotlib.pyplot.show` also shows.
        """
        from fitlib.display.curve import plot_fit

        return plot_fit(self)


@dataclass(frozen=True, eq=False, repr=False)
class Derivative:
    """A fit's derivative, as `PolyFit.deriv` returns it. Call it to evaluate it."""

    _curve: Curve
    order: int

    def __call__(self, x_new: ArrayLike) -> Floats:
        return self._curve(self._curve.sample.locate(x_new), self.order)

    def __repr__(self) -> str:
        unit = self._curve.sample.axis.unit
        per = f", per {unit}" + f"^{self.order}" * (self.order > 1) if unit and self.order else ""
        return f"Derivative of order {self.order} of a PolyFit of degree {self._curve.degree}{per}"


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    degree: int | None = None,
    *,
    rule: str = "auto",
    noise: str | None = None,
    sigma: ArrayLike | None = None,
    tau: float = 1.0,
    max_degree: int | None = None,
) -> PolyFit:
    """Fit a polynomial, choosing its degree unless one is given.

    With no degree, the fit allows for wild points, correlated or uneven noise, and skewed x, and
    its summary says what it found. With a degree or a classical rule it is plain least squares,
    and the summary says what in the data speaks against that.

    Parameters
    ----------
    x : array_like, shape (points,)
        Numbers, dates or durations, in any order and on any scale. Repeats are allowed. Dates may
        be text in ISO 8601 form, such as "2024-03-01".
    y : array_like, shape (points,)
        A row is left out if its x or y is missing (NaN, NaT, None, pandas' NA, or masked). Pandas
        columns and xarray arrays must have the same index.
    degree : int, optional
        Less than the number of distinct x. With a degree, no rule is used.
    rule : {"auto", "gcv", "loo", "bic", "discrepancy"}
        How to choose. The last four are the classical rules (see `DegreePath.score`). They judge
        a fit only at the points, and can choose one that swings wildly between them.
    noise : {"auto", "white"}, optional
        "auto" sets wild points aside, and allows for cycles, drift and noise that grows along x.
        "white" takes every point, as independent. Left out, it is "auto" where the rule "auto"
        chooses the degree, and otherwise "white". A given degree with noise="auto" gives, for
        instance, a straight trend with honest errors.
    sigma : float or array_like, optional
        The noise's standard deviation, if it is known: one number, or one for each point, which
        weights the fit and may vary by a factor of up to 10¹⁰. Bands and standard errors then use
        it in place of an estimate.
    tau : float
        The safety factor of "discrepancy", which takes the first degree whose RMS residual is at
        most tau × sigma.
    max_degree : int, optional
        The highest degree to try; by default 100, or less if the distinct x allow no more. No
        degree may pass 500, nor points × (degree + 1) pass 10⁹.

    Returns
    -------
    PolyFit

    See Also
    --------
    degree_path : The fits of every degree, for one y or many.

    Notes
    -----
    **The degree.** "auto" aims at the least error over the whole interval of x, gaps included. It
    supposes that the curve's Legendre coefficients are random and die away in one of some 35
    patterns (abruptly as for a polynomial, as a power of the degree as for a kink, geometrically,
    or faster), each at any of 32 sizes relative to the noise. It weighs these by how well they
    explain the data, infers the curve under their blend, and takes the degree whose least-squares
    fit is expected to lie closest to that curve. Data that are a polynomial to rounding error,
    with two x to spare, get that polynomial's degree. With fewer than about eight points no rule
    can tell noise from detail well: give sigma or a degree.

    **Damping.** On skewed or gapped x, every least-squares degree may either miss the points or
    swing between them. The result is then the inferred curve itself, in which the terms that the
    points do not determine are damped. Its degree can pass the number of points.

    **Wild points** lie five or more standard deviations from what the others predict (four at an
    end), and further where the noise is skewed or locally large. Up to one point in eight is set
    aside, in runs of up to ten. So is a code such as −999, in runs of any length, and an x so
    remote that no polynomial can reach it and still follow the rest. A first or last point is kept
    if its neighbours show the start of a decay.

    **Correlated noise.** A cycle that repeats seven times or more is noise, unless the data show
    little else and a polynomial can follow it. So is a drift whose memory is under a tenth of the
    range of x. Anything slower is part of the curve. Where a drift is possible but not proven, as
    it often is on few points, the curve is that of white noise and its errors are widened.

    References
    ----------
    P. Brubeck, Y. Nakatsukasa and L. N. Trefethen, "Vandermonde with Arnoldi", Chebfun example,
    2020.

    Examples
    --------
    >>> import numpy as np
    >>> import fitlib
    >>> x = np.linspace(-1, 1, 60)
    >>> y = np.sin(5 * x) + np.random.default_rng(0).normal(0, 0.1, 60)
    >>> fit = fitlib.polyfit(x, y)
    >>> fit
    PolyFit of degree 8, chosen by "auto" from 0 to 59
      points  60
      sigma   0.0818, estimated from the residuals
    >>> fit([0.25, 0.5]).round(2)
    array([0.96, 0.7 ])
    >>> y[20] = -999
    >>> fitlib.polyfit(x, y).outliers
    array([20])
    """
    automatic = check_rule(rule) == "auto" and degree is None
    if noise is None:
        noise = "auto" if automatic else "white"
    if not isinstance(noise, str) or noise not in ("auto", "white"):
        hint = "" if isinstance(noise, str) else "; give the noise's standard deviation as sigma"
        raise ValueError(f'noise must be "auto" or "white", not {noise!r:.40}{hint}')
    sample = read_sample(x, y, sigma, draws=False)
    degree, top = _degrees(degree, max_degree, sample.points)

    if noise == "auto":
        fits, found = separate(sample, top, degree)
    else:
        fits, found = fit_all(sample, top), Noise(sample, examined=False)

    if automatic:
        fits = second_look(fits, top)
    if degree is None:
        curve = least_squares(fits, int(fits.choose(rule, tau)[0]))
    else:
        fits.check_reached(degree, "degree")
        curve = least_squares(fits, degree)
    if automatic:
        curve = damped(fits, curve.degree, top) or curve  # None if least squares will do
    chosen_by = rule if degree is None else None
    return PolyFit(curve.degree, chosen_by, curve.damped, curve, fits, found, tau)


def _degrees(degree: int | None, max_degree: int | None, points: int) -> tuple[int | None, int]:
    """The given degree, checked, and the highest to fit."""
    if degree is not None:
        degree = check_degree(degree, "degree", points)
    if max_degree is None:
        return degree, usual_max_degree(points) if degree is None else degree
    max_degree = check_degree(max_degree, "max_degree", points)
    if degree is not None and degree > max_degree:
        raise ValueError(f"degree is {degree}, which is more than max_degree, {max_degree}")
    return degree, max_degree
