"""Tensors as users hold them, and nonsense, through every call that takes one."""

import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from astropy.utils.masked import Masked

import fitlib
from benchmarks.tensor_problems import planted
from tests.tensor.cases import small

CALLS = [fitlib.als, fitlib.cp, lambda X, rank: fitlib.choose_rank(X, rank).fit]
every_call = pytest.mark.parametrize("call", CALLS, ids=["als", "cp", "choose_rank"])


def with_cell(value, cell=(1, 1, 1)):
    X = small().astype(type(value))
    X[cell] = value
    return X


HIDDEN = np.ma.masked_equal(with_cell(-9999.0), -9999)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@every_call
@pytest.mark.parametrize(
    "X",
    [
        with_cell(np.nan),
        np.ma.masked_equal(with_cell(-9999.0), -9999),
        np.ma.masked_equal(with_cell(-9999), -9999),
        np.ma.masked_invalid(with_cell(np.inf)),
        list(np.ma.masked_equal(with_cell(-9999.0), -9999)),
        np.where(np.isnan(with_cell(np.nan)), None, small()).tolist(),
        xr.DataArray(with_cell(np.nan)),
        [list(sample) for sample in HIDDEN],
        xr.Variable(list("abc"), with_cell(np.nan)),
        da.from_array(HIDDEN, chunks=2),
        Masked(HIDDEN.data, HIDDEN.mask),
        [pd.DataFrame(sample, dtype="Float64") for sample in with_cell(np.nan)],
    ],
    ids=lambda X: type(X).__name__,
)
def test_a_missing_cell_is_predicted(call, X):
    fit = call(X, 2)
    assert fit.to_tensor()[1, 1, 1] == pytest.approx(12.0)
    assert fit.error < 1e-10


@every_call
@pytest.mark.parametrize("shape", [(6, 5, 7), (45, 40, 50)])
@pytest.mark.parametrize(
    "hold",
    [
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(np.int64),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        np.asfortranarray,
        lambda X: X.transpose(1, 2, 0).copy().transpose(2, 0, 1),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        read_only,
        np.ndarray.tolist,
        xr.DataArray,
    ],
)
def test_type_and_layout_do_not_matter(call, shape, hold):
    X = planted(0, shape, 2, nonneg=True)[0]
    X = np.round(255 * X / X.max())
    np.testing.assert_allclose(call(hold(X), 2).to_tensor(), call(X, 2).to_tensor(), atol=1e-4)


@every_call
@pytest.mark.parametrize("scale", [1e-300, 1e-150, 1e-90, 1e90, 1e150, 1e300])
@pytest.mark.parametrize(
    ("shape", "missing"), [((6, 5, 7), 0.0), ((45, 40, 50), 0.0), ((9, 9, 9), 0.2)]
)
def test_units_do_not_matter(call, scale, shape, missing):
    X = planted(1, shape, 2, 0.05, missing=missing)[0]
    fit, scaled = call(X, 2), call(X * scale, 2)
    assert scaled.error == pytest.approx(fit.error, rel=1e-5)
    np.testing.assert_allclose(scaled.weights / scale, fit.weights, rtol=1e-3)


@every_call
def test_input_and_result_share_nothing(call):
    X = xr.DataArray(with_cell(np.nan), dims=list("abc"), coords={"a": [1.0, 2, 3, 4]})
    fit = call(X, 2)
    np.testing.assert_array_equal(X, with_cell(np.nan))
    X[:] = 0.0
    assert fit.to_tensor()[1, 1, 1] == pytest.approx(12.0)
    complete = small()
    call(complete, 2)
    assert complete.flags.writeable
    np.testing.assert_array_equal(complete, small())


