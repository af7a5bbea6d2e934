"""Getting a moderator's answers on a corpus: all of them, or as many as a precision needs."""

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.base import Scored
from modaudit.experiments.performance import categories, hints
from modaudit.experiments.performance.answers import ITEM_COLUMNS, CorpusAnswers
from modaudit.experiments.performance.rounds import RateSampler
from modaudit.experiments.performance.stopping import ask_until_precise
from modaudit.sampling import order
from modaudit.sampling.layout import Layout
from modaudit.sampling.rounds.cells import RowSample
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule, candidates
from modaudit.stats.estimate import Flags, Floats, Integers
from modaudit.status import Status


def asking_order(corpus: Corpus, *, seed: int) -> pl.DataFrame:
    """The items that `score` asks about when it does not stop early, in its order."""
    stratum = order.strata(Layout(corpus.rows))
    return corpus.rows.select(ITEM_COLUMNS)[
        _order(stratum, order.draws(corpus.rows, stratum, seed))
    ]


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
    stratum = order.strata(layout)
    draws = np.zeros(layout.size)
    if scorer.scores_new_texts:
        draws = order.draws(corpus.rows, stratum, seed)
    else:
        precision = None
    collected = CorpusAnswers(scorer, corpus.rows, _order(stratum, draws))
    if precision is None:
        collected.ask(np.ones(layout.size, dtype=bool))

    evaluated, notes = np.ones(layout.size, dtype=bool), []
    if scorer.settings.categories == "best":
        evaluated, note = _choose_categories(collected, corpus, layout, seed)
        notes.append(note)
    rows = corpus.rows.with_columns(evaluated=evaluated)
    stratum = 2 * stratum + evaluated

    unasked, hint = Status.NOT_ASKED, None
    if precision is not None:
        hint = hints.refine(stratum, collected, rows, layout, free_scores)
        stratum = hint[0] if hint else stratum
        if ask_until_precise(
            collected, rows, corpus.design, layout, stratum, draws, precision, stratified=bool(hint)
        ):
            unasked = Status.NOT_NEEDED
            helped = f", with the help of {hint[1]}" if hint and not collected.asked.all() else ""
            notes.append(
                f"A precision of {precision:g} took {collected.asked.sum():,} of "
                f"{layout.size:,} rows{helped}."
            )
    answers = collected.answers(unasked)
    rule = collected.rule(answers)
    rows = rows.hstack(rule.apply(answers))
    design = order.asked_design(
        corpus.design, rows, stratum, collected.asked, stratified=bool(hint)
    )
    rows = rows.with_columns(weight=design.weight)
    return Scored(scorer.name, corpus, rule, answers, rows, design, tuple(notes))


def rate_sampler(
    scorer: Scorer, corpus: Corpus, sample: RowSample, *, seed: int, most: int, gap: float | None
) -> RateSampler:
    """For the rounds of an allocated budget. `most` rows may go to choosing categories."""
    Rule.of(scorer.name, scorer.settings, scorer.traits)
    collected = CorpusAnswers(scorer, corpus.rows, np.argsort(sample.place, kind="stable"))
    evaluated, notes = np.ones(corpus.rows.height, dtype=bool), []
    if scorer.settings.categories == "best":
        layout = Layout(corpus.rows)
        evaluated, note = _choose_categories(collected, corpus, layout, seed, (sample.place, most))
        notes.append(note)
    sampler = RateSampler(collected, corpus, evaluated, sample, gap)
    sampler.notes = notes
    return sampler


def after_rounds(sampler: RateSampler, corpus: Corpus) -> Scored:
    collected, evaluated = sampler.collected, sampler.evaluated
    drawn = np.where(evaluated, sampler.cells.taken, collected.asked)
    collected.keep(drawn)
    answers = collected.answers(Status.NOT_ASKED if sampler.stopped else Status.NOT_NEEDED)
    rule = collected.rule(answers)
    rows = corpus.rows.with_columns(evaluated=evaluated).hstack(rule.apply(answers))
    layout = Layout(rows)
    chance = np.where(evaluated, sampler.cells.chance(2 * layout.label + evaluated), 1)
    stratum = 2 * order.strata(layout) + evaluated
    design = order.asked_design(corpus.design, rows, stratum, drawn, stratified=False, share=chance)
    rows = rows.with_columns(pl.Series(order.PLACE, sampler.cells.place), weight=design.weight)
    name = collected.scorer.name
    return Scored(name, corpus, rule, answers, rows, design, tuple(sampler.notes))


def _order(stratum: Integers, draws: Floats) -> Integers:
    return order.even_order(pl.DataFrame({"stratum": stratum}), draws)


def _choose_categories(
    collected: CorpusAnswers,
    corpus: Corpus,
    layout: Layout,
    seed: int,
    first: tuple[Floats, int] | None = None,
) -> tuple[Flags, str]:
    """Set `collected.chosen`. Returns the rows that are left to evaluate, and a note.

    `first` is the rows' order, and how many may be asked about.
    """
    choosing = held_out = categories.choosing_rows(layout, seed)
    if first and held_out.sum() > first[1]:
        choosing = held_out & (first[0] < np.sort(first[0][held_out])[first[1]])
    collected.ask(choosing)
    given = collected.answers().categories
    scores = given.select(candidates(collected.scorer.traits, given.columns))
    if scores.width > 1:
        collected.chosen = categories.best(scores.filter(choosing), corpus.rows.filter(choosing))
    if not collected.chosen:
        return np.ones_like(choosing), (
            'Choosing the "best" categories needs several categories and answers on both hateful '
            "and benign rows, so the default ones were used."
        )
    return ~held_out, (
        f'The "best" categories ({", ".join(collected.chosen)}) were chosen on {choosing.sum():,} '
        "rows, which the figures leave out."
    )
