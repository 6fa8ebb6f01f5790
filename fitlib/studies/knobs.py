"""Three knobs other than the degree: Tikhonov's parameter, steps of CG, and poles of AAA.

Every knob's settings run from the stiffest fit to the most flexible.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigvals, svd

from fitlib._checks import Floats
from fitlib.poly.rules import discrepancy
from fitlib.studies.curves import Curve, rms
from fitlib.studies.valley import Valley


def _errors(fits: Floats, truth: Floats) -> Floats:
    return rms((fits - truth[:, None]).swapaxes(0, 1))


def _dots(a: Floats, b: Floats) -> Floats:
    """Column by column; never zero, so that a solver which has converged stands still."""
    return (a * b).sum(axis=0) + np.finfo(float).tiny


def judge(errors: Floats, residuals: Floats, leverages: Floats, sigma: float) -> Valley:
    """Apply the four rules to fits whose number of parameters is the sum of their leverages.

    `residuals` is (settings, points, draws), and `leverages` broadcasts to that.
    """
    m = residuals.shape[1]
    rss, p = (residuals**2).sum(axis=1), leverages.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = {
            "gcv": rss / (m - p) ** 2,
            "loo": ((residuals / (1 - leverages)) ** 2).sum(axis=1),
            "bic": m * np.log(rss) + p * np.log(m),
        }
    choices = {rule: np.nanargmin(score, axis=0) for rule, score in scores.items()}
    choices["discrepancy"] = discrepancy(rss, np.array(sigma**2 * m))
    return Valley(errors, choices, scores | {"rss": rss})


@dataclass(frozen=True)
class Blur:
    """A signal, and a Gaussian blur with its singular value decomposition."""

    t: Floats
    signal: Floats
    matrix: Floats
    u: Floats
    s: Floats
    vt: Floats

    @classmethod
    def of(cls, signal: Curve, points: int, width: float) -> Blur:
        """`signal` at evenly spaced points of [0, 1], blurred with this standard deviation."""
        t = (np.arange(points) + 0.5) / points
        kernel = np.exp(-0.5 * ((t[:, None] - t) / width) ** 2)
        matrix = kernel / (points * width * np.sqrt(2 * np.pi))
        return cls(t, signal(t), matrix, *svd(matrix))

    @property
    def blurred(self) -> Floats:
        return self.matrix @ self.signal

    def tikhonov(self, data: Floats, lambdas: Floats) -> Floats:
        """The minimisers of |Ax − b|² + λ²|x|², shaped (lambdas, points, draws)."""
        gain = self.s / (self.s**2 + lambdas[:, None] ** 2)
        return self.vt.T @ (gain[:, :, None] * (self.u.T @ data))

    def conjugate_gradients(self, data: Floats, steps: int) -> Floats:
        """CG's iterates on the normal equations from zero, shaped (steps, points, draws)."""
        normal, downhill = self.matrix.T @ self.matrix, self.matrix.T @ data
        z, direction, slope = np.zeros_like(data), downhill, _dots(downhill, downhill)
        iterates = []
        for _ in range(steps):
            image = normal @ direction
            length = slope / _dots(direction, image)
            z, downhill = z + length * direction, downhill - length * image
            before, slope = slope, _dots(downhill, downhill)
            direction = downhill + slope / before * direction
            iterates.append(z)
        return np.array(iterates)

    def exact_gradients(self, data: Floats, steps: int) -> Floats:
        """The iterates that CG would give without rounding, for up to one step to a point.

        Each is the best fit among the directions so far. Here those are all kept, with orthonormal
        images, so that none is lost and found again.
        """
        s, seen = self.s, (self.u.T @ data).T
        images, fresh = np.zeros((len(seen), steps, len(s))), s**2 * seen
        for k in range(steps):
            for _ in range(2):
                fresh = fresh - (images[:, :k] @ fresh[:, :, None] * images[:, :k]).sum(axis=1)
            images[:, k] = fresh / np.linalg.norm(fresh, axis=1, keepdims=True)
            fresh = s**2 * images[:, k]
        fitted = np.cumsum(images @ seen[:, :, None] * images, axis=1)
        return self.vt.T @ (fitted / s).transpose(1, 2, 0)

    def filters(self, data: Floats, solutions: Floats) -> Floats:
        """The share of each singular component of the data that each solution reproduces.

        CG can overshoot a component, or take it with the wrong sign; those count as 1 and 0.
        """
        return np.clip(self.s[:, None] * (self.vt @ solutions) / (self.u.T @ data), 0, 1)

    def valleys(self, data: Floats, solutions: Floats, sigma: float) -> tuple[Valley, Valley]:
        """The same choices judged twice: by error in the signal, and in its blurred image."""
        fitted = self.matrix @ solutions
        leverages = self.u**2 @ self.filters(data, solutions)
        sharp = judge(_errors(solutions, self.signal), data - fitted, leverages, sigma)
        return sharp, Valley(_errors(fitted, self.blurred), sharp.choices)


