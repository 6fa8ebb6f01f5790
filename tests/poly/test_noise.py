"""The default fit on wild points, and on correlated, skewed or uneven noise."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import fitlib

U = np.linspace(-1, 1, 400)
LINE = 1 + 2 * U
SEEDS = range(20)


def white(seed, points=400):
    return np.random.default_rng(seed).normal(0, 0.1, points)


def drift(seed, points=400, kept=0.9):
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], white(seed, points + 100))[100:]


def rms(values):
    return np.sqrt(np.mean(values**2))


def dataset(name):
    return getattr(sm.datasets, name).load_pandas().data


@pytest.mark.parametrize("noise", [white, drift])
@pytest.mark.parametrize("rows", [[0], [399], [0, 1, 2], [200, 201, 202, 203], range(5, 400, 20)])
def test_wild_points_are_listed_and_the_fit_is_that_of_the_rest(rows, noise):
    y, rows = LINE + noise(0), list(rows)
    y[rows] += 3
    fit, rest = fitlib.polyfit(U, y), fitlib.polyfit(np.delete(U, rows), np.delete(y, rows))
    assert (fit.degree, fit.outliers.tolist(), fit.points) == (1, rows, 400 - len(rows))
    assert_allclose(fit.band(U), rest.band(U))
    assert f"wild    {len(rows)} point" in repr(fit)


def test_a_wild_point_among_few():
    x = np.arange(4, 15)
    fit = fitlib.polyfit(x, (4 + 0.346 * x).round(2) + 4.25 * (x == 13))
    assert fit.outliers.tolist() == [9]
    assert_allclose(fit.powers().coef, [4, 0.346], atol=0.01)


@pytest.mark.parametrize("code", [-999, 1e300])
@pytest.mark.parametrize("sigma", [None, 0.1, np.linspace(0.1, 0.2, 20)])
def test_a_code_for_missing_is_listed_by_the_callers_row(code, sigma):
    x = np.arange(20.0)
    y = 2 * x + white(0, 20)
    y[[2, 7]] = np.nan, code
    fit = fitlib.polyfit(x, y, sigma=sigma)
    assert fit.outliers.tolist() == [7]
    assert_allclose(fit(x), 2 * x, atol=0.15)
    assert np.flatnonzero(np.isnan(fit.path.fitted(1))).tolist() == [2, 7]


def test_a_long_run_of_codes_is_set_aside():
    y = LINE + white(0)
    y[100:200] = -999
    assert_array_equal(fitlib.polyfit(U, y).outliers, range(100, 200))


def test_a_wild_point_inside_a_seasons_swing_is_found():
    y = LINE + np.sin(60 * U) + white(0)
    y[100] += 1.5
    assert fitlib.polyfit(U, y).outliers.tolist() == [100]


@pytest.mark.parametrize(
    "y",
    [
        np.round(3 * U),
        np.sign(U) + white(0) / 10,
        np.abs(U),
        np.exp(-((U / 0.04) ** 2)) + white(0) / 10,
        np.exp(-150 * (U + 1)) + white(0) / 100,
        1.0 * (np.random.default_rng(0).random(400) < 0.03),
    ],
    ids=["stairs", "step", "kink", "peak", "fast decay", "rare events"],
)
def test_a_sharp_feature_is_not_wild(y):
    assert fitlib.polyfit(U, y).outliers.size == 0


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(
    ("start", "sigma"),
    [(lambda i: np.exp(-i), 0.07), (lambda i: np.exp(-i / 1.5), 0.02), (np.cbrt, 0.02)],
    ids=["one spacing", "a little longer", "a root"],
)
def test_a_sharp_start_is_kept_at_either_end(start, sigma, way):
    i = np.arange(60)
    ys = (start(i) + 10 * sigma * white(seed, 60) for seed in range(10))
    assert sum(fitlib.polyfit(way * i, y).outliers.size > 0 for y in ys) <= 1


@pytest.mark.parametrize("end", [0, 59])
def test_a_wild_end_of_a_wiggly_curve_is_mostly_found(end):
    x = np.linspace(-1, 1, 60)
    ys = (1 / (1 + 16 * x**2) + white(seed, 60) / 2 + (x == x[end]) for seed in range(10))
    assert sum(fitlib.polyfit(x, y).outliers.tolist() == [end] for y in ys) >= 7


@pytest.mark.parametrize(
    ("x", "curve"),
    [(np.linspace(-1, 1, 3000), lambda x: 1 / (1 + 25 * x**2)), (U[::4], lambda x: x**80)],
)
def test_a_curve_with_no_noise_keeps_its_ends(x, curve):
    assert fitlib.polyfit(x, curve(x)).outliers.size == 0


def test_under_drift_the_line_is_found_and_its_errors_cover():
    fits = [fitlib.polyfit(U, LINE + drift(seed)) for seed in range(60)]
    assert np.mean([fit.degree == 1 for fit in fits]) > 0.8
    assert_allclose(np.median([fit.correlation for fit in fits]), 0.9, atol=0.04)
    assert np.mean([np.abs(fit(U) - LINE) <= fit.band(U)[1] - fit(U) for fit in fits]) >= 0.9
    assert "drift; correlation 0." in repr(fits[0])


def test_a_drift_that_few_points_cannot_prove_widens_the_errors_and_is_named():
    x = np.linspace(-1, 1, 40)
    ys = [np.sin(3 * x) + drift(seed, 40, 0.5) for seed in SEEDS]
    y = next(y for y in ys if "may drift" in repr(fitlib.polyfit(x, y)))
    fit, plain = fitlib.polyfit(x, y), fitlib.polyfit(x, y, noise="white")
    assert fit.correlation == 0
    assert_allclose(fit(x), plain(x))
    assert (fit.powers().stderr > 1.1 * plain.powers().stderr).all()


@pytest.mark.parametrize("series", ["realgdp", "cpi", "unemp", "tbilrate", "infl", "m1"])
def test_a_quarterly_economic_series_is_a_trend_and_a_drift(series):
    y = dataset("macrodata")[series]
    fit = fitlib.polyfit(np.arange(len(y)), y)
    assert fit.degree < 10
    assert fit.correlation > 0.5


def test_a_price_whose_steps_grow_with_it_is_a_drift():
    x = np.linspace(0, 1, 1500)
    fits = [fitlib.polyfit(x, np.exp(5 * x + white(seed, 1500).cumsum() / 8)) for seed in range(5)]
    assert all(fit.correlation > 0.9 for fit in fits)


def test_what_tied_points_share_is_noise():
    x = np.repeat(np.linspace(0, 1, 30) ** 2, 8)
    ys = (x + np.repeat(white(seed, 30), 8) + white(seed + 50, 240) for seed in range(10))
    assert np.median([fitlib.polyfit(x, y).degree for y in ys]) <= 2


def test_a_given_degree_gets_honest_errors_on_request():
    ys = [LINE + drift(seed) for seed in range(60)]
    slopes = [fitlib.polyfit(U, y, 1, noise="auto").powers() for y in ys]
    covariance = 0.01 * 0.9 ** np.abs(np.subtract.outer(np.arange(400), np.arange(400)))
    exact = np.sqrt(U @ covariance @ U) / (U @ U)
    assert 1 <= np.median([slope.stderr[1] for slope in slopes]) / exact <= 1.5
    assert_allclose(slopes[0].coef, fitlib.polyfit(U, ys[0], 1).powers().coef)


def test_the_co2_record_gives_its_trend():
    co2 = dataset("co2")["co2"]
    fit = fitlib.polyfit(co2.index, co2)
    assert fit.degree < 10
    assert_allclose(365.25 * fit.deriv()(["1965-07-01", "1995-07-01"]), [0.8, 1.6], atol=0.15)
    assert "a cycle of period 365" in repr(fit)
    low, high = fit.band(co2.index, observation=True)
    assert ((low < co2) & (co2 < high))[co2.notna()].mean() > 0.93


def test_monthly_temperatures_get_a_narrow_band():
    degrees = dataset("elnino").iloc[:20, 1:].to_numpy().ravel()
    assert np.ptp(fitlib.polyfit(np.arange(240), degrees).band(np.linspace(0, 239, 2000))) < 4


def test_a_rounded_line_is_a_line():
    assert fitlib.polyfit(U, 0.2 * np.round(LINE / 0.2)).degree == 1


@pytest.mark.parametrize("noise", [white, lambda seed, n: drift(seed, n, 0.3)])
def test_a_real_bump_is_not_noise(noise):
    x = np.linspace(-1, 1, 50)
    bump = 1 / (1 + 9 * x**2)
    assert max(rms(fitlib.polyfit(x, bump + noise(seed, 50))(x) - bump) for seed in SEEDS) < 0.15


@pytest.mark.parametrize(
    "curve",
    [
        np.sin(30 * U),
        LINE + 0.3 * np.sin(15 * U),
        1.0 * (U > 0.1),
        sum(np.exp(-(((U - centre) / 0.06) ** 2)) for centre in (-0.6, -0.1, 0.3, 0.75)),
    ],
    ids=["a wave alone", "a few waves on a trend", "a step", "a spectrum"],
)
def test_other_curves_that_look_like_noise_are_followed(curve):
    fit = fitlib.polyfit(U, curve + white(1))
    assert fit.correlation == 0
    assert rms(fit(U) - curve) < 0.1


def test_a_zigzag_with_little_noise_is_followed():
    zigzag = np.arcsin(np.sin(6 * U))
    assert rms(fitlib.polyfit(U, zigzag + white(1) / 100)(U) - zigzag) < 0.02


def test_skewed_noise_is_kept_and_its_mean_followed():
    curve, rng = 2 + np.sin(2 * U), np.random.default_rng(0)
    fits = [fitlib.polyfit(U, curve * rng.lognormal(-0.125, 0.5, 400)) for _ in SEEDS]
    assert sum(fit.outliers.size for fit in fits) <= 2
    assert_allclose(np.mean([fit(U) / curve for fit in fits]), 1, atol=0.02)


def test_noise_that_grows_along_a_skewed_x_is_not_detail():
    engel = dataset("engel")
    fit = fitlib.polyfit(engel["income"], engel["foodexp"])
    assert fit.degree <= 3
    assert "weighted" in repr(fit)
    low, high = fit.band(engel["income"], observation=True)
    covered = ((low < engel["foodexp"]) & (engel["foodexp"] < high))[engel["income"].argsort()]
    assert min(covered.iloc[:78].mean(), covered.iloc[-78:].mean()) > 0.88


@pytest.mark.parametrize("choice", [{"degree": 1}, {"rule": "bic"}, {"noise": "white"}])
def test_plain_least_squares_says_what_speaks_against_it(choice):
    y = LINE + drift(0)
    y[123] += 3
    fit = fitlib.polyfit(U, y, **choice)
    assert_allclose(fit(U), np.polynomial.Chebyshev.fit(U, y, fit.degree)(U), atol=1e-9)
    assert (fit.outliers.size, fit.correlation) == (0, 0)
    assert "(row 123) may be wild" in fit.note
    assert "not independent" in fit.note
    assert fitlib.polyfit(U, LINE + white(0), **choice).note == ""


@pytest.mark.parametrize(("sigma", "note"), [(0.01, "are 9.9"), (1, "are 0.099"), (0.11, None)])
def test_a_sigma_that_the_residuals_contradict_is_reported(sigma, note):
    said = fitlib.polyfit(U, LINE + white(0), sigma=sigma).note
    assert note in said if note else said == ""


@pytest.mark.parametrize("noise", ["red", 0.1, np.ones(400)])
def test_an_unknown_noise_is_refused(noise):
    with pytest.raises(ValueError, match='noise must be "auto" or "white"'):
        fitlib.polyfit(U, LINE, noise=noise)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.integers(0, 10**6), st.sampled_from([1, 5]), st.sampled_from([white, drift]))
def test_the_order_of_the_rows_changes_nothing(seed, ties, noise):
    x, order = np.arange(400) // ties, np.random.default_rng(seed).permutation(400)
    y = np.sin(x * ties / 100) + noise(seed)
    y[order[:4]] += 2
    fit, shuffled = fitlib.polyfit(x, y), fitlib.polyfit(x[order], y[order])
    assert_array_equal(np.sort(order[shuffled.outliers]), fit.outliers)
    assert_allclose(shuffled.band(x), fit.band(x), atol=1e-9)
    assert_allclose(shuffled.correlation, fit.correlation)
