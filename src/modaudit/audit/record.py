"""The manifest of a run."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from modaudit.audit.inputs import Prepared, host_of
from modaudit.audit.steps import Outcome
from modaudit.datasets.base import Votes
from modaudit.datasets.corpus import Corpus
from modaudit.datasets.download import sha256_of
from modaudit.experiments.corrections import METHOD_VERSION
from modaudit.moderators.services.base import Limits, Service
from modaudit.results import DatasetRecord, Manifest, ModeratorRecord, RuleRecord
from modaudit.scoring import Session, SessionScorer
from modaudit.scoring.quotes import cost_per_1000
from modaudit.scoring.scorers import QueryScorer, is_paid
from modaudit.stats.agreement import alpha_of_votes

_PACKAGES = (
    *("modaudit", "polars", "numpy", "scipy", "scikit-learn"),
    *("alt-profanity-check", "shap", "torch", "transformers"),
)


def manifest_of(prepared: Prepared, session: Session, outcomes: Mapping[str, Outcome]) -> Manifest:
    audit, notes, moderators = prepared.audit, list(prepared.notes), {}
    for name, outcome in outcomes.items():
        scorer = session.scorer(prepared.moderators[name])
        corpora = [prepared.data.corpora[dataset] for dataset in prepared.data.assigned[name]]
        moderators[name] = _moderator_record(scorer, outcome, corpora)
        if name in prepared.allocations:
            moderators[name].allocation = prepared.allocations[name].record
        notes += [*outcome.notes, *scorer.usage().warnings]
    return Manifest(
        method_version=METHOD_VERSION,
        packages=_package_versions(),
        settings=to_jsonable_python(audit.model_dump(), fallback=_name_of),
        seed=audit.seed,
        lexicon_hash=sha256_of(audit.lexicon) if audit.lexicon else None,
        snapshot=session.snapshot,
        partial=any(record.stopped for record in moderators.values()),
        moderators=moderators,
        datasets={name: _dataset_record(corpus) for name, corpus in prepared.data.corpora.items()},
        notes=list(dict.fromkeys(notes)),
    )


def rule_records(outcome: Outcome) -> dict[str, RuleRecord]:
    return {name: RuleRecord.model_validate(vars(rule)) for name, rule in outcome.rules.items()}


def _dataset_record(corpus: Corpus) -> DatasetRecord:
    raters = corpus.votes and _raters(corpus.votes)
    return DatasetRecord.model_validate(
        vars(corpus) | {"rows": corpus.rows.height, "contexts": corpus.contexts, "raters": raters}
    )


def _raters(votes: Votes) -> dict[str, object]:
    counts = np.array(votes.counts, dtype=np.int64)
    hateful, benign = np.repeat(counts[:, :2], counts[:, 2], axis=0).T
    observed, alpha = alpha_of_votes(hateful, benign)
    return {
        "rule": votes.rule,
        "votes": int((hateful + benign).sum()),
        "n": alpha.n,
        "disputed": int(np.count_nonzero(hateful * benign)),
        "observed": observed.estimate,
        "alpha": alpha.estimate,
        "low": alpha.low,
        "high": alpha.high,
    }


def _moderator_record(
    scorer: SessionScorer, outcome: Outcome, corpora: list[Corpus]
) -> ModeratorRecord:
    moderator, traits, usage = scorer.moderator, scorer.traits, scorer.usage()
    languages = scorer.settings.languages or traits.languages
    return ModeratorRecord(
        kind=scorer.settings.kind,
        title=traits.title,
        rules=rule_records(outcome),
        datasets=[corpus.name for corpus in corpora],
        scores_new_texts=scorer.scores_new_texts,
        varies=traits.varies,
        categories=list(traits.categories),
        default_categories=list(traits.default_categories),
        benign_categories=list(traits.benign_categories),
        default_threshold=traits.default_threshold,
        takes_context=traits.takes_context,
        languages=sorted(languages) if languages else None,
        length_limit=traits.length_limit,
        rate_limit=_in_words(moderator.limits) if isinstance(moderator, Service) else None,
        price=traits.price,
        ends=traits.ends,
        policy_hash=traits.policy_hash,
        host=host_of(moderator),
        stand_in=isinstance(moderator, Service) and moderator.stand_in,
        models=list(usage.models) or ([traits.model] if traits.model else []),
        first_answer=usage.first_answer,
        last_answer=usage.last_answer,
        queries_sent=usage.queries,
        requests_sent=usage.requests,
        cost=usage.cost,
        cost_per_1000=_costs(scorer, corpora),
        latency=usage.latency.seconds,
        latency_texts=usage.latency.texts,
        stopped=scorer.stopped,
    )


def _costs(scorer: SessionScorer, corpora: list[Corpus]) -> dict[str, float]:
    if not (isinstance(scorer, QueryScorer) and is_paid(scorer.moderator)):
        return {}
    costs = {c.name: cost_per_1000(scorer.moderator, scorer.meter, c.rows) for c in corpora}
    return {name: cost for name, cost in costs.items() if cost is not None}


def _in_words(limits: Limits) -> str | None:
    parts = {
        "requests a second": limits.rate,
        "tokens a minute": limits.tokens_per_minute,
        "requests a day": limits.requests_per_day,
    }
    return ", ".join(f"{round(most, 2):,g} {unit}" for unit, most in parts.items() if most) or None


def _package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def _name_of(function: Any) -> str:
    """Not its repr, which could hold a client's key."""
    return str(getattr(function, "__qualname__", type(function).__qualname__))
