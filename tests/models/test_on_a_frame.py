"""Models alone on a frame, as in scikit-learn. Data is generated."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from features.context import Context
from features.roles import Roles
from features.tabular.target_encoding import TargetEncoder
from models import registry

ADS = pd.DataFrame({"title": ["a shiny new road bike", "a rusty old road bike"] * 20})
LOG = pd.DataFrame({"query": ["gears of war", "halo 3"] * 10, "user": ["ann", "bo"] * 10})
CLICKS = ["gears", "halo"] * 10


@pytest.mark.parametrize("name", ["stack", "ad-kernel", "ad-lightgbm", "nb-title"])
@pytest.mark.parametrize("y", [[2, 1] * 20, [0.9, 0.1] * 20, ["yes", "no"] * 20, [1, 0]])
def test_an_ad_model_refuses_labels_that_are_not_a_zero_or_one_for_each_row(name, y):
    with pytest.raises(ValueError, match="a label of 0 or 1 for each row"):
        registry.create("binary", name).fit(ADS, y)


def test_an_ad_model_takes_booleans():
    model = registry.create("binary", "nb-title").fit(ADS, pd.Series([True, False] * 20))
    assert model.predict(ADS[:2]).values.round().tolist() == [1, 0]


@pytest.mark.parametrize("y", [CLICKS[:3], [None, *CLICKS[1:]], np.array([1, np.nan] * 10)])
def test_a_search_model_refuses_a_row_without_an_item(y):
    with pytest.raises(ValueError, match="an item id for each row"):
        registry.create("ranking", "query-nb").fit(LOG, y)


@pytest.mark.parametrize("name", ["query-nb", "rerank", "letters-nb"])
def test_a_search_model_reads_a_categorical_query(name):
    rows = LOG.astype("category")
    model = registry.create("ranking", name).fit(rows, CLICKS)
    assert model.predict(rows[:2]).top(1).to_list() == [["gears"], ["halo"]]


@pytest.mark.parametrize("name", ["rerank", "embedding"])
def test_a_search_model_takes_a_context_of_plain_frames(name):
    rows = pl.from_pandas(LOG)
    context = Context(Roles("item", query="query", group="user"), rows.clear())
    model = registry.create("ranking", name).fit(rows, CLICKS, context)
    asked = rows[:2].with_columns(user=pl.lit("new"))
    assert model.predict(asked).top(1).to_list() == [["gears"], ["halo"]]


@pytest.mark.parametrize("name", ["baseline", "linear"])
@pytest.mark.parametrize("y", [[1, 0], [1, np.nan] * 20, ["a", "b", None, "a"] * 10])
def test_a_table_model_refuses_a_row_without_a_label(name, y):
    with pytest.raises(ValueError, match="a label for each row"):
        registry.create("binary", name).fit(ADS, y)


def test_a_step_refuses_a_row_without_a_label():
    with pytest.raises(ValueError, match="a label for each row"):
        TargetEncoder().fit(ADS, [1, 0, 1, np.nan] * 10)


def test_the_labels_values_give_the_task_however_pandas_holds_them():
    model, prices = registry.create("regression", "baseline"), np.arange(40) / 2
    as_objects = model.fit(ADS, pd.Series(prices, dtype=object)).predict(ADS[:1])
    assert as_objects.values.tolist() == [[prices.mean()]]
    as_a_column = model.fit(ADS, pd.DataFrame({"y": ["no", "no", "no", "yes"] * 10}))
    assert as_a_column.predict(ADS[:1]).values.tolist() == [0.25]


def test_a_duration_is_a_number():
    rows = pd.DataFrame({"wait": pd.to_timedelta(np.arange(100), "D")})
    model = registry.create("binary", "linear").fit(rows, np.arange(100) > 49)
    assert model.predict(rows.iloc[[0, 99]]).most_likely().tolist() == [0, 1]
