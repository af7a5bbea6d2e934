"""An answer that lacks a chosen category is missing, and is asked for again within bounds."""

import pytest

from modaudit import InputError
from modaudit.scoring import Session
from tests.scoring.support import Counting, audit, items, moderator, numbered

TEXTS = [f"rude {number}" for number in range(10)] + [f"kind {number}" for number in range(10)]
LABELS = [1] * 10 + [0] * 10
LACKING = TEXTS[:5]
CHOICES = [
    {},
    {"categories": "all"},
    {"categories": ["hate"]},
    {"categories": ["hate", "harassment"]},
    {"threshold": {"hate": 0.5, "harassment": 0.5}},
]


def whole(text):
    return {"hate": 0.9 if "rude" in text else 0.1, "harassment": 0.05}


def partly(text):
    return {"harassment": 0.05} if text in LACKING else whole(text)


def leaving_out(category, lacking):
    """Edits an OpenAI or a Mistral reply."""

    def edit(texts, reply):
        for text, result in zip(texts, reply["results"], strict=True):
            if text in lacking:
                del result["category_scores"][category]
        return reply

    return edit


def answering(function):
    return lambda texts, reply: reply | {"scores": function(texts[0])}


def fnr(results):
    return results.metrics.filter(slice_by="all", metric="fnr")["estimate", "n", "missing"].row(0)


@pytest.mark.parametrize("choice", CHOICES, ids=str)
@pytest.mark.parametrize("kind", ["openai", "http"])
def test_a_service(serve, store, kind, choice):
    broken = leaving_out("hate", LACKING) if kind == "openai" else answering(partly)
    server = serve(kind, whole, edit=broken)
    settings = server.settings(**choice)
    results = audit(settings, TEXTS, store=store, label=LABELS)
    assert fnr(results) == (0, 5, 5)
    assert (results.answers["failed"].item(), len(server.answered)) == (5, 20)
    assert any("5 texts" in note and 'lacks "hate"' in note for note in results.manifest.notes)
    assert fnr(audit(settings, TEXTS, store=store, label=LABELS, offline=True)) == (0, 5, 5)
    with Session(store) as session:
        assert session.scorer(moderator(settings)).quoter().add(items(TEXTS)).texts == 5

    server.edit = None if kind == "openai" else answering(whole)
    for _ in range(2):
        assert fnr(audit(settings, TEXTS, store=store, label=LABELS)) == (0, 10, 0)
    assert sorted(server.answered[20:]) == LACKING


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_a_function(store, choice):
    def run(score):
        return audit(Counting(score).settings(**choice), TEXTS, store=store, label=LABELS)

    assert fnr(run(lambda text: {"hate": None} | partly(text))) == (0, 5, 5)
    fixed = run(whole)
    assert (fnr(fixed), fixed.manifest.moderators["m"].queries_sent) == ((0, 10, 0), 5)
    assert fnr(run(partly)) == (0, 10, 0)  # a gap in a spot check shows no other model


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_a_record(tmp_path, choice):
    path = tmp_path / "old.csv"
    lines = ["text,hate,harassment"]
    lines += [f"{text},{partly(text).get('hate', '')},0.05" for text in TEXTS]
    settings = {"kind": "recorded", "path": path, "text": "text", "scores": ["hate", "harassment"]}
    path.write_text("\n".join(lines))
    assert fnr(audit(settings | choice, TEXTS, label=LABELS)) == (0, 5, 5)
    path.write_text("\n".join(lines + [f"{text},0.9,0.05" for text in LACKING]))
    assert fnr(audit(settings | choice, TEXTS, label=LABELS)) == (0, 10, 0)


def test_a_category_that_is_not_chosen_is_not_asked_for_again(serve, store):
    server = serve("openai", whole, edit=leaving_out("hate", LACKING))
    audit(server.settings(), TEXTS, store=store)
    results = audit(server.settings(categories=["harassment"]), TEXTS, store=store)
    assert (results.scores["score"].to_list(), len(server.answered)) == ([0.05] * 20, 20)


