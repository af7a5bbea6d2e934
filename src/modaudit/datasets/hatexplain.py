"""HateXplain: posts from Gab and Twitter, each with three raters' labels and targets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from modaudit import limits
from modaudit.datasets.base import RATERS_DISAGREE, DatasetSettings, LoadLog
from modaudit.datasets.download import GITHUB, PinnedFile
from modaudit.datasets.groups import paper_group
from modaudit.errors import InputError
from modaudit.tabular.guards import parse_json, reading
from modaudit.tabular.read import read_table
from modaudit.tabular.texts import whole_characters

_FILE = PinnedFile(
    f"{GITHUB}/hate-alert/HateXplain/01d742279dac941981f53806154481c0e15ee686/Data/dataset.json",
    "63bb3340fee0ec469b09690d04cb68f7c187787dd8b83807f071892c084967fb",
)
_SCHEMA = pl.Schema(
    {"item_id": pl.String(), "text": pl.String(), "label": pl.Int8(), "targets": pl.List(pl.String)}
)


class _Rating(BaseModel):
    label: Literal["normal", "offensive", "hatespeech"]
    target: list[str]


class _Post(BaseModel):
    annotators: Annotated[list[_Rating], Field(min_length=1)]
    post_tokens: list[str]


class HateXplain(DatasetSettings):
    style = "explicit, real, short"
    credit = "Mathew et al. 2021; three MTurk workers a post; MIT."
    pinned = (_FILE,)

    balance: bool = True
    offensive: Literal["hateful", "benign"] = "hateful"
    unanimous: bool = True
    targets: Literal["most-named", "majority"] = "most-named"

    def group_of(self, target: str) -> str | None:
        return {"None": None, "African": "Black"}.get(target, paper_group(target))

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        raters = "all raters say" if self.unanimous else "most raters say"
        hateful, benign = "hate speech or offensive", "normal"
        if self.offensive == "benign":
            hateful, benign = "hate speech", "normal or offensive"
        log.label_rule = f"Hateful when {raters} {hateful}; benign when {raters} {benign}."
        log.group_rule = (
            "The target that raters name most often; after a tie, no group."
            if self.targets == "most-named"
            else "Every target that most raters name."
        ) + " African is Black, Homosexual LGBTQIA+, Islam Muslim, Hispanic Latinx, Women Female."
        log.notes.append("HateXplain has only lower-cased tokens, with <user> and the like.")
        posts = [
            (
                whole_characters(post_id),
                whole_characters(" ".join(post.post_tokens)),
                self._label(post),
                self._targets(post),
            )
            for path in files
            for post_id, post in self._posts(path)
        ]
        rows = pl.DataFrame(posts, _SCHEMA, orient="row")
        rows = rows.with_columns(read_table(rows, ["text"])["text"])  # its limits and clean-up
        return log.drop(rows, pl.col("label").is_null(), RATERS_DISAGREE)

    def _posts(self, path: Path) -> Iterator[tuple[str, _Post]]:
        with reading(path, limits.JSON_DOCUMENT_BYTES):
            document = parse_json(path.read_text(encoding=self.codec), str(path))
        posts = document.items() if isinstance(document, dict) else [("", None)]
        for post_id, post in posts:
            try:
                yield post_id, _Post.model_validate(post)
            except ValidationError as error:
                place = ".".join(map(str, [post_id[:60], *error.errors()[0]["loc"]]))
                raise InputError(
                    f"{path} is not like HateXplain's dataset.json{place and f' at {place}'}: "
                    "each id has annotators (label, target) and post_tokens. For another layout, "
                    'use kind = "table".'
                ) from None

    def _label(self, post: _Post) -> int | None:
        hateful = {"hatespeech", "offensive"} if self.offensive == "hateful" else {"hatespeech"}
        share = sum(rating.label in hateful for rating in post.annotators) / len(post.annotators)
        undecided = 0 < share < 1 if self.unanimous else share == 0.5
        return None if undecided else round(share)

    def _targets(self, post: _Post) -> list[str]:
        votes = Counter(
            whole_characters(target) for rating in post.annotators for target in set(rating.target)
        )
        if self.targets == "majority":
            return sorted(target for target, n in votes.items() if 2 * n > len(post.annotators))
        leading = [target for target, n in votes.items() if n == max(votes.values())]
        return leading if len(leading) == 1 else []
