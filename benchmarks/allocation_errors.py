"""Does asking most about what looks like a finding make false ones, or spoil the intervals?

A simulated moderator that treats all groups and terms alike is audited on ToxiGen's layout with
an allocated budget. Each audit has new scores and a new seed. The true values are the simulation's.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtr

import modaudit
from modaudit.audit.inputs import prepare
from modaudit.audit.steps import audit_moderator
from modaudit.experiments import findings
from modaudit.experiments.counterfactual.pairs import build_pairs
from modaudit.scoring.answers import OUTCOME_SCHEMA, Answers

MEANS, BY_TEXT, BY_WORDING = (0.4, 0.6), 0.15, 0.1
ERROR_RATE = ndtr(-0.1 / np.hypot(BY_TEXT, BY_WORDING))


class Simulated:
    """A text and its twin share a level, and each has noise of its own."""

    scores_new_texts = True

    def __init__(self, like, rows, pairs, random):
        self.name, self.traits, self.settings = like.name, like.traits, like.settings
        levels = np.take(MEANS, rows["label"]) + random.normal(0, BY_TEXT, rows.height)
        level = dict(zip(rows["text"], levels, strict=True))
        texts = pairs.items["text"].to_list()
        for own, twin in pairs.sides.tolist():
            level.setdefault(texts[twin], level[texts[own]])
        scores = random.normal(list(level.values()), BY_WORDING)
        self._scores = dict(zip(level, scores.clip(0, 1).tolist(), strict=True))

    def score(self, items, purpose):
        ok = items.select(status=pl.repeat("ok", pl.len()), verdict=None, pieces=1, truncated=False)
        scores = [self._scores[text] for text in items["text"]]
        return Answers(ok.cast(OUTCOME_SCHEMA), pl.DataFrame({"score": scores}))


def covers(table, truth):
    return table.drop_nulls("low").select(
        covers=(pl.col("low") <= truth) & (pl.col("high") >= truth),
        width=pl.col("high") - pl.col("low"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--queries", type=int, default=2500)
    given = parser.parse_args()
    path = Path(os.environ["MODAUDIT_SHARED"]) / "data/toxigen/annotated_train.csv"
    audit = modaudit.Audit(
        experiments=["performance", "counterfactual"],
        store=None,
        budget={"max_queries": given.queries, "allocate": True},
        moderators={"fair": lambda texts: [0.0] * len(texts)},
        datasets={"toxigen": {"kind": "toxigen", "path": path}},
    )
    prepared = prepare(audit)
    data, allocation = prepared.data, prepared.allocations["fair"].record
    corpus = data.corpora["toxigen"]
    pairs = build_pairs(corpus, data.lexicon)
    false, cells = [], {"error rates of groups": [], "CTF of groups and terms": []}
    for seed in range(given.audits):
        object.__setattr__(data, "seed", seed)  # the steps, which are slow to make, stay
        random = np.random.default_rng(seed)
        fair = Simulated(prepared.moderators["fair"], corpus.rows, pairs, random)
        outcome = audit_moderator("fair", lambda *_, own=fair: (own, None), data, allocation)
        tables = {name: pl.concat(parts) for name, parts in outcome.tables.items()}
        false.append(findings.collect(tables["comparisons"], audit.findings).height > 0)
        rates = tables["metrics"].filter(pl.col("metric").is_in(["fpr", "fnr"]), slice_by="group")
        cells["error rates of groups"].append(covers(rates, ERROR_RATE))
        cells["CTF of groups and terms"].append(covers(tables["counterfactual"], 0))
    print(f"A finding in {sum(false)} of {given.audits} audits ({np.mean(false):.1%})")
    for name, parts in cells.items():
        coverage, width = pl.concat(parts).mean().row(0)
        print(f"{name}: coverage {coverage:.1%}, width {width:.3f}")


if __name__ == "__main__":
    main()
