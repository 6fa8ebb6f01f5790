"""A caller's tensor, checked and laid out for the sweep."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitlib._checks import Floats, whole_number
from fitlib.tensor._kernels.cells import zero_gaps
from fitlib.tensor._kernels.layout import Gaps, Indices, Problem, read_only
from fitlib.tensor._kernels.slabs import squares
from fitlib.tensor.gaps import NO_GAPS, Pattern
from fitlib.tensor.inputs import Label, mode_number, read_tensor

MAX_RANK = 1000
MAX_WORKSPACE = 2**30  # in numbers

_SAFE = 1e200
"""Data whose sum of squares is beyond this, or its inverse, are rescaled to stay finite."""

type Constraints = tuple[bool, ...]
"""Whether each of the caller's modes is kept non-negative. Empty means that none is."""


class _Layout(NamedTuple):
    """All that follows from a tensor's shape and the order of its modes in memory."""

    positions: tuple[int, ...]
    shape: tuple[int, ...]
    spans: tuple[slice, ...]  # each of the caller's modes, in a row of the stack
    offsets: Indices
    split: np.uint64
    rows: int


@lru_cache
def _layout(stored: tuple[int, ...], axes: tuple[int, ...]) -> _Layout:
    positions = tuple(axes.index(mode) for mode in range(len(axes)))
    offsets, split = list(accumulate(stored, initial=0)), squarest_split(stored)
    return _Layout(
        positions,
        tuple(stored[k] for k in positions),
        tuple(slice(offsets[k], offsets[k + 1]) for k in positions),
        np.array(offsets, dtype=np.uint64),
        np.uint64(split),
        math.prod(stored[:split]),
    )


