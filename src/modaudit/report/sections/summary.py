"""The first screen: each dataset's summary, and its groups against the two errors."""

from collections.abc import Iterator

from modaudit.report.error_plot import error_plot, plotted_datasets
from modaudit.report.figures import Drawing
from modaudit.report.lookup import WARNINGS, Row, caveats, filled, metric_lines
from modaudit.report.page import Section, figure_name, render
from modaudit.results import Results

_METRICS = {"fp": "fpr", "fn": "fnr"}


def build(results: Results) -> Section | None:
    views, drawings, plotted = [], [], plotted_datasets(results)
    for dataset in results.manifest.datasets:
        drawing = None
        if dataset in plotted:
            drawing = Drawing(figure_name("summary", dataset), error_plot(results, dataset))
            drawings.append(drawing)
        overall = filled(results, "metrics", dataset=dataset, slice_by="all")
        sentences = list(_sentences(results, dataset))
        if sentences or drawing:
            # Results from before the table `summary` show their overall rates in its place.
            lines = [] if sentences or overall is None else metric_lines(overall)
            views.append(
                {"dataset": dataset, "sentences": sentences, "lines": lines, "drawing": drawing}
            )
    datasets = results.manifest.datasets
    probes = [name for name, dataset in datasets.items() if dataset.kind == "probes"]
    warnings = caveats(results, *WARNINGS)
    body = render("summary.html", views=views, probes=probes, warnings=warnings)
    return Section("summary", "Summary", body, drawings) if views or probes or warnings else None


def _sentences(results: Results, dataset: str) -> Iterator[Row]:
    """Each in pieces, with the figure that a piece quotes."""
    summary = filled(results, "summary", dataset=dataset)
    for row in [] if summary is None else summary.sort("rank").to_dicts():
        quoted = filled(results, "summary_figures", dataset=dataset, rank=row["rank"])
        figures = [] if quoted is None else quoted.sort("start").to_dicts()
        sentence, done = row["sentence"], 0
        pieces: list[tuple[str, Row | None]] = []
        for figure in figures:
            start, end = figure["start"], figure["end"]
            pieces += [(sentence[done:start], None), (sentence[start:end], figure)]
            done = end
        yield {"pieces": [*pieces, (sentence[done:], None)], "behind": _behind(results, row)}


def _behind(results: Results, row: Row) -> Row | None:
    metric = _METRICS.get(row["error"])
    if row["kind"] == "pattern":
        # The summary tells a moderator's first of a kind. One without an error is of swapped terms.
        alike = {key: row[key] for key in ("dataset", "moderator", "slice_by")}
        told = filled(results, "patterns", **alike, metric=metric or "ctf")
        return None if told is None else told.sort("rank").row(0, named=True)
    if row["kind"] in ("chance", "better"):
        metric = metric or "accuracy"
    return row | {"metric": metric} if metric else None
