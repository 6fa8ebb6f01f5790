"""The first guess at a few gaps, against the values that were taken out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.tensor_problems import planted
from fitlib.tensor.data import prepare
from fitlib.tensor.search.regress import regressed

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def completed(X, missing, rank):
    """X with guesses in place of its `missing` cells."""
    gapped = X.copy(order="K")
    gapped[missing] = np.nan
    data = prepare(gapped)
    data.values[data.gaps.cells] = data.norm * data.scale * regressed(data, rank, 0)
    return np.where(missing, data.values.transpose(data.positions), X)


def at_random(shape, share=0.01):
    return np.random.default_rng(0).random(shape) < share


@quick
@given(st.tuples(*[st.integers(12, 70)] * 3), st.integers(1, 6), st.sampled_from([1e-150, 1, 1e90]))
def test_exact_data_come_back(shape, rank, scale):
    X = scale * planted(0, shape, rank)[0]
    guess = completed(X, at_random(shape), rank)
    np.testing.assert_allclose(guess / scale, X / scale, atol=1e-7)


@pytest.mark.parametrize("gaps", ["at random", "in long fibres", "in short fibres", "in a box"])
@pytest.mark.parametrize("shape", [(90, 40, 30), (20, 60, 25, 18)])
def test_a_guess_is_off_by_little_more_than_the_noise(shape, gaps):
    noise, missing = 0.001, np.zeros(shape, bool)
    X = planted(0, shape, 10, noise, spread=0.05)[0]
    if gaps == "in a box":
        missing[tuple(slice(length // 4) for length in shape)] = True
    elif gaps.endswith("fibres"):
        along = max(shape) if "long" in gaps else min(shape)
        missing |= at_random([1 if length == along else length for length in shape])
    else:
        missing = at_random(shape)
    misfit = (completed(X, missing, 10) - X)[missing]
    assert np.mean(misfit**2) < 5 * noise**2 * np.mean(X**2)


def test_a_guess_is_the_regression_on_the_rest_of_its_fibre():
    X, missing = np.random.default_rng(0).uniform(1, 2, (9, 7, 8)), np.zeros((9, 7, 8), bool)
    missing[[2, 3, 7], 0, 0] = True
    gone, (first, *whole) = missing[:, 0, 0], X.reshape(9, -1).T
    rule = np.linalg.lstsq(np.array(whole)[:, ~gone], np.array(whole)[:, gone])[0]
    np.testing.assert_allclose(completed(X, missing, 3)[missing], first[~gone] @ rule)


def test_spikes_do_not_echo_in_the_gaps():
    X, missing = planted(0, (40, 20, 20), 3)[0], at_random((40, 20, 20))
    X.flat[np.random.default_rng(0).choice(X.size, 10)] = 1e4
    for axis in range(3):  # whichever the guess takes, a gap shares a fibre with a spike
        assert np.any((X == 1e4).any(axis=axis) & missing.any(axis=axis))
    np.testing.assert_allclose(completed(X, missing, 3), X, atol=1e-7)


def test_the_layout_in_memory_has_no_effect():
    X, missing = planted(0, (47, 30, 47), 2, 0.1)[0], at_random((47, 30, 47), 0.05)
    np.testing.assert_allclose(completed(X.copy("F"), missing, 2), completed(X, missing, 2))


def test_pieces_of_zeros_give_zeros():
    X = planted(0, (40, 40, 40), 3)[0]
    X[::2] = 0.0
    np.testing.assert_allclose(completed(X, at_random(X.shape), 3), X, atol=1e-7)
