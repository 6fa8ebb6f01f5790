"""Where a tensor's cells are missing. `seen` is True at the observed ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fitlib.tensor._kernels.layout import Gaps

NO_GAPS = Gaps(
    np.empty((0, 0), bool), np.empty((0, 0)), np.empty((0, 0), np.uint32), np.empty(0, np.uint64)
)

_THIN = 0.2
"""With less than this share observed, the largest cells start to capture terms."""

_STRUCTURED = 0.05
"""Gaps have a structure if this share of them lie in empty fibres, beyond those due to chance."""


@dataclass(frozen=True, eq=False)
class Pattern:
    """What follows from `seen`, each found once. Modes are in the order of `seen`'s own axes."""

    seen: NDArray[np.bool_]
    missing: int

    @property
    def few(self) -> bool:
        """Whether it is quicker to list the missing cells than to multiply by a mask.

        A sweep looks each listed cell up in every mode, for every mode: 5.6% of three modes.
        """
        return 2 * self.missing * self.seen.ndim**2 < self.seen.size

    @property
    def thin(self) -> bool:
        return self.seen.size - self.missing < _THIN * self.seen.size

    @cached_property
    def cells(self) -> tuple[NDArray[np.intp], ...]:
        """The indices of the missing cells, one array for each mode."""
        return np.unravel_index(np.flatnonzero(~self.seen), self.seen.shape)

    @cached_property
    def columns(self) -> NDArray[np.intp]:
        """The same, as columns of a stack: (modes, cells)."""
        return np.array(self.cells) + np.cumsum([0, *self.seen.shape[:-1]])[:, None]

    @cached_property
    def per_slice(self) -> list[NDArray[np.intp]]:
        """For each mode, the number of observed cells at each index."""
        shape, modes = self.seen.shape, set(range(self.seen.ndim))
        if self.few:
            pairs = zip(self.cells, shape, strict=True)
            return [self.seen.size // n - np.bincount(at, minlength=n) for at, n in pairs]
        return [self.seen.sum(tuple(modes - {mode})) for mode in range(len(shape))]

    @cached_property
    def fibres(self) -> list[NDArray[np.bool_]]:
        """For each mode, whether each fibre along it has an observed cell."""
        found = []
        for mode in range(self.seen.ndim):
            slices = np.moveaxis(self.seen, mode, 0)
            found.append(slices[0].copy())
            found[mode][~slices[0]] = slices[:, ~slices[0]].any(axis=0)  # the others are settled
        return found

    @cached_property
    def has_empty_fibres(self) -> bool:
        """Whether whole fibres are missing, as under masked scatter, and not just by chance."""
        share = self.missing / self.seen.size
        for length, filled in zip(self.seen.shape, self.fibres, strict=True):
            by_chance = 2 * (filled.size * share**length + 1)  # seldom exceeded
            if np.count_nonzero(~filled) > by_chance + _STRUCTURED * share * filled.size:
                return True
        return False

    @cached_property
    def _listed(self) -> Gaps:
        columns = self.columns.astype(np.uint32)
        counts = np.bincount(self.columns.ravel(), minlength=sum(self.seen.shape))
        # NumPy's stable sort of short integers is a radix sort, and ten times as fast.
        order = columns.astype(np.min_scalar_type(len(counts))).argsort(axis=1, kind="stable")
        return NO_GAPS._replace(
            cells=columns.take(order.ravel(), axis=1),
            bounds=np.cumsum(np.append(0, counts), dtype=np.uint64),
        )

    @cached_property
    def mask(self) -> NDArray[np.float64]:
        return self.seen.astype(np.float64)

    def for_sweep(self, rows: int) -> Gaps:
        """The gaps of the tensor when it is unfolded into a matrix of so many rows."""
        seen = self.seen.reshape(rows, -1)
        if self.few:
            return self._listed._replace(seen=seen)
        return NO_GAPS._replace(seen=seen, mask=self.mask.reshape(rows, -1))
