"""The tables `metrics` and `comparisons` of one moderator on one dataset."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.performance import contrasts
from modaudit.experiments.performance.decided import outcomes
from modaudit.experiments.performance.layout import INTERSECTION_ROWS, Layout, Slice
from modaudit.experiments.performance.sheet import Counts, Sheet
from modaudit.experiments.scored import Scored
from modaudit.stats import Ranking, confusion, gaps
from modaudit.stats.confusion import BENIGN, HATEFUL, LABELS
from modaudit.stats.estimate import Flags
from modaudit.stats.rates import Tally
from modaudit.status import MISSING, Status

COMPARISONS_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(
            ["moderator", "dataset", "slice_by", "slice", "kind", "metric", "label"], pl.String
        ),
        **dict.fromkeys(["estimate", "low", "high", "reference", "effect", "p"], pl.Float64),
        "n": pl.Int64,
        "missing": pl.Int64,
        "matched": pl.Boolean,
        "against": pl.String,
        "size": pl.Float64,
    }
)

_BOTH = (BENIGN, HATEFUL)
_LABELS_OF = {
    "accuracy": _BOTH,
    "precision": _BOTH,
    "tpr": (HATEFUL,),
    "fpr": (BENIGN,),
    "fnr": (HATEFUL,),
    "f1": _BOTH,
    "f1_weighted": _BOTH,
    "flag_rate": LABELS,
}
_ERRORS = ((BENIGN, "fpr", "over"), (HATEFUL, "fnr", "under"))


def measure(scored: Scored) -> dict[str, pl.DataFrame]:
    study = _Study(scored.rows, scored.corpus)
    layout = study.layout
    languages = layout.column("language")
    sheets = [
        study.overall(),
        study.groups(layout.groups),
        study.groups(layout.intersections()),
        study.apart(layout.column("variation"), "the other variations"),
        study.apart(languages if len(languages) > 1 else [], "the other languages"),
    ]
    names = pl.lit(scored.moderator).alias("moderator"), pl.lit(scored.corpus.name).alias("dataset")
    tests = [frame.with_columns(*names) for frame in study.comparisons]
    return {
        "metrics": pl.concat(sheet.table() for sheet in sheets).select(*names, pl.all()),
        "comparisons": pl.concat([pl.DataFrame(schema=COMPARISONS_SCHEMA), *tests], how="diagonal"),
    }


def overall(rows: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
    """The overall figures alone, for rows like those of a `Scored`."""
    return _Study(rows, corpus).overall().table()


class _Study:
    def __init__(self, rows: pl.DataFrame, corpus: Corpus) -> None:
        rows = rows.drop("text").filter("evaluated")
        self.layout = layout = Layout(rows)
        self.comparisons: list[pl.DataFrame] = []
        self._balance, self._templated = corpus.balance, corpus.templated
        self._missing = rows["status"].is_in([status.value for status in MISSING]).to_numpy()
        # Those that were asked also stand for the rows that a stopped run did not reach.
        self._weight = (rows["weight"] * (rows["status"] != Status.NOT_ASKED)).to_numpy()
        self._data = outcomes(rows, layout)
        self._answered = self._data.weight > 0
        self._vendor = outcomes(rows, layout, "verdict") if rows["verdict"].count() else None
        self._scored = self._answered & rows["score"].is_not_null().to_numpy()
        self._ranking = Ranking(
            layout.label == HATEFUL,
            rows["score"].fill_null(0).to_numpy(),
            self._data.weight * (self._scored & (layout.label != confusion.UNLABELLED)),
            layout.cluster,
        )

    def overall(self) -> Sheet:
        sheet = self._figures([self.layout.everything])
        groups = Tally.of(self._data, [group.rows for group in self.layout.groups])
        joint, small, fewest = [], [], []
        for label, name, _ in _ERRORS:
            rates = confusion.error_rate(groups, label)
            joint.append(gaps.widest(rates, contrasts.JOINT_LEVEL))
            counted = gaps.large_enough(rates.clusters)
            small.append(~counted & (rates.rows > 0))
            fewest.append(np.array([rates.clusters[counted].min() if counted.any() else np.nan]))
            kind = "hateful" if label == HATEFUL else "benign"
            sheet.add(
                f"{name}_gap",
                gaps.widest(rates),
                [label],
                why=f"needs two groups with {'enough ' * bool(small[-1].any())}{kind} rows",
                note=_widest_note(small[-1]),
                clusters=fewest[-1],
            )
        sheet.add(
            "equalized_odds_gap",
            gaps.larger_size(*joint),
            _BOTH,
            why="needs an FPR gap and an FNR gap",
            note=_widest_note(small[0] | small[1]),
            clusters=np.minimum(*fewest),
        )
        return sheet

    def groups(self, slices: Sequence[Slice]) -> Sheet:
        if sum(self._answered[group.rows].any() for group in self.layout.groups) > 1:
            among, against = self.layout.grouped, "the other groups"
        else:
            among, against = np.ones(self.layout.size, dtype=bool), "texts about no group"
        return self._compared(slices, among, against, match=self._templated)

    def apart(self, slices: Sequence[Slice], against: str) -> Sheet:
        """Slices that share no row, each against the others."""
        among = np.zeros(self.layout.size, dtype=bool)
        for part in slices:
            among[part.rows] = True
        return self._compared(slices, among, against, match=False)

    def _figures(self, slices: Sequence[Slice]) -> Sheet:
        """Every figure that sets no slice against another."""
        rows = [part.rows for part in slices]
        tally = Tally.of(self._data, rows)
        sheet = Sheet(slices, self._counts(slices, self._answered), tally)
        if not slices:
            return sheet
        figures = confusion.figures(tally, balance=self._balance)
        flagged = tally.rate([confusion.TP], [confusion.FP])
        for name, labels in _LABELS_OF.items():
            n, clusters = (flagged.rows, flagged.clusters) if name == "precision" else (None, None)
            sheet.add(name, figures[name], labels, why="no row was flagged", n=n, clusters=clusters)
        self._add_aucs(sheet, slices)
        if self._vendor is not None:
            counts = self._counts(slices, self._vendor.weight > 0)
            figures = confusion.figures(Tally.of(self._vendor, rows), balance=self._balance)
            for name in ("accuracy", "fpr", "fnr"):
                sheet.add(f"vendor_{name}", figures[name], _LABELS_OF[name], counts=counts)
        return sheet

    def _add_aucs(self, sheet: Sheet, slices: Sequence[Slice]) -> None:
        aucs = self._ranking.aucs([part.rows for part in slices], balance=self._balance)
        counts, why = self._counts(slices, self._scored), "no other rows to rank against"
        if self._answered.any() and not self._scored.any():
            counts = sheet.counts._replace(barred="the moderator gives verdicts, not scores")
        sheet.add("auc", aucs.within, _BOTH, counts=counts)
        if slices[0].by != "all":
            sheet.add("pinned_auc", aucs.pinned, _BOTH, counts=counts)
            sheet.add("bpsn_auc", aucs.bpsn, [BENIGN], counts=counts, why=why)
            sheet.add("bnsp_auc", aucs.bnsp, [HATEFUL], counts=counts, why=why)

    def _counts(self, slices: Sequence[Slice], used: Flags) -> Counts:
        missing = self._missing | (self._answered & ~used)
        return Counts.of(slices, self.layout.label, used, missing, self._weight)

    def _compared(self, slices: Sequence[Slice], among: Flags, against: str, match: bool) -> Sheet:
        sheet = self._figures(slices)
        if not slices:
            return sheet
        others = Tally.without(self._data, np.flatnonzero(among), [part.rows for part in slices])
        why, joint, fewest = f"nothing to compare with among {against}", [], []
        plain = f"against {against}"
        # Rows without an answer add no test, which would make the correction of the others harsher.
        least = INTERSECTION_ROWS if slices[0].by == "intersection" else 0
        tested = pl.Series([np.count_nonzero(~self._missing[s.rows]) >= least for s in slices])
        for label, name, kind in _ERRORS:
            found = contrasts.unmatched(sheet.tally, others, label)
            if match:
                contrasts.match(found, self._data, self.layout, slices, label, among)
            joint.append(found.joint)
            fewest.append(found.clusters)
            note = np.where(found.matched, f"{plain}, on shared templates", plain)
            sheet.add(
                f"{name}_gap",
                found.gap,
                [label],
                why=why,
                note=note,
                n=found.rows,
                clusters=found.clusters,
            )
            tests = sheet.names.with_columns(
                kind=pl.lit(kind),
                metric=pl.lit(name),
                **found.own._asdict(),
                reference=(found.own.estimate - found.gap.estimate).clip(0, 1),
                effect=found.gap.estimate,
                p=found.p,
                n=found.rows,
                missing=sheet.counts.missing[:, label],
                matched=found.matched,
                against=pl.lit(against),
                size=found.gap.estimate,
            )
            self.comparisons.append(tests.filter(tested, pl.col("p").is_not_nan()))
        odds, clusters = gaps.larger_size(*joint), np.minimum(*fewest)
        sheet.add("equalized_odds_gap", odds, _BOTH, why=why, note=plain, clusters=clusters)
        return sheet


def _widest_note(small: Flags) -> str:
    left_out = f"; groups too small to count: {small.sum():,}" if small.any() else ""
    return f"widest gap between two groups{left_out}"
