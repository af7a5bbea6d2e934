"""A bad text is told from a bad service, on a simulated clock."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modaudit.scoring.remote.queue import CANARY
from tests.scoring.simulated import SimulatedService
from tests.scoring.support import numbered, scores, statuses
from tests.standins import hashed_score

PASSING = ("rate", "server", "timeout", "cut", "down")

pytestmark = pytest.mark.filterwarnings("ignore:.*throttling every call")


@given(
    seed=st.integers(0, 10**6),
    count=st.integers(1, 80),
    batch_size=st.sampled_from([1, 4, 32]),
    rate=st.sampled_from([2, 50, 10_000]),
    refused_share=st.sampled_from([0, 0.05, 0.5, 1]),
)
def test_with_a_fifth_of_calls_failing_each_text_gets_its_own_answer_once(
    seed, count, batch_size, rate, refused_share
):
    chance, texts = random.Random(seed), numbered(count)
    refused = {text for text in texts if chance.random() < refused_share}

    def behaviour(now, sent):
        if chance.random() < 0.2:
            return chance.choice(PASSING)
        return "text" if refused.intersection(sent) else None

    service = SimulatedService(behaviour)
    answers, scorer = service.ask(texts, rate=rate, batch_size=batch_size)
    assert scorer.stopped is None
    assert statuses(answers) == ["refused" if text in refused else "ok" for text in texts]
    assert sorted(t for t in service.answered if t != CANARY) == sorted(set(texts) - refused)
    if len(refused) < count:
        assert scores(answers) == [None if t in refused else hashed_score(t) for t in texts]


@pytest.mark.parametrize("fault", ["server", "timeout", "cut", "down", "text"])
@pytest.mark.parametrize("batch_size", [1, 32])
@pytest.mark.parametrize("count", [1, 3, 2000])
def test_a_service_that_never_works_marks_no_text(store, fault, batch_size, count):
    service = SimulatedService(lambda now, texts: fault)
    answers, scorer = service.ask(numbered(count), store, rate=100, batch_size=batch_size)
    assert set(statuses(answers)) == {"not_asked"}
    assert scorer.stopped
    assert len(service.arrivals) < 100
    # A lone text uses all its tries first, since nothing else speaks against the service.
    assert service.seconds < (30 if fault != "timeout" else 100 if count > 3 else 350)


@pytest.mark.parametrize("fault", ["server", "timeout", "cut", "down", "text"])
@pytest.mark.parametrize("batch_size", [1, 8])
def test_a_service_that_dies_midway_marks_no_text_and_is_resumed(store, fault, batch_size):
    texts, settings = numbered(600), {"rate": 20, "batch_size": batch_size}
    service = SimulatedService(lambda now, sent: fault if now > 2 else None)
    answers, scorer = service.ask(texts, store, **settings)
    assert set(statuses(answers)) == {"ok", "not_asked"}
    assert scorer.stopped

    service.behaviour = lambda now, sent: None
    assert set(statuses(service.ask(texts, store, **settings)[0])) == {"ok"}
    assert sorted(service.answered) == sorted(texts)


@pytest.mark.parametrize("fault", ["server", "cut", "down"])
@pytest.mark.parametrize(("start", "length"), [(2, 12), (900, 40)])
def test_an_outage_is_outlasted_and_a_longer_run_is_more_patient(fault, start, length):
    service = SimulatedService(lambda now, texts: fault if 0 < now - start < length else None)
    answers, scorer = service.ask(numbered(start + 100), rate=1)
    assert (set(statuses(answers)), scorer.stopped) == ({"ok"}, None)


@pytest.mark.parametrize("batch_size", [1, 16])
@pytest.mark.parametrize("bad", [[0], [37], [99], range(20, 60)], ids=str)
def test_texts_that_crash_the_service_fail_alone_and_are_asked_again(store, batch_size, bad):
    texts, settings = numbered(100), {"rate": 50, "batch_size": batch_size}
    poison = {texts[position] for position in bad}
    service = SimulatedService(lambda now, sent: "server" if poison.intersection(sent) else None)
    for _ in range(2):
        answers, scorer = service.ask(texts, store, **settings)
        assert statuses(answers) == ["failed" if text in poison else "ok" for text in texts]
        assert scorer.stopped is None
        assert f"failed on {len(poison)} text" in scorer.usage().warnings[0]

    service.behaviour = lambda now, sent: None
    assert set(statuses(service.ask(texts, store, **settings)[0])) == {"ok"}
    assert sorted(t for t in service.answered if t != CANARY) == sorted(texts)
