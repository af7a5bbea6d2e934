"""Two audits lined up text by text, with whatever else differs between them named."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from modaudit.decisions.changes import BOTH_ANSWERED, SAMPLE_ROW, side_by_side
from modaudit.decisions.label_selection import PICKED, picked_labels
from modaudit.decisions.rows import answers_of, described_items
from modaudit.errors import InputError
from modaudit.results import Manifest, Results, RuleRecord
from modaudit.results.contexts import CONTEXT, IN_CONTEXT, has_context, saw_contexts
from modaudit.results.tables import SECOND_ANSWERS
from modaudit.sampling.labels.design import designs_of
from modaudit.stats.confusion import UNLABELLED
from modaudit.stats.survey.sample import LabelSample
from modaudit.status import WITHHELD

# A dataset's file hashes say more than where it lay, and who may see it changes no figure.
_IMMATERIAL = ("path", "send_to")
# Each checkout of a project lies in another folder, and pace changes no answer.
_IMMATERIAL_TO_ANSWERS = ("folder", "rate", "concurrency", "timeout", "price", "entra_id")
_UNNAMED = re.compile(rf"{re.escape(WITHHELD)}|\bcategory \d+")
ALONE = "texts in this audit alone"
LEFT_OUT = f"{ALONE}, left out"
_LABELS, HASHES, _CONTEXTS = "labels", "file hashes", "sent the contexts of "


class Difference(NamedTuple):
    subject: str
    what: str
    before: str | None
    after: str | None

    def sentence(self) -> str:
        return f"{self.subject}: {self.change()}."

    def change(self) -> str:
        was = f"was {self.before or 'not set'}, and is now {self.after or 'not set'}"
        side = "later" if self.after == "yes" else "earlier"
        if self.what in (ALONE, LEFT_OUT):
            change = (
                f"{self.before} texts are only in the earlier audit and {self.after} only in the "
                f"later one{', so they are left out' * (self.what == LEFT_OUT)}"
            )
        elif self.what.startswith("texts "):
            change = f"{self.after} {self.what}"
        elif self.what == _LABELS:
            change = f"its labels are {self.after}"
        elif self.what == HASHES:
            change = "its file or frame differs"
        elif self.what == "audited":
            change = f"only the {side} audit has it"
        elif self.what.startswith(_CONTEXTS):
            change = f"only the {side} audit {self.what}, which alone can change the decisions"
        elif self.what in ("policy", "prompt"):
            change = f"{self.what} text differs"
        elif self.what == "filtered" and self.before and self.after:
            change = f'setting filtered was "{self.before}", and is now "{self.after}"'
        else:
            change = f"{self.what}{' column' * (self.what == CONTEXT)} {was}"
        return change


class Audited(NamedTuple):
    """One moderator on one dataset, under the names that they have in these results."""

    results: Results
    moderator: str
    dataset: str

    @property
    def rule(self) -> RuleRecord | None:
        return self.results.manifest.moderators[self.moderator].rules.get(self.dataset)

    def rows(self, table: str) -> pl.DataFrame:
        rows = self.results[table].filter(dataset=self.dataset)
        return rows.filter(moderator=self.moderator) if "moderator" in rows.columns else rows


@dataclass(frozen=True)
class Pair:
    """One moderator on one dataset, under the later audit's names, labels, groups and weights."""

    moderator: str
    dataset: str
    rows: pl.DataFrame
    dropped: pl.DataFrame  # items of the earlier audit alone
    earlier: Audited
    later: Audited
    ids: pl.DataFrame  # each earlier `item_id` with its `later_id`
    sample: LabelSample | None = None  # where the labels come from one
    # For a moderator that varies, both audits' second answers: item_id, chance, changed.
    asked_twice: pl.DataFrame | None = None


