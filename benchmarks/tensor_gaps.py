"""What a few missing cells cost `cp`, on tensors of random shapes and kinds.

``python -m benchmarks.tensor_gaps`` prints the figures in about six minutes.
"""

from functools import partial
from typing import Any

import numpy as np

import fitlib
from benchmarks.harness import measure
from benchmarks.tensor_problems import planted
from fitlib._checks import Floats

KINDS: list[dict[str, Any]] = [{}, {}, {"cosine": 0.5}, {"cosine": 0.9}, {"spread": 0.05}]
NOISES = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0
AIM = 4
STARTS = 5


def costs(seed: int) -> tuple[list[float], str]:
    """The time with 1% of cells missing over that with none, for each `rng`; and the tensor."""
    rng = np.random.default_rng(seed)
    shape = tuple((rng.integers(30, 130, 3) if seed % 6 else rng.integers(15, 36, 4)).tolist())
    rank, noise = min(int(rng.integers(2, 25)), *shape), float(rng.choice(NOISES))
    kind = KINDS[seed % len(KINDS)]
    X = planted(seed, shape, rank, noise, **kind)[0]
    gapped = X.copy()
    gapped.flat[rng.choice(X.size, X.size // 100, replace=False)] = np.nan

    def seconds(tensor: Floats, start: int) -> float:
        call = partial(fitlib.cp, tensor, rank, rng=start)
        return measure(call, lambda fit: fit.error, 0.1).seconds

    ratios = [seconds(gapped, start) / seconds(X, start) for start in range(STARTS)]
    return ratios, f"{shape}, rank {rank}, noise {noise}, {kind}"


def main() -> None:
    found = [costs(seed) for seed in range(20_000, 20_100)]
    ratios = np.array([each for each, _ in found])
    typical = np.median(ratios, axis=1)
    print(f"Median {np.median(typical):.1f}×; the dearest tensor's is {typical.max():.1f}×.")
    print(f"Of {ratios.size} fits, {np.sum(ratios > AIM)} pass {AIM}×, ", end="")
    print(f"and {np.sum(ratios < 1)} are faster with gaps.")
    for each, tensor in found:
        if max(each) > AIM:
            print(f"{np.round(each, 1)}: {tensor}")


if __name__ == "__main__":
    main()
