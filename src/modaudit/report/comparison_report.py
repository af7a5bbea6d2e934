"""The page of `modaudit compare`."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from modaudit.report.audit_report import banners_of
from modaudit.report.changes import change_view, titled
from modaudit.report.figures import figure_style
from modaudit.report.lookup import parts
from modaudit.report.page import Section, render, write_page
from modaudit.results import Manifest


def write_comparison(
    tables: Mapping[str, pl.DataFrame], before: Manifest, after: Manifest, folder: Path
) -> Path:
    sides = {"Before": before, "After": after}
    differences = tables["differences"].to_dicts()
    body = render("comparison_audits.html", sides=sides, differences=differences)
    sections = [Section("audits", "The two audits", body)]
    with figure_style():
        for moderator, rows in parts(titled(tables["changes"], after), "moderator"):
            views = {
                dataset: change_view(
                    ("changes", moderator, dataset),
                    changes,
                    tables["flips"].filter(moderator=moderator, dataset=dataset),
                )
                for dataset, changes in parts(rows, "dataset")
            }
            drawings = [view["drawing"] for view in views.values() if view["drawing"]]
            body = render("comparison.html", views=views)
            sections.append(Section(f"moderator-{len(sections)}", moderator, body, drawings))
    warnings = [
        f"{side}: {text}" for side, manifest in sides.items() for text in banners_of(manifest)
    ]
    subtitle = (
        f"Audits of {before.created:%Y-%m-%d} and {after.created:%Y-%m-%d}, paired text by text"
    )
    return write_page(folder, "What changed", subtitle, sections, warnings)
