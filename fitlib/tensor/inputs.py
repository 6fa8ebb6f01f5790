"""Whatever holds a caller's tensor, read as a plain array and its labels."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlib._arrays import is_xarray, unwrap
from fitlib._checks import Floats

MAX_CELLS = 2**31 - 1  # BLAS counts in 32 bits
_MOST_KEYS = 6  # a table with more columns beside its values is likelier wide than long


@dataclass(frozen=True, eq=False)
class Label:
    """What one mode is called, and what its indices stand for, if that is known."""

    name: str
    coordinates: NDArray[Any] | None = None
    xarray: bool = False  # the mode was a dimension there, so results along it are DataArrays

    @property
    def named(self) -> bool:
        """Whether the caller chose the name. If we or xarray did, it only counts the modes."""
        return not re.fullmatch(r"(mode |dim_)\d+", self.name)


type Labels = tuple[Label, ...]


def read_tensor(X: Any) -> tuple[Floats, Labels]:
    """A tensor that is to be decomposed, and its labels."""
    if hasattr(X, "columns") or hasattr(X, "iloc"):
        raise ValueError(
            "X must have at least three modes, but it is a table. If it has a row for each cell, "
            f"make a tensor of it with {_pivot(X)}"
        )
    array = real_array(X, "X")
    if array.ndim < 3:
        raise ValueError(f"X must have at least three modes, but its shape is {array.shape}")
    if 0 in array.shape:
        raise ValueError(f"mode {array.shape.index(0)} of X is empty: its shape is {array.shape}")
    return array, labels_of(X, array.ndim)


def read_samples(X: Any, shape: Sequence[int], labels: Labels, mode: int) -> tuple[Floats, Any]:
    """Samples along `mode`, laid out like a fitted tensor; and their label, or None for one."""
    array = real_array(X, "X")
    own = labels_of(X, array.ndim)
    single = array.ndim == len(shape) - 1
    if single:
        array, own = np.expand_dims(array, mode), (*own[:mode], Label(f"mode {mode}"), *own[mode:])
    if array.ndim == len(shape):
        array, own = _aligned(array, own, labels, "the fit", free=mode)
    wanted = [array.shape[k] if k == mode < array.ndim else n for k, n in enumerate(shape)]
    if list(array.shape) != wanted:
        sides = ", ".join("samples" if k == mode else str(n) for k, n in enumerate(shape))
        raise ValueError(f"X must have shape ({sides}) to match the fit, not {array.shape}")
    return array, None if single else own[mode]


def real_array(value: Any, name: str) -> Floats:
    """Return `value` in float64, with NaN where it is masked."""
    if (cells := _cells(value)) > MAX_CELLS:
        raise ValueError(f"{name} has {cells:,} cells, above the limit of {MAX_CELLS:,}")
    array = unwrap(value, name, _like_the_first)[0]
    if array.dtype.kind == "c":
        raise TypeError(f"{name} is complex; only real values can be fitted")
    if array.dtype.kind not in "biufO" or (array.dtype.kind == "O" and array.ndim == 0):
        held = type(value).__name__ if array.ndim == 0 else f"values of type {array.dtype}"
        raise TypeError(f"{name} must be a dense array of numbers, not {held}")
    try:
        if np.ma.isMaskedArray(array):
            array = np.where(np.ma.getmask(array), np.nan, np.asarray(array))
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold real numbers: {error}") from error


def labels_of(X: Any, modes: int) -> Labels:
    """The names and coordinates that xarray or pandas gave the modes; or else their numbers."""
    if isinstance(X, list | tuple) and X and modes > 1:
        labels = [Label("mode 0"), *labels_of(X[0], modes - 1)]
        return tuple(
            label if label.named else replace(label, name=f"mode {mode}")
            for mode, label in enumerate(labels)
        )
    if is_xarray(X):
        coords = getattr(X, "coords", {})
        return tuple(
            Label(str(dim), np.array(coords[dim]) if dim in coords else None, True)
            for dim in X.dims
        )
    if hasattr(X, "iloc"):
        return tuple(
            Label(
                f"mode {mode}" if index.name is None else str(index.name),
                None if list(index) == list(range(len(index))) else np.array(index),
            )
            for mode, index in enumerate(X.axes)
        )
    return _numbered(modes)


def mode_number(mode: Any, labels: Labels) -> int:
    """The position of a mode that is given by number or by name."""
    names = [label.name for label in labels]
    if isinstance(mode, Integral) and -len(names) <= int(mode) < len(names):
        return int(mode) % len(names)
    if isinstance(mode, str) and mode in names:
        return names.index(mode)
    raise ValueError(f"mode must be a number below {len(names)} or one of {names}, not {mode!r}")


def _aligned(
    array: Any, own: Labels, labels: Labels, whose: str, free: int | None = None
) -> tuple[Any, Labels]:
    """Put an array's modes and coordinates in the order of `labels`, where both sides have them.

    Mode `free` may have any name and coordinates.
    """
    held = {mode: label for mode, label in enumerate(labels) if mode != free}
    found = {label.name: k for k, label in enumerate(own) if label.named or label.xarray}
    order = {mode: found[label.name] for mode, label in held.items() if label.name in found}
    if len(order) < len(held):  # xarray's own numbering means something only if it all matches
        order = {mode: k for mode, k in order.items() if own[k].named}
    rest = (k for k in range(len(own)) if k not in order.values())
    axes = [order[mode] if mode in order else next(rest) for mode in range(len(own))]
    array, own = array.transpose(axes), tuple(own[k] for k in axes)
    for mode, label in held.items():
        if label.named and own[mode].named and own[mode].name != label.name:
            raise ValueError(
                f"X has {own[mode].name!r} where {whose} has {label.name!r}; rename it, or pass "
                "plain arrays to match them by position"
            )
        have, want = own[mode].coordinates, label.coordinates
        if have is None or want is None or np.array_equal(have, want):
            continue
        places = {coordinate: k for k, coordinate in enumerate(have)}
        if len(have) != len(want) or len(places) < len(have) or places.keys() != set(want):
            raise ValueError(
                f"the coordinates of {label.name!r} in X are not those of {whose}; align them, or "
                "pass plain arrays to match them by position"
            )
        array = array.take([places[coordinate] for coordinate in want], axis=mode)
    return array, own


def _like_the_first(items: Sequence[Any], arrays: list[Any]) -> list[Any]:
    """The arrays that were read from a list's items, each laid out as the first is labelled."""
    labels = labels_of(items[0], arrays[0].ndim)
    if not any(label.named or label.xarray or label.coordinates is not None for label in labels):
        return arrays
    return [
        _aligned(array, labels_of(item, array.ndim), labels, "its first item")[0]
        if array.ndim == len(labels)
        else array
        for item, array in zip(items, arrays, strict=True)
    ]


