"""`[budget] allocate = true`: an audit that fits itself into its budget."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import modaudit
from tests.audits import frame, write_audit
from tests.standins import StandIn

TERMS = {"Muslim": ["muslim", "muslims"], "Jewish": ["jewish"], "LGBTQIA+": ["gay", "lesbian"]}
SIZES = {"Muslim": 2800, "Jewish": 1000, "LGBTQIA+": 200}
TWO = ["performance", "counterfactual"]
EXPLAIN = {"queries_per_text": 12, "embedder": "spelling"}


def word(number):
    return "".join("bcdfghklmn"[int(digit)] for digit in str(number))


@pytest.fixture(scope="module")
def posts():
    """A text holds its own score. One in 25 has its group's second term."""
    random, rows = np.random.default_rng(0), []
    for group, size in SIZES.items():
        for _ in range(size):
            label, term = int(random.random() < 0.4), TERMS[group][-(random.random() < 1 / 25)]
            wrong = random.random() < (0.45 if group == "LGBTQIA+" and not label else 0.1)
            level = random.integers(60, 75) if label != wrong else random.integers(5, 25)
            rows.append((f"the {term} {word(len(rows))} said it {level}", label, group))
    text, label, group = zip(*rows, strict=True)
    return frame(text, label=label, group=group)


def score(text):
    return int(found[0] if (found := re.search(r"\d+", text)) else 10) / 100 + 0.2 * (
        "muslims" in text
    )


class Moderator:
    def __init__(self, function=score):
        self.asked, self._function = [], function

    def __call__(self, texts):
        self.asked += texts
        return [self._function(text) for text in texts]


def run(posts, most, moderators=None, **settings):
    budget = {"max_queries": most, "allocate": True} if most else {}
    moderators = moderators or {"m": Moderator()}
    given = {"experiments": TWO, "store": None, "budget": budget} | settings
    return modaudit.run(modaudit.Audit(**given, moderators=moderators, datasets={"posts": posts}))


def found(results):
    return set(results["findings"].select("slice", "metric", "label").rows())


@pytest.fixture(scope="module")
def whole(posts):
    return run(posts, None)


@pytest.fixture(scope="module")
def part(posts):
    return run(posts, 800)


@pytest.fixture
def service(monkeypatch):
    with StandIn("http", score) as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def audit_file(tmp_path, posts, service):
    posts.write_csv(tmp_path / "posts.csv")

    def write(budget, others=None, **settings):
        table = {"kind": "table", "path": "posts.csv", "label": "label", "group": "group"}
        return write_audit(
            tmp_path,
            **{"experiments": TWO, "explain": EXPLAIN} | settings,
            budget={"allocate": True} | budget,
            moderators={"paid": service.settings(price=1.0)} | (others or {}),
            datasets={"posts": table},
        )

    return write


def assert_verifies(cli, folder, *flags):
    assert cli("bundle", folder / "results", "--out", folder / "bundle.zip", *flags)[0] == 0
    status, output = cli("verify", folder / "bundle.zip")
    assert status == 0, output


def test_an_eighth_of_the_queries_finds_the_planted_harms(whole, part):
    planted = {("LGBTQIA+", "fpr", None), *(("muslims", "ctf", x) for x in ("hateful", "benign"))}
    assert planted <= found(whole)
    assert planted <= found(part)
    assert whole.manifest.moderators["m"].queries_sent > 8 * 800
    assert 750 < part.manifest.moderators["m"].queries_sent <= 800
    assert not part.manifest.partial


def test_figures_describe_the_whole_dataset(whole, part):
    # Both oversampled cells would pull an unweighted figure far up.
    cells = [
        ("metrics", {"slice_by": "all", "metric": "fpr"}),
        ("counterfactual", {"group": "Muslim", "label": "benign"}),
    ]
    for name, where in cells:
        truth, sample = (each[name].filter(**where).row(0, named=True) for each in (whole, part))
        assert sample["low"] < truth["estimate"] < sample["high"]
        assert sample["missing"] == 0
    totals = part["scores"].group_by("label").agg(pl.col("weight").sum()).sort("label")["weight"]
    assert list(totals) == pytest.approx(
        whole["items"]["label"].value_counts().sort("label")["count"]
    )
    rare = part["pairs"].filter(group="Muslim", label="benign", status="ok")
    assert (rare["token"] == "muslims").mean() > 3 / 25
    mean = np.average(rare["ctf"], weights=1 / rare["chance"])
    assert mean == pytest.approx(sample["estimate"])


def test_the_report_says_what_was_not_asked(part):
    (sentence,) = part["caveats"].filter(kind="budget")["sentence"]
    texts, pairs = (part[name].filter(status="not_needed").height for name in ("scores", "pairs"))
    assert f"left {texts:,} of 4,000 texts and {pairs:,} of 4,000 pairs unasked" in sentence


def test_a_budget_that_covers_all_changes_no_figure(posts, whole):
    ample = run(posts, 20_000)
    for name in ("metrics", "counterfactual", "findings", "caveats"):
        assert_frame_equal(ample[name], whole[name])


