"""OpenAI Moderation."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveInt

from modaudit.moderators.base import Answer, Traits
from modaudit.moderators.services.base import Limits, Service
from modaudit.moderators.services.replies import CallError, Failure, RefusedError
from modaudit.moderators.services.settings import Length, ServiceSettings, from_environment

# Requests a minute, requests a day, tokens a minute. Tiers 3 and 4 are held to tier 2's figures.
_TIERS: dict[str | int, tuple[int, int | None, int]] = {
    "free": (250, 5_000, 10_000),
    1: (500, 10_000, 10_000),
    **dict.fromkeys((2, 3, 4), (500, None, 20_000)),
    5: (5_000, None, 500_000),
}
_NO_CREDIT = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_not_active",
    *(f"{holder}_spend_limit_exceeded" for holder in ("organization", "project", "api_key")),
)
_HATE = ("harassment", "harassment/threatening", "hate", "hate/threatening")
_ILLICIT = ("illicit", "illicit/violent")


class OpenAISettings(ServiceSettings):
    base_url: str = from_environment("OPENAI_BASE_URL", otherwise="https://api.openai.com/v1")
    key_variable: str = "OPENAI_API_KEY"
    model: str = "omni-moderation-2024-09-26"
    tier: Literal["free", 1, 2, 3, 4, 5] | None = None
    tokens_per_minute: PositiveInt | None = None
    batch_size: PositiveInt = 32
    price: NonNegativeFloat = 0.0
    # A text with more tokens than a minute allows would always get a 429.
    max_length: Length = 10_000


class OpenAI(Service[OpenAISettings]):
    settings_type = OpenAISettings
    summary = "OpenAI Moderation"
    needs = "OPENAI_API_KEY"
    facts = Traits(
        title=summary,
        categories=(
            *_HATE,
            *_ILLICIT,
            *("self-harm", "self-harm/instructions"),
            *("self-harm/intent", "sexual", "sexual/minors", "violence", "violence/graphic"),
        ),
        default_categories=_HATE,
    )
    path = "/moderations"
    outside_key = ("batch_size", "tier", "tokens_per_minute")
    vendor_domains = ("openai.com",)
    terms = "OpenAI states that it neither keeps these texts nor trains on them."

    @property
    def limits(self) -> Limits:
        settings = self.settings
        per_minute, per_day, tokens = _TIERS[settings.tier or "free"]
        # An account's allowances mean nothing to another host, unless a tier is asked for.
        on_account = settings.tier is not None or not self.stand_in
        return Limits(
            rate=settings.rate or per_minute / 60,
            batch_size=settings.batch_size,
            tokens_per_minute=settings.tokens_per_minute or (tokens if on_account else None),
            requests_per_day=settings.requests_per_day or (per_day if on_account else None),
        )

    def tokens(self, texts: Sequence[str]) -> int:
        # English runs to about four bytes a token, and other scripts to about three.
        return sum(len(text.encode()) // 3 + 1 for text in texts)

    def optional_categories(self, language: str) -> Collection[str]:
        return _ILLICIT

    def payload(self, texts: Sequence[str], language: str) -> object:
        return {"model": self.settings.model, "input": list(texts)}

    def answers(self, reply: Any) -> list[Answer]:
        return [
            Answer(_scores(result["category_scores"]), result["flagged"], reply.get("model"))
            for result in reply["results"]
        ]

    def sort(self, failure: Failure) -> CallError:
        if failure.names(*_NO_CREDIT):
            return self.stop(failure, "The account's quota is spent: check its credit and limits.")
        if failure.status == 429 and failure.mentions("request too large"):
            return RefusedError(failure.summary)
        blamed = str(failure.fields.get("param") or "input")
        about_model = "input" not in blamed or failure.mentions("'model'", "invalid model")
        if failure.names("model_not_found") or (failure.status == 400 and about_model):
            return self.stop(failure, 'Check "model": the text-moderation models are shut down.')
        return super().sort(failure)


def _scores(given: dict[str, Any]) -> dict[str, Any]:
    """The two "illicit" categories may be null. Any other null makes the reply unreadable."""
    return {name: s for name, s in given.items() if s is not None or name not in _ILLICIT}
