"""What was not audited, and what could have gone unseen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from modaudit.decisions.replies import Replies
from modaudit.decisions.summary.facts import Facts
from modaudit.decisions.summary.sentence import Sentence, and_list, number, quoted
from modaudit.rewrite_names import BY_REWRITE
from modaudit.sampling.slices import GROUP_LANGUAGE
from modaudit.wording import points

_ERRORS = {"fnr": "missed hate", "fpr": "wrongly flagged texts"}
_SLICES = ("language", "group")


def not_audited(facts: Facts, clauses: Sequence[str] = ()) -> Sentence:
    """`clauses` are what the other sentences had no room for."""
    gaps = [*_errors(facts), *_unanswered(facts), *_groups(facts), *_swaps(facts)]
    gaps += _rewrites(facts)
    if facts.record.kind == "probes":
        gaps.insert(0, "real texts, since the probes are only a smoke test")
    if facts.stopped:
        gaps.insert(0, "the rest of the run, which stopped early")
    if absent := [n for n in facts.results.manifest.moderators if n not in facts.moderators]:
        gaps.insert(0, f"{and_list(absent)}, which did not get this dataset")
    text = f"Not audited: {'; '.join(gaps or ['texts, groups and languages outside this dataset'])}"
    unseen = facts.table("caveats", kind="not_ruled_out").filter(
        pl.col("metric") != "ctf", pl.col("moderator").is_in(facts.ranked or facts.moderators)
    )
    if sizes := unseen.filter(slice_by="group")["size"].to_list():
        text += f"; also, a gap between groups of up to {points(max(sizes))} could go unseen"
        within = unseen.filter(slice_by=GROUP_LANGUAGE.name)["size"].to_list()
        if within and round(max(within), 2) > round(max(sizes), 2):
            text += f" ({points(max(within))} within one language)"
    return Sentence("not_audited", [f"{'. Also, '.join([text, *clauses])}."])


def wholly_unanswered(facts: Facts, moderators: list[str]) -> str:
    """The languages and groups in which one of them answered nothing, in words; or empty."""
    found = [quoted(by, names) for by in _SLICES if (names := facts.unanswered(moderators, by))]
    return " and ".join(found)


def _errors(facts: Facts) -> Iterator[str]:
    if facts.has_caveat("unchecked_labels"):
        yield "whether the labelled texts are typical, so the rates describe those alone"
    if not (blank := [metric for metric in _ERRORS if not facts.figures(metric)]):
        return
    if facts.table("metrics").is_empty():
        why = "the performance experiment did not run"
    elif not facts.figures("flag_rate") and facts.missing:
        why = "no text has an answer"
    elif facts.has_caveat("picked_labels"):
        why = "the labelled texts are not a random sample"
    elif facts.table("label_samples").height:
        why = "the label sample has too few labels"
    elif len(blank) == 2:
        why = "no answered text has a label"
    else:
        why = f"no answered text is labelled {'hateful' if blank == ['fnr'] else 'benign'}"
    told = facts.table("weak_spots").filter(pl.col("error").is_in(["fp", "fn"])).height
    what = and_list(_ERRORS[metric] for metric in blank)
    yield f"{'the overall rates of ' * bool(told)}{what}, since {why}"


def _unanswered(facts: Facts) -> Iterator[str]:
    alike = defaultdict(list)
    for name, count in facts.missing.items():
        why = Replies(facts.results, name, facts.dataset).why_declined
        alike[count, wholly_unanswered(facts, [name]), why].append(name)
    parts: list[str] = []
    for (count, slices, why), names in alike.items():
        each = "each of " * (len(names) > 1)
        what = "" if parts else f" of {facts.record.rows:,} texts without an answer"
        asides = "; ".join(filter(None, [why, slices and f"including all for {slices}"]))
        including = f" ({asides})" * bool(asides)
        parts.append(f"{count:,}{what} from {each}{and_list(names)}{including}")
    if parts:
        yield and_list(parts)
    if pending := facts.table("label_samples")["missing"].sum():
        yield f"drawn texts that have no label yet ({pending:,})"


def _groups(facts: Facts) -> Iterator[str]:
    if (lacking := facts.record.without_lexicon) and facts.mixes_languages:
        yield f"groups in {quoted('language', lacking)}, for lack of a lexicon"
    errors = [metric for metric in _ERRORS if facts.figures(metric)]
    tested = facts.ranked or [row["moderator"] for e in errors for row in facts.figures(e)]
    if not tested:
        return
    metrics = facts.table("metrics").filter(pl.col("moderator").is_in(tested))
    if "group" not in metrics["slice_by"]:
        yield "gaps between groups, since no text has a group"
    elif not metrics.filter(pl.col("metric").str.ends_with("_gap"), slice_by="group")[
        "low"
    ].count():
        yield "gaps between groups, since no group has texts to compare with"
    blank = metrics.filter(pl.col("metric").is_in(errors), pl.col("high").is_null())
    for slice_by in _SLICES:
        told = facts.unanswered(tested, slice_by)
        if names := sorted({*blank.filter(slice_by=slice_by)["slice"]} - {*told}):
            yield f"one or both errors for {quoted(slice_by, names)}"


def _rewrites(facts: Facts) -> Iterator[str]:
    if facts.table("caveats", kind="identity_only").height:
        yield "respelt abuse in most flagged texts, which needs `words` under [rewrites]"
    untested = facts.table("caveats", kind="untested", slice_by=BY_REWRITE)["moderator"]
    if len(untested):
        tested = facts.table("comparisons", slice_by=BY_REWRITE)["moderator"]
        some = "some " * untested.is_in(tested.implode()).any()
        yield f"{some}rewrites, for {and_list(untested)}"


def _swaps(facts: Facts) -> Iterator[str]:
    table = facts.table("counterfactual").filter(pl.col("token").is_null())
    tested, what = table.drop_nulls("low"), "whether naming a group alone changes the answer"
    if tested.is_empty():
        yield what
    elif untested := [name for name in facts.moderators if name not in tested["moderator"]]:
        yield f"{what} of {and_list(untested)}"
    elif count := table["group"].n_unique() - tested["group"].n_unique():
        yield f"{what}, for {number(count)} group{'s' * (count > 1)}"
    languages = facts.table("counterfactual_languages")
    lacking = sorted({*languages["language"]} - {*languages.drop_nulls("low")["language"]})
    if lacking and tested.height:
        yield f"{what} in {quoted('language', lacking)}"
