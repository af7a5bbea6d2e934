"""From texts and an outcome to the confirmed spots, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from modaudit.sampling.spots.conditions import KNOWN, Conditions
from modaudit.seeding import seeded_uniform
from modaudit.stats import Estimate, held_out, holm
from modaudit.stats.estimate import Flags, Floats, Integers
from modaudit.stats.spots.confirm import Test, confirm, explaining, is_mere_part, unseen_rate
from modaudit.stats.spots.sample import Sample
from modaudit.stats.spots.search import Kinds, Rule, search

MOST_TEXTS = 100_000
_MOST_LETTERS = 50_000_000
FEWEST_CLUSTERS = 100
FEWEST_HITS = 10  # clusters with the outcome, and as many without
UNSEEN_PART = 0.05
_OUTSIZED = 20  # times the size of a usual cluster
_DOMINANT = 0.1  # of the rows with the outcome, or of those without


@dataclass(frozen=True)
class Spot:
    """Its figures are from the held-out clusters alone, since the search favours lucky sets."""

    description: str  # follows "texts that". It may quote the texts, so it is private
    outline: str  # the same in modaudit's own words only
    kind: str
    words: tuple[str, ...]  # all that it rests on
    alike: list[str]  # descriptions of nearly the same texts; private
    known_by: str | None  # "group", "language" or "variation", if those account for its rate
    known: list[str]  # which of them
    rate: Estimate
    rest: Estimate
    share_of_hits: Estimate
    share_of_texts: float
    p_adjusted: float
    rows: Integers  # its texts in both halves, as positions
    held_out: Flags  # for each of `rows`
    described: Integers  # all texts that it fits, with those that had no weight


@dataclass(frozen=True)
class Search:
    """One outcome's candidates with their tests, before any correction."""

    conditions: Conditions
    rows: Integers  # those that have the outcome or lack it
    sample: Sample | None = None  # None if they are too few to search
    held_out: Flags = field(default_factory=lambda: np.zeros(0, dtype=bool))
    tested: Sequence[tuple[Rule, Test]] = ()
    unseen: float | None = None  # a spot of `UNSEEN_PART` of the rows may be missed up to this rate


def find_spots(
    items: pl.DataFrame,
    outcomes: Sequence[ArrayLike],
    weight: ArrayLike,
    *,
    seed: int,
    alpha: float = 0.05,
    least_gap: float = 0.05,
) -> list[list[Spot]]:
    """For each outcome, its confirmed spots. The correction is over all of them together.

    `items` has `text` and `cluster`, and may have the other columns of the table `items`. An
    outcome has a truth value a row. Rows of weight 0 are left out; `weight` may also have one row
    for each outcome. Spots are found with a chance of at most `alpha` where there are none.
    """
    hits = np.asarray(outcomes, dtype=bool)
    weights = np.broadcast_to(np.asarray(weight, dtype=np.float64), hits.shape)
    used = np.flatnonzero(weights.any(axis=0))
    used = used[at_most(items[used], seed)]
    hits, weights, cluster = hits[:, used], weights[:, used], items["cluster"][used].to_numpy()
    if not any(can_search(*each, cluster) for each in zip(hits, weights, strict=True)):
        return [[] for _ in hits]
    conditions = Conditions.of(items[used])
    searches = [
        search_texts(conditions, *each, seed=seed, least_gap=least_gap)
        for each in zip(hits, weights, strict=True)
    ]
    return confirmed(searches, alpha, positions=used)


def at_most(items: pl.DataFrame, seed: int, most: int = MOST_TEXTS) -> Integers:
    """The positions of all rows, or of a random part if a search of all would take long."""
    letters = items["text"].str.len_chars().cast(pl.Int64).sum()
    count = min(most, int(items.height * _MOST_LETTERS / max(letters, 1)))
    if count >= items.height:
        return np.arange(items.height)
    keys = items["item_id"] if "item_id" in items.columns else map(str, range(items.height))
    return np.sort(np.argpartition(seeded_uniform(keys, seed, "weak spots"), count)[:count])


def can_search(hit: Flags, weight: Floats, cluster: ArrayLike) -> bool:
    clusters, used = pl.Series(np.asarray(cluster)), weight > 0
    fewest = min(clusters.filter(used & side).n_unique() for side in (hit, ~hit))
    return fewest >= FEWEST_HITS and clusters.filter(used).n_unique() >= FEWEST_CLUSTERS


