"""Measures of a CP model, as pure functions.

A *model* is a pair `(weights, factors)`, as fitlib's results and TensorLy's both unpack. No
measure depends on how a term's size is shared between its weight and its vectors.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitlib._checks import Floats
from fitlib.tensor.data import squarest_split
from fitlib.tensor.inputs import real_array

type Model = Iterable[Any]

DEPENDENT = 1e-13
"""An eigenvalue or singular value below this share of the largest is mostly rounding."""

_CORE_TOLERANCE, _CORE_STEPS = 1e-9, 200
"""For the core of a tensor with gaps. It takes more steps only if the cells barely determine it."""


def normalise(model: Model) -> tuple[Floats, list[Floats]]:
    """Return the model with unit columns and each term's size as its weight.

    A vector of zeros becomes a constant one, and its term's weight zero.
    """
    weights, factors = model
    sizes, units = 1.0 if weights is None else np.asarray(weights, dtype=float), []
    for factor in factors:
        lengths = np.hypot.reduce(factor, axis=0, dtype=float, initial=0.0)  # never overflows
        constant = np.full(np.shape(factor), len(factor) ** -0.5)
        units.append(np.divide(factor, lengths, out=constant, where=lengths != 0))
        sizes = sizes * lengths
    units[0] *= np.where(sizes < 0, -1.0, 1.0)
    return np.abs(sizes), units


def khatri_rao(factors: Sequence[Floats]) -> Floats:
    """Each term's outer product over the given modes, flattened into a column."""
    product = factors[0]
    for factor in factors[1:]:
        product = (product[:, None] * factor).reshape(len(product) * len(factor), factor.shape[1])
    return product


def to_tensor(model: Model) -> Floats:
    """The dense tensor that a model stands for."""
    weights, factors = model
    shape = tuple(map(len, factors))
    split = squarest_split(shape)
    left = khatri_rao([factors[0] * (1.0 if weights is None else weights), *factors[1:split]])
    return (left @ khatri_rao(factors[split:]).T).reshape(shape)


def contract(tensor: Floats, factors: Sequence[Floats]) -> Floats:
    """The inner product of a tensor with each term."""
    split = squarest_split(tensor.shape)
    left, right = khatri_rao(factors[:split]), khatri_rao(factors[split:])
    return np.einsum("pr,pr->r", tensor.reshape(len(left), -1) @ right, left)


def contract_others(tensor: Floats, factors: Sequence[Floats], mode: int) -> Floats:
    """The inner product of each slice along `mode` with each term's vectors in the other modes."""
    split, term = squarest_split(tensor.shape), tensor.ndim
    matrix = tensor.reshape(math.prod(tensor.shape[:split]), -1)
    if mode < split:
        near, partial = range(split), matrix @ khatri_rao(factors[split:])
    else:
        near, partial = range(split, term), matrix.T @ khatri_rao(factors[:split])
    operands: list[Any] = [partial.reshape(*(tensor.shape[k] for k in near), -1), [*near, term]]
    for k in set(near) - {mode}:
        operands += [factors[k], [k, term]]
    return np.einsum(*operands, [mode, term])


def leverage(factor: Floats, rows: Floats | None = None) -> Floats:
    """``a (AᵀA)⁻¹ aᵀ`` for each row a of a factor matrix A, or for other `rows` like them.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlib.tensor.diagnostics import leverage
    >>> leverage(np.array([[1.0, 0.0], [1.0, 0.0], [0.0, 5.0]])).round(6)
    array([0.5, 0.5, 1. ])
    """
    _, spread, turn = np.linalg.svd(factor, full_matrices=False)
    kept = spread > DEPENDENT * spread.max(initial=0.0)
    return np.square((factor if rows is None else rows) @ turn[kept].T / spread[kept]).sum(axis=1)


def cosines(model: Model, other: Model | None = None) -> Floats:
    """The cosine, in each mode, between each term of a model and each of another (or itself).

    Returns
    -------
    ndarray, shape (modes, terms, other terms)
    """
    units = normalise(model)[1]
    others = units if other is None else normalise(other)[1]
    return np.clip([a.T @ b for a, b in zip(units, others, strict=True)], -1.0, 1.0)


