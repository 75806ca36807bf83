"""What every model for tables must do, on generated data."""

import pickle
from dataclasses import fields, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from features.roles import ROW
from features.splitters import Forward, Splitter
from models.registry import create
from models.tabular import ENTRIES

MODELS = [name for name in ENTRIES if name != "transformer"]  # it reads only text: see its tests
TASKS = ("binary", "multiclass", "multilabel", "regression")
every_model = pytest.mark.parametrize("name", MODELS)
every_learner = pytest.mark.parametrize("name", [name for name in MODELS if name != "baseline"])
every_task = pytest.mark.parametrize("task", TASKS)


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    with threadpool_limits({"blas": 1}):  # as in every fit that the kit makes
        yield


def assert_valid(values, task, rows):
    assert len(values) == rows and np.isfinite(values).all()
    if task != "regression":
        assert ((values > 0) & (values < 1)).all()
    if task == "multiclass":
        np.testing.assert_allclose(values.sum(axis=1), 1)


@every_learner
@every_task
def test_it_learns_and_gives_the_same_bytes_with_any_threads(problem, mixed, name, task):
    one, two = (problem(task, *mixed, text=("review",), threads=count) for count in (1, 2))
    assert one.gain(name) > 0.25
    assert one.predict(name).tobytes() == two.predict(name).tobytes()


@every_learner
@every_task
def test_shuffled_labels_score_no_better_than_the_baseline(problem, mixed, random, name, task):
    columns, score = mixed
    assert (
        -0.15
        < problem(task, columns, random.permutation(score), text=("review",)).gain(name)
        < 0.03
    )


@every_model
@every_task
def test_awkward_columns_do_no_harm(problem, random, name, task):
    score = random.normal(size=150)
    columns = {
        "good": score,
        "empty": pl.Series([None] * 150, dtype=pl.Float64),
        "no category": pl.Series([None] * 150, dtype=pl.String),
        "no text": pl.Series([None] * 150, dtype=pl.String),
        "no date": pl.Series([None] * 150, dtype=pl.Datetime),
        "constant": [7.0] * 150,
        "extreme": random.choice([1.7e308, -1.7e308, 1e-310, 0, np.inf, np.nan], 150),
        "outlier": [*random.normal(size=149), 1e300],
        "unseen": ["a", "b"] * 50 + [f"new {'9' * 400}{at}" for at in range(50)],
        "marks": ["", "?", None] * 50,
    }
    made = problem(task, columns, score, text=("no text", "marks"))
    assert_valid(made.predict(name), task, 50)
    assert name == "baseline" or made.gain(name) > 0.3


@every_learner
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e18, 0), (1, 1e12)])
def test_a_number_is_learnt_on_any_scale(problem, random, name, scale, offset):
    score = random.normal(size=150)
    assert problem("regression", {"x": score * scale + offset}, score).gain(name) > 0.7


@every_model
@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_target_may_be_on_any_scale(problem, random, name, scale):
    x = random.normal(size=90)
    usual, scaled = (problem("regression", {"x": x}, x * by).predict(name) for by in (1, scale))
    np.testing.assert_allclose(scaled / scale, usual, atol=0.2)


@every_model
@every_task
@pytest.mark.parametrize("rows", [2, 3, 5, 9])
def test_tiny_tables(problem, name, task, rows):
    at = np.arange(rows)
    columns = {"x": at * 1.0, "kind": [str(i % 2) for i in at], "note": [f"a b {i}" for i in at]}
    y = at % 2 * (1.0 if task == "regression" else 1)
    y = np.column_stack([y, at == 0, 0 * y]) if task == "multilabel" else y
    made = problem(task, columns, y=y, text=("note",))
    assert_valid(made.predict(name), task, rows - made.cut)


@every_learner
def test_without_a_varying_column_it_is_the_baseline(problem, random, name):
    made = problem("binary", {"x": [1.0] * 30}, random.normal(size=30))
    np.testing.assert_array_equal(made.predict(name), made.predict("baseline"))


@every_learner
def test_chinese_text(problem, random, name):
    y = random.integers(2, size=240)
    filler = random.choice(list("我们今天去了这家饭店的菜和服务都很一般"), (240, 2, 8))
    texts = [
        "".join([*a, ("难吃", "美味")[label], *b]) for (a, b), label in zip(filler, y, strict=True)
    ]
    assert problem("binary", {"text": texts}, y=y, text=("text",)).gain(name) > 0.6


@every_learner
def test_many_classes_with_rare_and_absent_ones(problem, random, name):
    y = random.integers(12, size=300)
    y[:10], y[-1] = np.arange(12, 22), 99
    columns = {"x": y + random.normal(0, 0.3, 300), "note": [f"about c{label}" for label in y]}
    made = problem("multiclass", columns, y=y, classes=100, text=("note",))
    proba = made.predict(name)
    assert_valid(proba, "multiclass", 100)
    assert proba.shape[1] == 100 and np.mean(proba.argmax(axis=1) == made.answers) > 0.8


