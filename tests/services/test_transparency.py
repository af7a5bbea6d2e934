import polars as pl
import pytest

from modaudit.errors import InputError
from modaudit.moderators import registry, transparency
from modaudit.report.sections.transparency import build
from modaudit.results import Manifest, ModeratorRecord, Results
from modaudit.results.tables import TRANSPARENCY
from tests.services.calls import VENDORS

OWN = """
[criteria]
appeals = "Appeals"

[services.ours]
as_of = 2026-11-02
source = "<b>Handbook</b>"
answers = { appeals = true, ethics = false }

[services.openai]
as_of = 2027
source = "A later reading"
answers.model_date = 2024-09-26
"""


def answers(table, moderator):
    return dict(table.filter(moderator=moderator)["criterion", "answer"].iter_rows())


def with_file(tmp_path, text):
    (tmp_path / "own.toml").write_text(text, encoding="utf-8")
    return TRANSPARENCY.frame(
        transparency.compare({"ours": "http", "theirs": "openai"}, tmp_path / "own.toml")
    )


def test_the_published_table():
    table = TRANSPARENCY.frame(transparency.compare({kind: kind for kind in [*VENDORS, "python"]}))
    assert table["moderator"].unique(maintain_order=True).to_list() == VENDORS
    assert answers(table, "google")["Model version"] == "PaLM 2"
    assert table.filter(criterion="Caveats", answer="yes")["kind"].to_list() == ["perspective"]
    assert answers(table, "amazon-comprehend")["Caveats"] == "not stated"
    assert answers(table, "mistral")["Caveats"] is None
    assert table.filter(pl.col("answer").is_not_null())["source", "as_of"].null_count().row(0) == (
        0,
        0,
    )


def test_users_extend_it(tmp_path):
    table = with_file(tmp_path, OWN)
    given = {key: value for key, value in answers(table, "ours").items() if value}
    assert given == {"Appeals": "yes", "Ethical considerations": "not stated"}
    theirs = table.filter(moderator="theirs")
    assert theirs.filter(criterion="Model date")["answer", "as_of"].row(0) == ("2024-09-26", "2027")
    assert "Table 6" in theirs.filter(criterion="Tutorials")["source"].item()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OWN.replace("ethics", "ethic"), 'Did you mean "ethics"'),
        (OWN.replace('source = "A later reading"', ""), "services.openai.source: is required"),
        ("format_version = 2\nnew = 1", "newer modaudit"),
    ],
)
def test_a_wrong_file(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        with_file(tmp_path, text)


def test_the_report_section(tmp_path):
    records = {
        "ours": ModeratorRecord(kind="http", price="$3 per 1,000 texts"),
        "theirs": ModeratorRecord(kind="openai"),
    }
    tables = {"transparency": with_file(tmp_path, OWN)}
    body = build(Results(tables, Manifest(moderators=records))).body
    for shown in ("$3 per 1,000 texts", "Appeals", "&lt;b&gt;Handbook", "as of 2026-11-02"):
        assert shown in body
    local = Manifest(moderators={"local": ModeratorRecord(kind="python")})
    assert (
        build(Results({"transparency": TRANSPARENCY.frame(transparency.compare({}))}, local))
        is None
    )


def test_the_command_lists_every_kind(cli):
    status, output = cli("moderators")
    assert status == 0
    lines = {line.split()[0]: line for line in output.splitlines() if line.strip()}
    assert set(registry.kinds()) <= set(lines)
    assert "Cannot be loaded" not in output
    assert "2026-12-31" in lines["perspective"]
    assert "MISTRAL_API_KEY" in lines["mistral"]
