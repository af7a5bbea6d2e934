"""A heatmap and a table of one kind of slice, for each dataset that has that kind."""

from dataclasses import dataclass

import polars as pl

from modaudit.report.figures import Drawing
from modaudit.report.heatmap import heatmap
from modaudit.report.lookup import (
    Row,
    caveats,
    filled,
    largest_slices,
    metric_lines,
    parts,
    with_estimates,
)
from modaudit.report.page import figure_name
from modaudit.results import Results

_MOST_SLICES = 32


@dataclass(frozen=True)
class SliceView:
    dataset: str
    drawing: Drawing | None
    metrics: list[str]
    lines: list[Row]
    left_out: int
    different_texts: bool


def slice_views(
    results: Results, slice_by: str, columns: tuple[str, ...], panels: tuple[str, ...] = ()
) -> list[SliceView]:
    table = filled(results, "metrics", slice_by=slice_by)
    views = []
    for dataset, every in parts(table, "dataset") if table is not None else []:
        rows, left_out = largest_slices(every, _MOST_SLICES)
        titles = results.manifest.datasets[dataset].variation_titles
        title = pl.col("slice").replace(titles if slice_by == "variation" else {})
        rows = rows.with_columns(title)
        labelled = bool(with_estimates(rows, ("fpr", "fnr")))
        drawing = None
        if panels and (drawn := with_estimates(rows, panels if labelled else ("flag_rate",))):
            found = filled(results, "findings", dataset=dataset, slice_by=slice_by)
            marks = (
                set() if found is None else set(found.select("moderator", title, "metric").rows())
            )
            drawing = Drawing(figure_name(slice_by, dataset), heatmap(rows, drawn, marks))
        shown = list(columns) if labelled else ["flag_rate"]
        differ = bool(caveats(results, "different_texts", dataset=dataset))
        views.append(SliceView(dataset, drawing, shown, metric_lines(rows), left_out, differ))
    return views
