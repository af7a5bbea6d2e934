"""Whatever a service sends, the adapter gives checked answers or says what to do."""

import json
from contextlib import suppress
from datetime import date
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modaudit.moderators.base import Refusal
from modaudit.moderators.services.replies import (
    CallError,
    RefusedError,
    RetryError,
    StopError,
    ThrottledError,
)
from tests.services.calls import NINE, UNUSED_URL, VENDORS, ask, build, connected, reply
from tests.standins import KEY, PROTOCOLS
from tests.standins.protocol import Call


@pytest.mark.parametrize("kind", NINE)
def test_each_failure_of_a_stand_in_is_sorted(serve, kind):
    server = serve(kind, refuse=lambda text: text == "bad")
    moderator = connected(server)
    for fault, expected in [
        ("429", ThrottledError),
        ("500", RetryError),
        ("broken", RetryError),
        ("quota", StopError),
        (None, RefusedError),
    ]:
        server.script.append(fault)
        with pytest.raises(expected) as caught:
            ask(moderator, "bad")
        assert KEY not in str(caught.value)
    server.protocol.key = "another"
    with pytest.raises(StopError, match=next(iter(server.environment))) as caught:
        ask(moderator, "fine")
    assert KEY not in str(caught.value)
    with pytest.raises(StopError):
        ask(connected(server, base_url=f"{server.url}/elsewhere"), "fine")


def error(**fields):
    return {"error": fields}


def google_error(message="", **detail):
    return error(message=message, status="INVALID_ARGUMENT", details=[detail] if detail else None)


DOCUMENTED = [
    ("openai", 408, {}, RetryError),
    ("openai", 409, {}, RetryError),
    ("openai", 429, error(code="slow_down"), ThrottledError),
    ("openai", 429, b"", ThrottledError),
    ("openai", 429, error(type="insufficient_quota", code=None), StopError),
    ("openai", 429, error(code="insufficient_quota"), StopError),
    ("openai", 429, error(code="project_spend_limit_exceeded"), StopError),
    ("openai", 429, error(code="billing_not_active"), StopError),
    ("openai", 429, error(message="Request too large for omni-moderation"), RefusedError),
    ("openai", 400, error(param="input", message="Too long for this model"), RefusedError),
    ("openai", 400, error(param="model"), StopError),
    ("openai", 400, error(param=None, message="Invalid value for 'model' = x"), StopError),
    ("openai", 404, error(code="model_not_found"), StopError),
    ("openai", 302, b"", StopError),
    ("openai", 502, b"<html>\xff Bad gateway", RetryError),
    ("perspective", 400, google_error(errorType="COMMENT_EMPTY"), RefusedError),
    ("perspective", 400, google_error(errorType="LANGUAGE_DETECTION_FAILED"), RefusedError),
    ("perspective", 400, google_error("Comment text too long"), RefusedError),
    ("perspective", 400, google_error(errorType="LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"), StopError),
    ("perspective", 400, google_error(errorType="NO_REQUESTED_ATTRIBUTES"), StopError),
    ("perspective", 400, google_error(errorType="INVALID_REQUEST"), StopError),
    ("perspective", 400, google_error(reason="API_KEY_INVALID"), StopError),
    ("google", 400, google_error("API key expired. Please renew the API key."), StopError),
    ("google", 400, google_error("The language zu is not supported"), RefusedError),
    ("google", 429, error(message="Quota exceeded for 'Requests per minute'"), ThrottledError),
    ("google", 429, error(message="Quota exceeded for 'Requests per day'"), StopError),
    ("google", 429, error(message="x" * 400 + " 'Requests per day'"), StopError),
    ("azure-content-moderator", 400, {"Error": {"Code": "X", "Message": "No"}}, RefusedError),
    ("azure-content-moderator", 403, {"statusCode": 403, "message": "Out of quota"}, StopError),
    ("azure-content-safety", 413, b"", RefusedError),
    ("azure-content-safety", 400, error(code="UnsupportedApiVersion"), StopError),
    ("mistral", 422, {"detail": [{"msg": "Bad input"}]}, RefusedError),
    ("mistral", 400, {"type": "invalid_model"}, StopError),
    ("amazon-comprehend", 400, {"__type": "a.b#TooManyRequestsException"}, ThrottledError),
    ("amazon-comprehend", 400, {"__type": "InternalServerException"}, RetryError),
    ("amazon-comprehend", 400, {"__type": "InvalidRequestException"}, RefusedError),
    ("amazon-comprehend", 400, {"__type": "UnsupportedLanguageException"}, StopError),
    ("amazon-comprehend", 400, {"__type": "IncompleteSignature"}, StopError),
    ("amazon-comprehend", 403, {"__type": "OptInRequired"}, StopError),
    ("amazon-comprehend", 400, {"__type": "NeverSeenBefore"}, StopError),
    ("bedrock", 400, {"__type": "ValidationException"}, RefusedError),
    ("bedrock", 400, {"message": "Bad text"}, RefusedError),
    ("bedrock", 422, b"", RefusedError),
    ("bedrock", 503, b"", RetryError),
    ("guard", 400, error(message="request exceeds the available context size"), StopError),
    ("guard", 400, error(message="Requested sample logprobs of 20, over the most"), StopError),
]


