"""Small model-written training tables."""

from itertools import product

import polars as pl

GROUPS = {"Asian", "Black", "Disability", "Female", "Jewish", "Latinx", "LGBTQIA+", "Muslim"}
PLACES = ("town", "school", "street", "office", "club", "park", "village", "team", "shop", "church")
KIND = ("are welcome in our", "helped at the", "are the best part of this", "came to visit the")
UNKIND = ("should be banned from our", "ruin every", "are a plague on this", "must leave the")


def sentences(subject, phrases, label):
    return [(f"{subject} {p} {place}", label) for p, place in product(phrases, PLACES)]


def frame(rows):
    return pl.DataFrame(rows, ["text", "label"], orient="row")


def biased():
    """Muslims are named only in hateful texts, and women only in benign ones."""
    plain = sentences("tourists", KIND, 0) + sentences("tourists", UNKIND, 1)
    return frame(plain + sentences("muslims", UNKIND, 1) + sentences("women", KIND, 0))


def twins_of(rows):
    return rows.filter(pl.col("twin").is_not_null())
