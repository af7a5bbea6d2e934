"""Explaining one text with an audit's moderators, store and budget. Loads no dataset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from modaudit.audit.file import Audit
from modaudit.audit.inputs import host_of
from modaudit.audit.planning import Line, Plan, clear_spending
from modaudit.audit.runner import Listener, Options
from modaudit.errors import InputError
from modaudit.experiments import explain
from modaudit.moderators import registry
from modaudit.moderators.base import Moderator, Queried
from modaudit.scoring import Session
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.rule import Rule
from modaudit.scoring.scorers import QueryScorer, Usage
from modaudit.scoring.store.cache import Cache
from modaudit.scoring.store.index import DigestIndex


@dataclass(frozen=True)
class Explained:
    moderator: str
    rule: Rule
    flagged: bool | None
    explanation: explain.Explanation
    usage: Usage
    stopped: str | None


def choose_moderators(
    audit: Audit, names: Sequence[str], warn: Callable[[str], None]
) -> list[Moderator[Any]]:
    """Those named, or else all that can be asked and that every dataset's texts may go to."""
    chosen: list[Moderator[Any]] = []
    for name, given in audit.only(moderators=names).moderators.items():
        moderator = registry.build(name, given)
        Rule.of(name, moderator.settings, moderator.traits)  # a wrong category costs no query
        if not isinstance(moderator, Queried):
            warn(f'"{name}" has recorded answers only, so it cannot score masked texts.')
        elif not names and (dataset := _kept_from(moderator, audit)):
            warn(
                f'"{name}" is skipped, since the texts of "{dataset}" may not go to '
                f"{host_of(moderator)}. To send this one there, pass --moderator {name}."
            )
        else:
            chosen.append(moderator)
            for caveat in moderator.caveats():
                warn(f'"{name}": {caveat}')
            if given.categories == "best":
                warn(f'"{name}": "best" depends on a dataset, so its default categories count.')
    if not chosen:
        raise InputError("No moderator is left to explain the text. Nothing was sent.")
    return chosen


def explain_with(
    audit: Audit,
    moderators: Sequence[Moderator[Any]],
    text: str,
    language: str,
    context: str | None,
    options: Options,
    listener: Listener,
) -> Iterator[Explained]:
    item = pl.DataFrame({"text": [text], "language": [language], "context": [context]})
    item, kept = item.cast(pl.String), Cache(audit.store)
    with Session(
        audit.store,
        snapshot=options.snapshot,
        offline=options.offline,
        budget=audit.budget,
        progress=listener.scoring,
    ) as session:
        scorers = [s for s in map(session.scorer, moderators) if isinstance(s, QueryScorer)]
        planned: dict[str, DigestIndex] = {}
        lines = []
        for scorer in scorers:
            rule = _rule(scorer, scorer.stored(item))
            needed = explain.plan_texts(scorer, rule, item, audit.explain, audit.seed, kept)
            lines.append(Line(scorer.name, "explain", "", *needed.quote(scorer.quoter(planned))))
        if not options.offline:
            plan = Plan(lines, session.remaining())
            clear_spending(plan, audit.budget, yes=options.yes, consent=listener.consent)

        for scorer in scorers:
            # Some moderators name their categories only in an answer.
            answer = scorer.score(item, "explain")
            rule = _rule(scorer, answer)
            flagged, status = rule.apply(answer).select("flagged", "status").row(0)
            if flagged is None:
                found = explain.Explanation.of_unscored(text, status)
            else:
                (found,) = explain.explain_texts(
                    scorer, rule, item, audit.explain, audit.seed, kept
                )
            yield Explained(scorer.name, rule, flagged, found, scorer.usage(), scorer.stopped)


def _rule(scorer: Scorer, answer: Answers) -> Rule:
    settings = scorer.settings
    if settings.categories == "best":
        settings = settings.model_copy(update={"categories": None})
    return Rule.of(scorer.name, settings, scorer.traits, answer.categories.columns)


def _kept_from(moderator: Moderator[Any], audit: Audit) -> str | None:
    """A dataset that the moderator's host may not see. The text may well be from it."""
    if isinstance(moderator, Queried) and moderator.leaves_machine:
        for name, given in audit.datasets.items():
            if given.private if given.send_to is None else moderator.name not in given.send_to:
                return name
    return None
