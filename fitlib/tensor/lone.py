"""Terms that describe one slice or one cell of a tensor, and nothing that its samples share."""

from typing import TYPE_CHECKING

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor.diagnostics import leverage
from fitlib.tensor.inputs import Labels
from fitlib.tensor.status import Status

if TYPE_CHECKING:
    from fitlib.tensor.model import CPFit

type Place = tuple[int | None, ...]
"""A cell has an index in every mode. A slice has one, and None in the others."""

MOSTLY = 0.9
"""The share of a vector's sum of squares above which one entry is nearly all of it."""

CHANCE = 1e-4
"""How seldom random vectors may be as lopsided. Short ones often have one large entry."""

UNMEASURED = 1e-3
"""Measured data leave more error than this. A fit that leaves less, and has not converged, is
chasing the tail of a smooth function, whose end slices look lone one after another."""


def lone_terms(fit: CPFit) -> dict[int, Place]:
    """The terms that lie in one slice or one cell, by position, each with that place."""
    places: dict[int, Place] = {}
    for term in np.flatnonzero(fit.weights).tolist():
        squares = [factor[:, term] ** 2 for factor in fit.factors]
        modes = [k for k, vector in enumerate(squares) if _lopsided(vector, 1)]
        if modes and all(vector.max() > MOSTLY for vector in squares):
            places[term] = tuple(int(vector.argmax()) for vector in squares)
        elif modes:
            places[term] = _slice(fit, modes[0], squares[modes[0]].argmax())
    return places


def lone_places(fit: CPFit) -> set[Place]:
    """The places of lone terms or, failing those, the slices that a mix of terms has to itself.

    Terms that share a vector can trade the rest of themselves, which hides a lone one. Leverage is
    the most that any mix of the terms can put into one slice.
    """
    if fit.error < UNMEASURED and fit.status not in (Status.CONVERGED, Status.UNDETERMINED):
        return set()
    places = set(lone_terms(fit).values())
    if places or not fit.weights.any():
        return places
    for mode, factor in enumerate(fit.factors):
        shares = leverage(factor[:, fit.weights > 0])
        if _lopsided(shares, fit.rank):
            places.add(_slice(fit, mode, shares.argmax()))
    return places


def describe(fit: CPFit) -> list[str]:
    """A sentence for each lone term. Terms are counted from 1."""
    return [
        f"Term {term + 1} is {name(place, fit.labels)} alone."
        for term, place in lone_terms(fit).items()
    ]


def name(place: Place, labels: Labels) -> str:
    """A place in the caller's words, such as "the slice at sample = B7"."""
    if None not in place and not any(label.named for label in labels):
        return f"the cell {place}"
    parts = [
        f"{label.name} = {index if label.coordinates is None else label.coordinates[index]}"
        if label.named
        else f"index {index} of mode {mode}"
        for mode, (label, index) in enumerate(zip(labels, place, strict=True))
        if index is not None
    ]
    return f"the {'slice' if None in place else 'cell'} at {', '.join(parts)}"


def _lopsided(shares: Floats, rank: int) -> bool:
    """Whether an index has nearly all of a direction in the span of `rank` vectors, not by luck."""
    if shares.max() <= MOSTLY or len(shares) <= rank:
        return False
    from scipy.special import betainc  # slow to import

    # Among random vectors, each share has a beta distribution.
    odds = betainc((len(shares) - rank) / 2, rank / 2, max(1 - shares.max(), 0))
    return bool(len(shares) * odds < CHANCE)


def _slice(fit: CPFit, mode: int, index: np.intp) -> Place:
    return tuple(int(index) if k == mode else None for k in range(len(fit.factors)))
