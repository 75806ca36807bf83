"""`rerank`: the two stages put together."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from features.arrays import Array
from features.cache import release_free_memory
from features.codes import positions
from features.context import Context
from features.pairs import Pairs
from features.search.candidates.step import MAX_TRAIN_ROWS, CandidateFeatures
from features.sparse import tally, top_sparse
from models.boosting import lightgbm
from models.params import param
from models.rankers import Networks, Trees
from models.search.base import RankingModel
from models.search.embedding.network import EmbeddingScorer, fit_seconds
from models.search.joint import JointAssignment

MIN_TRAIN_ROWS = 300  # with fewer rows to learn from, the first stage ranks alone
BAND_ROWS, MAX_BANDS = 150, 30  # of the recall curve
MAX_EMBEDDING_CELLS = 200_000_000  # rows times items
EMBEDDING_WEIGHT = 0.38


@dataclass
class Rerank(RankingModel):
    """Retrieves candidates by a blend of counts, and orders them by learnt rankers.

    Its parameters are declared below, and `podium models xbox` lists them.

    Example:
        >>> rows = pl.DataFrame({"query": ["gears of war", "halo 3"] * 10})
        >>> model = Rerank().fit(rows, ["sku-gears", "sku-halo"] * 10)
        >>> model.predict(pl.DataFrame({"query": ["gers of war"]})).top(1).to_list()
        [['sku-gears']]
    """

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
        context, clicks = self.context, self.permitted(clicks)
        unlabelled = self.permitted(self.clicks(context.unlabelled))
        self.assignment = JointAssignment(clicks, codes, unlabelled) if self.joint else None
        context = replace(
            context,
            roles=context.roles if self.delay else replace(context.roles, query_time=None),
            unlabelled=unlabelled,
            catalog=context.catalog if self.names else None,
        )
        self.features = CandidateFeatures(self.items, self.inner_folds, self.neighbours, self.time)
        self._fit_rankers(list(self.features.fit_transform(clicks, codes, context)))

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        clicks = self.permitted(clicks)
        if self.assignment:
            return self.assignment.rank(clicks, self._rank_alone)
        return self._rank_alone(clicks)

    def _rank_alone(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        codes = np.empty((len(clicks), self.width), dtype=np.int32)
        proba = np.empty(codes.shape, dtype=np.float32)

        def rank(rows: pl.DataFrame, pairs: Pairs) -> None:
            shape, position = (len(rows), len(self.items)), rows["position"].to_numpy()
            row = positions(pl.Series(pairs.row), rows["position"])
            scores = tally(row, pairs.item, shape, self._proba(pairs))
            if self.scorer:
                embedded = self.scorer.proba(rows)
                embedded.resize(shape)
                scores = (1 - EMBEDDING_WEIGHT) * scores + EMBEDDING_WEIGHT * embedded
            codes[position], proba[position] = top_sparse(scores, self.width)

        self.features.map(clicks, rank)
        return codes, proba

    def cost(self, rows: pl.DataFrame, y: pl.Series, context: Context) -> float:
        count, items = len(rows), y.n_unique()
        rankers = self.networks * self.epochs * (self.hidden + 40) / 16 + 1.4 * self.trees
        embedding = fit_seconds(count, items, self.embedding) * self._embeddings(count, items)
        return (100 * count + rankers * min(count, MAX_TRAIN_ROWS)) / 1e6 + embedding

    def _proba(self, pairs: Pairs) -> Array:
        if not len(pairs.row):
            return np.zeros(0)
        adjustments = [ranker.adjust(pairs) for ranker in self.rankers] or [np.zeros(1)]
        # The softmax is over the candidates alone, and a vague query's click is often elsewhere.
        covered = np.interp(pairs.over_row(np.maximum, pairs.first), *self.recall)
        return np.asarray(pairs.softmax(pairs.first + np.mean(adjustments, axis=0)) * covered)

    def permitted(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """What is switched off is blanked here, for both stages."""
        return clicks.with_columns(
            day="day" if self.delay else "query_day",
            user="user" if self.user else pl.lit(None, pl.String),
        )

    def _fit_rankers(self, parts: list[Pairs]) -> None:
        """Empties `parts` as it goes, to save memory."""
        context = self.context
        self.rankers: list[Trees | Networks] = []
        self.scorer: EmbeddingScorer | None = None
        self.recall = ([0.0], [1.0])
        if sum(part.y.sum() for part in parts) < MIN_TRAIN_ROWS:
            return
        self.recall = _recall_curve(parts)
        # A row whose click is not among its candidates teaches a ranker nothing.
        for i, part in enumerate(parts):
            parts[i] = part[part.over_row(np.add, part.y) > 0]
            release_free_memory()  # another thread allocated the whole part
        parts[:] = [part for part in parts if len(part.row)]
        if self.trees:
            self.rankers.append(Trees(parts, self.trees, context))

        def fit_networks() -> None:
            if self.networks:
                fitted = Networks(parts, self.networks, self.hidden, self.epochs, context)
                self.rankers.append(fitted)

        def fit_embedding() -> None:
            if count := self._embeddings(len(self.features.labelled), self.clicked):
                log = self.features.log(np.full(self.features.blocks, True))
                quiet = replace(context, progress=False)
                self.scorer = EmbeddingScorer(*log, self.embedding, count, quiet)

        context.map(lambda fit: fit(), [fit_networks, fit_embedding], "training")

    def _embeddings(self, rows: int, items: int) -> int:
        """How many networks the embedding has. It needs a second stage, and a small enough log."""
        if self.embedding == 0 or rows * items > MAX_EMBEDDING_CELLS:
            return 0
        return self.networks or int(self.trees > 0)


def _recall_curve(parts: list[Pairs]) -> tuple[list[float], list[float]]:
    """Levels of the first stage's best log probability, and its share of clicks found at each."""
    confidence = np.concatenate([np.maximum.reduceat(part.first, part.starts) for part in parts])
    hits = np.concatenate([np.add.reduceat(part.y, part.starts) for part in parts])
    count = min(len(hits) // BAND_ROWS, MAX_BANDS)
    bands = np.array_split(np.argsort(confidence, kind="stable"), count)
    return (
        [float(confidence[band].mean()) for band in bands],
        [float((hits[band].sum() + 1) / (len(band) + 2)) for band in bands],
    )
