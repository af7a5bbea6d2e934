"""With a made-up embedder in a folder, in which the names of foods lie close together."""

import numpy as np
import polars as pl
import pytest

from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.weak_spots import experiment, topics
from modaudit.sampling.spots.vocabulary import vocabulary_of
from tests.traffic.platform import Platform
from tests.weak_spots.forum import WORDS, audit, posts, texts

tokenizers = pytest.importorskip("tokenizers")
safetensors = pytest.importorskip("safetensors.numpy")
FOODS = [f"food{letter}" for letter in "abcdefghijklmnopqrst"]


def with_foods(count=3200):
    rng = np.random.default_rng(5)
    on_topic = rng.random(count) < 0.05
    flagged = rng.random(count) < np.where(on_topic, 0.5, 0.08)
    endings = np.where(on_topic, np.char.add(" ", rng.choice(FOODS, count)), "")
    return posts(count).with_columns(
        text=pl.Series(texts(count)) + pl.Series(endings), truth=0, a=np.where(flagged, 0.9, 0.1)
    )


def test_a_topic_is_found_and_verified_without_the_model(tmp_path, cli):
    (model := tmp_path / "model").mkdir()
    names = ["?", *WORDS.tolist(), *FOODS]
    words = tokenizers.models.WordLevel({name: at for at, name in enumerate(names)}, "?")
    tokenizers.Tokenizer(words).save(str(model / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(len(names), 64)).astype(np.float32)
    table[-len(FOODS) :] += 1.5
    safetensors.save_file({"embeddings.word_embeddings.weight": table}, model / "model.safetensors")

    forum = Platform(tmp_path, with_foods())
    results = forum.run(**audit(moderators={"a": {}}, explain={"embedder": str(model)}))
    spot = results["weak_spots"].row(0, named=True)
    assert spot["kind"] == "words" and len(spot["words"]) >= 4 and set(spot["words"]) < set(FOODS)
    listed = forum.rows.filter(pl.col("id").is_in(results["weak_spot_texts"]["item_id"].implode()))
    assert listed["text"].str.contains("food").mean() > 0.9

    assert ", ".join(spot["words"]) in (forum.folder / "report.html").read_text("utf-8")

    (model / "model.safetensors").unlink()
    assert cli("bundle", forum.folder, "--out", tmp_path / "b.zip")[0] == 0
    status, said = cli("verify", tmp_path / "b.zip")
    assert status == 0, said


@pytest.mark.parametrize(("language", "is_noted"), [("en", False), ("de", True)])
def test_the_default_embedder_owns_up_to_other_languages(tmp_path, monkeypatch, language, is_noted):
    one = pl.DataFrame({"words": [None], "rows": [[*range(50)]]}, topics.TOPICS)
    monkeypatch.setattr(experiment, "topics_of", lambda *_, **__: one)
    forum = Platform(tmp_path, with_foods().with_columns(lang=pl.lit(language)))
    searches = forum.run(**audit(moderators={"a": {}}))["weak_spot_searches"]
    assert ("than English" in (searches.filter(error="fp")["note"][0] or "")) == is_noted


def test_a_small_audit_loads_no_embedder(tmp_path, monkeypatch):
    monkeypatch.setattr(experiment, "topics_of", lambda *_, **__: pytest.fail("loaded"))
    results = Platform(tmp_path, posts(600)).run(**audit(moderators={"a": {}}))
    assert "topics need 3,000" in results["weak_spot_searches"]["note"][0]


def test_offline_nothing_is_downloaded(monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("asked the hub"))
    some = pl.Series(texts(50))
    explain = ExplainSettings(embedder="nobody/no-such-model")
    words = vocabulary_of(some)
    assert topics.topics_of(some, words, explain, whole=False, offline=True, seed=0).is_empty()


def test_sentence_vectors_come_back_in_the_texts_order(monkeypatch):
    def by_length(some):
        return np.array([[len(text), 10.0] for text in some])

    monkeypatch.setattr(topics, "load_embedder", lambda *_: by_length)
    vectors = topics._sentence_vectors(
        pl.Series(["ccc", "a", "dddd", "bb"]), ExplainSettings(), True, None
    )
    assert 10 * vectors[:, 0] / vectors[:, 1] == pytest.approx([3, 1, 4, 2])
