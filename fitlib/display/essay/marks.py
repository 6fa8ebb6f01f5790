"""What matplotlib's artists draw, as plain geometry.

The site's frames, the drift check and the test for data off the chart all read these marks, so
each sees what the others do, whatever kind of artist made it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.path import Path

from fitlib._checks import Floats

type Colour = tuple[float, ...]  # red, green, blue and opacity


class Paint(NamedTuple):
    """Lengths are in points."""

    stroke: Colour | None = None
    fill: Colour | None = None
    width: float = 0
    dashes: tuple[float, ...] = ()
    cap: str = "butt"


class Lettering(NamedTuple):
    text: str
    size: float
    angle: float
    anchor: str
    bold: bool
    italic: bool


@dataclass(slots=True)
class Mark:
    """A path, or a `stamp`, `lettering` or `image` placed at the path's points. In pixels."""

    path: Path
    paint: Paint
    clipped: bool
    stamp: Path | None = None
    lettering: Lettering | None = None
    image: np.ndarray | None = None

    @property
    def points(self) -> Floats:
        points = np.asarray(self.path.vertices)
        if self.path.codes is not None:
            points = points[self.path.codes != Path.CLOSEPOLY]  # its coordinates mean nothing
        return points[np.isfinite(points).all(axis=1)]


class Layer(NamedTuple):
    """One artist's marks."""

    artist: Artist
    marks: list[Mark]


def data_artists(ax: Axes) -> list[Artist]:
    """All that `ax` holds but its frame and ticks, lowest first."""
    furniture = {ax.patch, ax.xaxis, ax.yaxis, *ax.spines.values()}
    artists = [artist for artist in ax.get_children() if artist not in furniture]
    return sorted(artists, key=Artist.get_zorder)


def in_panel(ax: Axes, points: Floats) -> Floats:
    """Pixels as fractions of the panel's width and height."""
    low, high = ax.bbox.get_points()
    return (points - low) / (high - low)


class Recorder(RendererBase):
    """A renderer that keeps what it is asked to draw."""

    def __init__(self, dpi: float):
        super().__init__()
        self.dpi = dpi
        self._marks: list[Mark] = []

    def layer(self, artist: Artist) -> Layer:
        self._marks = []
        artist.draw(self)
        return Layer(artist, self._marks)

    def _keep(self, gc: GraphicsContextBase, path: Path, paint: Paint, **parts: Any) -> None:
        if len(path) and (paint.stroke or paint.fill or "image" in parts):
            clipped = gc.get_clip_rectangle() is not None or gc.get_clip_path()[0] is not None
            self._marks.append(Mark(path, paint, clipped, **parts))

    def draw_path(self, gc: Any, path: Path, transform: Any, rgbFace: Any = None) -> None:
        self._keep(gc, transform.transform_path(path), _paint(gc, rgbFace))

    def draw_markers(
        self,
        gc: Any,
        marker_path: Any,
        marker_trans: Any,
        path: Any,
        trans: Any,
        rgbFace: Any = None,
    ) -> None:
        stamp, places = marker_trans.transform_path(marker_path), trans.transform_path(path)
        if np.any(places.vertices):
            self._keep(gc, places, _paint(gc, rgbFace), stamp=stamp)
        elif len(places):  # a collection of one shape, such as a band, comes as a marker at zero
            self._keep(gc, stamp, _paint(gc, rgbFace))

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        # A browser's letters have other widths, so text is pinned at the end that it is aligned by.
        align = "left" if mtext is None else mtext.get_horizontalalignment()
        anchor, share = {"left": ("start", 0), "right": ("end", 1)}.get(align, ("middle", 0.5))
        if share:
            reach = share * self.get_text_width_height_descent(s, prop, ismath)[0]
            x, y = x + reach * np.cos(np.radians(angle)), y + reach * np.sin(np.radians(angle))
        bold, italic = prop.get_weight() in ("bold", 700), prop.get_style() != "normal"
        lettering = Lettering(s, prop.get_size_in_points(), angle, anchor, bold, italic)
        self._keep(gc, Path([(x, y)]), Paint(fill=tuple(gc.get_rgb())), lettering=lettering)

    def draw_image(self, gc: Any, x: float, y: float, im: Any, transform: Any = None) -> None:
        corners = Path([(x, y), (x + im.shape[1], y + im.shape[0])])
        self._keep(gc, corners, Paint(), image=im[::-1])

    def flipy(self) -> bool:
        return False

    def points_to_pixels(self, points: Any) -> Any:
        return points * self.dpi / 72


def _paint(gc: GraphicsContextBase, face: Any) -> Paint:
    stroke, width = tuple(gc.get_rgb()), gc.get_linewidth()
    fill = None
    if face is not None:
        opacity = gc.get_alpha() if gc.get_forced_alpha() or len(face) < 4 else face[3]
        fill = (*face[:3], opacity) if opacity else None
    if not (width and stroke[3]):
        return Paint(fill=fill)
    dashes = gc.get_dashes()[1]
    return Paint(
        stroke, fill, width, () if dashes is None else tuple(np.ravel(dashes)), gc.get_capstyle()
    )
