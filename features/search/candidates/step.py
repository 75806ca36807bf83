"""Candidate retrieval as a feature step, with out-of-fold counts for the training rows."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

import numpy as np
import polars as pl

from features.arrays import Array
from features.cache import release_free_memory
from features.catalog import PRODUCT_SCHEMA
from features.context import Context
from features.pairs import Pairs
from features.roles import ROW
from features.search.candidates.block import Block
from features.search.candidates.counts import Counts
from features.search.partitions import clean_names
from features.search.sessions import LogFormat
from features.steps import FoldStep

T = TypeVar("T")
BLOCK_ROWS = 25_000
SLICE_ROWS = 2_500
MAX_TRAIN_ROWS = 100_000
TRAIN_BLOCKS = 4  # of a large log, which give those rows
MAX_HALF = float(np.finfo(np.float16).max)


@dataclass
class CandidateFeatures(FoldStep[list[Pairs]]):
    """Pairs of a row and a candidate item, with about 80 features each, in parts.

    Rows, unlabelled ones too, are as `RankingModel.clicks` gives them, and labels are item codes.
    Of a large log, at most 100,000 training rows get pairs. A training pair's `row` is its ROW.

    Args:
        items: The id of each item code.
        inner_folds: Folds that keep a training row's own click out of its features. They follow
            the context's split.
        neighbours: Known queries that a query borrows clicks from.
        time: Whether to use what was clicked near the row's time.

    Example:
        >>> clicks = pl.DataFrame({"query": ["halo", "fifa"] * 8, "category": "", "user": "ann"})
        >>> clicks = clicks.with_columns(day=1.0, query_day=1.0)
        >>> step = CandidateFeatures(pl.Series(["sku-h", "sku-f"])).fit(clicks, [0, 1] * 8)
        >>> [pairs] = step.transform(clicks[:1])
        >>> pairs.item.tolist(), pairs.values[:, pairs.names.index("exact")].tolist()
        ([0, 1], [8.0, 0.0])
    """

    uses_seed = True

    items: pl.Series
    inner_folds: int = 8
    neighbours: int = 30
    time: bool = True

    def _identity(self) -> Hashable:
        items = self.context.cache.digest(self.items.to_frame())
        return type(self), items, self.inner_folds, self.neighbours, self.time

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> list[Pairs]:
        self.format = LogFormat(rows, y, self.context.roles, self.time)
        context, partitions = self.context, self.format.partitions
        products = (
            context.catalog.products if context.catalog else pl.DataFrame(schema=PRODUCT_SCHEMA)
        )
        self.products = self.items.to_frame("item").join(
            products.select("item", "price", "rank"), on="item", how="left", maintain_order="left"
        )
        # The log stays as it was given, which takes no copy. Each block formats its own rows.
        self.labelled = rows.with_columns(code=y)
        self.names = partitions.raw_names(context.catalog, self.items)
        partition = partitions.of_rows(rows)
        self.block_of = _pack(np.bincount(partition))
        self.blocks = int(self.block_of.max()) + 1
        self.labelled_block = self.block_of[partition]
        self.unlabelled_block = self.block_of[partitions.of_rows(context.unlabelled)]
        self._only: tuple[Block, Counts] | None = None
        if self.blocks == 1:
            self._only = self.open(0)

        numbers = np.random.default_rng(context.seed).permutation(self.blocks)[:TRAIN_BLOCKS]
        max_rows = MAX_TRAIN_ROWS // len(numbers)
        parts = self._contexts()[0].map(
            lambda number: self._out_of_fold(number, max_rows), numbers.tolist(), "features"
        )
        return list(chain(*parts))

    def _transform(self, rows: pl.DataFrame) -> list[Pairs]:
        return self.map(rows, lambda part, pairs: pairs)

    def map(self, rows: pl.DataFrame, function: Callable[[pl.DataFrame, Pairs], T]) -> list[T]:
        """`function` of each slice of the rows and its pairs, which need not all fit in memory.

        A slice is in LogFormat. Its `position`, like the pairs' `row`, is a position in `rows`.
        """
        numbers = self.block_of[self.format.partitions.of_rows(rows)]
        outer, inner = self._contexts()

        def map_block(number: int) -> list[T]:
            release_free_memory()  # of the block before
            mine = self.format.rows(rows.filter(numbers == number))
            mine = mine.with_columns(position=np.flatnonzero(numbers == number))
            # In this order, nearly every query is worked on in one slice only.
            mine = mine.sort("partition", "text", "when")
            block, counts = self.open(number)
            batch, position = block.batch(mine), mine["position"].to_numpy()

            def map_slice(start: int) -> T:
                subset = np.arange(start, min(start + SLICE_ROWS, len(mine)))
                pairs = block.pairs(batch, subset, counts)
                return function(mine[subset], replace(pairs, row=position[pairs.row]))

            return inner.map(map_slice, range(0, len(mine), SLICE_ROWS), "ranking")

        return list(chain(*outer.map(map_block, np.unique(numbers).tolist(), "ranking")))

    def open(self, number: int) -> tuple[Block, Counts]:
        """A block with the counts of all its clicks. Many would not fit in memory together."""
        if self._only:
            return self._only
        block = self._build(number)
        return block, block.count()

    def log(self, blocks: Array) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """The labelled rows, unlabelled rows and product names of the blocks in this mask."""
        labelled = self.labelled.filter(blocks[self.labelled_block])
        unlabelled = self.context.unlabelled.filter(blocks[self.unlabelled_block])
        names = self.names.filter(blocks[self.block_of][self.names["partition"].to_numpy()])
        labelled = self.format.rows(labelled).with_columns(labelled["code"])
        return labelled, self.format.rows(unlabelled.drop_nulls("user")), clean_names(names)

    def _build(self, number: int) -> Block:
        labelled, unlabelled, names = self.log(np.arange(self.blocks) == number)
        threads = self._contexts()[1].threads
        # Shuffled, so that any run of rows is a fair sample to train on.
        labelled = labelled[np.random.default_rng(self.context.seed).permutation(len(labelled))]
        return Block(labelled, unlabelled, names, self.products, self.neighbours, threads)

    def _out_of_fold(self, number: int, max_rows: int) -> list[Pairs]:
        """Pairs for the block's own rows, with counts from the other inner folds.

        Leaving out the row alone would not do: the one missing click would then point at the label.
        """
        block, context = self._only[0] if self._only else self._build(number), self._contexts()[1]
        rows, y = block.clicks[ROW].to_numpy(), block.codes[block.clicks["code"].to_numpy()]
        splits = context.splitter.partition(rows, None, self.inner_folds, context.seed)

        def hold_out(split: tuple[Array, Array]) -> Pairs:
            train, valid = split[0], split[1][split[1] < max_rows]
            if context.splitter.name == "random":
                pairs = block.pairs(block.train, valid, block.count(train))
            else:  # a new user's or a later row will not have its session's clicks either
                batch = block.batch(block.clicks[valid], labelled=block.clicks[ROW][train])
                pairs = block.pairs(batch, np.arange(len(valid)), block.count(train))
                pairs = replace(pairs, row=valid[pairs.row])
            # These are most of the model's memory, and three digits are enough to learn from.
            values = np.minimum(pairs.values, MAX_HALF, out=pairs.values).astype(np.float16)
            clicked = (pairs.item == y[pairs.row]).astype(np.float32)
            return replace(pairs, row=rows[pairs.row], y=clicked, values=values)

        used = [(train, valid) for train, valid in splits if valid[0] < max_rows]
        return context.map(hold_out, used, "features")

    def _contexts(self) -> tuple[Context, Context]:
        """For the blocks and for the work inside one. Only one level gets threads and a bar."""
        alone = replace(self.context, threads=1, progress=False)
        return (alone, self.context) if self.blocks == 1 else (self.context, alone)


def _pack(sizes: Array) -> Array:
    """Each partition's block: the largest partitions first, each to the emptiest block."""
    loads = np.zeros(min(-(-sizes.sum() // BLOCK_ROWS), len(sizes)))
    blocks = np.empty(len(sizes), dtype=np.int32)
    for partition in np.argsort(-sizes, kind="stable"):
        blocks[partition] = loads.argmin()
        loads[blocks[partition]] += sizes[partition]
    return blocks
