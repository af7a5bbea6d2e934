"""From the stored codes to the result tables."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import asdict
from itertools import combinations, product
from typing import Any

import polars as pl

from modaudit import stats
from modaudit.coding.codebook import UNSURE, Code, spelling
from modaudit.coding.project import CodingProject
from modaudit.coding.protocol import Codings
from modaudit.coding.rounds import INDEPENDENT, coding_order
from modaudit.coding.store import Item
from modaudit.results.tables import (
    AGREEMENT,
    CODE_CONFUSIONS,
    CODE_SHARES,
    CODINGS,
    DISPUTED_LABELS,
    HIDDEN_ROUND,
)
from modaudit.sampling.errors import ERRORS
from modaudit.stats.agreement import cohen_kappa, krippendorff_alpha

Row = dict[str, Any]
Batch = tuple[str, str, int | None]  # a moderator, a dataset, and the run that added the items


class Summary:
    """Agreement describes the coders, so it counts every item ever coded. Shares describe the
    errors, so they count the current sample alone. An item of a hidden round counts as uncoded."""

    def __init__(self, project: CodingProject, codings: Codings) -> None:
        self.codings = codings
        self.sample = project.sample
        self.items = sorted(codings.store.items.values(), key=coding_order)
        self.hidden = {item.id for item in self.items if self._is_hidden(item)}
        self.codes = {i.id: {} if i.id in self.hidden else codings.codes(i) for i in self.items}
        rows = project.rows("items")
        self.templates = {row["item"]: (row["dataset"], row["cluster"]) for row in rows}

    def tables(self) -> dict[str, pl.DataFrame]:
        if not self.codings.store.codes:
            return {}
        rows = {
            AGREEMENT: self.agreement(),
            CODE_CONFUSIONS: self.confusions(),
            CODE_SHARES: self.shares(),
            DISPUTED_LABELS: self.disputed_labels(),
            CODINGS: self.given_codes(),
        }
        return {table.name: table.frame(lines) for table, lines in rows.items()}

    def agreement(self) -> Iterator[Row]:
        for error, round_ in product(ERRORS, INDEPENDENT):
            items = self._in_round(error, round_)
            twice = [item for item in items if len(self.codes[item.id]) > 1]
            sure = [item for item in twice if not self._is_unsure(item)]
            coders = {coder_id for item in twice for coder_id in self.codes[item.id]}
            measure = krippendorff_alpha if len(coders) > 2 else cohen_kappa
            units = [list(self.codes[item.id].values()) for item in sure]
            observed, kappa = measure(units, clusters=self._clusters(sure))
            note = f"every item was coded {UNSURE}" if twice and not sure else kappa.reason
            note = note or self._merging(sure)
            yield {
                "error": error,
                "round": round_,
                "kappa": kappa.estimate,
                "low": kappa.low,
                "high": kappa.high,
                "n": kappa.n,
                "statistic": measure.__name__,
                "observed": observed.estimate,
                "unsure": len(twice) - len(sure),
                "missing": sum(i.id in self.sample and len(self.codes[i.id]) < 2 for i in items),
                "note": HIDDEN_ROUND if any(item.id in self.hidden for item in items) else note,
            }

    def confusions(self) -> Iterator[Row]:
        for error, round_ in product(ERRORS, INDEPENDENT):
            pairs = Counter(
                pair
                for item in self._in_round(error, round_)
                for pair in combinations(sorted(set(self.codes[item.id].values())), 2)
            )
            for (code, other), n in sorted(pairs.items(), key=lambda pair: (-pair[1], pair[0])):
                yield {"error": error, "round": round_, "code": code, "other_code": other, "n": n}

    def shares(self) -> Iterator[Row]:
        for error in ERRORS:
            drawn = self._drawn(error)
            codes = self._codes_in_use(error, drawn)
            for moderator, own in _group_by(drawn, "moderator").items():
                parts: dict[str | None, list[Item]] = {None: own, **_group_by(own, "dataset")}
                for dataset, items in parts.items():
                    where = {"moderator": moderator, "dataset": dataset, "error": error}
                    shares = self._shares(items, [[code.code] for code in codes])
                    for code, share in zip(codes, shares, strict=True):
                        yield {**where, "code": code.code, "name": code.name, **share}

    def disputed_labels(self) -> Iterator[Row]:
        for error in ERRORS:
            disputing = [c.code for c in self.codings.codebook.codes(error) if c.disputes_label]
            for dataset, items in _group_by(
                self._drawn(error) if disputing else [], "dataset"
            ).items():
                yield {"dataset": dataset, "error": error, **self._shares(items, [disputing])[0]}

    def given_codes(self) -> Iterator[Row]:
        for item in (item for item in self.items if item.id not in self.hidden):
            drawn = self.sample.get(item.id)
            consensus = self.codings.entry(item, "consensus", 0)
            for coder_id, coder in self.codings.store.coders.items():
                entry = self.codings.entry(item, "code", coder_id)
                if entry.code or entry.note:
                    yield {
                        **{
                            key: value
                            for key, value in asdict(item).items()
                            if key in CODINGS.schema
                        },
                        "item": item.id,
                        "item_id": drawn.item_id if drawn else None,
                        "coder": coder,
                        "code": entry.code,
                        "note": entry.note or None,
                        "time": entry.time,
                        "consensus": self._settled(item),
                        "consensus_note": consensus.note or None,
                        "in_sample": drawn is not None,
                    }

    def _shares(self, items: Sequence[Item], wanted: Sequence[Sequence[str]]) -> list[Row]:
        """For each set of codes, its share of the errors that `items` were drawn from."""
        final = {item: codes for item in items if (codes := self._final_codes(item))}
        counts = {"n": len(final), "missing": len(items) - len(final)}
        is_waiting = any(item.id in self.hidden for item in items)
        if not final:
            reason = "not coded yet" + ", outside the hidden rounds" * is_waiting
            return [{**counts, "note": reason} for _ in wanted]
        # Small strata are drawn more densely, and some are coded further than others.
        own = {item: self.sample[item.id].weight for item in final}
        coded = defaultdict[Batch, float](float)
        for item, weight in own.items():
            coded[self._batch(item)] += weight
        errors = self._errors_by_batch(items, coded)
        votes = [(item, code) for item, codes in final.items() for code in codes]
        weights = [
            errors[self._batch(item)] * own[item] / coded[self._batch(item)] / len(final[item])
            for item, _ in votes
        ]
        clusters = self._clusters([item for item, _ in votes])
        uncoded = set(map(self._batch, items)) - coded.keys()
        note = "leaves out the rounds that are still hidden" if is_waiting else None
        note = "leaves out a part of the errors that has no code yet" if uncoded else note
        shares = (
            stats.rate([code in codes for _, code in votes], weights=weights, clusters=clusters)
            for codes in wanted
        )
        return [
            {"estimate": share.estimate, "low": share.low, "high": share.high, "note": note}
            | counts
            for share in shares
        ]

    def _errors_by_batch(
        self, items: Sequence[Item], coded: Container[Batch]
    ) -> dict[Batch, float]:
        """How many errors each batch with a code stands for.

        Only the items that this run drew tell. Counting the kept ones would give an earlier
        run's errors too much weight.
        """
        population = {self._batch(item): self.sample[item.id].population for item in items}
        sizes = Counter(map(self._batch, items))
        drawn = Counter(self._batch(item) for item in items if not self.sample[item.id].kept)
        draws = Counter(batch[:2] for batch in drawn.elements())
        errors = {
            # At the least, each item stands for itself.
            batch: max(population[batch] * drawn[batch] / max(draws[batch[:2]], 1), size)
            for batch, size in sizes.items()
            if batch in coded
        }
        totals = defaultdict[tuple[str, str], float](float)
        for batch, count in errors.items():
            totals[batch[:2]] += count
        return {batch: population[batch] * n / totals[batch[:2]] for batch, n in errors.items()}

    def _final_codes(self, item: Item) -> list[str]:
        """The consensus, or else the coders' codes, which then share the item."""
        if (stored := self.codings.store.items.get(item.id)) and (code := self._settled(stored)):
            return [code]
        codes = list(self.codes.get(item.id, {}).values())
        return codes[:1] if len(set(codes)) == 1 else codes

    def _codes_in_use(self, error: str, items: Sequence[Item]) -> list[Code]:
        book = self.codings.codebook.codes(error)
        given = {code for item in items for code in self._final_codes(item)}
        dropped = sorted(given - {code.code for code in book})
        return [*book, *(Code(code=code, name="No longer in the codebook") for code in dropped)]

    def _clusters(self, items: Sequence[Item]) -> list[int]:
        numbers: dict[object, int] = {}
        keys = (self.templates.get(item.id, item.text_hash) for item in items)
        return [numbers.setdefault(key, len(numbers)) for key in keys]

    def _drawn(self, error: str) -> list[Item]:
        return [drawn.item for drawn in self.sample.values() if drawn.item.error == error]

    def _in_round(self, error: str, round_: int) -> list[Item]:
        return [item for item in self.items if (item.error, item.round) == (error, round_)]

    def _is_hidden(self, item: Item) -> bool:
        return self.codings.is_hidden(item)

    def _batch(self, item: Item) -> Batch:
        stored = self.codings.store.items.get(item.id)
        return item.moderator, item.dataset, stored.batch if stored else None

    def _merging(self, items: Sequence[Item]) -> str | None:
        """Merging codes raises agreement, so whoever reads the figure must know of it."""
        given = defaultdict(set)
        for item in items:
            for coder_id, code in self.codes[item.id].items():
                given[code].add(self.codings.store.codes[item.id][coder_id].code or code)
        merged = sorted(" and ".join(sorted(names)) for names in given.values() if len(names) > 1)
        return f"the codebook counts as one code: {'; '.join(merged)}" if merged else None

    def _settled(self, item: Item) -> str | None:
        """The consensus, or the joint code where it has replaced another."""
        consensus = self.codings.consensus(item)
        if (joint := self.codings.joint(item)) and (
            consensus or {*self.codes[item.id].values()} != {joint}
        ):
            return joint
        return consensus

    def _is_unsure(self, item: Item) -> bool:
        entries = self.codings.store.codes[item.id].values()
        return any(self.codings.is_unsure(item, entry) for entry in entries)


class SummaryOfVersion1(Summary):
    """What a bundle with codings of version 1 has in its tables."""

    def _is_hidden(self, item: Item) -> bool:
        return False

    def _batch(self, item: Item) -> Batch:
        return item.moderator, item.dataset, 0

    def _merging(self, items: Sequence[Item]) -> None:
        return None

    def _settled(self, item: Item) -> str | None:
        return self.codings.consensus(item)

    def _is_unsure(self, item: Item) -> bool:
        return spelling(UNSURE) in map(spelling, self.codes[item.id].values())


def _group_by(items: Sequence[Item], field: str) -> dict[Any, list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[getattr(item, field)].append(item)
    return parts
