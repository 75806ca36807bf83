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
FEWEST, MOST = 6, 24  # candidates a row
LEAST_CHANCE = 0.002
# What each source is worth, in clicks on the very query.
CLICKS = {"close": 3.0, "loose": 1.5, "words": 1.5, "names": 2.0, "typed": 5.0, "anything": 0.5}


class Wishes:
    """What each distinct query asks for, before time and user are considered."""

    def __init__(self, matches: Matches, counts: Counts, alike: sparse.csr_array) -> None:
        seen = np.flatnonzero(matches.known >= 0)
        itself = tally(seen, matches.known[seen], matches.by_letters.shape)
        renown = sparse.diags_array(((counts.item_clicks + 1) ** 0.3).astype(np.float32))
        self.sources = {
            "close": matches.by_letters.power(8) @ counts.lent,
            "loose": matches.by_letters.power(3) @ counts.lent,
            "words": matches.by_words.power(3) @ counts.lent,
            "names": (matches.name_letters.power(3) + matches.name_words.power(3)) @ renown,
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
        self.best, self.best_chances = top_sparse(self.prior, BY_QUERY)


@dataclass(frozen=True)
class Visit:
    """Rows by items: what the user's other rows clicked, and what their other queries ask for."""

    clicked: sparse.csr_array
    wished: sparse.csr_array
    wished_unlabelled: sparse.csr_array

    @classmethod
    def of(cls, others: pl.DataFrame, rows: int, wishes: Wishes) -> "Visit":
        queries, items = wishes.prior.shape
        likely = keep_top(wishes.prior, 8)

        def by_row(pairs: pl.DataFrame, column: str, size: int) -> sparse.csr_array:
            return tally(pairs["at"].to_numpy(), pairs[column].to_numpy(), (rows, size))

        different = others.filter(~pl.col("same"))
        return cls(
            by_row(others.drop_nulls("code"), "code", items),
            by_row(different, "query", queries) @ likely,
            by_row(different.filter(pl.col("code").is_null()), "query", queries) @ likely,
        )


def propose(
    rows: pl.DataFrame, wishes: Wishes, visit: Visit, counts: Counts
) -> tuple[Array, Array, dict[str, Array]]:
    """Pairs of a row and an item, in row order, and the features that chose them."""
    query, scope, when, delay = (rows[c].to_numpy() for c in ("query", "scope", "when", "delay"))
    lists = [wishes.best[query], counts.trending(scope, when), top_sparse(visit.wished, BY_USER)[0]]
    grid = np.hstack(lists)
    grid, chances = merge_repeats(grid, np.zeros(grid.shape, dtype=np.float32))
    row, column = np.nonzero(grid >= 0)
    item = grid[row, column]

    share = (counts.item_clicks[item] + 0.2) / (counts.scope_clicks[scope[row]] + 1)
    near = counts.times.near(item, scope, when, row)
    found = {
        "prior": gather(wishes.prior, query[row], item),
        "item_share": share,
        "recent_share": near[1][0] / (near[1][1] + 1),
        **{f"lift_{width}": lift(*densities, share) for width, densities in enumerate(near)},
        "clicked": gather(visit.clicked, row, item),
        "wished": gather(visit.wished, row, item),
    }
    # The longer after the search, the likelier that the click has left the query behind.
    wandering = (CLICKS["anything"] / wishes.mass[query] + 0.02) * np.exp(
        0.8 * (np.minimum(delay, 6) - 3.5)
    )
    chance = found["prior"] + 0.5 * wandering[row] * share**0.8 + 0.02 * found["wished"]
    chance *= np.exp(0.4 * found["lift_1"] + 0.5 * found["lift_2"])
    chance *= np.where(found["clicked"] > 0, 0.03, 1)
    chance /= np.bincount(row, chance)[row]

    chances[row, column] = chance
    place = np.argsort(np.argsort(-chances, axis=1, kind="stable"), axis=1)[row, column]
    kept = (place < FEWEST) | ((place < MOST) & (chance > LEAST_CHANCE))
    found = {"first": np.log(chance + 1e-9), "first_place": place, **found}
    return row[kept], item[kept], {name: values[kept] for name, values in found.items()}
