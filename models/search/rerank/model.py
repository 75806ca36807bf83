"""`rerank`: the two stages put together."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from features.periods import period_of
from features.sparse import tally, top_sparse
from models.base import Context
from models.boosting import lightgbm
from models.catalog import PRODUCT_SCHEMA
from models.memory import release_free_memory
from models.params import param
from models.predictions import Array
from models.search.base import RankingModel
from models.search.embedding.scorer import EmbeddingScorer, fit_seconds
from models.search.joint import JointAssignment
from models.search.partitions import CategoryPartitions, clean_names
from models.search.rerank.block import Block
from models.search.rerank.counts import Counts
from models.search.rerank.network import Networks
from models.search.rerank.pairs import Pairs
from models.search.rerank.training import Fold, out_of_fold_pairs, recall_curve
from models.search.rerank.trees import Trees
from models.search.sessions import LogFormat

BLOCK_ROWS = 25_000
SLICE_ROWS = 2_500
MIN_TRAIN_ROWS = 300  # with fewer rows to learn from, the first stage ranks alone
MAX_TRAIN_ROWS = 100_000
TRAIN_BLOCKS = 4  # of a large log, which give those rows
MAX_EMBEDDING_CELLS = 200_000_000  # rows times items
EMBEDDING_WEIGHT = 0.38


@dataclass
class Rerank(RankingModel):
    networks: int = param(1, "Networks to average, in the embedding too", ge=0, search=(1, 4))
    hidden: int = param(64, "Units in each network", ge=1, le=4096, search=(48, 192), log=True)
    epochs: int = param(4, "Passes of each network over the training rows", ge=1, search=(4, 12))
    trees: int = param(0, "LightGBM trees, averaged with the networks", ge=0, search=(0, 150, 300))
    embedding: int = param(
        64,
        "The size of the embedding model that is mixed in; 0 for none",
        ge=0,
        le=4096,
        search=(64, 192),
    )
    inner_folds: int = param(8, "Folds that keep a row's own click out of its features", ge=2)
    neighbours: int = param(30, "Known queries that a query borrows clicks from", ge=1)
    names: bool = param(True, "Use the catalog: names, prices and sales ranks")
    time: bool = param(True, "Use what was clicked near the row's time")
    delay: bool = param(True, "Use the click's time, which a live search box does not know")
    user: bool = param(True, "Use the user's other rows, later and unlabelled ones too")
    joint: bool = param(True, "Assign one user's clicks after one query jointly")

    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None:
        if self.trees:
            lightgbm()  # fail before the work, if it is going to
        catalog = self.context.catalog if self.names else None
        products = catalog.products if catalog else pl.DataFrame(schema=PRODUCT_SCHEMA)
        self.products = self.items.to_frame("item").join(
            products.select("item", "price", "rank"), on="item", how="left", maintain_order="left"
        )
        clicks = self._permitted(clicks)
        self.format = LogFormat(
            CategoryPartitions(clicks, codes),
            period_of(clicks["day"].to_numpy()) if self.time else (0.0, 0.0),
            has_delay=self.delay and self.context.roles.query_time is not None,
        )
        # The log stays as it was given, which takes no copy. Each block formats its own rows.
        self.labelled = clicks.with_columns(code=codes)
        self.unlabelled = self._permitted(self.clicks(self.context.unlabelled))
        self.assignment = JointAssignment(clicks, codes, self.unlabelled) if self.joint else None
        self.named = self.format.partitions.raw_names(catalog, self.items)
        partition = self.format.partitions.of_rows(clicks)
        self.block_of = _pack(np.bincount(partition))
        self.blocks = int(self.block_of.max()) + 1
        self.labelled_block = self.block_of[partition]
        self.unlabelled_block = self._block_numbers(self.unlabelled)
        self._only: tuple[Block, Counts] | None = None
        if self.blocks == 1:
            self._only = self.open(0)
        self._fit_rankers()

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        clicks = self._permitted(clicks)
        if self.assignment:
            return self.assignment.rank(clicks, self._rank_alone)
        return self._rank_alone(clicks)

    def _rank_alone(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        codes = np.empty((len(clicks), self.width), dtype=np.int32)
        proba = np.empty(codes.shape, dtype=np.float32)
        numbers = self._block_numbers(clicks)
        outer, inner = self._threads()

        def rank_block(number: int) -> None:
            release_free_memory()  # of the block before
            mine = self.format.rows(clicks.filter(numbers == number))
            mine = mine.with_columns(position=np.flatnonzero(numbers == number))
            # In this order, nearly every query is worked on in one slice only.
            mine = mine.sort("partition", "text", "when")
            block, counts = self.open(number)
            batch, position = block.batch(mine), mine["position"].to_numpy()
            bags = self.scorer.inputs.of_rows(mine) if self.scorer else None

            def rank_slice(start: int) -> None:
                at = np.arange(start, min(start + SLICE_ROWS, len(mine)))
                pairs = block.pairs(batch, at, counts)
                shape = (len(at), len(self.items))
                found = tally(pairs.row - start, pairs.item, shape, self.proba(pairs))
                if self.scorer and bags:
                    embedded = self.scorer.proba(bags.take(at))
                    embedded.resize(shape)
                    found = (1 - EMBEDDING_WEIGHT) * found + EMBEDDING_WEIGHT * embedded
                codes[position[at]], proba[position[at]] = top_sparse(found, self.width)

            inner.map(rank_slice, range(0, len(mine), SLICE_ROWS), "ranking")

        outer.map(rank_block, np.unique(numbers).tolist(), "ranking")
        return codes, proba

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        count, items = len(rows), y.n_unique()
        rankers = self.networks * self.epochs * (self.hidden + 40) / 16 + 1.4 * self.trees
        embedding = fit_seconds(count, items, self.embedding) * self._embeddings(count, items)
        return (100 * count + rankers * min(count, MAX_TRAIN_ROWS)) / 1e6 + embedding

    def prepare(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """The rows as a Block wants them."""
        return self.format.rows(self._permitted(clicks))

    def open(self, number: int) -> tuple[Block, Counts]:
        """A block with the counts of all its clicks. Many would not fit in memory together."""
        if self._only:
            return self._only
        block = self._build(number)
        return block, block.count()

    def proba(self, pairs: Pairs) -> Array:
        adjustments = [ranker.adjust(pairs) for ranker in self.rankers] or [np.zeros(1)]
        # The softmax is over the candidates alone, and a vague query's click is often elsewhere.
        covered = np.interp(pairs.over_row(np.maximum, pairs.first), *self.recall)
        return np.asarray(pairs.softmax(pairs.first + np.mean(adjustments, axis=0)) * covered)

    def _permitted(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """What is switched off is blanked here, for both stages."""
        return clicks.with_columns(
            day="day" if self.delay else "query_day",
            user="user" if self.user else pl.lit(None, pl.String),
        )

    def _block_numbers(self, clicks: pl.DataFrame) -> Array:
        numbers: Array = self.block_of[self.format.partitions.of_rows(clicks)]
        return numbers

    def _log(self, blocks: Array) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """The labelled rows, unlabelled rows and product names of the blocks in this mask."""
        labelled = self.labelled.filter(blocks[self.labelled_block])
        unlabelled = self.unlabelled.filter(blocks[self.unlabelled_block]).drop_nulls("user")
        named = self.named.filter(blocks[self.block_of][self.named["partition"].to_numpy()])
        labelled = self.format.rows(labelled).with_columns(labelled["code"])
        return labelled, self.format.rows(unlabelled), clean_names(named)

    def _build(self, number: int) -> Block:
        labelled, unlabelled, names = self._log(np.arange(self.blocks) == number)
        threads = self._threads()[1].threads
        # Shuffled, so that any run of rows is a fair sample to train on.
        labelled = labelled[np.random.default_rng(self.context.seed).permutation(len(labelled))]
        return Block(labelled, unlabelled, names, self.products, self.neighbours, threads)

    def _fit_rankers(self) -> None:
        context, (outer, inner) = self.context, self._threads()
        numbers = np.random.default_rng(context.seed).permutation(self.blocks)[:TRAIN_BLOCKS]

        def from_block(number: int) -> list[Fold]:
            block = self._only[0] if self._only else self._build(number)
            return out_of_fold_pairs(block, self.inner_folds, MAX_TRAIN_ROWS // len(numbers), inner)

        folds = list(chain(*outer.map(from_block, numbers.tolist(), "features")))
        self.rankers: list[Trees | Networks] = []
        self.scorer: EmbeddingScorer | None = None
        self.recall = ([0.0], [1.0])
        if sum(fold.found.sum() for fold in folds) < MIN_TRAIN_ROWS:
            return
        self.recall = recall_curve(folds)
        parts = [fold.pairs for fold in folds if fold.found.any()]
        del folds  # the networks free each part as they go
        if self.trees:
            self.rankers.append(Trees(parts, self.trees, context))

        def fit_networks() -> None:
            if self.networks:
                fitted = Networks(parts, self.networks, self.hidden, self.epochs, context)
                self.rankers.append(fitted)

        def fit_embedding() -> None:
            if count := self._embeddings(len(self.labelled), self.clicked):
                log, quiet = self._log(np.full(self.blocks, True)), replace(context, progress=False)
                self.scorer = EmbeddingScorer(*log, self.embedding, count, quiet)

        context.map(lambda fit: fit(), [fit_networks, fit_embedding], "training")

    def _embeddings(self, rows: int, items: int) -> int:
        """How many networks the embedding has. It needs a second stage, and a small enough log."""
        if self.embedding == 0 or rows * items > MAX_EMBEDDING_CELLS:
            return 0
        return self.networks or int(self.trees > 0)

    def _threads(self) -> tuple[Context, Context]:
        """For the blocks and for the work inside one: the cores and the bar go to one level."""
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
