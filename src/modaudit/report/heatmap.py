"""Slices by moderators, one panel a metric, with every value written in its cell."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modaudit.report.figures import PAGE_INCHES, new_figure, tick_label
from modaudit.report.formats import BLANK, METRIC_NAMES, decimal, percent
from modaudit.report.lookup import Row, distinct

_COLOUR_MAPS = {"fpr": "Oranges", "fnr": "Blues", "pinned_auc": "Purples", "flag_rate": "Greys"}
_CELL_INCHES = 0.62
_LABEL_INCHES = 1.9

Mark = tuple[str, str, str]  # moderator, slice, metric


def heatmap(
    metrics: pl.DataFrame, panels: Sequence[str], marks: Collection[Mark], widest: float = 1
) -> Figure:
    """Darker is worse in every panel. Marked cells are findings.

    A cell whose interval is wider than `widest` shows that alone, without a colour.
    """
    slices, moderators = distinct(metrics, "slice"), distinct(metrics, "moderator")
    cells = {(r["moderator"], r["slice"], r["metric"]): r for r in metrics.iter_rows(named=True)}
    for cell in cells.values():
        if cell["low"] is not None and cell["high"] - cell["low"] > widest:
            cell["estimate"] = None
    panel_inches = max(2.2, _CELL_INCHES * len(moderators))
    width = min(1.4 * PAGE_INCHES, _LABEL_INCHES + panel_inches * len(panels))
    slanted = max(map(len, moderators)) * 0.075 > panel_inches / len(moderators)
    figure = new_figure(0.75 + 0.5 * slanted + 0.27 * len(slices), width)
    for axes, metric in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        grid = [[cells.get((m, s, metric)) for m in moderators] for s in slices]
        _panel(axes, grid, metric, marks, with_interval=len(moderators) == 1)
        axes.set_xticks(
            np.arange(len(moderators)) + 0.5,
            [tick_label(name, 18) for name in moderators],
            rotation=30 * slanted,
            ha="right" if slanted else "center",
        )
        labels = [tick_label(name) for name in slices] if metric == panels[0] else []
        axes.set_yticks(np.arange(len(labels)) + 0.5, labels)
    return figure


def _panel(
    axes: Axes,
    grid: list[list[Row | None]],
    metric: str,
    marks: Collection[Mark],
    with_interval: bool,
) -> None:
    values = np.array([[row and row["estimate"] for row in line] for line in grid], dtype=float)
    is_auc = metric.endswith("auc")
    badness = np.clip(2 * (1 - values), 0, 1) if is_auc else values
    colours = colormaps[_COLOUR_MAPS[metric]].with_extremes(bad="#ffffff")
    axes.pcolormesh(badness, cmap=colours, vmin=-0.03, vmax=1.03, edgecolors="#ffffff", linewidth=1)
    for y, line in enumerate(grid):
        for x, row in enumerate(line):
            marked = row is not None and (row["moderator"], row["slice"], metric) in marks
            axes.text(
                x + 0.5,
                y + 0.5,
                _cell_text(row, is_auc, with_interval) + "*" * marked,
                ha="center",
                va="center",
                color="white" if badness[y, x] > 0.62 else "black",
                weight="bold" if marked else "normal",
                in_layout=False,
            )
    axes.set_title(METRIC_NAMES[metric])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _cell_text(row: Row | None, is_auc: bool, with_interval: bool) -> str:
    if row is None or (row["estimate"] is None and row["low"] is None):
        return BLANK
    value = decimal(row["estimate"], 2) if is_auc else percent(row["estimate"], 0)
    if row["estimate"] is not None and (not with_interval or row["low"] is None):
        return value
    # No interval may round to "0 to 0" or "100 to 100".
    bounds = min(row["low"], 0.99), max(row["high"], 0.01)
    low, high = (decimal(end, 2) if is_auc else percent(end, 0).rstrip("%") for end in bounds)
    if row["estimate"] is None:
        return f"({low} to {high})" if with_interval else "?"
    return f"{value} ({low} to {high})"
