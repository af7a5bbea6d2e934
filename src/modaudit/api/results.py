"""Results as Python users get them: they display themselves, and give their errors and figures."""

from collections.abc import Callable, Collection, Iterable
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
from modaudit.report.texts.cases import errors_of, judged

Names = str | Iterable[str] | None
_ERROR_COLUMNS = "moderator", "dataset", "item_id", "error", "score", "category", "margin", "label"


class Results(results.Results):
    """An audit's tables, as Polars frames, and its manifest.

    A table is `results.metrics`, `results["metrics"]` or `results.tables["metrics"]`.
    """

    def errors(
        self,
        *,
        moderator: Names = None,
        dataset: Names = None,
        group: Names = None,
        error: Literal["fp", "fn"] | None = None,
    ) -> pl.DataFrame:
        """The texts that the error rates count as errors, each moderator's surest first.

        "fp" is a benign text that was flagged, and "fn" a hateful one that passed. A list of names
        means any of them. Surest is furthest from the threshold, by `margin`. With a threshold per
        category, `score` is that of the `category` that decides.
        """
        items = self["items"].drop("label", "weight")
        moderators = _chosen("moderator", moderator, self.manifest.moderators)
        datasets = _chosen("dataset", dataset, self.manifest.datasets)
        kinds = _chosen("error", error, ("fp", "fn"))
        if group is not None:
            known = items["groups"].explode().drop_nulls().unique().sort().to_list()
            wanted = pl.element().is_in(_chosen("group", group, known))
            items = items.filter(pl.col("groups").list.eval(wanted).list.any())

        def rows(of: Callable[[results.Results, str], pl.DataFrame | None]) -> pl.DataFrame:
            if not (found := [part for name in datasets if (part := of(self, name)) is not None]):
                raise InputError('There are no decisions. They need the experiment "performance".')
            own = pl.concat(found, how="diagonal").filter(pl.col("moderator").is_in(moderators))
            return own.join(items, on=["dataset", "item_id"], maintain_order="left")

        if rows(judged).is_empty():
            raise InputError(
                "None of these texts has both a label and an answer, so no error is known. The "
                'decisions are in the table "scores".'
            )
        wrong = rows(errors_of).rename({"kind": "error"}).filter(pl.col("error").is_in(kinds))
        return wrong.select(*_ERROR_COLUMNS, *items.drop("dataset", "item_id").columns).sort(
            "moderator", "dataset", -pl.col("margin"), maintain_order=True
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


def _chosen(what: str, given: Names, known: Collection[str]) -> list[str]:
    if given is None:
        return list(known)
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{what}= takes a name, or a list of names, and not {given!r}.")
    for name in names:
        if name not in known:
            raise InputError(f'These results have no {what} "{name}". {suggest(name, known)}')
    return list(dict.fromkeys(names))


def _png(figure: Figure) -> bytes:
    with figure_style():
        figure.savefig(file := BytesIO(), format="png")
    return file.getvalue()