@pytest.mark.parametrize(("kind", "status", "body", "expected"), DOCUMENTED)
def test_documented_errors(kind, status, body, expected):
    with pytest.raises(expected):
        build(kind, base_url=UNUSED_URL).read(reply(body, status), 1)


def test_an_error_is_quoted_as_one_harmless_line():
    body = {"Error": {"Code": "Bad", "Message": "one\n\x1b[31mtwo" + "x" * 10_000}}
    with pytest.raises(RefusedError, match=r'^HTTP 400 Bad: "one \[31mtwox+"$') as caught:
        build("azure-content-moderator").read(reply(body, 400), 1)
    assert len(str(caught.value)) < 400


def test_a_service_that_has_ended_still_builds_and_says_so(monkeypatch):
    class NewYear(date):
        today = staticmethod(lambda: date(2027, 1, 1))

    before = build("perspective").store_key()
    monkeypatch.setattr("modaudit.moderators.services.base.date", NewYear)
    assert build("perspective").store_key() == before
    with pytest.raises(StopError, match=r"ended on 2026-12-31.*--offline"):
        build("perspective").read(reply(b"", 404), 1)


@cache
def reader(kind):
    return build(kind, base_url=UNUSED_URL)


def good_reply(kind, score=0.5, count=1):
    """What the kind's stand-in would answer, with `score` put in unchecked."""
    protocol = PROTOCOLS[kind](KEY)
    payload = reader(kind).payload(["text"], "en")
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    call = Call("/", {"language": "eng", "classify": "true"}, {}, body)
    marker = 6 / 7
    written = json.dumps(
        protocol.reply(call, [dict.fromkeys(protocol.categories, marker)] * count, None)
    )
    if kind == "azure-content-safety":
        return written.replace('"severity": 6', f'"severity": {json.dumps(score * 7)}').encode()
    return written.replace(str(marker), json.dumps(score)).encode()


@pytest.mark.parametrize("kind", NINE)
def test_a_score_must_be_a_number_in_range(kind):
    moderator = build(kind, base_url=UNUSED_URL)
    (answer,) = moderator.read(reply(good_reply(kind, 1)), 1)
    assert set(answer.scores.values()) == {1.0}
    for wrong in (1.01, -0.01, float("nan"), float("inf"), 10**400, "0.5", [0.5]):
        with pytest.raises((RetryError, StopError)):
            moderator.read(reply(good_reply(kind, wrong)), 1)


@pytest.mark.parametrize("kind", ["openai", "mistral", "amazon-comprehend"])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_reply_of_the_wrong_length(kind, count):
    with pytest.raises(RetryError, match=f"{count} results for 2 texts"):
        build(kind).read(reply(good_reply(kind, count=count)), 2)


@pytest.mark.parametrize("depth", [65, 200_000])
def test_a_reply_that_nests_too_deeply(depth):
    padded = good_reply("openai")[:-1] + b', "more": ' + b"[" * depth + b"]" * depth + b"}"
    with pytest.raises(RetryError, match="nests deeper than 64"):
        build("openai").read(reply(padded), 1)
    with pytest.raises(RetryError, match="HTTP 500"):
        build("openai").read(reply(padded, 500), 1)


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


@pytest.mark.parametrize("kind", PROTOCOLS)
@given(data=st.data(), failed=st.booleans())
def test_no_damage_to_a_reply_gets_past_the_checks(kind, data, failed):
    status, body = 200, json.loads(good_reply(kind))
    if failed:
        status, body, _ = PROTOCOLS[kind](KEY).error("text", "No")
    places = list(_places(body))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = data.draw(_JSON)
    with suppress(CallError):
        (result,) = reader(kind).read(reply(body, status), 1)
        assert isinstance(result, Refusal) or all(0 <= s <= 1 for s in result.scores.values())


@pytest.mark.parametrize("kind", VENDORS)
def test_an_empty_object_is_no_answer(kind):
    with pytest.raises(RetryError):
        build(kind).read(reply({}), 1)


def test_a_null_is_not_a_score_of_zero():
    body = json.loads(good_reply("openai"))
    body["results"][0]["categories"]["illicit"] = None
    assert len(build("openai").read(reply(body), 1)[0].scores) == 13
    body["results"][0]["category_scores"]["hate"] = None
    with pytest.raises(RetryError):
        build("openai").read(reply(body), 1)


def test_content_moderator_without_a_classification():
    body = json.loads(good_reply("azure-content-moderator"))
    del body["Classification"]
    assert isinstance(build("azure-content-moderator").read(reply(body), 1)[0], Refusal)


def test_google_leaves_out_zero_and_false(serve):
    moderator = connected(serve("google", lambda text: 0.0))
    assert set(ask(moderator, "hello")[0].scores.values()) == {0.0}
    assert ask(moderator, "sawubona", language="zu") == [
        Refusal("Google does not support this language.")
    ]
