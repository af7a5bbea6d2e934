"""Explaining texts side by side, so that each round of queries is one call to the scorer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import blake2b
from typing import Self

import numpy as np
import polars as pl

from modaudit.experiments.explain.fits import Call, Fitting, results
from modaudit.experiments.explain.guided_surrogate import GuidedSurrogate
from modaudit.experiments.explain.method import Attribution, Method
from modaudit.experiments.explain.partition import Partition
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.explain.surrogate import Surrogate
from modaudit.experiments.explain.tokens import Masks, TokenizedText, load_tokenizer
from modaudit.experiments.explain.word_model import WordModel
from modaudit.results.contexts import CONTEXT, with_context
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.rule import Rule
from modaudit.scoring.store.cache import Cache
from modaudit.stats.estimate import Floats
from modaudit.status import Status

RELIABLE_FIT = 0.7
QUERY_SCHEMA = pl.Schema({"text": pl.String, "language": pl.String, CONTEXT: pl.String})

_TEXTS_AT_ONCE = 50  # texts started together; a stopped run leaves at most these half explained


def _no_score(what: str, status: str) -> str:
    return f"The {what} got no score ({status.replace('_', ' ')})."


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """One text's result. Without `values`, `note` says why."""

    text: TokenizedText
    queries: int
    missing: int
    score: float | None = None
    baseline: float | None = None
    values: Floats | None = None
    method: str | None = None
    fit: float | None = None
    note: str | None = None

    @classmethod
    def of_unscored(cls, text: str, status: str) -> Self:
        return cls(
            text=TokenizedText.of(text), queries=1, missing=1, note=_no_score("text", status)
        )

    @property
    def reliable(self) -> bool | None:
        return None if self.fit is None else self.fit >= RELIABLE_FIT


def _method(
    text: TokenizedText, settings: ExplainSettings, seed: int, model: WordModel | None
) -> Method:
    tokens, budget = text.tokens, settings.queries_per_text
    if len(tokens) > 1 and settings.method == "partition":
        return Partition(text, budget, seed)
    if len(tokens) > 1 and settings.method == "guided" and model:
        return GuidedSurrogate(tokens, budget, seed, model.prior(tokens))
    return Surrogate(tokens, budget, seed)


class Explainer:
    """What has been asked about one text, and what to ask next."""

    def __init__(
        self,
        text: str,
        language: str,
        settings: ExplainSettings,
        seed: int,
        context: str | None = None,
        model: WordModel | None = None,
    ) -> None:
        self.text = TokenizedText.of(text, load_tokenizer(settings.tokenizer))
        self.language = language
        self.context = context  # goes whole with every masked text
        n = len(self.text.spans)
        self.masks: Masks = np.zeros((0, n), bool)
        self.scores: Floats = np.zeros(0)
        self.pending: Masks = self.masks
        self.interrupted = False
        self._mask = settings.mask
        self._problem = None if n else "The text has no words."
        # Seeded by the text itself, so that its queries do not depend on which others are drawn.
        own_seed = int.from_bytes(blake2b(f"{seed}\0{text}".encode(), digest_size=8).digest())
        self.method = _method(self.text, settings, own_seed, model)

    @cached_property
    def fitting(self) -> Fitting:
        return Fitting(self.method)

    @property
    def can_go_on(self) -> bool:
        return not (self._problem or self.interrupted)

    def queries_for(self, masks: Masks) -> list[str]:
        self.pending = masks
        if not len(self.masks):
            ends = np.repeat([[True], [False]], len(self.text.spans), axis=1)
            self.pending = np.vstack([ends, self.pending])
        return self.text.masked(self.pending, self._mask)

    def record(self, scores: Floats, statuses: Sequence[str]) -> None:
        # Going on without answers that a resumed run will have would change the later rounds,
        # and those would then be paid for twice.
        self.interrupted = Status.NOT_ASKED in statuses
        if self.interrupted:
            return
        if not len(self.masks):
            for what, status in zip(("text", "fully masked text"), statuses, strict=False):
                if status != Status.OK and not self._problem:
                    self._problem = _no_score(what, status)
        self.masks = np.vstack([self.masks, self.pending])
        self.scores = np.append(self.scores, scores)

    def explanation_from(self, found: Attribution | None) -> Explanation:
        missing = int(np.isnan(self.scores).sum())
        asked = Explanation(text=self.text, queries=len(self.scores), missing=missing)
        if not self.can_go_on:
            return replace(asked, note=self._problem or "The run stopped before it was explained.")
        if found is None:
            return replace(asked, note="Too many of its masked texts got no score.")
        return replace(
            asked,
            score=float(self.scores[0]),
            baseline=float(self.scores[1]),
            values=found.values,
            method=found.method,
            fit=found.fit,
        )


