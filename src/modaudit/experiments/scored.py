"""One moderator's answers on one dataset: what the experiments start from."""

from dataclasses import dataclass

import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.sampling.design import SamplingDesign
from modaudit.scoring.answers import Answers
from modaudit.scoring.rule import Rule


@dataclass(frozen=True)
class Scored:
    """`rows` are the corpus rows, in order, with the columns of `Rule.apply` and `evaluated`.

    `evaluated` is false for rows that chose the "best" categories. `design` also covers
    early stopping, and `weight` is its weight.
    """

    moderator: str
    corpus: Corpus
    rule: Rule
    answers: Answers
    rows: pl.DataFrame
    design: SamplingDesign
    notes: tuple[str, ...] = ()
