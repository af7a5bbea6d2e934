"""What a moderator costs and how long it takes, beside tables that stay the same."""

import time

import pytest
from polars.testing import assert_frame_equal

import modaudit
from tests.audits import frame


def test_cost_is_in_the_tables_and_latency_is_not(serve, tmp_path):
    def slow(text):
        time.sleep(0.02)
        return 0.3

    server = serve("amazon-comprehend", slow)
    # A text is billed in units of 100 characters, and at least three of them.
    texts = [f"short {n}" for n in range(10)] + [f"{n} " + "long " * 90 for n in range(10)]
    audit = {
        "experiments": ["performance"],
        "store": tmp_path / "scores.sqlite",
        "moderators": {"paid": server.settings(price=0.1), "own": lambda t: [0.1] * len(t)},
        "datasets": {"d": frame(texts, label=[0, 1] * 10)},
    }
    first, again = (modaudit.run(audit, yes=True) for _ in range(2))
    costs = dict(first.ranking["moderator", "cost_per_1000"].rows())
    assert costs == {"paid": pytest.approx(0.1 * (3 + 5) / 2), "own": None}
    assert costs["paid"] == pytest.approx(first.manifest.moderators["paid"].cost * 1000 / 20)
    assert_frame_equal(first.ranking, again.ranking)

    asked, stored = (results.manifest.moderators["paid"] for results in (first, again))
    assert asked.latency >= 0.02 * asked.latency_texts
    assert (stored.latency, stored.latency_note) == (None, "This run sent it no text.")
