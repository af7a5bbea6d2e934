"""Audits of a series that have the texts of an earlier one."""

from collections.abc import Iterator

from modaudit.decisions.pairing import same_file
from modaudit.decisions.rows import Row
from modaudit.decisions.watch.context import SAME_TEXTS
from modaudit.decisions.watch.series import Series


def repeats(series: Series) -> Iterator[Row]:
    """A fixed set repeats each time. Traffic that does so now and then is likely an old export."""
    audits, manifests = list(series.manifests), list(series.manifests.values())
    lines: dict[tuple[str, str], dict[int, tuple[str, str]]] = {}
    for at, names in enumerate(series.names):
        present = set(series.figures[at].select("moderator", "dataset").iter_rows())
        for moderator, our_moderator in names["moderator"].items():
            for dataset, our_dataset in names["dataset"].items():
                if (ours := (our_moderator, our_dataset)) in present:
                    lines.setdefault(ours, {})[at] = moderator, dataset
    for ours, line in lines.items():
        where = {"moderator": ours[0], "dataset": ours[1]}
        copied: dict[int, int] = {}
        for at, own in line.items():
            for earlier in (each for each in line if each < at):
                old = manifests[earlier], line[earlier][1]
                nothing_new = earlier == at - 1 and not series.steps[at].of(*own).unpaired
                if nothing_new or same_file(*old, manifests[at], own[1]):
                    copied.setdefault(at, earlier)
        # A fixed set may be edited once or twice, but is not replaced.
        shared = (series.steps[at].shared.get(own) for at, own in line.items() if at)
        replaced = any(each and each.part < 0.5 for each in shared)
        if len(copied) < len(line) - 1 and (replaced or 2 * len(copied) < len(line)):
            for at, earlier in copied.items():
                sentence = (
                    f"In {audits[at]}, the texts are those of {audits[earlier]}, so it shows "
                    "nothing of new traffic. Check that an old export was not audited again."
                )
                yield where | {"audit": audits[at], "kind": "warning", "sentence": sentence}
        elif len(copied) == len(line) - 1 > 0 and any(manifests[at].public for at in line):
            yield where | {"kind": "same_texts", "sentence": SAME_TEXTS}
