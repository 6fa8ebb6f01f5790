"""`cp` on awkward and real tensors, and its result in other libraries."""

import copy
import dataclasses
import pickle
import tracemalloc

import numpy as np
import pytest
import tensorly
import tlviz
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorly.datasets import load_IL2data
from tensorly.decomposition import non_negative_parafac_hals, parafac

import fitlib
from benchmarks.tensor_problems import fluorescence, planted
from benchmarks.tensor_quality import HARD, excess_over_truth
from fitlib import Status
from fitlib.tensor.diagnostics import agreement, core_consistency
from tests.tensor.cases import amino, borderline, misfit, small


@pytest.mark.parametrize("fit", [fitlib.cp, fitlib.als])
@pytest.mark.parametrize("side", [3, 60])
def test_singular_normal_equations(fit, side):
    ones = fit(np.ones((side,) * 3), 2)
    np.testing.assert_allclose(ones.to_tensor(), 1.0, atol=1e-9)
    # `cp` zeroes the spare term, while `als` leaves two that share the ones anyhow.
    assert ones.status is (Status.CONVERGED if fit is fitlib.cp else Status.UNDETERMINED)
    zero = fit(np.zeros((side,) * 3), 1)
    assert (zero.error, zero.weights[0], zero.status) == (0.0, 0.0, Status.CONVERGED)
    np.testing.assert_allclose([np.linalg.norm(factor) for factor in zero.factors], 1.0)


def test_every_seed_escapes_the_local_minima_of_a_diagonal_tensor():
    X = np.zeros((3, 3, 3))
    X[np.diag_indices(3, 3)] = 3.0, 2.9, 2.8
    assert {round(fitlib.cp(X, 1, rng=seed).error, 4) for seed in range(30)} == {0.8022}


@pytest.mark.parametrize(("terms", "rank"), [(8, 1), (20, 6)])
def test_too_low_a_rank_keeps_the_strongest_terms(terms, rank):
    weights = 0.93 ** np.arange(terms)
    least = np.linalg.norm(weights[rank:]) / np.linalg.norm(weights)  # as the terms are orthogonal
    for rng in map(np.random.default_rng, range(15)):
        factors = [np.linalg.qr(rng.standard_normal((side, terms)))[0] for side in (40, 30, 50)]
        assert fitlib.cp(tensorly.cp_to_tensor((weights, factors)), rank).error < 1.001 * least


@pytest.mark.parametrize("seed", range(6))
def test_terms_in_a_few_cells_of_a_large_tensor_are_found(seed):
    X = np.zeros((70, 70, 70))
    X[66:68, 66:68, 66:68] = 500
    assert fitlib.cp(X, 1, rng=seed).error < 1e-10
    assert fitlib.choose_rank(X, 2, rng=seed).rank == 1
    X[:35, :35, :35] = 1
    least = np.sqrt(35**3 / np.sum(X**2))
    assert fitlib.cp(X, 1, rng=seed).error == pytest.approx(least)


def test_overlapping_blocks_of_any_size_are_fitted_exactly():
    """A sample of the fibres sees such terms in part, and the core then leaves some of them out."""
    for rng in map(np.random.default_rng, range(30)):
        widths = rng.choice([2, 4, 15, 30], 5)
        offsets = np.arange(60)[:, None] - rng.integers(0, 60 - widths, (3, 1, 5))
        factors = rng.uniform(0.5, 1, (3, 60, 5)) * (offsets >= 0) * (offsets < widths)
        assert fitlib.cp(np.einsum("ir,jr,kr->ijk", *factors), 5).error < 1e-9


@pytest.mark.parametrize("missing", [0.01, 0.5])
def test_the_history_is_of_errors_on_the_observed_cells(missing):
    fit = fitlib.cp(planted(0, (50, 50, 50), 3, 0.01, missing=missing)[0], 3)
    assert fit.errors.max() < 0.1


