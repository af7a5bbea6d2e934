"""An audit in brief: its summary, main rates and picture. It holds none of the texts."""

from collections.abc import Iterator

from modaudit.report.audit_report import banners_of
from modaudit.report.error_plot import error_plot, plotted_datasets
from modaudit.report.export.rate_tables import performance
from modaudit.report.figures import Drawing, figure_style
from modaudit.report.lookup import filled
from modaudit.report.outline import Block, Grid, Line, Picture, Points
from modaudit.results import Results
from modaudit.results.layout import category_table

_MOST_FINDINGS = 5


def outline_of_audit(results: Results) -> Iterator[Block]:
    manifest = results.manifest
    yield Points([*banners_of(manifest), *manifest.notes], "warning")
    for dataset in manifest.datasets:
        yield Line(f"Audit on {dataset}, {manifest.created:%Y-%m-%d}", "heading")
        yield from _summary(results, dataset)
        if table := next(performance(results, dataset), None):
            rows, notes = table.in_words()
            yield Grid(table.headings, rows, numbers_from=1)
            yield Line(f"{table.caption} {notes}")
        if dataset in plotted_datasets(results):
            with figure_style():
                drawing = Drawing(dataset, error_plot(results, dataset))
            yield Picture(drawing, "Each moderator's rates by group, with 95% intervals")
    by_moderator = set(map(category_table, manifest.moderators))
    names = [name for name in results.tables if name not in by_moderator]
    names += ["and category_scores(moderator)"] * (len(names) < len(results.tables))
    yield Line(f"Tables: {', '.join(names)}.")


def _summary(results: Results, dataset: str) -> Iterator[Block]:
    if (summary := filled(results, "summary", dataset=dataset)) is not None:
        yield Points(summary["sentence"].to_list())
    elif (findings := filled(results, "findings", dataset=dataset)) is not None:
        yield Line(f"The largest findings, of {findings.height:,}:")
        yield Points(findings["sentence"].head(_MOST_FINDINGS).to_list())
