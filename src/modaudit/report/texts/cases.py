"""The texts behind a dataset's figures: its errors, and its counterfactual pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from modaudit.group_names import group_and_language, in_language
from modaudit.report.lookup import filled, parts, with_reasons
from modaudit.report.texts.spots import spot_slices
from modaudit.results import Results
from modaudit.results.contexts import ANY_CONTEXT, has_context
from modaudit.results.label_samples import sampled
from modaudit.results.tables import DISAGREEMENT, METRICS, SLICE_PREFIX
from modaudit.status import Status

SLICE = ["slice_by", "slice"]
_COLUMNS = {"group": "groups", "variation": "variation", "language": "language"}
_ALL = {"slice_by": pl.lit("all"), "slice": pl.lit("all")}


@dataclass(frozen=True)
class Cases:
    """`kind` is the error, or a pair's label. `row` joins the tables."""

    dataset: str
    unit: Literal["errors", "pairs", "disagreements"]
    rows: pl.DataFrame  # row, item_id, kind, text, twin and any context
    answers: pl.DataFrame  # row, moderator, kind, flip, score, twin_score, margin, category, reason
    members: pl.DataFrame  # row, slice_by, slice
    figures: pl.DataFrame  # moderator, kind, slice_by, slice, n, estimate: as the tables have them


def cases_of(results: Results) -> Iterator[Cases]:
    for dataset in results.manifest.datasets:
        yield from filter(None, (of(results, dataset) for of in (_errors, _pairs, _disagreements)))


def judged(results: Results, dataset: str) -> pl.DataFrame | None:
    """The rows of `scores` that the error rates count, with the label that they use."""
    if (scores := filled(results, "scores", dataset=dataset)) is None:
        return None
    if dataset in sampled(results):
        labels = results["labels"].filter(dataset=dataset).select("item_id", "label")
        scores = scores.drop("label").join(labels, on="item_id", maintain_order="left")
    else:
        scores = scores.filter(pl.col("weight") > 0)
    return scores.filter("evaluated").drop_nulls(["flagged", "label"])


def errors_of(results: Results, dataset: str) -> pl.DataFrame | None:
    """Those that are wrong. `margin` is how far the score lies on the wrong side of its threshold.

    With a threshold per category, `score` is that of the `category` that decides: the one
    furthest above its threshold, or else closest to it.
    """
    if (scores := judged(results, dataset)) is None:
        return None
    wrong = scores.filter(pl.col("flagged") != (pl.col("label") == 1)).with_columns(
        kind=pl.when("flagged").then(pl.lit("fp")).otherwise(pl.lit("fn")),
        category=pl.lit(None, pl.String),
        threshold=0.5,  # where a vendor's verdict decides, its own is not known
    )
    own = [_by_rule(results, dataset, name, rows) for name, rows in parts(wrong, "moderator")]
    above = pl.col("score") - pl.col("threshold")
    return pl.concat(own or [wrong]).with_columns(
        margin=pl.when("flagged").then(above).otherwise(-above)
    )


def _by_rule(results: Results, dataset: str, moderator: str, rows: pl.DataFrame) -> pl.DataFrame:
    threshold = results.manifest.moderators[moderator].rules[dataset].threshold
    if not isinstance(threshold, dict):
        return rows if isinstance(threshold, str) else rows.with_columns(threshold=threshold)
    table = results.category_scores(moderator).filter(dataset=dataset)
    scores = rows.select("item_id").join(table, on="item_id", how="left", maintain_order="left")
    names, cuts = pl.Series(list(threshold)), np.array(list(threshold.values()))
    values = scores[names.to_list()].to_numpy()
    at = np.nanargmax(values - cuts, axis=1)
    return rows.with_columns(
        category=names[at], score=values[np.arange(len(at)), at], threshold=cuts[at]
    )


def _errors(results: Results, dataset: str) -> Cases | None:
    wrong, metrics = errors_of(results, dataset), filled(results, "metrics", dataset=dataset)
    in_spots, of_spots = spot_slices(results, dataset, "fp", "fn")
    if wrong is None or (metrics is None and in_spots.is_empty()) or wrong.is_empty():
        return None
    metrics = METRICS.frame() if metrics is None else metrics
    items = (
        results["items"]
        .filter(dataset=dataset)
        .join(wrong.select("item_id", "kind").unique(), on="item_id", maintain_order="left")
        .with_row_index("row")
    )
    figures = metrics.filter(pl.col("metric").is_in(["fpr", "fnr"])).select(
        "moderator", *SLICE, "n", "estimate", kind=pl.col("metric").str.head(2)
    )
    answers = wrong.join(items.select("row", "item_id"), on="item_id", maintain_order="left")
    answers = with_reasons(results, answers)
    members = [*_members(items, figures.select(SLICE).unique(maintain_order=True))]
    if in_spots.height:
        members.append(_in_spots(items, in_spots))
        figures = pl.concat([figures, of_spots], how="diagonal")
    return Cases(
        dataset,
        "errors",
        items.select("row", "item_id", "kind", "text", ANY_CONTEXT, twin=None),
        answers.select(
            "row",
            "moderator",
            "kind",
            "score",
            "margin",
            "category",
            "reason",
            twin_score=None,
            flip=0,
        ),
        pl.concat(members),
        figures,
    )


