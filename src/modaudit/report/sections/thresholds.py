"""Which threshold to use: advice, the slider, ROC and calibration."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from modaudit.report.figures import Drawing, new_figure, series_styles, tick_label
from modaudit.report.formats import FEW_TEXTS, threshold
from modaudit.report.lookup import Row, caveats, distinct, filled, parts
from modaudit.report.page import Section, figure_name, render
from modaudit.results import Results
from modaudit.results.label_samples import sampled

_GOALS = {
    "in_use": "In use now",
    "balanced": "Both errors count alike",
    "cost_ratio": "A miss costs {:g} wrong removals",
    "max_group_fpr": "FPR at most {:.3g}% in each group",
    "max_group_fnr": "FNR at most {:.3g}% in each group",
}
_OFF_CURVE = (
    "A hollow marker is a rule with a threshold per category, or a vendor's verdict.\n"
    "It can lie off its curve, which puts one threshold on the highest score."
)


def build(results: Results) -> Section | None:
    if (advice := filled(results, "threshold_advice")) is None:
        return None
    styles = series_styles(results.manifest.moderators)
    curves = filled(results, "threshold_curve")
    near_chance = _with_curves(filled(results, "ranking", near_chance=True), curves)
    aucs = filled(results, "metrics", slice_by="all", metric="auc")
    views, drawings = [], []
    for dataset, rows in parts(advice, "dataset"):
        drawing = None
        if (figure := curve_plots(results, dataset, styles)) is not None:
            drawing = Drawing(figure_name("roc-calibration", dataset), figure)
            drawings.append(drawing)
        accuracy = filled(results, "language_accuracy", dataset=dataset)
        lines = _lines(rows, "goal")
        if dataset not in sampled(results) and "metrics" in results.tables:
            lines = [_on_all_texts(results, line) for line in lines]
        views.append(
            {
                "dataset": dataset,
                "drawing": drawing,
                "sampled": dataset in sampled(results),
                "different_texts": bool(caveats(results, "different_texts", dataset=dataset)),
                "advice": [line | {"title": _title(line)} for line in lines],
                "small_groups": any(c["note"] for line in lines for c in _worst_cells(line)),
                "near_chance": [r["moderator"] for r in near_chance if r["dataset"] == dataset],
                "review": _lines(filled(results, "review_band", dataset=dataset)),
                "languages": _lines(accuracy, "language"),
            }
        )
    cut = [] if curves is None else curves.partition_by("moderator", "dataset", maintain_order=True)
    body = render(
        "thresholds.html",
        views=views,
        near_chance=near_chance,
        # Results from before the table `ranking` do not say who is near chance.
        unranked=[] if "ranking" in results.tables else _with_curves(aucs, curves),
        partial=results.manifest.partial,
        sliders=[_slider(results, curve, advice) for curve in cut],
        goals=results.manifest.settings.get("thresholds") or {},
    )
    return Section("thresholds", "Choosing a threshold", body, drawings)


def _with_curves(table: pl.DataFrame | None, curves: pl.DataFrame | None) -> list[Row]:
    """The rows with a figure, of the moderators that have a threshold to choose."""
    if table is None or curves is None:
        return []
    keys = ["moderator", "dataset"]
    own = table.join(curves.select(keys), on=keys, how="semi", maintain_order="left")
    return own.drop_nulls("estimate").to_dicts()


def _on_all_texts(results: Results, line: Row) -> Row:
    """The rule in use was not chosen on half of the texts, so it keeps the report's own figures."""
    if line["goal"] != "in_use":
        return line
    names = {key: line[key] for key in ("moderator", "dataset")}
    metrics = results["metrics"].filter(**names).drop_nulls("estimate")
    cells = {row["metric"]: row for row in metrics.filter(slice_by="all").to_dicts()}
    # That of all languages comes first. Like the advice, it takes the stated prevalence.
    precision = results["language_accuracy"].filter(**names, metric="precision")
    cells["precision"] = precision.row(0, named=True)
    every = metrics.filter(slice_by="group")
    for metric in ("fpr", "fnr"):
        groups = every.filter(pl.col("n") >= FEW_TEXTS, metric=metric)
        if groups.height:
            worst = groups.sort("estimate", descending=True, maintain_order=True).row(0, named=True)
            has_small = groups.height < every["slice"].n_unique()
            cells[f"worst_group_{metric}"] = worst | {"group": worst["slice"], "note": has_small}
    return line | {"cells": cells}


def _worst_cells(line: Row) -> list[Row]:
    return [cell for metric, cell in line["cells"].items() if metric.startswith("worst_group")]


