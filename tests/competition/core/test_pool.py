"""The lasting pool, with real processes."""

import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import wait

import psutil
import pytest

from competition.core import parallel
from competition.core.parallel import Workers, cores
from competition.core.pool import THREAD_LIMITS, WorkerDied
from models.errors import InputError

SCRIPT = """
import os, signal, sys, time
from competition.core.parallel import Workers

def fit(shared, item, threads):
    if os.fork():  # as a model may, through multiprocessing
        os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with Workers(1).pool(None) as pool:
        pool.submit(fit, 0).result()
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_the_shared_object_lasts_and_a_death_fails_one_fit(caplog):
    def fit(seen, item, threads):
        if item == "die":
            os._exit(3)
        if item == "refuse":
            logging.getLogger("podium").warning("a note")
            raise InputError("refused")
        seen.append(item)
        return seen

    with Workers(1).pool([]) as pool:
        futures = [pool.submit(fit, item) for item in ("a", "refuse", "b", "die", "c")]
        assert not wait(futures, timeout=120).not_done
    a, refused, b, died, c = futures
    assert (a.result(), b.result(), c.result()) == (["a"], ["a", "b"], ["c"])
    assert isinstance(died.exception(), WorkerDied) and "status 3" in str(died.exception())
    assert (str(refused.exception()), caplog.messages) == ("refused", ["a note"])


def test_a_death_is_noticed_though_a_fork_lives_on():
    def fork(*_):
        if not (pid := os.fork()):
            time.sleep(600)
        return pid

    with Workers(1).pool(None) as pool:
        pid = pool.submit(fork, 0).result()
        try:
            assert isinstance(pool.submit(lambda *_: os._exit(3), 0).exception(60), WorkerDied)
        finally:
            os.kill(pid, signal.SIGKILL)


def test_leaving_the_block_ends_running_and_waiting_fits():
    with Workers(1).pool(None) as pool:
        pid = pool.submit(lambda *_: os.getpid(), 0).result()
        futures = [pool.submit(lambda *_: time.sleep(600), n) for n in range(3)]
    assert not psutil.pid_exists(pid)
    assert futures[-1].cancelled()
    assert all(one.cancelled() or one.exception(timeout=60) for one in futures)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_script_without_a_main_guard_stops_quietly_with_its_workers(tmp_path, sent, code):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **pipes) as script:
        assert int(script.stderr.readline()) != script.pid
        script.send_signal(sent)
        # The worker and its fork share standard error, which therefore ends only when they have.
        assert (script.communicate(timeout=60), script.returncode) == (("", ""), code)


def test_the_core_count_keeps_within_the_quota_and_the_setting(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 3)
    for asked, expected in [("", 3), ("2", 2), ("64", 3), ("0", 1)]:
        monkeypatch.setenv("OMP_NUM_THREADS", asked)
        assert cores() == expected


def test_a_library_that_loads_between_fits_keeps_to_the_limit_too():
    script = """
from threadpoolctl import threadpool_info
from competition.core.worker import call

def threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

assert call(threads, None, None, 2) == set()
import numpy
assert call(threads, None, None, 2) <= {1}
"""
    settings = os.environ | dict.fromkeys(THREAD_LIMITS, "2")
    subprocess.run([sys.executable, "-c", script], env=settings, check=True)
