from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks import series
from competition import cv, from_frames, predict
from features.context import Context, as_rows
from features.roles import ROW
from features.series.panel import Panel
from features.timeline import Timeline
from models.forecast import MODELS
from models.forecast.portfolio import portfolio
from models.forecast.recursive import Recursive
from models.predictions import Values

QUICK = {"rows": 2_000, "n_estimators": 20}
every_model = pytest.mark.parametrize("name", MODELS)


def settings(name):
    return QUICK if name in ("forecast", "lag-trees") else {}


def contest(made, **options):
    test = made.test.drop(made.targets)
    return from_frames(made.train, test, target=list(made.targets), metric=made.metric, **options)


def score(made, data, name):
    values = predict(data, name, settings(name))[list(made.targets)].to_numpy()
    y = pl.Series(made.test[list(made.targets)].to_numpy().squeeze().astype(float))
    return data.contest.find_metric().score(y, Values(values, made.targets))


@pytest.mark.parametrize(
    ("kind", "count", "share"),
    [
        (series.random_walks, 200, 1.02),
        (series.cumulative_counts, 60, 0.8),
        (series.yearly_shifts, 8, 1.0),
        (series.mostly_zeros, 30, 0.9),
        (series.short_history, 50, 0.9),
        (series.intraday, 10, 0.9),
        (series.ragged, 30, 0.95),
        (series.covariates, 1, 0.2),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_default_is_never_clearly_worse_than_naive(kind, count, share):
    made = kind(np.random.default_rng(5), count)
    data = contest(made)
    assert data.contest.model == "forecast"
    assert score(made, data, "forecast") < share * score(made, data, "naive")


@every_model
def test_changing_a_later_label_changes_no_earlier_prediction(name, few_trials):
    data = contest(series.ragged(np.random.default_rng(0), 10))
    run = cv(data, name, settings(name), folds=2, runs=None)
    rows, first = run.rows["row"].to_numpy(), run.rows["fold"].to_numpy() == 0
    labels = data.labels.clone().scatter(rows, 1000.0)
    again = cv(replace(data, labels=labels), name, settings(name), folds=2, runs=None)
    assert np.array_equal(run.oof.values[first], again.oof.values[first])
    assert not np.allclose(run.oof.values[~first], again.oof.values[~first])


@every_model
def test_a_validation_row_is_predicted_as_a_test_row_at_its_distance(name, few_trials):
    made = series.mostly_zeros(np.random.default_rng(0), 10)
    run = cv(contest(made), name, settings(name), folds=2, runs=None)
    last = run.rows["fold"].to_numpy() == 1
    held_out = np.isin(np.arange(len(made.train)), run.rows["row"].to_numpy()[last])
    earlier = made._replace(train=made.train.filter(~held_out), test=made.train.filter(held_out))
    assert earlier.test["date"].n_unique() == made.test["date"].n_unique()
    tested = predict(contest(earlier), name, settings(name))["y"]
    assert np.allclose(tested, run.oof.values[last, 0])


@every_model
@pytest.mark.parametrize("y", [[0.0] * 6, [3, 1, 4, 1, 5, 9], [-1e12, 2e12, 0, 1e-9, 5, 7]])
def test_a_short_or_odd_history_gives_finite_values_on_a_frame(name, y):
    rows = series.table("d", {}, y=np.zeros((1, 9))).select("date").to_pandas()
    values = MODELS[name].create().fit(rows[:6], y).predict(rows[6:]).values
    assert values.shape == (3, 1) and np.isfinite(values).all() and (any(y) or not values.any())


@every_model
def test_threads_change_nothing_and_a_new_series_is_like_its_group(name, few_trials):
    sizes = 10.0 ** (np.arange(20) // 5)[:, None] * np.random.default_rng(0).uniform(
        1, 1.2, (20, 60)
    )
    made = series.cut(series.table("d", series.names(20), y=sizes), 7, "rmsle")
    is_new = (pl.col("shop") == "s0") & (pl.col("item") == "i3")
    data = contest(made._replace(train=made.train.filter(~is_new)))
    model = MODELS[name].create().with_params(settings(name))
    one, two = (
        model.fit(data.train, data.labels, data.context(threads=n)).predict(data.test).values
        for n in (1, 2)
    )
    assert np.array_equal(one, two)
    new = one[data.test.filter(is_new)[ROW].to_numpy() - len(data.train)]
    assert ((new > 400) & (new < 2000)).all()


@pytest.mark.parametrize("y", [np.arange(20) ** 2, np.arange(40).clip(max=20), np.arange(30) - 50])
def test_a_lone_running_total_is_forecast(y):
    rows = series.table("d", {}, y=np.zeros((1, len(y) + 3))).select("date")
    model = MODELS["forecast"].create().with_params(QUICK).fit(rows[:-3], y)
    values = model.predict(rows[-3:]).values
    assert np.isfinite(values).all() and (values >= y[-1]).all()


def test_running_totals_do_not_fall_and_zeros_stay_zeros():
    made = series.cumulative_counts(np.random.default_rng(1), 30)
    last = made.train.group_by("province", "region").agg(last=pl.col("cases").last())
    last = made.test.join(last, ["province", "region"], nulls_equal=True, maintain_order="left")
    assert (predict(contest(made), "additive")["cases"] >= last["last"].to_numpy()).all()
    zeros = series.mostly_zeros(np.random.default_rng(1), 10)._replace(metric="smape")
    assert (predict(contest(zeros), "additive")["y"] == 0).mean() > 0.5


def test_days_without_a_sale_do_not_pass_for_a_yearly_season():
    made = series.mostly_zeros(np.random.default_rng(10))
    recent = made.train.group_by("shop", "item", maintain_order=True).agg(
        pl.col("y").tail(56).mean()
    )
    errors = made.test["y"].to_numpy() - recent["y"].to_numpy().repeat(28)
    assert score(made, contest(made), "additive") < 1.02 * np.sqrt(np.mean(errors**2))


def test_recursive_trees_continue_steady_totals_across_gaps():
    y = np.linspace(1, 2, 10)[:, None] * np.arange(100, 170)
    made = series.cut(series.table("d", series.names(10), y=y), 10, "rmse")
    data = contest(made._replace(train=made.train.filter(pl.int_range(pl.len()) % 9 > 0)))
    forecast = Recursive("none")(Panel(data.train, data.labels.to_numpy(), data.context()))
    assert np.allclose(forecast(data.test), made.test["y"], rtol=0.005)
    assert np.array_equal(forecast(data.test[::7]), forecast(data.test)[::7])


def test_public_holidays_are_learnt_where_a_column_names_countries():
    made = series.yearly_shifts(np.random.default_rng(0), 8)
    hidden = pl.col("country") + "ish"
    unnamed = made._replace(
        train=made.train.with_columns(hidden), test=made.test.with_columns(hidden)
    )

    def roughness(made):
        """The error apart from each series' level, which the next year shifts."""
        errors = np.log(predict(contest(made), "additive")["y"] / made.test["y"].to_numpy())
        return errors.to_numpy().reshape(8, -1).std(axis=1).mean()

    assert roughness(made) < 0.97 * roughness(unnamed)


def test_auto_tries_table_models_only_where_there_are_windows_enough():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 4, 9), eager=True).to_frame("day")
    rows, y = as_rows(days), pl.Series(np.arange(100.0))

    def names(horizon):
        timeline = Timeline.measure(rows, None, "day", horizon=horizon)
        context = replace(Context.of(rows), task="regression", timeline=timeline)
        return {name for name, _ in portfolio(rows, y, context)}

    assert "lightgbm" in names(horizon=10) - names(horizon=40)