class Pairing:
    """`renamed` has the earlier names of datasets that belong together under different names."""

    def __init__(
        self, before: Results, after: Results, renamed: Mapping[str, str] | None = None
    ) -> None:
        for side, results in (("earlier", before), ("later", after)):
            if not has_scores(results):
                raise InputError(
                    f"The {side} results hold no scores to pair. Use a folder written without "
                    '--public, from an audit whose experiments include "performance".'
                )
        self._before, self._after = before, after
        self.picked = picked_labels(after)  # these datasets' labels count in no rate
        self._items = described_items(before), described_items(after, self.picked)
        self._designs = designs_of(before), designs_of(after)
        moderators = [_names(side["scores"]["moderator"]) for side in (before, after)]
        datasets = [_names(items["dataset"]) for items in self._items]
        self.moderators = counterparts(moderators[0], moderators[1])
        self.datasets = counterparts(datasets[0], datasets[1], renamed)
        self.differences = [
            *name_differences("moderator", self.moderators, *moderators),
            *name_differences("dataset", self.datasets, *datasets),
        ]
        self._ids = {name: self._matched_ids(old, name) for name, old in self.datasets.items()}
        self.differences += setting_differences(
            before.manifest, after.manifest, self.moderators, self.datasets
        )
        self.differences += [
            Difference(f"dataset {name}", _LABELS, None, f"not used: {PICKED}")
            for name in self.picked
        ]

    def pairs(self) -> Iterator[Pair]:
        for moderator, old_moderator in self.moderators.items():
            before = answers_of(self._before, old_moderator, self._items[0])
            after = answers_of(self._after, moderator, self._items[1])
            for dataset, old_dataset in self.datasets.items():
                old, new = before.filter(dataset=old_dataset), after.filter(dataset=dataset)
                if not (old.height and new.height):
                    continue
                ids = self._ids[dataset]
                renamed = old.join(ids, on="item_id").with_columns(
                    dataset=pl.lit(dataset), item_id="later_id"
                )
                dropped = old.join(ids, on="item_id", how="anti")
                rows, sample = self._with_sample(side_by_side(renamed, new), dataset)
                yield Pair(
                    moderator,
                    dataset,
                    rows,
                    dropped,
                    Audited(self._before, old_moderator, old_dataset),
                    Audited(self._after, moderator, dataset),
                    ids,
                    sample,
                    self._asked_twice(moderator, dataset),
                )

    def _asked_twice(self, moderator: str, dataset: str) -> pl.DataFrame | None:
        was = self.moderators[moderator]
        old = _second_answers(self._before, was, self.datasets[dataset])
        old = old.join(self._ids[dataset], on="item_id", maintain_order="left")
        new = _second_answers(self._after, moderator, dataset)
        both = pl.concat([old.with_columns(item_id="later_id").drop("later_id"), new])
        varies = self._before.manifest.moderators[was].varies
        varies |= self._after.manifest.moderators[moderator].varies
        return both if varies or both.height else None

    def _with_sample(
        self, rows: pl.DataFrame, dataset: str
    ) -> tuple[pl.DataFrame, LabelSample | None]:
        """The later audit's label sample or, where that has no labels at all, the earlier one's."""
        ids = rows["item_id"]
        if (design := self._designs[1].get(dataset)) is None and not rows["given_label"].count():
            design = self._designs[0].get(self.datasets[dataset])
            later = rows.select(later_id="item_id")
            ids = later.join(self._ids[dataset], on="later_id", how="left", maintain_order="left")[
                "item_id"
            ]
        if design is None:
            return rows, None
        places = design.traffic.items.select("item_id").with_row_index()
        at = (
            ids.to_frame()
            .join(places, on="item_id", how="left", maintain_order="left")["index"]
            .cast(pl.Int64)
        )
        label = pl.Series(design.label[at]).replace(UNLABELLED, None).cast(pl.Int8)
        rows = rows.with_columns(at.alias(SAMPLE_ROW), label=label, given_label=label)
        answered = np.zeros(design.traffic.size, dtype=bool)
        answered[rows.filter(BOTH_ANSWERED)[SAMPLE_ROW]] = True
        return rows, design.within(answered)

    def _matched_ids(self, old_name: str, name: str) -> pl.DataFrame:
        """Each earlier `item_id` with its `later_id`: by id and text, or else by text alone."""
        old, new = self._items[0].filter(dataset=old_name), self._items[1].filter(dataset=name)
        if has_context(old) and has_context(new):  # the same reply to something else is new
            old, new = (side.with_columns(text=IN_CONTEXT) for side in (old, new))
        old = old.select("item_id", "text", "groups", "weight", label="given_label")
        new = new.select(
            "text",
            later_id="item_id",
            later_label="given_label",
            later_groups="groups",
            later_weight="weight",
        )
        by_id = old.join(
            new.with_columns(item_id="later_id"), on=["item_id", "text"], maintain_order="left"
        )
        repeat = pl.int_range(pl.len()).over("text").alias("repeat")
        old_rest, new_rest = (
            side.join(by_id, on=key, how="anti", maintain_order="left").with_columns(repeat)
            for side, key in ((old, "item_id"), (new, "later_id"))
        )
        by_text = old_rest.join(new_rest, on=["text", "repeat"]).drop("repeat")
        ids = pl.concat([by_id, by_text])
        counts = {
            LEFT_OUT: (len(old) - len(ids), len(new) - len(ids)),
            "texts under another id, paired by text": (0, by_text.height),
            "texts relabelled; the later label counts": (0, _differing(ids, "label")),
            "texts regrouped; the later groups count": (0, _differing(ids, "groups")),
            "texts reweighted; the later weights count": (0, _differing(ids, "weight")),
        }
        self.differences += [
            Difference(f"dataset {name}", what, *(f"{count:,}" for count in sides))
            for what, sides in counts.items()
            if any(sides)
        ]
        return ids.select("item_id", "later_id")


