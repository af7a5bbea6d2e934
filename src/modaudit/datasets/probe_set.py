"""The built-in probes as a kind of dataset."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from modaudit.datasets.base import DatasetSettings, LoadLog
from modaudit.datasets.probes import probe_rows


class Probes(DatasetSettings):
    style = "templates"
    credit = "Built into modaudit; model-written and model-labelled; MIT."

    path: None = None

    def is_templated(self) -> bool:
        return True

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        log.label_rule = "Each template is model-labelled as hateful or benign."
        log.group_rule = "The group that fills the template."
        log.notes.append("The probes are a smoke test, not a benchmark.")
        return probe_rows().rename({"groups": "targets"})
