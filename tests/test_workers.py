"""Workers change how long a run takes, and nothing else."""

import os
import signal
import subprocess
import sys
import time

import joblib
import pytest
from polars.testing import assert_frame_equal

import modaudit
from modaudit import workers
from tests.audits import frame


def slowly(number, home, how=None):
    """Gives the workers time to take their part."""
    if os.getpid() == home:
        time.sleep(0.02)
    elif how == "dies":
        os._exit(1)
    if how == "raises":
        raise ValueError(number)
    return number, os.getpid()


def others(how=None):
    found = list(workers.starmap(slowly, [(n, os.getpid(), how) for n in range(8)]))
    assert [number for number, _ in found] == list(range(8))
    return {pid for _, pid in found} - {os.getpid()}


@pytest.fixture
def worker(monkeypatch):
    """The process id of one that is ready."""
    monkeypatch.setattr(joblib, "cpu_count", lambda physical: 2)
    with workers.sharing(at_once=True):
        deadline = time.monotonic() + 300
        while not (found := others()):
            assert time.monotonic() < deadline
        yield found.pop()
        ((process, _),) = workers._pool.workers
    assert process.poll() is not None


def test_an_audit_is_the_same_with_a_worker_and_after_its_death(worker, tmp_path):
    texts = [f"the {term} cook {n} is not here today" for n in range(6) for term in ("gay", "old")]
    audit = {
        "store": None,
        "experiments": ["performance", "explain"],
        "explain": {"queries_per_text": 20, "embedder": "spelling"},
        "moderators": {"m": lambda texts: [0.6 * ("gay" in t) + len(t) / 999 for t in texts]},
        "datasets": {"d": frame(texts, label=[0, 0, 1, 1] * 3)},
    }
    shared = modaudit.run(audit, out=tmp_path / "shared")
    while not (working := others()) and workers._pool.workers[0][1].is_alive():
        pass
    assert working == {worker}, "it failed at a job"
    while workers._pool.workers[0][1].is_alive():
        assert not others("dies")
    alone = modaudit.run(audit, out=tmp_path / "alone")
    for name, table in alone.tables.items():
        assert_frame_equal(shared[name], table, check_exact=True)
    figures = sorted((tmp_path / "alone/figures").iterdir())
    assert figures
    for path in figures:
        assert path.read_bytes() == (tmp_path / "shared/figures" / path.name).read_bytes()
    with pytest.raises(ValueError, match="0"):
        others("raises")


def test_a_little_work_starts_no_worker(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda physical: 2)
    with workers.sharing():
        assert not others()
        assert not workers.are_started()


_SCRIPT = """
import joblib, os, time
from modaudit import workers
print("begun", flush=True)
joblib.cpu_count = lambda physical: 2
try:
    with workers.sharing(at_once=True):
        while len(set(workers.starmap(eval, [(JOB,)] * 4))) < 2:
            pass
        print("shared", flush=True)
        list(workers.starmap(time.sleep, [(600,), (600,)]))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_a_script_needs_no_main_guard_and_ctrl_c_ends_all_of_it(tmp_path):
    job = "__import__('time').sleep(0.02) or __import__('os').getpid()"
    (script := tmp_path / "script.py").write_text(f"JOB = {job!r}{_SCRIPT}", encoding="utf-8")
    with subprocess.Popen(
        [sys.executable, script],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        begun = [process.stdout.readline(), process.stdout.readline()]
        os.killpg(process.pid, signal.SIGINT)
        assert (begun, process.stdout.read()) == (["begun\n", "shared\n"], "interrupted\n")
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
