"""A series of audits in words, for the page and the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from modaudit.report import formats
from modaudit.report.change_sentences import (
    FROM_LABELS,
    change_sentence,
    ranked,
    slice_name,
    without_echoes,
)
from modaudit.report.lookup import Row

PROMISE = (
    "With nothing but chance and ordinary wobble (--wobble), at most 5% of series raise any alarm, "
    "however often they are rerun with further audits at the end."
)
_RATES = {
    "flag_rate": "the flag rate",
    "fpr": "FPR",
    "fnr": "FNR",
    "prevalence": "the hateful share",
}


class Event(NamedTuple):
    """One moderator's changes that began in one audit."""

    title: str
    causes: list[str]
    sentences: list[str]


def headline(tables: Mapping[str, pl.DataFrame], audits: Sequence[str]) -> str:
    span = f"{len(audits)} audits, {audits[0]} to {audits[-1]}"
    if (alarms := tables["alarms"]).is_empty():
        kinds = tables["change_notes"]["kind"]
        doubt = ", but an export may be at fault" * ("warning" in kinds)
        return f"No {'sure ' * ('possible' in kinds)}change was found in {span}{doubt}."
    starts = [audit for audit in audits if audit in alarms["began"]]
    listed = " and ".join(filter(None, (", ".join(starts[:-1]), starts[-1])))
    is_new = pl.col("noticed") == audits[-1]
    if alarms.filter(is_new.all().over("moderator", "began")).height:
        news = "The latest audit raises a new alarm."
    elif alarms.filter(is_new).height:
        news = "The latest audit shows an earlier change in more figures."
    else:
        news = "The latest audit raises no new alarm."
    return f"{'Changes' if starts[1:] else 'A change'} began in {listed} ({span}). {news}"


def cautions(tables: Mapping[str, pl.DataFrame]) -> list[str]:
    """What must be read with the headline: possible changes, then doubts on the latest exports."""
    notes = tables["change_notes"]
    several = tables["trends"].select("moderator", "dataset").n_unique() > 1
    rows = pl.concat([notes.filter(kind="possible"), notes.filter(kind="warning").reverse()])
    return [
        f"{row['moderator']} on {row['dataset']}: " * several + row["sentence"]
        for row in rows.to_dicts()
    ]


def events(tables: Mapping[str, pl.DataFrame], audits: Sequence[str]) -> Iterator[Event]:
    """The latest first."""
    several = tables["trends"]["dataset"].n_unique() > 1
    fixed = set(tables["change_notes"].filter(kind="same_texts")["dataset"])
    for audit in reversed(audits):
        began = tables["alarms"].filter(began=audit)
        causes = tables["change_notes"].filter(audit=audit, kind="cause")
        for moderator in dict.fromkeys([*began["moderator"], *causes["moderator"]]):
            alarms = without_echoes(began.filter(moderator=moderator), "dataset", "paired")
            # The overall figures, then whatever the latest audit adds.
            order = "paired", pl.col("slice_by") != "all", pl.col("noticed") != audits[-1]
            rows = ranked(alarms).sort(order, maintain_order=True).to_dicts()
            yield Event(
                f"{moderator}, from {audit}",
                causes.filter(moderator=moderator)["sentence"].to_list(),
                [f"{row['dataset']}: " * several + _alarm_sentence(row, fixed) for row in rows],
            )


def _alarm_sentence(row: Row, fixed: set[str]) -> str:
    texts = (
        "on the same texts" if row["paired"] or row["dataset"] in fixed else "on different texts"
    )
    words = [f"{change_sentence(row).removesuffix('.')}, {texts}.", row["note"]]
    if row["earliest"] != row["latest"]:
        words.append(f"It could have begun anywhere from {row['earliest']} to {row['latest']}.")
    if row["noticed"] != row["began"]:
        words.append(f"It became clear in {row['noticed']}.")
    return " ".join(filter(None, words))


def unseen_sentence(trends: pl.DataFrame, latest: str) -> str:
    """For one moderator on one dataset: how large a rise the latest audit could have missed."""
    last = trends.filter(audit=latest)
    if last.height and last["new_texts"].max() == 0:
        always = (
            trends.filter(pl.col("position") > pl.col("position").min())["new_texts"].max() == 0
        )
        return (
            f"{'Each audit' if always else latest} is compared with the one before on the same "
            "texts. To see how large a change could have gone unseen, compare two of them."
        )
    rates = last.drop_nulls("detectable").filter(pl.col("metric").is_in(list(_RATES)))
    limits = [
        f"{_RATES[row['metric']]} {_rise(row)}" for row in rates.filter(slice_by="all").to_dicts()
    ]
    if not limits:
        return f"No rate could be tested in {latest}."
    sentence = f"A rise in {latest} alone could have gone unseen: overall, {'; '.join(limits)}."
    slices = rates.filter(pl.col("slice_by") != "all", metric="flag_rate")
    if slices.height:
        middle = slices.sort(pl.col("detectable") - pl.col("level")).row(
            slices.height // 2, named=True
        )
        sentence += f" For a typical slice, {slice_name(middle)}, the flag rate {_rise(middle)}."
    if set(rates["metric"]) == {"flag_rate"}:
        sentence += f" Error rates were not tested{_why_untested(trends, latest)}."
    return sentence


def _why_untested(trends: pl.DataFrame, latest: str) -> str:
    labelled = trends.filter(pl.col("metric").is_in(FROM_LABELS)).drop_nulls("estimate")
    if labelled.is_empty():
        return ", for lack of usable labels"
    if (last := labelled.sort("position")["audit"][-1]) == latest:
        return ", since no earlier audit has usable labels"
    return f" in {latest}, which has no usable labels; the latest audit that has some is {last}"


def _rise(row: Row) -> str:
    if row["detectable"] >= 1:
        return "by any amount"
    return f"from {formats.percent(row['level'])} up to {formats.percent(row['detectable'])}"
