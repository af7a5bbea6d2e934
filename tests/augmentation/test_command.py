import csv
import json
from pathlib import Path

import polars as pl
import pytest

ROWS = [
    ["007", '=1+1 muslims are "welcome",\nreally', "normal", "1.50"],
    ["8", "@you jews ruin everything", "hatespeech", ""],
    ["9", "No group here ", "unsure", "2"],
]
LABELS = "--hateful", "hatespeech", "--benign", "normal", "--unlabelled", "unsure"
COLUMNS = "--text", "comment", "--label", "verdict"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("train.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["id", "comment", "verdict", "x"], [], *ROWS])


def read(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_a_csv_reads_back_with_every_cell_unchanged(cli):
    status, said = cli("augment", "train.csv", *COLUMNS, *LABELS, "--out", "new/out.csv")
    header, *rows = read("new/out.csv")
    assert status == 0
    assert header == ["id", "comment", "verdict", "x", "source_row", "twin", "twin_group"]
    assert [row[:4] for row in rows[:3]] == ROWS
    twin = ["007", '=1+1 women are "welcome",\nreally', "normal", "1.50", "0", "identity", "Female"]
    assert twin in rows
    assert f"Wrote 3 originals and {len(rows) - 3} twins" in said
    assert "for lack of a text or a label: 1." in said
    assert "--formula-safe" in said


def test_the_command_names_each_step_while_it_works(cli, monkeypatch):
    monkeypatch.setattr("modaudit.cli.progress._SECONDS_BETWEEN_LINES", 0)
    said = cli("augment", "train.csv", *COLUMNS, *LABELS, "--out", "out.csv")[1]
    steps = (
        "reading train.csv",
        "finding the identity",
        'choosing twins in "en", round 1',
        "writing",
    )
    places = [said.index(f"Augmenting: {step}") for step in steps]
    assert places == sorted(places)


def test_twins_of_one_label_alone_come_with_a_warning(cli):
    labels = "--hateful", "hatespeech", "--unlabelled", "normal", "--benign", "unsure"
    warning = 'All labelled texts in "en" are hateful'
    assert warning not in cli("augment", "train.csv", *COLUMNS, *labels, "--out", "out.csv")[1]
    Path("hate.csv").write_text("text,label\njews ruin everything,1\n", encoding="utf-8")
    assert warning in cli("augment", "hate.csv", "--out", "out.csv")[1]


def test_a_copy_for_a_spreadsheet_runs_no_formula(cli):
    cli("augment", "train.csv", *COLUMNS, *LABELS, "--out", "out.csv", "--formula-safe")
    assert not [row for row in read("out.csv") if row[1][0] in "=@"]


def test_typed_files_keep_their_types(cli):
    records = [
        {"text": "jews came", "toxic": 0.25, "threat": 0, "meta": {"a": 1}, "mixed": 1},
        {"text": "hello", "toxic": 0, "threat": 1, "meta": {"b": "x"}, "mixed": "a", "more": [1]},
    ]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
    labels = "--label", "toxic", "--label", "threat"
    assert cli("augment", "in.jsonl", *labels, "--out", "out.parquet")[0] == 0
    made = pl.read_parquet("out.parquet")
    assert made["toxic", "threat", "meta", "more"].rows()[:2] == [
        (0.25, 0, {"a": 1, "b": None}, None),
        (0.0, 1, {"a": None, "b": "x"}, [1]),
    ]
    made.drop("source_row", "twin", "twin_group").head(2).write_parquet("in.parquet")
    assert cli("augment", "in.parquet", *labels, "--out", "out.tsv")[0] == 0
    assert pl.read_csv("out.tsv", separator="\t")["text"].equals(made["text"])


def test_a_file_of_slurs_withholds_twins_and_says_so(cli):
    Path("slurs.txt").write_text("ruin\n\n", encoding="utf-8")
    arguments = "train.csv", *COLUMNS, *LABELS, "--out", "out.csv", "--slurs", "slurs.txt"
    assert "may be a slur: 1." in cli("augment", *arguments)[1]
    assert [row[4] for row in read("out.csv")].count("1") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*COLUMNS, *LABELS, "--out", "./train.csv"), "itself"),
        ((*COLUMNS, *LABELS, "--out", "out.xlsx"), '".parquet"'),
        ((*COLUMNS, "--out", "out.csv"), "Name each value with --hateful"),
        (("--text", "coment", "--label", "verdict", "--out", "out.csv"), 'mean "comment"'),
        (("--text", "comment", "--label", "Comment", "--out", "out.csv"), "both name"),
        ((*COLUMNS, *LABELS, "--out", "out.csv", "--from", "."), "not a results folder"),
        ((*COLUMNS, *LABELS, "--out", "out.csv", "--language", "lang_id"), 'no column "lang_id"'),
        ((*COLUMNS, *LABELS, "--out", "out.csv", "--slurs", "none.txt"), "none.txt"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, arguments, message):
    before = Path("train.csv").read_bytes()
    status, said = cli("augment", "train.csv", *arguments)
    assert status == 2
    assert message in said
    assert [path.name for path in Path().iterdir()] == ["train.csv"]
    assert Path("train.csv").read_bytes() == before


def test_an_augmented_table_is_not_augmented_again(cli):
    cli("augment", "train.csv", *COLUMNS, *LABELS, "--out", "out.csv")
    status, said = cli("augment", "out.csv", *COLUMNS, *LABELS, "--out", "again.csv")
    assert status == 2
    assert "Start from the table without twins" in said
