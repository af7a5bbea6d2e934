"""What coders should be told about hidden rounds, and a codebook or sample that changed."""

from modaudit.coding.codebook import SKIP
from modaudit.coding.protocol import ERROR_NAMES, Codings
from modaudit.coding.store import Item
from modaudit.errors import listing
from modaudit.results.layout import CODEBOOK_FILE

_REMEDY = "If it was renamed, add was = [{}] to the new code, or the two count as different codes."


def codebook_notices(codings: Codings, reader: int | None = None) -> list[str]:
    """Names no code that only another coder has given in a hidden round."""
    named: dict[tuple[str, str], None] = {}
    unnamed = set()
    for item in codings.store.items.values():
        for coder_id, code in _in_use(codings, item):
            if codings.codebook.find(item.error, code):
                continue
            if codings.is_hidden(item) and coder_id != reader:
                unnamed.add((item.error, code))
            else:
                named[item.error, code] = None
    notices = [
        f"{listing([code])} was given to a {ERROR_NAMES[error]}, and is no longer in "
        f"{CODEBOOK_FILE}. {_REMEDY.format(listing([code]))}"
        for error, code in named
    ]
    if unnamed - named.keys():
        notices.append(
            f"A code that was given in an unfinished round is no longer in {CODEBOOK_FILE}. "
            + _REMEDY.format('"OLD NAME"')
        )
    return notices


def waiting_notices(codings: Codings) -> list[str]:
    hidden = sorted({item.round for item in codings.due if codings.is_hidden(item)})
    waiting = {round_: ids for round_ in hidden if (ids := codings.waiting_for(round_))}
    notices = [
        f"Round {round_} is hidden until everyone has finished it. Still coding: "
        f"{', '.join(dict.fromkeys(map(codings.coders.name, ids)))}."
        for round_, ids in waiting.items()
    ]
    awaited, started = {id_ for ids in waiting.values() for id_ in ids}, codings.store.started
    if awaited & started:
        notices[-1] += " If a coder stops for good, import their sheet with SKIP in the open rows."
    if awaited - started:
        notices[-1] += (
            " To go on without a coder who has not started, lower `coders` under [coding], or take"
            " the name out of it, and run the audit again."
        )
    return notices


def sample_notices(codings: Codings) -> list[str]:
    notices = []
    coded = {key for key in codings.store.codes if codings.codes(codings.store.items[key])}
    if gone := len(coded - codings.sample.keys()):
        notices.append(
            f"Coded items that are not in this run's sample of errors: {gone:,}. Their codes are "
            "kept and count towards agreement, but not towards the shares. Each returns with the "
            "next run in which it is an error."
        )
    held = [*codings.held, *codings.last_items()]
    if left := sum(not all(codings.is_done(i, id_) for id_ in codings.coders.ids) for i in held):
        notices.append(
            f"Items of unfinished rounds that left the sample, and are still to code: {left:,}. "
            "They stay on the coders' lists, so that this run ends no round."
        )
    if coded and (new := len(codings.sample.keys() - codings.store.items.keys())):
        notices.append(
            f"New errors to code: {new:,}. None goes into a round that a coder has finished."
        )
    return notices


def _in_use(codings: Codings, item: Item) -> list[tuple[int | None, str]]:
    if joint := codings.joint(item):
        return [(None, joint)]
    return [*codings.codes(item).items(), (None, codings.consensus(item) or SKIP)]
