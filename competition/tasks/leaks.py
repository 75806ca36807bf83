"""How well one column alone predicts the target: a measure's name, and a score up to 1."""

import numpy as np
import polars as pl

from competition.core.metrics.formulas import roc_auc
from features.arrays import Array, average_ranks

LeakScore = tuple[str, float]
MIN_ROWS = 5  # of each class, below which chance alone may separate them
FOLDS, BINS = 5, 20


def single_column_auc(values: pl.Series, positive: Array, text: bool) -> LeakScore:
    """The best AUC from the column's order, its values, its missing values or one of its words."""
    if min(positive.sum(), (~positive).sum()) < MIN_ROWS:
        return "AUC", 0.5
    ranks = _ranks(values)
    scores = [_auc(_out_of_fold_means(ranks, positive), positive)]
    if values.dtype != pl.String:
        order, bins = _auc(ranks, positive), np.ceil(ranks * BINS / len(ranks))
        scores += [order, 1 - order, _auc(_out_of_fold_means(bins, positive), positive)]
    elif text:
        scores.append(_best_word(values, positive))
    return "AUC", max(scores)


def single_column_accuracy(values: pl.Series, labels: pl.Series) -> LeakScore:
    """How often rows next to each other in the column's order share their label, beyond chance."""
    order = np.argsort(_ranks(values), kind="stable")
    codes = labels.rank("dense").fill_null(0).to_numpy().astype(np.int64)[order]
    expected = ((np.bincount(codes) / len(codes)) ** 2).sum()
    if len(codes) < 4 * MIN_ROWS or expected == 1:
        return "agreement", 0.0
    return "agreement", float(((codes[1:] == codes[:-1]).mean() - expected) / (1 - expected))


def single_column_correlation(values: pl.Series, target: pl.Series) -> LeakScore:
    """Spearman's correlation, squared."""
    ranks = _ranks(values), _ranks(target)
    if values.dtype == pl.String or len(values) < 4 * MIN_ROWS or min(map(np.ptp, ranks)) == 0:
        return "squared rank correlation", 0.0
    return "squared rank correlation", float(np.corrcoef(*ranks)[0, 1] ** 2)


def _ranks(values: pl.Series) -> Array:
    """From 1, with ties averaged, and 0 for a missing value."""
    if values.dtype == pl.String or values.has_nulls():
        return values.rank().fill_null(0).to_numpy()
    return average_ranks(values.to_numpy())  # quicker on a short column


def _auc(scores: Array, positive: Array) -> float:
    return roc_auc(positive, scores)(np.ones(len(scores)))


def _out_of_fold_means(values: Array, y: Array) -> Array:
    """The mean label of the rows with the same value in the other folds.

    This runs before the columns have roles, and so before there is a Splitter.
    """
    value = np.unique(values, return_inverse=True)[1]
    cell = value * FOLDS + np.arange(len(y)) % FOLDS
    total = np.bincount(value, y)[value] - np.bincount(cell, y)[cell]
    count = np.bincount(value)[value] - np.bincount(cell)[cell]
    return np.asarray((total + y.mean()) / (count + 1))


def _best_word(values: pl.Series, positive: Array) -> float:
    """The AUC of the most telling word's presence."""
    words = values.str.to_lowercase().str.extract_all(r"\w+").list.unique()
    weights = np.where(positive, 1 / positive.sum(), -1 / (~positive).sum())
    table = pl.DataFrame({"word": words, "weight": weights}).filter(words.list.len() > 0)
    gaps = table.explode("word").group_by("word").sum()["weight"].to_numpy()
    return 0.5 + float(np.abs(gaps).max(initial=0)) / 2
