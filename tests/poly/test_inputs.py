import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xarray as xr
from numpy.testing import assert_allclose

import fitlib

X, Y = np.arange(5), np.array([1, 3, 5, 7, 9])
DAYS = pd.date_range("2024-03-01", periods=5)
LABELLED = xr.DataArray(Y, coords={"day": DAYS})
NANOSECONDS = 1_700_000_000_000_000_001 + X

HOLDERS = {
    "list": lambda v: v.tolist(),
    "tuple of Decimals": lambda v: tuple(map(Decimal, v.tolist())),
    "uint8": lambda v: v.astype(np.uint8),
    "float32": lambda v: v.astype(np.float32),
    "big-endian": lambda v: v.astype(">f8"),
    "column": lambda v: v[:, None],
    "strided and read-only": lambda v: np.broadcast_to(v.astype(float)[:, None], (5, 2))[:, 0],
    "Series": lambda v: pd.Series(v, index=list("edcba")),
    "nullable": lambda v: pd.Series(v, dtype="Int64"),
    "categorical": lambda v: pd.Series(v, dtype="category"),
    "DataFrame": lambda v: pd.DataFrame({"v": v}, dtype="Float64"),
    "masked": np.ma.array,
    "xarray": xr.DataArray,
}
DATES = {
    "days": DAYS.to_numpy("datetime64[D]"),
    "nanoseconds": DAYS.to_numpy("datetime64[ns]"),
    "DatetimeIndex": DAYS,
    "Series": pd.Series(DAYS),
    "periods": DAYS.to_period("D"),
    "dates": DAYS.date.tolist(),
    "datetimes": DAYS.to_pydatetime().tolist(),
    "Timestamps": list(DAYS),
    "xarray": LABELLED.day,
    "text": DAYS.strftime("%Y-%m-%d").tolist(),
    "text column": pd.Series(DAYS.strftime("%Y-%m-%d %H:%M:%S")),
    "zoned text": DAYS.strftime("%Y-%m-%dT%H:%M+09:00"),
    "zoned index": DAYS.tz_localize("Asia/Tokyo"),
    "zoned Series": pd.Series(DAYS.tz_localize("Asia/Tokyo")),
    "zoned datetimes": DAYS.tz_localize("Asia/Tokyo").to_pydatetime().tolist(),
    "zoned DataFrame": pd.DataFrame({"when": DAYS.tz_localize("Asia/Tokyo")}),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_any_holder_of_numbers(holder):
    hold = HOLDERS[holder]
    fit = fitlib.polyfit(hold(X), hold(Y), sigma=hold(0 * X + 1))
    assert_allclose(fit.powers().coef, [1, 2])
    assert_allclose(fit(hold(X)).ravel(), Y)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X, [1, 3, np.nan, 7, 9]),
        (X, [1, 3, None, 7, 9]),
        (X, np.ma.masked_equal([1, 3, -999, 7, 9], -999)),
        (X, np.ma.masked_invalid([1, 3, np.inf, 7, 9])),
        (X, pd.Series([1, 3, pd.NA, 7, 9], dtype="Float64")),
        (X, pd.Series([1, 3, pd.NA, 7, 9], dtype=object)),
        (pd.array([0, 1, None, 3, 4], dtype="Int64"), [1, 3, 99, 7, 9]),
        (np.ma.masked_equal([0, 1, -9, 3, 4], -9), [1, 3, 99, 7, 9]),
        (DAYS.where(X != 2), [1, 3, 99, 7, 9]),
        (DAYS.tz_localize("UTC").where(X != 2), [1, 3, 99, 7, 9]),
        ([*DAYS.date[:2], None, *DAYS.date[3:]], [1, 3, 99, 7, 9]),
        (list(DAYS.where(X != 2)), [1, 3, 99, 7, 9]),
    ],
)
def test_incomplete_rows_are_left_out_and_counted(x, y):
    fit = fitlib.polyfit(x, y, sigma=[1, 1, np.nan, 1, 1])
    assert_allclose(fit.powers().coef, [1, 2])
    assert fit.points == 4
    assert "4 (1 incomplete, left out)" in repr(fit)


@pytest.mark.parametrize("kind", DATES)
def test_dates_give_a_slope_per_day(kind):
    dates = DATES[kind]
    fit = fitlib.polyfit(dates, Y)
    assert_allclose(fit(dates).ravel(), Y)
    assert_allclose(fit.deriv()(dates), 2)
    assert_allclose(fit.powers().coef, [1, 2])
    assert "days since 2024-0" in repr(fit.powers())


