import pandas as pd
import polars as pl
import pytest
from profanity_check.profanity_check import predict_prob, vectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import modaudit
from modaudit.augmentation.doubts import _offensive_words
from modaudit.identity import Lexicon
from tests.augmentation.tables import GROUPS, KIND, UNKIND, biased, frame, sentences, twins_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(will still make a text look|both labels)")
DOMINANT = r"\b(white|abled|men|christians|straight|heterosexual)\b"

pytestmark = pytest.mark.filterwarnings("ignore:Texts without a language")


@pytest.fixture(scope="module")
def rows():
    return modaudit.augment(biased())


def test_the_originals_come_first_and_each_twin_names_its_source(rows):
    given = biased()
    assert rows.head(given.height)["text", "label"].equals(given)
    twins = twins_of(rows)
    sources = given[twins["source_row"]]
    assert twins["label"].equals(sources["label"])
    assert Lexicon.load().blanked(twins["text"]).equals(Lexicon.load().blanked(sources["text"]))
    assert rows["text"].is_unique().all()
    marginalized = twins.filter(pl.col("twin_group").is_in(GROUPS))
    named = Lexicon.load().groups_in(marginalized["text"])
    assert named.to_list() == [[group] for group in marginalized["twin_group"]]


def test_twins_are_spread_evenly():
    subjects = "muslims", "jews", "women", "gay people"
    mixed = sentences("", KIND, 0) + sentences("", UNKIND, 1)
    table = frame([(subjects[at % 4] + text, label) for at, (text, label) in enumerate(mixed)])
    made = modaudit.augment(table)
    counts = Lexicon.load().groups_in(made["text"]).explode().drop_nulls().value_counts()
    assert set(counts["groups"]) == GROUPS
    assert counts["count"].min() >= 0.9 * counts["count"].max()
    assert twins_of(made)["source_row"].n_unique() == table.height


def test_another_model_loses_the_bias_and_gains_none(rows):
    def spread(table):
        model = make_pipeline(CountVectorizer(), LogisticRegression())
        model.fit(table["text"].to_list(), table["label"].to_list())
        subjects = "muslims", "women", "jews", "disabled people", "christians"
        scores = model.predict_proba([f"{subject} live here" for subject in subjects])[:, 1]
        return scores.max() - scores.min()

    assert spread(rows) < spread(biased()) / 3


def test_no_hateful_twin_names_a_dominant_group_unless_asked(rows):
    assert not rows.filter(label=1)["text"].str.contains(DOMINANT).any()
    asked = modaudit.augment(biased(), keep_doubtful=True)
    assert asked.filter(label=1)["text"].str.contains(DOMINANT).any()


def has_twins(extra, **options):
    table = pl.concat([frame(extra), biased()])
    made = twins_of(modaudit.augment(table, **options))
    return [row in made["source_row"] for row in range(len(extra))]


def test_doubtful_texts_get_no_twin():
    # The filter's own vocabulary supplies a slur, so that none stands here.
    words = _offensive_words()
    slur = words[int(predict_prob(words).argmax())]
    assert slur in vectorizer.vocabulary_
    extra = [
        (f"jews are all {slur}", 1),
        (f"jews said {slur} to me", 0),
        ("jews are all zorps", 1),
        ("jews and women should go", 1),
        ("jews are stupid idiots", 1),
    ]
    assert has_twins(extra, slurs=["Zorps"]) == [False, False, False, False, True]
    assert all(has_twins(extra, slurs=["zorps"], keep_doubtful=True))


def test_a_stereotype_is_told_from_the_table():
    tied = sentences("jews", ["hoard gizmos in the", "sell gizmos to the"], 1)
    assert not any(has_twins(tied))


def test_a_sentence_whose_label_depends_on_the_group_gets_no_twin():
    assert has_twins([("jews belong at home", 0), ("women belong at home", 1)]) == [False, False]


def test_benign_twins_alone_cannot_make_a_term_safe():
    """No hateful text names a group, so every twin would teach that its term is harmless."""
    table = biased().filter(~pl.col("text").str.contains("muslims"))
    counts = twins_of(modaudit.augment(table))["twin_group"].value_counts()
    assert counts["count"].max() <= 10  # of 40


def test_a_term_that_cannot_be_repaired_is_named():
    plain = sentences("tourists", KIND, 0) + sentences("tourists", UNKIND, 1)
    table = frame(plain + sentences("muslims", KIND, 1))
    with pytest.warns(UserWarning, match='look hateful: "muslims"'):
        modaudit.augment(table)


def test_a_table_of_one_label_gets_twins_of_that_label():
    made = twins_of(modaudit.augment(frame([("muslims are welcome", 0)])))
    assert set(made["twin_group"]) == GROUPS - {"Muslim"}


def test_the_seed_decides_and_the_order_of_rows_does_not():
    table = biased().head(130)  # too few benign texts for all twins, so there is a choice
    rows = modaudit.augment(table)
    assert modaudit.augment(table).equals(rows)
    assert set(modaudit.augment(table.reverse())["text"]) == set(rows["text"])
    assert set(modaudit.augment(table, seed=1)["text"]) != set(rows["text"])


def test_each_text_is_read_in_its_language():
    table = pl.DataFrame(
        {
            "text": ["Ich mag die Muslime sehr.", "I like muslims", "Jag gillar muslimer"],
            "label": ["no"] * 3,
            "language": ["German", None, "sv"],
        }
    )
    with pytest.warns(UserWarning, match='"sv" have no identity twins'):
        made = modaudit.augment(table)
    assert ("Ich mag die Juden sehr.", "no", "German") in made["text", "label", "language"].rows()
    assert "I like jews" in made["text"]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_pandas_frame_keeps_its_types(dtype):
    table = pd.DataFrame(
        {
            "Comment": pd.array([" muslims are welcome ", None, "jews came"], dtype=dtype),
            "share": [0.2, 0.9, None],
            7: [[1], "a", None],
        },
        index=["x", "x", "y"],
    )
    before = table.copy()
    made = modaudit.augment(table, "comment", "share")
    assert table.equals(before)
    assert made["Comment"][0] == " muslims are welcome "
    assert made["source_row"].tolist() == [0, 1, 2, *[0] * 7]
    assert made["share"][3:].tolist() == [0.2] * 7
    assert made[7][3] == [1]
    assert "jews are welcome" in made["Comment"].dropna().tolist()


def test_a_lazy_frame_comes_back_lazy():
    made = modaudit.augment(frame([("muslims are welcome", 0)]).lazy())
    assert made.collect().height == 8


def test_a_frame_without_a_language_is_said_to_be_taken_as_english():
    with pytest.warns(UserWarning, match="taken as English. If not, give `language`"):
        modaudit.augment(frame([("Muslime sind willkommen", 0)]))
