from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition.contests.bikes.study import trials as binary_trials
from competition.contests.bikes.study.trials import Trial, cross_validate, draw
from competition.data.load import from_frames, load
from features.text.term_vectors import TermVectors
from models import registry

SMALL = ("study", "bikes", "--sample", 40, "--folds", 2)


def test_every_table_and_figure_and_then_a_resumed_run(podium, monkeypatch):
    found = podium(*SMALL, "--json").json
    first, costs, learning, second, leak, terms, top = (t["rows"] for t in found["tables"])
    assert {row["model"]: row["validation"] for row in first if "title" in row["model"]} == {
        "nb-title": "leave-one-out",
        "svm-title": "2-fold",
        "svr-title": "leave-one-out",
    }
    assert [row["C"] for row in costs] == [0.001, 0.01, 0.1, 1, 10, 100, 1000]
    assert len(learning) == 6 * 4
    assert ["LEAKS" in row["terms chosen"] for row in second] == [False, True] * 4
    assert [row["labels"] for row in leak] == ["real"] * 4 + ["shuffled"] * 4
    assert terms[0]["terms"] == 1
    assert {row["text"] for row in top} == {"title", "body"}
    assert [Path(path).read_bytes()[:4] for path in found["figures"]] == [b"\x89PNG"] * 3

    monkeypatch.setattr(binary_trials, "cross_validate", None)
    assert podium(*SMALL, "--json", "--no-figures").json["tables"] == found["tables"]


def test_one_model_or_a_wrong_one(podium):
    out = podium(*SMALL, "--model", "nb-title", "--no-figures").out
    assert "nb-title" in out
    assert "svm" not in out
    refused = podium(*SMALL, "--model", "stack")
    assert refused.code == 2
    assert "nb-title" in refused.err
    assert "larger --sample" in podium("study", "bikes", "--sample", 3).err


@pytest.fixture(scope="module")
def noise():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bcdfghklmn"), 5)) for _ in range(1500)]
    titles = [" ".join(random.choice(words, 25)) for _ in range(300)]
    rows = {"id": range(300), "title": titles, "body": "", "sold": [0, 1] * 150}
    return draw(from_frames("bikes", pl.DataFrame(rows)), 300, 5, 0)


def test_only_the_leak_finds_something_in_noise(noise):
    def accuracy(trial):
        return np.mean((cross_validate(noise, trial)[0] > 0) == noise.truth())

    assert accuracy(Trial("svm-title", terms=150, leak=True)) > 0.7
    assert accuracy(Trial("svm-title", terms=150)) < 0.58
    assert accuracy(Trial("svm-title-ig")) < 0.58


@pytest.mark.parametrize("name", ["nb-title", "svm-title", "svr-title-ig"])
def test_the_study_measures_the_registered_model(noise, name):
    data, learnt = noise.data, noise.folds.training(0)
    model = registry.create("binary", name)
    model.fit(data.train.filter(learnt), data.labels.filter(learnt), data.context(learnt))
    chances = model.predict(data.train.filter(~learnt)).values
    margins = (np.log(chances / (1 - chances)) - getattr(model, "shift", 0)) / getattr(
        model, "slope", 1
    )
    assert cross_validate(noise, Trial(name))[0][~learnt] == pytest.approx(margins, abs=1e-6)


def test_a_left_out_ad_never_meets_its_own_label(noise):
    small = draw(noise.data, 40, 2, 0)
    labels = small.data.labels.clone().scatter(3, 1 - small.data.labels[3])
    flipped = replace(small, data=replace(small.data, labels=labels))
    trial = Trial("svr-title-ig", one_out=True)
    assert cross_validate(small, trial)[0][3] == cross_validate(flipped, trial)[0][3]


def test_the_feature_sets(podium):
    sizes = {row["name"]: row["columns"] for row in podium("features", "bikes", "--json").json}
    assert list(sizes) == ["title-counts", "title-tfidf", "body-counts", "body-tfidf"]
    assert sizes["title-tfidf"] == len(TermVectors().fit(load("bikes").train["title"]).idf_)
