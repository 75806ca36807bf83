"""The limits here are generous or nil, so that no test depends on the machine's speed."""

import time
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from competition import cv, load
from competition.data.examples import example
from competition.ensemble.auto import auto, search
from competition.ensemble.auto.scheduler import Batch, OutOfTime, Scheduler
from competition.runs.export import write_submission
from competition.runs.fits import Fit
from competition.runs.store import Store

STORE = Store(Path("submissions/runs"))
KEYS = (
    'task = "binary"\nid = "id"\ntarget = "late"\ncategories = ["carrier", "note"]\n'
    'numbers = ["from_x", "from_y", "to_x", "to_y"]\n'
)


def portfolio(rows, y, context):
    return [("linear", {}), ("lightgbm", {"n_estimators": 30})]


class InProcess:
    """Workers that fit at once, and can be interrupted after so many fits."""

    def __init__(self, slots=2, limit=None):
        self.slots, self.limit, self.fits = slots, limit, []

    @contextmanager
    def pool(self, data):
        self.data = data
        yield self

    def submit(self, function, fit):
        if len(self.fits) == self.limit:
            raise KeyboardInterrupt
        self.fits.append(fit)
        future = Future()
        try:
            future.set_result(function(self.data, fit, 1))
        except Exception as error:
            future.set_exception(error)
        return future


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(search, "MAX_TRIALS", 4)
    monkeypatch.setattr(search, "EXTRA_SEEDS", 1)
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 40)
    (example("c", rows=300) / "contest.toml").write_text(KEYS)
    data = load("c")
    return replace(data, contest=replace(data.contest, portfolio=f"{__name__}:portfolio"))


def run(data, workers=None, seconds=3600, **options):
    return auto(data, seconds, store=STORE, workers=workers or InProcess(), folds=3, **options)


def test_members_are_runs_own_ones_join_and_a_second_call_goes_on(data):
    own = cv(data, "linear", {"C": 0.01}, folds=3)
    first = run(data)
    members = {member["run"] for member in first.info.scores["members"]}
    stored = {info.id: info for info in STORE.infos("c")}
    assert own.info.id in members and members == set(stored) - {first.info.id}
    assert sum(bool(info.tuned_on) for info in stored.values()) <= 6  # of 8 trials and 2 seeds
    again = run(data, workers := InProcess())
    assert again.info.id == first.info.id and len(workers.fits) <= 2
    assert write_submission(data, again, Path("out.csv")).rows == 100


def test_the_result_does_not_depend_on_the_number_of_workers(data):
    one, three = (auto(data, 3600, ["linear"], None, InProcess(n), folds=3) for n in (1, 3))
    assert np.array_equal(one.test.values, three.test.values)
    assert {m["name"].split()[0] for m in one.info.scores.get("members", [])} <= {"linear"}


def test_an_interrupt_loses_only_the_fit_in_hand(data, monkeypatch):
    monkeypatch.setattr("competition.ensemble.auto.members.SLOW_FIT", 0)
    monkeypatch.setattr(search.Search, "plans", lambda self: [])
    with pytest.raises(KeyboardInterrupt):
        run(data, InProcess(1, limit=5))
    assert [info.model for info in STORE.infos("c")] == ["linear"]
    run(data, workers := InProcess())
    assert len(workers.fits) == 1


def test_a_model_that_fails_is_named_and_skipped(data, caplog, monkeypatch):
    monkeypatch.setattr(search.Search, "plans", lambda self: [])
    Path("bad.py").write_text("class M:\n def fit(self, x, y): 1 / 0\n def predict(self, x): ...")
    assert run(data, models=["bad.py:M", "linear"]).info.model == "linear"
    assert "Skipped bad.py:M" in caplog.text and "ZeroDivisionError" in caplog.text


def test_with_no_time_it_gives_the_baseline_and_says_so(data, caplog):
    for _ in range(2):
        caplog.clear()
        made = run(data, workers := InProcess(), seconds=1e-9)
        assert (made.info.model, workers.fits) == ("baseline", [])
        assert "time was too short" in caplog.text
    assert write_submission(data, made, Path("out.csv")).rows == 100


def test_cut_short_it_gives_the_folds_that_finished(data, caplog, monkeypatch):
    workers = InProcess(1)
    monkeypatch.setattr(Scheduler, "_can_finish", lambda self, batch: len(workers.fits) < 2)
    made = run(data, workers)
    assert "linear from 2 of 3 folds" in caplog.text and made.info.scores["rows"] == 200
    assert len(made.test) == 100 and not STORE.infos("c")


def test_shuffled_labels_report_chance(data):
    scores = []
    for seed in range(3):
        shuffled = replace(data, labels=data.labels.shuffle(seed))
        scores.append(auto(shuffled, 3600, workers=InProcess(), folds=3).score)
    assert abs(np.mean(scores) - 0.5) < 0.05


def test_a_batch_that_cannot_finish_is_not_started():
    outcomes = []

    def plan(cost):
        try:
            outcomes.append((yield Batch([Fit(None, None, None)] * 4, cost)))
        except OutOfTime:
            outcomes.append("skipped")

    pool, end = InProcess(2), time.monotonic() + 1000
    pool.submit = lambda function, fit: InProcess.submit(pool, lambda *_: ("done", 1.0), fit)
    pool.data = None
    Scheduler(pool, lambda: end).run([plan(600), plan(1)])
    assert outcomes == ["skipped", [("done", 1.0)] * 4] and len(pool.fits) == 4


def test_a_named_model_of_the_users_own_is_never_stale(data):
    Path("m.py").write_text(
        "class M:\n def fit(self, x, y): ...\n"
        " def predict(self, x): return abs(int(open('flip').read()) - x.note.str.contains('farm'))"
    )
    scores = []
    for flip in "01":
        Path("flip").write_text(flip)
        scores.append(run(data, models=["m.py:M"]).score)
    assert scores[0] > 0.5 > scores[1]