@every_learner
def test_many_labels_with_rare_and_constant_ones(problem, random, name):
    x = random.uniform(0, 20, 300)
    y = (np.abs(x[:, None] - np.arange(24)) < 2).astype(np.int8)
    y[:, 20:], y[0, 20], y[-1, 21], y[:, 23] = 0, 1, 1, 1
    notes = [" ".join(f"tag{at}" for at in np.flatnonzero(row)) for row in y]
    made = problem("multilabel", {"x": x, "note": notes}, y=y, text=("note",))
    made.context = replace(made.context, classes=tuple(map(str, range(24))))
    proba = made.predict(name)
    assert_valid(proba, "multilabel", 100)
    assert np.mean((proba > 0.5) == made.answers) > 0.93
    assert proba[:, 21:23].max() < 0.01 and proba[:, 23].min() > 0.99


@every_learner
def test_several_targets(problem, random, name):
    x = random.normal(size=(240, 2))
    y = np.column_stack([x[:, 0], 1000 * x[:, 1], np.full(240, 5.0)])
    made = problem(
        "regression", {"a": x[:, 0], "b": x[:, 1]}, y=y, roles={"other_targets": ("z", "w")}
    )
    errors = np.abs(made.predict(name) - made.answers).mean(axis=0)
    assert (errors < [0.3, 300, 1e-9]).all()


@pytest.mark.parametrize(
    ("name", "loss", "best"),
    [(name, *case) for name in MODELS for case in [("squared", 20), ("squared-log", 1.5)]]
    # The other two have only squared error, as the manual says.
    + [(name, "absolute", 0) for name in ("baseline", "linear", "lightgbm", "mlp")],
)
def test_it_minimises_the_loss_that_it_is_given(problem, random, name, loss, best):
    made = problem("regression", {"x": random.random(300)}, y=[0.0, 0, 0, 0, 100] * 60, loss=loss)
    assert np.median(made.predict(name)) == pytest.approx(best, abs=5 if best == 20 else 1)


@every_learner
def test_ordered_classes_have_the_right_expected_index(problem, random, name):
    x = random.normal(size=240)
    made = problem("multiclass", {"x": x}, x, classes=5, loss="ordinal")
    proba = made.predict(name)
    assert_valid(proba, "multiclass", 80)
    assert np.abs(proba @ np.arange(5) - made.answers).mean() < 0.35


@every_learner
def test_under_the_time_split_no_later_row_changes_a_prediction(problem, mixed, name):
    columns, score = mixed
    columns["when"] = [datetime(2020, 1, 1) + timedelta(hours=7 * at) for at in range(360)]
    options = {
        "text": ("review",),
        "roles": {"time": "when"},
        "splitter": Forward(times=np.arange(360.0)),
    }
    whole, fewer = (problem("binary", columns, score, **options) for _ in range(2))
    model = whole.fit(name)
    context = replace(fewer.context, unlabelled=fewer.rows[240:241])
    alone = model.with_params({}).fit(fewer.rows[:240], fewer.y[:240], context)
    np.testing.assert_allclose(
        alone.predict(fewer.rows[240:241]).values, model.predict(whole.rows[240:]).values[:1], 1e-4
    )


@pytest.mark.parametrize("days", [3, 50])
def test_under_the_time_split_every_row_is_encoded_out_of_fold(problem, random, days):
    when = [datetime(2020, 1, 1) + timedelta(at * days // 50) for at in range(50)]
    made = problem(
        "binary",
        {"t": when},
        random.random(50),
        roles={"time": "t"},
        splitter=Forward(times=np.arange(50.0) * days // 50),
    )
    splits = made.context.partition(made.rows, None)
    assert sorted(np.concatenate([valid_idx for _, valid_idx in splits])) == list(range(50))
    assert not any(set(train_idx) & set(valid_idx) for train_idx, valid_idx in splits)


@every_learner
def test_what_another_fold_left_in_the_cache_changes_nothing(problem, mixed, name):
    fresh, used = (problem("binary", *mixed, text=("review",)) for _ in range(2))
    replace(used, rows=used.rows.reverse(), y=used.y.reverse()).fit(name)
    replace(used, y=1 - used.y).fit(name)
    assert used.predict(name).tobytes() == fresh.predict(name).tobytes()


@every_model
def test_a_pickled_model_predicts_rows_that_it_has_not_met(problem, mixed, name):
    made = problem("regression", *mixed, text=("review",))
    model, rows = pickle.loads(pickle.dumps(made.fit(name))), made.rows[240:]
    new = rows.with_columns(pl.col(ROW) + 1000)
    np.testing.assert_allclose(model.predict(new).values, model.predict(rows).values, atol=1e-3)
    assert len(model.predict(rows[:0])) == 0


@pytest.mark.parametrize("name", ["linear", "lightgbm", "mlp"])
def test_early_stopping_does_not_learn_groups_by_heart(problem, random, name):
    group = np.repeat(np.arange(60), 6)
    columns = {"x": random.normal(size=60)[group], "who": [f"p{at}" for at in group]}
    made = problem(
        "binary", columns, y=random.integers(2, size=60)[group], splitter=Splitter(blocks=group)
    )
    assert made.gain(name) > -0.2


@every_learner
def test_the_ends_of_the_search_ranges_are_valid_and_cost_grows(problem, mixed, name):
    made, model = problem("binary", *mixed, text=("review",)), create("binary", name)
    ranges = {f.name: f.metadata["rule"].search for f in fields(model) if f.metadata["rule"].search}
    assert ranges
    for end in (0, -1):
        values = made.predict(name, **{key: ends[end] for key, ends in ranges.items()})
        assert_valid(values, "binary", 120)
    small, large = (model.cost(made.rows[:n], made.y[:n], made.context) for n in (50, 360))
    assert 0 < small < large
