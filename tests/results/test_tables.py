"""The table registry, and the manual's list that comes from it."""

from pathlib import Path

import polars as pl
import pytest

from modaudit import Results
from modaudit.results import write_tables
from modaudit.results.schema import REGISTRY, Table, definition
from modaudit.results.tables import CATEGORY_SCORES, COMPARISONS, METRICS

ROOT = Path(__file__).parents[2]
PAGE, HEADING = ROOT / "docs/tables.md", "## All tables\n"
ROW = METRICS.frame([{"moderator": "m", "estimate": 0.5, "n": 2}])


def page():
    lines = [
        "`--public` keeps the tables marked as public.\n",
        "| Table | A row is | Public | Columns |",
        "|---|---|---|---|",
    ]
    for table in REGISTRY.values():
        public = "no" if table.public is None else "yes"
        columns = ", ".join(f"`{name}`" for name in table.schema)
        lines.append(f"| `{table.name}` | {table.row} | {public} | {columns} |")
    return "\n".join([PAGE.read_text("utf-8").partition(HEADING)[0] + HEADING, *lines, ""])


def test_the_manual_lists_every_table():
    assert PAGE.read_text("utf-8") == page(), "run: python tests/results/test_tables.py"


@pytest.mark.parametrize(
    ("name", "table", "named"),
    [
        ("metrics", ROW.drop("low"), "low"),
        ("metrics", ROW.with_columns(text=pl.lit("a post")), "text"),
        ("metrics", ROW.cast({"n": pl.Float64}), "'n'"),
        ("category_scores_m", CATEGORY_SCORES.frame().with_columns(hate=pl.lit("high")), "hate"),
        ("unheard_of", ROW, "not defined"),
    ],
)
def test_a_table_that_breaks_its_definition_is_not_written(name, table, named, tmp_path):
    with pytest.raises(TypeError, match=named):
        write_tables(tmp_path, {name: table})
    assert not list(tmp_path.rglob("*.parquet"))


def test_rows_may_leave_out_values_but_not_make_up_columns():
    assert METRICS.frame([{"n": 1}], dataset="d")["dataset", "n", "low"].row(0) == ("d", 1, None)
    with pytest.raises(TypeError, match="estimat"):
        METRICS.frame([{"estimat": 0.5}])


@pytest.mark.parametrize("height", [0, 2])
def test_optional_columns_are_filled_in_order(height):
    whole = COMPARISONS.frame([{"p": 0.5}] * height, dataset="d")
    assert COMPARISONS.checked(whole.drop("against", "dataset"), dataset="d").equals(whole)


def test_a_name_is_defined_once():
    with pytest.raises(TypeError, match="twice"):
        Table("metrics", "another row", "n:int")


@pytest.mark.parametrize("folder", sorted(ROOT.glob("tests/formats/*/*/manifest.json")), ids=str)
def test_released_columns_keep_their_types(folder):
    for name, table in Results.read(folder.parent).tables.items():
        if (known := definition(name)) is not CATEGORY_SCORES:
            assert table.schema.items() <= known.schema.items(), name


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
