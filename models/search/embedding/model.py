"""`embedding`: every item is scored by the product of its vector with the row's."""

from dataclasses import dataclass

import polars as pl

from features.arrays import Array
from features.context import Context
from features.search.sessions import LogFormat
from features.sparse import top_sparse
from models.errors import InputError
from models.params import param
from models.search.base import RankingModel
from models.search.embedding.network import EmbeddingScorer, fit_seconds
from models.search.joint import JointAssignment

MAX_CELLS = 500_000_000  # rows times items, which is the work of an epoch


@dataclass
class Embedding(RankingModel):
    """A neural network that learns vectors for the query's parts, the session and the items.

    Its parameters are declared below, and `podium models xbox` lists them.

    Example:
        >>> rows = pl.DataFrame({"query": ["gears of war", "halo 3"] * 10})
        >>> model = Embedding(size=32).fit(rows, ["sku-gears", "sku-halo"] * 10)
        >>> model.predict(pl.DataFrame({"query": ["gers of war"]})).top(1).to_list()
        [['sku-gears']]
    """

    size: int = param(128, "The length of each vector", ge=1, le=4096, search=(96, 256), log=True)
    networks: int = param(2, "Networks, which are averaged", ge=1, search=(2, 6))

    def check_size(self, rows: pl.DataFrame, y: pl.Series) -> None:
        if len(rows) * y.n_unique() > MAX_CELLS:
            raise InputError(
                f"The embedding model cannot handle {len(rows):,} rows by {y.n_unique():,} items: "
                f"its limit is {MAX_CELLS:,} pairs. Use --model rerank."
            )

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        return len(rows) / 40_000 + self.networks * fit_seconds(len(rows), y.n_unique(), self.size)

    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None:
        context = self.context
        self.format = LogFormat(clicks, codes, context.roles)
        labelled = self.format.rows(clicks).with_columns(code=codes)
        self.assignment = JointAssignment(clicks, codes, self.clicks(context.unlabelled))
        unlabelled = self.format.rows(self.assignment.unlabelled)
        names = self.format.partitions.names(context.catalog, self.items)
        self.scorer = EmbeddingScorer(
            labelled, unlabelled, names, self.size, self.networks, context
        )

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        return self.assignment.rank(clicks, self._rank_alone)

    def _rank_alone(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        return top_sparse(self.scorer.proba(self.format.rows(clicks)), self.width)
