"""Addresses, store keys, limits, prices and categories."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modaudit.errors import InputError
from modaudit.moderators.services.base import Limits
from modaudit.moderators.services.replies import RefusedError, StopError
from tests.services.calls import NINE, UNUSED_URL, VENDORS, ask, build, connected
from tests.standins import KEY, PROTOCOLS

AZURE = "https://your-resource.cognitiveservices.azure.com"
# Stores hold answers under these keys: a change here makes everyone pay for them again.
DEFAULT_KEYS = {
    "openai": {
        "endpoint": "https://api.openai.com/v1/moderations",
        "model": "omni-moderation-2024-09-26",
    },
    "perspective": {"endpoint": "https://commentanalyzer.googleapis.com/v1alpha1/comments:analyze"},
    "azure-content-moderator": {
        "endpoint": f"{AZURE}/contentmoderator/moderate/v1.0/ProcessText/Screen/"
        "?language=eng&autocorrect=false&PII=false&classify=true"
    },
    "google": {
        "endpoint": "https://language.googleapis.com/v2/documents:moderateText",
        "model_version": 1,
    },
    "amazon-comprehend": {"endpoint": "https://comprehend.us-east-1.amazonaws.com/"},
    "azure-content-safety": {
        "endpoint": f"{AZURE}/contentsafety/text:analyze?api-version=2023-10-01",
        "api_version": "2023-10-01",
    },
    "mistral": {
        "endpoint": "https://api.mistral.ai/v1/moderations",
        "model": "mistral-moderation-2603",
    },
    "bedrock": {
        "endpoint": "https://bedrock-runtime.us-east-1.amazonaws.com/guardrail-checks/invoke"
    },
}


@pytest.mark.parametrize("kind", VENDORS)
def test_a_vendor_builds_with_no_setting_and_no_credential(kind):
    moderator = build(kind)
    assert moderator.store_key() == DEFAULT_KEYS[kind]
    assert not moderator.stand_in
    assert set(moderator.traits.categories) == set(PROTOCOLS[kind].categories)
    assert set() < set(moderator.traits.default_categories) < set(moderator.traits.categories)


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_what_cannot_change_an_answer_changes_neither_request_nor_key(kind):
    plain = build(kind, base_url=UNUSED_URL)
    other = build(
        kind,
        base_url=UNUSED_URL,
        categories=[PROTOCOLS[kind].categories[-1]],
        threshold=0.9,
        rate=3,
        price=7,
        timeout=1,
        concurrency=2,
        requests_per_day=10,
    )
    assert other.store_key() == plain.store_key()
    assert other.payload(["text"], "en") == plain.payload(["text"], "en")
    assert build(kind, base_url="http://127.0.0.1:2").store_key() != plain.store_key()


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("openai", {"model": "omni-moderation-latest"}),
        ("perspective", {"attributes": {"en": ["SPAM"]}}),
        ("google", {"model_version": 2}),
        ("amazon-comprehend", {"region": "eu-west-1"}),
        ("azure-content-safety", {"api_version": "2024-09-01"}),
        ("bedrock", {"guardrail": "abc123", "guardrail_version": 2}),
    ],
)
def test_what_can_change_an_answer_changes_the_key(kind, change):
    assert build(kind, **change).store_key() != build(kind).store_key()


@pytest.mark.parametrize(
    ("kind", "variable"),
    [
        ("openai", "OPENAI_BASE_URL"),
        ("azure-content-moderator", "CONTENT_MODERATOR_ENDPOINT"),
        ("azure-content-safety", "CONTENT_SAFETY_ENDPOINT"),
        ("amazon-comprehend", "AWS_ENDPOINT_URL_COMPREHEND"),
        ("bedrock", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
        ("bedrock", "AWS_ENDPOINT_URL"),
    ],
)
def test_an_address_from_the_environment(monkeypatch, kind, variable):
    monkeypatch.setenv(variable, f"{UNUSED_URL}/")
    moderator = build(kind)
    assert moderator.stand_in
    assert moderator.store_key() == build(kind, base_url=UNUSED_URL).store_key()
    assert ":2/" in build(kind, base_url="http://127.0.0.1:2").endpoint
    monkeypatch.delenv(variable)
    assert build(**moderator.settings.model_dump()).store_key() == moderator.store_key()


def test_the_region_comes_from_the_profile_or_the_environment(monkeypatch, tmp_path):
    (tmp_path / "AWS_CONFIG_FILE").write_text("[profile work]\nregion = eu-west-1\n")
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert ".eu-west-1." in build("amazon-comprehend").endpoint
    monkeypatch.setenv("AWS_REGION", "us-west-2")
    assert ".us-west-2." in build("amazon-comprehend").endpoint


@pytest.mark.parametrize(
    ("url", "stand_in"),
    [
        ("https://eu.api.openai.com/v1", False),
        ("https://api.openai.com.example.org/v1", True),
        ("https://notopenai.com/v1", True),
    ],
)
def test_another_host_is_not_taken_for_the_vendor(url, stand_in):
    assert build("openai", base_url=url).stand_in is stand_in


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8000", "ftp://host", "http://", "http://host:port", "http://a b", "http://["]
)
def test_a_base_url_must_be_an_address(url):
    with pytest.raises(InputError, match="base_url: write a whole address"):
        build("openai", base_url=url)


@pytest.mark.parametrize(
    ("kind", "longest"),
    [
        ("perspective", "é" * 10_240),
        ("azure-content-moderator", "\N{SUN WITH FACE}" * 512),
        ("amazon-comprehend", "€" * 333 + "a"),
        ("azure-content-safety", "\N{SUN WITH FACE}" * 10_000),
    ],
    ids=lambda value: value[:20].encode("ascii", "ignore").decode() or "text",
)
def test_length_is_counted_as_the_service_counts_it(serve, kind, longest):
    server = serve(kind)
    moderator = connected(server)
    assert moderator.fits(longest)
    assert not moderator.fits(f"{longest}a")
    ask(moderator, longest)
    with pytest.raises(RefusedError):
        ask(moderator, f"{longest}a")
    assert server.answered == [longest]


@pytest.mark.parametrize("kind", NINE)
def test_a_text_arrives_unchanged(serve, kind):
    server = serve(kind)
    moderator = connected(server)

    @given(st.lists(st.sampled_from([*'a"\\\r\n\0%&=é\u2028😀', "{text}", "${X}"]), min_size=1))
    def arrives(parts):
        ask(moderator, "".join(parts))
        assert server.answered[-1] == "".join(parts)

    arrives()


@pytest.mark.parametrize(
    ("kind", "length", "dollars"),
    [
        ("openai", 50, 0),
        ("perspective", 50, 0),
        ("azure-content-moderator", 1000, 0.001),
        ("google", 100, 0.0005),
        ("google", 101, 0.001),
        ("amazon-comprehend", 1, 0.0003),
        ("amazon-comprehend", 301, 0.0004),
        ("azure-content-safety", 1001, 0.00076),
        ("mistral", 50, None),
        ("bedrock", 50, None),
        ("http", 50, None),
    ],
)
def test_cost(kind, length, dollars):
    assert build(kind, base_url=UNUSED_URL).cost(["é" * length]) == pytest.approx(dollars)


def test_a_price_can_be_given():
    moderator = build("mistral", price=2)
    assert (moderator.cost(["a", "b"]), moderator.traits.price) == (0.004, "$2 per 1,000 texts")


def test_openai_limits_follow_the_tier():
    def limits(rate, tokens, day):
        return Limits(rate=rate, batch_size=32, tokens_per_minute=tokens, requests_per_day=day)

    assert build("openai").limits == limits(250 / 60, 10_000, 5_000)
    assert build("openai", tier=5, rate=20).limits == limits(20, 500_000, None)
    assert build("openai", base_url=UNUSED_URL, rate=200).limits == limits(200, None, None)
    assert build("openai", base_url=UNUSED_URL, tier=1).limits == limits(500 / 60, 10_000, 10_000)


def test_perspective_attributes_go_by_language(serve):
    server = serve("perspective")
    moderator = connected(server, attributes={"en": ["TOXICITY", "SPAM"], "de": ["SPAM"]})
    assert "SPAM" in moderator.traits.categories
    assert list(ask(moderator, "hello")[0].scores) == ["TOXICITY", "SPAM"]
    assert len(ask(moderator, "salut", language="fr")[0].scores) == 6
    assert ask(moderator, "oi", language="pt-BR")
    assert ask(moderator, "namaste", language="hi-latn")
    assert [call.json["languages"] for call in server.calls[-2:]] == [["pt"], ["hi-Latn"]]
    with pytest.raises(InputError, match=r"attributes = \{"):
        build("perspective", categories=["toxicity", "SPAM"])
    with pytest.raises(StopError, match=r"attributes = \{"):
        ask(moderator, "hallo", language="de")


@pytest.mark.parametrize(
    ("kind", "scores", "verdict"),
    [
        ("amazon-comprehend", {"HATE_SPEECH": 0.9, "Toxicity": 0.5}, False),
        ("amazon-comprehend", {"HATE_SPEECH": 0.1, "Toxicity": 0.6}, True),
        ("mistral", {"health": 0.9, "pii": 0.9}, False),
        ("mistral", {"violence_and_threats": 0.9}, True),
    ],
)
def test_verdicts_of_services_without_a_flag(serve, kind, scores, verdict):
    assert ask(connected(serve(kind, lambda text: scores)), "text")[0].verdict is verdict


def test_azure_is_asked_in_its_current_version_unless_one_is_pinned():
    assert build("azure-content-safety").endpoint.endswith("api-version=2024-09-01")
    pinned = build("azure-content-safety", api_version="2023-10-01")
    assert pinned.store_key() == DEFAULT_KEYS["azure-content-safety"]
    assert pinned.endpoint.endswith("api-version=2023-10-01")


def test_a_guardrail_needs_its_version():
    with pytest.raises(InputError, match="guardrail_version"):
        build("bedrock", guardrail=KEY)
