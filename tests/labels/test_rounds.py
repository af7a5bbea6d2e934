"""A draw's shared texts stay hidden until all have labelled them, and a later change is stated."""

import json

import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

import modaudit
from modaudit.coding.labels import labels_to_show
from modaudit.coding.labels.session import RaterSession
from modaudit.errors import InputError
from tests.labels.samples import draw, posts, read, write
from tests.traffic import platform

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Team:
    """Ana has labelled her texts. Ben differs on every third of the 20 that they share."""

    def __init__(self, home, cli):
        self.cli, self.audit = cli, platform.Platform(home, platform.posts(300, hate=0.4))
        self.audit.run()
        self.audit.draw(40)
        self.folder = self.audit.folder
        self.label("raters", "ana", "ben", "--overlap", "0.5")
        hers, his = (read(self.audit.sheet(name)) for name in ("ana", "ben"))
        self.ana = {row["item_id"]: int(row["label"]) for row in hers}
        shared = [row["item_id"] for row in his if row["item_id"] in self.ana]
        self.ben = {item: self.ana[item] ^ (at % 3 == 0) for at, item in enumerate(shared)}
        self.give("ana", self.ana.items())

    def label(self, command, *arguments, status=0):
        ended, printed = self.cli("label", command, self.folder, *arguments)
        assert ended == status, printed
        return " ".join(printed.split())

    def give(self, rater, labels, *options, status=0):
        sheet = write(self.audit.home / "sheet.csv", labels)
        return self.label("import", sheet, "--rater", rater, *options, status=status)

    def outputs(self):
        """The folder, and what a public run and a bundle make of it."""
        home = self.audit.home
        yield self.folder
        public = "--public", "--out", home / "public", "--labels", self.folder
        assert self.cli("run", self.audit.audit_file(), *public)[0] == 0
        yield home / "public"
        assert self.cli("bundle", self.folder, "--out", home / "b.zip")[0] == 0
        status, said = self.cli("verify", home / "b.zip", "--out", home / "again")
        assert status == 0, said
        yield home / "again"

    @property
    def agreement(self):
        return modaudit.Results.read(self.folder).label_agreement.row(0, named=True)


@pytest.fixture
def team(tmp_path, cli):
    return Team(tmp_path / "platform", cli)


def test_an_unfinished_round_is_in_no_output(team):
    begun = list(team.ben.items())[:4]
    printed = team.give("ben", begun)
    assert ("kappa" in printed, "Still labelling: ben (16 left)" in printed) == (False, True)
    assert "Disputed" not in team.label("raters")
    for name in ("ana", "ben", "lead"):
        sheet = team.audit.home / f"disputes-{name}.csv"
        assert "--done NAME" in team.label("export", sheet, "--rater", name, "--reconcile")
        assert read(sheet) == []
        assert RaterSession(team.folder, name).reveal()["disputes"] == []
    for row in begun[:2]:  # one is disputed and one is not, which must not show
        assert "cannot be settled yet" in team.give("lead", [row], "--reconcile", status=2)

    for folder in team.outputs():
        results = modaudit.Results.read(folder)
        assert results.label_agreement["kappa", "n", "disputed"].rows() == [(None, 0, 0)]
        assert "No agreement yet" in (folder / "report.html").read_text(encoding="utf-8")
        assert results.label_samples["labelled"][0] == 28  # Ana's 30, less two ties
        for name in {"labels", "ratings"} & {*results.tables}:
            assert set(results[name].drop_nulls("label")["item_id"]) == team.ana.keys() - team.ben
        if (votes := results.evidence.get("label_votes")) is not None:
            assert votes["label"].count() == 10

    assert "kappa" in team.give("ben", team.ben.items())  # his own texts are still to do
    expected = cohen_kappa_score([team.ana[item] for item in team.ben], list(team.ben.values()))
    assert (team.agreement["kappa"], team.agreement["note"]) == (pytest.approx(expected), None)


def test_a_kappa_from_labels_given_again_says_so_everywhere(team):
    team.give("ben", team.ben.items())
    matching = [(item, team.ana[item]) for item in team.ben]
    assert "Not taken: the label for 7 texts" in team.give("ben", matching)
    assert "not blind" in team.label("undo")
    printed = team.give("ben", matching)
    assert "kappa is 1.00" in printed
    assert "for 7 texts, labels were given, changed or taken back" in printed
    for folder in team.outputs():
        assert "not blind" in modaudit.Results.read(folder).label_agreement["note"][0]
        assert "not blind" in (folder / "report.html").read_text(encoding="utf-8")


