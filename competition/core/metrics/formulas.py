"""The metrics' formulas. Property tests hold them to scikit-learn's.

A formula turns the truth and the predictions into a scorer: a function from row weights to the
score. A bootstrap then costs one pass over the rows for each resample, with no sorting or checking.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from features.arrays import Array
from models.predictions import (
    Candidates,
    ClassProbabilities,
    Dense,
    LabelProbabilities,
    Predictions,
    Probabilities,
)

Scorer = Callable[[Array], float]
Formula = Callable[[pl.Series, Predictions], Scorer]
# What a hit earns, from its place (from 0), the hits up to it, its row's right answers, and k.
Gain = Callable[[Array, Array, Array, int], Array]
Classified = Probabilities | ClassProbabilities


def dense(predicted: Predictions) -> Dense:
    """Narrows the type. A task offers only the metrics that suit its predictions."""
    assert isinstance(predicted, Dense)
    return predicted


def classified(predicted: Predictions) -> Classified:
    assert isinstance(predicted, Classified)
    return predicted


def ratio(above: Array, below: Array | float = 1.0, undefined: float = np.nan) -> Scorer:
    # A sum and not a dot product, whose rounding depends on the number of BLAS threads.
    def scorer(weights: Array) -> float:
        total = (weights * below).sum()
        return float((weights * above).sum() / total) if total else undefined

    return scorer


def precision_gain(place: Array, hits_so_far: Array, answers: Array, k: int) -> Array:
    return np.asarray(hits_so_far / (place + 1) / answers.clip(1, k))


def discounted_gain(place: Array, hits_so_far: Array, answers: Array, k: int) -> Array:
    """NDCG with a relevance of 1 for each right item."""
    ideal = np.cumsum(1 / np.log2(np.arange(k) + 2))
    return np.asarray(1 / np.log2(place + 2) / ideal[answers.clip(1, k).astype(int) - 1])


def recall_gain(place: Array, hits_so_far: Array, answers: Array, k: int) -> Array:
    return 1 / answers


def top_k(y: pl.Series, predicted: Predictions, k: int, gain: Gain) -> Scorer:
    """A row without a right answer is not scored."""
    return ratio(row_gains(y, predicted, k, gain), answer_counts(y) > 0)


def row_gains(y: pl.Series, predicted: Predictions, k: int, gain: Gain) -> Array:
    """What the hits in each row's first k places earn."""
    assert isinstance(predicted, Candidates | ClassProbabilities | LabelProbabilities)
    row, place = np.nonzero(predicted.hits(y, k))
    hits_so_far = np.arange(len(row)) - np.searchsorted(row, row) + 1
    return np.bincount(row, gain(place, hits_so_far, answer_counts(y)[row], k), len(y))


def average_precisions(y: pl.Series, predicted: Predictions, k: int) -> Array:
    """Each row's precisions at its hits, summed, over the most hits that k places could hold.

    With one right answer, that is its reciprocal rank.

    Args:
        y: For each row: one class or item, a list of items, or a 0 or 1 for each label.
        predicted: Scores that rank them.
        k: How many places count.

    Example:
        >>> ranked = Candidates.from_frame(pl.DataFrame({"items": [["a", "b", "c"]] * 2}))
        >>> average_precisions(pl.Series([["b"], ["b", "c", "d", "e"]]), ranked, 3).round(3)
        array([0.5  , 0.389])
    """
    return row_gains(y, predicted, k, precision_gain)


def answer_counts(y: pl.Series) -> Array:
    if y.dtype == pl.List:
        return y.list.n_unique().fill_null(0).to_numpy()
    return y.to_numpy().sum(axis=1) if y.dtype == pl.Array else np.ones(len(y))


def _by_row(cells: Array) -> Array:
    """Where a row has several labels, their mean."""
    return cells if cells.ndim == 1 else np.asarray(cells.mean(axis=1))


def _defined_mean(above: Array, below: Array) -> float:
    """The mean of the labels' ratios, without those that are undefined."""
    return float(np.mean(above[below > 0] / below[below > 0])) if below.any() else np.nan


