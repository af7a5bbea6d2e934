"""Languages in another script than their usual one."""

import pytest

from tests.scoring.support import Counting, ask, statuses

TAGS = ["hi", "hi-Latn", "zh", "zh-Hant", "th"]


@pytest.mark.parametrize(
    ("kind", "settings", "taken"),
    [
        ("perspective", {}, TAGS[:3]),
        ("perspective", {"languages": ["zh-Hant"]}, ["zh-Hant"]),
        ("google", {}, ["hi", "zh"]),
        ("http", {}, TAGS),
        ("http", {"languages": ["HI-latn", "zh-TW"]}, ["hi-Latn", "zh-Hant"]),
        ("http", {"languages": ["hi", "zh-Hans", "th-TH"]}, ["hi", "hi-Latn", "zh", "th"]),
    ],
)
def test_a_service_gets_the_tags_that_it_takes(serve, kind, settings, taken):
    server = serve(kind)
    answers, _ = ask(None, server.settings(**settings), ["text"] * 5, language=TAGS)
    assert statuses(answers) == ["ok" if tag in taken else "unsupported_language" for tag in TAGS]
    tag_of = {
        "perspective": lambda sent: sent["languages"][0],
        "google": lambda sent: sent["document"]["languageCode"],
        "http": lambda sent: sent["language"],
    }[kind]
    assert sorted(tag_of(call.json) for call in server.calls) == sorted(taken)


@pytest.mark.parametrize(
    ("kind", "settings", "sent"),
    [
        ("perspective", {}, 1),
        ("http", {}, 1),
        ("http", {"request": {"text": "{text}"}}, 0),
        *((kind, {}, 0) for kind in ("openai", "mistral", "bedrock", "guard", "python")),
    ],
)
def test_an_answer_under_the_plain_code_serves_unless_the_script_is_sent(
    serve, store, kind, settings, sent
):
    settings = Counting().settings() if kind == "python" else serve(kind).settings(**settings)
    ask(store, settings, ["namaste"], language="hi")
    answers, scorer = ask(store, settings, ["namaste"], language="hi-Latn")
    assert (statuses(answers), scorer.usage().queries) == (["ok"], sent)


def test_perspectives_attributes_for_a_language_cover_its_scripts(serve):
    server = serve("perspective")
    settings = server.settings(attributes={"hi": ["INSULT"], "zh-hant": ["THREAT"]})
    settings["languages"] = ["hi-Latn", "zh-Hant"]
    ask(None, settings | {"concurrency": 1}, ["a", "b"], language=["hi-Latn", "zh-Hant"])
    assert [[*call.json["requestedAttributes"]] for call in server.calls] == [
        ["INSULT"],
        ["THREAT"],
    ]