def test_the_same_labels_under_the_right_name_are_blind_but_not_a_choice_of_them(team):
    team.label("raters", "ana", "bne")
    team.give("bne", team.ben.items())
    before = team.agreement
    team.label("undo")
    team.label("raters", "ana", "ben")
    team.give("ben", team.ben.items())
    assert (team.agreement, before["n"]) == (before, 20)

    team.label("undo")
    team.give("ben", [row for row in team.ben.items() if row[1] == team.ana[row[0]]])
    team.label("raters", "--done", "ben")
    assert (team.agreement["kappa"], "for 7 texts" in team.agreement["note"]) == (1, True)


def test_the_others_go_on_without_a_rater_who_stops(team):
    rows = list(team.ben.items())
    team.give("ben", rows[:12])
    assert 'Did you mean "ben"' in team.label("raters", "--done", "benn", status=2)
    assert "of 12 shared texts" in team.label("raters", "--done", "ben")
    assert team.agreement["note"] is None
    assert "for 8 texts" in team.give("ben", rows)  # he came back, and may have seen it all
    team.audit.draw(20)
    team.audit.label(rater="ana")
    assert "draw 2" in team.label("raters")
    assert (team.agreement["n"], "hidden" in team.agreement["note"]) == (20, True)


def test_a_run_without_the_last_shared_text_ends_no_round(team):
    *rows, (last, _) = team.ben.items()
    team.give("ben", rows)
    team.audit.rows = team.audit.rows.filter(pl.col("id") != last)
    team.audit.run()
    assert "no longer in the audit: 1." in team.give("ben", rows)
    assert team.agreement["n"] == 0


def shown(folder):
    return set(labels_to_show(folder).shown_ratings["rater"])


def test_without_a_split_a_round_waits_for_whoever_was_given_texts(folder, give, to_do):
    draw(folder, posts(10))
    give("ana", dict.fromkeys(posts(10), 1))
    to_do("lead", "--reconcile")
    overlap = to_do("ben")
    RaterSession(folder, "eva").item("1", False)
    assert "Still labelling: eva (2 left)" in give("ben", dict.fromkeys(overlap, 0))
    assert shown(folder) == {"ana"}
    give("eva", dict.fromkeys(overlap, 0))
    assert shown(folder) == {"ana", "ben", "eva"}


def test_a_later_raters_labels_stay_hidden_until_she_has_finished(folder, label, give, to_do):
    draw(folder, posts(2))
    label("raters", "--overlap", "1")
    give("ana", {"p0": 1, "p1": 1})
    give("ben", {"p0": 0, "p1": 1})
    ana = RaterSession(folder, "ana")
    assert len(ana.reveal()["disputes"]) == 1
    give("eva", {"p0": "?"})
    assert (shown(folder), "eva" in json.dumps(ana.state())) == ({"ana", "ben"}, False)
    with pytest.raises(InputError, match="not on your list"):
        ana.item("1", True)
    give("eva", {"p1": 1})
    assert ana.reveal()["disputes"][0]["given"]["eva"] == "unsure"


def test_a_note_without_a_label_hides_no_finished_round(folder, label, give, to_do, new_path):
    draw(folder, posts(1))
    give("ana", {"p0": 1})
    give("ben", {"p0": 0})
    sheet = write(new_path(), [("p0", "", "a remark")], ("item_id", "label", "note"))
    label("import", sheet, "--rater", "eva")
    assert to_do("lead", "--reconcile") == ["p0"]


def test_a_refusal_of_locked_rows_does_not_advise_undo(folder, label, give):
    draw(folder, posts(2))
    label("raters", "--overlap", "0")
    give("ana", {"p0": 1})
    give("ben", {"p0": 0, "p1": 0})
    labels_to_show(folder)
    printed = give("ben", {"p0": 1, "p1": 1})
    assert ["replaced 1" in printed, "Not taken" in printed, "undo" in printed] == [
        True,
        True,
        False,
    ]
