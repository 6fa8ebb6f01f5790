"""A status is never CONVERGED where the observed cells do not fix the terms."""

import numpy as np
import pytest
import xarray

import fitlib
from benchmarks.tensor_problems import fluorescence, planted
from benchmarks.tensor_quality import status_trial
from fitlib import Status
from fitlib.tensor.data import prepare
from fitlib.tensor.determined import unknown_cells
from fitlib.tensor.diagnostics import khatri_rao, to_tensor
from fitlib.tensor.residual import holds_signal
from fitlib.tensor.run import Run
from fitlib.tensor.status import judge

FITS = pytest.mark.parametrize("fit", [fitlib.cp, fitlib.als])


def islands(noise=0.0, modes=(0, 1, 2)):
    X, factors = planted(0, (20, 20, 20), 2, noise)
    X[:10, 10:] = X[10:, :10] = np.nan
    return X.transpose(modes), to_tensor((None, factors)).transpose(modes)


@FITS
@pytest.mark.parametrize("noise", [0.0, 0.05])
@pytest.mark.parametrize("modes", [(0, 1, 2), (2, 0, 1)])
def test_islands_give_no_estimate_between_them(fit, noise, modes):
    X = islands(noise, modes)[0]
    result = fit(X, 2)
    assert result.status is Status.UNDETERMINED
    np.testing.assert_array_equal(np.isnan(result.to_tensor()), np.isnan(X))
    assert "4,000 missing cells have no estimate" in repr(result)


def test_gaps_inside_an_island_are_still_filled():
    X, truth = islands()
    X[3, 4, 5] = np.nan
    assert fitlib.cp(X, 2).to_tensor()[3, 4, 5] == pytest.approx(truth[3, 4, 5])


def test_a_bridge_between_islands_needs_a_cell_for_each_term():
    X, truth = islands()
    X[0, 15, 0] = truth[0, 15, 0]
    assert fitlib.cp(X, 2).status is Status.UNDETERMINED
    X[:2, 15] = truth[:2, 15]
    assert unknown_cells(prepare(X), 2) is None


def unknown_by_jacobian(seen, rank):
    """The cells that move along the null space of the observed cells' derivatives."""
    rng = np.random.default_rng(1)
    factors = [rng.standard_normal((length, rank)) for length in seen.shape]
    columns = [
        khatri_rao(
            [np.eye(len(f)) if k == mode else f[:, [r] * length] for k, f in enumerate(factors)]
        )
        for mode, length in enumerate(seen.shape)
        for r in range(rank)
    ]
    jacobian = np.hstack(columns)
    _, values, turn = np.linalg.svd(jacobian[seen.ravel()])
    null = turn[np.count_nonzero(values > 1e-9) :]
    return (np.linalg.norm(jacobian @ null.T, axis=1) > 1e-7).reshape(seen.shape)


def test_unknown_cells_are_those_that_the_jacobian_leaves_free():
    kinds = set()
    for seed in range(60):
        rng, rank = np.random.default_rng(seed), 1 + seed % 2
        seen = np.kron(rng.random((2, 3, 2)) < 0.45, np.ones((4, 3, 3))) > 0
        if not all(seen.any(axes).all() for axes in ((0, 1), (0, 2), (1, 2))) or seen.all():
            continue
        found = unknown_cells(prepare(np.where(seen, 1.0, np.nan)), rank)
        wanted = unknown_by_jacobian(seen, rank)
        np.testing.assert_array_equal(False if found is None else found, wanted)
        kinds.add(wanted.any())
    assert kinds == {False, True}


@FITS
@pytest.mark.parametrize("samples", [8, 40])  # the gaps are masked, or few enough to be listed
def test_a_thin_slice_is_named(fit, samples):
    X = planted(1, (samples, 9, 10), 3, 0.01)[0]
    kept = X[4, [1, 2], [3, 5]]
    X[4] = np.nan
    X[4, [1, 2], [3, 5]] = kept
    labelled = xarray.DataArray(X, {"well": 100 + np.arange(samples)}, ["well", "a", "b"])
    result = fit(labelled, 3)
    assert result.status is Status.UNDETERMINED
    assert "Index 4 (104) of well has 2 observed cells" in repr(result)
    np.testing.assert_array_equal(np.isnan(result.to_tensor()), np.isnan(X))
    assert fitlib.cp(X, 2).status is not Status.UNDETERMINED


