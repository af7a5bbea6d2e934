"""Twins that name other groups, for the texts of one language."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from math import ceil

import polars as pl

from modaudit.augmentation.allotment import Allotment, Choice, Source
from modaudit.augmentation.term_bias import TermBias
from modaudit.identity.fillings import Filler
from modaudit.seeding import seeded_uniform

NO_COUNTERPART = "no other group has a word of the same kind"
NOT_NEEDED = "no other group needs or fits one of that label"

_ROUNDS = 6  # of fitting and adding; later ones add next to nothing
_FEWEST = 100  # twins for a group, where a small table has that many texts
_CHOICES = pl.Schema(
    {
        "row": pl.UInt32(),
        "label": pl.Int8(),
        "group": pl.String(),
        "filling": pl.Int64(),
    }
)


@dataclass(frozen=True)
class IdentityTwins:
    twins: pl.DataFrame  # row, label, group, text
    without: Counter[str]  # the texts that name a group and have no twin, by reason
    odds: dict[str, float]  # what is left of each term's bias, as in `Bias`


def identity_twins(
    rows: pl.DataFrame,
    filler: Filler,
    is_fit: Callable[[pl.Series], pl.Series],
    *,
    aimed: Collection[str],
    to_dominant: bool,
    seed: int,
    progress: Callable[[str], None],
) -> IdentityTwins:
    """`rows` are all that a model will see: `text`, `label`, `groups`, `cluster` and `doubt`.

    A text without `groups` gets no twin. `is_fit` tells the twins that may be written.
    """
    rows = rows.with_row_index("row").with_columns(filler.terms_in(rows["text"]))
    named = rows.filter(pl.col("groups").list.len() > 0)
    slots = filler.slots(named["text"]).rename({"terms": "slot"})
    named = named.join(slots.with_columns(row=named["row"].gather(slots["row"])), "row")
    no_kind = pl.when(pl.col("kinds").is_null()).then(pl.lit(NO_COUNTERPART))
    named = named.with_columns(pl.col("doubt").fill_null(no_kind))
    without = Counter(named["doubt"].drop_nulls().sort())
    parts = [pl.DataFrame(schema={**_CHOICES, "text": pl.String})]
    if not (sources := _sources(named, seed)):
        return IdentityTwins(parts[0].drop("filling"), without, {})

    seen = {*rows["terms"].explode().drop_nulls()}
    terms = seen.union(
        *(f.terms.values() for f in filler.fillings), *filler.dominant_twins.values()
    )
    model = TermBias(rows, filler.dominant_twins, sorted(terms))
    allotment = Allotment(sources, filler.fillings, seen, to_dominant=to_dominant)

    def written(choices: Iterable[Choice]) -> None:
        chosen = pl.DataFrame(list(choices), _CHOICES, orient="row")
        made = chosen.with_columns(text=filler.filled(rows["text"], chosen)).drop_nulls("text")
        parts.append(made := made.filter(is_fit(made["text"])))
        allotment.counts -= Counter(chosen["group"]) - Counter(made["group"])
        model.add(filler.terms_in(made["text"]).with_columns(made["label"]))

    groups = [group for group in allotment.counts if group not in allotment.benign_only]
    bias = model.measure()
    for done in range(_ROUNDS):
        progress(f"round {done + 1} of at most {_ROUNDS}")
        choices = list(allotment.against_bias(bias))
        choices += allotment.up_to(_levels(allotment.counts, groups, aimed, len(sources)), bias)
        if not choices:
            break
        written(choices)
        bias = model.measure()
    odds = {term: bias.odds[term] for term in filler.dominant_twins.keys() & seen & {*bias.odds}}
    twins = pl.concat(parts).drop("filling")
    without += Counter({NOT_NEEDED: len(sources) - twins["row"].n_unique()})
    return IdentityTwins(twins, without, odds)


def _sources(named: pl.DataFrame, seed: int) -> list[Source]:
    same = "cluster", "label"
    named = named.with_columns(
        # A text that the table repeats gets its twins as often, or they would weigh less.
        repeat=pl.int_range(pl.len()).over(*same, "slot"),
        kept=pl.col("terms").list.set_difference("slot").list.sort(),
    ).join(
        named.group_by(same).agg(had=pl.col("groups").explode().unique()),
        same,
        maintain_order="left",
    )
    named = named.filter(pl.col("doubt").is_null())
    named = named[seeded_uniform(named["text"], seed, "identity twins").argsort(kind="stable")]
    columns = named["row", "label", "kinds", "kept", "had", "cluster", "repeat"]
    return [
        Source(row, label, tuple(kinds), kept, had, (cluster, label, repeat))
        for row, label, kinds, kept, had, cluster, repeat in columns.iter_rows()
    ]


def _levels(
    counts: Counter[str], groups: list[str], aimed: Collection[str], sources: int
) -> dict[str, float]:
    """The fewest twins for each group. Without an aim, all get as many as the neediest has."""
    least = max(ceil(sources / len(groups)), min(sources, _FEWEST))
    if {*aimed} & {*groups}:
        return {group: least if group in aimed else ceil(least / 2) for group in groups}
    return dict.fromkeys(groups, max(least, *(counts[group] for group in groups)))
