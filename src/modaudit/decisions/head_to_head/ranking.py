"""The table `ranking`: which moderators are shown to tell hate from other texts better."""

import polars as pl

from modaudit.decisions.chance import Overall
from modaudit.decisions.head_to_head.errors import TWO_SCORES
from modaudit.decisions.rows import ALL, Row, figure, moderators_of
from modaudit.results import ModeratorRecord, Results
from modaudit.results.tables import RANKING


def ranking(results: Results, head_to_head: pl.DataFrame) -> pl.DataFrame:
    lines = []
    for dataset in results.manifest.datasets:
        tests = head_to_head.filter(dataset=dataset, slice_by=ALL).drop_nulls("p")
        names = moderators_of(results, dataset)
        own = {name: Overall.of(results, name, dataset) for name in names}
        metric = _basis(tests, list(own.values()))
        for name in names:
            shared = Overall.of(results, name, dataset, "shared_metrics")
            overall = own[name] if shared[metric].estimate is None else shared
            missing = overall.rows.get("accuracy", {}).get("missing", 0)
            line = figure(overall[metric], missing) | _rank(name, tests.filter(metric=metric))
            if overall is shared:
                line["note"] = "the figure is on the texts that all moderators answered"
            if not (line.get("rank") or line["estimate"] is None):
                line["note"] = "no other moderator can be compared with it"
            lines.append(
                {"dataset": dataset, "moderator": name, "metric": metric}
                | line
                | {"near_chance": own[name].near_chance}
                | _cost(results.manifest.moderators[name], dataset)
            )
    table = RANKING.frame(lines)
    by_dataset = pl.col("dataset").rle_id()
    return table.sort(
        by_dataset, "rank", -pl.col("estimate").round(9), nulls_last=True, maintain_order=True
    )


def _basis(tests: pl.DataFrame, figures: list[Overall]) -> str:
    """The AUC needs no threshold, but every moderator must have one that can be compared."""
    tests = tests.filter(pl.col("note").ne_missing(TWO_SCORES))
    counts = [tests.filter(metric=name).height for name in ("auc", "balanced_accuracy")]
    measures = {each.measure for each in figures if each[each.measure].estimate is not None}
    return "auc" if counts[0] == counts[1] and measures <= {"auc"} else "balanced_accuracy"


def _rank(name: str, tests: pl.DataFrame) -> Row:
    own = tests.filter((pl.col("first") == name) | (pl.col("second") == name))
    if own.is_empty():
        return {}
    other = pl.when(first=name).then("second").otherwise("first")
    tied = own.filter(pl.col("better").is_null()).select(other).to_series()
    return {"rank": 1 + (own["better"] != name).sum(), "tied_with": tied.to_list()}


def _cost(record: ModeratorRecord, dataset: str) -> Row:
    if not record.scores_new_texts:
        return {"cost_note": "Its answers were recorded elsewhere, at an unknown price."}
    if dataset in record.cost_per_1000:
        return {"cost_per_1000": record.cost_per_1000[dataset]}
    if record.price == "free":
        return {"cost_note": "No fee, but the cost of your own computing is unknown."}
    return {"cost_note": "Its price for these texts is unknown."}
