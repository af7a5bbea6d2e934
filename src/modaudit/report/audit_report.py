"""The report of one audit: which sections, in which order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path

from modaudit import workers
from modaudit.report.figures import figure_style
from modaudit.report.page import Section, write_page
from modaudit.report.sections import (
    coding,
    context,
    counterfactual,
    data,
    examples,
    explanations,
    findings,
    group_language,
    head_to_head,
    method,
    overview,
    replies,
    rewrites,
    slices,
    summary,
    thresholds,
    traffic,
    transparency,
    weak_spots,
)
from modaudit.report.texts import held_texts
from modaudit.results import Manifest, Results

Build = Callable[[Results], Section | Iterator[Section | None] | None]
SECTIONS: list[Build] = [
    summary.build,
    traffic.build,
    findings.build,
    head_to_head.build,
    overview.build,
    slices.groups,
    group_language.build,
    slices.others,
    replies.declined,
    replies.noise,
    context.build,
    counterfactual.build,
    rewrites.build,
    slices.variations,
    weak_spots.build,
    thresholds.build,
    examples.build,
    explanations.build,
    coding.build,
    transparency.build,
    data.build,
    method.build,
]
_MOST_BYTES_SHARED = 20_000_000  # a worker gets a copy of the results with each section
_OPEN = ("summary", "traffic", "findings")
_QUESTIONS = {
    "head-to-head": "Which moderator is better, and at what cost?",
    "moderators": "How often does each err?",
    "groups": "Whose speech is removed, and who is not protected?",
    "groups-by-language": "Does one group fare worse in just one language?",
    "languages": "Does it work worse in one language?",
    "declined": "Whose texts get no verdict?",
    "noise": "Does the same text get the same verdict?",
    "context": "What changes when it sees what a text answers?",
    "counterfactual": "Does naming a group alone move the score?",
    "rewrites": "Does another spelling or wording change the decision?",
    "variations": "Is counter-speech removed, or misspelt hate missed?",
    "weak-spots": "Where do errors gather that nobody asked about?",
    "thresholds": "What would another threshold do?",
    "examples": "What do the errors look like?",
    "explanations": "Which words cause the errors?",
    "coding": "What did people find in the errors?",
    "transparency": "What do the vendors make public?",
    "data": "Which texts and labels were used?",
    "method": "How were the figures made?",
}


def write_report(results: Results, folder: Path) -> Path:
    manifest = results.manifest
    calls = [(build, results) for build in SECTIONS]
    is_shared = workers.are_started() and _size(results) < _MOST_BYTES_SHARED
    built = workers.starmap(_sections, calls) if is_shared else starmap(_sections, calls)
    sections = [section for own in built for section in own]
    sections = [
        s if s.anchor in _OPEN else replace(s, folded=True, question=_QUESTIONS.get(s.anchor, ""))
        for s in sections
    ]
    subtitle = (
        f"{', '.join(manifest.moderators)} on {', '.join(manifest.datasets)} "
        f"\N{MIDDLE DOT} {manifest.created:%Y-%m-%d}"
    )
    if manifest.public:
        subtitle += " \N{MIDDLE DOT} public version, without texts"
    texts = partial(held_texts, results)
    return write_page(folder, "Moderation audit", subtitle, sections, banners_of(manifest), texts)


def _sections(build: Build, results: Results) -> list[Section]:
    with figure_style():
        built = build(results)
        return [each for each in (built if isinstance(built, Iterator) else [built]) if each]


def _size(results: Results) -> float:
    tables = (*results.tables.values(), *results.evidence.values())
    return sum(table.estimated_size() for table in tables)


def banners_of(manifest: Manifest) -> list[str]:
    banners = []
    if manifest.partial:
        stops = [f"{name}: {m.stopped}" for name, m in manifest.moderators.items() if m.stopped]
        banners.append(
            "Partial results. The run stopped early, and texts not yet asked about count as "
            f"missing. The same command resumes it. {' '.join(stops)}"
        )
    if stand_ins := [name for name, m in manifest.moderators.items() if m.stand_in]:
        banners.append(
            f"{', '.join(stand_ins)}: the answers came from an address that is not the vendor's. "
            "Unless it passes requests on to the vendor, these are not the vendor's scores."
        )
    return banners
