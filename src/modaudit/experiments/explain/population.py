"""The errors of one type that a word list describes, and the rows that may hold more of them."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from modaudit.experiments.base import Scored
from modaudit.experiments.explain.clusters import folded
from modaudit.experiments.explain.tokens import BUILT_IN, MAX_TOKENS, MOST_WORDS
from modaudit.results.contexts import CONTEXT, with_context
from modaudit.scoring.rule import Rule
from modaudit.seeding import seeded_uniform
from modaudit.status import Status
from modaudit.words import UNSPACED

KEY = ("text", "language", CONTEXT)

_MOST_ERRORS = 4000  # cutting them into words takes about a second
_MOST_UNSCORED = 30_000


@dataclass(frozen=True)
class Population:
    """Both frames hold each text once, in a seeded order, with its rows' summed weights.

    `weight` lets the errors that were found stand for those among the rows that the first step
    did not need. `own_weight` is for a word whose rows have all been scored.
    """

    error: str
    errors: pl.DataFrame
    unscored: pl.DataFrame  # with this error type's label, if they can be searched
    rate: float  # of errors among the rows with that label
    is_whole: bool  # there can be no other errors

    @classmethod
    def of(cls, scored: Scored, error: str, seed: int, tokenizer: str) -> Self:
        rows = with_context(scored.rows).with_columns(
            score=explained_score(scored.rule), own_weight=scored.corpus.rows["weight"]
        )
        rows = rows.filter(pl.col("label") == int(error == "fn"), pl.col("own_weight") > 0)
        is_wrong = pl.col("flagged") == (error == "fp")
        errors = _distinct(rows.filter(is_wrong))
        errors = errors[seeded_uniform(errors["text"], seed, "words").argsort(kind="stable")]
        rate = rows.select(pl.col("weight").filter(is_wrong).sum() / pl.col("weight").sum()).item()
        unscored = rows.filter(status=Status.NOT_NEEDED.value)
        is_whole = errors.height <= _MOST_ERRORS and not unscored.height
        if (
            errors.height > _MOST_ERRORS
            or unscored.height > _MOST_UNSCORED
            or tokenizer not in BUILT_IN
        ):
            unscored = unscored.clear()
        return cls(error, errors.head(_MOST_ERRORS), _distinct(unscored), rate, is_whole)

    @property
    def sign(self) -> int:
        """Of a value that pushes towards the error."""
        return 1 if self.error == "fp" else -1

    def unscored_tokens(self) -> pl.DataFrame:
        """The `word`s of each `row` of `unscored`.

        They are cut as the built-in tokenizers cut words between spaces, but far faster.
        """
        word = pl.col("word").str.replace_all(r"^\p{P}+|\p{P}+$", "")
        return (
            self.unscored.with_row_index("row")
            .filter(pl.col("text").str.count_matches(MOST_WORDS) <= MAX_TOKENS)
            .select("row", word=pl.col("text").str.extract_all(rf"[^\s{UNSPACED}]+"))
            .explode("word")
            .with_columns(folded(word))
            .filter(pl.col("word") != "")
        )


def explained_score(rule: Rule) -> pl.Expr:
    """A moderator without scores is explained by its verdict, as 0 or 1."""
    return pl.col("score" if rule.categories else "flagged").cast(pl.Float64)


def _distinct(rows: pl.DataFrame) -> pl.DataFrame:
    return (
        rows.group_by(KEY, maintain_order=True)
        .agg(pl.col("cluster", "score").first(), pl.col("weight", "own_weight").sum())
        .sort(KEY)
    )
