"""Points in the order of x, and what neighbours have in common."""

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib.poly.sample import Sample

type Order = NDArray[np.intp]
type Mask = NDArray[np.bool_]


def x_order(sample: Sample) -> Order:
    """The order of x. Ties are shuffled, in a way that owes nothing to the order of the rows."""
    order = sample.t.argsort()
    if np.diff(sample.t[order]).all():
        return order
    by_value = np.lexsort((sample.weighted(np.ones(sample.points)), sample.t, sample.y))
    shuffled = np.random.default_rng(0).permutation(by_value)
    return shuffled[sample.t[shuffled].argsort(kind="stable")]


def neighbour_correlation(residuals: Floats) -> float:
    """The correlation of each residual with the next."""
    return float(residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1.0))


def worst_stretch(places: Floats, values: Floats, share: float) -> tuple[slice, float]:
    """The `share` of the sorted places' range with the most of Σ values², and how much that is."""
    sums = np.concatenate([[0], np.cumsum(values**2)])
    stops = np.searchsorted(places, places + share * (places[-1] - places[0]), "right")
    inside = sums[stops] - sums[:-1]
    start = int(inside.argmax())
    return slice(start, stops[start]), float(inside[start] / (sums[-1] or 1.0))


def ranked(values: Floats, share: float) -> float:
    """The value that `share` of them do not pass: a quantile, without NumPy's overhead."""
    rank = max(round(share * len(values)) - 1, 0)
    return float(np.partition(values, rank)[rank])
