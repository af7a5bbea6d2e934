"""Civil Comments, as Kaggle and WILDS publish it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import Field

from modaudit.datasets.base import RATERS_DISAGREE, DatasetSettings, LoadLog
from modaudit.datasets.download import HUGGING_FACE, PinnedFile
from modaudit.datasets.groups import paper_group
from modaudit.errors import InputError
from modaudit.tabular.values import parse_numbers, refuse_cells

_FILE = PinnedFile(
    f"{HUGGING_FACE}/datasets/shlomihod/civil-comments-wilds/resolve/"
    "3fbfeca80bad0f3aec37e72fa07eff222b6e752f/all_data_with_identities.csv",
    "403e638c83a225d738a937ff98b61fd0631e30f710d57928c7766d413526b77f",
    also_at="Kaggle's jigsaw-unintended-bias-in-toxicity-classification (needs a login)",
)
_LABELS = ("target", "toxicity")  # of the training file, and of the others
IDENTITIES = (
    *("asian", "black", "latino", "white", "other_race_or_ethnicity"),
    *("female", "male", "transgender", "other_gender"),
    *("bisexual", "heterosexual", "homosexual_gay_or_lesbian", "other_sexual_orientation"),
    *("atheist", "buddhist", "christian", "hindu", "jewish", "muslim", "other_religion"),
    *("intellectual_or_learning_disability", "physical_disability", "other_disability"),
    "psychiatric_or_mental_illness",
)

Cut = Annotated[float, Field(gt=0, le=1)]


class CivilComments(DatasetSettings):
    style = "explicit, real, long"
    credit = "Borkan et al. 2019 (Jigsaw); crowd raters; CC0."
    pinned = (_FILE,)

    balance: bool = True
    label_cut: Cut = 0.5
    identity_cut: Cut = 0.5
    unanimous: bool = True
    unanimous_in_groups: bool = False

    def group_of(self, target: str) -> str:
        other = target in ("other_gender", "other_sexual_orientation")
        return "LGBTQIA+" if other else paper_group(target)

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        rows = pl.concat(self._read(path, log) for path in files)
        share, grouped = pl.col("share"), pl.col("targets").list.len() > 0
        rows = log.drop(rows, share.is_null(), "no toxicity rating")
        log.label_rule = (
            f"Hateful when a share of {self.label_cut:g} or more of the raters found it toxic."
        )
        strict = pl.when(grouped).then(self.unanimous_in_groups).otherwise(self.unanimous)
        rows = log.drop(rows, strict & (share > 0) & (share < 1), RATERS_DISAGREE)
        for applies, which in ((self.unanimous, "no"), (self.unanimous_in_groups, "an")):
            if applies:
                log.label_rule += f" A comment with {which} identity needs all raters to agree."
        log.group_rule = (
            f"Each identity that a share of {self.identity_cut:g} or more of the raters saw "
            f"mentioned. {(~rows['rated']).sum():,} comments were not rated for identities, and "
            "count overall only."
        )
        return rows.select("item_id", "text", "targets", label=share >= self.label_cut)

    def _read(self, path: Path, log: LoadLog) -> pl.DataFrame:
        table = self.table(path, log, ["id", "comment_text"], [*_LABELS, *IDENTITIES])
        label = next((name for name in _LABELS if name in table.columns), None)
        identities = [name for name in IDENTITIES if name in table.columns]
        if label is None or not identities:
            raise InputError(
                f'{path} lacks the column "target" or "toxicity", or the identity columns. Use '
                "train.csv, an expanded test file, or all_data_with_identities.csv."
            )
        refuse_cells(table, "id", table["id"].is_null(), path, "is no id.")
        shares = _shares(table, label, path)
        # Each column of text is replaced by one bit a row, which keeps the full file small.
        for name in identities:
            table = table.with_columns(_shares(table, name, path) >= self.identity_cut)
        patterns = table.select(identities).unique()
        named = pl.concat_list(pl.when(name).then(pl.lit(name)) for name in identities)
        patterns = patterns.with_columns(targets=named.list.drop_nulls())
        table = table.join(patterns, identities, "left", nulls_equal=True, maintain_order="left")
        return table.select(
            "targets",
            item_id="id",
            text="comment_text",
            share=shares,
            rated=pl.any_horizontal(pl.col(identities).is_not_null()),
        )


def _shares(table: pl.DataFrame, column: str, path: Path) -> pl.Series:
    shares = parse_numbers(table, column, path)
    refuse_cells(table, column, ~shares.is_between(0, 1), path, "is not a share from 0 to 1.")
    return shares
