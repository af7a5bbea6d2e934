"""Rows on accuracy for a transparency report under the EU's Digital Services Act.

The strings are those of the sheet on automated means in Implementing Regulation 2024/2835.
"""

from dataclasses import dataclass, field

import polars as pl

from modaudit.errors import InputError, listing, suggest
from modaudit.report.formats import threshold
from modaudit.report.lookup import WARNINGS, Row, caveats, distinct, filled, parts
from modaudit.report.sections.traffic import basis
from modaudit.results import Results
from modaudit.results.label_samples import sampled
from modaudit.status import NO_LANGUAGE

_HOSTING = "Only for providers of hosting services, including online platforms"
SCOPES = {
    "total": ("All", "Total number"),
    "own-initiative": ("All", "Own-initiative "),  # the sheet has this space
    "notices": (_HOSTING, "NAM Total"),
    "trusted-flaggers": ("Only for providers of online platforms", "NAM Trusted Flagger"),
}
_BY_LANGUAGE = "Only for VLOPs"
_SECTION = "Use of automated means for content moderation"
_EU_LANGUAGES = {
    *("bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "ga", "hr"),
    *("hu", "it", "lt", "lv", "mt", "nl", "pl", "pt", "ro", "sk", "sl", "sv"),
}


@dataclass(frozen=True, kw_only=True)
class Filing:
    """What the results cannot know."""

    service: str | None = None
    period: str | None = None
    scope: str = "total"
    dataset: str | None = None
    moderators: list[str] = field(default_factory=list)  # none: all


def dsa_sheet(results: Results, filing: Filing) -> tuple[pl.DataFrame, list[str]]:
    """The rows, for each moderator in turn, and what to know before filing them."""
    dataset = _dataset(results, filing.dataset)
    figures = results["language_accuracy"].filter(dataset=dataset)
    audited = distinct(figures, "moderator")
    for name in filing.moderators:
        if name not in audited:
            raise InputError(f'"{name}" has no figures on "{dataset}". {suggest(name, audited)}')
    languages = set(figures["language"]) - {"all"}
    is_known = not any(NO_LANGUAGE in note for note in results.manifest.datasets[dataset].notes)
    listed = languages & _EU_LANGUAGES if is_known else set()

    lines = []
    for moderator, own in parts(figures, "moderator"):
        if moderator not in (filing.moderators or audited):
            continue
        method = _method(results, moderator, dataset)
        overall = own.filter(language="all") if len(languages) > 1 else own
        scopes = [(*SCOPES[filing.scope], overall)]
        scopes += [(_BY_LANGUAGE, code, own.filter(language=code)) for code in sorted(listed)]
        lines += [
            {
                "Applicability": applicability,
                "Service": filing.service,
                "Reporting period": filing.period,
                "Section": _SECTION,
                "Indicator": f"Accuracy of the automated means - {row['metric'].capitalize()}",
                "Scope": scope,
                "Value": None if row["estimate"] is None else _fraction(row["estimate"]),
                "Contextual Information": f"System: {moderator}. {_interval(row)} {method}",
            }
            for applicability, scope, rows in scopes
            for row in rows.iter_rows(named=True)
        ]

    notes = caveats(results, *WARNINGS, dataset=dataset)
    if _stated(results, dataset):
        notes.append("Accuracy and precision are restated for the prevalence in [thresholds].")
    if not is_known:
        notes.append('There are no rows by language: give the dataset a "language".')
    elif others := sorted(languages - listed):
        notes.append(f"No EU language, so in the overall rows only: {listing(others)}.")
    if blank := sum(line["Value"] is None for line in lines):
        notes.append(f"Rows without a value: {blank:,}. Their last column says why.")
    if not (filing.service and filing.period):
        notes.append("Fill in the service and the period, or give --service and --period.")
    return pl.DataFrame(lines, dict.fromkeys(lines[0], pl.String)), notes


def _dataset(results: Results, name: str | None) -> str:
    """The only one with figures, where the platform's own texts come before benchmarks."""
    table = filled(results, "language_accuracy")
    usable = [] if table is None else distinct(table.drop_nulls("estimate"), "dataset")
    datasets = results.manifest.datasets
    if name is None:
        own = [each for each, record in datasets.items() if record.kind == "table"] or [*datasets]
        if len(found := [each for each in own if each in usable] or own[:1]) > 1:
            raise InputError(f"Name the dataset to report on with --dataset: {listing(found)}.")
        name = found[0]
    if name not in datasets:
        raise InputError(f'The audit has no dataset "{name}". {suggest(name, datasets)}')
    if name not in usable:
        why = caveats(results, "picked_labels", "label_sample", dataset=name) or [
            "They need labels: start with `modaudit label draw`."
        ]
        raise InputError(f'"{name}" has no accuracy, precision or recall to report. {why[0]}')
    return name


def _interval(row: Row) -> str:
    if row["estimate"] is None:
        return f"Not estimated: {(row['note'] or 'too few labels').rstrip('.')}."
    missing = f"; {row['missing']:,} more lack a label or an answer" if row["missing"] else ""
    return (
        f"95% interval {_fraction(row['low'])} to {_fraction(row['high'])}. Labelled texts behind "
        f"this figure: {row['n']:,}{missing}."
    )


def _method(results: Results, moderator: str, dataset: str) -> str:
    manifest = results.manifest
    record, rule = manifest.datasets[dataset], manifest.moderators[moderator].rules[dataset]
    if sample := sampled(results).get(dataset):
        sentences = [f"{basis(sample, record)} A label counts by one over its chance."]
    else:
        sentences = [f"Measured on the labelled ones of {record.rows:,} texts."]
    if record.kind != "table":
        sentences.append(f'They are the test set "{record.kind}", not content of the service.')
    if record.weighted:
        sentences.append("Texts count by their weight in the data, such as views, not once each.")
    if stated := _stated(results, dataset):
        sentences.append(
            f"Accuracy and precision suppose that {stated:g} of all texts are hateful."
        )
    answers = results["answers"].filter(moderator=moderator, dataset=dataset).row(0, named=True)
    if unanswered := record.rows - answers["ok"] - answers["not_needed"]:
        sentences.append(f"Texts without an answer from the system are left out: {unanswered:,}.")
    if manifest.partial:
        sentences.append("The audit stopped early.")
    if manifest.moderators[moderator].stand_in:
        sentences.append("The answers came from an address that is not the vendor's.")
    return f"Method: {' '.join(sentences)} Flagged means: {threshold(rule.threshold)}."


def _stated(results: Results, dataset: str) -> float | None:
    stated = (results.manifest.settings.get("thresholds") or {}).get("prevalence")
    return None if dataset in sampled(results) else stated


def _fraction(value: float) -> str:
    return f"{value:.4f}"
