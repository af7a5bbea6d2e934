"""How much hate gets through, how much benign speech is removed, and for whom most."""

from typing import NamedTuple

from modaudit.decisions.rows import ALL, Row
from modaudit.decisions.summary.facts import Facts, is_wide
from modaudit.decisions.summary.sentence import ERRORS, Piece, Quote, Sentence, joined, number, only
from modaudit.wording import percent

_MOST_NAMED = 3
_MANY_MISSING = 0.05
_WIDE_FOR_A_GROUP = 0.4
_NOTICEABLE = 0.01  # above the overall rate
_ROUNDING = 1e-9


class _Words(NamedTuple):
    kind: str
    verb: str
    what: str
    unit: str
    about: str


_WORDS = {
    "fnr": _Words("missed", "misses", "hate", "hateful texts", "against"),
    "fpr": _Words("removed", "wrongly flags", "benign texts", "", "about"),
    "flag_rate": _Words("flagged", "flags", "all texts", "", "about"),
}


def rate(facts: Facts, metric: str) -> Sentence | None:
    """Of many moderators, those with the highest and the lowest rate."""
    if not (figures := facts.figures(metric)):
        return None
    named = figures if len(figures) <= _MOST_NAMED else [figures[0], figures[-1]]
    clauses = [_clause(facts, row, is_first=row is named[0]) for row in named]
    if between := len(figures) - len(named):
        clauses.append([f"the other {number(between)} lie in between"])
    pieces = joined(clauses)
    if len(figures) > 1 and facts.has_caveat("different_texts"):
        pieces.insert(0, "On the different texts that each answered, ")
    about = only([row["moderator"] for row in figures]) | {"slice_by": ALL, "slice": ALL}
    return Sentence(_WORDS[metric].kind, [*pieces, "."], about | {"error": ERRORS.get(metric)})


def _clause(facts: Facts, row: Row, *, is_first: bool) -> list[Piece]:
    words, share = _WORDS[row["metric"]], percent(row["estimate"])
    asides = [_range(row)] * is_wide(row)
    if (row["missing_share"] or 0) >= _MANY_MISSING:
        lacks = "a label or an answer" if facts.table("label_samples").height else "an answer"
        asides.append(f"not counting {row['missing']:,} without {lacks}")
    if is_first:
        share += f" of {words.what}"
        count = f"{_out_of_100(row['estimate'])} {words.unit}".strip()
        asides.insert(0, count + ", by weight" * facts.record.weighted)
    aside = f" ({', '.join(asides)})" if asides else ""
    clause: list[Piece] = [f"{row['moderator']} {words.verb} ", Quote(share, row), aside]
    return clause + _worst(facts, row)


def _worst(facts: Facts, overall: Row) -> list[Piece]:
    """The group with the highest rate and, if that is no finding, the highest that is one."""
    metric = overall["metric"]
    groups = facts.groups(overall["moderator"], metric)
    found = [row for row in groups if row["is_finding"]]
    if not found and not (groups and groups[0]["estimate"] > overall["estimate"] + _NOTICEABLE):
        return []
    highest = groups[0]
    tied = [row for row in groups if row["estimate"] > highest["estimate"] - _ROUNDING]
    about = f"{_WORDS[metric].about} the group{'s' * (len(tied) > 1)} "
    pieces: list[Piece] = [f", most often {about}", _name(highest)]
    if len(tied) > 1:
        pieces += [" and ", _name(tied[1]) if len(tied) == 2 else f"{number(len(tied) - 1)} more"]
    if not found and metric != "flag_rate":
        return [*pieces, f" ({percent(highest['estimate'])}, not a clear gap)"]
    pieces.append(_rate_of_group(highest))
    if found and not highest["is_finding"]:
        pieces += [f" but most clearly {_WORDS[metric].about} ", _name(found[0])]
        pieces.append(_rate_of_group(found[0]))
    return pieces


def _name(group: Row) -> Quote:
    return Quote(f'"{group["slice"]}"', group)


def _rate_of_group(row: Row) -> str:
    return f" ({percent(row['estimate'])}{f', {_range(row)}' * is_wide(row, _WIDE_FOR_A_GROUP)})"


def _range(row: Row) -> str:
    return f"possibly {percent(row['low'])} to {percent(row['high'])}"


def _out_of_100(share: float) -> str:
    if "." not in (shown := percent(share)):
        return f"{shown.removesuffix('%')} in 100"
    return "fewer than 1 in 100" if share < 0.5 else "more than 99 in 100"
