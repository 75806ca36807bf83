"""Metrics by name, and their noise.

A metric turns labels and predictions into a scorer: a function from row weights to the score.
A mask then gives a fold or a slice, and resampled weights give an interval, with no re-sorting.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from models.errors import unknown
from models.predictions import Array, Candidates, Predictions, Probabilities, positions

Scorer = Callable[[Array], float]
RESAMPLES = 300


@dataclass(frozen=True)
class Metric:
    name: str
    scorer: Callable[[pl.Series, Any], Scorer]
    sign: int = 1  # -1 where lower is better

    def score(self, labels: pl.Series, predictions: Predictions) -> float:
        if len(labels) != len(predictions):
            raise ValueError(f"{len(predictions)} predictions for {len(labels)} labels")
        return self.scorer(labels, predictions)(np.ones(len(labels)))


def reciprocal_ranks(labels: pl.Series, candidates: Candidates, k: int) -> Array:
    """Each row's average precision at k. With one right item, that is 1 / its first place."""
    truth = positions(labels, candidates.names)[:, None]
    hits = (candidates.codes[:, :k] == truth) & (truth >= 0)
    return np.where(hits.any(axis=1), 1 / (hits.argmax(axis=1) + 1), 0.0)


def _ratio(above: Array, below: Array | float = 1.0, undefined: float = np.nan) -> Scorer:
    # np.sum and not a dot product, whose rounding depends on the number of BLAS threads.
    def scorer(weights: Array) -> float:
        total = np.sum(weights * below)
        return float(np.sum(weights * above) / total) if total else undefined

    return scorer


def _map(labels: pl.Series, candidates: Candidates, k: int) -> Scorer:
    return _ratio(reciprocal_ranks(labels, candidates, k))


def _auc(labels: pl.Series, predicted: Probabilities) -> Scorer:
    truth, level = labels.to_numpy(), np.unique(predicted.values, return_inverse=True)[1]

    def scorer(weights: Array) -> float:
        positive = np.bincount(level, weights * truth)
        negative = np.bincount(level, weights * (1 - truth))
        pairs = positive.sum() * negative.sum()
        wins = np.sum(positive * (np.cumsum(negative) - negative / 2))  # a tie counts half
        return float(wins / pairs) if pairs else np.nan

    return scorer


def _logloss(labels: pl.Series, predicted: Probabilities) -> Scorer:
    right = np.where(labels.to_numpy() == 1, predicted.values, 1 - predicted.values)
    return _ratio(-np.log(np.maximum(right, 1e-15)))


def _decided(formula: Callable[[Array, Array], Scorer]) -> Callable[[pl.Series, Any], Scorer]:
    """A metric of yes-or-no decisions, where yes is a probability of at least a half."""
    return lambda labels, predicted: formula(labels.to_numpy(), 1.0 * (predicted.values >= 0.5))


BINARY = {
    metric.name: metric
    for metric in (
        Metric("auc", _auc),
        Metric("accuracy", _decided(lambda truth, said: _ratio(truth == said))),
        Metric("precision", _decided(lambda truth, said: _ratio(truth * said, said, 0))),
        Metric("recall", _decided(lambda truth, said: _ratio(truth * said, truth, 0))),
        Metric("f", _decided(lambda truth, said: _ratio(2 * truth * said, truth + said, 0))),
        Metric("logloss", _logloss, sign=-1),
    )
}


def find_metric(name: str) -> Metric:
    if found := re.fullmatch(r"map@([1-9]\d*)", name):
        return Metric(name, partial(_map, k=int(found[1])))
    if name not in BINARY:
        raise unknown("metric", name, ["map@5", *BINARY])
    return BINARY[name]


def resampled_weights(groups: Array) -> Iterator[Array]:
    """Bootstrap weights for rows, drawing whole groups. The same groups give the same draws."""
    distinct, group = np.unique(groups, return_inverse=True)
    random, size = np.random.default_rng(0), len(distinct)
    # With very many rows the error is tiny, and a rougher estimate of it will do.
    for _ in range(RESAMPLES if len(groups) < 200_000 else RESAMPLES // 5):
        yield np.bincount(random.integers(size, size=size), minlength=size).astype(float)[group]


def standard_error(scores: Array) -> float:
    """The spread of a score over resamples, leaving out those in which it is undefined."""
    scores = scores[~np.isnan(scores)]
    return float(scores.std(ddof=1)) if len(scores) > 1 else np.nan
