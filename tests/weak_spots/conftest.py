import pytest

from tests.traffic.platform import Platform
from tests.weak_spots.forum import audit, posts


@pytest.fixture(scope="module")
def forum(tmp_path_factory):
    """Labelled, and audited once."""
    platform = Platform(tmp_path_factory.mktemp("forum"), posts())
    platform.run(**audit())
    return platform
