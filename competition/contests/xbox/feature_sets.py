"""The Xbox report's features."""

import polars as pl

from competition.contests.matrices import FeatureSets
from competition.core.contest import Contest
from models.search.report.base import FEATURES


def feature_sets(contest: Contest, rows: pl.DataFrame) -> FeatureSets:
    """The date is the query's, or else the click's. A contest with neither has no date set."""
    roles = contest.roles
    columns = [pl.col(str(roles.query)).alias("query")]
    if times := [column for column in (roles.query_time, roles.time) if column]:
        columns.append(pl.coalesce(times).alias("time"))
    rows = rows.select(columns)
    return {name: (make(), rows[key]) for name, (make, key) in FEATURES.items() if key in rows}
