import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from competition import cv, example, load
from competition.runs.cross_validation import CrossValidation
from competition.runs.fits import Result
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from models.predictions import Probabilities

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")

LOOKUP = """
class Lookup:
    def __init__(self, size=5):
        self.size = size

    def fit(self, rows, labels):
        assert "sku" not in rows
        print("fitting")
        self.best = labels.groupby(rows["query"]).agg(lambda s: list(s.value_counts().index))
        self.other = [labels.mode()[0]]

    def predict(self, rows):
        return [self.best.get(query, self.other)[: self.size] for query in rows["query"]]
"""
PIPELINE = """
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.{} as Last

model = make_pipeline(make_column_transformer((TfidfVectorizer(), "{}")), Last())
"""


def run(podium, contest, source, name, *more):
    Path("mine.py").write_text(source)
    return podium("cv", contest, "--model", f"mine.py:{name}", "--folds", 2, "--json", *more)


def test_a_class_with_parameters(podium):
    one, five = run(podium, "xbox", LOOKUP, "Lookup", "--set", "size=1,5").json
    assert 0.3 < one["score"] < five["score"]
    assert "Did you mean 'size'" in run(podium, "xbox", LOOKUP, "Lookup", "--set", "sise=1").err
    assert "Did you mean 'Lookup'" in run(podium, "xbox", LOOKUP, "Lokup").err
    assert podium("submission", "xbox", "--model", "mine.py:Lookup", "--out", "mine.py").code == 2


@pytest.mark.parametrize("last", ["naive_bayes import MultinomialNB", "svm import LinearSVC"])
@pytest.mark.parametrize(("contest", "column"), [("xbox", "query"), ("bikes", "title")])
def test_a_pipeline(podium, last, contest, column):
    assert run(podium, contest, PIPELINE.format(last, column), "model").json["score"] > 0.52


def test_a_pipeline_from_a_notebook():
    words = make_column_transformer((TfidfVectorizer(), "title"))
    pipeline, data = make_pipeline(words, LogisticRegression()), load("bikes")
    found = cv(data, pipeline, {"logisticregression__C": 0.5}, runs=None)
    assert found.score > 0.52 and found.info.changed == {"logisticregression__C": 0.5}
    assert not hasattr(pipeline, "classes_")


def test_beside_the_users_models_and_features(podium):
    Path("features.py").write_text("SIZE = 1")
    Path("helpers").mkdir()
    Path("helpers/lookup.py").write_text(LOOKUP)
    Path("models.py").write_text(
        "from helpers.lookup import Lookup\n"
        "def make():\n import features\n return Lookup(features.SIZE)"
    )
    first = run(podium, "xbox", "from models import make", "make").json
    Path("features.py").write_text("SIZE = 5")
    second = podium("cv", "xbox", "--model", "models.py:make", "--folds", 2, "--json").json
    assert second["score"] > first["score"]
    assert run(podium, "xbox", "from models import make", "make").json["score"] == second["score"]
    script = subprocess.run([sys.executable, "-c", "import competition"], capture_output=True)
    assert b"before podium's own 'features'" in script.stderr


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (LOOKUP.replace('print("fitting")', "1 / 0"), ["line 8, in fit", "1 / 0", "ZeroDivision"]),
        ("import not_installed", ["Traceback", "line 1", "not_installed"]),
        ("class Lookup(", ["line 1", "SyntaxError"]),
    ],
)
def test_an_error_shows_its_traceback(podium, source, shown):
    result = run(podium, "xbox", source, "Lookup")
    assert result.code == 2
    assert all(part in result.err for part in ["mine.py", *shown])


@pytest.mark.parametrize(
    ("contest", "returned", "message"),
    [
        ("bikes", "[0.5]", "one prediction for each row"),
        ("bikes", "[2] * len(rows)", "from 0 to 1"),
        ("bikes", "[float('nan')] * len(rows)", "NaN"),
        ("xbox", "[[]] * len(rows)", "no item"),
        ("xbox", "['1,2'] * len(rows)", "with commas"),
        ("xbox", "[[1.0]] * len(rows)", "must stay text"),
    ],
)
def test_wrong_predictions_are_refused(podium, contest, returned, message):
    source = (
        f"class M:\n def fit(self, rows, labels): pass\n def predict(self, rows): return {returned}"
    )
    result = run(podium, contest, source, "M")
    assert result.code == 2 and message in result.err


@pytest.mark.parametrize("when", ["RATE = {}\n", "RATE = None\n"], ids=["on import", "in fit"])
def test_a_model_is_refitted_since_a_file_that_it_opens_may_change(podium, when):
    read = 'float(open("rate.txt").read())'
    Path("mine.py").write_text(
        when.format(read) + f"class M:\n def fit(self, rows, y): self.rate = RATE or {read}\n"
        " def predict(self, rows): return [self.rate] * len(rows)"
    )
    runs = []
    for rate in ("0.25", "0.75", "0.75"):
        Path("rate.txt").write_text(rate)
        made = podium("submission", "bikes", "--model", "mine.py:M", "--json").json
        assert Path(made["file"]).read_text().splitlines()[1].endswith(rate)
        runs.append(made["run"])
    assert runs[0] != runs[1] == runs[2]  # the same result does not crowd the leaderboard


def test_a_sorted_series_is_matched_by_its_index(podium):
    plain = (
        LOOKUP.rsplit("return", 1)[0]
        + 'return rows{}["query"].map(lambda q: self.best.get(q, self.other))'
    )
    scores = [
        run(podium, "xbox", plain.format(sort), "Lookup").json["score"]
        for sort in ("", '.sort_values("query")')
    ]
    assert scores[0] == scores[1] > 0.5


def test_a_pipeline_with_processes_of_its_own(podium):
    source = """
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

def facts(rows):
    return rows[["images"]].fillna(0)

steps = make_pipeline(FunctionTransformer(facts), LogisticRegression())
model = GridSearchCV(steps, {"logisticregression__C": [1, 2]}, cv=2, n_jobs=2)
"""
    assert run(podium, "bikes", source, "model").json["rows"] > 0


def test_unscored_runs_that_predict_differently_have_different_ids(tmp_path):
    data = load(example(tmp_path / "c", rows=200), runs=None)
    job = CrossValidation(data, make_spec(data.contest, LogisticRegression), make_folds(data))
    results = (Result(Probabilities(np.full(len(data.test), p)), 1.0) for p in (0.2, 0.8))
    first, second = (job.partial_run({job.whole: result}) for result in results)
    assert first.info.id != second.info.id
