"""How well one column alone predicts the target."""

import numpy as np
import polars as pl

from competition.core.metrics import find_metric
from models.predictions import Array, Probabilities

GIVES_AWAY = 0.95  # the score from which a column is taken for a leak
FEWEST = 5  # rows of each class, below which chance alone may separate them
FOLDS, BINS, ROWS = 5, 20, 50_000


def binary_giveaway(values: pl.Series, labels: pl.Series, text: bool = False) -> float:
    """The best AUC from the column's order, its values, its gaps or, in text, one word."""
    table = pl.DataFrame({"value": values, "label": labels})
    table = table.sample(min(ROWS, len(table)), shuffle=True, seed=0)
    values, labels = table.get_columns()
    if min(labels.sum(), len(labels) - labels.sum()) < FEWEST:
        return 0.5

    def auc(scores: Array) -> float:
        return find_metric("auc").score(labels, Probabilities(scores))

    found = [auc(_held_out_means(values, labels))]
    if values.dtype != pl.String:
        ranks = values.rank().fill_null(0)
        order = auc(ranks.to_numpy())
        bins = (ranks * BINS / len(ranks)).ceil()
        found += [order, 1 - order, auc(_held_out_means(bins, labels))]
    elif text:
        found.append(_best_word(table))
    return max(found)


def ranking_giveaway(values: pl.Series, labels: pl.Series) -> float:
    """The share of rows whose item is that of the previous row with the same value."""
    table = pl.DataFrame({"value": values, "label": labels}).head(ROWS)
    same = table.select(pl.col("label") == pl.col("label").shift().over("value")).to_series()
    if same.count() < max(len(table) / 2, 4 * FEWEST) or values.n_unique() < 2:
        return 0.0
    return float(same.sum() / same.count())


def _held_out_means(values: pl.Series, labels: pl.Series) -> Array:
    """The mean label of the rows with the same value in the other folds."""
    table = pl.DataFrame({"value": values, "label": labels, "fold": np.arange(len(labels)) % FOLDS})
    label = pl.col("label")
    total = label.sum().over("value") - label.sum().over("value", "fold")
    count = pl.len().over("value") - pl.len().over("value", "fold")
    return table.select((total + label.mean()) / (count + 1)).to_series().to_numpy()


def _best_word(table: pl.DataFrame) -> float:
    """The AUC of the most telling word's presence."""
    positive = table["label"].sum()
    label, words = pl.col("label"), pl.col("value").str.to_lowercase().str.extract_all(r"\w+")
    gaps = (
        table.with_columns(words.list.unique())
        .explode("value", empty_as_null=True)
        .group_by("value")
        .agg(gap=label.sum() / positive - (1 - label).sum() / (len(table) - positive))
    )
    return 0.5 + float(np.abs(gaps["gap"].to_numpy()).max()) / 2
