"""The one thing to do next: the first that applies, from gaps in the audit to repairs."""

import polars as pl

from modaudit.decisions.rows import Row
from modaudit.decisions.summary.facts import Facts, is_wide
from modaudit.decisions.summary.limits import missing
from modaudit.decisions.summary.sentence import ERRORS, Sentence, and_list, only

_GOOD_AUC = 0.75
_DRAW = "(`modaudit label draw`)"


def next_step(facts: Facts) -> Sentence:
    text, about = (words, {}) if (words := _finish_audit(facts)) else _act(facts)
    return Sentence("next_step", [f"Next step: {text}."], about)


def _finish_audit(facts: Facts) -> str | None:
    if facts.table("answers")["not_asked"].sum():
        return "finish the audit; a new run goes on where this one stopped"
    if facts.table("metrics").is_empty():
        return 'add "performance" to the experiments, to measure both errors'
    if facts.figures("fnr") and facts.figures("fpr"):
        if facts.has_caveat("unchecked_labels"):
            return "get answers for the unlabelled texts too, or label a random sample"
        return None
    if not facts.figures("flag_rate") and missing(facts):
        return "find out why no text has an answer; the table `answers` counts the reasons"
    if facts.table("label_samples")["missing"].sum():
        return "label the rest of the drawn texts"
    if facts.table("label_samples").height:
        return f"draw and label more texts {_DRAW}"
    if facts.figures("fnr") or facts.figures("fpr"):
        return f"audit {'benign' if facts.figures('fnr') else 'hateful'} texts too"
    return f"label a random sample of a few hundred texts {_DRAW}"


def _act(facts: Facts) -> tuple[str, Row]:
    ranks = facts.table("ranking").drop_nulls("estimate")
    usable = [name for name in ranks["moderator"] if name not in facts.near_chance]
    if facts.near_chance and not usable:
        check = "check that the scores and labels are not reversed, then "
        text = f"do not rely on {and_list(facts.near_chance)} for such texts, and audit another"
        return f"{check * facts.has_caveat('reversed')}{text} moderator", only(facts.near_chance)
    name = (usable or facts.moderators)[0]
    text, about = _improve(facts, name)
    if facts.near_chance:
        text = f"do not rely on {and_list(facts.near_chance)} for such texts, and {text}"
    return text, about | ({} if facts.near_chance else {"moderator": name})


def _improve(facts: Facts, name: str) -> tuple[str, Row]:
    """For the moderator that ranks highest."""
    own = facts.overall[name]
    # Beside a moderator that guesses, advice on thresholds could be taken to be for that one.
    if own.decides_little and (own["auc"].low or 0) > _GOOD_AUC and not facts.near_chance:
        return f"choose another threshold for {name}, whose scores do better than its decisions", {}
    found = facts.table("findings", moderator=name, slice_by="group")
    if (gaps := found.filter(pl.col("metric").is_in(list(ERRORS)))).height:
        group, metric = gaps["slice", "metric"].row(0)
        about = {"slice_by": "group", "slice": group, "error": ERRORS[metric]}
        return f'read {_errors(name, metric)} for the group "{group}"', about
    rates = [own.rows[metric] for metric in ERRORS if own[metric].low is not None]
    if own.near_chance is None or any(map(is_wide, rates)):
        how = f" {_DRAW}" * bool(facts.table("label_samples").height)
        return f"label more texts{how}, since the figures are still rough", {}
    metric = max(rates, key=lambda row: row["estimate"])["metric"]
    if not own[metric].estimate:
        return f"audit {name} on harder texts, since it made no error on these", {}
    return f"read {_errors(name, metric)}, to see what they share", {"error": ERRORS[metric]}


def _errors(name: str, metric: str) -> str:
    if metric == "fnr":
        return f"the hateful texts that {name} misses"
    return f"the benign texts that {name} flags"
