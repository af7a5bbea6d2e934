"""What must stand under a table, since a table gets copied without the methods."""

from modaudit.report.lookup import WARNINGS, caveats
from modaudit.report.sections.traffic import basis
from modaudit.results import Manifest, Results
from modaudit.results.label_samples import sampled

INTERVALS = "Brackets hold 95% intervals."
WEIGHTED = "Texts count by their weight in the data."


def run_notes(manifest: Manifest) -> list[str]:
    notes = []
    if manifest.partial:
        notes.append("The audit stopped early, and texts not asked about count as missing.")
    if stand_ins := [name for name, record in manifest.moderators.items() if record.stand_in]:
        notes.append(
            f"The answers of {', '.join(stand_ins)} came from an address that is not the "
            "vendor's, so they may not be the vendor's scores."
        )
    return notes


def dataset_notes(results: Results, dataset: str) -> list[str]:
    """Which texts the dataset's rates describe, and what puts them in doubt."""
    record = results.manifest.datasets[dataset]
    notes = [WEIGHTED] * record.weighted
    if sample := sampled(results).get(dataset):
        notes.append(basis(sample, record))
    return [*notes, *caveats(results, *WARNINGS, dataset=dataset), *run_notes(results.manifest)]


def left_out_note(count: int, table: str) -> list[str]:
    return [f"Left out: {count:,} smaller ones, which are in tables/{table}.csv."] * bool(count)
