"""Writing a run's results folder."""

from pathlib import Path

from modaudit import coding
from modaudit.audit.offline import refuse_losses
from modaudit.audit.public.publication import for_publication
from modaudit.coding.labels import labels_to_show, read_labels
from modaudit.errors import InputError, listing
from modaudit.report import write_report
from modaudit.results import (
    Results,
    check_target,
    other_files,
    updating,
    write_files,
)
from modaudit.results.layout import CODINGS_FILE, LABELS_FILE, MANIFEST_FILE
from modaudit.results.manifest import read_manifest


def check_folder(folder: Path, *, public: bool, codings: Path | None) -> None:
    if codings and not (public and (codings / CODINGS_FILE).exists()):
        raise InputError("--codings goes with --public, and names a folder that people coded in.")
    check_target(folder, public=public)


def check_labels(folder: Path | None, labels: Path | None, *, public: bool) -> None:
    """A label sample that cannot be read should cost no query."""
    if labels and folder and not public and labels.resolve() != folder.resolve():
        raise InputError(
            f"--labels goes with --public. To use those labels in {folder}, copy "
            f"{labels / LABELS_FILE} into it."
        )
    source = labels or folder
    found = read_labels(source) if source else None
    if labels and found is None:
        raise InputError(f"{labels} has no {LABELS_FILE}. Name the folder that people labelled in.")


def holds_public_results(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).exists() and read_manifest(folder).public


def save(
    results: Results, folder: Path, *, public: bool, codings: Path | None, offline: bool
) -> Results:
    """Returns what was written: with the tables of any codings that the folder holds."""
    with updating(folder, "audit", public=public) as draft:
        if offline:
            refuse_losses(results, folder)
        tables = {**results.tables, **coding.tables(results, codings or folder)}
        if labels := labels_to_show(folder):
            tables["ratings"] = labels.shown_ratings
        results = Results(tables, results.manifest, results.evidence)
        if public:
            results = for_publication(results)
        write_files(results, draft)
        write_report(results, draft)
    return results


def publishing_warning(folder: Path) -> str | None:
    """For a public folder that holds more than the results."""
    if not (others := other_files(folder)):
        return None
    return (
        f"{folder} also holds files that are no part of the public results, and may be private: "
        f"{listing(others)}. Check them before you publish the folder."
    )
