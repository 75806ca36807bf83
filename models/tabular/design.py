"""The steps that make the sparse features of linear models."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from features.tabular.basis import BasisExpansion, OneHotPairs
from features.tabular.terms import TermEncoder
from models.tabular.base import Training
from models.tabular.embeddings import Embeddings

MAX_WEIGHTS = 2_000_000  # features times classes; the rarest features are dropped to fit
PAIR_SCALE = 0.6
TEXT_SCALE = 3.0  # tf-idf rows have length 1, so they need less regularisation than one-hot ones


class SparseFeatures:
    """Scaled numbers and their linear splines, one-hot categories and pairs, and tf-idf."""

    def __init__(self, n_knots: int, pairs: int, embeddings: str) -> None:
        self.basis, self.pairs = BasisExpansion(n_knots), OneHotPairs(pairs)
        self.terms = TermEncoder()
        self.embeddings = [Embeddings(embeddings)] if embeddings else []

    def fit_transform(self, training: Training) -> sparse.csr_array:
        rows, context, target = training.rows, training.context, training.target
        # One-hot columns already say all that a target encoding does. Beside them it would leak:
        # a level's mean, less its mean in the other folds, gives a training row's own label away.
        numbers = tuple(n for n in context.roles.numbers if n not in context.target_encodings)
        context = replace(context, roles=replace(context.roles, numbers=numbers))
        for step in (self.basis, self.terms, *self.embeddings):
            step.fit(rows, context=context)
        pairs = self.pairs.fit_transform(rows, target.encoding_targets(), context)
        matrix = self._assemble(rows, pairs)
        frequency = np.bincount(matrix.indices, minlength=matrix.shape[1])
        ranked = np.argsort(-frequency, kind="stable")[: MAX_WEIGHTS // max(target.n_outputs, 2)]
        self.kept = np.sort(ranked[frequency[ranked] > 0])
        return matrix[:, self.kept]

    def transform(self, rows: pl.DataFrame) -> sparse.csr_array:
        return self._assemble(rows, self.pairs.transform(rows))[:, self.kept]

    def _assemble(self, rows: pl.DataFrame, pairs: sparse.csr_array) -> sparse.csr_array:
        blocks = [self.basis.transform(rows), PAIR_SCALE * pairs]
        blocks += [TEXT_SCALE * block for block in self.terms.transform(rows)]
        blocks += [2 * TEXT_SCALE * sparse.csr_array(e.transform(rows)) for e in self.embeddings]
        return sparse.hstack(blocks, format="csr", dtype=np.float32)
