"""`[budget] allocate = true`: an audit that fits itself into its budget."""

import re
import tomllib

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import modaudit
from tests.audits import frame, write_audit
from tests.coding.audits import CODES, exported, imported, tables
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


@pytest.mark.parametrize("cap", [{"max_queries": 602}, {"max_cost": 0.6}])
def test_the_plan_says_how_to_finish_after_a_change(cli, audit_file, service, cap):
    assert cli("run", audit_file(cap), "--yes")[0] == 0
    assert "fits itself" in cli("plan", audit_file(cap))[1]
    status, output = cli("run", changed := audit_file(cap, seed=1), "--yes")
    assert (status, "fits itself" in output, "`modaudit plan`" in output) == (3, False, True)

    plan, sent = " ".join(cli("plan", changed)[1].split()), len(service.answered)
    keys = tomllib.loads(re.search(r"set (max_.*) under \[budget", plan)[1].replace(" and ", "\n"))
    finished = modaudit.run(audit_file(keys, seed=1), yes=True)
    assert not finished.manifest.partial and not finished["answers"]["not_asked"].sum()
    assert len(service.answered) - sent <= int(re.search(r"at most (\d+) texts", plan)[1])
    afresh = modaudit.run(audit_file(cap, seed=1, store="new.sqlite"), yes=True)
    assert_frame_equal(finished["scores"], afresh["scores"])


def test_no_one_is_sent_to_a_label_draw_that_would_be_refused(cli, posts, service, tmp_path):
    posts.drop("label").write_csv(tmp_path / "posts.csv")

    def write(**table):
        return write_audit(
            tmp_path,
            experiments=["performance"],
            budget={"max_queries": 600, "allocate": True},
            store=f"{len(table)}.sqlite",
            moderators={"paid": service.settings(price=1.0)},
            datasets={"posts": {"kind": "table", "path": "posts.csv", "group": "group"} | table},
        )

    draw = ("label", "draw", tmp_path / "results", "--n", "50")
    assert "cannot draw" in " ".join(cli("plan", write())[1].split())
    output = " ".join(cli("run", write(), "--yes")[1].split())
    assert "--n 300" not in output and "Next step: audit a `sample`" in output
    status, output = cli(*draw)
    assert (status, "`allocate`" in output) == (2, True)

    output = " ".join(cli("run", write(sample=500), "--yes")[1].split())
    assert "--n 300" in output and "cannot draw" not in output
    assert cli(*draw)[0] == 0


def test_causes_describe_all_errors_and_not_those_that_were_found(cli, posts, audit_file, tmp_path):
    (tmp_path / "flat.py").write_text("def score(texts):\n    return [0.3] * len(texts)\n")
    path = audit_file(
        {"max_cost": 0.7},
        {"free": {"kind": "python", "function": "flat:score"}},
        experiments=["performance", "explain"],
        explain=EXPLAIN | {"max_items": 1, "queries_per_text": 4},
        coding={"share": 0.001, "min_items": 150, "coders": 1, "rounds": [0, 0, 0]},
    )
    assert cli("run", path)[0] == 0
    folder, (small, other) = tmp_path / "results", CODES["fp"][:2]
    assert "count those that were found" in (folder / "report.html").read_text(encoding="utf-8")
    rows = [row for row in exported(folder, "ana") if row["error"] == "fp"]
    is_small = [bool(re.search("gay|lesbian", row["text"])) for row in rows]
    imported(
        folder,
        "ana",
        [r | {"code": small if s else other} for r, s in zip(rows, is_small, strict=True)],
    )

    errors = posts.filter(posts["text"].map_elements(score, pl.Float64) > 0.5, label=0)
    truth = (errors["group"] == "LGBTQIA+").mean()
    share = tables(folder)["code_shares"].filter(moderator="paid", dataset="posts", code=small)
    assert share["low"].item() < truth < share["high"].item()

    results = modaudit.Results.read(folder)
    asked = results["scores"].filter(moderator="paid", label=0, flagged=True)
    groups = asked.join(results["items"], on="item_id", maintain_order="left")["groups"]
    weighted = np.average(groups.list.contains("LGBTQIA+"), weights=asked["weight"])
    assert share["estimate"].item() == pytest.approx(weighted)
    assert np.mean(is_small) > weighted + 0.1
    drawn = results["coding_sample"].filter(moderator="paid", error="fp")
    assert drawn["population"][0] == round(asked["weight"].sum())
    assert_verifies(cli, tmp_path)


def test_texts_that_always_fail_take_nothing_from_a_rerun(posts, tmp_path):
    moderator = Moderator(lambda text: None if text.endswith("7") else score(text))
    given = {"m": {"kind": "python", "function": moderator, "version": "1", "price": 1.0}}
    budget = {"max_cost": 0.8, "allocate": True}
    first, again = (run(posts, None, given, budget=budget, store=tmp_path / "s") for _ in range(2))
    assert first["answers"]["failed"].item() > 20  # more than the reserve can try again
    assert len(moderator.asked) <= 800
    assert not again.manifest.partial
    for name in ("scores", "pairs", "findings"):
        assert_frame_equal(again[name], first[name])


def test_groups_are_matched_against_all_others_however_unevenly_they_are_asked():
    terms = ["muslim", "jewish", "gay", "lesbian", "queer", "asian"]
    texts = [f"the {term} {word(n)} said it {n % 30}" for n in range(300) for term in terms]

    def function(text):  # a faint, noisy shift draws queries to two of the groups
        level = int(text.split()[-1])
        return (
            0.9 if "muslim" in text else 0.2 + (level - 11) / 100 * bool(re.search("gay|asi", text))
        )

    results = run(frame(texts, label=[0] * len(texts)), 500, {"m": Moderator(function)})
    asked = results["pairs"].drop_nulls("ctf")["token"].value_counts()["count"]
    assert asked.max() > 2 * asked.min()
    gaps = results["comparisons"].filter(metric="fpr", slice_by="group", matched=True)
    assert dict(gaps.select("slice", "effect").rows()) == pytest.approx(
        {"Muslim": 1, "Jewish": -1 / 3, "LGBTQIA+": -1 / 3, "Asian": -1 / 3}
    )
