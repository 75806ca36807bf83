"""Runs of an earlier podium, which gave the same files other roles and other folds."""

import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from tests.competition.made_runs import STORE, make_data, make_run


@pytest.fixture
def ids(podium, monkeypatch):
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 20)
    data = make_data("data", "bikes", 100)
    runs = [make_run(data, name, 2, folds=2, source="older") for name in "ab"]
    shutil.rmtree(STORE.folder)
    for run in runs:
        STORE.save(replace(run, info=replace(run.info, data="another fingerprint")))
    return [run.info.id for run in runs]


@pytest.mark.parametrize("given", [[], ["--data", "data"]])
def test_they_open_in_every_command(podium, ids, given):
    assert len(podium("leaderboard", "bikes", *given, "--json").json) == 2
    for command, *more in (["compare", *ids], ["report"], ["blend", *ids]):
        result = podium(command, "bikes", *given, *more)
        assert result.code == 0, result.err
    assert podium("submission", "bikes", "--data", "data", "--run", ids[0]).code == 0


def test_they_are_refused_once_a_file_has_changed(podium, ids):
    pl.read_csv("data/test.csv", infer_schema=False).reverse().write_csv("data/test.csv")
    result = podium("submission", "bikes", "--data", "data", "--run", ids[0], "--out", "s.csv")
    assert result.code == 2 and "other data" in result.err and not Path("s.csv").exists()


def test_they_are_refused_for_other_labels(podium, ids):
    other = ["--data", "data", "--positive", "0"]
    result = podium("submission", "bikes", *other, "--run", ids[0])
    assert result.code == 2 and "other data" in result.err
