"""Datasets whose labels were given to a hand-picked part, and the figures that this rules out."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from modaudit.results import Results
from modaudit.results.schema import REGISTRY
from modaudit.results.tables import LABEL_STRATUM
from modaudit.sampling.labels.design import sampled
from modaudit.sampling.slices import GROUP, LANGUAGE
from modaudit.stats.confusion import UNLABELLED
from modaudit.stats.estimate import Integers
from modaudit.stats.selection import selection_p
from modaudit.wording import percent

PICKED = "the labelled texts are not a random sample of the dataset"

_FALSE_ALARMS = 0.005  # for a dataset whose labels were drawn at random
_BANDS = 3  # of the scores within each decision
_FEW_UNLABELLED = 0.1  # up to this share, only the overall decisions are looked at
_MOST_SLICES = 50
_MOST_STRATA = 20
_MOST_LANGUAGES = 5  # the smaller ones count as one


def picked_labels(results: Results) -> dict[str, str]:
    """The evidence in words, by dataset.

    One moderator's answers are enough: labels picked by its flags mislead about the others too.
    """
    if not {"items", "scores"} <= results.tables.keys():
        return {}
    label = pl.col("label")
    mixed = (label.is_null().any() & label.is_not_null().any()).over("dataset")
    # Beside a draw, a dataset's own labels count for their own texts alone, however picked.
    drawn = pl.col("dataset").is_in(sampled(results, pl.col("draws") > 0))
    items = results["items"].drop("text", "weight").filter(mixed, ~drawn)
    return {
        str(dataset): evidence
        for (dataset,), part in items.partition_by("dataset", as_dict=True).items()
        if (evidence := _evidence_by_stratum(part, results["scores"].filter(dataset=dataset)))
    }


def withhold(tables: Mapping[str, pl.DataFrame], datasets: list[str]) -> dict[str, pl.DataFrame]:
    """The tables, with every figure that rests on these datasets' labels left blank."""
    if not datasets:
        return dict(tables)
    picked, changed = pl.col("dataset").is_in(datasets), dict(tables)
    figures = pl.selectors.matches(
        "^(estimate|low|high|flip_.*|net_flips|mean_marginalized|mean_dominant|hateful_share)$"
    )
    for name in tables.keys() & REGISTRY.keys():
        if (from_labels := REGISTRY[name].from_labels) is None:
            continue
        blank = picked & from_labels
        changed[name] = tables[name].with_columns(pl.when(~blank).then(figures))
        if "note" in tables[name].columns:
            note = pl.when(blank).then(pl.lit(PICKED)).otherwise("note")
            changed[name] = changed[name].with_columns(note=note)
    if "comparisons" in tables:
        unlabelled = (pl.col("metric") == "ctf") & pl.col("label").is_null()
        changed["comparisons"] = tables["comparisons"].filter(~picked | unlabelled)
    return changed


def _evidence_by_stratum(items: pl.DataFrame, scores: pl.DataFrame) -> str | None:
    """With `label_strata`, the labels must be random within each of them."""
    if LABEL_STRATUM not in items.columns or not items[LABEL_STRATUM].count():
        return _evidence(items, scores)
    strata = [
        part
        for part in items.partition_by(LABEL_STRATUM, maintain_order=True)
        if 0 < part["label"].count() < part.height
    ]
    strata = sorted(strata, key=lambda part: -part["label"].count())[:_MOST_STRATA]
    for part in strata:
        if evidence := _evidence(part, scores, _FALSE_ALARMS / len(strata)):
            return f"within one of its label_strata, {evidence}"
    return None


def _evidence(
    items: pl.DataFrame, scores: pl.DataFrame, alarms: float = _FALSE_ALARMS
) -> str | None:
    moderators = scores.drop_nulls("flagged").partition_by("moderator", maintain_order=True)
    found = []
    for answers in moderators:
        rows = items.join(
            answers.select("item_id", "score", "flagged", "weight"),
            on="item_id",
            maintain_order="left",
        )
        if rows.is_empty():
            continue
        p, sentence = _strongest(rows, answers["moderator"][0])
        found.append((p * len(moderators), sentence))
    p, sentence = min(found, default=(1.0, ""))
    return sentence if p < alarms else None


def _strongest(rows: pl.DataFrame, moderator: str) -> tuple[float, str]:
    """The smallest p-value, corrected for the number of tests, and what it found."""
    label = rows["label"].fill_null(UNLABELLED).to_numpy().astype(np.int64)
    flagged, weight = rows["flagged"].to_numpy(), rows["weight"].to_numpy()
    cluster = rows["cluster"].rank("dense").to_numpy().astype(np.int64)
    unlabelled = label == UNLABELLED

    def test(band: Integers, slices: list[Integers]) -> list[float]:
        return list(selection_p(label, flagged, band, weight, cluster, slices))

    def flag_rates(where: str, members: Integers) -> str:
        known, unknown = (
            percent(np.average(flagged[part], weights=weight[part])) if len(part) else "none"
            for part in (members[~unlabelled[members]], members[unlabelled[members]])
        )
        return f'"{moderator}" flags {known} of the labelled texts{where} and {unknown} of the rest'

    everything, no_bands = np.arange(rows.height), np.zeros(rows.height, dtype=np.int64)
    # The overall decisions get half of the false alarms, and all other tests share the rest.
    found = [(2 * test(no_bands, [everything])[0], flag_rates("", everything))]
    if found[0][0] < _FALSE_ALARMS or np.average(unlabelled, weights=weight) <= _FEW_UNLABELLED:
        return found[0]
    slices, score = _largest_slices(rows), pl.col("score").fill_null(0)
    bands = rows.select(((score.rank("min") - 1) * _BANDS // pl.len()).over("flagged"))
    by_score = test(bands.to_series().cast(pl.Int64).to_numpy(), [everything])[0]
    others = [(by_score, f'"{moderator}" scores the labelled texts unlike the rest')]
    sizes = rows["language"].value_counts().sort("count", "language", descending=True)
    if sizes.height > 1:
        codes = {name: min(at, _MOST_LANGUAGES) for at, name in enumerate(sizes["language"])}
        by_language = test(rows["language"].replace_strict(codes).to_numpy(), [everything])[0]
        others.append((by_language, "some languages have far fewer labels than their share"))
    for (where, members), p in zip(slices.items(), test(no_bands, [*slices.values()]), strict=True):
        others.append((p, flag_rates(where, members)))
    return min(found + [(2 * len(others) * p, sentence) for p, sentence in others])


def _largest_slices(rows: pl.DataFrame) -> dict[str, Integers]:
    named = {f' about "{part.name}"': part.rows for part in GROUP.slices(rows)}
    named |= {f' in the language "{part.name}"': part.rows for part in LANGUAGE.slices(rows)}
    largest = sorted(named, key=lambda name: (len(named[name]), name), reverse=True)
    return {name: named[name] for name in largest[:_MOST_SLICES]}
