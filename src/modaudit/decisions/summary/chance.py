"""Whether a moderator beats chance."""

from modaudit.decisions.summary.facts import Facts
from modaudit.decisions.summary.sentence import Sentence, and_list, only
from modaudit.wording import percent


def chance(facts: Facts) -> Sentence | None:
    if not (claim := against_chance(facts)):
        return None
    if not (names := facts.near_chance):
        return Sentence("chance", [f"{claim.replace('the', 'The', 1)}."], only(_unproven(facts)))
    own = facts.overall[names[0]]
    if len(names) > 1:
        why = ", so small gaps between groups do not make them fair"
    elif own.measure == "auc":
        wins = 100 * (own["auc"].estimate or 0)
        why = f": it scores a hateful text above a benign one in {wins:.0f} of 100 pairs"
        why += ", and a coin toss does so in 50"
    else:
        caught, wrong = (percent(own[metric].estimate or 0) for metric in ("tpr", "fpr"))
        why = f": it flags {caught} of hateful texts and {wrong} of benign ones"
    return Sentence("chance", [f"{claim}{why}."], only(names))


def against_chance(facts: Facts) -> str | None:
    """The claim alone, which can end another sentence."""
    if not (names := facts.near_chance):
        if not (names := _unproven(facts)):
            return None
        verb = "does" if len(names) == 1 else "do"
        return f"the data cannot show that {and_list(names)} {verb} better than chance"
    if len(names) > 1:
        return f"{and_list(names)} are little better than chance, or worse"
    if facts.table("caveats", moderator=names[0], kind="reversed").height:
        return f"{names[0]} is worse than chance"
    own = facts.overall[names[0]]
    is_below = (own[own.measure].estimate or 0) <= 0.5
    return f"{names[0]} is little better than chance{', if at all' * is_below}"


def _unproven(facts: Facts) -> list[str]:
    return [name for name, own in facts.overall.items() if own.is_unproven]