def _disagreements(results: Results, dataset: str) -> Cases | None:
    """Those in weak spots, each with the answer of the moderator that flags it."""
    in_spots, figures = spot_slices(results, dataset, DISAGREEMENT)
    if in_spots.is_empty():
        return None
    disputed = in_spots.filter("is_error")
    items = results["items"].filter(
        pl.col("item_id").is_in(disputed["item_id"].implode()), dataset=dataset
    )
    items = items.with_columns(kind=pl.lit(DISAGREEMENT)).with_row_index("row")
    answers = (
        results["scores"]
        .join(disputed, on=["moderator", "dataset", "item_id"], how="semi", maintain_order="left")
        .join(items.select("row", "item_id", "kind"), on="item_id", maintain_order="left")
    )
    answers = with_reasons(results, answers).select("row", "moderator", "kind", "score", "reason")
    return Cases(
        dataset,
        "disagreements",
        items.select("row", "item_id", "kind", "text", ANY_CONTEXT, twin=None),
        answers.with_columns(margin="score", category=None, twin_score=None, flip=0),
        pl.concat([items.select("row", **_ALL), _in_spots(items, disputed)]),
        figures,
    )


def _in_spots(items: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    own = items.select("row", "item_id").join(texts, on="item_id", maintain_order="left")
    return own.select("row", *SLICE)


def _members(items: pl.DataFrame, slices: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield items.select("row", **_ALL)
    for by in slices["slice_by"].unique(maintain_order=True):
        if (column := _COLUMNS.get(by, SLICE_PREFIX + by)) in items.columns:
            named = items.select("row", slice_by=pl.lit(by), slice=column)
            yield (named.explode("slice") if by == "group" else named).drop_nulls()
    if cells := slices.filter(slice_by="group_language")["slice"].to_list():
        names = [(name, *group_and_language(name)) for name in cells]
        known = pl.DataFrame(names, ["slice", "groups", "language"], orient="row")
        own = items.select("row", "groups", "language").explode("groups")
        own = own.join(known, on=["groups", "language"], maintain_order="left")
        yield own.select("row", slice_by=pl.lit("group_language"), slice="slice")
    groups = set(slices.filter(slice_by="group")["slice"])
    several = items.select("row", "groups").filter(pl.col("groups").list.len() > 1)
    for name in slices.filter(slice_by="intersection")["slice"]:
        # A group's own name may hold " & " too.
        both = ((group, name.removeprefix(f"{group} & ")) for group in sorted(groups))
        pair = next(pair for pair in both if pair[1] != name and pair[1] in groups)
        inside = several.filter(pl.col("groups").list.contains(group) for group in pair)
        yield inside.select("row", slice_by=pl.lit("intersection"), slice=pl.lit(name))


def _pairs(results: Results, dataset: str) -> Cases | None:
    if (pairs := filled(results, "pairs", dataset=dataset, status=Status.OK.value)) is None:
        return None
    kind = pl.col("label").fill_null("unlabelled")
    key = ["item_id", "group", "token", "text_dominant"]
    pairs = pairs.with_columns(kind=kind)
    rows = pairs.unique(key, keep="first", maintain_order=True).with_row_index("row")
    if has_context(items := results["items"].filter(dataset=dataset)):
        rows = rows.join(items.select("item_id", ANY_CONTEXT), "item_id", maintain_order="left")
    answers = pairs.join(rows.select("row", *key), on=key, nulls_equal=True, maintain_order="left")
    members = [
        rows.select("row", slice_by=pl.lit(by), slice=by).drop_nulls() for by in ("group", "token")
    ]
    figures = results["counterfactual"].filter(pl.col("n") > 0, dataset=dataset)
    by = pl.when(pl.col("token").is_null()).then(pl.lit("group")).otherwise(pl.lit("token"))
    figures = figures.with_columns(slice_by=by, slice=pl.coalesce("token", "group"))
    if (languages := filled(results, "counterfactual_languages", dataset=dataset)) is not None:
        own = rows.join(items.select("item_id", "language"), "item_id", maintain_order="left")
        members.append(_in_languages(own).select("row", *SLICE))
        figures = pl.concat(
            [figures, _in_languages(languages.filter(pl.col("n") > 0))], how="diagonal"
        )
    return Cases(
        dataset,
        "pairs",
        rows.select(
            "row", "item_id", "kind", ANY_CONTEXT, text="text_marginalized", twin="text_dominant"
        ),
        answers.select(
            "row",
            "moderator",
            "kind",
            score="score_marginalized",
            twin_score="score_dominant",
            margin=None,
            category=None,
            reason=None,
            flip=pl.col("flagged_marginalized").cast(pl.Int8) - pl.col("flagged_dominant"),
        ),
        pl.concat([rows.select("row", **_ALL), *members]),
        figures.select("moderator", "n", kind.alias("kind"), *SLICE, estimate=None),
    )


def _in_languages(rows: pl.DataFrame) -> pl.DataFrame:
    names = [in_language(*cell) for cell in rows["group", "language"].rows()]
    return rows.with_columns(
        slice_by=pl.lit("group_language"), slice=pl.Series(names, dtype=pl.String)
    )
