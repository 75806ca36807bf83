"""Pairs of a row and a candidate: their features, in groups."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.search.candidates.counts import Counts, KeyCounts, lift
from features.search.candidates.matching import Matches
from features.search.candidates.retrieval import QueryPrior, Session
from features.sparse import gather, keep_top

Features = dict[str, Array]


@dataclass(frozen=True)
class PairFeatures:
    rows: pl.DataFrame
    row: Array
    item: Array
    counts: Counts

    def column(self, name: str) -> Array:
        return self.rows[name].to_numpy()

    def of_query(self, matches: Matches, prior: QueryPrior) -> Features:
        query = self.column("query")[self.row]
        features = {
            name: gather(prior.sources[name], query, self.item) / (prior.masses[name][query] + 0.01)
            for name in ("close", "loose", "words")
        }
        known = matches.known[query]
        return features | {
            "prior_best": prior.best_proba[query, 0],
            "mass": prior.mass[query],
            "close_mass": prior.masses["close"][query],
            "series": gather(prior.series, query, self.item),
            "query_clicks": self.counts.query.totals[known],
            "query_off_share": (self.counts.query_off[known] + 0.3)
            / (self.counts.query.totals[known] + 2),
            "query_length": matches.queries["text"].str.len_chars().to_numpy()[query],
            "best_name": matches.name_letters.max(axis=1).toarray()[query],
        }

    def of_similar_clicks(self, matches: Matches, prior: QueryPrior) -> Features:
        """Clicks from the same query, from its cluster, and from that as a first or later click."""
        query, counts = self.column("query"), self.counts
        cluster = prior.best[query, 0]
        repeat = np.where(cluster < 0, -1, 2 * cluster + self.column("again"))
        return {
            **self._by_key("exact", counts.query, matches.known[query]),
            **self._by_key("cluster", counts.cluster, cluster),
            **self._by_key("repeat", counts.repeat, repeat),
            "when": self.column("when")[self.row],
            "delay": self.column("delay")[self.row],
        }

    def of_item(self, products: pl.DataFrame, share: Array) -> Features:
        item, counts, partition = self.item, self.counts, self.column("partition")
        near = counts.off_query_times.near(item, partition, self.column("when"), self.row)
        near += counts.off_query_delays.near(item, partition, self.column("delay"), self.row)
        off_query = counts.off_query_clicks[item]
        return {
            **{
                f"off_query_{i}": (own + share) / (total + 1) for i, (own, total) in enumerate(near)
            },
            "off_query_clicks": off_query,
            "off_query_share": (off_query + 0.2) / (counts.item_clicks[item] + 2),
            "item_delay": counts.item_delay[item],
            "price": products["price"].fill_null(0).to_numpy()[item],
            "rank": products["rank"].clip(0).sqrt().fill_null(0).to_numpy()[item],
        }

    def of_user(self, session: Session, alike: sparse.csr_array, taken: Array) -> Features:
        row, item, counts = self.row, self.item, self.counts
        scores = {
            "unlabelled_query_score": session.unlabelled_query_score,
            "co_clicks": session.clicked @ counts.co_clicks,
            "alike": session.clicked @ alike,
            "other_query_co_clicks": keep_top(session.other_query_score, 3) @ counts.co_clicks,
        }
        features = {name: gather(matrix, row, item) for name, matrix in scores.items()}
        return features | {"taken": np.bincount(row, taken)[row]}

    def _by_key(self, name: str, table: KeyCounts, key: Array) -> Features:
        row = self.row
        pair = table.pair(key[row], self.item)
        clicks = table.pair_clicks[pair]
        share = clicks / np.maximum(table.totals[key], 1)[row]
        near = table.by_time.near(pair, key, self.column("when"), row)
        near += table.by_delay.near(pair, key, self.column("delay"), row)
        features = {name: clicks, f"{name}_share": share}
        for i, (own, total) in enumerate(near):
            features[f"{name}_lift_{i}"] = lift(own, total, share)
            features[f"{name}_share_{i}"] = (own + share) / (total + 1)
        return features
