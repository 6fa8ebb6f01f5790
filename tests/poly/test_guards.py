"""Each guard of the default fit, on data where the fit goes wrong without it.

The cases, seeds included, were found by removing one guard at a time. They show that it acts, and
say nothing of how often: benchmarks/noise_quality.py does that.
"""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import fitlib
from fitlib.poly import bands
from fitlib.poly.noise import limits

POINTS = {
    "even": lambda rng, n: np.linspace(0, 1, n),
    "random": lambda rng, n: rng.random(n),
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "stray": lambda rng, n: np.r_[rng.random(n - 1), 2.5],
}
CURVES = {
    "wave": lambda x: np.sin(7 * x),
    "ripple": lambda x: 2 * x + 0.3 * np.sin(15 * x),
    "kink": lambda x: np.abs(x - 0.1),
    "step": lambda x: 1.0 * (x > 0.1),
    "peak": lambda x: np.exp(-((x / 0.08) ** 2)),
    "bump": lambda x: 1 / (1 + 9 * x**2),
    "log": lambda x: np.log(x + 1.02) / 3,
    "shelf": lambda x: 1.0 * (np.abs(x) < 0.04),
}
NOISES = {
    "white": lambda rng, x: rng.normal(size=len(x)),
    "drift": lambda rng, x: lfilter([0.6], [1, -0.8], rng.normal(size=len(x))),
    "growing": lambda rng, x: rng.normal(size=len(x)) * (x + 1.1),
}
# Points, how many, curve, noise, sigma, wild points, seed, and the greatest error over sigma.
CASES = {
    "the lesser of two drifts": ("random", 400, "ripple", "drift", 0.1, [], 6, 1),
    "a local feature is no drift": ("even", 400, "shelf", "drift", 0.1, [], 5, 1.5),
    "a few waves are no drift": ("even", 50, "ripple", "growing", 0.1, [], 0, 1.5),
    "the curve's doubt": ("skewed", 50, "ripple", "white", 0.02, [], 2, 1),
    "a sharp bend": ("even", 150, "kink", "white", 0.002, [], 4, 1.5),
    "alone beyond a gap": ("stray", 50, "kink", "white", 0.002, [], 7, 1),
    "an end far from its neighbours": ("stray", 50, "bump", "growing", 0.002, [], 2, 1),
    "a bend that needs more terms": ("random", 50, "log", "white", 0.002, [], 2, 1),
    "the flank of a peak": ("even", 50, "peak", "white", 0.02, [], 0, 1.5),
    "the edge of a step": ("random", 400, "step", "growing", 0.02, [], 0, 2),
    "good points return first": ("even", 400, "wave", "white", 0.002, [0, 1, 2], 5, 1),
}
U = np.linspace(-1, 1, 400)


def white(points, seed=0):
    return np.random.default_rng(seed).normal(size=points)


@pytest.mark.parametrize("guard", CASES)
def test_the_fit_follows_the_curve_and_loses_only_wild_points(guard):
    points, n, curve, noise, sigma, wild, seed, most = CASES[guard]
    rng = np.random.default_rng(seed)
    x = np.sort(POINTS[points](rng, n))
    x = 2 * (x - x[0]) / np.ptp(x) - 1
    truth = CURVES[curve](x)
    y = truth + sigma * NOISES[noise](rng, x)
    y[wild] += 25 * sigma
    fit = fitlib.polyfit(x, y)
    assert fit.outliers.tolist() == wild
    assert np.sqrt(np.mean((fit(x) - truth) ** 2)) < most * sigma


def test_a_long_run_is_part_of_the_curve():
    assert fitlib.polyfit(U, U + white(400) / 10 + 3 * (np.arange(400) < 11)).outliers.size == 0


def test_the_end_of_a_long_tail_is_no_stray():
    x = np.random.default_rng(1).pareto(0.7, 200)
    assert fitlib.polyfit(x, np.log1p(x) + white(200, 1) / 20).outliers.size == 0


def test_detail_among_crowded_points_is_no_drift():
    x = np.random.default_rng(3).lognormal(0, 1.5, 300)
    assert fitlib.polyfit(x, np.log(x) + white(300, 3) / 50).correlation == 0


