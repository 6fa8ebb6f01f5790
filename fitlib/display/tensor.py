"""Plots of a CP fit, of its samples, and of a scan over ranks."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fitlib.display import style
from fitlib.display.figure import tall_figure

if TYPE_CHECKING:
    from fitlib.tensor.inputs import Label
    from fitlib.tensor.model import CPFit
    from fitlib.tensor.rank import RankScan
    from fitlib.tensor.score import Samples

_DASHES = ("-", "--", ":", "-.")
_STATUS_MARKERS = {"SETTLED": "s", "DIVERGING": "X", "MAX_SWEEPS": "^", "UNDETERMINED": "D"}
_MOST_NAMES = 12  # more would hide the points


def plot_fit(fit: CPFit) -> Figure:
    """One panel for each mode, with a line for each term."""
    modes = len(fit.factors)
    named = sum(label.coordinates is not None for label in fit.labels)  # ticks may need room
    figure = tall_figure(0.8 + 0.25 * (fit.rank // 3) + 1.9 * modes + 0.5 * named)
    for mode, (label, factor) in enumerate(zip(fit.labels, fit.factors, strict=True)):
        axes = figure.add_subplot(modes, 1, mode + 1)
        x = _abscissa(axes, label, len(factor))
        order = np.argsort(x)
        axes.axhline(0.0, color=style.GREY, linewidth=0.5)
        for term, column in enumerate(factor.T):
            turn, colour = divmod(term, len(style.CYCLE))
            axes.plot(
                x[order],
                column[order],
                color=style.CYCLE[colour],
                linestyle=_DASHES[turn % len(_DASHES)],
                linewidth=1.5 if len(x) <= 250 else 0.7,
                marker="o" if len(x) <= 30 else "",
                markersize=3.5,
                label=f"{term + 1}: {fit.weights[term]:.3g}" if mode == 0 else None,
            )
        axes.set_xlabel(label.name, parse_math=False)
        axes.set_ylabel("loading")
        axes.spines[["top", "right"]].set_visible(False)
    if fit.rank:
        figure.legend(
            loc="outside lower center",
            title="term: weight",
            frameon=False,
            ncols=3,
        )
    figure.suptitle(f"Rank {fit.rank}: error {fit.error:.3g}, {fit.status.name}")
    return figure


def plot_samples(samples: Samples) -> Figure:
    """Residual against leverage, with the limits of each and the names of the samples beyond."""
    shown = np.flatnonzero(samples.determined)
    if not shown.size:
        raise ValueError("no sample of X has enough observed cells to tell the terms apart")
    x, y = samples.leverage()[shown], samples.residuals()[shown]
    right, top = samples.limits(y)
    suspect = (x > right) | (y > top)
    figure = tall_figure(4.2)
    axes = figure.add_subplot(xlabel="leverage", ylabel="residual (root mean square)")
    axes.plot(x[~suspect], y[~suspect], "o", color=style.BLUE, markersize=4, clip_on=False)
    axes.plot(x[suspect], y[suspect], "D", color=style.RED, markersize=5, clip_on=False)
    rule: dict[str, Any] = {"color": style.GREY, "linestyle": "--", "linewidth": 0.8}
    axes.axhline(top, **rule)
    if right < 3 * x.max():  # or else it would crowd the points into a corner
        axes.axvline(right, **rule)
    axes.set(xlim=(0, 1.1 * axes.get_xlim()[1]), ylim=(0, 1.1 * max(top, y.max()) or 1))
    axes.spines[["top", "right"]].set_visible(False)
    excess = np.maximum(x / right, y / (top or 1))
    worst = [k for k in np.argsort(-excess)[:_MOST_NAMES] if suspect[k]]
    title = f"Suspect samples: {suspect.sum()} of {len(shown)}"
    if unscored := len(samples.determined) - len(shown):
        title += f"\n({unscored} more with too few cells to judge)"
    figure.suptitle(title)
    figure.draw_without_rendering()  # settles the layout, so that names can be measured
    _name_points(axes, [(samples.name(shown[k]), x[k], y[k]) for k in worst])
    return figure


def _name_points(axes: Axes, points: list[tuple[str, float, float]]) -> None:
    """Write each name beside its point, on the roomier side, and above any name in its way."""
    taken: list[Any] = []
    for name, x, y in sorted(points, key=lambda point: point[2]):
        side = 1 if x < axes.get_xlim()[1] / 2 else -1
        text = axes.annotate(
            name,
            (x, y),
            (6 * side, 2),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            fontsize="small",
            parse_math=False,
        )
        while text.get_window_extent().count_overlaps(taken):
            text.set_y(text.get_position()[1] + 2)
        taken.append(text.get_window_extent())


def plot_scan(scan: RankScan) -> Figure:
    """The error, the ratio of errors, each term's strength, and the diagnostics, by rank."""

    def column(name: str) -> Any:
        return np.array([getattr(row, name) for row in scan.evidence])

    figure = tall_figure(8.5)
    error, ratio, strength, checks = figure.subplots(4, sharex=True)
    ranks = column("rank")

    error.semilogy(ranks, np.maximum(column("error"), 1e-16), "o-", color=style.BLUE)
    error.set_ylabel("relative error")
    for status, marker in _STATUS_MARKERS.items():
        rows = [row for row in scan.evidence if row.status.name == status]
        if rows:
            x, y = [row.rank for row in rows], [max(row.error, 1e-16) for row in rows]
            error.plot(x, y, marker, color=style.RED, markersize=9, label=status)

    ratio.plot(ranks, column("ratio"), "o-", color=style.BLUE, label="measured")
    ratio.plot(ranks, column("predicted"), "--", color=style.GREY, label="predicted")
    ratio.set(ylabel="ratio of errors", ylim=(-0.03, 1.05))

    strength.semilogy(ranks, np.maximum(column("strength"), 0.1), "o-", color=style.BLUE)
    strength.axhline(1.0, linestyle="--", color=style.GREY, label="most from white noise")
    strength.set_ylabel("last term's strength")

    for values, marker, colour, name in (
        (column("agreement"), "o", style.GREEN, "agreement"),
        (column("core_consistency") / 100, "s", style.ORANGE, "core consistency"),
        (column("collinearity"), "^", style.PINK, "collinearity"),
    ):
        checks.plot(ranks, np.maximum(values, 0.0), marker=marker, color=colour, label=name)
    checks.set(xlabel="rank", ylabel="value (0 if negative)", ylim=(-0.05, 1.05))

    for axes in figure.axes:
        axes.axvspan(scan.rank - 0.25, scan.rank + 0.25, color=style.GREY, alpha=0.2, linewidth=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(
                loc="lower left",
                bbox_to_anchor=(0.0, 1.0),
                ncols=3,
                frameon=False,
                borderaxespad=0.0,
                columnspacing=0.6,
                handlelength=1.2,
                handletextpad=0.4,
            )
    caveat = ", but the evidence points higher" * scan.past_max_rank
    figure.suptitle(f"Rank {scan.rank}{caveat}" + "\n(the evidence is mixed)" * scan.mixed)
    return figure


def _abscissa(axes: Axes, label: Label, length: int) -> Any:
    """Where to draw each index: at its coordinate if that is a number or a date, else by name."""
    coordinates = label.coordinates
    if coordinates is not None and coordinates.dtype.kind in "iufM":
        if coordinates.dtype.kind == "M":
            axes.tick_params(axis="x", labelrotation=90)
        return coordinates
    if coordinates is None:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    else:
        shown = range(0, length, -(-length // 15))
        axes.set_xticks(shown, [str(coordinates[k]) for k in shown], rotation=90, parse_math=False)
    return np.arange(length)
