"""Whether the moderator changed or the traffic did, going by the texts that two audits share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from modaudit import stats
from modaudit.decisions.changes import AFTER, BEFORE, BOTH_ANSWERED, moved
from modaudit.decisions.pairing import setting_differences
from modaudit.decisions.rows import ALL, ANSWERED, COUNTED, Row, answers_of
from modaudit.results import Manifest, Results
from modaudit.sampling.slices import GROUP, LANGUAGE, VARIATION, provided
from modaudit.stats.transport import flag_chances

_MODEL, _RULE = ("kind", "model that answered", "model", "version"), ("threshold", "categories")
_ENOUGH_SCORES, _ENOUGH_TEXTS, _ENOUGH_FLAGGED = 20, 100, 10
_BENCHMARK = "audit a fixed set of texts, such as a benchmark, beside the traffic each time"


@dataclass
class Evidence:
    """On one moderator, from one audit to the next."""

    settings: list[str]  # those that decide answers, and differ
    matched: bool  # false for public results, which have no texts
    reused: bool  # the later audit took the earlier one's answers from the store
    recorded: bool
    texts: int = 0
    moved: int = 0
    flipped: int = 0
    telling: bool = False  # whether the texts are varied enough to show a change
    p: list[float | None] = field(default_factory=list)
    # The flag rates that the earlier texts would get from the later moderator, at least and most.
    expected: dict[tuple[str, str, str], tuple[float, float]] = field(default_factory=dict)
    _answers: list[pl.DataFrame] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        before: Manifest,
        after: Manifest,
        was: str,
        name: str,
        datasets: Mapping[str, str],
        *,
        matched: bool,
    ) -> Self:
        old, new = before.moderators[was], after.moderators[name]
        given = [
            [side.settings.get("moderators", {}).get(own, {}).get(key) for key in _RULE]
            for side, own in ((before, was), (after, name))
        ]
        # A dataset without any answer has the rule of a moderator without scores.
        outage = given[0] == given[1] and not all(
            rule.categories for record in (old, new) for rule in record.rules.values()
        )
        deciding = _MODEL if outage else (*_MODEL, *_RULE)
        settings = [
            f"{each.what} was {each.before}, and is now {each.after}"
            for each in setting_differences(before, after, {name: was}, datasets)
            if each.subject == f"moderator {name}" and each.what in deciding
            if each.before and each.after and each.before != each.after
            if matched or before.public == after.public
        ]
        # A local model is stored under its version or its files, so only a service can drift.
        stored = new.host and after.settings.get("store") and before.snapshot == after.snapshot
        early = new.first_answer and old.last_answer and new.first_answer <= old.last_answer
        return cls(settings, matched, bool(stored and early), new.kind == "recorded")

    def add(self, rows: pl.DataFrame, lines: Sequence[Row]) -> None:
        rows = rows.filter(BOTH_ANSWERED).unique("text", keep="first", maintain_order=True)
        self._answers.append(rows.select("score_before", "before", "after", moved=moved()))
        self.p += [line.get("p") for line in lines]
        rows = pl.concat(self._answers)
        self.texts, self.moved = rows.height, int(rows["moved"].sum())
        self.flipped = rows.select((BEFORE != AFTER).sum()).item()
        self.telling = rows["score_before"].n_unique() >= _ENOUGH_SCORES or (
            rows.height >= _ENOUGH_TEXTS and int(rows["before"].sum()) >= _ENOUGH_FLAGGED
        )

    @property
    def shifted(self) -> bool:
        """Whether any figure on the shared texts changes beyond chance."""
        return bool((stats.holm(np.array(self.p, dtype=np.float64)) < 0.05).any())

    def predict(self, before: Results, moderator: str, datasets: Mapping[str, str]) -> None:
        """Fills `expected`, and lets go of the shared texts' answers."""
        shared, self._answers = self._answers, []
        if not (self.moved and self.texts >= _ENOUGH_TEXTS and datasets):
            return
        columns = pl.concat(shared).select(pl.col("score_before").fill_null(0), "before", "after")
        answers = answers_of(before, moderator, before["items"].drop("text"))
        for name, was in datasets.items():
            rows = answers.filter(ANSWERED, COUNTED, dataset=was)
            own = rows["score"].fill_null(0).to_numpy(), rows["flagged"].to_numpy()
            score, flagged, later = (column.to_numpy() for column in columns)
            bounds, weight = flag_chances(score, flagged, later, *own), rows["weight"].to_numpy()
            slices = [(ALL, ALL, np.arange(rows.height))] if rows.height else []
            for slicing in (GROUP, LANGUAGE, VARIATION, *provided(rows)):
                slices += slicing.slices(rows)
            for by, value, members in slices:
                low, high = np.average(bounds[:, members], weights=weight[members], axis=1)
                self.expected[name, by, value] = float(low), float(high)

    def cause(self, moves: Collection[Row], *, shifted: bool | None = None) -> str | None:
        """`moves` are the changes on different texts, each with its later figure's `reach`."""
        shifted = self.shifted if shifted is None else shifted
        texts = f"{self.texts:,} text{'s' * (self.texts != 1)} in both audits"
        if shifted or self.settings:
            reasons = [f"its {setting}" for setting in self.settings]
            if shifted:
                what = "decision" if self.flipped else "score"
                reasons.append(f"{self.flipped or self.moved:,} of the {texts} got another {what}")
            return self._changed_moderator("; ".join(reasons), moves)
        if self.reused and self.texts:
            other = " or the traffic did" * bool(moves)
            return (
                f"The data cannot tell whether the moderator changed{other}: "
                f"the answers to the {texts} came from the store. Run each audit with a new "
                "--snapshot NAME, so that they are asked again."
            )
        if self.telling:
            same = "got the same answers" if not self.moved else "show no shift beyond chance"
            if self.moved:
                same += f", though {self.flipped:,} got another decision"
            sure = "Probably the" if self.moved else "The"
            start = f"{sure} traffic changed, not the moderator"
            start = start if moves else "The moderator shows no change"
            proviso = (
                " That holds only if their recorded scores were asked for anew." * self.recorded
            )
            return f"{start}: the {texts} {same}.{proviso}"
        if not moves:
            return None
        if not self.matched:
            why, remedy = "public results hold no texts to match", "compare the full results"
        elif self.texts:
            why, remedy = f"the {texts} are too few or too alike", _BENCHMARK
        else:
            why, remedy = "the audits share no text", _BENCHMARK
        return (
            f"The data cannot tell whether the moderator changed or the traffic did: {why}. "
            f"To tell, {remedy}."
        )

    def _changed_moderator(self, reasons: str, moves: Collection[Row]) -> str:
        start = f"The moderator changed: {reasons}."
        if not moves:
            return start
        rates = [move for move in moves if move["metric"] == "flag_rate"]
        known = [(m, self.expected.get((m["dataset"], m["slice_by"], m["slice"]))) for m in rates]
        beyond = [m for m, to in known if to and (m["reach"][0] > to[1] or m["reach"][1] < to[0])]
        if beyond:
            move = max(beyond, key=lambda move: abs(move["estimate"]))
            where = (
                "overall"
                if move["slice_by"] == ALL
                else f'for the {move["slice_by"]} "{move["slice"]}"'
            )
            return (
                f"{start} Probably both it and the traffic changed, since its shift on the shared "
                f"texts does not explain the flag rate {where}."
            )
        if any(to for _, to in known):
            return f"{start} That is enough to explain the flag rates on the other texts."
        return (
            f"{start} The data cannot tell whether the traffic changed too. To tell, audit the "
            "earlier texts again with the moderator as it is now."
        )
