"""The datasets: their rules, sizes (the paper's Tables 8 and 9) and dropped rows."""

from modaudit.report.lookup import filled
from modaudit.report.page import Section, render
from modaudit.results import Results
from modaudit.results.label_samples import sampled

_MOST_GROUPS = 33


def build(results: Results) -> Section:
    datasets = []
    for name, record in results.manifest.datasets.items():
        sizes = filled(results, "descriptives", dataset=name)
        pairs = filled(results, "pair_descriptives", dataset=name)
        datasets.append(
            {
                "name": name,
                "record": record,
                "sampled": name in sampled(results),
                "sizes": [] if sizes is None else sizes.head(_MOST_GROUPS).to_dicts(),
                "left_out": 0 if sizes is None else max(0, sizes.height - _MOST_GROUPS),
                "pairs": [] if pairs is None else pairs.head(_MOST_GROUPS).to_dicts(),
            }
        )
    return Section("data", "Data", render("data.html", datasets=datasets))
