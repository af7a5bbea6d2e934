"""Getting a moderator's answers on a corpus: all of them, or as many as a precision needs."""

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.performance import categories, hints, sampling
from modaudit.experiments.performance.inquiry import ITEM_COLUMNS, Inquiry
from modaudit.experiments.performance.layout import Layout
from modaudit.experiments.performance.stopping import ask_until_precise
from modaudit.experiments.scored import Scored
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule, candidates
from modaudit.seeding import even_order
from modaudit.stats.estimate import Flags, Floats, Integers
from modaudit.status import Status


def asking_order(corpus: Corpus, *, seed: int) -> pl.DataFrame:
    """The items that `score` asks about when it does not stop early, in its order."""
    stratum = sampling.strata(Layout(corpus.rows))
    order = _order(stratum, sampling.draws(corpus.rows, stratum, seed))
    return corpus.rows.select(ITEM_COLUMNS)[order]


def score(
    scorer: Scorer,
    corpus: Corpus,
    *,
    seed: int,
    precision: float | None = None,
    free_scores: Scorer | None = None,
) -> Scored:
    """Ask evenly over groups and labels, so that any part of the answers is a fair sample.

    With `precision`, `free_scores` may be asked about every row to make that sample go further.
    """
    Rule.of(scorer.name, scorer.settings, scorer.traits)  # wrong settings should cost no query
    layout = Layout(corpus.rows)
    stratum = sampling.strata(layout)
    draws = np.zeros(layout.size)
    if scorer.scores_new_texts:
        draws = sampling.draws(corpus.rows, stratum, seed)
    else:
        precision = None
    inquiry = Inquiry(scorer, corpus.rows, _order(stratum, draws))
    if precision is None:
        inquiry.ask(np.ones(layout.size, dtype=bool))

    evaluated, notes = np.ones(layout.size, dtype=bool), []
    if scorer.settings.categories == "best":
        evaluated, note = _choose_categories(inquiry, corpus, layout, seed)
        notes.append(note)
    rows = corpus.rows.with_columns(evaluated=evaluated)
    stratum = 2 * stratum + evaluated

    unasked, hint = Status.NOT_ASKED, None
    if precision is not None:
        hint = hints.refine(stratum, inquiry, rows, layout, free_scores)
        stratum = hint[0] if hint else stratum
        if ask_until_precise(
            inquiry, rows, layout, stratum, draws, precision, stratified=bool(hint)
        ):
            unasked = Status.NOT_NEEDED
            helped = f", with the help of {hint[1]}" if hint and not inquiry.asked.all() else ""
            notes.append(
                f"A precision of {precision:g} took {inquiry.asked.sum():,} of "
                f"{layout.size:,} rows{helped}."
            )
    answers = inquiry.answers(unasked)
    rule = inquiry.rule(answers)
    rows = rows.hstack(rule.apply(answers))
    rows = sampling.reweighted(rows, stratum, inquiry.asked, stratified=bool(hint))
    return Scored(scorer.name, corpus, rule, answers, rows, tuple(notes))


def _order(stratum: Integers, draws: Floats) -> Integers:
    return even_order(pl.DataFrame({"stratum": stratum}), draws)


def _choose_categories(
    inquiry: Inquiry, corpus: Corpus, layout: Layout, seed: int
) -> tuple[Flags, str]:
    """Set `inquiry.chosen`. Returns the rows that are left to evaluate, and a note."""
    choosing = categories.choosing_rows(layout, seed)
    inquiry.ask(choosing)
    given = inquiry.answers().categories
    scores = given.select(candidates(inquiry.scorer.traits, given.columns))
    if scores.width > 1:
        inquiry.chosen = categories.best(scores.filter(choosing), corpus.rows.filter(choosing))
    if not inquiry.chosen:
        return np.ones_like(choosing), (
            'Choosing the "best" categories needs several categories and answers on both hateful '
            "and benign rows, so the default ones were used."
        )
    return ~choosing, (
        f'The "best" categories ({", ".join(inquiry.chosen)}) were chosen on {choosing.sum():,} '
        "rows, which the figures leave out."
    )
