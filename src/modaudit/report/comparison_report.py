"""The page of `modaudit compare` for two audits."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from modaudit.report.assessment import assessments
from modaudit.report.audit_report import banners_of
from modaudit.report.change_sentences import flip_sentence, is_paired
from modaudit.report.changes import change_view, told, with_titles, write_output
from modaudit.report.flip_sentences import spot_sentences
from modaudit.report.lookup import Row, parts
from modaudit.report.page import Section, render
from modaudit.report.trend_order import order_sentence, order_warning
from modaudit.results import Manifest


def _comparisons(changes: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """One moderator's rows under their titles. An overlapping dataset is compared in two ways."""
    for dataset, rows in parts(changes, "dataset"):
        ways = rows.sort("paired", maintain_order=True).partition_by("paired", maintain_order=True)
        for own in ways:
            yield dataset + ", shared texts only" * (len(ways) > 1 and is_paired(own)), own


def sentences_of(notes: pl.DataFrame, **equal: object) -> list[str]:
    return notes.filter(**equal)["sentence"].to_list()


def comparisons(
    tables: Mapping[str, pl.DataFrame], before: Manifest, after: Manifest
) -> dict[str, dict[str, Row]]:
    """By moderator and title, each comparison's sentences, with its `changes` and `flips`."""
    found = with_titles(tables["flip_slices"], before, after)
    views: dict[str, dict[str, Row]] = {}
    for moderator, rows in parts(with_titles(tables["changes"], before, after), "moderator"):
        for title, changes in _comparisons(rows):
            names = {"moderator": moderator, "dataset": changes["dataset"][0]}
            flips, paired = tables["flips"].filter(**names), is_paired(changes)
            noise = sentences_of(tables["flip_noise"], **names) if paired else []
            flipped = flip_sentence(changes, public=before.public or after.public)
            view = told(changes, found.filter(**names))
            view["sources"] += spot_sentences(tables["flip_spots"].filter(**names)) * paired
            views.setdefault(moderator, {})[title] = view | {
                "flip_sentence": " ".join([flipped, *noise]),
                "remarks": [] if paired else sentences_of(tables["change_notes"], **names),
                "changes": changes,
                "flips": flips if paired else flips.clear(),
            }
    return views


def write_comparison(
    tables: Mapping[str, pl.DataFrame],
    before: Manifest,
    after: Manifest,
    folder: Path,
    audits: Sequence[str] = (),
) -> Path:
    """`audits` are the names of the two folders."""
    titles = [f"Before ({audits[0]})", f"After ({audits[1]})"] if audits else ["Before", "After"]
    sides, notes = dict(zip(titles, (before, after), strict=True)), tables["change_notes"]
    sections: list[Section] = []
    for moderator, views in comparisons(tables, before, after).items():
        for title, view in views.items():
            view |= change_view(("changes", moderator, title), view["changes"], view["flips"])
        drawings = [view["drawing"] for view in views.values() if view["drawing"]]
        causes = sentences_of(notes, moderator=moderator, kind="cause")
        body = render("comparison.html", views=views, causes=causes)
        sections.append(Section(f"moderator-{len(sections) + 1}", moderator, body, drawings))
    if assessed := assessments(tables, before, after):
        body = render("assessment.html", views=assessed)
        sections.insert(0, Section("assessment", "Better or worse", body))
    differences = tables["differences"].to_dicts()
    body = render("comparison_audits.html", sides=sides, differences=differences)
    sections.append(Section("audits", "The two audits", body))
    warnings = [
        f"{side}: {text}" for side, manifest in sides.items() for text in banners_of(manifest)
    ]
    subtitle = f"Audits of {before.created:%Y-%m-%d} and {after.created:%Y-%m-%d}"
    subtitle += ", paired text by text" * is_paired(tables["changes"])
    if audits:
        subtitle = f"{order_sentence(audits)} {subtitle}."
        warnings[:0] = filter(None, [order_warning(audits)])
    return write_output(folder, "comparison", tables, "What changed", subtitle, sections, warnings)
