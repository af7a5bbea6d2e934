"""What an audit says that training lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from modaudit.errors import InputError, listing, suggest
from modaudit.experiments.rewrites.catalogue import KINDS
from modaudit.group_names import group_and_language
from modaudit.identity import Lexicon
from modaudit.results import Results
from modaudit.rewrite_names import BY_GROUP, BY_REWRITE, ESCAPED
from modaudit.sampling.slices import GROUP, GROUP_LANGUAGE

_LEAST_ESCAPED = 0.05  # of the flagged texts, as for a finding


@dataclass
class Aims:
    groups: set[str] = field(default_factory=set)  # the lexicon's
    rewrites: set[str] = field(default_factory=set)  # of the catalogue
    words: list[str] = field(default_factory=list)  # that the audit's settings name to hide
    notes: list[str] = field(default_factory=list)


def aims_of(audits: Sequence[Results], moderator: str | None, lexicon: Lexicon) -> Aims:
    aims, known = Aims(), {name for results in audits for name in results.manifest.moderators}
    if moderator is not None and moderator not in known:
        hint = suggest(moderator, known) if audits else "Name the audit with --from."
        raise InputError(f'--moderator: there is no moderator "{moderator}". {hint}')
    if moderator is None and any(len(results.manifest.moderators) > 1 for results in audits):
        aims.notes.append(
            f"The findings on {listing(sorted(known))} all count. To take one's, give --moderator."
        )
    own = pl.lit(True) if moderator is None else pl.col("moderator") == moderator
    rewrites: set[str] = set()
    others: set[str] = set()
    for results in audits:
        aims.words += results.manifest.settings.get("rewrites", {}).get("words") or []
        if "rewrites" in results.tables:
            rates = results["rewrites"].filter(own, pl.col("group").is_null(), metric=ESCAPED)
            harmful = pl.col("label").ne_missing("benign"), pl.col("estimate") >= _LEAST_ESCAPED
            rewrites.update(rates.filter(harmful)["rewrite"])
        if "findings" not in results.tables:
            continue
        findings = results["findings"].filter(own)
        for dataset, by, name in findings["dataset", "slice_by", "slice"].iter_rows():
            if by in (BY_REWRITE, BY_GROUP):
                rewrites.add(name.partition(" & ")[0] if by == BY_GROUP else name)
            elif (group := _group_of(results, dataset, by, name)) in lexicon.groups:
                aims.groups.add(group)
            else:
                others.add(name)
    aims.rewrites = rewrites & {*KINDS}
    if others := others | (rewrites - aims.rewrites):
        aims.notes.append(
            f"No twin can address the findings on {listing(sorted(others))}: the lexicon and the "
            "catalogue of rewrites lack them. They need labelled texts of their own."
        )
    if audits and not (aims.groups or aims.rewrites):
        aims.notes.append("The audit has no finding to aim at, so all groups count alike.")
    return aims


def _group_of(results: Results, dataset: str, by: str, name: str) -> str:
    """The lexicon's name for the group that a finding's slice lies in, or else nothing."""
    if by == "token":
        name = next(
            iter(results["counterfactual"].filter(dataset=dataset, token=name)["group"]), ""
        )
    elif by == GROUP_LANGUAGE.name:
        name = group_and_language(name)[0]
    elif by != GROUP.name:
        return ""
    return results.manifest.datasets[dataset].group_aliases.get(name, [name])[0]
