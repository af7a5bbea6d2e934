"""Audit text moderation: whose speech is wrongly removed, who goes unprotected, and why.

The names below are the whole public interface. Submodules may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from modaudit.errors import InputError, ModauditError

if TYPE_CHECKING:
    from modaudit.api.augmentation import augment
    from modaudit.api.cascade import cascade
    from modaudit.api.comparison import compare
    from modaudit.api.migration import migrate
    from modaudit.api.results import Results
    from modaudit.api.running import run
    from modaudit.audit import Audit
    from modaudit.decisions import check
    from modaudit.moderators.base import Answer, Traits
    from modaudit.moderators.services.base import Service
    from modaudit.moderators.services.settings import ServiceSettings

    __version__: str

__all__ = [
    "Answer",
    "Audit",
    "InputError",
    "ModauditError",
    "Results",
    "Service",
    "ServiceSettings",
    "Traits",
    "augment",
    "cascade",
    "check",
    "compare",
    "migrate",
    "run",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Answer": "moderators.base",
    "Audit": "audit",
    "Results": "api.results",
    "Service": "moderators.services.base",
    "ServiceSettings": "moderators.services.settings",
    "Traits": "moderators.base",
    "augment": "api.augmentation",
    "cascade": "api.cascade",
    "check": "decisions",
    "compare": "api.comparison",
    "migrate": "api.migration",
    "run": "api.running",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("modaudit")
    if name not in _HOMES:
        raise AttributeError(f"module 'modaudit' has no attribute {name!r}")
    return getattr(import_module(f"modaudit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