def auc(y: pl.Series, predicted: Predictions) -> Scorer:
    true, scores = y.to_numpy(), dense(predicted).values
    return roc_auc(true, scores) if true.ndim == 1 else mean_roc_auc(true, scores)


def mean_roc_auc(y: Array, scores: Array) -> Scorer:
    """Over the labels that vary. One sparse product serves all, so hundreds resample quickly."""
    from scipy import sparse

    levels, starts = np.empty(y.shape, np.int64), [0]
    for i, (true, column) in enumerate(zip(y.T, scores.T, strict=True)):
        steps = np.unique(column[true == 1])  # negative rows between two of these share a level
        levels[:, i] = starts[-1] + steps.searchsorted(column) + steps.searchsorted(column, "right")
        starts.append(starts[-1] + 2 * len(steps) + 1)
    parts = np.ones(y.size), (2 * levels + y).ravel(), np.arange(len(y) + 1) * y.shape[1]
    cells = sparse.csc_array(parts, (2 * starts.pop(), len(y)))

    def scorer(weights: Array) -> float:
        negative, positive = (cells @ weights).reshape(-1, 2).T
        negatives, positives = (np.add.reduceat(part, starts) for part in (negative, positive))
        wins = np.add.reduceat(positive * (np.cumsum(negative) - negative / 2), starts)
        of_earlier_labels = np.cumsum(negatives) - negatives
        return _defined_mean(wins - positives * of_earlier_labels, positives * negatives)

    return scorer


def roc_auc(y: Array, scores: Array) -> Scorer:
    distinct, level = np.unique(scores, return_inverse=True)
    # Neighbouring scores of one class share a level, which leaves far fewer for each resample.
    counts = np.bincount(2 * level + y, minlength=2 * len(distinct))
    has_negative, has_positive = counts[::2] > 0, counts[1::2] > 0
    is_mixed = has_negative & has_positive
    is_new = is_mixed[1:] | is_mixed[:-1] | (has_positive[1:] != has_positive[:-1])
    level = np.append(0, np.cumsum(is_new))[level]
    cell, size = 2 * level + y, 2 * int(level.max(initial=0)) + 2

    def scorer(weights: Array) -> float:
        negative, positive = np.bincount(cell, weights, size).reshape(-1, 2).T
        pairs = positive.sum() * negative.sum()
        wins = np.sum(positive * (np.cumsum(negative) - negative / 2))  # a tie counts half
        return float(wins / pairs) if pairs else np.nan

    return scorer


def average_precision(y: pl.Series, predicted: Predictions) -> Scorer:
    """The area under the precision-recall curve, in steps. Tied rows are called together."""
    level, true = np.unique(-dense(predicted).values, return_inverse=True)[1], y.to_numpy()

    def scorer(weights: Array) -> float:
        hits, called = np.bincount(level, weights * true), np.cumsum(np.bincount(level, weights))
        precisions = np.cumsum(hits)[hits > 0] / called[hits > 0]
        return ratio(precisions)(hits[hits > 0])

    return scorer


def true_class_probability(y: pl.Series, predicted: Predictions) -> Array:
    codes = y.to_numpy()[..., None]
    return np.take_along_axis(classified(predicted).by_class(), codes, -1)[..., 0]


def log_loss(y: pl.Series, predicted: Predictions) -> Scorer:
    return ratio(_by_row(-np.log(np.maximum(true_class_probability(y, predicted), 1e-15))))


def expected_class(predicted: Predictions) -> Array:
    """Where the classes are in order: each row's mean class code."""
    by_class = classified(predicted).by_class()
    return np.asarray(np.sum(by_class * np.arange(by_class.shape[1]), axis=1))


def ordinal_error(y: pl.Series, predicted: Predictions) -> Scorer:
    return ratio((expected_class(predicted) - y.to_numpy()) ** 2)


def of_labels(formula: Callable[[Array, Array], Scorer]) -> Formula:
    """A formula of class codes, applied to each row's most likely class."""
    return lambda y, predicted: formula(
        y.to_numpy().astype(np.int64), classified(predicted).most_likely()
    )


def accuracy(y: Array, y_pred: Array) -> Scorer:
    return ratio(y == y_pred)


