"""Locks, on a disk that has them and on disks that refuse them in each known way."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from competition.core.atomic import staging_dir, write_file
from competition.core.locks import locked
from competition.runs.provenance import record, trace
from competition.runs.store import Store
from models.errors import InputError

fcntl = pytest.importorskip("fcntl")


def refuse_locks(monkeypatch, name):
    def flock(*_):
        code = getattr(errno, name)
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.fixture(params=["with locks", "ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def disk(request, monkeypatch, tmp_path):
    if request.param != "with locks":
        refuse_locks(monkeypatch, request.param)
    return tmp_path


def test_a_lock_has_one_holder_at_a_time(disk):
    with locked(disk / "a"), pytest.raises(InputError, match="In use"):  # noqa: SIM117
        with locked(disk / "a", timeout=0, busy="In use."):
            pass
    with locked(disk / "a", timeout=0):
        pass


def test_a_write_leaves_nothing_behind_and_keeps_anothers_staged_files(disk):
    with staging_dir(disk) as live:
        write_file(disk / "a", "x")
        assert live.is_dir()
    assert [path.name for path in disk.iterdir()] == ["a"]


def test_no_concurrent_record_is_lost(disk):
    store, files = Store(disk / "runs"), [disk / f"{i}.csv" for i in range(8)]
    for file in files:
        file.write_text(file.name)
    with ThreadPoolExecutor(4) as threads:
        runs = [threads.submit(record, store, file, run="a") for file in files]
        scores = [threads.submit(record, store, file, public=0.5) for file in files]
    assert not any(future.exception() for future in runs + scores)
    assert {(trace(store, f)["run"], trace(store, f)["public"]) for f in files} == {("a", 0.5)}


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_submission_is_made_and_stored(disk, podium):
    result = podium("submission", "xbox", "--model", "popular", "--out", "s.csv")
    assert result.code == 0, result.err
    assert "run" in trace(Store(Path("submissions/runs")), Path("s.csv"))


def test_a_failing_disk_is_not_taken_for_one_without_locks(tmp_path, monkeypatch):
    refuse_locks(monkeypatch, "EIO")
    with pytest.raises(InputError, match="Input/output error"):
        write_file(tmp_path / "a", "x")
