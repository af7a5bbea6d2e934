"""The steps of Experiment 3: draw errors for people to code, and explain those and others."""

from collections.abc import Mapping
from contextlib import suppress

import polars as pl

from modaudit.errors import InputError
from modaudit.experiments.base import Experiment, Setup, Tables, Task
from modaudit.experiments.explain import planning, tables
from modaudit.experiments.explain.embedder import LoggedEmbedder, load_embedder
from modaudit.experiments.explain.selection import errors_of
from modaudit.experiments.explain.settings import SPELLING, ExplainSettings, shown_model
from modaudit.experiments.explain.tokens import load_tokenizer
from modaudit.experiments.planning import DryRun, Planned
from modaudit.results import Results
from modaudit.results.tables import (
    ATTRIBUTIONS,
    CODING_SAMPLE,
    EXPLANATION_SUMMARY,
    EXPLANATIONS,
    TOKEN_CLUSTERS,
)
from modaudit.sampling import errors
from modaudit.sampling.order import PLACE
from modaudit.status import WITHHELD

_EMBEDDINGS = "embeddings"
_EXPLAINED = (ATTRIBUTIONS, EXPLANATIONS, TOKEN_CLUSTERS, EXPLANATION_SUMMARY)


class Explain(Experiment):
    name = "explain"
    tables = (CODING_SAMPLE, *_EXPLAINED)
    settings_types = {"explain": ExplainSettings, "coding": errors.CodingSettings}
    by_default = needs_scores = expensive = runs_on_recorded = True
    budget_share = 0.3

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings: ExplainSettings = setup.settings["explain"]
        if self._settings.method == "guided":  # its lists lose little with half as much
            self.budget_share /= 2
        self._coded = _kept_in(setup.bundle) if setup.bundle else setup.coded
        self._embedder = _embedder(setup, self._settings)
        self._lacks_tokenizer = bool(setup.bundle) and not _can_load(self._settings.tokenizer)
        if self._lacks_tokenizer:  # the sample for coding is drawn all the same
            self._settings = self._settings.model_copy(update={"tokenizer": "words"})

    def run(self, task: Task) -> Tables:
        sample = self._coding_sample(task)
        return {"coding_sample": sample} | tables.run(
            task.scorer,
            task.scored,
            self._settings,
            seed=self.setup.seed,
            required=sample["item_id"].to_list(),
            lexicon=self.setup.lexicon,
            embedder=self._embedder,
            kept=self.setup.cache,
            allowance=task.allowance,
        )

    def plan(self, task: Task, dry_run: DryRun) -> Planned:
        if not task.scores_complete:
            rows = task.corpus.rows
            most = errors.sample_size(rows["label"].count(), self.setup.settings["coding"])
            most += sum(each[:2] == tuple(task.names.values()) for each in self._coded)
            return planning.plan_ahead(
                rows, self._settings, required=most, allowance=task.allowance
            )
        required, seed = self._coding_sample(task)["item_id"].to_list(), self.setup.seed
        return planning.plan(
            dry_run,
            task.scored,
            self._settings,
            seed=seed,
            required=required,
            kept=self.setup.cache,
            allowance=task.allowance,
        )

    def evidence(self) -> Tables:
        log = self._embedder.log() if self._embedder else None
        return {} if log is None else {_EMBEDDINGS: log}

    @staticmethod
    def evidence_names(datasets: int, *, with_texts: bool) -> dict[str, bool]:
        return {_EMBEDDINGS: False} if with_texts else {}

    def unconfirmed(self, *, lacks_answers: bool) -> dict[str, str]:
        # On another processor a near tie can fall the other way, and choose other masked texts.
        why = "some explanations need another tokenizer, or masked texts that it lacks"
        return {table.name: why for table in _EXPLAINED if lacks_answers or self._lacks_tokenizer}

    @staticmethod
    def withhold(tables: Mapping[str, pl.DataFrame], *, with_texts: bool) -> Tables:
        if (summary := tables.get("explanation_summary")) is None:
            return {}
        names = [name and shown_model(name, with_texts) for name in summary["grouped_by"]]
        shown = summary.with_columns(grouped_by=pl.Series(names, dtype=pl.String))
        return {"explanation_summary": shown}

    def _coding_sample(self, task: Task) -> pl.DataFrame:
        scored = task.scored
        found = errors_of(scored).with_columns(text="known_as")
        if PLACE in found:
            asked = scored.design.sampling_weight / scored.corpus.design.sampling_weight
            weights = scored.rows.select("item_id", pl.Series(errors.STANDS_FOR, asked))
            found = found.join(weights, on="item_id", maintain_order="left")
        settings = self.setup.settings["coding"]
        return errors.draw(found, settings, **task.names, seed=self.setup.seed, coded=self._coded)


def _kept_in(bundle: Results) -> set[errors.CodedError]:
    sample = bundle.tables.get("coding_sample")
    if sample is None or "kept" not in sample:
        return set()
    kept = sample.filter("kept").select(errors.CodedError._fields)
    return {errors.CodedError(*row) for row in kept.rows()}


def _embedder(setup: Setup, settings: ExplainSettings) -> LoggedEmbedder | None:
    if setup.bundle is None:
        loaded = load_embedder(settings, setup.offline)
        return LoggedEmbedder(loaded.name, loaded, kept=setup.cache) if loaded else None
    if _EMBEDDINGS not in setup.bundle.evidence:
        return None
    # The setting may be withheld in other words than the table's.
    names = setup.bundle["explanation_summary"]["grouped_by"].drop_nulls()
    name = next(iter(names.filter(names != SPELLING)), settings.embedder)
    return LoggedEmbedder(name, None, setup.bundle.evidence[_EMBEDDINGS])


def _can_load(tokenizer: str) -> bool:
    with suppress(InputError):
        return WITHHELD not in tokenizer and bool(load_tokenizer(tokenizer))
    return False
