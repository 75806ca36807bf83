import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from competition.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data."""
    if not os.environ.get("PODIUM_REAL_DATA"):
        pytest.skip("needs real data: set PODIUM_REAL_DATA to the folder with xbox/ and bikes/")
    return Path(os.environ["PODIUM_REAL_DATA"])


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if real := os.environ.get("PODIUM_REAL_DATA"):
            patch.setenv("PODIUM_REAL_DATA", str(Path(real).resolve()))
        patch.setenv("PODIUM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("PODIUM_RUNS", raising=False)
        yield


@pytest.fixture
def podium(capsys, tmp_path, monkeypatch):
    """Run a command in this process, with the test's own folder as the working one."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def two_cores(monkeypatch):
    """For a test of several jobs, which would otherwise share the one core of its process."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


@pytest.fixture
def one_penalty(monkeypatch):
    """`linear` tries one penalty on one inner fold, and so takes two fits in place of thirty.

    For tests that need any model that learns. Worker processes still try every penalty.
    """
    monkeypatch.setattr("models.tabular.linear.PENALTIES", [1.0])
    monkeypatch.setattr("models.tabular.linear.HELD_OUT_ROWS", 1)


@pytest.fixture
def few_trials(monkeypatch):
    """Forecasts choose their smoothing on fewer past cells. For tests that judge no accuracy."""
    monkeypatch.setattr("models.forecast.smoothing.TRIALS", 2_000)


@pytest.fixture
def few_resamples(monkeypatch):
    """A rougher bootstrap, for tests that judge no standard error."""
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 40)


@pytest.fixture(scope="session")
def small_log(tmp_path_factory):
    """The folder of a small generated Xbox contest. Copy it before changing it."""
    from competition.contests.xbox import demo as xbox

    folder = tmp_path_factory.mktemp("small-log")
    xbox.write(folder, users=900)
    return folder
