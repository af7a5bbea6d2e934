"""Mistral Moderation."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import PositiveFloat, PositiveInt

from modaudit.moderators.base import Answer, Traits
from modaudit.moderators.services.base import Service
from modaudit.moderators.services.replies import CallError, Failure
from modaudit.moderators.services.settings import Length, ServiceSettings

_HARMS = (
    *("sexual", "hate_and_discrimination", "violence_and_threats"),
    *("dangerous", "criminal", "selfharm"),
)
_MERGED = "dangerous_and_criminal_content"  # some replies have it in place of those two


class MistralSettings(ServiceSettings):
    base_url: str = "https://api.mistral.ai"
    key_variable: str = "MISTRAL_API_KEY"
    model: str = "mistral-moderation-2603"
    batch_size: PositiveInt = 16
    rate: PositiveFloat = 100 / 60
    max_length: Length = 8_000


class Mistral(Service[MistralSettings]):
    settings_type = MistralSettings
    summary = "Mistral Moderation"
    needs = "MISTRAL_API_KEY"
    facts = Traits(
        title=summary,
        categories=(*_HARMS, "health", "financial", "law", "pii", "jailbreaking"),
        default_categories=("hate_and_discrimination",),
    )
    path = "/v1/moderations"
    vendor_domains = ("mistral.ai",)

    @cached_property
    def traits(self) -> Traits:
        traits = super().traits
        if _MERGED not in map(str.lower, self.settings.named_categories):
            return traits
        return replace(traits, categories=(*traits.categories, _MERGED))

    def optional_categories(self, language: str) -> Collection[str]:
        return (_MERGED, "dangerous", "criminal", "jailbreaking")

    def left_out_of_verdict(self, stored: Sequence[str]) -> str | None:
        # An answer whose verdict counts the merged category is stored with that one first.
        return _MERGED if _MERGED in stored[1:] else None

    def payload(self, texts: Sequence[str], language: str) -> object:
        return {"model": self.settings.model, "input": list(texts)}

    def answers(self, reply: Any) -> list[Answer]:
        # Mistral decides for each category. The verdict takes the harms and leaves out the topics.
        return [
            Answer(
                dict(sorted(result["category_scores"].items(), key=lambda s: s[0] != _MERGED)),
                any(result["categories"].get(harm) is True for harm in (*_HARMS, _MERGED)),
                reply.get("model"),
            )
            for result in reply["results"]
        ]

    def sort(self, failure: Failure) -> CallError:
        if failure.names("invalid_model") or failure.mentions("invalid model"):
            return self.stop(failure, 'Check "model": Mistral retires old ones.')
        return super().sort(failure)
