"""How good polyfit's answers are: the cost of each rule, the bands' coverage, and NIST's digits.

Run as `python -m benchmarks.curve_quality`. The constants of the "auto" rule and of the bands
were set on other curves, noise levels, seeds and samples, apart from 12 and 2,000 even points.
All noise here is white; `benchmarks.noise_quality` has the other kinds, and skewed x.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

import fitlib
from fitlib._checks import Floats
from fitlib.poly.rules import RULES

type Curve = Callable[[Floats], Floats]

NIST = Path(__file__).resolve().parents[2] / "shared" / "data" / "nist"
NIST_SETS = ("Norris", "Pontius", "Filip", *(f"Wampler{i}" for i in range(1, 6)))
NOISES = (0.2, 0.02, 5e-4)
NODES, WEIGHTS = np.polynomial.legendre.leggauss(150)

SMOOTH: dict[str, Curve] = {
    "straight": lambda x: 0.5 - 1.5 * x,
    "parabola": lambda x: (x - 0.4) ** 2,
    "decay": lambda x: np.exp(-2 * (x + 1)),
    "damped wave": lambda x: np.exp(-x / 2) * np.cos(6 * x),
    "chirp": lambda x: np.sin(1.5 * (x + 1) ** 2),
    "saturation": lambda x: (x + 1) / (x + 1.6),
    "arctangent": lambda x: np.arctan(3 * x - 1),
    "Runge-like": lambda x: 1 / (1 + 14 * (x + 0.15) ** 2),
}
CURVES = SMOOTH | {
    "kink": lambda x: np.abs(x + 0.25),
    "plateau": lambda x: np.minimum(1.5 * x, 0.2),
}

SAMPLES: dict[str, Callable[[Generator], Floats]] = {
    "12 even": lambda rng: np.linspace(0, 1, 12),
    "25 even": lambda rng: np.linspace(0, 1, 25),
    "64 even": lambda rng: np.linspace(0, 1, 64),
    "300 even": lambda rng: np.linspace(0, 1, 300),
    "2,000 even": lambda rng: np.linspace(0, 1, 2000),
    "24 random": lambda rng: rng.random(24),
    "150 random": lambda rng: rng.random(150),
    "90 with a gap": lambda rng: np.r_[rng.uniform(0, 0.25, 30), rng.uniform(0.5, 1, 60)],
    "160 with two gaps": lambda rng: np.delete(np.linspace(0, 1, 220), np.r_[40:70, 140:170]),
    "120 bell-shaped": lambda rng: rng.logistic(size=120),
    "80 skewed": lambda rng: rng.gamma(2, size=80),
    "7 clusters of 10": lambda rng: rng.normal(np.arange(70) // 10, 0.12),
    "14 repeated 3 times": lambda rng: np.repeat(np.arange(14.0), 3),
}


class Setting(NamedTuple):
    sample: str
    curve: str
    sigma: float
    x: Floats
    y: Floats  # (points, draws)


def settings(curves: list[str], draws: int, seed: int) -> Iterator[Setting]:
    """Every sample, curve and noise level, each with points and noise of its own."""
    rng = np.random.default_rng(seed)
    for sample, make in SAMPLES.items():
        for curve in curves:
            for sigma in NOISES:
                x = make(rng)
                x = 2 * (x - x.min()) / np.ptp(x) - 1
                y = CURVES[curve](x)[:, None] + rng.normal(0, sigma, (len(x), draws))
                yield Setting(sample, curve, sigma, x, y)


def degree_errors(x: Floats, y: Floats, curve: Curve) -> tuple[fitlib.DegreePath, Floats]:
    """The least-squares fits, and the RMS error of each over the interval: (degrees, draws)."""
    top = min(60, len(np.unique(x)) - 1, len(x) - 2)
    path, truth = fitlib.degree_path(x, y, top), curve(NODES)
    squares = [WEIGHTS @ (path.predict(NODES, d) - truth[:, None]) ** 2 for d in range(top + 1)]
    return path, np.sqrt(np.divide(squares, 2))


def costs(setting: Setting) -> Floats:
    """Each rule's RMS error over the interval, over the best degree's: (rules, draws)."""
    path, errors = degree_errors(setting.x, setting.y, CURVES[setting.curve])
    chosen = [path.choose(rule, setting.sigma if rule == "discrepancy" else None) for rule in RULES]
    return np.take_along_axis(errors, np.array(chosen), axis=0) / errors.min(axis=0)


def rule_costs(draws: int, seed: int) -> tuple[list[Setting], Floats]:
    """The settings, and the costs in each: (settings, rules, draws)."""
    cases = list(settings(list(CURVES), draws, seed))
    return cases, np.array([costs(case) for case in cases])


def typical(cost: Floats) -> float:
    """The geometric mean of each setting's median, from costs shaped (settings, draws)."""
    return float(np.exp(np.log(np.median(cost, axis=1)).mean()))


