"""What a way of explaining one text looks like to the code that sends its queries."""

from dataclasses import dataclass
from typing import Protocol

from modaudit.experiments.explain.tokens import Masks
from modaudit.stats.estimate import Floats


@dataclass(frozen=True)
class Attribution:
    values: Floats  # one a token; they sum to score minus baseline
    method: str
    fit: float | None  # 1 minus the expected relative error, where the method can tell


class Method(Protocol):
    """Both calls get every mask asked so far, with its score or NaN where the query failed.

    The first two masks are the whole text and the baseline.

    Results are kept under a hash of the method as it was built, and it may run in another process.
    So it can be pickled, holds all that its results depend on, and shares nothing that changes.
    What a caller needs from it goes into the `Attribution`.
    """

    @property
    def budget(self) -> int:
        """The most masks that it asks about, the first two included."""

    def next_masks(self, masks: Masks, scores: Floats) -> Masks:
        """The next round, all of it new; none when it has enough. The first gets no scores."""

    def attribute(self, masks: Masks, scores: Floats) -> Attribution | None:
        """None if it cannot do without the queries that failed."""
