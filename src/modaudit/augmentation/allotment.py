"""Which text gets a twin for which group, and with which of the group's terms."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cache
from math import inf
from typing import NamedTuple

from modaudit.augmentation.term_bias import Bias
from modaudit.identity.fillings import Filling

_EVEN_SLACK = 2  # times the slack, for twins that only even out the groups


class Source(NamedTuple):
    row: int
    label: int
    kinds: tuple[str, ...]
    kept: Sequence[str]  # its terms outside the slot
    groups: Collection[str]  # those that the table has this sentence for already
    sentence: Hashable  # the same for the fillings of one template


class Option(NamedTuple):
    filling: int
    terms: tuple[str, ...]
    is_usual: bool  # the table has its terms, or it is the group's first


class Choice(NamedTuple):
    row: int
    label: int
    group: str
    filling: int


class Allotment:
    """`sources` are in random order. A dominant group gets hateful twins only `to_dominant`."""

    def __init__(
        self,
        sources: Sequence[Source],
        fillings: Sequence[Filling],
        seen: Collection[str],
        *,
        to_dominant: bool,
    ) -> None:
        self._pools = [[source for source in sources if source.label == label] for label in (0, 1)]
        self._fillings, self._seen = fillings, seen
        self._options = cache(self._find_options)
        self._groups = list(dict.fromkeys(filling.group for filling in fillings))
        self.benign_only = {f.group for f in fillings if f.is_dominant and not to_dominant}
        self.counts = Counter(dict.fromkeys(self._groups, 0))
        self._taken: set[tuple[Hashable, str]] = set()
        self._uses: Counter[int] = Counter()

    def against_bias(self, bias: Bias) -> Iterator[Choice]:
        """Twins that each bring a term nearer to its due weight."""
        for source, group in self._pairs(dict.fromkeys(self._groups, inf)):
            option, excess = self._neediest(self._options(source.kinds)[group], source, bias)
            if abs(excess) > bias.slack and abs(excess + bias.step[source.row]) < abs(excess):
                yield from self._take(source, group, option, bias)

    def up_to(self, levels: Mapping[str, float], bias: Bias) -> Iterator[Choice]:
        """Twins of both labels in such a mix that no term moves away from its due weight."""
        for source, group in self._pairs(levels):
            usual = [option for option in self._options(source.kinds)[group] if option.is_usual]
            option, excess = self._neediest(usual, source, bias)
            if _is_harmless(excess, bias.step[source.row], bias):
                yield from self._take(source, group, option, bias)

    def _pairs(self, levels: Mapping[str, float]) -> Iterator[tuple[Source, str]]:
        """The labels in turn. Each group starts at another text, so that all texts get twins."""
        longest = max(map(len, self._pools))
        for at in range(longest):
            if not (groups := [g for g, level in levels.items() if self.counts[g] < level]):
                return
            for label, pool in enumerate(self._pools):
                if (place := at * len(pool) // longest) == (at + 1) * len(pool) // longest:
                    continue
                for group in groups:
                    source = pool[(place + int(self._start(group) * len(pool))) % len(pool)]
                    if not (
                        (label and group in self.benign_only)
                        or group in source.groups
                        or group not in self._options(source.kinds)
                        or (source.sentence, group) in self._taken
                        or self.counts[group] >= levels[group]
                    ):
                        yield source, group

    def _start(self, group: str) -> float:
        return self._groups.index(group) / (len(self._groups) - len(self.benign_only))

    def _neediest(
        self, options: Sequence[Option], source: Source, bias: Bias
    ) -> tuple[Option, float]:
        """The option that most lacks rows of the source's label, and its excess."""
        sign = 1 if source.label else -1
        excess, _, option = min(
            (sign * sum(map(bias.excess.__getitem__, o.terms)) / len(o.terms), self._uses[o[0]], o)
            for o in options
        )
        return option, sign * excess

    def _take(self, source: Source, group: str, option: Option, bias: Bias) -> Iterator[Choice]:
        step = bias.step[source.row]
        # Benign twins of "white men and women" would else make "white" and "men" ever safer.
        if any(
            t in option.terms or not _is_harmless(bias.excess[t], step, bias) for t in source.kept
        ):
            return
        for term in (*option.terms, *source.kept):
            bias.excess[term] += step
        self._taken.add((source.sentence, group))
        self._uses[option.filling] += 1
        self.counts[group] += 1
        yield Choice(source.row, source.label, group, option.filling)

    def _find_options(self, kinds: tuple[str, ...]) -> dict[str, list[Option]]:
        found: dict[str, list[Option]] = {}
        for at, filling in enumerate(self._fillings):
            if filling.terms.keys() >= {*kinds}:
                terms = tuple(dict.fromkeys(filling.terms[kind] for kind in kinds))
                own = found.setdefault(filling.group, [])
                own.append(Option(at, terms, not own or all(t in self._seen for t in terms)))
        return found


def _is_harmless(excess: float, step: float, bias: Bias) -> bool:
    return abs(excess + step) <= max(abs(excess), _EVEN_SLACK * bias.slack)
