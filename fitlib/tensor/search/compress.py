"""Shrink a tensor to a small core that holds its strongest terms.

This is a higher-order SVD that truncates one mode before it looks at the next. A mode's leading
directions come from subspace iteration, which starts from a sample of its fibres, so that one pass
over the tensor is often enough.

References
----------
Kolda and Bader, "Tensor decompositions and applications", SIAM Review 51 (2009) 455-500.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitlib._checks import Floats
from fitlib.tensor import noise
from fitlib.tensor._kernels import slabs as kernels
from fitlib.tensor._kernels.layout import read_only
from fitlib.tensor.data import Data
from fitlib.tensor.run import EXACT, Run
from fitlib.tensor.terms import orientation

_SPARE = 5
"""Directions sought in each mode beyond the rank."""

_FIRST_SPARE, _TERMS_A_SPARE = 3, 8
"""The first pass seeks so many, and one more for each so many terms. That is enough if the terms
turn out to stand clear of white noise."""

_NEARLY_ALL = 1.5
"""A mode, or its set of fibres, is taken whole if it is less than this times the part wanted."""

_FIBRES, _FIBRES_EACH = 100, 16
"""The fibres that are sampled for a first guess: so many, and so many more for each direction."""

_TRACE = 1e-18
"""The random part of a guess. It is lost in rounding, unless it is added to zero."""

_FLAT = 1.3
"""A spectrum is flat if it reaches less than this times the edge of white noise's."""

_PASSES = 4
"""The most passes over the tensor for one mode. A core that is still askew is caught later."""

_TILT = 0.2
"""The iteration has converged when it has shrunk the error of its first guess by this factor."""

_SLIGHT = 0.1
"""What lies outside the directions is no term if it is less than this share of the weakest."""

_CROWDED = 0.25
"""If the last spare direction has this share of the energy of the last wanted, more may follow."""

_LOST = 1e-14
"""A smaller share of a sum of squares is rounding."""


@dataclass(frozen=True, eq=False)
class Compression:
    """The tensor is nearly `core` multiplied in each mode by that mode's orthonormal basis.

    `white` says that what was left out has the flat spectrum of white noise in every mode.
    `crowded` says that it may hold terms as strong as some that were kept. If gaps were
    filled first, `in_gaps` is about the squared error that the values in them add to a model's.
    """

    core: Data
    bases: list[Floats]
    white: bool
    crowded: bool
    in_gaps: float = 0.0

    def expand(self, stack: Floats) -> list[Floats]:
        """A model of the core, as factors for the whole tensor."""
        factors = self.core.unstack(stack)
        return [basis.dot(factor) for basis, factor in zip(self.bases, factors, strict=True)]

    def shrink(self, run: Run) -> list[Floats]:
        """A model of the whole tensor, as factors for the core."""
        factors = run.data.unstack(run.stack)
        return [basis.T.dot(factor) for basis, factor in zip(self.bases, factors, strict=True)]

    def leaves_noise(self, run: Run) -> bool:
        """Whether a run on the core leaves no more there than white noise like that outside."""
        core, allowed = self.core, 0.0
        if self.white:
            # The bases were turned to leave the least outside, which has used up some freedom.
            turns = sum(basis.size - basis.shape[1] ** 2 for basis in self.bases)
            variance = core.floor / max(math.prod(map(len, self.bases)) - core.observed - turns, 1)
            freedom = max(core.observed - len(run.stack) * noise.parameters(core.shape), 0)
            allowed = core.floor + variance * noise.most_squares(freedom)
        return run.error <= math.sqrt(allowed) + EXACT


class _Spectrum(NamedTuple):
    """One mode's sum of squares, as it falls among some orthonormal directions."""

    energies: list[float]  # largest first
    turn: Floats  # each row mixes the directions into one that has such an energy
    total: float
    length: int
    edge: float  # white noise's largest energy over its mean (Marchenko and Pastur's law)

    def flat_beyond(self, rank: int) -> bool:
        if len(self.energies) <= rank:
            return True
        mean = (self.total - sum(self.energies[:rank])) / (self.length - rank)
        return self.energies[rank] < _FLAT * self.edge * mean + _LOST * self.total

    def crowded(self, rank: int) -> bool:
        last = rank + _SPARE - 1
        if last + 1 >= self.length or last >= len(self.energies) or self.flat_beyond(rank):
            return False
        return self.energies[last] > _CROWDED * self.energies[rank - 1]

    @property
    def outside(self) -> float:
        return self.total - sum(self.energies)

    @property
    def level(self) -> float:
        """The mean energy of a direction outside."""
        return self.outside / (self.length - len(self.energies))

    def suffices(self, rank: int, passes: int) -> bool:
        """Whether the directions hold the leading `rank`, after so many passes."""
        weakest = self.energies[rank - 1] + _LOST * self.total
        # Each pass after the first shrinks the error by the spread of the noise over the gap.
        gap, spread = weakest - self.level, self.level * (self.edge - 1)
        converged = passes > 1 and spread < _TILT ** (1 / (passes - 1)) * gap
        # Unless the rest is flat, what is outside may be a few terms that the directions missed.
        slight = len(self.energies) == rank + _SPARE and self.outside < _SLIGHT * weakest
        trusted = self.flat_beyond(rank) or slight or passes == _PASSES - 1
        return trusted and (self.outside < weakest or converged)


