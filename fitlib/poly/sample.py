"""A checked copy of the caller's data, scaled for the arithmetic.

A *draw* is one column of y: `polyfit` has one, and `degree_path` may have thousands. The caller's
data are *rows*; those that are fitted are *points*.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib.poly.inputs import Axis, axis_of, column, index_of, name_of, response, shared_index

_VAST = 1e100  # the greatest sigma / y, whose square is well within a float's range
_UNEVEN = 1e10  # the greatest ratio of two sigmas; past it, the lighter points lose their digits


@dataclass(eq=False, slots=True)
class Sample:
    """The rows that have both x and y. Nothing here shares memory with the caller's arrays."""

    axis: Axis
    y_axis: Axis
    points: int
    x: Floats  # distances from the axis's origin
    ends: tuple[float, float]
    centre: float
    stretch: float
    t: Floats  # (x − centre) × stretch, which fills [−1, 1]
    y: Floats  # from the origin of `y_axis`, in units of `scale`: a power of two for each draw
    scale: Any
    spread: Any  # the range of each draw, in units of `scale`
    used: NDArray[np.bool_] | None  # which of the caller's rows these are, if not all
    labels: tuple[Any, Any]
    index: Any  # the pandas index of the caller's rows, if they have one
    sigma: float | None = None  # the known noise at a point of weight 1, in the caller's units
    weights: Floats | None = None  # proportional to 1 / sigma, with a mean square of 1

    @property
    def scaled_sigma(self) -> Any:
        """`sigma` in units of `scale`, for each draw."""
        return None if self.sigma is None else np.minimum(self.sigma / self.scale, _VAST)

    def locate(self, x_new: Any) -> Floats:
        """The t of each new x."""
        x = column(x_new, "x_new")
        if not x.data.size or (x.missing is not None and x.missing.all()):
            return np.full(x.data.shape, np.nan)  # nothing says whether these are numbers or dates
        t = self.axis.measure(x, "x_new") - self.centre
        t *= self.stretch
        return t

    def as_rows(self, values: Floats) -> Floats:
        """Values at the points, as the caller's rows, with NaN in those left out."""
        if self.used is None:
            return values
        rows = np.full(self.used.shape + values.shape[1:], np.nan)
        rows[self.used] = values
        return rows

    @property
    def rows(self) -> NDArray[np.intp]:
        """Each point's position among the caller's rows."""
        return np.arange(self.points) if self.used is None else np.flatnonzero(self.used)

    def weighted(self, values: Floats) -> Floats:
        """Values at the points, scaled so that their noise is even."""
        return values if self.weights is None else values * self.weights

    def without(self, aside: NDArray[np.bool_]) -> Sample:
        """The sample that the caller would have got by leaving these points out."""
        kept = ~aside
        used = kept if self.used is None else self.as_rows(kept.astype(float)) == 1
        rest = replace(self, used=used, **_scaled(self.x[kept], self.y[kept] * self.scale))
        if self.weights is None or self.sigma is None:
            return rest
        return rest._with_sigmas(self.sigma / self.weights[kept])

    def with_noise(self, sigma: Any) -> Sample:
        """The same data, with this standard deviation or one for each of the caller's rows."""
        noise = self.y_axis.spread(sigma)
        rows = self.points if self.used is None else len(self.used)
        if noise.ndim:
            if noise.shape not in ((rows,), (rows, 1)):
                raise ValueError(
                    f"sigma must be one number, or one for each of the {rows} points, "
                    f"but its shape is {noise.shape}"
                )
            shared_index(self.index, sigma, "the data and sigma")
            noise = noise.ravel() if self.used is None else noise.ravel()[self.used]
        least, most = positive(noise, "sigma")
        if np.any(least / _VAST > self.scale):
            raise ValueError(f"sigma is {least:g}, over 1e100 times y; is it in the same unit?")
        if most / _UNEVEN > least:
            raise ValueError(
                f"sigma runs from {least:g} to {most:g}, but may vary by a factor of 1e10 at most, "
                "which is enough to pin the curve to a point; to ignore a point, make its y NaN"
            )
        if least == most:
            return replace(self, sigma=least, weights=None)
        return self._with_sigmas(noise)

    def _with_sigmas(self, noise: Floats) -> Sample:
        weights = weights_for(noise)
        return replace(self, sigma=float(noise[0] * weights[0]), weights=weights)


