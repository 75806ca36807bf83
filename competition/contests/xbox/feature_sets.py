"""The Xbox report's features."""

import polars as pl

from competition.contests.matrices import FeatureSets
from competition.core.dataset import Dataset
from models.search.report.base import FEATURES


def feature_sets(data: Dataset) -> FeatureSets:
    """The date is the query's, or else the click's. A contest with neither has no date set."""
    roles = data.contest.roles
    columns = [pl.col(str(roles.query)).alias("query")]
    if times := [column for column in (roles.query_time, roles.time) if column]:
        columns.append(pl.coalesce(times).alias("time"))
    train = data.train.select(columns)
    test = None if data.test is None else data.test.select(columns)
    return {
        name: (make(), train[column], None if test is None else test[column])
        for name, (make, column) in FEATURES.items()
        if column in train.columns
    }
