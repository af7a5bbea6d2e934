"""The three tables, from searches of some texts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from modaudit.experiments.weak_spots.outcomes import Outcome
from modaudit.results import Manifest
from modaudit.results.tables import WEAK_SPOT_SEARCHES, WEAK_SPOT_TEXTS, WEAK_SPOTS
from modaudit.sampling.spots import Conditions, Search, Spot, confirmed, search_texts
from modaudit.sampling.spots.finding import FEWEST_CLUSTERS, FEWEST_HITS, can_search
from modaudit.status import NOT_DRAWN

TABLES = (WEAK_SPOTS, WEAK_SPOT_SEARCHES, WEAK_SPOT_TEXTS)
Parts = list[tuple[str, pl.DataFrame]]

_TOO_FEW = (
    f"it takes {FEWEST_CLUSTERS} independent texts, {FEWEST_HITS} of them with "
    f"the error and {FEWEST_HITS} without"
)


def searched(
    items: pl.DataFrame,
    outcomes: Sequence[Outcome],
    conditions: Callable[[], tuple[Conditions, str | None]],
    dataset: str,
    manifest: Manifest,
) -> Parts:
    """`conditions` also gives a note, and is called only if some outcome can be searched."""
    rules, cluster = manifest.settings["findings"], items["cluster"].rank("dense").to_numpy()
    record = manifest.datasets[dataset]
    by_own_weights = record.weighted and NOT_DRAWN not in record.dropped
    size = items["weight"].to_numpy() if by_own_weights else np.ones(items.height)
    outcomes = [each.without_outsized(size, cluster) for each in outcomes]
    searches: dict[int, Search] = {}
    note = None
    for at, each in enumerate(outcomes):
        if can_search(each.hit, each.weight, cluster):
            met, note = conditions()
            searches[at] = search_texts(
                met, each.hit, each.weight, seed=manifest.seed, least_gap=rules["min_gap"]
            )
    found = confirmed(
        [*searches.values()],
        rules["alpha"],
        positions=np.arange(items.height),
        families=len(manifest.datasets),
    )
    spots = dict(zip(searches, found, strict=True))
    lines, rows, texts = [], [], [WEAK_SPOT_TEXTS.frame()]
    for at, each in enumerate(outcomes):
        line = _names(each, dataset) | _counts(each) | {"note": _TOO_FEW}
        if search := searches.get(at):
            line |= _extent(search) | {"found": len(spots[at]), "note": note}
        lines.append(line)
        for rank, spot in enumerate(spots.get(at, ()), 1):
            names: dict[str, Any] = _names(each, dataset) | {"rank": rank}
            counts = {
                "errors": int(each.hit[spot.rows].sum()),
                "missing": int(each.unanswered[spot.described].sum()),
                "outsized": each.outsized,
            }
            rows.append(names | _figures(spot) | counts)
            own = {"is_error": each.hit[spot.rows], "held_out": spot.held_out}
            own_texts = pl.DataFrame({"item_id": items["item_id"][spot.rows], **own})
            texts.append(WEAK_SPOT_TEXTS.checked(own_texts, **names))
    frames = WEAK_SPOTS.frame(rows), WEAK_SPOT_SEARCHES.frame(lines), pl.concat(texts)
    return [(table.name, frame) for table, frame in zip(TABLES, frames, strict=True)]


def not_searched(outcomes: Iterable[Outcome], dataset: str, why: str) -> Parts:
    lines = [_names(each, dataset) | {"note": why} for each in outcomes]
    return [(WEAK_SPOT_SEARCHES.name, WEAK_SPOT_SEARCHES.frame(lines))]


def _names(outcome: Outcome, dataset: str) -> dict[str, Any]:
    names = {key: getattr(outcome, key) for key in ("moderator", "error", "other")}
    return names | {"dataset": dataset}


def _counts(outcome: Outcome) -> dict[str, Any]:
    counted = outcome.weight > 0
    return {
        "n": int(counted.sum()),
        "errors": int((counted & outcome.hit).sum()),
        "missing": outcome.missing,
        "left_out": outcome.left_out,
        "outsized": outcome.outsized,
    }


def _extent(search: Search) -> dict[str, Any]:
    return {
        "conditions": search.conditions.met.shape[1],
        "topics": search.conditions.topics + len(search.conditions.neighbours),
        "tested": sum(not np.isnan(test.p) for _, test in search.tested),
        "unseen": search.unseen,
    }


def _figures(spot: Spot) -> dict[str, Any]:
    figures = {"reference": spot.rest, "share_of_errors": spot.share_of_hits}
    return {
        **{end: getattr(spot.rate, end) for end in ("estimate", "low", "high", "n")},
        **{name: each.estimate for name, each in figures.items()},
        **{f"{name}_low": each.low for name, each in figures.items()},
        **{f"{name}_high": each.high for name, each in figures.items()},
        "description": f"texts that {spot.description}",
        "outline": f"texts that {spot.outline}",
        "p_adjusted": spot.p_adjusted,
        "share_of_texts": spot.share_of_texts,
        "texts": len(spot.rows),
        "kind": spot.kind,
        "words": list(spot.words),
        "merged": [f"texts that {each}" for each in spot.alike],
        "explained_by": spot.known_by,
        "explained_slices": spot.known,
    }