def test_mildly_uneven_noise_is_not_weighted():
    assert "weighted" not in repr(fitlib.polyfit(U, U + (2 + 0.6 * U) * white(400, 1)))


def test_a_drift_too_faint_for_neighbours_to_show_is_found():
    x, slow = np.arange(5000), lfilter([0.02], [1, -0.99], white(5000, 1))
    hidden = np.convolve(white(5001), [1, -0.04], "valid")  # which offsets their correlation
    assert "drift" in repr(fitlib.polyfit(x, hidden + slow))


def test_what_tied_rows_faintly_share_is_noise_even_if_it_shows_in_few_places():
    data = sm.datasets.randhie.load_pandas().data
    assert fitlib.polyfit(data["disea"], data["mdvis"]).degree <= 3


def test_clusters_are_followed_though_a_thin_tail_holds_least_squares_to_a_cubic():
    data = sm.datasets.modechoice.load_pandas().data
    x, y = data["invt"], data["invc"]
    fit, cubic = fitlib.polyfit(x, y), fitlib.polyfit(x, y, 3)
    assert np.std(y - fit(x)) < 0.95 * np.std(y - cubic(x))
    assert np.ptp(fit.band(x.quantile(0.2))) < 2 * y.std()


def test_a_sharp_curve_on_few_points_is_seldom_a_drift():
    x = np.linspace(-1, 1, 50)
    fits = [fitlib.polyfit(x, np.sin(4 * (x + 1) ** 2) + 0.15 * white(50, s)) for s in range(20)]
    assert sum(fit.correlation != 0 for fit in fits) <= 2


def test_rounding_is_no_drift():
    x = np.linspace(-1, 1, 120)
    assert fitlib.polyfit(x, 1 / (1 + 9 * x**2)).correlation == 0


def test_an_exact_polynomial_keeps_ends_that_look_like_a_code():
    x = np.arange(-12.0, 13)
    assert fitlib.polyfit(x, x**18).points == 25


def test_rounding_is_not_examined_once_a_wild_point_is_gone():
    fit = fitlib.polyfit(U, np.cos(12 * np.arccos(U)) + 9 * (U[133] == U))
    assert (fit.degree, fit.outliers.tolist()) == (12, [133])
    assert "estimated from the residuals" in repr(fit)


def test_rounding_x_to_a_grid_makes_no_cycle():
    x = np.linspace(-1, 1, 1000)
    assert "cycle" not in repr(fitlib.polyfit(x, CURVES["ripple"](x) + white(1000) / 1000))


def test_the_margins_for_a_drift_do_not_pile_up():
    y = sm.datasets.interest_inflation.load_pandas().data["R"]
    low, high = fitlib.polyfit(y.index, y).band(y.index)
    assert np.mean(high - low) < np.ptp(y)


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_bump_that_one_remote_x_shows_is_kept(repeats):
    x = np.repeat(2.0 ** np.arange(11), repeats)
    y = np.exp(-(((x - 550) / 150) ** 2)) + white(len(x)) / 100
    assert fitlib.polyfit(x, y).outliers.size == 0
    y[-1 - repeats] = -999
    assert fitlib.polyfit(x, y).outliers.tolist() == [len(x) - 1 - repeats]


def test_a_misfit_with_no_noise_is_no_drift():
    assert fitlib.polyfit(U, U**2, 1, noise="auto").correlation == 0


def test_perfectly_smooth_noise_keeps_its_ends():
    x = np.linspace(-1, 1, 150)
    ys = (x + gaussian_filter1d(white(450, seed), 2.5)[150:300] / 8 for seed in range(30))
    assert sum(fitlib.polyfit(x, y).outliers.size > 0 for y in ys) <= 1


def test_peaks_far_above_white_noise_are_seldom_a_drift():
    x = np.linspace(-1, 1, 150)
    peaks = sum(np.exp(-(((x - centre) / 0.07) ** 2)) for centre in (-0.6, -0.1, 0.3, 0.75))
    fits = [fitlib.polyfit(x, peaks + 0.15 * white(150, seed)) for seed in range(10)]
    assert sum(fit.correlation != 0 for fit in fits) <= 1


