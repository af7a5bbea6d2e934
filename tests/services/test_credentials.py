"""Credentials come from the vendors' usual places, and go nowhere but into a header."""

import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from modaudit.errors import InputError
from modaudit.moderators.services.replies import CallError, RetryError
from tests.services.calls import NINE, UNUSED_URL, ask, build, connected, reply
from tests.standins import KEY
from tests.standins.aws_like import ACCESS_KEY_ID


@pytest.mark.parametrize("kind", NINE)
def test_a_missing_key_names_its_variable(serve, monkeypatch, kind):
    server = serve(kind)
    variable = next(iter(server.environment))
    monkeypatch.delenv(variable)
    with pytest.raises(InputError, match=variable):
        connected(server)


@pytest.mark.parametrize("kind", NINE)
def test_a_key_is_only_in_the_headers(serve, kind):
    moderator = connected(serve(kind))
    url, _, body = moderator.request(["text"], "en")
    assert KEY in moderator.secrets()
    assert KEY not in repr([url, body, moderator.store_key(), moderator.settings, moderator.traits])


@pytest.mark.parametrize("kind", ["azure-content-moderator", "azure-content-safety"])
def test_azure_needs_an_address(kind):
    with pytest.raises(InputError, match="_ENDPOINT"):
        build(kind).connect()


def test_a_key_as_it_gets_pasted(serve, monkeypatch):
    server = serve("openai")
    monkeypatch.setenv("SECOND_KEY", f" {KEY}\r\n")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert ask(connected(server, key_variable="SECOND_KEY"), "text")
    for damaged in (f"{KEY}\nX-Other: 1", f"\N{LEFT DOUBLE QUOTATION MARK}{KEY}"):
        monkeypatch.setenv("OPENAI_API_KEY", damaged)
        with pytest.raises(InputError, match="OPENAI_API_KEY holds") as caught:
            connected(server)
        assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": f"http://user:{KEY}@127.0.0.1:1"},
        {"base_url": f"http://{KEY}@127.0.0.1:1"},
        {"base_url": f"http://user:{KEY}/x@127.0.0.1:1"},
        {"base_url": f"http://user:12/{KEY}@127.0.0.1:1"},
        {"base_url": f"{UNUSED_URL}/?key={KEY}"},
        {"base_url": f"{UNUSED_URL}/?v=1&access_token={KEY}"},
        {"base_url": KEY},
        {"key_variable": KEY},
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"headers": {"X-Api-Key": KEY}},
    ],
)
def test_a_key_in_the_settings_is_refused_without_being_repeated(settings):
    with pytest.raises(InputError) as caught:
        build("http", **{"base_url": UNUSED_URL} | settings)
    assert KEY not in str(caught.value)


def test_a_key_in_an_address_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://user:{KEY}@127.0.0.1:1/v1")
    with pytest.raises(InputError, match="OPENAI_BASE_URL") as caught:
        build("openai")
    assert KEY not in str(caught.value)


def test_a_key_in_the_path_of_an_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(InputError, match="base_url") as caught:
        build("openai", base_url=f"{UNUSED_URL}/{KEY}/v1")
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (500, {"message": "x" * 290 + " dummy/key+0123456789"}),
        (500, b"sent dummy%2Fkey%2B0123456789"),
        (500, b'{"broken": "dummy\\/key+0123456789'),
        (400, {"error": {"code": "dummy/key+0123456789"}}),
        (401, {"error": {"message": "Incorrect API key provided: dummy***6789"}}),
    ],
)
def test_no_part_of_an_echoed_key_is_quoted(monkeypatch, status, body):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy/key+0123456789")
    moderator = build("openai", base_url=UNUSED_URL)
    moderator.connect()
    with pytest.raises(CallError) as caught:
        moderator.read(reply(body, status), 1)
    assert "dummy" not in str(caught.value)


def test_aws_credentials_from_a_profile(serve, monkeypatch, tmp_path):
    server = serve("bedrock")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_PROFILE", "work")
    with pytest.raises(InputError, match=r"profile \(work\) could not be found"):
        connected(server)
    (tmp_path / "AWS_SHARED_CREDENTIALS_FILE").write_text(
        f"[work]\naws_access_key_id = {ACCESS_KEY_ID}\naws_secret_access_key = {KEY}\n"
    )
    moderator = connected(server)
    assert ask(moderator, "text")
    assert KEY in moderator.secrets()


@pytest.fixture
def token_server():
    """Hands out `tokens` in turn, as Google's OAuth server would."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200 if server.tokens else 400)
            self.end_headers()
            token = server.tokens and {"access_token": server.tokens.pop(0), "expires_in": 3600}
            self.wfile.write(json.dumps(token or {"error": "invalid_grant"}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_google_default_credentials_are_renewed(serve, token_server, monkeypatch, tmp_path):
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    private = rsa.generate_private_key(65537, 2048).private_bytes(
        forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()
    )
    account = {
        "type": "service_account",
        "project_id": "dummy",
        "client_email": "audit@example.org",
        "private_key": private.decode(),
        "token_uri": f"http://127.0.0.1:{token_server.server_port}/token",
    }
    (tmp_path / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    server = serve("google", key="first-token")
    monkeypatch.delenv("GOOGLE_API_KEY")
    token_server.tokens = ["first-token", "second-token"]
    moderator = connected(server)
    assert ask(moderator, "one")

    server.protocol.key, moderator._account.expiry = "second-token", datetime(2020, 1, 1)
    assert ask(moderator, "two")
    assert set(moderator.secrets()) == {"first-token", "second-token"}

    moderator._account.expiry = datetime(2020, 1, 1)
    with pytest.raises(RetryError, match="could not be renewed"):
        ask(moderator, "three")
