"""The caller's x or y as floats that keep its precision, whether numbers, dates or durations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlib._arrays import conversion
from fitlib._checks import Floats
from fitlib.poly.inputs.columns import Column, column, floats

_SECOND = np.timedelta64(1, "s")
_DAY = 86_400
_EXACT = 2**52  # a float holds every integer up to here, and the midpoint of any two
_SPACING = 2**12  # and every multiple of this that 64 bits can hold


@dataclass(frozen=True)
class Axis:
    """Numbers, which are measured from `origin`, and in the unit `quantity` if they came with one.

    The origin is zero, except for integers too large for a float to tell apart.
    """

    origin: Any = 0.0
    quantity: Any = None

    @property
    def unit(self) -> str:
        """What a derivative is taken per, where that is known."""
        return "" if self.quantity is None else str(self.quantity)

    def measure(self, x: Column, name: str) -> Floats:
        """Each x's distance from the origin."""
        factor = conversion(x.unit, self.quantity, name, "the fitted x")
        if factor != 1:
            return floats(x, name) * factor - self.origin
        if not self.origin:
            return floats(x, name)
        if x.data.dtype.kind in "iu" and x.data.itemsize == 8:
            low = x.data % _SPACING
            return x.with_gaps(((x.data - low) - self.origin) + low)
        return floats(x, name) - self.origin

    def spread(self, sigma: Any) -> Floats:
        """A caller's standard deviation of the y on this axis, in its unit."""
        noise = column(sigma, "sigma")
        return floats(noise, "sigma") * conversion(noise.unit, self.quantity, "sigma", "y")

    @property
    def offset(self) -> float:
        """What to add to a distance to get the x that coefficients refer to."""
        return self.origin

    @property
    def meaning(self) -> str:
        """What the x of coefficients and derivatives is, where that needs saying."""
        return self.unit and f"in {self.unit}"

    def restore(self, distance: Floats) -> NDArray[Any]:
        """What to draw for each distance from the origin."""
        return distance

    def label(self, name: Any, default: str = "x") -> str:
        """What to call the values that `restore` gives."""
        text = default if name is None else str(name)
        text += f" − {self.origin:.0f}" if self.origin else ""
        return f"{text} ({self.unit})" if self.unit else text


@dataclass(frozen=True)
class Durations(Axis):
    """Lengths of time, in seconds."""

    unit = "second"

    def measure(self, x: Column, name: str) -> Floats:
        if x.data.dtype.kind != "m":
            raise TypeError(f"{name} must hold durations, as the fitted x did")
        if np.datetime_data(x.data.dtype)[0] in "YM":
            raise ValueError(f"{name} is in months or years, which have no fixed length; use days")
        return x.with_gaps(x.data / _SECOND)

    @property
    def meaning(self) -> str:
        return "seconds"

    def label(self, name: Any, default: str = "x") -> str:
        return "seconds" if name is None else f"{name} (seconds)"


@dataclass(frozen=True)
class Dates(Axis):
    """Dates, in days since the earliest."""

    zoned: bool = False
    unit = "day"
    offset = 0.0

    def measure(self, x: Column, name: str) -> Floats:
        if x.data.dtype.kind != "M":
            raise TypeError(f"{name} must hold dates, as the fitted x did")
        if x.zoned != self.zoned:
            has, had = ("a", "none") if x.zoned else ("no", "one")
            raise ValueError(f"{name} has {has} time zone, but the fitted dates had {had}")
        # Whole seconds apart from fractions: no unit overflows, and no nanosecond is rounded.
        (whole, part), (start, rest) = _split(x.data), _split(self.origin)
        return x.with_gaps(((whole - start) / _SECOND + (part - rest)) / _DAY)

    @property
    def meaning(self) -> str:
        start = np.datetime_as_string(self.origin, unit="auto")
        return f"days since {start}{' UTC' if self.zoned else ''}"

    def restore(self, distance: Floats) -> NDArray[Any]:
        return self.origin.astype("datetime64[us]") + (distance * _DAY * 1e6).astype("m8[us]")

    def label(self, name: Any, default: str = "x") -> str:
        return ("date" if name is None else str(name)) + " (UTC)" * self.zoned


def _split(dates: Any) -> tuple[Any, Any]:
    whole = dates.astype("datetime64[s]")
    return whole, (dates - whole) / _SECOND


def axis_of(x: Column) -> Axis:
    """The axis that suits the fitted x."""
    kind = x.data.dtype.kind
    if kind not in "Miu":
        return Durations() if kind == "m" else Axis(quantity=x.unit)
    known = x.data if x.missing is None else x.data[~x.missing]
    if not known.size:
        return Dates(np.datetime64("NaT", "s"), zoned=x.zoned) if kind == "M" else Axis(0.0, x.unit)
    least = np.fmin.reduce(known, axis=None)
    if kind == "M":
        return Dates(least, zoned=x.zoned)
    return Axis(float(least) if abs(int(least)) > _EXACT else 0.0, x.unit)


def response(y: Any) -> tuple[Floats, Axis]:
    """The caller's y, as distances from the origin of the axis that suits it; and that axis."""
    source = column(y, "y")
    axis = axis_of(source) if source.data.dtype.kind not in "Mm" else Axis()  # which refuses them
    return axis.measure(source, "y"), axis
