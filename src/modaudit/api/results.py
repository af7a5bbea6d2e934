"""Results as Python users get them: they display themselves, and give their errors and figures."""

from collections.abc import Collection
from functools import partial
from io import BytesIO
from typing import Literal

import polars as pl
from matplotlib.figure import Figure

from modaudit import results
from modaudit.errors import InputError, suggest
from modaudit.report.audit_outline import outline_of_audit
from modaudit.report.figures import figure_style
from modaudit.report.outline import as_html
from modaudit.report.plots import plot
from modaudit.report.texts.cases import errors_of


class Results(results.Results):
    """An audit's tables, as Polars frames, and its manifest.

    A table is `results.metrics`, `results["metrics"]` or `results.tables["metrics"]`.
    """

    def errors(
        self,
        *,
        moderator: str | None = None,
        dataset: str | None = None,
        group: str | None = None,
        error: Literal["fp", "fn"] | None = None,
    ) -> pl.DataFrame:
        """The texts that the error rates count as errors, each moderator's surest first.

        "fp" is a benign text that was flagged, and "fn" a hateful one that passed.
        """
        items = self["items"].drop("label", "weight")
        _check("moderator", moderator, self.manifest.moderators)
        _check("dataset", dataset, self.manifest.datasets)
        _check("group", group, items["groups"].explode().drop_nulls().unique().sort().to_list())
        _check("error", error, ("fp", "fn"))
        found = [
            errors_of(self, name) for name in self.manifest.datasets if dataset in (None, name)
        ]
        columns = ["moderator", "dataset", "item_id", "kind", "score", "label"]
        parts = [part.select(columns) for part in found if part is not None]
        if not parts:
            raise InputError('There are no decisions. They need the experiment "performance".')
        wrong = pl.concat(parts).rename({"kind": "error"})
        for column, wanted in (("moderator", moderator), ("error", error)):
            wrong = wrong if wanted is None else wrong.filter(pl.col(column) == wanted)
        if group is not None:
            items = items.filter(pl.col("groups").list.contains(group))
        doubt = -(pl.col("score") - pl.col("label")).abs()
        return wrong.join(items, on=["dataset", "item_id"], maintain_order="left").sort(
            "moderator", "dataset", doubt, maintain_order=True
        )

    def plot(
        self,
        kind: Literal["groups", "variations", "counterfactual", "roc"] = "groups",
        *,
        dataset: str | None = None,
    ) -> Figure:
        """One of the report's figures. `dataset` is needed where several have that figure."""
        figure = plot(self, kind, dataset)
        # A notebook shows a Figure by itself only once pyplot has been used.
        vars(figure)["_repr_png_"] = partial(_png, figure)
        return figure

    def _repr_html_(self) -> str:
        return as_html(outline_of_audit(self))


def _check(what: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise InputError(f'These results have no {what} "{name}". {suggest(name, known)}')


def _png(figure: Figure) -> bytes:
    with figure_style():
        figure.savefig(file := BytesIO(), format="png")
    return file.getvalue()