@every_call
@pytest.mark.parametrize(
    ("X", "rank", "error", "words"),
    [
        (with_cell(np.nan, 0), 2, ValueError, "index 0 of mode 0"),
        (with_cell(np.nan, np.s_[:, :, 1]).T, 2, ValueError, "index 1 of mode 0"),
        (with_cell(np.inf, (3, 0, 2)), 2, ValueError, r"infinite at \(3, 0, 2\)"),
        (with_cell(1j), 2, TypeError, "complex"),
        (with_cell("a"), 2, TypeError, "numbers"),
        (np.ones((3, 3)), 1, ValueError, "three modes"),
        (pd.DataFrame(np.ones((3, 3))), 1, ValueError, "three modes"),
        (np.ones((3, 0, 3)), 1, ValueError, "mode 1 of X is empty"),
        ([[[1, 2], [3]]], 1, ValueError, "rectangular"),
        (None, 1, TypeError, "NoneType"),
        (xr.Dataset({"x": (list("abc"), small())}), 1, TypeError, "Dataset"),
        (small(), 2.5, TypeError, "rank must be a whole number"),
        (small(), 0, ValueError, "rank must be at least 1"),
        (small(), 10, ValueError, "rank 9 fits any tensor"),
        (np.ones((40, 40, 40)), 1200, ValueError, "limit of 1000"),
        (planted(0, (60, 60, 60), 1, missing=0.1)[0], 900, ValueError, "GB"),
        (np.broadcast_to(np.int8(1), (2000,) * 3), 1, ValueError, "8,000,000,000 cells"),
        (da.ones((3000,) * 3, chunks=1000), 1, ValueError, "27,000,000,000 cells"),
        (xr.DataArray(da.ones((3000,) * 3, chunks=1000)), 1, ValueError, "27,000,000,000 cells"),
        ([da.ones((30_000,) * 2, chunks=-1)] * 30, 1, ValueError, "27,000,000,000 cells"),
    ],
)
def test_nonsense_is_named(call, X, rank, error, words):
    with pytest.raises(error, match=words):
        call(X, rank)


def test_a_tensor_on_disk(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "X.h5", "w") as file:
        file["X"] = small()
        fit = fitlib.cp(file["X"], 2)
        np.testing.assert_allclose(fit.to_tensor(), small(), atol=1e-8)
        assert fit.residuals(file["X"]).max() < 1e-8
        with pytest.raises(ValueError, match="27,000,000,000 cells"):
            fitlib.cp(file.create_dataset("huge", (3000,) * 3, "f8", chunks=True), 1)


def test_a_list_of_labelled_samples_is_aligned_with_the_first():
    samples = [xr.DataArray(sample, {"em": [1, 2, 3], "ex": [4, 5, 6]}) for sample in small()]
    samples[1], samples[2] = samples[1].T, samples[2][::-1]
    fit = fitlib.cp(samples, 2)
    np.testing.assert_allclose(fit.to_tensor(), small(), atol=1e-8)
    assert [label.name for label in fit.labels] == ["mode 0", "em", "ex"]


LONG = xr.DataArray(small(), dims=["id", "em", "ex"]).to_series().rename("counts")


@pytest.mark.parametrize(
    "table", [LONG, LONG.to_frame(), LONG.reset_index(), LONG.reset_index().iloc[:, [3, 0, 1, 2]]]
)
def test_the_line_offered_for_a_long_table_makes_the_tensor(table):
    with pytest.raises(ValueError, match="make a tensor of it with") as refusal:
        fitlib.cp(table, 2)
    line = str(refusal.value).split(" with ")[-1]
    np.testing.assert_array_equal(eval(line, {"X": table}), small())


def test_a_long_table_from_polars():
    with pytest.raises(ValueError, match=r"X.to_pandas\(\).set_index\(\['id', 'em', 'ex'\]\)\['c"):
        fitlib.cp(pl.DataFrame(LONG.reset_index().to_dict("list")), 2)


@every_call
def test_a_whole_float_is_a_rank(call):
    assert call(small(), 2.0).rank == 2


def test_importing_is_light():
    code = "import sys, fitlib; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {
        "matplotlib",
        "pandas",
        "xarray",
        "scipy.stats",
        "scipy.optimize",
        "joblib",
        "tqdm",
        "narwhals",
    }
    assert not heavy & set(run.stdout.split())
