"""The one thing to do next: the first that applies, from gaps in the audit to repairs."""

import polars as pl

from modaudit.decisions.rows import Row
from modaudit.decisions.summary.facts import Facts, is_wide
from modaudit.decisions.summary.sentence import ERRORS, Sentence, and_list, only
from modaudit.status import NOT_DRAWN

_REPEATED = 10  # texts for each independent one
_DRAW = "(`modaudit label draw`)"


def next_step(facts: Facts) -> Sentence:
    text, about = (words, {}) if (words := _finish_audit(facts)) else _act(facts)
    return Sentence("next_step", [f"Next step: {text}."], about)


def _finish_audit(facts: Facts) -> str | None:
    if facts.stopped:
        return "finish the audit; a new run goes on where this one stopped"
    if facts.table("metrics").is_empty():
        return 'add "performance" to the experiments, to measure both errors'
    if facts.figures("fnr") and facts.figures("fpr"):
        if facts.has_caveat("unchecked_labels"):
            return "get answers for the unlabelled texts too, or label a random sample"
        return None
    if not facts.figures("flag_rate") and facts.missing:
        return "find out why no text has an answer; the table `answers` counts the reasons"
    if facts.table("label_samples")["missing"].sum():
        return "label the rest of the drawn texts"
    if facts.table("label_samples").height:
        return f"draw and label more texts {_DRAW}"
    if facts.figures("fnr") or facts.figures("fpr"):
        return f"audit {'benign' if facts.figures('fnr') else 'hateful'} texts too"
    moderators = facts.results.manifest.moderators.values()
    if any(each.allocation for each in moderators) and facts.table("answers")["not_needed"].min():
        return f"audit a `sample` that the budget covers in full, and label some of it {_DRAW}"
    return f"label a random sample of a few hundred texts {_DRAW}"


def _act(facts: Facts) -> tuple[str, Row]:
    """The sentence is about the moderator that its last part names."""
    backwards = facts.table("caveats", kind="reversed")["moderator"].to_list()
    useless = [name for name in facts.near_chance if name not in backwards]
    steps = []
    if backwards:
        steps.append(
            f"check whether the scores of {and_list(backwards)} or the labels are reversed"
        )
    if useless:
        steps.append(f"do not rely on {and_list(useless)} for such texts")
    tested = [name for name in facts.table("ranking")["moderator"] if _is_usable(facts, name)]
    if facts.badly_set:
        name, whose = facts.badly_set[0], and_list(facts.badly_set)
        text = f"choose another threshold for {whose}, whose scores do better than the decisions"
        about = {"moderator": name}
    elif tested:
        text, about = _improve(facts, tested[0])
        about = about | {"moderator": tested[0]}
    else:
        text, about = "audit another moderator", only(facts.near_chance)
    return ", and ".join([*steps, text]), about


def _is_usable(facts: Facts, name: str) -> bool:
    own = facts.overall[name]
    return not own.near_chance and any(own[metric].low is not None for metric in ERRORS)


def _improve(facts: Facts, name: str) -> tuple[str, Row]:
    """For the moderator that ranks highest."""
    own = facts.overall[name]
    found = facts.table("findings", moderator=name, slice_by="group")
    if (gaps := found.filter(pl.col("metric").is_in(list(ERRORS)))).height:
        group, metric = gaps["slice", "metric"].row(0)
        about = {"slice_by": "group", "slice": group, "error": ERRORS[metric]}
        return f'read {_errors(name, metric)} for the group "{group}"', about
    rates = [own.rows[metric] for metric in ERRORS if own[metric].low is not None]
    if own.near_chance is None or any(map(is_wide, rates)):
        return f"{_more_texts(facts, rates)}, since the figures are still rough", {}
    harms = [gap for metric in ERRORS if (gap := facts.any_group(name, metric))]
    metric = max(harms or rates, key=lambda row: row["estimate"])["metric"]
    if not own[metric].estimate:
        return f"audit {name} on harder texts, since it made no error on these", {}
    return f"read {_errors(name, metric)}, to see what they share", {"error": ERRORS[metric]}


def _more_texts(facts: Facts, rates: list[Row]) -> str:
    if facts.table("label_samples").height:
        return f"label more texts {_DRAW}"
    if facts.table("answers")["not_needed"].sum():
        moderators = facts.results.manifest.moderators.values()
        is_rationed = any(record.allocation for record in moderators)
        return "raise the budget" if is_rationed else "set a smaller `precision`"
    if NOT_DRAWN in facts.record.dropped:
        return "raise the dataset's `sample`"
    if any(row["n"] > _REPEATED * row["clusters"] for row in rates):
        return "add more different texts (a few, by repeats or weight, outweigh the rest)"
    return "label more texts"


def _errors(name: str, metric: str) -> str:
    if metric == "fnr":
        return f"the hateful texts that {name} misses"
    return f"the benign texts that {name} flags"
