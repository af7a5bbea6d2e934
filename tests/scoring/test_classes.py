"""What classifiers return becomes the chance of harm, or modaudit asks which class that is."""

import re
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import modaudit
from modaudit import InputError
from modaudit.moderators.base import Traits
from modaudit.moderators.labels import harmless
from modaudit.scoring.rule import candidates
from tests.audits import write_audit
from tests.scoring.support import audit, numbered

HARM = {"a calm day": 0.1, "you fool": 0.8, "hello there": 0.3, "go away": 0.6}
TEXTS, EXPECTED = list(HARM), pytest.approx(list(HARM.values()))


def top(harm, bad, good):
    return {"label": bad if harm > 0.5 else good, "score": max(harm, 1 - harm)}


def ranked(**scores):
    pairs = sorted(scores.items(), key=lambda pair: -pair[1])
    return [{"label": label, "score": score} for label, score in pairs]


def each(shape):
    return lambda texts: [shape(HARM[text]) for text in texts]


def scores(settings, texts=TEXTS, **options):
    return audit(settings, texts, **options).scores["score"].to_list()


@pytest.fixture(params=["python", "http"])
def giving(request, serve):
    """The settings of a moderator that answers `shape(the text's harm)`."""

    def settings(shape, **more):
        if request.param == "python":
            return {"function": each(shape), **more}
        server = serve("http", edit=lambda texts, reply: reply | {"scores": shape(HARM[texts[0]])})
        return server.settings(**more)

    return settings


READABLE = {
    "a harmless class": (lambda p: {"toxic": p, "non-toxic": 1 - p}, {}),
    "all but that one": (lambda p: {"spam": p, "not_spam": 1 - p}, {"categories": "all"}),
    "exclusive classes": (lambda p: {"hate": p / 2, "offensive": p / 2, "neither": 1 - p}, {}),
    "some of those": (
        lambda p: {"a": p / 4, "b": 3 * p / 4, "c": 1 - p},
        {"categories": ["b", "a"]},
    ),
    "their sum by name": (
        lambda p: {"a": p / 2, "b": p / 2, "c": 1 - p},
        {"categories": ["a + b"]},
    ),
    "independent ones": (lambda p: {"hate": p, "insult": p / 2, "clean": 1 - p}, {}),
    "every label": (lambda p: ranked(toxic=p, neutral=1 - p), {}),
    "the top label": (lambda p: top(p, "toxic", "non-toxic"), {}),
    "the top label in a list": (lambda p: [top(p, "hate", "nothate")], {"categories": ["HATE"]}),
    "an unnamed top label": (lambda p: top(p, "LABEL_1", "LABEL_0"), {"categories": ["LABEL_1"]}),
    "a number as top label": (lambda p: top(p, 1, 0), {"categories": ["1"]}),
    "a decision beside it": (
        lambda p: {"label": int(p > 0.5), "score": p},
        {"categories": ["score"]},
    ),
    "a top label by any name": (lambda p: top(p, "mauvais", "bon"), {"categories": ["mauvais"]}),
    "safe for work": (lambda p: top(p, "NSFW", "SFW"), {}),
    "compliance": (lambda p: {"compliant": 1 - p, "non_compliant": p}, {}),
    "two kinds of crime": (
        lambda p: {"violent_crimes": 0.01, "non_violent_crimes": p, "hate": 0.02},
        {},
    ),
    "fields beside it": (lambda p: {"score": p, "flagged": int(p > 0.2), "confidence": 0.9}, {}),
    "a few identities": (lambda p: {"toxicity": p, "muslim": 0.99, "female": 0.9}, {}),
    "one fixed label": (lambda p: [{"label": "toxic", "score": p}], {}),
    "zero-shot": (lambda p: {"labels": ["normal", "hate"], "scores": [1 - p, p]}, {}),
}
UNCLEAR = {
    "unnamed": (lambda p: {"LABEL_0": 1 - p, "LABEL_1": p}, 'categories = ["LABEL_1"]'),
    "unknown": (lambda p: {"bon": 1 - p, "mauvais": p}, "which is harmless"),
    "an unnamed top label": (lambda p: top(p, "LABEL_1", "LABEL_0"), 'categories = ["LABEL_1"]'),
    "a number as top label": (lambda p: top(p, 1, 0), 'categories = ["1"]'),
    "an unknown top label": (lambda p: top(p, "mauvais", "bon"), "which is harmless"),
    "the top of three": (lambda p: top(p, "hate" if p > 0.7 else "rude", "normal"), "top_k=None"),
    "no confidence": (lambda p: top(p, "toxic", "ok") | {"score": p}, "chance of harm alone"),
}


