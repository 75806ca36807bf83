"""Fits in several processes, and on a real Dask scheduler with two workers on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import psutil
import pytest

from competition import example
from competition.core import dask as cluster
from competition.core.parallel import Workers
from competition.ensemble.auto import search
from competition.runs.store import Store

# A worker whose folder holds the file `doomed` is killed in the middle of this model's fit.
DYING = """
import os, pathlib
from features import SIZE

class Dying:
    def fit(self, rows, labels):
        if pathlib.Path("doomed").exists():
            pathlib.Path("doomed").rename("killed")
            os.kill(os.getppid(), 9)
            os.kill(os.getpid(), 9)
        self.best = list(labels.value_counts().sort_index().nlargest(SIZE).index)

    def predict(self, rows):
        return [self.best] * len(rows)
"""

# The same for features, which learn from the labels and read a side table.
DYING_FEATURES = """
import os, pathlib

class Staff:
    def fit(self, rows, y):
        if pathlib.Path("doomed").exists():
            pathlib.Path("doomed").rename("killed")
            os.kill(os.getppid(), 9)
            os.kill(os.getpid(), 9)
        self.mean = y.mean()

    def transform(self, rows, tables):
        staff = tables["depots"].set_index("code")["staff"]
        return rows.assign(load=self.mean / rows["depot"].map(staff))
