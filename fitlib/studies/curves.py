"""The curves and samples of the polynomial essays, and the error of every degree on them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from fitlib._checks import Floats
from fitlib.poly.path import DegreePath, degree_path

type Curve = Callable[[Floats], Floats]

RULES = ("gcv", "loo", "bic", "discrepancy")


def smooth(x: Floats) -> Floats:
    """The lead essay's curve, analytic on [−1, 1] with its one pole at −2.5."""
    return np.exp(x) * np.sin(4 * x) + 1 / (x + 2.5)


def noisy(truth: Floats, sigma: float, draws: int, rng: int) -> Floats:
    """Copies of `truth` with Gaussian noise, one to a column.

    A draw's noise does not depend on how many others are asked for.
    """
    noise = np.random.default_rng(rng).standard_normal((draws, len(truth)))
    return truth[:, None] + sigma * noise.T


def noise_stops(levels: Sequence[float]) -> list[float]:
    """The given noise levels, and those between them that are 1, 2 or 5 times a power of ten."""
    rounded = (float(f"{lead}e{power}") for power in range(-16, 16) for lead in (1, 2, 5))
    between = [s for s in rounded if min(levels) < s < max(levels)]
    return sorted({*levels, *(s for s in between if not np.isclose(s, levels, 0.05, 0).any())})


def errors_at_points(path: DegreePath, x: Floats, truth: Floats) -> Floats:
    """The RMS distance from `truth` at the points, shaped (degrees, draws)."""
    clean = degree_path(x, truth, len(path.rss) - 1)
    noise_kept = np.cumsum((path.coef - clean.coef[:, None]) ** 2, axis=0)
    return np.sqrt((clean.rss[:, None] + noise_kept) / len(x))


def monomial_fits(x: Floats, y: Floats, degree: int) -> dict[str, Floats]:
    """Fitted values from the columns 1, x, x², ..., by the two textbook methods."""
    powers = np.vander(x, degree + 1, increasing=True)
    q, r = np.linalg.qr(powers)
    return {
        "normal equations": powers @ np.linalg.solve(powers.T @ powers, powers.T @ y),
        "Householder QR": powers @ solve_triangular(r, q.T @ y),
    }


def monomial_errors(x: Floats, y: Floats, truth: Floats, degrees: NDArray[np.intp]) -> Floats:
    """Each draw's RMS error when its chosen degree is refitted in monomials, by Householder QR."""
    errors = np.empty(len(degrees))
    for degree in np.unique(degrees):
        draws = degrees == degree
        fitted = monomial_fits(x, y[:, draws], degree)["Householder QR"]
        errors[draws] = rms(fitted - truth[:, None])
    return errors


def rms(values: Floats) -> Floats:
    """The root mean square of each column."""
    return np.sqrt(np.mean(values**2, axis=0))
