"""Joint assignment: a user who clicks twice after one query seldom clicks the same item.

A labelled click is a feature of the user's other rows. An unlabelled one is known only as a
prediction, so the rows are first ranked alone, and each then yields what the others probably took.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from models.predictions import Array
from models.roles import ROW
from models.search.matrices import gather, tally

MAX_CLICKS = 8  # of one user after one query; more are a robot's, or a shared account's
PRIOR_PAIRS = 4  # so a log with few repeated queries is left nearly as it is
MAX_PROBA = 0.99
Ranked = tuple[Array, Array]  # item codes and their probabilities, rows by width


class JointAssignment:
    def __init__(self, clicks: pl.DataFrame, codes: Array, unlabelled: pl.DataFrame) -> None:
        """Both tables are `RankingModel.clicks`."""
        self.repeat_ratio = _repeat_ratio(clicks, codes)
        self.unlabelled = unlabelled

    def rank(self, clicks: pl.DataFrame, rank_alone: Callable[[pl.DataFrame], Ranked]) -> Ranked:
        """A row's rivals are all the unlabelled ones, whether or not they are asked for with it."""
        row, rival, further = self._rivals(clicks)
        codes, proba = rank_alone(pl.concat([clicks, further]))
        if len(row):
            rows, row = np.unique(row, return_inverse=True)
            listed = codes[rival] >= 0
            claims = np.minimum(proba[rival][listed], MAX_PROBA)
            shape = (len(rows), int(codes.max()) + 1)
            odds = tally(
                row[listed.nonzero()[0]], codes[rival][listed], shape, claims / (1 - claims)
            )
            # The chance that no rival has the item, given that at most one has.
            free = 1 / (1 + gather(odds, np.arange(len(rows))[:, None], codes[rows]))
            alone = proba[rows]
            joint = alone * (free + self.repeat_ratio * (1 - free))
            proba[rows] = joint * (alone.sum(axis=1) / (joint.sum(axis=1) + 1e-30))[:, None]
        return codes[: len(clicks)], proba[: len(clicks)]

    def _rivals(self, clicks: pl.DataFrame) -> tuple[Array, Array, pl.DataFrame]:
        """Pairs of positions, and the rivals that follow `clicks` because they are not in it."""
        asked = _searches(clicks)
        theirs = _searches(self.unlabelled).filter(pl.len().over("search") <= MAX_CLICKS)
        pairs = (
            asked.join(theirs.rename({ROW: "rival", "at": "source"}), on="search")
            .filter(pl.col(ROW) != pl.col("rival"))
            .join(
                asked.select("search", rival=ROW, found="at").unique(["search", "rival"]),
                on=["search", "rival"],
                how="left",
            )
            .sort("at", "source")
        )
        rival, source = pairs["found"].fill_null(-1).to_numpy(writable=True), pairs["source"]
        further, place = np.unique(source.filter(rival < 0), return_inverse=True)
        rival[rival < 0] = len(clicks) + place
        return pairs["at"].to_numpy(), rival, self.unlabelled[further]


def _searches(clicks: pl.DataFrame) -> pl.DataFrame:
    """For the rows that have a user: their position, and a number for the user and query."""
    search = pl.when(pl.col("user").is_not_null()).then(pl.struct("user", "query").hash())
    at = pl.int_range(pl.len(), dtype=pl.Int32)
    return clicks.select(ROW, at=at, search=search).drop_nulls("search")


def _repeat_ratio(clicks: pl.DataFrame, codes: Array) -> float:
    """How often one user's two clicks after a query agree, over how often two users' do."""
    searches = _searches(clicks).filter(pl.len().over("search") <= MAX_CLICKS)
    at = searches["at"].to_numpy()
    rows = searches.select("search", query=clicks["query"].hash()[at], code=codes[at])
    rows = rows.filter(pl.col("search").is_duplicated().any().over("query"))

    def pairs(*keys: str) -> pl.Expr:
        return (pl.len().over("query", *keys) - 1).cast(pl.Int64)

    by_query = (
        rows.select(
            "query",
            own=pairs("search"),
            repeats=pairs("search", "code"),
            others=pairs() - pairs("search"),
            agreeing=pairs("code") - pairs("search", "code"),
        )
        .group_by("query")
        .sum()
        .filter(pl.col("others") > 0)
        .sort("query")
    )
    own, repeats, others, agreeing = by_query.drop("query").to_numpy().T
    expected = np.sum(own * (agreeing / others))
    return min(1.0, float((repeats.sum() + PRIOR_PAIRS) / (expected + PRIOR_PAIRS)))
