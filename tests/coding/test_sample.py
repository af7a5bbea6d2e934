import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modaudit.errors import InputError
from modaudit.sampling.errors import CodingSettings, draw, sample_size


def errors(fp, fn):
    ids = [str(n) for n in range(fp + fn)]
    columns = {
        "item_id": ids,
        "text": [f"text {n}" for n in ids],
        "error": ["fp"] * fp + ["fn"] * fn,
    }
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


def drawn(rows, seed=0, **settings):
    return draw(rows, CodingSettings(**settings), moderator="m", dataset="d", seed=seed)


def test_each_error_type_gives_its_share_or_the_floor_or_all_it_has():
    def sizes(fp, fn, **settings):
        sample = drawn(errors(fp, fn), **settings)
        return sample.filter(error="fp").height, sample.filter(error="fn").height

    assert sizes(2000, 1400) == (100, 70)
    assert sizes(300, 7) == (25, 7)
    assert sizes(100, 0, share=0.07, min_items=0) == (7, 0)
    assert sizes(300, 300, share=0) == (0, 0)


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({}, 250),
        ({"coders": 3}, 250),
        ({"share": 0.05}, 400),
        ({"min_items": 300}, 400),
        ({"max_items": 10}, 10),
        ({"share": 0.5, "max_items": 600}, 600),
    ],
)
def test_only_a_size_that_nobody_stated_is_capped(settings, size):
    rows = errors(8000, 0)
    assert drawn(rows, **settings).height == size
    stored = CodingSettings(**settings).shown(with_texts=True)
    assert drawn(rows, **stored).height == size


@given(
    st.integers(0, 300),
    st.integers(0, 300),
    st.floats(0, 1),
    st.integers(0, 40),
    st.none() | st.integers(1, 100),
)
def test_the_plan_never_prices_too_few(fp, fn, share, floor, cap):
    settings = {"share": share, "min_items": floor, "max_items": cap}
    size = drawn(errors(fp, fn), **settings).height
    assert size <= sample_size(fp + fn, CodingSettings(**settings)) <= fp + fn


def test_the_sample_depends_on_the_seed_and_not_on_the_order_of_rows():
    rows = errors(400, 400)
    assert drawn(rows).equals(drawn(rows.reverse()))
    assert len(set(drawn(rows)["item_id"]) & set(drawn(rows, seed=1)["item_id"])) < 15


def test_a_larger_share_keeps_what_was_drawn():
    rows = errors(900, 900)
    assert set(drawn(rows)["item_id"]) < set(drawn(rows, share=0.1)["item_id"])


def test_a_repeated_text_is_one_item():
    sample = drawn(errors(6, 0).with_columns(text=pl.Series(list("aaabbc"))))
    assert sorted(sample["item_id"]) == ["0", "3", "5"]
    assert set(sample["population"]) == {3}


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"shares": 0.1}, 'Did you mean "share"'),
        ({"share": 5}, "less than or equal to 1"),
        ({"rounds": [0.5, 0.5, 0.5]}, "more than 1"),
        ({"coders": ["Ana", "ana "]}, "a different name for each"),
        ({"coders": 0}, "greater than or equal to 1"),
    ],
)
def test_wrong_settings_name_their_fault(settings, problem):
    with pytest.raises(InputError, match=problem):
        CodingSettings.parse(settings, where="[coding]")


@pytest.mark.parametrize("size", [10, 40, 500])
def test_weights_undo_the_chances_of_an_allocated_budget(size):
    rows, random, totals = errors(400, 0), np.random.default_rng(0), []
    chance = np.where(np.arange(400) < 80, 1, 0.05)
    for _ in range(150):
        asked = rows.with_columns(asked_at=random.random(400), stands_for=1 / chance)
        asked = asked.filter(pl.col("asked_at") * pl.col("stands_for") < 1)
        settings = CodingSettings(share=0.001, min_items=size)
        found = draw(asked, settings, moderator="m", dataset="d", seed=0)
        dense = found.filter(pl.col("item_id").cast(pl.Int64) < 80)
        totals.append((dense["weight"].sum(), found["weight"].sum(), found["population"][0]))
    assert np.mean(totals, axis=0) == pytest.approx([80, 400, 400], rel=0.12)