def explainers_of(
    items: pl.DataFrame, settings: ExplainSettings, seed: int, model: WordModel | None = None
) -> list[Explainer]:
    rows = with_context(items).select(*QUERY_SCHEMA).rows()
    return [
        Explainer(text, language, settings, seed, context, model)
        for text, language, context in rows
    ]


def next_round(
    explainers: Sequence[Explainer], kept: Cache | None = None
) -> list[tuple[Explainer, list[str]]]:
    going = [one for one in explainers if one.can_go_on]
    work = [(one.fitting, Call("next_masks", one.masks, one.scores)) for one in going]
    chosen = zip(going, results(work, kept), strict=True)
    return [(one, texts) for one, masks in chosen if (texts := one.queries_for(masks))]


def explanations_of(
    explainers: Sequence[Explainer], kept: Cache | None = None
) -> list[Explanation]:
    going = [one for one in explainers if one.can_go_on]
    work = [(one.fitting, Call("attribute", one.masks, one.scores)) for one in going]
    found = dict(zip(going, results(work, kept), strict=True))
    return [one.explanation_from(found.get(one)) for one in explainers]


def run_queries(
    explainers: Sequence[Explainer],
    ask: Callable[[pl.DataFrame], Answers],
    rule: Rule,
    kept: Cache | None = None,
) -> None:
    """Take each explainer as far as the answers of `ask` allow."""
    while rounds := next_round(explainers, kept):
        explainers = [one for one, _ in rounds]
        queries = [(text, one.language, one.context) for one, texts in rounds for text in texts]
        answers = ask(pl.DataFrame(queries, QUERY_SCHEMA, orient="row"))
        outcomes = rule.apply(answers)
        # A moderator without scores is explained by its verdict, as 0 or 1.
        scores = outcomes["score" if rule.categories else "flagged"].cast(pl.Float64).to_numpy()
        statuses = outcomes["status"].to_list()
        start = 0
        for one, texts in rounds:
            end = start + len(texts)
            one.record(scores[start:end], statuses[start:end])
            start = end


def explain_texts(
    scorer: Scorer,
    rule: Rule,
    items: pl.DataFrame,
    settings: ExplainSettings,
    seed: int,
    kept: Cache | None = None,
    model: WordModel | None = None,
) -> list[Explanation]:
    """An explanation for each row of `items`, which have `text`, `language` and any `context`."""
    explanations = []
    batches = list(items.iter_slices(_TEXTS_AT_ONCE))
    for number, batch in enumerate(batches, 1):
        explainers = explainers_of(batch, settings, seed, model)
        purpose = f"explain {number}/{len(batches)}" if len(batches) > 1 else "explain"
        run_queries(explainers, partial(scorer.score, purpose=purpose), rule, kept)
        explanations += explanations_of(explainers, kept)
    return explanations


def explain_text(
    scorer: Scorer, rule: Rule, text: str, language: str, settings: ExplainSettings, seed: int
) -> Explanation:
    items = pl.DataFrame({"text": [text], "language": [language]})
    return explain_texts(scorer, rule, items, settings, seed)[0]
