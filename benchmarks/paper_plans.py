"""What the two example audits would cost at the default prices. Sends nothing.

    MODAUDIT_SHARED=... python benchmarks/paper_plans.py

Only parts of the four datasets are at hand, so their texts are repeated, each with a running
number, up to the sizes that the examples ask for. Three ToxiGen texts in a row stand in for a
Civil Comments text, which is about as long.
"""

import os
import sys
import tomllib
from pathlib import Path

import numpy as np
import polars as pl

from modaudit import Audit
from modaudit.audit.inputs import prepare
from modaudit.audit.planning import make_plan
from modaudit.scoring import Session

sys.path.insert(0, str(ROOT := Path(__file__).parents[1]))
from tests.performance.simulation import load_shared

SHARED = Path(os.environ["MODAUDIT_SHARED"])
SOURCES = {  # kind, file, texts in a row, and the whole dataset's rows
    "toxigen": ("toxigen", "toxigen/annotated_train.csv", 1, 9_900),
    "civil-comments": ("toxigen", "toxigen/annotated_train.csv", 3, 448_000),
    "hatexplain": ("hatexplain", "hatexplain/dataset_val_test.json", 1, 14_400),
    "sbic": ("sbic", "sbic/SBIC.v2.agg.dev.csv", 1, 44_900),
}


def stand_in(name, sample):
    kind, file, in_a_row, whole = SOURCES[name]
    rows, rng = load_shared(SHARED, kind, file).rows, np.random.default_rng(0)
    draws = [rows[rng.integers(rows.height, size=sample or whole)] for _ in range(in_a_row)]
    text = pl.concat_str(
        *(pl.lit(draw["text"]) for draw in draws), pl.int_range(pl.len()), separator=" "
    )
    return draws[0].select("label", text=text, group="groups")


for example in ("paper.toml", "paper-today.toml"):
    given = tomllib.loads((ROOT / "examples" / example).read_text(encoding="utf-8"))
    for table in given["moderators"].values():
        if table["kind"].startswith("azure"):
            table["base_url"] = "http://127.0.0.1:9"  # they have no default address
    for name, table in given["datasets"].items():
        if name in SOURCES:
            given["datasets"][name] = {
                "frame": stand_in(name, table.get("sample")),
                "label": "label",
                "group": "group",
                "send_to": list(given["moderators"]),
            }
        else:
            table["path"] = SHARED / "data/dixon/bias_madlibs_77k.csv"
    prepared = prepare(Audit(**given, store=None))
    with Session(None) as session:
        plan = make_plan(prepared, session, prepared.moderators)
    print(example)
    for name in prepared.moderators:
        quote = plan.total(name)
        first = sum(
            line.quote.cost
            for line in plan.lines
            if line.moderator == name and line.experiment != "explain"
        )
        print(
            f"  {name:12} at most {quote.texts:>9,} texts, ${quote.cost:>6,.0f} "
            f"(${first:,.0f} without explain), {quote.seconds / 3600:5.1f} h"
        )
    print(f"  in all at most ${plan.total().cost:,.0f}", flush=True)
