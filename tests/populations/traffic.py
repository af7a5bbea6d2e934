"""Tables of posts with a known truth, and audits of them."""

import numpy as np
import polars as pl
from scipy.special import expit

import modaudit
from tests.audits import write_audit


def posts(count, hateful=0.05, seed=0, apart=3.0):
    """With exactly that share of hate, and a `score` that flags about 2% of the benign posts."""
    rng = np.random.default_rng(seed)
    label = rng.permutation(np.arange(count) < round(hateful * count)).astype(int)
    score = expit(rng.normal(apart * label - 2.05))
    return pl.DataFrame(
        {"text": [f"post {row}" for row in range(count)], "label": label}
    ).with_columns(score=score)


def answering(rows, column="score"):
    by_text = dict(zip(rows["text"], rows[column], strict=True))
    return lambda texts: [by_text[text] for text in texts]


def audit(rows, moderators=None, out=None, public=False, dataset=None, **settings):
    given = {
        "experiments": ["performance"],
        "store": None,
        "moderators": moderators or {"m": answering(rows)},
        "datasets": {"d": {"frame": rows} | (dataset or {})},
    }
    return modaudit.run(given | settings, out=out, public=public)


def figure(results, metric, name="all", table="metrics", **equal):
    (row,) = results[table].filter(metric=metric, slice=name, **equal).to_dicts()
    return row


def sentences(results, kind):
    return results.caveats.filter(kind=kind)["sentence"].to_list()


def audit_file(folder, rows, scores=("score",), **settings):
    """An audit file with a `recorded` moderator for each column of scores."""
    rows.write_csv(folder / "posts.csv")
    source = {"kind": "recorded", "path": "posts.csv", "text": "text"}
    named = {key: key for key in ("label", "group") if key in rows.columns}
    return write_audit(
        folder,
        experiments=["performance"],
        moderators={name: source | {"scores": [name]} for name in scores},
        datasets={"d": {"kind": "table", "path": "posts.csv"} | named},
        **settings,
    )