def collinearity(model: Model) -> float:
    """The largest absolute cosine between two columns of one factor matrix; 0 for one term.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlib.tensor.diagnostics import collinearity
    >>> collinearity((None, [np.eye(2), np.eye(2), np.array([[1.0, 3.0], [0.0, 4.0]])]))
    0.6
    """
    return float(np.abs(np.triu(cosines(model), 1)).max(initial=0.0))


def congruence(model: Model) -> float:
    """The product over modes of two terms' cosines, for the pair where it is largest in size.

    It is 1 for two terms that are the same, -1 for two that cancel, and 0 for a single term.
    """
    pairs = np.triu(cosines(model).prod(axis=0), 1)
    return float(pairs.flat[np.abs(pairs).argmax()]) if pairs.size else 0.0


def agreement(model: Model, other: Model, *, signed: bool = True) -> float:
    """How nearly two models have the same terms: 1 if they do, in whatever order.

    Terms are paired to make the total congruence greatest, and the result is the congruence of
    the worst pair. If the ranks differ, the larger model's spare terms are left out. Unless
    `signed`, a term agrees with its own negative.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlib.tensor.diagnostics import agreement
    >>> factors = [np.eye(2)] * 3
    >>> agreement((None, factors), (None, [factor[:, ::-1] for factor in factors]))
    1.0
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    pairs = cosines(model, other).prod(axis=0)
    pairs = pairs if signed else np.abs(pairs)
    return float(pairs[linear_sum_assignment(pairs, maximize=True)].min())


def core_consistency(X: ArrayLike, model: Model) -> float:
    """Bro and Kiers's measure of how well the data bear out a model's form, in per cent.

    The Tucker core that best fits the observed cells, given the model's factors, is compared with
    the diagonal core that a CP model implies. Near 100, no term needs to mix with another; near or
    below zero, there are probably too many terms. Each term's size is spread evenly over its
    modes (TLViz puts it in the first, so low values differ).
    The measure says little if a mode is shorter than the rank.

    References
    ----------
    TLViz's documentation of ``core_consistency``, which follows Bro and Kiers (2003).

    Examples
    --------
    >>> import numpy as np
    >>> from fitlib.tensor.diagnostics import core_consistency, to_tensor
    >>> model = None, list(np.random.default_rng(0).standard_normal((3, 5, 2)))
    >>> round(core_consistency(to_tensor(model), model), 6)
    100.0
    """
    weights, units = normalise(model)
    values = real_array(X, "X")
    if values.shape != tuple(map(len, units)):
        raise ValueError(f"X has shape {values.shape}, but the model {tuple(map(len, units))}")
    if not weights.any():
        return math.nan
    bases, inverses, columns = [], [], []
    for unit in units:
        basis, spread, turn = np.linalg.svd(unit * weights ** (1 / len(units)), full_matrices=False)
        kept = spread > DEPENDENT * spread[0]
        bases.append(basis[:, kept])
        inverses.append(np.diag(1.0 / spread[kept]))
        columns.append(turn[kept])
    core = _multiply(_projection(values, bases), inverses)
    distance = np.sum(core**2) - 2.0 * contract(core, columns).sum() + len(weights)
    return float(100.0 * (1.0 - distance / len(weights)))


def _multiply(tensor: Floats, matrices: Sequence[Floats]) -> Floats:
    """Contract each mode of a tensor with the rows of its matrix."""
    done = 1
    for matrix in matrices:
        tensor = matrix.T @ tensor.reshape(done, len(matrix), -1)
        done *= matrix.shape[1]
    return tensor.reshape([matrix.shape[1] for matrix in matrices])


def _projection(values: Floats, bases: Sequence[Floats]) -> Floats:
    """The coordinates, in orthonormal bases, of the tensor that is nearest on observed cells."""
    core = _multiply(values, bases)
    if not np.isnan(core).any():
        return core
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import

    seen = ~np.isnan(values)

    def normal(flat: Floats) -> Floats:
        tensor = _multiply(flat.reshape(core.shape), [basis.T for basis in bases])
        tensor *= seen
        return _multiply(tensor, bases).ravel()

    operator = LinearOperator((core.size, core.size), normal, dtype=float)
    target = _multiply(np.where(seen, values, 0.0), bases).ravel()
    unit = np.abs(target).max() or 1.0
    solution = cg(operator, target / unit, rtol=_CORE_TOLERANCE, maxiter=_CORE_STEPS)[0]
    return unit * solution.reshape(core.shape)