@pytest.mark.parametrize(
    ("shape", "rank", "words"),
    [
        ((9, 8, 1), 3, "only a matrix"),
        ((1, 9, 1, 8), 2, "only a matrix"),
        ((2, 2, 30), 3, "short sides"),
        ((4, 4, 4), 9, "90 parameters"),
    ],
)
@FITS
def test_a_shape_that_cannot_fix_the_terms(fit, shape, rank, words):
    result = fit(np.random.default_rng(0).standard_normal(shape), rank)
    assert result.status is Status.UNDETERMINED
    assert words in repr(result)
    assert np.isfinite(result.to_tensor()).all()


@pytest.mark.parametrize(("shape", "rank"), [((9, 8, 1), 1), ((9, 8, 2), 5), ((2, 2, 2), 2)])
def test_the_narrowest_shapes_that_do_fix_them(shape, rank):
    assert fitlib.cp(planted(2, shape, rank)[0], rank).status is Status.CONVERGED


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_two_terms_that_share_a_vector_are_not_final(noise):
    statuses = set()
    for rng in map(np.random.default_rng, range(20)):
        factors = list(rng.standard_normal((3, 12, 3)))
        factors[0][:, 1] = 2 * factors[0][:, 0]  # two substances, always in one ratio
        X = to_tensor((None, factors)) + noise * rng.standard_normal((12, 12, 12))
        statuses.add(fitlib.cp(X, 3).status)
    assert Status.UNDETERMINED in statuses
    assert Status.CONVERGED not in statuses


def test_a_term_that_swells_in_the_gaps_is_not_converged():
    factors = planted(0, (12, 12, 12), 2)[1]
    factors[1][6:, 1] *= 30
    factors[2][6:, 1] *= 30
    X = to_tensor((None, factors))
    X[:, 6:, 6:] = np.nan
    fit = fitlib.als(X, 2, start=factors)
    assert fit.status is Status.UNDETERMINED
    assert "Term 1 lies mostly in missing cells" in repr(fit)


def test_a_dead_term_beside_a_missed_one_is_not_converged():
    X = np.zeros((6, 6, 6))
    X[:3, :3, :3], X[3:, 3:, 3:] = 1.0, -1.0
    data = prepare(X)
    start = data.stack([np.repeat([[1.0, 0.0], [0.0, 1.0]], 3, axis=0)] * 3)
    run = Run.begin(data, start).advance(data.problem((True,) * 3), 100, 1e-9)
    assert (run.met, run.terms.squares[1], judge(run)) == (True, 0.0, Status.SETTLED)


def test_masked_scatter_and_thin_random_gaps_are_determined():
    assert unknown_cells(prepare(fluorescence(0, 4)[0]), 4) is None
    assert unknown_cells(prepare(planted(0, (20, 20, 20), 3, missing=0.94)[0]), 3) is None


def test_a_negative_term_in_non_negative_data_suggests_nonneg():
    a, b, c = np.random.default_rng(0).uniform(0.1, 1, (3, 10, 2))
    X = to_tensor(([1, -0.5], [a + np.array([1, 0]), b + np.array([1, 0]), c + np.array([1, 0])]))
    assert "every score of term 2 is negative. Try cp with nonneg=True" in repr(fitlib.cp(X, 2))
    assert not fitlib.cp(X, 2, nonneg=True).notes
    assert not fitlib.cp(-X, 2).notes


@pytest.mark.parametrize("shape", [(40, 30, 35), (200, 12, 9), (14, 12, 10, 9)])
def test_a_term_of_a_twentieth_of_the_residual_is_seen(shape):
    """Sweeps from the residual's largest cell seldom find it."""

    def seen(seed, noise):
        data = prepare(planted(seed, shape, 1, noise)[0])
        return holds_signal(Run.begin(data, np.zeros((0, sum(shape)))))

    assert all(seen(seed, 19**0.5) for seed in range(10))
    assert not any(seen(seed, 1e3) for seed in range(10))


@pytest.mark.parametrize("seed", [10030, 10114, 16060, 18058])  # where the run pauses so
def test_a_pause_with_a_term_split_in_two_is_not_taken_for_the_end(seed):
    case, _, borne_out_by_more_sweeps = status_trial(seed)
    assert case == "a term too many"
    assert borne_out_by_more_sweeps
