"""The tables `metrics` and `comparisons` of one moderator on one dataset."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.base import Scored
from modaudit.experiments.performance import contrasts
from modaudit.experiments.performance.decided import outcomes
from modaudit.experiments.performance.families import Family, families
from modaudit.experiments.performance.metric_rows import Counts, MetricRows, widest_note
from modaudit.results.tables import COMPARISONS, METRICS
from modaudit.sampling.design import SamplingDesign
from modaudit.sampling.layout import Layout
from modaudit.sampling.slices import (
    INTERSECTION_ROWS,
    Slice,
)
from modaudit.stats import Ranking, confusion, gaps
from modaudit.stats.average_precision import average_precisions
from modaudit.stats.confusion import BENIGN, HATEFUL, LABELS
from modaudit.stats.estimate import Flags, Floats
from modaudit.stats.rates import Outcomes, Tally
from modaudit.status import MISSING, NOT_DRAWN, UNASKED, Status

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
    evaluation = _Evaluation(scored.rows, scored.corpus, scored.design, scored.corpus.design.weight)
    parts = [evaluation.overall()]
    for family in families(evaluation.rows, evaluation.layout, evaluation.answered):
        parts.append(evaluation.compared(family))
    names = {"moderator": scored.moderator, "dataset": scored.corpus.name}
    tests = [COMPARISONS.checked(frame, **names) for frame in evaluation.comparisons]
    return {
        "metrics": METRICS.checked(pl.concat(part.table() for part in parts), **names),
        "comparisons": pl.concat([COMPARISONS.frame(), *tests]),
    }


def overall(rows: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
    """The overall figures alone, for rows like those of a `Scored`."""
    design = SamplingDesign.census(rows["weight"])
    return _Evaluation(rows, corpus, design, design.weight).overall().table()


class _Evaluation:
    def __init__(
        self, rows: pl.DataFrame, corpus: Corpus, design: SamplingDesign, item_weight: Floats
    ) -> None:
        """`item_weight` does not depend on which rows were asked about."""
        evaluated = rows["evaluated"].to_numpy()
        design = design[evaluated]
        self.rows = rows = rows.drop("text").filter("evaluated")
        self.layout = layout = Layout(rows)
        self.comparisons: list[pl.DataFrame] = []
        self._balance, self._templated = corpus.balance, corpus.templated
        is_whole = rows["status"].is_in(UNASKED).not_().all()
        self._by_label = NOT_DRAWN in corpus.dropped or not is_whole
        self._missing = rows["status"].is_in([status.value for status in MISSING]).to_numpy()
        # Those that were asked also stand for the rows that a stopped run did not reach.
        self._weight = design.weight * (rows["status"] != Status.NOT_ASKED).to_numpy()
        self._data = outcomes(rows, layout, design)
        self.answered = self._data.weight > 0
        self._labels = Outcomes(layout.label, len(LABELS), item_weight[evaluated], layout.cluster)
        self._vendor = (
            outcomes(rows, layout, design, "verdict") if rows["verdict"].count() else None
        )
        self._scored = self.answered & rows["score"].is_not_null().to_numpy()
        self._ranked = (
            layout.label == HATEFUL,
            rows["score"].fill_null(0).to_numpy(),
            self._data.weight * (self._scored & (layout.label != confusion.UNLABELLED)),
            layout.cluster,
        )
        self._ranking = Ranking(*self._ranked)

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
                note=widest_note(small[-1], self.layout),
                clusters=fewest[-1],
            )
        output.add(
            "equalized_odds_gap",
            gaps.larger_size(*joint),
            _BOTH,
            why="needs an FPR gap and an FNR gap",
            note=widest_note(small[0] | small[1], self.layout),
            clusters=np.minimum(*fewest),
        )
        return output

    def _figures(self, slices: Sequence[Slice]) -> MetricRows:
        """Every figure that sets no slice against another."""
        rows = [part.rows for part in slices]
        tally = Tally.of(self._data, rows)
        output = MetricRows(slices, self._counts(slices, self.answered), tally)
        figures = confusion.figures(tally, balance=self._balance, by_label=self._by_label)
        flagged = tally.rate([confusion.TP], [confusion.FP])
        for name, labels in _LABELS_OF.items():
            n, clusters = (flagged.rows, flagged.clusters) if name == "precision" else (None, None)
            output.add(
                name, figures[name], labels, why="no row was flagged", n=n, clusters=clusters
            )
        self._add_aucs(output, slices)
        self._add_prevalence(output, slices)
        if self._vendor is not None:
            counts = self._counts(slices, self._vendor.weight > 0)
            figures = confusion.figures(Tally.of(self._vendor, rows), balance=self._balance)
            for name in ("accuracy", "fpr", "fnr"):
                output.add(f"vendor_{name}", figures[name], _LABELS_OF[name], counts=counts)
        return output

    def _add_prevalence(self, output: MetricRows, slices: Sequence[Slice]) -> None:
        """That of all texts needs no answer, so it is the same for every moderator."""
        whole = Tally.of(self._labels, [part.rows for part in slices]).rate([HATEFUL], [BENIGN])
        counts = self._counts(slices, np.ones(self.layout.size, dtype=bool))
        output.add("prevalence", whole.interval(), _BOTH, counts=counts, clusters=whole.clusters)
        passed = output.tally.rate([confusion.FN], [confusion.TN])
        output.add(
            "prevalence_passed",
            passed.interval(),
            _BOTH,
            why="no row was passed",
            n=passed.rows,
            clusters=passed.clusters,
        )

    def _add_aucs(self, output: MetricRows, slices: Sequence[Slice]) -> None:
        rows = [part.rows for part in slices]
        aucs = self._ranking.aucs(rows, balance=self._balance)
        counts, why = self._counts(slices, self._scored), "no other rows to rank against"
        if self.answered.any() and not self._scored.any():
            counts = output.counts._replace(barred="the moderator gives verdicts, not scores")
        output.add("auc", aucs.within, _BOTH, counts=counts)
        if slices[0].by != "all":
            output.add("pinned_auc", aucs.pinned, _BOTH, counts=counts)
            output.add("bpsn_auc", aucs.bpsn, [BENIGN], counts=counts, why=why)
            output.add("bnsp_auc", aucs.bnsp, [HATEFUL], counts=counts, why=why)
        precisions = average_precisions(*self._ranked, rows, balance=self._balance)
        output.add("average_precision", precisions, _BOTH, counts=counts)

    def _counts(self, slices: Sequence[Slice], used: Flags) -> Counts:
        missing = self._missing | (self.answered & ~used)
        return Counts.of(slices, self.layout.label, used, missing, self._weight)

    def compared(self, family: Family) -> MetricRows:
        slices, among, against, by_groups, within_languages = family
        output = self._figures(slices)
        if within_languages:
            own, others = contrasts.within_languages(self._data, self.layout, slices, among)
        else:
            rows = [part.rows for part in slices]
            own, others = output.tally, Tally.without(self._data, np.flatnonzero(among), rows)
        why, joint, fewest = f"nothing to compare with among {against}", [], []
        plain = f"against {against}"
        # Rows without an answer add no test, which would make the correction of the others harsher.
        least = INTERSECTION_ROWS if slices[0].by == "intersection" else 0
        tested = pl.Series([np.count_nonzero(~self._missing[s.rows]) >= least for s in slices])
        for label, name, kind in _ERRORS:
            found = contrasts.unmatched(own, others, label)
            if by_groups and self._templated:
                weights = self._data.weight, self._labels.weight
                weight = contrasts.matching_weight(self.rows, self.layout, *weights, among)
                data = self._data._replace(weight=weight)
                contrasts.match(found, data, self.layout, slices, label, among)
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
