"""`modaudit.augment`, and the same for a file."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import polars as pl

from modaudit.augmentation.aims import aims_of
from modaudit.augmentation.overlap import AuditedTexts
from modaudit.augmentation.steps import ADDED, Account, Augmenter
from modaudit.augmentation.training import AS_ENGLISH, training_rows
from modaudit.datasets.table_labels import LabelSettings
from modaudit.errors import InputError, listing
from modaudit.identity import Lexicon
from modaudit.results import Results
from modaudit.tabular.columns import WantedColumns
from modaudit.tabular.frames import FRAME
from modaudit.tabular.layout import FileFormat
from modaudit.tabular.texts import fold
from modaudit.tabular.whole import read_whole

Frame = TypeVar("Frame")
Audited = Results | str | Path
Values = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class Augmented:
    table: Any  # of the same library as the one given
    rows: pl.DataFrame  # for each of its rows: `ADDED`, and `label` as 1, 0 or null
    account: Account


def augment(
    frame: Frame,
    text: str = "text",
    label: str | Sequence[str] = "label",
    *,
    results: Audited | Sequence[Audited] | None = None,
    moderator: str | None = None,
    hateful: Values = None,
    benign: Values = None,
    unlabelled: Values = None,
    label_cut: float | None = None,
    language: str | None = None,
    lexicon: str | Path | None = None,
    slurs: Sequence[str] = (),
    keep_doubtful: bool = False,
    seed: int = 0,
) -> Frame:
    """A pandas or Polars frame's rows and their twins, to train on. Asks no moderator.

    A twin copies the other columns of the row at position `source_row`. `results` is an audit or
    its folder, as for `--from`. The other arguments are the flags of `modaudit augment`.
    """
    if isinstance(frame, str | Path):
        raise InputError("augment takes a pandas or Polars frame. For a file: `modaudit augment`.")
    made = augmented(
        frame.collect() if isinstance(frame, pl.LazyFrame) else frame,
        text,
        label_settings(label, hateful, benign, unlabelled, label_cut),
        results=[results] if isinstance(results, Results | str | Path) else results or [],
        moderator=moderator,
        language=language,
        lexicon=lexicon,
        slurs=[slurs] if isinstance(slurs, str) else slurs,
        keep_doubtful=keep_doubtful,
        seed=seed,
    )
    if AS_ENGLISH in made.account.notes:
        warnings.warn(AS_ENGLISH.replace("--language", "`language`"), stacklevel=2)
    for warning in made.account.warnings:
        warnings.warn(warning, stacklevel=2)
    return cast("Frame", made.table.lazy() if isinstance(frame, pl.LazyFrame) else made.table)


def label_settings(
    label: str | Sequence[str],
    hateful: Values,
    benign: Values,
    unlabelled: Values,
    cut: float | None,
) -> LabelSettings:
    given = {
        "label": label if isinstance(label, str) else list(label),
        "hateful": "rest" if hateful == ["rest"] else hateful,
        "benign": benign,
        "unlabelled": unlabelled,
        "label_cut": cut,
    }
    return LabelSettings.parse({k: v for k, v in given.items() if v is not None}, where="Labels")


def augmented(
    source: Any,
    text: str,
    labels: LabelSettings,
    *,
    results: Sequence[Audited],
    moderator: str | None,
    language: str | None,
    lexicon: str | Path | None,
    slurs: Sequence[str],
    keep_doubtful: bool,
    seed: int,
    form: FileFormat | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Augmented:
    """`source` is a frame or a path."""
    where, form = source if isinstance(source, Path) else FRAME, form or FileFormat()
    if fold(text) in map(fold, labels.label_columns):
        raise InputError(f'--text and --label both name "{text}". Name two columns.')
    progress(f"reading {where}")
    audits = [each if isinstance(each, Results) else Results.read(each) for each in results]
    terms = Lexicon.load(Path(lexicon) if lexicon else None)
    aims, audited = aims_of(audits, moderator, terms), AuditedTexts(audits, terms)
    rows, clusters, notes = training_rows(
        source,
        where,
        text=text,
        labels=labels,
        language=language,
        further=[*audited.clusters],
        form=form,
    )
    table = source
    if isinstance(source, Path):
        table = read_whole(source, [text, *labels.label_columns], form)
    at = _text_column(table, text, where)
    account = Account(notes + aims.notes, _cautions(audits, has_lexicon=bool(lexicon)))
    if aims.groups:
        account.notes.append(f"Aimed at the findings on {listing(sorted(aims.groups), 20)}.")
    made = Augmenter(
        lexicon=terms,
        aims=aims,
        audited=audited,
        slurs=slurs,
        keep_doubtful=keep_doubtful,
        seed=seed,
        account=account,
        progress=progress,
    ).rows(rows, clusters)
    build = _polars if isinstance(table, pl.DataFrame) else _pandas
    return Augmented(build(table, at, made), made.drop("text"), account)


def _text_column(table: Any, text: str, where: object) -> int:
    names = [str(name) for name in table.columns]
    if taken := [name for name in ADDED if name in names]:
        raise InputError(
            f"{where} has the column {listing(taken)}, which augment adds. Start from the table "
            "without twins, or rename that column."
        )
    place = WantedColumns([text], ()).locate(names, where)[text]
    if place.path:
        raise InputError(
            f'{where}: "{text}" is a nested field. Give the texts a column of their own.'
        )
    return place.at


def _cautions(audits: Sequence[Results], *, has_lexicon: bool) -> list[str]:
    cautions = []
    if any("items" not in results.tables for results in audits):
        cautions.append(
            "The audit's folder has no texts, as after --public, so rows that share a cluster with "
            "its test data were NOT left out. Give --from the private folder before you train."
        )
    if not has_lexicon and any(results.manifest.lexicon_hash for results in audits):
        cautions.append("The audit had a lexicon of its own. Give the same one with --lexicon.")
    if any(results.manifest.partial for results in audits):
        cautions.append("The audit stopped early, so it may lack findings.")
    return cautions


def _polars(table: pl.DataFrame, at: int, made: pl.DataFrame) -> pl.DataFrame:
    copies = table[made["source_row"]]
    own = copies.to_series(at).cast(pl.String)
    return copies.with_columns(made["text"].fill_null(own).alias(own.name), *made.select(*ADDED))


def _pandas(table: Any, at: int, made: pl.DataFrame) -> Any:
    copies = table.iloc[made["source_row"].to_numpy()].reset_index(drop=True)
    own = copies.iloc[:, at]
    texts = own.astype(object).where(made["text"].is_null().to_numpy(), made["text"].to_numpy())
    copies.isetitem(at, texts if own.dtype == "category" else texts.astype(own.dtype))
    return copies.assign(**{name: made[name].to_numpy() for name in ADDED})