def test_a_fit_to_dates_evaluates_at_any_kind_of_date():
    fit = fitlib.polyfit(DAYS.to_numpy("datetime64[ns]"), Y)
    noon = datetime.datetime(2024, 3, 2, 12)
    for date in (noon, pd.Timestamp(noon), np.datetime64(noon), "2024-03-02T12:00"):
        assert_allclose(fit(date), 4)
    far = datetime.date(2500, 1, 1)  # past what nanoseconds can hold
    assert_allclose(fit(far), 1 + 2 * (far - datetime.date(2024, 3, 1)).days)
    assert np.isnan([fit(pd.NaT), fit(None), *fit(np.array(["NaT"], "M8[D]"))]).all()


def test_time_zones_refer_to_one_instant():
    zoned = DAYS.tz_localize("Asia/Tokyo")
    fit = fitlib.polyfit(zoned, Y)
    assert_allclose(fit(zoned.tz_convert("America/Lima")), Y)
    with pytest.raises(ValueError, match="x_new has no time zone"):
        fit(DAYS)


def test_months_have_their_true_lengths():
    months = np.arange("2023-01", "2023-06", dtype="datetime64[M]")
    assert_allclose(fitlib.polyfit(months.astype(str), [0, 31, 59, 90, 120])(months[1]), 31)
    assert_allclose(fitlib.polyfit(months, [0, 31, 59, 90, 120]).deriv()(months), 1)


@pytest.mark.parametrize("x", [DAYS - DAYS[0], [datetime.timedelta(int(day)) for day in X]])
def test_durations_are_in_seconds(x):
    assert_allclose(fitlib.polyfit(x, Y).powers().coef, [1, 2 / 86400])


@pytest.mark.parametrize(
    "x",
    [
        NANOSECONDS,
        -NANOSECONDS,
        NANOSECONDS.tolist(),
        NANOSECONDS.astype(np.uint64) * np.uint64(10),
        NANOSECONDS.astype("datetime64[ns]"),
        pd.Series(NANOSECONDS, dtype="Int64"),
    ],
)
def test_nanoseconds_are_not_rounded_together(x):
    assert_allclose(fitlib.polyfit(x, Y)(x), Y)


def test_the_co2_record():
    co2 = sm.datasets.co2.load_pandas().data["co2"]
    known = co2.dropna()
    days = (known.index - co2.index[0]).days
    fit = fitlib.polyfit(co2.index, co2, 2)
    assert fit.points == len(known)
    assert_allclose(fit.powers().coef, np.polyfit(days, known, 2)[::-1])
    # The 44 seasonal cycles are signal, and take more than the usual hundred degrees.
    assert fitlib.polyfit(co2.index, co2).degree < 10


