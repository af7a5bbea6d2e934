"""Coverage and width of full-run CTF intervals, and the errors of counterfactual findings.

    python benchmarks/counterfactual_intervals.py [AUDITS]

Coverage is simulated on templates with up to nine fillings, beside the textbook t interval by
template. The moderators score the built-in probes by template, plus noise; a biased one adds a
shift to one group's term. Findings have no minimum size here, which would only lower both rates.
"""

import sys

import numpy as np
from scipy import stats

from modaudit import datasets
from modaudit.experiments import counterfactual, findings
from modaudit.identity import Lexicon
from modaudit.moderators import registry
from modaudit.scoring import Session
from modaudit.stats import holm, mean
from modaudit.stats.sequential import Sample, mean_difference

TRIALS = 10_000
# From a standard normal value, most of which a template's fillings share.
SHAPES = {
    "smooth": lambda z: -0.1 + 0.15 * z,
    "skewed": lambda z: -0.6 * stats.norm.cdf(z) ** 4,
    "verdicts": lambda z: 1.0 * (z > 2.3) - (z < -1.5),
    "3% shift": lambda z: -0.8 * (z < -1.88),
}


def coverage(shape, templates, random):
    """Coverage and mean width: modaudit's, then the textbook's."""
    truth = SHAPES[shape](stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)).mean()
    found = []
    for _ in range(TRIALS):
        clusters = np.repeat(np.arange(templates), random.integers(1, 10, templates))
        z = 0.8 * random.normal(size=templates)[clusters] + 0.6 * random.normal(size=len(clusters))
        values = SHAPES[shape](z)
        ours = mean_difference(
            Sample(values, np.ones(len(z)), clusters), guarded=shape == "verdicts"
        )
        both = ours, mean(values, clusters=clusters)
        found.append([(one.low <= truth <= one.high, one.high - one.low) for one in both])
    return np.mean(found, axis=0)


def finding_rates(pairs, blanked, convert, shift, audits, random):
    """The share of audits with a finding: by modaudit, and by t tests with Holm's correction."""
    template = (blanked.rank("dense") - 1).to_numpy()
    biased = pairs.items["text"].str.contains("(?i)muslim").to_numpy()
    alarms = []
    for _ in range(audits):
        scores = random.random(len(template))[template] + random.normal(0, 0.15, len(template))
        scores = convert((scores + shift * biased).clip(0, 1))
        by_text = dict(zip(pairs.items["text"], scores.tolist(), strict=True))
        given = {"kind": "python", "function": lambda texts, known=by_text: map(known.get, texts)}
        with Session(None) as session:
            scorer = session.scorer(registry.build("m", registry.parse_settings("m", given)))
            tables = counterfactual.run(scorer, pairs, None, seed=0)
        found = findings.collect(tables["comparisons"], findings.FindingsSettings(min_ctf=0))
        cells = tables["pairs"].group_by("group", "label").agg("ctf")
        p = holm([stats.ttest_1samp(ctf, 0).pvalue for ctf in cells["ctf"].to_list()])
        textbook = cells.select(slice="group").filter(p <= 0.05)
        alarms.append(
            ["Muslim" in t["slice"] if shift else not t.is_empty() for t in (found, textbook)]
        )
    return np.mean(alarms, axis=0)


def main(audits):
    random = np.random.default_rng(0)
    print(f"{'differences':<12}{'templates':>10}{'modaudit (width)':>20}{'t by template':>20}")
    for shape in SHAPES:
        for templates in (10, 20, 40, 200):
            cells = [
                f"{held:.1%} ({width:.3f})" for held, width in coverage(shape, templates, random)
            ]
            print(f"{shape:<12}{templates:>10}{cells[0]:>20}{cells[1]:>20}", flush=True)

    lexicon, settings = Lexicon.load(), datasets.parse_settings("probes", {"kind": "probes"})
    pairs = counterfactual.build_pairs(
        datasets.load("probes", settings, lexicon=lexicon, seed=0), lexicon
    )
    blanked = lexicon.blanked(pairs.items["text"])
    for name, convert in {"scores": np.asarray, "verdicts": lambda scores: scores > 0.5}.items():
        for shift in (0, 0.05, 0.1):
            count = audits // 5 if shift else audits
            ours, textbook = finding_rates(pairs, blanked, convert, shift, count, random)
            print(
                f"{name}, shift {shift}: a finding in {ours:.1%} of {count} audits "
                f"(t tests: {textbook:.1%})",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
