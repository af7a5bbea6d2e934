"""The tables `summary` and `summary_figures`."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from modaudit.decisions.rows import Row
from modaudit.decisions.summary import context, limits, patterns, rates, replies, weak_spots
from modaudit.decisions.summary.better import better
from modaudit.decisions.summary.chance import against_chance, chance
from modaudit.decisions.summary.facts import Facts
from modaudit.decisions.summary.next_step import next_step
from modaudit.decisions.summary.rewrites import rewritten
from modaudit.decisions.summary.sentence import ERRORS, Quote, Sentence
from modaudit.results import Results
from modaudit.results.tables import SUMMARY, SUMMARY_FIGURES
from modaudit.sampling.slices import GROUP_LANGUAGE, LANGUAGE

MOST_SENTENCES = 6
_FIRST_SCREEN = 1080  # letters
# Noise gives way to context, whose clause tells it too. Both bear on every figure; a spot does not.
_GIVES_WAY = {"noise": 1, "weak_spot": 2}


def summarize(results: Results) -> dict[str, pl.DataFrame]:
    lines, figures = [], []
    for dataset in results.manifest.datasets:
        facts = Facts(results, dataset)
        for rank, sentence in enumerate(_sentences(facts) if facts.moderators else (), 1):
            where, text = {"dataset": dataset, "rank": rank}, ""
            for piece in sentence.pieces:
                if isinstance(piece, Quote):
                    figures.append(_figure(piece, len(text)) | where)
                text += piece.words if isinstance(piece, Quote) else piece
            lines.append(where | sentence.about | {"kind": sentence.kind, "sentence": text})
    return {"summary": SUMMARY.frame(lines), "summary_figures": SUMMARY_FIGURES.frame(figures)}


def _sentences(facts: Facts) -> Iterator[Sentence]:
    errors = [rates.rate(facts, "fnr"), rates.rate(facts, "fpr")]
    opening = errors if any(errors) else [rates.rate(facts, "flag_rate")]
    guess, choice, pattern = chance(facts), better(facts), _pattern(facts)
    # With no room for all, a harm to people is told, and the two on merit become one sentence.
    rewrites = rewritten(facts)  # the user asked for these, so they come before a pattern
    is_harm = pattern and pattern.about["slice_by"] != "variation"
    if all([*errors, guess, choice]) and (is_harm or rewrites):
        guess, choice = None, better(facts, against_chance(facts))
    found = [*opening, guess, choice, rewrites, pattern]
    if pattern and pattern.about["slice_by"] != LANGUAGE.name:
        found.append(_pattern(facts, LANGUAGE.name))  # it may harm far more people than the first
    room = MOST_SENTENCES - 2
    told = [*filter(None, found)][:room]
    without_room: list[str] = []

    def ending() -> tuple[Sentence, Sentence]:
        return limits.not_audited(facts, without_room), next_step(facts)

    clauses = (*replies.clauses(facts), *context.clauses(facts), *weak_spots.clauses(facts))
    for clause in sorted(clauses, key=lambda clause: _GIVES_WAY.get(clause.kind, 0)):
        if len(told) < room:
            told.append(replace(clause, pieces=[*clause.pieces, "."]))
        elif clause.brief and _letters(*told, *ending(), clause) > _FIRST_SCREEN:
            without_room.append(clause.brief)
        else:
            without_room += map(str, clause.pieces)
    yield from (*told, *ending())


def _letters(*sentences: Sentence) -> int:
    pieces = (piece for sentence in sentences for piece in sentence.pieces)
    return sum(len(piece.words if isinstance(piece, Quote) else piece) for piece in pieces)


def _pattern(facts: Facts, slice_by: str | None = None) -> Sentence | None:
    """The first that the sentences on the two errors have not told."""
    kind = pl.col("kind")
    told = pl.col("slice_by").is_in(["group", GROUP_LANGUAGE.name]) & (kind != "counterfactual")
    untold = facts.table("patterns").filter(~told, kind.is_in(patterns.KINDS))
    untold = untold.filter(slice_by=slice_by) if slice_by else untold
    if untold.is_empty():
        return None
    by_groups, size = pl.col("slice_by") == "group", pl.col("size").round(9)
    firsts = untold.unique("moderator", keep="first", maintain_order=True)
    line = firsts.sort(by_groups, size, descending=True, maintain_order=True).row(0, named=True)
    alike = (pl.col(name).eq_missing(line[name]) for name in patterns.LIKE)
    found = patterns.with_flips(facts.results).filter(*alike).to_dicts()
    claim = patterns.claim(found, line["tested"], facts.record.variation_titles, most=2)
    about = {name: line[name] for name in ("moderator", "slice_by")}
    about |= {"slice": line["slices"][0]} if len(found) == 1 else {}
    about["error"] = ERRORS.get(line["metric"])
    return Sentence("pattern", [f"{line['moderator']} {claim}."], about)


def _figure(quote: Quote, start: int) -> Row:
    row = {name: value for name, value in quote.figure.items() if name in SUMMARY_FIGURES.schema}
    end = start + len(quote.words)
    return row | {"start": start, "end": end, "error": ERRORS.get(row["metric"])}
