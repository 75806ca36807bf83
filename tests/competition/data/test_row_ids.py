"""A sample's ids that are made of test columns reach the right rows."""

from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition import check, from_frames, load, predict

SPELLINGS = [
    "{store}_{item}_{day}",
    "{day:%d/%m/%Y}|{item}|{store}",
    "{store}{item:02}{day:%Y%m%d}",
    "S{store:03}-I{item}-{day:%b %d, %y}",
    "{day.month}/{day.day}/{day.year} x {store} x {item}",
]


def write(spelling, stores=4, items=12, header="Id"):
    """Sales of 100 a store and 1 an item. The test file is shuffled, and the sample is not."""
    days = [date(2023, 12, 1) + timedelta(days=3 * at) for at in range(16)]
    rows = pl.DataFrame(
        list(product(range(1, stores + 1), range(1, items + 1), days)),
        ["store", "item", "day"],
        orient="row",
    ).with_columns(sales=100.0 * pl.col("store") + pl.col("item"))
    Path("c").mkdir()
    rows.filter(pl.col("day") < days[9]).write_csv("c/train.csv")
    test = rows.filter(pl.col("day") >= days[9])
    ids = pl.Series(header, [spelling.format(**row) for row in test.to_dicts()])
    test.drop("sales").sample(fraction=1, shuffle=True, seed=0).write_csv("c/test.csv")
    pl.DataFrame({header: ids, "sales": 0}).write_csv("c/sample_submission.csv")
    test.write_csv("answers-by-parts.csv")
    Path("exact.py").write_text(
        "class Exact:\n"
        "    def fit(self, rows, y): pass\n"
        "    def predict(self, rows):\n"
        "        return 100 * rows['store'].astype(float) + rows['item'].astype(float)\n"
    )
    return pl.DataFrame({header: ids, "sales": test["sales"]})


def submit(podium, *options):
    return podium("submission", "c", "--model", "exact.py:Exact", "--out", "o.csv", *options)


def written():
    return pl.read_csv("o.csv", infer_schema=False).cast({"sales": pl.Float64})


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_id_gets_its_own_rows_prediction(podium, spelling):
    answers = write(spelling)
    assert "are made of" in submit(podium).err
    assert written().equals(answers)


def test_every_command_pairs_the_rows_alike(podium):
    answers = write(SPELLINGS[0])
    assert submit(podium).code == 0
    assert (
        podium("score", "c", "o.csv", "--answers", "answers-by-parts.csv", "--json").json["score"]
        == 0
    )
    frames = [pl.read_csv(f"c/{name}.csv") for name in ("train", "test", "sample_submission")]
    truth = 100 * frames[1]["store"] + frames[1]["item"]
    for data in (load("c"), from_frames(*frames)):
        assert pl.from_pandas(predict(data, "exact.py:Exact")).sort("Id").equals(answers.sort("Id"))
        assert check(data, answers.reverse()).rows == len(answers)
    answers.reverse().write_csv("reversed.csv")
    assert podium("blend", "c", "o.csv", "reversed.csv", "--out", "mean.csv").code == 0
    assert pl.read_csv("mean.csv").equals(answers)
    folds = pl.read_csv(podium("folds", "c", "--json").json["file"])
    folds.select("row", "fold", prediction=1.0).write_csv("oof.csv")
    run = podium("add", "c", "--oof", "oof.csv", "--test", "reversed.csv", "--json").json["run"]
    stored = pl.read_parquet(f"submissions/runs/{run}/test.parquet")["sales"]
    assert np.array_equal(stored, truth)


def test_parts_that_fit_in_either_order_are_asked_about(podium):
    answers = write("{item}-{store}-{day}", stores=6, items=6)
    asked = submit(podium)
    assert asked.code == 2 and "--id item,store,day" in asked.err
    assert submit(podium, "--id", "item,store,day").code == 0
    assert written().equals(answers)


def test_the_header_settles_the_order_of_the_parts(podium):
    answers = write("{item}-{store}-{day}", stores=6, items=6, header="item_store_day")
    assert submit(podium).code == 0
    assert written().equals(answers)


def test_an_id_that_no_test_row_makes_is_refused(podium):
    answers = write(SPELLINGS[0])
    sample = Path("c/sample_submission.csv")
    sample.write_text(sample.read_text().replace(f"\n{answers['Id'][5]},", "\n9_9_2030-01-01,"))
    refused = submit(podium)
    assert refused.code == 2 and "9_9_2030-01-01" in refused.err


def test_pairing_by_position_is_the_last_resort_and_is_said(podium):
    answers = write(SPELLINGS[0])
    answers.with_columns(Id=pl.int_range(1, pl.len() + 1)).write_csv("c/sample_submission.csv")
    assert "by position" in submit(podium).err
    test = pl.read_csv("c/test.csv")
    assert np.array_equal(written()["sales"], 100 * test["store"] + test["item"])


@pytest.mark.parametrize(
    ("columns", "spelling"),
    [
        ({"region": ["north", "São Paulo", "west"], "week": range(30)}, "{region}_{week}"),
        ({"code": ["a", "A", "b"], "week": range(30)}, "{code}_{week}"),
        ({"lat": [-1.51, 0.5, 2.25], "week": range(30)}, "ID_{lat:.3f}_{week:02}"),
        ({"Id": range(20), "horizon": range(100, 104)}, "{Id}_{horizon}"),
        ({"file": [f"cat{n}.jpg" for n in range(10, 60)]}, "{file:.5}"),
    ],
)
def test_other_kinds_of_parts(columns, spelling):
    rows = pl.DataFrame(list(product(*columns.values())), list(columns), orient="row")
    rows = rows.with_columns(x=np.random.default_rng(0).normal(size=len(rows)))
    ids = pl.Series("Id", [spelling.format(**row) for row in rows.to_dicts()])
    sample = pl.DataFrame({"Id": ids, "y": 0.5})
    data = from_frames(rows.with_columns(y=2 * pl.col("x")), rows.reverse(), sample)
    assert data.ids(test=True).equals(ids.reverse())


@pytest.mark.parametrize(
    "odd",
    [
        pl.Series("embedding", [[at / 2, 1.0] for at in range(120)]),
        pl.Series("image_id", [bytes([at]) for at in range(120)]),
        pl.Series("query_text", [{"length": at} for at in range(120)]),
        pl.Series("thing", [object() for _ in range(120)], pl.Object),
        pl.Series("^x$", range(120)),
    ],
    ids=lambda odd: odd.name,
)
def test_a_column_that_cannot_be_read_is_no_part_of_an_id(odd):
    at = np.arange(120)
    rows = pl.DataFrame({"a": at // 10, "b": at % 10, "y": np.sin(at)}).hstack([odd])
    sample = rows[90:].select(Id=pl.format("{}_{}", "a", "b"), y=0.5)
    data = from_frames(rows[:90], rows[90:].drop("y"), sample=sample.reverse())
    assert data.test_ids.to_list() == sample["Id"].to_list()
    assert odd.name not in data.train