def test_a_rank_equal_to_every_side_is_fitted_exactly():
    for seed in range(40):
        X = np.einsum("ir,jr,kr->ijk", *np.random.default_rng(seed).random((3, 2, 2)))
        assert fitlib.cp(X, 2).error < 1e-9


@pytest.mark.parametrize("name", HARD)
def test_hard_kinds_reach_the_error_of_the_true_terms(name):
    for seed in range(1 if name.startswith("100³") else 4):
        excess, status = excess_over_truth(HARD[name], seed)
        assert excess < 1e-3
        assert status is Status.CONVERGED


@pytest.mark.parametrize("seed", [10_085, 10_090])
def test_terms_on_a_few_large_cells_are_not_taken_for_a_fit(seed):
    """Here the first start ends on such terms, and leaves a residual that passes for noise."""
    assert excess_over_truth(HARD["60³, 98.5% missing"], seed)[0] < 1e-3


@pytest.mark.parametrize("options", [{}, {"cosine": 0.9}, {"spread": 0.01}, {"nonneg": True}])
@pytest.mark.parametrize("fibres", [False, True])
def test_a_few_gaps_leave_the_terms_as_they_were(options, fibres):
    X = planted(8, (50, 40, 45), 4, 0.01, **options)[0]
    gapped = X.copy()
    gapped[np.random.default_rng(0).random(X.shape[: 3 - fibres]) < 0.01] = np.nan
    whole, fit = (fitlib.cp(values, 4, nonneg="nonneg" in options) for values in (X, gapped))
    assert fit.status is Status.CONVERGED
    assert fit.error == pytest.approx(misfit(gapped, fit), rel=1e-6)
    assert fit.error < 1.001 * misfit(gapped, whole)
    assert agreement(fit, whole) > 0.999


def test_no_term_is_lost_to_a_missing_block():
    for seed in range(40):
        X, factors = planted(seed, (50, 45, 40), 5, 1e-6, spread=0.03)
        X[:12, :11, :13] = np.nan
        assert agreement(fitlib.cp(X, 5), (None, factors)) > 0.999


@pytest.mark.parametrize("seed", range(10))
def test_a_tensor_with_no_best_fit_diverges_and_says_what_to_do(seed):
    fit = fitlib.cp(borderline(), 2, rng=seed)
    assert fit.status is Status.DIVERGING
    assert "fewer terms" in repr(fit)


@pytest.mark.parametrize("nonneg", [False, True])
def test_a_spare_term_is_reported(nonneg):
    X = planted(0, (12, 11, 10), 3, 0.05, nonneg=nonneg)[0]
    assert fitlib.cp(X, 3, nonneg=nonneg).status is Status.CONVERGED
    assert fitlib.cp(X, 4, nonneg=nonneg).status in (Status.SETTLED, Status.DIVERGING)


@pytest.mark.parametrize(
    ("shape", "rank", "options"),
    [
        ((70, 40, 30), 6, {}),
        ((40, 45, 50), 5, {"cosine": 0.9}),
        ((3, 200, 90), 7, {}),
        ((900, 5, 4), 6, {}),
        ((7, 7, 7), 10, {}),
        ((14, 13, 12, 11), 4, {}),
        ((3, 2) * 6, 4, {}),
        ((20, 25, 30), 4, {"missing": 0.8}),
        ((40, 40, 40), 5, {"spread": 1e4}),
    ],
)
def test_exact_terms_are_recovered(shape, rank, options):
    X, factors = planted(1, shape, rank, **options)
    fit = fitlib.cp(X, rank)
    assert misfit(X, fit) < 1e-10
    assert agreement(fit, (None, factors)) > 1 - 1e-8
    assert fit.status is Status.CONVERGED


