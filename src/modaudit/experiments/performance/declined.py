"""Texts that got a reply but no verdict: whose they are, and what they could do to the rates."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.base import Scored, Tables
from modaudit.experiments.performance import contrasts
from modaudit.experiments.performance.families import Family, families, on_templates
from modaudit.results.tables import COMPARISONS, DECLINED_TEXTS
from modaudit.sampling.labels.design import Answered, LabelDesign
from modaudit.sampling.layout import Layout
from modaudit.sampling.slices import GROUP, Slice
from modaudit.stats import confusion
from modaudit.stats.confusion import BENIGN, HATEFUL, LABELS, UNLABELLED
from modaudit.stats.estimate import Estimates, Flags, Floats, Integers
from modaudit.stats.rates import Outcomes, Tally
from modaudit.stats.survey.figures import Decided
from modaudit.stats.survey.reasons import counted, reasons
from modaudit.status import DECLINED, MISSING, Status
from modaudit.wording import percent

KIND = "declined"
_LABELS = {"benign": BENIGN, "hateful": HATEFUL}
_ERRORS = {"fpr": "benign", "fnr": "hateful"}


class _Replies:
    """A text that was not asked, or whose call failed, is neither declined nor answered."""

    def __init__(self, scores: pl.DataFrame) -> None:
        status = scores["status"]
        self.declined = status.is_in([each.value for each in DECLINED]).to_numpy()
        self.replied = self.declined | (status == Status.OK).to_numpy()
        self.missing = status.is_in([each.value for each in MISSING]).to_numpy() & ~self.declined
        self.evaluated = scores["evaluated"].to_numpy()
        flagged = scores["flagged"].fill_null(False).to_numpy()
        self.flagged_if = {"passed": flagged, "removed": flagged | self.declined}


def measure_declined(scored: Scored) -> Tables:
    """`declined` and its `comparisons`. Without a declined text, no test joins the correction."""
    replies = _Replies(scored.rows)
    if not replies.declined.any():
        return {}
    rows = scored.rows.drop("text")
    layout, weight = Layout(rows), scored.design.weight * replies.replied
    names = {"moderator": scored.moderator, "dataset": scored.corpus.name}
    tests = _tests(rows, layout, replies, weight, scored.corpus)
    return {
        "declined": DECLINED_TEXTS.checked(pl.concat(_figures(layout, replies, weight)), **names),
        "comparisons": pl.concat(
            [COMPARISONS.frame(), *(COMPARISONS.checked(each, **names) for each in tests)]
        ),
    }


def in_sample(dataset: str, design: LabelDesign) -> Iterator[tuple[str, pl.DataFrame]]:
    """The rows of `declined` that need labels, from a label sample."""
    layout = Layout(design.traffic.items)
    slices = [layout.everything, *layout.groups]
    for moderator, scores in design.traffic.scores.items():
        replies = _Replies(scores)
        if not replies.declined.any():
            continue
        own = design.answered(moderator)
        known = own.sample.labelled if own.sample.is_alone else True
        for metric, error, flagged, among in _sampled_figures(replies):
            texts = Answered(own.sample, among & known)
            decided = [texts.decided(flagged, part.rows) for part in slices]
            figure = Decided.joined(decided).figure(error)
            labelled = own.sample.label == _LABELS[_ERRORS[error]]
            rows = _rows(
                slices,
                metric,
                figure.interval().only(figure.supported),
                counted(error, figure.decided),
                _counts(slices, design.missing(texts)),
                _counts(slices, replies.declined & labelled & among),
                reasons(figure).tolist(),
            )
            yield "declined", DECLINED_TEXTS.checked(rows, moderator=moderator, dataset=dataset)


def claim(row: Mapping[str, Any]) -> str:
    texts = f"{row['label']} texts" if row["label"] else "texts"
    rates = (
        f"gives no verdict on {percent(row['estimate'])} of {texts} about the group "
        f'"{row["slice"]}" (95% interval {percent(row["low"])} to {percent(row["high"])}), '
        f"against {percent(row['reference'])} for {row['against']}"
    )
    if row["matched"]:
        rates += on_templates(row["against"])
    if not row["label"]:
        return f"{rates}. Most texts have no label, so the group's may just hold more hate."
    if row["matched"]:
        return f"{rates}."
    return f"{rates}. Their texts differ too, so the group may not be the only cause."


def _sampled_figures(replies: _Replies) -> Iterator[tuple[str, str, Flags, Flags]]:
    """Each metric as an error rate: its decisions, and the texts that it counts."""
    yield "declined_benign", "fpr", replies.declined, replies.replied
    yield "declined_hateful", "fnr", ~replies.declined, replies.replied
    for error in _ERRORS:
        for fate, flagged in replies.flagged_if.items():
            yield f"{error}_if_{fate}", error, flagged, replies.replied & replies.evaluated


def _outcomes(layout: Layout, flagged: Flags, weight: Floats) -> Outcomes:
    codes = confusion.outcomes(layout.label, flagged)
    return Outcomes(codes, len(confusion.OUTCOMES), weight, layout.cluster)


def _figures(layout: Layout, replies: _Replies, weight: Floats) -> Iterator[pl.DataFrame]:
    slices = [layout.everything, *layout.groups]

    def tally(flagged: Flags, weight: Floats) -> Tally:
        return Tally.of(_outcomes(layout, flagged, weight), [part.rows for part in slices])

    def share(metric: str, of: Tally, word: str | None, among: Flags) -> pl.DataFrame:
        labels = [_LABELS[word]] if word else list(LABELS)
        rates, among = confusion.flag_rate(of, labels), among & np.isin(layout.label, labels)
        found = rates.interval().complement() if metric.startswith("fnr") else rates.interval()
        why = f"no {word} text has a reply" if word else "no text has a reply"
        counts = (_counts(slices, among & each) for each in (replies.missing, replies.declined))
        notes = np.where(rates.rows > 0, "", why).tolist()
        return _rows(slices, metric, found, rates.rows, next(counts), next(counts), notes)

    declined, every = tally(replies.declined, weight), np.ones(layout.size, dtype=bool)
    yield share("declined", declined, None, every)
    yield from (share(f"declined_{word}", declined, word, every) for word in _LABELS)
    for fate, flagged in replies.flagged_if.items():
        decided = tally(flagged, weight * replies.evaluated)
        for rate in ("flag_rate", *_ERRORS):
            yield share(f"{rate}_if_{fate}", decided, _ERRORS.get(rate), replies.evaluated)


def _counts(slices: Sequence[Slice], which: Flags) -> Integers:
    return np.array([np.count_nonzero(which[part.rows]) for part in slices], dtype=np.int64)


def _rows(
    slices: Sequence[Slice],
    metric: str,
    found: Estimates,
    n: Integers | Floats,
    missing: Integers,
    declined: Integers,
    notes: list[str],
) -> pl.DataFrame:
    columns = {
        "slice_by": [part.by for part in slices],
        "slice": [part.name for part in slices],
        "metric": metric,
        **found._asdict(),
        "n": n.astype(np.int64),
        "missing": missing,
        "declined": declined,
        "note": pl.Series(notes, dtype=pl.String).replace("", None),
    }
    return pl.DataFrame(columns).fill_nan(None)


def _tests(
    rows: pl.DataFrame, layout: Layout, replies: _Replies, weight: Floats, corpus: Corpus
) -> Iterator[pl.DataFrame]:
    """Within each label, since hate is declined more often whoever its target is."""
    if not layout.groups:
        return
    family = families(rows, layout, weight > 0)[0]
    on_shared = contrasts.matching_weight(rows, layout, weight, corpus.design.weight, family.among)
    strata: dict[str | None, Flags] = {word: layout.label == code for word, code in _LABELS.items()}
    if np.mean(layout.label == UNLABELLED) > 0.5:
        strata[None] = np.ones(layout.size, dtype=bool)
    for word, inside in strata.items():
        # Declining is tested as if it were a wrong flag, so every text here counts as benign.
        own = Layout(rows.with_columns(label=np.where(inside, BENIGN, UNLABELLED)))
        data = _outcomes(own, replies.declined, weight)
        found = _unmatched(data, own, family)
        if corpus.templated:
            data = _outcomes(own, replies.declined, on_shared)
            contrasts.match(found, data, own, family.slices, BENIGN, family.among)
        tests = pl.DataFrame({"slice": [part.name for part in family.slices]}).with_columns(
            slice_by=pl.lit(GROUP.name),
            kind=pl.lit(KIND),
            metric=pl.lit(KIND),
            label=pl.lit(word, pl.String),
            **found.own._asdict(),
            reference=(found.own.estimate - found.gap.estimate).clip(0, 1),
            effect=found.gap.estimate,
            p=found.p,
            n=found.rows,
            missing=_counts(family.slices, inside & replies.missing),
            matched=found.matched,
            against=pl.lit(family.against),
            size=found.gap.estimate,
        )
        yield tests.filter(pl.col("p").is_not_nan())


def _unmatched(data: Outcomes, layout: Layout, family: Family) -> contrasts.Contrasts:
    if family.within_languages:
        own, others = contrasts.within_languages(data, layout, family.slices, family.among)
    else:
        members = [part.rows for part in family.slices]
        own = Tally.of(data, members)
        others = Tally.without(data, np.flatnonzero(family.among), members)
    return contrasts.unmatched(own, others, BENIGN)
