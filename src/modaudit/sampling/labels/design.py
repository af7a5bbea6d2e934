"""All of a dataset's labels with their chances: its own, and those of the folder's draws."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import pdtr

from modaudit.results import Results
from modaudit.results.label_samples import with_label_strata
from modaudit.results.tables import LABEL_STRATUM
from modaudit.sampling.labels.drawn import EVIDENCE, Drawn
from modaudit.sampling.labels.strata import post_strata
from modaudit.sampling.labels.traffic import Traffic
from modaudit.stats.confusion import UNLABELLED
from modaudit.stats.estimate import Flags, Floats, Integers, ratio, sums
from modaudit.stats.survey.figures import Decided
from modaudit.stats.survey.sample import LabelSample
from modaudit.status import Status

_CHANCE_OF_SO_FEW = 0.001


class Answered(NamedTuple):
    """The texts that a moderator's figures describe, and the sample that stands for them."""

    sample: LabelSample
    rows: Flags

    def decided(self, flagged: Flags, rows: Integers | None = None) -> Decided:
        """For all texts, or for those among `rows`."""
        rows = np.flatnonzero(self.rows) if rows is None else rows[self.rows[rows]]
        cells = self.sample.split(rows, flagged[rows].astype(np.int64), 1)
        return Decided(*cells, self.sample.complete)


@dataclass(frozen=True)
class LabelDesign:
    traffic: Traffic
    drawn: Drawn
    stratified: bool  # its own labels were drawn at random within `label_strata`

    @cached_property
    def given(self) -> Flags:
        """Labelled in the dataset itself. Unless `stratified`, these count for themselves alone."""
        has_label = self.traffic.items["label"].is_not_null().to_numpy()
        found: Flags = has_label & (self.drawn.draw == 0) & self.traffic.has_text
        return found

    @cached_property
    def label(self) -> Integers:
        own = self.traffic.items["label"].fill_null(UNLABELLED).to_numpy()
        return np.where(self.given, own, self.drawn.label)

    @cached_property
    def pending(self) -> Flags:
        """Drawn, and without a label."""
        found: Flags = (self.drawn.draw > 0) & (self.drawn.label == UNLABELLED)
        return found

    @cached_property
    def given_stratum(self) -> Integers:
        if not self.stratified:
            return np.zeros(self.traffic.size, dtype=np.int64)
        return self.traffic.items[LABEL_STRATUM].to_numpy().astype(np.int64)

    @cached_property
    def given_chance(self) -> Floats:
        if not self.stratified:
            return self.given.astype(float)
        labels, texts = (
            sums(self.given_stratum, x.astype(float)) for x in (self.given, self.traffic.has_text)
        )
        share: Floats = np.nan_to_num(ratio(labels, texts))[self.given_stratum]
        return share

    @cached_property
    def chance(self) -> Floats:
        either = self.given_chance + (1 - self.given_chance) * self.drawn.chance
        return np.where(self.traffic.has_text, either.round(12).clip(max=1), 0)

    @cached_property
    def auxiliary(self) -> Traffic:
        """With the moderators whose answers may help: those that did not follow from the labels."""
        scores = {m: own for m, own in self.traffic.scores.items() if not self.is_partial(m)}
        is_all = len(scores) == len(self.traffic.scores)
        return self.traffic if is_all else replace(self.traffic, scores=scores)

    @cached_property
    def stratum(self) -> Integers:
        return post_strata(
            self.auxiliary, self.given_stratum, self.chance, self.label != UNLABELLED
        )

    @cached_property
    def sample(self) -> LabelSample:
        """By the dataset's weights."""
        return self._sample(self.traffic.weight)

    @cached_property
    def by_texts(self) -> LabelSample | None:
        """Each text counts once. None where the weights mix the user's with those of `sample`."""
        if not self.traffic.weighted:
            return self.sample
        return self._sample(np.ones(self.traffic.size)) if self.traffic.complete else None

    @property
    def everything(self) -> Answered:
        """All texts, answered or not. Their prevalence is the same for every moderator."""
        return Answered(self.sample, self.traffic.has_text)

    def prevalence(self, rows: Integers | None = None) -> Decided:
        return self.everything.decided(self.auxiliary.any_flagged, rows)

    def missing(self, answered: Answered) -> Flags:
        """Drawn texts without a label, and labelled ones without an answer."""
        return self.pending | (self.sample.labelled & ~answered.rows)

    def answered(self, moderator: str, sample: LabelSample | None = None) -> Answered:
        scores, sample = self.traffic.scores[moderator], sample or self.sample
        rows = self.traffic.decisions[moderator].answered & scores["evaluated"].to_numpy()
        if moderator not in self.auxiliary.scores:
            # Only the labelled texts are a known sample of the whole.
            return Answered(sample.alone(), rows & sample.labelled)
        return Answered(sample, rows)

    def within(self, rows: Flags) -> LabelSample:
        """The sample for figures on these texts, which may have been chosen for their labels."""
        return self.sample.alone() if self._lacks_labels(~rows) else self.sample

    def is_partial(self, moderator: str) -> bool:
        """Whether the texts that it answered were chosen, such as the labelled ones alone."""
        absent = (self.traffic.scores[moderator]["status"] == Status.NOT_RECORDED).to_numpy()
        return self.traffic.is_unfinished(moderator) or self._lacks_labels(absent)

    def _lacks_labels(self, absent: Flags) -> bool:
        """Whether these texts have far fewer labels than their chances would give."""
        seen, expected = (self.label[absent] != UNLABELLED).sum(), self.chance[absent].sum()
        return bool(seen < expected / 2 and pdtr(seen, expected) < _CHANCE_OF_SO_FEW)

    def _sample(self, weight: Floats) -> LabelSample:
        weight, complete = weight * self.traffic.has_text, self.traffic.complete
        return LabelSample(weight, self.label, self.chance, self.stratum, complete=complete)


def designs_of(
    results: Results, stratified: Collection[str] | None = None
) -> dict[str, LabelDesign]:
    """By dataset. `stratified` are those whose `label_strata` hold, if the tables do not say."""
    if stratified is None:
        stratified = with_label_strata(results)
    evidence = results.evidence.get(EVIDENCE, Drawn.nothing(0).evidence(""))
    found = {}
    for name, record in results.manifest.datasets.items():
        own = evidence.filter(dataset=name)
        if own.height or name in stratified:
            drawn = Drawn.read(own) if own.height else Drawn.nothing(record.rows)
            if (traffic := Traffic.of(results, name, drawn.empty)).scores:
                found[name] = LabelDesign(traffic, drawn, name in stratified)
    return found
