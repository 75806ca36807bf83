"""A new task, metric and model need this one module, and no change to any other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.core.metrics import METRICS, Metric
from competition.core.metrics.formulas import ratio
from competition.core.submission_format import SubmissionFormat
from competition.tasks import TASKS
from competition.tasks.base import Defaults, Target, Task
from competition.tasks.estimators import Estimators
from competition.tasks.submissions import Submissions
from models.base import Entry, Model
from models.params import param
from models.predictions import Values
from models.registry import MODELS


class ClockTarget(Target):
    """The target is written like 3:25, in minutes and seconds."""

    kind = "category"

    def parse(self, columns, contest, classes):
        return seconds(columns.to_series())


class ClockSubmissions(Submissions):
    def format(self, contest, classes, sample):
        return SubmissionFormat(("id", "time"), "id", ("time",), "clock", numeric=False)

    def baseline(self, y, rows, context):
        return Values(np.full((rows, 1), y.median()), ("time",))

    def write(self, predictions, format):
        return [pl.Series(map(clock, predictions.values[:, 0]))]

    def read(self, columns, format, y):
        [cells] = columns
        cells.refuse(~cells.text.str.contains(r"^\d+:\d\d$"), "{} is not like 3:25.")
        return Values(seconds(cells.text).to_numpy()[:, None], ("time",))


class SecondsEstimators(Estimators):
    def predict(self, estimator, rows, y, context):
        return Values(estimator.predict(rows)[:, None], ("time",))


class PolynomialDefaults(Defaults):
    portfolio = f"{__name__}:portfolio"
    baseline_model = "polynomial"

    def model(self, roles, classes=0):
        return "polynomial"


DURATIONS = Task(
    ("seconds-off", "mae"),
    ClockTarget(),
    ClockSubmissions(),
    SecondsEstimators(),
    defaults=PolynomialDefaults(),
)


def portfolio(rows, y, context):
    return [("polynomial", {"degree": degree}) for degree in (0, 1)]


def seconds(cells):
    return pl.Series(cells.name, [60.0 * int(cell[:-3]) + int(cell[-2:]) for cell in cells])


def clock(value):
    return "{}:{:02}".format(*divmod(round(value), 60))


@dataclass
class Polynomial(Model):
    degree: int = param(1, "Its degree", ge=0)

    def fit(self, rows, y, context):
        self.line = np.polyfit(rows["km"], y, self.degree)
        return self

    def predict(self, rows):
        return Values(np.polyval(self.line, rows["km"].to_numpy())[:, None], ("time",))


@pytest.fixture
def toy(monkeypatch):
    def error(y, predicted):
        return ratio(np.abs(y.to_numpy() - predicted.values[:, 0]))

    monkeypatch.setitem(TASKS, "durations", DURATIONS)
    metric = Metric("seconds-off", error, "value", greater_is_better=False, bounds=(0, np.inf))
    monkeypatch.setitem(METRICS, metric.name, metric)
    entry = Entry(f"{__name__}:Polynomial", "A polynomial of km", tasks=("durations",))
    monkeypatch.setitem(MODELS, "polynomial", entry)


def test_a_toy_task_goes_through_every_command(podium, toy):
    km = np.arange(1, 61) / 2
    runs = pl.DataFrame({"id": range(60), "km": km, "time": list(map(clock, 300 * km))})
    runs[:50].write_csv("train.csv")
    runs[50:].drop("time").write_csv("test.csv")
    runs[50:].write_csv("answers.csv")
    Path("contest.toml").write_text(
        'task = "durations"\nid = "id"\ntarget = "time"\nnumbers = "km"'
    )
    flat, line = podium("cv", "contest.toml", "--set", "degree=0,1", "--json").json
    assert line["score"] < 1e-6 < 1000 < flat["score"]
    assert podium("blend", "contest.toml", "--json").json["score"] < 1e-6
    assert podium("report", "contest.toml").code == 0
    assert podium("submission", "contest.toml", "--out", "out.csv").code == 0
    assert Path("out.csv").read_text().splitlines()[1] == "50,127:30"
    assert podium("check", "contest.toml", "out.csv").code == 0
    scored = podium("score", "contest.toml", "out.csv", "--answers", "answers.csv", "--json")
    assert scored.json["score"] == 0
    # Worker processes do not see this test's patch of METRICS, so `auto` gets a built-in metric.
    auto = podium("auto", "contest.toml", "--metric", "mae", "--runs", "new", "--json").json
    assert auto["score"] < 1e-6 and Path(auto["file"]).read_text() == Path("out.csv").read_text()
