"""Ids of several columns, test rows in the sample alone, and a label beside a probability."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from competition import check, load, score, submission
from models.errors import InputError

pytestmark = pytest.mark.usefixtures("one_penalty")

LEVELS = {"old_town": 10, "north, east": 50, "harbour": 90}
PARTS = ["shop", "day"]


def shuffled(rows, seed=0):
    return rows.sample(fraction=1, shuffle=True, seed=seed)


@pytest.fixture
def sales(tmp_path, monkeypatch):
    """Generated training and test rows, in which each shop has a level of its own."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c").mkdir()
    days = [date(2020, 1, 1) + timedelta(at) for at in range(70)]
    rows = [(shop, day, level + day.weekday()) for day in days for shop, level in LEVELS.items()]
    table = pl.DataFrame(rows, [*PARTS, "sold"], orient="row")
    return table[:180], table[180:]


@pytest.fixture
def parts(sales):
    train, test = sales
    train.drop("sold").write_csv("c/features_train.csv")
    shuffled(train).write_csv("c/labels_train.csv")
    test.drop("sold").write_csv("c/features_test.csv")
    sample = shuffled(test).select(Shop="shop", day=pl.col("day").dt.to_string("%Y/%m/%d"), sold=0)
    sample.write_csv("c/submission_format.csv")
    shuffled(test, 1).write_csv("answers.csv")
    return sample


def errors(written, shops):
    return (written["sold"] - shops.replace_strict(LEVELS) - 3).abs()


def test_an_id_of_several_columns_is_written_checked_and_scored(parts, sales):
    data = load("c", metric="mae")
    assert set(PARTS) <= set(data.train.columns)
    written = pl.read_csv(submission(data, "linear").file)
    assert written.drop("sold").equals(parts.drop("sold"))
    assert errors(written, written["Shop"]).max() < 10
    assert check(data, shuffled(written)).rows == 30
    expected = (written["sold"] - shuffled(sales[1])["sold"]).abs().mean()
    assert score(data, shuffled(written), "answers.csv")["score"] == pytest.approx(expected)
    with pytest.raises(InputError, match="appears twice"):
        check(data, pl.concat([written[1:], written[1:2]]))


def test_folds_and_add_know_rows_by_those_columns(podium, parts, sales):
    train, test = sales
    assert podium("folds", "c", "--metric", "mae", "--out", "folds.csv").code == 0
    folds = pl.read_csv("folds.csv", try_parse_dates=True)
    assert folds.select(PARTS).equals(train.select(PARTS))
    oof = folds.select(*PARTS, "fold", prediction=train["sold"] + 2)
    shuffled(oof).write_csv("oof.csv")
    shuffled(test, 2).write_csv("mine.csv")
    added = podium("add", "c", "--name", "mine", "--oof", "oof.csv", "--test", "mine.csv", "--json")
    assert added.json["score"] == pytest.approx(2)
    assert podium("submission", "c", "--run", "mine", "--out", "out.csv").code == 0
    assert score("c", "out.csv", "answers.csv")["score"] == 0


def assert_splits(podium):
    assert podium("split", "c", "--metric", "mae", "--out", "p").code == 0
    data = load("p/handout.zip")
    assert score(data, submission(data, "linear").file, "p/answers.csv")["score"] < 10
    assert not any("labels" in file.name for file in data.path.parent.iterdir())


def test_a_practice_contest_keeps_those_columns(podium, parts):
    assert_splits(podium)
    assert pl.read_csv("p/submission_format.csv").columns == parts.columns


def test_the_sample_may_give_those_columns_other_names(podium, parts, sales):
    sample = shuffled(sales[1]).select(outlet="shop", when="day", sold=0)
    sample.write_csv("c/submission_format.csv")
    data = load("c", metric="mae")
    written = pl.read_csv(submission(data, "linear").file, try_parse_dates=True)
    assert written.drop("sold").equals(sample.drop("sold"))
    expected = (written["sold"] - shuffled(sales[1])["sold"]).abs().mean()
    assert score(data, written, "answers.csv")["score"] == pytest.approx(expected)
    assert expected < 10
    assert_splits(podium)


