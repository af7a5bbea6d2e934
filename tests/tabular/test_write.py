import csv

import polars as pl

from modaudit.tabular.sizes import rows_at_once
from modaudit.tabular.write import write_csv


def test_a_table_of_long_texts_is_written_in_parts_as_one_file(tmp_path):
    rows = [[str(row), f"={row}" + "x" * 100_000] for row in range(400)]
    frame = pl.DataFrame(rows, ["id", "text"], orient="row")
    assert rows_at_once(frame) < frame.height / 2
    write_csv(frame, path := tmp_path / "long.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["id", "text"], *([a, f"'{b}"] for a, b in rows)]
