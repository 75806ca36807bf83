"""Pseudo-labels inside a fold.

Those in a user's file came from a model that knew the validation labels, so no fold uses them.
A fold labels its own validation rows instead, and so shows what the method does to the test rows.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from competition.core.dataset import Dataset, Pooled
from competition.core.extra_splitting import ExtraSplitting
from competition.tasks import TASKS
from features.arrays import Array
from features.roles import ROW
from models.predictions import ClassProbabilities, Predictions, Probabilities, Values


def labels_from(predictions: Predictions, data: Dataset, draw: bool) -> pl.Series | None:
    """The values, or the likeliest classes, or ones drawn by their probability. None for items."""
    if isinstance(predictions, Values):
        return TASKS[data.contest.task].target.parse(predictions.to_frame(), data.contest, ())
    if not isinstance(predictions, Probabilities | ClassProbabilities):
        return None
    codes = predictions.most_likely()
    if draw:
        ends = predictions.by_class().cumsum(axis=-1)[..., :-1]
        codes = (ends < np.random.default_rng(0).random((*ends.shape[:-1], 1))).sum(axis=-1)
    return pl.Series(data.labels.name, codes).cast(data.labels.dtype)


def with_remade_labels(data: Dataset, valid: Array, predictions: Predictions) -> Dataset:
    """As large a share of the validation rows as of the test rows joins the extra rows."""
    pooled = data.extra
    if pooled is None or (labels := labels_from(predictions, data, pooled.drawn)) is None:
        return data
    order = np.random.default_rng(0).permutation(len(valid))
    if isinstance(predictions, Probabilities | ClassProbabilities):  # users keep the surest rows
        sureness = predictions.by_class().max(axis=-1).reshape(len(valid), -1).mean(axis=1)
        order = order[np.argsort(-sureness[order], kind="stable")]
    chosen = np.sort(order[: round(pooled.pseudo_share * len(valid))])
    return replace(data, extra=_with_rows(pooled, valid[chosen], labels[chosen]))


def _with_rows(pooled: Pooled, at: Array, labels: pl.Series) -> Pooled:
    """With further extra rows: copies of the contest's rows `at`, under other labels."""
    added, weights, count = pooled.added, pooled.weights, len(at)
    numbers = pl.Series(ROW, len(pooled.train) + np.arange(count))
    if weights is not None:
        weight = weights[added.rows[ROW]][added.pseudo].mean()
        weights = np.append(weights, np.full(count, weight))
    return replace(
        pooled,
        train=pl.concat([pooled.train, pooled.train[at].with_columns(numbers)]),
        labels=pl.concat([pooled.labels, labels.alias(pooled.labels.name)]),
        test=pooled.test_rows().with_columns(pl.col(ROW) + count),
        weights=weights,
        added=ExtraSplitting(
            added.own,
            pl.concat([added.rows, added.own.train[at].with_columns(numbers)], how="diagonal"),
            added.label,
            copies=np.append(added.copies, added.copies.max() + 1 + np.arange(count)),
            pseudo=np.append(added.pseudo, np.ones(count, bool)),
            remade=count,
        ),
    )
