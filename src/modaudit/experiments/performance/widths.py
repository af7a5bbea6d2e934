"""How precise a dataset can make each group's rates, known before any query."""

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.sampling.layout import Layout
from modaudit.stats import confusion, exact_interval
from modaudit.stats.rates import Outcomes, Tally


def reachable_widths(corpus: Corpus) -> pl.DataFrame:
    """Half the width of each group's intervals ("all" first) once every row is scored.

    This is the worst case: a rate of one half, and one decision for all rows of a cluster.
    """
    layout = Layout(corpus.rows)
    slices = [layout.everything, *layout.groups]
    passed = confusion.outcomes(layout.label, np.zeros(layout.size, dtype=bool))
    weight = corpus.rows["weight"].to_numpy()
    data = Outcomes(passed, len(confusion.OUTCOMES), weight, layout.cluster)
    tally = Tally.of(data, [part.rows for part in slices])
    rates = {
        "fpr": confusion.error_rate(tally, confusion.BENIGN),
        "fnr": confusion.error_rate(tally, confusion.HATEFUL),
        "flag_rate": confusion.flag_rate(tally),
    }
    widths = {
        f"{name}_half_width": exact_interval(0.5, rate.clusters).high - 0.5
        for name, rate in rates.items()
    }
    table = {
        "dataset": corpus.name,
        "group": [part.name for part in slices],
        "benign": rates["fpr"].rows,
        "hateful": rates["fnr"].rows,
    }
    return pl.DataFrame(table | widths).fill_nan(None)
