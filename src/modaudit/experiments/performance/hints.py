"""Free information about how a moderator will decide, as finer strata for early stopping.

Asking the same share of every stratum takes the differences between strata out of the sampling
error. A poor hint saves nothing, but cannot bias a figure.
"""

import numpy as np
import polars as pl

from modaudit.experiments.performance.answers import ITEM_COLUMNS, CorpusAnswers
from modaudit.sampling.layout import Layout
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule
from modaudit.stats.estimate import Integers

_BINS = 6
_LEAST_STRATUM = 200  # smaller ones are asked in full, or nearly
_LEAST_COVERAGE = 0.9
# Clusters and hints explain the same variance, which must not be taken out twice.
_LEAST_CLUSTERS_PER_ROW = 0.9


def refine(
    stratum: Integers,
    collected: CorpusAnswers,
    rows: pl.DataFrame,
    layout: Layout,
    free: Scorer | None,
) -> tuple[Integers, str] | None:
    """Finer strata and their source in words, if there is a hint that can help."""
    large = np.bincount(stratum)[stratum] >= _LEAST_STRATUM
    if not large.any() or len(np.unique(layout.cluster)) < _LEAST_CLUSTERS_PER_ROW * layout.size:
        return None
    items = rows.select(ITEM_COLUMNS)
    earlier = collected.scorer.earlier(items)
    hint, source = collected.rule(earlier).apply(earlier)["flagged"], "the earlier snapshot"
    if hint.count() < _LEAST_COVERAGE * rows.height:
        if free is None or free.name == collected.scorer.name:
            return None
        answers = free.score(items, "hints")
        rule = Rule.of(free.name, free.settings, free.traits, answers.categories.columns)
        value = pl.coalesce("score", pl.col("flagged").cast(pl.Float64))
        bins = ((value.rank("min") - 1) * _BINS // value.count()).over("stratum")
        hint = rule.apply(answers).with_columns(stratum=stratum).select(bins).to_series()
        source = f'the scores of "{free.name}"'
    code = hint.cast(pl.Int64).fill_null(_BINS).to_numpy()
    return stratum * (_BINS + 1) + code * large, source
