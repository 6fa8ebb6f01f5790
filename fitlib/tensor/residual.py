"""Look in a model's residual for a term that it has missed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor import noise
from fitlib.tensor._kernels.driver import ROUNDING
from fitlib.tensor.data import Data, sum_of_squares
from fitlib.tensor.diagnostics import to_tensor
from fitlib.tensor.run import Run

_SAMPLE = 2**14
"""The most observed cells of a residual that are searched, so that a large tensor costs no more."""

_SWEEPS, _TOL = 10, 1e-4
"""A term that stands above the noise is found in a few sweeps, and need not be found exactly."""


def holds_signal(run: Run) -> bool:
    """Whether the residual holds a rank-one term that white noise would not."""
    data, cells = run.data, _sample(run.data)
    values = _residual(data, run.stack, cells)
    seen = values.size
    if data.gaps:
        seen = int(np.count_nonzero(data.gaps.seen.transpose(data.positions)[cells]))
    rest = Data(values, None, tuple(range(values.ndim)), math.sqrt(sum_of_squares(values)))
    start = rest.stack(_leading(values))
    left = Run.begin(rest, start).advance(rest.problem(), _SWEEPS, _TOL).error
    fitted = len(run.stack) if values.size == data.values.size else 0
    taken = noise.strength(1.0, max(left, ROUNDING), values.shape, seen, fitted + 1)
    # With zeros in the gaps, a term takes only the observed share of what it would.
    return taken * values.size / max(seen, 1) > 1.0


def further_term(run: Run) -> list[Floats]:
    """A guess at what a model has missed. It is zero outside the sample, until a sweep is made."""
    cells = _sample(run.data)
    term = [np.zeros((length, 1)) for length in run.data.shape]
    sampled = _leading(_residual(run.data, run.stack, cells))
    for vector, at, part in zip(term, cells, sampled, strict=True):
        vector[at] = part
    return term


def leftover(run: Run) -> Data:
    """The whole residual, as data with the same gaps and layout."""
    data = run.data
    values = _residual(data, run.stack, (slice(None),) * len(data.shape)).transpose(data.axes)
    return Data(
        np.ascontiguousarray(values), data.gaps, data.axes, math.sqrt(sum_of_squares(values))
    )


@contextmanager
def filled(data: Data, fill: Floats) -> Iterator[Data]:
    """The data, with `fill` times their norm in their gaps for the length of a block.

    A copy would cost more than a sweep. Data with gaps are never the caller's own array, but
    searches that run together must not share them.
    """
    assert data.gaps
    guesses = data.norm * fill
    data.values[data.gaps.cells] = guesses
    yield Data(data.values, None, data.axes, math.sqrt(data.norm**2 + sum_of_squares(guesses)))
    data.values[data.gaps.cells] = 0.0


def _leading(values: Floats) -> list[Floats]:
    """The strongest direction in the shortest mode, then in the next of what lies along that one.

    Sweeps from a random start, or from the largest cell, often miss a term well above the noise.
    """
    modes = sorted(range(values.ndim), key=values.shape.__getitem__)
    rest, vectors = values.transpose(modes), {}
    for mode in modes[:-1]:
        matrix = rest.reshape(values.shape[mode], -1)
        vectors[mode] = np.linalg.eigh(matrix @ matrix.T)[1][:, -1:]
        rest = vectors[mode].T @ matrix
    vectors[modes[-1]] = _unit(rest)
    return [vectors[mode] for mode in range(values.ndim)]


def _unit(fibre: Floats) -> Floats:
    return fibre.reshape(-1, 1) / (np.linalg.norm(fibre) or 1.0)


def _sample(data: Data) -> tuple[slice, ...]:
    """Evenly spaced indices of each mode, which pick out about `_SAMPLE` observed cells at most."""
    kept, steps = list(data.shape), [1] * len(data.shape)
    while math.prod(kept) * data.observed > _SAMPLE * data.values.size:
        mode = kept.index(max(kept))
        steps[mode] += 1 + steps[mode] // 4
        kept[mode] = -(-data.shape[mode] // steps[mode])
    return tuple(slice(None, None, step) for step in steps)


def _residual(data: Data, stack: Floats, cells: tuple[slice, ...]) -> Floats:
    """Part of a model's residual, in the caller's order of modes; zero where cells are missing."""
    residual = data.values.transpose(data.positions)[cells] / (data.norm or 1.0)
    if len(stack):
        parts = [factor[at] for factor, at in zip(data.unstack(stack), cells, strict=True)]
        residual -= to_tensor((None, parts))
    if data.gaps:
        residual *= data.gaps.seen.transpose(data.positions)[cells]
    return np.ascontiguousarray(residual)
