"""The sums behind the evidence for each pair of a curve and a noise: see `noise.drift`."""

import numpy as np

from fitlib._checks import Floats
from fitlib._compile import compiled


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
