from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from features.tables import linked
from features.tables.linked import IS_TEST, SideTable, side_features
from features.tables.slots import Slots
from features.tables.times import CUTOFF


def frame(**columns):
    return pl.DataFrame(columns, strict=False).cast({pl.String: pl.Categorical})


def table(name, rows, key="k", on=None, time=None, children=()):
    return SideTable(name, rows.lazy, (key,), (on or key,), time, tuple(children))


small = st.integers(0, 4)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(small, small), min_size=1, max_size=12),
    st.lists(st.tuples(st.integers(-1, 5), small, st.none() | small), min_size=1, max_size=25),
)
def test_slots_equal_a_loop_over_the_earlier_rows(main, side):
    keys, cutoffs = np.array(main).T
    side_keys, times, values = np.array(side, float).T
    slots = Slots(keys, cutoffs.astype(float), side_keys.astype(int), times)
    counts, maxima, last = slots.total(), slots.maximum(values), slots.latest(np.nan_to_num(values))
    for slot, (key, cutoff) in zip(slots.of_main, main, strict=True):
        seen = (side_keys == key) & (times < cutoff)
        known = values[seen & ~np.isnan(values)]
        assert counts[slot] == seen.sum()
        np.testing.assert_equal(maxima[slot], known.max() if len(known) else np.nan)
        if seen.any():
            assert last[slot] == np.nan_to_num(values)[seen & (times == times[seen].max())].max()


def test_a_join_keeps_the_rows_and_their_order():
    shops = frame(k=["b", "a", None], size=[2.0, 1.0, 9.0])
    found = side_features(frame(k=["a", "z", None, "b", "a"]), [table("shops", shops)])
    assert found.to_dict(as_series=False) == {"shops.size": [1, None, None, 2, 1]}


def test_a_key_with_two_rows_is_averaged():
    keys = [f"k{i}" for i in range(40)]
    shops = frame(k=[*keys, "k0"], size=[*map(float, range(40)), 10.0])
    found = side_features(frame(k=keys), [table("shops", shops)])
    assert found["shops.size mean"].to_list() == [5, *range(1, 40)]


def test_aggregates_and_pivots():
    keys = [f"k{i}" for i in range(10)]
    rows = [(k, "tea", 1.0 + i) for i, k in enumerate(keys[:9])] + [
        (k, "jam", 10.0) for k in keys[:6]
    ]
    sales = frame(**dict(zip(["k", "item", "paid"], zip(*rows, strict=True), strict=True)))
    found = side_features(frame(k=keys), [table("sales", sales)])
    assert found["sales.count"].to_list() == [2] * 6 + [1] * 3 + [0]
    assert found["sales.paid sum"].to_list() == [11, 12, 13, 14, 15, 16, 7, 8, 9, 0]
    assert found["sales.paid of item=jam"].to_list() == [10] * 6 + [0] * 4
    assert found["sales.paid std"][0] == 4.5


def log(seed, count=600):
    random = np.random.default_rng(seed)
    return frame(
        k=[f"k{i}" for i in random.integers(20, size=count)],
        at=random.integers(100, size=count).astype(float),
        kind=[f"kind {i}" for i in random.integers(15, size=count)],
        paid=random.normal(size=count),
    )


def asked():
    return frame(k=[f"k{i % 20}" for i in range(60)], **{CUTOFF: [20.0, 35.0, 50.0] * 20})


def test_rows_from_the_cutoff_on_change_nothing():
    events, later = log(0), log(1).with_columns(pl.col("at") + 50)
    before, after = (
        side_features(asked(), [table("log", rows, time="at")])
        for rows in (events.filter(pl.col("at") < 50), pl.concat([later, events]))
    )
    assert before.width > 25 and before.equals(after)
    seen = events.filter(pl.col("k") == "k1", pl.col("at") < 35)
    assert before["log.kind distinct"][1] == seen["kind"].n_unique()
    assert before["log.time since last"][1] == 35 - seen["at"].max()


@pytest.mark.parametrize("time", [None, "at"])
def test_the_order_of_side_rows_does_not_count(time):
    events = log(0).with_columns(pl.col("paid").round())
    first, second = (
        side_features(asked(), [table("log", rows, time=time)]) for rows in (events, events[::-1])
    )
    assert first.equals(second)


def test_a_date_without_an_hour_counts_from_the_next_day():
    days = frame(k=["a"] * 2, at=[datetime(2024, 1, 1), datetime(2024, 1, 2)])
    times = [datetime(2024, 1, 1, 23), datetime(2024, 1, 2), datetime(2024, 1, 3, 9)]
    found = side_features(frame(k=["a"] * 3, **{CUTOFF: times}), [table("t", days, time="at")])
    assert found["t.count"].to_list() == [0, 1, 2]


def test_a_log_that_ends_with_the_training_rows_is_as_stale_for_them():
    days = np.arange(1.0, 34)
    rows = frame(k=["a"] * 33, **{CUTOFF: days, IS_TEST: days > 30})
    visits = frame(k=["a"] * 30, at=days[:30])
    counts = side_features(rows, [table("t", visits, time="at")])["t.count"].to_list()
    assert counts[-9:] == [24, 24, 24, 27, 27, 27, 30, 30, 30]


def test_a_joined_row_is_hidden_until_its_time():
    refunds = frame(k=["a", "b"], at=[5.0, 50.0], paid=[1.0, 2.0])
    rows = frame(k=["a", "b"], **{CUTOFF: [10.0, 10.0]})
    assert side_features(rows, [table("r", refunds, time="at")])["r.paid"].to_list() == [1, None]


def test_the_main_rows_cutoff_holds_over_two_hops():
    loans = frame(k=["a", "a", "b"], loan=["l1", "l2", "l3"], at=[1.0, 20.0, 1.0])
    paid = frame(loan=["l1", "l1", "l2", "l3", "l3"], at=[5.0, 15.0, 2.0, 3.0, 4.0])
    tables = [table("loans", loans, time="at", children=[table("paid", paid, "loan", time="at")])]
    found = side_features(frame(k=["a", "b"], **{CUTOFF: [10.0, 10.0]}), tables)
    assert found["paid.count"].to_list() == [1, 2]


def test_a_list_in_numbered_columns_is_followed():
    parts = frame(part=["x", "y", "z"], weight=[1.0, 10.0, 100.0])
    kits = frame(
        k=["a", "b"], part_1=["x", "z"], part_2=["y", None], part_3=["z", None],
        n_1=[1.0, 2.0], n_2=[3.0, None], n_3=[5.0, None],
    )  # fmt: skip
    tables = [table("kits", kits, children=[table("parts", parts, "part")])]
    found = side_features(frame(k=["b", "a"]), tables)
    assert found["kits.part.parts.weight sum"].to_list() == [100, 111]
    assert found["kits.part.n sum"].to_list() == [2, 9]


def test_training_and_test_rows_each_read_their_own_file():
    side = frame(k=["1", "1"], size=[5.0, 7.0], **{IS_TEST: [False, True]})
    rows = frame(k=["1", "1"], **{IS_TEST: [True, False]})
    assert side_features(rows, [table("t", side)])["t.size"].to_list() == [7, 5]


def test_the_number_of_features_is_bounded(monkeypatch):
    monkeypatch.setattr(linked, "MAX_FEATURES", 70)
    wide = log(0).with_columns((pl.col("paid") * i).sin().alias(f"x {i}x") for i in range(100))
    assert side_features(asked(), [table(name, wide) for name in "ab"]).width == 70
