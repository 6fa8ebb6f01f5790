"""What a few missing cells cost `cp`, on tensors of random shapes and kinds.

``python -m benchmarks.tensor_gaps`` prints the figures in about three minutes.
"""

from functools import partial
from typing import Any

import numpy as np

import fitlib
from benchmarks.harness import measure
from benchmarks.tensor_problems import planted

KINDS: list[dict[str, Any]] = [{}, {}, {"cosine": 0.5}, {"cosine": 0.9}, {"spread": 0.05}]
NOISES = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0
AIM = 4


def cost(seed: int) -> tuple[float, str]:
    """The time with 1% of cells missing over that with none, and what the tensor was."""
    rng = np.random.default_rng(seed)
    shape = tuple((rng.integers(30, 130, 3) if seed % 6 else rng.integers(15, 36, 4)).tolist())
    rank, noise = min(int(rng.integers(2, 25)), *shape), float(rng.choice(NOISES))
    kind = KINDS[seed % len(KINDS)]
    X = planted(seed, shape, rank, noise, **kind)[0]
    gapped = X.copy()
    gapped.flat[rng.choice(X.size, X.size // 100, replace=False)] = np.nan
    calls = (partial(fitlib.cp, tensor, rank) for tensor in (X, gapped))
    complete, with_gaps = (measure(call, lambda fit: fit.error, 0.2).seconds for call in calls)
    return with_gaps / complete, f"{shape}, rank {rank}, noise {noise}, {kind}"


def main() -> None:
    costs = sorted(map(cost, range(10_000, 10_100)))
    print(f"The median of {len(costs)} is {np.median([ratio for ratio, _ in costs]):.1f}×.")
    for ratio, tensor in costs:
        if ratio > AIM:
            print(f"{ratio:.1f}×: {tensor}")


if __name__ == "__main__":
    main()
