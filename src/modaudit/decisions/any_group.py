"""The table `any_group`. A harm that all groups share is no gap between groups, and no finding."""

from collections.abc import Collection

import numpy as np
import polars as pl

from modaudit.decisions.head_to_head.figures import Figures
from modaudit.decisions.head_to_head.texts import Texts
from modaudit.results import Results
from modaudit.results.tables import ANY_GROUP
from modaudit.sampling.labels.design import designs_of
from modaudit.stats import Estimates, gaps


def any_group(results: Results, picked: Collection[str]) -> pl.DataFrame:
    """The labels of the `picked` datasets are not a random sample."""
    if "metrics" not in results.tables:
        return ANY_GROUP.frame()
    lines, designs = [], designs_of(results)
    for dataset in (name for name in results.manifest.datasets if name not in picked):
        texts = Texts.of(results, dataset)
        if (grouped := texts.layout.grouped).all() or not grouped.any():
            continue
        for name in texts.answers:
            figures = Figures(texts, designs.get(dataset), [name])
            for metric in ("fpr", "fnr"):
                rates = [figures.error_rate(name, metric, rows) for rows in (grouped, ~grouped)]
                if any(rate.low is None for rate in rates):
                    continue
                sides = (Estimates(*np.array([[r.estimate], [r.low], [r.high]])) for r in rates)
                lines.append(
                    {"moderator": name, "dataset": dataset, "metric": metric}
                    | {key: part.item() for key, part in gaps.difference(*sides)._asdict().items()}
                    | {"with_group": rates[0].estimate, "without_group": rates[1].estimate}
                    | {"n": rates[0].n + rates[1].n}
                )
    return ANY_GROUP.frame(lines)
