"""The check of a bundle: all that a reader sees must follow from its items and answers."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from modaudit import coding, workers
from modaudit.audit.bundle import archive
from modaudit.audit.bundle.archive import LEXICON_FILE, Index
from modaudit.audit.bundle.differences import differences, is_copy
from modaudit.audit.bundle.packing import shown_in_report
from modaudit.audit.bundle.redrawing import check_first_report, check_report
from modaudit.audit.bundle.replay import Recomputed, data_of, evidence_names, recompute
from modaudit.audit.bundle.verification import Verification
from modaudit.audit.bundle.without_texts import with_keys_for_texts
from modaudit.audit.reasons import stray_reasons
from modaudit.datasets.corpus import CORPUS_SCHEMA
from modaudit.datasets.download import sha256_of
from modaudit.errors import InputError, listing
from modaudit.experiments import registry
from modaudit.experiments.corrections import (
    METHOD_VERSION,
    NewTables,
    OtherDatasets,
    corrections_since,
)
from modaudit.identity import Lexicon
from modaudit.report import write_report
from modaudit.results import (
    Results,
    category_table,
    layout,
    schema,
    updating,
    write_files,
)
from modaudit.results.contexts import CONTEXT, with_context
from modaudit.results.journal import files_in
from modaudit.results.manifest import read_manifest
from modaudit.results.tables import (
    COMPARISONS,
    FINDINGS,
    FROM_CODES,
    LABEL_STRATUM,
    PAIR_PREFIXES,
    SLICE_PREFIX,
)
from modaudit.sampling.slices import provided
from modaudit.status import WITHHELD

_INPUTS = ("items", "transparency")


@workers.sharing()
def verify(source: Path, out: Path | None = None) -> Verification:
    """If the bundle holds, `out` gets the recomputed tables and a report drawn from them."""
    with TemporaryDirectory() as scratch:
        folder, found = Path(scratch), Verification()
        index, found.altered = archive.unpack(source, folder)
        if found.altered:
            return found
        try:
            verified = _check(folder, index, found)
        except InputError as error:
            raise InputError(str(error).replace(scratch, str(source))) from None
        except (Exception, pl.exceptions.PanicException) as error:
            # Each of its values is a stranger's, and can fail any step in any way.
            reason = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            raise InputError(
                f"{source} is damaged or incomplete, so nothing in it is confirmed ({reason}). "
                "Ask its author for another copy."
            ) from None
    if out and verified and found.holds:
        _write(verified, index, out)
    return found


def _check(folder: Path, index: Index, found: Verification) -> Results | None:
    """Returns the results that can be vouched for."""
    bundled = Results.read(folder)
    manifest = bundled.manifest
    found.made_with = manifest.packages.get("modaudit", "")
    if manifest.method_version > METHOD_VERSION:
        raise InputError(
            f"{folder} was computed by version {manifest.method_version} of the method, and this "
            f"modaudit knows up to version {METHOD_VERSION}. Upgrade modaudit."
        )
    if not _is_complete(bundled, folder, index, found):
        return None
    again = _recompute(bundled, folder, index)
    tables = _check_tables(bundled, again, index, found)
    _check_manifest(bundled, again, found)
    for name in bundled.tables:
        csv = layout.table_files(name)[1]
        if not (folder / csv).exists():
            found.different[csv] = "absent"
        elif not is_copy(folder / csv, bundled[name]):
            found.different[csv] = "not a copy of its Parquet table"
    if not any(name.endswith(".csv") for name in found.different):
        found.equal.append("the CSV copies")

    if not found.holds:
        # Wrong tables confirm no report, and may not even draw. A wrong report is still named.
        with suppress(Exception):
            found.different |= _check_report(bundled, folder, index, Verification()).different
        return None
    _check_report(bundled, folder, index, found)
    today = {"method_version": METHOD_VERSION, "tables": sorted(tables)}
    return Results(tables, manifest.model_copy(update=today), bundled.evidence)


def _check_report(
    bundled: Results, folder: Path, index: Index, found: Verification
) -> Verification:
    shown = shown_in_report(bundled, with_texts=index.with_texts)
    if index.format_version == 1:
        check_first_report(shown, folder, found)
    else:
        check_report(shown, folder, index.drawn_with, found)
    return found


def _is_complete(bundled: Results, folder: Path, index: Index, found: Verification) -> bool:
    """Whether all that recomputing needs is there. Notes the files that do not belong, too."""
    manifest = bundled.manifest
    evidence = evidence_names(manifest, with_texts=index.with_texts)
    files = {layout.MANIFEST_FILE, layout.REPORT_FILE, layout.table_files("items")[0]}
    files |= {layout.evidence_file(name) for name, needed in evidence.items() if needed}
    scored = [name for name, record in manifest.moderators.items() if record.rules]
    for name in ["scores", *map(category_table, scored)] if scored else ():
        files.add(layout.table_files(name)[0])
    optional = {*map(layout.evidence_file, evidence)}
    optional |= {path for name in bundled.tables for path in layout.table_files(name)}
    if index.with_texts:
        optional |= {layout.CODINGS_FILE, layout.CODEBOOK_FILE}
        files |= {LEXICON_FILE} if manifest.lexicon_hash else set()

    present = set(files_in(folder))
    for name in sorted(present - files - optional):
        if not name.startswith(f"{layout.FIGURES_FOLDER}/"):
            found.different[name] = "no part of a bundle"
    found.different |= dict.fromkeys(sorted(files - present), "absent")
    if (
        LEXICON_FILE in files & present
        and sha256_of(folder / LEXICON_FILE) != manifest.lexicon_hash
    ):
        found.different[LEXICON_FILE] = "not the one that the manifest names"
    return files <= present


def _recompute(bundled: Results, folder: Path, index: Index) -> Recomputed:
    own_lexicon = folder / LEXICON_FILE
    data = data_of(bundled, Lexicon.load(own_lexicon if own_lexicon.exists() else None))
    if index.with_texts:
        again = recompute(bundled, data.with_slices())
        again.tables.update(coding.bundled_tables(Results(again.tables, bundled.manifest), folder))
        return again
    again = recompute(bundled, with_keys_for_texts(data, bundled, index.model_extra or {}))
    kept = {"items", "scores", *map(category_table, data.assigned)}
    tables = {n: table for n, table in again.tables.items() if n in kept or schema.is_public(n)}
    return replace(again, tables=tables)


def _check_tables(
    bundled: Results, again: Recomputed, index: Index, found: Verification
) -> dict[str, pl.DataFrame]:
    """Returns the inputs, and the recomputed tables without what could not be recomputed."""
    corrections = corrections_since(bundled.manifest.method_version)
    vouched = {}
    for name in sorted({*bundled.tables, *again.tables, *_INPUTS}):
        if name not in bundled.tables:
            if any(isinstance(each, NewTables) and name not in each.had for each in corrections):
                found.unconfirmed[name] = "a table that the bundle's method did not have"
                vouched[name] = again.tables[name]
            else:
                found.different[name] = "absent"
        elif name in _INPUTS:
            vouched[name] = bundled[name]
            if name == "items" and (problem := _in_items(bundled, again, index)):
                found.different[name] = problem
            else:
                found.hashed_only.append(name)
        elif name == "reasons" and index.with_texts:
            vouched[name] = bundled[name]
            if problem := stray_reasons(bundled[name], again.tables.get("scores")):
                found.different[name] = problem
            else:
                found.hashed_only.append(name)
        elif name in again.tables:
            vouched[name] = _check_table(name, bundled, again, index, found)
        elif reason := _why_not_recomputed(name, bundled, index):
            found.unconfirmed[name] = reason
        else:
            found.different[name] = "no table of this audit"
    return vouched


def _check_table(
    name: str, bundled: Results, again: Recomputed, index: Index, found: Verification
) -> pl.DataFrame:
    stored, table = bundled[name], again.tables[name]
    doubts: list[str] = []
    corrections = corrections_since(bundled.manifest.method_version)
    if excused := again.unconfirmed.get(name):
        stored, table = (_without(side, excused) for side in (stored, table))
        doubts += dict.fromkeys(excused.values())
    if not index.with_texts and (known := schema.definition(name)):
        for column in known.from_texts.split():
            blank = pl.lit(None, known.schema[column]).alias(column)
            table = table.with_columns(blank)
            stored = stored.with_columns(blank) if column in stored.columns else stored
            doubts.append(f"{column} needs the texts")
        doubts += [
            f'its rows from "{each}" need the texts' for each in _needing_texts(known, bundled)
        ]
    places = differences(name, stored, table, corrections)
    own = [each for each in corrections if isinstance(each, OtherDatasets) and name in each.tables]
    if places.unexplained and (redone := sorted({d for e in own for d in e.datasets(bundled)})):
        rest, again_rest = (t.filter(~pl.col("dataset").is_in(redone)) for t in (stored, table))
        places = differences(name, rest, again_rest, corrections)
        places.explained.append(f"the rows of {listing(redone)}")
    if places.explained:
        doubts.append(f"corrected since the bundle was made: {', '.join(places.explained)}")
    if places.unexplained:
        found.different[name] = ", ".join(places.unexplained)
    elif doubts:
        found.unconfirmed[name] = "; ".join([*doubts, "the rest is equal"])
    else:
        found.equal.append(name)
    return table


def _needing_texts(table: schema.Table, bundled: Results) -> list[str]:
    """The audit's experiments that have a part in this table, and need the texts."""
    chosen = registry.chosen(bundled.manifest.settings["experiments"])
    source = COMPARISONS if table is FINDINGS else table
    return [each.name for each in chosen if each.needs_texts and source in each.tables]