@dataclass(frozen=True)
class Rational:
    """The ratio of Σ w y / (x − node) to Σ w / (x − node), which passes through each (node, y)."""

    nodes: Floats
    values: Floats
    weights: Floats

    def __call__(self, x: Floats) -> Floats:
        return self._shares(x) @ (self.weights * self.values)

    def _shares(self, x: Floats) -> Floats:
        """Each 1 / (x − node) over the denominator."""
        gaps = x[:, None] - self.nodes
        cauchy = 1 / np.where(gaps == 0, 1e-100, gaps)  # at a node, its own part swamps the rest
        return cauchy / (cauchy @ self.weights)[:, None]

    def real_poles(self) -> Floats:
        """The poles that lie on [−1, 1], where the fit is infinite."""
        arrow, ones = np.diag(np.r_[0, self.nodes]), np.diag(np.r_[0, np.ones(len(self.nodes))])
        arrow[0, 1:], arrow[1:, 0] = self.weights, 1
        poles = eigvals(arrow, ones, check_finite=False)
        return poles.real[(poles.imag == 0) & (abs(poles.real) <= 1)]

    def leverages(self, x: Floats) -> Floats:
        """Those of least squares over rational functions, linearised about this one."""
        shares = self._shares(x)
        tangent = np.hstack([shares, shares[:, 1:] * self(x)[:, None]])
        return (np.linalg.qr(tangent).Q ** 2).sum(axis=1)


def aaa(x: Floats, y: Floats, most: int) -> Iterator[Rational]:
    """The AAA fits with 0 to `most` poles. SciPy's takes these steps, but keeps only the last."""
    taken, fitted = [], np.full(len(x), y.mean())
    free = np.ones(len(x), dtype=bool)
    for _ in range(most + 1):
        taken.append(np.argmax(abs(y - fitted)))
        free[taken] = False
        loewner = (y[free, None] - y[taken]) / (x[free, None] - x[taken])
        fit = Rational(x[taken], y[taken], np.linalg.svd(loewner, full_matrices=False).Vh[-1])
        fitted = fit(x)
        yield fit


def rational_valley(
    x: Floats, data: Floats, truth: Floats, most: int, sigma: float
) -> tuple[Valley, NDArray[np.bool_]]:
    """AAA fits of 0 to `most` poles, judged at the points; and which have a real pole."""
    fits = list(zip(*(aaa(x, y, most) for y in data.T), strict=True))
    values = np.array([[fit(x) for fit in row] for row in fits]).swapaxes(1, 2)
    leverages = np.array([[fit.leverages(x) for fit in row] for row in fits]).swapaxes(1, 2)
    spiked = np.array([[len(fit.real_poles()) > 0 for fit in row] for row in fits])
    return judge(_errors(values, truth), data - values, leverages, sigma), spiked
