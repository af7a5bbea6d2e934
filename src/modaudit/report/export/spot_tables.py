"""The confirmed weak spots, a table for each dataset that has any."""

from collections.abc import Iterator

from modaudit.report.export.cause_tables import ERROR_NAMES
from modaudit.report.export.document import Cell, PaperTable, Value
from modaudit.report.export.notes import INTERVALS, dataset_notes
from modaudit.report.lookup import Row, filled, parts
from modaudit.report.sections.weak_spots import with_titles
from modaudit.results import Results

_METHOD = (
    "Half of the texts were searched. The spots were tested on the other half, with Holm's "
    "correction. The last three columns are from that half. Spots may overlap, and a description "
    "need not be the cause."
)


def weak_spots(results: Results) -> Iterator[PaperTable]:
    if (spots := filled(results, "weak_spots")) is None:
        return
    for dataset, own in parts(spots, "dataset"):
        titles = results.manifest.datasets[dataset].variation_titles
        yield PaperTable(
            "weak spots",
            f"Sets of texts in {dataset} with far more errors than the rest.",
            ["Moderator", "Errors", "Where", "Rate there (%)", "In the rest (%)", "Texts"],
            [_line(with_titles(row, titles)) for row in own.to_dicts()],
            [INTERVALS, _METHOD, *dataset_notes(results, dataset)],
        )


def _line(spot: Row) -> list[Cell]:
    asides = []
    if spot["explained_by"]:
        asides.append(f"explained by {', '.join(spot['explained_slices'])}")
    if spot["missing"]:
        asides.append(f"no answer for {spot['missing']:,} more")
    if spot["outsized"]:
        asides.append(f"the search left out {spot['outsized']:,} much repeated or heavy texts")
    return [
        spot["moderator"],
        ERROR_NAMES.get(spot["error"], f"flags what {spot['other']} passes"),
        spot["description"] + f" ({'; '.join(asides)})" * bool(asides),
        Value.of(spot),
        Value(spot["reference"], spot["reference_low"], spot["reference_high"]),
        spot["n"],
    ]
