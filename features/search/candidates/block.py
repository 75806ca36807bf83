"""The rows of some partitions. Blocks share nothing, so a large log needs little memory."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from features.arrays import Array
from features.codes import distinct, one_hot
from features.pairs import Pairs
from features.roles import ROW
from features.search.candidates.counts import Counts
from features.search.candidates.matching import Matcher, Matches
from features.search.candidates.pairs import PairFeatures
from features.search.candidates.retrieval import QueryPrior, Session, generate_candidates
from features.search.sessions import other_rows, session_features
from features.sparse import gather

MIN_NAME_SIMILARITY = 0.15  # below this, an item's name does not explain a click on it
_OFF, _SEARCH, _LATER = pl.col("unlike_name"), pl.col("search"), pl.col("gap") >= 0
# A user who has clicked something unlike the query is likely to do so again.
OFF_QUERY_CLICKS = {
    "off_before": (_OFF & _SEARCH & ~_LATER).sum(),
    "off_after": (_OFF & _SEARCH & _LATER).sum(),
    "on_after": (~_OFF & _SEARCH & _LATER).sum(),
    "off_elsewhere": (_OFF & ~_SEARCH).sum(),
}


@dataclass(frozen=True)
class QueryBatch:
    """Rows to find candidates for, with all that can be known of them without counts."""

    rows: pl.DataFrame  # `query` is the row's position in `matches`, as it is in `others`
    others: pl.DataFrame
    features: dict[str, Array]
    matches: Matches

    def take(self, idx: Array) -> "QueryBatch":
        """The rows at those rising positions, and only the queries that they need."""
        others = self.others.filter(pl.col("at").is_in(pl.Series(idx, dtype=pl.UInt32).implode()))
        rows = self.rows[idx]
        used, query = np.unique(pl.concat([rows["query"], others["query"]]), return_inverse=True)
        return QueryBatch(
            rows.with_columns(query=query[: len(idx)]),
            others.with_columns(query=query[len(idx) :], at=np.searchsorted(idx, others["at"])),
            {name: values[idx] for name, values in self.features.items()},
            self.matches.take(used),
        )


class Block:
    """Inside a block, items are numbered from 0 in the order of the model's codes."""

    def __init__(
        self,
        clicks: pl.DataFrame,
        unlabelled: pl.DataFrame,
        names: pl.DataFrame,
        products: pl.DataFrame,
        neighbours: int,
        threads: int,
    ) -> None:
        """`products` has `item`, `price` and `rank` for each of the model's codes."""
        self.codes = np.unique(pl.concat([clicks["code"], names["code"]]))
        clicks, names = (
            frame.with_columns(code=np.searchsorted(self.codes, frame["code"]).astype(np.int32))
            for frame in (clicks, names)
        )
        self.products = products[self.codes]
        queries, known = distinct(clicks.select("partition", "text"))
        self.matcher = Matcher(
            queries, np.bincount(known), names, self.products["item"], neighbours, threads
        )
        similarity = gather(self.matcher.of_known.name_letters, known, clicks["code"].to_numpy())
        clicks = clicks.with_columns(unlike_name=similarity < MIN_NAME_SIMILARITY)
        self.log = pl.concat([clicks, unlabelled], how="diagonal", rechunk=True)
        self.train = self.batch(clicks)
        self.clicks = clicks.with_columns(known=known, again=self.train.rows["again"])
        # Items by items: the series and editions of each item that may top a list.
        named = names.join(clicks, on=["partition", "code"], how="semi", maintain_order="left")
        owners = one_hot(named["code"].to_numpy(), len(self.codes)).T.tocsr()
        self.alike = owners @ self.matcher.share_words(named, 10).power(2)

    def count(self, rows: Array | None = None) -> Counts:
        clicks = self.clicks if rows is None else self.clicks[rows]
        partitions = int(self.clicks["partition"].to_numpy().max()) + 1
        return Counts(clicks, len(self.matcher.known), len(self.codes), partitions)

    def batch(self, rows: pl.DataFrame, labelled: pl.Series | None = None) -> QueryBatch:
        """With `labelled`, only the clicks of those ROWs are known in a user's session."""
        log = self.log
        if labelled is not None:
            known = pl.col(ROW).is_in(labelled.implode())
            log = log.with_columns(pl.when(known).then(pl.col("code", "unlike_name")))
        others = other_rows(rows, log)
        features = session_features(others, len(rows), **OFF_QUERY_CLICKS)
        matches, query = self.matcher.match(
            pl.concat([part.select("partition", "text") for part in (rows, others)])
        )
        rows = rows.select("partition", "when", "delay").with_columns(
            query=query[: len(rows)], again=features["same_before"] > 0
        )
        others = others.with_columns(query=query[len(rows) :])
        return QueryBatch(rows, others, features, matches)

    def pairs(self, batch: QueryBatch, idx: Array, counts: Counts) -> Pairs:
        """Candidates for the rows at those positions, under the model's item codes."""
        batch = batch.take(idx)
        rows, matches = batch.rows, batch.matches
        query_prior = QueryPrior(matches, counts, self.alike)
        session = Session.of(batch.others, len(rows), query_prior)
        row, item, features = generate_candidates(rows, query_prior, session, counts)
        groups = PairFeatures(rows, row, item, counts)
        features |= groups.of_query(matches, query_prior)
        features |= groups.of_similar_clicks(matches, query_prior)
        features |= groups.of_item(self.products, features["item_share"])
        taken = np.where(features["clicked"] > 0, features["prior"], 0)
        features |= groups.of_user(session, self.alike, taken)
        features |= {name: values[row] for name, values in batch.features.items()}
        features |= self.matcher.compare(matches, rows["query"].to_numpy()[row], item)
        for name in ("name_letters", "name_words"):
            best = np.zeros(len(rows), dtype=np.float32)
            np.maximum.at(best, row, features[name])
            features[f"{name}_gap"] = features[name] - best[row]
        return Pairs.of(idx[row], self.codes[item], features)
