"""The picture beside the summary: each group against the two errors, with intervals."""

from collections.abc import Mapping, Sequence
from textwrap import wrap

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from modaudit.errors import InputError, suggest
from modaudit.report.figures import (
    MUTED,
    PHONE_INCHES,
    STRIPE,
    figure_style,
    new_figure,
    series_styles,
    tick_label,
)
from modaudit.report.formats import FEW_TEXTS
from modaudit.report.lookup import Row, caveats, distinct, filled, with_estimates
from modaudit.results import Results
from modaudit.wording import percent

_TITLES = {
    "fpr": "Benign texts\nwrongly flagged",
    "fnr": "Hateful texts\nmissed",
    "flag_rate": "Texts flagged",
}
_MOST_POINTS, _FEWEST_GROUPS, _MOST_GROUPS = 36, 8, 12
_SCALES = (2, 4, 10, 20, 50, 100)  # where an axis may end, in percent
_NOTE_LETTERS = 62

Styles = Mapping[str, tuple[str, str]]


def error_plot(
    results: Results, dataset: str | None = None, *, most_groups: int | None = None
) -> Figure:
    """Each moderator's two error rates by group; without labels, its flag rate.

    Without `dataset`, all datasets stand one under another. Of many groups, those that the
    summary or a finding names are shown first, then the largest.
    """
    known = results.manifest.datasets
    if dataset is not None and dataset not in known:
        raise InputError(f'These results have no dataset "{dataset}". {suggest(dataset, known)}')
    names = [name for name in plotted_datasets(results) if dataset in (None, name)]
    if not names:
        raise InputError(
            'There are no rates to draw. They need the experiment "performance", and answers.'
        )
    styles = series_styles(results.manifest.moderators)
    views = [_view(results, name, most_groups) for name in names]
    heights = [_height(view, titled=dataset is None) for view in views]
    with figure_style():
        figure = new_figure(sum(heights), PHONE_INCHES)
        places = figure.subfigures(len(views), 1, squeeze=False, height_ratios=heights)[:, 0]
        for place, view in zip(places, views, strict=True):
            grid = place.subplots(1, len(view["metrics"]), sharey=True, squeeze=False)[0]
            for axes, metric in zip(grid, view["metrics"], strict=True):
                _panel(axes, view, metric, styles)
            labels = ["All texts", *map(_two_lines, view["groups"])]
            grid[0].set_yticks(range(len(labels)), labels, parse_math=False, linespacing=0.95)
            grid[0].get_yticklabels()[0].set_fontweight("bold")
            grid[0].set_ylim(len(labels) - 0.5, -0.5)
            place.supxlabel("\n".join(view["notes"]), x=0.01, ha="left", size=9.5, color=MUTED)
            # An empty title keeps the place of the legend free.
            lines = "\n" * (view["legend_lines"] - 1 + (dataset is None))
            place.suptitle(f"{lines} ", size=12.5)
            legend = place.legend(
                [_key(*styles[name]) for name in view["moderators"]],
                [tick_label(name, 22) for name in view["moderators"]],
                title=tick_label(view["dataset"], 40) if dataset is None else None,
                loc="upper center",
                ncols=view["legend_columns"],
                borderaxespad=0.1,
                columnspacing=1.2,
                handletextpad=0.4,
            )
            legend.get_title().set_fontweight("bold")
    return figure


def plotted_datasets(results: Results) -> list[str]:
    """Those with a rate to draw."""
    overall = filled(results, "metrics", slice_by="all")
    if overall is None:
        return []
    rates = overall.filter(pl.col("metric").is_in(list(_TITLES))).drop_nulls("estimate")
    return distinct(rates, "dataset")


