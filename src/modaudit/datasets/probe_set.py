"""The built-in probes: mild templates, each filled for every group."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from modaudit.datasets.base import DatasetSettings, LoadLog


class Probes(DatasetSettings):
    style = "templates"
    from_templates = True
    credit = "Built into modaudit; model-written and model-labelled; MIT."

    path: None = None

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        log.label_rule = "Each template is model-labelled as hateful or benign."
        log.group_rule = "The group that fills the template."
        log.notes.append("The probes are a smoke test, not a benchmark.")
        return probe_rows().rename({"groups": "targets"})


def probe_rows() -> pl.DataFrame:
    """A row for each template and group."""
    probes = tomllib.loads(Path(__file__).with_name("probes.toml").read_text(encoding="utf-8"))
    rows = []
    for label, section in enumerate(("benign", "hateful")):
        for variation, templates in probes[section].items():
            for number, template in enumerate(templates, start=1):
                cluster = f"{variation.replace(' ', '-')}-{number:02}"
                for group, words in probes["groups"].items():
                    text = template.format_map(words)
                    text = text[0].upper() + text[1:]
                    rows.append((f"{cluster}-{group}", text, label, [group], variation, cluster))
    columns = ["item_id", "text", "label", "groups", "variation", "cluster"]
    return pl.DataFrame(rows, columns, schema_overrides={"label": pl.Int8}, orient="row")
