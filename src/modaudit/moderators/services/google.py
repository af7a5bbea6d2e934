"""Google Cloud Natural Language's moderateText."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from modaudit.errors import InputError, require
from modaudit.moderators.base import Answer, Refusal, Traits
from modaudit.moderators.services.base import Request
from modaudit.moderators.services.google_api import GoogleService
from modaudit.moderators.services.replies import RetryError, quotable
from modaudit.moderators.services.settings import Length, ServiceSettings, secret_from

_SCOPE = "https://www.googleapis.com/auth/cloud-language"
_LANGUAGES = "ar de en es fr hi id it ja ko nl pt ru zh"


class GoogleSettings(ServiceSettings):
    base_url: str = "https://language.googleapis.com"
    key_variable: str = "GOOGLE_API_KEY"
    model_version: Literal[1, 2] = 1
    rate: PositiveFloat = 10.0
    requests_per_day: PositiveInt = 800_000
    price: NonNegativeFloat = 0.5
    # It accepts ten times as much, but silently ignores every token past the 100,000th.
    max_length: Length = 100_000


class Google(GoogleService[GoogleSettings]):
    settings_type = GoogleSettings
    summary = "Google Cloud Natural Language"
    needs = 'GOOGLE_API_KEY, or default credentials and the extra "google"'
    facts = Traits(
        title=summary,
        categories=(
            *("Toxic", "Insult", "Profanity", "Derogatory", "Sexual", "Violent"),
            *("Death, Harm & Tragedy", "Firearms & Weapons", "Public Safety", "Health"),
            *("Religion & Belief", "Illicit Drugs", "War & Conflict", "Politics", "Finance"),
            "Legal",
        ),
        default_categories=("Toxic", "Insult", "Derogatory"),
        languages=frozenset(_LANGUAGES.split()),
    )
    path = "/v2/documents:moderateText"
    billed_characters = 100
    terms = "Your agreement with Google applies; a request cannot ask that a text not be kept."
    _account: Any = None  # default credentials, where there is no key

    @cached_property
    def traits(self) -> Traits:
        # No reply names the version, so the one asked for goes on record.
        return replace(super().traits, model=f"MODEL_VERSION_{self.settings.model_version}")

    @property
    def credentials(self) -> str:
        return "Google's default credentials" if self._account else super().credentials

    def connect(self) -> None:
        if secret_from(self.settings.key_variable):
            return super().connect()
        feature = f'Without a key in {self.settings.key_variable}, "{self.name}"'
        auth = require("google.auth", extra="google", feature=feature)
        try:
            self._account, _ = auth.default(scopes=[_SCOPE])
            self._renew_token()
        except Exception as error:  # each source of credentials fails in its own way
            raise InputError(
                f'"{self.name}" needs a key in {self.settings.key_variable}, or default '
                "credentials (GOOGLE_APPLICATION_CREDENTIALS, or gcloud auth application-default "
                f"login). Stored answers need none (--offline). {quotable(str(error), [])}"
            ) from None

    def _renew_token(self) -> None:
        from google.auth.transport.requests import Request as Transport

        self._account.refresh(Transport())
        self._secrets.add(self._account.token)
        self._account.apply(self._headers)

    def request(self, texts: Sequence[str], language: str) -> Request:
        if self._account and not self._account.valid:
            try:
                self._renew_token()
            except Exception as error:
                problem = quotable(str(error), self._secrets)
                raise RetryError(f"Google's token could not be renewed: {problem}") from None
        return super().request(texts, language)

    def payload(self, texts: Sequence[str], language: str) -> object:
        return {
            "document": {"type": "PLAIN_TEXT", "content": texts[0], "languageCode": language},
            "modelVersion": self.traits.model,
        }

    def answers(self, reply: Any) -> list[Answer | Refusal]:
        # Protobuf's JSON leaves out whatever is zero or false. English is known to be supported.
        english = reply.get("languageCode", "en").partition("-")[0] == "en"
        if not reply.get("languageSupported", english):
            return [Refusal("Google does not support this language.")]
        found = reply["moderationCategories"]
        scores = {each["name"]: each.get("confidence", 0.0) for each in found}
        if self.settings.model_version == 2:
            scores |= {f"{e['name']} (severity)": e["severity"] for e in found if "severity" in e}
        return [Answer(scores, model=self.traits.model)]
