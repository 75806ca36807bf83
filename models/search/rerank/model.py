"""`rerank`: the two stages put together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from features.search.periods import period_of
from models.base import Context
from models.boosting import lightgbm
from models.catalog import PRODUCT_SCHEMA
from models.params import param
from models.predictions import Array
from models.search.base import RankingModel
from models.search.matrices import tally, top_sparse
from models.search.partitions import CategoryPartitions
from models.search.rerank.block import Block
from models.search.rerank.counts import Counts
from models.search.rerank.network import Networks
from models.search.rerank.pairs import Pairs
from models.search.rerank.sessions import SECONDS
from models.search.rerank.trees import Trees

BLOCK_ROWS = 50_000
SLICE_ROWS = 5_000
MIN_TRAIN_ROWS = 300  # with fewer rows to learn from, the first stage ranks alone
MAX_TRAIN_ROWS = 120_000
DEFAULT_DELAY = 3.5  # log seconds, for when the click's time is not used


@dataclass
class Rerank(RankingModel):
    trees: int = param(70, "LightGBM trees; 0 for none", ge=0)
    networks: int = param(2, "Neural networks averaged with the trees; 0 for none", ge=0)
    inner_folds: int = param(8, "Folds that keep a row's own click out of its features", ge=2)
    neighbours: int = param(30, "Known queries that a query borrows clicks from", ge=1)
    names: bool = param(True, "Use the catalog: names, prices and sales ranks")
    time: bool = param(True, "Use what was clicked near the row's time")
    delay: bool = param(True, "Use the click's time, which a live search box does not know")
    user: bool = param(True, "Use the user's other rows, later and unlabelled ones too")

    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None:
        if self.trees:
            lightgbm()  # fail before the work, if it is going to
        catalog = self.context.catalog if self.names else None
        products = catalog.products if catalog else pl.DataFrame(schema=PRODUCT_SCHEMA)
        self.products = self.items.to_frame("item").join(
            products.select("item", "price", "rank"), on="item", how="left", maintain_order="left"
        )
        self.partitions = CategoryPartitions(clicks, codes)
        days = clicks["day" if self.delay else "query_day"].to_numpy()
        self.period = period_of(days)
        self.labelled = self.prepare(clicks).with_columns(code=codes)
        self.unlabelled = self.prepare(self.clicks(self.context.unlabelled)).drop_nulls("user")
        self.named = self.partitions.names(catalog, self.items)
        self.block_of = _pack(np.bincount(self.labelled["partition"]))
        self.blocks = int(self.block_of.max()) + 1
        self._only: tuple[Block, Counts] | None = None
        if self.blocks == 1:
            self._only = self.open(0)
        self._fit_rankers()

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        rows = self.prepare(clicks)
        codes = np.empty((len(rows), self.width), dtype=np.int32)
        proba = np.empty(codes.shape, dtype=np.float32)
        numbers = self.block_of[rows["partition"].to_numpy()]
        outer, inner = self._threads()

        def rank_block(number: int) -> None:
            mine = np.flatnonzero(numbers == number)
            block, counts = self.open(number)
            batch = block.batch(rows[mine])

            def rank_slice(start: int) -> None:
                at = np.arange(start, min(start + SLICE_ROWS, len(mine)))
                pairs = block.pairs(batch, at, counts)
                found = tally(
                    pairs.row - start, pairs.item, (len(at), len(self.items)), self.proba(pairs)
                )
                codes[mine[at]], proba[mine[at]] = top_sparse(found, self.width)

            inner.map(rank_slice, range(0, len(mine), SLICE_ROWS), "ranking")

        outer.map(rank_block, np.unique(numbers).tolist(), "ranking")
        return codes, proba

    def prepare(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """The rows as a Block wants them. What is switched off is blanked here, for both stages."""
        day = pl.col("day" if self.delay else "query_day")
        delay = ((day - pl.col("query_day")) * SECONDS).clip(0).log1p()
        return (
            clicks.hstack(self.partitions.queries(clicks))
            .with_columns(
                day=day,
                when=day.clip(*self.period) - self.period[0] if self.time else pl.lit(0.0),
                delay=delay
                if self.delay and self.context.roles.query_time
                else pl.lit(DEFAULT_DELAY),
                user=pl.col("user") if self.user else pl.lit(None, pl.String),
            )
            .drop("query", "category")
        )

    def open(self, number: int) -> tuple[Block, Counts]:
        """A block with the counts of all its clicks. Many would not fit in memory together."""
        if self._only:
            return self._only
        block = self._build(number)
        return block, block.count()

    def _build(self, number: int) -> Block:
        mine = pl.col("partition").is_in(np.flatnonzero(self.block_of == number).tolist())
        parts = (part.filter(mine) for part in (self.labelled, self.unlabelled, self.named))
        labelled, unlabelled, named = parts
        return Block(labelled, unlabelled, named, self.products, self.neighbours)

    def proba(self, pairs: Pairs) -> Array:
        adjustments = [ranker.adjust(pairs) for ranker in self.rankers] or [np.zeros(1)]
        # The softmax is over the candidates alone, and a vague query's click is often elsewhere.
        covered = np.interp(pairs.over_row(np.maximum, pairs.first), *self.coverage)
        return np.asarray(pairs.softmax(pairs.first + np.mean(adjustments, axis=0)) * covered)

    def _fit_rankers(self) -> None:
        pairs, clicked = self._training_pairs()
        found = np.add.reduceat(clicked, pairs.starts) > 0
        self.rankers: list[Trees | Networks] = []
        self.coverage = ([0.0], [1.0])
        if found.sum() < MIN_TRAIN_ROWS:
            return
        confidence = np.maximum.reduceat(pairs.first, pairs.starts)
        bands = np.array_split(np.argsort(confidence, kind="stable"), min(len(found) // 150, 30))
        self.coverage = (
            [float(confidence[band].mean()) for band in bands],
            [float((found[band].sum() + 1) / (len(band) + 2)) for band in bands],
        )
        useful = np.repeat(found, pairs.sizes)
        pairs, clicked = pairs[useful], clicked[useful]
        fits: list[Callable[[], Trees | Networks]] = []
        if self.trees:
            fits.append(partial(Trees, pairs, clicked, self.trees, self.context))
        if self.networks:
            fits.append(partial(Networks, pairs, clicked, self.networks, self.context.seed))
        self.rankers = self.context.map(lambda fit: fit(), fits, "learning")

    def _training_pairs(self) -> tuple[Pairs, Array]:
        """Training rows' candidates, and which were clicked.

        Counts come from the other inner folds. Leaving out the row alone would not do: the one
        missing click would then point at the label.
        """
        random = np.random.default_rng(self.context.seed)
        numbers = random.permutation(self.blocks)[:4].tolist()
        outer, inner = self._threads()

        def from_block(number: int) -> list[tuple[Pairs, Array]]:
            block = self._only[0] if self._only else self._build(number)
            batch, size = block.batch(block.clicks), len(block.clicks)
            y = block.codes[block.clicks["code"].to_numpy()]
            order = np.random.default_rng([self.context.seed, number]).permutation(size)
            wanted = order < MAX_TRAIN_ROWS // len(numbers)

            def from_fold(fold: int) -> tuple[Pairs, Array]:
                held_out = order % self.inner_folds == fold
                pairs = block.pairs(
                    batch, np.flatnonzero(held_out & wanted), block.count(~held_out)
                )
                clicked = (pairs.item == y[pairs.row]).astype(np.float32)
                return replace(pairs, row=pairs.row * self.blocks + number), clicked

            return inner.map(from_fold, range(min(self.inner_folds, size)), "features")

        parts = [part for found in outer.map(from_block, numbers, "features") for part in found]
        return Pairs.concat([pairs for pairs, _ in parts]), np.concatenate([c for _, c in parts])

    def _threads(self) -> tuple[Context, Context]:
        """For the blocks and for the work inside one: the cores and the bar go to one level."""
        alone = replace(self.context, threads=1, progress=False)
        return (alone, self.context) if self.blocks == 1 else (self.context, alone)


def _pack(sizes: Array) -> Array:
    """Each partition's block: the largest partitions first, each to the emptiest block."""
    loads = np.zeros(min(-(-sizes.sum() // BLOCK_ROWS), len(sizes)))
    blocks = np.empty(len(sizes), dtype=np.int64)
    for partition in np.argsort(-sizes, kind="stable"):
        blocks[partition] = loads.argmin()
        loads[blocks[partition]] += sizes[partition]
    return blocks
