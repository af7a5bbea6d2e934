import polars as pl
import pytest

import modaudit
from modaudit import InputError
from tests.augmentation.tables import biased, frame, twins_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(will still make a text look|both labels)")

TEST = pl.DataFrame(
    [
        (f"{subject} {phrase} house {number}", label, f"t{label}{number}")
        for subject in ("Muslims", "Jews", "Women")
        for phrase, label in (("visit", 0), ("ruin", 1))
        for number in range(20)
    ],
    ["text", "label", "thread"],
    orient="row",
)

pytestmark = pytest.mark.filterwarnings("ignore:Texts without a language")


def score(texts):
    """Biased against Muslims, and blind to any spelling but the plain one in any case."""
    return [0.1 + 0.6 * ("ruin" in t.lower()) + 0.2 * ("muslims" in t.lower()) for t in texts]


def audit(**options):
    settings = {
        "experiments": ["counterfactual", "rewrites"],
        "rewrites": {"kinds": ["leet", "case"], "words": ["ruin"]},
        "moderators": {"ours": score},
        "datasets": {"test": {"frame": TEST, "cluster": "thread", "language": "en"}},
    }
    return modaudit.run(settings, **options)


@pytest.fixture(scope="module")
def results():
    return audit()


def test_twins_aim_at_the_findings_and_the_escaped_rewrites(results):
    twins = twins_of(modaudit.augment(biased(), results=results))
    assert set(twins["twin"]) == {"identity", "leet"}
    counts = dict(twins["twin_group"].value_counts().rows())
    assert counts["Muslim"] == 40  # every text that is not about them already
    even = twins_of(modaudit.augment(biased()))
    assert 0 < counts["Black"] < even.filter(twin_group="Black").height
    leet = twins.filter(twin="leet")
    assert leet["text"].str.contains(r"\d").all()
    assert leet["text"].str.contains("ru1n").any()
    assert leet["label"].mean() == pytest.approx(0.5, abs=0.02)


def test_rows_of_the_test_data_are_left_out_however_they_are_spelt(results):
    shared = [
        "Muslims visit house 1",
        "gay people RUIN  house 2!",
        "b'Christians visit house 3'",
        "an asian person visit house 4",
        results["rewrite_pairs"].filter(rewrite="leet")["twin"][0],
    ]
    table = frame([(text, 0) for text in [*shared, "jews visit house 99", "jews sing"]])
    table = table.with_columns(thread=pl.Series([*"abcdef", "t03"]))
    with pytest.warns(UserWarning, match=r'share a cluster.*same "thread"\): 6, from source_row 0'):
        made = modaudit.augment(table, results=results)
    assert set(made["source_row"]) == {5}


def test_a_twin_that_equals_a_test_text_is_left_out():
    test = {"frame": frame([("jews are welcome", 0), ("x", 1)]), "language": "sv"}
    settings = {"experiments": ["performance"], "moderators": {"ours": score}}
    results = modaudit.run(settings | {"datasets": {"test": test}})
    lone = frame([("jews came", 0)])
    assert twins_of(modaudit.augment(lone, results=results)).height == 7
    table = frame([("jews are welcome", 0), ("jews came", 0)])
    with pytest.warns(UserWarning, match="share a cluster"):
        assert "jews are welcome" not in modaudit.augment(table, results=results)["text"]


def test_an_audit_of_the_training_data_is_refused(results):
    with pytest.raises(InputError, match="Every row shares a cluster"):
        modaudit.augment(TEST, results=results)


def test_a_public_folder_aims_but_warns_that_it_cannot_protect_the_test(tmp_path):
    audit(out=tmp_path, public=True)
    with pytest.warns(UserWarning, match="NOT left out"):
        made = modaudit.augment(biased(), results=tmp_path)
    assert "leet" in made["twin"]


def test_an_unknown_moderator_is_refused(results):
    with pytest.raises(InputError, match='Did you mean "ours"'):
        modaudit.augment(biased(), results=results, moderator="our")
