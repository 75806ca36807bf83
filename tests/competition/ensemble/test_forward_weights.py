"""Under the time split, no fold's blend may depend on its own labels or on later ones."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from competition.core.metrics import find_metric
from competition.ensemble.blend import blend
from competition.results.groups import RunGroup
from tests.competition.made_runs import make_data, make_run


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr("competition.core.bootstrap.RESAMPLES", 30)
    return make_data(tmp_path, "bikes")


def runs_of(data, skills, folds=2):
    return [
        make_run(data, name, skill, "time", folds, keep=False) for name, skill in skills.items()
    ]


def blended(data, runs):
    return blend(data, RunGroup(runs, find_metric("auc")))


@pytest.mark.parametrize(
    ("skills", "expected"),
    [
        ({"a": 1, "b": 2, "random": 0, "tuned": 3}, [0, 1]),
        ({"a": 2, "stack": 1, "tuned": 3}, [1]),
    ],
)
def test_the_first_fold_gets_the_default_model_or_else_all_but_baselines(data, skills, expected):
    runs = runs_of(data, skills)
    runs[-1] = replace(runs[-1], info=replace(runs[-1].info, tuned_on=[0]))
    first = runs[0].validation.fold == 0
    mean = np.mean([runs[at].oof.values[first] for at in expected], axis=0)
    assert blended(data, runs).oof.values[first] == pytest.approx(mean)


@pytest.mark.parametrize("fold", [0, 1, 2])
def test_a_fold_is_blended_the_same_when_its_own_and_later_labels_are_flipped(data, fold):
    runs = runs_of(data, {"a": 1, "b": 1, "c": 1}, folds=4)
    label, later = pl.col("label"), pl.col("fold") >= fold
    rows = runs[0].rows.with_columns(label=pl.when(later).then(1 - label).otherwise(label))
    before, after = blended(data, runs), blended(data, [replace(run, rows=rows) for run in runs])
    watched = runs[0].validation.fold <= fold
    assert np.array_equal(before.oof.values[watched], after.oof.values[watched])
    assert not np.array_equal(before.test.values, after.test.values)


def test_a_poor_first_fold_does_not_cost_the_submission_its_mix(data):
    runs = runs_of(data, {"a": 1.5, "b": 1.5, "stack": 0})
    a, b, noise = (member["weight"] for member in blended(data, runs).info.scores["members"])
    assert min(a, b) > 0.2 > noise


@pytest.mark.parametrize("folds_won", [[0], [0, 1, 2]])
def test_the_blend_leans_to_the_default_model_unless_the_windows_agree(data, folds_won):
    default, lucky = runs_of(data, {"stack": 1, "lucky": 4}, folds=3)
    won = np.isin(default.validation.fold, folds_won).reshape(lucky.oof.values.shape)
    values = np.where(won, lucky.oof.values, default.oof.values)
    runs = [default, replace(lucky, oof=lucky.oof.with_values(values))]
    # As a run of another model, the same predictions get only the weight that the rows give them.
    renamed = [replace(default, info=replace(default.info, model="other")), runs[1]]
    leaning, plain = (blended(data, pair).info.scores for pair in (runs, renamed))
    moved = leaning["members"][0]["weight"] - plain["members"][0]["weight"]
    assert moved > 0.1 if folds_won == [0] else moved == 0
    assert ("moved to the default model" in " ".join(leaning["verdict"])) == (moved > 0)
