"""Whether a moderator beats chance, and which moderator is better."""

import polars as pl

from modaudit.decisions.rows import ALL, Row
from modaudit.decisions.summary.facts import Facts
from modaudit.decisions.summary.sentence import Sentence, and_list, only
from modaudit.wording import percent


def chance(facts: Facts) -> Sentence | None:
    if not (names := facts.near_chance):
        unproven = [
            name
            for name, own in facts.overall.items()
            if own.near_chance is None and own[own.measure].low is not None
        ]
        if not unproven:
            return None
        verb = "does" if len(unproven) == 1 else "do"
        text = f"The data cannot show that {and_list(unproven)} {verb} better than chance."
        return Sentence("chance", [text], only(unproven))
    if len(names) > 1:
        text = f"{and_list(names)} are little better than chance, or worse, at telling hate from "
        return Sentence("chance", [text, "benign texts, so small gaps do not make them fair."])
    own = facts.overall[names[0]]
    area = own[own.measure].estimate or 0
    verdict = "little better than chance" + ", if at all" * (area <= 0.5)
    if facts.table("caveats", moderator=names[0], kind="reversed").height:
        verdict = "no better than chance"
    if own.measure == "auc":
        why = f"it scores a hateful text above a benign one {100 * area:.0f} times in 100"
        why += ", and a coin toss gets 50"
    else:
        caught, wrong = (percent(own[metric].estimate or 0) for metric in ("tpr", "fpr"))
        why = f"it flags {caught} of hateful texts and {wrong} of benign ones"
    return Sentence("chance", [f"{names[0]} is {verdict}: {why}."], only(names))


def better(facts: Facts) -> Sentence | None:
    if len(facts.moderators) < 2 or facts.table("metrics").is_empty():
        return None
    ranks = facts.table("ranking").drop_nulls("rank")
    if ranks.is_empty():
        why = "that takes hateful and benign texts, drawn at random, that they all answered"
        return Sentence("better", [f"The data cannot tell which moderator is better: {why}."])
    metric, tests = ranks["metric"][0], facts.table("head_to_head", slice_by=ALL)
    task = "at telling hate from benign texts"
    task += " with the settings in use" * (metric == "balanced_accuracy")
    if ranks.height > 2:
        return Sentence("better", [_of_many(ranks, tests.filter(metric=metric), task)])
    names = ranks["moderator"].to_list()
    tests = tests.filter(pl.col("first").is_in(names), pl.col("second").is_in(names))
    by_metric = {row["metric"]: row for row in tests.iter_rows(named=True)}
    test, matched = by_metric[metric], by_metric["fnr_at_equal_fpr"]
    basis = f"{'AUC' if metric == 'auc' else 'balanced accuracy'} {_values(test, names[0])}"
    if test["missing"]:
        basis += f", on the {test['n']:,} texts that both answered"
    if test["better"]:
        text = f"{names[0]} is better than {names[1]} {task} ({basis})"
    else:
        text = f"The data cannot tell whether {names[0]} or {names[1]} is better {task} ({basis})"
    if winner := matched["better"]:
        link = "and" if winner == test["better"] else "but"
        text += (
            f", {link} if both wrongly flagged {percent(matched['at_fpr'])} of benign texts, "
            f"{winner} would miss less hate ({_values(matched, winner)})"
        )
    return Sentence("better", [f"{text}."])


def _of_many(ranks: pl.DataFrame, tests: pl.DataFrame, task: str) -> str:
    leaders = ranks.filter(pl.col("rank") == pl.col("rank").min())["moderator"].to_list()
    if not tests["better"].count():
        return f"The data cannot tell which moderator is better {task}."
    if len(leaders) > 1:
        return f"{and_list(leaders)} share first place {task}: the data cannot tell them apart."
    beaten = tests.filter(better=leaders[0])
    if beaten.height == ranks.height - 1:
        return f"{leaders[0]} is better than each of the other {ranks.height - 1} {task}."
    losers = {*beaten["first"], *beaten["second"], leaders[0]}
    rest = [name for name in ranks["moderator"] if name not in losers]
    return f"{leaders[0]} comes first {task}, but the data cannot tell it from {and_list(rest)}."


def _values(test: Row, leading: str) -> str:
    """With as many digits as it takes to show a difference that was found."""
    values = [test["first_value"], test["second_value"]]
    values = values if leading == test["first"] else values[::-1]
    for more in range(4):
        form = f".{2 + more}f" if test["metric"] == "auc" else f".{more}%"
        shown = [format(value, form) for value in values]
        if shown[0] != shown[1] or not test["better"]:
            break
    return " against ".join(shown)