def _cells(value: Any) -> int:
    """How many cells there are, found without reading an array that is on disk or not yet made."""
    if isinstance(value, list | tuple):
        return len(value) and len(value) * _cells(value[0])
    return math.prod(getattr(value, "shape", ()))


def _pivot(table: Any) -> str:
    """The line that makes a tensor of a long table, whose most varied column we take for values."""
    if not hasattr(table, "columns"):
        return "X.to_xarray()"
    import narwhals  # slow to import

    frame = narwhals.from_native(table, eager_only=True, pass_through=True)
    keys, value = ["sample", "row", "column"], "value"
    if isinstance(frame, narwhals.DataFrame) and all(isinstance(k, str) for k in frame.columns):
        *others, most = sorted(frame.columns, key=lambda name: frame[name].n_unique()) or [value]
        if getattr(getattr(table, "index", None), "nlevels", 1) >= 3:
            return f"X[{most!r}].to_xarray()"
        if 3 <= len(others) <= _MOST_KEYS:
            keys, value = [name for name in frame.columns if name != most], most
    start = "X" if hasattr(table, "iloc") else "X.to_pandas()"
    return f"{start}.set_index({keys})[{value!r}].to_xarray()"


@lru_cache
def _numbered(modes: int) -> Labels:
    return tuple(Label(f"mode {mode}") for mode in range(modes))
