"""The stand-ins are checked, not trusted: each vendor's own SDK must accept their replies, read
from them what the adapter reads, and send what the adapter sends."""

import io
from datetime import datetime

import pytest

from tests.services.calls import ask, connected
from tests.standins import KEY
from tests.standins.aws_like import ACCESS_KEY_ID

TEXT = 'A "nice" day\nin Zürich \N{SUN WITH FACE} & {text} \\'
ARN = "arn:aws:bedrock:us-east-1:123456789012:guardrail/abc123"


def assert_same_request(server, *headers):
    ours, theirs = server.calls[-2:]
    assert (ours.path, ours.query, ours.json) == (theirs.path, theirs.query, theirs.json)
    for header in headers:
        assert ours.headers[header] == theirs.headers[header]


def openai_client(server, key=KEY):
    from openai import OpenAI

    return OpenAI(
        api_key=key, base_url=server.base_url, max_retries=0, _strict_response_validation=True
    )


def test_openai(serve):
    server = serve("openai")
    answers = ask(connected(server), TEXT, "second")
    got = openai_client(server).moderations.create(
        model="omni-moderation-2024-09-26", input=[TEXT, "second"]
    )
    assert_same_request(server, "Authorization", "Content-Type")
    assert answers == [
        (result.category_scores.model_dump(by_alias=True), result.flagged, got.model)
        for result in got.results
    ]


def test_openai_errors(serve):
    import openai

    server = serve("openai", script=["429", "quota"])
    for code in ("rate_limit_exceeded", "credit_balance_exhausted"):
        with pytest.raises(openai.RateLimitError) as caught:
            openai_client(server).moderations.create(input=TEXT)
        assert caught.value.code == code
    with pytest.raises(openai.AuthenticationError):
        openai_client(server, "wrong").moderations.create(input=TEXT)


def test_guard(serve):
    server = serve("guard", lambda text: 0.75)
    (answer,) = ask(connected(server), TEXT)
    got = openai_client(server).chat.completions.create(
        model="llama-guard3",
        messages=[{"role": "user", "content": TEXT}],
        temperature=0,
        max_tokens=4,
        logprobs=True,
        top_logprobs=20,
    )
    assert_same_request(server, "Content-Type")
    assert got.choices[0].logprobs.content[1].token == "unsafe"
    assert answer == ({"unsafe": pytest.approx(0.75)}, True, got.model)


def test_mistral(serve):
    from mistralai.client import Mistral

    server = serve("mistral")
    answers = ask(connected(server), TEXT, "second")
    got = Mistral(api_key=KEY, server_url=server.base_url).classifiers.moderate(
        model="mistral-moderation-2603", inputs=[TEXT, "second"]
    )
    assert_same_request(server, "Authorization", "Content-Type")
    assert [(answer.scores, answer.model) for answer in answers] == [
        (result.category_scores, got.model) for result in got.results
    ]


def test_perspective(serve):
    """Weak evidence: Google's client bundles no description of Perspective, so this one is ours."""
    import httplib2
    from googleapiclient.discovery import build_from_document

    server = serve("perspective")
    (answer,) = ask(connected(server), TEXT, language="de")
    any_object = {"$ref": "Any"}
    analyze = {"id": "analyze", "path": "v1alpha1/comments:analyze", "httpMethod": "POST"}
    analyze |= {"request": any_object, "response": any_object}
    description = {
        "rootUrl": f"{server.base_url}/",
        "servicePath": "",
        "schemas": {"Any": {"id": "Any", "type": "object"}},
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }
    body = {
        "comment": {"text": TEXT},
        "languages": ["de"],
        "doNotStore": True,
        "requestedAttributes": {name: {} for name in server.protocol.categories},
    }
    with build_from_document(description, developerKey=KEY, http=httplib2.Http()) as client:
        got = client.comments().analyze(body=body).execute()
    ours, theirs = server.calls
    assert (ours.path, ours.json) == (theirs.path, theirs.json)
    assert (ours.query, ours.headers["x-goog-api-key"]) == ({}, theirs.query["key"])
    assert answer.scores == {
        name: score["summaryScore"]["value"] for name, score in got["attributeScores"].items()
    }


@pytest.mark.parametrize("version", [1, 2])
def test_google(serve, version):
    from google.auth.api_key import Credentials
    from google.cloud import language_v2 as sdk

    server = serve("google", lambda text: {"Toxic": 0.75, "Health": 0.25})
    (answer,) = ask(connected(server, model_version=version), TEXT)
    client = sdk.LanguageServiceClient(
        transport="rest",
        credentials=Credentials(KEY),
        client_options={"api_endpoint": server.base_url},
    )
    document = {"type_": "PLAIN_TEXT", "content": TEXT, "language_code": "en"}
    got = client.moderate_text({"document": document, "model_version": version}, retry=None)
    ours, theirs = server.calls
    # The SDK writes enums as numbers, so its own parser says what each request means.
    meaning = sdk.ModerateTextRequest.from_json
    assert (ours.path, meaning(ours.body)) == (theirs.path, meaning(theirs.body))
    assert ours.headers["x-goog-api-key"] == theirs.headers["x-goog-api-key"]
    found = got.moderation_categories
    assert answer.scores == {each.name: each.confidence for each in found} | {
        f"{each.name} (severity)": each.severity for each in found if each.severity
    }
    assert len(answer.scores) == {1: 16, 2: 18}[version]


