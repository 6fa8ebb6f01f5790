"""One panel of a dial: axes that stand still, and the data drawn on them at each setting."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from fitlib.display.essay import svg
from fitlib.display.essay.layout import DPI, arrange
from fitlib.display.essay.marks import Layer, Recorder, data_artists

type Furniture = tuple[Any, ...]


def furniture(ax: Axes) -> Furniture:
    """What the axes look like with no data on them."""
    return (_axis(ax.xaxis), _axis(ax.yaxis), ax.axison, ax.get_aspect(), ax.get_facecolor())


def _axis(axis: Axis) -> tuple[Any, ...]:
    ticks: list[Any] = []
    if not (axis.isDefault_majloc and axis.isDefault_majfmt):
        places = list(axis.get_majorticklocs())
        ticks = [*map(float, places), *axis.get_major_formatter().format_ticks(places)]
    limits = map(float, axis.get_view_interval())
    grid = axis.get_tick_params().get("gridOn")
    return (axis.get_label_text(), axis.get_scale(), *limits, *ticks, *["grid"] * bool(grid))


def _legend(ax: Axes) -> tuple[str, ...]:
    """The labels, and what their samples look like."""
    looks = ("get_color", "get_facecolor", "get_linestyle", "get_marker")
    return tuple(
        f"{label} {[getattr(part, look)() for look in looks if hasattr(part, look)]}"
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
        for part in (handle[:1] if isinstance(handle, tuple) else [handle])
    )


class Panel:
    """Making axes and drawing their ticks is nine tenths of a plot's time, so both are reused."""

    def __init__(self, count: int):
        self._count = count
        self._recorder = Recorder(DPI)
        self._backdrops: dict[Hashable, str] = {}
        self.renew()

    def renew(self) -> None:
        """Start again on new axes."""
        self._canvas = FigureCanvasAgg(Figure(dpi=DPI))
        self.ax = self._canvas.figure.add_axes((0, 0, 1, 1))
        self._titles = data_artists(self.ax)
        self.furniture: list[Furniture] = []  # as the figure function left it; twin axes follow
        self._look: Hashable = None
        self._pixels: Any = None
        self.layers: list[Layer] = []

    def wipe(self) -> None:
        """Take off the last setting's data, and undo what a figure function commonly sets."""
        ax = self.ax
        for artist in data_artists(ax):
            if isinstance(artist, Text) and artist in self._titles:
                artist.set_text("")
            else:
                artist.remove()
        ax.containers.clear()
        ax.set_prop_cycle(None)
        ax.set_autoscale_on(False)
        for axis, set_scale in ((ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale)):
            axis.label.set_text("")
            if axis.get_tick_params().get("gridOn"):
                axis.grid(False)
            if axis.get_scale() != "linear" or not (
                axis.isDefault_majloc and axis.isDefault_majfmt
            ):
                set_scale("linear")  # which also restores the ticks
        ax.set_axis_on()
        ax.set_aspect("auto")
        ax.set_autoscale_on(True)
        ax.dataLim.set_points(Bbox.null().get_points())
        ax.ignore_existing_data_limits = True

    def stood_still(self) -> bool:
        """Whether the figure function left the axes as it did last time.

        If not, they may hold something of an earlier setting that `wipe` missed.
        """
        before, self.furniture = self.furniture, list(map(furniture, self._canvas.figure.axes))
        plain = len(self.furniture) == 1 and not self.ax.have_units()  # no twin, no categories
        return not before or (plain and before == self.furniture)

    def settle(self) -> None:
        """Lay the panel out, and find the marks of its data."""
        look = (*self.furniture, _legend(self.ax))
        if look != self._look:
            self._look, self._pixels = look, None
            arrange(self.ax, self._count)
        self.layers = []
        for ax in self._canvas.figure.axes:
            ax.apply_aspect()
            shown = (artist for artist in data_artists(ax) if artist.get_visible())
            self.layers += [layer for layer in map(self._recorder.layer, shown) if layer.marks]

    def add(self, artist: Artist) -> None:
        """Draw one more artist over a settled panel."""
        self.layers.append(self._recorder.layer(self.ax.add_artist(artist)))

    def svg(self) -> list[str]:
        """The SVG of the bare axes, left open, then that of each artist."""
        figure = self._canvas.figure
        if self._look not in self._backdrops:
            with self._bare():
                _paper, *marks = self._recorder.layer(figure).marks
            self._backdrops[self._look] = svg.opening(figure.bbox) + "".join(
                map(svg.element, marks)
            )
        window, pieces = svg.window(self.ax.bbox), [self._backdrops[self._look]]
        for _artist, marks in self.layers:
            piece = "".join(map(svg.element, marks))
            pieces.append(f"{window}{piece}</svg>" if marks[0].clipped else piece)
        return pieces

    def pixels(self) -> np.ndarray:
        """The panel as red, green and blue, with the data painted over a copy of the bare axes."""
        canvas = self._canvas
        if self._pixels is None:
            with self._bare():
                canvas.draw()
            self._pixels = canvas.copy_from_bbox(canvas.figure.bbox)
        canvas.restore_region(self._pixels)
        for layer in self.layers:
            layer.artist.draw(canvas.get_renderer())
        return np.asarray(canvas.buffer_rgba())[..., :3]

    @contextmanager
    def _bare(self) -> Iterator[None]:
        arrange(self.ax, self._count)  # `wipe` has undone its ticks
        for layer in self.layers:
            layer.artist.set_visible(False)
        try:
            yield
        finally:
            for layer in self.layers:
                layer.artist.set_visible(True)
