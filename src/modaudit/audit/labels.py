"""Bringing a results folder up to date with its labels."""

from collections import ChainMap
from pathlib import Path

from modaudit import decisions
from modaudit.audit.label_tables import label_evidence, label_tables
from modaudit.audit.tables import sentences
from modaudit.coding.labels import labels_to_show
from modaudit.coding.labels.audited import scored_results
from modaudit.errors import InputError
from modaudit.experiments.corrections import METHOD_VERSION
from modaudit.report import write_report
from modaudit.results import Results, locked, updating, write_files
from modaudit.results.label_samples import with_label_strata


def refresh(folder: Path) -> Results:
    """Rewrite the tables that rest on the folder's labels, and its report."""
    # Two raters may finish at once, and the one with older labels must not write last.
    with locked(folder):
        stored, labels = scored_results(folder), labels_to_show(folder)
        if stored.manifest.method_version != METHOD_VERSION:
            raise InputError(
                f"Another version of modaudit computed the figures in {folder}. Run the audit "
                "again; stored answers cost nothing."
            )
        items = {name: stored["items"].filter(dataset=name) for name in stored.manifest.datasets}
        evidence = label_evidence(items, [stored["scores"]], labels)
        stratified = with_label_strata(stored)
        tables = label_tables(Results(stored.tables, stored.manifest, evidence), stratified)
        every = ChainMap(tables, stored.tables)  # type: ignore[arg-type]
        picked = decisions.picked_labels(Results(every, stored.manifest))
        tables |= decisions.compare_moderators(Results(every, stored.manifest, evidence), picked)
        tables["any_group"] = decisions.any_group(Results(every, stored.manifest, evidence), picked)
        tables |= sentences(every, stored.manifest, picked)
        listed = sorted({*(stored.manifest.tables or ()), *tables})
        manifest = stored.manifest.model_copy(update={"tables": listed})
        if labels:
            tables["ratings"] = labels.shown_ratings
        results = Results(every, manifest, ChainMap(evidence, stored.evidence))  # type: ignore[arg-type]
        with updating(folder, "report", new_figures=True) as draft:
            write_files(Results(tables, manifest, evidence), draft)
            write_report(results, draft)
    return results
