"""What every registered binary model must do."""

import pickle
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from competition.core.contest import Contest
from competition.data.load import from_frames
from features.roles import Roles
from models.ads import MODELS

pytestmark = [
    pytest.mark.parametrize("name", MODELS),
    # LightGBM 4.6 imports matplotlib, whose older versions warn as they load.
    pytest.mark.filterwarnings("error", "ignore:.* deprecated - use "),
]


def table(rows, roles, **columns):
    frame = pl.DataFrame({"y": [0, 1] * (rows // 2)}).with_columns(**columns)
    return from_frames(Contest("other", "binary", "auc", roles, "stack"), frame, frame.drop("y"))


def same(name, first, second):
    """Dense matrix products round differently with the number of rows. The others are exact."""
    return np.allclose(first, second, rtol=0, atol=1e-5 if name == "ad-kernel" else 0)


def proper(values, rows):
    return values.shape == (rows,) and ((values >= 0) & (values <= 1)).all()


def test_a_row_has_one_answer_whatever_is_asked_with_it(name, ads, fit):
    model = fit(name, ads)
    whole = model.predict(ads.test).values
    assert proper(whole, len(ads.test))
    assert len(set(whole)) > 10
    assert same(name, model.predict(ads.test.reverse()).values, whole[::-1])
    assert same(name, model.predict(ads.test[7:8]).values, whole[7])
    assert len(model.predict(ads.test.clear())) == 0
    assert (pickle.loads(pickle.dumps(model)).predict(ads.test).values == whole).all()
    assert (fit(name, ads, threads=2).predict(ads.test).values == whole).all()


@pytest.mark.parametrize("split", ["time", "random"])
def test_no_later_ad_changes_a_prediction(name, ads, fit, split):
    if split == "random":
        training = np.arange(len(ads.train)) % 3 > 0
        train, test = ads.train.filter(training), ads.train.filter(~training)
        ads = replace(ads, train=train, labels=ads.labels.filter(training), test=test)
        ads = replace(ads, contest=replace(ads.contest, split=split))
    earlier = ads.test.filter(pl.col("posted") <= pl.col("posted").median())
    whole = fit(name, ads).predict(ads.test).values[ads.test["id"].is_in(earlier["id"].to_list())]
    # The split stays, since the length of the test period sets that of the inner windows.
    context = replace(replace(ads, test=earlier).context(), splitter=ads.splitter())
    model = MODELS[name].create().fit(ads.train, ads.labels, context)
    assert same(name, model.predict(earlier).values, whole)


def test_learns_a_telling_word_under_any_column_names(name, fit):
    word = pl.when(pl.col("y") == 1).then(pl.lit("shiny bell")).otherwise(pl.lit("rusty bell"))
    data = table(60, Roles("y", text=("head", "more")), head=word, more=word)
    values = fit(name, data).predict(data.test).values
    if name == "random":
        assert 0.3 < roc_auc_score(data.labels, values) < 0.7
    else:
        assert ((values > 0.5) == data.labels.to_numpy()).all()


@pytest.mark.parametrize("rows", [2, 12, 60])
def test_copes_with_columns_that_are_absent_or_empty(name, rows, fit):
    nothing = pl.lit(None, pl.String)
    roles = Roles("y", None, "t", "g", ("a", "b"), ("n",), ("c",))
    for data in (
        table(rows, Roles("y", numbers=("n",)), n=pl.int_range(rows)),
        table(rows, Roles("y", text=("a",)), a=pl.lit("the")),
        table(rows, roles, **dict.fromkeys("tgabnc", nothing)),
        table(rows, roles, t=datetime(2022, 1, 1), **dict.fromkeys("gabnc", pl.lit("1"))),
    ):
        assert proper(fit(name, data).predict(data.test).values, rows)


def test_copes_with_one_class_or_one_positive(name, ads, fit):
    for positives in (0, 1):
        labels = pl.Series(np.arange(40) < positives).cast(pl.Int8)
        values = (
            fit(name, replace(ads, train=ads.train[:40], labels=labels)).predict(ads.test).values
        )
        assert proper(values, len(ads.test))
        assert name == "random" or np.median(values) < 0.5
