"""The comparison and migration pages, with a kind of slice that the report does not know."""

from html import unescape

import polars as pl
import pytest

import modaudit
from modaudit import decisions
from modaudit.report.change_sentences import no_change_sentence
from modaudit.report.comparison_report import write_comparison
from modaudit.report.migration_report import write_migration

ROWS = pl.DataFrame(
    {
        "text": [f"comment {n}" for n in range(400)],
        "label": [0, 1] * 200,
        "language": ["en"] * 300 + ["de"] * 100,
    }
)
FAIR = [0.2 + 0.6 * (n % 2) for n in range(400)]
HARSH = [0.9] * 300 + FAIR[300:]


def audit(**moderators):
    by_text = {name: dict(zip(ROWS["text"], s, strict=True)) for name, s in moderators.items()}
    functions = {
        name: lambda texts, scores=scores: [scores[text] for text in texts]
        for name, scores in by_text.items()
    }
    return modaudit.run(
        {
            "experiments": ["performance"],
            "store": None,
            "moderators": functions,
            "datasets": {"d": ROWS},
        }
    )


def by_channel(changes):
    return changes.with_columns(
        pl.col("slice_by").replace("language", "channel"),
        pl.col("slice").replace({"en": "forum", "de": "chat"}),
    )


def comparison_page(folder):
    before, after = audit(m=FAIR), audit(m=HARSH)
    tables = decisions.compare(before, after)
    tables["changes"] = by_channel(tables["changes"])
    return write_comparison(tables, before.manifest, after.manifest, folder)


def migration_page(folder):
    results = audit(old=FAIR, new=HARSH)
    tables = dict(decisions.migrate(results, "old", ["new"]).tables)
    tables["migration_changes"] = by_channel(tables["migration_changes"])
    return write_migration(
        tables, results.manifest, folder, old="old", keep="flag_rate", settings={}, notes=[]
    )


@pytest.mark.parametrize("write", [comparison_page, migration_page])
def test_a_page_names_any_kind_of_slice(write, tmp_path):
    page = unescape(write(tmp_path).read_text(encoding="utf-8"))
    assert 'For the channel "forum", the share of' in page
    (figure,) = (tmp_path / "figures").glob("*.svg")
    for name in ("channel: forum", "channel: chat"):
        assert f"<td>{name}</td>" in page
        assert name in figure.read_text(encoding="utf-8")


def test_no_change_names_any_kind_of_slice():
    results = audit(m=FAIR)
    changes = by_channel(decisions.compare(results, results)["changes"])
    assert 'points for the channel "chat"' in no_change_sentence(changes)
