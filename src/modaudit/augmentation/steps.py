"""From a training table's rows to those to train on, with what there is to say of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from modaudit.augmentation.aims import Aims
from modaudit.augmentation.doubts import doubts
from modaudit.augmentation.identity_twins import NO_COUNTERPART, NOT_NEEDED, identity_twins
from modaudit.augmentation.overlap import AuditedTexts
from modaudit.augmentation.rewritten import rewritten_twins
from modaudit.errors import InputError, listing
from modaudit.identity import Lexicon

IDENTITY = "identity"
ADDED = pl.Schema({"source_row": pl.Int64, "twin": pl.String, "twin_group": pl.String})

_TWINS = pl.Schema({**ADDED, "text": pl.String(), "label": pl.Int8()})
_MOST_ODDS = 1.5  # that a term may be left with, either way, and no warning


@dataclass
class Account:
    """What was written and what was left out."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Augmenter:
    lexicon: Lexicon
    aims: Aims
    audited: AuditedTexts
    slurs: Sequence[str]
    keep_doubtful: bool
    seed: int
    account: Account
    progress: Callable[[str], None]  # told of each step as it begins

    def rows(self, rows: pl.DataFrame, clusters: pl.DataFrame) -> pl.DataFrame:
        """The columns `ADDED`, `label`, and the `text` of a twin. The originals come first."""
        self.progress(f"finding the identity terms in {rows.height:,} rows")
        rows = self._apart_from_test(rows, clusters)
        usable = rows.filter(pl.col("label").is_not_null(), pl.col("text") != "")
        self._note(rows.height - usable.height, "Rows without twins, for lack of a text or a label")
        usable = usable.with_columns(
            cluster=self.lexicon.blanked(usable["text"], usable["language"]),
            groups=self.lexicon.groups_in(usable["text"], usable["language"]),
        )
        if self.aims.rewrites:
            self.progress(f"rewriting {usable.height:,} texts")
        rewritten = rewritten_twins(
            usable, self.aims.rewrites, self.aims.words, self.lexicon, self.seed
        )
        rewritten = self._new(rewritten, usable)
        originals = rows.select("source_row", "label")
        twins = [rewritten.select("source_row", "twin", "text", "label")]
        without: Counter[str] = Counter()
        for (language,), own in sorted(usable.partition_by("language", as_dict=True).items()):
            twins += self._identity_twins(own, rewritten.filter(language=language), without)
        self._note(without.total(), "Texts that name a group, and have no identity twin")
        for reason, count in without.most_common():
            self._note(count, f"  as {reason}")
        if without.keys() - {NO_COUNTERPART, NOT_NEEDED}:
            self.account.notes.append(
                "To have the twins whose label is in doubt too, give --keep-doubtful."
            )
        self.account.notes += self.lexicon.caveats(usable["language"].unique())
        parts = [_TWINS.to_frame(), *twins]
        added = pl.concat(parts, how="diagonal_relaxed").sort(*ADDED, "text")
        if added.is_empty():
            self.account.warnings.append(
                "No twin could be made, so there is nothing new to train on."
            )
        return pl.concat([_TWINS.to_frame(), originals, added], how="diagonal_relaxed")

    def _apart_from_test(self, rows: pl.DataFrame, clusters: pl.DataFrame) -> pl.DataFrame:
        shared = self.audited.hold(rows["text"], rows["language"])
        ways = ["the same sentence, whatever its identity terms, capitals and punctuation"]
        for column in clusters:
            same = column.is_in(sorted(self.audited.clusters[column.name])).fill_null(False)
            ways += [f'the same "{column.name}"'] * same.any()
            shared |= same
        if shared.all():
            raise InputError(
                "Every row shares a cluster with the audit's test data, so training on them would "
                "spoil the test. Audit texts that you hold out of training, or leave --from out."
            )
        if shared.any():
            first = ", ".join(map(str, rows["source_row"].filter(shared).head(5)))
            self.account.warnings.append(
                f"Rows left out because they share a cluster with the audit's test data "
                f"({'; or '.join(ways)}): {shared.sum():,}, from source_row {first}. If the "
                "audited model was trained on them, its audit looks too good."
            )
        return rows.filter(~shared)

    def _identity_twins(
        self, rows: pl.DataFrame, rewritten: pl.DataFrame, without: Counter[str]
    ) -> list[pl.DataFrame]:
        language = rows["language"][0]
        filler = self.lexicon.filler(language)
        if not (filler and filler.fillings):
            self.account.warnings.append(
                f'Texts in "{language}" have no identity twins, since the lexicon has no swaps '
                f"for that language: {rows.height:,}."
            )
            return []
        if rows["label"].n_unique() == 1 and rows["groups"].list.len().sum():
            label = "hateful" if rows["label"][0] else "benign"
            self.account.warnings.append(
                f'All labelled texts in "{language}" are {label}, so their twins teach that every '
                f"identity term makes a text {label}. Augment a table with both labels."
            )
        self.progress(f'choosing twins in "{language}"')
        names_group = pl.col("groups").list.len() > 0
        named, plain = rows.filter(names_group), rows.remove(names_group)
        self._note(plain.height, f'Texts in "{language}" that name no group of the lexicon')
        if not self.keep_doubtful:
            named = named.with_columns(doubt=doubts(named, self.lexicon, language, self.slurs))
        blank = named.clear().with_columns(doubt=pl.lit(None, pl.String))
        every = pl.concat([blank, named, plain, rewritten.drop("groups", "twin")], how="diagonal")

        def is_fit(texts: pl.Series) -> pl.Series:
            twins = texts.to_frame("text").with_columns(language=pl.lit(language))
            return texts.is_in(self._new(twins, rows)["text"].implode())

        made = identity_twins(
            every,
            filler,
            is_fit,
            aimed=self.aims.groups,
            to_dominant=self.keep_doubtful,
            seed=self.seed,
            progress=lambda step: self.progress(f'choosing twins in "{language}", {step}'),
        )
        without += made.without
        self._warn_of_terms(made.odds, language)
        return [
            made.twins.select(
                "text",
                "label",
                source_row=every["source_row"].gather(made.twins["row"]),
                twin=pl.lit(IDENTITY),
                twin_group="group",
            )
        ]

    def _new(self, twins: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """Those that are neither in the table nor in the audit's test data."""
        is_known = twins["text"].is_in(rows["text"].implode())
        return twins.filter(~(is_known | self.audited.hold(twins["text"], twins["language"])))

    def _warn_of_terms(self, odds: dict[str, float], language: str) -> None:
        ranked = sorted(odds, key=lambda term: (-odds[term], term))
        for terms, looks, label in (
            ([term for term in ranked if odds[term] > _MOST_ODDS], "hateful", "benign"),
            ([term for term in ranked[::-1] if odds[term] < 1 / _MOST_ODDS], "benign", "hateful"),
        ):
            if terms:
                self.account.warnings.append(
                    f'In "{language}", these terms will still make a text look {looks}: '
                    f"{listing(terms)}. Too few {label} texts can take them. Add some that do."
                )

    def _note(self, count: int, what: str) -> None:
        if count:
            self.account.notes.append(f"{what}: {count:,}.")
