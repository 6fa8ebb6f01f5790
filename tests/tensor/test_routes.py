"""Every turning of the search has tensors that need it."""

import re
from unittest.mock import Mock

import numpy as np
import pytest

import fitlib
from benchmarks.tensor_problems import planted
from benchmarks.tensor_routes import FOR_QUALITY, FOR_SPEED, trial
from fitlib.tensor.data import prepare
from fitlib.tensor.run import Run
from fitlib.tensor.search import exchange
from fitlib.tensor.search import route as module
from fitlib.tensor.search.compress import compress


def name(route):
    return route.function.partition(".")[2]


def test_each_condition_on_the_map_has_a_case():
    mapped = set(re.findall(r"^([a-z_]+)  ", module.__doc__, re.M))
    assert len(mapped) > 10
    assert mapped <= set(map(name, FOR_QUALITY + FOR_SPEED))


@pytest.mark.parametrize("route", FOR_QUALITY, ids=name)
def test_without_it_fits_are_missed(route):
    seeds = range(route.seeds)
    assert trial(route, seeds, shut=False)[0] == 0
    assert any(trial(route, [seed], shut=True)[0] for seed in seeds)


@pytest.mark.parametrize("route", FOR_SPEED, ids=name)
def test_without_it_fits_take_a_third_longer(route):
    (misses, work), (_, harder) = (trial(route, range(route.seeds), shut) for shut in (False, True))
    assert misses == 0
    assert harder > 4 / 3 * work


def test_a_scan_does_not_seek_the_strongest_terms_for_too_low_a_rank(monkeypatch):
    X = planted(0, (30, 40, 25), 4, 0.1)[0]
    monkeypatch.setattr(exchange, "_pruned", spy := Mock(wraps=exchange._pruned))
    assert fitlib.choose_rank(X, 5).rank == 4
    assert not spy.called
    fitlib.cp(np.tile(X, 3), 2)
    assert spy.called


def test_the_right_model_of_a_core_with_little_outside_it_is_seen_to_leave_only_noise():
    def alarm(seed):
        X, truth = planted(seed, (24, 22, 30), 18, 0.01)
        compression = compress(prepare(X), 18, seed)
        core = compression.core
        start = core.stack(
            [basis.T @ factor for basis, factor in zip(compression.bases, truth, strict=True)]
        )
        return not compression.leaves_noise(Run.begin(core, start).advance(core.problem(), 20))

    assert sum(map(alarm, range(40))) <= 1
