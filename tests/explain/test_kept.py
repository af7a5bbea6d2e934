"""Fits that are kept give what fitting afresh gives, or are not used."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import modaudit
from modaudit.audit.bundle.packing import bundle
from modaudit.experiments.explain import ExplainSettings, explain_texts, fits
from modaudit.experiments.explain.embedder import LoggedEmbedder, load_embedder
from modaudit.experiments.explain.word_model import WordModel
from modaudit.scoring.store.cache import FOLDER, Cache
from tests.audits import frame, write_audit
from tests.explain.games import RULE, SENTENCE, scorer_of, toy_score


@pytest.fixture
def computed(monkeypatch):
    """The name of each call that a method had to work on."""
    names, compute = [], fits._computed

    def counted(method, calls, code):
        names.extend(call.name for call in calls)
        return compute(method, calls, code)

    monkeypatch.setattr(fits, "_computed", counted)
    return names


@pytest.fixture
def store(tmp_path):
    (path := tmp_path / "scores.sqlite").touch()
    return path


def explained(store, scorer=None, text=SENTENCE, seed=0, model=None, **settings):
    items = pl.DataFrame({"text": [text], "language": "en"})
    settings = ExplainSettings(**{"queries_per_text": 26} | settings)
    scorer = scorer or scorer_of()
    (found,) = explain_texts(scorer, RULE, items, settings, seed, Cache(store), model)
    return replace(found, values=None if found.values is None else found.values.tolist())


@pytest.mark.parametrize("method", ["surrogate", "guided", "partition"])
def test_a_second_run_fits_nothing_and_asks_the_same(store, computed, method):
    first, second = scorer_of(), scorer_of()
    fresh = explained(store, first, method=method)
    assert "attribute" in computed
    computed.clear()
    assert explained(store, second, method=method) == fresh
    assert (computed, list(second.answered)) == ([], list(first.answered))
    assert b"zorblax" not in (store.parent / FOLDER / "cache.sqlite").read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        lambda: {"seed": 1},
        lambda: {"queries_per_text": 28},
        lambda: {"mask": "kind"},
        lambda: {"text": SENTENCE.replace("today", "a")},
        lambda: {"scorer": scorer_of(lambda text: toy_score(text) + 0.01 * ("today" in text))},
        lambda: {"scorer": scorer_of(lambda t: None if t.count("[") == 3 else toy_score(t))},
    ],
)
def test_whatever_changes_a_result_is_fitted_afresh(store, change):
    before = explained(store)
    assert explained(store, **change()) == explained(None, **change()) != before


def test_another_word_model_fits_afresh(store):
    texts = [f"{word} number {n}" for word in SENTENCE.split() for n in range(30)]
    scores = np.array([toy_score(text) for text in texts])
    one, other = WordModel.fit(texts, scores), WordModel.fit(texts, 1 - scores)
    before = explained(store, method="guided", model=one)
    after = explained(store, method="guided", model=other)
    assert after == explained(None, method="guided", model=other) != before


def test_other_code_fits_afresh(store, computed, monkeypatch):
    explained(store)
    computed.clear()
    monkeypatch.setattr(fits, "CODE", b"another release")
    explained(store)
    assert "attribute" in computed


def test_a_stopped_run_goes_on_as_if_it_had_not_stopped(store):
    assert explained(store, scorer_of(max_queries=20)).values is None
    assert explained(store) == explained(None)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE entries SET value = (SELECT value FROM entries WHERE rowid = 1)",
        "UPDATE entries SET value = substr(value, 1, length(value) - 1)",
        "UPDATE entries SET value = NULL WHERE rowid = 2",
        "DELETE FROM entries WHERE rowid = 3",
        "DROP TABLE entries",
        None,
    ],
)
def test_damage_costs_only_time_and_only_once(store, computed, damage):
    fresh, path = explained(store), store.parent / FOLDER / "cache.sqlite"
    if damage:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(damage)
    else:
        path.write_bytes(np.random.default_rng(0).bytes(8192))
    computed.clear()
    assert explained(store) == fresh
    assert computed
    computed.clear()
    assert (explained(store), computed) == (fresh, [])


def test_a_cache_that_cannot_be_written_stops_nothing(store):
    (store.parent / FOLDER).write_text("a file in the folder's place")
    assert explained(store) == explained(None)


def test_without_a_store_nothing_is_written(tmp_path):
    explained(tmp_path / "scores.sqlite")
    assert not list(tmp_path.iterdir())


def test_plan_and_reruns_use_kept_fits_and_verify_does_not(tmp_path, cli, computed):
    texts = ["you are all damn fools in this old town", "a kind word for the people next door"]
    frame(texts, label=[0, 1]).write_csv(tmp_path / "d.csv")
    path = write_audit(
        tmp_path,
        experiments=["explain"],
        explain={"embedder": "spelling"},
        moderators={"m": {"kind": "profanity"}},
        datasets={"d": {"kind": "table", "path": "d.csv", "label": "label"}},
    )
    first = modaudit.run(path)
    assert computed.count("attribute") == 2
    computed.clear()
    assert cli("plan", path)[0] == 0
    again = modaudit.run(path, offline=True, out=tmp_path / "out")
    assert_frame_equal(again["attributions"], first["attributions"], check_exact=True)
    assert not computed
    bundle(tmp_path / "out", tmp_path / "out.zip", with_texts=True)
    computed.clear()
    assert cli("verify", tmp_path / "out.zip")[0] == 0
    assert computed.count("attribute") == 2


def test_word_vectors_are_kept_unreadably_and_only_for_the_same_model(store, tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the extra `models`")
    folder, words = tmp_path / "model", ["abc", "b", "ca"]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abc", "##a", "##b", "##c"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}

    def train():
        config = transformers.BertConfig(vocab_size=11, intermediate_size=8, **sizes)
        transformers.BertModel(config).save_pretrained(folder)
        pieces = {piece: at for at, piece in enumerate(vocabulary)}
        transformers.BertTokenizer(pieces).save_pretrained(folder)

    def embedded(words):
        inner = load_embedder(ExplainSettings(embedder=str(folder)), offline=True)
        logged = LoggedEmbedder("model", inner, kept=Cache(store))
        vectors = logged(words)
        assert logged.log()["word"].to_list() == words
        return vectors, "_loaded" in vars(inner)

    train()
    (first, _), (again, was_loaded) = embedded(words), embedded(words)
    assert (again == first).all()
    assert not was_loaded
    assert first[0].astype("<f4").tobytes() not in (tmp_path / FOLDER / "cache.sqlite").read_bytes()
    np.testing.assert_allclose([embedded([word])[0][0] for word in words], first, atol=1e-5)
    train()
    assert not np.allclose(embedded(words)[0], first, atol=1e-2)
