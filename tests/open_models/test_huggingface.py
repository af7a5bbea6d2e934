import math
import re

import pytest

import modaudit
from modaudit.errors import InputError
from modaudit.moderators import registry
from modaudit.moderators.local.huggingface import sort_labels
from tests.audits import frame
from tests.scoring.support import audit as audit_function

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = ["calm day", "this is rude . this is rude", "rude", "this is calm . day"]


def build(model, kind="huggingface", **settings):
    return registry.build(
        "m", registry.parse_settings("m", {"kind": kind, "model": model, **settings})
    )


def audit(tmp_path, model, texts=TEXTS, **settings):
    return modaudit.run(
        modaudit.Audit(
            experiments=["performance"],
            store=tmp_path / "scores.sqlite",
            moderators={"m": {"kind": "huggingface", "model": model, **settings}},
            datasets={"d": frame(texts)},
        )
    )


@pytest.mark.parametrize(
    ("labels", "harmful"),
    [
        (["toxic", "non-toxic"], ["toxic"]),
        (["nothate", "hate"], ["hate"]),
        (["NOT-HATE", "HATE"], ["HATE"]),
        (["NON_HATE", "HATE"], ["HATE"]),
        (["inoffensive", "offensive"], ["offensive"]),
        (["harmless", "harmful"], ["harmful"]),
        (["unsafe", "safe"], ["unsafe"]),
        (["NEGATIVE", "POSITIVE"], ["NEGATIVE"]),
        (["OK", "flagged"], ["flagged"]),
        (["hate speech", "normal", "offensive"], ["hate speech", "offensive"]),
        (["toxicity", "identity_attack", "muslim", "female"], ["toxicity", "identity_attack"]),
        (["LABEL_0", "LABEL_1"], []),
    ],
)
def test_the_harmful_label_comes_from_its_name(labels, harmful):
    assert list(sort_labels(labels)[0]) == harmful


@pytest.mark.parametrize("config", [{"problem_type": "multi_label_classification"}, {}])
def test_a_multi_label_head_gets_a_sigmoid(saved_model, config):
    (answer,) = build(saved_model(["toxic", "insult"], [4.0, 4.0], **config)).score(["day"], "en")
    assert answer.scores == pytest.approx({"toxic": 0.98201, "insult": 0.98201}, abs=1e-5)


@pytest.mark.parametrize("settings", [{}, {"categories": "all"}])
def test_the_benign_label_is_never_the_score(saved_model, tmp_path, settings):
    results = audit(tmp_path, saved_model(["toxic", "neutral"], [0.0, 2.0]), **settings)
    assert results.scores["score"].to_list() == pytest.approx([0.11920] * 4, abs=1e-5)


HATE_KINDS = ["sexism", "racism", "disability", "sexual_orientation", "religion", "other"]
KOALA = ["H", "H2", "HR", "OK", "S", "S3", "SH", "V", "V2"]


def logits(*chances):
    return [math.log(chance) for chance in chances]


@pytest.mark.parametrize(
    ("labels", "chances", "settings", "score"),
    [
        ([*HATE_KINDS, "not_hate"], [0.005] * 4 + [0.97, 0.005, 0.005], {}, 0.995),
        ([*HATE_KINDS, "not_hate"], [0.46, 0.44] + [0.02] * 5, {"categories": "all"}, 0.98),
        (
            [*HATE_KINDS, "not_hate"],
            [0.46, 0.44] + [0.02] * 5,
            {"categories": HATE_KINDS[:2]},
            0.90,
        ),
        (["hate speech", "normal", "offensive"], [0.46, 0.1, 0.44], {}, 0.90),
        (["racism", "religion", "politics", "none"], [0.2, 0.4, 0.3, 0.1], {}, 0.6),
        (["ABUSE", "INSULT", "OTHER"], [0.3, 0.3, 0.4], {}, 0.6),
        (KOALA, [0.2, 0.2, 0.2, 0.15] + [0.05] * 5, {"categories": KOALA[:3]}, 0.6),
    ],
)
def test_classes_of_one_softmax_add_up(saved_model, tmp_path, labels, chances, settings, score):
    results = audit(tmp_path, saved_model(labels, logits(*chances)), **settings)
    assert results.scores["score"].to_list() == pytest.approx([score] * 4, abs=1e-5)
    unclear = bool({"politics", "OTHER"} & {*labels})
    assert any("count as harmless" in note for note in results.manifest.notes) is unclear


def test_detoxifys_sixteen_heads_get_a_sigmoid_and_mentions_do_not_count(saved_model, tmp_path):
    harms = ["toxicity", "severe_toxicity", "obscene", "identity_attack", "insult", "threat"]
    others = ["sexual_explicit", "male", "female", "homosexual_gay_or_lesbian", "christian"]
    others += ["jewish", "muslim", "black", "white", "psychiatric_or_mental_illness"]
    results = audit(tmp_path, saved_model([*harms, *others], [2.0] * 6 + [4.0] * 10))
    assert results.scores["score"][0] == pytest.approx(1 / (1 + math.exp(-2)), abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "hint"), [(KOALA, '["H", "H2", "HR"]'), (["a", "b", "c"], '["..."]')]
)
def test_the_hint_names_no_wrong_class(saved_model, tmp_path, labels, hint):
    with pytest.raises(InputError, match=re.escape(f"categories = {hint}")):
        audit(tmp_path, saved_model(labels))