def _lines(table: pl.DataFrame | None, *keys: str) -> list[Row]:
    """One line for each moderator and value of `keys`, with its rows by metric in `cells`."""
    lines: dict[tuple[str, ...], Row] = {}
    for row in [] if table is None else table.iter_rows(named=True):
        key = tuple(row[column] for column in ("moderator", *keys))
        line = lines.setdefault(key, {**row, "cells": {}})
        if row["metric"]:
            line["cells"][row["metric"]] = row
    return list(lines.values())


def _title(line: Row) -> str:
    goal, value = line["goal"], line["goal_value"] or 0
    return _GOALS[goal].format(value if goal == "cost_ratio" else 100 * value)


def _slider(results: Results, curve: pl.DataFrame, advice: pl.DataFrame) -> Row:
    moderator, dataset = curve["moderator"][0], curve["dataset"][0]
    thresholds = distinct(curve, "threshold")
    chosen = _lines(advice.filter(moderator=moderator, dataset=dataset), "goal")
    marks = {_title(line): line["threshold"] for line in chosen}
    rule = results.manifest.moderators[moderator].rules.get(dataset)
    marks = {_GOALS["in_use"]: rule and rule.threshold} | marks
    slices: dict[tuple[str, str], Row] = {}
    for part in curve.partition_by("slice_by", "slice", "metric", maintain_order=True):
        first = part.row(0, named=True)
        name = "All texts" if first["slice_by"] == "all" else first["slice"]
        line = slices.setdefault((first["slice_by"], first["slice"]), {"name": name})
        # Whole tenths of a percent, as they are shown: a third of the bytes of fractions.
        tenths = {key: list(map(_tenths, part[key])) for key in ("estimate", "low", "high")}
        counts = {"n": first["n"], "missing": first["missing"]}
        line[first["metric"]] = tenths | counts
    places = [(title, thresholds.index(at)) for title, at in marks.items() if at in thresholds]
    title, start = places[0] if places else ("", thresholds.index(0.5))
    note = ""
    if rule and title != _GOALS["in_use"]:
        note = (
            f"{moderator} now flags by {threshold(rule.threshold)}. No place on the slider gives "
            f"that, so these are not its present rates. The slider opens at {thresholds[start]}"
            f"{f' ({title})' if title else ''}."
        )
    return {
        "name": f"{moderator} on {dataset}",
        "start": start,
        "note": note,
        "thresholds": thresholds,
        "metrics": distinct(curve, "metric"),
        "slices": list(slices.values()),
        "marks": places,
    }


def _tenths(share: float) -> int:
    """Rounded in the same steps as the tables' figures, so that halves go the same way."""
    return round(10 * round(100 * share, 1))


def curve_plots(
    results: Results, dataset: str, styles: dict[str, tuple[str, str]]
) -> Figure | None:
    curves = filled(results, "threshold_curve", dataset=dataset, slice_by="all")
    bins = filled(results, "calibration", dataset=dataset)
    if curves is None or bins is None:
        return None
    figure = new_figure(3.9, 8.0)
    roc, calibration = figure.subplots(1, 2)
    handles = {}
    for name, curve in parts(curves, "moderator"):
        if set(curve["metric"]) != {"fpr", "fnr"}:
            continue
        colour, marker = styles[name]
        fpr, fnr = (curve.filter(metric=metric)["estimate"] for metric in ("fpr", "fnr"))
        roc.plot([1, *fpr], [1, *(1 - fnr)], color=colour, linewidth=1.4)
        now = filled(results, "metrics", moderator=name, dataset=dataset, slice_by="all")
        if now is not None:
            point = (now.filter(metric=metric)["estimate"].to_numpy() for metric in ("fpr", "tpr"))
            rule = results.manifest.moderators[name].rules[dataset]
            face = colour if isinstance(rule.threshold, float) else "white"
            roc.plot(*point, marker, color=colour, markerfacecolor=face, clip_on=False)
            if face != colour:
                figure.supxlabel(_OFF_CURVE, fontsize=9)
        own = bins.filter(moderator=name)
        scores, shares = own["mean_score"], own["estimate"]
        calibration.vlines(scores, own["low"], own["high"], color=colour, alpha=0.5)
        (handles[name],) = calibration.plot(scores, shares, marker=marker, color=colour, ms=4, lw=1)
    if not handles:
        return None
    _frame(roc, "ROC", "Benign texts removed (FPR)", "Hate caught (TPR)")
    roc.xaxis.set_major_formatter(PercentFormatter(1))
    _frame(calibration, "Calibration", "Score", "Texts with this score that are hateful")
    labels = [tick_label(name, 20) for name in handles]
    figure.legend(handles.values(), labels, loc="outside upper center", ncols=min(5, len(labels)))
    return figure


def _frame(axes: Axes, title: str, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color="#98a2b3", linestyle=":", linewidth=1, zorder=0)
    axes.set(title=title, xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
