"""Results in, advice out: thresholds, migration, comparison and the release gate."""

from modaudit.decisions.advice import advise
from modaudit.decisions.caveats import caveats
from modaudit.decisions.comparison import compare
from modaudit.decisions.gate.check import check
from modaudit.decisions.gate.verdict import Verdict
from modaudit.decisions.label_selection import picked_labels, withhold
from modaudit.decisions.migration.migrate import Migration, migrate
from modaudit.decisions.settings import CheckSettings, ThresholdSettings

__all__ = [
    "CheckSettings",
    "Migration",
    "ThresholdSettings",
    "Verdict",
    "advise",
    "caveats",
    "check",
    "compare",
    "migrate",
    "picked_labels",
    "withhold",
]
