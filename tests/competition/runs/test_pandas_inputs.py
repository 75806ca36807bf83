"""Folds and predictions as pandas gives them, and what a run must not record."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from competition import InputError, add, cv, example, load


@pytest.fixture
def data(podium):
    return load(example("parcels", "regression", rows=100), metric="rmse")


def test_a_nullable_column_of_folds(data):
    folds = pd.Series([None, *np.arange(99) % 2], dtype="Int64")
    assert cv(data, "baseline", split=folds).info.scores["rows"] == 99


def test_a_shuffled_series_is_not_taken_by_position(data):
    oof = data.labels.to_pandas() + 10
    with pytest.raises(InputError, match="sort_index"):
        add(data, oof[::-1])
    by_id = oof.set_axis(pd.Index(data.ids().to_list(), name="id"))
    assert add(data, by_id[::-1]).score == pytest.approx(10)


class Hosted(BaseEstimator):
    def __init__(self, api_key=None, token_pattern=None):
        self.api_key, self.token_pattern = api_key, token_pattern

    def fit(self, rows, y):
        return self

    def predict(self, rows):
        return np.ones(len(rows))


@pytest.mark.parametrize("settings", [{}, {"api_key": "made-up-2"}])
def test_a_key_is_not_recorded(data, settings):
    run = cv(data, Hosted("made-up-1", "a+"), settings, folds=2)
    [record] = Path().rglob("run.json")
    assert "made-up" not in record.read_text() and "token_pattern=a+" in run.info.label