@pytest.mark.parametrize("shape", [(9, 8, 7), (40, 30, 35)])
def test_non_negative_fits_are_as_good_as_tensorlys(shape):
    X, factors = planted(2, shape, 3, 0.5, nonneg=True)
    fit = fitlib.cp(X, 3, nonneg=True)
    peer = non_negative_parafac_hals(X, 3, init=(np.ones(3), factors), n_iter_max=60)
    assert min(factor.min() for factor in fit.factors) == 0.0
    assert misfit(X, fit) < 1.001 * misfit(X, peer)


def test_negative_data_have_a_zero_non_negative_fit():
    fit = fitlib.cp(-np.ones((3, 4, 5)), 2, nonneg=True)
    assert fit.error == pytest.approx(1.0)
    assert not fit.weights.any()


def test_terms_do_not_run_away_under_masked_scatter():
    for seed in range(4):
        X, factors = fluorescence([1, seed], 4)
        assert agreement(fitlib.cp(X, 4), (None, factors)) > 0.95


def test_scores_undo_the_shrinking_of_a_slice_that_is_nearly_all_missing():
    X, factors = planted(1, (50, 40, 30), 3, 0.02)
    X[3][np.random.default_rng(1).random(X.shape[1:]) < 0.95] = np.nan
    fit, free = fitlib.cp(X, 3), fitlib.als(X, 3, start=factors)
    size = np.linalg.norm(free.factors[0][3] * free.weights)
    assert np.linalg.norm(fit.factors[0][3] * fit.weights) / size == pytest.approx(0.99, abs=0.005)
    assert np.linalg.norm(fit.scores(X[3])) / size == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("noise", [0.0, 0.01, 0.3])
def test_missing_fibres_hardly_raise_the_error(noise):
    X, factors = planted(6, (10, 20, 15), 3, noise)
    X[:, np.arange(20)[:, None] < np.arange(15) - 3] = np.nan
    least = fitlib.als(X, 3, start=factors, stop=None, max_sweeps=200).error
    assert fitlib.cp(X, 3).error < 1.001 * least + 1e-12


@pytest.mark.parametrize("shape", [(6, 6, 6), (40, 50, 30)])
def test_spare_terms_of_an_exact_fit_are_zero(shape):
    X, factors = planted(7, shape, 2)
    fit = fitlib.cp(X, 4)
    assert list(fit.weights > 0) == [True, True, False, False]
    assert agreement(fit, (None, factors)) > 1 - 1e-8


def test_amino_acids():
    X, concentrations = amino()
    fit = fitlib.cp(X, 3)
    assert fit.error == pytest.approx(0.02505, abs=1e-5)
    assert core_consistency(X, fit) == pytest.approx(99.8, abs=0.1)
    assert np.corrcoef(fit.factors[0].T, concentrations.T)[:3, 3:].max(axis=0).min() > 0.998


def test_il2_has_a_cancelling_pair_unless_non_negative():
    X = load_IL2data().tensor
    assert fitlib.cp(X, 3).status is Status.DIVERGING
    assert fitlib.cp(X, 3, nonneg=True).status is Status.CONVERGED


def test_a_seed_fixes_the_result_and_a_generator_may_stand_for_it():
    X = planted(3, (7, 6, 5), 3, 0.3)[0]
    weights = fitlib.cp(X, 5, rng=3).weights
    np.testing.assert_array_equal(fitlib.cp(X, 5, rng=np.random.default_rng(3)).weights, weights)
    assert not np.array_equal(fitlib.cp(X, 5, rng=4).weights, weights)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("shape", "rank"), [((90, 90, 90), 8), ((50, 50, 50), 20), ((4, 400, 300), 6)]
)
def test_extra_memory_is_less_than_one_copy(shape, rank, order):
    X = np.asarray(planted(4, shape, rank, 0.1)[0], order=order)
    fitlib.cp(X, rank)
    tracemalloc.start()
    fitlib.cp(X, rank)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


