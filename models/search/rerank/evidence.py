"""The features of each pair of a row and a candidate, in groups."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from models.predictions import Array
from models.search.matrices import gather, keep_top
from models.search.rerank.counts import Counts, lift
from models.search.rerank.matching import Matches
from models.search.rerank.proposal import Visit, Wishes

Features = dict[str, Array]


@dataclass(frozen=True)
class Evidence:
    rows: pl.DataFrame
    row: Array
    item: Array
    counts: Counts

    def column(self, name: str) -> Array:
        return self.rows[name].to_numpy()

    def of_query(self, matches: Matches, wishes: Wishes) -> Features:
        query = self.column("query")[self.row]
        found = {
            name: gather(wishes.sources[name], query, self.item)
            / (wishes.masses[name][query] + 0.01)
            for name in ("close", "loose", "words")
        }
        return found | {
            "prior_best": wishes.best_chances[query, 0],
            "mass": wishes.mass[query],
            "close_mass": wishes.masses["close"][query],
            "series": gather(wishes.series, query, self.item),
            "query_clicks": self.counts.query.totals[matches.known[query]],
            "query_length": matches.queries["text"].str.len_chars().to_numpy()[query],
        }

    def of_like_clicks(self, matches: Matches, wishes: Wishes) -> Features:
        """Clicks from the same query or family: all, and those alike in time, delay or place."""
        row, item, counts = self.row, self.item, self.counts
        query, when, delay = self.column("query"), self.column("when"), self.column("delay")
        family, found = wishes.best[query, 0], {}
        for name, table, key in (
            ("exact", counts.query, matches.known[query]),
            ("family", counts.family, family),
        ):
            found[name], total = table.count(key[row], item)
            found[f"{name}_share"] = share = found[name] / np.maximum(total, 1)
            pair = table.pair(key[row], item)
            near = table.by_time.near(pair, key, when, row) + table.by_delay.near(
                pair, key, delay, row
            )
            found |= {f"{name}_near_{at}": lift(*both, share) for at, both in enumerate(near)}
        place = np.where(family < 0, -1, 2 * family + self.column("again"))
        recent = counts.place.by_time.near(counts.place.pair(place[row], item), place, when, row)
        found["place"] = lift(*counts.place.count(place[row], item), found["family_share"])
        found["place_recent"] = lift(*recent[1], found["family_share"])
        return found | {"when": when[row], "delay": delay[row]}

    def of_item(self, products: pl.DataFrame, share: Array) -> Features:
        """A stray click is one on an item whose name is unlike the query, as from a banner."""
        item, counts = self.item, self.counts
        near = counts.stray_times.near(item, self.column("scope"), self.column("when"), self.row)
        return {
            **{f"stray_{at}": (own + share) / (every + 1) for at, (own, every) in enumerate(near)},
            "strays": counts.strays[item],
            "stray_share": (counts.strays[item] + 0.2) / (counts.item_clicks[item] + 2),
            "item_delay": counts.item_delay[item],
            **{name: products[name].fill_null(0).to_numpy()[item] for name in ("price", "rank")},
        }

    def of_user(self, visit: Visit, alike: sparse.csr_array, taken: Array) -> Features:
        row, item, together = self.row, self.item, self.counts.together
        return {
            "wished_unlabelled": gather(visit.wished_unlabelled, row, item),
            "together": gather(visit.clicked @ together, row, item),
            "alike": gather(visit.clicked @ alike, row, item),
            "wished_together": gather(keep_top(visit.wished, 3) @ together, row, item),
            "taken": np.bincount(row, taken)[row],
        }
