import json
import random
import tomllib

import polars as pl
import pytest

from modaudit.audit.drafting import draft_for
from modaudit.audit.drafting.guess import Guess

POSTS = [f"This is the post that has number {n}" for n in range(6)]


@pytest.fixture
def init(tmp_path, cli):
    def run(content, name="posts.csv", encoding="utf-8"):
        (tmp_path / name).write_text(content, encoding=encoding)
        status, output = cli("init", tmp_path, "--from", tmp_path / name)
        assert status == 0, output
        written = (tmp_path / "audit.toml").read_text(encoding="utf-8")
        assert cli("plan", tmp_path / "audit.toml")[0] == 0
        assert POSTS[0] not in written + output
        return tomllib.loads(written)["datasets"]["posts"], output

    return run


def with_column(name, values, separator=","):
    rows = zip(["text", *POSTS], [name, *values], strict=True)
    return "".join(f"{text}{separator}{value}\n" for text, value in rows)


@pytest.mark.parametrize(
    ("name", "values", "question"),
    [
        ("class", [0, 1, 2] * 2, 'Which values of "class" are hateful'),
        ("rating", range(6), 'From which number up is "rating" hateful'),
        ("label", ["positive", "neutral", "negative"] * 2, "Which values"),
        ("label", ["normal", "hateful_normal", "abusive"] * 2, "Which values"),
        ("label", [-1, 1] * 3, "Which values"),
    ],
)
def test_an_unclear_label_is_asked_about_and_left_out(init, name, values, question):
    dataset, output = init(with_column(name, values))
    assert "label" not in dataset
    assert output.count("Open question") == 1
    assert question in output


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_it_finds_the_encoding_and_the_header(init, encoding):
    content = "Export für Mai, Juni\n\n" + with_column("Is hate", ["yes", "no"] * 3, ";")
    dataset, _ = init(content, encoding=encoding)
    assert (dataset["encoding"], dataset["label"]) == (encoding, "Is hate")


def test_a_guess_that_later_rows_refute_becomes_a_question(init, monkeypatch):
    monkeypatch.setattr("modaudit.audit.drafting.preview.ROWS", 4)
    dataset, output = init(with_column("label", [0, 1, 0, 1, 0, "unsure"]))
    assert "label" not in dataset
    assert '"unsure" is not a known label' in output


def test_it_asks_for_the_language_of_other_texts(init):
    _, output = init("text\nDas Wetter war heute schön\nWir fahren morgen nach Hause\n")
    assert "Which language" in output


def test_all_raters_of_a_labelling_tools_export_count(init, tmp_path):
    def task(text):
        choices = ["Hateful", "Benign", "Benign"]
        return {
            "data": {"text": text},
            "annotations": [{"result": [{"value": {"choices": [c]}}]} for c in choices],
        }

    _, output = init(json.dumps(list(map(task, POSTS))), "posts.json")
    assert "0 hateful, 6 benign" in output


def test_an_audit_file_that_exists_is_kept(tmp_path, cli):
    (tmp_path / "audit.toml").write_text("seed = 1", encoding="utf-8")
    assert cli("init", tmp_path, "--from", tmp_path / "posts.csv")[0] == 2
    assert (tmp_path / "audit.toml").read_text(encoding="utf-8") == "seed = 1"


def test_users_words_stay_values_or_comments():
    rng = random.Random(0)
    for _ in range(200):
        word = "".join(rng.choices("a \"'\\\n\r\0\x7f\x1b#=[]\u2028😀", k=12))
        lines = Guess({"benign": [word]}, why=word, question=word).lines()
        assert tomllib.loads("\n".join(lines)) == {"benign": [word]}


ONE_IN_TWO, ZEROS = [0, 1] * 3, [0] * 6
SHARES, SCORES = [0, 0, 0, 0.2, 0.6, 0.8], [0.61, 0.72, 0.93, 0.55, 0.98, 0.87]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"target": SHARES, "insult": SHARES}, {"label": "target"}),
        ({"label_1": ZEROS, "label_2": ZEROS, "final_label": ONE_IN_TWO}, {"label": "final_label"}),
        ({"rater1": ZEROS, "rater2": ONE_IN_TWO}, {"column_per_rater": True}),
        ({"toxicity": SCORES, "threat": SHARES, "insult": SHARES}, {"label": None}),
        (
            {"target_gender_women": ZEROS, "annotator_race_black": ZEROS},
            {"group": ["target_gender_women"]},
        ),
        ({"sample_weight": [1, 2] * 3}, {"weight": "sample_weight"}),
        ({"prediction": ONE_IN_TWO, "score": SCORES}, {"confidence": "score"}),
        ({"score": [0, *SCORES[1:]], "error": ["timeout", *[None] * 5]}, {"missing": [0]}),
        ({"score": [5, 90] * 3}, {"kind": "profanity"}),
    ],
)
def test_guesses_by_names_and_values(tmp_path, columns, expected):
    pl.DataFrame({"text": POSTS, **columns}, strict=False).write_csv(path := tmp_path / "a.csv")
    given = tomllib.loads(draft_for(path, tmp_path).toml)
    (dataset,), (moderator,) = given["datasets"].values(), given["moderators"].values()
    assert {key: (dataset | moderator).get(key) for key in expected} == expected
