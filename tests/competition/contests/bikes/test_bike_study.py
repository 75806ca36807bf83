from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.contests.bikes import demo
from competition.contests.bikes.study import trials
from competition.contests.bikes.study.trials import BikeTrial, cross_validate, draw
from competition.contests.matrices import build
from competition.data.load import from_frames
from models import registry

SMALL = ("study", "bikes", "--sample", 40, "--folds", 2)


def test_every_table_and_figure_and_then_a_resumed_run(podium, monkeypatch):
    found = podium(*SMALL, "--json").json
    first, costs, learning, second, leak, terms, top, kernels = (t["rows"] for t in found["tables"])
    assert {row["model"]: row["validation"] for row in first if "title" in row["model"]} == {
        "nb-title": "leave-one-out",
        "svm-title": "2-fold",
        "svr-title": "leave-one-out",
    }
    assert [row["C"] for row in costs] == [0.001, 0.01, 0.1, 1, 10, 100, 1000]
    assert len(learning) == 6 * 4
    assert ["LEAKS" in row["terms chosen"] for row in second] == [False, True] * 4
    assert [row["labels"] for row in leak] == ["real"] * 4 + ["shuffled"] * 4
    assert [list(row) for row in kernels] == [
        ["model", "linear", "gaussian", "poly-2", "poly-3"]
    ] * 2
    assert found["tables"][0]["title"] == "Table 1: all terms, on 40 ads"
    assert terms[0]["terms"] == 1
    assert {row["text"] for row in top} == {"title", "body"}
    assert [Path(path).read_bytes()[:4] for path in found["figures"]] == [b"\x89PNG"] * 3

    monkeypatch.setattr(trials, "cross_validate", None)
    assert podium(*SMALL, "--json", "--no-figures").json["tables"] == found["tables"]


def test_one_model_or_a_wrong_one(podium):
    out = podium(*SMALL, "--model", "nb-title", "--no-figures").out
    assert "nb-title" in out
    assert "svm" not in out
    refused = podium(*SMALL, "--model", "stack")
    assert refused.code == 2
    assert "nb-title" in refused.err
    assert "larger --sample" in podium("study", "bikes", "--sample", 3).err


def test_the_reports_figures_go_with_the_bike_contest_alone(podium):
    options = ("--sample", 40, "--folds", 2, "--model", "nb-title", "--no-figures")
    assert (
        podium("study", "bikes", *options, "--json").json["tables"][0]["rows"][0]["report"] == 0.607
    )
    Path("bikes").mkdir()
    demo.write(Path("bikes"), ads=100)
    Path("bikes/contest.toml").write_text(
        'task = "binary"\nmetric = "auc"\nid = "id"\ntarget = "sold"\ntext = ["title"]\n'
    )
    out = podium("study", "bikes/contest.toml", *options).out
    assert "nb-title" in out
    assert "report" not in out


@pytest.fixture(scope="module")
def noise():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bcdfghklmn"), 5)) for _ in range(1500)]
    titles = [" ".join(random.choice(words, 25)) for _ in range(300)]
    rows = {"id": range(300), "title": titles, "body": "", "sold": [0, 1] * 150}
    return draw(from_frames("bikes", pl.DataFrame(rows)), 300, 5, 0)


def test_only_the_leak_finds_something_in_noise(noise):
    def accuracy(trial):
        return np.mean((cross_validate(noise, trial)[0] > 0) == noise.y())

    assert accuracy(BikeTrial("svm-title", terms=150, leak=True)) > 0.7
    assert accuracy(BikeTrial("svm-title", terms=150)) < 0.58
    assert accuracy(BikeTrial("svm-title-ig")) < 0.58


@pytest.mark.parametrize("name", ["nb-title", "svm-title", "svr-title-ig"])
def test_the_study_measures_the_registered_model(noise, name):
    data, training = noise.data, noise.folds.train_mask(0)
    model = registry.create("binary", name)
    model.fit(data.train.filter(training), data.labels.filter(training), data.context(training))
    proba = model.predict(data.train.filter(~training)).values
    margins = (np.log(proba / (1 - proba)) - getattr(model, "shift", 0)) / getattr(
        model, "slope", 1
    )
    assert cross_validate(noise, BikeTrial(name))[0][~training] == pytest.approx(margins, abs=1e-6)


def test_only_a_kernel_learns_an_exclusive_or():
    titles = ["red bike", "blue frame", "red frame", "blue bike"] * 10
    rows = {"id": range(40), "title": titles, "body": "", "sold": [1, 1, 0, 0] * 10}
    sample = draw(from_frames("bikes", pl.DataFrame(rows)), 40, 5, 0)
    for kernel in trials.KERNELS:
        margins = cross_validate(sample, BikeTrial("svm-title", kernel=kernel))[0]
        assert ((margins > 0) == sample.y()).all() == (kernel != "linear")


def test_a_left_out_ad_never_meets_its_own_label(noise):
    small = draw(noise.data, 40, 2, 0)
    labels = small.data.labels.clone().scatter(3, 1 - small.data.labels[3])
    flipped = replace(small, data=replace(small.data, labels=labels))
    trial = BikeTrial("svr-title-ig", leave_one_out=True)
    assert cross_validate(small, trial)[0][3] == cross_validate(flipped, trial)[0][3]


def test_the_feature_sets():
    titles = ["The red bikes", "red 54cm bike", "<b>Blue</b> bike 56cm, blue"]
    rows = pl.DataFrame({"id": [1, 2, 3], "title": titles, "body": "bell", "sold": [0, 1, 1]})
    sets = {one.name: one for one in build(from_frames("bikes", rows))}
    assert list(sets) == ["title-counts", "title-tfidf", "body-counts", "body-tfidf"]
    assert sets["title-tfidf"].columns == ["<num>cm", "bike", "blue", "red"]
    assert sets["title-counts"].train.toarray().tolist() == [
        [0, 1, 0, 1],
        [1, 1, 0, 1],
        [1, 1, 2, 0],
    ]
    # The last row is (log 3/2, 0, 2 log 3, 0) at unit length.
    expected = [[0, 0, 0, 1], [0.7071, 0, 0, 0.7071], [0.1815, 0, 0.9834, 0]]
    assert sets["title-tfidf"].train.toarray() == pytest.approx(np.array(expected), abs=1e-4)
