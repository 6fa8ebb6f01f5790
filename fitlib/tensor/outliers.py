"""Cells and slices that would earn terms of their own: finding them, and setting them aside.

Here `values` is the whole tensor, in the caller's order of modes and with NaN in its gaps.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor import noise
from fitlib.tensor.diagnostics import leverage, normalise, to_tensor
from fitlib.tensor.lone import MOSTLY, Place, lone_terms, name
from fitlib.tensor.model import CPFit
from fitlib.tensor.score import least_squares

SPIKE = 0.5
"""A cell's squared misfit over the noise's reach. Much past this, it would earn a term."""

CROWD = 5
"""Spikes are sought this many times lower, since they swell the variance that judges them."""

ISOLATED = 8.0
"""A spike's misfit over that of each fibre through it. Uneven noise lifts the fibres as well."""

FEW = 0.25
"""The most of a mode's slices that can be exceptions. Beyond that, lone terms are the rule."""

NAMED = 5
"""Places that a sentence names before it only counts them."""

NOISELESS = 1e-9
"""A relative error below this is no guide to the noise."""


def spikes(values: Floats, fit: CPFit, aside: Collection[Place]) -> set[Place]:
    """The cells whose misfit stands far above the noise, and above all that lie in line with them.

    A spike shows in the misfit of the rank below the one whose new term would swallow it.
    """
    if fit.error < NOISELESS:
        return set()
    squares = _squared_misfit(values, fit)
    for place in aside:
        squares[_index(place)] = np.nan
    variance = squares.mean()
    if math.isnan(variance):
        variance = np.nanmean(squares)
    bar = SPIKE * noise.reach(values.shape)
    cells = np.unravel_index(np.flatnonzero(squares > bar * variance / CROWD), values.shape)
    heights = squares[cells]
    if not len(heights):
        return set()
    # Two spikes may share a fibre, so each is excused its largest neighbour.
    fibres = [np.moveaxis(squares, k, -1)[cells[:k] + cells[k + 1 :]] for k in range(values.ndim)]
    for fibre, index in zip(fibres, cells, strict=True):
        fibre[np.arange(len(index)), index] = np.nan
    largest = np.fmax.reduce(np.hstack(fibres), axis=1)[:, None]
    alone = ~np.isnan(largest[:, 0])
    for fibre in fibres:
        others = fibre < largest
        alone &= heights * others.sum(axis=1) >= ISOLATED**2 * fibre.sum(axis=1, where=others)
    rest = variance - heights[alone].sum() / np.count_nonzero(~np.isnan(squares))
    return set(map(tuple, np.transpose(cells)[alone & (heights > bar * rest)].tolist()))


def innocent(values: Floats, fit: CPFit, aside: Collection[Place], tail: float) -> set[Place]:
    """Those of the places set aside that a fit to the rest describes well after all.

    `tail` is the strength of the next term. Where the noise itself gives strong terms, a place
    needs more misfit to stand out.
    """
    whole = restored(values, fit, aside)
    squares = _squared_misfit(values, whole)
    parts = {place: np.array(squares[_index(place)]) for place in aside}
    for place in aside:
        squares[_index(place)] = np.nan
    variance = np.nanmean(squares) * max(1.0, NOISELESS / max(fit.error, 1e-16)) ** 2
    cleared = set()
    for place, part in parts.items():
        allowed = noise.reach(values.shape) * max(1.0, tail) * (1 if None in place else SPIKE)
        for mode, index in slices([place]):
            # A slice far stronger than the rest magnifies the errors in their terms.
            rest = np.delete(whole.factors[mode], index, axis=0)
            gain = leverage(rest, whole.factors[mode][[index]])[0]
            allowed += 2 * gain * noise.parameters(part.shape)
        if np.nansum(part - variance) <= allowed * variance:
            cleared.add(place)
    return cleared


def can_spare(values: Floats, aside: Collection[Place]) -> bool:
    """Whether the slices among these places are few, and the cells leave no slice empty."""
    taken = Counter(mode for mode, _ in slices(aside))
    gaps, modes = np.isnan(without(values, aside)), set(range(values.ndim))
    return not any(
        taken[mode] > FEW * values.shape[mode] or gaps.all(axis=tuple(modes - {mode})).any()
        for mode in modes
    )


def without(values: Floats, aside: Collection[Place]) -> Floats:
    """A copy with gaps for the cells, and zeros for the slices, which then steer no term."""
    kept = values.copy(order="K")
    for place in sorted(aside, key=lambda place: None in place):
        kept[_index(place)] = 0.0 if None in place else np.nan
    return kept


def slices(aside: Collection[Place]) -> list[tuple[int, int]]:
    """The mode and the index of each slice among some places."""
    return sorted(
        (mode, index)
        for place in aside
        for mode, index in enumerate(place)
        if None in place and index is not None
    )


def cells_in_slices(values: Floats, aside: Collection[Place]) -> int:
    """How many cells `without` sets to zero."""
    indices = Counter(mode for mode, _ in slices(aside))
    return values.size - math.prod(side - indices[mode] for mode, side in enumerate(values.shape))


def restored(values: Floats, fit: CPFit, aside: Collection[Place]) -> CPFit:
    """A fit made without some slices, with their scores put in as for new samples."""
    if not fit.rank or not slices(aside):
        return fit
    factors = [factor.copy() for factor in fit.factors]
    values = without(values, [place for place in aside if None not in place])
    for mode, index in slices(aside):
        nonneg = np.broadcast_to(fit.nonneg, values.ndim)[mode]
        scores = least_squares(values.take([index], axis=mode), fit.factors, mode, nonneg)[0][0]
        factors[mode][index] = scores / np.where(fit.weights > 0, fit.weights, np.inf)
    weights, factors = normalise((fit.weights, factors))
    order = np.argsort(-weights, kind="stable")
    return replace(fit, weights=weights[order], factors=[factor[:, order] for factor in factors])


def account(values: Floats, fit: CPFit, aside: Collection[Place]) -> list[str]:
    """Sentences on what was set aside, and on a slice that outweighs all the others."""
    cells = sorted(place for place in aside if None not in place)
    parts = sorted((place for place in aside if None in place), key=lambda p: slices([p]))
    said = []
    for why, places in ("as spikes", cells), ("for needing terms of their own", parts):
        if names := "; ".join(name(place, fit.labels) for place in places[:NAMED]):
            more = f"; and {len(places) - NAMED} more" * (len(places) > NAMED)
            said.append(f"Set aside {why}: {names}{more}.")
    for place in dict.fromkeys([*parts, *lone_terms(fit).values()]):
        if None in place and np.nansum(values[_index(place)] ** 2) > MOSTLY * np.nansum(values**2):
            said.append(f"If {name(place, fit.labels)} is in other units, scale it: it is huge.")
    return said


def _squared_misfit(values: Floats, fit: CPFit) -> Floats:
    """In units of the largest term, beside which a code for "missing" may well be infinite."""
    misfit = to_tensor(fit)
    misfit -= values
    with np.errstate(over="ignore"):
        misfit *= 1 / (fit.weights.max() or 1.0)
        return np.square(misfit, out=misfit)


def _index(place: Place) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in place)
