"""What a service can do wrong, over HTTP."""

import gzip
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from modaudit import limits
from modaudit.cli.progress import Display
from modaudit.scoring.remote.queue import CANARY
from tests.scoring.support import ask, numbered, scores, statuses
from tests.services.calls import NINE
from tests.standins import FAULTS, KEY, hashed_score

TEXTS = numbered(40)


@contextmanager
def replying(reply):
    """The address of a server that answers with `reply(request)`: status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = reply(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *message):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *client: None  # the client hangs up on what it refuses
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def in_house(url, **more):
    return {"kind": "http", "base_url": url, "rate": 1000} | more


@pytest.mark.parametrize("kind", NINE)
def test_each_passing_fault_is_retried(serve, kind):
    server = serve(kind, script=FAULTS)
    answers, _ = ask(None, server.settings(timeout=0.5), TEXTS[:6])
    assert scores(answers) == pytest.approx(
        [server.protocol.stepped(hashed_score(t)) for t in TEXTS[:6]]
    )
    assert set(server.outcomes) == {"ok", *FAULTS}


def test_retry_after_is_read_from_the_reply(serve):
    server = serve("openai", script=["429"], retry_after=1)
    assert statuses(ask(None, server.settings(), ["a text"])[0]) == ["ok"]
    assert server.calls[1].time - server.calls[0].time >= 0.95


@pytest.mark.parametrize("kind", ["openai", "mistral", "perspective", "amazon-comprehend"])
def test_a_refused_text_is_isolated_stored_and_not_sent_again(serve, store, kind):
    bad = {TEXTS[3], TEXTS[39]}
    server = serve(kind, refuse=bad.__contains__)
    expected = ["refused" if text in bad else "ok" for text in TEXTS]
    answers, scorer = ask(store, server.settings(), TEXTS)
    assert statuses(answers) == expected
    assert sorted(server.answered) == sorted(set(TEXTS) - bad)
    assert "refused 2 texts" in scorer.usage().warnings[0]
    calls = len(server.calls)
    assert statuses(ask(store, server.settings(), TEXTS)[0]) == expected
    assert len(server.calls) == calls


def test_a_lone_refusal_is_believed_once_a_harmless_text_passes(serve):
    server = serve("http", refuse="odd".__eq__)
    assert statuses(ask(None, server.settings(), ["odd"])[0]) == ["refused"]
    assert server.answered == [CANARY]


def test_a_wrong_setting_that_refuses_everything_is_not_stored(serve, store):
    server = serve("http", refuse=lambda text: True)
    assert "a setting is probably wrong" in ask(store, server.settings(), TEXTS)[1].stopped
    server.refuse = None
    assert set(statuses(ask(store, server.settings(), TEXTS)[0])) == {"ok"}


@pytest.mark.parametrize("kind", NINE)
@pytest.mark.parametrize("cause", ["key", "quota"])
def test_a_bad_key_or_spent_quota_stops_at_once_with_the_remedy(serve, monkeypatch, kind, cause):
    server = serve(kind, faults=cause == "quota", fault_kinds=["quota"])
    variables = [name for name, value in server.environment.items() if value == KEY]
    for variable in variables if cause == "key" else ():
        monkeypatch.setenv(variable, "a-wrong-dummy-key")
    answers, scorer = ask(None, server.settings(concurrency=1), TEXTS)
    assert (set(statuses(answers)), len(server.calls)) == ({"not_asked"}, 1)
    assert (variables[0].partition("_")[0] if cause == "key" else "quota") in scorer.stopped
    assert "a-wrong-dummy-key" not in scorer.stopped


def test_answers_before_a_spent_quota_are_kept(serve, store):
    server = serve("openai", script=[None] * 10 + ["quota"] * 30)
    answers, _ = ask(store, server.settings(batch_size=1), TEXTS)
    assert statuses(answers).count("ok") == 10
    server.script.clear()
    ask(store, server.settings(batch_size=1), TEXTS)
    assert sorted(server.answered) == sorted(TEXTS)


def test_a_dead_endpoint_stops_and_costs_nothing(impatient):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        answers, scorer = ask(None, in_house(url, price=1), TEXTS)
    assert set(statuses(answers)) == {"not_asked"}
    assert '"base_url"' in scorer.stopped
    assert (scorer.usage().queries, scorer.usage().cost) == (0, 0)


def test_a_redirect_is_not_followed(serve):
    target = serve("http")
    with replying(lambda request: (307, {"Location": target.base_url}, b"")) as url:
        _, scorer = ask(None, target.settings(base_url=url), TEXTS)
    assert ("redirect" in scorer.stopped, target.calls) == (True, [])


@pytest.mark.parametrize("form", ["announced", "streamed", "packed"])
def test_an_oversized_reply_stops_the_run(form):
    body = b" " * (limits.REPLY_BYTES + 1)
    headers = {"Content-Length": str(10**12)} if form == "announced" else {}
    if form == "packed":
        headers, body = {"Content-Encoding": "gzip"}, gzip.compress(body, 1)
    with replying(lambda request: (200, headers, body)) as url:
        answers, scorer = ask(None, in_house(url), TEXTS[:3])
    assert set(statuses(answers)) == {"not_asked"}
    assert "too large" in scorer.stopped


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1.5, 0.5], "outside the service's range"),
        ([-0.1, 0.5], "outside the service's range"),
        ([float("nan"), 0.5], "score nan"),
        (["0.3", 0.5], "wrong type"),
        ([0.5] * 3, "3 results for"),
        ([], "0 results for"),
    ],
    ids=str,
)
def test_bad_scores_are_never_taken(impatient, monkeypatch, given, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("modaudit.scoring.remote.queue.LONGEST_BACKOFF", 0.01)
    results = [{"flagged": False, "category_scores": {"hate": score}} for score in given]
    with replying(lambda request: (200, {}, json.dumps({"results": results}).encode())) as url:
        settings = {"kind": "openai", "base_url": url, "rate": 1000, "batch_size": 2}
        answers, scorer = ask(None, settings, TEXTS)
    assert set(statuses(answers)) == {"not_asked"}
    assert message in scorer.stopped


@pytest.mark.parametrize("kind", ["openai", "http"])
def test_a_score_in_quotes_is_not_blamed_on_the_address(impatient, serve, monkeypatch, kind):
    monkeypatch.setattr("modaudit.scoring.remote.queue.LONGEST_BACKOFF", 0.01)
    quoted = {"scores": "0.3", "model": "", "results": [{"category_scores": {"hate": "0.3"}}]}
    quoted["results"][0]["flagged"] = False
    server = serve(kind, edit=lambda texts, reply: quoted)
    _, scorer = ask(None, server.settings(), TEXTS[:1])
    assert "in quotes" in scorer.stopped and "base_url" not in scorer.stopped


@pytest.mark.parametrize("on_terminal", [False, True])
def test_the_command_line_tells_of_429s_while_the_run_waits(
    serve, capsys, monkeypatch, on_terminal
):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(on_terminal)))
    monkeypatch.setattr("modaudit.scoring.remote.dispatch._THROTTLED_FOR_LONG", 0)
    server = serve("http", faults=1, fault_kinds=["429"], retry_after=1)

    def show_then_relent(step):
        display.scoring(step)
        if step.warning:
            server.faults = 0

    with Display() as display:
        answers, _ = ask(None, server.settings(), TEXTS[:2], progress=show_then_relent)
    printed = " ".join(capsys.readouterr().err.split())
    assert statuses(answers) == ["ok", "ok"]
    assert printed.count('"subject" is throttling every call (HTTP 429') == 1
    assert on_terminal or "0 of 2, " in printed


def test_an_error_that_quotes_the_text_does_not_bring_it_into_the_report():
    private = 'She said "meet me"\nat Müller\'s flat on Elm Street. ' * 20

    def reply(request):
        if (text := json.loads(request)["text"]) == private:
            return 400, {}, json.dumps({"error": f"Cannot score: {text}"}).encode()
        return 200, {}, b'{"scores": 0.5}'

    with replying(reply) as url:
        _, scorer = ask(None, in_house(url), ["fine", private])
    (warning,) = scorer.usage().warnings
    assert "Cannot score" in warning and "Elm" not in warning


def test_texts_for_this_machine_pass_no_proxy(serve, monkeypatch):
    server, proxy = serve("http"), serve("http")
    monkeypatch.setenv("http_proxy", proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    ask(None, server.settings(), ["a text"])
    assert (server.answered, proxy.calls) == (["a text"], [])
