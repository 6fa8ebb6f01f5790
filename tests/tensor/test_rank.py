"""`choose_rank`: its evidence, its choice, and its doubts."""

from dataclasses import replace
from unittest.mock import Mock, patch

import numpy as np
import pandas as pd
import pytest
from tensorly.datasets import load_covid19_serology, load_IL2data

import fitlib
from benchmarks.rank_quality import coloured, many_terms
from benchmarks.tensor_problems import planted
from fitlib.tensor import outliers
from fitlib.tensor.data import prepare
from fitlib.tensor.diagnostics import core_consistency
from fitlib.tensor.ladder import rivalled_fit
from fitlib.tensor.search import route
from fitlib.tensor.search.restarts import BRISK, Task
from fitlib.tensor.search.route import rival, search
from tests.tensor.cases import amino, misfit, small
from tests.tensor.test_outliers import peaks


def test_the_evidence_describes_the_fits():
    X = np.asfortranarray(planted(0, (6, 6, 6), 3, 0.01)[0])
    scan = fitlib.choose_rank(X, 5)
    table = pd.DataFrame(scan.evidence)
    errors = np.array([misfit(X, fit) for fit in scan.fits])
    assert (scan.rank, scan.mixed, scan.past_max_rank) == (3, False, False)
    assert scan.fit.rank == 3
    assert list(table["rank"]) == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(table.error, errors[1:])
    np.testing.assert_allclose(table.ratio, errors[1:] / errors[:-1])
    np.testing.assert_allclose(table.predicted.cumprod()[2:], [0.882, 0.839, 0.793], atol=1e-3)
    assert table.core_consistency[2] == pytest.approx(core_consistency(X, scan.fit))
    assert table.agreement[2] > 0.999
    assert [line.split()[1] for line in repr(scan).splitlines() if line[0] == ">"] == ["3"]


@pytest.mark.parametrize(
    ("X", "rank"),
    [
        (small(), 2),
        (small().astype(np.float32) / np.float32(7), 2),
        (np.ones((4, 4, 4)), 1),
        (np.zeros((4, 4, 4)), 0),
        (planted(1, (50, 40, 30), 3)[0], 3),
        (planted(1, (12, 10, 9), 3, missing=0.6)[0], 3),
        (planted(1, (20, 20, 20), 3, 1e-4, spread=1e3)[0], 3),
    ],
)
def test_data_without_much_noise_get_their_own_rank(X, rank):
    scan = fitlib.choose_rank(X, 4)
    assert (scan.rank, scan.past_max_rank) == (rank, False)


@pytest.mark.parametrize("noise", [0.0, 0.02])
def test_terms_of_very_different_sizes_raise_no_doubts(noise):
    for seed in range(4):
        scan = fitlib.choose_rank(planted(seed, (40, 35, 45), 4, noise, spread=30)[0], 6)
        assert (scan.rank, scan.mixed) == (4, False)


def test_noise_gets_a_usable_fit_with_no_terms():
    X = np.random.default_rng(0).standard_normal((9, 8, 7))
    fit = fitlib.choose_rank(X, 3).fit
    assert (fit.rank, fit.error, fit.collinearity, fit.congruence) == (0, 1.0, 0.0, 0.0)
    np.testing.assert_array_equal(fit.to_tensor(), np.zeros(X.shape))
    assert fit.scores(X).shape == (9, 0)
    assert "rank 0" in repr(fit)


def test_it_knows_whether_max_rank_was_enough():
    X = planted(2, (15, 14, 13), 5, 0.05)[0]
    short, enough = fitlib.choose_rank(X, 3), fitlib.choose_rank(X, 5)
    assert (short.rank, short.past_max_rank) == (3, True)
    assert "past max_rank" in short.reason
    assert (enough.rank, enough.past_max_rank) == (5, False)


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_a_stuck_fit_is_not_taken_for_the_end_of_the_terms(monkeypatch, missing):
    def stuck_at_three(data, rank, nonneg, seed, below, haste):
        fit, agreement = rivalled_fit(data, rank, nonneg, seed, below, haste)
        if rank in (3, 4) and below is None:
            fit = replace(fit, error=rivalled_fit(data, 2, nonneg, seed)[0].error)
        return fit, agreement

    X = 1e3 * planted(4, (15, 14, 13), 3, 0.05, missing=missing)[0]
    monkeypatch.setattr("fitlib.tensor.ladder.rivalled_fit", stuck_at_three)
    assert fitlib.choose_rank(X, 2).past_max_rank
    assert fitlib.choose_rank(X, 3).fit.error == pytest.approx(fitlib.cp(X, 3).error, rel=1e-4)


def test_max_rank_may_be_the_highest_there_is():
    assert fitlib.choose_rank(small(), 9).rank == 2


def test_non_negative_scans():
    scan = fitlib.choose_rank(planted(3, (15, 14, 13), 3, 0.05, nonneg=True)[0], 5, nonneg=True)
    assert scan.rank == 3
    assert all(factor.min() >= 0 for fit in scan.fits[1:] for factor in fit.factors)


@pytest.mark.parametrize("nonneg", [False, True])
def test_amino_acids_keep_their_pure_standards(nonneg):
    scan = fitlib.choose_rank(amino()[0][:, ::3, ::2], 3, nonneg=nonneg)
    assert (scan.rank, scan.past_max_rank, scan.mixed) == (3, False, False)
    assert scan.outliers.shape == (0, 3)
    assert scan.outlying_slices == ()


def test_amino_acids_with_scatter_masked():
    X = amino()[0][:, 4::2].copy()
    X[:, np.arange(254, 451, 2)[:, None] < np.arange(240, 301) + 10] = np.nan
    assert fitlib.choose_rank(X, 5).rank == 3


