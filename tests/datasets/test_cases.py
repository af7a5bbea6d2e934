"""One table in the shapes in which users' files come. The figures are from the files' README."""

import tomllib

import pytest

import modaudit
from modaudit.audit.drafting import draft_for

GROUP = {"group": "group"}
CASES = {
    "clean.csv": GROUP,
    "packed.jsonl.gz": GROUP,
    "array.json": GROUP,
    "perspective-replies.jsonl": {"text": "request.comment.text"},
    "no-header.tsv": {"hateful": "OFFENSE", "benign": "OTHER"},
    "row-per-rater.csv": {"id": "id", "raters": "majority"},
    "column-per-label.csv": {
        "label": ["insult", "identity_hate"],
        "group": ["black", "muslim"],
        "unlabelled": [-1],
    },
    "compound-labels.csv": {"label": "sentiment", "benign": ["normal"], "hateful": "rest"},
    "compound-labels.csv, rated": {"label": "rating", "label_cut": 4},
    "texts.csv": {"id": "id", "labels_from": "labels.csv"},
    "label-studio.csv": GROUP,
    "loose-groups.csv": GROUP,
}


def check_figures(results, case):
    found = {(r["slice"], r["metric"]): r for r in results["metrics"].to_dicts()}
    expected = {("all", "fpr"): 2 / 8, ("all", "fnr"): 1 / 4, ("all", "auc"): 30 / 32}
    if "group" in CASES[case]:
        expected |= {("Black", "fpr"): 1 / 4, ("Black", "fnr"): 1 / 2}
        expected |= {("Muslim", "fpr"): 1 / 3, ("Muslim", "fnr"): 0}
        assert {*results["metrics"].filter(slice_by="group")["slice"]} == {"Black", "Muslim"}
    assert {key: found[key]["estimate"] for key in expected} == pytest.approx(expected)
    assert (found["all", "fpr"]["n"], found["all", "fnr"]["n"]) == (8, 4)
    assert found["all", "fpr"]["missing"] == (2 if "loose" in case else 0)


@pytest.mark.parametrize("case", CASES)
def test_every_shape_gives_the_same_figures(shared, case, monkeypatch):
    monkeypatch.chdir(shared / "cases")
    source = {"path": case.partition(",")[0], "text": CASES[case].get("text", "text")}
    if case == "no-header.tsv":
        source["columns"] = ["text", "label", "score"]
    answers = {"format": "perspective"} if "replies" in case else {"scores": ["score"]}
    audit = {
        "experiments": ["performance"],
        "store": None,
        "datasets": {"d": {"kind": "table", "label": "label", **source, **CASES[case]}},
        "moderators": {"m": {"kind": "recorded", **source, **answers}},
    }
    check_figures(modaudit.run(audit), case)


@pytest.mark.parametrize("case", [case for case in CASES if "," not in case])
def test_init_guesses_each_of_them(shared, case, tmp_path, cli):
    status, output = cli("init", tmp_path, "--from", shared / "cases" / case)
    assert (status, "question" in output) == (0, False)
    check_figures(modaudit.run(tmp_path / "audit.toml"), case)


NO_TEXTS = ("labels.csv", "hatecheck_commercial.csv", "target_groups.csv", "post_id_divisions.json")
# From the data's README.
HATEFUL = {"gc.csv": "151 hateful", "tweets_with_dialect.csv": "1,430 hateful"}
KINDS = {"annotated_train.csv": "toxigen", "dataset_val_test.json": "hatexplain"}


def test_init_reads_the_real_files_or_asks(shared, tmp_path):
    files = [p for p in (shared / "data").rglob("*") if p.suffix in (".csv", ".json", ".gz")]
    asked = set()
    for path in [*files, shared / "cases" / "labels.csv"]:
        if path.name in NO_TEXTS:
            with pytest.raises(modaudit.InputError, match=r"Which file holds|not a list of rows"):
                draft_for(path, tmp_path)
            continue
        draft = draft_for(path, tmp_path)
        given = tomllib.loads(draft.toml)
        modaudit.Audit.parse(given, where=path.name)
        (dataset,) = given["datasets"].values()
        assert len(draft.questions) <= 1
        asked |= {path.name for _ in draft.questions}
        assert HATEFUL.get(path.name, "") in draft.facts[0]
        assert KINDS.get(path.name, dataset["kind"]) == dataset["kind"]
        if "wikipedia_2k" in path.name:  # a service's scores are no labels
            assert "label" not in dataset
    assert not asked & HATEFUL.keys()