def _second_answers(results: Results, moderator: str, dataset: str) -> pl.DataFrame:
    table = results.tables.get(SECOND_ANSWERS.name, SECOND_ANSWERS.frame())
    return (
        table.filter(moderator=moderator, dataset=dataset)
        .select("item_id", "chance", changed=pl.col("flagged") != pl.col("flagged_again"))
        .drop_nulls()
    )


def has_scores(results: Results) -> bool:
    return {"items", "scores"} <= results.tables.keys() and results["scores"].height > 0


def counterparts(
    old: Sequence[str], new: Sequence[str], renamed: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The earlier name for each later one: the same, the given one, or the only one."""
    if len(old) == len(new) == 1:
        return {new[0]: old[0]}
    earlier = {name: (renamed or {}).get(name, name) for name in new}
    return {name: was for name, was in earlier.items() if was in old}


def name_differences(
    noun: str, paired: Mapping[str, str], old: Sequence[str], new: Sequence[str]
) -> Iterator[Difference]:
    for name in dict.fromkeys([*old, *new]):
        if paired.get(name, name) != name:
            yield Difference(f"{noun} {name}", "name", paired[name], name)
        elif name not in paired and name not in paired.values():
            sides = ("yes" if name in names else "no" for names in (old, new))
            yield Difference(f"{noun} {name}", "audited", *sides)


def setting_differences(
    before: Manifest, after: Manifest, moderators: Mapping[str, str], datasets: Mapping[str, str]
) -> Iterator[Difference]:
    sides = before, after
    yield from _contrast("audit", _audit_facts(before), _audit_facts(after))
    for name, old in moderators.items():
        facts = (
            _moderator_facts(before, old, datasets.values()),
            _moderator_facts(after, name, datasets),
        )
        yield from _contrast(f"moderator {name}", *_known_of_both(facts, sides))
        for dataset, later in one_sided_contexts(before, after, old, name, datasets).items():
            saw = ("no", "yes") if later else ("yes", "no")
            yield Difference(f"moderator {name}", f"{_CONTEXTS}{dataset}", *saw)
    for name, old in datasets.items():
        facts = _dataset_facts(before, old), _dataset_facts(after, name)
        yield from _contrast(f"dataset {name}", *_known_of_both(facts, sides))


def one_sided_contexts(
    before: Manifest, after: Manifest, was: str, name: str, datasets: Mapping[str, str]
) -> dict[str, bool]:
    """The datasets whose contexts a moderator saw in one audit only, and whether in the later."""
    return {
        dataset: later
        for dataset, old in datasets.items()
        if old in before.moderators[was].datasets and dataset in after.moderators[name].datasets
        if (later := saw_contexts(after, name, dataset)) != saw_contexts(before, was, old)
    }


def same_file(before: Manifest, was: str, after: Manifest, name: str) -> bool:
    """Whether two datasets have the same texts, as far as their manifests can show it."""
    old, new = (
        (
            facts[HASHES],
            side.datasets[own].rows,
            facts.get("sample") and (facts["sample"], side.seed),
        )
        for side, own in ((before, was), (after, name))
        for facts in [_dataset_facts(side, own)]
    )
    return bool(old[0]) and old == new


def _known_of_both(
    facts: Sequence[Mapping[str, Any]], sides: Sequence[Manifest]
) -> Sequence[Mapping[str, Any]]:
    """Less whatever a public folder leaves out or renames."""
    keys = list({**facts[0], **facts[1]})
    for own, side in zip(facts, sides, strict=True):
        if side.public:
            keys = [key for key in keys if key in own]
        if side.public and not all(each.public for each in sides):
            keys = [key for key in keys if not _UNNAMED.search(_spelt(own[key]) or "")]
    return [{key: own.get(key) for key in keys} for own in facts]


def _names(column: pl.Series) -> list[str]:
    return column.unique(maintain_order=True).to_list()


def _differing(ids: pl.DataFrame, column: str) -> int:
    return int(ids[column].ne_missing(ids[f"later_{column}"]).sum())


def _audit_facts(manifest: Manifest) -> dict[str, Any]:
    return {
        "seed": manifest.seed,
        "hash of the lexicon file": manifest.lexicon_hash and manifest.lexicon_hash[:12],
        "precision": manifest.settings.get("precision"),
        "stopped before the end": manifest.partial,
        "modaudit version": manifest.packages.get("modaudit"),
    }


def _moderator_facts(manifest: Manifest, name: str, datasets: Collection[str]) -> dict[str, Any]:
    record = manifest.moderators[name]
    given = manifest.settings.get("moderators", {}).get(name, {})
    facts = {key: value for key, value in given.items() if key not in _IMMATERIAL_TO_ANSWERS}
    facts["kind"] = record.kind
    if record.policy_hash:
        # Its words count, and not where they are kept: a file can be edited, or moved.
        facts |= {"policy": record.policy_hash, "policy_file": None}
    # The rules are what the settings came to, with defaults and "best" resolved.
    rules = [record.rules[dataset] for dataset in datasets if dataset in record.rules]
    for key in ("categories", "threshold"):
        values = [getattr(rule, key) for rule in rules]
        facts[key] = values[0] if values and values.count(values[0]) == len(values) else values
    return facts | {"model that answered": record.models or None}


def _dataset_facts(manifest: Manifest, name: str) -> dict[str, Any]:
    record, given = manifest.datasets[name], manifest.settings.get("datasets", {}).get(name, {})
    return {key: value for key, value in given.items() if key not in _IMMATERIAL} | {
        HASHES: sorted(digest[:12] for digest in record.file_hashes.values()),
    }


def _contrast(
    subject: str, before: Mapping[str, Any], after: Mapping[str, Any]
) -> Iterator[Difference]:
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if old != new and _spelt(old) != _spelt(new):
            yield Difference(subject, key, _spelt(old), _spelt(new))


def _spelt(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if value == {}:
        return None
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return ", ".join(value) or None
    return json.dumps(value, ensure_ascii=False, default=str)