def test_data_with_no_clear_rank_are_called_mixed():
    scan = fitlib.choose_rank(load_covid19_serology().tensor, 5)
    assert scan.mixed
    assert "mixed" in scan.reason
    # The second term is one receptor in all 438 samples: a feature, and not a bad sample.
    assert (scan.rank, scan.outlying_slices) == (2, ())
    assert "Term 2 is the slice at index 0 of mode 2" in scan.reason


@pytest.mark.parametrize(
    ("X", "nonneg"),
    [(load_covid19_serology().tensor, False), (load_IL2data().tensor, True)],
    ids=["serology", "IL-2"],
)
def test_neither_max_rank_nor_the_seed_moves_the_answer(X, nonneg):
    first = fitlib.choose_rank(X, 6, nonneg=nonneg)
    for seed, max_rank in enumerate([first.rank, first.rank + 1, 9]):
        scan = fitlib.choose_rank(X, max_rank, nonneg=nonneg, rng=seed)
        assert (scan.rank, scan.past_max_rank) == (first.rank, False)
        assert len(scan.evidence) == len(scan.fits) - 1 == max_rank


def test_small_terms_are_found_behind_large_ones():
    factors = planted(0, (20, 18, 16), 8)[1]
    X = np.einsum("r,ir,jr,kr->ijk", [10, 10, 1, 1, 1, 1, 1, 1], *factors)
    X += 0.05 * np.random.default_rng(0).standard_normal(X.shape)
    assert fitlib.choose_rank(X, 9).rank == 8
    assert fitlib.choose_rank(X, 3).past_max_rank


def test_only_stable_terms_call_for_another_scan(monkeypatch):
    X = planted(2, (15, 14, 13), 5, 0.05)[0]
    assert "Scan again" in fitlib.choose_rank(X, 3).reason
    monkeypatch.setattr("fitlib.tensor.ladder.rivalled_fit", lambda *a: (rivalled_fit(*a)[0], 0.2))
    scan = fitlib.choose_rank(X, 3)
    assert scan.past_max_rank and scan.mixed
    assert "Scan again" not in scan.reason


@pytest.mark.parametrize("kind", ["uneven", "proportional", "Poisson", "smooth"])
@pytest.mark.parametrize("seed", range(30_000, 30_002))
def test_noise_that_is_not_white_is_not_counted(kind, seed):
    X, rank = coloured(kind, seed)
    assert fitlib.choose_rank(X, rank + 1).rank == rank


@pytest.mark.parametrize("nonneg", [True, [0]])
def test_a_constraint_that_cannot_hold_is_named(nonneg):
    centred = peaks() - peaks().mean(axis=0)
    scan = fitlib.choose_rank(centred, 4, nonneg=nonneg)
    assert scan.mixed
    assert "constraint is what limits the fit" in scan.reason
    assert "no more than noise" not in scan.reason
    assert not fitlib.choose_rank(peaks(), 4, nonneg=nonneg).mixed


@pytest.mark.parametrize("unit", [1e307, 1e-307])
def test_the_unit_does_not_matter(unit):
    X = 10 * peaks()
    scan, plain = fitlib.choose_rank(X * unit, 4), fitlib.choose_rank(X, 4)
    assert scan.rank == plain.rank == 3
    assert scan.fit.error == pytest.approx(plain.fit.error)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(scan.fit.weights, plain.fit.weights * unit, rtol=1e-4)


def test_a_fit_that_was_grown_is_not_its_own_rival():
    for seed in range(8):
        X = planted(seed, (10, 10, 10), 13, 0.002, spread=0.01)[0]
        found = search(prepare(X), 13, (False,) * 3, 0, 1, BRISK)
        assert not np.array_equal(rival(found).stack, found.runs[0].stack)


def test_a_rival_that_is_stuck_in_the_core_raises_no_doubt():
    X, rank = many_terms(10_019)
    assert not fitlib.choose_rank(X, rank + 1).doubts


def test_a_second_try_at_a_term_on_noise_needs_only_one_rival():
    X = planted(0, (50, 45, 40), 3, 0.1)[0]
    below = rivalled_fit(prepare(X), 4, False, 0)[0]
    with patch.object(Task, "random", autospec=True, side_effect=Task.random) as starts:
        assert rivalled_fit(prepare(X), 5, False, 0, below)[0].error < below.error
    assert starts.call_count == 1


def test_a_smooth_function_is_scanned_once_with_no_refits_past_max_rank(monkeypatch):
    x = np.linspace(0, 1, 10)
    monkeypatch.setattr(outliers, "can_spare", rescans := Mock(wraps=outliers.can_spare))
    monkeypatch.setattr(route, "search", refits := Mock(wraps=route.search))
    assert fitlib.choose_rank(1 / (1 + x[:, None, None] + x[:, None] + x), 4).past_max_rank
    assert not rescans.called
    assert all(call.args[1] < 4 for call in refits.call_args_list)


def test_past_the_end_a_fit_that_gains_little_is_not_made_again(monkeypatch):
    def idle_at_five(data, rank, nonneg, seed, below, haste):
        assert rank < 5 or below is None
        fit, agreement = rivalled_fit(data, rank, nonneg, seed, below, haste)
        errors.append(0.9999 * min(errors) if rank == 5 else fit.error)
        return replace(fit, error=errors[-1]), agreement

    errors = []
    monkeypatch.setattr("fitlib.tensor.ladder.rivalled_fit", idle_at_five)
    last = fitlib.choose_rank(planted(0, (12, 11, 10), 2, 0.1)[0], 5).evidence[-1]
    assert last.predicted < last.ratio < 1
