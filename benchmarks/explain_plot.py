"""The picture of the explanation benchmark."""

from matplotlib.figure import Figure

TITLES = {"transformer": "Fine-tuned MiniLM", "stepped": "The same in 8 steps"}
STYLES = [
    {"color": "#0072b2", "marker": "o", "zorder": 3},
    {"color": "#009e73", "marker": "^"},
    {"color": "#cc79a7", "marker": "v"},
    {"color": "#d55e00", "marker": "s"},
    {"color": "#d55e00", "linestyle": ":"},
]


def plot(results, path):
    """`results` is {moderator: {name: curve}}, with the curves in the order of `STYLES`."""
    figure = Figure(figsize=(4 * len(results), 4.2), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for panel, (moderator, curves) in zip(panels, results.items(), strict=True):
        for (name, curve), style in zip(curves.items(), STYLES, strict=True):
            if curve.error.shape[1] < curves["modaudit"].error.shape[1]:
                continue  # a line from other texts would not compare
            line = curve.queries.mean(axis=1), curve.error.mean(axis=1)
            panel.loglog(*line, markersize=4, label=name, **style)
        panel.set(title=TITLES.get(moderator, moderator), xlabel="Distinct queries a text")
        panel.set_xticks(ticks := (16, 32, 64, 128, 256), map(str, ticks))
        panel.set_yticks(ticks := (0.02, 0.05, 0.1, 0.2, 0.5, 1), map(str, ticks))
        panel.minorticks_off()
        panel.set_ylim(0.015, 1.2)
    panels[0].set_ylabel("Mean relative L2 error")
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=5, fontsize=9, frameon=False)
    figure.savefig(path, dpi=120)
