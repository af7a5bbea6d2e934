"""The page of `modaudit compare` for a series of audits."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from modaudit.report.audit_report import banners_of
from modaudit.report.changes import TITLES, slice_label, with_titles, write_output
from modaudit.report.figures import COLOURS, Drawing, figure_style, new_figure, tick_label
from modaudit.report.lookup import Row, distinct, parts
from modaudit.report.page import Section, figure_name, render
from modaudit.report.trend_order import order_sentence, order_warning
from modaudit.report.trend_sentences import (
    PROMISE,
    cautions,
    events,
    headline,
    unseen_sentence,
)
from modaudit.results import Manifest

_COLUMNS, _MOST_PANELS, _MOST_TICKS = 4, 24, 6
_MOST_LINES, _LATEST_AUDITS = 60, 6
_FIGURE = ["slice_by", "slice", "metric"]


def titled(tables: Mapping[str, pl.DataFrame], latest: Manifest) -> dict[str, pl.DataFrame]:
    return {**tables, **{name: with_titles(tables[name], latest) for name in ("trends", "alarms")}}


def write_trends(
    tables: Mapping[str, pl.DataFrame], manifests: Mapping[str, Manifest], folder: Path
) -> Path:
    audits = list(manifests)
    shown = titled(tables, manifests[audits[-1]])
    answer = headline(shown, audits)
    body = render(
        "trend_summary.html",
        headline=answer,
        events=list(events(shown, audits)),
        promise=PROMISE,
        cautions=cautions(shown),
        order=order_sentence(audits),
    )
    sections = [Section("changes", "Changes", body)]
    for moderator, rows in parts(shown["trends"], "moderator"):
        views = {dataset: _view(own, shown, audits) for dataset, own in parts(rows, "dataset")}
        drawings = [drawing for view in views.values() for drawing in view["drawings"].values()]
        body = render("trends.html", views=views, audits=audits[-_LATEST_AUDITS:])
        sections.append(Section(f"moderator-{len(sections)}", moderator, body, drawings))
    differences = tables["series_differences"].to_dicts()
    body = render("comparison_audits.html", sides=manifests, differences=differences)
    sections.append(Section("audits", "The audits", body))
    warnings = [f"{name}: {text}" for name, own in manifests.items() for text in banners_of(own)]
    warnings[:0] = filter(None, [order_warning(audits)])
    subtitle = f"{len(audits)} audits, {audits[0]} to {audits[-1]}"
    return write_output(folder, "comparison", tables, "Trends", subtitle, sections, warnings)


def _view(trends: pl.DataFrame, tables: Mapping[str, pl.DataFrame], audits: Sequence[str]) -> Row:
    names = {key: trends[key][0] for key in ("moderator", "dataset")}
    alarms = tables["alarms"].filter(**names)
    notes = tables["change_notes"].filter(**names)
    alarmed = alarms.group_by(_FIGURE).agg(starts="began")
    metric, overall = pl.col("metric"), pl.col("slice_by") == "all"
    has_alarm = pl.col("starts").is_not_null()
    rows = (
        trends.join(alarmed, on=_FIGURE, how="left", maintain_order="left")
        .filter(pl.col("estimate").count().over(_FIGURE) > 0)
        .with_columns(name=slice_label(), title=metric.replace(TITLES))
    )
    # Whatever changed comes first, then the largest slices.
    first = rows.group_by(_FIGURE, maintain_order=True).agg(has_alarm.any(), pl.col("n").sum())
    first = first.filter(overall | (metric == "flag_rate") | pl.col("starts"))
    first = first.sort(overall, "starts", "n", descending=True, maintain_order=True)

    def top(most: int, *wanted: pl.Expr) -> list[pl.DataFrame]:
        kept = first.filter(pl.lit(True), *wanted).head(most)
        own = rows.join(kept, on=_FIGURE, how="semi", maintain_order="left")
        return own.partition_by(_FIGURE, maintain_order=True)

    figures = {
        "overall": top(_MOST_PANELS, overall),
        "slices": top(_MOST_PANELS, ~overall, metric == "flag_rate"),
        "others": top(
            _MOST_PANELS // 2, ~overall, ~metric.is_in(["flag_rate", "score", "missing"])
        ),
    }
    with figure_style():
        drawings = {
            kind: Drawing(figure_name("trends", *names.values(), kind), _plot(panels, kind, audits))
            for kind, panels in figures.items()
            if panels
        }
    return {
        "unseen": unseen_sentence(trends, audits[-1]),
        "bounds": notes.filter(kind="bound")["sentence"].to_list(),
        "remarks": notes.filter(pl.col("kind").is_in(["data", "same_texts"]))["sentence"].to_list(),
        "drawings": drawings,
        "lines": [{row["audit"]: row for row in own.to_dicts()} for own in top(_MOST_LINES)],
    }


def _plot(panels: Sequence[pl.DataFrame], kind: str, audits: Sequence[str]) -> Figure:
    columns = min(_COLUMNS, max(len(panels), 2))
    lines = ceil(len(panels) / columns)
    figure = new_figure(0.1 + 1.9 * lines)
    grid = figure.subplots(lines, columns, squeeze=False).ravel()
    ticks = range(len(audits), 0, -ceil(len(audits) / _MOST_TICKS))
    for axes, rows in zip(grid, panels, strict=False):
        _draw(axes, rows, audits)
        name, title = tick_label(rows["name"][0], 26), rows["title"][0]
        axes.set_title({"overall": title, "slices": name}.get(kind, f"{name}\n{title}"), fontsize=9)
        labels = [tick_label(audits[tick - 1][-16:]) for tick in ticks]
        axes.set_xticks(ticks, labels, rotation=40, ha="right", rotation_mode="anchor", fontsize=8)
    for axes in grid[len(panels) :]:
        axes.set_axis_off()
    return figure


def _draw(axes: Axes, rows: pl.DataFrame, audits: Sequence[str]) -> None:
    every = pl.DataFrame({"position": range(1, len(audits) + 1)})  # so that a gap breaks the line
    own = every.join(rows, on="position", how="left", maintain_order="left")
    x, y, low, high = (own[key].to_numpy() for key in ("position", "estimate", "low", "high"))
    axes.vlines(x, low, high, color=COLOURS[5], linewidth=1.2)
    axes.plot(x, y, "o-", color=COLOURS[0], ms=3, linewidth=1)
    for start in distinct(rows.select("starts").head(1).explode("starts").drop_nulls(), "starts"):
        axes.axvline(audits.index(start) + 0.5, color=COLOURS[1], linestyle="--", linewidth=1.2)
    axes.set_xlim(0.5, len(audits) + 0.5)
    axes.set_ylim(0, min(max(1.1 * axes.get_ylim()[1], 0.001), 1.04))
    axes.locator_params(axis="y", nbins=4)
    axes.grid(axis="y")
    if rows["metric"][0] != "score":
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(axes.get_ylim()[1] < 0.12)))
