"""Jigsaw's Perspective."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from modaudit.errors import suggest
from modaudit.language_tags import normal_tag, without_script
from modaudit.moderators.base import Answer, Traits
from modaudit.moderators.services.google_api import GoogleService
from modaudit.moderators.services.replies import CallError, Failure
from modaudit.moderators.services.settings import Length, ServiceSettings

_MAIN = ("TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT")
_LANGUAGES = "ar cs de en es fr hi hi-Latn id it ja ko nl pl pt ru sv zh"


class PerspectiveSettings(ServiceSettings):
    base_url: str = "https://commentanalyzer.googleapis.com"
    key_variable: str = "PERSPECTIVE_API_KEY"
    # By language, in place of the main six. `categories` chooses among the answers, for free.
    attributes: dict[str, Annotated[list[str], Field(min_length=1)]] | None = None
    rate: PositiveFloat = 1.0
    price: NonNegativeFloat = 0.0
    max_length: Length = 20_480

    @property
    def asked(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(chain(_MAIN, *(self.attributes or {}).values())))

    def asked_in(self, tag: str) -> Sequence[str]:
        listed = {normal_tag(key): names for key, names in (self.attributes or {}).items()}
        return listed.get(tag) or listed.get(without_script(tag)) or _MAIN

    @model_validator(mode="after")
    def _asks_for_its_categories(self) -> Self:
        for name in self.named_categories:
            if name.upper() not in self.asked:
                raise ValueError(
                    f'"{name}" is not asked for. {suggest(name, self.asked)} To ask for others, '
                    'list them by language: attributes = { en = ["TOXICITY", "SPAM"] }'
                )
        return self


class Perspective(GoogleService[PerspectiveSettings]):
    settings_type = PerspectiveSettings
    summary = "Jigsaw Perspective"
    needs = "PERSPECTIVE_API_KEY"
    facts = Traits(
        title=summary,
        categories=_MAIN,
        default_categories=tuple(name for name in _MAIN if name != "PROFANITY"),
        languages=frozenset(_LANGUAGES.split()),
        ends=date(2026, 12, 31),
    )
    path = "/v1alpha1/comments:analyze"
    terms = "Every request sets doNotStore, under which Jigsaw states that it keeps no text."

    @cached_property
    def traits(self) -> Traits:
        settings = self.settings
        named = {name.upper() for name in settings.named_categories}
        # A text could get no score in a language in which a named category is not asked for.
        languages = [tag for tag in _LANGUAGES.split() if named <= {*settings.asked_in(tag)}]
        return replace(super().traits, categories=settings.asked, languages=frozenset(languages))

    def caveats(self) -> list[str]:
        settings = self.settings
        if settings.named_categories:
            return []
        wanted = settings.asked if settings.categories else self.facts.default_categories
        if len({frozenset(wanted) & {*settings.asked_in(t)} for t in _LANGUAGES.split()}) == 1:
            return []
        return [
            'Its "attributes" differ by language, so its scores do not compare across languages. '
            'To compare them, name "categories" that all languages have.'
        ]

    def optional_categories(self, language: str) -> Collection[str]:
        return {*self.settings.asked} - {*self.settings.asked_in(language)}

    def payload(self, texts: Sequence[str], language: str) -> object:
        tag = normal_tag(language)
        known = [*_LANGUAGES.split(), *map(normal_tag, self.settings.languages or ())]
        language = tag if tag in known else without_script(tag)
        attributes = self.settings.asked_in(language)
        return {
            "comment": {"text": texts[0]},
            "languages": [language],
            "doNotStore": True,
            "requestedAttributes": {name: {} for name in attributes},
        }

    def answers(self, reply: Any) -> list[Answer]:
        scores = reply["attributeScores"]
        return [Answer({name: s["summaryScore"]["value"] for name, s in scores.items()})]

    def sort(self, failure: Failure) -> CallError:
        if failure.names("LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE") or failure.mentions(
            "does not support request languages"
        ):
            return self.stop(
                failure,
                'Name what to ask for in that language, as in attributes = { de = ["TOXICITY"] }, '
                'or list the other languages in "languages".',
            )
        if failure.names("NO_REQUESTED_ATTRIBUTES", "INVALID_REQUEST", "UNKNOWN_ATTRIBUTE"):
            return self.stop(failure, 'Check "attributes".')
        return super().sort(failure)
