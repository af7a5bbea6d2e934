import pytest

from tests.services.conftest import _on_this_machine, serve  # noqa: F401


@pytest.fixture
def store(tmp_path):
    return tmp_path / "scores.sqlite"


@pytest.fixture
def impatient(monkeypatch):
    """Give a dead service up in a moment."""
    monkeypatch.setattr("modaudit.scoring.remote.health.PATIENCE_AT_FIRST", 0.2)
    monkeypatch.setattr("modaudit.scoring.remote.health.PATIENCE", 0.2)
