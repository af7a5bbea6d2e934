"""Results folders to code in, and people's work on their sheets."""

import csv
import json

import polars as pl

from modaudit import coding
from modaudit.coding.project import CodingProject
from modaudit.coding.sheets import export_sheet, import_sheet
from modaudit.coding.store import open_store
from modaudit.results import Results
from modaudit.sampling.errors import CodingSettings, draw
from modaudit.seeding import seeded_uniform
from tests.fakes import make_corpus, make_results

MODERATORS = ("acme-guard", "zenith-filter")
CODES = {"fp": ["CS", "SOS", "NE", "HATE", "UNSURE"], "fn": ["IMP", "NE-FN", "NO HATE", "UNSURE"]}


def sentences(count):
    return [f"Sentence number {n} is about our neighbours, they say." for n in range(count)]


def audit(folder, texts, *, moderators=MODERATORS[:1], threshold=0.5, explained=True, **settings):
    """What a run leaves in `folder`. Scores are random, so half of the texts are errors."""
    labels = [n % 2 for n in range(len(texts))]
    corpus = make_corpus(texts, label=labels, groups=[["Muslim"]] * len(texts))
    scores = {name: seeded_uniform(texts, 0, name) for name in moderators}
    results = make_results(corpus, scores, threshold=threshold, settings={"coding": settings})
    errors = (
        results["scores"]
        .filter(pl.col("flagged") != (pl.col("label") == 1))
        .join(corpus.rows.select("item_id", "text"), on="item_id", maintain_order="left")
        .with_columns(error=pl.when("flagged").then(pl.lit("fp")).otherwise(pl.lit("fn")))
    )
    parsed = CodingSettings(**settings)
    given = {"dataset": "data", "seed": 0, "coded": coding.coded_errors(folder)}
    sample = pl.concat(
        draw(errors.filter(moderator=name), parsed, moderator=name, **given) for name in moderators
    )
    tables = {**results.tables, "coding_sample": sample}
    if explained:
        tables["attributions"] = _attributions(errors.join(sample, on=["moderator", "item_id"]))
    tables |= coding.tables(Results(tables, results.manifest), folder)
    Results(tables, results.manifest).write(folder)
    return folder


def _attributions(errors):
    return (
        errors.select("moderator", "dataset", "item_id", "error", "score", token="text")
        .with_columns(pl.col("token").str.split(" "), baseline=0.0, queries=pl.lit(60, pl.Int64))
        .explode("token")
        .with_columns(position=pl.int_range(pl.len()).over("moderator", "item_id"))
        .with_columns(length=pl.col("token").str.len_chars().cast(pl.Int64))
        .with_columns(end=(pl.col("length") + 1).cum_sum().over("moderator", "item_id") - 1)
        .with_columns(start=pl.col("end") - pl.col("length"), value=(pl.col("length") - 4) / 50)
        .drop("length")
    )


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def exported(folder, coder, kind="code"):
    path = folder.parent / f"{coder}-{kind}-out.csv"
    export_sheet(CodingProject.open(folder), path, coder, kind)
    return read_rows(path)


def importing(folder, coder, rows, kind="code", **options):
    path = write_rows(folder.parent / f"{coder}-in.csv", rows)
    return import_sheet(CodingProject.open(folder), path, coder, kind, **options)


def imported(folder, coder, rows, kind="code", **options):
    return importing(folder, coder, rows, kind, **options).rows


def opinion(coder, item, error):
    """A made-up coder, who follows the item's own code about two times in three."""
    own, true, slip = seeded_uniform([coder + item, item, item + coder], 0, "opinion")
    return CODES[error][int((own if slip < 0.35 else true) * len(CODES[error]))]


def code_everything(folder, coder):
    """Fills the blank rows. Returns the coder's next sheet."""
    rows = exported(folder, coder)
    imported(folder, coder, [filled(coder, row) for row in rows])
    return exported(folder, coder)


def filled(coder, row):
    return row | {"code": row["code"] or opinion(coder, row["item"], row["error"])}


def stored(folder, coder, field="code"):
    """The coder's own entries, hidden rounds too."""
    with open_store(folder) as store:
        own = [seat for seat, name in store.coders.items() if name == coder]
        entries = {item: by[seat] for item, by in store.codes.items() for seat in own if seat in by}
    return {item: value for item, entry in entries.items() if (value := getattr(entry, field))}


def edit_codebook(folder, old, new, count=1):
    path = folder / "codebook.toml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, count), encoding="utf-8")


def save(session, item, kind="code", **change):
    """As the page does."""
    return session.save(json.dumps({"item": item, "kind": kind, **change}).encode())


def tables(folder):
    return coding.tables(Results.read(folder), folder)
