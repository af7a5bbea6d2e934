"""The text of a drafted audit file, and what the terminal says of it."""

from collections.abc import Mapping
from dataclasses import dataclass

from modaudit.audit.drafting.guess import Guess, comment, seen
from modaudit.audit.drafting.preview import ROWS, Preview
from modaudit.datasets.corpus import Corpus, groups_by_size
from modaudit.errors import listing
from modaudit.experiments.registry import EXPERIMENTS
from modaudit.status import NO_LANGUAGE

_MOST_COLUMNS_SHOWN = 60
_STAND_IN = Guess(
    {"kind": "profanity"},
    "The file seems to hold no moderator's answers. This word filter runs on this machine; "
    "`modaudit moderators` lists the others.",
)


@dataclass(frozen=True)
class Draft:
    toml: str
    facts: list[str]  # what the file came to, with these settings
    questions: list[str]


def written(
    name: str,
    guesses: list[Guess],
    corpus: Corpus,
    moderators: dict[str, list[Guess]],
    table: Preview | None,
) -> Draft:
    lines = comment(
        "A modaudit audit. Every setting is a guess: check it before you quote a figure. Take the "
        '"# " off a line to use it. Paths are relative to this file.'
    )
    quick = [each for each in EXPERIMENTS if each.by_default and not each.expensive]
    if any(own[0].used for own in moderators.values()):
        quick = [each for each in quick if not each.sends_texts]
    else:
        moderators = moderators | {"profanity": [_STAND_IN]}
    others = listing(each.name for each in EXPERIMENTS if each not in quick)
    why = f"With a moderator that can be asked, you may add {others}."
    lines += ["", *Guess({"experiments": [each.name for each in quick]}, why).lines()]
    if corpus.kind == "table":
        why = "Services on other machines see these texts only if you name them here."
        guesses = [*guesses, Guess({"send_to": ["?"]}, why, used=False)]
    tables = {f"datasets.{name}": guesses} | {f"moderators.{n}": m for n, m in moderators.items()}
    for title, own in tables.items():
        lines += ["", f"[{title}]" if own[0].used else f"# [{title}]"]
        lines += [line for guess in own for line in guess.lines()]
    if table:
        rows = f"its first {ROWS:,} rows" if table.rows == ROWS else "the file"
        lines += ["", *comment(f"The values in {rows}:")]
        for column in table.columns[:_MOST_COLUMNS_SHOWN]:
            lines += comment(f"{column.name[:100]}: {seen(column)}", "  ")
    questions = [guess.question for own in tables.values() for guess in own if guess.question]
    return Draft("\n".join(lines) + "\n", _facts(corpus, moderators), questions)


def _facts(corpus: Corpus, moderators: Mapping[str, list[Guess]]) -> list[str]:
    labels, groups = corpus.rows["label"], groups_by_size(corpus.rows)
    counts = (
        f"{len(labels):,}: {(labels == 1).sum():,} hateful, {(labels == 0).sum():,} benign and "
        f"{labels.null_count():,} without a label."
    )
    return [
        f"Texts: {counts}",
        f"Labels: {corpus.label_rule}",
        f"Groups: {listing(groups)}. {corpus.group_rule}",
        f"Moderators: {listing(name for name, own in moderators.items() if own[0].used)}.",
        *(note for note in corpus.notes if note != NO_LANGUAGE),
    ]