def error(curve: Curve, truth: Curve) -> float:
    """The RMS distance between two curves over [−1, 1]."""
    return float(np.sqrt(WEIGHTS @ (curve(NODES) - truth(NODES)) ** 2 / 2))


def default_trial(setting: Setting) -> Floats:
    """For each draw, the default fit's cost, and whether it lost a point or saw correlation."""
    fits = [fitlib.polyfit(setting.x, y) for y in setting.y.T]
    best = degree_errors(setting.x, setting.y, CURVES[setting.curve])[1].min(axis=0)
    cost = [error(fit, CURVES[setting.curve]) for fit in fits] / best
    return np.array([cost, [f.outliers.size > 0 for f in fits], [f.correlation != 0 for f in fits]])


def default_trials(draws: int, seed: int) -> Floats:
    """Shaped (3, settings, draws)."""
    return np.stack([default_trial(case) for case in settings(list(CURVES), draws, seed)], axis=1)


def coverage(setting: Setting, rule: str) -> tuple[float, float, float]:
    """The coverage of the textbook band and of ours, and the median ratio of their mean widths."""
    grid = np.linspace(-1, 1, 101)
    truth, rows = CURVES[setting.curve](grid), []
    top = min(60, len(setting.x) - 2)
    for y in setting.y.T:
        fit = fitlib.polyfit(setting.x, y, rule=rule, max_degree=top)
        low, high = np.stack(
            [fitlib.polyfit(setting.x, y, fit.path.choose(rule)).band(grid), fit.band(grid)], 1
        )
        widths = (high - low).mean(axis=1)
        rows.append([*((low <= truth) & (truth <= high)).mean(axis=1), widths[1] / widths[0]])
    textbook, ours, ratio = np.transpose(rows)
    return textbook.mean(), ours.mean(), np.median(ratio)


def band_coverage(draws: int, seed: int, rule: str = "auto") -> tuple[list[Setting], Floats]:
    cases = list(settings(list(SMOOTH), draws, seed))
    return cases, np.array([coverage(case, rule) for case in cases])


def nist_digits(name: str) -> tuple[float, float]:
    """The fewest correct digits in a set's coefficients, and in its standard errors."""
    file = NIST / f"{name}.dat"
    certified = np.array(re.findall(r"^\s*B\d+\s+(\S+)\s+(\S+)", file.read_text(), re.M), float).T
    y, x = np.loadtxt(file, skiprows=60).T
    powers = fitlib.polyfit(x, y, certified.shape[1] - 1).powers()
    # NIST's measure: the error is relative, but absolute where the certified value is zero.
    errors = np.abs([powers.coef, powers.stderr] - certified) / np.where(certified, certified, 1)
    coef, stderr = -np.log10(np.maximum(np.abs(errors).max(axis=1), 1e-15))
    return coef, stderr


def groups(cases: list[Setting]) -> Iterator[tuple[str, list[bool]]]:
    yield "all", [True] * len(cases)
    for field in ("sample", "curve", "sigma"):
        for value in dict.fromkeys(getattr(case, field) for case in cases):
            yield f"{field}: {value}", [getattr(case, field) == value for case in cases]


def main() -> None:
    cases, cost = rule_costs(draws=100, seed=1)
    print("Typical cost, share of draws over 10×, and worst cost\n")
    print(f"| Settings | {' | '.join(RULES)} |\n|---|{'--:|' * len(RULES)}")
    for name, rows in groups(cases):
        by_rule = cost[rows].swapaxes(0, 1)
        cells = (f"{typical(c):.3g}, {np.mean(c > 10):.2%}, {c.max():.2g}" for c in by_rule)
        print(f"| {name} | {' | '.join(cells)} |")

    cost, lost, correlated = default_trials(draws=30, seed=3)
    print(f"\nDefault polyfit: {typical(cost):.3g}, {np.mean(cost > 10):.2%}, {cost.max():.2g}")
    print(
        f"It lost a point in {lost.mean():.2%} of sets, and saw a drift in {correlated.mean():.2%}"
    )

    cases, bands = band_coverage(draws=30, seed=2)
    print('\n95% bands after "auto", on smooth curves\n')
    print("| Settings | Textbook covers | Ours covers | Width ratio, median |\n|---|--:|--:|--:|")
    for name, rows in groups(cases):
        textbook, ours, ratio = bands[rows].T
        print(f"| {name} | {textbook.mean():.1%} | {ours.mean():.1%} | {np.median(ratio):.2f} |")

    if NIST.is_dir():
        print("\n| NIST set | Digits in coefficients | In standard errors |\n|---|--:|--:|")
        for name in NIST_SETS:
            print("| {} | {:.1f} | {:.1f} |".format(name, *nist_digits(name)))


if __name__ == "__main__":
    main()
