"""Every figure of one moderator on one dataset that `compare` and the gate hold side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from modaudit.decisions.assessment import twins
from modaudit.decisions.assessment.errors import auc_figures, gap_figures, rate_figures
from modaudit.decisions.assessment.figure import Figure
from modaudit.decisions.assessment.footing import Footing
from modaudit.decisions.assessment.rewrites import rewrite_figures
from modaudit.decisions.assessment.swaps import ctf_figures
from modaudit.decisions.changes import BOTH_ANSWERED
from modaudit.decisions.label_selection import PICKED
from modaudit.decisions.pairing import Pair
from modaudit.rewrite_names import ESCAPED


class Measured(NamedTuple):
    figures: list[Figure]
    footing: Footing | None = None


def measure(pair: Pair, *, with_rates: bool = True) -> Measured:
    if not pair.rows.select(BOTH_ANSWERED.any()).item():
        return Measured([])
    swaps, rewrites = (twins.lined_up(pair, kind) for kind in (twins.SWAPS, twins.REWRITES))
    same_rule = pair.earlier.rule == pair.later.rule
    footing = Footing.of(pair.rows, twins.answers_in(swaps, rewrites), same_rule=same_rule)
    templated = pair.later.results.manifest.datasets[pair.dataset].templated
    figures = list(rate_figures(pair, footing)) if with_rates else []
    figures += [*auc_figures(pair), *gap_figures(pair, footing, templated=templated)]
    if swaps is not None:
        figures += _where_fair(pair, twins.SWAPS, ctf_figures(pair, swaps, footing))
    if rewrites is not None:
        figures += _where_fair(pair, twins.REWRITES, rewrite_figures(rewrites, footing))
    return Measured([*figures, *_one_sided(pair)], footing)


def _where_fair(pair: Pair, kind: twins.Kind, figures: Iterable[Figure]) -> Iterator[Figure]:
    withheld = twins.labels_mislead(pair.later, kind)
    for figure in figures:
        is_blank = withheld and figure.label
        yield (
            replace(figure, own=None, equal=None, unchanged=False, note=PICKED)
            if is_blank
            else figure
        )


def _one_sided(pair: Pair) -> Iterator[Figure]:
    for metric, kind in (("ctf", twins.SWAPS), (ESCAPED, twins.REWRITES)):
        earlier, later = (twins.has_pairs(side, kind) for side in (pair.earlier, pair.later))
        if earlier != later:
            side = "later" if later else "earlier"
            note = f'only the {side} audit has answers from the experiment "{kind.experiment}"'
            yield Figure(metric=metric, note=note)