def test_a_pipeline_is_a_moderator(saved_model):
    from transformers import pipeline

    model = saved_model(["hate", "normal", "offensive"], logits(0.46, 0.1, 0.44))
    results = audit_function(pipeline("text-classification", model), TEXTS)
    assert results.scores["score"].to_list() == pytest.approx([0.9] * 4, abs=1e-5)


def test_a_pipeline_gets_a_long_text_in_pieces(saved_model):
    from transformers import pipeline

    model = pipeline("text-classification", saved_model(["normal", "hate"]))
    scores = audit_function(model, ["this is a calm day . " * 20, "rude"]).scores
    assert scores["score"].count() == 2 and scores["pieces"][0] > 1 == scores["pieces"][1]


def test_a_pipeline_in_training_mode_draws_a_warning(saved_model):
    from transformers import pipeline

    model = pipeline("text-classification", saved_model(["normal", "hate"]))
    model.model.train()
    with pytest.warns(UserWarning, match="training mode"):
        audit_function(model, TEXTS)


def test_bare_labels_ask_for_categories(saved_model, tmp_path):
    model = saved_model(["LABEL_0", "LABEL_1"], [0.0, 2.0])
    with pytest.raises(InputError, match=r'categories = \["LABEL_1"\]'):
        audit(tmp_path, model)
    scores = audit(tmp_path, model, categories=["LABEL_1"]).scores["score"]
    assert scores[0] == pytest.approx(0.88080, abs=1e-5)


def test_a_model_without_a_trained_head_is_refused(saved_model):
    with pytest.raises(InputError, match="no trained classification head"):
        build(saved_model(["ok", "toxic"], head=False)).score(["day"], "en")


def test_a_retrained_folder_never_gets_the_old_scores(saved_model, tmp_path):
    def sent(seed):
        results = audit(tmp_path, saved_model(["ok", "toxic"], seed=seed))
        return results.manifest.moderators["m"].queries_sent

    assert [sent(0), sent(0), sent(1)] == [4, 0, 4]


def test_long_texts_follow_the_setting(saved_model, tmp_path):
    model, long = saved_model(["ok", "toxic"]), ["calm day. " * 12 + "this is rude."]
    assert audit(tmp_path, model, long).scores["pieces"][0] > 1
    assert audit(tmp_path, model, long, long_texts="truncate").scores["truncated"][0]
    assert audit(tmp_path, model, long, long_texts="skip").scores["status"][0] == "too_long"


def test_wrong_folders_and_devices_get_a_message(saved_model, tmp_path):
    with pytest.raises(InputError, match="save_pretrained"):
        audit(tmp_path, str(tmp_path))
    with pytest.raises(InputError, match='device = "cpu"'):
        audit(tmp_path, saved_model(["ok", "toxic"]), device="abacus")


def test_a_hub_model_scores_as_the_pipeline_does_and_names_its_commit():
    transformers = pytest.importorskip("transformers", reason='needs the extra "models"')
    texts = ["What a lovely day.", "This was a dull, overlong and rather pointless film.", "Fine."]
    moderator = build(SST2)
    expected = transformers.pipeline("text-classification", SST2, top_k=None)(texts)
    for answer, labels in zip(moderator.score(texts, "en"), expected, strict=True):
        assert answer.scores == pytest.approx({x["label"]: x["score"] for x in labels}, abs=1e-4)
    assert re.fullmatch(f"{SST2}@[0-9a-f]{{40}}", moderator.traits.model)
    assert moderator.traits.default_categories == ("NEGATIVE",)


@pytest.mark.parametrize(
    "labels", [["contradiction", "neutral", "entailment"], ["entailment", "not_entailment"]]
)
def test_zero_shot_scores_as_the_pipeline_does(saved_model, labels):
    from transformers import pipeline

    model = saved_model(labels)
    policies = {"rude": "this is rude", "calm": "this is calm"}
    answers = build(model, "zero-shot", policy=policies).score(TEXTS, "en")
    expected = pipeline("zero-shot-classification", model)(
        TEXTS, list(policies), hypothesis_template="this is {}", multi_label=True
    )
    for answer, row in zip(answers, expected, strict=True):
        assert answer.scores == pytest.approx(
            dict(zip(row["labels"], row["scores"], strict=True)), abs=1e-4
        )


def test_zero_shot_needs_an_nli_model(saved_model):
    with pytest.raises(InputError, match="not an NLI model"):
        build(saved_model(["ok", "toxic"]), "zero-shot").score(["day"], "en")
