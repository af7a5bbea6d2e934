import os
from pathlib import Path

import pytest
from hypothesis import settings

from modaudit.workers import collect_less_often
from tests.browser import browser  # noqa: F401

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["NO_GCE_CHECK"] = "true"
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # no workers, since the tests already fill the cores
collect_less_often()


@pytest.fixture(scope="session")
def shared():
    """The folder of real benchmark files, which the repository does not hold."""
    folder = os.environ.get("MODAUDIT_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set MODAUDIT_SHARED to the folder that holds the real data files")
    return Path(folder).resolve()


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `status, output = cli("run", path)`."""
    from modaudit.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    return run
