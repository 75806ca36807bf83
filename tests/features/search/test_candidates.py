import numpy as np
import polars as pl

from features.context import Context, as_rows
from features.roles import Roles
from features.search.candidates.step import CandidateFeatures
from features.splitters import Forward, Splitter

ROWS = np.arange(180)


def largest(feature, splitter, y, **columns):
    """Each training row's largest value of the feature over its candidates."""
    defaults = {"query": "halo", "category": "", "user": ROWS.astype(str), "day": ROWS / 1.0}
    rows = as_rows(pl.DataFrame(defaults | columns).with_columns(query_day="day"))
    context = Context(Roles("item"), rows.clear(), splitter=splitter)
    step = CandidateFeatures(pl.Series(list("abcdefg")), inner_folds=4)
    values = np.full(len(ROWS), np.nan)
    for pairs in step.fit_transform(rows, y, context):
        np.fmax.at(values, pairs.row, pairs.values[:, pairs.names.index(feature)])
    return values


def test_copies_that_share_an_outer_fold_share_an_inner_one():
    # Each query occurs only in the copies of one row, so no count out of fold may know it.
    log = {"y": ROWS % 60 % 7, "query": [f"query {n % 60}" for n in ROWS]}
    assert largest("exact", Splitter(blocks=ROWS % 60), **log).max() == 0
    assert largest("exact", Splitter(), **log).max() == 2


def test_under_the_time_split_a_late_row_counts_no_click_of_its_own_period():
    log = {"y": ROWS % 7, "query": np.where(ROWS >= 160, "new game", "halo")}
    assert largest("query_clicks", Forward(times=ROWS / 1.0), **log)[160:].max() == 0
    assert largest("query_clicks", Splitter(), **log)[160:].min() > 0


def test_under_the_group_split_a_users_other_clicks_are_unknown():
    log = {"y": ROWS % 2, "user": (ROWS // 3).astype(str)}
    assert largest("clicked", Splitter("group", ROWS // 3), **log).max() == 0
    assert largest("clicked", Splitter(), **log).min() > 0
