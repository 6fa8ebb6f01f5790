import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pytest

import fitlib
from fitlib.poly import condense
from fitlib.poly.basis import expand

RNG = np.random.default_rng(11)
SAMPLES = {
    "200 even": (np.linspace(0, 1, 200), 100),
    "even, to interpolation": (np.linspace(0, 1, 70), 69),
    "one far point": (np.r_[np.linspace(0, 1, 199), 100], 30),
    "one far point among many": (np.r_[RNG.random(30_000), 50], 40),
    "many even": (np.linspace(0, 1, 50_000), 120),
    "normal": (RNG.normal(size=40_000), 60),
    "heavy tails": (RNG.standard_t(2, size=30_000), 40),
    "two clusters": (np.r_[RNG.random(9000), 30 + RNG.random(2000)], 40),
    "ties": (RNG.integers(0, 45, 20_000).astype(float), 44),
    "mostly ties": (np.r_[RNG.normal(size=9000).round(1), RNG.normal(size=900)], 50),
    "tied far points": (np.r_[RNG.random(3000), [9.0] * 1000], 25),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", SAMPLES)
def test_the_columns_are_orthonormal_polynomials(name, weighted):
    x, degree = SAMPLES[name]
    t = 2 * (x - x.min()) / np.ptp(x) - 1
    weights = np.random.default_rng(0).lognormal(size=len(t)) if weighted else None
    basis, _, _ = expand(t, weights, t, degree + 1)
    q = np.hstack([block for _, block in basis.columns(t, weights, degree + 1)])
    assert np.abs(q @ q.T - np.eye(degree + 1)).max() < 2e-11
    # They are polynomials if t times each lies in the span of those up to the next.
    raised = t * q[:-1]
    assert np.abs(raised - np.tril(raised @ q.T, 1) @ q).max() < 2e-11


@pytest.mark.parametrize("name", SAMPLES)
def test_one_draw_gets_the_coefficients_and_rss_of_a_projection(name):
    x, degree = SAMPLES[name]
    t, rng = 2 * (x - x.min()) / np.ptp(x) - 1, np.random.default_rng(0)
    weights, y = rng.lognormal(size=len(t)), np.sin(3 * t) + rng.normal(size=len(t))
    basis, coef, rss = expand(t, weights, y, degree + 1)
    q = np.hstack([block for _, block in basis.columns(t, weights, degree + 1)])
    assert coef == pytest.approx(q @ (weights * y), abs=1e-10 * np.linalg.norm(weights * y))
    assert rss == pytest.approx(np.sum((weights * y - coef @ q) ** 2), rel=1e-10)


def test_a_high_degree_on_log_spaced_points_is_condensed_and_stays_orthonormal():
    x = np.geomspace(1, 1e6, 30_000)
    t = 2 * (x - x.min()) / np.ptp(x) - 1
    basis, _, _ = expand(t, None, t, 201)
    assert len(basis.anchors) < 2000
    gram = sum(q @ q.T for _, q in basis.columns(t, None, 201))
    assert np.abs(gram - np.eye(201)).max() < 1e-10


@pytest.mark.parametrize(("noise", "copies"), [("white", 12), ("auto", 40)])
@pytest.mark.parametrize("far", [False, True])
def test_a_large_fit_never_holds_the_whole_basis(far, noise, copies):
    x = np.random.default_rng(0).random(200_000)
    x[0] += 100 * far
    y = np.sin(x)
    fitlib.polyfit(x[:2000], y[:2000], max_degree=40)
    tracemalloc.start()
    fitlib.polyfit(x, y, noise=noise, max_degree=40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < copies * x.nbytes


def test_a_high_degree_on_very_uneven_x_is_lean_and_can_be_interrupted():
    x = np.geomspace(1, 1e6, 200_000)
    tracemalloc.start()
    fit = fitlib.polyfit(x, x, 500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * x.nbytes  # the basis would be 501 copies
    assert fit(x[::1000]) == pytest.approx(x[::1000], abs=1e-3)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, _thread.interrupt_main).start()
            for _ in range(3):
                fitlib.polyfit(x, x, 500)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("name", ["ties", "normal", "heavy tails"])
def test_condensing_takes_few_passes_over_the_points(name, monkeypatch):
    x, degree = SAMPLES[name]
    passes, three_term = [], condense.three_term
    monkeypatch.setattr(
        condense, "three_term", lambda *a: passes.append(len(a[0])) or three_term(*a)
    )
    few = condense.condense(2 * (x - x.min()) / np.ptp(x) - 1, None, x, degree + 1)
    assert sum(passes) < 1.5 * len(x)
    assert len(few.t) < len(x) / 10


def test_many_ties_leave_exact_data_exact():
    x = np.random.default_rng(0).integers(0, 12, 200_000) / 7
    assert fitlib.polyfit(x, 0.1 + x**3 / 3, noise="white").degree == 3
