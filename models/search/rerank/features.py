"""The features of each pair of a row and a candidate, in groups."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from models.predictions import Array
from models.search.matrices import gather, keep_top
from models.search.rerank.counts import Counts, lift
from models.search.rerank.matching import Matches
from models.search.rerank.retrieval import QueryPrior, Session

Features = dict[str, Array]


@dataclass(frozen=True)
class PairFeatures:
    rows: pl.DataFrame
    row: Array
    item: Array
    counts: Counts

    def column(self, name: str) -> Array:
        return self.rows[name].to_numpy()

    def of_query(self, matches: Matches, query_prior: QueryPrior) -> Features:
        query = self.column("query")[self.row]
        found = {
            name: gather(query_prior.sources[name], query, self.item)
            / (query_prior.masses[name][query] + 0.01)
            for name in ("close", "loose", "words")
        }
        return found | {
            "prior_best": query_prior.best_proba[query, 0],
            "mass": query_prior.mass[query],
            "close_mass": query_prior.masses["close"][query],
            "series": gather(query_prior.series, query, self.item),
            "query_clicks": self.counts.query.totals[matches.known[query]],
            "query_length": matches.queries["text"].str.len_chars().to_numpy()[query],
        }

    def of_like_clicks(self, matches: Matches, query_prior: QueryPrior) -> Features:
        """Clicks from the same query or cluster: all, and those alike in time, delay or place."""
        row, item, counts = self.row, self.item, self.counts
        query, when, delay = self.column("query"), self.column("when"), self.column("delay")
        query_cluster, found = query_prior.best[query, 0], {}
        for name, table, key in (
            ("exact", counts.query, matches.known[query]),
            ("query_cluster", counts.query_cluster, query_cluster),
        ):
            found[name], total = table.count(key[row], item)
            found[f"{name}_share"] = share = found[name] / np.maximum(total, 1)
            pair = table.pair(key[row], item)
            near = table.by_time.near(pair, key, when, row) + table.by_delay.near(
                pair, key, delay, row
            )
            found |= {f"{name}_near_{at}": lift(*both, share) for at, both in enumerate(near)}
        place = np.where(query_cluster < 0, -1, 2 * query_cluster + self.column("again"))
        recent = counts.place.by_time.near(counts.place.pair(place[row], item), place, when, row)
        found["place"] = lift(*counts.place.count(place[row], item), found["query_cluster_share"])
        found["place_recent"] = lift(*recent[1], found["query_cluster_share"])
        return found | {"when": when[row], "delay": delay[row]}

    def of_item(self, products: pl.DataFrame, share: Array) -> Features:
        """An off-query click is on an item whose name is unlike the query, as from a banner."""
        item, counts = self.item, self.counts
        near = counts.off_query_times.near(
            item, self.column("partition"), self.column("when"), self.row
        )
        return {
            **{
                f"off_query_{at}": (own + share) / (every + 1)
                for at, (own, every) in enumerate(near)
            },
            "off_query_clicks": counts.off_query_clicks[item],
            "off_query_share": (counts.off_query_clicks[item] + 0.2)
            / (counts.item_clicks[item] + 2),
            "item_delay": counts.item_delay[item],
            **{name: products[name].fill_null(0).to_numpy()[item] for name in ("price", "rank")},
        }

    def of_user(self, session: Session, alike: sparse.csr_array, taken: Array) -> Features:
        row, item, co_clicks = self.row, self.item, self.counts.co_clicks
        return {
            "unlabelled_query_score": gather(session.unlabelled_query_score, row, item),
            "co_clicks": gather(session.clicked @ co_clicks, row, item),
            "alike": gather(session.clicked @ alike, row, item),
            "other_query_co_clicks": gather(
                keep_top(session.other_query_score, 3) @ co_clicks, row, item
            ),
            "taken": np.bincount(row, taken)[row],
        }
