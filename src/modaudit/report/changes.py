"""What the comparison and migration pages share: changed rates, and texts that change sides."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import polars as pl
from matplotlib.figure import Figure

from modaudit.report import formats
from modaudit.report.figures import Drawing, figure_style, new_figure, tick_label
from modaudit.report.lookup import Row, distinct, largest_slices, parts
from modaudit.report.page import Section, figure_name, write_page
from modaudit.results import Manifest, updating, write_tables
from modaudit.results.layout import MANIFEST_FILE
from modaudit.wording import points

SIGNIFICANT = pl.col("p_adjusted") < 0.05
TITLES = formats.METRIC_NAMES | {
    "score": "Mean score",
    "distinct_flag_rate": "Flagged, distinct texts",
    "missing": "No answer",
    "prevalence": "Hateful",
}
FROM_LABELS = ("fnr", "prevalence", "fpr", "precision")
_MOST_SLICES = 40
_MOST_EXAMPLES = 8
_EXAMPLE_CHARACTERS = 400
_MOST_PANELS = 5
_SUBJECTS = {
    "flag_rate": "the share of texts flagged",
    "distinct_flag_rate": "the share of distinct texts flagged (no repeats, no weights)",
    "missing": "the share of texts without an answer",
    "precision": "the share of flagged texts that are hateful (precision)",
    "prevalence": "the share of texts that are hateful",
    "fpr": "the share of benign texts removed (FPR)",
    "fnr": "the share of hate missed (FNR)",
    "score": "the mean score",
}


def write_output(
    folder: Path,
    part: Literal["comparison", "migration"],
    tables: Mapping[str, pl.DataFrame],
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    banners: Sequence[str],
) -> Path:
    """Replace a command's tables and page as one unit. Returns the page's path."""
    with updating(folder, part) as draft:
        write_tables(draft, tables)
        # An audit's folder has a report of its own, which must stay.
        place = draft / part if (folder / MANIFEST_FILE).exists() else draft
        page = write_page(place, title, subtitle, sections, banners)
    return folder / page.relative_to(draft)


def is_paired(changes: pl.DataFrame) -> bool:
    return "paired" not in changes.columns or changes["paired"].all()


def _notable(changes: pl.DataFrame) -> pl.Expr:
    return SIGNIFICANT if is_paired(changes) else pl.col("notable")


def flip_sentence(changes: pl.DataFrame, *, public: bool = False) -> str:
    """Which texts were compared, and how many decisions flip where they are the same."""
    row = changes.filter(slice_by="all", metric="flag_rate").row(0, named=True)
    if not is_paired(changes):
        missing = f" Left out for lack of an answer: {row['missing']:,}." * bool(row["missing"])
        start = "Public results hold no texts" if public else "The texts differ"
        return (
            f"{start}, so the audits are compared as wholes: {row['n_before']:,} texts "
            f"before and {row['n_after']:,} after.{missing}"
        )
    if not row["n"]:
        return "No text has both answers."
    flagged, passed = row["newly_flagged"], row["newly_passed"]
    missing = f" Left out for lack of an answer: {row['missing']:,}." if row["missing"] else ""
    return (
        f"{flagged + passed:,} of {row['n']:,} decisions flip: {flagged:,} newly flagged, "
        f"{passed:,} newly passed.{missing}"
    )


def with_titles(changes: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """With the variations in plain words."""
    datasets = manifest.datasets.values()
    titles = {code: title for d in datasets for code, title in d.variation_titles.items()}
    title = pl.when(slice_by="variation").then(pl.col("slice").replace(titles))
    return changes.with_columns(title.otherwise("slice"))


def no_change_sentence(changes: pl.DataFrame) -> str:
    """For when no change survives correction: how large one could still be."""
    rates = changes.filter(
        pl.col("metric").is_in(["flag_rate", "fpr", "fnr"]), pl.col("slice_by") != "variation"
    )
    rates = rates.drop_nulls("low").with_columns(
        bound=pl.max_horizontal(pl.col("low", "high").abs()), overall=pl.col("slice_by") == "all"
    )
    if rates.is_empty():
        return "No change could be tested."
    widest_first = rates.sort("bound", descending=True, maintain_order=True)
    limits = (
        points(row["bound"]) + (" overall" if row["overall"] else f" for {slice_name(row)}")
        for row in widest_first.filter(pl.col("overall").is_first_distinct()).to_dicts()
    )
    how_far = f"could have moved by up to {', and '.join(limits)}."
    beyond = "beyond chance" if is_paired(changes) else "beyond chance and ordinary wobble"
    if set(rates["metric"]) == {"flag_rate"}:
        untested = "Error rates were not tested, for lack of usable labels. "
        untested *= not _unlabelled_side(changes)
        return f"{untested}The flag rate does not change {beyond}; it {how_far}"
    if possible_sentences(changes):
        return f"No change is sure, given the number of tests. A rate {how_far}"
    return f"No rate changes {beyond}. One {how_far}"


def _open_figures(changes: pl.DataFrame) -> pl.DataFrame:
    """The overall figures from labels that are not notable. `possible` marks a likely change."""
    metric = pl.col("metric")
    rows = changes.filter(
        metric.is_in(FROM_LABELS), ~_notable(changes).fill_null(False), slice_by="all"
    )
    possible = (pl.col("low") * pl.col("high") > 0) & ~SIGNIFICANT
    return rows.with_columns(possible=possible.fill_null(False)).sort(
        metric.cast(pl.Enum(FROM_LABELS))
    )


def _unlabelled_side(changes: pl.DataFrame) -> str | None:
    rows = changes.filter(pl.col("metric").is_in(FROM_LABELS))
    known = bool(rows["before"].count()), bool(rows["after"].count())
    return {(False, True): "earlier", (True, False): "later"}.get(known)


def possible_sentences(changes: pl.DataFrame) -> list[str]:
    """The changes in those figures whose own interval leaves out 0."""
    return [
        f"Overall, {_SUBJECTS[row['metric']]} may have {'risen' if row['low'] > 0 else 'fallen'}, "
        f"from {formats.percent(row['before'])} to {formats.percent(row['after'])}: by "
        f"{points(least).split()[0]} to {points(most)}. Given the number of tests, that is not "
        "sure; more labels would tell."
        for row in _open_figures(changes).filter("possible").to_dicts()
        for least, most in [sorted((abs(row["low"]), abs(row["high"])))]
    ]


def bounds_sentence(changes: pl.DataFrame) -> str | None:
    """How far the rest of those figures could have moved."""
    if side := _unlabelled_side(changes):
        return f"Error rates were not tested, since the {side} audit has no usable labels."
    rows = _open_figures(changes).filter(~pl.col("possible")).to_dicts()
    limits = [
        f"{_SUBJECTS[row['metric']]} could not be tested"
        if row["low"] is None
        else f"{_SUBJECTS[row['metric']]} could have moved by up to "
        + points(max(abs(row["low"]), abs(row["high"])))
        for row in rows
    ]
    return f"Overall, {'; '.join(limits)}." if limits else None


def small_changes_sentence(changes: pl.DataFrame) -> str | None:
    small = changes.filter(SIGNIFICANT, ~_notable(changes))
    if small.is_empty():
        return None
    count = "One small change is" if small.height == 1 else f"{small.height:,} small changes are"
    first = change_sentence(ranked(small).row(0, named=True))
    example = f"{', such as this' * (small.height > 1)}: {first[0].lower()}{first[1:]}"
    return f"{count} beyond chance but within the ordinary wobble of traffic{example}"


def ranked(changes: pl.DataFrame) -> pl.DataFrame:
    """Overall, then errors that rise, each by size. On different texts, flag rates lead."""
    metric, is_error = pl.col("metric"), pl.col("metric").is_in(["fpr", "fnr"]) & is_paired(changes)
    return changes.sort(
        (pl.col("slice_by") == "all") & (metric != "score"),
        (metric == "flag_rate") & (not is_paired(changes)),
        is_error & (pl.col("after") > pl.col("before")),
        is_error,
        metric != "score",
        (pl.col("after") - pl.col("before")).abs(),
        descending=True,
        maintain_order=True,
    )


def without_echoes(found: pl.DataFrame, *within: str) -> pl.DataFrame:
    """Less the changes that only go along with a slice's flag rate, or with a general outage."""
    move = pl.col("after") - pl.col("before")
    rises, overall = move > 0, pl.col("slice_by") == "all"
    general = move.filter(overall).first().over("metric", *within)
    alike = ((move - general).abs() < general.abs() / 3).fill_null(False)
    found = found.filter(overall | ~alike | (pl.col("metric") != "missing"))
    with_rate = (pl.col("metric") == "flag_rate").any().over("slice_by", "slice", rises, *within)
    return found.filter(~(pl.col("metric").is_in(["score", "distinct_flag_rate"]) & with_rate))


