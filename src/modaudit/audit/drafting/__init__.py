"""An audit file for a table, for `modaudit init --from`. This is the only place that guesses."""

from modaudit.audit.drafting.draft import draft_for

__all__ = ["draft_for"]
