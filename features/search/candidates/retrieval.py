"""The first stage: a fixed blend of counts picks each row's candidates."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import one_hot
from features.search.candidates.counts import Counts, lift
from features.search.candidates.matching import Matches
from features.sparse import gather, keep_top, places, scale_rows, shares, tally, top_sparse

BY_QUERY = 30
BY_USER = 3
MIN_CANDIDATES, MAX_CANDIDATES = 6, 24  # candidates a row
MIN_PROBA = 0.002
# The weight of each source, as a number of clicks on the exact query.
CLICKS = {"close": 3.0, "loose": 1.5, "words": 1.5, "names": 2.0, "typed": 5.0, "anything": 0.5}


class QueryPrior:
    """Each distinct query's probabilities of the items, before time and user are considered."""

    def __init__(self, matches: Matches, counts: Counts, alike: sparse.csr_array) -> None:
        itself = one_hot(matches.known, matches.by_letters.shape[1])
        popularity_prior = sparse.diags_array(((counts.item_clicks + 1) ** 0.3).astype(np.float32))
        self.sources = {
            "close": matches.by_letters.power(8) @ counts.neighbour_counts,
            "loose": matches.by_letters.power(3) @ counts.neighbour_counts,
            "words": matches.by_words.power(3) @ counts.neighbour_counts,
            "names": (matches.name_letters.power(3) + matches.name_words.power(3))
            @ popularity_prior,
        }
        self.masses = {name: source.sum(axis=1) for name, source in self.sources.items()}
        blend = (
            keep_top(itself @ counts.query.counts, 2 * BY_QUERY) + CLICKS["typed"] * matches.typed
        )
        for name, source in self.sources.items():
            blend += scale_rows(source, CLICKS[name] / (self.masses[name] + 0.2))
        self.mass = blend.sum(axis=1) + CLICKS["anything"]
        prior = scale_rows(blend, 1 / self.mass)
        self.series = shares(keep_top(prior, 3) @ alike)
        self.prior = (prior + 0.02 * self.series).sorted_indices()
        self.best, self.best_proba = top_sparse(self.prior, BY_QUERY)


@dataclass(frozen=True)
class Session:
    """Rows by items: what the user's other rows clicked, and what their other queries ask for."""

    clicked: sparse.csr_array
    other_query_score: sparse.csr_array
    unlabelled_query_score: sparse.csr_array

    @classmethod
    def of(cls, others: pl.DataFrame, rows: int, query_prior: QueryPrior) -> "Session":
        queries, items = query_prior.prior.shape
        likely = keep_top(query_prior.prior, 8)

        def by_row(pairs: pl.DataFrame, column: str, size: int) -> sparse.csr_array:
            return tally(pairs["at"].to_numpy(), pairs[column].to_numpy(), (rows, size))

        different = others.filter(~pl.col("same"))
        return cls(
            by_row(others.drop_nulls("code"), "code", items),
            by_row(different, "query", queries) @ likely,
            by_row(different.filter(pl.col("code").is_null()), "query", queries) @ likely,
        )


def generate_candidates(
    rows: pl.DataFrame, query_prior: QueryPrior, session: Session, counts: Counts
) -> tuple[Array, Array, dict[str, Array]]:
    """Pairs of a row and an item, in row order, and the features that chose them."""
    query, partition, when, delay = (
        rows[c].to_numpy() for c in ("query", "partition", "when", "delay")
    )
    grid = np.hstack(
        [
            query_prior.best[query],
            counts.trending(partition, when),
            top_sparse(session.other_query_score, BY_USER)[0],
        ]
    )
    grid.sort(axis=1)
    row, column = np.nonzero(np.diff(grid, axis=1, prepend=np.int32(-1)))  # each item once
    item = grid[row, column]

    clicks = (counts.item_clicks + 0.2).astype(np.float32)
    share = clicks[item] / (counts.partition_clicks[partition] + 1).astype(np.float32)[row]
    features = {
        "prior": gather(query_prior.prior, query[row], item),
        "item_share": share,
        "clicked": gather(session.clicked, row, item),
        "other_query_score": gather(session.other_query_score, row, item),
    }
    # The longer after the search, the likelier that the click has nothing to do with the query.
    unexplained = CLICKS["anything"] / query_prior.mass[query] + 0.02
    off_query_rate = (unexplained * np.exp(0.8 * (np.minimum(delay, 6) - 3.5))).astype(np.float32)
    score = features["prior"] + 0.5 * off_query_rate[row] * share**0.8
    score += 0.02 * features["other_query_score"]
    score[features["clicked"] > 0] *= 0.03

    # Trends are the costly part, so only plausible items are looked up.
    kept = _best(row, score, 2 * MIN_CANDIDATES, MIN_PROBA / 3, grid.shape[1])[0]
    row, item, score = row[kept], item[kept], score[kept]
    features = {name: values[kept] for name, values in features.items()}
    near = counts.times.near(item, partition, when, row)
    features["recent_share"] = near[1][0] / (near[1][1] + 1)
    features |= {f"lift_{i}": lift(*both, features["item_share"]) for i, both in enumerate(near)}
    score *= np.exp(0.4 * features["lift_1"] + 0.5 * features["lift_2"])

    kept, proba, place = _best(row, score, MIN_CANDIDATES, MIN_PROBA, MAX_CANDIDATES)
    features = {"first": np.log(proba + 1e-9), "first_place": place, **features}
    return row[kept], item[kept], {name: values[kept] for name, values in features.items()}


def _best(
    row: Array, score: Array, min_count: int, min_proba: float, max_count: int
) -> tuple[Array, Array, Array]:
    """The positions of each row's best pairs; and every pair's probability and place in its row."""
    proba = (score / np.bincount(row, score)[row]).astype(np.float32)
    place = places(row, proba)
    kept = (place < min_count) | ((place < max_count) & (proba > min_proba))
    return np.flatnonzero(kept), proba, place
