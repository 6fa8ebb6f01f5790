"""The "auto" rule and the bands, on samples, curves and seeds that were not used to tune them."""

import numpy as np
import pytest

import fitlib
from benchmarks.curve_quality import band_coverage, default_trials, groups, rule_costs, typical
from benchmarks.noise_quality import (
    CORRELATED,
    HARD_DRIFTS,
    SKEWED,
    UNTRIMMED,
    WILD,
    decays_trimmed,
    drifting,
    noise_figures,
    skewed_figures,
    wild_costs,
)


@pytest.fixture(scope="module")
def cost():
    return rule_costs(draws=20, seed=31)[1].swapaxes(0, 1)


def test_auto_is_close_to_the_best_degree_between_the_points(cost):
    auto = cost[0]
    assert typical(auto) <= 1.2
    assert np.mean(auto > 10) <= 0.004
    assert auto.max() < 100


def test_auto_beats_every_classical_rule(cost):
    for classical in cost[1:]:
        assert typical(cost[0]) < typical(classical)
        assert np.mean(cost[0] > 10) < np.mean(classical > 10)


def test_bands_cover_after_the_choice_where_textbook_bands_do_not():
    cases, bands = band_coverage(draws=5, seed=32)
    assert bands[:, 0].mean() < 0.92
    for name, rows in groups(cases):
        assert bands[rows, 1].mean() >= 0.93, name
        assert np.median(bands[rows, 2]) <= 1.5, name


@pytest.mark.parametrize("rule", ["gcv", "loo", "bic"])
def test_bands_cover_after_a_classical_rule_too(rule):
    assert band_coverage(draws=1, seed=33, rule=rule)[1][:, 1].mean() >= 0.93


def test_observation_bands_cover_new_observations():
    rng, x = np.random.default_rng(34), np.linspace(0, 3, 45)
    covered = []
    for y, new in np.sqrt(x + 0.3) * np.cos(2 * x) + rng.normal(0, 0.05, (300, 2, 45)):
        low, high = fitlib.polyfit(x, y).band(x, observation=True)
        covered.append((low <= new) & (new <= high))
    assert 0.94 <= np.mean(covered) <= 0.97


def test_on_white_noise_the_default_is_near_the_best_degree_and_keeps_its_points():
    cost, lost, _ = default_trials(draws=1, seed=35)
    assert typical(cost) <= 1.15
    assert lost.mean() <= 0.01


@pytest.mark.parametrize("kind", WILD)
def test_wild_points_cost_little_more_than_deleting_them_by_hand(kind):
    cost = wild_costs(kind, draws=4, seed=36)
    assert np.median(cost) <= 1.01
    assert np.mean(cost <= 2) >= 0.9


@pytest.mark.parametrize("kind", CORRELATED)
def test_under_correlated_noise_the_fit_is_good_and_its_band_honest(kind):
    figures = noise_figures(CORRELATED[kind], draws=4, seed=37)
    assert figures["cost"] <= 1.35
    assert figures["covers"] >= 0.9
    assert figures["width"] <= 2


@pytest.mark.parametrize("kind", UNTRIMMED)
def test_skewed_or_uneven_noise_is_not_trimmed(kind):
    assert noise_figures(UNTRIMMED[kind], draws=4, seed=38)["lost"] <= 0.03


@pytest.mark.parametrize("sample", SKEWED)
def test_on_skewed_x_the_fit_follows_the_points_and_matches_the_best_degree(sample):
    figures = skewed_figures(sample, draws=3, seed=39, crowded=True)
    assert figures["at points"] <= 1
    assert figures["cost"] <= 1


@pytest.mark.parametrize(("kept", "points"), HARD_DRIFTS)
def test_bands_cover_under_a_very_slow_drift_and_on_few_points(kept, points):
    figures = noise_figures(drifting(kept), draws=12, seed=40, sizes=(points,))
    assert figures["covers"] >= 0.9
    assert figures["width"] <= 2


def test_bands_cover_detail_in_the_gaps():
    figures = [skewed_figures(sample, draws=3, seed=41, crowded=False) for sample in SKEWED]
    assert np.mean([row["covers"] for row in figures]) >= 0.9


def test_the_start_of_a_fast_decay_is_kept():
    assert np.mean([decays_trimmed(length, 40, seed=42) for length in (1, 1.5, 3)]) <= 0.01
