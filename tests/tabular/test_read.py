import csv
import io
from collections import Counter

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modaudit.errors import InputError
from modaudit.tabular.layout import ROW, FileFormat
from modaudit.tabular.read import read_table
from modaudit.tabular.write import write_csv

HEADER = ["comment_id", "text", "label"]
ROWS = [("007", 'Café, "quoted"; fine', "0"), ("008", "NA", "1"), ("010", "two\nlines", None)]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def read(tmp_path, content, name="a.csv", columns=HEADER, skipped=None, **form):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, columns, form=FileFormat(**form), skipped=skipped).drop(ROW).rows()


SAME = {
    "clean": as_csv(),
    "byte-order mark": "\ufeff" + as_csv(quoting=csv.QUOTE_ALL),
    "windows": as_csv().replace("\n", "\r\n"),
    "old mac": as_csv().replace("\n", "\r"),
    "semicolons": as_csv(delimiter=";"),
    "excel's hint": "sep=;\n" + as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "title": "Text\nExported on Monday, by us\n\n" + as_csv(),
    "empty rows": as_csv([HEADER, [], ROWS[0], ["", " ", ""], *ROWS[1:], []]),
    "header spelling": as_csv([[" Comment ID", "TEXT ", "Label"], *ROWS]),
    "trailing separator": as_csv([*row, ""] for row in (HEADER, *ROWS)),
    "index column": as_csv([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "two files joined": as_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, variant):
    assert read(tmp_path, SAME[variant]) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be", "mac-roman"])
def test_another_encoding_is_named_not_guessed(tmp_path, encoding):
    content = as_csv().encode(encoding)
    with pytest.raises(InputError, match="encoding ="):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding=encoding) == ROWS


def test_rows_without_data_are_counted_and_the_rest_keep_their_numbers(tmp_path):
    (path := tmp_path / "a.csv").write_text('Title\na,b\n"1\n1",x\n,\na,b\n2,y\n', encoding="utf-8")
    skipped = Counter()
    assert read_table(path, ["a", "b"], skipped=skipped)[ROW].to_list() == [3, 6]
    assert skipped == {"above the header": 1, "empty row": 1, "repeated header": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("comment_id,text,label\n1,well, no,0\n", "row 2 has 4 cells where the header has 3"),
        ("comment_id,text,label\n1,broken\nline,0\n", "row 2 has 2 cells"),
        ('comment_id,text,label\n1,a,0\n2,"open,0\n3,b,1\n', "row 3: a quote is left open"),
        ("comment_id,txt,label\n1,a,0\n", 'no column "text". Did you mean "txt"'),
        ("comment_id,text,text,label\n1,a,b,0\n", '2 columns named "text"'),
        ("comment_id,text,label\n1,a,1\nTotal,,1\n", "row 3 looks like a row of totals"),
        ("1,a,0\n2,b,1\n", 'no column "comment_id"'),
        ("\n\n", "is empty"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_cell_that_equals_the_wanted_name_is_no_header(tmp_path):
    with pytest.raises(InputError, match='no column "text"'):
        read(tmp_path, "comment,type\nhello,image\nhi,text\nhey,text\n", columns=["text"])


def test_quotes_can_be_plain_text(tmp_path):
    content = 'text\tlabel\n"Hi" she said\t0\n'
    with pytest.raises(InputError, match="quoted = false"):
        read(tmp_path, content, "a.tsv", ["text"])
    assert read(tmp_path, content, "a.tsv", ["text"], quoted=False) == [('"Hi" she said',)]


def test_a_lone_column_keeps_its_semicolons(tmp_path):
    assert read(tmp_path, "text\na; b\nc\n", columns=["text"]) == [("a; b",), ("c",)]


def test_every_format_gives_the_same_cells(tmp_path):
    typed = pl.DataFrame(ROWS, HEADER, orient="row").cast({"label": pl.Float64})
    typed.write_parquet(tmp_path / "a[1].parquet")
    typed.write_excel(tmp_path / "a.xlsx")
    typed.cast({"label": pl.Int8}).write_ndjson(tmp_path / "a.jsonl")
    with_nan = typed.fill_null(float("nan"))
    for source in [*tmp_path.iterdir(), with_nan, typed.lazy(), pd.DataFrame(typed.to_dicts())]:
        assert read_table(source, HEADER, optional=["absent"]).drop(ROW).rows() == ROWS


def test_json_lines_may_leave_keys_out_and_keep_numbers_as_written(tmp_path):
    content = '{"ID": 12345678901234567890123}\n\n{"id": 1.50, "text": "cut \\ud83d"}\n'
    assert read(tmp_path, content, "a.jsonl", ["id", "text"]) == [
        ("12345678901234567890123", None),
        ("1.50", "cut \ufffd"),
    ]
    with pytest.raises(InputError, match='Did you mean "text"'):
        read(tmp_path, content, "a.jsonl", ["texts"])


def test_a_pandas_column_may_mix_types_and_hold_half_an_emoji():
    frame = pd.DataFrame({"text": pd.Series(["cut \ud83d", 7, 2.0, None], dtype=object)})
    assert read_table(frame, ["text"])["text"].to_list() == ["cut \ufffd", "7", "2", None]


def test_the_sheet_is_the_one_with_the_columns(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes"])
    for row in (["Title"], [], ["text", "score"], ["a_x000D_\nb", 1.25e-12], ["c"]):
        (book["May"] if "May" in book else book.create_sheet("May")).append(row)
    book.save(path)
    expected = [("a\nb", "1.25e-12", 4), ("c", None, 5)]
    assert read_table(path, ["text", "score"]).rows() == expected

    book.create_sheet("June").append(["text", "score"])
    book.save(path)
    with pytest.raises(InputError, match='sheets "May", "June"'):
        read_table(path, ["text", "score"])
    assert read_table(path, ["text", "score"], form=FileFormat(sheet="may")).rows() == expected


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.xls", "a.csv.gz"])
def test_a_file_that_is_not_what_its_name_says_gets_a_message(tmp_path, name):
    with pytest.raises(InputError, match=r"not a readable|are not read"):
        read(tmp_path, as_csv(), name)


def test_a_wrong_path_suggests_the_file(tmp_path):
    (tmp_path / "comments.csv").touch()
    with pytest.raises(InputError, match=r'Did you mean "comments\.csv"'):
        read_table(tmp_path / "coments.csv", ["text"])


@given(
    texts=st.lists(st.text("ab ,;\t|\"'\\\n#é", max_size=8), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_separator(tmp_path_factory, texts, separator):
    content = as_csv([["id", "text"], *enumerate(texts)], delimiter=separator)
    found = read(tmp_path_factory.getbasetemp(), content, columns=["text"])
    assert found == [(text.strip() or None,) for text in texts]


def test_written_cells_are_never_formulas(tmp_path):
    frame = pl.DataFrame(
        {
            "=name": ["=1+1", " @x", "-2", "a=b"],
            "groups": [["+A", "B"], [], None, ["C"]],
            "number": [-0.5, None, 1.0, 2.0],
        }
    )
    write_csv(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=name", "groups", "number"],
            ["'=1+1", "'+A; B", "-0.5"],
            ["' @x", "", ""],
            ["'-2", "", "1.0"],
            ["a=b", "C", "2.0"],
        ]
