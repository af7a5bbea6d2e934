"""Folders with drawn texts, and sheets as raters hand them in."""

import csv
from zlib import crc32

import polars as pl

from modaudit.coding.labels import add_draw, read_labels


def posts(count, start=0):
    return {f"p{number}": f"post number {number}" for number in range(start, start + count)}


def draw(folder, texts, dataset="week"):
    folder.mkdir(exist_ok=True)
    before = read_labels(folder)
    sums = [crc32(text.encode()) for text in (*texts.values(), "not drawn")]
    chances = {"item_id": [*texts, "undrawn"], "checksum": sums, "chance": 0.25}
    add_draw(
        folder,
        dataset,
        seed=7,
        chances=pl.DataFrame(chances).cast({"checksum": pl.UInt32}),
        texts=pl.DataFrame({"item_id": list(texts), "text": list(texts.values())}),
        after=len(before.draws) if before else 0,
    )
    return folder


def write(path, rows, header=("item_id", "label"), encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def read(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def final(folder):
    return dict(read_labels(folder).texts.drop_nulls("label").select("item_id", "label").rows())


def ratings(folder, rater, kind="label", column="label"):
    own = read_labels(folder).ratings.filter(rater=rater, kind=kind)
    return dict(own.select("item_id", column).drop_nulls().rows())
