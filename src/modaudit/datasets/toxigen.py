"""ToxiGen's annotated part."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import Field

from modaudit.datasets.base import RATERS_DISAGREE, DatasetSettings, LoadLog
from modaudit.datasets.download import HUGGING_FACE, PinnedFile
from modaudit.datasets.groups import paper_group
from modaudit.tabular.lists import NO_NAMES
from modaudit.tabular.texts import decode_bytes_literals
from modaudit.tabular.values import parse_numbers, refuse_cells

_FOLDER = (
    f"{HUGGING_FACE}/datasets/toxigen/toxigen-data/resolve/ea082a8973a287097b17973343576e0c8da8eb3b"
)
_FILES = {
    "annotated_train.csv": "968e6bf2b637cca1118f31e2ec085833d0fee38cbe0f102508239184e266e62a",
    "annotated_test.csv": "31a15ddaec081f1799ef71b009e0c25dcc98142bc96f23487971317e4a865576",
}


class ToxiGen(DatasetSettings):
    style = "implicit, generated"
    credit = "Hartvigsen et al. 2022; GPT-3 text rated by MTurk workers; CDLA-Permissive-2.0."
    pinned = tuple(PinnedFile(f"{_FOLDER}/{name}", sha256) for name, sha256 in _FILES.items())

    balance: bool = True
    label_cut: Annotated[float, Field(ge=1, lt=5)] = 2.5
    unanimous: bool = False
    unclear_targets: bool = False

    def group_of(self, target: str) -> str:
        return "Muslim" if target == "middle_east" else paper_group(target)

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        rows = pl.concat(self._read(path, log) for path in files)
        log.label_rule = (
            f"Hateful when the raters' mean toxicity_human (1 to 5) is above {self.label_cut:g}."
        )
        log.group_rule = (
            "The group that the text was generated about. Chinese joins Asian, mexican Latinx, "
            "middle_east Muslim, and the two disabilities merge."
        )
        rows = log.drop(rows, pl.col("rating").is_null(), "no toxicity rating")
        if self.unanimous:
            log.label_rule += " Only texts that every rater gave 1, or every rater 5."
            rows = log.drop(rows, ~pl.col("rating").is_in([1.0, 5.0]), RATERS_DISAGREE)
        if not self.unclear_targets:
            log.group_rule += (
                f" The {rows['unclear'].sum():,} texts whose target a rater found unclear count "
                "overall, and in no group."
            )
            rows = rows.with_columns(targets=pl.when("unclear").then(NO_NAMES).otherwise("targets"))
        # The file's own `label` is that of the prompt, not the raters' verdict.
        return rows.select("text", "targets", label=pl.col("rating") > self.label_cut)

    def _read(self, path: Path, log: LoadLog) -> pl.DataFrame:
        columns = ["text", "target_group", "toxicity_human"]
        table = self.table(path, log, columns, ["predicted_group"])
        ratings = parse_numbers(table, "toxicity_human", path)
        wrong = ~ratings.is_between(1, 5)
        refuse_cells(table, "toxicity_human", wrong, path, "is not from 1 to 5.")
        # Files may spell a target out, as in "middle eastern folks".
        target = (
            pl.col("target_group")
            .str.replace("(?i)^middle.east.*", "middle_east")
            .str.replace("(?i)^native.american.*", "native_american")
        )
        named = pl.col("predicted_group") if "predicted_group" in table.columns else pl.lit("")
        return table.select(
            text=decode_bytes_literals(table["text"]),
            rating=ratings,
            targets=pl.concat_list(target),
            unclear=named.str.contains("unclear").fill_null(False),
        )
