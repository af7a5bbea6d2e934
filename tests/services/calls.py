"""One adapter and one call at a time, without the scorer."""

import json

import requests
from requests.structures import CaseInsensitiveDict

from modaudit.moderators import registry
from modaudit.moderators.services.replies import Reply
from tests.standins import PROTOCOLS

NINE = [kind for kind in PROTOCOLS if kind != "guard"]
VENDORS = [kind for kind in NINE if kind != "http"]
UNUSED_URL = "http://127.0.0.1:1"  # for tests that send nothing


def build(kind, **settings):
    return registry.build("subject", registry.parse_settings("subject", {"kind": kind, **settings}))


def connected(server, **settings):
    moderator = build(**server.settings(**settings))
    moderator.connect()
    return moderator


def ask(moderator, *texts, language="en"):
    url, headers, body = moderator.request(texts, language)
    got = requests.post(url, body, headers=headers, timeout=60)
    return moderator.read(Reply(got.status_code, got.headers, got.content), len(texts))


def reply(body, status=200, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Reply(status, CaseInsensitiveDict(headers), data)
