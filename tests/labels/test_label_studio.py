"""Exports in the shapes of Label Studio's task format and of its SDK's converter."""

import csv
import json

import pytest

from tests.labels.samples import draw, final, posts, ratings, write

TIME = "2026-03-09T22:16:08.728353Z"


def annotation(who, choice, note=None, time=TIME, **more):
    result = [{"from_name": "verdict", "type": "choices", "value": {"choices": [choice]}}]
    if note:
        result.append({"from_name": "why", "type": "textarea", "value": {"text": [note]}})
    return {
        "completed_by": who,
        "result": result,
        "was_cancelled": False,
        "updated_at": time,
    } | more


def task(number, *annotations):
    data = {"item_id": f"p{number}", "text": f"post number {number}", "label": "", "note": ""}
    predictions = [{"result": annotation(0, "hateful")["result"]}]
    return {"id": 90 + number, "data": data, "annotations": annotations, "predictions": predictions}


def flat(number, who, choice):
    own = {"id": 90 + number, "annotator": who, "annotation_id": 5, "lead_time": 4.2}
    return task(number)["data"] | own | {"created_at": TIME, "sentiment": choice}


@pytest.fixture
def export(folder, tmp_path):
    draw(folder, posts(4))

    def save(records, suffix=".json"):
        path = tmp_path / f"project-1{suffix}"
        if suffix == ".json":
            path.write_text(json.dumps(records, indent=2))
            return path
        names = sorted(records[0])
        rows = [[record[name] for name in names] for record in records]
        separator = "\t" if suffix == ".tsv" else ","
        return write(path, rows, names, quoting=csv.QUOTE_NONNUMERIC, delimiter=separator)

    return save


def test_json_gives_each_annotators_latest_answer(folder, label, export):
    ben = {"id": 2, "email": "ben@example.test"}
    tasks = [
        task(0, annotation(1, "Hateful", "a threat"), annotation(ben, "Benign")),
        task(1, annotation(1, "Benign", time="2026-04"), annotation(1, "Hateful")),
        task(2, annotation(1, "Hateful", was_cancelled=True), annotation(ben, "Unsure")),
        task(3),
    ]
    label("import", export(tasks))
    assert ratings(folder, "annotator 1") == {"p0": "hateful", "p1": "benign"}
    assert ratings(folder, "annotator 1", column="note") == {"p0": "a threat"}
    assert ratings(folder, "ben@example.test") == {"p0": "benign", "p2": "unsure"}


@pytest.mark.parametrize("suffix", [".json", ".csv", ".tsv"])
def test_flat_exports_with_the_users_own_choices(folder, label, export, suffix):
    path = export([flat(0, 1, "Remove"), flat(1, 1, "Keep"), flat(2, "", "")], suffix)
    assert "--hateful" in label("import", path, "--rater", "ana", status=2)
    label("import", path, "--rater", "ana", "--hateful", "remove", "--benign", "keep")
    assert ratings(folder, "ana") == {"p0": "hateful", "p1": "benign"}


def test_an_annotator_stays_one_rater_as_the_project_grows(folder, label, export):
    label("import", export([flat(0, 1, "hateful")]), "--rater", "ana")
    both = export([flat(0, 1, "hateful"), flat(0, 2, "benign")])
    assert "1 new" in label("import", both, "--rater", "ana")
    label("rename", "annotator 2", "ben")
    assert "2 stored already" in label("import", both)
    assert (ratings(folder, "ana"), ratings(folder, "ben")) == ({"p0": "hateful"}, {"p0": "benign"})


def test_one_of_several_questions_is_chosen(folder, label, export):
    path = export([flat(0, 1, "hateful") | {"spam": "no"}], ".csv")
    assert "--column" in label("import", path, status=2)
    label("import", path, "--column", "sentiment")
    assert final(folder) == {"p0": 1}


@pytest.mark.parametrize(
    ("records", "problem"),
    [
        ([{"data": {"text": "no id"}}], 'task 1 is not a Label Studio task with an "item_id"'),
        ([task(0), 7], "task 2 is not"),
        ([task(0, {"result": "none"})], "task 1 is not"),
        ([flat(0, 1, "")], "holds no choice yet"),
        ([], "holds no choice yet"),
        ([flat(0, 1, {"choices": ["hateful", "benign"]})], "is not a known label"),
        ([flat(9, 1, "hateful")], "was not drawn"),
    ],
)
def test_a_wrong_export_is_explained(label, export, records, problem):
    assert problem in label("import", export(records), status=2)