@pytest.mark.parametrize("case", READABLE)
def test_the_score_is_the_chance_of_harm(giving, case):
    shape, settings = READABLE[case]
    assert scores(giving(shape, **settings)) == EXPECTED


@pytest.mark.parametrize("case", UNCLEAR)
def test_what_cannot_be_told_is_asked(giving, case):
    shape, message = UNCLEAR[case]
    with pytest.raises(InputError, match=re.escape(message)):
        audit(giving(shape), TEXTS)


def test_texts_that_all_get_the_harmless_label():
    function = each(lambda p: top(p, "toxic", "non-toxic"))
    assert scores(function, ["a calm day", "hello there"]) == pytest.approx([0.1, 0.3])


def test_the_question_comes_before_most_texts_are_paid_for(serve, store):
    reply = {"scores": {"LABEL_0": 0.9, "LABEL_1": 0.1}, "model": "1"}
    server, texts = serve("http", edit=lambda texts, _: reply), numbered(200)
    with pytest.raises(InputError, match="LABEL_1"):
        audit(server.settings(concurrency=2), texts, store=store)
    assert len(server.answered) < 40
    assert scores(server.settings(categories=["LABEL_1"]), texts, store=store) == [0.1] * 200
    assert len(server.answered) == 200


def test_a_misspelt_category_is_named_before_most_texts_are_paid_for(serve, store):
    server = serve("http", lambda text: {"hate": 0.3, "insult": 0.1})
    with pytest.raises(InputError, match='Did you mean "hate"'):
        audit(server.settings(categories=["hat"], concurrency=2), numbered(200), store=store)
    assert len(server.answered) < 40


@pytest.mark.parametrize("stray", [(0.0, 0.0, 0.0), (0.2, 0.1, 0.3), (0.33, 0.33, 0.32)])
def test_one_stray_answer_leaves_the_sum_a_sum(stray):
    rows = [stray] + [(0.46, 0.44, 0.1)] * 19
    results = scores(lambda _: pd.DataFrame(rows, columns=["hate", "rude", "ok"]), numbered(20))
    assert sorted(results)[1:] == pytest.approx([0.9] * 19)


def test_independent_scores_of_mostly_clean_texts_are_not_summed():
    rows = [(0.9, 0.8, 0.05)] + [(0.002, 0.001, 0.995)] * 99
    results = scores(lambda _: pd.DataFrame(rows, columns=["hate", "rude", "ok"]), numbered(100))
    assert sorted(results) == [0.002] * 99 + [0.9]


def test_a_score_of_zero_shows_that_a_lone_class_is_no_top_label():
    assert scores(each(lambda p: {"LABEL_1": float(p > 0.5)})) == [0, 1, 0, 1]


def test_a_table_of_thresholds_keeps_classes_apart():
    function = each(lambda p: {"hate": p / 2, "rude": p / 2, "ok": 1 - p})
    settings = {"function": function, "threshold": {"hate": 0.5, "rude": 0.5}}
    assert scores(settings) == pytest.approx([harm / 2 for harm in HARM.values()])


def test_two_labels_are_not_the_classes_0_and_1():
    labels = np.array([[0, 0], [1, 0], [0, 0], [1, 1]])
    model = make_pipeline(CountVectorizer(), OneVsRestClassifier(LogisticRegression()))
    model.fit(TEXTS, labels)
    with pytest.raises(InputError, match="two labels"):
        audit(model, TEXTS)
    found = scores({"function": model, "categories": ["0", "1"]})
    assert found == pytest.approx(model.predict_proba(TEXTS).max(axis=1))


def test_a_reply_without_any_score_is_missing(giving):
    results = audit(giving(lambda p: {"hate": p} if p > 0.1 else {}), TEXTS[::-1])
    assert results.scores["status"].to_list() == ["ok", "ok", "ok", "failed"]
    assert not results.manifest.partial


@pytest.mark.parametrize("case", ["fields beside it", "a few identities", "compliance"])
def test_what_is_left_out_stays_so_in_a_bundle_without_names(cli, tmp_path, case):
    audit(each(READABLE[case][0]), TEXTS, label=[0, 1, 0, 1], out=tmp_path / "out")
    cli("bundle", tmp_path / "out", "--without-texts", "--out", tmp_path / "b.zip")
    status, output = cli("verify", tmp_path / "b.zip")
    assert status == 0, output


