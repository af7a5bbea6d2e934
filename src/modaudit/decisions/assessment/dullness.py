"""Gains that a model would also show if it had merely stopped telling texts apart."""

from modaudit.decisions.assessment.figure import RATES, Change, Figure
from modaudit.decisions.assessment.footing import Footing

_LEAST_LEAD = 0.2  # over chance; of a smaller one, any trifle is a large part
_UNRELATED = 0.2  # the correlation of the two audits' scores
_CONSTANT = "the later audit gives every text the same score"
_AUC_FELL = "the AUC fell so far that a blunter model alone could explain it"
_NO_AUC = "the later scores hardly follow the earlier ones, and no AUC shows them to be as good"


def hollow_gain(
    figure: Figure, footing: Footing | None, auc: Change | None, *, auc_fell: bool
) -> str | None:
    """Why the figure's gain proves no repair. `auc` is the dataset's overall one.

    Noise in place of scores has no CTF and no gaps, on any scale.
    """
    if footing and footing.became_constant:
        return _CONSTANT
    if auc is None:
        is_unrelated = footing and footing.equating and footing.equating.correlation < _UNRELATED
        return _NO_AUC if is_unrelated and figure.metric not in RATES else None
    if not auc_fell:
        return None
    lost = (auc.before - auc.after) / max(auc.before - 0.5, _LEAST_LEAD)
    return _AUC_FELL if 2 * lost >= _part_removed(figure) else None


def _part_removed(figure: Figure) -> float:
    """Noise shrinks a CTF or a gap about as it shrinks the AUC's lead, but not an error rate."""
    change = figure.equal or figure.own
    if figure.metric in (*RATES, "auc") or not (change and change.before):
        return 1.0
    return 1 - abs(change.after / change.before)
