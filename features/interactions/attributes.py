"""What side tables say about users or items, as a few numbers and a bag of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import distinct, positions
from features.sparse import best_products, scale_rows, tally

MAX_NUMBERS, BINS = 8, 10
MAX_WORDS = 30  # of a text
MAX_SHARED = 300  # a token that more have says too little to find neighbours by, and costs too much
NEIGHBOURS = 30
MAX_COMMON_TOKENS = 3_000


@dataclass(frozen=True)
class Attributes:
    """A row for each id, and a last, empty one for the code -1.

    Args:
        numbers: Each number column's ranks, from -1 to 1. A missing value is 0.
        tokens: Categories, words, numbers and their bins, by tf-idf. A row has length 1.
        column: The number of the column that each token is from.
        names: The first text column, or "".

    Example:
        >>> table = pl.DataFrame({"id": ["a", "b", "c"], "title": ["red mug", "red cup", "tea"]})
        >>> similar = Attributes.of(table["id"], [table]).similar.toarray()
        >>> (similar[0, 1:] > 0).tolist()
        [True, False]
    """

    numbers: Array
    tokens: sparse.csr_array
    column: Array
    names: pl.Series

    @classmethod
    def of(cls, ids: pl.Series, tables: Sequence[pl.DataFrame]) -> Self:
        """Each table's first column holds ids, which may repeat.

        Its other columns are numbers, Categorical, text, or a Struct of a token and its weight.
        """
        size, numbers, blocks, names = len(ids) + 1, [], [], []
        for table in tables:
            owner = positions(table.to_series().cast(pl.String), ids)
            for cells in table.get_columns()[1:]:
                entries = pl.DataFrame({"owner": owner, "token": cells, "weight": 1.0})
                entries = entries.drop_nulls().filter(pl.col("owner") >= 0)
                if cells.dtype.is_numeric():
                    bins, ranks = _binned(entries, size)
                    numbers.append(ranks)
                    blocks.append(_tf_idf(bins, size))
                elif cells.dtype == pl.Struct:
                    entries = entries.select("owner", pl.col("token").struct.unnest())
                elif cells.dtype == pl.String:
                    first = entries.unique("owner", keep="first")
                    names.append(ids.clear(size).scatter(first["owner"], first["token"]))
                    words = pl.col("token").str.to_lowercase().str.extract_all(r"\w\w+")
                    entries = entries.with_columns(words.list.head(MAX_WORDS))
                    entries = entries.filter(pl.col("token").list.len() > 0).explode("token")
                elif cells.unique().cast(pl.String).str.contains("|", literal=True).any():
                    listed = pl.col("token").cast(pl.String).str.split("|")  # such as genres
                    entries = entries.with_columns(listed).explode("token")
                blocks.append(_tf_idf(entries.drop_nulls(), size))
        tokens = sparse.hstack([sparse.csr_array((size, 0), dtype=np.float32), *blocks], "csr")
        columns = np.array(numbers[:MAX_NUMBERS], np.float32).reshape(-1, size).T
        column = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        return cls(
            columns, _unit_rows(tokens), column, (names or [ids.clear(size)])[0].fill_null("")
        )

    @cached_property
    def holders(self) -> Array:
        """How many rows have each token."""
        return np.bincount(self.tokens.indices, minlength=self.tokens.shape[1])

    @cached_property
    def similar(self) -> sparse.csr_array:
        """Ids by ids: the cosine of the rarer tokens, for each one's nearest neighbours."""
        rare = self.tokens[:-1][:, np.flatnonzero(self.holders <= MAX_SHARED)]
        return best_products(rare, rare.T.tocsr(), NEIGHBOURS)

    @cached_property
    def commonest(self) -> Array:
        return np.argsort(-self.holders, kind="stable")[:MAX_COMMON_TOKENS]

    @cached_property
    def common(self) -> sparse.csr_array:
        """A 1 for each of the commonest tokens, in their order."""
        return self.tokens[:, self.commonest].sign()


def _binned(entries: pl.DataFrame, size: int) -> tuple[pl.DataFrame, Array]:
    """The bin of each owner's mean as its token, and the means' ranks."""
    means = entries.group_by("owner").agg(pl.col("token").median(), pl.col("weight").first())
    shares, ranks = (means["token"].rank().to_numpy() - 0.5) / max(len(means), 1), np.zeros(size)
    ranks[means["owner"].to_numpy()] = 2 * shares - 1
    return means.with_columns(token=(shares * BINS).astype(int)), ranks


def _tf_idf(entries: pl.DataFrame, size: int) -> sparse.csr_array:
    """One column's tokens. One that a single row has, or every row, says nothing."""
    known, token = distinct(entries.select(pl.col("token").cast(pl.String)))
    owner, weight = entries["owner"].to_numpy(), entries["weight"].abs().to_numpy()
    counts = _unit_rows(tally(owner, token, (size, len(known)), weight))
    holders = np.bincount(counts.indices, minlength=len(known))
    owners = len(np.unique(owner))
    kept = np.flatnonzero((holders > 1) & (holders < owners))
    return counts[:, kept] @ sparse.diags_array(np.log1p(owners / holders[kept]).astype(np.float32))


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return scale_rows(matrix, 1 / np.sqrt(matrix.power(2).sum(axis=1).clip(1e-30)))
