"""An audit file for a table, for `modaudit init --from`. This is the only place that guesses."""

from modaudit.audit.drafting.draft import Draft, draft_for

__all__ = ["Draft", "draft_for"]
