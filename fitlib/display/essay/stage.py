"""Calls a figure function at one setting after another, on the same panels."""

import inspect
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.text import Text
from PIL import Image

from fitlib.display.essay import edges, slots
from fitlib.display.essay.controls import Slider
from fitlib.display.essay.layout import STYLE
from fitlib.display.essay.marks import Layer, data_artists
from fitlib.display.essay.panel import Panel
from fitlib.display.style import GREY

type Draw = Callable[..., Mapping[str, Any] | None]

OFF_CHART = "Triangles on an edge mark data off the chart."
STILL_COLOURS = 96  # enough for smooth lines, in a third of the bytes


@dataclass(frozen=True)
class Frame:
    """What one setting showed."""

    quantities: Mapping[str, Any]  # as the figure function returned them
    values: Mapping[str, Any]  # for the slots: the sliders' labels and those quantities
    layers: list[list[Layer]]  # of each panel, without the marks that we add for the reader
    texts: list[list[str]]  # of each panel, as the drift check reads them
    faults: list[str]
    off_chart: bool


class Stage:
    """A dial's figure function and its panels, which show the last setting drawn."""

    def __init__(
        self,
        draw: Draw,
        sliders: Mapping[str, Slider],
        caption: str,
        alt: str,
        off_chart: bool = False,
        empty: str = "",
    ):
        self.name, self.sliders, self.caption, self.alt = draw.__name__, sliders, caption, alt
        self._draw, self._off_chart, self._empty = draw, off_chart, empty
        count = len(inspect.signature(draw).parameters) - len(sliders)
        with mpl.rc_context(STYLE):
            self.panels = [Panel(count) for _ in range(count)]

    @mpl.rc_context(STYLE)
    def show(self, settings: Mapping[str, Any]) -> Frame:
        quantities = self._call(settings)
        labels = {name: self.sliders[name].text(value) for name, value in settings.items()}
        values = labels | quantities
        layers, texts, faults, off_chart = [], [], [], False
        wording = [self.caption, self.alt]
        for number, panel in enumerate(self.panels, 1):
            written = [text for text in data_artists(panel.ax) if isinstance(text, Text)]
            templates = {text: text.get_text() for text in written if text.get_text()}
            for text, template in templates.items():
                text.set_text(slots.as_text(template, values))
            wording += templates.values()
            texts.append([slots.steady(template, values) for template in templates.values()])
            panel.settle()
            layers.append(list(panel.layers))
            if _mark_empty(panel, self._empty) and not self._empty:
                faults.append(f"panel {number} is empty, and the dial has no `empty=`")
            if _mark_off_chart(panel):
                off_chart = True
                fault = f"panel {number} has data off the chart, and no `off_chart=True`"
                faults += [] if self._off_chart else [fault]
        for template in wording:
            faults += [f"false claim: {w}" for w in slots.false_claims(template, values).values()]
        return Frame(quantities, values, layers, texts, list(dict.fromkeys(faults)), off_chart)

    def _call(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        for panel in self.panels:
            panel.wipe()
        quantities = self._draw(*(panel.ax for panel in self.panels), **settings)
        if all([panel.stood_still() for panel in self.panels]):  # noqa: C419
            return dict(quantities) if isinstance(quantities, Mapping) else {}
        for panel in self.panels:
            panel.renew()
        return self._call(settings)

    def caption_html(self, frame: Frame, number: int) -> str:
        caption = slots.as_html(self.caption, frame.values) + f" {OFF_CHART}" * frame.off_chart
        return f"<b>Figure {number}.</b> {caption}"

    def alt_text(self, frame: Frame) -> str:
        return slots.as_text(self.alt, frame.values)

    @mpl.rc_context(STYLE)
    def svgs(self) -> list[list[str]]:
        return [panel.svg() for panel in self.panels]

    @mpl.rc_context(STYLE)
    def png(self, small: bool = False) -> bytes:
        """The panels side by side: quickly, or else in few bytes."""
        images = [panel.pixels() for panel in self.panels]
        height = max(len(image) for image in images)
        padding = [[(0, height - len(image)), (0, 0), (0, 0)] for image in images]
        padded = [np.pad(i, p, constant_values=255) for i, p in zip(images, padding, strict=True)]
        image, file = Image.fromarray(np.hstack(padded)), io.BytesIO()
        if small:
            image = image.quantize(STILL_COLOURS, Image.Quantize.MAXCOVERAGE)
        image.save(file, "png", compress_level=9 if small else 1)
        return file.getvalue()


def _mark_empty(panel: Panel, words: str) -> bool:
    if empty := edges.is_empty(panel.ax, panel.layers):
        place: dict[str, Any] = {"ha": "center", "transform": panel.ax.transAxes}
        panel.add(Text(0.5, 0.5, words or "nothing to show", color=GREY, **place))
    return empty


def _mark_off_chart(panel: Panel) -> bool:
    pointers = edges.pointers(panel.ax, panel.layers)
    for pointer in pointers:
        panel.add(pointer)
    return bool(pointers)
