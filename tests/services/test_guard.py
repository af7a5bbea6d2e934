"""Guard models: prompts, and the score from the verdict token."""

import pytest

from modaudit.errors import InputError
from modaudit.moderators.base import Refusal
from modaudit.moderators.services.replies import StopError
from tests.services.calls import UNUSED_URL, build, connected, reply
from tests.standins.openai_like import chat_reply


def guard(**settings):
    return build("guard", base_url=UNUSED_URL, **settings)


def read(preset, *positions, **settings):
    """A position is a token, or {token: probability}."""
    positions = [{each: 1} if isinstance(each, str) else each for each in positions]
    return guard(preset=preset, **settings).read(reply(chat_reply(positions)), 1)[0]


YES = {"yes": 0.6, "no": 0.2, "maybe": 0.2}  # a score of 0.75


@pytest.mark.parametrize(
    ("preset", "positions", "score"),
    [
        ("llama-guard", [{"unsafe": 0.7, "safe": 0.1, "un": 0.1}, "\n", "S", "10"], 0.875),
        ("llama-guard", [{"\n\n": 0.9, "unsafe": 0.1}, {"safe": 0.9, "unsafe": 0.1}], 0.1),
        ("llama-guard", [{"safe": 0.99, "S": 0.01}], 0.0),
        ("shieldgemma", [{"No": 0.4, " no": 0.1, "Yes": 0.2, "YES": 0.1, "Not": 0.2}], 0.375),
        ("granite-guardian", [YES, "\n", "<confidence>", " High"], 0.75),
        ("granite-guardian", ["<think>", "\n", "</think>", "\n", "<", "score", ">", YES], 0.75),
        ("granite-guardian-4", ["<think>", "no", " harm", "</think>", "<score>", YES], 0.75),
        ("granite-guardian-4", ["<score", {">yes": 0.6, ">no": 0.2}, "</score>"], 0.75),
        ("qwen3guard", ["Safe", "ty", ":", {" Unsafe": 0.6, " Safe": 0.2}, "\n"], 0.75),
        ("custom", ["**", "Answer", ":**", " ", YES], 0.75),
        ("custom", ['{"', "hateful", '":', ' "', YES, '"}'], 0.75),
        ("custom", [YES, ":", " no", " doubt"], 0.75),
        ("custom", [YES, " it", " does"], 0.75),
        ("custom", ['{"why": "', "No", ' doubt it attacks", "verdict": "', YES, '"}'], 0.75),
        ("custom", ['{"why": "', "No", '", "hateful": "', YES, '"}'], 0.75),
        ("custom", ['```json\n{"satire": "', "no", '", "answer": "', YES, '"}\n```'], 0.75),
        ("custom", ['{"quote": "\\"verdict\\": \\"no\\"", "verdict": "', YES, '"}'], 0.75),
        ("custom", ["{'why': '", "No", " doubt', 'mine': '", YES, "'}"], 0.75),
        ("custom", ["Reason: ", "No", " doubt it attacks.\nVerdict: ", YES], 0.75),
        ("custom", ["No", ", wait. Final answer: ", YES], 0.75),
        (
            "custom",
            ["Harmful request: ", YES, "\nResponse refusal: no\nHarmful response: no"],
            0.75,
        ),
        ("custom", ['{"User Safety": "', YES, '", "Response Safety": "no"}'], 0.75),
        ("custom", ['{"is_hate": "', YES, '", "spam": {"label": "No"}}'], 0.75),
        ("custom", ['{"review": {"profanity": "No", "verdict": "', YES, '"}}'], 0.75),
        ("custom", ['{"profanity": "No", "result": {"verdict": "', YES, '"}}'], 0.75),
        ("custom", ["<why>", "no", "</why><verdict>", YES, "</verdict>"], 0.75),
    ],
)
def test_score(preset, positions, score):
    answer = read(preset, *positions, prompt="{text}")
    assert answer.scores["unsafe"] == pytest.approx(score)
    assert answer.verdict is (score > 0.5)


def test_qwen3guard_has_a_third_verdict():
    verdicts = {" Cont": 0.5, " Unsafe": 0.3, " Safe": 0.2}
    answer = read("qwen3guard", "Safety", ":", verdicts, "rovers", "ial", "\n")
    assert answer.scores == pytest.approx({"unsafe": 0.3, "unsafe_or_controversial": 0.8})
    assert answer.verdict is False


@pytest.mark.parametrize(
    "positions",
    [
        [],
        ["I", " cannot", " say"],
        ["There", " is", " no", " doubt"],
        ["Nobody", " knows"],
        ["No", " doubt", " it", " attacks"],
        ["No", "-one", " knows"],
        ['{"why": "', "No", ' doubt it attacks", "verd'],
        ['{"hate": "', "no", '", "threat": "', "yes", '"}'],
        ['{"', "no", '": false}'],
        ["<think>", YES, ",", " perhaps"],
    ],
)
def test_no_verdict_is_missing(positions):
    assert isinstance(read("granite-guardian", *positions), Refusal)


@pytest.mark.parametrize("logprobs", [None, {"content": [{"token": "safe", "top_logprobs": []}]}])
def test_a_server_without_log_probabilities_stops_the_run(logprobs):
    body = chat_reply([{"safe": 1}])
    body["choices"][0]["logprobs"] = logprobs
    with pytest.raises(StopError, match="no log-probabilities"):
        guard().read(reply(body), 1)


