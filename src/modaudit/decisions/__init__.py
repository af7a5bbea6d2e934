"""Results in, advice out: thresholds, migration, comparison and the release gate."""

from modaudit.decisions.advice import advise
from modaudit.decisions.caveats import caveats
from modaudit.decisions.comparison import compare
from modaudit.decisions.gate.check import check
from modaudit.decisions.gate.verdict import Verdict
from modaudit.decisions.label_selection import picked_labels, withhold
from modaudit.decisions.migration.migrate import Migration, migrate
from modaudit.decisions.settings import CheckSettings, ThresholdSettings
from modaudit.decisions.watch.series import Series
from modaudit.decisions.watch.trends import trends

__all__ = [
    "CheckSettings",
    "Migration",
    "Series",
    "ThresholdSettings",
    "Verdict",
    "advise",
    "caveats",
    "check",
    "compare",
    "migrate",
    "picked_labels",
    "trends",
    "withhold",
]
