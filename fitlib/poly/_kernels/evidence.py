"""Weigh the hypotheses of `fitlib.poly.prior` against the data.

A hypothesis's weight is its marginal likelihood with the noise's level integrated out, taking the
data's coefficients as independent with variances 1 + amplitude × signal. A draw's `squares` are
its squared coefficients, with the last RSS in place of the constant's, over its ceiling: the
greatest squared norm that its curve may have. A hypothesis that passes the ceiling has no weight.
"""

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import compiled

_FAINT = 1e-5  # the variance that stands for "absent" in a geometric mean
_NEGLIGIBLE = 7  # a hypothesis this far below the best, in log evidence, has under 0.1% of a say

# The rows of `terms`: the log evidence at a misfit of 1, the curve's squared norm per unit of
# misfit, and which hypothesis it is.
TERMS = _EVIDENCE, _NORM, _AMPLITUDE, _SHAPE = range(4)


@compiled
def tabulate(
    squares: Floats,
    freedom: float,
    seen: Floats,
    reach: Floats,
    shapes: Floats,
    amplitudes: Floats,
    log_odds: Floats,
    factors: Floats,
    terms: Floats,
) -> int:
    """What all draws share, for each hypothesis that `squares`, their least, do not rule out.

    Fills a row of `factors`, which turn squares into a misfit, and a column of `terms`. Returns
    the number of hypotheses.
    """
    size, count, signal = len(squares), 0, np.empty(len(squares))
    for s in range(len(shapes)):
        # Given the coefficients before it, each one's variance lies between what its own Legendre
        # term contributes and what all terms do, `reach`. The geometric mean chooses about as well
        # as the exact likelihood, which would need a factorisation for each hypothesis.
        for k in range(size):
            signal[k] = np.sqrt(shapes[s, k] * reach[s, k]) * seen[k, k]
        signal[0] = power = 0.0
        for j in range(1, shapes.shape[1]):
            power += shapes[s, j]
        for a in range(len(amplitudes)):
            amplitude, misfit, evidence = amplitudes[a], 0.0, log_odds[s, a]
            step = 300 // (a + 4)  # variances under 10^(a + 4), multiplied without overflow
            for start in range(0, size, step):
                product = 1.0
                for i in range(np.uintp(start), np.uintp(min(start + step, size))):
                    variance = 1 + amplitude * signal[i]
                    factors[count, i] = factor = 1 / variance
                    product *= variance
                    misfit += factor * squares[i]
                evidence -= np.log(product) / 2
            norm = amplitude * power / freedom
            if norm * misfit > 1:
                break  # it only grows with the amplitude
            terms[_EVIDENCE, count], terms[_NORM, count] = evidence, norm
            terms[_AMPLITUDE, count], terms[_SHAPE, count] = amplitude, s
            count += 1
    return count


@compiled
def blend(
    misfits: Floats,
    log_misfits: Floats,
    freedom: float,
    terms: Floats,
    shapes: Floats,
    variances: Floats,
    means: Floats,
    totals: Floats,
) -> None:
    """Fill in each draw's prior variances (a weighted geometric mean), misfit and log evidence.

    The last three arguments come in as zeros.
    """
    (draws, count), size = misfits.shape, shapes.shape[1]
    logs, lengths = np.empty((count, size)), np.zeros(count)  # filled as they are needed
    evidence = np.empty(count)
    for draw in range(draws):
        best, total = -np.inf, 0.0
        for h in range(count):
            value = terms[_EVIDENCE, h] - freedom / 2 * log_misfits[draw, h]
            evidence[h] = value if terms[_NORM, h] * misfits[draw, h] <= 1 else -np.inf
        for h in range(count):
            if evidence[h] > best:
                best = evidence[h]
        for h in range(count):
            if evidence[h] > best - _NEGLIGIBLE:
                weight = np.exp(evidence[h] - best)
                total += weight
                means[draw] += weight * misfits[draw, h]
                for j in range(int(lengths[h]), size):
                    variance = terms[_AMPLITUDE, h] * shapes[int(terms[_SHAPE, h]), j]
                    if variance < _FAINT / 10:
                        break
                    logs[h, j], lengths[h] = np.log(1 + variance / _FAINT), j + 1
                for j in range(int(lengths[h])):
                    variances[draw, j] += weight * logs[h, j]
        means[draw] /= total
        totals[draw] = best + np.log(total)
        for j in range(size):
            log = variances[draw, j]
            variances[draw, j] = _FAINT * np.exp(log / total) if log else _FAINT


@compiled
def pair_sums(squares: Floats, signals: Floats, noises: Floats, scales: Floats) -> Floats:
    """For each row of `signals` and column of `noises`, whose sum is the coefficients' variance:

    the sum of square / variance, the product of scale × variance / (1 + signal), and the sum of
    signal / variance. The scales are there to keep the product within a float's range.
    """
    out = np.zeros((3, len(signals), len(scales)))
    for h in range(len(signals)):
        misfit, product, terms = out[0, h], out[1, h], out[2, h]
        for s in range(len(scales)):
            product[s] = 1.0
        for k in range(len(squares)):
            square, signal, noise = squares[k], signals[h, k], noises[k]
            shrink = 1 / (1 + signal)
            for s in range(len(scales)):
                variance = noise[s] + signal
                share = 1 / variance
                misfit[s] += square * share
                terms[s] += signal * share
                product[s] *= variance * shrink * scales[s]
    return out
