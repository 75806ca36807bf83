"""The first stage: a fixed blend of counts picks each row's candidates."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from models.predictions import Array, merge_repeats
from models.search.matrices import gather, keep_top, scale_rows, shares, tally, top_sparse
from models.search.rerank.counts import Counts, lift
from models.search.rerank.matching import Matches

BY_QUERY = 30
BY_USER = 3
MIN_CANDIDATES, MAX_CANDIDATES = 6, 24  # candidates a row
MIN_PROBA = 0.002
# What each source is worth, in clicks on the very query.
CLICKS = {"close": 3.0, "loose": 1.5, "words": 1.5, "names": 2.0, "typed": 5.0, "anything": 0.5}


class QueryPrior:
    """What each distinct query asks for, before time and user are considered."""

    def __init__(self, matches: Matches, counts: Counts, alike: sparse.csr_array) -> None:
        seen = np.flatnonzero(matches.known >= 0)
        itself = tally(seen, matches.known[seen], matches.by_letters.shape)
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
        self.prior = prior + 0.02 * self.series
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
    lists = [
        query_prior.best[query],
        counts.trending(partition, when),
        top_sparse(session.other_query_score, BY_USER)[0],
    ]
    grid = np.hstack(lists)
    grid, proba_grid = merge_repeats(grid, np.zeros(grid.shape, dtype=np.float32))
    row, column = np.nonzero(grid >= 0)
    item = grid[row, column]

    share = (counts.item_clicks[item] + 0.2) / (counts.partition_clicks[partition[row]] + 1)
    near = counts.times.near(item, partition, when, row)
    found = {
        "prior": gather(query_prior.prior, query[row], item),
        "item_share": share,
        "recent_share": near[1][0] / (near[1][1] + 1),
        **{f"lift_{width}": lift(*densities, share) for width, densities in enumerate(near)},
        "clicked": gather(session.clicked, row, item),
        "other_query_score": gather(session.other_query_score, row, item),
    }
    # The longer after the search, the likelier that the click has left the query behind.
    off_query_rate = (CLICKS["anything"] / query_prior.mass[query] + 0.02) * np.exp(
        0.8 * (np.minimum(delay, 6) - 3.5)
    )
    proba = (
        found["prior"] + 0.5 * off_query_rate[row] * share**0.8 + 0.02 * found["other_query_score"]
    )
    proba *= np.exp(0.4 * found["lift_1"] + 0.5 * found["lift_2"])
    proba *= np.where(found["clicked"] > 0, 0.03, 1)
    proba /= np.bincount(row, proba)[row]

    proba_grid[row, column] = proba
    place = np.argsort(np.argsort(-proba_grid, axis=1, kind="stable"), axis=1)[row, column]
    kept = (place < MIN_CANDIDATES) | ((place < MAX_CANDIDATES) & (proba > MIN_PROBA))
    found = {"first": np.log(proba + 1e-9), "first_place": place, **found}
    return row[kept], item[kept], {name: values[kept] for name, values in found.items()}
