"""Fit one mode of a model to samples, with the other modes held, and judge each sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fitlib._checks import Floats
from fitlib.tensor.data import squarest_split
from fitlib.tensor.diagnostics import DEPENDENT, contract_others, leverage, to_tensor
from fitlib.tensor.inputs import Label, mode_number, read_samples

if TYPE_CHECKING:
    from fitlib.tensor.model import CPFit

HIGH_LEVERAGE = 3.0
"""Times the mean leverage: the higher of the two usual rules, as TLViz's `outliers` gives them."""

HARMLESS, ALONE = 0.2, 0.95
"""Bounds on that limit. A sample of leverage h shares its say with about 1/h − 1 others."""

MISFIT = 1.5
"""Times the median residual. Over many cells, harmless differences of noise would stand out."""

SPREADS = 7.4
"""Median deviations above the median, or five standard ones. Over few cells, residuals scatter."""

GROSS_MISFIT = 3.0
"""Times the fit's own residual. New samples may be all bad, and then their median is no guide."""

_NEGLIGIBLE = 1e-8
"""Times the model's typical cell. A smaller residual says nothing about a sample."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Samples along one mode, laid out like a fitted tensor, with their scores."""

    fit: CPFit
    mode: int
    values: Floats
    label: Label | None  # None for one sample that came without that mode
    scores: Floats  # where they are not determined, one choice that fits best
    determined: NDArray[np.bool_]

    @classmethod
    def fitted(cls, fit: CPFit, X: Any, mode: int | str) -> Samples:
        """Read and score a caller's samples. Terms of weight 0 are spare, and score 0."""
        mode = mode_number(mode, fit.labels)
        values, label = read_samples(X, fit.shape, fit.labels, mode)
        live, count = fit.weights > 0, values.shape[mode]
        scores, determined = np.zeros((count, fit.rank)), np.ones(count, bool)
        if count and live.any():
            nonneg = np.broadcast_to(fit.nonneg, values.ndim)[mode]
            factors = [factor[:, live] for factor in fit.factors]
            scores[:, live], determined[:] = least_squares(values, factors, mode, nonneg)
        return cls(fit, mode, values, label, scores, determined)

    def checked_scores(self) -> Floats:
        if self.determined.all():
            return self.scores
        k = int(self.determined.argmin())
        cells = np.count_nonzero(~np.isnan(self.values.take(k, axis=self.mode)))
        cause = f"its {cells:,} observed cells cannot tell the terms apart"
        raise ValueError(
            f"sample {self.name(k)} of X has no scores: {cause if cells else 'nothing is observed'}"
        )

    def name(self, k: int) -> str:
        known = None if self.label is None else self.label.coordinates
        if known is not None and known.dtype.kind == "M":
            return str(np.datetime_as_string(known[k], unit="auto"))
        return str(k if known is None else known[k])

    def leverage(self) -> Floats:
        """That of each sample's scores, among the fitted ones; NaN if they are not determined."""
        live = self.fit.weights > 0
        rows = self.scores[:, live] / self.fit.weights[live]
        values = leverage(self.fit.factors[self.mode][:, live], rows)
        return np.where(self.determined, values, np.nan)

    def residuals(self) -> Floats:
        """Each sample's root-mean-square residual over its observed cells; NaN if it has none."""
        factors = list(self.fit.factors)
        factors[self.mode] = self.scores
        misfit = to_tensor((None, factors))
        misfit -= self.values
        gaps = np.isnan(misfit)
        misfit[gaps] = 0.0
        size = np.abs(misfit, out=misfit).max(initial=0.0) or 1.0  # squares could overflow
        misfit /= size
        others = tuple(k for k in range(misfit.ndim) if k != self.mode)
        with np.errstate(invalid="ignore"):
            return size * np.sqrt(np.square(misfit, out=misfit).sum(others) / (~gaps).sum(others))

    def limits(self, residuals: Floats) -> tuple[float, float]:
        """The leverage and the residual above which a sample is suspect."""
        (weights, factors), error = self.fit, self.fit.error
        median = np.median(residuals)
        residual = max(MISFIT * median, median + SPREADS * np.median(np.abs(residuals - median)))
        if not weights.any():
            return ALONE, residual
        shares = weights / weights.max()
        square = shares @ np.prod([f.T @ f / len(f) for f in factors], axis=0) @ shares
        cell = weights.max() * np.sqrt(abs(square))  # the model's root mean square
        own = cell * error / np.sqrt(1 - error**2) if error < 1 else np.inf
        mean = np.count_nonzero(weights) / len(factors[self.mode])
        residual = max(min(residual, GROSS_MISFIT * own), _NEGLIGIBLE * cell)
        return np.clip(HIGH_LEVERAGE * mean, HARMLESS, ALONE), residual


def least_squares(
    samples: Floats, factors: Sequence[Floats], mode: int, nonneg: bool
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each sample's best scores on its observed cells, and whether no others are as good."""
    with np.errstate(invalid="ignore"):
        products = contract_others(samples, factors, mode)
    if not np.isfinite(products).all():
        if np.isinf(samples).any():
            raise ValueError("X holds an infinite value; mark a missing cell with NaN")
        seen = ~np.isnan(samples)
        products = contract_others(np.where(seen, samples, 0.0), factors, mode)
        grams = _observed_grams(seen.astype(float), factors, mode)
    else:
        grams = np.prod([f.T @ f for k, f in enumerate(factors) if k != mode], axis=0)[None]
    # With G = V Λ Vᵀ, the misfit of scores s is |√Λ Vᵀ s − targets|², plus a constant.
    squares, vectors = np.linalg.eigh(grams)
    kept = squares > DEPENDENT * squares[:, -1:]
    roots = np.sqrt(np.where(kept, squares, np.inf))
    targets = (products[:, None] @ vectors)[:, 0] / roots
    solved = (vectors @ (targets / roots)[..., None])[..., 0]
    if nonneg:
        from scipy.optimize import nnls  # slow to import

        designs = np.where(kept, roots, 0.0)[..., None] * vectors.mT
        designs = np.broadcast_to(designs, (len(solved), *grams.shape[1:]))
        for k in np.flatnonzero((solved < 0).any(axis=1)):
            size = np.abs(targets[k]).max()
            solved[k] = size * nnls(designs[k], targets[k] / size)[0]
    return solved, kept.all(axis=1)


def _observed_grams(seen: Floats, factors: Sequence[Floats], mode: int) -> Floats:
    """For each sample, the inner products of the terms over its observed cells."""
    rank = factors[0].shape[1]
    grams = np.empty((seen.shape[mode], rank, rank))
    pairs = np.array(np.triu_indices(rank))
    rows = math.prod(seen.shape[: squarest_split(seen.shape)])
    step = min(rows, seen.size // rows)  # so that the work takes no more room than the samples
    for start in range(0, pairs.shape[1], step):
        i, j = pairs[:, start : start + step]
        products = [factor[:, i] * factor[:, j] for factor in factors]
        grams[:, i, j] = grams[:, j, i] = contract_others(seen, products, mode)
    return grams
