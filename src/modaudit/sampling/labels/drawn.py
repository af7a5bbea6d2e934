"""A dataset's draws so far, matched with its texts as they are now."""

from collections.abc import Iterable
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import polars as pl
from scipy.special import pdtrc

from modaudit.stats.confusion import UNLABELLED
from modaudit.stats.estimate import Flags, Floats, Integers

# A results folder's evidence: all that its figures need of the labels, and no text, name or note.
EVIDENCE = "label_sample"  # a row for each item of a dataset that has draws, in their order
DRAWS = "label_draws"  # a row a dataset
VOTES = "label_votes"  # a row a rating, and one for each hidden or revised text

_DECISION = "flagged:"  # starts the name of a moderator's column in a stored draw
_AT_ONCE = 50_000
_FALSE_ALARMS = 0.002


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


def with_decisions(items: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """`scores` are those of the items' dataset."""
    parts = scores.select("moderator", "flagged").partition_by("moderator", maintain_order=True)
    return items.hstack([part["flagged"].alias(_DECISION + part[0, 0]) for part in parts])


def to_store(items: pl.DataFrame, chances: Floats) -> pl.DataFrame:
    """A draw's chances, with enough of each of the items `with_decisions` to tell if it changes."""
    chance, decisions = pl.Series(chances, dtype=pl.Float32), pl.selectors.starts_with(_DECISION)
    return items.select("item_id", _checksums(items["text"]), decisions, chance=chance)


def match(
    items: pl.DataFrame, draws: Iterable[tuple[int, pl.DataFrame]], texts: pl.DataFrame
) -> tuple[Drawn, Floats]:
    """Also returns each text's chance of having been drawn, labelled or not.

    The `items` are `with_decisions`. `draws` are numbered and in order; `texts` are the drawn ones.
    """
    found, taken = Drawn.nothing(items.height), np.zeros(items.height)
    draw, label, labelled = found.draw, found.label, found.chance
    found.empty[:], ids = items["text"] == "", items["item_id"]
    rows = pl.DataFrame({"item_id": ids, "row": np.arange(items.height)})
    present = texts.join(rows.filter(ids.is_in(texts["item_id"].implode())), on="item_id")
    now = items[present["row"]]
    present = present.with_columns(same=present["text"] == now["text"], given=now["label"])
    # Most often no drawn text has changed, and then the few others that have do not matter.
    current = None if present["same"].all() else _checksums(items["text"])
    for number, stored in draws:
        own = present.filter("same", draw=number)
        own = own.filter(pl.Series(draw[own["row"]] == 0))
        if 2 * own["given"].count() > own.height:  # its labels were put into the table itself
            own = own.with_columns(pl.col("label").fill_null(pl.col("given")))
        else:  # those few were labelled for other reasons, so they count for themselves alone
            own = own.filter(pl.col("given").is_null())
        if own.is_empty():
            continue
        draw[own["row"]], label[own["row"]] = number, own["label"].fill_null(UNLABELLED)
        then = stored
        if not stored["item_id"].equals(ids):
            then = rows.join(stored, on="item_id", how="left", maintain_order="left")
        chance = then["chance"].fill_null(0).cast(pl.Float64).to_numpy()
        if current is not None:
            # Edited or redacted texts are not typical, so no other text's label may stand for them.
            chance = chance * then["checksum"].eq_missing(current).to_numpy()

        lost = texts.filter(draw=number).height - present.filter("same", draw=number).height
        changes = [(lost, stored["chance"].cast(pl.Float64).sum() - chance.sum())]
        for name in set(then.columns) & set(items.columns):
            if name.startswith(_DECISION):
                flipped = (then[name] != items[name]).fill_null(False).to_numpy()
                changes.append((int(flipped[own["row"]].sum()), chance @ flipped))
        if any(_too_many(*change) for change in changes):
            labelled[own["row"]] = taken[own["row"]] = 1
            continue
        # Raters get the texts in a random order, so a part that is done is a random part.
        labelled += (1 - taken) * chance * own["label"].count() / own.height
        taken += (1 - taken) * chance
    return found, taken


def _too_many(drawn: int, expected: float) -> bool:
    """Whether drawn texts were deleted, edited or decided anew far more often than others.

    Then someone acted on the labels, and the drawn texts that are left stand for no others.
    """
    return drawn > max(2 * expected, 0) and bool(pdtrc(drawn - 1, max(expected, 0)) < _FALSE_ALARMS)


def _checksums(texts: pl.Series) -> pl.Series:
    """Tell whether an id still has its text. Polars' own hash may change with its version."""
    parts = (texts.slice(at, _AT_ONCE).cast(pl.Binary) for at in range(0, len(texts), _AT_ONCE))
    found = [value for part in parts for value in map(crc32, part.to_list())]
    return pl.Series("checksum", found, pl.UInt32)
