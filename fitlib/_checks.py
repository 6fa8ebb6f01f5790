"""Argument checks that curves and tensors share."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]


def whole_number(value: Any, name: str, least: int) -> int:
    """Return `value` as an int, or raise an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value).is_integer():
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = int(float(value))
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number
