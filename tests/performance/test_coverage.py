import numpy as np
import pytest

from modaudit.experiments import performance
from tests.performance.simulation import WORLDS, coverage


@pytest.mark.parametrize("name", WORLDS)
def test_intervals_hold_the_truth(name):
    """Few audits, so metrics are pooled by family; the benchmark judges each one alone."""
    world, rng = WORLDS[name], np.random.default_rng(0)
    tables = [performance.measure(world.draw(rng))["metrics"] for _ in range(100)]
    held = coverage(tables, world.truth())
    families = {}
    for metric, share in held.items():
        families.setdefault(metric[-3:] if metric[-3:] in ("auc", "gap") else "", []).append(share)
    assert held["average_precision"] >= 0.93
    assert len(held) == 18
    assert min(np.mean(shares) for shares in families.values()) >= 0.93