def change_sentences(changes: pl.DataFrame) -> list[str]:
    """The changes that survive correction."""
    found = changes.filter(_notable(changes))
    if is_paired(changes):
        return [change_sentence(row) for row in ranked(found).to_dicts()]
    rows = ranked(without_echoes(found)).to_dicts()
    return [f"{change_sentence(row)} {row['note'] or ''}".strip() for row in rows]


def change_sentence(row: Row) -> str:
    form = formats.decimal if row["metric"] == "score" else formats.percent
    digits = 3 if row["metric"] == "score" else 1
    while form(row["before"], digits) == form(row["after"], digits) and digits < 7:
        digits += 1
    where = "Overall" if row["slice_by"] == "all" else f"For {slice_name(row)}"
    verb = "rises" if row["after"] > row["before"] else "falls"
    return (
        f"{where}, {_SUBJECTS[row['metric']]} {verb} from {form(row['before'], digits)} to "
        f"{form(row['after'], digits)}."
    )


def slice_name(row: Row) -> str:
    return f'the {row["slice_by"]} "{row["slice"]}"'


def slice_label() -> pl.Expr:
    return (
        pl.when(slice_by="all")
        .then(pl.lit("All texts"))
        .when(slice_by="group")
        .then("slice")
        .otherwise(pl.format("{}: {}", "slice_by", "slice"))
    )


