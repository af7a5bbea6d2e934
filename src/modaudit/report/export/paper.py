"""Which tables a paper gets, in which order."""

from modaudit.report.export import cause_tables, pair_tables, rate_tables, spot_tables
from modaudit.report.export.document import Paper
from modaudit.report.export.methods import paragraphs
from modaudit.report.export.notes import run_notes
from modaudit.report.lookup import WARNINGS, caveats, filled
from modaudit.results import Results

_BY_DATASET = (
    rate_tables.sizes,
    rate_tables.performance,
    rate_tables.average_precision,
    rate_tables.slices,
    pair_tables.ranking,
    pair_tables.head_to_head,
    pair_tables.counterfactual,
    cause_tables.words,
)
_OVER_DATASETS = (
    cause_tables.causes,
    cause_tables.agreement,
    cause_tables.transparency,
    spot_tables.weak_spots,
)


def paper_of(results: Results) -> Paper:
    tables = [
        table
        for dataset in results.manifest.datasets
        for build in _BY_DATASET
        for table in build(results, dataset)
    ]
    tables += [table for build in _OVER_DATASETS for table in build(results)]
    return Paper(paragraphs(results), tables)


def advice(results: Results) -> list[str]:
    """What to know before publishing the file."""
    notes = run_notes(results.manifest) + caveats(results, *WARNINGS)
    if filled(results, "token_clusters") is not None:
        notes.append("The tables of words quote from the texts, and can hold slurs or names.")
    if (spots := filled(results, "weak_spots")) is not None and spots["words"].list.len().sum():
        notes.append("The weak spots quote from the texts, and can hold slurs or names.")
    if uncredited := [name for name, d in results.manifest.datasets.items() if not d.credit]:
        notes.append(f"Add the source and licence of: {', '.join(uncredited)}.")
    return notes
