"""`modaudit explain`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from modaudit import limits
from modaudit.cli.options import AuditFile, ExitStatus, Offline, Snapshot, Yes
from modaudit.cli.terminal import console, money, plain, say, show_table, warn
from modaudit.errors import InputError, StoppedError

if TYPE_CHECKING:
    from modaudit.cli.explaining import Explained
    from modaudit.experiments.explain.tokens import TokenizedText

_MOST_ROWS = 8
_FULL_COLOUR = 0.05  # a text whose values are all smaller stays pale
_PALEST = 0.1  # of the largest value
# From the 256 colours that most terminals have, pale to deep.
_REDS, _BLUES = (224, 217, 210, 203), (195, 153, 117, 75)


def explain(
    file: AuditFile,
    text: Annotated[str, Argument(metavar="TEXT", help="The text, in quotes.")],
    moderator: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Ask only this one. Repeat for several. Default: all."),
    ] = None,
    language: Annotated[str, Option(metavar="CODE", help="The text's language.")] = "en",
    context: Annotated[
        str | None, Option(metavar="TEXT", help="What the text answers. It is never masked.")
    ] = None,
    queries: Annotated[
        int | None,
        Option(
            metavar="N", min=4, max=limits.QUERIES_PER_TEXT, help="In place of queries_per_text."
        ),
    ] = None,
    offline: Offline = False,
    snapshot: Snapshot = None,
    yes: Yes = False,
) -> None:
    """Colour one text's words by how they move each moderator's score."""
    from modaudit.audit import Audit, contexts
    from modaudit.audit.runner import Listener, Options
    from modaudit.cli.explaining import choose_moderators, explain_with
    from modaudit.cli.progress import Display
    from modaudit.cli.running import ask_consent
    from modaudit.datasets.languages import language_code
    from modaudit.scoring.job import INTERRUPTED

    try:
        (text + (context or "")).encode()
    except UnicodeEncodeError:
        raise InputError("The text is not valid UTF-8. Convert it, and try again.") from None
    if (code := language_code(language)) is None:
        raise InputError(f'"{language}" is not a language. Use a code such as "en" or "pt-BR".')
    audit = Audit.read(file)
    if queries:
        settings = audit.explain.model_copy(update={"queries_per_text": queries})
        audit = audit.model_copy(update={"explain": settings})
    moderators = choose_moderators(audit, moderator or [], warn)
    if context := (context or "").strip() or None:
        moderators = [contexts.ready(each) for each in moderators]
        for remark in (own for each in moderators for own in contexts.remarks(each, "--context")):
            warn(remark)
    if not text.strip():
        say("The text has no words, so there is nothing to explain.")
        return

    options = Options(offline=offline, snapshot=snapshot, yes=yes)
    shown = []
    with Display() as display:
        listener = Listener(consent=ask_consent, scoring=display.scoring)
        try:
            for one in explain_with(audit, moderators, text, code, context, options, listener):
                display.clear()
                _show(one)
                shown.append(one)
        except KeyboardInterrupt:
            raise StoppedError(INTERRUPTED) from None
    if any(one.stopped for one in shown):
        raise Exit(ExitStatus.STOPPED)
    if all(one.explanation.values is None for one in shown):
        raise Exit(ExitStatus.BAD_INPUT)


def _show(one: "Explained") -> None:
    found = one.explanation
    if found.values is None:
        warn(f'"{one.moderator}" gave no explanation. {one.stopped or found.note}')
    else:
        what = f"score ({', '.join(one.rule.categories)})" if one.rule.categories else "verdict"
        say(
            f'"{one.moderator}" {"flags" if one.flagged else "passes"} the text. Its {what} is '
            f"{found.score:.3f}, and {found.baseline:.3f} with every word hidden.\n",
            "bold",
        )
        _show_values(found.text, found.values.tolist())
        _show_quality(one)
    for warning in one.usage.warnings:
        warn(warning)
    say(f"{one.usage.queries:,} texts sent. Cost: {money(one.usage.cost)}.\n")


def _show_values(text: "TokenizedText", values: list[float]) -> None:
    coloured = plain(text.text)
    largest = max(_FULL_COLOUR, *map(abs, values))
    for (start, end), value in zip(text.spans, values, strict=True):
        if (strength := abs(value) / largest) >= _PALEST:
            shades = _REDS if value > 0 else _BLUES
            shade = shades[min(int(strength * len(shades)), len(shades) - 1)]
            coloured.stylize(f"color(16) on color({shade})", start, end)
    console().print(coloured)

    ranked = sorted(zip(text.tokens, values, strict=True), key=lambda pair: -abs(pair[1]))
    rows = [(token, f"{value:+z.3f}") for token, value in ranked[:_MOST_ROWS]]
    if rest := ranked[_MOST_ROWS:]:
        rows.append((f"({len(rest)} more)", f"{sum(value for _, value in rest):+z.3f}"))
    show_table(["Phrase" if text.by_phrases else "Word", "Value"], rows, numbers_from=1)


def _show_quality(one: "Explained") -> None:
    found = one.explanation
    how = {"exact": "Exact", "partition": "By shap's Partition"}.get(str(found.method), "Estimated")
    missing = f" ({found.missing:,} got no score)" if found.missing else ""
    fit = f", fit {found.fit:.2f}" if found.method != "exact" and found.fit is not None else ""
    say(
        f"Red raises the score, blue lowers it. {how}, "
        f"from {found.queries:,} queries{missing}{fit}."
    )
    if found.note:
        warn(found.note)
    if found.reliable is False:
        warn(f"This explanation is unreliable. Try --queries {2 * found.queries}.")
