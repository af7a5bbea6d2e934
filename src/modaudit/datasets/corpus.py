"""The one table that every dataset becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

CORPUS_SCHEMA = pl.Schema(
    {
        "item_id": pl.String(),  # unique within the dataset
        "text": pl.String(),  # never null; an empty text stays, and is reported as missing
        "label": pl.Int8(),  # 1 hateful, 0 benign, null unlabelled
        "groups": pl.List(pl.String),  # sorted; may be empty
        "variation": pl.String(),  # may be null
        "language": pl.String(),  # lower-case ISO 639-1, such as "en"; or as in "hi-Latn"
        "cluster": pl.String(),  # shared by fillings of one template and by repeats of a text
        "weight": pl.Float64(),  # the user's weight times the inverse chance of being sampled
    }
)


@dataclass(frozen=True, kw_only=True)
class Corpus:
    name: str
    rows: pl.DataFrame  # CORPUS_SCHEMA
    kind: str = "table"
    balance: bool = False
    templated: bool = False  # each template is filled for several groups
    style: str = ""  # such as "implicit, generated"
    label_rule: str = ""
    group_rule: str = ""
    credit: str = ""  # authors, who labelled it, licence
    variation_titles: Mapping[str, str] = field(default_factory=dict)
    file_hashes: Mapping[str, str] = field(default_factory=dict)  # SHA-256 by file name
    dropped: Mapping[str, int] = field(default_factory=dict)  # rows by reason
    notes: tuple[str, ...] = ()
    group_aliases: Mapping[str, list[str]] = field(default_factory=dict)  # the lexicon's names


def groups_by_size(rows: pl.DataFrame) -> list[str]:
    counts = rows["groups"].explode().drop_nulls().value_counts()
    return counts.sort("count", "groups", descending=[True, False])["groups"].to_list()
