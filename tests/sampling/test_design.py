"""The user's weight and the chance of inclusion stay apart."""

from collections import Counter

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from modaudit.datasets import resample
from modaudit.experiments import performance
from modaudit.sampling.slices import members
from modaudit.sampling.stopping import Growth, margin, until_precise
from tests.performance.helpers import numbered, scorer_of


def test_inclusion_is_how_often_a_row_is_drawn():
    corpus = numbered(50, label=[1] * 10 + [0] * 40, weight=np.arange(1.0, 51))
    drawn, stated = Counter(), {}
    for seed in range(200):
        sample = resample(corpus, 10, seed)
        rows = sample.rows["text"].cast(int)
        assert list(sample.design.user_weight) == list(rows + 1)
        drawn.update(rows)
        stated |= dict(zip(rows, sample.design.inclusion, strict=True))
    assert [drawn[row] / 200 for row in range(50)] == approx(
        [stated[r] for r in range(50)], abs=0.1
    )


def test_a_sample_and_early_stopping_multiply_the_chance_and_leave_the_users_weight():
    whole = numbered(4000, label=[0] * 4000, weight=[3.0] * 4000)
    scored = performance.score(
        scorer_of([0.1] * 4000), resample(whole, 1000, 0), seed=0, precision=0.1
    )
    design, asked = scored.design, scored.rows["flagged"].count()
    assert asked == design.drawn.sum() < 1000
    assert set(design.user_weight) == {3}
    assert design.inclusion[design.drawn] == approx(asked / 4000)
    assert design.weight.sum() == approx(3 * 4000)


def test_only_imprecise_cells_grow():
    looks = []

    def look(sizes):
        looks.append(list(sizes))
        return margin([0, 0], [0, 0], [1, 20] / sizes)

    until_precise(look, np.array([10.0, 10.0]), 0.5, Growth(power=1, most=1.5, whole=True))
    assert looks == [[10, 10], [10, 15], [10, 23], [10, 35], [10, 40]]


@given(st.lists(st.none() | st.sets(st.sampled_from(["a", "B", "ä", "^a.*$", ""])).map(sorted)))
def test_members_are_the_rows_that_hold_each_value(rows):
    found = members(pl.Series(rows, dtype=pl.List(pl.String)))
    names = sorted({name for row in rows for name in row or ()})
    assert [(name, list(positions)) for name, positions in found.items()] == [
        (name, [at for at, row in enumerate(rows) if name in (row or ())]) for name in names
    ]
