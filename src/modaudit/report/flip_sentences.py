"""The same texts, decided twice: the slices that explain the flips, and then the rest."""

from collections.abc import Iterator, Sequence

import polars as pl

from modaudit.report import formats
from modaudit.report.change_sentences import (
    SIGNIFICANT,
    SUBJECTS,
    change_sentence,
    ranked,
    without_echoes,
)
from modaudit.report.lookup import Row, parts

_MOST_NAMED = 8
_MOST_SPOTS = 3  # each way
_MOST_APART = 2  # more slices with one kind of change share a sentence
_EARLIER = {"newly_flagged": "passed", "newly_passed": "were flagged"}


def unanswered_sentences(changes: pl.DataFrame) -> list[str]:
    """Where answers were lost or gained, and the slices that this leaves without a comparison."""
    moved = ranked(without_echoes(changes.filter(SIGNIFICANT, metric="missing")))
    overall, groups = (pl.col("slice_by") == name for name in ("all", "group"))
    sentences = [
        f"{change_sentence(row)} {row['note'] or ''}".strip()
        for row in moved.filter(overall).to_dicts()
    ]
    for rows in (moved.filter(groups), moved.filter(~overall, ~groups)):
        sentences += _told_once(rows, changes)
    rates = changes.filter(metric="flag_rate")
    unseen = rates.filter(pl.col("missing") > 0, pl.col("n").filter(overall).sum() > 0, n=0)
    for _, rows in parts(unseen, "slice_by"):
        names = _listed([f'"{name}"' for name in rows["slice"]])
        sentences.append(
            f"Nothing could be compared for the {_noun(rows)} {names}: no text has both answers."
        )
    return sentences


def source_sentences(found: pl.DataFrame) -> list[str]:
    """Where the flips are, from one comparison's rows of `flip_slices`."""
    named, rest = found.drop_nulls("rank"), found.filter(pl.col("rank").is_null())
    if named.is_empty():
        return [
            "No slice explains the flips: none clearly has twice as many as other texts with a "
            "like earlier answer."
        ][: found.height]
    totals = dict(found.group_by("change").agg(pl.col("flips").sum()).rows())
    kinds = named.partition_by("change", "slice_by", maintain_order=True)
    kinds.sort(key=lambda rows: -rows["flips"].sum())
    sentences = [_source(rows, totals[rows["change"][0]]) for rows in kinds]
    counts = [
        f"{row['flips']:,} of the {row['n']:,} texts that {_EARLIER[row['change']]} "
        f"{'is' if row['flips'] == 1 else 'are'} {_words(row['change'])}"
        for row in rest.filter(pl.col("flips") > 0).to_dicts()
    ]
    return [*sentences, f"Apart from that, {', and '.join(counts) or 'no decision flips'}."]


def spot_sentences(spots: pl.DataFrame) -> list[str]:
    """From one comparison's rows of `flip_spots`, less those that a known slice accounts for."""
    rows = spots.filter(pl.col("known_by").is_null())
    rows = rows.filter(pl.int_range(pl.len()).over("change") < _MOST_SPOTS)
    return [
        f"Among the texts that {_EARLIER[row['change']]}, those that {row['description']} are "
        f"{_words(row['change'])} far more often: {formats.percent(row['estimate'], 0)} against "
        f"{formats.percent(row['reference'], 0)}. They hold {formats.percent(row['share'], 0)} of "
        "these flips."
        + (f" This leaves out {row['outsized']:,} much repeated texts." if row["outsized"] else "")
        for row in rows.iter_rows(named=True)
    ]


