from datetime import datetime, timedelta

import polars as pl
import pytest

from competition import cv, from_frames, load, predict

START = datetime(2011, 8, 1)


def log(*clicks):
    """Rows from (count, sku, query, day)."""
    rows = [
        (sku, query, START + timedelta(days=day)) for n, sku, query, day in clicks for _ in range(n)
    ]
    return pl.DataFrame(rows, ["sku", "query", "query_time"], orient="row").with_columns(
        user=pl.int_range(pl.len()), category=pl.lit("games"), click_time="query_time"
    )


TRAIN = log(
    (40, "top", "best seller", 0),
    (40, "top", "best seller", 60),
    (9, "two", "battle field 2", 30),
    (5, "three", "battle field 3", 30),
    (6, "gears", "gears of war", 30),
    (12, "early", "racer", 0),
    (9, "late", "racer", 60),
)


def first(tmp_path, query, model="query-nb", day=30, **params):
    catalog = tmp_path / "catalog.xml"
    catalog.write_text("<p><product><sku>new</sku><name>Moss Derby</name></product></p>")
    data = from_frames("xbox", TRAIN, log((1, "", query, day)).drop("sku"), catalog)
    return predict(data, model, params)["items"][0][0]


def test_words_are_joined_and_numbers_tell_sequels_apart(tmp_path):
    assert first(tmp_path, "Battlefield III", "query-exact-nb") == "three"
    assert first(tmp_path, "battlefield2", "query-exact-nb") == "two"


@pytest.mark.parametrize(
    ("part", "query", "day", "expected"),
    [
        ("nearest", "war gears deluxe", 0, "gears"),
        ("names", "moss derby", 30, "new"),
        ("spelling", "geras", 0, "gears"),
        ("date", "racer", 200, "late"),
    ],
)
def test_each_part_matters_and_can_be_switched_off(tmp_path, part, query, day, expected):
    assert first(tmp_path, query, day=day) == expected
    assert first(tmp_path, query, day=day, **{part: "false"}) != expected


def test_ties_do_not_depend_on_the_order_of_the_rows():
    tied = log(*[(2, sku, "same", 0) for sku in ("b", "10", "a", "9", "c", "d")])
    for train in (tied, tied.reverse()):
        items = predict(from_frames("xbox", train, tied.drop("sku")), "query-nb")["items"][0]
        assert list(items[:5]) == ["10", "9", "a", "b", "c"]


@pytest.mark.parametrize(
    ("model", "least", "most"),
    [("popular", 0.14, 0.15), ("query-exact-nb", 0.72, 0.74), ("query-nb", 0.768, 0.78)],
)
def test_real_scores(shared, model, least, most):
    assert least <= cv(load("xbox", shared / "xbox"), model, runs=None).score <= most


def test_a_stray_date_leaves_the_bins_alone():
    stray = pl.concat([TRAIN, log((1, "top", "best seller", -15_000))])
    data = from_frames("xbox", stray, log((1, "", "racer", 0), (1, "", "racer", 60)).drop("sku"))
    assert [items[0] for items in predict(data, "query-nb")["items"]] == ["early", "late"]


@pytest.mark.parametrize("model", ["query-nb", "rerank"])
def test_a_row_without_a_category_finds_its_partition_by_a_misspelt_query(model):
    garden = log((5, "mower", "lawn mower", 0)).with_columns(category=pl.lit("garden"))
    asked = log((1, "", "lawn mowr", 0)).drop("sku").with_columns(category=None)
    assert (
        predict(from_frames("xbox", pl.concat([TRAIN, garden]), asked), model)["items"][0][0]
        == "mower"
    )
