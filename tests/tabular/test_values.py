import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modaudit.errors import InputError
from modaudit.tabular.read import read_table
from modaudit.tabular.texts import decode_bytes_literals, unescape_html
from modaudit.tabular.values import parse_labels, parse_numbers


def table(*cells):
    return read_table(pl.DataFrame({"x": cells}, {"x": pl.String}), ["x"])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0.5", "1e-3", " 2 ", None], [0.5, 0.001, 2, None]),
        (["0,5", "1,234", "9,1E-05"], [0.5, 1.234, 0.000091]),
        (["70%", "7,5 %", "NA"], [0.7, 0.075, None]),
        (["1.234", "NA"], [1.234, None]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    assert parse_numbers(table(*cells), "x", "f").to_list() == numbers


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12", "1,234"], 'row 2, column "x": "1,234" could have decimals or thousands'),
        (["0,5", "1.234"], '"1.234" could have decimals or thousands'),
        (["inf"], '"inf" is not a number'),
        (["high", "1.200,5"], r"row 1 \(and 1 more\)"),
    ],
)
def test_unclear_numbers_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        parse_numbers(table(*cells), "x", "f")


@pytest.mark.parametrize(
    "pair",
    [
        "0/1",
        "0.0/1.0",
        "FALSE/True",
        "no/Yes",
        "Non-Hateful/hateful",
        "non_toxic/TOXIC",
        "0,49/0,5",
    ],
)
def test_labels(pair):
    assert parse_labels(table(*pair.split("/"), None), "x", "f").to_list() == [0, 1, None]


@pytest.mark.parametrize("cells", [("0", "1", "2"), ("-1", "1"), ("toxic", "none"), ("1", "NaN")])
def test_other_labels_are_listed_with_the_remedy(cells):
    seen = ", ".join(f'"{cell}"' for cell in cells)
    with pytest.raises(InputError, match=f"Values seen: {seen}. Map them"):
        parse_labels(table(*cells), "x", "f", remedy="Map them")


def test_a_mapping_goes_before_the_usual_meaning():
    mapped = {"0": 1, "1": 1, "2": 0, "-1": 0, "Unsure": None}
    labels = parse_labels(table("0", "2.0", "-1", "1", "unsure"), "x", "f", mapped=mapped)
    assert labels.to_list() == [1, 0, 0, 1, None]


def test_numeric_codes_are_mapped_wholly_or_not_at_all():
    with pytest.raises(InputError, match='"0" is not mapped, though other numbers are'):
        parse_labels(table("0", "1", "2"), "x", "f", mapped={"2": 0})
    assert parse_labels(table("0", "-1"), "x", "f", mapped={"-1": None}).to_list() == [0, None]


@given(st.text("ab'\"\n é😀", min_size=1))
def test_a_bytes_literal_gives_its_text_back(text):
    decoded = decode_bytes_literals(pl.Series([repr(text.encode()), "b'cause it's so"]))
    assert decoded.to_list() == [text.strip() or None, "b'cause it's so"]


def test_entities_are_decoded_and_links_left_alone():
    texts = pl.Series(["a &amp; b &#128514;", "x?a=1&copy=2 &lt;"])
    assert unescape_html(texts).to_list() == ["a & b 😂", "x?a=1&copy=2 <"]
