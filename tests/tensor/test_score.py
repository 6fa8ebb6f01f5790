"""Scoring new samples against a fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.optimize import nnls

import fitlib
from benchmarks.tensor_problems import planted
from fitlib.tensor.diagnostics import khatri_rao
from tests.tensor.cases import amino, small


@pytest.mark.parametrize("nonneg", [False, True])
@pytest.mark.parametrize("missing", [0.0, 0.5])
@pytest.mark.parametrize("mode", [0, 1, -1])
def test_scores_are_least_squares(mode, missing, nonneg):
    shape = [12, 11, 10]
    fit = fitlib.cp(planted(0, tuple(shape), 3, 0.05, nonneg=True)[0], 3, nonneg=nonneg)
    before = fit.to_tensor()
    shape[mode] = 5
    new = planted(1, tuple(shape), 3, 2.0, missing=missing, nonneg=True)[0]
    design = khatri_rao([factor for k, factor in enumerate(fit.factors) if k != mode % 3])
    solve = nnls if nonneg else np.linalg.lstsq
    rows = np.moveaxis(new, mode, 0).reshape(5, -1)
    expected = [solve(design[~np.isnan(row)], row[~np.isnan(row)])[0] for row in rows]
    np.testing.assert_allclose(fit.scores(new, mode), expected, atol=1e-10)
    np.testing.assert_array_equal(fit.to_tensor(), before)


def test_one_sample_may_lack_whole_rows():
    fit = fitlib.cp(small(), 2)
    sample = small()[2]
    sample[0] = np.nan
    np.testing.assert_allclose(fit.scores(sample), fit.factors[0][2] * fit.weights, atol=1e-8)


def test_pure_amino_acids_measure_their_mixtures():
    X, concentrations = amino()
    fit = fitlib.cp(X[:3], 3)
    estimate = fit.scores(X[3:]) @ np.linalg.solve(fit.scores(X[:3]), concentrations[:3])
    np.testing.assert_allclose(estimate, concentrations[3:], rtol=0.15)


def test_labelled_samples_are_matched_by_name():
    X = xr.DataArray(small(), dims=["sample", "a", "b"], coords={"a": [10, 20, 30]})
    fit = fitlib.cp(X, 2)
    expected = fit.factors[0] * fit.weights
    np.testing.assert_allclose(
        fit.scores(X.transpose("b", "sample", "a"), "sample"), expected, atol=1e-8
    )
    np.testing.assert_allclose(fit.scores(X[1].T), expected[1], atol=1e-8)
    with pytest.raises(ValueError, match="coordinates of 'a'"):
        fit.scores(X.assign_coords(a=[10, 20, 40]))


@pytest.mark.parametrize(
    ("X", "mode", "words"),
    [
        (np.ones((2, 3, 4)), 0, r"shape \(samples, 3, 3\)"),
        (np.ones(3), 0, "shape"),
        (np.ones((3, 3)), 3, "mode must be"),
        (np.ones((3, 3)), "time", "mode must be"),
        (np.full((3, 3), np.nan), 0, "nothing is observed"),
        (np.full((3, 3), np.inf), 0, "infinite"),
    ],
)
def test_samples_that_cannot_be_scored(X, mode, words):
    with pytest.raises(ValueError, match=words):
        fitlib.cp(small(), 2).scores(X, mode)


def test_non_negative_scores_are_exact_under_overlapping_peaks():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, 30)[:, None] - [0.44, 0.48, 0.52, 0.56]) / 0.2) ** 2))
    peaks /= np.linalg.norm(peaks, axis=0)
    fit = replace(fitlib.cp(np.ones((4, 30, 30)), 4, nonneg=True), weights=np.ones(4))
    fit = replace(fit, factors=[np.eye(4), peaks, peaks])
    design = khatri_rao([peaks, peaks])
    rows = rng.random((40, 4)) @ design.T + 0.003 * rng.standard_normal((40, 900))
    expected = np.array([nnls(design, row)[0] for row in rows])
    assert (expected == 0).any()
    np.testing.assert_allclose(fit.scores(rows.reshape(40, 30, 30)), expected, atol=1e-8)


@pytest.mark.parametrize("mode", range(3))
def test_only_a_constrained_mode_has_constrained_scores(mode):
    X = planted(0, (6, 6, 6), 2, nonneg=True)[0]
    fit = replace(fitlib.cp(X, 2, nonneg=True), nonneg=(False, True, True))
    expected = -fit.factors[0] * fit.weights if mode == 0 else 0
    np.testing.assert_allclose(fit.scores(-X, mode), expected, atol=1e-6)


def test_spare_terms_score_nothing():
    np.testing.assert_allclose(fitlib.cp(np.ones((4, 5, 5)), 2).scores(np.ones((5, 5))), [5, 0])


def test_a_thin_sample_is_refused_by_name():
    X = xr.DataArray(planted(0, (4, 5, 6), 3)[0], {"id": list("abcd")}, ["id", "em", "ex"])
    fit = fitlib.cp(X, 3)
    X.values[2].flat[2:] = np.nan
    with pytest.raises(ValueError, match="sample c of X has no scores: its 2 observed cells"):
        fit.scores(X)


LABELLED = xr.DataArray(small(), {"id": list("wxyz"), "a": [10, 20, 30], "b": [7.0, 8.0, 9.0]})


@pytest.mark.parametrize(
    "X",
    [
        [sample.T for sample in LABELLED],
        [sample.T if k % 2 else sample for k, sample in enumerate(LABELLED)],
        LABELLED.isel(a=[2, 0, 1]).T,
        LABELLED.rename(id="batch").transpose("b", "a", "batch"),
        LABELLED.variable.T,
        [sample.to_pandas().iloc[::-1, [1, 2, 0]] for sample in LABELLED],
        [sample.to_pandas().sample(frac=1, random_state=k).T for k, sample in enumerate(LABELLED)],
        [sample.to_pandas().rename_axis(index=None, columns=None)[::-1] for sample in LABELLED],
        [pd.DataFrame(sample) for sample in small()],
        xr.DataArray(small()),
    ],
)
def test_samples_are_aligned_however_they_are_held(X):
    fit = fitlib.cp(LABELLED, 2)
    np.testing.assert_allclose(fit.scores(X), fit.factors[0] * fit.weights, atol=1e-8)


@pytest.mark.parametrize(
    ("X", "words"),
    [
        (LABELLED[0].rename(a="em").T, "'em' where the fit has 'a'"),
        (LABELLED[0].to_pandas().rename_axis(index=None, columns=None).T, "coordinates of 'a'"),
        ([LABELLED[0], LABELLED[1].assign_coords(a=[1, 2, 3])], "not those of its first item"),
    ],
)
def test_samples_that_cannot_be_aligned_are_refused(X, words):
    with pytest.raises(ValueError, match=words):
        fitlib.cp(LABELLED, 2).scores(X)


def test_scores_keep_their_labels():
    fit = fitlib.cp(LABELLED, 2)
    scores = fit.scores(LABELLED.sel(id=["z", "x"]))
    assert scores.sel(id="x", term=2) == pytest.approx(fit.factors[0][1, 1] * fit.weights[1])
    assert list(fit.scores(LABELLED, "a").a) == [10, 20, 30]


@pytest.mark.parametrize("X", [LABELLED, small(), LABELLED.rename(a="term")])
def test_a_fit_is_saved_through_xarray(X, tmp_path):
    pytest.importorskip("h5py")
    fit = fitlib.cp(X, 2)
    fit.to_xarray().to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    saved = xr.load_dataset(tmp_path / "fit.nc", engine="h5netcdf")
    weights, *factors = saved.data_vars.values()
    rebuilt = xr.dot(weights, *factors, dim=weights.dims)
    np.testing.assert_allclose(rebuilt, small(), atol=1e-8)
    assert (saved.status, saved.error) == (fit.status.name, fit.error)
    if isinstance(X, xr.DataArray):
        xr.testing.assert_allclose(rebuilt, X, atol=1e-8)
