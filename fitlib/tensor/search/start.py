"""Factor matrices to start from."""

import math
from typing import Any

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor.data import Constraints, Data
from fitlib.tensor.terms import TINY, orientation, oriented

_NEARLY_ZERO = 1e-6
"""A start's entries are clipped to this share of the largest, so that no vector is all zeros."""


def seed_from(rng: Any) -> int:
    """One number from which every start of a search is drawn, wherever it runs."""
    return int(np.random.default_rng(rng).integers(2**63))


def random_start(shape: tuple[int, ...], rank: int, rng: np.random.Generator) -> list[Floats]:
    """Gaussian columns of about unit length."""
    return [rng.standard_normal((length, rank)) / math.sqrt(length) for length in shape]


def algebraic_start(core: Data, rank: int) -> list[Floats] | None:
    """Solve for a compressed tensor's terms, exactly if it has no noise.

    Two slices of a tensor of this rank are ``A D B'`` and ``A E B'`` with D and E diagonal, so the
    eigenvectors of one over the other are the columns of A, and either slice then gives B. With
    both divided out, each term stands alone. Returns None unless two modes are as long as the rank
    and the slices allow it.

    References
    ----------
    pyTensorlab's documentation of ``cpd_gevd``, which follows Leurgans, Ross and Abel, "A
    decomposition for three-way arrays", SIAM J. Matrix Anal. Appl. 14 (1993) 1064-1083.
    """
    modes = sorted(range(len(core.shape)), key=core.shape.__getitem__, reverse=True)
    tensor = core.values.transpose([core.positions[mode] for mode in modes])
    if tensor.shape[1] < rank:
        return None
    flat = tensor[:rank, :rank].reshape(rank**2, -1) / core.norm
    # Mix all the slices into two, by their likeness to the first two. That averages out noise.
    slices = flat.dot(flat.T.dot(flat[:, :2])).T.reshape(-1, rank, rank)
    try:
        roots, vectors = np.linalg.eig(np.linalg.solve(slices[0].T, slices[-1].T).T)
        # The real and imaginary parts of a complex pair span the same plane as the pair.
        A = np.where(roots.imag < 0, vectors.imag, vectors.real)
        undo = np.linalg.inv(A)
        B = _peaked(undo.dot(slices[0])).T
        without_a = undo.dot(flat.reshape(rank, -1)).reshape(rank, rank, -1)
        terms = np.einsum("rj,rjk->rk", np.linalg.inv(B), without_a)
    except np.linalg.LinAlgError:
        return None
    if not np.isfinite(terms).all():
        return None
    # The core's spare directions, past the rank, start at zero.
    factors = [np.eye(tensor.shape[0], rank).dot(A), np.eye(tensor.shape[1], rank).dot(B)]
    factors += _split(terms, tensor.shape[2:])
    return [factors[modes.index(mode)] for mode in range(len(modes))]


def _split(terms: Floats, shape: tuple[int, ...]) -> list[Floats]:
    """Factors for nearly rank-one tensors, one flat in each row: the fibres through their peaks."""
    each, peaks = np.arange(len(terms)), np.abs(terms).argmax(axis=1)
    tensors = _peaked(terms).reshape(-1, *shape)
    at = np.unravel_index(peaks, shape)
    return [
        tensors[each, *at[:mode], np.arange(length)[:, None], *at[mode + 1 :]]
        for mode, length in enumerate(shape)
    ]


def _peaked(rows: Floats) -> Floats:
    """Each row over its largest entry, since nearly parallel eigenvectors leave huge ones."""
    return rows / (np.abs(rows).max(axis=1, keepdims=True) + TINY)


def feasible(factors: list[Floats], nonneg: Constraints) -> list[Floats]:
    """Turn each constrained column to be mostly positive, and clip the rest to nearly zero."""
    if not any(nonneg):
        return factors
    if all(nonneg):
        factors = [factor * orientation(factor) for factor in factors]
    else:
        factors = oriented(factors, nonneg.index(False))
    return [
        np.maximum(factor, _NEARLY_ZERO * factor.max(axis=0)) if bound else factor
        for factor, bound in zip(factors, nonneg, strict=True)
    ]
