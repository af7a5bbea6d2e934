"""The search for rules that describe rows with a high rate. It proves nothing by itself.

A rule scores the log-likelihood ratio of its rows against the others, less the cost of naming it:
the logarithm of its conditions' ranks by frequency. So a pair or a list has to earn its length. The
best rule's rows are set aside before the next is sought, which keeps overlapping rules out.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, rel_entr

from modaudit.stats.estimate import Flags, Floats, Integers, ratio, sums
from modaudit.stats.spots.related import likeliest_subject
from modaudit.stats.spots.sample import Sample

MOST_RULES = 6
_BEAM = 24  # the best single conditions, each of which is paired
_PARTNERS = 1500  # with so many of the most frequent
_RANK_OFFSET = 20  # the first ranks are no cheaper than this one
_COST_OF_VAGUENESS = 2.0
_LEAST_SCORE = -1.0
_LEAST_SIZE = 3.0
_LONGEST_LIST = 30
_NEARLY_ALWAYS = 0.8
_LEAST_REST = 0.05  # of all rows, or it is the rest that stands out
_HEAVIEST_CLUSTER = 0.98  # a quantile; a text that repeats a thousand times must not steer
_NEARLY_BEST, _OVERLAPPING = 0.7, 0.25  # of the best topic's gain, and of the smaller's rows
_MANY = 0.42


class Rule(NamedTuple):
    """The rows that meet all, any, many or none of some conditions."""

    conditions: tuple[int, ...]
    join: Literal["all", "any", "many", "none"] = "all"

    def rows(self, met: sparse.csc_array) -> Flags:
        own = [met.indices[met.indptr[at] : met.indptr[at + 1]] for at in self.conditions]
        count = np.bincount(np.concatenate(own), minlength=met.shape[0])
        found: Flags = count >= {"all": len(own), "many": _MANY * len(own)}.get(self.join, 1)
        return ~found if self.join == "none" else found


class Kinds(NamedTuple):
    """An entry a condition."""

    listable: Flags  # may stand in a rule with "any" or "none"
    vague: Flags  # stands alone, and only where no other condition does nearly as well
    neighbours: Integers  # instead a row a seed word: the conditions nearest to it in meaning


def search(met: sparse.csr_array, sample: Sample, kinds: Kinds, least_gap: float) -> list[Rule]:
    """The best first. `met` has a 1 where a row meets a condition."""
    state = _Search(met, sample, kinds, least_gap)
    found: list[Rule] = []
    while len(found) < MOST_RULES and (rule := state.best()):
        found.append(rule)
        state.set_aside(rule)
    return found


class _Search:
    def __init__(
        self, met: sparse.csr_array, sample: Sample, kinds: Kinds, least_gap: float
    ) -> None:
        self._met, self._sample = met.tocsc(), sample
        self._kinds, self._least_gap = kinds, least_gap
        self._cluster = cluster = np.unique(sample.cluster, return_inverse=True)[1]
        totals = sums(cluster, sample.weight)
        shrunk = np.minimum(1, np.quantile(totals, _HEAVIEST_CLUSTER) / totals)
        self._weight = weight = sample.weight * shrunk[cluster]
        self._whole = weight.sum()
        self._correlation = _within_clusters(sample.hit, weight, cluster)

        squares = met.T @ weight**2
        if self._correlation:
            by_cluster = sparse.csr_array((weight, (cluster, np.arange(len(cluster))))) @ met
            together = sums(by_cluster.indices, by_cluster.data**2, met.shape[1])
            squares += self._correlation * (together - squares)
        # The independent rows that a unit of weight is worth, by condition and overall.
        self._worth = np.nan_to_num(ratio(met.T @ weight, squares))
        self._overall_worth = self._worth_of(np.ones(len(cluster), dtype=bool))

        order = np.lexsort((-np.diff(self._met.indptr), kinds.vague))
        self._cost = np.log(np.argsort(order) + _RANK_OFFSET)
        self._cost[kinds.vague] = np.log(kinds.vague.sum() + _RANK_OFFSET) + _COST_OF_VAGUENESS
        self._partners = order[~kinds.vague[order]][:_PARTNERS]
        self._with_partners = self._met[:, self._partners].tocsr()

    def set_aside(self, rule: Rule) -> None:
        self._weight = self._weight * ~rule.rows(self._met)

    def best(self) -> Rule | None:
        weight, hit = self._weight, self._sample.hit
        if not (weight[hit].any() and weight[~hit].any()):
            return None
        hits, total = self._met.T @ (weight * hit), self._met.T @ weight
        gain, is_far = self._judged(hits, total, self._worth)
        single = np.where(is_far, gain - self._cost, -np.inf).round(6)
        found = [(float(single.max()), Rule((int(single.argmax()),)))]
        able = np.flatnonzero((gain > 0) & ~self._kinds.vague)
        promise = (gain - self._cost)[able].round(6)
        found.append(self._best_pair(able[np.argsort(-promise, kind="stable")[:_BEAM]]))
        found += self._lists(hits, total)
        found += self._related(hits, total)
        score, rule = max(found, key=lambda each: each[0])
        if score < _LEAST_SCORE:
            return None
        return self._blended(rule, gain) if self._kinds.vague[rule.conditions[0]] else rule

    def _blended(self, topic: Rule, gain: Floats) -> Rule:
        """The best of many like topics is partly a lucky one. Their common part is nearer."""
        near = np.flatnonzero(self._kinds.vague & (gain >= _NEARLY_BEST * gain[topic.conditions]))
        rows, met = topic.rows(self._met), self._met[:, near]
        smaller = np.minimum(np.diff(met.indptr), rows.sum())
        blend = Rule(tuple(near[met.T @ rows > _OVERLAPPING * smaller].tolist()), "many")
        return blend if self._gain_of(blend) > 0 else topic._replace(join="many")

    def _judged(self, hits: Floats, total: Floats, worth: Floats) -> tuple[Floats, Flags]:
        """Each set's log-likelihood ratio, and whether it could be a spot."""
        all_hits, whole = self._weight @ self._sample.hit, self._weight.sum()
        share, rest = (
            ratio(hits, total).clip(0, 1),
            ratio(all_hits - hits, whole - total).clip(0, 1),
        )
        gain = _gain(share, total * worth, rest, (whole - total) * self._overall_worth)
        is_large = (total * worth >= _LEAST_SIZE) & (whole - total >= _LEAST_REST * self._whole)
        return gain, is_large & self._sample.is_far_above(share, rest, self._least_gap)

    def _best_pair(self, beam: Integers) -> tuple[float, Rule]:
        first = self._met[:, beam].T
        hits, total = (
            ((first @ sparse.diags_array(weight)) @ self._with_partners).toarray()
            for weight in (self._weight * self._sample.hit, self._weight)
        )
        one, other = np.nonzero(hits)
        if not len(one):
            return -np.inf, Rule(())
        pairs = np.stack([beam[one], self._partners[other]])
        # A pair has no more rows in a cluster than either of its conditions.
        worth = self._worth[pairs].max(axis=0)
        gain, is_far = self._judged(hits[one, other], total[one, other], worth)
        score = np.where(is_far, gain - self._cost[pairs].sum(axis=0), -np.inf).round(6)
        return float(score.max()), Rule(tuple(sorted(pairs[:, score.argmax()].tolist())))

    def _lists(self, hits: Floats, total: Floats) -> list[tuple[float, Rule]]:
        """A word filter errs on texts with any of its words, and on those with none."""
        hit, found = self._sample.hit, []
        for rule in (
            Rule(self._nearly_always(hit, hits, total), "any"),
            Rule(self._nearly_always(~hit, total - hits, total), "none"),
        ):
            if len(rule.conditions) <= (rule.join == "any"):
                continue
            # Their order tells nothing.
            cost = self._cost[list(rule.conditions)].sum() - gammaln(len(rule.conditions) + 1)
            found.append((round(self._gain_of(rule) - float(cost), 6), rule))
        return found

    def _related(self, hits: Floats, total: Floats) -> list[tuple[float, Rule]]:
        if not len(neighbours := self._kinds.neighbours):
            return []
        usual = float(np.average(self._sample.hit, weights=self._weight))
        words, evidence, cost = likeliest_subject(
            neighbours, hits * self._worth, total * self._worth, usual
        )
        if len(words) < 2:
            return []
        rule = Rule(words, "any")
        return [(round(min(evidence, self._gain_of(rule)) - cost, 6), rule)]

    def _gain_of(self, rule: Rule) -> float:
        """Minus infinity unless it could be a spot."""
        rows = rule.rows(self._met)
        own = self._weight * rows
        counts = np.array([[own @ self._sample.hit], [own.sum()], [self._worth_of(rows)]])
        gain, is_far = self._judged(*counts)
        return float(gain[0]) if is_far[0] else -np.inf

    def _nearly_always(self, outcome: Flags, hits: Floats, total: Floats) -> tuple[int, ...]:
        """Conditions whose rows nearly all have the outcome, each beyond those before it."""
        usual = self._weight @ outcome / self._weight.sum()
        least = max(_NEARLY_ALWAYS, 1 - (1 - usual) / 4)
        able = np.flatnonzero(self._kinds.listable & (hits >= least * total) & (total > 0))
        met, weight = self._met[:, able], self._weight
        chosen: list[int] = []
        while len(able) and len(chosen) < _LONGEST_LIST:
            hits, total, whole = met.T @ (weight * outcome), met.T @ weight, weight.sum()
            share = ratio(hits, total).clip(0, 1)
            rest = ratio(weight @ outcome - hits, whole - total).clip(0, 1)
            size = total * self._worth[able]
            gain = _gain(share, size, rest, (whole - total) * self._overall_worth)
            score = np.where((share >= least) & (size >= 2), gain - self._cost[able], 0).round(6)
            if score.max() <= 0:
                break
            chosen.append(int(able[score.argmax()]))
            weight = weight * ~Rule((chosen[-1],)).rows(self._met)
        return tuple(chosen)

    def _worth_of(self, rows: Flags) -> float:
        weight = self._weight * rows
        totals = sums(self._cluster, weight)
        squares = weight @ weight + self._correlation * (totals @ totals - weight @ weight)
        return float(np.nan_to_num(ratio(weight.sum(), squares)))


def _gain(share: Floats, size: Floats, rest: Floats, rest_size: Floats) -> Floats:
    """The log-likelihood ratio of two rates against one; 0 unless the first is the higher."""
    pooled = ratio(share * size + rest * rest_size, size + rest_size).clip(1e-12, 1 - 1e-12)
    gain = sum(
        count * (rel_entr(rate, pooled) + rel_entr(1 - rate, 1 - pooled))
        for rate, count in ((share, size), (rest, rest_size))
    )
    return np.where(share > rest, gain, 0.0)


def _within_clusters(hit: Flags, weight: Floats, cluster: Integers) -> float:
    """The correlation of the outcomes of two rows of a cluster."""
    share = np.average(hit, weights=weight)
    residual = weight * (hit - share)
    alike, possible = ((sums(cluster, x) ** 2).sum() - (x**2).sum() for x in (residual, weight))
    if possible <= 1e-9 * len(hit) or not 0 < share < 1:
        return 0.0
    return float(np.clip(alike / (possible * share * (1 - share)), 0, 1))
