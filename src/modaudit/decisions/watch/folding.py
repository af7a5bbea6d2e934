"""One step in a series is one event, though small slices place its start less exactly."""

from collections.abc import Callable, Iterator, Sequence

from modaudit.decisions.changes import MISSING
from modaudit.decisions.rows import ALL, Row


def folded(
    alarms: Sequence[Row], paired: Sequence[Row], restart: Callable[[Row, int], Row]
) -> list[Row]:
    """The alarms on different texts, each begun with an overall change where that is plausible.

    `restart` gives an alarm another start, out of the positions in its `seen`.
    """
    overall = [alarm for alarm in paired if alarm["slice_by"] == ALL]
    kept: dict[tuple[int, int, bool], Row] = {}
    for alarm in sorted(
        alarms, key=lambda a: (a["slice_by"] != ALL, a["noticed"], a["p_adjusted"])
    ):
        starts = list(_starts(alarm, overall))
        own = restart(alarm, starts[0]) if starts and alarm["began"] not in starts else alarm
        # A start that was placed too early lets the same step raise a second alarm.
        kept.setdefault((own["series"], own["began"], own["estimate"] > 0), own)
        if own["slice_by"] == ALL:
            overall.append(own)
    return sorted(kept.values(), key=lambda alarm: (alarm["noticed"], alarm["series"]))


def _starts(alarm: Row, overall: Sequence[Row]) -> Iterator[int]:
    for other in overall:
        related = (
            other["moderator"] == alarm["moderator"]
            and (other["paired"] or other["dataset"] == alarm["dataset"])
            and (other["metric"] == MISSING) == (alarm["metric"] == MISSING)
        )
        opposed = other["metric"] == alarm["metric"] and other["estimate"] * alarm["estimate"] < 0
        plausible = alarm["earliest"] <= other["began"] <= alarm["latest"]
        if related and plausible and not opposed and other["began"] in alarm["seen"]:
            yield other["began"]
