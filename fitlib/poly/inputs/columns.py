"""Whatever holds a caller's column, read as a plain array with its gaps, zone and unit."""

import contextlib
import datetime
import re
import sys
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitlib._arrays import is_xarray, unwrap
from fitlib._checks import Floats

_ISO_DATE = re.compile(r"\s*\d{4}-\d\d(-\d\d([T ]\d.*)?)?\s*")


class Column(NamedTuple):
    """Numbers, dates or durations. Gaps are NaN or NaT in `data`, or are marked in `missing`."""

    data: NDArray[Any]
    missing: NDArray[np.bool_] | None = None
    zoned: bool = False  # the dates had a time zone, and are now in UTC
    unit: Any = None  # as the library that made the quantity names it

    def with_gaps(self, values: Floats) -> Floats:
        """`values`, which are shaped as the data, with NaN wherever those are missing."""
        return values if self.missing is None else np.where(self.missing, np.nan, values)


def column(values: Any, name: str) -> Column:
    """Read whatever the caller holds. The result may share memory with it."""
    if type(values) is np.ndarray and values.dtype.kind not in "OUT":
        return Column(values)
    if hasattr(values, "to_pylist") and not hasattr(values, "shape"):
        values = values.to_pylist()  # an Arrow array outside any table
    if (typed := _from_table(values.data if is_xarray(values) else values)) is not None:
        return typed
    array, unit = unwrap(values, name)
    data, masked = np.asarray(array), np.ma.getmaskarray(array)
    if data.dtype.kind in "OUT":
        return _from_objects(data, masked, name)._replace(unit=unit)
    if data.dtype.kind in "Mm":  # what a mask hides could overflow in another unit
        data = np.where(masked, np.array("NaT", data.dtype), data)
    return Column(data, masked if masked.any() else None, unit=unit)


def name_of(values: Any) -> Any:
    """What the caller's column is called, or None."""
    name = getattr(values, "name", None) if hasattr(type(values), "name") else None
    return None if name == "" else name


def index_of(values: Any) -> Any:
    """The labels of a pandas or xarray object's rows, or None."""
    if hasattr(values, "iloc"):
        return values.index
    return (
        values.indexes.get(values.dims[0]) if hasattr(values, "indexes") and values.ndim else None
    )


def shared_index(index: Any, values: Any, names: str) -> Any:
    """Pandas and xarray users expect rows to be matched by label, and NumPy users by position."""
    other = index_of(values)
    if index is not None and other is not None and not index.equals(other):
        raise ValueError(
            f"{names} have different indexes: align them, "
            "or pass .to_numpy() to pair their rows by position"
        )
    return other if index is None else index


def floats(source: Column, name: str) -> Floats:
    """The column's numbers in double precision, with NaN in the gaps."""
    kind = source.data.dtype.kind
    if kind not in "biuf":
        found = {"c": "complex numbers", "M": "dates", "m": "durations", "V": "records"}
        raise TypeError(f"{name} must hold real numbers, not {found.get(kind, 'bytes')}")
    return source.with_gaps(source.data.astype(np.float64, copy=False))


def _from_table(values: Any) -> Column | None:
    """A data frame's column, if NumPy would lose its time zone or round its integers."""
    shape = getattr(values, "shape", ())
    if isinstance(getattr(values, "dtype", None), np.dtype) or not shape or shape[1:] > (1,):
        return None
    import narwhals  # slow to import

    if hasattr(values, "isna") and not hasattr(values, "iloc"):
        values = sys.modules["pandas"].Series(values)  # an index or an array, unknown to Narwhals
    series = narwhals.from_native(values, allow_series=True, pass_through=True)
    if isinstance(series, narwhals.DataFrame) and shape[1]:
        series = next(series.iter_columns())
    if not isinstance(series, narwhals.Series):
        return None
    if getattr(series.dtype, "time_zone", None):
        utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return Column(utc.to_numpy().reshape(shape), zoned=True)
    if series.dtype.is_integer():
        data, missing = series.fill_null(0), series.is_null()
        return Column(data.to_numpy().reshape(shape), missing.to_numpy().reshape(shape))
    return None


def _from_objects(objects: NDArray[Any], masked: NDArray[np.bool_], name: str) -> Column:
    missing = np.array([_is_missing(item) for item in objects.flat], bool).reshape(objects.shape)
    missing |= masked
    items = [_date(item, name) if isinstance(item, str) else item for item in objects[~missing]]
    zoned = {getattr(item, "tzinfo", None) is not None for item in items}
    if len(zoned) > 1:
        raise ValueError(f"{name} mixes dates that have a time zone with values that have none")
    plain = [_plain(item, name) for item in items]
    if len({float if type(item) is int else type(item) for item in plain}) > 1:
        raise TypeError(f"{name} mixes numbers, dates or durations")
    known = np.array(plain)
    data = np.zeros(objects.shape, float if known.dtype.kind == "O" else known.dtype)
    data[~missing] = known
    return Column(data, missing, any(zoned))


def _is_missing(item: Any) -> bool:
    if item is None or type(item).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    if isinstance(item, str):
        return item.strip() in ("", "NaT")
    return isinstance(item, Number | np.datetime64) and bool(item != item)


def _date(text: str, name: str) -> datetime.datetime:
    """Only ISO 8601 with its dashes is read: 01/02/2024 and 20240102 have other meanings too."""
    if match := _ISO_DATE.fullmatch(text):
        with contextlib.suppress(ValueError):
            return datetime.datetime.fromisoformat(text.strip() + "-01" * (not match[1]))
    raise TypeError(
        f'{name} holds the text "{text[:40]}", where a number is needed, or a date in the form '
        "2024-03-31; convert it first, as with pandas.to_numeric or pandas.to_datetime"
    )


def _plain(item: Any, name: str) -> Any:
    """One object as an int, a float, a datetime64 or a timedelta64."""
    if hasattr(item, "to_timestamp"):  # a pandas Period counts from its start
        item = item.to_timestamp()
    if isinstance(item, datetime.date | datetime.timedelta) and hasattr(item, "to_numpy"):
        return item.to_numpy()
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(item, datetime.date | np.datetime64):
        return np.datetime64(item)
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return np.timedelta64(item)
    if isinstance(item, int | np.integer | np.bool_):
        return int(item)
    if isinstance(item, Number) and not isinstance(item, complex):
        return float(item)  # type: ignore[arg-type]
    raise TypeError(f"{name} must hold real numbers, not a {type(item).__name__}")
