"""A dial's sliders, and the settings that they can reach."""

from collections.abc import Iterable, Mapping
from math import isclose, isfinite
from numbers import Integral, Real
from typing import Any

from fitlib.display.essay.numerals import numeral, parse

type Position = tuple[int, ...]

NEAR_ENOUGH = 0.02  # a stop's label may round its value this much: 0.32 for 10^-0.5
PLAY_SECONDS, QUICKEST_STEP, SLOWEST_STEP = 8, 0.04, 0.7  # long enough to follow, and no longer


class Slider:
    """One control of a dial. If its values are names, it is shown as a row of buttons.

    Parameters
    ----------
    label
        Plain text, shown beside the slider and announced by screen readers.
    values
        The numbers or strings at which it stops, from left to right.
    default
        It starts at this name, or at the number nearest to this one; else at its first value.
    spec
        A format specification for the value shown, such as ".1%".
    play
        Add a button that steps through the values.
    """

    def __init__(
        self,
        label: str,
        values: Iterable[Any],
        default: Any = None,
        spec: str = "",
        play: bool = False,
    ):
        self.label, self.values, self.spec, self.play = label, list(values), spec, play
        self.numeric = all(isinstance(value, Real) for value in self.values)
        self.texts = [self.text(value) for value in self.values]
        if not self.values or len(set(self.texts)) < len(self.texts):
            raise ValueError(f"slider {label!r} needs values, and each must print differently")
        if default is None:
            self.start = 0
        elif default in self.values:
            self.start = self.values.index(default)
        elif self.numeric:
            self.start = self.nearest(default)
        else:
            raise ValueError(f"the default {default!r} of slider {label!r} is not among its values")

    @property
    def step_milliseconds(self) -> int:
        """How long Play rests on each value."""
        return round(1000 * min(max(PLAY_SECONDS / len(self.values), QUICKEST_STEP), SLOWEST_STEP))

    def nearest(self, value: float) -> int:
        return min(range(len(self.values)), key=lambda i: abs(self.values[i] - value))

    def text(self, value: Any) -> str:
        """The value in the slider's format, or with more digits where that would misstate it."""
        text = numeral(value, self.spec)
        if isinstance(value, str):
            return text
        slack, digits = (NEAR_ENOUGH, ".3g") if value in self.values else (1e-12, ".12g")
        if isclose(parse(text), value, rel_tol=slack):
            return text
        return numeral(100 * value, digits) + "%" if "%" in text else numeral(value, digits)

    def read(self, typed: str) -> Any:
        """The value that a reader typed. A slider of whole numbers takes only whole numbers."""
        if typed in self.texts:
            return self.values[self.texts.index(typed)]
        value = parse(typed)
        whole = all(isinstance(stop, Integral) for stop in self.values)
        if not isfinite(value) or (whole and not value.is_integer()):
            raise ValueError(f"{self.label} must be a {'whole' if whole else 'finite'} number")
        return int(value) if whole else value


def start(sliders: Mapping[str, Slider]) -> Position:
    return tuple(slider.start for slider in sliders.values())


def settings(sliders: Mapping[str, Slider], position: Position) -> dict[str, Any]:
    """The figure function's keyword arguments at `position`."""
    return {name: sliders[name].values[i] for name, i in zip(sliders, position, strict=True)}


def describe(sliders: Mapping[str, Slider], position: Position) -> str:
    pairs = zip(sliders, position, strict=True)
    return ", ".join(f"{name}={sliders[name].texts[i]}" for name, i in pairs)


def probes(sliders: Mapping[str, Slider]) -> list[Position]:
    """The default position, then each slider at both ends with the others left alone."""
    home = start(sliders)
    ends = [
        (*home[:k], end, *home[k + 1 :])
        for k, slider in enumerate(sliders.values())
        for end in (0, len(slider.values) - 1)
    ]
    return list(dict.fromkeys([home, *ends]))