def test_the_result_goes_straight_into_tensorly_and_tlviz():
    X = planted(5, (7, 6, 5), 2, 0.1)[0]
    fit = fitlib.cp(X, 2)
    dense = fit.to_tensor()
    np.testing.assert_allclose(tensorly.cp_to_tensor(fit), dense)
    assert tensorly.cp_tensor.CPTensor(fit).shape == X.shape
    assert misfit(X, parafac(X, 2, init=fit)) == pytest.approx(fit.error, rel=1e-4)
    assert tlviz.model_evaluation.relative_sse(fit, X) == pytest.approx(fit.error**2)
    assert tlviz.factor_tools.factor_match_score(fit, fit) == pytest.approx(1.0)
    assert tlviz.postprocessing.postprocess(fit, X)[1][0].shape == (7, 2)
    np.testing.assert_array_equal(fit.to_tensor(), dense)


def test_the_result_is_frozen_and_can_be_copied():
    fit = fitlib.cp(small(), 2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.error = 0.0
    for twin in pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit), dataclasses.replace(fit):
        assert repr(twin) == repr(fit)
        assert twin != fit
        np.testing.assert_array_equal(twin[0], fit.weights)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    shape=st.lists(st.integers(1, 7), min_size=3, max_size=5).map(tuple),
    rank=st.integers(1, 4),
    seed=st.integers(0, 1000),
    nonneg=st.booleans() | st.sets(st.integers(0, 2)),
    kind=st.sampled_from(["gaussian", "sparse counts", "gaps", "one gap", "thin"]),
)
def test_any_tensor_gets_a_well_formed_fit(shape, rank, seed, nonneg, kind):
    rng = np.random.default_rng(seed)
    X = rng.poisson(0.2, shape) * 1.0 if kind == "sparse counts" else rng.standard_normal(shape)
    if kind == "gaps" and min(shape) > 1:
        X[np.indices(shape).sum(axis=0) % 3 == 0] = np.nan
    if kind == "one gap" and min(shape) > 1:
        X.flat[seed % X.size] = np.nan
    if kind == "thin":  # a few cells, among them one in every slice
        seen = rng.random(shape) < 0.1
        seen[tuple(np.arange(max(shape)) % length for length in shape)] = True
        X[~seen] = np.nan
    rank = min(rank, X.size // max(shape))
    fit = fitlib.cp(X, rank, nonneg=nonneg)
    assert fit.shape == shape
    assert np.all(np.diff(fit.weights) <= 0)
    assert fit.weights[-1] >= 0
    for mode, factor in enumerate(fit.factors):
        np.testing.assert_allclose(np.linalg.norm(factor, axis=0), 1.0)
        assert factor.min() >= 0 or not (nonneg is True or (nonneg and mode in nonneg))
    assert fit.error <= 1 + 1e-12
    if np.nansum(X**2):
        assert fit.error == pytest.approx(misfit(X, fit), abs=1e-7)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(seed=st.integers(0, 1000), modes=st.permutations(range(3)), power=st.integers(-300, 300))
def test_the_fit_follows_a_change_of_units_and_of_mode_order(seed, modes, power):
    X = planted(seed, (9, 7, 8), 2, 0.02)[0]
    fit = fitlib.cp(X, 2)
    other = fitlib.cp(X.transpose(modes) * 10.0**power, 2)
    assert other.error == pytest.approx(fit.error, rel=1e-4)
    np.testing.assert_allclose(other.weights / 10.0**power, fit.weights, rtol=0.01)
    assert agreement(other, (None, [fit.factors[mode] for mode in modes])) > 0.9999


@pytest.mark.filterwarnings("error")
def test_cells_near_underflow_do_not_upset_the_start(capfd):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X = np.zeros((4, 4, 4))
        X[np.diag_indices(4, 3)] = 10.0 ** -rng.integers(0, 320, 4)
        X[0, 0, 0] = 1.0
        X += 10.0 ** -rng.integers(100, 320, X.shape) * (rng.random(X.shape) < 0.3) * (seed % 2)
        assert fitlib.cp(X, 2 + seed % 3).error < 1e-6
    assert capfd.readouterr() == ("", "")
