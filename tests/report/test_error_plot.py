"""The picture of groups against the two errors."""

from io import BytesIO

import pytest
from matplotlib.text import Text

import modaudit
from modaudit.errors import InputError
from modaudit.report.error_plot import error_plot
from tests.audits import frame


def audit(moderators=1, **datasets):
    def flag(texts):
        return [float("flag" in text) for text in texts]

    named = {f"moderator {number}": flag for number in range(moderators)}
    return modaudit.run(
        {"experiments": ["performance"], "store": None, "moderators": named, "datasets": datasets}
    )


def planted(groups):
    """Each group has this many texts of each label, and of each this many are flagged."""
    rows = [
        (f"{'flag' * (at < flagged)} {name} {label} {at}", label, name)
        for name, (size, flagged) in groups.items()
        for label in (0, 1)
        for at in range(size)
    ]
    text, label, group = zip(*rows, strict=True)
    return frame(text, label=label, group=group)


def points(axes):
    names = [label.get_text() for label in axes.figure.axes[0].get_yticklabels()]
    marked = (line for line in axes.lines if line.get_marker() != "None")
    return {names[round(line.get_ydata()[0])]: line for line in marked}


def test_the_points_are_the_planted_rates_and_few_texts_are_hollow():
    figure = error_plot(audit(d=planted({"A": (20, 5), "$\\x$": (4, 3)})), "d")
    for axes, rates in zip(figure.axes, [(100 / 3, 25, 75), (200 / 3, 75, 25)], strict=True):
        drawn = points(axes)
        found = [drawn[name].get_xdata()[0] for name in ("All texts", "A", "$\\x$")]
        assert found == pytest.approx(rates)
        assert [drawn[name].get_mfc() == "white" for name in ("A", "$\\x$")] == [False, True]
    figure.savefig(BytesIO())  # outside the report's style, "$" is still no formula


def test_of_many_groups_a_small_one_with_a_finding_stays():
    groups = {f"group {number}": (40, 2) for number in range(30)} | {"small": (20, 20)}
    figure = error_plot(audit(d=planted(groups)), "d")
    assert "small" in points(figure.axes[0])
    assert any("12 of 31 groups" in text.get_text() for text in figure.findobj(Text))


def test_five_moderators_and_several_datasets_stay_inside_the_picture():
    labelled = planted({"A group with a name that goes on and on": (20, 5), "B": (20, 9)})
    figure = error_plot(audit(5, first=labelled, second=labelled.drop("label")))
    figure.draw_without_rendering()
    assert [axes.get_title() for axes in figure.axes][2:] == ["Texts flagged"]
    for place in figure.subfigs:
        legend = place.legends[0].get_window_extent()
        assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
        assert not any(legend.overlaps(axes.title.get_window_extent()) for axes in place.axes)


def test_an_unknown_dataset_gets_a_suggestion():
    with pytest.raises(InputError, match='"forum"'):
        error_plot(audit(forum=planted({"A": (5, 1)})), "forun")