@pytest.mark.parametrize(
    "ids",
    [
        {"id": pl.format("{}_{}", "shop", "day")},
        {"id": pl.format("{} X {}", "day", "shop")},
        {"id": pl.format("ID_{}_{}", "shop", pl.col("day").dt.to_string("%Y%m%d"))},
        {"shop": "shop", "day": "day"},
    ],
)
def test_without_a_test_file_the_sample_gives_the_rows(podium, sales, ids):
    train, test = sales[0], shuffled(sales[1])
    train.write_csv("c/history.csv")
    pl.DataFrame({"column": ["sold"], "meaning": ["units"]}).write_csv("c/glossary.csv")
    test.select(**ids, sold=0).write_csv("c/sample_submission.csv")
    assert podium("init", "c", "--metric", "mae").code == 0
    data = load("c")
    assert data.test["day"].dt.date().equals(test["day"])
    written = pl.read_csv(submission(data, "linear").file)
    assert errors(written, test["shop"]).max() < 10
    expected = (written["sold"] - test["sold"]).abs().mean()
    answers = shuffled(test.select(**ids, sold="sold"))
    assert score(data, written, answers)["score"] == pytest.approx(expected)
    assert_splits(podium)


def test_parts_that_fit_in_either_order_are_asked_about(sales):
    rows = [(a, b, week, a + week) for week in range(9) for a in range(4) for b in range(4)]
    table = pl.DataFrame(rows, ["store", "item", "week", "sold"], orient="row")
    table[:128].write_csv("c/train.csv")
    ids = pl.format("{}_{}_{}", "item", "store", "week")
    table[128:].select(id=ids, sold=0).write_csv("c/sample_submission.csv")
    with pytest.raises(InputError, match="--id item,store,week"):
        load("c", metric="mae")
    test = load("c", metric="mae", id="item,store,week").test
    assert test["store"].cast(int).equals(table["store"][128:])


@pytest.fixture
def rare(sales):
    """A generated event so rare that no probability reaches 0.5."""
    random = np.random.default_rng(0)
    x = random.random(1600)
    table = pl.DataFrame({"id": range(1600), "x": x, "won": (random.random(1600) < x / 3) * 1})
    table[:1200].write_csv("c/train.csv")
    table[1200:].drop("won").write_csv("c/test.csv")
    return table[1200:]


@pytest.mark.parametrize(
    ("columns", "metric", "label", "probability"),
    [
        ({"WonF1": 0, "WonRAUC": 0}, "auc", "WonF1", "WonRAUC"),
        ({"won_proba": 0, "won": 0}, "f1", "won", "won_proba"),
        ({"a": 0.5, "b": 1}, "f1", "b", "a"),
    ],
)
def test_a_label_beside_its_probability(rare, columns, metric, label, probability):
    rare.select("id", **columns).write_csv("c/sample_submission.csv")
    data = load("c", metric=metric)
    written = pl.read_csv(submission(data, "linear").file)
    assert written.columns == ["id", *columns]
    assert written[probability].is_between(0, 0.5, "none").all()
    f1, auc = (
        f1_score(rare["won"], written[label]),
        roc_auc_score(rare["won"], written[probability]),
    )
    assert f1 > 0.3
    result = score(data, shuffled(written), rare)
    assert result["score"] == pytest.approx(f1 if metric == "f1" else auc)
    assert (result["metrics"]["f"], result["metrics"]["auc"]) == pytest.approx((f1, auc))
    with pytest.raises(InputError, match="is not a label"):
        check(data, written.with_columns(written[probability].alias(label)))


def test_two_columns_that_look_alike_are_asked_about(podium, rare):
    rare.select("id", a=0, b=0).write_csv("c/sample_submission.csv")
    command = ("submission", "c", "--metric", "auc", "--model", "linear", "--out", "o.csv")
    asked = podium(*command)
    assert asked.code == 2 and "--probability a or --probability b" in asked.err
    assert podium(*command, "--probability", "c").code == 2
    assert podium(*command, "--probability", "b").code == 0
    written = pl.read_csv("o.csv")
    assert written["a"].is_in([0, 1]).all() and written["b"].is_between(0, 1, "none").all()
    assert podium("split", "c", "--out", "class").code == podium("init", "c").code == 0
    assert load("c", runs=None).contest.probability == load("class").contest.probability == "b"
