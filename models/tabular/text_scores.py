"""What the text says about the target, as a few out-of-fold columns for other models."""

import hashlib

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import Ridge

from models.predictions import Array
from models.roles import ROW
from models.tabular.base import Training
from models.tabular.calibration import Calibration
from models.tabular.target import MAX_SUMMARY, Classes, Target

MAX_CACHED = 6  # five folds and a refit


class TextNaiveBayes:
    """Multinomial naive Bayes, with sparse weights so that many classes cost little memory."""

    def __init__(
        self, terms: sparse.csr_array, y: Array, classes: int, alpha: float = 0.02
    ) -> None:
        members = sparse.csr_array(
            (np.ones(len(y), np.float32), (y, np.arange(len(y)))), shape=(classes, len(y))
        )
        counts = members @ terms
        # Smoothing in proportion to a class's size keeps unseen terms from favouring rare classes.
        totals = counts.sum(axis=1) + 1e-9
        counts = sparse.diags_array(totals.mean() / totals / alpha) @ counts
        self.weights = counts.log1p().T.tocsr().astype(np.float32)
        self.weights = self.weights.toarray() if classes <= MAX_SUMMARY else self.weights

    def scores(self, terms: sparse.csr_array) -> Array:
        scores = terms @ self.weights
        scores = scores.toarray() if sparse.issparse(scores) else scores
        length = np.sqrt(terms.sum(axis=1) + 1)[:, None]
        centred: Array = (scores - scores.mean(axis=1, keepdims=True)) / length
        return centred


class TextModels:
    """Naive Bayes on each tf-idf block, and ridge regression on them all."""

    def __init__(self, blocks: list[sparse.csr_array], target: Target, rows: Array) -> None:
        blocks, y = [block[rows] for block in blocks], target.y[rows]
        self.bayes, self.ridge = [], None
        self.binary = isinstance(target, Classes) and target.width == 2
        if isinstance(target, Classes):
            self.bayes = [TextNaiveBayes(block, y, target.width) for block in blocks]
            if target.width > MAX_SUMMARY:
                return
            y = target.summary()[rows]
        ridge = Ridge(len(blocks), solver="lsqr", tol=1e-2)
        self.ridge = ridge.fit(sparse.hstack(blocks, format="csr"), y - y.mean(axis=0))

    def scores(self, blocks: list[sparse.csr_array]) -> Array:
        """Members by rows by classes, or by targets."""
        scores = [model.scores(block) for model, block in zip(self.bayes, blocks, strict=False)]
        if self.ridge:
            fitted = self.ridge.predict(sparse.hstack(blocks, format="csr"))
            fitted = fitted.reshape(len(fitted), -1)
            scores.append(np.hstack([-fitted, fitted]) if self.binary else fitted)
        return np.array(scores, np.float32)


class TextScores:
    """The text models' calibrated margins: log probabilities up to a constant, or values."""

    def __init__(self, training: Training) -> None:
        self.inputs, target = training.inputs, training.target
        blocks = self.inputs.terms(training.rows)
        self.models = TextModels(blocks, target, np.arange(len(training.rows)))
        members = len(self.models.bayes) + bool(self.models.ridge)
        scores = np.zeros((members, len(training.rows), target.width), np.float32)
        held_out = np.zeros(len(training.rows), bool)
        for train_idx, valid_idx in training.encoding_splits:
            models = TextModels(blocks, target, train_idx)
            scores[:, valid_idx] = models.scores([block[valid_idx] for block in blocks])
            held_out[valid_idx] = True
        self.calibration = Calibration(scores, target, np.flatnonzero(held_out))
        self.out_of_fold = self.calibration.margins(scores)

    def margins(self, rows: pl.DataFrame) -> Array:
        return self.calibration.margins(self.models.scores(self.inputs.terms(rows)))


def text_scores(training: Training) -> TextScores | None:
    """None without text. Models with the very same rows, labels and inner folds share one."""
    if not training.inputs.term_sources():
        return None
    if training.target.width > MAX_SUMMARY:  # too large to keep
        return TextScores(training)
    key = hashlib.sha256(training.rows[ROW].to_numpy().tobytes() + training.target.y.tobytes())
    for _, valid_idx in training.splits:
        key.update(valid_idx.tobytes())
    kept: dict[bytes, TextScores] = training.inputs.shared
    if key.digest() not in kept:
        if len(kept) == MAX_CACHED:
            del kept[next(iter(kept))]
        kept[key.digest()] = TextScores(training)
    return kept[key.digest()]
