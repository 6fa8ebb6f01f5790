"""The "auto" rule in plain NumPy, for white noise of unknown size. The library must match it."""

import numpy as np
import pytest
from numpy.polynomial.legendre import legvander
from numpy.testing import assert_allclose

import fitlib
from fitlib.poly.arnoldi import arnoldi
from fitlib.poly.auto import _ABSENT, _FAINT, _HEADROOM, _NEGLIGIBLE, _RESOLVED, _UNSEEN, DEPTH
from fitlib.poly.prior import AMPLITUDES, prior


def expected_errors(x, y, top):
    """Each degree's expected mean squared error over [−1, 1], which x spans."""
    m, Q = len(x), arnoldi(x, top)
    coef = Q.T @ y
    rss = np.sum((y - Q @ coef) ** 2) + (8 * np.finfo(float).eps) ** 2 * (y @ y)  # and rounding
    # A curve is a vector of Legendre coefficients, and its `coef` would be `curve @ seen`.
    j = np.arange(top + 1 + _UNSEEN * (top == m - 1))
    seen = (legvander(x, j[-1]) * np.sqrt((2 * j + 1) / m)).T @ Q

    # 1. Weigh each hypothesis, an amplitude times a shape, by how well it explains `coef`.
    shapes, log_odds = prior(len(j), np.count_nonzero(seen.diagonal() > _RESOLVED))
    priors = (shapes[:, None] * AMPLITUDES[:, None]).reshape(-1, len(j))
    own, every = priors[:, : top + 1] * seen.diagonal() ** 2, priors @ seen**2
    variance = 1 + np.sqrt(own * every)[:, 1:]  # of each coefficient, over the noise's
    noise = (rss + (coef[1:] ** 2 / variance).sum(axis=1)) / (m - 1)
    evidence = log_odds.ravel() - (np.log(variance).sum(axis=1) + (m - 1) * np.log(noise)) / 2
    too_large = noise * priors[:, 1:].sum(axis=1) / m > _HEADROOM * (np.ptp(y) / 2) ** 2
    evidence[too_large] = -np.inf
    weights = np.exp(evidence - evidence.max()) * (evidence > evidence.max() - _NEGLIGIBLE)
    weights /= weights.sum()
    blended = np.exp(weights @ np.log(_FAINT + priors))

    # 2. Infer the curve under their blend, by ridge regression that leaves the constant free.
    kept = np.flatnonzero(blended >= _ABSENT).max(initial=0) + 1
    penalty = np.diag(blended[:kept] ** -0.5)[1:]
    inverse = np.linalg.pinv(np.vstack([seen[:kept].T, penalty]))
    curve = np.pad(inverse[:, : top + 1] @ coef, (0, len(j) - kept))
    doubt = weights @ noise * np.sum(inverse**2)

    # 3. Measure the distance of each least-squares fit from it.
    fits = [np.linalg.solve(seen[: d + 1, : d + 1].T, coef[: d + 1]) for d in range(top + 1)]
    misses = [np.pad(fit, (0, len(j) - len(fit))) - curve for fit in fits]
    return (np.sum(np.square(misses), axis=1) + doubt) / m


POINTS = {
    "even": np.linspace(-1, 1, 200),
    "random": np.r_[-1, np.random.default_rng(0).uniform(-1, 1, 148), 1],
    "few": np.linspace(-1, 1, 12),
}
CURVES = {"flat": np.zeros_like, "wave": lambda x: np.sin(5 * x), "kink": np.abs}


@pytest.mark.parametrize("sigma", [0.001, 0.3])
@pytest.mark.parametrize("curve", CURVES.values(), ids=CURVES)
@pytest.mark.parametrize("x", POINTS.values(), ids=POINTS)
def test_one_draw_and_many_agree_with_the_plain_rule(x, curve, sigma):
    y = curve(x)[:, None] + np.random.default_rng(1).normal(0, sigma, (len(x), 4))
    top = min(DEPTH, len(x) - 1)
    plain = np.transpose([expected_errors(x, draw, top) for draw in y.T])
    path = fitlib.degree_path(x, y, top)
    # Where the top degree interpolates, its RSS is all rounding, which the two do differently.
    rtol = 1e-3 if top == len(x) - 1 else 1e-6
    assert_allclose(path.score("auto"), plain, rtol=rtol)
    assert_allclose(fitlib.degree_path(x, y[:, 0], top).score("auto"), plain[:, 0], rtol=rtol)
    assert path.choose().tolist() == plain.argmin(axis=0).tolist()
