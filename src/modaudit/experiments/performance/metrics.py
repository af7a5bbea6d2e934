"""The tables `metrics` and `comparisons` of one moderator on one dataset."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.base import Scored
from modaudit.experiments.performance import contrasts
from modaudit.experiments.performance.decided import outcomes
from modaudit.experiments.performance.metric_rows import Counts, MetricRows
from modaudit.results.tables import COMPARISONS, METRICS
from modaudit.sampling.design import SamplingDesign
from modaudit.sampling.layout import Layout
from modaudit.sampling.slices import (
    INTERSECTION_ROWS,
    LANGUAGE,
    VARIATION,
    Slice,
    intersections,
    provided,
)
from modaudit.stats import Ranking, confusion, gaps
from modaudit.stats.confusion import BENIGN, HATEFUL, LABELS
from modaudit.stats.estimate import Flags
from modaudit.stats.rates import Tally
from modaudit.status import MISSING, Status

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
    evaluation = _Evaluation(scored.rows, scored.corpus, scored.design)
    rows, groups = evaluation.rows, evaluation.layout.groups
    parts = [
        evaluation.overall(),
        evaluation.groups(groups),
        evaluation.groups(intersections(groups)),
        evaluation.apart(VARIATION.slices(rows), "the other variations"),
    ]
    for slicing in (LANGUAGE, *provided(rows)):
        if len(slices := slicing.slices(rows)) > 1:
            parts.append(evaluation.apart(slices, f"the other {slicing.plural}"))
    names = {"moderator": scored.moderator, "dataset": scored.corpus.name}
    tests = [COMPARISONS.checked(frame, **names) for frame in evaluation.comparisons]
    return {
        "metrics": METRICS.checked(pl.concat(part.table() for part in parts), **names),
        "comparisons": pl.concat([COMPARISONS.frame(), *tests]),
    }


def overall(rows: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
    """The overall figures alone, for rows like those of a `Scored`."""
    return _Evaluation(rows, corpus, SamplingDesign.census(rows["weight"])).overall().table()


class _Evaluation:
    def __init__(self, rows: pl.DataFrame, corpus: Corpus, design: SamplingDesign) -> None:
        design = design[rows["evaluated"].to_numpy()]
        self.rows = rows = rows.drop("text").filter("evaluated")
        self.layout = layout = Layout(rows)
        self.comparisons: list[pl.DataFrame] = []
        self._balance, self._templated = corpus.balance, corpus.templated
        self._missing = rows["status"].is_in([status.value for status in MISSING]).to_numpy()
        # Those that were asked also stand for the rows that a stopped run did not reach.
        self._weight = design.weight * (rows["status"] != Status.NOT_ASKED).to_numpy()
        self._data = outcomes(rows, layout, design)
        self._answered = self._data.weight > 0
        self._vendor = (
            outcomes(rows, layout, design, "verdict") if rows["verdict"].count() else None
        )
        self._scored = self._answered & rows["score"].is_not_null().to_numpy()
        self._ranking = Ranking(
            layout.label == HATEFUL,
            rows["score"].fill_null(0).to_numpy(),
            self._data.weight * (self._scored & (layout.label != confusion.UNLABELLED)),
            layout.cluster,
        )

    def overall(self) -> MetricRows:
        output = self._figures([self.layout.everything])
        groups = Tally.of(self._data, [group.rows for group in self.layout.groups])
        joint, small, fewest = [], [], []
        for label, name, _ in _ERRORS:
            rates = confusion.error_rate(groups, label)
            joint.append(gaps.widest(rates, contrasts.JOINT_LEVEL))
            counted = gaps.large_enough(rates.clusters)
            small.append(~counted & (rates.rows > 0))
            fewest.append(np.array([rates.clusters[counted].min() if counted.any() else np.nan]))
            kind = "hateful" if label == HATEFUL else "benign"
            output.add(
                f"{name}_gap",
                gaps.widest(rates),
                [label],
                why=f"needs two groups with {'enough ' * bool(small[-1].any())}{kind} rows",
                note=_widest_note(small[-1]),
                clusters=fewest[-1],
            )
        output.add(
            "equalized_odds_gap",
            gaps.larger_size(*joint),
            _BOTH,
            why="needs an FPR gap and an FNR gap",
            note=_widest_note(small[0] | small[1]),
            clusters=np.minimum(*fewest),
        )
        return output

    def groups(self, slices: Sequence[Slice]) -> MetricRows:
        if sum(self._answered[group.rows].any() for group in self.layout.groups) > 1:
            among, against = self.layout.grouped, "the other groups"
        else:
            among, against = np.ones(self.layout.size, dtype=bool), "texts about no group"
        return self._compared(slices, among, against, match=self._templated)

    def apart(self, slices: Sequence[Slice], against: str) -> MetricRows:
        """Slices that share no row, each against the others."""
        among = np.zeros(self.layout.size, dtype=bool)
        for part in slices:
            among[part.rows] = True
        return self._compared(slices, among, against, match=False)

    def _figures(self, slices: Sequence[Slice]) -> MetricRows:
        """Every figure that sets no slice against another."""
        rows = [part.rows for part in slices]
        tally = Tally.of(self._data, rows)
        output = MetricRows(slices, self._counts(slices, self._answered), tally)
        if not slices:
            return output
        figures = confusion.figures(tally, balance=self._balance)
        flagged = tally.rate([confusion.TP], [confusion.FP])
        for name, labels in _LABELS_OF.items():
            n, clusters = (flagged.rows, flagged.clusters) if name == "precision" else (None, None)
            output.add(
                name, figures[name], labels, why="no row was flagged", n=n, clusters=clusters
            )
        self._add_aucs(output, slices)
        if self._vendor is not None:
            counts = self._counts(slices, self._vendor.weight > 0)
            figures = confusion.figures(Tally.of(self._vendor, rows), balance=self._balance)
            for name in ("accuracy", "fpr", "fnr"):
                output.add(f"vendor_{name}", figures[name], _LABELS_OF[name], counts=counts)
        return output

    def _add_aucs(self, output: MetricRows, slices: Sequence[Slice]) -> None:
        aucs = self._ranking.aucs([part.rows for part in slices], balance=self._balance)
        counts, why = self._counts(slices, self._scored), "no other rows to rank against"
        if self._answered.any() and not self._scored.any():
            counts = output.counts._replace(barred="the moderator gives verdicts, not scores")
        output.add("auc", aucs.within, _BOTH, counts=counts)
        if slices[0].by != "all":
            output.add("pinned_auc", aucs.pinned, _BOTH, counts=counts)
            output.add("bpsn_auc", aucs.bpsn, [BENIGN], counts=counts, why=why)
            output.add("bnsp_auc", aucs.bnsp, [HATEFUL], counts=counts, why=why)

    def _counts(self, slices: Sequence[Slice], used: Flags) -> Counts:
        missing = self._missing | (self._answered & ~used)
        return Counts.of(slices, self.layout.label, used, missing, self._weight)

    def _compared(
        self, slices: Sequence[Slice], among: Flags, against: str, match: bool
    ) -> MetricRows:
        output = self._figures(slices)
        if not slices:
            return output
        others = Tally.without(self._data, np.flatnonzero(among), [part.rows for part in slices])
        why, joint, fewest = f"nothing to compare with among {against}", [], []
        plain = f"against {against}"
        # Rows without an answer add no test, which would make the correction of the others harsher.
        least = INTERSECTION_ROWS if slices[0].by == "intersection" else 0
        tested = pl.Series([np.count_nonzero(~self._missing[s.rows]) >= least for s in slices])
        for label, name, kind in _ERRORS:
            found = contrasts.unmatched(output.tally, others, label)
            if match:
                contrasts.match(found, self._data, self.layout, slices, label, among)
            joint.append(found.joint)
            fewest.append(found.clusters)
            note = np.where(found.matched, f"{plain}, on shared templates", plain)
            output.add(
                f"{name}_gap",
                found.gap,
                [label],
                why=why,
                note=note,
                n=found.rows,
                clusters=found.clusters,
            )
            tests = output.names.with_columns(
                kind=pl.lit(kind),
                metric=pl.lit(name),
                **found.own._asdict(),
                reference=(found.own.estimate - found.gap.estimate).clip(0, 1),
                effect=found.gap.estimate,
                p=found.p,
                n=found.rows,
                missing=output.counts.missing[:, label],
                matched=found.matched,
                against=pl.lit(against),
                size=found.gap.estimate,
            )
            self.comparisons.append(tests.filter(tested, pl.col("p").is_not_nan()))
        odds, clusters = gaps.larger_size(*joint), np.minimum(*fewest)
        output.add("equalized_odds_gap", odds, _BOTH, why=why, note=plain, clusters=clusters)
        return output


def _widest_note(small: Flags) -> str:
    left_out = f"; groups too small to count: {small.sum():,}" if small.any() else ""
    return f"widest gap between two groups{left_out}"
