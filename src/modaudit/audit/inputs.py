"""An audit's inputs, loaded and checked: everything that is settled before the first query."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from modaudit import datasets
from modaudit.audit import contexts
from modaudit.audit.allocation import Allocation, allocate
from modaudit.audit.file import Audit
from modaudit.audit.steps import AuditData
from modaudit.datasets import DatasetSettings
from modaudit.datasets.download import Progress as DownloadProgress
from modaudit.datasets.table import Table
from modaudit.errors import InputError, listing
from modaudit.experiments.registry import EXPERIMENTS, chosen
from modaudit.identity import Lexicon
from modaudit.moderators import registry
from modaudit.moderators.base import Local, Moderator, Queried
from modaudit.moderators.recorded import Recorded
from modaudit.moderators.services.base import Service
from modaudit.sampling.errors import CodedError
from modaudit.scoring.rule import Rule
from modaudit.scoring.scorers import is_paid
from modaudit.scoring.session import require_answers
from modaudit.scoring.store.cache import Cache


@dataclass(frozen=True)
class Prepared:
    audit: Audit
    data: AuditData
    moderators: Mapping[str, Moderator[Any]]
    notes: list[str]  # for the plan, the terminal and the report

    @cached_property
    def allocations(self) -> Mapping[str, Allocation]:
        """For the moderators whose asking the budget rations."""
        return allocate(self.audit.budget, self.moderators, self.data)


def prepare(
    audit: Audit,
    *,
    offline: bool = False,
    cluster: str | None = None,
    progress: DownloadProgress | None = None,
    coded: Collection[CodedError] = (),
) -> Prepared:
    moderators = {name: registry.build(name, given) for name, given in audit.moderators.items()}
    notes: list[str] = []
    assigned = {}
    for name, moderator in moderators.items():
        Rule.of(name, moderator.settings, moderator.traits)  # a wrong category costs no query
        if isinstance(moderator, Local) and audit.noise.named.get(name):
            moderator.recheck = False  # it is said to vary, so another answer shows no other model
        assigned[name] = _datasets_of(moderator, audit, offline, cluster, notes)
        notes += _remarks(moderator, audit)
        if offline and assigned[name]:
            require_answers(audit.store, moderator)
    if not any(assigned.values()):
        raise InputError(f"No moderator has a dataset to be audited on. {' '.join(notes)}")
    hinter = moderators.get(audit.hints_from or "")
    if hinter and (not isinstance(hinter, Local) or is_paid(hinter) or hinter.leaves_machine):
        raise InputError("hints_from must name a moderator that runs on this machine for free.")

    notes += _unused_twins(audit)
    lexicon = Lexicon.load(audit.lexicon)
    corpora = {
        name: datasets.load(
            name,
            _with_strata_resolved(name, given, assigned),
            lexicon=lexicon,
            seed=audit.seed,
            offline=offline,
            progress=progress,
        )
        for name, given in audit.datasets.items()
    }
    for name, moderator in moderators.items():
        if isinstance(moderator, Recorded) and assigned[name]:
            moderator.check_fit({dataset: corpora[dataset].rows for dataset in assigned[name]})
        if any(corpora[dataset].contexts for dataset in assigned[name]):
            moderators[name] = contexts.ready(moderator)
    languages = {tag for corpus in corpora.values() for tag in corpus.rows["language"].unique()}
    notes += lexicon.caveats(languages)
    data = AuditData.of(
        audit,
        lexicon=lexicon,
        corpora=corpora,
        assigned=assigned,
        offline=offline,
        coded=coded,
        cache=Cache(audit.store),
    )
    notes += [remark for each in moderators.values() for remark in contexts.remarks_on(each, data)]
    for each in (each for each in EXPERIMENTS if each.name in audit.experiments):
        settings = getattr(audit, each.name, None)
        notes += [note for corpus in corpora.values() for note in each.remarks(settings, corpus)]
    return Prepared(audit, data.with_slices(), moderators, notes)


def _with_strata_resolved(
    name: str, given: DatasetSettings, assigned: Mapping[str, list[str]]
) -> DatasetSettings:
    """`label_strata` names a moderator or, if there is none of that name, a column."""
    if not isinstance(given, Table) or given.label_strata not in assigned:
        return given
    if name not in assigned[str(given.label_strata)]:
        raise InputError(
            f'[datasets.{name}]: label_strata names "{given.label_strata}", which is not audited '
            "on this dataset, so its decisions are not known."
        )
    return given.with_decisions_as_strata()


def _unused_twins(audit: Audit) -> list[str]:
    readers = [each.name for each in EXPERIMENTS if each.reads_twins]
    return [
        f'The twins of "{name}" are not used. Add {listing(readers)} to the experiments.'
        for name, given in audit.datasets.items()
        if isinstance(given, Table) and given.twins and not {*readers} & {*audit.experiments}
    ]


def host_of(moderator: Moderator[Any]) -> str | None:
    return urlsplit(moderator.endpoint).netloc if isinstance(moderator, Service) else None


def _datasets_of(
    moderator: Moderator[Any], audit: Audit, offline: bool, cluster: str | None, notes: list[str]
) -> list[str]:
    """The user's own texts leave this machine only where the dataset's `send_to` allows it."""
    name, wanted = moderator.name, moderator.settings.datasets
    elsewhere = _other_machine(moderator, cluster)
    allowed = []
    for dataset, given in audit.datasets.items():
        if wanted is not None and dataset not in wanted:
            continue
        if elsewhere and given.send_to is not None and name not in given.send_to:
            notes.append(f'"{name}" is skipped for "{dataset}", whose send_to does not name it.')
        elif elsewhere and given.send_to is None and given.private and not offline:
            terms = f" {moderator.retention}" if isinstance(moderator, Service) else ""
            both = " and their contexts" * bool(getattr(given, "context", None))
            raise InputError(
                f'"{dataset}" holds your own texts{both}, and "{name}" would send them to '
                f"{elsewhere}.{terms} To allow that, add send_to = [{listing([name])}] to "
                f"[datasets.{dataset}]; to keep them here, add send_to = []. Nothing was sent."
            )
        else:
            allowed.append(dataset)
    return allowed


def _other_machine(moderator: Moderator[Any], cluster: str | None) -> str | None:
    if isinstance(moderator, Service) and not moderator.on_loopback:
        return host_of(moderator)
    if isinstance(moderator, Queried) and moderator.leaves_machine:
        return "another machine"
    if not (cluster and isinstance(moderator, Local)):
        return None
    try:
        host = urlsplit(cluster if "://" in cluster else f"tcp://{cluster}").hostname or ""
        is_here = host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        is_here = False
    return None if is_here else "the cluster"


def _remarks(moderator: Moderator[Any], audit: Audit) -> list[str]:
    name, traits = moderator.name, moderator.traits
    remarks = [f'"{name}": {caveat}' for caveat in moderator.caveats()]
    if traits.ends:
        verb = "ended" if traits.ends < date.today() else "ends"
        remarks.append(
            f'"{name}": {traits.title} {verb} on {traits.ends}. Its stored and recorded answers '
            "stay usable for good."
        )
    skipped = [each.name for each in chosen(audit.experiments) if each.needs_new_texts()]
    if isinstance(moderator, Recorded) and skipped:
        remarks.append(
            f'"{name}" has recorded answers only, so it skips the experiments that need new '
            f"texts ({', '.join(skipped)})."
        )
    return remarks
