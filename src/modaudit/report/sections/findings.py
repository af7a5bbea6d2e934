"""The findings, as sentences."""

from modaudit.report.lookup import WARNINGS, caveats, filled
from modaudit.report.page import Section, render
from modaudit.results import Results

_OPEN = 5
_MOST = 200


def build(results: Results) -> Section:
    moderators = []
    for name in results.manifest.moderators:
        found = filled(results, "findings", moderator=name)
        tested = filled(results, "comparisons", moderator=name)
        rows = [] if found is None else found.head(_MOST).to_dicts()
        moderators.append(
            {
                "name": name,
                "first": rows[:_OPEN],
                "rest": rows[_OPEN:],
                "total": 0 if found is None else found.height,
                "tested": 0 if tested is None else tested["p"].count(),
                "untested": caveats(results, "untested", moderator=name),
                "not_ruled_out": caveats(results, "not_ruled_out", moderator=name),
            }
        )
    datasets = results.manifest.datasets
    body = render(
        "findings.html",
        moderators=moderators,
        probes=[name for name, dataset in datasets.items() if dataset.kind == "probes"],
        warnings=caveats(results, *WARNINGS),
        notes=results.manifest.notes,
    )
    return Section("findings", "Findings", body)
