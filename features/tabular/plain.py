"""A frame as a dense matrix that any scikit-learn estimator accepts."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from features.arrays import Array
from features.codes import frequent_levels, indicators
from features.steps import DataStep
from features.tabular.numbers import AsinhScaler
from features.tabular.table import TableEncoder
from features.tabular.terms import TermEncoder
from features.tabular.text_columns import Pair
from features.tabular.text_pairs import PairEncoder

MAX_ONE_HOT = 30  # the most frequent levels of a category that get a column each
TEXT_COMPONENTS = 64
MIN_LEVEL_ROWS = 3  # as codes, rarer levels join the unseen ones, so that a model learns of those


@dataclass
class PlainEncoder(DataStep[Array]):
    """Scaled numbers and date parts, one-hot categories and SVD components of text.

    The matrix has no missing values, and at least one column.

    Args:
        pairs: Text columns whose similarities it gives too.
        native: For boosted trees, give each category as one column of codes, and then the numbers
            unscaled, with NaN where missing. `sizes` has the categories' numbers of codes, and
            `sources` the frame's column behind each of those columns and numbers.

    Example:
        >>> rows = pl.DataFrame({"size": [1, 2, 3, 4], "plan": ["a", "a", "a", "b"]})
        >>> PlainEncoder().fit_transform(rows).round(1).tolist()
        [[-1.3, 1.0], [-0.5, 1.0], [0.5, 1.0], [1.3, 0.0]]
    """

    pairs: tuple[Pair, ...] = ()
    native: bool = False

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.encoder = TableEncoder().fit(rows, context=self.context)
        self.terms = TermEncoder().fit(rows, context=self.context)
        self.compared = PairEncoder(self.pairs).fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame) -> Array:
        table = self.encoder.whole
        self.sizes: list[int] = []
        self.sources: list[str] = []
        if self.native:
            self.sizes = self.encoder.sizes
            self.sources = [*self.encoder.code_sources, *self.encoder.number_sources]
            counts = map(np.bincount, table.codes.T)
            self.pooled = [np.where(n < MIN_LEVEL_ROWS, 0, np.arange(len(n))) for n in counts]
        else:
            self.scaler = AsinhScaler(np.hstack([table.numbers, self.compared.whole.numbers]))
            self.frequent = [frequent_levels(codes, MAX_ONE_HOT) for codes in table.codes.T]
        self.components = [
            randomized_svd(terms, min(TEXT_COMPONENTS, *terms.shape), n_iter=2, random_state=0)[2]
            for terms in self._by_column(rows)
        ]
        return self._transform(rows)

    def _transform(self, rows: pl.DataFrame) -> Array:
        table = self.encoder.transform(rows)
        numbers = np.hstack([table.numbers, self.compared.transform(rows).numbers])
        if self.native:
            levels = zip(self.pooled, table.codes.T, strict=True)
            blocks = [*(pooled[codes, None] for pooled, codes in levels), numbers]
        else:
            blocks = [self.scaler.transform(numbers), *indicators(table.codes, self.frequent)]
        for terms, components in zip(self._by_column(rows), self.components, strict=True):
            blocks.append(terms @ components.T)
        matrix = np.hstack(blocks, dtype=np.float32 if self.native else np.float64)
        return matrix if matrix.shape[1] else np.zeros((len(rows), 1))

    def _by_column(self, rows: pl.DataFrame) -> list[sparse.csr_array]:
        blocks = list(zip(self.terms.sources, self.terms.transform(rows), strict=True))
        return [
            sparse.hstack([block for name, block in blocks if name == column], format="csr")
            for column in dict.fromkeys(self.terms.sources)
        ]
