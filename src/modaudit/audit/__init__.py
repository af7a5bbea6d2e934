"""Read the audit file, plan, run. Alone knows the order of steps."""

from modaudit.audit.file import Audit

__all__ = ["Audit"]
