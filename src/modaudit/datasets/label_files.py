"""Labels that come in a file of their own."""

import polars as pl

from modaudit.datasets.base import LoadLog
from modaudit.datasets.votes import shared_ids
from modaudit.errors import InputError, listing
from modaudit.tabular.ids import rounding_hint, whole_ids
from modaudit.tabular.lists import NO_NAMES


def matching(labels: pl.DataFrame, ids: pl.Series, log: LoadLog) -> pl.DataFrame:
    """The rows of `labels` that belong to one of the texts."""
    theirs = whole_ids(labels["item_id"])
    if not whole_ids(ids).equals(ids):
        theirs += ".0"
    is_used = theirs.is_in(ids.implode())
    spare = theirs.filter(~is_used)
    lone = ids.filter(~ids.is_in(theirs.implode()))
    if len(spare) and (hint := rounding_hint(spare) or rounding_hint(lone)):
        raise InputError(f"labels_from: the ids do not match the texts'.{hint}")
    if len(spare) == len(theirs):
        raise InputError(
            f"labels_from: no id matches a text. Its ids are like {listing(theirs.head(2))}, and "
            f"the texts' like {listing(ids.head(2))}. Do the two files belong together?"
        )
    if len(spare):
        log.notes.append(
            f"Labels whose id no text has are not used: {len(spare):,}, such as "
            f"{listing(spare.head(1))}."
        )
    return labels.with_columns(theirs).filter(is_used)


def joined(rows: pl.DataFrame, labels: pl.DataFrame, blank: int | None) -> pl.DataFrame:
    """With `label` and perhaps `targets` from the row of the same id, or else the `blank` label."""
    labels = labels.unique(maintain_order=True)
    ids = labels["item_id"]
    if clashes := ids.filter(ids.is_duplicated()).unique(maintain_order=True).to_list():
        raise InputError(f"labels_from: {shared_ids(clashes, ids)}")
    rows = rows.join(labels, "item_id", "left", maintain_order="left")
    is_listed = pl.col("item_id").is_in(ids.implode())
    rows = rows.with_columns(
        label=pl.when(is_listed).then("label").otherwise(pl.lit(blank, pl.Int8))
    )
    if "targets" in labels.columns:
        return rows.with_columns(pl.col("targets").fill_null(NO_NAMES))
    return rows
