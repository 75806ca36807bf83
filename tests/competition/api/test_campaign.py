"""What a competitor reads on the way: names, frames, marks and hints."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from competition import (
    InputError,
    add,
    cv,
    example,
    from_frames,
    load,
    predict,
    submission,
)
from competition.results.names import short_names
from competition.runs.run import run_id


@pytest.fixture
def data(podium):
    return load(example("parcels", rows=200))


def test_short_names_show_the_setting_that_a_grid_varies(data):
    run, runs = cv(data, "baseline", folds=2), []
    for i, (rate, leaves) in enumerate([(0.05, 4), (0.05, 16), (0.02, 16), (0.05, 31)]):
        changed = {"learning_rate": rate, "n_estimators": 300, "num_leaves": leaves}
        info = replace(run.info, id=run_id(i), model="mine.py:model", changed=changed)
        runs.append(replace(run, info=info))
    shown = [name.split()[1] for name in short_names(runs)]
    assert shown == ["num_leaves=4", "num_leaves=16", "learning_rate=0.02", "num_leaves=31"]


def test_an_id_of_several_columns_stays_several_columns(podium):
    rows = pd.DataFrame([(c, w) for c in ("a,b", "c") for w in range(30)], columns=["city", "week"])
    rows["rain"] = np.random.default_rng(0).normal(size=len(rows))
    train, test = rows[rows.week % 3 > 0], rows[rows.week % 3 == 0]
    sample = test[["city", "week"]].assign(cases=0.5)
    data = from_frames(train.assign(cases=train.rain * 2), test, sample=sample, metric="mae")
    run = cv(data, "baseline", folds=2)
    for frame in (run.test.to_pandas(), predict(data, "baseline")):
        assert list(frame.columns) == ["city", "week", "cases"]
        assert frame["city"].tolist() == test["city"].tolist()
        assert frame["week"].astype(int).tolist() == test["week"].tolist()
    again = add(data, run.oof.to_pandas(), run.test.to_pandas(), "again", folds=2)
    assert again.score == pytest.approx(run.score)


def test_a_run_in_place_of_a_model_gets_the_remedy(data):
    run = cv(data, "baseline", folds=2, name="floor")
    for name in ("best", "floor"):
        with pytest.raises(InputError, match="run= in Python"):
            submission(data, name)
        assert submission(data, run=name).run.info.id == run.info.id
    with pytest.raises(InputError, match=r"run\.test\.to_pandas"):
        predict(data, run)


def test_the_leaderboard_does_not_call_a_likely_leak_the_best(podium, data):
    cv(data, "baseline", folds=2)
    assert add(data, 0.9 * data.labels.to_numpy(), name="leak", folds=2).doubts
    lines = podium("leaderboard", "parcels").out.splitlines()
    assert next(line for line in lines if " leak " in line).endswith("too good?")


def test_a_zip_says_that_its_description_is_not_read(podium, data):
    shutil.make_archive("one", "zip", "parcels")
    shutil.copy("one.zip", "other.zip")
    podium("init", "one.zip")
    assert "contest.toml is not read" in podium("models", "one.zip").err
    for contest in ("other.zip", "contest.toml"):
        assert "is not read" not in podium("models", contest).err


def test_wide_data_and_logs_are_shown_briefly(podium):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 31))).add_prefix("x")
    assert repr(from_frames(wide, target="x30", metric="rmse")).endswith("x11 and 18 more>")
    shop = load(example("shop", "recommendation", rows=500), metric="map@10", horizon="14d")
    assert repr(shop).endswith(f"interactions and {len(shop.test):,} users to predict>")
