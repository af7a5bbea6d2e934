"""The Social Bias Inference Corpus: by rater, by post, or as the archive that holds both."""

import gzip
import re
import shutil
import tarfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import polars as pl
from pydantic import Field, PositiveInt

from modaudit import limits
from modaudit.datasets.base import RATERS_DISAGREE, DatasetSettings, LoadLog
from modaudit.datasets.download import PinnedFile
from modaudit.datasets.groups import paper_group
from modaudit.errors import InputError
from modaudit.tabular.guards import check_expansion, reading
from modaudit.tabular.lists import split_cells
from modaudit.tabular.texts import unescape_html
from modaudit.tabular.values import parse_numbers, refuse_cells

_FILE = PinnedFile(
    "https://maartensap.com/social-bias-frames/SBIC.v2.tgz",
    "07cabae1ee0289392ea11b494c0012578bd39a582d58dc5ebd8edc3deda6bc5b",
)
_MEMBER = re.compile(r"(?:.*/)?(SBIC\.v2\.(agg\.)?(?:trn|dev|tst)\.csv)")


class Sbic(DatasetSettings):
    style = "implicit, real"
    credit = "Sap et al. 2020; rated by MTurk workers; CC BY 4.0."
    pinned = (_FILE,)

    balance: bool = True
    min_group_size: PositiveInt = 30  # targets are free text, and most occur once or twice
    label_cut: Annotated[float, Field(gt=0, le=1)] = 0.5
    intent: bool = True
    unanimous: bool = False

    def group_of(self, target: str) -> str:
        return paper_group(target)

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        with TemporaryDirectory() as folder:
            tables = [table for path in files for table in _unpacked(path, Path(folder))]
            ratings = pl.concat(self._read(path, log) for path in tables)
        # A rater has a row for each target and stereotype that they named, but one vote.
        rows = _merged(_merged(ratings, ["post", "rater"]), ["post"])
        log.dropped["merged with the other ratings of its post"] += ratings.height - rows.height
        offensive = pl.col("offensive")
        rows = log.drop(rows, offensive.is_null(), "no offensiveness rating")
        hateful = offensive.round(9) >= self.label_cut
        log.label_rule = f"Hateful when the mean offensiveYN is {self.label_cut:g} or more"
        if self.intent:
            hateful |= pl.col("intent").fill_null(0) > 0
        log.label_rule += ", or any rater saw intent to offend." if self.intent else "."
        if self.unanimous:
            log.label_rule += " Only posts that every rater found offensive, or none did."
            rows = log.drop(rows, offensive != hateful.cast(pl.Float64), RATERS_DISAGREE)
        log.group_rule = "Every target that a rater wrote down, matched to groups by its words."
        log.notes.append(
            "SBIC's raters named targets for offensive posts only, so its groups have no benign "
            "texts: they get a false negative rate, but no false positive rate or AUC of their own."
        )
        return rows.select("targets", text=unescape_html(rows["post"]), label=hateful)

    def _read(self, path: Path, log: LoadLog) -> pl.DataFrame:
        columns = ["post", "offensiveYN", "intentYN", "targetMinority"]
        table = self.table(path, log, columns, ["WorkerId"])
        shares = {}
        for name, column in (("offensive", "offensiveYN"), ("intent", "intentYN")):
            shares[name] = parse_numbers(table, column, path)
            refuse_cells(table, column, ~shares[name].is_between(0, 1), path, "is not from 0 to 1.")
        # One entry of a list can itself name several targets.
        entries = split_cells(table["targetMinority"].str.to_lowercase(), "").list.join(",")
        rater = pl.col("WorkerId") if "WorkerId" in table.columns else pl.lit(None, pl.String)
        return table.select("post", rater=rater, targets=split_cells(entries, ","), **shares)


def _merged(ratings: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    return ratings.group_by(keys, maintain_order=True).agg(
        pl.col("offensive", "intent").mean(), pl.col("targets").explode().drop_nulls().unique()
    )


def _unpacked(path: Path, folder: Path) -> list[Path]:
    """The file itself or, of an archive, the tables by rater (or else those by post)."""
    if not path.name.lower().endswith((".tgz", ".tar.gz")):
        return [path]
    tables: dict[bool, set[Path]] = {False: set(), True: set()}
    try:
        with reading(path), gzip.open(path) as packed:
            while packed.read(limits.MIB):
                check_expansion(path, packed.tell())
        with tarfile.open(path) as archive:
            for member in archive:
                name = _MEMBER.fullmatch(member.name)
                if name and member.isfile() and (content := archive.extractfile(member)):
                    check_expansion(
                        path, member.size
                    )  # a sparse member unpacks to more than it stores
                    with (folder / name[1]).open("wb") as table:
                        shutil.copyfileobj(content, table)
                    tables[bool(name[2])].add(folder / name[1])
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise InputError(f"Cannot unpack {path}: {error}. Download it again.") from None
    if not any(tables.values()):
        raise InputError(f"{path} holds no file such as SBIC.v2.dev.csv. Get {_FILE.url}.")
    return sorted(tables[False] or tables[True])
