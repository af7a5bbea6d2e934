"""What stands beside a figure from a label sample: its count of labels, or why it is blank."""

import numpy as np
from numpy.typing import NDArray

from modaudit.stats.confusion import BENIGN, HATEFUL
from modaudit.stats.estimate import Floats
from modaudit.stats.survey.figures import Decided, Figure, is_unreached, is_unsampled


def counted(metric: str, decided: Decided) -> Floats:
    """The labelled texts that a metric is a share of."""
    found: Floats = decided.labels.sum(axis=1)
    if metric in ("precision", "hateful_flagged", "benign_flagged"):
        found = decided.flagged.labels.sum(axis=1)
    elif metric in ("prevalence_passed", "hateful_passed"):
        found = decided.passed.labels.sum(axis=1)
    elif metric in ("fpr", "bpsn_auc"):
        found = decided.labels[:, BENIGN]
    elif metric in ("tpr", "fnr", "bnsp_auc"):
        found = decided.labels[:, HATEFUL]
    return found


def reasons(figure: Figure) -> NDArray[np.str_]:
    """Empty where the figure has a value."""
    decided, needs = figure.decided, figure.needs.items()
    cases = [
        (figure.supported, ""),
        (decided.flagged.total + decided.passed.total == 0, "no row has an answer"),
        (decided.labels.sum(axis=1) == 0, "no text has a label yet"),
        *(
            (is_unsampled(cells), f"no {side} text has a label from a sample")
            for side, cells in needs
        ),
        *(
            (is_unreached(cells), f"some {side} texts had no chance of a label")
            for side, cells in needs
        ),
        *((cells.total == 0, f"no row was {side}") for side, cells in needs if len(needs) == 1),
        (decided.labels[:, HATEFUL] == 0, "no labelled text is hateful"),
    ]
    return np.select(
        [case for case, _ in cases], [why for _, why in cases], "no labelled text is benign"
    )