def change_view(names: Sequence[str], changes: pl.DataFrame, flips: pl.DataFrame) -> Row:
    """What the template `changes.html` shows. `names` tell its figure from the others."""
    overall = changes.filter(slice_by="all")
    others, left_out = largest_slices(changes.filter(pl.col("slice_by") != "all"), _MOST_SLICES)
    shown = pl.concat([overall, others])
    shown = shown.with_columns(significant=_notable(changes), name=slice_label())
    drawn = shown.filter(pl.col("slice_by") != "variation").drop_nulls("low")
    metrics = distinct(shown, "metric")
    panels = distinct(
        drawn.sort(~pl.col("significant").any().over("metric"), maintain_order=True), "metric"
    )
    drawn = drawn.filter(pl.col("metric").is_in(panels[:_MOST_PANELS]))
    with figure_style():
        drawing = Drawing(figure_name(*names), _plot(drawn)) if drawn.height else None
    return {
        "flip_sentence": flip_sentence(changes),
        "sentences": change_sentences(changes),
        "no_change": no_change_sentence(changes),
        "drawing": drawing,
        "possible": possible_sentences(changes),
        "bounds": bounds_sentence(changes),
        "small": small_changes_sentence(changes),
        "paired": is_paired(changes),
        "metrics": {metric: TITLES[metric] for metric in metrics},
        "lines": [
            {"name": name, "cells": {row["metric"]: row for row in part.iter_rows(named=True)}}
            for name, part in parts(shown, "name")
        ],
        "left_out": left_out,
        "examples": _examples(flips),
    }


def _examples(flips: pl.DataFrame) -> Mapping[str, list[Row]]:
    """Spread evenly over the table, so that they show the typical flip and not the worst."""
    flips = flips.sort("change", maintain_order=True)
    return {
        change: rows.gather_every(max(1, rows.height // _MOST_EXAMPLES))
        .head(_MOST_EXAMPLES)
        .with_columns(pl.col("text").str.slice(0, _EXAMPLE_CHARACTERS))
        .to_dicts()
        for change, rows in parts(flips, "change")
    }


def _plot(rows: pl.DataFrame) -> Figure:
    names, panels = distinct(rows, "name"), parts(rows, "metric")
    figure = new_figure(0.95 + 0.25 * len(names))
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (metric, panel) in zip(grid, panels, strict=True):
        scale = 1 if metric == "score" else 100
        for row in panel.iter_rows(named=True):
            y, colour = names.index(row["name"]), "#d55e00" if row["significant"] else "#667085"
            axes.hlines(y, scale * row["low"], scale * row["high"], color=colour)
            face = colour if row["significant"] else "white"
            axes.plot(scale * row["estimate"], y, "o", color=colour, markerfacecolor=face, ms=5)
        axes.axvline(0, color="#667085", linewidth=0.8, zorder=0)
        left, right = axes.get_xlim()  # or rounding noise would fill the panel
        axes.set_xlim(min(left, -1e-4 * scale), max(right, 1e-4 * scale))
        axes.grid(axis="y")
        axes.locator_params(axis="x", nbins=4)
        axes.set_title(TITLES[metric], fontsize=9)
        axes.set_xlabel("change" if metric == "score" else "change, in points")
    grid[0].set_yticks(range(len(names)), [tick_label(name) for name in names])
    grid[0].set_ylim(len(names) - 0.5, -0.5)
    return figure
