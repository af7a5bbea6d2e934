"""People name the cause of each sampled error. Nothing here queries a moderator."""

from modaudit.coding.outputs import (
    bundled_tables,
    coded_errors,
    copy_for_bundle,
    notices,
    refresh,
    tables,
)

__all__ = ["bundled_tables", "coded_errors", "copy_for_bundle", "notices", "refresh", "tables"]
