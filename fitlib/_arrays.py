"""Take NumPy arrays out of whatever wraps them, keeping any mask and unit.

Libraries are known by the attributes that they have agreed on, so none is imported.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def unwrap(
    values: Any, name: str, align: Callable[[Any, list[Any]], list[Any]] | None = None
) -> tuple[NDArray[Any], Any]:
    """The values as a plain or a masked array, which may share their memory; and their unit.

    Before the arrays of a list's items are stacked, `align(items, arrays)` may rearrange them.
    """
    if isinstance(values, list | tuple):
        if not any(map(_holds_more, set(map(type, values)))):
            return np.asarray(values), None
        arrays, units = zip(*(unwrap(item, name, align) for item in values), strict=True)
        return _stacked(align(values, list(arrays)) if align else arrays, units, name)
    if is_xarray(values):
        values = values.data
    unit = _unit(values)
    if unit is not None:
        values = getattr(values, "magnitude", values)
    if hasattr(values, "__dask_graph__"):
        values = values.compute()
    array = np.asanyarray(values)
    mask = getattr(array, "mask", getattr(values, "mask", None))
    if array.dtype == object and hasattr(values, "isna"):  # pandas' NA is no number
        mask = np.asarray(values.isna())
    if isinstance(mask, np.ndarray) and mask.dtype == bool:  # a data frame's is a method
        return np.ma.array(np.asarray(array), mask=mask), unit
    return np.asarray(array), unit


def is_xarray(values: Any) -> bool:
    """Whether this is a DataArray or a Variable."""
    return hasattr(type(values), "dims") and hasattr(type(values), "data")


def conversion(unit: Any, target: Any, name: str, whose: str) -> float:
    """The factor that takes `name` from its `unit` to `target`, which is the unit of `whose`.

    Bare numbers are taken to be in the target unit. Units with different zeros are refused, since
    a level and a difference would convert differently.
    """
    if unit is None or (target is None and str(unit) in ("", "dimensionless")):
        return 1.0
    if target is None:
        raise ValueError(f"{name} is in {unit}, but {whose} has no unit; give both one, or neither")
    try:
        if unit == target:
            return 1.0
        zero, one = (float(unwrap((k * unit).to(target), name)[0]) for k in (0.0, 1.0))
    except AttributeError, TypeError, ValueError:
        zero = one = np.nan
    if zero != 0:
        raise ValueError(f"{name} is in {unit}, but {whose} is in {target}; convert it first")
    return one


def _holds_more(kind: type) -> bool:
    """Whether an item of a list could carry a mask or a unit, which NumPy would drop."""
    nested = issubclass(kind, list | tuple) or hasattr(kind, "__array__")
    return nested and not issubclass(kind, np.generic)


def _unit(values: Any) -> Any:
    """A quantity's unit. That of pandas' dates is text, and says only how finely they count."""
    for holder in (values, getattr(values, "dtype", None)):
        for attribute in ("unit", "units"):
            unit = getattr(holder, attribute, None) if hasattr(type(holder), attribute) else None
            if unit is not None and not isinstance(unit, str):
                return unit
    return None


def _stacked(arrays: Sequence[Any], units: Sequence[Any], name: str) -> tuple[NDArray[Any], Any]:
    """Arrays as the rows of one, in the first unit among them."""
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f"{name} must be an array whose rows have one length (a rectangular one)")
    target = next((unit for unit in units if unit is not None), None)
    factors = [conversion(unit, target, f"part of {name}", "the rest") for unit in units]
    rows = [
        row if factor == 1 else row * factor for row, factor in zip(arrays, factors, strict=True)
    ]
    data = np.array([np.asarray(row)[()] for row in rows])
    if any(map(np.ma.isMaskedArray, rows)):
        return np.ma.array(data, mask=[np.ma.getmaskarray(row) for row in rows]), target
    return data, target
