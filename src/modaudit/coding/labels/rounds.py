"""A draw's shared texts are one round, which stays hidden until its raters have finished it."""

from collections import defaultdict
from collections.abc import Container

from modaudit.coding.labels.store import LabelStore, Text


class Round:
    def __init__(self, texts: list[Text], overlap: float) -> None:
        self.texts = texts  # all of the draw's
        self.shared = [text for text in texts if text.lot < overlap or len(text.labels) > 1]
        self.waiting: dict[str, list[Text]] = {}  # by rater, the texts that are left

    @property
    def hidden(self) -> list[Text]:
        """The texts with a label or note that must stay out of every output."""
        if self.waiting:
            return [text for text in self.shared if text.entries["label"].keys() - text.known]
        return [t for t in self.shared if len(t.labels) > 1 and t.labels.keys() - t.known]

    @property
    def is_ready(self) -> bool:
        """Finished, with labels that have not been compared yet."""
        pairs = (text for text in self.shared if len(text.labels) > 1)
        return not self.waiting and any(text.compared != text.labels.keys() for text in pairs)


def rounds_of(store: LabelStore, overlap: float, in_use: Container[Text]) -> dict[int, Round]:
    """By draw. A begun text that has left the audit is still awaited, so no run ends a round."""
    draws = defaultdict(list)
    for text in store.texts.values():
        draws[text.draw].append(text)
    rounds = {draw: Round(texts, overlap) for draw, texts in draws.items()}
    expected = set(store.team()) or _at_work(store)
    for draw, round_ in rounds.items():
        raters = expected.union(*(text.labels for text in round_.texts))
        due = [t for t in round_.shared if t.lot < overlap and (t.labels or t in in_use)]
        for rater in sorted(raters) if len(raters) > 1 else ():
            left = [t for t in due if rater not in t.labels and rater not in t.opened_to]
            if left and store.started.get(rater, 0) < draw:
                round_.waiting[rater] = left
    return rounds


def _at_work(store: LabelStore) -> set[str]:
    """Whoever has labelled, or was given texts to label and has not turned to settling."""
    texts = store.texts.values()
    settling = {name for text in texts for name in text.opened_to}
    return {name for text in texts for name in text.labels} | (store.started.keys() - settling)
