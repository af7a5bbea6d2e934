"""The picture of the whole-audit benchmark."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

TITLES = {
    "profanity": "profanity",
    "transformer": "Fine-tuned BERT-Tiny",
    "stepped": "The same in 8 steps",
}
STYLES = {
    "modaudit": {"label": "modaudit, given a budget", "color": "#0072b2", "marker": "o"},
    "sample": {
        "label": "A plain sample, which explains nothing",
        "color": "#009e73",
        "marker": "^",
    },
    "baseline": {"label": "The paper's method", "color": "#d55e00", "marker": "s", "linestyle": ""},
}
GUIDE = {"color": "#767676", "linestyle": ":", "linewidth": 1}


def plot(rows, path):
    moderators = rows["moderator"].unique(maintain_order=True)
    figure = Figure(figsize=(4 * len(moderators), 6), layout="constrained")
    panels = figure.subplots(2, len(moderators), sharex=True, sharey="row", squeeze=False)
    for (findings, words), moderator in zip(panels.T, moderators, strict=True):
        for method, style in STYLES.items():
            line = rows.filter(moderator=moderator, method=method).sort("queries")
            findings.semilogx(line["queries"], line["found"], markersize=5, **style)
            words.semilogx(line["queries"], line["match"], markersize=5, **style)
        whole = rows.filter(moderator=moderator, method="baseline").row(0, named=True)
        for panel, target in ((findings, 0.9), (words, whole["match"])):
            panel.axhline(
                target, label="Targets: a tenth of the queries, and what to keep", **GUIDE
            )
            panel.axvline(whole["queries"] / 10, **GUIDE)
        findings.set(title=TITLES[moderator], ylim=(0, 1.04))
        words.set(xlabel="Queries", ylim=(0, 20), yticks=range(0, 21, 5))
        words.set_xticks(ticks := (5_000, 15_000, 50_000, 150_000), [f"{t:,}" for t in ticks])
        words.minorticks_off()
    panels[0, 0].set_ylabel("Large findings found")
    panels[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[1, 0].set_ylabel("Of the reference's top 20 words")
    entries = panels[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, fontsize=9, frameon=False)
    figure.savefig(path, dpi=120)
