"""A dataset's draws so far, matched with its texts as they are now."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from modaudit.stats.confusion import UNLABELLED
from modaudit.stats.estimate import Flags, Floats, Integers

# A results folder's evidence: all that its figures need of the labels, and no text, name or note.
EVIDENCE = "label_sample"  # a row for each item of a dataset that has draws, in their order
DRAWS = "label_draws"  # a row a dataset
VOTES = "label_votes"  # a row a rating


@dataclass(frozen=True)
class Drawn:
    """An entry a text."""

    draw: Integers  # the number of the draw that took it; 0: none
    label: Integers  # from the raters
    chance: Floats  # of having got a label that way
    empty: Flags

    @classmethod
    def nothing(cls, size: int) -> "Drawn":
        none = np.zeros(size, dtype=np.int64)
        return cls(none, np.full(size, UNLABELLED), np.zeros(size), none.astype(bool))

    @classmethod
    def read(cls, evidence: pl.DataFrame) -> "Drawn":
        draw, label = (evidence[name].to_numpy().astype(np.int64) for name in ("draw", "label"))
        return cls(draw, label, evidence["chance"].to_numpy(), evidence["empty"].to_numpy())

    def evidence(self, dataset: str) -> pl.DataFrame:
        columns = pl.DataFrame(
            vars(self),
            {"draw": pl.Int32, "label": pl.Int8, "chance": pl.Float64, "empty": pl.Boolean},
        )
        return columns.select(pl.lit(dataset).alias("dataset"), pl.all())


def match(
    items: pl.DataFrame, draws: Iterable[tuple[int, pl.DataFrame]], texts: pl.DataFrame
) -> tuple[Drawn, Floats]:
    """Also returns each text's chance of having been drawn, labelled or not.

    `draws` are numbers with their chances by `item_id`, in order; `texts` are the drawn ones.
    """
    found, taken = Drawn.nothing(items.height), np.zeros(items.height)
    draw, label, labelled = found.draw, found.label, found.chance
    found.empty[:], ids = items["text"] == "", items["item_id"]
    rows = pl.DataFrame({"item_id": ids, "row": np.arange(items.height)})
    texts = texts.join(rows.filter(ids.is_in(texts["item_id"].implode())), on="item_id")
    now = items[texts["row"]]
    texts = texts.with_columns(same=texts["text"] == now["text"], given=now["label"])
    for number, chances in draws:
        own = texts.filter(draw=number)
        # Where ids are row numbers, another file has the same ones.
        if 2 * own["same"].sum() <= own.height:
            continue
        own = own.filter(own["same"] & pl.Series(draw[own["row"]] == 0))
        if own.is_empty():
            continue
        if 2 * own["given"].count() > own.height:  # its labels were put into the table itself
            own = own.with_columns(pl.col("label").fill_null(pl.col("given")))
        else:  # those few were labelled for other reasons, so they count for themselves alone
            own = own.filter(pl.col("given").is_null())
        draw[own["row"]], label[own["row"]] = number, own["label"].fill_null(UNLABELLED)
        if not chances["item_id"].equals(ids):
            chances = rows.join(chances, on="item_id", how="left", maintain_order="left")
        chance = (1 - taken) * chances["chance"].fill_null(0).cast(pl.Float64).to_numpy()
        # Raters get the texts in a random order, so a part that is done is a random part.
        labelled += chance * own["label"].count() / own.height
        taken += chance
    return found, taken
