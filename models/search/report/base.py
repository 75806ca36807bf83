"""What the classifiers share: features by name, merged rows, clusters and the row's category."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax
from sklearn.base import TransformerMixin

from features.arrays import Array
from features.codes import distinct, positions
from features.counts import BinaryWords, CharacterCounts, CharacterPairs
from features.dates import DateBins
from features.periods import period_of
from features.search.partitions import CategoryPartitions, clean
from features.sparse import tally
from models.errors import InputError, unknown
from models.params import param
from models.search.base import RankingModel
from models.search.report.scorers import Scorer, TwoStage

# Each name's transformer, and the column that it reads.
FEATURES: dict[str, tuple[type[TransformerMixin], str]] = {
    "letters": (CharacterCounts, "query"),
    "bigrams": (CharacterPairs, "query"),
    "words": (BinaryWords, "query"),
    "date": (DateBins, "time"),
}
# Times are rounded to this many steps of the training period, a day or so in the Xbox log.
# Without that, hardly two rows would be the same.
STEPS = 84
# Every distinct row is scored against every item, so that product bounds time and memory.
MAX_CELLS = 30_000_000
MAX_REPEATS = 30  # rows to a distinct row, at best
CELLS_AT_ONCE = 1_000_000


@dataclass
class Classifier(RankingModel):
    """A subclass supplies the estimator, as `fit_scorer`."""

    features: str = param("letters", f"Any of {', '.join(FEATURES)}, joined by +")
    clusters: bool = param(False, "First choose a cluster of the catalog, then a product in it")

    def __post_init__(self) -> None:
        names = [name.strip() for name in self.features.split("+")]
        for name in names:
            if name not in FEATURES:
                raise unknown("feature", name, FEATURES)
        self.features = "+".join(name for name in FEATURES if name in names)

    @abstractmethod
    def fit_scorer(self, features: sparse.csr_array, counts: sparse.csr_array) -> Scorer:
        """Fit to distinct rows. `counts` holds each one's clicks on each class."""

    def check_size(self, rows: pl.DataFrame, y: pl.Series) -> None:
        """A quick check on all rows. `_fit` checks the number of distinct ones."""
        _refuse_above(MAX_CELLS * MAX_REPEATS, len(rows), "rows", y.n_unique())

    def _fit(self, clicks: pl.DataFrame, codes: Array) -> None:
        parts = [FEATURES[name] for name in self.features.split("+")]
        self.columns = list(dict.fromkeys(column for _, column in parts))
        self.first, last = period_of(clicks["query_day"].to_numpy())
        self.step = (last - self.first) / STEPS or 1.0
        rows, inverse = distinct(self._rows(clicks))
        _refuse_above(MAX_CELLS, len(rows), "distinct rows", self.clicked)
        self.transformers = [(make().fit(rows[column]), column) for make, column in parts]
        features = self._matrix(rows)
        counts = tally(inverse, codes, (len(rows), self.clicked))
        _refuse_above(MAX_CELLS, features.shape[1], "features", self.clicked)
        self.scorer: Scorer = (
            TwoStage(self.fit_scorer, features, counts, self._clusters())
            if self.clusters
            else self.fit_scorer(features, counts)
        )
        partitions = CategoryPartitions(clicks, codes)
        # A last partition holds every item, for rows of no or an unknown category.
        self.partition = np.append(partitions.of_category, np.int32(partitions.count))
        self.partition[:-1][(self.categories == "").to_numpy()] = partitions.count
        self.allowed = np.zeros((partitions.count + 1, self.clicked), dtype=bool)
        self.allowed[partitions.items["partition"], partitions.items["code"]] = True
        self.allowed[-1] = True

    def _rank(self, clicks: pl.DataFrame) -> tuple[Array, Array]:
        partition = self.partition[positions(clicks["category"], self.categories)]
        rows, inverse = distinct(self._rows(clicks).with_columns(partition=partition))
        parts = []
        for part in rows.iter_slices(max(1, CELLS_AT_ONCE // max(self.clicked, 100))):
            scores = self.scorer(self._matrix(part))
            scores[~self.allowed[part["partition"].to_numpy()]] = -np.inf
            proba = softmax(scores, axis=1).astype(np.float32)
            best = np.argsort(-proba, axis=1, kind="stable")[:, : self.width].astype(np.int32)
            top = np.take_along_axis(proba, best, 1)
            # Where the probability is nil, the category's popular items are the better guess.
            parts.append((np.where(top > 0, best, -1), top))
        codes, proba = (np.concatenate(part) for part in zip(*parts, strict=True))
        return codes[inverse], proba[inverse]

    def _rows(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """Only what the features read, so that equal rows can be merged."""
        steps = ((clicks["query_day"] - self.first) / self.step).clip(0, STEPS).round()
        return pl.DataFrame({"query": clean(clicks["query"]), "time": steps}).select(self.columns)

    def _matrix(self, rows: pl.DataFrame) -> sparse.csr_array:
        parts = [transformer.transform(rows[column]) for transformer, column in self.transformers]
        return sparse.hstack(parts, format="csr")

    def _clusters(self) -> Array:
        """Each clicked item's cluster. One that the catalog lacks is a cluster of its own."""
        from models.search.report.clustering import cluster_products  # slow to import

        alone = -1 - np.arange(self.clicked)
        if (catalog := self.context.catalog) is None:
            return alone
        listed = positions(self.items[: self.clicked], catalog.products["item"])
        clusters = cluster_products(catalog, self.context.seed).clusters
        return np.where(listed < 0, alone, clusters[listed])


def _refuse_above(limit: int, count: int, what: str, items: int) -> None:
    if count * items > limit:
        raise InputError(
            f"The letters, bigrams, words and clusters models cannot handle {count:,} {what} by "
            f"{items:,} items: their limit is {limit:,} pairs. Use --model query-nb or rerank."
        )
