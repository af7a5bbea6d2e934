"""What was not audited, and what could have gone unseen."""

from collections.abc import Iterator

import polars as pl

from modaudit.decisions.summary.facts import Facts
from modaudit.decisions.summary.sentence import Sentence, and_list, number
from modaudit.status import MISSING
from modaudit.wording import points

_ERRORS = {"fnr": "missed hate", "fpr": "wrongly flagged texts"}


def not_audited(facts: Facts) -> Sentence:
    gaps = [*_errors(facts), *_unanswered(facts), *_groups(facts), *_swaps(facts)]
    if facts.record.kind == "probes":
        gaps.insert(0, "real texts, since the probes are only a smoke test")
    text = f"Not audited: {'; '.join(gaps or ['texts, groups and languages outside this dataset'])}"
    unseen = facts.table("caveats", kind="not_ruled_out", slice_by="group")
    if sizes := unseen.filter(pl.col("metric") != "ctf")["size"].to_list():
        text += f"; also, a group could fare up to {points(max(sizes))} worse without a finding"
    return Sentence("not_audited", [f"{text}."])


def missing(facts: Facts) -> dict[str, int]:
    """How many texts have no answer, for each moderator that has any such."""
    counts = facts.table("answers").select("moderator", pl.sum_horizontal(*map(str, MISSING)))
    return {name: count for name, count in counts.rows() if count}


def _errors(facts: Facts) -> Iterator[str]:
    if facts.has_caveat("unchecked_labels"):
        yield "whether the labelled texts are typical, so the rates describe those alone"
    if not (blank := [metric for metric in _ERRORS if not facts.figures(metric)]):
        return
    if facts.table("metrics").is_empty():
        why = "the performance experiment did not run"
    elif not facts.figures("flag_rate") and missing(facts):
        why = "no text has an answer"
    elif facts.has_caveat("picked_labels"):
        why = "the labelled texts are not a random sample"
    elif facts.table("label_samples").height:
        why = "the label sample has too few labels"
    elif len(blank) == 2:
        why = "no answered text has a label"
    else:
        why = f"no answered text is labelled {'hateful' if blank == ['fnr'] else 'benign'}"
    yield f"{and_list(_ERRORS[metric] for metric in blank)}, since {why}"


def _unanswered(facts: Facts) -> Iterator[str]:
    if counts := missing(facts):
        most = max(counts.values())
        texts = f"{'up to ' * (min(counts.values()) < most)}{most:,} of {facts.record.rows:,} texts"
        stopped = facts.table("answers")["not_asked"].sum() > 0
        why = " (the run stopped early)" * stopped
        yield f"{texts} without an answer from {and_list(counts)}{why}"
    if pending := facts.table("label_samples")["missing"].sum():
        yield f"drawn texts that have no label yet ({pending:,})"


def _groups(facts: Facts) -> Iterator[str]:
    tested = {row["moderator"] for metric in _ERRORS for row in facts.figures(metric)}
    if not tested:
        return
    metrics = facts.table("metrics").filter(pl.col("moderator").is_in(tested))
    if "group" not in metrics["slice_by"]:
        yield "gaps between groups, since no text has a group"
    gaps = [f"{metric}_gap" for metric in _ERRORS if facts.figures(metric)]
    blank = metrics.filter(pl.col("metric").is_in(gaps), pl.col("high").is_null())
    for slice_by in ("group", "language"):
        names = blank.filter(slice_by=slice_by)["slice"].unique().sort()
        if len(names) > 2:
            yield f"one or both errors for {number(len(names))} {slice_by}s"
        elif len(names):
            which = and_list(f'"{name}"' for name in names)
            yield f"one or both errors for the {slice_by}{'s' * (len(names) > 1)} {which}"


def _swaps(facts: Facts) -> Iterator[str]:
    table = facts.table("counterfactual").filter(pl.col("token").is_null())
    tested, what = table.drop_nulls("low"), "whether naming a group alone changes the answer"
    if tested.is_empty():
        yield what
    elif untested := [name for name in facts.moderators if name not in tested["moderator"]]:
        yield f"{what} of {and_list(untested)}"
    elif count := table["group"].n_unique() - tested["group"].n_unique():
        yield f"{what}, for {number(count)} group{'s' * (count > 1)}"