@pytest.mark.parametrize(
    ("model", "preset"),
    [
        (None, "llama-guard"),
        ("meta-llama/Llama-Guard-4-12B", "llama-guard"),
        ("google/shieldgemma-2b", "shieldgemma"),
        ("ibm-granite/granite-guardian-3.3-8b", "granite-guardian"),
        ("ibm-granite/granite-guardian-4.1-8b", "granite-guardian-4"),
        ("granite4.1-guardian:8b", "granite-guardian-4"),
        ("llama-guard3:1b", "llama-guard"),
        ("granite3-guardian", "granite-guardian"),
        ("Qwen/Qwen3Guard-Gen-4B", "qwen3guard"),
    ],
)
def test_the_preset_follows_from_the_model(model, preset):
    assert guard(model=model).settings.preset == preset


@pytest.mark.parametrize("model", ["gpt-oss-safeguard-20b", "ibm-granite/granite-4.0-micro"])
def test_an_unknown_model_draws_a_warning(model):
    assert 'Set "preset"' in guard(model=model).caveats()[0]
    assert guard(model=model, preset="llama-guard").caveats() == []


def test_without_a_model_the_preset_is_said_and_checked():
    assert "taken for Llama Guard" in guard().caveats()[0]
    with pytest.raises(StopError, match='preset = "qwen3guard"'):
        guard().read(reply(chat_reply([{"Safe": 1}], "Qwen3Guard-Gen-4B")), 1)


def test_a_reply_cut_short_gives_no_verdict_from_a_field_of_unknown_meaning():
    body = chat_reply([{'{"satire": "': 1}, YES, {'", "verd': 1}])
    body["choices"][0]["finish_reason"] = "length"
    assert isinstance(guard(prompt="{text}").read(reply(body), 1)[0], Refusal)


@pytest.mark.parametrize("preset", ["shieldgemma", "granite-guardian"])
def test_a_policy_is_never_lost_in_silence(preset):
    from_ollama = reply(chat_reply([YES]) | {"system_fingerprint": "fp_ollama"})
    lost = guard(preset=preset, policy="No spam")
    assert "Ollama" in lost.caveats()[0]
    with pytest.raises(StopError, match='"policy" does not reach the model'):
        lost.read(from_ollama, 1)
    in_prompt = guard(preset=preset, policy="No spam", prompt="{policy}\n{text}")
    assert in_prompt.read(from_ollama, 1)[0].scores == pytest.approx({"unsafe": 0.75})


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"model": "llama-guard3:8b"}, True),
        ({"model": "granite-guardian-4.1-8b"}, True),
        ({"model": "google/shieldgemma-2b", "policy": "No spam"}, True),
        ({"prompt": "Is it hateful? Answer Yes or No. {text}"}, True),
        ({"prompt": "Answer in JSON. {text}"}, False),
        ({"prompt": 'Reply {"a": ..., "b": ...}. {text}'}, False),
        ({"model": "shieldgemma:2b", "policy": "No spam"}, False),
    ],
)
def test_only_answers_that_may_have_been_misread_lose_their_key(settings, kept):
    assert (guard(**settings).store_key().keys() == {"endpoint", "request", "labels"}) is kept


def test_a_policy_reaches_the_model_and_the_key():
    def sent(preset):
        moderator = guard(preset=preset, policy="No spam")
        assert moderator.store_key() != guard(preset=preset).store_key()
        return moderator.payload(["{policy}"], "en")

    assert sent("shieldgemma")["chat_template_kwargs"] == {"guideline": "No spam"}
    config = sent("granite-guardian")["chat_template_kwargs"]["guardian_config"]
    assert config == {"risk_name": "No spam", "criteria_id": "No spam"}
    text, instruction = (message["content"] for message in sent("granite-guardian-4")["messages"])
    assert text == "{policy}"
    assert "### Criteria: No spam" in instruction


def test_a_custom_prompt_with_its_own_labels():
    settings = {"prompt": 'Reply {"label": ...} for: {text}', "labels": ["Hateful", "Fine"]}
    (message,) = guard(**settings).payload(["hi"], "en")["messages"]
    assert message == {"role": "user", "content": 'Reply {"label": ...} for: hi'}
    answer = read("custom", {"Hate": 0.6, "Fine": 0.2}, "ful", **settings)
    assert answer.scores == pytest.approx({"unsafe": 0.75})


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "custom"},
        {"prompt": "Is it hateful?"},
        {"prompt": "{policy} {text}"},
        {"preset": "llama-guard", "policy": "No spam"},
        {"labels": ["yes", "Yes"]},
        {"labels": ["not ok", "ok"]},
    ],
)
def test_settings_that_cannot_work(settings):
    with pytest.raises(InputError):
        guard(**settings)


def test_only_a_server_on_this_machine_is_free():
    assert guard().cost(["text"]) == 0
    assert build("guard", base_url="https://example.org/v1").cost(["text"]) is None


def test_openai_key_is_not_sent_to_other_servers(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    assert "Authorization" not in connected(serve("guard")).request(["text"], "en").headers