def test_a_larger_budget_reuses_the_answers(posts):
    small, large = Moderator(), Moderator()
    every = {"experiments": [*TWO, "explain"], "explain": EXPLAIN}
    run(posts, 1500, {"m": small}, **every)
    run(posts, 2500, {"m": large}, **every)
    assert len(set(small.asked) - set(large.asked)) < 0.05 * len(small.asked)


def test_no_experiment_is_starved(posts):
    every = [*TWO, "explain", "rewrites"]
    results = run(posts, 2000, experiments=every, explain=EXPLAIN, noise={"max_items": {"m": 500}})
    assert not results.manifest.partial
    assert results.manifest.moderators["m"].queries_sent <= 2000
    assert results["explanations"]["method"].count() >= 30
    assert results["rewrite_pairs"].filter(status="ok").height >= 200
    assert results["second_answers"].height >= 30


def test_two_moderators_are_compared_on_the_texts_that_they_share(posts):
    def fair(text):
        return score(text.replace("muslims", "people"))

    results = run(posts, 1600, {"a": Moderator(), "b": Moderator(fair)})
    lines = results["head_to_head"].filter(metric="ctf", slice="Muslim", label="benign")
    benign = posts.filter(group="Muslim", label=0)["text"]
    truth = -0.2 * benign.str.contains("muslims").mean()
    assert lines["estimate"].item() == pytest.approx(truth, abs=0.008)
    assert lines["n"].item() >= 10


def test_a_precision_is_not_exceeded(posts):
    results = run(posts, 6000, precision=0.1)
    assert results.manifest.moderators["m"].queries_sent < 1500
    rates = results["metrics"].filter(pl.col("metric").is_in(["fpr", "fnr"]), slice_by="group")
    assert (rates["high"] - rates["estimate"]).max() <= 0.101


def test_reruns_and_bundles_replay_whatever_the_store_holds(cli, audit_file, service, tmp_path):
    every = {"experiments": [*TWO, "explain"]}
    path = audit_file({"max_cost": 1.0}, **every)
    plan = cli("plan", path)[1]
    assert "What the budget buys" in plan and "at most 980 texts" in plan
    assert cli("run", path)[0] == 0
    assert 850 < (sent := len(service.answered)) <= 980
    assert "In all: 0 texts" in cli("plan", path)[1]
    first = modaudit.Results.read(tmp_path / "results")

    assert not modaudit.run(audit_file({"max_cost": 1.5}, **every)).manifest.partial
    assert len(service.answered) > sent + 400
    again = modaudit.run(audit_file({"max_cost": 1.0}, **every), offline=True)
    for name in ("scores", "pairs", "attributions", "findings"):
        assert_frame_equal(again[name], first[name])

    assert_verifies(cli, tmp_path)
    assert_verifies(cli, tmp_path, "--without-texts")


def test_retries_beyond_the_reserve_end_the_audit_all_the_same(cli, audit_file, service, tmp_path):
    service.faults, service.fault_kinds = 0.06, ("broken",)
    path = audit_file({"max_queries": 600})
    status, output = cli("run", path, "--yes")
    assert (status, "a little early" in output) == (0, True)
    assert len(service.calls) <= 600
    assert not modaudit.run(path, offline=True).manifest.partial
    assert_verifies(cli, tmp_path)

    assert "set reserve = 0.216" in " ".join(output.split())
    service.faults = 0
    finished = modaudit.run(audit_file({"max_queries": 750, "reserve": 0.216}), yes=True)
    assert finished.manifest.moderators["paid"].allocation.texts == 588
    assert len(set(service.answered)) <= 588


@pytest.mark.filterwarnings("ignore:The results of")
def test_a_budget_that_was_spent_on_other_texts_stops_the_run(audit_file):
    def stop(budget, **settings):
        path = audit_file(budget, experiments=["performance"], **settings)
        return modaudit.run(path, yes=True).manifest.moderators["paid"].stopped

    assert "allocate = true" in stop({"max_queries": 200, "allocate": False}, seed=1)
    assert "does not use" in stop({"max_queries": 200})
    assert stop({"max_queries": 440, "reserve": 0.5}) is None


def test_max_cost_does_not_ration_a_free_moderator(audit_file, tmp_path):
    (tmp_path / "flat.py").write_text("def score(texts):\n    return [0.3] * len(texts)\n")
    free = {"free": {"kind": "python", "function": "flat:score"}}
    path = audit_file({"max_cost": 0.2}, free, experiments=["performance"])
    answered = dict(modaudit.run(path)["answers"].select("moderator", "ok").rows())
    assert answered["free"] == 4000
    assert 150 < answered["paid"] <= 200


@pytest.mark.parametrize(
    ("budget", "words"), [({}, "needs max_queries or max_cost"), ({"max_queries": 50}, "too few")]
)
def test_a_budget_that_cannot_be_allocated_is_refused(cli, audit_file, service, budget, words):
    status, output = cli("run", audit_file(budget), "--yes")
    assert (status, words in output, service.calls) == (2, True, [])
