"""Which moderators of a dataset are ranked, and by which figure."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from modaudit.decisions.chance import Overall
from modaudit.decisions.head_to_head.figures import Figures
from modaudit.decisions.head_to_head.texts import Texts
from modaudit.sampling.labels.design import LabelDesign
from modaudit.stats import Estimate
from modaudit.stats.confusion import UNLABELLED

_GUESSES = "only its verdicts can be compared, and those are not clearly better than chance"


class Basis(NamedTuple):
    metric: str
    ranked: list[str]
    left_out: dict[str, str]  # and why
    figures: dict[str, Estimate]  # on the texts that all of `ranked` answered, if theirs differ


def basis_of(texts: Texts, design: LabelDesign | None, own: Mapping[str, Overall]) -> Basis:
    """No moderator may take the AUC, or most of the texts, from the ranks of the others."""
    left_out = _with_few_answers(texts, design)
    ranked = [name for name in texts.answers if name not in left_out]
    scored = [name for name in ranked if texts.answers[name].has_auc and not design]
    verdicts = [name for name in ranked if name not in scored]
    if len(scored) > 1 and all(own[name].near_chance or own[name].is_unproven for name in verdicts):
        ranked, left_out = scored, left_out | dict.fromkeys(verdicts, _GUESSES)
    metric = "auc" if ranked == scored else "balanced_accuracy"
    if texts.are_same([name] for name in ranked):
        return Basis(metric, ranked, left_out, {})
    shared = Figures(texts, design, ranked)
    return Basis(metric, ranked, left_out, {name: shared.measure(name, metric) for name in ranked})


def _with_few_answers(texts: Texts, design: LabelDesign | None) -> dict[str, str]:
    """Those that would leave under half of the labelled texts of the one that answered most."""
    labelled = design.sample.labelled if design else texts.layout.label != UNLABELLED
    answered = {name: labelled & ~own.missing for name, own in texts.answers.items()}
    first, *others = sorted(answered, key=lambda name: -np.count_nonzero(answered[name]))
    shared, left_out = answered[first], {}
    for name in others:
        if 2 * (count := (shared & answered[name]).sum()) >= answered[first].sum():
            shared = shared & answered[name]
        else:
            left_out[name] = (
                f"it answered {f'only {count:,}' if count else 'none'} of the {shared.sum():,} "
                f"labelled texts that {'the others' if others[1:] else first} answered"
            )
    return left_out