def _without(table: pl.DataFrame, tasks: Collection[tuple[str, str]]) -> pl.DataFrame:
    keys = pl.DataFrame(list(tasks), ["moderator", "dataset"], orient="row")
    return table.join(keys, on=keys.columns, how="anti", maintain_order="left")


def _in_items(bundled: Results, again: Recomputed, index: Index) -> str | None:
    """Whatever a reader would see there, but no figure rests on."""
    items = bundled["items"]
    chosen = registry.chosen(bundled.manifest.settings["experiments"])
    slices = {SLICE_PREFIX + each.name for kind in chosen for each in kind.slices}
    slices |= {SLICE_PREFIX + n for own in bundled.manifest.datasets.values() for n in own.slices}
    twins = [name for name in items.columns if name.startswith(PAIR_PREFIXES)]
    known = {"dataset", CONTEXT, LABEL_STRATUM, *CORPUS_SCHEMA, *slices, *twins}
    if extra := sorted(set(items.columns) - known):
        return f"extra column {extra[0]}"
    if items.height != again.tables["items"].height:
        return "rows of no audited dataset"
    for column in (each.column for each in provided(again.tables["items"])):
        if column not in items.columns or not items[column].equals(again.tables["items"][column]):
            return f"the column {column}"
    if not index.with_texts and any(items[name].count() for name in ("text", *twins)):
        return "texts in a bundle without texts"
    if not index.with_texts and (with_context(items)[CONTEXT] != WITHHELD).any():
        return "contexts in a bundle without texts"
    return None


