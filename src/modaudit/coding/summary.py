"""From the stored codes to the result tables."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations, product
from pathlib import Path
from typing import Any

import polars as pl

from modaudit import stats
from modaudit.coding.codebook import UNSURE, Code, spelling
from modaudit.coding.project import CodingProject, Codings
from modaudit.coding.rounds import INDEPENDENT, coding_order
from modaudit.coding.store import Item
from modaudit.results import Results, locked, updating, write_tables
from modaudit.results.layout import CODINGS_FILE
from modaudit.results.tables import (
    AGREEMENT,
    CODE_CONFUSIONS,
    CODE_SHARES,
    CODINGS,
    DISPUTED_LABELS,
)
from modaudit.sampling.errors import ERRORS
from modaudit.stats.agreement import cohen_kappa, krippendorff_alpha

Row = dict[str, Any]


def tables(results: Results, folder: Path) -> dict[str, pl.DataFrame]:
    """The tables of the codes stored in `folder`; none if nobody has coded there."""
    if not (folder / CODINGS_FILE).exists():
        return {}
    with CodingProject(folder, results).transaction() as codings:
        if not codings.store.codes:
            return {}
    summary = _Summary(codings)
    rows = {
        AGREEMENT: summary.agreement(),
        CODE_CONFUSIONS: summary.confusions(),
        CODE_SHARES: summary.shares(),
        DISPUTED_LABELS: summary.disputed_labels(),
        CODINGS: summary.given_codes(),
    }
    return {table.name: table.frame(lines) for table, lines in rows.items()}


def refresh(folder: Path) -> dict[str, pl.DataFrame]:
    """Bring the folder's tables and report up to date with its codes. Returns those tables."""
    from modaudit.report import write_report

    # Two workbenches may close at once, and the one with older codes must not write last.
    with locked(folder):
        results = Results.read(folder)
        if coded := tables(results, folder):
            with updating(folder, "report") as draft:
                write_tables(draft, coded)
                both = ChainMap(coded, results.tables)  # type: ignore[arg-type]
                write_report(Results(both, results.manifest), draft)
    return coded


class _Summary:
    """Agreement describes the coders, so it counts every item ever coded. Shares describe the
    errors, so they count the current sample alone."""

    def __init__(self, codings: Codings) -> None:
        self.codings = codings
        self.sample = codings.project.sample
        self.items = sorted(codings.store.items.values(), key=coding_order)
        self.codes = {item.id: codings.codes(item) for item in self.items}
        rows = codings.project.rows("items")
        self.templates = {row["item"]: (row["dataset"], row["cluster"]) for row in rows}

    def agreement(self) -> Iterator[Row]:
        for error, round_ in product(ERRORS, INDEPENDENT):
            items = self._in_round(error, round_)
            twice = [item for item in items if len(self.codes[item.id]) > 1]
            sure = [item for item in twice if not self._is_unsure(item)]
            coders = {coder_id for item in twice for coder_id in self.codes[item.id]}
            measure = krippendorff_alpha if len(coders) > 2 else cohen_kappa
            units = [list(self.codes[item.id].values()) for item in sure]
            observed, kappa = measure(units, clusters=self._clusters(sure))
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
                "note": f"every item was coded {UNSURE}" if twice and not sure else kappa.reason,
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
        for item in self.items:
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
                        "consensus": self.codings.consensus(item),
                        "consensus_note": consensus.note or None,
                        "in_sample": drawn is not None,
                    }

    def _shares(self, items: Sequence[Item], wanted: Sequence[Sequence[str]]) -> list[Row]:
        """For each set of codes, its share of the errors that `items` were drawn from."""
        final = {item: codes for item in items if (codes := self._final_codes(item))}
        counts = {"n": len(final), "missing": len(items) - len(final)}
        if not final:
            return [{**counts, "note": "not coded yet"} for _ in wanted]
        # Small strata are drawn more densely, and some are coded further than others.
        coded = Counter((item.moderator, item.dataset) for item in final)
        votes = [(item, code) for item, codes in final.items() for code in codes]
        weights = [
            self.sample[item.id].population / coded[item.moderator, item.dataset] / len(final[item])
            for item, _ in votes
        ]
        clusters = self._clusters([item for item, _ in votes])
        uncoded = {(item.moderator, item.dataset) for item in items} - coded.keys()
        note = "leaves out a part of the errors that has no code yet" if uncoded else None
        shares = (
            stats.rate([code in codes for _, code in votes], weights=weights, clusters=clusters)
            for codes in wanted
        )
        return [
            {"estimate": share.estimate, "low": share.low, "high": share.high, "note": note}
            | counts
            for share in shares
        ]

    def _final_codes(self, item: Item) -> list[str]:
        """The consensus, or else the coders' codes, which then share the item."""
        if consensus := self.codings.consensus(item):
            return [consensus]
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

    def _is_unsure(self, item: Item) -> bool:
        return spelling(UNSURE) in map(spelling, self.codes[item.id].values())


def _group_by(items: Sequence[Item], field: str) -> dict[Any, list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[getattr(item, field)].append(item)
    return parts
