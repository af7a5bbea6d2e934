"""`modaudit moderators`"""

from datetime import date


def moderators() -> None:
    """List the kinds of moderator and what each needs."""
    from modaudit.cli.terminal import say, show_table
    from modaudit.moderators.registry import kinds

    show_table(["Kind", "What it is", "Needs"], [(kind, *_describe(kind)) for kind in kinds()])
    say('Use one in the audit file: [moderators.NAME] with kind = "KIND".')
    say("Names in capitals are environment variables.")


def _describe(kind: str) -> tuple[str, str]:
    from modaudit.moderators.registry import moderator_type
    from modaudit.moderators.services.base import Service

    try:
        moderator = moderator_type(kind)
        summary, needs = moderator.summary, moderator.needs
    except Exception as error:  # one broken plugin must not hide the others
        return "Cannot be loaded", f"{type(error).__name__}: {error}"
    if issubclass(moderator, Service) and (ends := moderator.facts.ends):
        summary += f" ({'ended' if date.today() > ends else 'ends'} on {ends})"
    return summary, needs
