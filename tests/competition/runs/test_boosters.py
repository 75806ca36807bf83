"""Bare XGBoost, LightGBM and CatBoost estimators. CI installs the first and the last."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from competition import InputError, cv, from_frames
from competition.runs.model_spec import make_spec
from features.roles import ROW

pytestmark = pytest.mark.usefixtures("one_penalty")

PREFIXES = {"lightgbm": "LGBM", "xgboost": "XGB", "catboost": "CatBoost"}


@pytest.fixture(params=PREFIXES)
def booster(request, podium):
    library = pytest.importorskip(request.param)

    def make(kind="Classifier", **params):
        params = {"n_estimators": 20, "learning_rate": 0.3, "max_depth": 3} | params
        return getattr(library, PREFIXES[request.param] + kind)(**params)

    make.library = request.param
    return make


def table(count=300, seed=0):
    random = np.random.default_rng(seed)
    city = random.choice([*"abcdef", None], count)
    size = np.where(random.random(count) < 0.1, np.nan, random.normal(size=count))
    rows = pd.DataFrame({"city [name]": city, "size": size, "code": random.poisson(9, count)})
    signal = rows["city [name]"].isin(["b", "e"]) | rows["city [name]"].isna()
    return rows, signal.to_numpy() + random.normal(0, 0.1, count)


def fitted(data, estimator, split=None):
    model = make_spec(data.contest, estimator).model
    return model.fit(data.train, data.labels, data.context(split=split))


@pytest.mark.parametrize(
    ("metric", "kind", "targets", "floor"),
    [
        ("auc", "Classifier", lambda v: {"y": v > 0.5}, 0.95),
        (
            "accuracy",
            "Classifier",
            lambda v: {"y": ["rare", *np.where(v > 0.5, "p", "q")[1:]]},
            0.9,
        ),
        ("auc", "Classifier", lambda v: {"y": 1 * (v > 0.5), "z": 1 * (v < 0.5)}, 0.95),
        ("r2", "Regressor", lambda v: {"y": v, "z": -v}, 0.8),
        ("rmsle", "Regressor", lambda v: {"y": np.exp(v + 3)}, -0.2),
    ],
    ids=["binary", "multiclass", "multilabel", "several", "rmsle"],
)
def test_every_task_with_weights_and_extra_rows(booster, metric, kind, targets, floor):
    (rows, value), (more, more_value) = table(), table(60, seed=1)
    train = rows.assign(**targets(value), w=np.arange(300) % 3 + 1.0)
    extra, test = more.assign(**targets(more_value), w=1.0), table(40, seed=2)[0]
    test.loc[0, "city [name]"] = "unseen"
    names = list(targets(value))
    data = from_frames(train, test, target=names, metric=metric, weight="w", extra=extra)
    run = cv(data, booster(kind, early_stopping_rounds=3), folds=2, runs=None)
    assert data.contest.find_metric().sign * run.score > floor and len(run.test) == 40
    assert booster.library in run.info.versions and not Path("catboost_info").exists()


def test_weights_reach_the_fit(booster):
    rows, _ = table()
    y = np.arange(300) % 2
    data = from_frames(rows.assign(y=y, w=1 + 19.0 * y), target="y", metric="logloss", weight="w")
    assert fitted(data, booster()).predict(data.train).values.mean() > 0.75


def test_it_stops_on_the_latest_training_rows_and_refits_on_all(booster):
    rows, _ = table()
    days = pd.date_range("2020-01-01", periods=340)
    train = rows.assign(day=days[:300], y=np.random.default_rng(3).normal(size=300))
    data = from_frames(train, rows[:40].assign(day=days[300:]), target="y")
    estimator = booster("Regressor", n_estimators=400, early_stopping_rounds=5)
    stopped = fitted(data, estimator, "time").estimator
    splits = stopped._splits(data.labels.to_numpy())
    assert splits[0][1].max() == data.train[ROW].max()
    assert all(train.max() < valid.min() for train, valid in splits)
    assert stopped.model_.get_params()["n_estimators"] < 60  # the target is noise
    every = fitted(data, booster("Regressor", early_stopping_rounds=0), "time").estimator
    assert every.model_.get_params()["n_estimators"] == 20


def test_categories_are_native_and_may_be_named(booster):
    rows, value = table()
    data = from_frames(rows.assign(y=value, code=rows["code"] + 0.5), target="y")
    key = {"lightgbm": "categorical_feature", "catboost": "cat_features"}.get(booster.library)
    model = fitted(data, booster("Regressor", **({key: ["code", "city [name]"]} if key else {})))
    frame = model.encoder.transform(data.train)
    assert list(frame.select_dtypes("category")) == ["city__name_", *(["code"] if key else [])]
    assert frame["size"].isna().any()
    for wrong, message in [(["cod"], "Did you mean 'code'"), ([0], "must name")] if key else []:
        with pytest.raises(InputError, match=message):
            fitted(data, booster("Regressor", **{key: wrong}))


def test_modes_without_early_stopping_or_categories(booster):
    rows, value = table()
    data = from_frames(rows.assign(y=value, note=["a b c d e", "f g h i j"] * 150), target="y")
    modes = {
        "lightgbm": [{"boosting_type": "dart"}, {"num_iterations": 30, "early_stopping": 2}],
        "xgboost": [{"tree_method": "exact"}, {"booster": "gblinear", "max_depth": None}],
        "catboost": [
            {"use_best_model": True, "od_type": "Iter", "od_wait": 2, "silent": True},
            {"text_features": ["note"]},
        ],
    }
    for params in modes[booster.library]:
        predicted = fitted(data, booster("Regressor", **params)).predict(data.train).values
        assert np.corrcoef(predicted.ravel(), value)[0, 1] > 0.9


def test_every_built_in_range_can_be_set(booster):
    rows, value = table()
    data = from_frames(rows.assign(y=value), target="y")
    spec = make_spec(data.contest, booster("Regressor", reg_lambda=2))
    highest = {key: limits.high for key, limits in spec.model.search_space().items()}
    tuned = spec.with_params(data.contest, highest)
    assert len(highest) >= 5 and tuned.changed.items() >= highest.items()
    assert np.ptp(
        tuned.model.fit(data.train, data.labels, data.context()).predict(data.train).values
    )


def test_monotone_constraints_stay_with_their_column(booster):
    rows, _ = table()
    rows = rows.assign(y=rows["code"] + rows["size"].fillna(0)).rename(
        columns={"code": "room count"}
    )

    def effect(columns, constraints):
        data = from_frames(rows[[*columns, "y"]], target="y")
        model = fitted(data, booster("Regressor", monotone_constraints=constraints))
        moved = data.train.with_columns(data.train["room count"] + 4)
        return (model.predict(moved).values - model.predict(data.train).values).max()

    mixed = ["room count", "size", "city [name]"]
    assert effect(mixed, {"room count": -1}) <= 0 < effect(mixed, {"size": -1})
    by_position = (-1, 0) if booster.library == "xgboost" else [-1, 0]
    assert effect(mixed[:2], by_position) <= 0
    for wrong in ([-1, 0, 0], "(-1,0,0)"):
        with pytest.raises(InputError, match="by position"):
            effect(mixed, wrong)
    with pytest.raises(InputError, match="Only numbers"):
        effect(mixed, {"city [name]": 1})
    with pytest.raises(InputError, match="Did you mean 'size'"):
        effect(mixed, {"sise": 1})


def test_other_estimators_positions_are_refused_too(podium):
    from sklearn.ensemble import HistGradientBoostingRegressor

    rows, value = table()
    data = from_frames(rows.assign(y=value), target="y")
    with pytest.raises(InputError, match="interaction_cst gives columns by position"):
        fitted(data, HistGradientBoostingRegressor(interaction_cst=[{0, 1}]))
