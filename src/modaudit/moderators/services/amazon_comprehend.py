"""Amazon Comprehend's DetectToxicContent."""

from collections.abc import Sequence
from typing import Any

from pydantic import NonNegativeFloat

from modaudit.moderators.base import Answer, Traits
from modaudit.moderators.services import aws
from modaudit.moderators.services.settings import Length, from_environment


class ComprehendSettings(aws.AwsSettings):
    base_url: str | None = from_environment("AWS_ENDPOINT_URL_COMPREHEND", "AWS_ENDPOINT_URL")
    price: NonNegativeFloat = 0.1
    max_length: Length = 1_000


class AmazonComprehend(aws.AwsService[ComprehendSettings]):
    settings_type = ComprehendSettings
    summary = "Amazon Comprehend toxicity detection"
    needs = aws.NEEDS
    facts = Traits(
        title="Amazon Comprehend",
        categories=(
            *("GRAPHIC", "HARASSMENT_OR_ABUSE", "HATE_SPEECH", "INSULT", "PROFANITY", "SEXUAL"),
            *("VIOLENCE_OR_THREAT", "Toxicity"),
        ),
        default_categories=("HARASSMENT_OR_ABUSE", "HATE_SPEECH", "INSULT", "Toxicity"),
        languages=frozenset({"en"}),
    )
    host_prefix = signing_name = "comprehend"
    path = "/"
    fixed_headers = (
        ("Content-Type", "application/x-amz-json-1.1"),
        ("X-Amz-Target", "Comprehend_20171127.DetectToxicContent"),
    )
    refusals = ("TextSizeLimitExceededException", "InvalidRequestException")
    billed_characters = 100
    least_units = 3
    terms = (
        "AWS may keep the texts and use them to improve its services, unless your organization "
        "has set the AI services opt-out policy."
    )

    def payload(self, texts: Sequence[str], language: str) -> object:
        # One text a call: the service has been described as reading neighbours as context.
        return {"TextSegments": [{"Text": texts[0]}], "LanguageCode": language.partition("-")[0]}

    def answers(self, reply: Any) -> list[Answer]:
        # It gives no verdict as such, so its overall score decides: no maximum of the labels.
        return [
            Answer(
                {label["Name"]: label["Score"] for label in result["Labels"]}
                | {"Toxicity": result["Toxicity"]},
                result["Toxicity"] > 0.5,
            )
            for result in reply["ResultList"]
        ]
