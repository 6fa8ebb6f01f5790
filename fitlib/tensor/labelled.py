"""Results as xarray objects, which carry the tensor's labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor.inputs import Label

if TYPE_CHECKING:
    from fitlib.tensor.model import CPFit


def by_sample(label: Label | None, values: Floats, name: str) -> Any:
    """Values by sample, and perhaps by term, in the form in which the samples came."""
    if label is None:
        return values[0]
    return _array(values, label, _term([label])).rename(name) if label.xarray else values


def dataset(fit: CPFit) -> Any:
    import xarray

    term = _term(fit.labels)
    factors = {
        f"{label.name}_factor".replace(" ", "_"): _array(factor.copy(), label, term)
        for label, factor in zip(fit.labels, fit.factors, strict=True)
    }
    nonneg = np.broadcast_to(fit.nonneg, len(factors)).astype(np.int8)  # netCDF has no booleans
    attrs = {"error": fit.error, "status": fit.status.name, "nonneg": nonneg}
    return xarray.Dataset({"weights": (term, fit.weights.copy())} | factors, attrs=attrs)


def _array(values: Floats, label: Label, term: str) -> Any:
    import xarray

    coords = {} if label.coordinates is None else {label.name: label.coordinates}
    if values.ndim == 2:
        coords[term] = np.arange(1, values.shape[1] + 1)
    return xarray.DataArray(values, coords, [label.name, term][: values.ndim])


def _term(labels: Sequence[Label]) -> str:
    """What to call the dimension of terms. In a tensor of texts, "term" may be taken."""
    return "cp_term" if any(label.name == "term" for label in labels) else "term"
