"""What one rank-one term can take from pure noise.

Every test of "is this only noise?" compares a sum of squares with one of these:

- a term of a fit: `Terms.margin`; the last term of a scan: `strength`, as read by `verdict`;
- what a fit has left: `residual.holds_signal`; and in a core, `Compression.leaves_noise`;
- one cell's or slice's misfit: `outliers`; the difference between two terms: `determined.twins`.
"""

import math
from collections.abc import Sequence


def parameters(shape: Sequence[int]) -> int:
    """The free parameters of one term: its vectors' entries, less the scales they can trade."""
    return sum(shape) - len(shape) + 1


def share(shape: Sequence[int], observed: int, rank: int) -> float:
    """The share of the squared error left by `rank` terms that one more term's parameters take."""
    return parameters(shape) / max(observed - rank * parameters(shape), parameters(shape))


def reach(shape: Sequence[int]) -> float:
    """The most that a term takes from the squared error of white noise, in units of its variance.

    A term is free to search for the direction that suits the noise best, so it takes two or three
    times as much as its parameters would in a linear fit. The sum of the roots of the sides bounds
    the spectral norm of a Gaussian tensor.
    """
    return sum(math.sqrt(length) for length in shape) ** 2


def most_squares(count: int) -> float:
    """A sum that the squares of so many standard normal numbers seldom pass.

    It is their mean, three standard deviations, and an allowance for the skew of a few.
    """
    return count + 3 * math.sqrt(2 * count) + 10


def strength(before: float, after: float, shape: Sequence[int], observed: int, rank: int) -> float:
    """How far term number `rank`, which cut the error from `before` to `after`, stands above noise.

    This is the likelihood-ratio statistic for the term over `reach`, so noise stays below 1.
    """
    freedom = max(observed - rank * parameters(shape), 0)
    return max(2.0 * freedom * math.log(before / after) / reach(shape), 0.0)
