"""The default fit on skewed, doubling and stray x."""

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from numpy.polynomial.legendre import legvander
from numpy.testing import assert_allclose

import fitlib


def stray(at):
    x = np.r_[np.linspace(0, 10, 200), at]
    return x, fitlib.polyfit(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.05, 201))


@pytest.mark.parametrize("seed", range(5))
def test_lognormal_x_is_followed_and_its_tail_is_tame(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=1000)
    fit = fitlib.polyfit(x, x / (1 + x) + rng.normal(0, 0.01, 1000))
    grid = np.linspace(x.min(), x.max(), 500)
    assert_allclose(fit.sigma, 0.01, rtol=0.1)
    assert np.abs(fit(grid) - grid / (1 + grid)).max() < 0.2


@pytest.mark.parametrize("curve", [np.log, lambda x: 5 * x / (x + 10)])
def test_doubling_x_is_followed(curve):
    x, grid = 2.0 ** np.arange(11), np.linspace(1, 1024, 500)
    fit = fitlib.polyfit(x, curve(x) + np.random.default_rng(0).normal(0, 0.05, 11))
    assert np.abs(fit(x) - curve(x)).max() < 0.15
    assert np.abs(fit(grid) - curve(grid)).max() < 0.5


def test_a_stray_x_leaves_a_wide_band_in_the_gap():
    x, fit = stray(15)
    assert "damped" in repr(fit)
    assert np.abs(fit(x) - np.sin(x)).max() < 0.1
    assert np.ptp(fit.band(13)) > 10 * np.ptp(fit.band(5))


def test_an_x_that_no_polynomial_can_reach_is_set_aside():
    x, fit = stray(9999)
    assert fit.outliers.tolist() == [200]
    assert np.abs(fit(x[:-1]) - np.sin(x[:-1])).max() < 0.1


def test_a_remote_x_on_the_line_is_kept():
    x = np.r_[np.linspace(0, 10, 200), 9999]
    assert fitlib.polyfit(x, x + np.random.default_rng(0).normal(0, 0.05, 201)).points == 201


def test_every_view_of_a_damped_fit_is_the_same_curve():
    _, fit = stray(15)
    grid = np.linspace(0, 15, 50)
    assert fit.damped
    assert_allclose(Polynomial(fit.powers().coef)(grid), fit(grid), atol=1e-6)
    assert_allclose(fit.to_numpy()(grid), fit(grid), atol=1e-10)
    assert_allclose(fit.to_numpy().deriv()(grid), fit.deriv()(grid), atol=1e-9)
    assert_allclose(np.mean(fit.band(grid), axis=0), fit(grid), atol=1e-10)
    assert 0.5 < 2 * 1.96 * fit.powers().stderr[0] / np.ptp(fit.band(0)) < 1


@pytest.mark.parametrize("max_degree", [3, 12, 50])
def test_a_damped_fit_keeps_to_max_degree(max_degree):
    x = 2.0 ** np.arange(11)
    y = np.log(x) + np.random.default_rng(0).normal(0, 0.05, 11)
    assert fitlib.polyfit(x, y, max_degree=max_degree).degree <= max_degree


@pytest.mark.parametrize("points", [30, 400, 5000])
def test_six_decades_ask_for_a_change_of_variable(points):
    x = np.geomspace(1, 1e6, points)
    y = np.log(x) + np.random.default_rng(0).normal(0, 0.05, points)
    assert "change of variable" in fitlib.polyfit(x, y).note
    assert fitlib.polyfit(np.log(x), y).note == ""


def test_even_points_are_not_damped():
    x, noise = np.linspace(-1, 1, 100), np.random.default_rng(0).normal(0, 0.1, (20, 100))
    for y in np.sin(5 * x) + noise:
        fit = fitlib.polyfit(x, y, noise="white")
        assert_allclose(fit(x), fit.path.fitted(fit.path.choose()))


def test_the_posterior_is_ridge_regression_in_legendre_polynomials():
    x, fit = stray(15)
    sample, belief = fit._fits.sample, fit._fits.belief
    mean, root, _ = belief.curve
    terms = np.arange(len(mean))
    design = legvander(sample.t, terms[-1]) * np.sqrt((2 * terms + 1) / len(x))
    covariance = np.linalg.inv(design.T @ design + np.diag((terms > 0) / belief.variances[terms]))
    assert_allclose(mean, covariance @ design.T @ sample.y, atol=1e-7)
    assert_allclose(root @ root.T, covariance, atol=1e-6)


def test_a_band_keeps_its_digits_at_the_points_however_vast_it_is_between_them():
    x = np.geomspace(1, 1e4, 60)
    fit = fitlib.polyfit(x, np.log(x), 20, sigma=1)
    assert_allclose(fit.band(x)[1] - fit(x), 1.959964 * np.sqrt(fit.path.leverage(20)), rtol=1e-6)
