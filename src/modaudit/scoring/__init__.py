"""The only route to a moderator: deduplicates, looks up the store, paces, retries, counts cost."""

from modaudit.scoring.budget import BudgetSettings, Remaining
from modaudit.scoring.context import Progress
from modaudit.scoring.quotes import Quote, Quoter
from modaudit.scoring.scorers import Usage
from modaudit.scoring.session import Session, SessionScorer

__all__ = [
    "BudgetSettings",
    "Progress",
    "Quote",
    "Quoter",
    "Remaining",
    "Session",
    "SessionScorer",
    "Usage",
]
