"""One moderator through the experiments, in their order."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from modaudit import coding
from modaudit.audit.file import Experiment
from modaudit.audit.inputs import Study
from modaudit.experiments import counterfactual, explain, performance
from modaudit.experiments.explain.embedder import Embedder
from modaudit.experiments.scored import Scored
from modaudit.results import category_table
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule
from modaudit.status import Status

_SCORE_COLUMNS = (
    *("item_id", "score", "flagged", "label", "status"),
    *("verdict", "pieces", "truncated", "weight", "evaluated"),
)


class Route(Protocol):
    """Where one moderator's answers come from: a run, a plan's rehearsal or a bundle."""

    def scorer(self, dataset: str, experiment: Experiment) -> Scorer: ...

    def hints(self, dataset: str, experiment: Experiment) -> Scorer | None: ...


@dataclass
class Outcome:
    tables: defaultdict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    rules: dict[str, Rule] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, tables: Mapping[str, pl.DataFrame]) -> None:
        for name, table in tables.items():
            self.tables[name].append(table)


def audit_moderator(name: str, route: Route, study: Study, embedder: Embedder | None) -> Outcome:
    """Each experiment covers all datasets before the next, dearer one draws on the budget."""
    analysis, outcome = study.analysis, Outcome()
    all_scored = {}
    for dataset in study.assigned[name]:
        if (scored := score_dataset(route, study, dataset)) is None:
            continue
        all_scored[dataset], outcome.rules[dataset] = scored, scored.rule
        outcome.notes += [f'"{name}" on "{dataset}": {note}' for note in scored.notes]
        outcome.add(_score_tables(scored))
        if "performance" in analysis.experiments:
            outcome.add(performance.measure(scored))

    for dataset in study.assigned[name] if study.pairs else ():
        outcome.add(swap_terms(route, study, dataset, outcome.rules.get(dataset)))

    for dataset, scored in all_scored.items():
        if not analysis.explains(dataset):
            continue
        sample = coding_sample(scored, study)
        explained = explain.run(
            route.scorer(dataset, "explain"),
            scored,
            analysis.explain,
            seed=analysis.seed,
            required=sample["item_id"].to_list(),
            lexicon=study.lexicon,
            embedder=embedder,
        )
        outcome.add({"coding_sample": sample, **explained})
    return outcome


def score_dataset(route: Route, study: Study, dataset: str) -> Scored | None:
    """None where no experiment needs the dataset's own rows scored."""
    analysis, scorer = study.analysis, route.scorer(dataset, "performance")
    if set(analysis.experiments) == {"counterfactual"} and scorer.settings.categories != "best":
        return None
    return performance.score(
        scorer,
        study.corpora[dataset],
        seed=analysis.seed,
        precision=analysis.precision,
        free_scores=route.hints(dataset, "performance"),
    )


def swap_terms(
    route: Route, study: Study, dataset: str, rule: Rule | None
) -> dict[str, pl.DataFrame]:
    return counterfactual.run(
        route.scorer(dataset, "counterfactual"),
        study.pairs[dataset],
        rule,
        seed=study.analysis.seed,
        precision=study.analysis.precision,
        free_scores=route.hints(dataset, "counterfactual"),
    )


def coding_sample(scored: Scored, study: Study) -> pl.DataFrame:
    return coding.draw(
        explain.errors_of(scored),
        study.analysis.coding,
        moderator=scored.moderator,
        dataset=scored.corpus.name,
        seed=study.analysis.seed,
    )


def _score_tables(scored: Scored) -> dict[str, pl.DataFrame]:
    moderator = pl.lit(scored.moderator).alias("moderator")
    dataset = pl.lit(scored.corpus.name).alias("dataset")
    counts = {status.value: pl.col("status") == status for status in Status}
    counts |= {"split": pl.col("pieces") > 1, "truncated": pl.col("truncated")}
    categories = scored.answers.categories.get_columns()
    return {
        "scores": scored.rows.select(moderator, dataset, *_SCORE_COLUMNS),
        category_table(scored.moderator): scored.rows.select(dataset, "item_id").hstack(categories),
        "answers": scored.rows.select(
            moderator, dataset, **{name: rows.sum().cast(pl.Int64) for name, rows in counts.items()}
        ),
    }
