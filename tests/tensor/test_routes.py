"""Every turning of the search has tensors that need it."""

import re
from unittest.mock import Mock

import numpy as np
import pytest

import fitlib
from benchmarks.tensor_problems import planted
from benchmarks.tensor_routes import FOR_QUALITY, FOR_SPEED, trial
from fitlib.tensor.search import exchange
from fitlib.tensor.search import route as module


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
