"""The page of `modaudit compare`."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from modaudit.report.audit_report import banners_of
from modaudit.report.changes import change_view, with_titles, write_output
from modaudit.report.lookup import parts
from modaudit.report.page import Section, render
from modaudit.results import Manifest


def write_comparison(
    tables: Mapping[str, pl.DataFrame], before: Manifest, after: Manifest, folder: Path
) -> Path:
    sides = {"Before": before, "After": after}
    differences = tables["differences"].to_dicts()
    body = render("comparison_audits.html", sides=sides, differences=differences)
    sections = [Section("audits", "The two audits", body)]
    for moderator, rows in parts(with_titles(tables["changes"], after), "moderator"):
        views = {}
        for dataset, changes in parts(rows, "dataset"):
            flips = tables["flips"].filter(moderator=moderator, dataset=dataset)
            views[dataset] = change_view(("changes", moderator, dataset), changes, flips)
        drawings = [view["drawing"] for view in views.values() if view["drawing"]]
        body = render("comparison.html", views=views)
        sections.append(Section(f"moderator-{len(sections)}", moderator, body, drawings))
    warnings = [
        f"{side}: {text}" for side, manifest in sides.items() for text in banners_of(manifest)
    ]
    subtitle = (
        f"Audits of {before.created:%Y-%m-%d} and {after.created:%Y-%m-%d}, paired text by text"
    )
    return write_output(folder, "comparison", tables, "What changed", subtitle, sections, warnings)
