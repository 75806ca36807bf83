"""What the text says about the target, as a few out-of-fold columns for other models."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from features.arrays import Array
from features.codes import one_hot
from features.steps import FoldStep
from features.tabular.numbers import sample
from features.tabular.text_columns import Pair
from features.tabular.text_pairs import TextFeatures
from models.tabular.targets import Target, make_target
from models.tabular.targets.base import MAX_ENCODED, Calibration, Matrix
from models.tabular.text_inputs import TextInputs

ALPHA = 0.02  # naive Bayes's smoothing, for a class of average size
VECTOR_PENALTY = 3.0
MAX_CALIBRATION_CELLS = 300_000  # rows times outputs that are enough for a few weights


class TextNaiveBayes:
    """Multinomial naive Bayes, with sparse weights so that many classes cost little memory."""

    def __init__(
        self, terms: sparse.csr_array, y: Array, classes: int, row_weights: Array | None
    ) -> None:
        """`y` holds class codes, or a column of zeros and ones for each label."""
        members = one_hot(y, classes) if y.ndim == 1 else sparse.csr_array(y, dtype=np.float32)
        members, classes = members.T.tocsr(), members.shape[1]
        if row_weights is not None:
            members = members @ sparse.diags_array(row_weights)
        counts = members @ terms
        # Smoothing in proportion to a class's size keeps unseen terms from favouring rare classes.
        totals = counts.sum(axis=1) + 1e-9
        counts = sparse.diags_array(totals.mean() / totals / ALPHA) @ counts
        self.weights = counts.log1p().T.tocsr().astype(np.float32)
        self.weights = self.weights.toarray() if classes <= MAX_ENCODED else self.weights

    def scores(self, terms: sparse.csr_array) -> Array:
        scores = terms @ self.weights
        scores = scores.toarray() if sparse.issparse(scores) else scores
        length = np.sqrt(terms.sum(axis=1) + 1)[:, None]
        return np.asarray((scores - scores.mean(axis=1, keepdims=True)) / length)


class TextModels:
    """For classes, naive Bayes on each tf-idf block. For a few outputs, ridge regression too.

    Embeddings get a ridge regression of their own.
    """

    def __init__(self, text: TextFeatures, target: Target, rows: Array) -> None:
        from sklearn.linear_model import Ridge

        text, self.n_outputs, weights = text[rows], target.n_outputs, target.weights_of(rows)
        blocks, self.bayes, self.ridge, self.vector_ridge = text.blocks, [], None, None

        def fit(ridge: Ridge, x: Matrix) -> Ridge:
            y = target.perfect(rows)
            return ridge.fit(x, y - np.average(y, axis=0, weights=weights), weights)

        if not target.identity_link:
            classes = target.y.max() + 1
            self.bayes = [TextNaiveBayes(b, target.y[rows], classes, weights) for b in blocks]
        if blocks and (target.n_outputs <= MAX_ENCODED or not self.bayes):
            ridge = Ridge(len(blocks), solver="lsqr", tol=1e-2)
            self.ridge = fit(ridge, sparse.hstack(blocks, format="csr"))
        if text.vectors.shape[1]:
            self.vector_ridge = fit(Ridge(VECTOR_PENALTY), text.vectors)

    def __len__(self) -> int:
        return len(self.bayes) + (self.ridge is not None) + (self.vector_ridge is not None)

    def scores(self, text: TextFeatures) -> Array:
        """Members by rows by outputs."""
        blocks = text.blocks
        pairs = zip(self.bayes, blocks, strict=False)
        scores = [model.scores(block)[:, -self.n_outputs :] for model, block in pairs]
        if self.ridge:
            fitted = self.ridge.predict(sparse.hstack(blocks, format="csr"))
            scores.append(fitted.reshape(len(fitted), -1))
        if self.vector_ridge:
            scores.append(self.vector_ridge.predict(text.vectors).reshape(len(text.vectors), -1))
        return np.array(scores, np.float32)


@dataclass
class TextScores(FoldStep[Array]):
    """The calibrated margins of quick models on tf-idf, with a column for each output.

    Args:
        pairs: Columns whose shared and differing words count too.
        embeddings: A pretrained model whose vectors count too.

    Example:
        >>> rows = pl.DataFrame({"note": ["a very good bike", "a very bad bike"] * 20})
        >>> (TextScores().fit(rows, y=[1, 0] * 20).transform(rows[:2]) > 0).tolist()
        [[True], [False]]
    """

    pairs: tuple[Pair, ...] = ()
    embeddings: str = ""
    uses_seed = True

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.text = TextInputs(self.pairs, self.embeddings).fit(rows, self.context)

    def _identity(self) -> Hashable:
        return type(self), *(step._identity() for step in self.text.steps)

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> Array:
        text = self.text.transform(rows)
        target = make_target(y, self.context, self.context.weights_of(rows))
        if not (text.blocks or self.text.has_vectors):
            raise ValueError("TextScores needs a column of text, with words that recur.")
        self.models = TextModels(text, target, np.arange(len(rows)))
        scores = np.zeros((len(self.models), len(rows), target.n_outputs), np.float32)
        held_out = np.zeros(len(rows), bool)
        for train, valid in self.context.partition(rows, strata):
            models = TextModels(text, target, train)
            scores[:, valid] = models.scores(text[valid])
            held_out[valid] = True
        self.calibration = calibrate(target, scores, np.flatnonzero(held_out))
        return self.calibration.margins(scores)

    def _transform(self, rows: pl.DataFrame) -> Array:
        return self.margins(self.text.transform(rows))

    def margins(self, text: TextFeatures) -> Array:
        return self.calibration.margins(self.models.scores(text))


def calibrate(target: Target, scores: Array, held_out: Array) -> Calibration:
    """From the scores of all rows, of which those `held_out` are out of fold."""
    rows = sample(held_out, MAX_CALIBRATION_CELLS // target.n_outputs)
    if not len(rows):
        return Calibration(np.zeros(len(scores)), target.link(target.prior))
    return target.calibrate(scores[:, rows], rows)
