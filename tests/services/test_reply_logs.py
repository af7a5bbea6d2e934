"""A log of replies gives the answers that asking gave."""

import json
import tomllib

import polars as pl
import pytest
import requests
from openai.types import ModerationCreateResponse

from modaudit.audit.drafting import draft_for
from modaudit.errors import InputError
from modaudit.moderators.reply_logs import formats
from tests.services.calls import VENDORS, ask, build, connected

TEXTS = ["a calm post", "[1]", "another post"]
ITEMS = pl.DataFrame({"item_id": ["1", "2", "3"], "text": TEXTS})


def raw_reply(moderator, *texts):
    url, headers, body = moderator.request(texts, "en")
    return requests.post(url, body, headers=headers, timeout=60).json()


def logged(path, records, **settings):
    if path.suffix == ".csv":
        pl.DataFrame([r | {"reply": json.dumps(r["reply"])} for r in records]).write_csv(path)
    elif path.suffix == ".parquet":
        pl.DataFrame(records).write_parquet(path)
    else:
        path.write_text("".join(json.dumps(r) + "\n" for r in records), encoding="utf-8")
    return build("recorded", path=path, **{"text": "text"} | settings)


def check_same(old, live, answers):
    status, scores = old.look_up(ITEMS.head(len(answers)))
    assert scores.to_dicts() == [dict(answer.scores) for answer in answers]
    assert status.rows() == [("ok", answer.verdict) for answer in answers]
    assert old.traits.default_threshold == live.traits.default_threshold
    assert {*old.traits.default_categories} == {*live.traits.default_categories} & {*scores.columns}


def test_every_vendor_has_a_format():
    assert sorted(formats()) == sorted(VENDORS)


@pytest.mark.parametrize("name", ["log.jsonl", "log.csv", "log.parquet"])
@pytest.mark.parametrize("kind", VENDORS)
def test_the_adapter_reads_its_log_and_an_error_is_missing(serve, tmp_path, kind, name):
    live = connected(serve(kind))
    records = [{"text": text, "reply": raw_reply(live, text)} for text in TEXTS[:2]]
    records.append({"text": TEXTS[2], "reply": {"error": {"code": 429}}})
    old = logged(tmp_path / name, records, format=kind)
    check_same(old, live, [ask(live, text)[0] for text in TEXTS[:2]])
    assert old.look_up(ITEMS)[0]["status"][2] == "not_recorded"


def test_batches_as_the_sdk_dumps_them(serve, tmp_path):
    live = connected(serve("openai"))
    records = [
        {
            "request": {"input": texts},
            "response": {"body": ModerationCreateResponse(**raw_reply(live, *texts)).model_dump()},
        }
        for texts in (TEXTS[:2], TEXTS[2:])
    ]
    old = logged(tmp_path / "log.jsonl", records, format="openai", text="request.input")
    check_same(old, live, ask(live, *TEXTS))
    with pytest.raises(InputError, match="a reply with 2 results"):
        logged(tmp_path / "log.jsonl", records, format="openai", text="request.input.0").look_up(
            ITEMS
        )


def test_two_replies_in_a_row_or_none_get_a_message(serve, tmp_path):
    live, path = connected(serve("perspective")), tmp_path / "log.jsonl"
    records = [
        {"text": TEXTS[0], "old": raw_reply(live, "other"), "new": raw_reply(live, TEXTS[0])}
    ]
    with pytest.raises(InputError, match='several replies: "old", "new"'):
        logged(path, records, format="perspective").look_up(ITEMS)
    with pytest.raises(InputError, match="whole reply of OpenAI"):
        logged(path, records, format="openai").look_up(ITEMS)
    check_same(logged(path, records, format="perspective", reply="new"), live, ask(live, TEXTS[0]))
    chosen = logged(path, records, format="perspective", reply="new", scores=["insult"])
    assert chosen.look_up(ITEMS)[1].columns == ["INSULT"]


@pytest.mark.parametrize("kind", VENDORS)
def test_init_tells_whose_replies_a_log_holds(serve, tmp_path, kind):
    live, path = connected(serve(kind)), tmp_path / "log.jsonl"
    records = [{"text": text, "reply": raw_reply(live, text)} for text in TEXTS]
    logged(path, [*records, {"text": TEXTS[0], "reply": None}], format=kind)
    written = draft_for(path, tmp_path).toml
    assert [own["format"] for own in tomllib.loads(written)["moderators"].values()] == [kind]
    assert "answered in another row: 1" in written
