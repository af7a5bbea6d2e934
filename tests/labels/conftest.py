from itertools import count

import pytest

from tests.labels.samples import read, write


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def label(cli, folder, monkeypatch):
    """Runs `modaudit label COMMAND DIR ...`. The folders here hold no audit to refresh."""
    monkeypatch.setattr("modaudit.audit.labels.refresh", lambda folder: None)
    monkeypatch.setattr("modaudit.cli.label_view.show_estimates", lambda results, folder: None)

    def run(command, *arguments, status=0):
        ended, printed = cli("label", command, folder, *arguments)
        assert ended == status, printed
        return printed

    return run


@pytest.fixture
def new_path(tmp_path):
    return (tmp_path / f"sheet-{number}.csv" for number in count()).__next__


@pytest.fixture
def give(label, new_path):
    """Imports a rater's labels, given by id."""

    def run(rater, labels, *options, status=0):
        sheet = write(new_path(), labels.items())
        return label("import", sheet, "--rater", rater, *options, status=status)

    return run


@pytest.fixture
def to_do(label, new_path):
    """The ids in a rater's next sheet."""

    def run(rater, *options):
        label("export", sheet := new_path(), "--rater", rater, *options)
        return [row["item_id"] for row in read(sheet)]

    return run