@pytest.mark.parametrize("points", [9, 12, 15])
def test_a_gross_point_among_few_is_not_interpolated(points):
    x, found = np.arange(points, dtype=float), 0
    for rng in map(np.random.default_rng, range(20)):
        y = np.r_[x[:-1] + rng.normal(0, 0.1, points - 1), -999]
        found += list(fitlib.polyfit(x, y).outliers) == [points - 1]
    assert found >= 18


def test_noise_on_skewed_x_is_seldom_taken_for_a_rough_curve():
    draws = map(np.random.default_rng, range(200))
    fits = [fitlib.polyfit(rng.lognormal(0, 2, 20), rng.normal(size=20)) for rng in draws]
    assert np.mean([fit.degree > 5 for fit in fits]) < 0.05


def test_replicates_that_scatter_widely_excuse_a_point(monkeypatch):
    x = np.repeat(2.0 ** np.arange(7), 3)
    ys = [(1 + 10 * x / (32 + x)) * (1 + white(21, seed) / 20) for seed in range(100)]
    trimmed = sum(fitlib.polyfit(x, y).outliers.size > 0 for y in ys)
    monkeypatch.setattr(limits, "_SPREADS", 0)
    assert trimmed < sum(fitlib.polyfit(x, y).outliers.size > 0 for y in ys)


def test_the_order_of_rows_that_tie_in_x_and_in_y_has_no_say():
    x = np.repeat(np.linspace(0, 1, 8), 4)
    for rng in map(np.random.default_rng, range(40)):
        y = np.round(2 * np.sin(3 * x) + rng.normal(0, 0.5, 32) + 5 * (np.arange(32) == 16))
        rows = rng.permutation(32)
        shuffled = fitlib.polyfit(x[rows], y[rows])
        np.testing.assert_allclose(shuffled.band(x), fitlib.polyfit(x, y).band(x), atol=1e-6)


def test_replicates_at_an_end_judge_each_other():
    x = np.repeat(np.arange(20.0), 5)
    for rng in map(np.random.default_rng, range(10)):
        y = (x > 9.5) + rng.normal(0, 0.01, len(x))
        y[-1] = 20
        assert list(fitlib.polyfit(x, y).outliers) == [99]


@pytest.mark.parametrize(
    ("x", "curve"),
    [
        (np.arange(200) % 20.0, lambda x: 1.0 * (x > 9.5)),
        (np.geomspace(1e-6, 1, 50), lambda x: np.exp(-30 * x)),
        (np.geomspace(1e-3, 1, 20), np.sqrt),
    ],
)
def test_a_damped_fit_to_exact_data_has_a_band_on_their_scale(x, curve):
    low, high = fitlib.polyfit(x, curve(x)).band(x.mean())
    assert 0 <= high - low < 10


def test_a_band_outside_the_points_is_not_interpolated(monkeypatch):
    x = np.r_[np.linspace(0, 1, 19), 50]
    fit = fitlib.polyfit(x, np.sin(6 * x / 50))
    quick = fit.band([-10, 100])
    monkeypatch.setattr(bands, "_SOUND", np.inf)
    np.testing.assert_allclose(quick, fit.band([-10, 100]), rtol=1e-6)


@pytest.mark.parametrize("sigma", [1e90, 4e99])
@pytest.mark.parametrize("y", [1.0 * (U == 1), 0 * U, abs(U)], ids=["one point", "zero", "kink"])
def test_a_sigma_that_dwarfs_y_gives_a_constant(y, sigma):
    assert fitlib.polyfit(U, y, sigma=sigma).degree == 0
    assert not fitlib.degree_path(U, np.c_[y, 1e50 * y], 5, sigma=sigma).choose().any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("choice", [{"rule": "bic"}, {"degree": 90}, {}])
@pytest.mark.parametrize("unit", [1, 1e200])
def test_a_band_past_a_floats_range_is_infinite_and_gives_no_warning(choice, unit):
    x = np.random.default_rng(0).lognormal(0, 5, 120)
    fit = fitlib.polyfit(x, unit * np.log(x), **choice)
    grid = np.r_[np.linspace(0, x.max(), 50), 1e300]
    low, high = fit.band(grid)
    assert (low <= high).all()
    assert (low[-1], high[-1]) == (-np.inf, np.inf)
    assert np.isfinite(fit(np.r_[x, grid])[: len(x)]).all()
    assert np.isnan(fit.band(np.nan)).all()