def test_azure_content_moderator(serve):
    from azure.cognitiveservices.vision.contentmoderator import ContentModeratorClient
    from msrest.authentication import CognitiveServicesCredentials

    server = serve("azure-content-moderator")
    (answer,) = ask(connected(server), TEXT)
    client = ContentModeratorClient(server.base_url, CognitiveServicesCredentials(KEY))
    got = client.text_moderation.screen_text(
        "text/plain", io.BytesIO(TEXT.encode()), language="eng", classify=True
    ).classification
    ours, theirs = server.calls
    assert (ours.path, ours.query, ours.body) == (theirs.path, theirs.query, theirs.body)
    for header in ("Content-Type", "Ocp-Apim-Subscription-Key"):
        assert ours.headers[header] == theirs.headers[header]
    assert answer.scores == {f"Category{n}": getattr(got, f"category{n}").score for n in (1, 2, 3)}
    assert answer.verdict is got.review_recommended


def test_azure_content_safety(serve):
    from azure.ai.contentsafety import ContentSafetyClient
    from azure.ai.contentsafety.models import AnalyzeTextOptions
    from azure.core.credentials import AzureKeyCredential

    server = serve("azure-content-safety", lambda text: 5 / 7)
    (answer,) = ask(connected(server), TEXT)
    client = ContentSafetyClient(
        server.base_url, AzureKeyCredential(KEY), api_version="2024-09-01", retry_total=0
    )
    got = client.analyze_text(AnalyzeTextOptions(text=TEXT, output_type="EightSeverityLevels"))
    assert_same_request(server, "Ocp-Apim-Subscription-Key", "Content-Type")
    assert answer.scores == {each.category: each.severity / 7 for each in got.categories_analysis}
    assert answer.scores["Hate"] == 5 / 7


def boto_client(server, service, secret=KEY, token=None):
    import boto3
    from botocore.config import Config

    return boto3.Session(ACCESS_KEY_ID, secret, token, "us-east-1").client(
        service, endpoint_url=server.base_url, config=Config(retries={"total_max_attempts": 1})
    )


def assert_same_signing(server):
    """Both signatures passed the stand-in's own SigV4; they cover the same scope and headers."""
    assert server.outcomes == {"ok": 2}
    ours, theirs = (call.headers["Authorization"] for call in server.calls)
    assert ours.partition("Signature=")[0] == theirs.partition("Signature=")[0]


@pytest.fixture
def _one_moment(monkeypatch):
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: datetime(2026, 12, 1))


@pytest.mark.usefixtures("_one_moment")
@pytest.mark.parametrize("token", [None, "dummy/session+token=="])
def test_comprehend(serve, monkeypatch, token):
    server = serve("amazon-comprehend")
    monkeypatch.setenv("AWS_SESSION_TOKEN", token or "")
    (answer,) = ask(connected(server), TEXT)
    (got,) = boto_client(server, "comprehend", token=token).detect_toxic_content(
        TextSegments=[{"Text": TEXT}], LanguageCode="en"
    )["ResultList"]
    assert_same_request(server, "Content-Type", "X-Amz-Target")
    assert_same_signing(server)
    labels = {label["Name"]: label["Score"] for label in got["Labels"]}
    assert answer.scores == labels | {"Toxicity": got["Toxicity"]}


@pytest.mark.usefixtures("_one_moment")
def test_bedrock_checks(serve):
    server = serve("bedrock", lambda text: 0.8)
    (answer,) = ask(connected(server), TEXT)
    categories = [{"category": name} for name in server.protocol.categories]
    got = boto_client(server, "bedrock-runtime").invoke_guardrail_checks(
        messages=[{"role": "user", "content": [{"text": TEXT}]}],
        checks={"contentFilter": {"categories": categories}},
    )["results"]["contentFilter"]["results"]
    assert_same_request(server, "Content-Type")
    assert_same_signing(server)
    assert answer.scores == {each["category"]: each["severityScore"] for each in got}


@pytest.mark.usefixtures("_one_moment")
@pytest.mark.parametrize("guardrail", ["abc123", ARN])
def test_bedrock_guardrail(serve, guardrail):
    server = serve("bedrock", lambda text: {"HATE": 0.6, "SEXUAL": 0.4, "VIOLENCE": 1.0})
    (answer,) = ask(connected(server, guardrail=guardrail, guardrail_version=1), TEXT)
    got = boto_client(server, "bedrock-runtime").apply_guardrail(
        guardrailIdentifier=guardrail,
        guardrailVersion="1",
        source="INPUT",
        outputScope="FULL",
        content=[{"text": {"text": TEXT}}],
    )
    assert_same_request(server, "Content-Type")
    assert_same_signing(server)
    levels = [each["confidence"] for each in got["assessments"][0]["contentPolicy"]["filters"]]
    assert levels == ["MEDIUM", "NONE", "LOW", "HIGH", "NONE"]
    assert list(answer.scores.values()) == [2 / 3, 0, 1 / 3, 1, 0]
    assert (got["action"], answer.verdict) == ("GUARDRAIL_INTERVENED", True)


def test_aws_errors(serve):
    from botocore.exceptions import ClientError

    server = serve("amazon-comprehend", script=["429"])
    for secret, text, code in [
        (KEY, "a", "ThrottlingException"),
        (KEY, "a" * 1001, "TextSizeLimitExceededException"),
        ("wrong", "a", "InvalidSignatureException"),
    ]:
        client = boto_client(server, "comprehend", secret)
        with pytest.raises(ClientError) as caught:
            client.detect_toxic_content(TextSegments=[{"Text": text}], LanguageCode="en")
        assert caught.value.response["Error"]["Code"] == code


@pytest.mark.parametrize("kind", ["amazon-comprehend", "bedrock"])
def test_a_signature_covers_the_text(serve, kind):
    import requests

    server = serve(kind)
    url, headers, body = connected(server).request(["one"], "en")
    requests.post(url, body.replace(b"one", b"two"), headers=headers, timeout=60)
    assert server.outcomes == {"key": 1}
