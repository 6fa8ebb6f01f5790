"""How good default polyfit is with wild points, correlated noise and skewed x.

Run as `python -m benchmarks.noise_quality`. The curves are those of `benchmarks.curve_quality`.
The thresholds in `fitlib.poly.noise` were set on other curves, sizes, strengths and seeds. Those
for smoothed noise, for wild points at an end and for bands across gaps were revised after a run of
this file. The bump, the chirp and the decays are like those on which the rules were set.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import fitlib
from benchmarks.curve_quality import NODES, SMOOTH, WEIGHTS, Curve, degree_errors, error
from fitlib._checks import Floats

SIGMA = 0.04
type Draw = Callable[[Generator, int], Any]


def drifting(kept: float) -> Draw:
    """Each value keeps a share of the last."""
    fresh = np.sqrt(1 - kept**2)
    return lambda rng, n: lfilter([fresh], [1, -kept], rng.normal(size=2 * n))[n:]


def seasonal(rng: Generator, n: int) -> Floats:
    phase = 2 * np.pi * (np.arange(n) / n * rng.uniform(9, 30) + rng.random())
    return 2 * np.sin(phase) + np.cos(2 * phase) + rng.normal(size=n)


# Each gives the places of the wild points, and their sizes in standard deviations.
WILD: dict[str, Draw] = {
    "one at an end": lambda rng, n: (rng.choice([0, n - 1]), rng.choice([-25, 25])),
    "a run of three": lambda rng, n: (rng.integers(n - 2) + np.arange(3), 25),
    "one in twenty": lambda rng, n: (
        rng.choice(n, n // 20, replace=False),
        rng.choice([-1, 1], n // 20) * rng.uniform(10, 100, n // 20),
    ),
}
CORRELATED: dict[str, Draw] = {
    "drift, 0.6": drifting(0.6),
    "drift, 0.85": drifting(0.85),
    "running mean of 8": lambda rng, n: np.convolve(rng.normal(size=n + 7), [8**-0.5] * 8, "valid"),
    "Gaussian smoothing": lambda rng, n: 3 * gaussian_filter1d(rng.normal(size=3 * n), 2.5)[n:-n],
    "a season": seasonal,
}
# A share kept and a number of points, at which a drift is hardest to tell from the curve.
HARD_DRIFTS = (0.95, 200), (0.4, 50)
UNTRIMMED: dict[str, Draw] = {
    "skewed": lambda rng, n: (rng.gamma(2, size=n) - 2) / 2**0.5,
    "growing tenfold": lambda rng, n: rng.normal(size=n) * np.linspace(0.2, 2, n),
}
FEW = {"25 even": np.arange(25.0), "7 doubling, three each": np.repeat(2.0 ** np.arange(7), 3)}
SKEWED: dict[str, Callable[[Generator], Floats]] = {
    "500 lognormal": lambda rng: rng.lognormal(0, 1.2, 500),
    "150 Pareto": lambda rng: rng.pareto(3, 150),
    "10 doubling, twice each": lambda rng: np.repeat(2.0 ** np.arange(10), 2),
    "120 and a stray": lambda rng: np.r_[rng.random(120), 2],
}


def settings(
    noise: Draw, sizes: tuple[int, ...], draws: int, rng: Generator
) -> Iterator[tuple[Floats, Floats, Curve]]:
    """Even x, draws of y in columns, and the true curve."""
    for truth in SMOOTH.values():
        for n in sizes:
            x = np.linspace(-1, 1, n)
            yield x, np.transpose([truth(x) + SIGMA * noise(rng, n) for _ in range(draws)]), truth


def wild_costs(kind: str, draws: int, seed: int) -> Floats:
    """The error, over that after deleting the wild points by hand."""
    rng, costs = np.random.default_rng(seed), []
    for x, ys, truth in settings(lambda rng, n: rng.normal(size=n), (60, 250), draws, rng):
        for y in ys.T:
            places, sizes = WILD[kind](rng, len(x))
            y[places] += SIGMA * sizes
            by_hand = fitlib.polyfit(np.delete(x, places), np.delete(y, places))
            costs.append(error(fitlib.polyfit(x, y), truth) / error(by_hand, truth))
    return np.array(costs)


def chirp_costs(points: int, draws: int, seed: int) -> Floats:
    """The same for an end that is off by half the height of a wave, where the wave is fastest."""
    rng, x, costs = np.random.default_rng(seed), np.linspace(-1, 1, points), []

    def truth(x: Floats) -> Floats:
        return np.sin(3 * (x + 1) ** 2)

    for _ in range(draws):
        y = truth(x) + rng.normal(0, 0.02, points)
        y[-1] += rng.choice([-0.5, 0.5])
        by_hand = fitlib.polyfit(x[:-1], y[:-1])
        costs.append(error(fitlib.polyfit(x, y), truth) / error(by_hand, truth))
    return np.array(costs)


def decays_trimmed(length: float, draws: int, seed: int) -> float:
    """The share of clean sets that lose a point, if y falls by e over `length` spacings."""
    rng = np.random.default_rng(seed)
    fits = (
        fitlib.polyfit(np.arange(n), 2 - np.exp(-np.arange(n) / length) + rng.normal(0, sigma, n))
        for n in (20, 45, 120)
        for sigma in np.geomspace(0.15, 0.001, draws)
    )
    return float(np.mean([fit.outliers.size > 0 for fit in fits]))


def few_trimmed(noise: Draw, x: Floats, draws: int, seed: int) -> float:
    """The share of small sets that lose a point, though their noise is only skewed or uneven."""
    rng, curve = np.random.default_rng(seed), x / (x + x.max() / 2)
    fits = (fitlib.polyfit(x, curve + SIGMA * noise(rng, len(x))) for _ in range(draws))
    return float(np.mean([fit.outliers.size > 0 for fit in fits]))


def bumps_seen(height: float, draws: int, seed: int) -> Floats:
    """How often a bump in a drift of 0.8 is followed half way up, and how often it can be found.

    It is 25 points wide among 200, and `height` is in standard deviations. The oracle knows the
    drift's correlation and size, and the bump's shape. It tries every place, at a threshold that
    the drift alone passes in one set of twenty.
    """
    rng, x, kept = np.random.default_rng(seed), np.arange(200), 0.8
    bumps = 0.5 ** ((2 * (x - x[:, None]) / 25) ** 2)
    whiten = np.linalg.inv(np.linalg.cholesky(kept ** np.abs(x - x[:, None])))
    level, tests = whiten.sum(axis=1), bumps @ whiten.T
    tests -= np.outer(tests @ level, level) / (level @ level)
    tests /= np.linalg.norm(tests, axis=1, keepdims=True)
    threshold = np.quantile(np.abs(tests @ rng.normal(size=(200, 4000))).max(axis=0), 0.95)
    ys = [height * bumps[100] + drifting(kept)(rng, 200) for _ in range(draws)]
    followed = [fitlib.polyfit(x, y)(100) > height / 2 for y in ys]
    return np.mean([followed, [np.abs(tests @ whiten @ y).max() > threshold for y in ys]], axis=1)


def judge(x: Floats, ys: Floats, truth: Curve) -> tuple[float, ...]:
    """The median cost; the band's coverage, and its width over that which would cover 95%; the
    share of draws that lose a point; and the median error at the points, over sigma."""
    fits = [fitlib.polyfit(x, y) for y in ys.T]
    cost = [error(fit, truth) for fit in fits] / degree_errors(x, ys, truth)[1].min(axis=0)
    low, high = np.stack([fit.band(NODES) for fit in fits], axis=1)
    misses = np.abs(low + high - 2 * truth(NODES)) / (high - low)
    weights = np.broadcast_to(WEIGHTS, misses.shape)
    needed = np.quantile(misses, 0.95, weights=weights, method="inverted_cdf")
    return (
        float(np.median(cost)),
        float(np.average(misses <= 1, weights=weights)),
        1 / float(needed),
        float(np.mean([fit.outliers.size > 0 for fit in fits])),
        float(np.median([np.sqrt(np.mean((fit(x) - truth(x)) ** 2)) for fit in fits]) / SIGMA),
    )


def summarise(rows: list[tuple[float, ...]]) -> dict[str, float]:
    cost, covers, width, lost, at_points = np.transpose(rows)
    return {
        "cost": np.exp(np.log(cost).mean()),
        "covers": covers.mean(),
        "width": np.median(width),
        "lost": lost.mean(),
        "at points": at_points.max(),
    }


def noise_figures(
    noise: Draw, draws: int, seed: int, sizes: tuple[int, ...] = (150, 600)
) -> dict[str, float]:
    cases = settings(noise, sizes, draws, np.random.default_rng(seed))
    return summarise([judge(*case) for case in cases])


def skewed_figures(sample: str, draws: int, seed: int, crowded: bool) -> dict[str, float]:
    """The curve has its detail where the points are `crowded`, or else as much in the gaps."""
    rng, rows = np.random.default_rng(seed), []
    for curve in 2 * list(SMOOTH.values()):
        x = SKEWED[sample](rng)
        x = 2 * (x - x.min()) / np.ptp(x) - 1
        truth = squeezed(curve, 2 * (x.mean() + 1)) if crowded else curve
        rows.append(judge(x, truth(x)[:, None] + rng.normal(0, SIGMA, (len(x), draws)), truth))
    return summarise(rows)


def squeezed(curve: Curve, half: float) -> Curve:
    """The curve with its left half moved into [−1, −1 + half]."""
    return lambda x: curve(2 * (x + 1) / (x + 1 + half) - 1)


def main(draws: int = 30) -> None:
    print("| Wild points | Median cost | Draws that cost at most 2 |\n|---|--:|--:|")
    for kind in WILD:
        cost = wild_costs(kind, draws, seed=1)
        print(f"| {kind} | {np.median(cost):.2f} | {np.mean(cost <= 2):.1%} |")

    print(
        "\n| Data | Typical cost | Band covers | Width over need | Sets that lose a point ", end=""
    )
    print("| Worst error at the points, over sigma |\n|---|--:|--:|--:|--:|--:|")
    rows = {
        name: noise_figures(noise, draws, 2) for name, noise in (CORRELATED | UNTRIMMED).items()
    }
    for kept, n in HARD_DRIFTS:
        rows[f"drift, {kept}, on {n} points"] = noise_figures(drifting(kept), draws, 2, (n,))
    for crowded, detail in ((True, "among the points"), (False, "in the gaps too")):
        rows |= {f"{x}, detail {detail}": skewed_figures(x, draws, 3, crowded) for x in SKEWED}
    for name, row in rows.items():
        print("| {} | {:.2f} | {:.1%} | {:.2f} | {:.1%} | {:.2f} |".format(name, *row.values()))

    print("\n| Decay's length, in spacings | Sets that lose a point |\n|---|--:|")
    for length in (0.5, 0.8, 1, 1.5, 3):
        print(f"| {length} | {decays_trimmed(length, 5 * draws, 4):.1%} |")
    print("\n| Few points | Noise | Sets that lose a point |\n|---|---|--:|")
    for sample, x in FEW.items():
        for name, noise in UNTRIMMED.items():
            print(f"| {sample} | {name} | {few_trimmed(noise, x, 20 * draws, 7):.1%} |")
    print("\n| Points on a chirp, with a wild end | Draws that cost at most 2 |\n|---|--:|")
    for points in (60, 150, 400):
        print(f"| {points} | {np.mean(chirp_costs(points, 3 * draws, 6) <= 2):.0%} |")
    print("\n| Bump's height, over sigma | Followed | Found by the oracle |\n|---|--:|--:|")
    for height in (2, 4, 6):
        print("| {} | {:.0%} | {:.0%} |".format(height, *bumps_seen(height, 10 * draws, 5)))


if __name__ == "__main__":
    main()