@dataclass(frozen=True, eq=False)
class Data:
    """A tensor in float64, with its modes in the order in which they lie in memory.

    Position `k` of `values` is the caller's mode `axes[k]`, and the caller's numbers are `scale`
    times these. Missing cells are zero in `values`, and `gaps` is None if there are none.
    If `values` is the core of a compressed tensor, `norm` is that of the whole, and `floor` is the
    share of its square that was left out.
    """

    values: Floats
    gaps: Pattern | None
    axes: tuple[int, ...]
    norm: float
    scale: float = 1.0
    floor: float = 0.0
    labels: tuple[Label, ...] = ()

    @property
    def positions(self) -> tuple[int, ...]:
        """Where each of the caller's modes is in `values`."""
        return _layout(self.values.shape, self.axes).positions

    @property
    def shape(self) -> tuple[int, ...]:
        """The caller's shape."""
        return _layout(self.values.shape, self.axes).shape

    @property
    def offsets(self) -> Indices:
        """Where each mode starts in a row of the stack, and the row's length."""
        return _layout(self.values.shape, self.axes).offsets

    @property
    def full_rank(self) -> int:
        """A rank that fits every tensor of this shape: one term for each longest fibre."""
        return self.values.size // max(self.shape)

    @property
    def observed(self) -> int:
        """The number of observed cells."""
        return self.values.size - (self.gaps.missing if self.gaps else 0)

    @property
    def seen(self) -> NDArray[np.bool_] | None:
        """Which cells of `values` are observed, unless all are."""
        return self.gaps.seen if self.gaps else None

    def with_gaps(self) -> Floats:
        """`values`, with NaN in the missing cells."""
        return np.where(self.gaps.seen, self.values, np.nan) if self.gaps else self.values

    def problem(
        self, nonneg: Constraints = (), ridge: float = 0.0, restraint: float = 0.0
    ) -> Problem:
        """The problem of fitting these data, as the compiled sweep takes it."""
        layout = _layout(self.values.shape, self.axes)
        nonneg = nonneg or (False,) * len(self.axes)
        # Free modes go first, so that a term of the wrong sign is turned and not cut to zero.
        order = sorted(range(len(nonneg)), key=nonneg.__getitem__)
        gaps = self.gaps.for_sweep(layout.rows) if self.gaps else NO_GAPS
        return Problem(
            matrix=read_only(self.values.reshape(layout.rows, -1)),
            gaps=Gaps._make(map(read_only, gaps)),
            unit=1.0 / self.norm if self.norm else 0.0,
            offsets=layout.offsets,
            split=layout.split,
            order=np.array([layout.positions[mode] for mode in order], dtype=np.uint64),
            least=np.array([0.0 if nonneg[mode] else -np.inf for mode in self.axes]),
            ridge=float(ridge),
            restraint=float(restraint),
            floor=self.floor,
        )

    def vectors(self, rank: int) -> int:
        """How many vectors a sweep multiplies by: the terms, and with a mask their pairs too."""
        return rank * (rank + 3) // 2 if self.gaps and not self.gaps.few else rank

    def stack(self, factors: Sequence[Floats]) -> Floats:
        """Join factor matrices, in the caller's order, into the sweep's one array."""
        return np.concatenate([factors[mode] for mode in self.axes]).T.copy()

    def unstack(self, stack: Floats) -> list[Floats]:
        """Views of a stack as factor matrices, in the caller's order."""
        return [stack[:, span].T for span in _layout(self.values.shape, self.axes).spans]

    def checked_rank(self, rank: Any, name: str = "rank") -> int:
        """Return `rank` as an int, refusing one that no fit of this tensor could use."""
        rank = whole_number(rank, name, 1)
        shape = self.values.shape
        if rank > self.full_rank:
            raise ValueError(
                f"{name} is {rank}, but rank {self.full_rank} fits any tensor of shape "
                f"{self.shape} exactly"
            )
        if rank > MAX_RANK:
            raise ValueError(f"{name} is {rank}, above the limit of {MAX_RANK}")
        split = squarest_split(shape)
        workspace = math.prod(shape[:split]) + math.prod(shape[split:]) + 2 * sum(shape)
        if self.gaps and self.gaps.few:
            workspace += min(self.gaps.missing, self.values.size // min(shape))
        workspace *= self.vectors(rank)
        if workspace > max(MAX_WORKSPACE, self.values.size):
            raise ValueError(
                f"{name} {rank} would need {8 * workspace / 1e9:.1f} GB of working memory for this "
                f"tensor, above the limit of {8 * MAX_WORKSPACE / 1e9:.1f} GB"
            )
        return rank

    def checked_nonneg(self, nonneg: Any) -> Constraints:
        """Read a caller's `nonneg`: one bool, a bool for each mode, or modes by number or name."""
        modes = len(self.axes)
        if isinstance(nonneg, bool | np.bool_):
            return (bool(nonneg),) * modes
        if not isinstance(nonneg, Iterable) or isinstance(nonneg, dict):
            raise TypeError(f"nonneg must be True, False or a list of modes, not {nonneg!r}")
        items = [nonneg] if isinstance(nonneg, str) else list(nonneg)
        flags = [bool(item) for item in items if isinstance(item, bool | np.bool_)]
        if len(flags) == len(items) == modes:
            return tuple(flags)
        if flags:
            raise ValueError(f"nonneg must have one bool for each of {modes} modes: {nonneg!r}")
        try:
            chosen = {mode_number(item, self.labels) for item in items}
        except ValueError as error:
            raise ValueError(f"in nonneg, each {error}") from None
        if len(chosen) < len(items):
            raise ValueError(f"nonneg names a mode twice: {nonneg!r}. For flags use True and False")
        return tuple(mode in chosen for mode in range(modes))


@lru_cache
def squarest_split(shape: tuple[int, ...]) -> int:
    """How many leading modes go along the rows to unfold a tensor into the squarest matrix."""
    return min(range(1, len(shape)), key=lambda k: math.prod(shape[:k]) + math.prod(shape[k:]))


def prepare(X: ArrayLike) -> Data:
    """Check a tensor. Complete float64 data that fill one block of memory are not copied."""
    array, labels = read_tensor(X)
    axes = tuple(range(array.ndim))
    if not array.flags.c_contiguous:
        axes = tuple(sorted(axes, key=lambda mode: -abs(array.strides[mode])))
    values = array.transpose(axes)
    if not (values.flags.c_contiguous and values.flags.aligned):
        values = values.copy()
    gaps, scale, square = None, 1.0, sum_of_squares(values)
    if math.isnan(square):
        given, values, seen = (
            read_only(values),
            np.empty(values.shape),
            np.empty(values.shape, bool),
        )
        square = zero_gaps(given.ravel(), values.ravel(), seen.ravel())
        gaps = Pattern(seen, seen.size - int(np.count_nonzero(seen)))
        _require_observed(gaps, axes)
    if not 1 / _SAFE < square < _SAFE and values.any():
        scale = float(max(values.max(), -values.min()))
        if math.isinf(scale):
            cell = tuple(np.argwhere(np.isinf(array))[0].tolist())
            raise ValueError(f"X is infinite at {cell}; mark a missing cell with NaN")
        values = values / scale
        square = sum_of_squares(values)
    return Data(values, gaps, axes, math.sqrt(square), scale, labels=labels)


def sum_of_squares(values: Floats) -> float:
    return squares(read_only(values.reshape(-1)))


def _require_observed(gaps: Pattern, axes: tuple[int, ...]) -> None:
    for mode in range(len(axes)):
        counts = gaps.per_slice[axes.index(mode)]
        if not counts.all():
            raise ValueError(
                f"nothing is observed at index {counts.argmin()} of mode {mode} of X, so its "
                "factor there is unknown; drop that slice"
            )
