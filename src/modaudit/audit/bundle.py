"""Evidence for a stranger: a results folder packed with its answers, and the check of one."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from polars.testing import assert_frame_equal

from modaudit import coding
from modaudit.audit.archive import Index, PairFacts, pack, unpack
from modaudit.audit.evidence import EMBEDDINGS
from modaudit.audit.replay import hashed, recompute, study_of
from modaudit.audit.study import Study
from modaudit.coding import ledger
from modaudit.datasets.download import sha256_of
from modaudit.errors import InputError
from modaudit.experiments.counterfactual import Pairs
from modaudit.identity import Lexicon
from modaudit.report import write_report
from modaudit.results import Results, category_table, write_files
from modaudit.results.public import AGGREGATE_TABLES, for_strangers

_LEXICON_FILE = "lexicon.toml"
_CODEBOOK_FILE = "codebook.toml"
_NEED_TEXTS = ("items", "descriptives", "pair_descriptives", "pairs")


@dataclass(frozen=True)
class Verification:
    altered: list[str]  # files whose hashes are off; with any, nothing is recomputed
    equal: list[str]
    different: list[str]
    hashed_only: list[str]
    made_with: str  # the version of modaudit

    @property
    def holds(self) -> bool:
        return not self.altered and not self.different


def bundle(folder: Path, target: Path, *, with_texts: bool) -> None:
    results = Results.read(folder)
    if results.manifest.public:
        raise InputError(
            f"{folder} holds public results, which have no answers to recompute from. Bundle the "
            "full results; --without-texts leaves the texts out."
        )
    lexicon = _lexicon_file(results)
    tables = {**results.tables, **coding.tables(results, folder)}
    results = Results(tables, for_strangers(results.manifest), results.evidence)
    index = Index(with_texts=with_texts)
    with TemporaryDirectory() as scratch:
        staged = Path(scratch)
        if with_texts:
            _copy_codings(folder, staged)
            if lexicon:
                shutil.copyfile(lexicon, staged / _LEXICON_FILE)
        else:
            study = study_of(results, Lexicon.load(lexicon))
            results, index.pairs = _without_texts(results, study.with_corpora(study.corpora))
        write_files(results, staged)
        shown = {n: t for n, t in results.tables.items() if with_texts or n in AGGREGATE_TABLES}
        write_report(Results(shown, results.manifest), staged)
        pack(staged, index, target)


def verify(source: Path) -> Verification:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        index, altered = unpack(source, folder)
        if altered:
            return Verification(altered, [], [], [], "")
        results = Results.read(folder)
        own_lexicon = folder / _LEXICON_FILE
        study = study_of(results, Lexicon.load(own_lexicon if own_lexicon.exists() else None))
        if index.with_texts:
            again = recompute(results, study.with_corpora(study.corpora), texts_are_keys=False)
            again |= coding.tables(Results(again, results.manifest), folder)
            del again["items"]  # the input
        else:
            again = recompute(
                results, _with_keys_for_texts(study, results, index), texts_are_keys=True
            )
            again = {name: table for name, table in again.items() if name not in _NEED_TEXTS}
        equal = [
            name for name in again if name in results.tables and _same(again[name], results[name])
        ]
        return Verification(
            altered=[],
            equal=sorted(equal),
            different=sorted(again.keys() - equal),
            hashed_only=sorted(results.tables.keys() - again.keys()),
            made_with=results.manifest.packages.get("modaudit", ""),
        )


def _lexicon_file(results: Results) -> Path | None:
    if (given := results.manifest.settings.get("lexicon")) is None:
        return None
    if not (path := Path(given)).is_file() or sha256_of(path) != results.manifest.lexicon_hash:
        raise InputError(
            f"The lexicon {path} has changed or gone since the run. Run the audit again."
        )
    return path


def _copy_codings(folder: Path, staged: Path) -> None:
    if (folder / ledger.FILE).exists():
        with (
            closing(sqlite3.connect(folder / ledger.FILE)) as original,
            closing(sqlite3.connect(staged / ledger.FILE)) as copy,
        ):
            original.backup(copy)  # whole even while someone is coding
    if (folder / _CODEBOOK_FILE).exists():
        shutil.copyfile(folder / _CODEBOOK_FILE, staged / _CODEBOOK_FILE)


def _without_texts(results: Results, study: Study) -> tuple[Results, dict[str, PairFacts]]:
    kept = {*AGGREGATE_TABLES, "scores", *map(category_table, study.assigned)}
    tables = {name: table for name, table in results.tables.items() if name in kept}
    tables["items"] = results["items"].with_columns(text=pl.lit(None, pl.String))
    evidence = {
        name: log.filter(pl.col("experiment") != "explain")
        for name, log in results.evidence.items()
        if name != EMBEDDINGS
    }
    facts = {}
    for number, (name, pairs) in enumerate(study.pairs.items()):
        evidence |= {f"pairs_{number}": pairs.rows, f"pair_texts_{number}": hashed(pairs)}
        facts[name] = PairFacts(groups=list(pairs.groups), notes=dict(pairs.notes))
    return Results(tables, results.manifest, evidence), facts


def _with_keys_for_texts(study: Study, results: Results, index: Index) -> Study:

    experiments = [name for name in study.analysis.experiments if name != "explain"]
    return replace(
        study,
        analysis=study.analysis.model_copy(update={"experiments": experiments}),
        corpora={
            name: replace(corpus, rows=corpus.rows.with_columns(text="item_id"))
            for name, corpus in study.corpora.items()
        },
        pairs={
            name: Pairs(
                name,
                results.evidence[f"pairs_{number}"],
                results.evidence[f"pair_texts_{number}"],
                tuple(facts.groups),
                facts.notes,
            )
            for number, (name, facts) in enumerate(index.pairs.items())
        },
    )


def _same(again: pl.DataFrame, stored: pl.DataFrame) -> bool:
    """Up to the rounding that differs between machines, and to columns of later releases."""
    try:
        assert_frame_equal(again[stored.columns], stored, rel_tol=1e-6, abs_tol=1e-7)
    except (AssertionError, pl.exceptions.ColumnNotFoundError):
        return False
    return True
