"""Random tables, saved by other libraries in every shape, and then damaged."""

import csv
import gzip
import io
import json
import random
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular import json_rows
from modaudit.tabular.layout import ROW, FileFormat
from modaudit.tabular.lists import split_cells
from modaudit.tabular.read import read_records, read_table

NAMES = ["id", "text", "label"]
NESTED = ["id", "post.body.text", "votes.0.label"]
PIECES = [*"ab ,;\t|\"'\\\n{}[]:.#=é字😀", "null", "NaN", '{"a": 1}', "\r\n"]


def random_rows(seed):
    rng = random.Random(seed)
    return [
        (str(rng.getrandbits(63)), f"x{''.join(rng.choices(PIECES, k=8))}y", rng.choice("01"))
        for _ in range(rng.randint(2, 12))
    ]


def flat(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


def nested(rows):
    return [
        {"id": int(id_), "post": {"body": {"text": text}}, "votes": [{"label": int(label)}]}
        for id_, text, label in rows
    ]


def delimited(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def written(write):
    write(content := io.BytesIO())
    return content.getvalue()


def by_pandas(rows, method):
    frame = pd.DataFrame(flat(rows))
    return written(lambda to: frame.to_csv(to, index=False, compression=method))


def zipped(members):
    def write(to):
        with zipfile.ZipFile(to, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return written(write)


def workbook(rows, **options):
    return written(lambda to: pl.DataFrame(flat(rows)).write_excel(to, **options))


def in_cells(rows, spell):
    cells = [(r["id"], spell(r["post"]), spell(r["votes"])) for r in nested(rows)]
    return delimited([("id", "post", "votes"), *cells])


SHAPES = {
    "a.csv.gz": lambda rows: by_pandas(rows, "gzip"),
    "a.CSV.BZ2": lambda rows: by_pandas(rows, "bz2"),
    "a.csv.xz": lambda rows: by_pandas(rows, "xz"),
    "a.jsonl.zst": lambda rows: pa.compress(lines(flat(rows)), "zstd", asbytes=True),
    "a.zip": lambda rows: zipped(
        {"d/a.tsv": delimited([NAMES, *rows], "\t"), "README": "a", "__MACOSX/d/._a.tsv": "b"}
    ),
    "xlsx.zip": lambda rows: zipped({"a.xlsx": workbook(rows)}),
    "array.json": lambda rows: json.dumps(flat(rows)).encode(),
    "indented.json.gz": lambda rows: gzip.compress(json.dumps(flat(rows), indent=2).encode()),
    "envelope.json": lambda rows: json.dumps({"count": 1, "data": flat(rows)}).encode(),
    "objects.json": lambda rows: "\n".join(json.dumps(r, indent=1) for r in flat(rows)).encode(),
    "lists.json": lambda rows: json.dumps([NAMES, *rows]).encode(),
    "bare.csv": lambda rows: delimited(rows, ";"),
    "bare.tsv": lambda rows: delimited(rows, "\t"),
    "bare.json": lambda rows: json.dumps(rows).encode(),
    "bare.jsonl": lines,
    "bare.xlsx": lambda rows: workbook(rows, include_header=False),
    "bare but for a header.csv": lambda rows: delimited([map(str.upper, NAMES), *rows]),
    "nested.jsonl": lambda rows: lines(nested(rows)),
    "nested.json": lambda rows: json.dumps(nested(rows)).encode(),
    "nested.parquet": lambda rows: written(pl.DataFrame(nested(rows)).write_parquet),
    "nested.csv": lambda rows: in_cells(rows, json.dumps),
    "nested by pandas.csv": lambda rows: in_cells(rows, repr),
    "nested and flattened.csv": lambda rows: delimited([NESTED, *rows]),
}


def read(path):
    form = FileFormat(columns=NAMES if path.name.startswith("bare") else None)
    names = NESTED if path.name.startswith("nested") else NAMES
    return read_table(path, names, form=form).drop(ROW).rows()


@pytest.mark.parametrize("name", SHAPES)
def test_random_tables_come_back_equal(tmp_path, name, monkeypatch):
    for seed in range(12):
        monkeypatch.setattr(json_rows, "_CHUNK", 7 if seed % 2 and "jsonl" not in name else 2**20)
        (path := tmp_path / name).write_bytes(SHAPES[name](rows := random_rows(seed)))
        assert read(path) == [(id_, text.replace("\r", ""), label) for id_, text, label in rows]


def damaged(content, rng):
    at = rng.randrange(len(content))
    return rng.choice(
        [
            content[:at],
            content[at:],
            content[:at] + rng.randbytes(3) + content[at + 3 :],
            content[:at] + rng.choice([b'"', b"[", b"}", b"\n", b"\0", b","]) + content[at:],
            content[:at] + content[at + 9 :],
        ]
    )


@pytest.mark.parametrize("name", SHAPES)
def test_a_damaged_copy_gives_a_message_or_a_table(tmp_path, name):
    rng, path, messages = random.Random(name), tmp_path / name, []
    for seed in range(40):
        path.write_bytes(damaged(SHAPES[name](random_rows(seed)), rng))
        for attempt in (read, lambda path: list(read_records(path, form=FileFormat()))):
            try:
                attempt(path)
            except InputError as error:
                messages.append(str(error))
    assert len(messages) > 10
    assert all(name in message for message in messages)


@pytest.mark.parametrize("name", [n for n in SHAPES if not n.endswith(("sv", "jsonl"))])
def test_a_packed_file_or_an_array_that_is_cut_short_is_never_read_in_part(tmp_path, name):
    content = SHAPES[name](random_rows(0))
    for share in (0.3, 0.6, 0.9):
        (path := tmp_path / name).write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError):
            read(path)


def test_frames_hold_nested_fields_too():
    rows = [(id_, text.replace("\r", ""), label) for id_, text, label in random_rows(0)]
    for frame in (pl.DataFrame(nested(rows)), pd.DataFrame(nested(rows))):
        assert read_table(frame, NESTED).drop(ROW).rows() == rows


def test_a_column_of_that_very_name_comes_first_and_a_row_may_lack_a_field(tmp_path):
    records = [{"a": {"b": "inner"}, "a.b": "own"}, {"a": {"B": "x"}}, {"a": None}, {"a": 3}]
    (path := tmp_path / "a.jsonl").write_bytes(lines(records))
    assert read_table(path, ["a.b"])["a.b"].to_list() == ["own", "x", None, None]


@pytest.mark.parametrize(
    ("name", "content", "wanted", "message"),
    [
        ("a.jsonl", lines(nested(random_rows(0))), "post.body.txt", 'mean "post.body.text"'),
        ("a.json", pd.DataFrame(flat(random_rows(0))).to_json().encode(), "text", "records"),
        ("a.zip", zipped({"a.csv": "text\na", "b.csv": "text\nb"}), "text", '2 files: "a.csv"'),
        ("a.tar.gz", gzip.compress(b"a"), "text", "tar files are not read"),
        ("a.tsv", b"a private post of some words\t1\nb\t0\n", "text", "^(?!.*private).*columns ="),
        ("a.csv", b"text" + b",x" * 20_001 + b"\na" + b",1" * 20_001, "text", "20,000 columns"),
        ("a.csv.gz", gzip.compress(b"text\n" + b"a\n" * 20 * limits.MIB), "text", "expands past"),
        ("a.json", b'[{"text": "a"}]\n,{"text": "b"}', "text", "more follows"),
        ("a.json", b"[" * 100_000, "text", "64 levels"),
    ],
    ids=range(9),
)
def test_the_message_names_the_cause(tmp_path, name, content, wanted, message):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(path, [wanted])


@pytest.mark.parametrize(
    "cell",
    [
        *('["a b", "c"]', "['a b' 'c']", "[a b, c]", "('a b', 'c')", "{'a b', 'c'}", '{"a b",c}'),
        *('c("a b", "c")', '{"choices": ["a b", "c"]}', "{'choices': ['a b', 'c']}", "a b#c"),
        *("a b\nc", '["a b", null, "c"]', '[["a b"], ["c"]]'),
    ],
)
def test_lists_as_programs_write_them(cell):
    assert split_cells(pl.Series([cell]), ";#").to_list() == [["a b", "c"]]


@pytest.mark.parametrize("cell", ["C#", "#metoo", "Group #1", "(none given)", "Côte d'Ivoire"])
def test_one_name_stays_whole(cell):
    listed = json.dumps([cell])
    assert split_cells(pl.Series([cell, listed]), ";#").to_list() == [[cell], [cell]]


def test_stray_quotes_in_tsv_swallow_no_rows(tmp_path):
    (path := tmp_path / "a.tsv").write_bytes(b'text\ty\n"so dull\t0\nnice\t0\nhe said no"\t1\n')
    with pytest.raises(InputError, match="3 whole rows"):
        read_table(path, ["text", "y"])
    for quoted, rows in [(False, 3), (True, 1)]:
        assert read_table(path, ["text", "y"], form=FileFormat(quoted=quoted)).height == rows


def test_rs_row_names_have_no_header(tmp_path):
    (path := tmp_path / "a.tsv").write_bytes(b'"text"\t"y"\n"1"\t"a"\t0\n"2"\t"b"\t1\n')
    assert read_table(path, ["text", "y"]).drop(ROW).rows() == [("a", "0"), ("b", "1")]
    assert [row["text"] for _, row in read_records(path, form=FileFormat())] == ["a", "b"]
