"""Votes, label columns, ratings, label files and loosely typed groups."""

import json

import krippendorff
import numpy as np
import polars as pl
import pytest

import modaudit
from modaudit.errors import InputError
from tests.datasets.helpers import group_sizes, load


def table(columns, **settings):
    size = len(next(iter(columns.values())))
    frame = pl.DataFrame({"text": [f"post {n}" for n in range(size)], **columns}, strict=False)
    return load(frame=frame, **settings)


def labels(columns, **settings):
    return table(columns, **settings).rows["label"].to_list()


def votes(seed):
    """Raters by posts, with NaN where one gave no vote."""
    random = np.random.default_rng(seed)
    matrix = (random.random((5, 40)) < random.beta(0.5, 0.5, 40)).astype(float)
    matrix[1:][random.random((4, 40)) < 0.4] = np.nan
    return matrix


def long_form(matrix):
    rater, post = np.nonzero(~np.isnan(matrix))
    return {"id": post, "text": [f"post {n}" for n in post], "label": matrix[rater, post]}


RULES = {
    "majority": lambda yes, no: None if yes == no else int(yes > no),
    "any": lambda yes, no: int(yes > 0),
    "unanimous": lambda yes, no: None if yes and no else int(yes > 0),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_votes_in_rows_in_columns_or_in_a_list_decide_alike(rule, seed):
    matrix = votes(seed)
    expected = [RULES[rule]((post == 1).sum(), (post == 0).sum()) for post in matrix.T]
    assert labels(long_form(matrix), raters=rule, id="id") == expected
    assert labels(long_form(matrix), raters=rule) == expected
    wide = {f"r{n}": row for n, row in enumerate(matrix)}
    assert labels(wide, raters=rule, label=list(wide), column_per_rater=True) == expected
    lists = [json.dumps([int(v) for v in post if v >= 0]) for post in matrix.T]
    assert labels({"label": lists}, raters=rule) == expected


@pytest.mark.parametrize("public", [False, True])
def test_the_report_has_krippendorffs_alpha(tmp_path, public):
    matrix = votes(0)
    frame = pl.DataFrame(long_form(matrix))
    audit = {
        "experiments": ["performance"],
        "store": None,
        "datasets": {"d": {"kind": "table", "frame": frame, "raters": "any"}},
        "moderators": {"m": lambda texts: [0.1] * len(texts)},
    }
    modaudit.run(audit, out=tmp_path, public=public)
    raters = modaudit.Results.read(tmp_path).manifest.datasets["d"].raters
    alpha = krippendorff.alpha(matrix, level_of_measurement="nominal")
    assert raters.low < raters.alpha == pytest.approx(alpha)
    assert f"alpha is {alpha:.2f}" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_rater_has_one_vote_and_a_group_needs_half_of_them():
    columns = {
        "text": ["a"] * 5,
        "who": ["x", "x", "x", "y", "z"],
        "label": [1, 1, 1, 0, 0],
        "group": ["Roma", "Black", "Asian", "black", None],
    }
    corpus = table(columns, raters="majority", rater="who")
    assert corpus.rows["label", "groups"].rows() == [(0, ["Black"])]
    assert labels(columns, raters="majority") == [1]


def test_votes_without_the_setting_are_pointed_out():
    columns = long_form(votes(0))
    with pytest.raises(InputError, match='raters = "majority"'):
        table(columns)
    assert 'raters = "majority"' in " ".join(table(columns, id=None).notes)


def test_label_columns_need_a_no_in_each():
    columns = {"a": [1, 0, 0, None, None], "b": [None, 0, None, 1, None]}
    assert labels(columns, label=["a", "b"]) == [1, 0, None, 1, None]
    assert labels(columns, label=["a", "b"], benign=[""]) == [1, 0, 0, 1, 0]


def test_labelling_tools_lists_are_labels():
    cells = ['["hate"]', '{"choices": ["Not hateful"]}', "[]", "hate"]
    assert labels({"label": cells}) == [1, 0, None, 1]
    assert labels({"label": cells}, benign=["[]"]) == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        ([0, 1, 3.5, 4, 7], {"label_cut": 4}, [0, 0, 0, 1, 1]),
        ([0, 1, 2, 3], {"label_cut": 1}, [0, 1, 1, 1]),
        ([-2.5, -0.3, 0.6, 3], {"label_cut": 0.5}, [0, 0, 1, 1]),
        ([-1, 1, 5], {"label_cut": 4, "unlabelled": [-1]}, [None, 0, 1]),
        ([-1, 0, 1], {"label_cut": 1, "benign": [-1]}, [0, 0, 1]),
        (
            ["OK", "rude", "?", None],
            {"hateful": "rest", "benign": "ok", "unlabelled": "?"},
            [0, 1, None, None],
        ),
        ([0, 1, 2.0], {"hateful": "rest", "benign": [2]}, [1, 1, 0]),
    ],
)
def test_ratings_and_the_rest(cells, settings, expected):
    assert labels({"label": [c if c is None else str(c) for c in cells]}, **settings) == expected


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"label": [-1, 1, 5]}, {"label_cut": 4}, '"-1" may be a code for "not rated"'),
        ({"label": [99, 1, 5]}, {"label_cut": 4}, '"99" may be a code'),
        ({"label": [0, 30, 80]}, {"label_cut": 0.5}, "Give the cut on that scale"),
        ({"label": [1, 2, 5]}, {}, "For a rating, give label_cut"),
        ({"label": ["ok", "NULL"]}, {"hateful": "rest", "benign": "ok"}, "does not look like hate"),
        *(
            ({"label": ["0", value]}, {"hateful": "rest", "benign": [0, "a"]}, "not look like hate")
            for value in ("-1", "Unsure", "not_hate", "A.", "a#0")
        ),
        ({"label": [9, 1, 5]}, {"label_cut": 4}, '"9" may be a code'),
        ({"a": [1, 0], "b": [0, 0]}, {"label": ["a", "b"], "raters": "any"}, "column_per_rater"),
        ({"weight": ["900", "2.700"]}, {}, "decimals or thousands"),
        (
            {"label": ["friendly", "x"]},
            {"hateful": "rest", "benign": "freindly"},
            'mean "friendly"',
        ),
        ({"label": ["[1, 0, 0]"]}, {}, "If they are votes"),
        ({"id": [1, 1], "label": [0, 1]}, {"raters": "any"}, 'differ in "text"'),
        ({"id": ["5.7E+17"] * 2}, {}, "rounded by a spreadsheet"),
        ({"id": ["5,70E+17"] * 2, "label": [0, 1]}, {"raters": "any"}, "rounded by a spreadsheet"),
        ({"id": ["570000000000001000"] * 3}, {}, "rounded by a spreadsheet"),
        ({"id": ["1", "NULL"]}, {}, "is no id"),
        ({"group": ['{"Black": 1, "Muslim": 0}']}, {}, "holds nested fields"),
        ({"a": ["Black"]}, {"group": ["a"]}, "each is one group"),
    ],
)
def test_what_could_give_a_wrong_figure_is_refused(columns, settings, message):
    with pytest.raises(InputError, match=message):
        table(columns, **settings)


