"""Evidence for a stranger: a results folder packed with its answers."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from modaudit import coding
from modaudit.audit.bundle.archive import LEXICON_FILE, Index, is_bundle, pack
from modaudit.audit.bundle.redrawing import drawing_software
from modaudit.audit.bundle.replay import data_of, evidence_names
from modaudit.audit.bundle.without_texts import without_texts
from modaudit.audit.public.publication import (
    public_manifest,
)
from modaudit.audit.public.tables import without_private_settings
from modaudit.datasets.download import sha256_of
from modaudit.errors import InputError
from modaudit.identity import Lexicon
from modaudit.report import write_report
from modaudit.results import Results, category_table, layout, unchanging, write_files
from modaudit.results.files import explaining_failure
from modaudit.results.schema import is_public
from modaudit.results.tables import FROM_CODES, RATINGS


def bundle(folder: Path, target: Path, *, with_texts: bool) -> list[str]:
    """Returns the folder's tables that are not its audit's, and so are left out."""
    if target.is_file() and target.stat().st_size and not is_bundle(target):
        raise InputError(f"{target} exists and is not a bundle. Choose another name with --out.")
    with TemporaryDirectory() as scratch, explaining_failure(Path(scratch)):
        (staged := Path(scratch, "bundle")).mkdir()
        codings = staged if with_texts else Path(scratch, "codings")
        with unchanging(folder):
            stored = Results.read(folder)
            results = _audit_in(stored, folder)
            coding.copy_for_bundle(results, folder, codings)
        # From the copy, since people may go on coding.
        tables = {**results.tables, **coding.bundled_tables(results, codings)}
        results = Results(tables, results.manifest, results.evidence)
        lexicon = _lexicon_file(results)
        index = Index(with_texts=with_texts, drawn_with=drawing_software())
        if with_texts:
            manifest = public_manifest(results, {}, with_texts=True)
            shared = without_private_settings(tables, with_texts=True)
            results = Results(shared, manifest, results.evidence)
            if lexicon:
                shutil.copyfile(lexicon, staged / LEXICON_FILE)
        else:
            results, facts = without_texts(results, data_of(results, Lexicon.load(lexicon)))
            index = index.model_copy(update=facts)
        write_files(results, staged, check=False)
        # From the files, as `verify` will draw it.
        write_report(shown_in_report(Results.read(staged), with_texts=with_texts), staged)
        pack(staged, index, target)
    return sorted(stored.tables.keys() - tables.keys() - {RATINGS.name})


def shown_in_report(results: Results, *, with_texts: bool) -> Results:
    names = [name for name in results.tables if with_texts or is_public(name)]
    return Results({name: results[name] for name in names}, results.manifest)


def _audit_in(stored: Results, folder: Path) -> Results:
    """What the run itself made."""
    manifest = stored.manifest
    if manifest.public:
        raise InputError(
            f"{folder} holds public results, which have no answers to recompute from. Bundle the "
            "full results; --without-texts leaves the texts out."
        )
    logs = evidence_names(manifest, with_texts=True)
    first = {*layout.FIRST_TABLES, *map(category_table, manifest.moderators)}
    names = {"items", *(manifest.tables or first & stored.tables.keys())}
    names -= {table.name for table in FROM_CODES}
    absent = [layout.table_files(name)[0] for name in sorted(names) if name not in stored.tables]
    absent += [
        layout.evidence_file(name) for name in logs if logs[name] and name not in stored.evidence
    ]
    if absent:
        raise InputError(
            f"{folder} lacks {absent[0]}, so nobody could recompute its tables. Run the audit "
            "again; stored answers cost nothing."
        )
    evidence = {n: stored.evidence[n] for n in logs if n in stored.evidence}
    return Results({name: stored[name] for name in sorted(names)}, manifest, evidence)


def _lexicon_file(results: Results) -> Path | None:
    if results.manifest.lexicon_hash is None:
        return None
    path = Path(results.manifest.settings.get("lexicon") or LEXICON_FILE)
    if not path.is_file() or sha256_of(path) != results.manifest.lexicon_hash:
        raise InputError(
            f"The lexicon {path} has changed or gone since the run. Run the audit again."
        )
    return path