def balanced_accuracy(y: Array, y_pred: Array) -> Scorer:
    """The mean recall of the classes that are true in some row."""
    right = y == y_pred

    def scorer(weights: Array) -> float:
        hits, sizes = np.bincount(y, weights * right), np.bincount(y, weights)
        return float(np.mean(hits[sizes > 0] / sizes[sizes > 0])) if sizes.any() else np.nan

    return scorer


def precision(y: Array, y_pred: Array) -> Scorer:
    return ratio(y * y_pred, y_pred, 0)


def recall(y: Array, y_pred: Array) -> Scorer:
    return ratio(y * y_pred, y, 0)


def f1(y: Array, y_pred: Array) -> Scorer:
    """Several labels are pooled: the micro average."""
    return ratio(_by_row(2 * y * y_pred), _by_row(y + y_pred), 0)


def micro_f1(y: Array, y_pred: Array) -> Scorer:
    """With one class in each row, this and the mean of the rows' F1 are both the accuracy."""
    return accuracy(y, y_pred) if y.ndim == 1 else f1(y, y_pred)


def samples_f1(y: Array, y_pred: Array) -> Scorer:
    """The mean of the rows' F1. A row that rightly gets no label scores 1."""
    if y.ndim == 1:
        return accuracy(y, y_pred)
    hits, both = (y * y_pred).sum(axis=1), (y + y_pred).sum(axis=1)
    return ratio(np.where(both > 0, 2 * hits / np.maximum(both, 1), 1))


def macro_f1(y: Array, y_pred: Array) -> Scorer:
    """Over the classes that are true or predicted in some row."""
    if y.ndim == 2:
        from scipy import sparse

        found, total = sparse.csr_array((y * y_pred).T), sparse.csr_array((y + y_pred).T)
        return lambda weights: _defined_mean(2 * (found @ weights), total @ weights)
    size, right = int(max(y.max(initial=0), y_pred.max(initial=0))) + 1, y == y_pred

    def scorer(weights: Array) -> float:
        both = np.bincount(y, weights, size) + np.bincount(y_pred, weights, size)
        hits, present = np.bincount(y, weights * right, size), both > 0
        return float(np.mean(2 * hits[present] / both[present])) if present.any() else np.nan

    return scorer


def quadratic_kappa(y: Array, y_pred: Array) -> Scorer:
    """As in scikit-learn, distances count only the classes that are true or predicted."""
    true, predicted = np.split(np.unique(np.append(y, y_pred), return_inverse=True)[1], 2)
    terms = (true, predicted, true**2 + predicted**2, (true - predicted) ** 2)
    means = [ratio(term) for term in terms]

    def scorer(weights: Array) -> float:
        first, second, squares, observed = (mean(weights) for mean in means)
        by_chance = squares - 2 * first * second
        return 1 - observed / by_chance if by_chance > 1e-12 else np.nan

    return scorer


def of_values(formula: Callable[[Array, Array], Scorer]) -> Formula:
    """A formula of one target, averaged over the targets."""

    def over_targets(y: pl.Series, predicted: Predictions) -> Scorer:
        values = dense(predicted)
        columns = (a.reshape(len(y), values.width).T for a in (values.perfect(y), values.values))
        scorers = list(map(formula, *columns))
        return lambda weights: sum(scorer(weights) for scorer in scorers) / len(scorers)

    return over_targets


def rmse(y: Array, y_pred: Array) -> Scorer:
    squared = ratio((y - y_pred) ** 2)
    return lambda weights: float(np.sqrt(squared(weights)))


def rmsle(y: Array, y_pred: Array) -> Scorer:
    """A negative prediction counts as 0, which is how a submission holds it."""
    return rmse(np.log1p(y), np.log1p(np.maximum(y_pred, 0)))


def mae(y: Array, y_pred: Array) -> Scorer:
    return ratio(np.abs(y - y_pred))


def r2(y: Array, y_pred: Array) -> Scorer:
    centred = y - np.median(y)
    error, mean, square = ratio((y - y_pred) ** 2), ratio(centred), ratio(centred**2)

    def scorer(weights: Array) -> float:
        variance = square(weights) - mean(weights) ** 2
        return 1 - error(weights) / variance if variance > 1e-12 * square(weights) else np.nan

    return scorer
