"""How much of the full data's conclusions an audit keeps.

A finding of the full data is *large* if its `size` is twice the minimum or more: 0.10 for a rate,
0.04 for a swap. Every kind counts: groups, intersections, variations and single terms.

*Found*: the audit's own findings have the same dataset, slice, metric, label and direction. The
share is taken over all seeds' large findings.

*Contradicted*: in the full data, the effect of one of the audit's findings is zero, has the other
sign, or cannot be computed. An audit counts if it has one. *Unconfirmed* is stricter: the share of
the audit's findings that the full data does not list as findings, mostly for being just too small.

A *cell* is a row of `metrics` or `counterfactual` that has an estimate in the full data. It is
*blank* if the audit gives no interval. *Coverage* is over the other cells. A cell is *sampled*
unless the audit has all its rows and the same estimate; the others cover for free, so the target
must hold among the sampled cells too.

*Match*: how many of the reference's 20 top words are among the audit's 20, as a mean over datasets,
error types and seeds. Words are grouped by spelling. A list that is missing matches none.
"""

import numpy as np
import polars as pl

COMPARISON = ["dataset", "slice_by", "slice", "kind", "metric", "label"]
CELL = ["dataset", "slice_by", "slice", "metric", "label"]
_ROUNDING = 1e-9


def _directed(table):
    return table.select(*COMPARISON, sign=pl.col("effect").round(12).sign())


def large(full):
    least = pl.when(metric="ctf").then(0.04).otherwise(0.10)
    return full["findings"].filter(pl.col("size") >= least - _ROUNDING)


def lacking(table, other):
    """The rows of `table` that `other` does not have with the same direction."""
    signed = table.with_columns(_directed(table)["sign"])
    return signed.join(_directed(other), on=[*COMPARISON, "sign"], how="anti", nulls_equal=True)


def _cells(run):
    figures = ("estimate", "low", "high", "n")
    swaps = run["counterfactual"].select(
        "dataset",
        slice_by=pl.when(pl.col("token").is_null()).then(pl.lit("group")).otherwise(pl.lit("term")),
        slice=pl.concat_str("group", "token", separator=": ", ignore_nulls=True),
        metric=pl.lit("ctf"),
        label="label",
        **{name: name for name in figures},
    )
    rates = run["metrics"].select("dataset", "slice_by", "slice", "metric", *figures)
    return pl.concat([swaps, rates], how="diagonal")


def cells(run, full):
    truth = _cells(full).drop_nulls("estimate").select(*CELL, truth="estimate", rows="n")
    truth_is = pl.col("truth")
    return truth.join(_cells(run), on=CELL, how="left", nulls_equal=True).with_columns(
        covers=truth_is.is_between(pl.col("low") - _ROUNDING, pl.col("high") + _ROUNDING),
        width=pl.col("high") - pl.col("low"),
        sampled=(pl.col("n") < pl.col("rows"))
        | ((pl.col("estimate") - truth_is).abs() > _ROUNDING),
    )


def matches(runs, references):
    """`references` is {(dataset, error type): words}."""

    def mean(*errors):
        lists = [(key, set(top)) for key, top in references.items() if key[1] in errors]
        return np.mean([len(top & {*r["words"].get(key, ())}) for r in runs for key, top in lists])

    return {"match": mean("fp", "fn"), "match_fp": mean("fp"), "match_fn": mean("fn")}


def grade(runs, full, references):
    """One row of figures for the audits of several seeds."""
    wanted = large(full)
    found = [1 - lacking(wanted, run["findings"]).height / wanted.height for run in runs]
    rates = wanted.filter(pl.col("metric") != "ctf")
    found_rates = [1 - lacking(rates, run["findings"]).height / rates.height for run in runs]
    contradicted = [lacking(run["findings"], full["comparisons"]).height > 0 for run in runs]
    unconfirmed = sum(lacking(run["findings"], full["findings"]).height for run in runs)
    every = pl.concat(cells(run, full) for run in runs)
    given = every.drop_nulls("width")
    sampled, groups = given.filter("sampled"), given.filter(slice_by="group")
    return {
        "seeds": len(runs),
        "queries": np.mean([run["queries"] for run in runs]),
        "most_queries": max(run["queries"] for run in runs),
        "found": np.mean(found),
        "found_least": min(found),
        "found_rates": np.mean(found_rates),
        "contradicted": np.mean(contradicted),
        "unconfirmed": unconfirmed / max(sum(run["findings"].height for run in runs), 1),
        "blank": 1 - given.height / every.height,
        "coverage": given["covers"].mean(),
        "coverage_sampled": sampled["covers"].mean(),
        "width": given["width"].mean(),
        "width_sampled": sampled["width"].mean(),
        "width_rates": groups.filter(pl.col("metric").is_in(["fpr", "fnr"]))["width"].mean(),
        "width_ctf": groups.filter(metric="ctf")["width"].mean(),
    } | (matches(runs, references) if "words" in runs[0] else {})
