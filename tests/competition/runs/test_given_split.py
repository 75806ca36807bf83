"""Own folds, and a log's split, hold for the contest."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from competition import InputError, add, cv, example, folds, load


@pytest.fixture
def split_of(podium):
    train = pd.read_csv(example("parcels", "regression", rows=120) / "train.csv", dtype=str)
    train = train.assign(kfold=np.arange(120) // 40)
    train.to_csv("parcels/train.csv", index=False)
    train[["id"]].assign(fold=train["kfold"]).to_csv("parcels/folds.csv", index=False)
    Path("mine.py").write_text("from sklearn.model_selection import KFold\nthree = KFold(3)")

    def split(*options, contest="parcels"):
        return podium("cv", contest, "--model", "baseline", *options, "--json").json["split"]

    return split


@pytest.mark.parametrize("form", ["kfold", "parcels/folds.csv", "mine.py:three"])
def test_own_folds_are_remembered_and_move_into_the_toml(split_of, podium, form):
    own = split_of("--split", form)
    assert own.startswith("own-") and split_of() == own == folds(load("parcels")).attrs["split"]
    assert podium("init", "parcels").code == 0
    shutil.move("parcels", "moved")
    assert split_of("--forget", contest="moved") == own
    assert split_of("--split", "random", contest="moved") == "random"
    assert split_of(contest="moved") == own


def test_a_named_split_ends_them_and_holds_once(split_of):
    own = cv(load("parcels", split="kfold"), "baseline").info.split
    assert split_of() == own
    assert split_of("--split", "matched") == "matched" and split_of() == "random"


@pytest.mark.parametrize("command", ["cv", "submission", "auto"])
def test_wrong_folds_are_not_remembered(split_of, podium, command):
    assert podium(command, "parcels", "--split", "kfolt").code == 2
    assert split_of() == "random"


def test_a_logs_split_is_remembered(podium):
    example("shop", "recommendation", 500)
    first = podium("cv", "shop", "--model", "popular", "--split", "random")
    assert first.code == 0 and "Assuming" not in first.err
    assert podium("cv", "shop", "--model", "popular", "--json").json["split"] == "random"
    assert load("shop").context().splitter.name == "random"


def test_errors_name_an_array_and_its_row(split_of, caplog):
    data, oof = load("parcels"), np.full(120, 30.0)
    with pytest.raises(InputError, match=r"^oof, row 7: the prediction is empty"):
        add(data, np.where(np.arange(120) == 7, np.nan, oof))
    with pytest.raises(InputError, match=r"^test, row 0: the prediction is empty"):
        add(data, oof, np.full(len(data.test), np.nan))
    add(data, oof, np.full(len(data.test), 30.0))
    assert "frame.csv" not in caplog.text


def test_own_folds_show_one_hash(split_of, podium):
    own = split_of("--split", "kfold")
    assert podium("leaderboard", "parcels", "--json").json[0]["setting"].endswith(f"{own} split")