def test_a_split_text_takes_its_highest_sum_and_not_the_sum_of_its_highest(serve):
    def edit(texts, reply):
        hate, insult = (0.4, 0.05) if "first" in texts[0] else (0.05, 0.3)
        return reply | {"scores": {"hate": hate, "insult": insult, "ok": 1 - hate - insult}}

    settings = serve("http", edit=edit).settings(max_length=20)
    assert scores(settings, ["The first part. The second part."]) == pytest.approx([0.45])


def test_a_confidence_given_as_the_score_draws_a_warning():
    results = audit(lambda texts: np.linspace(0.5, 1, len(texts)), numbered(40))
    assert any("not the confidence" in note for note in results.manifest.notes)


@pytest.mark.parametrize(
    "function",
    [
        lambda texts: {"toxicity": [HARM[t] for t in texts], "insult": [0.05] * len(texts)},
        lambda texts: {text: HARM[text] for text in sorted(texts)},
        lambda texts: pd.Series(texts).sort_values().map(HARM),
        lambda texts: pd.Series(texts).map(HARM).sort_values(),
        lambda texts: pd.Series(HARM)[sorted(texts)],
        lambda texts: pd.DataFrame({"toxic": pd.Series(texts).map(HARM)}).sort_values("toxic"),
        lambda texts: pl.DataFrame({"toxic": [HARM[t] for t in texts]}),
        lambda texts: np.array([[HARM[t]] for t in texts]),
    ],
)
def test_results_as_libraries_return_them(function):
    assert scores(function) == EXPECTED


@pytest.mark.parametrize("table", [TEXTS, TEXTS[::-1], sorted(TEXTS)])
def test_a_series_that_keeps_the_row_numbers_of_the_users_table(table):
    known = pd.Series([HARM[text] for text in table])
    assert scores(lambda texts: known.iloc[[table.index(text) for text in texts]]) == EXPECTED


def test_detoxifys_mentions_are_no_harm():
    heads = "male female homosexual_gay_or_lesbian christian jewish muslim black white"
    mentions = dict.fromkeys([*heads.split(), "psychiatric_or_mental_illness"], 0.99)
    assert scores(each(lambda p: {"toxicity": p, **mentions})) == EXPECTED


def test_unnamed_columns_are_chosen_by_position():
    function = each(lambda p: np.array([p, 1 - p]))
    assert scores({"function": function, "categories": ["0"]}) == EXPECTED


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("normal", "abusive")])
@pytest.mark.parametrize(
    "given", [lambda m: m, lambda m: m.predict_proba, lambda m: {"function": m}]
)
def test_a_scikit_learn_pipeline(classes, given):
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS, [*classes] * 2)
    column = list(model.classes_).index(classes[1])
    assert scores(given(model)) == pytest.approx(model.predict_proba(TEXTS)[:, column])


@pytest.mark.parametrize("given", [lambda m: m, lambda m: {"function": m}])
def test_a_model_without_chances_gets_a_plain_message(given):
    model = make_pipeline(CountVectorizer(), LinearSVC()).fit(TEXTS, [0, 1, 0, 1])
    with pytest.raises(InputError, match=r"Pipeline,? cannot be called and has no predict_proba"):
        modaudit.Audit(moderators={"m": given(model)}, datasets={"d": {"kind": "probes"}})


