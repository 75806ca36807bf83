"""What the text says about the target, as a few out-of-fold columns for other models."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import Ridge

from features.arrays import Array
from features.codes import one_hot
from features.steps import FoldStep
from features.tabular.numbers import sample
from features.tabular.terms import Blocks, TermEncoder
from models.tabular.targets import Target, make_target
from models.tabular.targets.base import MAX_ENCODED, Calibration

ALPHA = 0.02  # naive Bayes's smoothing, for a class of average size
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
    """For classes, naive Bayes on each tf-idf block. For a few outputs, ridge regression too."""

    def __init__(self, blocks: Blocks, target: Target, rows: Array) -> None:
        blocks, self.n_outputs = [block[rows] for block in blocks], target.n_outputs
        self.bayes, self.ridge, weights = [], None, target.weights_of(rows)
        if not target.identity_link:
            classes = target.y.max() + 1
            self.bayes = [TextNaiveBayes(b, target.y[rows], classes, weights) for b in blocks]
        if target.n_outputs <= MAX_ENCODED or not self.bayes:
            y, ridge = target.perfect(rows), Ridge(len(blocks), solver="lsqr", tol=1e-2)
            centred = y - np.average(y, axis=0, weights=weights)
            self.ridge = ridge.fit(sparse.hstack(blocks, format="csr"), centred, weights)

    def scores(self, blocks: Blocks) -> Array:
        """Members by rows by outputs."""
        pairs = zip(self.bayes, blocks, strict=False)
        scores = [model.scores(block)[:, -self.n_outputs :] for model, block in pairs]
        if self.ridge:
            fitted = self.ridge.predict(sparse.hstack(blocks, format="csr"))
            scores.append(fitted.reshape(len(fitted), -1))
        return np.array(scores, np.float32)


@dataclass
class TextScores(FoldStep[Array]):
    """The calibrated margins of quick models on tf-idf, with a column for each output.

    Example:
        >>> rows = pl.DataFrame({"note": ["a very good bike", "a very bad bike"] * 20})
        >>> (TextScores().fit(rows, y=[1, 0] * 20).transform(rows[:2]) > 0).tolist()
        [[True], [False]]
    """

    def _fit_inputs(self, rows: pl.DataFrame) -> None:
        self.terms = TermEncoder().fit(rows, context=self.context)

    def _fit_transform(self, rows: pl.DataFrame, y: Array, strata: Array | None) -> Array:
        blocks = self.terms.transform(rows)
        target = make_target(y, self.context, self.context.weights_of(rows))
        if not blocks:
            raise ValueError("TextScores needs a column of text, with words that recur.")
        self.models = TextModels(blocks, target, np.arange(len(rows)))
        members = len(self.models.bayes) + (1 if self.models.ridge else 0)
        scores = np.zeros((members, len(rows), target.n_outputs), np.float32)
        held_out = np.zeros(len(rows), bool)
        for train, valid in self.context.partition(rows, strata):
            models = TextModels(blocks, target, train)
            scores[:, valid] = models.scores([block[valid] for block in blocks])
            held_out[valid] = True
        self.calibration = calibrate(target, scores, np.flatnonzero(held_out))
        return self.calibration.margins(scores)

    def _transform(self, rows: pl.DataFrame) -> Array:
        return self.margins(self.terms.transform(rows))

    def margins(self, blocks: Blocks) -> Array:
        return self.calibration.margins(self.models.scores(blocks))


def calibrate(target: Target, scores: Array, held_out: Array) -> Calibration:
    """From the scores of all rows, of which those `held_out` are out of fold."""
    rows = sample(held_out, MAX_CALIBRATION_CELLS // target.n_outputs)
    if not len(rows):
        return Calibration(np.zeros(len(scores)), target.link(target.prior))
    return target.calibrate(scores[:, rows], rows)
