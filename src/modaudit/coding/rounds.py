"""Assigning items to the four rounds and to the coders. A coded item is never moved."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import groupby

from modaudit.coding.store import Item
from modaudit.sampling.errors import ERRORS
from modaudit.seeding import seeded_uniform

TOGETHER, RECONCILED, MEASURED, SPLIT = ROUNDS = (1, 2, 3, 4)
INDEPENDENT = (RECONCILED, MEASURED)


def new_item(moderator: str, dataset: str, text_hash: str, error: str) -> Item:
    """Its id hides the moderator, and no spreadsheet takes it for a number or a date."""
    digest = sha256("\0".join((moderator, dataset, text_hash, error)).encode()).hexdigest()
    return Item(f"{error}-{digest[:12]}", moderator, dataset, text_hash, error)


def coding_order(item: Item) -> tuple[int, int, str]:
    """Round by round and one codebook at a time, with moderators and datasets shuffled."""
    return item.round, ERRORS.index(item.error), item.id


def assign_rounds(
    new: Sequence[Item],
    assigned: Sequence[Item],
    shares: Sequence[float],
    closed: Collection[int],
    seed: int,
) -> list[Item]:
    """Give each new item the round that is furthest short of its share of that error type.

    Going stratum by stratum spreads every round evenly over moderators and datasets. The last
    round takes the share of the `closed` ones.
    """
    shares = [0 if round_ in closed else share for round_, share in enumerate(shares, TOGETHER)]
    share = dict(zip(ROUNDS, (*shares, 1 - sum(shares)), strict=True))
    # On a tie the first wins, so that a small sample still yields a kappa.
    in_use = [round_ for round_ in (MEASURED, RECONCILED, TOGETHER, SPLIT) if share[round_] > 1e-9]
    counts = {error: Counter[int]() for error in ERRORS}
    for item in assigned:
        counts[item.error][SPLIT if item.round in closed else item.round] += 1
    shared_texts = {item.text_hash for item in assigned if item.round != SPLIT}
    draws = dict(zip(new, seeded_uniform((i.id for i in new), seed, "rounds"), strict=True))

    result = []
    for (error, *_), members in groupby(sorted(new, key=_stratum), key=_stratum):
        # Two moderators can err on one text. Once discussed, it is no fair test of agreement.
        stratum = sorted(members, key=lambda item: (item.text_hash in shared_texts, draws[item]))
        rounds = []
        for _item in stratum:
            total = counts[error].total() + 1
            short = {r: round(share[r] * total - counts[error][r], 9) for r in in_use}
            rounds.append(max(short, key=short.__getitem__))
            counts[error][rounds[-1]] += 1
        for item, round_ in zip(stratum, sorted(rounds), strict=True):
            result.append(replace(item, round=round_))
            if round_ != SPLIT:
                shared_texts.add(item.text_hash)
    return result


def assign_coders(split: Sequence[Item], coder_ids: Sequence[int]) -> list[Item]:
    """Give each item that has no coder to the coder with the fewest of its error type."""
    free = [item for item in split if item.coder_id not in coder_ids]
    load = Counter((item.error, item.coder_id) for item in split)
    total = Counter(item.coder_id for item in split)
    result = []
    for item in sorted(free, key=lambda item: (_stratum(item), item.id)):
        coder_id = min(coder_ids, key=lambda id_: (load[item.error, id_], total[id_], id_))
        load[item.error, coder_id] += 1
        total[coder_id] += 1
        result.append(replace(item, coder_id=coder_id))
    return result


def _stratum(item: Item) -> tuple[str, str, str]:
    return item.error, item.moderator, item.dataset