def weights_for(noise: Floats) -> Floats:
    """Weights in proportion to 1 / noise, with a mean square of 1."""
    weights = noise.min() / noise
    return weights / math.sqrt(np.mean(weights**2))


def positive(values: Floats, name: str) -> tuple[float, float]:
    """The least and the greatest of `values`, all of which must be positive and finite."""
    least, most = float(values.min()), float(values.max())
    if not 0 < least <= most < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {most if least > 0 else least}")
    return least, most


def read_sample(x: Any, y: Any, sigma: Any, *, draws: bool) -> Sample:
    """Check the data and drop the incomplete rows. With `draws`, y may have several columns."""
    source = column(x, "x")
    axis = axis_of(source)
    ys, y_axis = response(y)
    xs, ys = _shaped(axis.measure(source, "x"), ys, draws)
    labels, index = (name_of(x), name_of(y)), shared_index(index_of(x), y, "x and y")
    used = None
    if math.isnan(xs.min()) or math.isnan(ys.min()):
        used = _complete_rows(xs, ys)
        xs, ys = xs[used], ys[used]
    sample = Sample(axis, y_axis, used=used, labels=labels, index=index, **_scaled(xs, ys))
    return sample if sigma is None else sample.with_noise(sigma)


def _scaled(x: Floats, y: Floats) -> dict[str, Any]:
    """The fields of a `Sample` that map x to [−1, 1], and y, in place, to within ±2."""
    low, high, bottom, top = float(x.min()), float(x.max()), y.min(axis=0), y.max(axis=0)
    size = np.maximum(top, -bottom)
    if math.isinf(low) or math.isinf(high):
        raise ValueError("x holds an infinite value; use NaN to leave a point out")
    if math.isinf(size.max()):
        raise ValueError("y holds an infinite value; use NaN to leave a point out")
    centre, half = low / 2 + high / 2, high / 2 - low / 2
    if 0 < half < 1e-308:
        raise ValueError(f"x spans only {2 * half}, too little for a float; use a smaller unit")
    stretch, scale = 1 / half if half else 1.0, np.ldexp(0.5, np.frexp(size)[1])
    y /= scale
    t = x - centre
    t *= stretch
    return {
        "points": len(x),
        "x": x,
        "ends": (low, high),
        "centre": centre,
        "stretch": stretch,
        "t": t,
        "y": y,
        "scale": scale if y.ndim == 2 else float(scale),
        "spread": top / scale - bottom / scale,
    }


def _shaped(x: Floats, y: Floats, draws: bool) -> tuple[Floats, Floats]:
    """Copies of x as a vector, and of y as a vector or as (points, draws)."""
    if x.ndim != 1 and x.shape[1:] != (1,):
        raise ValueError(f"x must be one column of values, but its shape is {x.shape}")
    if y.ndim != 1 and not (y.ndim == 2 and (y.shape[1] > 0 if draws else y.shape[1] == 1)):
        wanted = "(points,) or (points, draws)" if draws else "one column (degree_path takes many)"
        raise ValueError(f"y must be {wanted}, but its shape is {y.shape}")
    if len(x) != len(y):
        raise ValueError(f"x and y must have the same length, but x has {len(x)} and y {len(y)}")
    if not len(x):
        raise ValueError("x and y hold no points")
    return x.flatten(), y.copy() if draws else y.flatten()


def _complete_rows(x: Floats, y: Floats) -> NDArray[np.bool_]:
    gaps = np.isnan(y).reshape(len(y), -1)
    used = ~np.isnan(x) & ~gaps.all(axis=1)
    if not used.any():
        raise ValueError("no point has both x and y: every row has a missing value")
    if gaps[used].any():
        raise ValueError("the draws in y have gaps in different rows; fit those separately")
    return used