def compress(data: Data, rank: int, seed: int) -> Compression:
    """Truncate each mode, longest first. Missing cells count as zero."""
    rng, shape = np.random.default_rng(seed), data.shape
    values, total, white, crowded, bases = data.values, data.norm**2, True, False, {}
    for mode in sorted(range(len(shape)), key=shape.__getitem__, reverse=True):
        # Fibres are drawn in the caller's order of modes, so the layout in memory has no effect.
        axes = [*data.positions[:mode], *data.positions[mode + 1 :], data.positions[mode]]
        bases[mode], values, spectrum = _truncate(values, axes, total, rank, rng)
        total = sum(spectrum.energies[: bases[mode].shape[1]])
        white, crowded = white and spectrum.flat_beyond(rank), crowded or spectrum.crowded(rank)
    floor = 1.0 - total / data.norm**2
    core = Data(values, None, data.axes, data.norm, floor=floor if floor > _LOST else 0.0)
    return Compression(core, [bases[mode] for mode in sorted(bases)], white, crowded)


def most_cells(shape: tuple[int, ...], rank: int) -> int:
    """The size of the largest core that a tensor of this shape can get."""
    return math.prod(min(length, rank + _SPARE) for length in shape)


def _truncate(
    values: Floats, axes: list[int], total: float, rank: int, rng: np.random.Generator
) -> tuple[Floats, Floats, _Spectrum]:
    """Keep the leading directions along the last of `axes`, in a tensor whose square is `total`.

    Returns the directions as columns, the tensor in them, and the spectrum that they lead.
    """
    before, (length, *after) = values.shape[: axes[-1]], values.shape[axes[-1] :]
    slabs = values.reshape(math.prod(before), length, math.prod(after))
    if length <= _NEARLY_ALL * (rank + _SPARE):
        basis, small, spectrum = np.eye(length), slabs, _spectrum(slabs, slabs, total)
    else:
        guess = _first_guess(values.transpose(axes), total, rank, rng)
        basis, small, spectrum = _iterate(slabs, guess, total, rank)
    turn = spectrum.turn[: rank if spectrum.flat_beyond(rank) else rank + _SPARE]
    directions = turn.dot(basis).T
    # Rounding decides an eigenvector's sign, and would then decide where random starts lead.
    signs = orientation(directions)
    values = _project(small, turn * signs[:, None]).reshape(*before, -1, *after)
    return directions * signs, values, spectrum


def _first_guess(fibres: Floats, total: float, rank: int, rng: np.random.Generator) -> Floats:
    """Random mixtures of a sample of the fibres, which lie along the last axis, as rows.

    A sample can miss a term that lies in a few cells, and the iteration would never turn to it. So
    the first row is wholly random, and the others are where the sample leaves them nothing.
    """
    *others, length = fibres.shape
    count, wanted = math.prod(others), _FIBRES + _FIBRES_EACH * (rank + _SPARE)
    few = count <= _NEARLY_ALL * wanted
    chosen = np.arange(count) if few else (count * rng.random(wanted)).astype(np.intp)
    sample = fibres[np.unravel_index(chosen, others)]
    rows = rng.random((rank + _SPARE, length)) - 0.5
    rows[1:] = _TRACE * rows[1:] + rows[1:].dot(sample.T).dot(sample) / total
    return rows


def _iterate(
    slabs: Floats, guess: Floats, total: float, rank: int
) -> tuple[Floats, Floats, _Spectrum]:
    """Subspace iteration. Returns directions as rows, the slabs in them, and their spectrum."""
    rows = guess[: rank + _FIRST_SPARE + rank // _TERMS_A_SPARE]
    for passes in range(1, _PASSES + 1):
        basis = lapack.dorgqr(*lapack.dgeqrf(rows.T)[:2])[0].T  # NumPy's QR has more overhead
        small = _project(slabs, basis)
        spectrum = _spectrum(slabs, small, total)
        if passes == _PASSES or spectrum.suffices(rank, passes):
            break
        # Noise raises every energy alike; taking its level off speeds up the iteration.
        image = kernels.gather(read_only(small), read_only(slabs)) - spectrum.level * basis
        rows = np.concatenate([image / total, guess[len(image) :]])
    return basis, small, spectrum


def _spectrum(slabs: Floats, small: Floats, total: float) -> _Spectrum:
    energies, turn, _ = lapack.dsyevd(kernels.gather(read_only(small), read_only(small)))
    length = slabs.shape[1]
    edge = (1 + length / math.sqrt(slabs.size)) ** 2
    return _Spectrum(energies.tolist()[::-1], turn.T[::-1], total, length, edge)


def _project(slabs: Floats, rows: Floats) -> Floats:
    return kernels.project(read_only(slabs), np.ascontiguousarray(rows))