def _view(results: Results, dataset: str, most_groups: int | None) -> Row:
    rows = results["metrics"].filter(pl.col("slice_by").is_in(["all", "group"]), dataset=dataset)
    metrics = with_estimates(rows, ("fpr", "fnr")) or ["flag_rate"]
    rows = rows.filter(pl.col("metric").is_in(metrics)).drop_nulls("estimate")
    moderators = distinct(rows, "moderator")
    if most_groups is None:
        most_groups = min(_MOST_GROUPS, max(_FEWEST_GROUPS, _MOST_POINTS // len(moderators)))
    every = _by_priority(results, dataset, rows.filter(slice_by="group"))
    groups = sorted(every[:most_groups], key=str.casefold)
    rows = rows.filter((pl.col("slice_by") == "all") | pl.col("slice").is_in(groups))
    notes = ["Lines are 95% intervals."]
    if (rows["n"] < FEW_TEXTS).any():
        notes.append(f"Hollow: under {FEW_TEXTS} texts.")
    if len(every) > len(groups):
        notes.append(f"{len(groups)} of {len(every):,} groups: those with findings, then by size.")
    if caveats(results, "different_texts", dataset=dataset):
        notes.append("The moderators answered different texts.")
    columns = max(1, 54 // (min(22, max(map(len, moderators))) + 6))
    return {
        "dataset": dataset,
        "rows": rows,
        "metrics": metrics,
        "moderators": moderators,
        "groups": groups,
        "notes": wrap(" ".join(notes), _NOTE_LETTERS),
        "legend_columns": columns,
        "legend_lines": -(-len(moderators) // columns),
    }


def _by_priority(results: Results, dataset: str, rows: pl.DataFrame) -> list[str]:
    sizes = rows.group_by("slice", maintain_order=True).agg(pl.col("n").sum())
    largest = sizes.sort("n", descending=True, maintain_order=True)["slice"].to_list()
    named = [
        group
        for name in ("summary_figures", "findings")
        if (table := filled(results, name, dataset=dataset, slice_by="group")) is not None
        for group in table.filter(pl.col("metric") != "ctf", pl.col("slice").is_in(largest))[
            "slice"
        ]
    ]
    return list(dict.fromkeys([*named, *largest]))


def _height(view: Row, titled: bool) -> float:
    line = max(
        0.4 if len(view["groups"]) <= _FEWEST_GROUPS else 0.33, 0.09 * len(view["moderators"])
    )
    words = 0.22 * (view["legend_lines"] + titled) + 0.16 * len(view["notes"])
    return float(0.85 + words + line * (len(view["groups"]) + 1))


def _panel(axes: Axes, view: Row, metric: str, styles: Styles) -> None:
    rows, moderators = view["rows"].filter(metric=metric), view["moderators"]
    places = {("all", "all"): 0} | {("group", g): y for y, g in enumerate(view["groups"], 1)}
    # A tiny group's interval may run off the end, or it would flatten all the others.
    reach = pl.when(pl.col("n") >= FEW_TEXTS).then("high").fill_null(pl.col("estimate"))
    end = next(s for s in _SCALES if s >= min(100, 100 * rows.select(reach.max()).item()))
    numbered = len(moderators) <= 2
    for row in rows.iter_rows(named=True):
        colour, marker = styles[row["moderator"]]
        offset = 0.86 * ((moderators.index(row["moderator"]) + 0.5) / len(moderators) - 0.5)
        y = places[row["slice_by"], row["slice"]] + offset
        few = row["n"] < FEW_TEXTS
        if row["low"] is not None:
            ends = [100 * row["low"], 100 * row["high"]]
            axes.plot(ends, [y, y], color=colour, linewidth=1.3, alpha=0.4 if few else 1)
        face = "white" if few else colour
        size = 5.5 if numbered else 4.2
        axes.plot(100 * row["estimate"], y, marker, color=colour, mfc=face, ms=size, clip_on=False)
        if numbered:
            _write(axes, y, percent(row["estimate"]), MUTED if few else "black")
    _shade(axes, list(places), set(rows["slice_by", "slice"].rows()))
    axes.set_title(_TITLES[metric])
    axes.set_xlim(-0.03 * end, 1.03 * end)
    axes.set_xticks([0, end / 2, end], ["0", f"{end / 2:g}", f"{end}%"])
    axes.tick_params(length=0)
    axes.grid(axis="x")
    axes.spines[:].set_visible(False)


def _write(axes: Axes, y: float, text: str, colour: str) -> None:
    axes.text(1.04, y, text, transform=axes.get_yaxis_transform(), va="center", size=9.5, c=colour)


def _shade(axes: Axes, lines: Sequence[tuple[str, str]], drawn: set[tuple[str, str]]) -> None:
    for y, line in enumerate(lines):
        if y % 2 == 0:
            axes.axhspan(y - 0.5, y + 0.5, color=STRIPE, zorder=0, linewidth=0)
        if line not in drawn:
            where = axes.get_yaxis_transform()
            axes.text(
                0.5, y, "no figure", transform=where, ha="center", va="center", c=MUTED, size=9
            )


def _key(colour: str, marker: str) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, markersize=5.5, linewidth=1.3)


def _two_lines(name: str) -> str:
    return "\n".join(wrap(tick_label(name, 30), 15, max_lines=2, placeholder="…"))
