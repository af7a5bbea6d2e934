"""The moderators, the datasets and the cache of the whole-audit benchmark."""

import os
import pickle
from pathlib import Path

import polars as pl
from explain_games import in_steps, profanity, stored_scores
from explain_model import CACHE

DATA = Path(os.environ["MODAUDIT_SHARED"]) / "data"
FOLDER = CACHE / "whole-audit"
PARTS = {"all": ("toxigen", "hatexplain", "sbic", "dixon"), "tuning": ("toxigen",)}
EXPLAINED = ("toxigen", "hatexplain")
TOP = 20
_PAIRED = (
    r"\b(asian|black|female|jewish|latino|latina|latinx|lesbian|gay|bisexual|transgender|trans"
    r"|queer|lgbt|lgbtq|homosexual|muslim)\b"
)


def transformer(texts):
    return stored_scores(texts, "small-hate")


MODERATORS = {
    "profanity": profanity,
    "transformer": transformer,
    "stepped": lambda texts: in_steps(transformer(texts)),
}


def datasets(part):
    """The audit file's tables. Of Dixon's sentences, only those that are one side of a pair."""
    if not (paired := FOLDER / "dixon.csv").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        rows = pl.read_csv(DATA / "dixon/bias_madlibs_77k.csv")
        rows.filter(pl.col("Text").str.contains(_PAIRED)).write_csv(paired)
    paths = {
        "toxigen": DATA / "toxigen/annotated_train.csv",
        "hatexplain": DATA / "hatexplain/dataset_val_test.json",
        "sbic": [DATA / f"sbic/SBIC.v2.agg.{split}.csv" for split in ("dev", "tst")],
        "dixon": paired,
    }
    return {name: {"kind": name, "path": paths[name]} for name in PARTS[part]}


def explained(part):
    return [name for name in PARTS[part] if name in EXPLAINED]


def kept(name, compute):
    """What `compute` returns, from the cache folder if it has run before."""
    path = FOLDER / f"{name}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(pickle.dumps(compute()))
        draft.replace(path)
    return pickle.loads(path.read_bytes())
