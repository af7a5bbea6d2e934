"""The table `ranking`: which moderators are shown to tell hate from other texts better."""

from collections.abc import Iterator, Mapping

import polars as pl

from modaudit.decisions.chance import Overall
from modaudit.decisions.head_to_head.basis import Basis
from modaudit.decisions.rows import Row, figure, moderators_of
from modaudit.results import ModeratorRecord, Results
from modaudit.results.tables import RANKING
from modaudit.stats import Estimate

ALONE = "no other moderator can be compared with it"


def ranking(results: Results, tests: pl.DataFrame, bases: Mapping[str, Basis]) -> pl.DataFrame:
    lines = []
    for dataset in results.manifest.datasets:
        own = {name: Overall.of(results, name, dataset) for name in moderators_of(results, dataset)}
        for line in _lines(own, tests.filter(dataset=dataset), bases.get(dataset)):
            cost = _cost(results.manifest.moderators[line["moderator"]], dataset)
            lines.append(line | cost | {"dataset": dataset})
    order = pl.col("dataset").rle_id(), pl.col("rank").is_null(), -pl.col("estimate").round(9)
    table = RANKING.frame(lines).sort(order, nulls_last=True, maintain_order=True)
    # One that is too uncertain to be beaten does not come before a higher figure.
    return table.with_columns(pl.col("rank").cum_max().over("dataset"))


def _lines(own: Mapping[str, Overall], tests: pl.DataFrame, basis: Basis | None) -> Iterator[Row]:
    if basis:
        tests = tests.filter(metric=basis.metric)
        figures = [basis.figures.get(name) or own[name][basis.metric] for name in basis.ranked]
        faults = [*tests.filter(pl.col("p").is_null())["note"]]
        faults += [each.reason for each in figures if each.estimate is None]
    for name, overall in own.items():
        metric = basis.metric if basis else overall.measure
        missing = overall.rows.get("accuracy", {}).get("missing", 0)
        line = figure(overall[metric], missing)
        if basis and name in basis.left_out:
            line = figure(Estimate.blank(basis.left_out[name]), missing)
        elif not basis or tests.is_empty():
            line["note"] = ALONE if basis or line["estimate"] is not None else line["note"]
        elif faults:
            line["note"] = faults[0]
        else:
            line |= _rank(name, tests)
            if shared := basis.figures.get(name):
                note = f"on the {shared.n:,} texts that all ranked moderators answered"
                line |= figure(shared, tests["missing"][0]) | {"note": note}
        yield line | {"moderator": name, "metric": metric, "near_chance": overall.near_chance}


def _rank(name: str, tests: pl.DataFrame) -> Row:
    own = tests.filter((pl.col("first") == name) | (pl.col("second") == name))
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
