"""The overall figures from labels that raise no alarm in a series: how far they may have moved."""

from collections.abc import Iterator, Sequence

import polars as pl

from modaudit.decisions.rows import ALL, Row
from modaudit.decisions.watch.figures import FROM_LABELS, NAMES
from modaudit.decisions.watch.series import Series
from modaudit.stats.onsets import FALSE_ALARMS
from modaudit.stats.unpaired import Shares, change
from modaudit.wording import percent, points

_NAMES = {
    "fpr": "the share of benign texts removed (FPR)",
    "fnr": "the share of hate missed (FNR)",
    "precision": "precision",
    "prevalence": "the share of texts that are hateful",
}


def doubts(table: pl.DataFrame, series: Series, alarms: Sequence[Row]) -> Iterator[Row]:
    """Notes of the kind `possible`, where a change's own interval leaves out 0, and `bound`."""
    audits = list(series.manifests)
    alarms = [alarm for alarm in alarms if alarm["slice_by"] == ALL]
    bounds: dict[tuple[str, str, str, str], list[str]] = {}
    for line in (*_on_new_texts(table, audits, alarms), *_on_same_texts(series, audits, alarms)):
        name, (low, high) = _NAMES[line["metric"]], sorted((abs(line["low"]), abs(line["high"])))
        if not line["possible"]:
            key = line["moderator"], line["dataset"], line["old"], line["new"]
            verb = "could have moved " * (key not in bounds)
            bounds.setdefault(key, []).append(f"{name} {verb}by up to {points(high)}")
            continue
        sentence = (
            f"Overall, {name} may have {'risen' if line['low'] > 0 else 'fallen'}, from "
            f"{percent(line['before'])} ({line['old']}) to {percent(line['after'])} "
            f"({line['new']}): by {points(low).split()[0]} to {points(high)}. That is not sure "
            "enough for an alarm; more labels would tell."
        )
        yield {key: line[key] for key in NAMES} | {"kind": "possible", "sentence": sentence}
    for (moderator, dataset, old, new), limits in bounds.items():
        sentence = f"In {new}, against {old}, {'; '.join(limits)}."
        yield {"moderator": moderator, "dataset": dataset, "kind": "bound", "sentence": sentence}


def _on_new_texts(table: pl.DataFrame, audits: list[str], alarms: Sequence[Row]) -> Iterator[Row]:
    """Since each figure's last alarm: its clearest step, or else its latest one."""
    table = table.filter(pl.col("metric").is_in(FROM_LABELS), slice_by=ALL)
    table = table.with_columns(pl.col("down", "up") * pl.col("fresh")).filter(pl.col("up") > 0)
    for rows in table.partition_by("series", maintain_order=True):
        began = [a["began"] for a in alarms if a.get("series") == rows["series"][0]]
        own = rows.filter(pl.col("position") >= max(began, default=0))
        figures = Shares(*(own[name].to_numpy() for name in ("estimate", "down", "up")))
        names = [audits[at] for at in own["position"]]
        steps: list[Row] = []
        for at in range(1, own.height):
            old, new = figures.mean(slice(at)), figures.mean(slice(at, None))
            moved, p = change(old, new)
            line = {"before": old.share, "after": new.share, "p": p} | moved._asdict()
            steps.append(
                {key: value.item() for key, value in line.items()}
                | {"old": _span(names[:at]), "new": _span(names[at:])}
            )
        # Among many starts, one would stand out by chance. The latest needs no such allowance.
        clear = [
            step
            for step in steps
            if step["low"] * step["high"] > 0
            and (step is steps[-1] or step["p"] * len(steps) < FALSE_ALARMS)
        ]
        if steps:
            step = min(clear, key=lambda step: step["p"], default=steps[-1])
            yield own.select(*NAMES, "metric").row(0, named=True) | step | {"possible": bool(clear)}


def _on_same_texts(series: Series, audits: list[str], alarms: Sequence[Row]) -> Iterator[Row]:
    """Each possible change from one audit to the next, and the latest audit's bounds."""
    raised = {
        (a["moderator"], a["dataset"], a["metric"], a["began"]) for a in alarms if a["paired"]
    }
    for at in series.steps:
        for line in series.paired_lines(at):
            if line["slice_by"] != ALL or line["metric"] not in FROM_LABELS or line["low"] is None:
                continue
            possible = line["low"] * line["high"] > 0
            alarmed = (line["moderator"], line["dataset"], line["metric"], at) in raised
            if not alarmed and (possible or at == len(audits) - 1):
                old = f"the same texts in {audits[at - 1]}"
                old += ", counting only those answered both times" * bool(line["missing"])
                yield line | {"old": old, "new": audits[at], "possible": possible}


def _span(audits: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys((audits[0], audits[-1])))
