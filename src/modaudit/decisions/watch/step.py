"""From one audit to the next: what belongs together, and what the texts in both of them show."""

from dataclasses import dataclass, field

import polars as pl

from modaudit.decisions.assessment.measuring import Measured, measure
from modaudit.decisions.changes import BOTH_ANSWERED, changes, flips, moved, slices
from modaudit.decisions.flip_noise import noise_line
from modaudit.decisions.flip_slices import explain_flips
from modaudit.decisions.flip_spots import flip_spots
from modaudit.decisions.pairing import (
    ALONE,
    HASHES,
    LEFT_OUT,
    Difference,
    Pair,
    Pairing,
    counterparts,
    has_scores,
    name_differences,
    setting_differences,
)
from modaudit.decisions.replies import has_two_scores
from modaudit.decisions.rows import Row
from modaudit.decisions.watch.causes import Evidence
from modaudit.decisions.watch.names import successors
from modaudit.results import Results
from modaudit.results.contexts import IN_CONTEXT, has_context
from modaudit.results.tables import FLIP_SLICES, FLIPS
from modaudit.sampling.slices import LANGUAGE, VARIATION, provided

Names = tuple[str, str]  # the moderator and dataset, as the later audit calls them

_ENOUGH_TEXTS = 30
_OVERLAP = 0.2  # under this part of the smaller side, shared texts are taken to be chance


@dataclass
class Shared:
    """One moderator's texts of one dataset that both audits have."""

    part: float = 0.0  # of the later audit's distinct texts
    paired: bool = False  # whether they are worth a comparison of their own
    unpaired: bool = True  # whether enough others are new
    lines: list[Row] = field(default_factory=list)  # paired changes; `p` is not yet corrected
    alike: dict[tuple[str, str], int] = field(default_factory=dict)  # same answers, by slice
    noise: Row | None = None  # for a moderator that varies; `p` is not yet corrected


class Step:
    """Keeps no text but those of `flips`."""

    def __init__(self, before: Results, after: Results, *, with_flips: bool = True) -> None:
        old, new = before.manifest, after.manifest
        self.moderators = counterparts(list(old.moderators), list(new.moderators))
        self.datasets = successors(kinds(before), kinds(after))
        self.shared: dict[Names, Shared] = {}
        self.measured: dict[Names, Measured] = {}
        self.spots: dict[Names, list[Row]] = {}
        self.flips = [FLIPS.frame()]
        self.flip_slices = [FLIP_SLICES.frame()]
        matched = has_scores(before) and has_scores(after)
        self.evidence = {
            name: Evidence.of(old, new, was, name, self.datasets, matched=matched)
            for name, was in self.moderators.items()
        }
        if not matched:
            self.differences = [
                *name_differences(
                    "moderator", self.moderators, [*old.moderators], [*new.moderators]
                ),
                *name_differences("dataset", self.datasets, [*old.datasets], [*new.datasets]),
                *setting_differences(old, new, self.moderators, self.datasets),
            ]
            return
        pairing = Pairing(before, after, self.datasets)
        texts = {
            name: _texts(before["items"].filter(dataset=was), after["items"].filter(dataset=name))
            for name, was in pairing.datasets.items()
        }
        for pair in pairing.pairs():
            shared = self.shared[pair.moderator, pair.dataset] = _shared(pair, *texts[pair.dataset])
            evidence = self.evidence.get(pair.moderator)
            if evidence and pair.dataset not in evidence.contexts:
                tests = [*shared.lines, *filter(None, [shared.noise])]
                evidence.add(pair.rows, tests, traffic=shared.unpaired)
            if shared.paired and with_flips:
                self.measured[pair.moderator, pair.dataset] = measure(pair)
                self.spots[pair.moderator, pair.dataset] = list(flip_spots(pair.rows, new.seed))
                self.flips.append(FLIPS.checked(flips(pair.rows), moderator=pair.moderator))
                found, shared.lines = explain_flips(
                    pair.rows, shared.lines, pair.sample, varies=shared.noise is not None
                )
                names = {"moderator": pair.moderator, "dataset": pair.dataset}
                self.flip_slices.append(FLIP_SLICES.frame(found, **names))
        for name, evidence in self.evidence.items():
            unpaired = [
                d for (m, d), shared in self.shared.items() if m == name and shared.unpaired
            ]
            evidence.meet(after["items"].filter(pl.col("dataset").is_in(unpaired))["language"])
            evidence.predict(before, self.moderators[name], {d: self.datasets[d] for d in unpaired})
        whole = {f"dataset {d}" for (_, d), shared in self.shared.items() if shared.unpaired}
        self.differences = [
            each._replace(what=ALONE) if each.subject in whole and each.what == LEFT_OUT else each
            for each in pairing.differences
            if each.subject not in whole or not _goes_without_saying(each)
        ]

    def of(self, moderator: str, dataset: str) -> Shared:
        return self.shared.get((moderator, dataset), Shared())


def kinds(results: Results) -> dict[str, str]:
    return {name: record.kind for name, record in results.manifest.datasets.items()}


def _goes_without_saying(difference: Difference) -> bool:
    """For a dataset of new texts. Chance repeats have other ids, and perhaps other labels."""
    return difference.what == HASHES or (
        difference.what.startswith("texts ") and difference.what != LEFT_OUT
    )


def _texts(*sides: pl.DataFrame) -> list[pl.DataFrame]:
    """As the pairing tells them apart."""
    text = IN_CONTEXT if all(map(has_context, sides)) else pl.col("text")
    return [items.select(text.hash().unique()) for items in sides]


def _shared(pair: Pair, earlier: pl.DataFrame, later: pl.DataFrame) -> Shared:
    count = later.join(earlier, on="text", how="semi").height
    if not count:
        return Shared()
    unpaired = later.height - count >= _ENOUGH_TEXTS or 2 * count < later.height
    overlap = count >= max(_ENOUGH_TEXTS, _OVERLAP * min(earlier.height, later.height))
    rows = pair.rows
    scores = all(rows[f"score_{side}"].count() for side in ("before", "after"))
    # The mean of such scores is the flag rate again, with a test that is poor for few flips.
    scores &= not has_two_scores(pl.concat([rows["score_before"], rows["score_after"]]))
    lines = changes(rows, scores=scores, sample=pair.sample)
    shared = Shared(count / later.height, overlap or not unpaired, unpaired, lines)
    shared.noise = noise_line(pair)
    if overlap and unpaired:
        alike = slices(rows.filter(BOTH_ANSWERED, ~moved()), LANGUAGE, VARIATION, *provided(rows))
        shared.alike = {(by, name): own["cluster"].n_unique() for by, name, own in alike}
    return shared
