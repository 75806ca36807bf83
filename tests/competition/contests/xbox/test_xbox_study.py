from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

from competition.contests.study import Plan
from competition.contests.xbox import curves
from competition.contests.xbox.references import references
from competition.core.parallel import Workers
from competition.data.load import load
from competition.runs import cross_validation
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from competition.runs.store import Store

SMALL = ("study", "xbox", "--folds", 2, "--sample", 300)


def test_runs_every_model_of_the_report(podium):
    found = podium(*SMALL, "--json").json
    [table] = found["tables"]
    assert "300 generated rows" in table["title"]
    registered = {model["name"] for model in podium("models", "xbox", "--json").json}
    methods = registered - {"rerank", "embedding", "popular"}
    assert {row["model"] for row in table["rows"]} == methods
    assert all(row["report"] is None for row in table["rows"])
    assert all(0.2 < row["score"] < 1 and 0 < row["se"] < 0.1 for row in table["rows"])
    figures = [Path(figure) for figure in found["figures"]]
    names = ["learning-curve-letters-nb", "learning-curve-query-nb", "eigenvalues"]
    assert [figure.stem for figure in figures] == names
    assert all(figure.read_bytes().startswith(b"\x89PNG") for figure in figures)


def test_the_real_log_gets_the_reports_figures(podium, shared):
    models = ("--model", "letters-nb", "--model", "query-nb")
    found = podium(*SMALL, *models, "--data", shared / "xbox", "--no-figures", "--json").json
    assert [row["report"] for row in found["tables"][0]["rows"]] == [0.267, 0.753]


def test_published_scores_go_with_the_organisers_log_alone(small_log):
    # A generated log with the facts by which the organiser's is known.
    shop = load("xbox", small_log)
    times = pl.datetime_range(datetime(2011, 8, 11), datetime(2011, 10, 31), "4m", eager=True)
    train = shop.train.sample(len(times), with_replacement=True, seed=0)
    labels = pl.Series(["9854804" if row % 14 == 0 else "1" for row in range(len(times))])
    alike = replace(shop, train=train.with_columns(click_time=times), labels=labels)
    assert references(alike)["contest winner"] == 0.789
    a_year_later = alike.train.with_columns(pl.col("click_time").dt.offset_by("1y"))
    for other in (
        shop,
        replace(alike, train=a_year_later),
        replace(alike, labels=labels.replace("9854804", "2")),
        replace(alike, train=alike.train[::9], labels=labels[::9]),
    ):
        assert references(other) == {}


def test_continues_after_an_interruption(podium, monkeypatch):
    fitted, fit_and_predict = [], cross_validation.fit_and_predict

    def watched(data, fit, threads):
        fitted.append(type(fit.model).__name__)
        if fitted == ["NaiveBayes", "NaiveBayes", "SVM"]:
            raise KeyboardInterrupt
        return fit_and_predict(data, fit, threads)

    monkeypatch.setattr(cross_validation, "fit_and_predict", watched)
    arguments = (*SMALL, "--model", "letters-nb", "--model", "words-svm")
    assert podium(*arguments).code != 0
    finished = podium(*arguments)
    assert fitted[3:] == ["SVM", "SVM"]
    monkeypatch.setattr(curves, "fit_and_predict", watched)
    assert podium(*arguments).out == finished.out
    assert len(fitted) == 5


def test_a_curve_ends_at_the_cross_validated_score(tmp_path):
    data = load("xbox")
    spec, folds = make_spec(data.contest, "letters-nb"), make_folds(data, 2)
    plan = Plan(tmp_path, Store(tmp_path), Workers())
    points = curves.learning_curve(data, spec, folds, plan)
    [run] = cross_validation.evaluate(data, [spec], folds)
    assert points[-1].rows == len(data.train) / 2
    assert points[-1].validation == pytest.approx(run.score, abs=1e-4)
    assert points[0].training > points[0].validation < points[-1].validation


def test_refuses_a_mistyped_model_and_a_file_for_the_folder(podium, tmp_path):
    assert "Did you mean 'letters-nb'" in podium(*SMALL, "--model", "letter-nb").err
    (tmp_path / "taken").write_text("mine")
    assert "not a folder" in podium(*SMALL, "--out", "taken").err
