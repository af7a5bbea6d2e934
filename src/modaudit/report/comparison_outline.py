"""What changed between two audits, or in a series, in brief."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from modaudit.report import trend_sentences as words
from modaudit.report.assessment import assessments
from modaudit.report.audit_report import banners_of
from modaudit.report.comparison_report import comparisons, sentences_of
from modaudit.report.outline import Block, Line, Points
from modaudit.report.trend_order import order_sentence, order_warning
from modaudit.report.trend_report import titled
from modaudit.results import Manifest

_MOST_EVENTS = 4


def outline_of_two(
    tables: Mapping[str, pl.DataFrame], before: Manifest, after: Manifest, audits: Sequence[str]
) -> Iterator[Block]:
    if audits:
        yield from _order(audits)
    for side, manifest in (("Before", before), ("After", after)):
        yield from (Line(f"{side}: {text}", "warning") for text in banners_of(manifest))
    for title, view in assessments(tables, before, after).items():
        yield Line(f"Better or worse: {title}", "heading")
        yield Line(view["headline"])
        for heading, sentences in view["lists"].items():
            yield from (Line(f"{heading}:"), Points(sentences))
        yield Points(view["limits"], "warning")
    for moderator, views in comparisons(tables, before, after).items():
        for title, view in views.items():
            yield Line(f"{moderator} on {title}", "heading")
            yield Points(view["unanswered"], "warning")
            yield Points([view["flip_sentence"], *view["sources"]])
            yield Points(view["sentences"] or [view["no_change"]])
            yield Points(view["possible"], "warning")
            yield Points([view[key] for key in ("bounds", "small") if view[key]])
            yield Points(view["remarks"], "warning")
        for cause in sentences_of(tables["change_notes"], moderator=moderator, kind="cause"):
            yield Line(f"{moderator}: {cause}", "heading")


def outline_of_series(
    tables: Mapping[str, pl.DataFrame], latest: Manifest, audits: Sequence[str]
) -> Iterator[Block]:
    tables = titled(tables, latest)
    *warning, order = _order(audits)
    yield from (*warning, Line(words.headline(tables, audits), "heading"), order)
    yield Points(words.cautions(tables), "warning")
    events = list(words.events(tables, audits))
    for event in events[:_MOST_EVENTS]:
        yield from (Line(event.title, "heading"), Points(event.causes), Points(event.sentences))
    if events[_MOST_EVENTS:]:
        yield Line('The report and the table "alarms" have the earlier changes too.')
    for trends in tables["trends"].partition_by("moderator", "dataset", maintain_order=True):
        names = {key: trends[key][0] for key in ("moderator", "dataset")}
        bounds, data, same = (
            sentences_of(tables["change_notes"], kind=kind, **names)
            for kind in ("bound", "data", "same_texts")
        )
        yield Line(" on ".join(names.values()), "heading")
        yield Points([words.unseen_sentence(trends, audits[-1]), *bounds])
        yield Points([*same, *reversed(data)], "warning")
    yield Line(words.PROMISE)


def _order(audits: Sequence[str]) -> Iterator[Line]:
    if warning := order_warning(audits):
        yield Line(warning, "warning")
    yield Line(order_sentence(audits))
