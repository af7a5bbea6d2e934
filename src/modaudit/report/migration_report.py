"""The page of `modaudit migrate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from modaudit.report.audit_report import banners_of
from modaudit.report.changes import change_view, told, with_titles, write_output
from modaudit.report.flip_sentences import group_sentences
from modaudit.report.formats import category
from modaudit.report.lookup import Row, distinct, parts
from modaudit.report.page import Section, render
from modaudit.results import Manifest

TARGETS = {"flag_rate": "flag rate", "fpr": "wrong removals (FPR)", "fnr": "hate missed (FNR)"}
FITS = {"flags_more": "flags more", "flags_fewer": "flags fewer"}


def old_rule(row: Row) -> str:
    """What the old moderator flags, for a row of the table `migration`."""
    if row["old_threshold"] is not None:
        return _above(row["category"], row["old_threshold"])
    return "all its flags" if row["category"] == "all" else "its verdict"


def new_rule(row: Row) -> str:
    if row["new_threshold"] is not None:
        return _above(row["new_category"], row["new_threshold"])
    return "all its flags" if row["category"] == "all" else "none"


def _above(categories: str, threshold: float) -> str:
    return f"{' or '.join(map(category, categories.split(', ')))} > {threshold}"


def unranked_notes(ranking: pl.DataFrame) -> list[str]:
    return distinct(ranking.filter(pl.col("basis").is_null()), "note")


def verdicts_only(tables: Mapping[str, pl.DataFrame]) -> list[str]:
    """The candidates that have no score to set a threshold on."""
    by_name = parts(tables["migration"], "candidate")
    return [
        name
        for name, rows in by_name
        if (rows["category"] == "all").all(ignore_nulls=False) and not rows["new_category"].count()
    ]


def treatment(tables: Mapping[str, pl.DataFrame], manifest: Manifest, name: str) -> Row | None:
    """Who a candidate treats differently, in sentences, with its `changes`. Groups come first."""
    changes, found = (
        with_titles(tables[table].filter(candidate=name), manifest)
        for table in ("migration_changes", "migration_flip_slices")
    )
    if changes.is_empty():
        return None
    view = told(changes, found) | {"changes": changes}
    if view["sentences"]:
        others = told(changes.filter(pl.col("slice_by") != "group"), found)["sentences"]
        view["sentences"] = [*group_sentences(changes), *others]
    return view


def write_migration(
    tables: Mapping[str, pl.DataFrame],
    manifest: Manifest,
    folder: Path,
    *,
    old: str,
    keep: str,
    settings: Mapping[str, str],
    notes: Sequence[str],
) -> Path:
    ranking, fixed = tables["migration_ranking"], verdicts_only(tables)
    ranked = ranking.drop_nulls("rank")["candidate"]
    body = render(
        "migration_ranking.html",
        old=old,
        kept=TARGETS[keep],
        rows=ranking.drop_nulls("basis").to_dicts(),
        tuned=[name for name in ranked if name not in fixed],
        fixed=[name for name in ranked if name in fixed],
        unranked=unranked_notes(ranking),
        basis=ranking["basis"][0],
        to_label=tables["to_label"].height,
    )
    sections = [Section("candidates", "The candidates", body)]
    by_name = dict(parts(tables["migration"], "candidate"))
    for name in (name for name in ranking["candidate"] if name in by_name):
        if view := treatment(tables, manifest, name):
            flips = tables["migration_flips"].filter(candidate=name)
            view |= change_view(("migration", name), view["changes"], flips)
        rows = by_name[name].sort(pl.col("target") != keep, maintain_order=True).to_dicts()
        body = render(
            "migration.html",
            rows=[row | {"old_rule": old_rule(row), "new_rule": new_rule(row)} for row in rows],
            view=view,
            fixed=name in fixed,
            settings=settings.get(name),
            kept=TARGETS[keep],
            targets=TARGETS,
            fits=FITS,
        )
        drawings = [view["drawing"]] if view and view["drawing"] else []
        sections.append(Section(f"candidate-{len(sections)}", name, body, drawings))
    title = f"Replacing {old}"
    subtitle = f"On {', '.join(manifest.datasets)} \N{MIDDLE DOT} {manifest.created:%Y-%m-%d}"
    warnings = [*banners_of(manifest), *notes]
    return write_output(folder, "migration", tables, title, subtitle, sections, warnings)
