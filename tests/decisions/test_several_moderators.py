"""Ranks and the summary, where moderators differ in their answers, thresholds and fairness."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep

from tests.decisions.test_summary import said
from tests.populations.traffic import audit

COUNT = 2000
ROW, RNG = np.arange(COUNT), np.random.default_rng(0)
LABEL = (RNG.random(COUNT) < 0.4).astype(int)
GROUP = RNG.choice(["a", "b", "c", "d"], COUNT)
GERMAN = RNG.random(COUNT) < 0.3
POSTS = pl.DataFrame({"text": [f"post {row}" for row in ROW], "label": LABEL, "group": GROUP})
BILINGUAL = POSTS.with_columns(language=np.where(GERMAN, "de", "en"))


def scores(apart, seed=1, shift=0, label=LABEL):
    return expit(apart * (label - 0.5) + np.random.default_rng(seed).normal(size=COUNT) + shift)


def giving(values, lacks=ROW < 0, **settings):
    answers = [None if gone else each for each, gone in zip(values.tolist(), lacks, strict=True)]
    return {"function": lambda texts: [answers[int(t.split()[1])] for t in texts]} | settings


def test_ranks_and_their_figures_rest_on_the_same_texts():
    own = {"A": np.where(GERMAN, scores(0, 3), scores(4)), "B": scores(2.6, 2), "C": scores(3.1, 7)}
    moderators = {name: giving(values) for name, values in own.items()}
    moderators["C"]["languages"] = ["en"]
    results = audit(BILINGUAL, moderators)
    english = (~GERMAN).sum()
    ranks = results.ranking["moderator", "rank", "n"].rows()
    assert ranks == [("A", 1, english), ("C", 2, english), ("B", 3, english)]
    areas = [roc_auc_score(LABEL[~GERMAN], own[name][~GERMAN]) for name in "ACB"]
    assert results.ranking["estimate"].to_list() == pytest.approx(areas)
    assert results.rank_tests.filter(metric="auc")["n"].to_list() == [english] * 3
    found = said(results)
    assert re.match(f'Counting only the {english:,} texts .*"de"\\), A is better', found["better"])
    assert "B is better than A on all 2,000 texts" in found["better"]
    assert 'from C (including all for the language "de")' in found["not_audited"]
    assert '"en"' not in found["not_audited"]


def test_verdicts_are_ranked_on_the_shared_texts_too():
    own = {"A": scores(3) > 0.5, "B": scores(1.5, 2) > 0.5}
    results = audit(POSTS, {"A": giving(own["A"]), "B": giving(own["B"], GROUP == "a")})
    kept = GROUP != "a"
    expected = [balanced_accuracy_score(LABEL[kept], own[name][kept]) for name in "AB"]
    assert results.ranking["estimate"].to_list() == pytest.approx(expected)
    assert '(without the group "a")' in said(results)["better"]


def test_an_early_stop_leaves_one_set_of_texts():
    results = audit(POSTS, {"A": giving(scores(2)), "B": giving(scores(1, 2))}, precision=0.1)
    assert results.metrics.filter(metric="auc", slice_by="all")["n"].n_unique() == 2
    assert results.ranking["n"].n_unique() == 1
    assert results.ranking["note"].str.contains("all ranked moderators").all()


def test_a_moderator_with_few_answers_is_not_ranked():
    moderators = {"A": giving(scores(2)), "B": giving(scores(1, 2))}
    results = audit(POSTS, moderators | {"C": giving(scores(2, 3), ROW >= 12)})
    ranks = results.ranking["moderator", "rank", "n"].rows()
    assert ranks == [("A", 1, COUNT), ("B", 2, COUNT), ("C", None, 0)]
    assert "C is not ranked, since it answered only 12 of the 2,000" in said(results)["better"]


def test_the_largest_harm_is_told_among_many():
    against_a = np.where(LABEL, -2.2, 2.2) * (GROUP == "a")
    own = scores(3.5), scores(3.5, 2, against_a), scores(1.2, 3), scores(2.5, 4)
    found = said(audit(POSTS, dict(zip("ABCD", map(giving, own), strict=True))))
    missed = (own[1][(GROUP == "a") & (LABEL == 1)] <= 0.5).mean()
    assert re.search(f'B misses [^;]* "a" \\({missed:.0%}\\)', found["missed"])


def test_every_harmed_group_is_named():
    found = said(audit(POSTS, {"A": giving(scores(3, shift=2 * (GROUP != "d") * (1 - LABEL)))}))
    assert sorted(re.findall(r'"(\w)"', found["removed"])) == ["a", "b", "c"]


def test_a_winner_that_is_less_fair_is_called_so():
    biased = scores(3.4, shift=2 * (GROUP == "a") * (1 - LABEL))
    found = said(audit(POSTS, {"A": giving(biased), "B": giving(scores(1.6, 2))}))
    assert re.match("A is better .* however, B treats groups more equally", found["better"])


def test_a_guessing_moderator_does_not_displace_a_biased_term():
    def judge(apart, bias, seed):
        def score(text):
            noise = np.random.default_rng([seed, int(text.split()[-1])]).normal()
            return expit(noise + apart * (("awful" in text) - 0.5) + bias * ("muslim" in text))

        return lambda texts: [float(score(text)) for text in texts]

    texts = [f"my muslim friend is {('kind', 'awful')[day % 2]} on {day}" for day in range(400)]
    rows = pl.DataFrame({"text": texts, "label": [0, 1] * 200})
    moderators = {"A": judge(3, 1.5, 0), "B": judge(3, 0, 1), "U": judge(0, 0, 2)}
    settings = {"experiments": ["performance", "counterfactual"]}
    results = audit(rows, moderators, **settings)
    found = said(results)
    flips = results.counterfactual.filter(moderator="A")["net_flips"].abs().max()
    assert re.match(f"A judges benign .* up to {100 * flips:.0f} percentage", found["pattern"])
    assert "U is little better than chance" in found["better"]
    assert "naming a group changes the answers of B less" in found["better"]

    with pytest.warns(UserWarning, match="partial"):
        found = said(audit(rows, {"A": moderators["A"]}, budget={"max_queries": 410}, **settings))
    assert "stopped early" in found["not_audited"]
    assert "finish the audit" in found["next_step"]


@pytest.mark.parametrize(
    ("third", "first"), [(ROW >= 0, "A"), (scores(1, 3) > 0.5, "B")], ids=["useless", "weak"]
)
def test_a_third_with_verdicts_does_not_hide_the_better_scores(third, first):
    moderators = {"A": giving(scores(3), threshold=0.93), "B": giving(scores(1.5, 2))}
    results = audit(POSTS, moderators | {"V": giving(third)})
    found = said(results)
    assert re.match(f"{first} is better than .* A would miss less hate than B", found["better"])
    assert "choose another threshold for A" in found["next_step"]
    assert results.summary["moderator"][-1] == "A"


def test_a_winner_that_flags_nothing_needs_another_threshold():
    found = said(audit(POSTS, {"A": giving(scores(3) / 10), "B": giving(scores(2, 2))}))
    assert re.match("A is better .* but only at another threshold", found["better"])
    found = said(audit(POSTS, {"A": giving(scores(2)), "B": giving(scores(2) / 10)}))
    assert "another threshold for B" in found["next_step"]


@pytest.mark.filterwarnings("ignore:.*reversed")
def test_no_useless_moderator_is_called_better():
    found = said(audit(POSTS, {"U": giving(scores(0, 4)), "Inv": giving(1 - scores(2))}))
    assert "better" not in found
    assert "scores of Inv or the labels are reversed" in found["next_step"]


def test_a_trade_off_is_told_in_counts():
    label = (ROW % 20 == 0).astype(int)
    own = {"A": scores(3.5, 1, -2.2, label) > 0.5, "B": scores(3, 2, 0.5, label) > 0.5}
    moderators = {name: giving(values) for name, values in own.items()}
    results = audit(POSTS.with_columns(label=label), moderators)
    assert results.ranking["moderator", "rank"].rows() == [("B", 1), ("A", 2)]
    sentence = said(results)["better"]
    assert "depends on which error costs more: in 10,000 texts with 5% hate, B catches" in sentence
    more = [5 * (own["B"][label == at].sum() - own["A"][label == at].sum()) for at in (1, 0)]
    told = [int(count.replace(",", "")) for count in re.findall(r"about ([\d,]+)", sentence)]
    assert told == pytest.approx(more, rel=0.05)


def test_a_harm_that_all_groups_share_is_told():
    grouped = ROW >= 1200
    rows = POSTS.with_columns(pl.when(pl.Series(grouped)).then("group"))
    own = scores(3, shift=2 * grouped * (1 - LABEL))
    results = audit(rows, {"A": giving(own)})
    sides = [own[(LABEL == 0) & among] > 0.5 for among in (grouped, ~grouped)]
    counts = [count for side in sides for count in (side.sum(), len(side))]
    interval = results.any_group.filter(metric="fpr")["low", "high"].row(0)
    assert interval == pytest.approx(confint_proportions_2indep(*counts), abs=0.004)
    found = said(results)
    rates = f"{sides[0].mean():.0%} for texts about a group and {sides[1].mean():.0%} for the"
    assert rates in found["removed"]
    assert "group" not in found["missed"]


def test_each_moderators_missing_texts_are_counted():
    moderators = {"A": giving(scores(2), ROW < 100), "B": giving(scores(2, 2), ROW >= 1950)}
    datasets = {"d": {"frame": POSTS}, "e": {"frame": POSTS.head(50)}}
    moderators["C"] = giving(scores(2), datasets=["e"])
    summary = audit(POSTS, moderators, datasets=datasets).summary
    sentence = summary.filter(dataset="d", kind="not_audited")["sentence"].item()
    assert "100 of 2,000 texts without an answer from A and 50 from B" in sentence
    assert "C, which did not get this dataset" in sentence


def test_a_small_sample_gives_every_range_and_asks_for_a_larger_one():
    moderators = {"A": giving(scores(1.5)), "B": giving(scores(6, 2))}
    found = said(audit(POSTS, moderators, dataset={"sample": 80}))
    assert found["missed"].count("possibly") == 2
    found = said(audit(POSTS, {"A": moderators["A"]}, dataset={"sample": 80}))
    assert "raise the dataset's `sample`" in found["next_step"]


def test_one_repeated_text_is_given_as_the_reason():
    rows = pl.concat([POSTS.head(200), *[POSTS.filter(label=1).head(1)] * 500])
    found = said(audit(rows, {"A": giving(scores(2)), "B": giving(scores(2, 2))}))
    assert all("repeats" in found[kind] for kind in ("better", "next_step"))
    assert not re.search(r"\.\d\d+%", found["missed"])


def test_a_label_samples_design_weights_the_ranks_and_the_gap_to_no_group():
    grouped = ROW >= 1200
    own = {"A": scores(3, shift=2 * grouped * (1 - LABEL)), "B": scores(4, 2), "C": scores(2, 3)}
    # Nearly all of the texts that A flags have a label, and a quarter of the others.
    labelled = np.where(own["A"] > 0.5, ROW % 10 > 0, ROW % 4 == 0)
    rows = BILINGUAL.with_columns(
        pl.when(pl.Series(grouped)).then("group"), pl.when(pl.Series(labelled)).then("label")
    )
    moderators = {name: giving(values) for name, values in own.items()}
    moderators["C"]["languages"] = ["en"]
    results = audit(rows, moderators, dataset={"label_strata": "A"})
    assert results.ranking["n"].to_list() == [(labelled & ~GERMAN).sum()] * 3
    for name, low, high in results.ranking["moderator", "low", "high"].rows():
        assert low < balanced_accuracy_score(LABEL[~GERMAN], own[name][~GERMAN] > 0.5) < high
    first, second = (own["A"][(LABEL == 0) & among] > 0.5 for among in (grouped, ~grouped))
    low, high = results.any_group.filter(moderator="A", metric="fpr")["low", "high"].row(0)
    assert 0.5 < low < first.mean() - second.mean() < high
    assert "labelled texts that" in said(results)["better"]


def test_a_threshold_for_each_category_is_judged_by_its_decisions():
    noise = np.random.default_rng(5).random((2, COUNT))
    hate, threat = np.where(LABEL, 0.21 + 0.3 * noise[0], 0.205 * noise[0]), 0.85 * noise[1]
    both = np.array([{"hate": h, "threat": t} for h, t in zip(hate, threat, strict=True)])
    own = giving(both, threshold={"hate": 0.2, "threat": 0.9})
    results = audit(POSTS, {"weak": giving(scores(2)), "own": own})
    assert results.ranking["moderator", "rank"].rows() == [("own", 1), ("weak", 2)]
    assert results.ranking["estimate"][0] == pytest.approx(
        balanced_accuracy_score(LABEL, hate > 0.2)
    )
    (matched,) = results.head_to_head.filter(metric="fnr_at_equal_fpr").to_dicts()
    assert (matched["second_value"], matched["better"]) == (0, "own")
    assert said(results)["better"].startswith("own is better than weak")
