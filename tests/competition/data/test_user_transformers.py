"""A user's feature steps that need labels, and chains of steps. Data is generated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import TargetEncoder

from competition import InputError, cv, from_frames, predict
from competition.data.user_features import in_fold
from competition.runs.folds import make_folds


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(features=None, levels=400, effect=0.0, labels=None):
    random = np.random.default_rng(0)
    shop = random.integers(levels, size=1200)
    rows = pd.DataFrame({"x": random.normal(size=1200), "shop": [f"s{at}" for at in shop]})
    y = rows.x + effect * random.normal(size=levels)[shop] + random.normal(size=1200)
    train = rows[:900].assign(y=y[:900] if labels is None else labels(y[:900].to_numpy()))
    return from_frames(train, rows[900:], target="y", metric="rmse", features=features)


class ShopMean:
    def fit(self, rows, y):
        self.means, self.mean = y.groupby(rows.shop).mean(), y.mean()

    def transform(self, rows):
        return rows.assign(shop_mean=rows.shop.map(self.means).fillna(self.mean))


class OnlyNew(ShopMean):
    def transform(self, rows):
        return super().transform(rows)[["shop_mean"]]


class Merging(ShopMean):
    def transform(self, rows):
        made = super().transform(rows)
        return made.sort_values("shop_mean").reset_index(drop=True)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
@pytest.mark.parametrize("levels", [8, 400])
def test_a_naive_target_encoder_of_noise_leaves_the_score_unchanged(model, levels):
    plain, encoded = (cv(make(f, levels), model, folds=3, seed=1).score for f in (None, ShopMean))
    assert encoded == pytest.approx(plain, rel=0.02)


def test_linear_models_leave_out_an_encoding_of_whole_number_codes():
    class CodeMean(ShopMean):
        def fit(self, rows, y):
            super().fit(rows.assign(shop=rows.code), y)

        def transform(self, rows):
            return rows.assign(code_mean=rows.code.map(self.means))

    def coded(rows):
        return rows.assign(code=rows.shop.str[1:].astype(int) % 25).drop(columns="shop")

    assert in_fold(make([coded, CodeMean]), None, None).target_encodings == ("code_mean",)


@pytest.mark.parametrize("step", [ShopMean(), OnlyNew, Merging])
def test_each_way_of_returning_the_column_gives_the_same_rows(step):
    expected, found = (in_fold(make(one, 30, 2.0), None, None) for one in (ShopMean, step))
    assert found.every_row.equals(expected.every_row)
    assert np.corrcoef(found.train["shop_mean"], found.labels)[0, 1] > 0.7


def test_no_row_gets_a_value_from_its_own_label_or_a_validation_label():
    data = make(ShopMean, 30)
    training = make_folds(data).train_mask(0)
    own = int(training.argmax())
    changed = make(ShopMean, 30, labels=lambda y: y + 100 * (~training | (np.arange(900) == own)))
    hidden = make(ShopMean, 30, labels=lambda y: y + 100 * ~training)
    before, after, same = (
        in_fold(one, training, None).every_row for one in (data, changed, hidden)
    )
    assert before.equals(same)
    assert before["shop_mean"][own] == after["shop_mean"][own] and not before.equals(after)


def test_a_scikit_learn_transformer_adds_its_columns():
    step = make_column_transformer((TargetEncoder(), ["shop"]))
    roles = in_fold(make(step), None, None).contest.roles
    assert (roles.numbers, roles.categories) == (("x", "ColumnTransformer 0"), ("shop",))
    assert len(predict(make(step), "linear")) == 300


def test_steps_are_chained_in_order():
    def first(rows):
        return rows.assign(double=2 * rows.x)

    def last(rows):
        return rows.assign(total=rows.double + rows.shop_mean)

    rows = in_fold(make([first, ShopMean, last]), None, None).every_row
    assert np.allclose(rows["total"], 2 * rows["x"] + rows["shop_mean"])


def test_models_and_seeds_share_the_fits_of_a_fold():
    class Counted(ShopMean):
        def fit(self, rows, y):
            with Path("fits").open("a") as file:
                file.write(".")
            super().fit(rows, y)

    data = make(Counted)
    cv(data, "linear", folds=2)
    fits = Path("fits").read_text()
    cv(data, "baseline", folds=2, repeats=2)
    assert Path("fits").read_text() == fits


def test_a_run_is_not_reused_after_a_file_that_the_step_reads_has_changed():
    class Scaled(ShopMean):
        def transform(self, rows):
            return rows.assign(x=rows.x * float(Path("scale").read_text()))

    scores = []
    for scale in "10":
        Path("scale").write_text(scale)
        scores.append(cv(make(Scaled), "linear", folds=2).score)
    assert scores[1] > 1.3 * scores[0]


def test_a_failing_transformer_is_named_before_any_model_is_fitted():
    class Short(ShopMean):
        def transform(self, rows):
            return rows[1:]

    with pytest.raises(InputError, match=r"Short got .* Keep every row"):
        make(Short)
