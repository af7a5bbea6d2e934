"""Finding the words that push most towards the errors of one type, without explaining any text.

A draw takes one occurrence of a word, shows a random subset of the text's other words, and scores
the text with the word and without it. Every size of subset is as likely, so the difference has the
Shapley value as its mean, whatever the moderator. A forecast picks the words to draw, and each
round keeps the better half of them (successive halving). No forecast enters a value.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
import polars as pl

from modaudit.experiments.explain.clusters import NEGLIGIBLE, folded
from modaudit.experiments.explain.forecast import DIGITS, Forecaster
from modaudit.experiments.explain.local import QUERY_SCHEMA
from modaudit.experiments.explain.population import Population, explained_score
from modaudit.experiments.explain.prospects import prospects
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.explain.tokens import Masks, TokenizedText, load_tokenizer
from modaudit.experiments.explain.word_model import WordModel
from modaudit.scoring.answers import Answers
from modaudit.scoring.rule import Rule
from modaudit.status import Status

Query = tuple[str, str, str | None]

LEAST_QUERIES = 100
_USUAL_QUERIES = 1500
_WIDTHS = (130, 70, 40, 28)  # the words in each round, at the usual number of queries
_LEAST_WORDS = 24
_BASELINES = 6
_FORECAST_DRAWS = 2.0  # a forecast counts for so many draws, in choosing the next round's words
_FIRST_SEARCH_SHARE, _SECOND_SEARCH_SHARE = 0.25, 0.15  # of the queries that are left, at most
_MOST_SEARCHED = 20  # rows for one word
_GOLDEN = (math.sqrt(5) - 1) / 2

DRAW_SCHEMA = pl.Schema(
    {
        "error": pl.String,
        "text": pl.String,
        "language": pl.String,
        "cluster": pl.String,
        "token": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
        "occurrence": pl.Int64,
        "value": pl.Float64,
        "weight": pl.Float64,
        "step": pl.Float64,  # the least that a draw can move the score by; 0 if that is no limit
    }
)


class _StoppedError(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Error:
    row: dict[str, Any]  # of the population
    text: TokenizedText

    def query(self, text: str) -> Query:
        return text, self.row["language"], self.row["context"]


@dataclass
class _Occurrence:
    error: _Error
    position: int
    tried: int = 0
    values: list[float] = field(default_factory=list)


@dataclass
class _Word:
    spelling: str
    occurrences: list[_Occurrence]
    forecast: float
    searched: bool  # all rows that hold it have been scored

    @property
    def recurs(self) -> bool:
        first = self.occurrences[0].error
        return any(each.error is not first for each in self.occurrences)

    def weight(self, occurrence: _Occurrence) -> float:
        return float(occurrence.error.row["own_weight" if self.searched else "weight"])

    def push(self, sign: int) -> float:
        """Its mean value as far as it is known by now."""
        measured = [each for each in self.occurrences if each.values]
        if not measured:
            return round(self.forecast, DIGITS)
        weights = [self.weight(each) for each in measured]
        means = (math.fsum(each.values) / len(each.values) for each in measured)
        mean = math.fsum(map(float.__mul__, weights, means)) / math.fsum(weights)
        draws = sum(len(each.values) for each in measured)
        pooled = sign * mean * draws + self.forecast * _FORECAST_DRAWS
        return round(pooled / (draws + _FORECAST_DRAWS), DIGITS)


class Survey:
    """`ask` gets at most `budget` distinct texts, and the same ones whenever it answers alike."""

    def __init__(
        self,
        population: Population,
        ask: Callable[[pl.DataFrame], Answers],
        rule: Rule,
        settings: ExplainSettings,
        budget: int,
        seed: int,
    ) -> None:
        self.population = population
        self.budget = budget
        self.stopped = False
        self.pending = 0  # the queries of the round that it stopped in
        self._ask, self._rule, self._settings, self._seed = ask, rule, settings, seed
        self._scores: dict[Query, float] = {}
        self._flagged: set[Query] = set()
        self._words: list[_Word] = []
        self._step = 0.0
        self._found = self._by_words(population.errors)
        self._further: dict[int, _Error] = {}  # by their row of `population.unscored`
        self._rows_of: dict[str, list[int]] = {}  # of those, for each word that can be searched
        self._scored_rows: set[int] = set()

    @property
    def errors(self) -> int:
        return len(self._found) + len(self._further)

    @property
    def queries(self) -> int:
        return len(self._scores)

    @property
    def missing(self) -> int:
        return sum(map(math.isnan, self._scores.values()))

    def run(self, model: WordModel | None, step: float) -> None:
        """`step` is that of the scores, or 0 if they are smooth."""
        self._step = step
        if not self._found:
            return
        try:
            words = self._candidates(model)
            for number, width in enumerate(_WIDTHS):
                if number == 1:
                    self._complete(self._best_first(words))
                words = self._round(self._best_first(words), width, len(_WIDTHS) - number)
            self._words = words
        except _StoppedError:
            self.stopped = True

    def draws(self) -> pl.DataFrame:
        """Every draw of the last round's words, with its share of all their occurrences' weight."""
        return pl.DataFrame(list(self._draw_rows()), DRAW_SCHEMA, orient="row")

    def _draw_rows(self) -> Iterator[tuple[Any, ...]]:
        number = 0
        for word in self._words:
            measured = [each for each in word.occurrences if each.values]
            whole, part = (math.fsum(map(word.weight, o)) for o in (word.occurrences, measured))
            for each in measured:
                number += 1
                row, (start, end) = each.error.row, each.error.text.spans[each.position]
                place = row["text"], row["language"], row["cluster"], row["text"][start:end]
                weight = word.weight(each) * whole / part / len(each.values)
                for value in each.values:
                    yield (
                        self.population.error,
                        *place,
                        start,
                        end,
                        number,
                        value,
                        weight,
                        self._step,
                    )

    def _by_words(self, rows: pl.DataFrame) -> list[_Error]:
        tokenizer = load_tokenizer(self._settings.tokenizer)
        cut = (_Error(row, TokenizedText.of(row["text"], tokenizer)) for row in rows.to_dicts())
        return [each for each in cut if each.text.spans and not each.text.by_phrases]

    def _baseline(self) -> float:
        hidden = [
            each.query(*self._masked(each, np.zeros((1, len(each.text.spans)), bool)))
            for each in self._found[:_BASELINES]
        ]
        scores = [score for score in self._answers(hidden) if not math.isnan(score)]
        return math.fsum(scores) / len(scores) if scores else 0.0

    def _candidates(self, model: WordModel | None) -> list[_Word]:
        """Every word of the known errors, and of those that a first search finds."""
        forecaster = Forecaster(model, self._baseline(), self.population.sign, self._step)
        tokens, unscored = _tokens(self._found), self.population.unscored_tokens()
        rare = unscored.group_by("word").agg(pl.col("row").unique().sort())
        self._rows_of = dict(rare.filter(pl.col("row").list.len() <= _MOST_SEARCHED).iter_rows())
        searched: set[str] = set()
        if model and self._rows_of:
            hopes = prospects(tokens, unscored, self.population.rate, forecaster)
            searched = self._search(hopes, _FIRST_SEARCH_SHARE)
        errors = [*self._found, *self._further.values()]
        tokens = _tokens(errors)
        # A further error was found for one of its words, and would be no fair sample for others.
        counts = (pl.col("row") < len(self._found)) | pl.col("word").is_in(list(searched))
        words = (
            tokens.with_columns(push=forecaster.pushes(tokens))
            .filter(counts)
            .group_by("word", maintain_order=True)
            .agg("row", "position", pl.col("push").mean())
        )
        return [
            _Word(
                word,
                [_Occurrence(errors[row], at) for row, at in zip(rows, places, strict=True)],
                push,
                searched=word in searched,
            )
            for word, rows, places, push in words.iter_rows()
        ]

    def _best_first(self, words: list[_Word]) -> list[_Word]:
        """As the list will rank them."""

        def place(word: _Word) -> tuple[bool, float, str]:
            push = word.push(self.population.sign)
            may_recur = word.recurs or (not word.searched and word.spelling in self._rows_of)
            return not (push > NEGLIGIBLE and may_recur), -push, word.spelling

        return sorted(words, key=place)

    def _search(self, words: Sequence[str], share: float) -> set[str]:
        """Score all unscored rows of as many of these words as the share of queries allows."""
        room = len(self._scored_rows) + (self.budget - self.queries) * share
        rows, searched = set(self._scored_rows), set()
        for word in words:
            if (own := self._rows_of.get(word)) and len(rows) + len({*own} - rows) <= room:
                rows.update(own)
                searched.add(word)
        new = pl.Series(sorted(rows - self._scored_rows), dtype=pl.Int64)
        asked = self.population.unscored[new].with_columns(row=new)
        queries = asked.select(*QUERY_SCHEMA).rows()
        scores = pl.Series(self._answers(queries), dtype=pl.Float64)
        flagged = pl.Series([query in self._flagged for query in queries], dtype=pl.Boolean)
        is_wrong = scores.is_not_nan() & (flagged == (self.population.error == "fp"))
        further = self._by_words(asked.with_columns(score=scores).filter(is_wrong))
        self._further |= {each.row["row"]: each for each in further}
        self._scored_rows = rows
        return searched

    def _complete(self, words: list[_Word]) -> None:
        """Find the other errors of the best words that are still to be searched."""
        wanted = {word.spelling: word for word in words if not word.searched}
        searched = self._search(list(wanted), _SECOND_SEARCH_SHARE)
        further = list(self._further.values())
        for spelling, row, position in _tokens(further)["word", "row", "position"].iter_rows():
            if spelling in searched:
                wanted[spelling].occurrences.append(_Occurrence(further[row], position))
        for spelling in searched:
            wanted[spelling].searched = True
        self._rows_of = {}

    def _round(self, words: list[_Word], width: int, rounds_left: int) -> list[_Word]:
        """Draw the best words again, and give those. A larger budget buys more words and draws."""
        draws = (self.budget - self.queries) // 2 // rounds_left
        wanted = max(width * math.sqrt(self.budget / _USUAL_QUERIES), _LEAST_WORDS)
        each = max(round(draws / wanted), 1)
        each -= each > 1 and draws // each < _LEAST_WORDS
        words = words[: draws // each]
        drawn = [self._draw(word) for word in words for _ in range(each)]
        scores = self._answers([query for _, pair in drawn for query in pair])
        for (occurrence, _), shown, hidden in zip(drawn, scores[::2], scores[1::2], strict=True):
            if not math.isnan(shown - hidden):
                occurrence.values.append(shown - hidden)
        return words

    def _draw(self, word: _Word) -> tuple[_Occurrence, list[Query]]:
        """The occurrences take turns, and the subsets' sizes are spread evenly over the draws."""
        slot, occurrence = min(enumerate(word.occurrences), key=lambda pair: pair[1].tried)
        error, position, turn = occurrence.error, occurrence.position, occurrence.tried
        occurrence.tried += 1
        start = self._seeded(word.spelling) / 2**64
        halvings = int(f"{turn:016b}"[::-1], 2) / 2**16  # 0, 1/2, 1/4, 3/4, ...
        n = len(error.text.spans)
        size = int((start + slot * _GOLDEN + halvings) % 1 * n)
        rng = np.random.default_rng(self._seeded(error.text.text, position, turn))
        masks = np.zeros((2, n), bool)
        masks[:, rng.permutation(np.delete(np.arange(n), position))[:size]] = True
        masks[0, position] = True
        return occurrence, [error.query(text) for text in self._masked(error, masks)]

    def _seeded(self, *parts: object) -> int:
        key = "\0".join(map(str, (self._seed, *parts)))
        return int.from_bytes(blake2b(key.encode(), digest_size=8).digest())

    def _masked(self, error: _Error, masks: Masks) -> list[str]:
        return error.text.masked(masks, self._settings.mask)

    def _answers(self, queries: Sequence[Query]) -> list[float]:
        """NaN where a query failed."""
        if new := [query for query in dict.fromkeys(queries) if query not in self._scores]:
            outcomes = self._rule.apply(self._ask(pl.DataFrame(new, QUERY_SCHEMA, orient="row")))
            # Going on without answers that a resumed run will have would change the later rounds.
            if (outcomes["status"] == Status.NOT_ASKED).any():
                self.pending = len(new)
                raise _StoppedError
            scores = outcomes.select(explained_score(self._rule).fill_null(math.nan)).to_series()
            self._scores |= zip(new, scores, strict=True)
            self._flagged |= {q for q, flag in zip(new, outcomes["flagged"], strict=True) if flag}
        return [self._scores[query] for query in queries]


def _tokens(errors: Sequence[_Error]) -> pl.DataFrame:
    texts = [(each.text.tokens, each.row["score"]) for each in errors]
    schema = pl.Schema({"word": pl.List(pl.String()), "score": pl.Float64()})
    tokens = pl.DataFrame(texts, schema, orient="row").with_row_index("row").explode("word")
    return tokens.with_columns(folded(pl.col("word")), position=pl.int_range(pl.len()).over("row"))
