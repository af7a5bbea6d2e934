"""Claims that no error rate has risen over a baseline's by more than the margin."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from enum import Enum, auto

import polars as pl

from modaudit.decisions.changes import (
    BOTH_ANSWERED,
    TOO_FEW_LABELS,
    corrected,
    moved,
    rate_change,
    slices,
)
from modaudit.decisions.flip_noise import in_words, noise_line
from modaudit.decisions.gate.claims import ADD_OR_EXEMPT, Claim, too_many_missing
from modaudit.decisions.label_selection import PICKED
from modaudit.decisions.pairing import Pair, Pairing
from modaudit.decisions.rows import ALL, AMONG, NOUNS
from modaudit.results import Results
from modaudit.stats.paired import PairedChange
from modaudit.stats.survey.change import SampledChange

# Answers that all match are taken to show the same moderator, once they cover this many texts
# or this many different scores. Otherwise a small group could never pass, not even against itself.
_IDENTICAL_TEXTS = 100
_IDENTICAL_SCORES = 20


class _Answers(Enum):
    CHANGED = auto()
    SAME = auto()
    SAME_BUT_FEW = auto()


def regression_claims(
    pairing: Pairing,
    pairs: Collection[Pair],
    baseline: Results,
    moderators: Collection[str],
    margin: float,
    most_missing: float,
) -> Iterator[Claim]:
    audited = baseline["scores"].select("moderator", "dataset").unique(maintain_order=True)
    later = {old: name for name, old in pairing.datasets.items()}
    for moderator in moderators:
        rule = Claim(rule="baseline", metric="errors", limit=margin, moderator=moderator)
        if moderator not in pairing.moderators:
            yield replace(rule, note="The baseline has no such moderator.")
            continue
        own = {pair.dataset: pair for pair in pairs if pair.moderator == moderator}
        answers = _answers(own.values())
        claims: list[Claim] = []
        for old in audited.filter(moderator=pairing.moderators[moderator])["dataset"]:
            here = replace(rule, dataset=later.get(old, old))
            if here.dataset in pairing.picked and answers is not _Answers.SAME:
                claims.append(replace(here, note=f"No figure: {PICKED}."))
            elif old in later and later[old] in own:
                claims += _claims(here, own[later[old]], answers, most_missing)
            else:
                claims.append(
                    replace(here, note="The baseline has this dataset; this run does not.")
                )
        yield from claims
        if answers is not _Answers.SAME:
            yield from _unmeasured(rule, claims)


def identical(pairs: Collection[Pair]) -> set[str]:
    """The moderators whose answers show them to be the baseline's."""
    return {
        name
        for name in {pair.moderator for pair in pairs}
        if _answers([pair for pair in pairs if pair.moderator == name]) is _Answers.SAME
    }


def noise_notes(pairs: Collection[Pair]) -> Iterator[str]:
    """The paired bounds include a moderator's noise. These say how much of the flips it is."""
    lines = [line for pair in pairs if (line := noise_line(pair))]
    for line in map(in_words, corrected(lines)):
        yield (
            f"In {line['dataset']}, {line['flips']:,} of {line['n']:,} decisions of "
            f"{line['moderator']} differ from the baseline's. {line['sentence']}"
        )
    if any(line["flips"] for line in lines):
        yield (
            "The bounds allow for noise, which widens them. If they are too wide to pass, add "
            "texts, raise the margin, or give a chat model `repeats`."
        )


def _answers(pairs: Collection[Pair]) -> _Answers:
    answered = [
        pair.rows.filter(BOTH_ANSWERED).select("text", "score_after", moved=moved())
        for pair in pairs
    ]
    if not answered or (rows := pl.concat(answered)).is_empty() or rows["moved"].any():
        return _Answers.CHANGED
    scores = rows["score_after"].drop_nulls().round(3).n_unique()
    enough = rows["text"].n_unique() >= _IDENTICAL_TEXTS or scores >= _IDENTICAL_SCORES
    return _Answers.SAME if enough else _Answers.SAME_BUT_FEW


def _unmeasured(rule: Claim, claims: Collection[Claim]) -> Iterator[Claim]:
    """On benign texts alone, a moderator that has stopped flagging would look better."""
    measured = {claim.metric for claim in claims if claim.settled != "skipped"}
    if not measured:
        yield replace(rule, note='No dataset has labels to count errors by. Give one a "label".')
    elif rule.metric not in measured:
        for metric in sorted({"fpr", "fnr"} - measured):
            yield replace(rule, metric=metric, note=f"No dataset has {NOUNS[metric]}. Add some.")


def _claims(rule: Claim, pair: Pair, answers: _Answers, most_missing: float) -> Iterator[Claim]:
    # Texts that have left the dataset count as missing: dropping the hard ones is no way to pass.
    rows = pl.concat([pair.rows, pair.dropped.select("label", "groups", "weight")], how="diagonal")
    labels = set(rows["label"].drop_nulls().unique())
    if not labels and answers is not _Answers.SAME:
        yield replace(rule, settled="skipped", note="The dataset has no labels.")
        return
    metrics = [] if labels else ["flag_rate"]
    for label, metric in enumerate(("fpr", "fnr") if labels else ()):
        if label in labels or pair.sample:
            metrics.append(metric)
        else:
            note = f"The dataset has no {NOUNS[metric]}."
            yield replace(rule, metric=metric, settled="skipped", note=note)
    for slice_by, name, members in slices(rows):
        for metric in metrics:
            change, missing = rate_change(members, metric, pair.sample)
            group = None if slice_by == ALL else name
            claim = replace(rule, group=group, metric=metric, evidence=change, missing=missing)
            claim = replace(
                claim,
                missing_share=_missing_weight(members, "flag_rate" if pair.sample else metric),
            )
            complete = claim.missing_share <= most_missing and not too_many_missing(
                change.n if change else 0, missing, most_missing
            )
            if answers is _Answers.SAME and complete:
                if change:
                    yield replace(claim, settled="pass", note="Every answer is the baseline's.")
            else:
                yield replace(claim, note=_note(claim, pair, answers))


def _missing_weight(rows: pl.DataFrame, metric: str) -> float:
    weight = pl.col("weight") * AMONG[metric]
    return float(rows.select(((weight * ~BOTH_ANSWERED).sum() / weight.sum()).fill_nan(0)).item())


def _note(claim: Claim, pair: Pair, answers: _Answers) -> str:
    notes = []
    if pair.sample and not claim.evidence:
        notes.append(f"{TOO_FEW_LABELS} Draw more, or list the group under exempt.")
    elif not isinstance(change := claim.evidence, PairedChange | SampledChange):
        nouns = NOUNS[claim.metric]
        lacking = f"No {nouns} have an answer in both runs."
        notes.append(lacking if claim.missing else f"The group has no {nouns}. {ADD_OR_EXEMPT}")
    elif answers is _Answers.SAME_BUT_FEW:
        notes.append(f"No answer changed; on {_IDENTICAL_TEXTS} texts in all, that is a pass.")
    else:
        which = " on the texts answered both times" * bool(claim.missing)
        notes.append(f"From {change.before:.1%} to {change.after:.1%}{which}.")
    if claim.missing and pair.dropped.height:
        notes.append(f"{pair.dropped.height:,} of the baseline's texts are not in this run.")
    return " ".join(notes)
