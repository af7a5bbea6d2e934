"""The steps of the search for weak spots."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import polars as pl

from modaudit.experiments.base import Experiment, Setup, Tables, Task
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.weak_spots import outcomes
from modaudit.experiments.weak_spots.settings import WeakSpotSettings
from modaudit.experiments.weak_spots.tables import TABLES, Parts, not_searched, searched
from modaudit.experiments.weak_spots.topics import TOPICS, for_search, topics_of
from modaudit.results import Results
from modaudit.results.tables import DISAGREEMENT, WEAK_SPOT_SEARCHES, WEAK_SPOT_TEXTS, WEAK_SPOTS
from modaudit.sampling.labels.design import LabelDesign, designs_of
from modaudit.sampling.labels.drawn import EVIDENCE
from modaudit.sampling.spots import Conditions
from modaudit.sampling.spots.finding import MOST_TEXTS, at_most
from modaudit.sampling.spots.vocabulary import Vocabulary, vocabulary_of
from modaudit.stats.estimate import Floats, Integers

_TOPICS = "topics"
_FEWEST_FOR_TOPICS = 3000  # independent texts
_PICKED = "the labelled texts are not a random sample of the dataset"
_NO_LABELS = "no text has a label"
_TOO_FEW_FOR_TOPICS = f"topics need {_FEWEST_FOR_TOPICS:,} independent texts"
_NO_EMBEDDER = "topics were not searched: they need the extra `models`, and a download of the model"
_ENGLISH_ONLY = "topics in other languages than English need another `embedder`"


class WeakSpots(Experiment):
    name = "weak_spots"
    tables = TABLES
    settings_types = {"weak_spots": WeakSpotSettings}
    by_default = needs_scores = True
    sends_texts = False
    quoted = (WEAK_SPOTS,)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings: WeakSpotSettings = setup.settings[self.name]
        self._topics: dict[str, pl.DataFrame] = {}

    def run(self, task: Task) -> Tables:
        return {}  # whether the labels are fit to use is known only once all have answered

    def conclude(self, results: Results, picked: Mapping[str, str]) -> Tables:
        designs = designs_of(results) if "metrics" in results.tables else {}
        parts: Parts = []
        # In the order that the tables have after an import of labels.
        for dataset in sorted(results.manifest.datasets, key=designs.__contains__):
            if self._settings.datasets is None or dataset in self._settings.datasets:
                if design := designs.get(dataset):
                    parts += _in_label_sample(results, dataset, design)
                parts += self._in_dataset(results, dataset, dataset in picked, bool(design))
        return {
            table.name: pl.concat([table.frame(), *(rows for n, rows in parts if n == table.name)])
            for table in TABLES
        }

    def _in_dataset(self, results: Results, dataset: str, picked: bool, sampled: bool) -> Parts:
        items, answers = (results[name].filter(dataset=dataset) for name in ("items", "scores"))
        scores = {own["moderator"][0]: own for own in answers.partition_by("moderator")}
        labelled, errors = items["label"].count(), [] if sampled else [*outcomes.errors(scores)]
        # Where most texts have no label, the moderators' disagreements are all that is known.
        disputes = [*outcomes.disagreements(scores)] if 2 * labelled < items.height else []
        parts: Parts = []
        if picked or not labelled:
            parts, errors = not_searched(errors, dataset, _PICKED if picked else _NO_LABELS), []
        rows, factor = _searched_rows(items, results.manifest.seed, unlabelled=bool(disputes))
        items = items[rows]
        conditions = cache(lambda: self._conditions(items, dataset))
        for family in filter(None, (errors, disputes)):
            own = [each.within(rows, factor) for each in family]
            parts += searched(items, own, conditions, dataset, results.manifest)
        return parts

    def _conditions(self, items: pl.DataFrame, dataset: str) -> tuple[Conditions, str | None]:
        if self._settings.topics == "none":
            return Conditions.of(items), None
        if items["cluster"].n_unique() < _FEWEST_FOR_TOPICS:
            return Conditions.of(items), _TOO_FEW_FOR_TOPICS
        vocabulary = vocabulary_of(items["text"])
        topics = self._topics_of(items["text"], vocabulary, dataset)
        if topics.is_empty():
            return Conditions.of(items, vocabulary), _NO_EMBEDDER
        self._topics[dataset] = topics.with_columns(dataset=pl.lit(dataset))
        conditions = Conditions.of(items, vocabulary, for_search(topics, vocabulary.words))
        is_default = self.setup.settings["explain"].embedder == ExplainSettings().embedder
        is_foreign = is_default and not items["language"].str.starts_with("en").all()
        return conditions, _ENGLISH_ONLY if is_foreign else None

    def _topics_of(self, texts: pl.Series, vocabulary: Vocabulary, dataset: str) -> pl.DataFrame:
        setup, whole = self.setup, self._settings.topics == "sentences"
        if setup.bundle is None:
            explain = setup.settings["explain"]
            return topics_of(
                texts,
                vocabulary,
                explain,
                whole=whole,
                offline=setup.offline,
                seed=setup.seed,
                cache=setup.cache,
            )
        kept = setup.bundle.evidence.get(_TOPICS)
        return TOPICS.to_frame() if kept is None else kept.filter(dataset=dataset)

    @staticmethod
    def from_label_sample(results: Results, dataset: str, design: LabelDesign) -> Parts:
        if WEAK_SPOT_SEARCHES.name not in results.tables:
            return []  # in a run, `conclude` is still to come
        if dataset not in results[WEAK_SPOT_SEARCHES.name]["dataset"]:
            return []
        kept = [
            (t.name, results[t.name].filter(dataset=dataset, error=DISAGREEMENT)) for t in TABLES
        ]
        return [*_in_label_sample(results, dataset, design), *kept]

    def evidence(self) -> Tables:
        return {_TOPICS: pl.concat(self._topics.values())} if self._topics else {}

    @staticmethod
    def evidence_names(datasets: int, *, with_texts: bool) -> dict[str, bool]:
        return {_TOPICS: False} if with_texts else {}

    @staticmethod
    def withhold(tables: Mapping[str, pl.DataFrame], *, with_texts: bool) -> Tables:
        if with_texts or (spots := tables.get(WEAK_SPOTS.name)) is None:
            return {}
        return {WEAK_SPOTS.name: spots.with_columns(description="outline")}


def _in_label_sample(results: Results, dataset: str, design: LabelDesign) -> Parts:
    rows = np.flatnonzero(design.sample.labelled)
    items = design.traffic.items[rows]
    errors = [each.within(rows, np.ones(len(rows))) for each in outcomes.sampled_errors(design)]
    conditions = cache(lambda: (Conditions.of(items), "a label sample is not searched for topics"))
    found = dict(searched(items, errors, conditions, dataset, results.manifest))
    drawn = results.evidence.get(EVIDENCE)
    if drawn is not None and (own := drawn.filter(dataset=dataset)).height and "hidden" in own:
        # Whether a text is an error would tell its label to those who have still to rate it.
        hidden = design.traffic.items["item_id"].filter(own["hidden"]).implode()
        shown = found[WEAK_SPOT_TEXTS.name].filter(~pl.col("item_id").is_in(hidden))
        found[WEAK_SPOT_TEXTS.name] = shown
    return [*found.items()]


def _searched_rows(items: pl.DataFrame, seed: int, *, unlabelled: bool) -> tuple[Integers, Floats]:
    """All rows, or a random part of each label; and how many rows each stands for."""
    rows = items.with_row_index("row")
    strata = (rows if unlabelled else rows.drop_nulls("label")).partition_by("label")
    factor, room = np.zeros(items.height), MOST_TEXTS
    for done, stratum in enumerate(sorted(strata, key=len)):  # the rarer label is kept whole
        drawn = stratum["row"][at_most(stratum, seed, room // (len(strata) - done))].to_numpy()
        factor[drawn], room = stratum.height / max(len(drawn), 1), room - len(drawn)
    return np.flatnonzero(factor), factor[factor > 0]
