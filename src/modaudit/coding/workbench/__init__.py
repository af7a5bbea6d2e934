"""The local page in which people code."""

from modaudit.coding.workbench.server import serve
from modaudit.coding.workbench.session import CoderSession

__all__ = ["CoderSession", "serve"]