def rate_sentences(changes: pl.DataFrame, found: pl.DataFrame) -> list[str]:
    """The changes beyond chance: in the slices that explain the flips, overall, and in the rest."""
    moved = _telling(changes)
    keys = ["slice_by", "slice"]
    named = moved.join(found, on=keys, how="semi", maintain_order="left")
    others = moved.join(found, on=keys, how="anti", maintain_order="left")
    echoes = others.filter("explained").select(keys).n_unique()
    others = others.filter(~pl.col("explained"))
    overall, groups = (pl.col("slice_by") == name for name in ("all", "group"))
    sentences = [
        sentence
        for rows in (named, *map(others.filter, (overall, groups, ~overall & ~groups)))
        for sentence in _told_once(rows, changes)
    ]
    if echoes:
        count = "One other slice changes" if echoes == 1 else f"{echoes:,} other slices change"
        sentences.append(
            f"{count} mainly through texts shared with the slices that hold the flips."
        )
    return sentences


def group_sentences(changes: pl.DataFrame) -> list[str]:
    """How each group fares, whatever the cause."""
    groups = changes.filter(slice_by="group")
    if groups.is_empty():
        return ["The texts have no groups, so no group was tested."]
    return list(_told_once(_telling(groups), changes)) or [
        "No group's rate changes beyond chance. The table of figures shows how far each could have."
    ]


def _source(rows: pl.DataFrame, total: int) -> str:
    flips, n, change, many = rows["flips"].sum(), rows["n"].sum(), rows["change"][0], len(rows) > 1
    names = _listed([f'"{name}"' for name in rows["slice"]])
    part = f"all {total:,}" if flips == total else f"{flips:,} of the {total:,}"
    return (
        f"The {_noun(rows)} {names} {'hold' if many else 'holds'} {part} {_words(change)} texts "
        f"({flips:,} of {'their' if many else 'its'} {n:,} texts that {_EARLIER[change]})."
    )


def _telling(changes: pl.DataFrame) -> pl.DataFrame:
    """A slice's flag rate adds nothing to its error rates, nor its mean score to either."""
    changes = changes.remove(metric="missing")  # `unanswered_sentences` tells those
    tier = pl.col("metric").replace_strict({"flag_rate": 1, "score": 2}, default=0)
    first = tier == tier.min().over("slice_by", "slice")
    return ranked(changes.filter(SIGNIFICANT).filter(first | (pl.col("slice_by") == "all")))


def _told_once(moved: pl.DataFrame, changes: pl.DataFrame) -> Iterator[str]:
    rises = pl.col("after") > pl.col("before")
    kind = pl.format("{} {} {}", "slice_by", "metric", rises)
    for _, rows in parts(moved.with_columns(kind=kind), "kind"):
        lines = rows.to_dicts()
        if len(lines) <= _MOST_APART:
            yield from map(change_sentence, lines)
            continue
        first = lines[0]
        tested = changes.filter(slice_by=first["slice_by"], metric=first["metric"])["estimate"]
        count = f"{len(lines):,} of" if len(lines) < tested.count() else "all"
        subject = SUBJECTS[first["metric"]]
        most = _MOST_NAMED if first["slice_by"] == "group" else _MOST_APART + 1
        yield (
            f"{subject[0].upper()}{subject[1:]} "
            f"{'rises' if first['after'] > first['before'] else 'falls'} for {count} "
            f"{tested.count():,} {_noun(rows)}: {_listed([*map(_move, lines)], most)}."
        )


def _move(row: Row) -> str:
    form = formats.decimal if row["metric"] == "score" else formats.percent
    return f'"{row["slice"]}" ({form(row["before"])} to {form(row["after"])})'


def _noun(rows: pl.DataFrame) -> str:
    name: str = rows["slice_by"][0]
    if name == "group_language":
        return f"pair{'s' * (rows.height > 1)} of group and language"
    if rows.height == 1:
        return name
    return f"{name}s" if name in ("group", "variation", "language") else f"{name} values"


def _listed(items: Sequence[str], most: int = _MOST_NAMED) -> str:
    *first, last = [*items[:most], f"{len(items) - most:,} more"] if items[most:] else items
    return f"{', '.join(first)} and {last}" if first else last


def _words(change: str) -> str:
    return change.replace("_", " ")
