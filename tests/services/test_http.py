"""An in-house service described in the audit file."""

import pytest

from modaudit.errors import InputError
from modaudit.moderators.services.replies import RetryError, StopError
from tests.services.calls import UNUSED_URL, ask, build, connected, reply
from tests.standins import hashed_score


def http(**settings):
    return build("http", base_url=UNUSED_URL, **settings)


def test_a_batch_with_verdicts(serve):
    moderator = connected(
        serve("http"),
        request={"texts": "{texts}"},
        results="results",
        verdict="block",
        batch_size=8,
    )
    texts = ["one", "two", "three"]
    assert [(a.scores["hate"], a.verdict, a.model) for a in ask(moderator, *texts)] == [
        (hashed_score(text), hashed_score(text) > 0.5, "in-house-1") for text in texts
    ]


def test_a_text_is_never_taken_for_a_placeholder():
    moderator = http(request={"q": [{"body": "Rate: {text}", "lang": "{language}"}], "n": 1})
    assert moderator.payload(['"{language}" \\1'], "de") == {
        "q": [{"body": 'Rate: "{language}" \\1', "lang": "de"}],
        "n": 1,
    }


def test_text_embeddings_inference():
    moderator = http(request={"inputs": [["{texts}"]], "raw_scores": True}, scores="", logits=True)
    assert moderator.payload(["a", "b"], "en")["inputs"] == [["a"], ["b"]]
    body = [[{"label": "toxic", "score": 4}, {"label": "insult", "score": 4}]]
    body.append([{"label": "insult", "score": 0}, {"label": "toxic", "score": -1000}])
    first, second = moderator.read(reply(body), 2)
    assert first.scores == pytest.approx({"toxic": 0.98201379, "insult": 0.98201379})
    assert second.scores == {"toxic": 0.0, "insult": 0.5}


def test_vllm_classify():
    moderator = http(request={"input": "{texts}"}, results="data", scores="probs.1")
    body = {"data": [{"index": 0, "probs": [0.9, 0.1]}, {"index": 1, "probs": [0.2, 0.8]}]}
    assert [a.scores for a in moderator.read(reply(body), 2)] == [{"score": 0.1}, {"score": 0.8}]


@pytest.mark.parametrize(
    ("settings", "body", "scores", "verdict"),
    [
        ({}, {"scores": {"hate": 0.2}}, {"hate": 0.2}, None),
        ({"scores": "$.out[0].p"}, {"out": [{"p": 0.3}]}, {"score": 0.3}, None),
        ({"scores": "risk", "scale": 100}, {"risk": 25}, {"score": 0.25}, None),
        ({"scores": ""}, 0.4, {"score": 0.4}, None),
        ({"verdict": "block"}, {"block": 1}, {}, True),
        ({}, {"scores": {"hate": None, "spam": 0.2}}, {"spam": 0.2}, None),
        ({"scores": ""}, {"label": "toxic", "score": 0.7}, {"toxic": 0.7}, None),
        ({"scores": ""}, [[{"label": 1, "score": 0.7}]], {"1": 0.7}, None),
        ({"quoted_numbers": True}, {"scores": {"hate": "2.5e-1"}}, {"hate": 0.25}, None),
    ],
)
def test_shapes_of_reply(settings, body, scores, verdict):
    assert http(**settings).read(reply(body), 1) == [(scores, verdict, None)]


@pytest.mark.parametrize(
    ("settings", "body", "kind", "message"),
    [
        ({}, {"score": 0.2}, RetryError, 'nothing at "scores"; it has "score"'),
        ({"scores": "risk"}, {"risk": 25}, StopError, '"scale"'),
        ({}, {"scores": {"hate": "0.3"}}, StopError, "quoted_numbers = true"),
        ({}, {"scores": {"hate": "high"}}, RetryError, 'Check "scores"'),
        ({"scores": "p"}, {"p": [0.9, 0.1]}, StopError, r"p\.1"),
        ({"scores": "p", "logits": True}, {"p": float("nan")}, RetryError, "nan"),
        ({"verdict": "block"}, {"block": "no"}, RetryError, '"verdict"'),
        ({"request": {"t": "{texts}"}}, {"results": []}, RetryError, '"results"'),
    ],
)
def test_a_reply_that_does_not_fit_names_the_setting(settings, body, kind, message):
    with pytest.raises(kind, match=message):
        http(**settings).read(reply(body), 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"request": {"text": "text"}}, "needs"),
        ({"request": '{"text": "{text}"}'}, "request"),
        ({"batch_size": 2}, "batch_size"),
        ({"request": {"a": "{texts}", "b": "{text}"}}, "both"),
        ({"headers": {"X-Team": "a\nb"}}, "one line"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(InputError, match=message):
        http(**settings)


def test_a_fixed_header_is_part_of_the_key_and_a_variable_is_not():
    assert http(headers={"X-Key": "${ONE}"}).store_key() == http().store_key()
    assert http(quoted_numbers=True).store_key() == http().store_key()
    assert http(headers={"X-Model": "2"}).store_key() != http().store_key()
