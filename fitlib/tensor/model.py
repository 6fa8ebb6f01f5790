"""The result of a decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitlib._checks import Floats
from fitlib.tensor import diagnostics, labelled, lone, score
from fitlib.tensor.inputs import Label, mode_number
from fitlib.tensor.status import Status
from fitlib.tensor.terms import OPPOSED

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class CPFit(tuple[Any, ...]):
    """A CP decomposition, and the run that found it.

    It is also the pair ``(weights, factors)``, so TensorLy and TLViz take it as it is. Where TLViz
    is also given a DataArray, it wants ``tlviz.postprocessing.label_cp_tensor(fit, X)``.

    Attributes
    ----------
    weights : ndarray, shape (rank,)
        The norm of each term, largest first.
    factors : list of ndarray, shapes (length, rank)
        One matrix for each mode, with columns of unit length. Columns are mostly positive in
        every mode but the first that is not kept non-negative, which carries the term's sign.
    error : float
        The norm of the residual over the norm of the data, both on the observed cells.
    status : Status
        How the run ended, and what to do next.
    errors : ndarray, shape (sweeps,)
        The error after each sweep. From `cp`, these are the sweeps of the start that won,
        not all that were made.
    largest_term : ndarray, shape (sweeps,)
        The norm of the largest term after each sweep, over the norm of the data.
    nonneg : bool or tuple of bool
        Whether the factors were kept non-negative; one for each mode, if they differ.
    labels : tuple
        The `name` and `coordinates` of each mode, taken from xarray or pandas.
    notes : tuple of str
        What in the data speaks against the fit.
    unknown : ndarray of bool, or None
        The cells, if any, that the observed ones do not determine. It broadcasts to `shape`.

    Examples
    --------
    >>> import numpy as np, fitlib
    >>> X = np.einsum("i,j,k->ijk", [1, 2], [3, 4], [2, 2, 1])
    >>> weights, factors = fitlib.cp(X, 1)
    >>> weights.round(3), factors[1].round(3).T
    (array([33.541]), array([[0.6, 0.8]]))
    """

    weights: Floats
    factors: list[Floats]
    error: float
    status: Status
    errors: Floats
    largest_term: Floats
    nonneg: bool | tuple[bool, ...]
    labels: tuple[Label, ...]
    notes: tuple[str, ...] = ()
    unknown: NDArray[np.bool_] | None = None

    def __new__(cls, weights: Floats, factors: list[Floats], *rest: Any, **named: Any) -> CPFit:
        return super().__new__(cls, (weights, factors))

    def __reduce__(self) -> tuple[Any, ...]:
        return CPFit, tuple(getattr(self, field.name) for field in fields(self))

    def __iter__(self) -> Iterator[Any]:
        # TensorLy's solvers write into a start, so they are handed copies.
        return iter((self.weights.copy(), [factor.copy() for factor in self.factors]))

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__

    @property
    def rank(self) -> int:
        """The number of terms."""
        return len(self.weights)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the tensor."""
        return tuple(len(factor) for factor in self.factors)

    @property
    def sweeps(self) -> int:
        """The number of sweeps made."""
        return len(self.errors)

    @property
    def collinearity(self) -> float:
        """The largest absolute cosine between two columns of one factor matrix."""
        return diagnostics.collinearity(self)

    @property
    def congruence(self) -> float:
        """The product over modes of two terms' cosines, where largest in size; -1 cancels."""
        return diagnostics.congruence(self)

    def to_tensor(self) -> Floats:
        """The model as a dense array. Missing cells get estimates, or NaN if there can be none."""
        tensor = diagnostics.to_tensor((self.weights, self.factors))
        if self.unknown is not None:
            np.copyto(tensor, np.nan, where=self.unknown)
        return tensor

    def to_xarray(self) -> "xarray.Dataset":  # noqa: UP037
        """The weights and factors with the tensor's labels, ready for ``to_netcdf``.

        The factor of mode "sample" is the variable ``sample_factor``. Terms count from 1, as in
        the plots. The error, the status and the constraints are attributes.

        Examples
        --------
        >>> import xarray, fitlib
        >>> X = xarray.DataArray([[[3, 4]], [[6, 8]]], dims=["sample", "day", "nm"])
        >>> saved = fitlib.cp(X.assign_coords(nm=[250, 300]), 1).to_xarray()
        >>> round(saved.nm_factor.sel(nm=300, term=1).item(), 6)
        0.8
        """
        return labelled.dataset(self)

    def scores(self, X: ArrayLike, mode: int | str = 0) -> Any:
        """How much of each term is in each of some new samples, with the other factors held.

        Parameters
        ----------
        X : array_like
            Shaped like the fitted tensor, with any number of samples along `mode`; or one sample,
            without that mode. It may have missing cells. Names and coordinates from xarray or
            pandas are matched to the fit's, in whatever order they come.
        mode : int or str
            The mode that counts samples, by number or by name.

        Returns
        -------
        ndarray, shape (samples, rank), or (rank,) for one sample
            Least-squares scores, non-negative if that mode of the fit is. They are in the data's
            units: the fitted samples score ``factors[mode] * weights``. A DataArray of samples
            gives a DataArray.

        Raises
        ------
        ValueError
            If a sample's observed cells cannot tell the terms apart.

        Examples
        --------
        >>> import numpy as np, fitlib
        >>> sample = np.outer([0.6, 0.8], [0.0, 1.0])
        >>> fit = fitlib.cp([sample, 2 * sample], 1)
        >>> fit.scores([5 * sample, 7 * sample]).round(6)
        array([[5.],
               [7.]])
        """
        samples = score.Samples.fitted(self, X, mode)
        return labelled.by_sample(samples.label, samples.checked_scores(), "scores")

    def residuals(self, X: ArrayLike, mode: int | str = 0) -> Any:
        """How badly the terms fit each sample, whether it was among the fitted ones or is new.

        Parameters
        ----------
        X, mode
            As for `scores`.

        Returns
        -------
        ndarray, shape (samples,), or a float for one sample
            The root mean square, over the sample's observed cells, of what its `scores` leave
            unexplained. It is in the data's units, and near the noise's standard deviation for a
            good sample. It is NaN if no cell is observed. A DataArray of samples gives a DataArray.

        Examples
        --------
        >>> import numpy as np, fitlib
        >>> sample = np.array([[1.0, 0.0], [0.0, 0.0]])
        >>> fit = fitlib.cp([sample, 2 * sample], 1)
        >>> fit.residuals([5 * sample, [[5, 0], [0, 6]]]).round(6)
        array([0., 3.])
        """
        samples = score.Samples.fitted(self, X, mode)
        return labelled.by_sample(samples.label, samples.residuals(), "residual")

    def leverage(self, mode: int | str = 0, *, X: ArrayLike | None = None) -> Any:
        """How much the model leans on each fitted sample; or how unusual new ones' scores are.

        Parameters
        ----------
        mode : int or str
            The mode that counts samples, by number or by name.
        X : array_like, optional
            New samples, as for `scores`.

        Returns
        -------
        ndarray, shape (samples,), or a float for one new sample
            ``s (SᵀS)⁻¹ sᵀ``, for the sample's scores s and the fitted samples' S. Theirs lie
            between 0 and 1 and add up to the rank; near 1, a sample has a term to itself. A new
            sample's may pass 1. Samples that came in a DataArray give a DataArray.

        Examples
        --------
        >>> import numpy as np, fitlib
        >>> sample = np.outer([0.6, 0.8], [0.0, 1.0])
        >>> fitlib.cp([sample, 2 * sample], 1).leverage().round(6)
        array([0.2, 0.8])
        """
        if X is None:
            number = mode_number(mode, self.labels)
            values = diagnostics.leverage(self.factors[number][:, self.weights > 0])
            return labelled.by_sample(self.labels[number], values, "leverage")
        samples = score.Samples.fitted(self, X, mode)
        samples.checked_scores()
        return labelled.by_sample(samples.label, samples.leverage(), "leverage")

    def plot_samples(self, X: ArrayLike, mode: int | str = 0) -> "Figure":  # noqa: UP037
        """Draw each sample's residual against its leverage, and name the suspects.

        A sample that the terms fit badly lies high. One that has bent a term to itself fits well,
        but lies to the right. `X` and `mode` are as for `scores`. Returns the matplotlib figure.

        Notes
        -----
        The dashed lines are rules of thumb, not tests. One is at three times the fitted samples'
        mean leverage, but within 0.2 to 0.95. The other is at 1.5 times the median residual, or
        five robust standard deviations above it if that is more; but at most three times the
        fit's own residual.

        References
        ----------
        TLViz's documentation of ``tlviz.outliers.get_leverage_outlier_threshold``.
        """
        from fitlib.display.tensor import plot_samples

        return plot_samples(score.Samples.fitted(self, X, mode))

    def plot(self) -> "Figure":  # noqa: UP037
        """Draw the factors, one panel for each mode, and return the matplotlib figure."""
        from fitlib.display.tensor import plot_fit

        return plot_fit(self)

    def __repr__(self) -> str:
        kind = "Non-negative CP fit" if self.nonneg is True else "CP fit"
        shape = "×".join(map(str, self.shape))
        sweeps = f"{self.sweeps:,} sweep" + "s" * (self.sweeps != 1)
        lines = [
            f"{kind} of rank {self.rank} to a {shape} tensor: error {self.error:.4g}, {sweeps}"
        ]
        if isinstance(self.nonneg, tuple):
            names = [label.name for label in compress(self.labels, self.nonneg)]
            lines.append("non-negative in " + ", ".join(names))
        if self.rank:
            lines.append("weights " + ", ".join(f"{weight:.4g}" for weight in self.weights))
        if self.rank > 1:
            lines.append(f"collinearity {self.collinearity:.3f}, congruence {self.congruence:.3f}")
        lines.append(f"{self.status.name}. {self.status.value}")
        if self.status is not Status.DIVERGING and self.congruence < OPPOSED:
            lines.append("Two terms nearly cancel, so neither means much alone.")
        return "\n".join([*lines, *self.notes, *lone.describe(self)])