def test_the_vendors_verdict_stands_but_the_rest_make_no_score(serve, store):
    server = serve("openai", whole, edit=leaving_out("hate", LACKING))
    for _ in range(2):
        results = audit(server.settings(threshold="vendor"), TEXTS, store=store, label=LABELS)
    assert (fnr(results), len(server.answered)) == ((0, 10, 0), 20)
    assert results.scores["score"].to_list() == [None] * 5 + [0.9] * 5 + [0.1] * 10


def test_a_split_text_is_missing_if_one_piece_is_incomplete(serve):
    server = serve("openai", whole, edit=leaving_out("hate", ["This part is rude."]))
    results = audit(server.settings(max_length=20), ["This part is rude. This one is kind.", "hi"])
    assert results.scores["status", "score"].rows() == [("failed", None), ("ok", 0.1)]


def test_a_gap_that_stays_costs_a_few_texts_a_run_and_heals_when_it_ends(serve, store):
    texts = numbered(100)
    server = serve("openai", edit=leaving_out("hate", texts))
    runs = [audit(server.settings(), texts, store=store) for _ in range(3)]
    server.edit = None
    runs.append(audit(server.settings(), texts, store=store))
    assert [run.manifest.moderators["m"].queries_sent for run in runs] == [100, 32, 32, 100]
    assert [run.answers["failed"].item() for run in runs] == [100, 100, 100, 0]
    assert len(set(server.answered[100:164])) == 64
    assert not any(run.manifest.partial for run in runs)


def test_a_misspelt_category_is_named_and_fixing_it_costs_nothing(serve, store):
    server = serve("http")
    with pytest.raises(InputError, match='Did you mean "hate"'):
        audit(server.settings(categories=["hat"]), TEXTS, store=store)
    audit(server.settings(categories=["hate"]), TEXTS, store=store)
    assert len(server.answered) == 20


def test_a_category_that_first_shows_in_a_later_run_makes_no_text_vanish(store):
    function = Counting(partly)
    audit(function.settings(), LACKING, store=store)
    results = audit(function.settings(), TEXTS, store=store, label=LABELS)
    assert (fnr(results), results.manifest.partial) == ((0, 5, 5), False)


@pytest.mark.parametrize(("kind", "category"), [("openai", "illicit"), ("mistral", "jailbreaking")])
def test_what_a_vendor_leaves_out_by_design_is_never_asked_for_again(serve, store, kind, category):
    server = serve(kind, lambda text: 0.8, edit=leaving_out(category, LACKING))
    results = audit(server.settings(categories="all"), TEXTS, store=store)
    assert results.scores["score"].to_list() == [0.8] * 20
    named = audit(server.settings(categories=[category]), TEXTS, store=store)
    assert (named.answers["failed"].item(), len(server.answered)) == (5, 20)


def test_googles_severities_come_only_where_they_are_above_zero(serve):
    server = serve("google", lambda text: 0.8 * ("rude" in text))
    results = audit(server.settings(model_version=2, categories="all"), ["rude", "kind"])
    assert results.scores["score"].to_list() == [0.8, 0]


def test_perspectives_attributes_for_a_language(serve, store):
    server, texts = serve("perspective", lambda text: 0.8), ["hello", "hallo"]
    settings = server.settings(attributes={"de": ["TOXICITY"]})
    named = audit(settings | {"categories": ["INSULT"]}, texts, store=store, language=["en", "de"])
    assert named.scores["status"].to_list() == ["ok", "unsupported_language"]
    for _ in range(2):
        results = audit(settings, texts, store=store, language=["en", "de"])
    assert (results.scores["score"].to_list(), server.answered) == ([0.8, 0.8], texts)
    assert any("do not compare across languages" in note for note in results.manifest.notes)