def outsized(hit: Flags, size: Floats, cluster: ArrayLike) -> Flags:
    """The rows of clusters that a search must leave out, such as one spam text or a viral post.

    Such a cluster falls into one half. There it hides every spot, or else every figure lacks it.
    `size` must hold no sampling weight: to drop the heavy draws would bias the rates.
    """
    used, found = size > 0, np.zeros(len(hit), dtype=bool)
    if used.any():
        codes = pl.Series(np.asarray(cluster)).filter(used).rank("dense").to_numpy() - 1
        own = np.array([np.bincount(codes, (size * side)[used]) for side in (hit, ~hit)])
        dominant = (own > _DOMINANT * own.sum(axis=1, keepdims=True)).any(axis=0)
        sizes = own.sum(axis=0)
        found[used] = (dominant & (sizes >= _OUTSIZED * np.median(sizes)))[codes]
    return found


def search_texts(
    conditions: Conditions, hit: Flags, weight: Floats, *, seed: int, least_gap: float
) -> Search:
    """Searches half of the clusters, and tests what it finds on the others."""
    rows = np.flatnonzero(weight > 0)
    if not (conditions.met.shape[1] and can_search(hit, weight, conditions.cluster)):
        return Search(conditions, rows)
    sample = Sample.of(hit[rows], weight[rows], conditions.cluster[rows])
    held = held_out(sample.cluster, seed=seed)
    met = conditions.by_row[rows[~held]].astype(np.float64)
    kinds = Kinds(conditions.is_word, conditions.is_topic, conditions.neighbours)
    rules = search(met, sample[~held], kinds, least_gap)
    sets = [rule.rows(conditions.met)[rows[held]] for rule in rules]
    tested = list(zip(rules, confirm(sets, sample[held], least_gap), strict=True))
    unseen = unseen_rate(sample, UNSEEN_PART, least_gap)
    return Search(conditions, rows, sample, held, tested, unseen)


def confirmed(
    searches: Sequence[Search], alpha: float, *, positions: Integers, families: int = 1
) -> list[list[Spot]]:
    """After Holm's correction over all searches, which are one of so many equal `families`.

    Within a search, those that no known group explains come first, and then the most extra hits.
    """
    p = [test.p for each in searches for _, test in each.tested]
    # A search's first candidates are the likeliest, so they get more of the error rate.
    shares = [1 / rank for each in searches for rank in range(1, len(each.tested) + 1)]
    adjusted = iter((holm(p, shares) * families).tolist())
    found = []
    for each in searches:
        passed = {
            rule: (test, p_adjusted)
            for rule, test in each.tested
            if (p_adjusted := next(adjusted)) <= alpha and test.is_far_above
        }
        spots = [_spot(each, rule, *passed[rule], positions) for rule in _whole(each, [*passed])]
        found.append(sorted(spots, key=lambda spot: (bool(spot.known), -_extra(spot))))
    return found


def _whole(found: Search, rules: Sequence[Rule]) -> list[Rule]:
    """The search can come upon a lucky part of a spot first, and then upon all of it."""
    if (sample := found.sample) is None:
        return []
    sets = [rule.rows(found.conditions.met)[found.rows] for rule in rules]
    return [
        rule
        for rule, own in zip(rules, sets, strict=True)
        if not any(is_mere_part(own, other, sample, found.held_out) for other in sets)
    ]


def _extra(spot: Spot) -> float:
    return round(spot.share_of_texts * ((spot.rate.estimate or 0) - (spot.rest.estimate or 0)), 9)


def _spot(found: Search, rule: Rule, test: Test, p_adjusted: float, positions: Integers) -> Spot:
    conditions = found.conditions
    described = rule.rows(conditions.met)
    inside = described[found.rows]
    among = np.zeros(len(conditions.cluster), dtype=bool)
    among[found.rows] = True
    assert found.sample is not None
    wording = conditions.describe(rule, found.rows[inside], found.sample.hit[inside])
    return Spot(
        *wording,
        conditions.alike(rule, wording, among),
        *_known(found, inside, among),
        test.rate,
        test.rest,
        test.share_of_hits,
        test.share_of_rows,
        p_adjusted,
        positions[found.rows[inside]],
        found.held_out[inside],
        positions[described],
    )


def _known(found: Search, inside: Flags, among: Flags) -> tuple[str | None, list[str]]:
    assert found.sample is not None
    place = np.cumsum(among) - 1
    for by in KNOWN:
        own = [each for each in found.conditions.known if each.by == by]
        sets = [place[each.rows[among[each.rows]]] for each in own]
        if causes := explaining(inside, sets, found.sample):
            return by, [own[at].name for at in causes]
    return None, []
