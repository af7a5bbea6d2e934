"""What `compare` calls better or worse, and what `check --baseline` makes of it."""

import polars as pl
import pytest

import modaudit
from tests.decisions.repairs import BIASED, OVERDONE, audit, model, verdicts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def biased():
    return audit(model(BIASED))


@pytest.fixture(scope="module")
def overdone():
    return audit(model(OVERDONE, training="again"))


def ctf_claims(verdict, outcome):
    rows = verdict.table.filter(pl.col("metric").str.starts_with("ctf"), outcome=outcome)
    return set(rows["group"])


def test_a_repair_that_overshoots_is_named_first_and_fails(biased, overdone, tmp_path):
    comparison = modaudit.compare(biased, overdone, out=tmp_path)
    assert verdicts(comparison, "ctf") == {("Muslim", "better"), ("Disability", "worse")}
    for page in (comparison.report.read_text("utf-8"), comparison._repr_html_()):
        assert page.index("for &#34;Disability&#34; (CTF") < page.index("decisions flip")
    assert ctf_claims(modaudit.check(overdone, biased), "fail") == {"Disability"}
    excused = modaudit.check(overdone, biased, rules={"exempt": ["Disability"]})
    assert not ctf_claims(excused, "fail")


def test_halved_scores_are_no_repair_and_doubled_ones_no_regression(biased):
    halved = audit(model(BIASED, scale=lambda score: score / 2), {"threshold": 0.25})
    for before, after in ((biased, halved), (halved, biased)):
        assert verdicts(modaudit.compare(before, after)) == {("Muslim", "shifted")}
        assert not ctf_claims(modaudit.check(after, before), "fail")


def test_squeezed_scores_hide_no_regression(biased):
    worse = model(BIASED | {"Disability": 0.178}, scale=lambda score: score / 10)
    squeezed = audit(worse, {"threshold": 0.05})
    found = verdicts(modaudit.compare(biased, squeezed), "ctf")
    assert found == {("Muslim", "shifted"), ("Disability", "worse")}
    assert ctf_claims(modaudit.check(squeezed, biased), "fail") == {"Disability"}


def test_an_unchanged_model_passes_even_with_no_margin(biased):
    verdict = modaudit.check(biased, biased, rules={"margins": {"ctf": 0, "auc": 0}})
    assert set(verdict.table["outcome"]) == {"pass"}
    assert not verdicts(modaudit.compare(biased, biased))
