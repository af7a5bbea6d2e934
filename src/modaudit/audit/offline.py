"""Keeping an offline run that lacks answers from replacing results that have them."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from modaudit.errors import InputError, StoppedError, listing
from modaudit.results import Manifest, Results, answer_log
from modaudit.results.schema import REGISTRY
from modaudit.scoring.job import INTERRUPTED
from modaudit.status import Status

_ANSWERED = pl.col("status") == Status.OK.value
_NOT_ASKED = pl.col("status") == Status.NOT_ASKED.value


def refuse_losses(new: Results, folder: Path) -> None:
    if not new.manifest.partial:
        return
    lost = 0
    # A folder that is new or damaged has nothing to lose.
    with suppress(InputError, pl.exceptions.PolarsError):
        old = Results.read(folder)
        lost = _lost_in_sum(old, new) if old.manifest.public else _lost(old, new)
        if not _answers(new)["n"].sum():  # then its moderators or datasets may have other names
            lost = int(_answers(old)["n"].sum())
    if not lost:
        return
    if any(record.stopped == INTERRUPTED for record in new.manifest.moderators.values()):
        raise StoppedError(f"Interrupted. {folder} keeps its earlier results.")
    raise InputError(
        f"{folder} holds {lost:,} answers that this offline run did not find, so it was left as "
        f"it is. {_cause(old.manifest, new.manifest)} Or write to another folder with --out, or "
        "run without --offline to ask again."
    )


def _lost(old: Results, new: Results) -> int:
    lost = 0
    if "scores" in old.tables and "scores" in new.tables:
        item = ["dataset", "item_id"]
        before, after = (
            side["scores"].filter(wanted).join(side["items"].select(*item, "text"), on=item)
            for side, wanted in ((old, _ANSWERED), (new, _NOT_ASKED))
        )
        lost += after.join(before, on=["moderator", "dataset", "text"], how="semi").height
    for log in map(answer_log, new.manifest.moderators):
        if log in old.evidence:
            key = ["dataset", "experiment", "source", "key"]
            unasked = new.evidence[log].filter(_NOT_ASKED, source="own").unique(key)
            lost += unasked.join(old.evidence[log].filter(_ANSWERED), on=key, how="semi").height
    return lost


def _lost_in_sum(old: Results, new: Results) -> int:
    """Public results have counts only."""
    stopped = [name for name, record in new.manifest.moderators.items() if record.stopped]
    both = _answers(old).join(_answers(new), on=["moderator", "dataset", "table"], suffix="_now")
    fewer = both.filter(pl.col("moderator").is_in(stopped))
    return int((fewer["n"] - fewer["n_now"]).clip(0).sum())


def _answers(results: Results) -> pl.DataFrame:
    """How many texts, pairs and the like have their answers."""
    names = dict.fromkeys(("moderator", "dataset", "table"), pl.String)
    parts = [pl.DataFrame(schema={**names, "n": pl.Int64})]
    for name in results.tables.keys() & REGISTRY.keys():
        if (answered := REGISTRY[name].answered) is not None:
            counts = results[name].group_by("moderator", "dataset").agg(n=answered.sum())
            parts.append(counts.select("moderator", "dataset", table=pl.lit(name), n="n"))
    return pl.concat(parts).group_by(*names).sum()


def _cause(old: Manifest, new: Manifest) -> str:
    then, now = (manifest.settings.get("store") for manifest in (old, new))
    if then and then != now:
        return (
            f"They came from the store {then}, and this run read {now or 'none'}. Correct `store` "
            "in the audit file."
        )
    if old.snapshot and old.snapshot != new.snapshot:
        return (
            f'They are of the snapshot "{old.snapshot}", and this run read "{new.snapshot}". Name '
            "the right one with --snapshot, and check `store` in the audit file."
        )
    stopped = [name for name, record in new.moderators.items() if record.stopped]
    return (
        f"Check `store` in the audit file, --snapshot, and whether a setting of {listing(stopped)} "
        "has changed, such as the model, version or address."
    )
