"""Rates, token limits and 429s, on a simulated clock."""

import random
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import pairwise

import pytest

from modaudit.scoring.remote.pacing import retry_after
from modaudit.scoring.remote.queue import TRIES
from tests.scoring.simulated import LATENCY, SimulatedService, limited
from tests.scoring.support import numbered, statuses

pytestmark = pytest.mark.filterwarnings("ignore:.*throttling every call")


def completed(service, texts, **settings):
    answers, scorer = service.ask(texts, **settings)
    assert (set(statuses(answers)), scorer.stopped) == ({"ok"}, None)
    return scorer


@pytest.mark.parametrize(
    ("rate", "calls", "seconds"), [(0.5, 1, 2), (1, 1, 1), (10, 10, 1), (200, 200, 1)]
)
def test_the_allowed_rate_is_used_and_never_passed(rate, calls, seconds):
    service, count = SimulatedService(limited(calls, seconds)), min(int(30 * rate), 1500)
    completed(service, numbered(count), rate=rate)
    assert service.times("rate") == []
    assert count / service.seconds > 0.95 * rate


def test_tokens_are_limited_by_the_minute():
    service, texts = SimulatedService(), [text.ljust(400, "x") for text in numbered(200)]
    completed(service, texts, rate=100, batch_size=32, tokens_per_minute=10_000)
    for start in service.times():
        minute = [each for each in service.arrivals if start <= each.time < start + 60]
        assert sum(len(each.texts) for each in minute) * 400 / 4 <= 10_000
    assert 60 < service.seconds < 180


def test_concurrency_caps_the_calls_in_flight():
    service = SimulatedService()
    completed(service, numbered(60), rate=10_000, concurrency=3)
    times = service.times()
    assert all(later - earlier >= LATENCY for earlier, later in zip(times, times[3:], strict=False))
    assert service.seconds < 25 * LATENCY


@pytest.mark.parametrize("fault", ["rate", "busy"])
@pytest.mark.parametrize("asked", [7, 45, 240])
def test_retry_after_pauses_every_call(fault, asked):
    script = iter([None] * 50 + [fault])
    service = SimulatedService(lambda now, texts: next(script, None), retry_after=asked)
    completed(service, numbered(200), rate=100)
    longest = max(later - earlier for earlier, later in pairwise(service.times()))
    assert longest == pytest.approx(asked, abs=0.1)


@pytest.mark.parametrize("fault", ["rate", "busy"])
@pytest.mark.parametrize(("asked", "said"), [(3600, "60 minutes"), (1e300, "minutes")])
def test_a_pause_too_long_to_wait_for_stops_the_run_with_the_time_to_resume(fault, asked, said):
    script = iter([None] * 50 + [fault])
    service = SimulatedService(lambda now, texts: next(script, None), retry_after=asked)
    answers, scorer = service.ask(numbered(200), rate=10)
    assert (statuses(answers).count("ok"), len(service.arrivals)) == (50, 51)
    assert said in scorer.stopped and "again after 2" in scorer.stopped


def test_a_503_without_retry_after_holds_no_other_call_up():
    script = iter([None] * 50 + ["busy"])
    service = SimulatedService(lambda now, texts: next(script, None))
    completed(service, numbered(200), rate=100)
    assert service.seconds < 2.5


@pytest.mark.parametrize(("seconds", "warned"), [(1, 0), (4, 1), (60, 1)])
def test_python_is_warned_once_of_seconds_of_429s(recwarn, seconds, warned):
    service = SimulatedService(lambda now, texts: "rate" if now < seconds else None)
    completed(service, numbered(20), rate=10)
    assert sum("throttling every call (HTTP 429" in str(w.message) for w in recwarn) == warned


def test_429s_do_not_use_up_a_texts_retries():
    script = iter(["rate"] * (TRIES + 5) + ["server"] * (TRIES - 1))
    service = SimulatedService(lambda now, texts: next(script, None))
    completed(service, ["the only text"], rate=10)
    assert service.answered == ["the only text"]


@pytest.mark.parametrize(("real", "stated"), [(10, 100), (50, 60), (2, 10), (100, 100_000)])
def test_a_rate_that_is_set_too_high_is_learnt(real, stated):
    service, count = SimulatedService(limited(real)), min(100 * real, 2500)
    completed(service, numbered(count), rate=stated)
    assert count / service.seconds > 0.7 * real
    late = [each.outcome for each in service.arrivals if each.time > service.seconds / 2]
    assert late.count("rate") < 0.1 * len(late)


def test_a_quota_that_is_counted_by_the_minute_is_waited_for():
    service = SimulatedService(limited(60, 60))
    completed(service, numbered(200), rate=10)
    assert service.seconds < 300


def test_stray_429s_leave_much_of_the_rate():
    chance = random.Random(0)
    service = SimulatedService(lambda now, texts: "rate" if chance.random() < 0.04 else None)
    completed(service, numbered(600), rate=10)
    assert 600 / service.seconds > 4.5


def test_a_service_that_only_throttles_stops_the_run():
    answers, scorer = SimulatedService(lambda now, texts: "rate").ask(numbered(50), rate=10)
    assert set(statuses(answers)) == {"not_asked"}
    assert "throttled every call" in scorer.stopped


def test_a_text_that_always_draws_a_429_holds_nothing_else_up():
    texts = numbered(300)
    service = SimulatedService(lambda now, sent: "rate" if texts[5] in sent else None)
    answers, scorer = service.ask(texts, rate=10, batch_size=8)
    assert statuses(answers) == ["failed" if text == texts[5] else "ok" for text in texts]
    assert scorer.stopped is None


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2"}, 2),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        *(({"retry-after": nonsense}, None) for nonsense in ("soon", "-1", "nan", "")),
        ({}, None),
    ],
)
def test_forms_of_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_as_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(3600, abs=60)
