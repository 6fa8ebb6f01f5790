"""Judge the first points by their neighbours alone. Reverse the arrays to judge the last.

A polynomial is least sure of itself at an end, so the whole curve is a poor judge there. It excuses
a wild point if it is wiggly somewhere else, and blames the start of a decay too fast for it. Here
three accounts of the end compete: a gentle bend, a sharp start, and wild points. Each is a small
regression, whose cost is its sum of squares in units of the noise, plus a price for each term.
"""

import numpy as np

from fitlib._checks import Floats
from fitlib.poly.noise.neighbours import Mask

_DEGREE = 6  # of the bend, at most
_SPAN = 4  # it is fitted to as many neighbours as this many terms of the whole curve cover,
_NEIGHBOURS = 8, 40  # within these limits
_FEWEST = 4  # neighbours, which leave one to spare after a parabola
_APART = 2  # a bend that must reach across more mean spacings proves nothing wild,
_FOLLOWED = 2  # nor does one that leaves this many times the noise's variance
# These were set by simulation. A decay faster than the first cannot be told from a wild point.
_DECAYS = np.array([0.3, 0.45, 0.6, 0.75])  # from each point to the next
_ROOTS = np.array([1 / 3, 1 / 2])  # of the distance from the end
_DECAY_PRICE, _ROOT_PRICE = -2.5, 2  # against wild points: a decay has the benefit of the doubt
_TERM, _TERM_IF_SHARP = 7, 12  # a sharp start is seldom found on a curve that also bends
_CHANCE = 4  # noise alone often saves this much, which is two standard deviations
_CLEAR = 0.6  # of the usual limit's square, as two points are judged here and not all of them


def judge_end(
    wild: Mask, t: Floats, y: Floats, weights: Floats, limit: float, points_a_term: float
) -> None:
    """Amend the verdict `wild` on the first points, in place.

    `weights` are one over the noise's standard deviation, and `limit` is in standard deviations.
    """
    run, count = max(int(wild.argmin()), 1), int(np.clip(_SPAN * points_a_term, *_NEIGHBOURS))
    near = np.r_[:run, run + np.flatnonzero(~wild[run:])[:count]]
    if len(near) - run < _FEWEST:
        return
    on_bend, on_sharp_start, trusted = _savings(t[near], y[near], weights[near], run)
    if on_sharp_start < 0 or on_bend < _CHANCE:
        wild[:run] = False
    elif trusted and on_bend > _CLEAR * limit**2:
        wild[0] = True


def _savings(t: Floats, y: Floats, weights: Floats, run: int) -> tuple[float, float, bool]:
    """What is saved by calling the first `run` points wild: on a bend, and on a sharp start.

    Also whether the bend can be trusted to predict them.
    """
    u = (t - t[0]) / (t[-1] - t[0] or 1.0)
    size = min(_DEGREE, (len(t) - run) // 2) + 1
    bend = np.column_stack([np.vander(u, size, increasing=True), y - y[-1]]) * weights[:, None]
    terms = np.arange(size - 1)  # past a line
    others = _misfits(bend[run:])[1:]
    scale = max(others[-1] / (len(t) - run - size), 1)  # if even they are not followed
    costs = others / scale + _TERM * terms
    wild = float(costs.min())
    bent = float((_misfits(bend)[1:] / scale + _TERM * terms).min())

    places = np.cumsum(np.diff(t, prepend=t[0]) != 0)
    starts = np.concatenate([_DECAYS[:, None] ** places, u ** _ROOTS[:, None]]) * weights
    with_starts = np.dstack([starts, np.broadcast_to(bend, (len(starts), *bend.shape))])
    prices = np.repeat([_DECAY_PRICE, _ROOT_PRICE], [len(_DECAYS), len(_ROOTS)])[:, None]
    sharp = (_misfits(with_starts)[:, 2:] / scale + _TERM_IF_SHARP * terms + prices).min()
    # A bend that needed its last term may well need another.
    trusted = scale < _FOLLOWED and wild < costs[-1] and u[run] * (len(t) - run) < _APART
    return bent - wild, sharp - wild, trusted


def _misfits(columns: Floats) -> Floats:
    """The squares of the last column that are left by the first, by the first two, and so on."""
    squares = np.linalg.qr(columns, "r")[..., ::-1, -1] ** 2
    return np.cumsum(squares, axis=-1)[..., -2::-1]