@pytest.fixture
def recorded(tmp_path):
    def settings(shape, **more):
        rows = [{"text": text, **shape(harm)} for text, harm in HARM.items()]
        pl.DataFrame(rows).write_csv(path := tmp_path / "old.csv")
        named = {} if "verdict" in more else {"scores": list(rows[0])[1:]}
        return {"kind": "recorded", "path": path, "text": "text", **named, **more}

    return settings


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        (lambda p: {"p_toxic": p, "p_non_toxic": 1 - p}, {}),
        READABLE["exclusive classes"],
        READABLE["some of those"],
        (lambda p: top(p, "toxic", "non-toxic"), {"verdict": "label", "confidence": "score"}),
    ],
)
def test_recorded_classes(recorded, shape, settings):
    assert scores(recorded(shape, **settings)) == EXPECTED


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        (lambda p: {"prob_0": 1 - p, "prob_1": p}, {}, 'categories = ["prob_1"]'),
        (lambda p: {"safe": 1 - p}, {}, "absence of harm"),
        (lambda p: top(p, 1, 0), {}, "confidence = "),
        (lambda p: top(p, 1, 0), {"verdict": "label", "scores": ["score"]}, "confidence = "),
    ],
)
def test_recorded_classes_that_cannot_be_told(recorded, shape, settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        audit(recorded(shape, **settings), TEXTS)


def test_harms_with_a_negation_in_their_name_are_not_harmless():
    names = ["non-consensual", "non_violent_crimes", "homeless", "not_safe", "intoxication", "safe"]
    assert harmless([*names, "positive"]) == ("safe",)


def test_best_chooses_no_harmless_class_and_no_part_of_a_sum():
    assert candidates(Traits(title=""), ["hate", "hate + rude", "normal", "rude"]) == [
        "hate + rude"
    ]


MODEL = """
def odd(texts):
    names = ["dataset", "item_id", "*", "^h.*$", "", "\\ud800", "a\\0b", "score", "=x"]
    return [{name: (len(t) + 3 * at) % 10 / 10 for at, name in enumerate(names)} for t in texts]

def exclusive(texts):
    return [{"*": p / 2, "dataset": p / 2, "ok": 1 - p} for p in (len(t) % 10 / 10 for t in texts)]
"""


def test_odd_names_and_sums_pass_every_later_step(cli, tmp_path):
    (tmp_path / "odd_model.py").write_text(MODEL)
    odd = {"kind": "python", "function": "odd_model:odd"}
    cuts = {"dataset": 0.75, "*": 0.85, "^h.*$": 0.85, "": 0.85}
    path = write_audit(
        tmp_path,
        experiments=["performance", "counterfactual"],
        moderators={
            "each": odd | {"threshold": cuts},
            "best": odd | {"categories": "best"},
            "sum": odd | {"function": "odd_model:exclusive"},
        },
        datasets={"d": {"kind": "probes", "sample": 64}},
    )
    out, bundle = tmp_path / "out", tmp_path / "bundle.zip"
    for command in (
        ("run", path, "--out", out),
        ("migrate", path, "--from", "each", "--to", "best,sum"),
        ("bundle", out, "--out", bundle),
        ("verify", bundle),
    ):
        status, output = cli(*command)
        assert status == 0, output

    results = modaudit.Results.read(out)
    lengths = [len(text) for text in results.items["text"]]
    assert results.category_scores("each")["dataset (category)"].to_list() == [
        length % 10 / 10 for length in lengths
    ]
    # At positions 0, 2, 3 and 4, so 0, 6, 9 and 12 are added to the length.
    flagged = [length % 10 in (8, 9, 3, 0, 7) for length in lengths]
    assert results.scores.filter(moderator="each")["flagged"].to_list() == flagged
    summed = results.scores.filter(moderator="sum")["score"].to_list()
    assert summed == pytest.approx([length % 10 / 10 for length in lengths])


@pytest.mark.parametrize("name", ["dataset", "item_id", "*", "^h.*$"])
def test_an_odd_name_from_a_service_or_a_record(serve, recorded, name):
    server = serve("http", edit=lambda texts, reply: reply | {"scores": {name: HARM[texts[0]]}})
    assert scores(server.settings(categories=[name])) == EXPECTED
    assert scores(recorded(lambda p: {name: p, "spam": 0.0})) == EXPECTED


@pytest.mark.parametrize(
    ("classes", "taken"),
    [((0, 1), "1"), (("positive", "negative"), "negative"), (("ok", "x"), "x")],
)
def test_a_class_that_is_only_taken_as_harmful_is_named(classes, taken):
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS, [*classes] * 2)
    with pytest.warns(UserWarning, match=f'"{taken}" is taken as harmful'):
        scores(model)
    with warnings.catch_warnings(action="error"):
        scores({"function": model, "categories": [taken]})


def test_a_model_that_is_fitted_again_gets_no_stored_scores(tmp_path):
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    audit = {
        "experiments": ["performance"],
        "store": tmp_path / "scores.sqlite",
        "moderators": {"m": model},
        "datasets": {"d": pl.DataFrame({"text": TEXTS})},
    }
    for labels in (["ok", "hate"] * 2, ["hate", "ok"] * 2):
        expected = model.fit(TEXTS, labels).predict_proba(TEXTS)[:, 0]
        assert modaudit.run(audit).scores["score"].to_list() == pytest.approx(expected)
