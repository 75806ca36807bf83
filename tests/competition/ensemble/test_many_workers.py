"""`auto` with more workers than folds. The whole portfolio runs, on simulated fits and time."""

from dataclasses import replace
from zlib import crc32

import numpy as np
import pytest

from competition.ensemble.auto import jobs, scheduler, search, session
from competition.runs.cross_validation import CrossValidation
from competition.runs.fits import Result
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from models.tabular.portfolio import portfolio
from tests.competition.ensemble.test_auto import Simulated, data, names, run  # noqa: F401
from tests.competition.made_runs import guesses

# ruff: noqa: F811


def guess(data, fit, threads):
    """Predictions whose skill depends on the model and its parameters."""
    seed = crc32(f"{fit.model!r} {fit.seed}".encode())
    labels = data.labels[:0] if fit.valid_mask is None else data.labels.filter(fit.valid_mask)
    if fit.test_too or fit.valid_mask is None:
        labels = labels.clone().append(data.labels[: len(data.test)])
    return Result(guesses(labels, 0.5 + seed % 100 / 100, np.random.default_rng(seed)), 0)


def seconds(fit):
    return 60 if type(fit.model).__name__ == "ExtraTrees" else 10


class Busy(Simulated):
    """Keeps how many fits were running at each time."""

    def __init__(self, slots):
        super().__init__(slots, seconds)
        self.busy = {}

    def wait(self, *arguments):
        self.busy[self.now] = len(self.running)
        return super().wait(*arguments)


@pytest.fixture
def table(data, monkeypatch):
    monkeypatch.setattr(scheduler, "fit_and_predict", guess)
    monkeypatch.setattr(CrossValidation, "cost", 10)
    return replace(data, contest=replace(data.contest, portfolio=None))


@pytest.mark.parametrize("slots", [16, 64])
def test_workers_stay_busy_while_one_slow_model_ends_and_in_the_search(
    table, run, monkeypatch, slots
):
    monkeypatch.setattr(search, "SPARE_STUDIES", 64)
    monkeypatch.setattr(search, "MAX_TRIALS", 150)
    monkeypatch.setattr(session, "blend", lambda *_, **__: None)
    run(table, workers := Busy(slots), 105, store=None)
    members = len(portfolio(table.train, table.labels, table.context()))
    refits = members - session.QUICK_JOBS - 1  # nor has the default model one
    assert workers.busy.pop(0) == min(slots, 3 * members + refits)
    assert all(workers.busy[now] == slots for now in range(10, 90, 10))


def test_the_result_is_the_same_with_any_number_of_workers(table, run, monkeypatch):
    monkeypatch.setattr(search, "SPARE_STUDIES", 11)
    few, many = (run(table, Busy(slots), store=None) for slots in (1, 64))
    assert names(few) == names(many) and np.array_equal(few.test.values, many.test.values)


def test_spare_studies_take_no_worker_from_the_portfolio(table, run, monkeypatch):
    monkeypatch.setattr(search, "SPARE_STUDIES", 64)
    run(table, workers := Busy(2), 150, store=None)
    assert len(workers.fits) > 10
    assert all(fit.test_too or fit.valid_mask is None for fit in workers.fits[:-2])


@pytest.mark.parametrize(
    ("cores", "gigabytes", "cost", "expected"),
    [
        (2, 8, 500, 2),
        (16, 64, 1, 16),
        (64, 256, 1, 64),
        (64, 8, 1, 10),
        (64, 256, 300, 16),
        (4, 0, 1, 1),
    ],
)
def test_the_default_jobs_follow_cores_memory_and_the_slowest_fit(
    data, monkeypatch, cores, gigabytes, cost, expected
):
    monkeypatch.setattr(jobs, "cores", lambda: cores)
    monkeypatch.setattr(jobs, "free_memory", lambda: gigabytes * 10**9)
    monkeypatch.setattr(CrossValidation, "cost", cost)
    job = CrossValidation(data, make_spec(data.contest), make_folds(data))
    assert jobs.default_jobs([job], 300) == expected
