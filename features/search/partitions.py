"""Partitions: the parts of a shop within which a query is matched.

A partition is a category, or several that sell the same items. Searching within one uses the
row's category, and keeps the work in proportion to the size of the log.
"""

from functools import cached_property

import numpy as np
import polars as pl

from features.arrays import Array
from features.catalog import Catalog
from features.codes import distinct, positions
from features.search.normalise import normalise
from features.search.tokens import TokenIndex
from features.sparse import top_sparse

MAX_QUERY_LENGTH = 200  # characters that are read of a query or a name
SHARED_CLICKS = 0.25  # a category with more of its clicks on others' items joins them
UNPLACED_LIMIT = 200_000


def clean(texts: pl.Series) -> pl.Series:
    return normalise(texts.str.head(MAX_QUERY_LENGTH))


def clean_names(names: pl.DataFrame) -> pl.DataFrame:
    return names.with_columns(text=clean(names["text"])).filter(pl.col("text") != "")


class CategoryPartitions:
    def __init__(self, clicks: pl.DataFrame, codes: Array) -> None:
        self.categories = clicks["category"].unique().sort()
        category = positions(clicks["category"], self.categories)
        pairs = pl.DataFrame({"category": category, "code": codes})
        self.of_category = _merge(pairs, len(self.categories))
        self.count = int(self.of_category.max()) + 1
        partition = self.of_category[category]
        self.largest = int(np.bincount(partition).argmax())
        self.items = (
            pl.DataFrame({"partition": partition, "code": codes}).unique().sort("partition", "code")
        )
        self._typed = pl.DataFrame({"text": clicks["query"], "partition": partition})

    def queries(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """Each row's `partition`, and its normalised query as `text`."""
        return clean(clicks["query"]).to_frame("text").with_columns(partition=self.of_rows(clicks))

    def of_rows(self, clicks: pl.DataFrame) -> Array:
        """A row of an unknown category goes where the most similar query is most often asked."""
        category = positions(clicks["category"], self.categories)
        partition: Array = self.of_category[category]
        if self.count > 1 and (unknown := category < 0).any():
            asked = clean(clicks["query"].filter(unknown)).to_frame("text")
            texts, inverse = distinct(asked)
            nearest = top_sparse(self._search.nearest(texts, 1), 1)[0][:, 0]
            of_query = np.append(self.of_query["partition"], [self.largest])
            partition[unknown] = of_query[nearest[inverse]]
        return partition

    @cached_property
    def of_query(self) -> pl.DataFrame:
        """The partition in which each query is most often asked."""
        asked = self._typed.with_columns(text=clean(self._typed["text"]))
        return _commonest(asked, "text", "partition").sort("text")

    @cached_property
    def _search(self) -> TokenIndex:
        return TokenIndex(self.of_query.select("text"), (3,))

    def names(self, catalog: Catalog | None, items: pl.Series) -> pl.DataFrame:
        """`partition`, `text` and `code` for each named product, wherever it may be sold."""
        return clean_names(self.raw_names(catalog, items))

    def raw_names(self, catalog: Catalog | None, items: pl.Series) -> pl.DataFrame:
        """The same before `clean_names`, with which a large catalog is better taken in parts."""
        if catalog is None:
            return self.items.clear().with_columns(text=pl.lit(""))
        products = catalog.products
        category = positions(products["category"], self.categories)
        named = pl.DataFrame(
            {
                "partition": np.append(self.of_category, np.int32(-1))[category],
                "code": positions(products["item"], items),
                "text": products["name"],
            }
        ).filter(pl.col("text") != "")
        unclicked = named.join(self.items, on="code", how="anti")
        parts = [
            self.items.join(named.drop("partition"), on="code"),
            unclicked.filter(pl.col("partition") >= 0),
        ]
        unplaced = unclicked.filter(pl.col("partition") < 0).drop("partition")
        if len(unplaced) * self.count <= UNPLACED_LIMIT or self.count == 1:
            parts.append(self.items.select("partition").unique().join(unplaced, how="cross"))
        return pl.concat(parts).sort("partition", "code")


def _commonest(pairs: pl.DataFrame, key: str, value: str) -> pl.DataFrame:
    counted = pairs.group_by(key, value).len().sort("len", value, descending=[True, False])
    return counted.unique(key, keep="first", maintain_order=True).drop("len")


def _merge(pairs: pl.DataFrame, count: int) -> Array:
    """Each category's partition, from the `category` and `code` of every click."""
    homes = _commonest(pairs, "code", "category").rename({"category": "home"})
    away = pairs.join(homes, on="code").filter(pl.col("category") != pl.col("home"))
    clicks = np.bincount(pairs["category"], minlength=count)
    elsewhere = np.bincount(away["category"].to_numpy(), minlength=count)
    partition = np.arange(count)
    for category, home in _commonest(away, "category", "home").sort("category").iter_rows():
        if elsewhere[category] > SHARED_CLICKS * clicks[category]:
            partition[partition == partition[category]] = partition[home]
    return np.unique(partition, return_inverse=True)[1].astype(np.int32)
