"""An explainer's error against its queries, measured once and then read from the cache."""

import json
import time
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from explain_games import REFERENCE_QUERIES, Game, errors, reference
from explain_model import CACHE

from modaudit.experiments import explain
from modaudit.experiments.explain.local import RELIABLE_FIT
from modaudit.experiments.explain.surrogate import default_budget

FLAT = 0.02  # below this length of the reference values, a relative error means nothing


class Curve(NamedTuple):
    """Each array has a row a budget and a column a text."""

    error: np.ndarray  # relative L2 distance from the true values
    queries: np.ndarray  # distinct ones
    seconds: np.ndarray  # of processor time, without the moderator's
    fit: np.ndarray  # modaudit's own judgement; NaN for the others

    def of_texts(self, chosen):
        return Curve(*(values[:, chosen] for values in self))

    def queries_for(self, error):
        """Where the mean error first falls to `error`, between the budgets on log scales.

        Infinite if it never does, and the least budget's queries if it starts below.
        """
        errors, queries = np.log(self.error.mean(axis=1) + 1e-12), np.log(self.queries.mean(axis=1))
        if not (reached := errors <= np.log(error)).any():
            return np.inf
        ends = [first := reached.argmax(), max(first - 1, 0)]
        return float(np.exp(np.interp(np.log(error), errors[ends], queries[ends])))


@cache
def _version(library):
    if library == "modaudit":
        return [path.read_bytes() for path in sorted(Path(explain.__file__).parent.glob("*.py"))]
    return version(library)


def _cached(key, compute):
    path = CACHE / "runs" / f"{blake2b(repr(key).encode(), digest_size=12).hexdigest()}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()), encoding="utf-8")
    return json.loads(path.read_bytes())


def references(moderator, part, share=1, count=None):
    """Each text whose score moves at all, with its Shapley values and their own relative error."""
    queries = REFERENCE_QUERIES[part]

    def of(text):
        def compute():
            values, noise = reference(Game(moderator, text), queries, share)
            return values.tolist(), noise

        return text, *_cached((moderator, text, int(share * queries)), compute)

    found = map(of, errors(moderator, part)[:count])
    return [row for row in found if moderator != "stepped" or np.linalg.norm(row[1]) > FLAT]


def estimate(name, method, moderator, text, multiple, seed):
    """One run, at a multiple of modaudit's default budget or else at the method's own default."""

    def compute():
        game, start = Game(moderator, text), time.process_time()
        values = method(game, multiple and round(multiple * default_budget(game.n)), seed)
        seconds = time.process_time() - start - game.seconds
        return values.tolist(), len(game.asked), seconds, game.fit

    return _cached((name, _version(name.split()[0]), moderator, text, multiple, seed), compute)


def measure(name, method, moderator, truths, multiples):
    """`name` starts with the method's library."""
    cells = []
    for seed, (text, truth, _) in enumerate(truths):
        for multiple in reversed(multiples):  # see `shapleig`
            values, *notes = estimate(name, method, moderator, text, multiple, seed)
            error = np.linalg.norm(np.subtract(values, truth)) / np.linalg.norm(truth)
            cells.append([error, *notes])
    return Curve(*np.reshape(cells, (len(truths), len(multiples), -1))[:, ::-1].T)


def point(curve, at):
    return f"{curve.error[at].mean():.3f} at {curve.queries[at].mean():.0f}"


def difference(ours, theirs):
    gaps = ours - theirs
    return f"{gaps.mean():+.3f} +- {2 * gaps.std(ddof=1) / np.sqrt(len(gaps)):.3f} (2 SE)"


def report_fit(ours):
    reliable = ours.fit >= RELIABLE_FIT
    for label, chosen in (("reliable", reliable), ("unreliable", ~reliable)):
        if chosen.any():
            print(
                f"  Marked {label}, all budgets: {chosen.sum()}, mean error "
                f"{ours.error[chosen].mean():.2f} (expected {1 - ours.fit[chosen].mean():.2f})"
            )
