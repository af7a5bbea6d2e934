"""The report's figures, one at a time."""

from collections.abc import Callable

import polars as pl
from matplotlib.figure import Figure

from modaudit.errors import InputError, listing, suggest
from modaudit.report.error_plot import error_plot, plotted_datasets
from modaudit.report.figures import figure_style, series_styles
from modaudit.report.heatmap import heatmap
from modaudit.report.lookup import filled
from modaudit.report.sections import counterfactual, slices, thresholds
from modaudit.results import Results


def plot(results: Results, kind: str, dataset: str | None) -> Figure:
    if kind not in _KINDS:
        raise InputError(f'There is no plot "{kind}". {suggest(kind, _KINDS)}')
    known = list(results.manifest.datasets)
    if dataset is not None and dataset not in known:
        raise InputError(f'These results have no dataset "{dataset}". {suggest(dataset, known)}')
    draw, needs = _KINDS[kind]
    with figure_style():
        drawn = {name: draw(results, name) for name in ([dataset] if dataset else known)}
        found = {name: figure for name, figure in drawn.items() if figure is not None}
        if not found:
            raise InputError(f'There is nothing to draw: the plot "{kind}" needs {needs}.')
        if len(found) > 1:
            raise InputError(f"Name the dataset to draw, with dataset=: {listing(found)}.")
        (figure,) = found.values()
        figure.draw_without_rendering()  # ticks take their style when they are first drawn
    return figure


def _groups(results: Results, dataset: str) -> Figure | None:
    return error_plot(results, dataset) if dataset in plotted_datasets(results) else None


def _variations(results: Results, dataset: str) -> Figure | None:
    views = slices.slice_views(results, "variation", (), panels=("fpr", "fnr"))
    return next((heatmap(v.panels) for v in views if v.dataset == dataset and v.panels), None)


def _counterfactual(results: Results, dataset: str) -> Figure | None:
    if (rows := filled(results, "counterfactual", dataset=dataset)) is None:
        return None
    rows = rows.filter(pl.col("token").is_null()).drop_nulls("estimate").sort("group", "label")
    styles = series_styles(results.manifest.moderators)
    return counterfactual.interval_plot(rows, styles) if rows.height else None


def _roc(results: Results, dataset: str) -> Figure | None:
    return thresholds.curve_plots(results, dataset, series_styles(results.manifest.moderators))


_KINDS: dict[str, tuple[Callable[[Results, str], Figure | None], str]] = {
    "groups": (_groups, 'the experiment "performance"'),
    "variations": (_variations, 'the experiment "performance", and a dataset with variations'),
    "counterfactual": (_counterfactual, 'answers in the experiment "counterfactual"'),
    "roc": (_roc, 'the experiment "performance", with labels and scores'),
}