def test_labels_and_groups_from_a_file_without_a_header(tmp_path):
    (path := tmp_path / "l.csv").write_text("b,OFF,Black\nzz,OFF,\na,NOT,\n", encoding="utf-8")
    file = {"path": path, "columns": ["tweet", "label", "group"], "id": "tweet"}
    settings = {"label": "label", "group": "group", "hateful": "OFF", "benign": "NOT", "id": "id"}
    corpus = table({"id": ["a", "b", "c"]}, labels_from=file, **settings)
    assert corpus.rows["label", "groups"].rows() == [(0, []), (1, ["Black"]), (None, [])]
    assert "l.csv" in corpus.file_hashes
    assert "Labels whose id no text has are not used: 1" in " ".join(corpus.notes)
    with pytest.raises(InputError, match="no id matches"):
        table({"id": ["1", "2"]}, labels_from=file, **settings)


def test_no_group_comes_about_silently():
    cells = ["NULL", "N/A", "-", "nan", "None", "Black.", '"black"', "Roma", "roma.", "Roma#Black"]
    corpus = table({"group": [*cells, "Black/Roma"]})
    assert group_sizes(corpus) == {"Black": 3, "Roma": 3, "Black/Roma": 1}
    notes = " ".join(corpus.notes)
    assert '"NULL", "None", "nan" is read as no group' in notes
    assert '"Black/Roma" is read as one group' in notes
    assert group_sizes(table({"group": ["NA"]}, groups={"NA": "Native"})) == {"Native": 1}
    assert 'group = ["group"]' in " ".join(table({"group": [0, 1]}).notes)


def test_a_mark_for_no_value_is_no_cluster_variation_or_slice():
    cells = ["NULL", "NULL", "#N/A", "a"]
    rows = table({"cluster": cells, "variation": cells, "x": cells}, slices=["x"]).rows
    assert rows["cluster"].n_unique() == 4
    assert rows["variation"].to_list() == rows["slice_x"].to_list() == [None, None, None, "a"]


def annotation(**answers):
    return {"result": [{"from_name": n, "value": {"choices": c}} for n, c in answers.items()]}


def test_a_raters_ticks_are_one_vote_on_one_question():
    raters = [
        annotation(harm=["Insult", "Threat", "Abuse"], target=["Roma", "Black"]),
        annotation(harm=["OK"], target=["black"]),
        annotation(harm=["OK"], target=[]),
    ]
    columns = {"annotations": [json.dumps(raters)]}
    settings = {"raters": "majority", "benign": "OK", "hateful": "rest"}
    field = "annotations.result.{}.value.choices".format
    corpus = table(columns, label=field("harm"), group=field("target"), **settings)
    assert corpus.rows["label", "groups"].rows() == [(0, ["Black"])]
    assert corpus.votes.counts == [(1, 2, 1)]
    with pytest.raises(InputError, match='several questions: "harm", "target"'):
        table(columns, label="annotations.result.value.choices", **settings)
    rows = {"text": ["a"] * 3, "label": ['["Insult", "Threat", "Abuse"]', '["OK"]', "OK"]}
    assert table(rows, **settings).votes.counts == [(1, 2, 1)]


def test_a_file_that_lists_only_the_hateful_ids_as_pandas_wrote_them(tmp_path):
    (path := tmp_path / "l.csv").write_text("id,label\n2.0,1\n", encoding="utf-8")
    settings = {"id": "id", "label": "label", "labels_from": path}
    assert labels({"id": [1, 2]}, **settings) == [None, 1]
    assert labels({"id": [1, 2]}, benign=[""], **settings) == [0, 1]


def test_a_log_of_batches_is_a_dataset_too():
    frame = pl.DataFrame({"input": ['["a", "b "]', "c", '["d"]'], "y": [0, 1, 0]})
    assert load(frame=frame, text="input").rows["text"].to_list() == ["a", "b", "c", "d"]
    with pytest.raises(InputError, match="lists several texts"):
        load(frame=frame, text="input", label="y")
