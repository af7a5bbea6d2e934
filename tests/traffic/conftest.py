import shutil

import pytest

from tests.traffic.platform import Platform, posts


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    platform = Platform(tmp_path_factory.mktemp("platform"), posts())
    platform.run()
    platform.draw(500)
    platform.label()
    return platform


@pytest.fixture
def labelled(template, tmp_path):
    """A folder with 500 drawn and labelled texts."""
    shutil.copytree(template.home, tmp_path / "platform")
    return Platform(tmp_path / "platform", template.rows)


@pytest.fixture
def platform(tmp_path):
    return Platform(tmp_path / "fresh", posts())