def test_inputs_are_neither_changed_nor_kept():
    x, y, sigma = X + 0.0, Y + np.array([0.1, 0, -0.1, 0.2, 0]), 1.0 + X
    before = x.copy(), y.copy(), sigma.copy()
    fit, path = fitlib.polyfit(x, y, 1, sigma=sigma), fitlib.degree_path(x, y[:, None], 1)
    fit(x), fit.band(x), fit.deriv()(x), path.predict(x, 1)
    assert_allclose((x, y, sigma), before, rtol=0)
    x[:], y[:], sigma[:] = 0, 0, 0
    x, y, sigma = before
    assert_allclose(fit.powers().coef, fitlib.polyfit(x, y, 1, sigma=sigma).powers().coef)
    assert_allclose(path.score("loo")[:, 0], fitlib.degree_path(x, y, 1).score("loo"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y[:4]}, "x has 5 and y 4"),
        ({"x": [], "y": []}, "no points"),
        ({"x": np.array([], "M8[D]"), "y": []}, "no points"),
        ({"x": pd.to_datetime(pd.Series([], dtype="string"), utc=True), "y": []}, "no points"),
        ({"x": np.ma.masked_all(5, "M8[D]"), "y": Y}, "no point has both"),
        ({"y": [np.nan] * 5}, "no point has both"),
        ({"x": np.full(5, "NaT", "M8[D]")}, "no point has both"),
        ({"x": list("abcde")}, 'x holds the text "a"'),
        ({"y": pd.Series(list("12345"))}, 'y holds the text "1"'),
        ({"y": [1, 2, "n/a", None, 5]}, 'y holds the text "n/a"'),
        ({"x": [1, 2, "2024-03-01", None, 5]}, "x mixes numbers, dates"),
        ({"x": DAYS.strftime("%d/%m/%Y")}, 'x holds the text "01/03/2024"'),
        ({"x": ["2024-02-30"] * 5}, 'x holds the text "2024-02-30"'),
        ({"x": LABELLED.day, "y": LABELLED[::-1]}, "x and y have different indexes"),
        ({"y": pd.Series(Y), "sigma": pd.Series(Y)[::-1]}, "and sigma have different indexes"),
        ({"y": Y * 1j}, "y must hold real numbers, not complex"),
        ({"y": DAYS}, "y must hold real numbers, not dates"),
        ({"y": set(Y)}, "y must hold real numbers, not a set"),
        ({"y": [[1], [2, 3]]}, "y must be an array whose rows"),
        ({"y": [1, 2, np.inf, 4, 5]}, "y holds an infinite"),
        ({"x": [1, 2, -np.inf, 4, 5]}, "x holds an infinite"),
        ({"x": np.ones((5, 2))}, "x must be one column"),
        ({"x": 3}, "x must be one column"),
        ({"y": np.ones((5, 2))}, "y must be one column"),
        ({"x": pd.Series(X), "y": pd.Series(Y)[::-1]}, "x and y have different indexes"),
        ({"degree": -1}, "degree must be at least 0"),
        ({"degree": 1.5}, "degree must be a whole number"),
        ({"degree": 3, "max_degree": 2}, "more than max_degree"),
        ({"x": [1, 2, 3] * 4, "y": [1, 4, 9] * 4, "degree": 5}, "3 distinct x allow degree 2 at"),
        ({"x": [0, 0.3, 0.1 + 0.2, 1, 1], "degree": 3}, "3 distinct x allow degree 2 at"),
        ({"x": [7] * 5, "degree": 1}, "1 distinct x allows degree 0"),
        ({"rule": "aic"}, "rule must be one of"),
        ({"rule": "discrepancy"}, "needs sigma"),
        ({"rule": "discrepancy", "sigma": 1, "tau": 0}, "tau must be positive"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": [1, 1, -1, 1, 1]}, "sigma must be positive"),
        ({"sigma": [1, 1, np.nan, 1, 1]}, "sigma must be positive"),
        ({"sigma": [1, 1, 1e-20, 1, 1]}, "factor of 1e10 at most"),
        ({"sigma": 1e200}, "same unit"),
        ({"sigma": [1, 2]}, "one for each of the 5 points"),
        ({"x": range(600), "y": range(600), "degree": 501}, "the limit is 500"),
        ({"x": np.zeros(2_000_000), "y": np.zeros(2_000_000), "degree": 500}, "passes the limit"),
    ],
)
def test_nonsense_gets_an_error_that_names_it(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitlib.polyfit(**{"x": X, "y": Y} | arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fitlib.polyfit(DAYS, Y)(2.0), "x_new must hold dates"),
        (lambda: fitlib.polyfit(DAYS, Y)("20240302"), 'x_new holds the text "20240302"'),
        (lambda: fitlib.polyfit(DAYS, Y)("01/02/2024"), 'x_new holds the text "01/02/2024"'),
        (lambda: fitlib.polyfit(DAYS, Y)("2024-03-02T00:00Z"), "x_new has a time zone"),
        (lambda: fitlib.polyfit(X, pd.Series(Y)).path.choose(sigma=pd.Series(Y)[::-1]), "indexes"),
        (lambda: fitlib.polyfit(X, Y)(DAYS), "x_new must hold real numbers, not dates"),
        (lambda: fitlib.polyfit(X, Y).band(1, 95), "level must be a fraction"),
        (lambda: fitlib.polyfit(X, Y, 4).band(1), "noise cannot be estimated"),
        (lambda: fitlib.polyfit(X, Y).deriv(-1), "order must be at least 0"),
    ],
)
def test_misusing_a_fit_gets_an_error_that_names_it(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("kind", ["M8[D]", "m8[D]"])
def test_what_a_mask_hides_among_times_is_never_converted(kind):
    x = np.ma.array(np.array([0, 1, 2**62, 3, 4]).view(kind), mask=[0, 0, 1, 0, 0])
    fit = fitlib.polyfit(x, [1, 3, 99, 7, 9], 1)
    assert fit.points == 4
    assert fit(x.data[4]) == pytest.approx(9)