"""


@pytest.fixture
def scheduler(tmp_path_factory):
    """Its address, the workers' folders, which hold neither data nor model, and its process."""
    dask, home = Path(sys.executable).with_name("dask"), tmp_path_factory.mktemp("scheduler")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", home / "address.json"]
    folders = [tmp_path_factory.mktemp("worker") for _ in range(2)]
    processes = [subprocess.Popen([dask, "scheduler", "--port", "0", *local], cwd=home)]
    try:
        for folder in folders:
            worker = [dask, "worker", "--no-nanny", "--nthreads", "1", *local]
            processes.append(subprocess.Popen(worker, cwd=folder))
        from distributed import Client

        for _ in range(600):
            if (home / "address.json").exists() and (home / "address.json").read_text():
                break
            time.sleep(0.1)
        address = json.loads((home / "address.json").read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, folders, processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def predictions(podium, data, runs, models, *more):
    named = [part for model in models for part in ("--model", model)]
    result = podium("cv", "xbox", "--data", data, "--folds", 3, "--runs", runs, *named, *more)
    assert result.code == 0, result.err
    return {
        run.info.id: (run.oof.to_frame().rows(), run.test.to_frame().rows(), run.info.scores)
        for run in Store(Path(runs)).runs("xbox")
    }


@pytest.fixture
def models(podium):
    Path("mine.py").write_text(DYING)
    Path("features.py").write_text("SIZE = 4")
    return ["mine.py:Dying", "popular"]


def test_processes_give_the_local_results(podium, small_log, models, two_cores):
    local = predictions(podium, small_log, "local", models)
    assert len(local) == 2
    assert predictions(podium, small_log, "spread", models, "--jobs", 2) == local


def test_a_cluster_gives_the_local_results_though_a_worker_dies(
    podium, small_log, models, scheduler
):
    address, folders, _ = scheduler
    (folders[0] / "doomed").touch()
    remote = predictions(podium, small_log, "remote", models, "--scheduler", address)
    assert (folders[0] / "killed").exists()
    assert remote == predictions(podium, small_log, "local", models)


def test_auto_with_side_tables_and_own_features_survives_a_worker(
    podium, scheduler, monkeypatch, two_cores
):
    for name, value in {"MAX_TRIALS": 2, "EXTRA_SEEDS": 0, "SPARE_STUDIES": 1}.items():
        monkeypatch.setattr(search, name, value)
    address, folders, _ = scheduler
    (folders[0] / "doomed").touch()
    Path("mine.py").write_text(DYING_FEATURES)
    command = ["auto", example("c", rows=300, tables=True), "--metric", "auc", "--folds", 2]
    command += ["--model", "linear", "--features", "mine.py:Staff", "--json"]
    remote = podium(*command, "--runs", "remote", "--out", "remote.csv", "--scheduler", address)
    assert (folders[0] / "killed").exists() and "Skipped" not in remote.err
    local = podium(*command, "--runs", "local", "--out", "local.csv", "--jobs", 1)
    assert remote.json["run"] == local.json["run"]
    assert Path("remote.csv").read_bytes() == Path("local.csv").read_bytes()


@pytest.mark.parametrize("signal", [9, 15])
def test_a_scheduler_lost_during_a_fit_is_a_plain_error(podium, small_log, scheduler, signal):
    address, _, process = scheduler
    Path("mine.py").write_text(
        "import os, time\nclass M:\n def predict(self, _): pass\n"
        f" def fit(self, *_): os.kill({process.pid}, {signal}); time.sleep(60)"
    )
    command = [Path(sys.executable).with_name("podium"), "cv", "xbox", "--data", small_log]
    command += ["--model", "mine.py:M", "--scheduler", address]
    stopped = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert stopped.returncode == 2 and "Dask scheduler was lost" in stopped.stderr
    assert "Traceback" not in stopped.stderr


def test_fits_that_start_after_the_scheduler_is_lost_fail_too(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    address, _, process = scheduler
    with Workers(1, address).pool(None) as pool:
        process.kill()
        process.wait()
        for fit in [pool.submit(print, number) for number in range(6)]:
            assert "Dask scheduler was lost" in str(fit.exception(timeout=60))


def test_each_worker_keeps_its_process_until_the_end(scheduler):
    from distributed import Client

    def pids():
        fits = [pool.submit(lambda *_: os.getpid(), 0, slot) for slot in range(2)]
        return {fit.result(timeout=120) for fit in fits}

    with Client(scheduler[0], set_as_default=False) as client:
        with Workers(1, scheduler[0]).pool(None) as pool:
            first = pids()
            client.amm.run_once()  # Dask drops the copies of results that no task needs
            assert len(first) == 2 and pids() == first
        assert not any(map(psutil.pid_exists, first))


def test_a_workers_processes_end_when_dask_drops_them():
    processes = cluster._Processes(cloudpickle.dumps(None))
    _, pid, _ = cloudpickle.loads(processes.run(cloudpickle.dumps((lambda *_: os.getpid(), 0))))
    del processes
    assert not psutil.pid_exists(pid)


def test_the_slots_of_a_dead_worker_move_to_the_one_that_replaces_it():
    alive, workers = {"a": 1}, ["a", "b", "b"]
    client = SimpleNamespace(status="running", nthreads=lambda **_: alive)
    slots = [cluster.ClusterSlot(client, at, workers, None, {}, {}) for at in range(3)]
    assert [slot._worker() for slot in slots] == ["a", "a", "a"]
    alive["new"] = 2
    assert [slot._worker() for slot in slots] == ["a", "new", "new"]


def test_a_worker_with_other_versions_is_refused():
    with pytest.raises(cluster.InputError, match="A worker has numpy"):
        cluster._run(cluster._build() | {"numpy": "1.0"}, b"", b"")


def test_no_scheduler_is_a_clear_error(podium, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = podium("cv", "xbox", "--model", "popular", "--scheduler", address)
    assert result.code == 2 and "No Dask scheduler answers" in result.err


def test_a_failing_fit_stops_the_other_processes_quietly(podium, small_log, two_cores):
    Path("mine.py").write_text("class M:\n def fit(self, *_): 1 / 0\n def predict(self, _): pass")
    command = [Path(sys.executable).with_name("podium"), "cv", "xbox", "--data", small_log]
    command += ["--model", "mine.py:M", "--folds", "12", "--jobs", "2"]
    stopped = subprocess.run(command, capture_output=True, text=True)
    assert stopped.returncode == 2 and "ZeroDivisionError" in stopped.stderr
    assert stopped.stderr.count("Traceback") == 1