def _why_not_recomputed(name: str, bundled: Results, index: Index) -> str | None:
    """None if an honest bundle could not hold this table."""
    known = schema.definition(name)
    is_coded = known in FROM_CODES
    if not index.with_texts:
        allowed = known and schema.is_public(name) and (is_coded or _needing_texts(known, bundled))
        return "it needs the texts" if allowed else None
    # 0.1.0 packed whatever lay among the tables, such as a comparison's.
    is_foreign = name not in layout.FIRST_TABLES and not name.startswith(category_table(""))
    if index.format_version == 1 and (is_foreign or is_coded):
        return "it does not follow from this audit's answers"
    return None


def _check_manifest(bundled: Results, again: Recomputed, found: Verification) -> None:
    """What the report quotes from it, and the tables or settings also tell."""
    manifest, wrong = bundled.manifest, []
    if manifest.seed != manifest.settings["seed"]:
        wrong.append("the seed")
    for name, record in manifest.datasets.items():
        if record.rows != bundled["items"].filter(dataset=name).height:
            wrong.append(f'the rows of "{name}"')
        if record.contexts != with_context(bundled["items"]).filter(dataset=name)[CONTEXT].count():
            wrong.append(f'the contexts of "{name}"')
    for name, moderator in manifest.moderators.items():
        if moderator.rules != again.rules[name]:
            wrong.append(f'the categories or threshold of "{name}"')
    if wrong:
        found.different[layout.MANIFEST_FILE] = ", ".join(wrong)


def _write(verified: Results, index: Index, out: Path) -> None:
    results = verified if index.with_texts else shown_in_report(verified, with_texts=False)
    with updating(out, "audit") as draft:
        if (out / layout.MANIFEST_FILE).exists() and read_manifest(out) != results.manifest:
            raise InputError(f"{out} holds other results. Choose another folder with --out.")
        write_files(results, draft, check=False)
        write_report(results, draft)
